//! Queries over one tenant's log and actions.

use counterfoil_core::Currency;
use counterfoil_log::{Entry, Event, Fields};
use jiff::Timestamp;
use serde::Deserialize;

use crate::rows::{CaseRow, Name, Outbox, RefundRow, Review, ReviewState};
use crate::sql::{Column, Connection, Row, Shape, Type, Value, by_index};
use crate::{Result, StoreError, Table};

pub(crate) const ENTRIES: &Shape = &Shape {
    name: "entries",
    columns: &[
        ("seq", Type::Integer),
        ("case_id", Type::Integer),
        ("n", Type::Integer),
        ("previous", Type::Integer),
        ("body", Type::Text),
        ("disclosures", Type::Text),
        ("hash", Type::Bytes),
        ("tag", Type::Bytes),
    ],
    replaces: false,
};

pub(crate) fn write_entry<'a>(entry: &'a Entry, values: &mut Vec<Value<'a>>) {
    let Entry { seq, case, n, previous, body, fields, hash, tag } = entry;
    values.extend([seq.value(), case.value(), n.value(), previous.value()]);
    values.extend([body.value(), fields.0.value(), hash.value(), tag.value()]);
}

pub(crate) fn read_entry(row: &mut Row<'_>) -> Result<Entry> {
    Ok(Entry {
        seq: row.take()?,
        case: row.take()?,
        n: row.take()?,
        previous: row.take()?,
        body: row.take()?,
        fields: Fields(row.take()?),
        hash: row.take()?,
        tag: row.take()?,
    })
}

/// An entry whose body has been read.
#[derive(Clone, Debug)]
pub struct Logged {
    pub seq: u64,
    pub case: u64,
    pub time: Timestamp,
    pub event: Event,
    pub fields: Fields,
}

impl Logged {
    pub(crate) fn parse(entry: Entry) -> Result<Self> {
        #[derive(Deserialize)]
        struct Body {
            time: Timestamp,
            #[serde(flatten)]
            event: Event,
        }

        let Entry { seq, case, body, fields, .. } = entry;
        let Body { time, event } = serde_json::from_str(&body)
            .map_err(|error| StoreError::Corrupt(format!("entry {seq}: {error}")))?;
        Ok(Self { seq, case, time, event, fields })
    }
}

/// One consistent view of one tenant.
pub struct Reader<'a> {
    pub(crate) connection: &'a mut dyn Connection,
    pub(crate) tenant: i64,
}

impl Reader<'_> {
    pub fn get<T: Table>(&mut self, key: &T::Key) -> Result<Option<T>> {
        Ok(self.rows(T::SHAPE, &format!("{} = $2", T::SHAPE.key()), &[key.value()], T::read)?.pop())
    }

    /// An entry that another row points to, and that must therefore exist.
    pub fn entry(&mut self, seq: u64) -> Result<Logged> {
        let entry = self.rows(ENTRIES, "seq = $2", &[seq.value()], read_entry)?.pop();
        Logged::parse(entry.ok_or_else(|| StoreError::Corrupt(format!("entry {seq} is missing")))?)
    }

    pub fn named(&mut self, name: &str) -> Result<Option<Logged>> {
        self.get::<Name>(&name.into())?.map(|name| self.entry(name.seq)).transpose()
    }

    /// Up to `limit` of a case's entries, newest first, from `from` or else from its latest.
    pub fn case_entries(&mut self, case: u64, from: Option<u64>, limit: u64) -> Result<Vec<Entry>> {
        let Some(head) = self.get::<CaseRow>(&case)? else { return Ok(Vec::new()) };
        let chain = "WITH RECURSIVE chain (link, depth) AS (
                SELECT CAST($2 AS BIGINT), CAST(1 AS BIGINT)
                UNION ALL
                SELECT (SELECT previous FROM entries WHERE tenant = $1 AND seq = link), depth + 1
                FROM chain WHERE link IS NOT NULL AND depth < $3
            ) SELECT link FROM chain WHERE link IS NOT NULL";
        let from = from.unwrap_or(head.last_seq);
        let entries = self.entries_at(chain, &[from.value(), limit.value()])?;
        Ok(entries.into_iter().rev().filter(|entry| entry.case == case).collect())
    }

    /// The entries whose `seq`s a query selects, oldest first. As a join it could be planned as a
    /// scan of the log.
    pub(crate) fn entries_at(&mut self, seqs: &str, params: &[Value]) -> Result<Vec<Entry>> {
        let params = [&[self.tenant.value()], params].concat();
        let seqs = self.connection.all(seqs, &params, |row| row.take().map(Value::Integer))?;
        let mut entries = Vec::new();
        self.connection.get_many(self.tenant, ENTRIES, &seqs, &mut |mut row| {
            read_entry(&mut row).map(|entry| entries.push(entry))
        })?;
        entries.sort_by_key(|entry| entry.seq);
        Ok(entries)
    }

    /// Oldest first. `state: None` lists them all.
    pub fn reviews(
        &mut self,
        state: Option<ReviewState>,
        from: u64,
        limit: u64,
    ) -> Result<Vec<Review>> {
        let page = "seq >= $2 ORDER BY seq LIMIT $3";
        match state {
            None => self.rows(Review::SHAPE, page, &[from.value(), limit.value()], Review::read),
            Some(state) => self.select_by(
                "reviews_by_state",
                &format!("state = $4 AND {page}"),
                &[from.value(), limit.value(), state.value()],
            ),
        }
    }

    /// Every approval lasts equally long, so the oldest open ones are the first to expire.
    pub fn expired_reviews(&mut self, now: Timestamp, limit: u64) -> Result<Vec<Review>> {
        let filter = "state = 'open' AND expires_at IS NOT NULL ORDER BY seq LIMIT $2";
        let mut oldest: Vec<Review> =
            self.select_by("reviews_by_state", filter, &[limit.value()])?;
        oldest.retain(|review| review.expires_at.is_some_and(|expiry| expiry <= now));
        Ok(oldest)
    }

    /// Steps that are due, and that no living process is working on.
    pub fn due_steps(&mut self, now: Timestamp, limit: u64) -> Result<Vec<Outbox>> {
        let filter = "due_at <= $2 AND (leased_until IS NULL OR leased_until <= $2) \
                      ORDER BY due_at LIMIT $3";
        self.select_by("outbox_by_time", filter, &[now.value(), limit.value()])
    }

    pub fn refunds_of_order(&mut self, order_id: &str) -> Result<Vec<RefundRow>> {
        self.select_by("refunds_by_order", "order_id = $2", &[Value::text(order_id)])
    }

    pub fn refunded_in_session(&mut self, session: u64, currency: Currency) -> Result<i64> {
        self.refunded("refunds_by_session", "session = $3", currency, session.value())
    }

    /// Everything that is held, and everything that was paid after `since`.
    pub fn refunded_since(&mut self, since: Timestamp, currency: Currency) -> Result<i64> {
        self.refunded("refunds_by_time", "paid_at > $3", currency, since.value())
    }

    fn refunded(
        &mut self,
        index: &str,
        filter: &str,
        currency: Currency,
        param: Value,
    ) -> Result<i64> {
        let index = by_index(index);
        let sql = format!(
            "SELECT CAST(SUM(amount_minor) AS BIGINT) FROM refunds {index} \
             WHERE tenant = $1 AND currency = $2 AND {filter}"
        );
        let params = [self.tenant.value(), currency.value(), param];
        Ok(self.connection.scalar(&sql, &params)?.unwrap_or(0))
    }

    fn select_by<T: Table>(
        &mut self,
        index: &str,
        filter: &str,
        params: &[Value],
    ) -> Result<Vec<T>> {
        self.rows_by(T::SHAPE, Some(index), filter, params, T::read)
    }

    /// Rows by their primary key. The tenant is `$1`, and `params` follow from `$2`.
    pub(crate) fn rows<T>(
        &mut self,
        shape: &Shape,
        filter: &str,
        params: &[Value],
        read: impl FnMut(&mut Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.rows_by(shape, None, filter, params, read)
    }

    pub(crate) fn rows_by<T>(
        &mut self,
        shape: &Shape,
        index: Option<&str>,
        filter: &str,
        params: &[Value],
        read: impl FnMut(&mut Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let (columns, table, index) =
            (shape.column_list(), shape.name, index.map(by_index).unwrap_or_default());
        let sql = format!("SELECT {columns} FROM {table} {index} WHERE tenant = $1 AND {filter}");
        self.connection.all(&sql, &[&[self.tenant.value()], params].concat(), read)
    }
}
