//! A write transaction on one tenant.

use std::marker::PhantomData;

use counterfoil_log::merkle::Tree;
use counterfoil_log::{Body, CaseHead, Checkpoint, Entry, Event, Fields, Hash, Head};
use jiff::Timestamp;

use crate::reader::{ENTRIES, write_entry};
use crate::rows::{Caches, CaseRow, Outbox};
use crate::sql::{Column, Connection, Row, Rows, Value};
use crate::store::Log;
use crate::{Reader, Result, StoreError, Table};

/// Holds the tenant's lock, so nothing that it reads can change before it commits.
pub struct Tx<'a> {
    pub(crate) connection: &'a mut dyn Connection,
    pub(crate) log: &'a Log,
    head: Head,
    stored_size: u64,
    entries: Vec<Entry>,
    caches: Caches,
    now: Timestamp,
    /// Counts changes, so that the writer can tell whether a failed command left any behind.
    pub(crate) changes: u64,
}

/// Proof that an entry was appended in this transaction. Every change needs one.
#[derive(Clone, Copy)]
pub struct Receipt<'a> {
    pub seq: u64,
    pub case: u64,
    pub hash: Hash,
    transaction: PhantomData<&'a ()>,
}

/// The rows that a command expects to read, so that a whole batch's are fetched together.
pub struct Wants<'a>(&'a mut Caches);

impl Wants<'_> {
    pub fn row<T: Table>(&mut self, key: T::Key) {
        T::cache(self.0).want(key);
    }

    /// The command will append to this case.
    pub fn case(&mut self, case: u64) {
        self.row::<CaseRow>(case);
    }
}

pub(crate) const HEAD_COLUMNS: &str = "seq, peaks, last_hash, cases, checkpoint";

pub(crate) fn read_head(row: &mut Row<'_>) -> Result<(Head, String)> {
    let tree = Tree::from_peaks(row.take()?, &row.take::<Vec<u8>>()?);
    let tree =
        tree.ok_or_else(|| StoreError::Corrupt("the log's head does not fit its size".into()))?;
    Ok((Head { tree, last: row.take()?, cases: row.take()? }, row.take()?))
}

impl<'a> Tx<'a> {
    pub(crate) fn lock(connection: &'a mut dyn Connection, log: &'a Log) -> Result<Self> {
        let sql =
            format!("UPDATE tenants SET seq = seq WHERE tenant = $1 RETURNING {HEAD_COLUMNS}");
        let locked = connection.all(&sql, &[log.tenant.value()], read_head)?.pop();
        let (head, note) =
            locked.ok_or_else(|| StoreError::Corrupt("the tenant is gone".into()))?;
        // Signing on top of a head that someone has rewound would vouch for their edit.
        if log.last_signed().as_ref() != Some(&head.tree) {
            let expected = Checkpoint { size: head.tree.size(), root: head.tree.root() };
            if Checkpoint::verify(&note, log.key.verifier()) != Ok(expected) {
                let problem =
                    "the log's head does not match its checkpoint; run `counterfoil audit`";
                return Err(StoreError::Corrupt(problem.into()));
            }
        }
        let (stored_size, now) = (head.tree.size(), (log.clock)());
        let (entries, caches) = Default::default();
        Ok(Self { connection, log, head, stored_size, entries, caches, now, changes: 0 })
    }

    pub(crate) fn prefetch(&mut self, want: impl FnOnce(&mut Wants)) -> Result<()> {
        want(&mut Wants(&mut self.caches));
        self.caches.all().into_iter().try_for_each(|all| all.load(self.connection, self.log.tenant))
    }

    /// The time of every entry in this transaction, read after the lock was taken.
    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// The `seq` that the next entry will get.
    pub fn next_seq(&self) -> u64 {
        self.head.tree.size()
    }

    /// Appending to this case opens it.
    pub fn next_case(&self) -> u64 {
        self.head.cases
    }

    pub fn append(&mut self, case: u64, event: &Event, fields: Fields) -> Result<Receipt<'a>> {
        let mut chain = if case == self.head.cases {
            CaseHead::default()
        } else {
            let row = self.get::<CaseRow>(&case)?;
            row.ok_or_else(|| StoreError::Corrupt(format!("case {case} is missing")))?.into()
        };
        let body = Body::new(event, fields, self.now)
            .map_err(|error| StoreError::Internal(error.to_string()))?;
        let entry = self.head.append(&self.log.key, case, &mut chain, body);
        let receipt = Receipt { seq: entry.seq, case, hash: entry.hash, transaction: PhantomData };
        self.entries.push(entry);
        let CaseHead { count, last, last_seq } = chain;
        self.put(receipt, CaseRow { id: case, count, last_hash: last, last_seq });
        Ok(receipt)
    }

    pub fn get<T: Table>(&mut self, key: &T::Key) -> Result<Option<T>> {
        T::cache(&mut self.caches).get(self.connection, self.log.tenant, key)
    }

    pub fn put<T: Table>(&mut self, _: Receipt<'a>, row: T) {
        self.set(row.key().clone(), Some(row));
    }

    pub fn delete<T: Table>(&mut self, _: Receipt<'a>, key: T::Key) {
        self.set::<T>(key, None);
    }

    /// Changes only when a step is next tried, and by whom. That is no part of the record, so it is
    /// the one write that needs no entry.
    pub fn reschedule(&mut self, to: &Outbox) -> Result<()> {
        if let Some(stored) = self.get::<Outbox>(&to.action)? {
            let Outbox { attempts, due_at, leased_until, .. } = *to;
            self.set(to.action, Some(Outbox { attempts, due_at, leased_until, ..stored }));
        }
        Ok(())
    }

    /// Deletes an entry's personal data and free text. No hash changes.
    pub fn erase_fields(&mut self, _: Receipt<'a>, seq: u64) -> Result<()> {
        self.flush()?;
        let sql = "UPDATE entries SET disclosures = '' WHERE tenant = $1 AND seq = $2";
        self.connection.exec(sql, &[self.log.tenant.value(), seq.value()])
    }

    /// Queries that see this transaction's changes so far.
    pub fn reader(&mut self) -> Result<Reader<'_>> {
        self.flush()?;
        Ok(Reader { connection: self.connection, tenant: self.log.tenant })
    }

    fn set<T: Table>(&mut self, key: T::Key, row: Option<T>) {
        self.changes += 1;
        T::cache(&mut self.caches).set(key, row);
    }

    /// A failure here loses other commands' rows too, so it must undo the whole batch.
    pub(crate) fn flush(&mut self) -> Result<()> {
        let written = self.write_changes();
        self.changes += u64::from(written.is_err());
        written
    }

    fn write_changes(&mut self) -> Result<()> {
        let tenant = self.log.tenant;
        let entries = std::mem::take(&mut self.entries);
        let mut values = Vec::with_capacity(entries.len() * ENTRIES.columns.len());
        entries.iter().for_each(|entry| write_entry(entry, &mut values));
        let mut tables = vec![Rows { shape: ENTRIES, values }];
        for cache in self.caches.all() {
            tables.push(cache.changes(self.connection, tenant)?);
        }
        tables.retain(|rows| !rows.values.is_empty());
        self.connection.put_many(tenant, &tables)
    }

    /// Writes what remains, and signs a checkpoint that covers it.
    pub(crate) fn finish(mut self) -> Result<()> {
        self.flush()?;
        let Head { tree, last, cases } = &self.head;
        if tree.size() > self.stored_size {
            let (size, note) = (tree.size(), self.log.key.checkpoint(tree));
            let peaks = Value::Bytes(tree.peaks().into());
            self.connection.exec(
                &format!(
                    "UPDATE tenants SET ({HEAD_COLUMNS}) = ($2, $3, $4, $5, $6) WHERE tenant = $1"
                ),
                &[
                    self.log.tenant.value(),
                    size.value(),
                    peaks,
                    last.value(),
                    cases.value(),
                    note.value(),
                ],
            )?;
        }
        *self.log.last_signed() = Some(self.head.tree);
        Ok(())
    }
}

impl From<CaseRow> for CaseHead {
    fn from(row: CaseRow) -> Self {
        Self { count: row.count, last: row.last_hash, last_seq: row.last_seq }
    }
}
