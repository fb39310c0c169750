//! SQLite, in WAL mode with a sync on every commit.

use std::path::Path;
use std::time::Duration;

use rusqlite::hooks::Wal;
use rusqlite::types::ValueRef;
use rusqlite::{CachedStatement, ErrorCode, Statement};

use super::wal::Folding;
use super::{Connection, EachRow, Mode, Row, Rows, Shape, Value};
use crate::{Result, StoreError};

const SETTINGS: &str = "PRAGMA page_size = 8192; PRAGMA journal_mode = WAL; \
    PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = FAST; \
    PRAGMA cache_size = -16384; PRAGMA journal_size_limit = 134217728;";

const BUSY_PAUSE: Duration = Duration::from_micros(250);
/// About half a minute.
const BUSY_TRIES: i32 = 100_000;

pub struct Sqlite(rusqlite::Connection);

impl Sqlite {
    pub fn open(path: &Path) -> Result<Self> {
        let mut connection = rusqlite::Connection::open(path)?;
        connection.set_prepared_statement_cache_capacity(128);
        // SQLite's own handler backs off for up to 100 ms, and so would miss every gap that an
        // import leaves between its slices.
        connection.busy_handler(Some(wait))?;
        // Turning WAL on does not consult the handler when two processes create the file at once.
        let mut tries = 0..;
        while let Err(error) = connection.execute_batch(SETTINGS) {
            let is_busy = error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy);
            if !(is_busy && tries.next().is_some_and(wait)) {
                return Err(error.into());
            }
        }
        let mut folding = Folding::new(path.into());
        connection.wal_hook(Some(move |wal: &mut Wal, pages| {
            folding.after_commit(wal, pages);
            Ok(())
        }))?;
        Ok(Self(connection))
    }

    fn prepare(&self, sql: &str) -> Result<CachedStatement<'_>> {
        Ok(self.0.prepare_cached(&dialect(sql))?)
    }
}

/// SQLite numbers `$n` by first appearance, and `?n` as written.
fn dialect(sql: &str) -> String {
    let sql = sql.replace('$', "?");
    if sql.contains("/* sqlite:") { sql.replace("/* sqlite:", "").replace("*/", "") } else { sql }
}

fn wait(tries: i32) -> bool {
    std::thread::sleep(BUSY_PAUSE);
    tries < BUSY_TRIES
}

impl Connection for Sqlite {
    fn begin(&mut self, mode: Mode) -> Result<()> {
        self.exec(if let Mode::Read = mode { "BEGIN" } else { "BEGIN IMMEDIATE" }, &[])
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        Ok(self.0.execute_batch(&dialect(sql))?)
    }

    fn query(&mut self, sql: &str, params: &[Value], each: EachRow) -> Result<()> {
        run(&mut *self.prepare(sql)?, 1, params, each)
    }

    fn get_many(
        &mut self,
        tenant: i64,
        shape: &Shape,
        keys: &[Value],
        each: EachRow,
    ) -> Result<()> {
        let (columns, table, key) = (shape.column_list(), shape.name, shape.key());
        let mut select = self
            .prepare(&format!("SELECT {columns} FROM {table} WHERE tenant = ?1 AND {key} = ?2"))?;
        select.raw_bind_parameter(1, tenant)?;
        keys.chunks(1).try_for_each(|key| run(&mut select, 2, key, each))
    }

    fn put_many(&mut self, tenant: i64, tables: &[Rows]) -> Result<()> {
        for Rows { shape, values } in tables {
            let width = shape.columns.len();
            let mut insert =
                self.prepare(&shape.insert(&format!("VALUES (?{})", ", ?".repeat(width))))?;
            insert.raw_bind_parameter(1, tenant)?;
            values.chunks(width).try_for_each(|row| run(&mut insert, 2, row, &mut |_| Ok(())))?;
        }
        Ok(())
    }
}

/// Binds `params` from the position `first`, and runs the statement to its end.
fn run(statement: &mut Statement, first: usize, params: &[Value], each: EachRow) -> Result<()> {
    for (position, param) in (first..).zip(params) {
        let value = match param {
            Value::Null => ValueRef::Null,
            Value::Integer(number) => ValueRef::Integer(*number),
            Value::Text(text) => ValueRef::Text(text.as_bytes()),
            Value::Bytes(bytes) => ValueRef::Blob(bytes),
        };
        statement.raw_bind_parameter(position, value)?;
    }
    let width = statement.column_count();
    let mut rows = statement.raw_query();
    while let Some(row) = rows.next()? {
        let values: Vec<_> = (0..width).map(|index| value(row.get_ref_unwrap(index))).collect();
        each(Row(&values))?;
    }
    Ok(())
}

/// SQLite lets an outsider put anything in any column. Such a value fails later, when it is read
/// as its column's type, so that an audit can say which row holds it.
fn value(stored: ValueRef<'_>) -> Value<'_> {
    match stored {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => Value::Integer(number),
        ValueRef::Real(_) => Value::Bytes(Vec::new().into()),
        ValueRef::Text(bytes) => str::from_utf8(bytes)
            .map_or(Value::Bytes(bytes.into()), |text| Value::Text(text.into())),
        ValueRef::Blob(bytes) => Value::Bytes(bytes.into()),
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Database(error.to_string())
    }
}
