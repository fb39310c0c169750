//! An entry's body, and the erasable fields that stay outside it.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64URL;
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::{Event, NotCanonical, canonical};

/// The bytes that are hashed, and the fields that they commit to.
pub struct Body {
    pub text: String,
    pub fields: Fields,
}

impl Body {
    pub fn new(event: &Event, fields: Fields, time: Timestamp) -> Result<Self, NotCanonical> {
        let mut body = serde_json::to_value(event).expect("events have only string keys");
        body["time"] = time.to_string().into();
        body["salt"] = salt().into();
        if !fields.is_empty() {
            let mut digests: Vec<_> = fields.iter().map(Disclosure::digest).collect();
            digests.sort();
            body["_sd"] = digests.into();
        }
        Ok(Self { text: canonical(&body)?, fields })
    }
}

/// An entry's personal data and free text: SD-JWT disclosures, joined by `~`.
///
/// Each is salted, so once it is deleted its digest says nothing about what it held.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fields(pub String);

impl Fields {
    pub fn none() -> Self {
        Self::default()
    }

    #[must_use]
    pub fn with(mut self, name: &str, value: &(impl Serialize + ?Sized)) -> Self {
        if !self.is_empty() {
            self.0.push('~');
        }
        let json = serde_json::to_vec(&(salt(), name, value)).expect("fields have string keys");
        BASE64URL.encode_string(json, &mut self.0);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = Disclosure<'_>> {
        self.0.split_terminator('~').map(Disclosure)
    }

    /// The field's value, unless it was erased.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let (_, value) = self.iter().filter_map(Disclosure::open).find(|field| field.0 == name)?;
        serde_json::from_value(value).ok()
    }
}

/// `base64url([salt, name, value])`.
#[derive(Clone, Copy)]
pub struct Disclosure<'a>(&'a str);

impl Disclosure<'_> {
    pub fn digest(self) -> String {
        BASE64URL.encode(Sha256::digest(self.0))
    }

    /// The name and the value.
    pub fn open(self) -> Option<(String, Value)> {
        let json = BASE64URL.decode(self.0).ok()?;
        let (_salt, name, value): (String, _, _) = serde_json::from_slice(&json).ok()?;
        Some((name, value))
    }
}

fn salt() -> String {
    BASE64URL.encode(rand::random::<[u8; 16]>())
}
