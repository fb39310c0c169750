//! Opening a database, and the handle through which one tenant reads and writes it.

use std::sync::{Arc, Mutex, PoisonError};

use counterfoil_log::LogKey;
use counterfoil_log::merkle::Tree;
use jiff::Timestamp;
use tokio::sync::Semaphore;

use crate::sql::{Column, Connection, Location, Mode};
use crate::tx::{HEAD_COLUMNS, Memory};
use crate::writer::Writer;
use crate::{Audit, Reader, Result, StoreError, Tx, Wants, schema};

/// How many reads may run at once.
const READERS: usize = 8;

/// A database. Its own methods block.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    readers: Pool,
    permits: Arc<Semaphore>,
    writer: Writer,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TenantRecord {
    pub id: i64,
    /// Names the master key that this tenant's keys derive from.
    pub master_key_id: String,
    /// Makes those keys this log's alone, so that no key ever signs two histories.
    pub salt: [u8; 16],
}

impl Store {
    pub fn open(location: Location) -> Result<Self> {
        let readers = Pool::new(location.clone());
        readers.transaction(Mode::Exclusive, schema::migrate)?;
        let (writer, permits) =
            (Writer::start(Pool::new(location))?, Semaphore::new(READERS).into());
        Ok(Self(Arc::new(Shared { readers, permits, writer })))
    }

    pub fn tenants(&self) -> Result<Vec<TenantRecord>> {
        self.0.readers.transaction(Mode::Read, |connection| {
            let sql = "SELECT tenant, master_key_id, salt FROM tenants ORDER BY tenant";
            connection.all(sql, &[], |row| {
                Ok(TenantRecord { id: row.take()?, master_key_id: row.take()?, salt: row.take()? })
            })
        })
    }

    /// Adds a tenant with an empty log, unless its id is taken.
    pub fn create_tenant(&self, record: &TenantRecord, key: &LogKey) -> Result<()> {
        let sql = format!(
            "INSERT INTO tenants (tenant, master_key_id, salt, {HEAD_COLUMNS}) \
             VALUES ($1, $2, $3, 0, $4, $5, 0, $6) ON CONFLICT DO NOTHING"
        );
        let TenantRecord { id, master_key_id, salt } = record;
        let (peaks, last, note) = ([0_u8; 0], [0_u8; 32], key.checkpoint(&Tree::default()));
        let params = [
            id.value(),
            master_key_id.value(),
            salt.value(),
            peaks.value(),
            last.value(),
            note.value(),
        ];
        self.0.readers.transaction(Mode::Exclusive, |connection| connection.exec(&sql, &params))
    }

    pub fn tenant(
        &self,
        id: i64,
        key: LogKey,
        clock: impl Fn() -> Timestamp + Send + Sync + 'static,
    ) -> Tenant {
        let log = Log { tenant: id, key, clock: Box::new(clock) };
        Tenant { store: self.clone(), log: log.into() }
    }
}

/// What appending to one tenant's log needs.
pub(crate) struct Log {
    pub tenant: i64,
    pub key: LogKey,
    pub clock: Box<dyn Fn() -> Timestamp + Send + Sync>,
}

/// One tenant's part of the database. No query through it can see another's rows.
#[derive(Clone)]
pub struct Tenant {
    store: Store,
    log: Arc<Log>,
}

impl Tenant {
    /// Runs `command` in the writer's next batch, and answers once that is durable.
    ///
    /// If it returns an error, nothing that it did is kept. It may run a second time when another
    /// command spoils the batch, and it runs even if this future is dropped.
    pub async fn write<T, E>(
        &self,
        wants: impl Fn(&mut Wants) + Send + 'static,
        command: impl Fn(&mut Tx) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<StoreError> + Send + 'static,
    {
        self.store.0.writer.submit(self.log.clone(), wants, command).await
    }

    /// Runs `command` in a transaction of its own, for bulk work.
    pub fn write_blocking<T, E: From<StoreError>>(
        &self,
        command: impl FnOnce(&mut Tx) -> Result<T, E>,
    ) -> Result<T, E> {
        self.store.0.readers.write(&self.log, &mut Memory::default(), command)
    }

    pub async fn read<T, E>(
        &self,
        query: impl FnOnce(&mut Reader) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<StoreError> + Send + 'static,
    {
        let permit = self.store.0.permits.clone().acquire_owned().await;
        let tenant = self.clone();
        let task = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            tenant.read_blocking(query)
        });
        task.await.map_err(|error| StoreError::Internal(error.to_string()))?
    }

    pub fn read_blocking<T, E: From<StoreError>>(
        &self,
        query: impl FnOnce(&mut Reader) -> Result<T, E>,
    ) -> Result<T, E> {
        let tenant = self.log.tenant;
        self.store
            .0
            .readers
            .transaction(Mode::Read, |connection| query(&mut Reader { connection, tenant }))
    }

    /// Checks the whole log and every journal. Blocks.
    pub fn audit(&self) -> Result<Audit> {
        self.read_blocking(|reader| reader.audit(&self.log.key))
    }
}

/// Idle connections. One that fails is dropped, and the next transaction opens another.
pub(crate) struct Pool {
    location: Location,
    idle: Mutex<Vec<Box<dyn Connection>>>,
}

impl Pool {
    fn new(location: Location) -> Self {
        Self { location, idle: Mutex::default() }
    }

    /// If anything fails, `memory` is left empty.
    pub fn write<T, E: From<StoreError>>(
        &self,
        log: &Log,
        memory: &mut Memory,
        command: impl FnOnce(&mut Tx) -> Result<T, E>,
    ) -> Result<T, E> {
        let before = std::mem::take(memory);
        let (output, after) = self.transaction(Mode::Write, |connection| {
            let mut tx = Tx::lock(connection, log, before)?;
            Ok::<_, E>((command(&mut tx)?, tx.finish()?))
        })?;
        *memory = after;
        Ok(output)
    }

    fn transaction<T, E: From<StoreError>>(
        &self,
        mode: Mode,
        work: impl FnOnce(&mut dyn Connection) -> Result<T, E>,
    ) -> Result<T, E> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let begin =
            |mut connection: Box<dyn Connection>| connection.begin(mode).map(|()| connection);
        let reused = idle().pop();
        // The server may have closed an idle connection.
        let mut connection = match reused.map(begin) {
            Some(Ok(connection)) => connection,
            _ => begin(self.location.connect()?)?,
        };
        let output = work(&mut *connection);
        match connection.script(if output.is_ok() { "COMMIT" } else { "ROLLBACK" }) {
            Ok(()) => idle().push(connection),
            Err(error) if output.is_ok() => return Err(error.into()),
            Err(_) => {}
        }
        output
    }
}
