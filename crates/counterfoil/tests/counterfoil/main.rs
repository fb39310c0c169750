//! The product end to end: real HTTP, both databases, and the simulator for PayPal.

mod api;
mod books;
mod cli;
mod crashes;
#[path = "../../../store/tests/store/databases.rs"]
mod databases;
mod download;
mod faults;
mod process;
mod purchases;
mod refunds;
mod repository;
mod reviews;
mod world;
