//! Builds tokens without `sign`, so that a test can put a good signature on any content.

use std::fmt::Display;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64URL;
use ed25519_dalek::{Signer, SigningKey};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{GATEWAY, LIFE_SECONDS, NOW_SECONDS, SEED, public_key};

/// Positions in the `constraints` of [`claims`].
pub const BUDGET: usize = 0;
pub const RANGE: usize = 1;
pub const RECURRENCE: usize = 2;
pub const PAYEES: usize = 3;
pub const ENFORCER: usize = 4;
pub const APPROVAL: usize = 5;

/// A sound mandate.
pub fn claims() -> Value {
    json!({
        "vct": "mandate.payment.open.1",
        "constraints": [
            { "type": "payment.budget", "currency": "USD", "max": 200 },
            { "type": "payment.amount_range", "currency": "USD", "max": 5000 },
            { "type": "payment.agent_recurrence", "frequency": "ON_DEMAND", "max_occurrences": 10 },
            { "type": "payment.allowed_payees", "allowed": [{ "id": "SHOP1", "name": "Paper" }] },
            { "type": "urn:counterfoil:gateway", "aud": GATEWAY },
            { "type": "urn:counterfoil:approval", "currency": "USD", "above": 4000 },
        ],
        "cnf": { "jwk": public_key() },
        "iat": NOW_SECONDS,
        "exp": NOW_SECONDS + LIFE_SECONDS,
    })
}

pub struct Draft {
    pub header: Value,
    pub payload: Value,
    /// The mandate's own disclosure comes first.
    pub disclosures: Vec<String>,
}

impl Draft {
    /// `claims` is JSON or its text, since only text can repeat a key or fix a number's digits.
    pub fn new(claims: impl Display) -> Self {
        let disclosure = element(claims);
        Self {
            header: json!({ "alg": "EdDSA", "typ": "example+sd-jwt", "kid": public_key().kid() }),
            payload: json!({ "delegate_payload": [hidden(&disclosure)], "_sd_alg": "sha-256" }),
            disclosures: vec![disclosure],
        }
    }

    pub fn disclosing(mut self, disclosures: &[&str]) -> Self {
        self.disclosures.extend(disclosures.iter().map(|&text| text.into()));
        self
    }

    pub fn token(&self) -> String {
        assemble(&self.header, &self.payload, &self.disclosures, SEED)
    }
}

pub fn assemble(
    header: impl Display,
    payload: impl Display,
    disclosures: &[String],
    seed: [u8; 32],
) -> String {
    let signed = format!("{}.{}", encode(header), encode(payload));
    let signature = SigningKey::from_bytes(&seed).sign(signed.as_bytes());
    let jwt = format!("{signed}.{}~", BASE64URL.encode(signature.to_bytes()));
    disclosures.iter().fold(jwt, |token, disclosure| token + disclosure + "~")
}

/// The disclosure of an array's element.
pub fn element(value: impl Display) -> String {
    encode(format!(r#"["salt", {value}]"#))
}

/// The disclosure of an object's member.
pub fn member(name: &str, value: impl Display) -> String {
    encode(format!(r#"["salt", "{name}", {value}]"#))
}

/// What stands in an array for a disclosed element.
pub fn hidden(disclosure: &str) -> Value {
    json!({ "...": digest(disclosure) })
}

pub fn digest(text: &str) -> String {
    BASE64URL.encode(Sha256::digest(text))
}

pub fn encode(json: impl Display) -> String {
    BASE64URL.encode(json.to_string())
}

pub fn decode(part: &str) -> Value {
    serde_json::from_slice(&BASE64URL.decode(part).unwrap()).unwrap()
}
