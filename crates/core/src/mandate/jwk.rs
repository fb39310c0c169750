//! Ed25519 keys as JSON Web Keys (RFC 8037).

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64URL;
use ed25519_dalek::{SigningKey, VerifyingKey};
use serde::{Deserialize, Serialize};

use super::MandateError;
use super::sd_jwt::digest;

/// No `Debug`: it may hold a private key.
#[derive(Clone, Serialize, Deserialize)]
pub struct Jwk {
    kty: String,
    crv: String,
    x: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    kid: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    d: Option<String>,
}

impl Jwk {
    /// A private key made from 32 random bytes.
    pub fn from_seed(seed: [u8; 32]) -> Self {
        let mut jwk = Self {
            kty: "OKP".into(),
            crv: "Ed25519".into(),
            x: BASE64URL.encode(SigningKey::from_bytes(&seed).verifying_key()),
            kid: None,
            d: Some(BASE64URL.encode(seed)),
        };
        jwk.kid = Some(jwk.kid());
        jwk
    }

    pub fn public(&self) -> Self {
        Self { d: None, ..self.clone() }
    }

    /// The name by which mandates cite this key: its own `kid`, or its RFC 7638 thumbprint.
    pub fn kid(&self) -> String {
        self.kid.clone().unwrap_or_else(|| {
            digest(&format!(r#"{{"crv":"{}","kty":"{}","x":"{}"}}"#, self.crv, self.kty, self.x))
        })
    }

    /// The public key of a JWK that is fit to be trusted and stored.
    pub fn verifying_key(&self) -> Result<VerifyingKey, MandateError> {
        if self.d.is_some() {
            return Err(MandateError::Key("it is a private key; send only the public JWK"));
        }
        VerifyingKey::from_bytes(&self.bytes(&self.x)?)
            .ok()
            .filter(|key| !key.is_weak())
            .ok_or(MandateError::Key("`x` is not a sound Ed25519 public key"))
    }

    pub(super) fn signing_key(&self) -> Result<SigningKey, MandateError> {
        let seed = self.d.as_ref().ok_or(MandateError::Key("signing needs the private key"))?;
        let key = SigningKey::from_bytes(&self.bytes(seed)?);
        if key.verifying_key().to_bytes() != self.bytes(&self.x)? {
            return Err(MandateError::Key("`d` and `x` are of different keys"));
        }
        Ok(key)
    }

    fn bytes(&self, text: &str) -> Result<[u8; 32], MandateError> {
        if (self.kty.as_str(), self.crv.as_str()) != ("OKP", "Ed25519") {
            return Err(MandateError::Key("only Ed25519 keys (`kty` OKP) are supported"));
        }
        let bytes = BASE64URL.decode(text).ok().and_then(|bytes| bytes.try_into().ok());
        bytes.ok_or(MandateError::Key("an Ed25519 key is 32 bytes of base64url"))
    }
}
