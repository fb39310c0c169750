//! Keeping the books: booking actions and files, and tying them to PayPal's balance.

mod export;
mod import;
mod payments;
mod reconciliation;
mod statements;

use jiff::Span;
use jiff::civil::Date;

pub use self::import::{ExportFile, ImportReport};
pub(crate) use self::payments::{Payment, book_payment};
pub use self::reconciliation::{CurrencyTie, Reconciliation};
pub(crate) use self::statements::record_balances;

/// The days on which another report of a movement dated `first` to `last` may be booked.
fn match_window(first: Date, last: Date, margin_days: i64) -> (Date, Date) {
    let margin = Span::new().days(margin_days);
    (first.saturating_sub(margin), last.saturating_add(margin))
}
