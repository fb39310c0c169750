//! Signed checkpoints: C2SP `tlog-checkpoint` inside a `signed-note`.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use sha2::{Digest, Sha256};

use crate::Hash;

const ED25519: u8 = 1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Checkpoint {
    pub size: u64,
    pub root: Hash,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum NoteError {
    #[error("the verifier key is malformed")]
    BadKey,
    #[error("the checkpoint is malformed")]
    Malformed,
    #[error("the checkpoint does not carry a valid signature of the log's key")]
    BadSignature,
}

impl Checkpoint {
    pub(crate) fn sign(&self, verifier: &VerifierKey, key: &SigningKey) -> String {
        let origin = &verifier.name;
        let text = format!("{origin}\n{}\n{}\n", self.size, BASE64.encode(self.root));
        let signature = [&verifier.id[..], &key.sign(text.as_bytes()).to_bytes()].concat();
        format!("{text}\n— {origin} {}\n", BASE64.encode(signature))
    }

    pub fn verify(note: &str, key: &VerifierKey) -> Result<Self, NoteError> {
        let mut lines = key.open(note)?.lines();
        let mut read = || {
            lines.next().filter(|origin| *origin == key.name)?;
            let size = lines.next()?.parse().ok()?;
            let root = BASE64.decode(lines.next()?).ok()?.try_into().ok()?;
            Some(Self { size, root })
        };
        read().ok_or(NoteError::Malformed)
    }
}

/// A log's name and public key, written `name+hex(id)+base64(01 ‖ key)`.
#[derive(Clone, Debug, PartialEq)]
pub struct VerifierKey {
    name: String,
    id: [u8; 4],
    key: VerifyingKey,
}

impl VerifierKey {
    pub(crate) fn new(name: String, key: VerifyingKey) -> Self {
        let hash = Sha256::new_with_prefix(&name).chain_update([b'\n', ED25519]).chain_update(key);
        let id = *hash.finalize().first_chunk().expect("SHA-256 gives 32 bytes");
        Self { name, id, key }
    }

    /// The text of a note that this key signed. Other keys' signatures are ignored.
    pub fn open<'a>(&self, note: &'a str) -> Result<&'a str, NoteError> {
        let end =
            note.rfind("\n\n").filter(|_| note.ends_with('\n')).ok_or(NoteError::Malformed)?;
        let (text, signatures) = (&note[..=end], &note[end + 2..]);
        let ours = |line: &str| {
            let (name, encoded) = line.strip_prefix("— ")?.split_once(' ')?;
            let bytes = BASE64.decode(encoded).ok().filter(|_| name == self.name)?;
            Signature::from_slice(bytes.strip_prefix(&self.id)?).ok()
        };
        let signature = signatures.lines().find_map(ours).ok_or(NoteError::BadSignature)?;
        self.key.verify_strict(text.as_bytes(), &signature).map_err(|_| NoteError::BadSignature)?;
        Ok(text)
    }
}

impl fmt::Display for VerifierKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = BASE64.encode([&[ED25519], &self.key.as_bytes()[..]].concat());
        write!(f, "{}+{}+{key}", self.name, hex::encode(self.id))
    }
}

impl FromStr for VerifierKey {
    type Err = NoteError;

    fn from_str(text: &str) -> Result<Self, NoteError> {
        let read = || {
            let (name, rest) = text.split_once('+')?;
            let (id, key) = rest.split_once('+')?;
            let key = BASE64.decode(key).ok()?;
            let key = VerifyingKey::try_from(key.strip_prefix(&[ED25519])?).ok()?;
            Some(Self::new(name.into(), key)).filter(|key| hex::encode(key.id) == id)
        };
        read().ok_or(NoteError::BadKey)
    }
}
