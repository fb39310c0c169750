//! The master key, and each tenant's keys that derive from it.

use counterfoil_log::LogKey;
use counterfoil_store::TenantRecord;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

/// The one secret that is kept outside the database.
#[derive(Clone)]
pub struct MasterKey(Keyed);

impl MasterKey {
    pub fn new(secret: [u8; 32]) -> Self {
        Self(Keyed::new(secret))
    }

    /// Tells whether a database belongs with this key, and reveals nothing of it.
    pub(crate) fn id(&self) -> String {
        hex::encode(self.0.hash::<8>("id", &[]))
    }

    pub(crate) fn log_key(&self, tenant: &TenantRecord) -> LogKey {
        LogKey::from_seed(self.derive("log", tenant))
    }

    pub(crate) fn hash_key(&self, tenant: &TenantRecord) -> Keyed {
        Keyed::new(self.derive("hash", tenant))
    }

    fn derive(&self, purpose: &str, tenant: &TenantRecord) -> [u8; 32] {
        self.0.hash(purpose, &[&tenant.id.to_be_bytes(), &tenant.salt])
    }
}

/// A keyed hash, so that whoever reads the database cannot test guesses against what it holds.
#[derive(Clone)]
pub(crate) struct Keyed(Hmac<Sha256>);

impl Keyed {
    fn new(secret: [u8; 32]) -> Self {
        Self(Hmac::new_from_slice(&secret).expect("HMAC takes any key"))
    }

    pub fn hash<const N: usize>(&self, purpose: &str, parts: &[&[u8]]) -> [u8; N] {
        let mut mac = self.0.clone();
        for part in [purpose.as_bytes()].iter().chain(parts) {
            mac.update(&(part.len() as u32).to_be_bytes());
            mac.update(part);
        }
        *mac.finalize().into_bytes().first_chunk().expect("at most 32 bytes are asked for")
    }

    /// Stands for a person or business wherever personal data may not be kept.
    pub fn party(&self, address_or_name: &str) -> i64 {
        i64::from_be_bytes(self.hash("party", &[address_or_name.to_lowercase().as_bytes()]))
    }
}
