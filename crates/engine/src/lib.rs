//! Commands and background jobs, a module for each subject. Every interface calls these.
//!
//! A command loads its facts, then decides and writes inside one transaction, and only then calls
//! PayPal.

mod access;
mod account;
mod actions;
mod audit;
mod books;
mod cases;
mod engine;
mod error;
mod guard;
mod ids;
mod jobs;
mod keys;
mod mandates;
mod outbox;
mod page;
mod policy;
mod proposals;
mod purchases;
mod refunds;
mod reviews;
mod sessions;

pub use access::{Caller, IssuedKey, NewKey, Role};
pub use actions::{Answer, ReasonView};
pub use audit::AuditReport;
pub use books::{CurrencyTie, ExportFile, ImportReport, Reconciliation};
pub use cases::{EntryView, Erased};
pub use engine::{Clock, Engine, Options};
pub use error::Error;
pub use keys::MasterKey;
pub use mandates::{NewMandate, NewSigner, RegisteredMandate, Signer};
pub use page::{Page, PageQuery};
pub use policy::{NewPolicy, PolicyView};
pub use purchases::{ItemRequest, PurchaseRequest, Quantity};
pub use refunds::RefundRequest;
pub use reviews::{ReviewFilter, ReviewNote, ReviewView};
pub use sessions::{Agent, Customer, NewSession, OpenedSession};

type Result<T, E = Error> = std::result::Result<T, E>;
