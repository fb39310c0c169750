//! Which keys may sign, and which may be trusted.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64URL;
use counterfoil_core::mandate::{Jwk, MandateError, Token, Verified, sign};
use serde_json::{Value, json};

use super::draft::{Draft, assemble, claims, decode};
use super::{GATEWAY, SEED, after, check_refused, public_key, terms, token, verify};

fn jwk(value: Value) -> Jwk {
    serde_json::from_value(value).unwrap()
}

fn ed25519(x: &[u8]) -> Jwk {
    jwk(json!({ "kty": "OKP", "crv": "Ed25519", "x": BASE64URL.encode(x) }))
}

fn verify_under(key: &Jwk) -> Result<Verified, MandateError> {
    Token::parse(&token())?.verify(key, GATEWAY, after(0))
}

#[test]
fn a_key_without_a_kid_is_named_by_its_thumbprint() {
    // RFC 8037, appendix A.3.
    let x = "11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo";
    let mut key = json!({ "kty": "OKP", "crv": "Ed25519", "x": x });
    assert_eq!(jwk(key.clone()).kid(), "kPrK_qmxVWaYVA9wwBF6Iuo3vVzz7TxHCTwXBygrS4k");
    key["kid"] = "finance".into();
    assert_eq!(jwk(key).kid(), "finance");

    let bare = ed25519(public_key().verifying_key().unwrap().as_bytes());
    assert_eq!(Jwk::from_seed(SEED).kid(), bare.kid());
}

#[test]
fn another_key_does_not_verify() {
    assert!(verify_under(&public_key()).is_ok());
    let other = Jwk::from_seed([2; 32]).public();
    assert!(matches!(verify_under(&other), Err(MandateError::BadSignature)));
}

#[test]
fn a_key_that_the_token_supplies_is_not_trusted() {
    let other = json!(Jwk::from_seed([2; 32]).public());
    let mut claims = claims();
    claims["cnf"]["jwk"] = other.clone();
    let Draft { mut header, payload, disclosures } = Draft::new(claims);
    header["jwk"] = other;
    let token = assemble(header, payload, &disclosures, [2; 32]);
    assert!(matches!(verify(&token), Err(MandateError::BadSignature)));
}

#[test]
fn a_private_key_only_signs_and_a_public_key_only_verifies() {
    check_refused(verify_under(&Jwk::from_seed(SEED)), "it is a private key");
    let signed = sign(&terms(json!({})).unwrap(), &public_key(), GATEWAY, after(0), [0; 16]);
    check_refused(signed, "signing needs the private key");
}

#[test]
fn the_private_key_is_in_neither_the_public_jwk_nor_the_token() {
    let secret = BASE64URL.encode(SEED);
    assert_eq!(json!(Jwk::from_seed(SEED))["d"], secret);
    let token = token();
    let parts: Vec<_> = token.split(['.', '~']).collect();
    for json in [json!(public_key()), decode(parts[0]), decode(parts[1]), decode(parts[3])] {
        assert!(!json.to_string().contains(&secret), "{json}");
    }
}

#[test]
fn a_weak_key_is_refused() {
    let with_y = |low: u8, middle: u8, high: u8| {
        let mut bytes = [middle; 32];
        (bytes[0], bytes[31]) = (low, high);
        ed25519(&bytes)
    };
    // The points of order 1, 2 and 4, under which anyone can sign, then a y that is on no point.
    for key in [with_y(1, 0, 0), with_y(0xec, 0xff, 0x7f), with_y(0, 0, 0), with_y(2, 0, 0)] {
        check_refused(key.verifying_key(), "not a sound Ed25519 public key");
    }
}

#[test]
fn a_key_of_another_kind_or_length_is_refused() {
    for (name, value) in [("kty", "EC"), ("crv", "X25519")] {
        let mut key = json!(public_key());
        key[name] = value.into();
        check_refused(jwk(key).verifying_key(), "only Ed25519 keys");
    }
    for bytes in [0, 31, 33] {
        check_refused(ed25519(&vec![9; bytes]).verifying_key(), "32 bytes");
    }
}

#[test]
fn a_key_whose_halves_differ_does_not_sign() {
    let mut key = json!(Jwk::from_seed(SEED));
    key["d"] = json!(BASE64URL.encode([0xAB; 32]));
    let key = serde_json::from_value(key).unwrap();
    check_refused(
        sign(&terms(json!({})).unwrap(), &key, GATEWAY, after(0), [0; 16]),
        "different keys",
    );
}
