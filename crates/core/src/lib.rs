//! Money, actions, grants and the one function that decides between them.
//!
//! Nothing here reads a clock, a file, a database or the network, so any decision can be replayed.

pub mod action;
pub mod decide;
pub mod mandate;
pub mod money;
pub mod policy;
pub mod verdict;

pub use action::{Action, Item, Purchase, Refund};
pub use decide::{Capture, CaptureFact, Facts, Grant, Usage, decide};
pub use mandate::Mandate;
pub use money::{Currency, Money, MoneyError};
pub use policy::{Policy, Session};
pub use verdict::{Reason, Verdict};

/// Whether `text` is shaped like one of PayPal's identifiers.
///
/// Only such text may enter a log entry's body or a URL. Anything else is free text.
pub fn is_identifier(text: &str) -> bool {
    (1..=64).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_')
}
