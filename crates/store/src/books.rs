//! Journals, movements and statements.

use counterfoil_books::{Booking, Journal, Movement, SliceDigest, Source};
use counterfoil_core::{Currency, Money};
use counterfoil_log::event::Statement;
use counterfoil_log::{Event, Fields};
use jiff::Timestamp;
use jiff::civil::Date;

use crate::sql::Type::{Integer, Text};
use crate::sql::{Column, Row, Rows, Shape, Value, by_index};
use crate::{Logged, Reader, Receipt, Result, StoreError, Tx};

const PAGE: u64 = 4096;

const JOURNALS: &Shape = &Shape {
    name: "journals",
    columns: &[
        ("id", Integer),
        ("kind", Text),
        ("date", Text),
        ("at", Integer),
        ("currency", Text),
        ("lines", Text),
        ("hash", Integer),
    ],
    replaces: false,
};

const MOVEMENTS: &Shape = &Shape {
    name: "movements",
    columns: &[
        ("id", Integer),
        ("source", Text),
        ("date", Text),
        ("time", Text),
        ("at", Integer),
        ("meaning", Text),
        ("currency", Text),
        ("net_minor", Integer),
        ("fee_minor", Integer),
        ("transaction_id", Text),
        ("action_id", Text),
        ("party", Integer),
        ("payee", Text),
        ("note", Text),
    ],
    replaces: false,
};

const STATEMENTS: &Shape =
    &Shape { name: "statements", columns: &[("seq", Integer)], replaces: false };

pub struct NewBooking<'a> {
    pub journal: Journal,
    pub movement: Option<Movement>,
    pub payee: &'a str,
    pub note: String,
}

pub struct StoredBooking {
    pub id: u64,
    pub journal: Journal,
    pub movement: Option<Movement>,
    pub payee: String,
    pub note: String,
    pub(crate) hash: i64,
}

impl StoredBooking {
    pub fn booking(&self) -> Booking<'_> {
        Booking { id: self.id, journal: &self.journal, movement: self.movement.as_ref() }
    }
}

impl<'a> Tx<'a> {
    /// Adds journals under one entry in `case`, which commits to them all with one digest.
    pub fn book(&mut self, case: u64, bookings: &[NewBooking]) -> Result<()> {
        if bookings.is_empty() {
            return Ok(());
        }
        let first = self.reader()?.next_journal()?;
        let mut digest = SliceDigest::default();
        let [mut journals, mut movements] = [JOURNALS, MOVEMENTS]
            .map(|shape| Vec::with_capacity(bookings.len() * shape.columns.len()));
        for (id, NewBooking { journal, movement, payee, note }) in (first..).zip(bookings) {
            let hash = digest.add(Booking { id, journal, movement: movement.as_ref() });
            let id = Value::Integer(id.cast_signed());
            let lines = serde_json::to_string(journal.lines()).expect("lines are numbers");
            journals.extend([
                id.clone(),
                journal.kind.value(),
                journal.date.value(),
                journal.at.value(),
            ]);
            journals.extend([
                journal.currency.value(),
                Value::Text(lines.into()),
                Value::Integer(hash),
            ]);
            if let Some(m) = movement {
                movements.extend([
                    id,
                    m.source.value(),
                    m.date.value(),
                    m.time.value(),
                    m.at.value(),
                ]);
                movements.extend([m.meaning.value(), journal.currency.value()]);
                movements.extend([Value::Integer(m.net.minor()), m.fee_minor.value()]);
                movements.extend([m.transaction_id.value(), m.action_id.value(), m.party.value()]);
                movements.extend([Value::text(payee), note.value()]);
            }
        }
        let (count, digest) = (bookings.len() as u64, hex::encode(digest.finish()));
        self.append(case, &Event::Journals { first, count, digest }, Fields::none())?;
        let mut tables = vec![
            Rows { shape: JOURNALS, values: journals },
            Rows { shape: MOVEMENTS, values: movements },
        ];
        tables.retain(|rows| !rows.values.is_empty());
        self.connection.put_many(self.log.tenant, &tables)
    }

    /// Notes that the entry holds statements.
    pub fn index_statements(&mut self, entry: Receipt<'a>) -> Result<()> {
        let rows = Rows { shape: STATEMENTS, values: vec![entry.seq.value()] };
        self.connection.put_many(self.log.tenant, &[rows])
    }
}

impl Reader<'_> {
    /// Journals are numbered densely from 1.
    pub fn next_journal(&mut self) -> Result<u64> {
        let sql = "SELECT id FROM journals WHERE tenant = $1 ORDER BY id DESC LIMIT 1";
        Ok(self.connection.scalar::<u64>(sql, &[self.tenant.value()])?.unwrap_or(0) + 1)
    }

    /// One source's movements dated `from` to `through`, of one net amount if that is given.
    pub fn movements(
        &mut self,
        source: Source,
        from: Date,
        through: Date,
        net_minor: Option<i64>,
    ) -> Result<Vec<Movement>> {
        let filter =
            "source = $2 AND date >= $3 AND date <= $4 AND net_minor = COALESCE($5, net_minor)";
        let params = [source.value(), from.value(), through.value(), net_minor.value()];
        self.rows_by(MOVEMENTS, Some("movements_by_date"), filter, &params, read_movement)
    }

    /// The movements of journal `first` and later ones.
    pub fn movements_from(&mut self, first: u64) -> Result<Vec<Movement>> {
        self.rows(MOVEMENTS, "id >= $2 ORDER BY id", &[first.value()], read_movement)
    }

    /// The sum and the first day and instant of one currency's movements before a statement.
    pub fn movements_before(
        &mut self,
        statement: &Statement,
    ) -> Result<Option<(i64, Date, Timestamp)>> {
        let index = by_index("movements_by_date");
        let sql = &format!(
            "SELECT CAST(SUM(net_minor) AS BIGINT), MIN(date), MIN(at) FROM movements {index} \
                   WHERE tenant = $1 AND source IN ('action', 'file') AND date <= $2 \
                   AND currency = $3 AND at < $4 HAVING COUNT(*) > 0"
        );
        // An earlier instant may be written as a later day in another zone.
        let last_day = statement.first_date.saturating_add(jiff::Span::new().days(2));
        let currency = statement.opening.currency();
        let params =
            [self.tenant.value(), last_day.value(), currency.value(), statement.from.value()];
        let sums =
            self.connection.all(sql, &params, |row| Ok((row.take()?, row.take()?, row.take()?)));
        Ok(sums?.pop())
    }

    /// The currency's latest opening journal, or the reversal that cancelled it.
    pub fn latest_opening(&mut self, currency: Currency) -> Result<Option<Journal>> {
        let filter = "kind <> 'movement' AND currency = $2 ORDER BY id DESC LIMIT 1";
        let found = self
            .rows_by(JOURNALS, Some("journals_opening"), filter, &[currency.value()], read_journal)?
            .pop();
        Ok(found.map(|(_, journal, _)| journal))
    }

    /// The events that hold statements, in the order that they were recorded.
    pub fn statement_events(&mut self) -> Result<Vec<Event>> {
        let entries = self.entries_at("SELECT seq FROM statements WHERE tenant = $1", &[])?;
        entries.into_iter().map(|entry| Ok(Logged::parse(entry)?.event)).collect()
    }

    pub fn for_each_journal(&mut self, mut each: impl FnMut(&Journal)) -> Result<()> {
        let mut from = 0_u64;
        loop {
            let params = [from.value(), PAGE.value()];
            let page =
                self.rows(JOURNALS, "id >= $2 ORDER BY id LIMIT $3", &params, read_journal)?;
            let Some((last, ..)) = page.last() else { return Ok(()) };
            from = last + 1;
            page.iter().for_each(|(_, journal, _)| each(journal));
        }
    }

    /// A page of bookings from journal `from` on. Each is an error if it cannot be read.
    pub fn bookings(&mut self, from: i64) -> Result<Vec<Result<StoredBooking>>> {
        let columns = |alias: &str, shape: &Shape| {
            shape
                .columns
                .iter()
                .map(|(name, _)| format!("{alias}.{name}"))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let sql = format!(
            "SELECT {}, {} FROM journals j LEFT JOIN movements m \
             ON m.tenant = j.tenant AND m.id = j.id AND m.id >= $2 \
             WHERE j.tenant = $1 AND j.id >= $2 ORDER BY j.id LIMIT $3",
            columns("j", JOURNALS),
            columns("m", MOVEMENTS),
        );
        let params = [self.tenant.value(), from.value(), PAGE.value()];
        self.connection.all(&sql, &params, |row| Ok(read_booking(row)))
    }
}

fn read_booking(row: &mut Row<'_>) -> Result<StoredBooking> {
    let (id, journal, hash) = read_journal(row)?;
    let (movement, payee, note) = match row.0[0] {
        Value::Null => Default::default(),
        _ => (Some(read_movement(row)?), row.take()?, row.take()?),
    };
    Ok(StoredBooking { id, journal, movement, payee, note, hash })
}

fn read_journal(row: &mut Row<'_>) -> Result<(u64, Journal, i64)> {
    let id = row.take()?;
    let journal = Journal::new(row.take()?, row.take()?, row.take()?, row.take()?, row.take()?)
        .ok_or_else(|| StoreError::Corrupt(format!("journal {id} does not balance")))?;
    Ok((id, journal, row.take()?))
}

fn read_movement(row: &mut Row<'_>) -> Result<Movement> {
    let id: u64 = row.take()?;
    Ok(Movement {
        source: row.take()?,
        date: row.take()?,
        time: row.take()?,
        at: row.take()?,
        meaning: row.take()?,
        net: {
            let currency = row.take()?;
            Money::new(row.take()?, currency)
                .map_err(|error| StoreError::Corrupt(format!("movement {id}: {error}")))?
        },
        fee_minor: row.take()?,
        transaction_id: row.take()?,
        action_id: row.take()?,
        party: row.take()?,
    })
}
