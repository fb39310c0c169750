//! The simulator, driven over HTTP on loopback.

mod accounts;
mod activity;
mod captures;
mod checkout;
mod client;
mod faults;
mod harness;
mod idempotency;
mod orders;
mod refunds;
mod replies;
mod spec;
mod tokens;
