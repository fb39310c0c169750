//! The log's secret key.

use ed25519_dalek::SigningKey;
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};

use crate::merkle::Tree;
use crate::{Checkpoint, Hash, VerifierKey};

/// Signs checkpoints and tags entries. It is never kept in the database.
#[derive(Clone)]
pub struct LogKey {
    signing: SigningKey,
    verifier: VerifierKey,
    tagging: Hmac<Sha256>,
}

impl LogKey {
    pub fn from_seed(seed: [u8; 32]) -> Self {
        let signing = SigningKey::from_bytes(&seed);
        let public = signing.verifying_key();
        let origin = format!("counterfoil/{}", hex::encode(&Sha256::digest(public)[..8]));
        let tag_key = Sha256::new_with_prefix("counterfoil entry tag").chain_update(seed);
        let tagging = Hmac::new_from_slice(&tag_key.finalize()).expect("HMAC takes any key");
        Self { signing, verifier: VerifierKey::new(origin, public), tagging }
    }

    pub fn verifier(&self) -> &VerifierKey {
        &self.verifier
    }

    /// The signed note that vouches for `tree`.
    pub fn checkpoint(&self, tree: &Tree) -> String {
        Checkpoint { size: tree.size(), root: tree.root() }.sign(&self.verifier, &self.signing)
    }

    /// A keyed hash of a leaf hash, stored beside each entry.
    ///
    /// Someone who edits an entry can recompute every later hash, and a checkpoint then shows only
    /// that something changed. They cannot recompute tags, so an audit still names the entry.
    pub fn tag(&self, leaf_hash: &Hash) -> [u8; 16] {
        let mac = self.tagging.clone().chain_update(leaf_hash).finalize().into_bytes();
        *mac.first_chunk().expect("SHA-256 gives 32 bytes")
    }
}
