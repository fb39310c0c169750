//! All SQL, written once for SQLite and PostgreSQL.
//!
//! Changes go through a [`Tx`], which accepts none without the log entry that records it.

mod audit;
mod books;
mod keys;
mod reader;
pub mod rows;
mod schema;
mod sql;
mod store;
mod table;
mod tx;
mod writer;

pub use audit::Audit;
pub use books::{NewBooking, StoredBooking};
pub use reader::{Logged, Reader};
pub use sql::Location;
pub use store::{Store, Tenant, TenantRecord};
pub use table::Table;
pub use tx::{Receipt, Tx, Wants};

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the database failed: {0}")]
    Database(String),
    #[error("the database holds something that Counterfoil did not write: {0}")]
    Corrupt(String),
    #[error("the database has schema version {0}, which needs a newer Counterfoil")]
    Newer(i64),
    #[error("internal error: {0}")]
    Internal(String),
}

type Result<T, E = StoreError> = std::result::Result<T, E>;
