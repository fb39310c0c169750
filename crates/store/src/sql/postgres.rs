//! PostgreSQL. A batch costs a few round trips however many rows it has.

use std::error::Error;
use std::time::Duration;

use bytes::BytesMut;
use foldhash::HashMap;
use futures_util::future::try_join_all;
use tokio::runtime::Runtime;
use tokio_postgres::types::{IsNull, ToSql, Type as PgType, to_sql_checked};
use tokio_postgres::{Client, Config, NoTls, Statement};

use super::{Connection, EachRow, Mode, Row, Rows, Shape, Type, Value};
use crate::{Result, StoreError};

/// Every query follows an index, and a plan made while a table was small must not say otherwise.
/// An answer also promises durability, whatever the server's default.
const SETTINGS: &str = "SET enable_seqscan = off; SET jit = off; \
    SELECT set_config('synchronous_commit', 'on', false) \
    WHERE current_setting('synchronous_commit') = 'off'";

pub struct Postgres {
    client: Client,
    statements: HashMap<String, Statement>,
    runtime: Driver,
}

/// The connection's own runtime. It may be dropped inside another, where waiting would panic.
struct Driver(Option<Runtime>);

impl Driver {
    fn run<T>(&self, call: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
        Ok(self.0.as_ref().expect("taken only on drop").block_on(call)?)
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

impl Postgres {
    pub fn open(url: &str) -> Result<Self> {
        let mut config: Config = url.parse()?;
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(Duration::from_secs(10));
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime =
            Driver(Some(runtime.map_err(|error| StoreError::Internal(error.to_string()))?));
        let client = runtime.run(async {
            let (client, connection) = config.connect(NoTls).await?;
            tokio::spawn(connection);
            client.batch_execute(SETTINGS).await?;
            Ok(client)
        })?;
        Ok(Self { client, statements: HashMap::default(), runtime })
    }

    fn prepare(&mut self, sql: &str) -> Result<Statement> {
        if let Some(statement) = self.statements.get(sql) {
            return Ok(statement.clone());
        }
        let statement = self.runtime.run(self.client.prepare(sql))?;
        self.statements.insert(sql.into(), statement.clone());
        Ok(statement)
    }

    fn select(&mut self, sql: &str, params: &[&(dyn ToSql + Sync)], each: EachRow) -> Result<()> {
        let statement = self.prepare(sql)?;
        for row in self.runtime.run(self.client.query(&statement, params))? {
            let values = (0..row.len()).map(|index| value(&row, index));
            each(Row(&values.collect::<Result<Vec<_>>>()?))?;
        }
        Ok(())
    }
}

impl Connection for Postgres {
    fn begin(&mut self, mode: Mode) -> Result<()> {
        self.script(match mode {
            Mode::Read => "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY",
            // Each statement after the tenant's lock must see what its last holder committed.
            Mode::Write => "BEGIN ISOLATION LEVEL READ COMMITTED",
            Mode::Exclusive => {
                "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(hashtext('counterfoil'))"
            }
        })
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.runtime.run(self.client.batch_execute(sql))
    }

    fn query(&mut self, sql: &str, params: &[Value], each: EachRow) -> Result<()> {
        let params: Vec<_> = params.iter().map(|param| param as &(dyn ToSql + Sync)).collect();
        self.select(sql, &params, each)
    }

    fn get_many(
        &mut self,
        tenant: i64,
        shape: &Shape,
        keys: &[Value],
        each: EachRow,
    ) -> Result<()> {
        let (columns, table, key) = (shape.column_list(), shape.name, shape.key());
        // `= ANY` is planned as a scan of the tenant. This is always one probe for each key.
        let sql = format!(
            "SELECT found.* FROM unnest($2::{}) AS wanted (k), LATERAL \
             (SELECT {columns} FROM {table} WHERE tenant = $1 AND {key} = wanted.k LIMIT 1) AS found",
            array_of(shape.columns[0].1)
        );
        self.select(&sql, &[&tenant, &keys], each)
    }

    fn put_many(&mut self, tenant: i64, tables: &[Rows]) -> Result<()> {
        let mut inserts = Vec::new();
        for Rows { shape, values } in tables {
            let arrays: Vec<_> = (2..)
                .zip(shape.columns)
                .map(|(n, (_, of))| format!("${n}::{}", array_of(*of)))
                .collect();
            let source = format!("SELECT $1::bigint, * FROM unnest({})", arrays.join(", "));
            let width = shape.columns.len();
            let columns: Vec<Vec<_>> =
                (0..width).map(|first| values[first..].iter().step_by(width).collect()).collect();
            inserts.push((self.prepare(&shape.insert(&source))?, columns));
        }
        let client = &self.client;
        // Polled together, the statements are sent without waiting for each other's replies.
        let pipeline = try_join_all(inserts.iter().map(|(statement, columns)| async move {
            let mut params: Vec<&(dyn ToSql + Sync)> = vec![&tenant];
            params.extend(columns.iter().map(|column| column as &(dyn ToSql + Sync)));
            client.execute(statement, &params).await
        }));
        self.runtime.run(pipeline).map(drop)
    }
}

fn array_of(element: Type) -> &'static str {
    match element {
        Type::Integer => "bigint[]",
        Type::Text => "text[]",
        Type::Bytes => "bytea[]",
    }
}

fn value(row: &tokio_postgres::Row, index: usize) -> Result<Value<'_>> {
    let value = match *row.columns()[index].type_() {
        PgType::INT8 => row.try_get::<_, Option<_>>(index)?.map(Value::Integer),
        PgType::BYTEA => row.try_get::<_, Option<&[u8]>>(index)?.map(|b| Value::Bytes(b.into())),
        _ => row.try_get::<_, Option<&str>>(index)?.map(|text| Value::Text(text.into())),
    };
    Ok(value.unwrap_or(Value::Null))
}

impl ToSql for Value<'_> {
    fn to_sql(
        &self,
        to: &PgType,
        out: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        match self {
            Self::Null => Ok(IsNull::Yes),
            Self::Integer(number) => number.to_sql_checked(to, out),
            Self::Text(text) => text.to_sql_checked(to, out),
            Self::Bytes(bytes) => bytes.to_sql_checked(to, out),
        }
    }

    fn accepts(_: &PgType) -> bool {
        true
    }

    to_sql_checked!();
}

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        // The server's detail line may quote a row, so only its message is kept.
        Self::Database(match (error.as_db_error(), error.source()) {
            (Some(server), _) => server.message().into(),
            (None, Some(cause)) => format!("{error}: {cause}"),
            (None, None) => error.to_string(),
        })
    }
}
