//! What a holder can do by adding and withholding disclosures: narrow a mandate, and no more.

use serde_json::{Value, json};

use super::draft::{APPROVAL, Draft, PAYEES, RECURRENCE, claims, digest, element, hidden, member};
use super::{check_refused, money, verify};

/// A mandate for two payees, neither yet disclosed, and their disclosures.
fn hidden_payees() -> (Value, [String; 2]) {
    let payees = ["SHOP1", "SHOP2"].map(|id| element(json!({ "id": id, "name": "Paper" })));
    let mut claims = claims();
    claims["constraints"][PAYEES]["allowed"] = payees.iter().map(|text| hidden(text)).collect();
    (claims, payees)
}

#[test]
fn withholding_a_payee_narrows_the_mandate_and_keeps_its_id() {
    let (claims, [first, second]) = hidden_payees();
    let showing = |shown: &[&str]| verify(&Draft::new(&claims).disclosing(shown).token());
    let both = showing(&[&first, &second]).unwrap();
    let reordered = showing(&[&second, &first]).unwrap();
    let one = showing(&[&second]).unwrap();
    assert_eq!(both.mandate.merchants, ["SHOP1", "SHOP2"]);
    assert_eq!(reordered.mandate, both.mandate);
    assert_eq!(one.mandate.merchants, ["SHOP2"]);
    assert_eq!([&one.id, &reordered.id], [&both.id; 2]);
    check_refused(showing(&[]), "at least one merchant");
}

#[test]
fn withholding_every_category_does_not_lift_the_limit() {
    let category = element(json!("office"));
    let mut claims = claims();
    let limit = json!({ "type": "urn:counterfoil:categories", "allowed": [hidden(&category)] });
    claims["constraints"].as_array_mut().unwrap().push(limit);
    let shown = verify(&Draft::new(&claims).disclosing(&[&category]).token()).unwrap();
    assert_eq!(shown.mandate.categories.unwrap(), ["office"]);
    check_refused(verify(&Draft::new(&claims).token()), "categories: ");
}

#[test]
fn a_constraint_cannot_be_withheld() {
    let mut claims = claims();
    let approval = element(&claims["constraints"][APPROVAL]);
    claims["constraints"][APPROVAL] = hidden(&approval);
    let shown = verify(&Draft::new(&claims).disclosing(&[&approval]).token()).unwrap();
    assert_eq!(shown.mandate.approval_above, Some(money("40.00 USD")));
    check_refused(verify(&Draft::new(&claims).token()), "withheld");
}

#[test]
fn a_constraints_field_cannot_be_withheld() {
    let count = member("max_occurrences", 3);
    let mut claims = claims();
    claims["constraints"][RECURRENCE] = json!({
        "type": "payment.agent_recurrence", "frequency": "ON_DEMAND", "_sd": [digest(&count)],
    });
    let shown = verify(&Draft::new(&claims).disclosing(&[&count]).token()).unwrap();
    assert_eq!(shown.mandate.max_orders, 3);
    check_refused(verify(&Draft::new(&claims).token()), "withheld");
}

#[test]
fn a_token_holds_exactly_one_mandate() {
    let mut draft = Draft::new(claims());
    let first = draft.disclosures.remove(0);
    check_refused(verify(&draft.token()), "withheld");

    draft.payload["delegate_payload"] = json!([]);
    check_refused(verify(&draft.token()), "invalid length 0");

    let second = element(format!(" {}", claims()));
    draft.payload["delegate_payload"] = json!([hidden(&first), hidden(&second)]);
    let draft = draft.disclosing(&[&first]);
    check_refused(verify(&draft.token()), "withheld");
    check_refused(verify(&draft.disclosing(&[&second]).token()), "invalid length 2");
}

#[test]
fn a_disclosure_is_signed_and_used_once() {
    let (mut claims, [first, _]) = hidden_payees();
    let unsigned = element(json!({ "id": "SHOP3", "name": "Ink" }));
    let showing = |claims: &Value, shown| verify(&Draft::new(claims).disclosing(shown).token());
    let (added, twice, once) = ([&*first, &*unsigned], [&*first, &*first], [&*first]);
    check_refused(showing(&claims, &added), "never signed");
    check_refused(showing(&claims, &twice), "a disclosure is repeated");
    claims["constraints"][PAYEES]["allowed"][1] = hidden(&first);
    check_refused(showing(&claims, &once), "a digest is repeated");
}

#[test]
fn a_disclosed_member_needs_a_new_and_ordinary_name() {
    let with_member = |disclosure: String| {
        let mut claims = claims();
        claims["cnf"]["_sd"] = json!([digest(&disclosure)]);
        verify(&Draft::new(claims).disclosing(&[&disclosure]).token())
    };
    assert!(with_member(member("note", 1)).is_ok());
    check_refused(with_member(member("jwk", 1)), r#"the key "jwk" is repeated"#);
    check_refused(with_member(member("_sd", "[]")), "unusable name");
    check_refused(with_member(member("...", 1)), "unusable name");
    check_refused(with_member(element(1)), "wrong number of elements");
}

#[test]
fn a_disclosed_element_has_no_name() {
    let payee = member("payee", json!({ "id": "SHOP1", "name": "Paper" }));
    let mut claims = claims();
    claims["constraints"][PAYEES]["allowed"][0] = hidden(&payee);
    let token = Draft::new(claims).disclosing(&[&payee]).token();
    check_refused(verify(&token), "wrong number of elements");
}

#[test]
fn nesting_is_bounded_across_disclosures() {
    let nested = |levels| {
        let mut draft = Draft::new(claims());
        let mut list = json!([]);
        for _ in 1..levels {
            let disclosure = element(list);
            list = json!([hidden(&disclosure)]);
            draft.disclosures.push(disclosure);
        }
        draft.payload["note"] = list;
        verify(&draft.token())
    };
    assert!(nested(16).is_ok());
    check_refused(nested(17), "nested more than 16 deep");
}

#[test]
fn nothing_can_hide_beside_a_digest() {
    let mut claims = claims();
    let approval = element(&claims["constraints"][APPROVAL]);
    claims["constraints"][APPROVAL] = hidden(&approval);
    claims["constraints"][APPROVAL]["type"] = json!("urn:example:unknown");
    check_refused(verify(&Draft::new(&claims).disclosing(&[&approval]).token()), "other fields");
}
