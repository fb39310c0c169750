//! Queries over one tenant's log and actions.

use counterfoil_core::Currency;
use counterfoil_log::{Entry, Event, Fields};
use jiff::Timestamp;
use serde::Deserialize;

use crate::rows::{CaseRow, Name, Outbox, RefundRow, Review, ReviewState};
use crate::sql::{Column, Connection, Row, Shape, Type, Value};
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
        Ok(self.select::<T>(&format!("{} = $2", T::SHAPE.key()), &[key.value()])?.pop())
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
        let filter = "case_id = $4 AND seq IN (
            WITH RECURSIVE chain (link, depth) AS (
                SELECT CAST($2 AS BIGINT), CAST(1 AS BIGINT)
                UNION ALL
                SELECT (SELECT previous FROM entries WHERE tenant = $1 AND seq = link), depth + 1
                FROM chain WHERE link IS NOT NULL AND depth < $3
            ) SELECT link FROM chain) ORDER BY seq DESC";
        let from = from.unwrap_or(head.last_seq);
        self.rows(ENTRIES, filter, &[from.value(), limit.value(), case.value()], read_entry)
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
            None => self.select(page, &[from.value(), limit.value()]),
            Some(state) => self.select(
                &format!("state = $4 AND {page}"),
                &[from.value(), limit.value(), state.value()],
            ),
        }
    }

    /// Every approval lasts equally long, so the oldest open ones are the first to expire.
    pub fn expired_reviews(&mut self, now: Timestamp, limit: u64) -> Result<Vec<Review>> {
        let filter = "state = 'open' AND expires_at IS NOT NULL ORDER BY seq LIMIT $2";
        let mut oldest: Vec<Review> = self.select(filter, &[limit.value()])?;
        oldest.retain(|review| review.expires_at.is_some_and(|expiry| expiry <= now));
        Ok(oldest)
    }

    /// Steps that are due, and that no living process is working on.
    pub fn due_steps(&mut self, now: Timestamp, limit: u64) -> Result<Vec<Outbox>> {
        let filter = "due_at <= $2 AND (leased_until IS NULL OR leased_until <= $2) \
                      ORDER BY due_at LIMIT $3";
        self.select(filter, &[now.value(), limit.value()])
    }

    pub fn refunds_of_order(&mut self, order_id: &str) -> Result<Vec<RefundRow>> {
        self.select("order_id = $2", &[Value::text(order_id)])
    }

    pub fn refunded_in_session(&mut self, session: u64, currency: Currency) -> Result<i64> {
        self.refunded("session = $3", currency, session.value())
    }

    /// Everything that is held, and everything that was paid after `since`.
    pub fn refunded_since(&mut self, since: Timestamp, currency: Currency) -> Result<i64> {
        self.refunded("paid_at > $3", currency, since.value())
    }

    fn refunded(&mut self, filter: &str, currency: Currency, param: Value) -> Result<i64> {
        let sql = format!(
            "SELECT CAST(SUM(amount_minor) AS BIGINT) FROM refunds \
             WHERE tenant = $1 AND currency = $2 AND {filter}"
        );
        let params = [self.tenant.value(), currency.value(), param];
        Ok(self.connection.scalar(&sql, &params)?.unwrap_or(0))
    }

    pub(crate) fn select<T: Table>(&mut self, filter: &str, params: &[Value]) -> Result<Vec<T>> {
        self.rows(T::SHAPE, filter, params, T::read)
    }

    /// The tenant is `$1`, and `params` follow from `$2`.
    pub(crate) fn rows<T>(
        &mut self,
        shape: &Shape,
        filter: &str,
        params: &[Value],
        read: impl FnMut(&mut Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let (columns, table) = (shape.column_list(), shape.name);
        let sql = format!("SELECT {columns} FROM {table} WHERE tenant = $1 AND {filter}");
        self.connection.all(&sql, &[&[self.tenant.value()], params].concat(), read)
    }
}
