//! Booking an action that moved the tenant's own balance.

use counterfoil_books::{Journal, MATCH_WINDOW_DAYS, Matcher, Meaning, Movement, Source};
use counterfoil_core::{Action, Money};
use counterfoil_store::{NewBooking, Tx};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{match_window, statements};
use crate::actions::Proposal;
use crate::{Error, Result};

/// Signed as the balance sees them: money out and fees are negative.
pub(crate) struct Payment<'a> {
    pub meaning: Meaning,
    pub id: &'a str,
    pub gross: Money,
    pub fee: Money,
    pub at: Timestamp,
    pub party: Option<i64>,
}

/// A payment is `late` if we learned of it from a retry or a poll. Its row in a file may then be days
/// away, and a recorded balance may already include it.
pub(crate) fn book_payment(
    tx: &mut Tx,
    proposal: &Proposal,
    payment: Payment,
    late: bool,
) -> Result<()> {
    let Payment { meaning, id, gross, fee, at, party } = payment;
    let utc = TimeZone::UTC.to_datetime(at);
    let movement = Movement {
        date: utc.date(),
        time: None,
        at,
        meaning,
        net: gross.plus(fee).map_err(Error::corrupt)?,
        fee_minor: fee.minor(),
        transaction_id: Some(id.into()),
        action_id: Some(proposal.id.as_str().into()),
        party,
        source: Source::Action,
    };
    let margin_days = if late { MATCH_WINDOW_DAYS } else { 1 };
    let (from, through) = match_window(movement.date, movement.date, margin_days);
    let mut matcher = Matcher::new(std::slice::from_ref(&movement));
    matcher.meet(&tx.reader()?.movements(
        Source::File,
        from,
        through,
        Some(movement.net.minor()),
    )?);
    if matcher.booked_at(0).is_some() {
        return Ok(());
    }
    let (payee, note) = match &proposal.action {
        Action::Purchase(_) if gross.minor() > 0 => ("", "Sale"),
        Action::Purchase(purchase) => {
            (purchase.merchant.as_deref().unwrap_or_default(), "Purchase")
        }
        Action::Refund(_) => ("", "Refund"),
    };
    let note = format!("{note} {}", proposal.id);
    let booking =
        NewBooking { journal: Journal::of(&movement), movement: Some(movement), payee, note };
    tx.book(proposal.case, &[booking])?;
    if late { statements::restate_openings(tx, proposal.case) } else { Ok(()) }
}
