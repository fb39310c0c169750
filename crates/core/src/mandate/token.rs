//! Signing and verifying a mandate's SD-JWT.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64URL;
use ed25519_dalek::{Signature, Signer};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::constraint::{self, Constraint};
use super::sd_jwt::{self, decode, digest, malformed};
use super::{Jwk, Mandate, MandateError, Terms};

const VCT: &str = "mandate.payment.open.1";
const MAX_BYTES: usize = 64 * 1024;
const CLOCK_SKEW_SECONDS: i64 = 300;

/// AP2's preset fields (`payee` and others) are limits too, so unknown fields are refused.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Claims<Major> {
    vct: String,
    constraints: Vec<Constraint<Major>>,
    #[serde(default)]
    cnf: Value,
    iat: Option<i64>,
    exp: i64,
}

/// Signs `terms` for the gateway at the URL `gateway`. `salt` is 16 random bytes.
pub fn sign(
    terms: &Terms,
    key: &Jwk,
    gateway: &str,
    now: Timestamp,
    salt: [u8; 16],
) -> Result<String, MandateError> {
    let mandate = terms.mandate(now)?;
    let claims = Claims {
        vct: VCT.into(),
        constraints: constraint::write(&mandate, &terms.merchants, gateway),
        // AP2 requires a holder key. The gateway closes no mandate, so it is the signer's own.
        cnf: json!({ "jwk": key.public() }),
        iat: Some(now.as_second()),
        exp: mandate.expires.as_second(),
    };
    let disclosure = encode(&(BASE64URL.encode(salt), claims));
    let header = json!({ "alg": "EdDSA", "typ": "dc+sd-jwt", "kid": key.kid() });
    let payload =
        json!({ "delegate_payload": [{ "...": digest(&disclosure) }], "_sd_alg": "sha-256" });
    let signed = format!("{}.{}", encode(&header), encode(&payload));
    let signature = BASE64URL.encode(key.signing_key()?.sign(signed.as_bytes()).to_bytes());
    let token = format!("{signed}.{signature}~{disclosure}~");
    Token::parse(&token)?;
    Ok(token)
}

fn encode(value: &impl Serialize) -> String {
    BASE64URL.encode(serde_json::to_vec(value).expect("claims have only string keys"))
}

/// A mandate that has been split into its parts, and not yet believed.
pub struct Token<'a> {
    /// Names the signer's key, which the caller must already trust.
    pub kid: String,
    signed: &'a str,
    payload: &'a str,
    signature: &'a str,
    disclosures: Vec<&'a str>,
}

#[derive(Debug)]
pub struct Verified {
    /// Covers only the signed text: a holder can vary the signature and the disclosures.
    pub id: String,
    pub mandate: Mandate,
}

impl<'a> Token<'a> {
    pub fn parse(text: &'a str) -> Result<Self, MandateError> {
        if text.len() > MAX_BYTES {
            return Err(malformed(format_args!("it is longer than {MAX_BYTES} bytes")));
        }
        if text.contains("~~") {
            return Err(MandateError::Unsupported("it is a chain of several tokens".into()));
        }
        let shape = || malformed("expected HEADER.PAYLOAD.SIGNATURE~DISCLOSURE~");
        let mut parts = text.trim().strip_suffix('~').ok_or_else(shape)?.split('~');
        let jwt = parts.next().ok_or_else(shape)?;
        let (signed, signature) = jwt.rsplit_once('.').ok_or_else(shape)?;
        let (header, payload) = signed.split_once('.').ok_or_else(shape)?;
        let header = decode(header)?;
        if header["alg"] != "EdDSA" || header.get("crit").is_some() {
            return Err(MandateError::Unsupported("it must be signed with plain EdDSA".into()));
        }
        let kid = header["kid"].as_str().ok_or_else(|| malformed("its header has no `kid`"))?;
        Ok(Self { kid: kid.into(), signed, payload, signature, disclosures: parts.collect() })
    }

    pub fn verify(
        &self,
        key: &Jwk,
        gateway: &str,
        now: Timestamp,
    ) -> Result<Verified, MandateError> {
        let key = key.verifying_key()?;
        let signature = BASE64URL.decode(self.signature).unwrap_or_default();
        Signature::from_slice(&signature)
            .and_then(|signature| key.verify_strict(self.signed.as_bytes(), &signature))
            .map_err(|_| MandateError::BadSignature)?;

        let payload = decode(self.payload)?;
        if payload.get("_sd_alg").is_some_and(|algorithm| algorithm != "sha-256") {
            return Err(MandateError::Unsupported("`_sd_alg` must be sha-256".into()));
        }
        let payload: Payload = serde_json::from_value(sd_jwt::resolve(payload, &self.disclosures)?)
            .map_err(|error| MandateError::Unsupported(error.to_string()))?;
        let Payload { delegate_payload: [claims], iat, nbf, exp } = payload;
        if claims.vct != VCT {
            return Err(MandateError::Unsupported(format!("its `vct` must be {VCT}")));
        }
        let time = |second| Timestamp::from_second(second).map_err(malformed);
        if let Some(start) = [claims.iat, iat, nbf].into_iter().flatten().max()
            && start > now.as_second() + CLOCK_SKEW_SECONDS
        {
            return Err(MandateError::NotYetIssued(time(start)?));
        }
        let expires = time(exp.map_or(claims.exp, |exp| exp.min(claims.exp)))?;
        let mandate = constraint::read(claims.constraints, expires, gateway)?.checked(now)?;
        Ok(Verified { id: digest(self.signed), mandate })
    }
}

#[derive(Deserialize)]
struct Payload {
    delegate_payload: [Claims<Value>; 1],
    iat: Option<i64>,
    nbf: Option<i64>,
    exp: Option<i64>,
}
