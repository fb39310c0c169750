//! Mandates as we sign them. The submodules hold tokens that another signer could write.

mod claims;
mod disclosures;
mod draft;
mod envelope;
mod keys;
mod schema;

use std::fmt::Debug;

use counterfoil_core::mandate::{Jwk, MandateError, Terms, Token, Verified, sign};
use counterfoil_core::{Mandate, Money};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

const GATEWAY: &str = "https://gateway.example";
const SEED: [u8; 32] = [1; 32];
const NOW_SECONDS: i64 = 1_790_000_000;
const LIFE_SECONDS: i64 = 3_600;

fn after(seconds: i64) -> Timestamp {
    Timestamp::from_second(NOW_SECONDS + seconds).unwrap()
}

fn money(text: &str) -> Money {
    text.parse().unwrap()
}

/// Terms that use every field, with `changes` laid over them.
fn terms(changes: Value) -> serde_json::Result<Terms> {
    let mut terms = json!({
        "currency": "USD",
        "budget": "200.00",
        "per_order": "50.00",
        "max_orders": 10,
        "approval_above": "40.00",
        "expires": after(LIFE_SECONDS),
        "merchants": [{ "id": "SHOP1", "name": "Paper" }, { "id": "SHOP2", "name": "Ink" }],
        "categories": ["office"],
    });
    terms.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    serde_json::from_value(terms)
}

fn signed(changes: Value) -> Result<String, MandateError> {
    sign(&terms(changes).unwrap(), &Jwk::from_seed(SEED), GATEWAY, after(0), [0; 16])
}

fn token() -> String {
    signed(json!({})).unwrap()
}

fn public_key() -> Jwk {
    Jwk::from_seed(SEED).public()
}

fn verify(token: &str) -> Result<Verified, MandateError> {
    verify_at(token, after(0))
}

fn verify_at(token: &str, now: Timestamp) -> Result<Verified, MandateError> {
    Token::parse(token)?.verify(&public_key(), GATEWAY, now)
}

#[track_caller]
fn round_trip(changes: Value) -> Mandate {
    verify(&signed(changes).unwrap()).unwrap().mandate
}

/// The message is checked so that a case cannot pass by being wrong in some other way.
#[track_caller]
fn check_refused<T: Debug>(result: Result<T, MandateError>, expected: &str) {
    let error = result.expect_err(expected).to_string();
    assert!(error.contains(expected), "expected {expected:?} in: {error}");
}

#[test]
fn verifying_gives_back_the_signed_terms() {
    let full = Mandate {
        budget: money("200.00 USD"),
        per_order: money("50.00 USD"),
        max_orders: 10,
        approval_above: Some(money("40.00 USD")),
        merchants: vec!["SHOP1".into(), "SHOP2".into()],
        categories: Some(vec!["office".into()]),
        expires: after(LIFE_SECONDS),
    };
    assert_eq!(round_trip(json!({})), full);
    assert_eq!(
        round_trip(json!({ "approval_above": null, "categories": null })),
        Mandate { approval_above: None, categories: None, ..full }
    );
}

#[test]
fn amounts_survive_to_the_minor_unit() {
    for (currency, text, minor) in [
        ("USD", "19.99", 1_999),
        ("USD", "0.01", 1),
        ("USD", "0.29", 29),
        ("USD", "9999999999999.99", 999_999_999_999_999),
        ("JPY", "5000", 5_000),
        ("HUF", "5000", 500_000),
        ("KWD", "1.005", 1_005),
    ] {
        let mandate = round_trip(json!({
            "currency": currency, "budget": text, "per_order": text, "approval_above": text,
        }));
        let amount = Money::new(minor, currency.parse().unwrap()).unwrap();
        assert_eq!(
            (mandate.budget, mandate.per_order, mandate.approval_above),
            (amount, amount, Some(amount))
        );
    }
}

#[test]
fn terms_that_nobody_can_have_meant_are_not_signed() {
    let merchant = |id: &str| json!([{ "id": id, "name": "Paper" }]);
    for (field, good, bad) in [
        ("budget", json!("0.01"), json!("0.00")),
        ("budget", json!("1.00"), json!("1.000")),
        ("budget", json!("9999999999999.99"), json!("10000000000000")),
        ("per_order", json!("0.01"), json!("0.00")),
        ("per_order", json!("1"), json!("-1")),
        ("approval_above", json!("0.00"), json!("-0.01")),
        ("approval_above", json!("1.50"), json!("1,50")),
        ("max_orders", json!(1), json!(0)),
        ("max_orders", json!((1_u64 << 53) - 1), json!(1_u64 << 53)),
        ("merchants", merchant("A"), json!([])),
        ("merchants", merchant(&"A".repeat(64)), merchant(&"A".repeat(65))),
        ("merchants", merchant("SHOP1"), merchant("sales@shop.example")),
        ("categories", json!(["office"]), json!([])),
    ] {
        assert!(verify(&signed(json!({ field: good })).unwrap()).is_ok(), "{field}: {good}");
        check_refused(signed(json!({ field: bad })), &format!("{field}: "));
    }
    assert!(signed(json!({ "expires": after(1) })).is_ok());
    check_refused(signed(json!({ "expires": after(0) })), "expired");
}

#[test]
fn a_misspelt_term_or_a_numeric_amount_is_refused() {
    let error = |changes| terms(changes).unwrap_err().to_string();
    assert!(error(json!({ "aproval_above": "1.00" })).contains("unknown field `aproval_above`"));
    assert!(error(json!({ "budget": 19.99 })).contains("expected a string"));
}

#[test]
fn a_mandate_is_good_until_the_instant_it_expires() {
    let expires = after(LIFE_SECONDS);
    assert!(verify_at(&token(), expires - SignedDuration::from_nanos(1)).is_ok());
    assert!(
        matches!(verify_at(&token(), expires), Err(MandateError::Expired(at)) if at == expires)
    );
}

#[test]
fn a_fraction_of_a_second_never_lengthens_a_mandate() {
    let expires = after(60) + SignedDuration::from_millis(999);
    assert_eq!(round_trip(json!({ "expires": expires })).expires, after(60));
}

#[test]
fn the_signers_clock_may_be_five_minutes_ahead() {
    assert!(verify_at(&token(), after(-300)).is_ok());
    check_refused(verify_at(&token(), after(-300) - SignedDuration::from_nanos(1)), "the future");
}

#[test]
fn only_the_named_gateway_accepts_a_mandate() {
    let token = token();
    let at = |gateway| Token::parse(&token).unwrap().verify(&public_key(), gateway, after(0));
    assert!(at("https://gateway.example/").is_ok());
    for other in [
        "https://other.example",
        "http://gateway.example",
        "https://gateway.example:8443",
        "https://gateway.example/tenant",
        "https://gateway.example.other.example",
        "https://gateway",
        "",
    ] {
        assert!(matches!(at(other), Err(MandateError::OtherGateway { .. })), "{other}");
    }
}

/// Each character is deleted, has each of its six bits flipped, and is replaced or preceded by a
/// letter, a separator or padding. The flips reach the spare bits that lax base64 ignores.
#[test]
fn an_edit_of_any_single_character_is_refused() {
    const ALPHABET: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    let (token, key) = (token(), public_key());
    let check = |text: &str| Token::parse(text)?.verify(&key, GATEWAY, after(0));
    assert!(check(&token).is_ok());

    for (index, old) in token.char_indices() {
        let mut changes = vec![String::new()];
        if let Some(value) = ALPHABET.find(old) {
            changes.extend((0..6).map(|bit| ALPHABET[value ^ (1 << bit)..][..1].to_owned()));
        }
        for new in ['A', '.', '~', '='] {
            changes.push(format!("{new}{old}"));
            changes.extend((new != old).then(|| new.to_string()));
        }
        for change in changes {
            let edited = format!("{}{change}{}", &token[..index], &token[index + 1..]);
            assert!(check(&edited).is_err(), "accepted {change:?} for {old:?} at {index}");
        }
    }
}

#[test]
fn the_same_terms_signed_twice_are_two_mandates() {
    let terms = terms(json!({})).unwrap();
    let [first, second] = [[1; 16], [2; 16]].map(|salt| {
        verify(&sign(&terms, &Jwk::from_seed(SEED), GATEWAY, after(0), salt).unwrap()).unwrap()
    });
    assert_eq!(first.mandate, second.mandate);
    assert_ne!(first.id, second.id);
}
