use std::collections::BTreeSet;
use std::time::Duration;

use counterfoil_simulator::{Call, Fault, Faults};
use reqwest::Method;
use serde_json::json;

use crate::harness::*;

async fn outcome(request: reqwest::RequestBuilder) -> String {
    try_send(request).await.map_or("lost".into(), |reply| reply.outcome())
}

#[tokio::test]
async fn each_fault_shows_as_it_should_and_a_retry_refunds_once() {
    for (fault, looks_like, has_effect) in [
        (Fault::LostReply, "lost", true),
        (Fault::ErrorAfterEffect, "500 INTERNAL_SERVER_ERROR", true),
        (Fault::Delay(Duration::from_millis(1)), "201 COMPLETED", true),
        (Fault::ServerError, "50", false),
        (Fault::RateLimited, "429 RATE_LIMIT_REACHED", false),
        (Fault::ExpiredToken, "401", false),
        (Fault::InProgress, "409 PREVIOUS_REQUEST_IN_PROGRESS", false),
    ] {
        let paypal = PayPal::start().await;
        let (path, body) = (refund_path(&paypal.sale("10.00")), json!({ "amount": usd("1.00") }));
        paypal.sim.inject(Call::Refund, fault, 1);
        let first = paypal.sign_in(SHOP).await.posting(&path, &body);
        let first = outcome(first.header("PayPal-Request-Id", "a")).await;
        assert!(first.starts_with(looks_like), "{fault:?} gave {first}");
        assert_eq!(paypal.sim.counts().refunds, usize::from(has_effect), "{fault:?}");

        let retry = paypal.sign_in(SHOP).await.post_once("a", &path, &body).await;
        assert_eq!(retry.status, if has_effect { 200 } else { 201 }, "{fault:?}");
        assert_eq!(paypal.sim.counts().refunds, 1, "{fault:?}");
    }
}

#[tokio::test]
async fn a_delayed_call_takes_effect_before_its_reply_and_blocks_no_other() {
    let paypal = PayPal::start().await;
    let shop = paypal.sign_in(SHOP).await;
    paypal.sim.inject(Call::CreateOrder, Fault::Delay(Duration::from_secs(3600)), 1);
    let late = tokio::spawn(send(shop.posting(ORDERS, &cart())));
    while paypal.sim.counts().requests < 2 {
        tokio::task::yield_now().await;
    }
    assert_eq!(paypal.sim.counts().orders, 1);
    assert_eq!(shop.post(ORDERS, &cart()).await.status, 201);
    assert!(!late.is_finished());
}

#[tokio::test]
async fn server_errors_and_expired_tokens_come_in_both_shapes() {
    let paypal = PayPal::start().await;
    paypal.sim.inject(Call::Balances, Fault::ServerError, 12);
    paypal.sim.inject(Call::Balances, Fault::ExpiredToken, 12);
    let mut seen = BTreeSet::new();
    for _ in 0..24 {
        seen.insert(paypal.sign_in(SHOP).await.get(BALANCES).await.outcome());
    }
    assert_eq!(
        Vec::from_iter(seen),
        ["401 AUTHENTICATION_FAILURE", "401 invalid_token", "500 INTERNAL_SERVER_ERROR", "503"]
    );
}

#[tokio::test]
async fn injected_faults_strike_their_own_call_in_turn() {
    let paypal = PayPal::start().await;
    paypal.sim.inject(Call::Balances, Fault::InProgress, 0);
    paypal.sim.inject(Call::Balances, Fault::RateLimited, 2);
    paypal.sim.inject(Call::Balances, Fault::ExpiredToken, 1);
    paypal.sim.inject(Call::Balances, Fault::InProgress, 1);
    let shop = paypal.sign_in(SHOP).await;
    assert_eq!(shop.post(ORDERS, &cart()).await.status, 201);
    // The fourth is the dead token again, which uses up no fault.
    for status in [429, 429, 401, 401] {
        assert_eq!(shop.get(BALANCES).await.status, status);
    }
    let shop = paypal.sign_in(SHOP).await;
    for status in [409, 200] {
        assert_eq!(shop.get(BALANCES).await.status, status);
    }
}

#[tokio::test]
async fn clearing_removes_both_kinds_of_fault() {
    let paypal = PayPal::start().await;
    let shop = paypal.sign_in(SHOP).await;
    paypal.sim.set_faults(Faults { rate_limit_percent: 100, ..Faults::default() });
    assert_eq!(shop.get(BALANCES).await.status, 429);
    paypal.sim.inject(Call::Balances, Fault::InProgress, 5);
    paypal.sim.clear_faults();
    assert_eq!(shop.get(BALANCES).await.status, 200);
}

#[tokio::test]
async fn one_seed_repeats_its_ids_and_faults() {
    let run = async |seed| {
        let paypal = PayPal::seeded(seed).await;
        let faults = Faults {
            lost_reply_percent: 30,
            server_error_percent: 15,
            rate_limit_percent: 15,
            expired_token_percent: 15,
        };
        paypal.sim.record();
        for _ in 0..50 {
            paypal.sim.clear_faults();
            let request = paypal.sign_in(SHOP).await.request(Method::POST, ORDERS).json(&cart());
            paypal.sim.set_faults(faults);
            outcome(request).await;
        }
        let exchanges = paypal.sim.exchanges().into_iter();
        Vec::from_iter(exchanges.map(|e| (e.fault, e.reply_body.replace(&paypal.url, ""))))
    };
    let first = run(7).await;
    assert_eq!(first, run(7).await);
    assert_ne!(first, run(8).await);
    for fault in [
        Fault::LostReply,
        Fault::ErrorAfterEffect,
        Fault::ServerError,
        Fault::RateLimited,
        Fault::ExpiredToken,
    ] {
        assert!(first.iter().any(|(drawn, _)| *drawn == Some(fault)), "no {fault:?}");
    }
}

#[tokio::test]
async fn exchanges_are_kept_only_when_asked_for() {
    let paypal = PayPal::start().await;
    let shop = paypal.sign_in(SHOP).await;
    assert_eq!(paypal.sim.exchanges(), []);
    paypal.sim.record();
    let reply = shop.post_once("a", ORDERS, &cart()).await;
    assert_eq!(shop.get("/v2/nothing?x=1").await.outcome(), "404 RESOURCE_NOT_FOUND");
    assert_eq!(shop.get(ORDERS).await.outcome(), "405 METHOD_NOT_SUPPORTED");

    let [create, unknown, _] = paypal.sim.exchanges().try_into().unwrap();
    assert_eq!((create.call, create.status), (Some(Call::CreateOrder), 201));
    assert_eq!(create.header("PayPal-Request-Id"), Some("a"));
    assert_eq!(create.request_body, cart().to_string());
    assert_eq!(create.reply_body, reply.body.to_string());
    assert_eq!((unknown.call, &*unknown.path, &*unknown.query), (None, "/v2/nothing", "x=1"));
    assert_eq!(paypal.sim.counts().requests, 4);
}
