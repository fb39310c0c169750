use counterfoil_simulator::{Call, Fault};
use futures_util::future::join_all;
use serde_json::json;

use crate::databases::{Database, on_both};
use crate::process::{session, text};
use crate::world::{CUSTOMER, NO_APPROVAL, SHOP, World, brief, new_key, problem, refund, set_caps};

on_both!(
    a_refund_waits_for_approval_and_is_then_paid,
    the_session_and_the_real_order_bound_a_refund,
    what_is_paid_or_held_counts_once_against_the_capture,
    concurrent_refunds_never_pass_the_capture,
    splitting_a_refund_gains_nothing,
    the_daily_cap_rolls_and_counts_holds,
    a_currency_outside_the_policy_needs_a_person,
);

const HELD: &str = "needs_approval above_approval_threshold (awaiting_approval)";
const PAID: &str = "allow (completed)";

async fn a_refund_waits_for_approval_and_is_then_paid(database: Database) {
    let world = World::start(database).await;
    let (sale, session) = world.customer("150.00").await;
    world.open_books().await;
    let too_much = world.refund(&session, &sale, "100.01").await;
    assert_eq!(
        brief(&too_much),
        "deny refund_action_cap_exceeded refund_order_cap_exceeded (denied)"
    );
    let held = world.refund(&session, &sale, "100.00").await;
    assert_eq!((brief(&held), world.sim.counts().refunds), (HELD.into(), 0));

    // The review outlasts the session.
    world.wait("2h").await;
    assert_eq!(brief(&world.rule(&held["review"], "approve").await.ok()), PAID);
    assert_eq!(world.books().await["movements"], "-100.00");
    world.assert_tied().await;
    let entries = world.entries(&held["case"]).await;
    assert_eq!([&entries[0]["kind"], &entries[0]["order_id"]], ["order.session", &sale.order_id]);
    assert_eq!(entries[2]["policy"], world.api.admin_get("/v1/policy").await["version"]);
}

async fn the_session_and_the_real_order_bound_a_refund(database: Database) {
    let world = World::start(database).await;
    set_caps(&world.api, &format!("{NO_APPROVAL}, [roles.policy], tools = []")).await;
    let ((sale, token), others) = (world.customer("50.00").await, world.paypal.sale("50.00"));
    world.sim.hold_payments(true);
    let (pending, pending_token) = world.customer("50.00").await;
    let open = async |role, verified| {
        text(
            &world.api.admin_post("/v1/sessions", session(role, verified, &[&sale.order_id])).await
                ["token"],
        )
    };
    let euros = json!({ "capture_id": sale.capture_id, "amount": "5.00", "currency": "EUR" });
    let path = json!({ "capture_id": "../../x", "amount": "5.00", "currency": "USD" });
    let cases = [
        (token.clone(), refund(&sale, "50.01"), "refundable_exceeded"),
        (token.clone(), refund(&sale, "0"), "amount_not_positive"),
        (token.clone(), refund(&sale, "-1.00"), "amount_not_positive"),
        (token.clone(), refund(&others, "5.00"), "capture_not_in_session"),
        (token.clone(), path, "capture_not_in_session"),
        (token.clone(), euros, "currency_mismatch"),
        (pending_token, refund(&pending, "5.00"), "capture_not_completed"),
        (
            world.api.session(&["NOSUCHORDER"]).await,
            refund(&sale, "5.00"),
            "capture_not_in_session",
        ),
        (open("refunds", false).await, refund(&sale, "5.00"), "customer_not_verified"),
        (open("policy", true).await, refund(&sale, "5.00"), "action_not_permitted"),
        (world.api.agent(json!({})).await, refund(&sale, "5.00"), "action_not_permitted"),
    ];
    for (token, body, code) in cases {
        let answer = world.api.propose("/v1/refunds", &token, &new_key(), &body).await.ok();
        assert_eq!(brief(&answer), format!("deny {code} (denied)"));
    }
    let too_precise = world.api.propose("/v1/refunds", &token, "k", &refund(&sale, "1.005")).await;
    assert_eq!(problem(&too_precise), "422 invalid_amount");
    world.sim.inject(Call::GetOrder, Fault::ServerError, 9);
    assert_eq!(brief(&world.refund(&token, &sale, "5.00").await), "deny order_unreadable (denied)");
    world.jump("30m");
    assert_eq!(brief(&world.refund(&token, &sale, "5.00").await), "deny session_expired (denied)");
    assert_eq!(world.sim.counts().refunds, 0);
}

async fn what_is_paid_or_held_counts_once_against_the_capture(database: Database) {
    let world = World::start(database).await;
    let (sale, session) = world.customer("50.00").await;
    assert_eq!(brief(&world.refund(&session, &sale, "10.00").await), HELD);
    set_caps(&world.api, NO_APPROVAL).await;
    world.sim.refund(&sale.capture_id, "10.00").unwrap();
    assert_eq!(brief(&world.refund(&session, &sale, "10.00").await), PAID);
    world.sim.inject(Call::Refund, Fault::LostReply, 1);
    assert_eq!(brief(&world.refund(&session, &sale, "10.00").await), "allow (unknown)");

    let denied = world.refund(&session, &sale, "10.01").await;
    assert_eq!(
        denied["reasons"][0]["message"],
        "Only 10.00 USD of this payment is left to refund."
    );
    assert_eq!(brief(&world.refund(&session, &sale, "10.00").await), PAID);
}

async fn concurrent_refunds_never_pass_the_capture(database: Database) {
    let world = World::start(database).await;
    set_caps(&world.api, NO_APPROVAL).await;
    let (sale, first) = world.customer("50.00").await;
    let sessions = [first, world.api.session(&[&sale.order_id]).await];
    let answers = join_all((0..64).map(|n| world.refund(&sessions[n % 2], &sale, "7.00"))).await;
    let count = |expected| answers.iter().filter(|answer| brief(answer) == expected).count();
    assert_eq!((count(PAID), count("deny refundable_exceeded (denied)")), (7, 57));

    let (sale, session) = world.customer("50.00").await;
    let body = refund(&sale, "7.00");
    let repeats =
        join_all((0..64).map(|_| world.api.propose("/v1/refunds", &session, "one", &body))).await;
    assert!(
        repeats.iter().all(|reply| reply.body == repeats[0].body && brief(&reply.body) == PAID)
    );
    assert_eq!(world.sim.counts().refunds, 8);
}

async fn splitting_a_refund_gains_nothing(database: Database) {
    let world = World::start(database).await;
    set_caps(
        &world.api,
        "per_action = '90', per_order = '30', per_session = '40', approval_above = '20'",
    )
    .await;
    let sales = [world.paypal.sale("90.00"), world.paypal.sale("90.00")];
    let open = async || world.api.session(&[&sales[0].order_id, &sales[1].order_id]).await;
    let (first, second) = (open().await, open().await);
    let steps = [
        (&first, 0, "20.00", PAID),
        (&second, 0, "0.01", HELD),
        (&second, 0, "10.00", "deny refund_order_cap_exceeded (denied)"),
        (&first, 1, "20.01", "deny refund_session_cap_exceeded (denied)"),
        (&first, 1, "20.00", PAID),
    ];
    for (session, sale, amount, expected) in steps {
        assert_eq!(brief(&world.refund(session, &sales[sale], amount).await), expected);
    }
}

async fn the_daily_cap_rolls_and_counts_holds(database: Database) {
    let world = World::start(database).await;
    set_caps(&world.api, "per_action = '90', per_day = '50', approval_above = '20'").await;
    let ask = async |amount| {
        let (sale, session) = world.customer("90.00").await;
        world.refund(&session, &sale, amount).await
    };
    let capped = "deny refund_day_cap_exceeded (denied)";
    let held = ask("30.00").await;
    assert_eq!(brief(&ask("20.00").await), PAID);
    world.wait("23h59m").await;
    assert_eq!(brief(&ask("0.01").await), capped);
    world.wait("1m").await;
    assert_eq!(brief(&ask("20.01").await), capped, "a hold counts for as long as it lasts");
    assert_eq!(brief(&ask("20.00").await), PAID);
    assert_eq!(brief(&world.rule(&held["review"], "approve").await.ok()), PAID);
}

async fn a_currency_outside_the_policy_needs_a_person(database: Database) {
    let world = World::start(database).await;
    set_caps(&world.api, NO_APPROVAL).await;
    world.open_books().await;
    let sale = world.sim.sell(SHOP, CUSTOMER, "EUR", "40.00").unwrap();
    let body = json!({ "capture_id": sale.capture_id, "amount": "5.00", "currency": "EUR" });
    let held = world
        .api
        .propose("/v1/refunds", &world.api.session(&[&sale.order_id]).await, "k", &body)
        .await
        .ok();
    assert_eq!(brief(&held), "needs_approval currency_not_in_policy (awaiting_approval)");
    assert_eq!(brief(&world.rule(&held["review"], "approve").await.ok()), PAID);

    // The sale was never imported, and it must not pass for an opening balance.
    world.jump("2s");
    let report = world.api.admin_get("/v1/reports/reconciliation").await;
    let euros = &report["currencies"][0];
    assert_eq!([&euros["currency"], &euros["opening"], &euros["books"]], ["EUR", "0.00", "-5.00"]);
    assert_eq!(
        (&report["ok"], text(&euros["paypal"])),
        (&json!(false), world.sim.balance(SHOP, "EUR"))
    );
}
