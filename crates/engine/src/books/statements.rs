//! PayPal's word on the balance, and the opening journals that follow from it.

use std::collections::BTreeMap;

use counterfoil_books::{Journal, Kind};
use counterfoil_core::{Currency, Money};
use counterfoil_log::event::Statement;
use counterfoil_log::{Event, Fields};
use counterfoil_paypal::Balances;
use counterfoil_store::{NewBooking, Reader, Tx};
use jiff::SignedDuration;
use jiff::tz::TimeZone;

use crate::engine::LOG_CASE;
use crate::{Error, Result};

pub(crate) fn record_balances(tx: &mut Tx, balances: &Balances) -> Result<()> {
    let Balances { as_of, available, .. } = balances;
    let from = *as_of + SignedDuration::from_millis(1);
    let first_date = TimeZone::UTC.to_datetime(from).date();
    let statement = |&balance| Statement {
        opening: balance,
        closing: balance,
        from,
        through: *as_of,
        first_date,
    };
    let event = Event::Balances { statements: available.iter().map(statement).collect() };
    let entry = tx.append(LOG_CASE, &event, Fields::none())?;
    tx.index_statements(entry)?;
    restate_openings(tx, LOG_CASE)
}

/// Every statement, by currency, in the order recorded.
pub(super) fn all(reader: &mut Reader) -> Result<BTreeMap<Currency, Vec<Statement>>> {
    let (mut by_currency, mut readings) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for event in reader.statement_events()? {
        if let Event::Balances { statements } = &event {
            readings.push(statements.clone());
        }
        if let Event::Import { statements, .. } | Event::Balances { statements } = event {
            for statement in statements {
                by_currency.entry(statement.closing.currency()).or_default().push(statement);
            }
        }
    }
    // The Balances API lists every currency that is held, so one that it leaves out stood at zero.
    for (currency, statements) in &mut by_currency {
        let zero = Money::zero(*currency);
        let silent =
            readings.iter().filter(|all| all.iter().all(|one| one.closing.currency() != *currency));
        statements.extend(
            silent.filter_map(|all| {
                Some(Statement { opening: zero, closing: zero, ..*all.first()? })
            }),
        );
    }
    Ok(by_currency)
}

/// Makes each currency's opening journal agree with its earliest statement, replacing it by
/// reversal if need be. A later statement that disagrees is a difference to report, never a plug.
pub(super) fn restate_openings(tx: &mut Tx, case: u64) -> Result<()> {
    let mut reader = tx.reader()?;
    let mut journals = Vec::new();
    for (currency, statements) in all(&mut reader)? {
        let Some(earliest) = statements.iter().min_by_key(|one| (one.from, one.through)) else {
            continue;
        };
        let (before_minor, date, at) =
            reader.movements_before(earliest)?.unwrap_or((0, earliest.first_date, earliest.from));
        let balance =
            Money::new(before_minor, currency).and_then(|before| earliest.opening.minus(before));
        let balance = balance.map_err(|error| Error::invalid("invalid_amount", error))?;
        let wanted = (balance.minor() != 0)
            .then(|| Journal::opening(balance, date.min(earliest.first_date), at));
        let current =
            reader.latest_opening(currency)?.filter(|journal| journal.kind == Kind::Opening);
        if current != wanted {
            journals.extend(current.as_ref().map(Journal::opening_reversal));
            journals.extend(wanted);
        }
    }
    let booking = |journal| NewBooking { journal, movement: None, payee: "", note: String::new() };
    Ok(tx.book(case, &journals.into_iter().map(booking).collect::<Vec<_>>())?)
}
