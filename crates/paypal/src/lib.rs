//! The PayPal client. PayPal's JSON stays in this crate.
//!
//! Replies are read leniently: every enum is open, and nearly every field may be absent.

mod balances;
mod client;
mod error;
mod orders;
mod refunds;
mod wire;

pub use balances::Balances;
pub use client::{Client, Config, ConfigError};
pub use error::Error;
pub use orders::{Capture, CaptureStatus, NewItem, NewOrder, Order, OrderStatus};
pub use refunds::{Refund, RefundStatus};
