//! The books: PayPal's export files become movements, and movements become balanced journals.
//!
//! This crate knows no database and no network.

mod account;
pub mod hledger;
mod journal;
mod matching;
mod movement;
pub mod read;

pub use account::Account;
pub use journal::{Booking, Journal, Kind, Line, SliceDigest};
pub use matching::{MATCH_WINDOW_DAYS, Matcher};
pub use movement::{Meaning, Movement, Source};
