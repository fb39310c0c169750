//! PayPal misbehaves, and money still moves at most once.

use std::time::Duration;

use counterfoil_simulator::{Call, Credentials, Fault, Faults, NewAccount};
use futures_util::future::join_all;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::databases::{Database, on_both};
use crate::process::text;
use crate::world::{
    NO_APPROVAL, SHOP, World, basket, brief, eventually, problem, refund, set_caps,
};

on_both!(
    each_fault_at_each_call_ends_in_one_payment,
    a_pending_payment_is_booked_only_when_it_completes,
    an_outcome_unknown_for_an_hour_goes_to_a_person,
    past_paypals_memory_of_a_request_we_only_read,
    a_client_that_hangs_up_cancels_nothing,
    a_refused_retry_keeps_its_hold_until_earlier_attempts_must_have_ended,
    a_capture_is_not_retried_once_its_mandate_has_expired,
    a_pending_payment_that_cannot_be_read_goes_to_a_person,
    wrong_credentials_move_no_money_and_spend_no_approval,
    a_purchase_is_booked_once_our_account_is_known,
    random_faults_leave_the_books_equal_to_paypal,
);

async fn start(database: Database) -> World {
    let world = World::start(database).await;
    set_caps(&world.api, NO_APPROVAL).await;
    world
}

fn sent(world: &World, call: Call) -> usize {
    world.sim.exchanges().iter().filter(|exchange| exchange.call == Some(call)).count()
}

async fn each_fault_at_each_call_ends_in_one_payment(database: Database) {
    let world = start(database).await;
    let (agent, (sale, session)) =
        (world.api.agent(json!({})).await, world.customer("90.00").await);
    world.open_books().await;
    let faults = [
        Fault::LostReply,
        Fault::ErrorAfterEffect,
        Fault::ServerError,
        Fault::RateLimited,
        Fault::InProgress,
    ];
    for (done, fault) in (1..).zip(faults) {
        for call in [Call::CreateOrder, Call::Capture, Call::Refund] {
            world.sim.inject(call, fault, 1);
        }
        let (purchase, refund) =
            (world.buy(&agent, "10.00").await, world.refund(&session, &sale, "5.00").await);
        assert_eq!([&purchase["state"], &refund["state"]], ["unknown"; 2], "{fault:?}");
        world.wait("1s").await;
        assert_eq!(world.state(&refund).await, "completed");
        assert_eq!(world.pay(&world.action(&purchase).await, SHOP).await["state"], "unknown");
        world.wait("1s").await;
        assert_eq!(world.state(&purchase).await, "completed");
        let counts = world.sim.counts();
        assert_eq!((counts.orders - 1, counts.captures - 1, counts.refunds), (done, done, done));
    }
    world.sim.inject(Call::Refund, Fault::ExpiredToken, 1);
    assert_eq!(world.refund(&session, &sale, "5.00").await["state"], "completed");
    assert_eq!(world.books().await["movements"], "-80.00");
    world.assert_tied().await;
}

async fn a_pending_payment_is_booked_only_when_it_completes(database: Database) {
    let world = start(database).await;
    let (agent, sale) =
        (world.api.agent(json!({ "budget": "10.00" })).await, world.paypal.sale("5.00"));
    world.open_books().await;
    world.sim.hold_payments(true);
    for (succeed, state, moved) in [(false, "failed", "0.00"), (true, "completed", "-15.00")] {
        let refund = world.refund(&world.api.session(&[&sale.order_id]).await, &sale, "5.00").await;
        let purchase = world.pay(&world.buy(&agent, "10.00").await, SHOP).await;
        world.wait("48h").await;
        assert_eq!([world.state(&refund).await, world.state(&purchase).await], ["pending"; 2]);
        assert_eq!(world.books().await["movements"], "0.00");
        world.sim.settle_pending(succeed);
        world.wait("10m").await;
        assert_eq!([world.state(&refund).await, world.state(&purchase).await], [state; 2]);
        assert_eq!(world.books().await["movements"], moved);
    }
    world.assert_tied().await;
}

async fn an_outcome_unknown_for_an_hour_goes_to_a_person(database: Database) {
    let world = start(database).await;
    let (sale, session) = world.customer("20.00").await;
    world.sim.inject(Call::Refund, Fault::ServerError, 1000);
    let (first, second) = (
        world.refund(&session, &sale, "10.00").await,
        world.refund(&session, &sale, "10.00").await,
    );
    world.wait("59m").await;
    assert_eq!(world.open_reviews().await.len(), 0);
    world.wait("5m").await;
    world.wait("100h").await;
    let reviews = world.open_reviews().await;
    assert_eq!(
        reviews.iter().map(|review| text(&review["kind"])).collect::<Vec<_>>(),
        ["unknown_outcome"; 2]
    );
    let session = world.api.session(&[&sale.order_id]).await;
    assert_eq!(
        brief(&world.refund(&session, &sale, "0.01").await),
        "deny refundable_exceeded (denied)"
    );

    let of = |action: &Value| {
        &reviews.iter().find(|review| review["action"] == action["id"]).unwrap()["id"]
    };
    assert_eq!(world.rule(of(&first), "reject").await.ok()["cause"], "declared_not_paid");
    world.sim.clear_faults();
    world.wait("5m").await;
    assert_eq!([world.state(&first).await, world.state(&second).await], ["failed", "completed"]);
    assert_eq!(problem(&world.rule(of(&second), "reject").await), "409 review_closed");
    assert_eq!(world.sim.counts().refunds, 1);
}

async fn past_paypals_memory_of_a_request_we_only_read(database: Database) {
    let world = start(database).await;
    let (agent, (sale, session)) =
        (world.api.agent(json!({})).await, world.customer("90.00").await);
    world.open_books().await;
    let mut actions = Vec::new();
    let orders = [world.buy(&agent, "10.00").await, world.buy(&agent, "10.00").await];
    for (order, fault) in orders.iter().zip([Fault::LostReply, Fault::ServerError]) {
        world.sim.inject(Call::Capture, fault, 1);
        world.sim.inject(Call::Refund, fault, 1);
        world.sim.approve(&text(&order["order_id"]), SHOP).unwrap();
        world.engine.payer_returned(&text(&order["id"])).await.unwrap();
        actions.extend([order.clone(), world.refund(&session, &sale, "5.00").await]);
    }
    world.sim.record();
    world.wait("1200h").await;
    world.retries(7).await;
    assert_eq!((sent(&world, Call::Capture), sent(&world, Call::Refund)), (0, 0));
    let states = join_all(actions.iter().map(|action| world.state(action))).await;
    assert_eq!(states, ["completed", "completed", "failed", "unknown"]);
    world.assert_tied().await;
}

async fn a_client_that_hangs_up_cancels_nothing(database: Database) {
    let world = start(database).await;
    let (sale, session) = world.customer("20.00").await;
    world.sim.record();
    world.sim.inject(Call::Refund, Fault::Delay(Duration::from_millis(300)), 1);
    let body = refund(&sale, "10.00");
    let reached_paypal = eventually(async || world.sim.counts().refunds == 1);
    tokio::select! {
        biased;
        () = reached_paypal => {}
        _ = world.api.propose("/v1/refunds", &session, "k", &body) => {}
    }
    assert_eq!(
        world.api.propose("/v1/refunds", &session, "k", &body).await.ok()["state"],
        "completed"
    );
    assert_eq!(sent(&world, Call::Refund), 1);
}

async fn a_purchase_is_booked_once_our_account_is_known(database: Database) {
    let world = start(database).await;
    world.sim.inject(Call::Balances, Fault::ServerError, 1000);
    let purchase = world.buy(&world.api.agent(json!({})).await, "10.00").await;
    assert_eq!(world.pay(&purchase, SHOP).await["state"], "completed");
    world.sim.clear_faults();
    world.wait("1m").await;
    let books = world.books().await;
    assert_eq!(
        [&books["opening"], &books["movements"], &books["difference"]],
        ["1000.00", "-10.00", "0.00"]
    );
    let entries = world.entries(&purchase["case"]).await;
    assert_eq!(entries.iter().filter(|body| body["state"] == "completed").count(), 1);
}

async fn random_faults_leave_the_books_equal_to_paypal(database: Database) {
    let world = start(database).await;
    let (agent, (sale, session)) =
        (world.api.agent(json!({ "budget": "90.00" })).await, world.customer("60.00").await);
    world.open_books().await;
    world.sim.set_faults(Faults {
        lost_reply_percent: 20,
        server_error_percent: 10,
        rate_limit_percent: 5,
        expired_token_percent: 5,
    });
    let mut actions = join_all((0..40).map(|_| world.buy(&agent, "3.00"))).await;
    actions.extend(join_all((0..40).map(|_| world.refund(&session, &sale, "2.00"))).await);
    for round in 0..8 {
        if round == 5 {
            world.sim.clear_faults();
        }
        for action in join_all(actions.iter().map(|action| world.action(action))).await {
            if action["state"] == "awaiting_payer" {
                world.sim.approve(&text(&action["order_id"]), SHOP).unwrap();
            }
        }
        world.wait("5m").await;
    }
    let allowed: Vec<_> = actions.iter().filter(|action| action["verdict"] == "allow").collect();
    assert!(
        join_all(allowed.iter().map(|action| world.state(action)))
            .await
            .iter()
            .all(|state| state == "completed")
    );
    let counts = world.sim.counts();
    assert_eq!((counts.captures - 1, counts.refunds), (30, allowed.len() - 30));
    world.assert_tied().await;
}

async fn a_refused_retry_keeps_its_hold_until_earlier_attempts_must_have_ended(database: Database) {
    let world = start(database).await;
    let (sale, session) = world.customer("20.00").await;
    world.sim.inject(Call::Refund, Fault::ServerError, 1);
    let refund = world.refund(&session, &sale, "10.00").await;
    world.sim.refund(&sale.capture_id, "15.00").unwrap();
    world.retries(7).await;
    assert_eq!(world.state(&refund).await, "unknown");
    world.retries(1).await;
    assert_eq!(world.action(&refund).await["cause"], "REFUND_AMOUNT_EXCEEDED");
}

async fn a_capture_is_not_retried_once_its_mandate_has_expired(database: Database) {
    let world = start(database).await;
    let agent = world
        .api
        .agent(json!({ "expires": Timestamp::now() + SignedDuration::from_mins(9) }))
        .await;
    world.sim.inject(Call::Capture, Fault::RateLimited, 1);
    let purchase = world.pay(&world.buy(&agent, "10.00").await, SHOP).await;
    assert_eq!(purchase["state"], "unknown");
    world.retries(8).await;
    assert_eq!(
        (&world.action(&purchase).await["cause"], world.sim.counts().captures),
        (&json!("mandate_expired"), 0)
    );
}

async fn a_pending_payment_that_cannot_be_read_goes_to_a_person(database: Database) {
    let world = start(database).await;
    let (sale, session) = world.customer("20.00").await;
    world.sim.hold_payments(true);
    let refund = world.refund(&session, &sale, "10.00").await;
    world.retries(8).await;
    world.sim.inject(Call::GetRefund, Fault::ExpiredToken, 1000);
    world.retries(5).await;
    assert_eq!(world.open_reviews().await.len(), 0);
    world.retries(1).await;
    assert_eq!(world.open_reviews().await[0]["action"], refund["id"]);
    world.sim.clear_faults();
    world.retries(1).await;
    assert_eq!(
        (world.open_reviews().await.len(), world.state(&refund).await.as_str()),
        (0, "pending")
    );
}

async fn wrong_credentials_move_no_money_and_spend_no_approval(database: Database) {
    let world = start(database).await;
    world.open_books().await;
    let agent = world.api.agent(json!({})).await;
    let approve =
        format!("/v1/reviews/{}/approve", text(&world.buy(&agent, "45.00").await["review"]));
    let account = NewAccount {
        id: "THER222222222",
        name: "Other",
        email: "other@example.com",
        balances: &[("USD", "99.00")],
    };
    let other = world.node_with(world.sim.open_account(account).unwrap()).await;
    let mistyped = world
        .node_with(Credentials { client_secret: "x".into(), ..world.paypal.credentials.clone() })
        .await;
    assert_eq!(
        problem(&other.post(&approve, &other.admin_key, &json!({})).await),
        "409 other_account"
    );
    assert_eq!(
        problem(&mistyped.post(&approve, &other.admin_key, &json!({})).await),
        "503 paypal_unavailable"
    );
    assert_eq!(world.open_reviews().await.len(), 1);

    let sale = world.sim.sell("THER222222222", SHOP, "USD", "20.00").unwrap();
    let session = other.session(&[&sale.order_id]).await;
    let refund = other.propose("/v1/refunds", &session, "k", &refund(&sale, "5.00")).await.ok();
    assert_eq!(brief(&refund), "deny order_unreadable (denied)");
    assert_eq!(
        other.propose("/v1/purchases", &agent, "k", &basket("5.00")).await.ok()["cause"],
        "other_account"
    );
    assert_eq!(other.admin_get("/v1/reports/reconciliation").await["ok"], false);
    assert_eq!((world.sim.counts().orders, world.sim.counts().refunds), (1, 0));
}
