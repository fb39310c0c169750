//! The little that the two databases must each provide.

mod postgres;
mod sqlite;
mod value;
mod wal;

use std::path::PathBuf;

pub use self::value::{Column, Row, Type, Value};
pub(crate) use self::value::{json_columns, stored_as, text_columns};
use crate::Result;

/// No `Debug`: a URL may hold a password.
#[derive(Clone)]
pub enum Location {
    Sqlite(PathBuf),
    Postgres(String),
}

impl Location {
    pub(crate) fn connect(&self) -> Result<Box<dyn Connection>> {
        Ok(match self {
            Self::Sqlite(path) => Box::new(sqlite::Sqlite::open(path)?),
            Self::Postgres(url) => Box::new(postgres::Postgres::open(url)?),
        })
    }
}

#[derive(Clone, Copy)]
pub enum Mode {
    /// One unchanging snapshot.
    Read,
    Write,
    /// Excludes every other transaction of this mode, for the schema and new tenants.
    Exclusive,
}

/// A table's columns after `tenant`. The first is the rest of its primary key.
pub struct Shape {
    pub name: &'static str,
    pub columns: &'static [(&'static str, Type)],
    /// Whether a row replaces an earlier one with its key. Otherwise that is an error.
    pub replaces: bool,
}

impl Shape {
    pub fn key(&self) -> &'static str {
        self.columns[0].0
    }

    pub fn column_list(&self) -> String {
        self.columns.iter().map(|column| column.0).collect::<Vec<_>>().join(", ")
    }

    /// An `INSERT` of `source`, which gives the tenant and then each column.
    fn insert(&self, source: &str) -> String {
        let insert = format!("INSERT INTO {} (tenant, {}) {source}", self.name, self.column_list());
        if !self.replaces {
            return insert;
        }
        let updates: Vec<_> =
            self.columns[1..].iter().map(|(name, _)| format!("{name} = excluded.{name}")).collect();
        format!(
            "{insert} ON CONFLICT (tenant, {}) DO UPDATE SET {}",
            self.key(),
            updates.join(", ")
        )
    }
}

/// Rows for one table, as their values in order.
pub struct Rows<'a> {
    pub shape: &'static Shape,
    pub values: Vec<Value<'a>>,
}

pub type EachRow<'a> = &'a mut dyn FnMut(Row<'_>) -> Result<()>;

/// Follows a table's name in any query that is not by primary key.
///
/// SQLite assumes that `tenant = $1` leaves a handful of rows, and would scan them all.
pub fn by_index(index: &str) -> String {
    format!("/* sqlite: INDEXED BY {index} */")
}

/// A blocking connection. Parameters are written `$1`, `$2`.
pub trait Connection: Send {
    fn begin(&mut self, mode: Mode) -> Result<()>;
    /// Runs statements that have no parameters.
    fn script(&mut self, sql: &str) -> Result<()>;
    fn query(&mut self, sql: &str, params: &[Value], each: EachRow) -> Result<()>;
    fn get_many(&mut self, tenant: i64, shape: &Shape, keys: &[Value], each: EachRow)
    -> Result<()>;
    fn put_many(&mut self, tenant: i64, tables: &[Rows]) -> Result<()>;

    fn exec(&mut self, sql: &str, params: &[Value]) -> Result<()> {
        self.query(sql, params, &mut |_| Ok(()))
    }
}

impl dyn Connection + '_ {
    pub fn all<T>(
        &mut self,
        sql: &str,
        params: &[Value],
        mut read: impl FnMut(&mut Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut found = Vec::new();
        self.query(sql, params, &mut |mut row| read(&mut row).map(|item| found.push(item)))?;
        Ok(found)
    }

    /// The first column of the first row. An aggregate always has one.
    pub fn scalar<T: Column>(&mut self, sql: &str, params: &[Value]) -> Result<Option<T>> {
        Ok(self.all(sql, params, |row| row.take::<Option<T>>())?.into_iter().next().flatten())
    }
}
