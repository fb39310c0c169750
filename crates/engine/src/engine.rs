//! One tenant's gateway: its store, its keys and its PayPal account.

use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, OnceLock};

use counterfoil_log::{Event, Fields, Hash, LogKey};
use counterfoil_paypal::Client;
use counterfoil_store::{Location, Store, Tenant, TenantRecord};
use jiff::{SignedDuration, Timestamp};
use quick_cache::sync::Cache;

use crate::keys::Keyed;
use crate::{Caller, Error, MasterKey, Result, policy};

/// The log's own case.
pub(crate) const LOG_CASE: u64 = 0;

const FIRST_TENANT: i64 = 1;
const CACHED_TOKENS: usize = 16_384;

pub struct Options {
    pub location: Location,
    pub master_key: MasterKey,
    /// The gateway's address as others see it. Mandates must name it.
    pub public_url: String,
    pub paypal: Option<Client>,
    pub clock: Clock,
    /// Whether to start a log in a database that has none.
    pub create: bool,
}

#[derive(Clone)]
pub struct Engine(Arc<Parts>);

pub struct Parts {
    pub(crate) store: Tenant,
    pub(crate) keyed: Keyed,
    pub(crate) clock: Clock,
    pub(crate) public_url: String,
    pub(crate) verifier_key: String,
    /// What a token stands for never changes, so nothing here goes stale.
    pub(crate) callers: Cache<Hash, Caller>,
    /// The party id of the books' PayPal account, once the credentials are known to be its own.
    pub(crate) own_party: OnceLock<i64>,
    /// Scans of everything take turns, so that they cannot occupy every connection.
    pub(crate) scans: tokio::sync::Mutex<()>,
    paypal: Option<Client>,
}

impl std::ops::Deref for Engine {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

impl Engine {
    /// Blocks, so call it outside any async task.
    pub fn open(options: Options) -> Result<Self> {
        let Options { location, master_key, public_url, paypal, clock, create } = options;
        let store = Store::open(location)?;
        let record = find_tenant(&store, &master_key, create)?;
        let key = master_key.log_key(&record);
        let time = clock.clone();
        let tenant = store.tenant(record.id, key.clone(), move || time.now());
        if create {
            start_log(&tenant, &key)?;
        }
        Ok(Self(Arc::new(Parts {
            store: tenant,
            keyed: master_key.hash_key(&record),
            clock,
            public_url: public_url.trim_end_matches('/').into(),
            verifier_key: key.verifier().to_string(),
            callers: Cache::new(CACHED_TOKENS),
            own_party: OnceLock::new(),
            scans: tokio::sync::Mutex::new(()),
            paypal,
        })))
    }

    pub fn has_paypal(&self) -> bool {
        self.paypal.is_some()
    }

    /// The client, whoever's it is. Only `account` may use it so: all else goes through `paypal`.
    pub(crate) fn unchecked_paypal(&self) -> Result<&Client> {
        self.paypal.as_ref().ok_or(Error::NoPayPal)
    }

    /// Runs blocking work over the whole log or books.
    pub(crate) async fn scan<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let engine = self.clone();
        detached(async move {
            let _turn = engine.scans.lock().await;
            tokio::task::block_in_place(|| work(&engine))
        })
        .await
    }
}

/// Runs `work` to its end even if the caller hangs up.
pub(crate) async fn detached<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    let stopped =
        |error: tokio::task::JoinError| counterfoil_store::StoreError::Internal(error.to_string());
    tokio::spawn(work).await.map_err(stopped)?
}

fn find_tenant(store: &Store, master_key: &MasterKey, create: bool) -> Result<TenantRecord> {
    let master_key_id = master_key.id();
    if create && store.tenants()?.is_empty() {
        let record =
            TenantRecord { id: FIRST_TENANT, master_key_id: master_key.id(), salt: rand::random() };
        store.create_tenant(&record, &master_key.log_key(&record))?;
    }
    match store.tenants()?.into_iter().next() {
        Some(record) if record.master_key_id == master_key_id => Ok(record),
        Some(_) => Err(Error::conflict(
            "other_master_key",
            "this database belongs to another master key; use a copy of the data folder that made it",
        )),
        None => {
            Err(Error::conflict("no_log", "this database holds no log; run `counterfoil init`"))
        }
    }
}

fn start_log(tenant: &Tenant, key: &LogKey) -> Result<()> {
    if tenant.read_blocking(|reader| reader.named(policy::NAME))?.is_some() {
        return Ok(());
    }
    tenant.write_blocking(|tx| {
        if tx.next_seq() == 0 {
            let verifier_key = key.verifier().to_string();
            tx.append(LOG_CASE, &Event::LogOpen { verifier_key }, Fields::none())?;
            policy::put_starter(tx)?;
        }
        Ok(())
    })
}

/// The system's time to the millisecond, plus an offset by which a simulation moves it.
#[derive(Clone, Default)]
pub struct Clock(Arc<AtomicI64>);

impl Clock {
    pub fn now(&self) -> Timestamp {
        let now_ms = Timestamp::now().as_millisecond() + self.0.load(Ordering::Relaxed);
        Timestamp::from_millisecond(now_ms).expect("the clock is within ten thousand years")
    }

    pub fn advance(&self, by: SignedDuration) {
        self.0.fetch_add(by.as_millis() as i64, Ordering::Relaxed);
    }
}
