//! A write transaction on one tenant.

use std::marker::PhantomData;

use counterfoil_log::merkle::Tree;
use counterfoil_log::{Body, CaseHead, Checkpoint, Entry, Event, Fields, Hash, Head};
use jiff::Timestamp;

use crate::keys::{KeyHash, RecentKeys};
use crate::reader::{ENTRIES, write_entry};
use crate::rows::{ActionRow, Budget, Caches, CaseRow, Outbox, Request};
use crate::sql::{Column, Connection, Row, Rows, Value};
use crate::store::Log;
use crate::{Reader, Result, StoreError, Table};

/// Holds the tenant's lock, so nothing that it reads can change before it commits.
pub struct Tx<'a> {
    pub(crate) connection: &'a mut dyn Connection,
    pub(crate) log: &'a Log,
    head: Head,
    stored_size: u64,
    keys_indexed: u64,
    keys_caught_up: bool,
    entries: Vec<Entry>,
    caches: Caches,
    keys: RecentKeys,
    now: Timestamp,
    /// Counts changes, so that the writer can tell whether a failed command left any behind.
    pub(crate) changes: u64,
}

/// What a committed transaction hands to the next. It only ever saves work.
#[derive(Default)]
pub(crate) struct Memory {
    /// The log as it was left. If it is found so, nothing else has changed: no row does without
    /// an entry.
    tree: Option<Tree>,
    caches: Caches,
    keys: RecentKeys,
}

/// How many case heads, and how many budgets, are remembered between transactions.
const REMEMBERED_ROWS: usize = 16_384;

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

    /// The command will look for the action with this idempotency key.
    pub fn key(&mut self, key_hash: KeyHash) {
        self.row::<Request>(key_hash);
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
    pub(crate) fn lock(
        connection: &'a mut dyn Connection,
        log: &'a Log,
        memory: Memory,
    ) -> Result<Self> {
        let sql = format!(
            "UPDATE tenants SET seq = seq WHERE tenant = $1 RETURNING {HEAD_COLUMNS}, keys_indexed"
        );
        let read = |row: &mut Row<'_>| Ok((read_head(row)?, row.take()?));
        let locked = connection.all(&sql, &[log.tenant.value()], read)?.pop();
        let ((head, note), keys_indexed) =
            locked.ok_or_else(|| StoreError::Corrupt("the tenant is gone".into()))?;
        let (stored_size, Memory { tree, mut caches, mut keys }) = (head.tree.size(), memory);
        if tree.as_ref() != Some(&head.tree) {
            // Signing on top of a head that someone has rewound would vouch for their edit.
            let expected = Checkpoint { size: stored_size, root: head.tree.root() };
            if Checkpoint::verify(&note, log.key.verifier()) != Ok(expected) {
                let problem =
                    "the log's head does not match its checkpoint; run `counterfoil audit`";
                return Err(StoreError::Corrupt(problem.into()));
            }
            caches = Caches::default();
            // The database was put back, as by a failover, and the keys may be of lost actions.
            if tree.is_some_and(|tree| tree.size() >= stored_size) {
                keys = RecentKeys::default();
            }
        }
        Ok(Self {
            connection,
            log,
            head,
            stored_size,
            keys_indexed,
            keys_caught_up: false,
            entries: Vec::new(),
            caches,
            keys,
            now: (log.clock)(),
            changes: 0,
        })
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

    /// The `seq` of the action that was made under an idempotency key.
    pub fn action_with_key(&mut self, key_hash: &KeyHash) -> Result<Option<u64>> {
        match self.recent_keys()?.get(key_hash) {
            None => Ok(self.get::<Request>(key_hash)?.map(|request| request.seq)),
            recent => Ok(recent),
        }
    }

    /// Stores an action for the first time, so that its key leads to it.
    pub fn put_new_action(&mut self, entry: Receipt<'a>, row: ActionRow) -> Result<()> {
        self.recent_keys()?.add(row.key_hash, row.seq);
        self.put(entry, row);
        Ok(())
    }

    fn recent_keys(&mut self) -> Result<&mut RecentKeys> {
        if !self.keys_caught_up {
            self.keys.catch_up(
                self.connection,
                self.log.tenant,
                self.keys_indexed,
                self.stored_size,
            )?;
            self.keys_caught_up = true;
        }
        Ok(&mut self.keys)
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

    /// Writes what remains, and signs a checkpoint that covers it. The result is good only once
    /// the transaction has committed.
    pub(crate) fn finish(mut self) -> Result<Memory> {
        let size = self.next_seq();
        let has_grown = size > self.stored_size;
        if has_grown && self.keys_caught_up {
            let index = Request::cache(&mut self.caches);
            let whole_below =
                self.keys.drain(size, |request| index.set(request.key_hash, Some(request)));
            self.keys_indexed = whole_below.unwrap_or(self.keys_indexed);
        }
        self.flush()?;
        let Head { tree, last, cases } = &self.head;
        if has_grown {
            let sql = format!(
                "UPDATE tenants SET ({HEAD_COLUMNS}, keys_indexed) = ($2, $3, $4, $5, $6, $7) WHERE tenant = $1"
            );
            let (peaks, note) = (Value::Bytes(tree.peaks().into()), self.log.key.checkpoint(tree));
            let head = [size.value(), peaks, last.value(), cases.value(), note.value()];
            let params =
                [&[self.log.tenant.value()], &head[..], &[self.keys_indexed.value()]].concat();
            self.connection.exec(&sql, &params)?;
        }
        let mut caches = Caches::default();
        CaseRow::cache(&mut self.caches).hand_over(CaseRow::cache(&mut caches), REMEMBERED_ROWS);
        Budget::cache(&mut self.caches).hand_over(Budget::cache(&mut caches), REMEMBERED_ROWS);
        Ok(Memory { tree: Some(self.head.tree), caches, keys: self.keys })
    }
}

impl From<CaseRow> for CaseHead {
    fn from(row: CaseRow) -> Self {
        Self { count: row.count, last: row.last_hash, last_seq: row.last_seq }
    }
}
