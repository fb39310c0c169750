//! The tamper-evident log: its entries, Merkle tree and checkpoints, and their verification.
//!
//! This crate knows no database and no network. `docs/log.md` specifies the format.

mod audit;
mod body;
mod canonical;
mod checkpoint;
mod entry;
pub mod event;
mod key;
pub mod merkle;

pub use audit::{Auditor, Fault, Summary};
pub use body::{Body, Disclosure, Fields};
pub use canonical::{NotCanonical, canonical};
pub use checkpoint::{Checkpoint, NoteError, VerifierKey};
pub use entry::{CaseHead, Entry, Head, Leaf};
pub use event::Event;
pub use key::LogKey;
pub use merkle::Hash;
