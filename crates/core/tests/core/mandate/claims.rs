//! Well-signed mandates whose content is unusual. What we would not enforce, we must not accept.

use counterfoil_core::Mandate;
use counterfoil_core::mandate::MandateError;
use serde_json::{Value, json};

use super::draft::{APPROVAL, BUDGET, Draft, ENFORCER, PAYEES, RANGE, RECURRENCE, claims};
use super::{LIFE_SECONDS, NOW_SECONDS, after, check_refused, money, verify};

fn edited(edit: impl FnOnce(&mut Value)) -> Result<Mandate, MandateError> {
    let mut claims = claims();
    edit(&mut claims);
    Ok(verify(&Draft::new(claims).token())?.mandate)
}

fn with_field(position: usize, name: &str, value: Value) -> Result<Mandate, MandateError> {
    edited(|claims| claims["constraints"][position][name] = value)
}

fn with_constraint(constraint: Value) -> Result<Mandate, MandateError> {
    edited(|claims| claims["constraints"].as_array_mut().unwrap().push(constraint))
}

fn without_constraint(position: usize) -> Result<Mandate, MandateError> {
    edited(|claims| drop(claims["constraints"].as_array_mut().unwrap().remove(position)))
}

fn with_root_claim(name: &str, value: i64) -> Result<Mandate, MandateError> {
    let mut draft = Draft::new(claims());
    draft.payload[name] = value.into();
    Ok(verify(&draft.token())?.mandate)
}

#[test]
fn the_budget_is_in_major_units_and_the_other_limits_in_minor() {
    let mandate = edited(|_| ()).unwrap();
    assert_eq!(mandate.budget, money("200.00 USD"));
    assert_eq!(mandate.per_order, money("50.00 USD"));
    assert_eq!(mandate.approval_above, Some(money("40.00 USD")));
}

#[test]
fn a_budget_is_read_from_its_digits() {
    let budget = |digits: &str, currency| {
        let text = claims().to_string().replace("USD", currency);
        let text = text.replace(r#""max":200"#, &format!(r#""max":{digits}"#));
        verify(&Draft::new(text).token()).map(|verified| verified.mandate.budget.minor())
    };
    assert_eq!(budget("19.99", "USD").unwrap(), 1_999);
    assert_eq!(budget("19.990", "USD").unwrap(), 1_999);
    check_refused(budget("19.991", "USD"), "too precise");
    // As a float, this is the same number as 19.99.
    check_refused(budget("19.990000000000000001", "USD"), "too precise");
    assert_eq!(budget("5000", "JPY").unwrap(), 5_000);
    assert_eq!(budget("5000.0", "JPY").unwrap(), 5_000);
    check_refused(budget("5000.5", "JPY"), "too precise");
    check_refused(budget("18446744073709551617", "JPY"), "too large");
    check_refused(budget("0", "USD"), "budget: must be more than zero");
    check_refused(budget("-0.01", "USD"), "budget: must be more than zero");
}

#[test]
fn minor_units_are_whole_and_in_range() {
    let largest = 999_999_999_999_999_i64;
    assert_eq!(with_field(RANGE, "max", json!(largest)).unwrap().per_order.minor(), largest);
    check_refused(with_field(RANGE, "max", json!(largest + 1)), "too large");
    check_refused(with_field(RANGE, "max", json!(50.5)), "expected i64");
    check_refused(with_field(APPROVAL, "above", json!(-1)), "cannot be negative");
}

#[test]
fn all_limits_share_one_currency() {
    for position in [BUDGET, RANGE, APPROVAL] {
        check_refused(with_field(position, "currency", json!("EUR")), "different currencies");
    }
}

#[test]
fn without_recurrence_a_mandate_is_good_once() {
    assert_eq!(without_constraint(RECURRENCE).unwrap().max_orders, 1);
    let uncounted = json!({ "type": "payment.agent_recurrence", "frequency": "ON_DEMAND" });
    let mandate = edited(|claims| claims["constraints"][RECURRENCE] = uncounted).unwrap();
    assert_eq!(mandate.max_orders, (1 << 53) - 1);
    check_refused(with_field(RECURRENCE, "max_occurrences", json!(0)), "max_orders");
}

#[test]
fn a_missing_limit_is_not_read_as_no_limit() {
    for position in [BUDGET, RANGE, PAYEES] {
        check_refused(without_constraint(position), "it needs a budget");
    }
    check_refused(without_constraint(ENFORCER), "names no gateway");
    check_refused(with_field(PAYEES, "allowed", json!([])), "at least one merchant");
    let no_expiry = edited(|claims| drop(claims.as_object_mut().unwrap().remove("exp")));
    check_refused(no_expiry, "missing field `exp`");
}

#[test]
fn a_second_constraint_cannot_replace_the_first() {
    for constraint in claims()["constraints"].as_array().unwrap() {
        check_refused(with_constraint(constraint.clone()), "two constraints of one type");
    }
}

#[test]
fn a_constraint_that_is_not_enforced_is_refused() {
    for name in ["urn:example:weekdays", "payment.execution_date", "Payment.Budget"] {
        check_refused(with_constraint(json!({ "type": name })), &format!("variant `{name}`"));
    }
    check_refused(with_constraint(json!({})), "missing field `type`");
    check_refused(with_field(RANGE, "min", json!(100)), "unknown field `min`");
    check_refused(with_field(RECURRENCE, "frequency", json!("WEEKLY")), "variant `WEEKLY`");
}

#[test]
fn a_preset_field_is_refused() {
    for (name, value) in [
        ("payee", json!({ "id": "SHOP1", "name": "Paper" })),
        ("payment_amount", json!({ "amount": 100, "currency": "USD" })),
        ("payment_instrument", json!({ "id": "CARD1", "type": "card" })),
        ("pisp", json!({})),
        ("execution_date", json!("2030-01-01")),
    ] {
        check_refused(edited(|claims| claims[name] = value), &format!("unknown field `{name}`"));
    }
}

#[test]
fn only_an_open_payment_mandate_is_accepted() {
    for vct in ["mandate.payment.1", "mandate.checkout.open.1", "mandate.payment.open"] {
        check_refused(edited(|claims| claims["vct"] = vct.into()), "its `vct` must be");
    }
}

#[test]
fn the_root_payloads_times_can_only_narrow() {
    let expires = |life| with_root_claim("exp", NOW_SECONDS + life).map(|mandate| mandate.expires);
    assert_eq!(expires(LIFE_SECONDS + 1).unwrap(), after(LIFE_SECONDS));
    assert_eq!(expires(1).unwrap(), after(1));
    check_refused(expires(0), "expired");
    for name in ["iat", "nbf"] {
        assert!(with_root_claim(name, NOW_SECONDS + 300).is_ok(), "{name}");
        check_refused(with_root_claim(name, NOW_SECONDS + 301), "in the future");
    }
}

#[test]
fn a_time_beyond_the_calendar_is_refused() {
    for (name, seconds) in [("exp", i64::MAX), ("exp", i64::MIN), ("iat", i64::MAX)] {
        check_refused(edited(|claims| claims[name] = seconds.into()), "malformed");
    }
}
