//! The policy file, and what the starter policy decides.

use counterfoil_core::policy::{RefundCaps, STARTER, Tool};
use counterfoil_core::{
    Action, Capture, CaptureFact, Facts, Grant, Money, Policy, Reason, Refund, Session, Usage,
    Verdict, decide,
};
use jiff::Timestamp;

const FULL: &str = r#"
[roles.support]
tools = ["create_refund"]

[refunds.USD]
per_action = "50.00"
per_order = "60.00"
per_session = "70.00"
per_day = "80.00"
approval_above = "40.00"
"#;

const LIMITS: [(&str, &str); 5] = [
    ("per_action", r#""50.00""#),
    ("per_order", r#""60.00""#),
    ("per_session", r#""70.00""#),
    ("per_day", r#""80.00""#),
    ("approval_above", r#""40.00""#),
];

#[track_caller]
fn edited(from: &str, to: &str) -> Result<Policy, String> {
    assert!(FULL.contains(from), "{from:?} is not in the policy");
    Policy::parse(&FULL.replace(from, to)).map_err(|error| error.to_string())
}

#[track_caller]
fn check_refused(from: &str, to: &str, expected: &str) {
    let error = edited(from, to).expect_err(to);
    assert!(error.contains(expected), "expected {expected:?} in: {error}");
}

fn money(text: &str) -> Money {
    text.parse().unwrap()
}

/// Refunds `amount` of a payment of 500 in its currency.
fn refund(policy: &Policy, role: &str, amount: &str, usage: Usage) -> Verdict {
    let amount = money(amount);
    let orders = vec!["ORDER1".into()];
    let session = Session { role: role.into(), verified: true, orders, expires: Timestamp::MAX };
    let refundable = Money::parse("500", amount.currency()).unwrap();
    let capture = Capture { order_id: "ORDER1".into(), completed: true, refundable };
    let facts = Facts { approved: false, capture: CaptureFact::Found(capture) };
    let action = Action::Refund(Refund { capture_id: Some("CAPTURE1".into()), amount });
    decide(Grant::Session(&session, policy), &usage, &facts, &action, Timestamp::UNIX_EPOCH)
}

#[test]
fn the_starter_has_two_roles_and_limits_for_usd_alone() {
    let Policy { roles, refunds } = Policy::parse(STARTER).unwrap();
    let roles: Vec<_> = roles.iter().map(|(name, role)| (&name[..], &role.tools[..])).collect();
    assert_eq!(roles, [("policy", &[][..]), ("refunds", &[Tool::CreateRefund])]);
    let caps = RefundCaps {
        per_action: money("100.00 USD"),
        per_order: Some(money("100.00 USD")),
        per_session: None,
        per_day: None,
        approval_above: money("0.00 USD"),
    };
    assert_eq!(refunds, [("USD".parse().unwrap(), caps)].into());
}

#[test]
fn the_starter_asks_a_person_for_every_refund_and_denies_above_a_hundred_dollars() {
    let starter = Policy::parse(STARTER).unwrap();
    let ask = |role, amount| refund(&starter, role, amount, Usage::default());
    let (threshold, cap, used) = (money("0 USD"), money("100 USD"), money("0 USD"));
    let asked = Verdict::NeedsApproval(vec![Reason::AboveApprovalThreshold { threshold }]);
    assert_eq!(ask("refunds", "0.01 USD"), asked);
    assert_eq!(ask("refunds", "100.00 USD"), asked);
    assert_eq!(
        ask("refunds", "100.01 USD").reasons(),
        [Reason::RefundActionCapExceeded { cap }, Reason::RefundOrderCapExceeded { cap, used }]
    );
    let currency = "EUR".parse().unwrap();
    assert_eq!(
        ask("refunds", "0.01 EUR"),
        Verdict::NeedsApproval(vec![Reason::CurrencyNotInPolicy { currency }])
    );
    assert_eq!(ask("policy", "0.01 USD"), Verdict::Deny(vec![Reason::ActionNotPermitted]));
}

#[test]
fn the_limits_that_the_starter_suggests_work_once_uncommented() {
    let policy = Policy::parse(&STARTER.replace("# per_", "per_")).unwrap();
    let caps = &policy.refunds[&"USD".parse().unwrap()];
    assert_eq!(caps.per_session, Some(money("200.00 USD")));
    assert_eq!(caps.per_day, Some(money("1000.00 USD")));
}

#[test]
fn a_denial_gives_each_limit_with_its_own_figures() {
    let usage =
        Usage { capture_minor: 100, order_minor: 200, grant_minor: 300, day_minor: 400, orders: 0 };
    let verdict = refund(&Policy::parse(FULL).unwrap(), "support", "499.01 USD", usage);
    assert_eq!(
        verdict,
        Verdict::Deny(vec![
            Reason::RefundableExceeded { refundable: money("499 USD") },
            Reason::RefundActionCapExceeded { cap: money("50 USD") },
            Reason::RefundOrderCapExceeded { cap: money("60 USD"), used: money("2 USD") },
            Reason::RefundSessionCapExceeded { cap: money("70 USD"), used: money("3 USD") },
            Reason::RefundDayCapExceeded { cap: money("80 USD") },
        ])
    );
}

#[test]
fn a_policy_reads_back_from_its_recorded_form() {
    for text in [STARTER, FULL] {
        let policy = Policy::parse(text).unwrap();
        let recorded = serde_json::to_string(&policy).unwrap();
        assert_eq!(serde_json::from_str::<Policy>(&recorded).unwrap(), policy);
    }
}

#[test]
fn an_unknown_name_is_refused_at_every_level() {
    check_refused("[refunds.USD]", "[refund.USD]", "unknown field `refund`");
    check_refused("tools =", "limit = 1\ntools =", "unknown field `limit`");
    check_refused("per_day", "per_dya", "unknown field `per_dya`");
    check_refused("per_day", "per_dya", "line 9");
    check_refused("create_refund", "create_payout", "unknown variant `create_payout`");
    check_refused("USD", "usd", "not a currency code");
}

#[test]
fn a_limit_cannot_be_given_twice() {
    check_refused("per_day", "per_order", "duplicate key");
}

#[test]
fn only_the_action_cap_and_the_threshold_are_required() {
    for (name, value) in LIMITS {
        let line = format!("{name} = {value}");
        if matches!(name, "per_action" | "approval_above") {
            check_refused(&line, "", &format!("missing field `{name}`"));
        } else {
            assert_ne!(edited(&line, "").unwrap(), Policy::parse(FULL).unwrap());
        }
    }
    assert!(Policy::parse("[roles]").unwrap().refunds.is_empty());
    assert!(Policy::parse("").unwrap_err().to_string().contains("missing field `roles`"));
}

#[test]
fn a_bad_amount_is_refused_under_its_key() {
    for (name, value) in LIMITS {
        for good in [r#""0""#, r#""0.01""#, r#""9999999999999.99""#] {
            assert!(edited(value, good).is_ok(), "{name} = {good}");
        }
        for (bad, problem) in [
            (r#""-0.01""#, "a limit cannot be negative"),
            (r#""1.000""#, r#""1.000" is too precise"#),
            (r#""1,00""#, r#""1,00" is not a decimal"#),
            (r#""""#, r#""" is not a decimal"#),
            (r#""10000000000000""#, "the amount is too large"),
        ] {
            check_refused(value, bad, &format!("refunds.USD.{name}: {problem}"));
        }
        check_refused(value, "19.99", "expected a string");
        check_refused(value, "20", "expected a string");
    }
}

#[test]
fn each_table_is_read_in_its_own_currency() {
    let table = |code, cap| format!("[refunds.{code}]\nper_action = '{cap}'\napproval_above = '0'");
    for (code, minor) in [("JPY", 5_000), ("HUF", 500_000)] {
        let policy = Policy::parse(&format!("{FULL}{}", table(code, "5000"))).unwrap();
        let currency = code.parse().unwrap();
        assert_eq!(Ok(policy.refunds[&currency].per_action), Money::new(minor, currency));

        let error = Policy::parse(&format!("{FULL}{}", table(code, "5000.50"))).unwrap_err();
        assert!(error.to_string().starts_with(&format!("refunds.{code}.per_action:")), "{error}");
    }
}

#[test]
fn a_role_is_named_by_an_identifier() {
    for name in ["a", "Tier-2_support", &"a".repeat(64)] {
        assert!(edited("support", name).unwrap().roles.contains_key(name));
    }
    for name in ["", "front desk", "café", "a/b", &"a".repeat(65)] {
        check_refused("support", &format!("'{name}'"), "a role's name is 1 to 64");
    }
}
