//! `decide` against the plain model, on seeded cases.

use std::collections::BTreeMap;

use counterfoil_core::policy::{RefundCaps, Role, Tool};
use counterfoil_core::{
    Action, Capture, CaptureFact, Facts, Grant, Item, Mandate, Money, Policy, Purchase, Reason,
    Refund, Session, Usage, Verdict, decide,
};
use jiff::Timestamp;

use crate::generator::Generator;
use crate::model::{self, Amount, Case};

const SEED: u64 = 1;
const CASES: usize = 100_000;
/// How often each outcome must occur for the comparison to say anything about it.
const ENOUGH: usize = 100;

const LIMITS: [&str; 12] = [
    "mandate expiry",
    "mandate orders",
    "mandate per order",
    "mandate budget",
    "mandate approval",
    "session expiry",
    "refundable",
    "refund per action",
    "refund per order",
    "refund per session",
    "refund per day",
    "refund approval",
];

#[test]
fn decide_agrees_with_the_plain_model() {
    let mut generator = Generator::new(SEED);
    let mut seen = BTreeMap::<(&str, &str), usize>::new();
    let mut count = |kind, name| *seen.entry((kind, name)).or_default() += 1;

    for index in 0..CASES {
        let case = generator.case();
        let verdict = run(&case);
        let (name, codes) = model::decide(&case);
        assert_eq!(
            (verdict.name(), verdict.reasons().iter().map(Reason::code).collect()),
            (name, codes.clone()),
            "decide (left) and the model (right) differ on case {index} of seed {SEED}: {case:#?}"
        );
        assert_eq!(verdict.reasons().len(), codes.len(), "a reason is repeated: {case:#?}");

        count("verdict", name);
        codes.iter().for_each(|code| count("reason", code));
        // An approval would lift a threshold or an expiry, and so hide its edge.
        if !case.approved {
            let room = room(&case);
            let passed: Vec<_> = room.iter().filter(|(_, left)| *left < 0).collect();
            if name == "allow" {
                let met = room.iter().filter(|(_, left)| *left == 0);
                met.for_each(|(limit, _)| count("allowed exactly at", limit));
            } else if let ([(limit, -1)], 1) = (&passed[..], codes.len()) {
                count("stopped one past", limit);
            }
        }
    }

    for (kind, names) in [
        ("verdict", &["allow", "needs_approval", "deny"][..]),
        ("reason", Reason::CODES),
        ("allowed exactly at", &LIMITS),
        ("stopped one past", &LIMITS),
    ] {
        for name in names {
            let times = seen.get(&(kind, name)).copied().unwrap_or(0);
            assert!(times >= ENOUGH, "{kind} {name} occurred only {times} times: {seen:#?}");
        }
    }
}

/// What the action would leave of each limit, in that limit's smallest unit.
fn room(case: &Case) -> Vec<(&'static str, i128)> {
    let (usage, amount) = (&case.usage, case.action.amount());
    let left = |used: i128, limit: Option<Amount>| Some(limit?.minor - used - amount.minor);
    let room = match (&case.grant, &case.action, case.capture) {
        (model::Grant::Mandate(mandate), model::Action::Purchase(_), _) => vec![
            ("mandate expiry", Some(mandate.expires_ns - case.now_ns - 1)),
            ("mandate orders", Some(mandate.max_orders - usage.orders - 1)),
            ("mandate per order", left(0, Some(mandate.per_order))),
            ("mandate budget", left(usage.grant_minor, Some(mandate.budget))),
            ("mandate approval", left(0, mandate.approval_above)),
        ],
        (
            model::Grant::Session(session, policy),
            model::Action::Refund(_),
            model::Capture::Found { refundable, .. },
        ) => {
            let caps = policy.caps.iter().find(|caps| caps.currency == amount.currency);
            vec![
                ("session expiry", Some(session.expires_ns - case.now_ns - 1)),
                ("refundable", left(usage.capture_minor, Some(refundable))),
                ("refund per action", left(0, caps.map(|caps| caps.per_action))),
                ("refund per order", left(usage.order_minor, caps.and_then(|caps| caps.per_order))),
                ("refund per session", left(usage.grant_minor, caps.and_then(|c| c.per_session))),
                ("refund per day", left(usage.day_minor, caps.and_then(|caps| caps.per_day))),
                ("refund approval", left(usage.order_minor, caps.map(|caps| caps.approval_above))),
            ]
        }
        _ => Vec::new(),
    };
    room.into_iter().filter_map(|(limit, left)| Some((limit, left?))).collect()
}

/// Puts the model's case to the real `decide`.
fn run(case: &Case) -> Verdict {
    let usage = Usage {
        grant_minor: narrow(case.usage.grant_minor),
        orders: narrow(case.usage.orders),
        capture_minor: narrow(case.usage.capture_minor),
        order_minor: narrow(case.usage.order_minor),
        day_minor: narrow(case.usage.day_minor),
    };
    let facts = Facts { approved: case.approved, capture: capture(case.capture) };
    let (action, now) = (action(&case.action), time(case.now_ns));
    let under = |grant: Grant<'_>| decide(grant, &usage, &facts, &action, now);
    match &case.grant {
        model::Grant::Mandate(plain) => under(Grant::Mandate(&mandate(plain))),
        model::Grant::Session(plain, rules) => {
            under(Grant::Session(&session(plain), &policy(rules)))
        }
    }
}

fn mandate(plain: &model::Mandate) -> Mandate {
    Mandate {
        budget: money(plain.budget),
        per_order: money(plain.per_order),
        max_orders: narrow(plain.max_orders),
        approval_above: plain.approval_above.map(money),
        merchants: owned(&plain.merchants),
        categories: plain.categories.as_deref().map(owned),
        expires: time(plain.expires_ns),
    }
}

fn session(plain: &model::Session) -> Session {
    Session {
        role: plain.role.into(),
        verified: plain.verified,
        orders: owned(&plain.orders),
        expires: time(plain.expires_ns),
    }
}

fn policy(plain: &model::Policy) -> Policy {
    let roles = plain.roles.iter().map(|role| {
        let tools = if role.may_refund { vec![Tool::CreateRefund] } else { Vec::new() };
        (role.name.into(), Role { tools })
    });
    let refunds = plain.caps.iter().map(|caps| {
        let limits = RefundCaps {
            per_action: money(caps.per_action),
            per_order: caps.per_order.map(money),
            per_session: caps.per_session.map(money),
            per_day: caps.per_day.map(money),
            approval_above: money(caps.approval_above),
        };
        (caps.currency.parse().unwrap(), limits)
    });
    Policy { roles: roles.collect(), refunds: refunds.collect() }
}

fn action(plain: &model::Action) -> Action {
    let item = |item: &model::Item| Item {
        quantity: narrow(item.quantity),
        unit_price: money(item.price),
    };
    match plain {
        model::Action::Purchase(purchase) => Action::Purchase(Purchase {
            merchant: purchase.merchant.map(String::from),
            total: money(purchase.total),
            items: purchase.items.iter().map(item).collect(),
        }),
        model::Action::Refund(amount) => {
            Action::Refund(Refund { capture_id: Some("CAPTURE1".into()), amount: money(*amount) })
        }
    }
}

fn capture(plain: model::Capture) -> CaptureFact {
    match plain {
        model::Capture::Unread => CaptureFact::Unread,
        model::Capture::NotInSession => CaptureFact::NotInSession,
        model::Capture::Found { order_id, completed, refundable } => {
            let refundable = money(refundable);
            CaptureFact::Found(Capture { order_id: order_id.into(), completed, refundable })
        }
    }
}

fn money(amount: Amount) -> Money {
    Money::new(narrow(amount.minor), amount.currency.parse().unwrap()).unwrap()
}

fn time(unix_ns: i128) -> Timestamp {
    Timestamp::from_nanosecond(unix_ns).unwrap()
}

fn narrow<T: TryFrom<i128>>(wide: i128) -> T {
    wide.try_into().unwrap_or_else(|_| panic!("the generator made {wide}, which does not fit"))
}

fn owned(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|&text| text.into()).collect()
}
