//! One suite, run on SQLite and on PostgreSQL.

mod databases;
mod tampering;
mod transactions;

use counterfoil_log::{Event, LogKey};
use counterfoil_store::{Audit, Store, Tenant, TenantRecord};
use jiff::Timestamp;
use tokio::task::block_in_place;

use crate::databases::Database;

fn key(tenant: i64) -> LogKey {
    LogKey::from_seed([tenant as u8; 32])
}

/// Each call opens the database anew, as another process would.
fn open(database: &Database, id: i64) -> Tenant {
    block_in_place(|| {
        let store = Store::open(database.location.clone()).unwrap();
        store
            .create_tenant(
                &TenantRecord { id, master_key_id: "test".into(), salt: [0; 16] },
                &key(id),
            )
            .unwrap();
        store.tenant(id, key(id), Timestamp::now)
    })
}

fn event(code: &str) -> Event {
    Event::Refusal { code: code.into() }
}

fn audit(tenant: &Tenant) -> Audit {
    block_in_place(|| tenant.audit().unwrap())
}

#[track_caller]
fn entries(tenant: &Tenant) -> u64 {
    match audit(tenant) {
        Audit::Sound { summary, .. } => summary.entries,
        broken => panic!("{broken:?}"),
    }
}
