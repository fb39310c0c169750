//! A token's shape, header, size and id.

use counterfoil_core::mandate::{Jwk, Token};
use serde_json::json;

use super::draft::{Draft, assemble, claims, digest, encode};
use super::{GATEWAY, SEED, after, check_refused, public_key, signed, token, verify};

#[test]
fn the_id_is_the_digest_of_header_and_payload_whatever_the_signature() {
    let Draft { header, payload, disclosures } = Draft::new(claims());
    let id = digest(&format!("{}.{}", encode(&header), encode(&payload)));
    for seed in [SEED, [2; 32]] {
        let token = assemble(&header, &payload, &disclosures, seed);
        let key = Jwk::from_seed(seed).public();
        assert_eq!(Token::parse(&token).unwrap().verify(&key, GATEWAY, after(0)).unwrap().id, id);
    }
}

#[test]
fn a_token_read_from_a_file_may_end_in_a_newline() {
    assert_eq!(verify(&(token() + "\r\n")).unwrap().id, verify(&token()).unwrap().id);
}

#[test]
fn text_of_another_shape_is_refused() {
    let token = token();
    let (jwt, _) = token.split_once('~').unwrap();
    for text in ["", "~", "a~", "a.b~", jwt, token.trim_end_matches('~')] {
        check_refused(verify(text), "expected HEADER.PAYLOAD.SIGNATURE~DISCLOSURE~");
    }
    check_refused(verify("..~"), "malformed");
    check_refused(verify("é.é.é~"), "not base64url");
    check_refused(verify(&format!("{token}~{token}")), "a chain");
}

#[test]
fn the_header_cannot_choose_another_algorithm() {
    for alg in [json!("none"), json!("None"), json!("HS256"), json!("eddsa"), json!(null)] {
        let mut draft = Draft::new(claims());
        draft.header["alg"] = alg;
        check_refused(verify(&draft.token()), "plain EdDSA");
    }
}

#[test]
fn an_unsigned_token_is_refused() {
    for (alg, expected) in [("none", "plain EdDSA"), ("EdDSA", "signature does not match")] {
        let Draft { mut header, payload, disclosures } = Draft::new(claims());
        header["alg"] = alg.into();
        let token = format!("{}.{}.~{}~", encode(header), encode(payload), disclosures[0]);
        check_refused(verify(&token), expected);
    }
}

#[test]
fn a_header_names_its_key_and_demands_no_extension() {
    assert_eq!(Token::parse(&token()).unwrap().kid, public_key().kid());
    let with_header = |header| verify(&Draft { header, ..Draft::new(claims()) }.token());
    assert!(with_header(json!({ "alg": "EdDSA", "kid": "key" })).is_ok());
    check_refused(with_header(json!({ "alg": "EdDSA" })), "no `kid`");
    check_refused(with_header(json!({ "alg": "EdDSA", "kid": "key", "crit": ["b64"] })), "plain");
    check_refused(with_header(json!(["EdDSA"])), "plain EdDSA");
}

#[test]
fn digests_are_sha_256_unless_the_token_says_otherwise() {
    let mut draft = Draft::new(claims());
    draft.payload["_sd_alg"] = "sha-1".into();
    check_refused(verify(&draft.token()), "`_sd_alg`");
    draft.payload.as_object_mut().unwrap().remove("_sd_alg");
    assert!(verify(&draft.token()).is_ok());
}

#[test]
fn a_repeated_json_key_is_refused_in_every_part() {
    let Draft { header, payload, disclosures } = Draft::new(claims());
    let prepend = |json: &serde_json::Value, member| {
        json.to_string().replacen('{', &format!("{{{member},"), 1)
    };
    let two_budgets = claims().to_string().replace(r#""max":200"#, r#""max":200,"max":900"#);
    for (token, key) in [
        (assemble(prepend(&header, r#""alg":"none""#), &payload, &disclosures, SEED), "alg"),
        (assemble(&header, prepend(&payload, r#""_sd_alg":"""#), &disclosures, SEED), "_sd_alg"),
        (Draft::new(prepend(&claims(), r#""exp":1"#)).token(), "exp"),
        (Draft::new(prepend(&claims(), r#""\u0065xp":1"#)).token(), "exp"),
        (Draft::new(two_budgets).token(), "max"),
    ] {
        check_refused(verify(&token), &format!("the key {key:?} is repeated"));
    }
}

#[test]
fn nesting_is_bounded_before_the_signature_is_checked() {
    let Draft { payload, disclosures, .. } = Draft::new(claims());
    let nested = |levels| {
        let list = "[".repeat(levels) + &"]".repeat(levels);
        let header = format!(r#"{{"alg":"EdDSA","kid":"key","note":{list}}}"#);
        Token::parse(&assemble(header, &payload, &disclosures, SEED)).map(|token| token.kid)
    };
    assert_eq!(nested(16).unwrap(), "key");
    check_refused(nested(17), "nested more than 16 deep");
    check_refused(nested(20_000), "nested more than 16 deep");
}

#[test]
fn a_token_is_at_most_64_kib() {
    let padded = |bytes: usize| token() + &" ".repeat(bytes - token().len());
    assert!(verify(&padded(65_536)).is_ok());
    check_refused(verify(&padded(65_537)), "longer than 65536 bytes");
}

#[test]
fn a_mandate_too_large_to_verify_is_not_signed() {
    let named = |bytes| json!({ "merchants": [{ "id": "SHOP1", "name": "a".repeat(bytes) }] });
    assert!(verify(&signed(named(48_000)).unwrap()).is_ok());
    check_refused(signed(named(49_000)), "longer than 65536 bytes");
}
