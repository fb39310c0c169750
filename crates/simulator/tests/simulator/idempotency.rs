use serde_json::json;

use crate::harness::*;

#[tokio::test]
async fn a_repeat_gives_the_latest_state_of_what_the_first_call_made() {
    let paypal = PayPal::start().await;
    let shop = paypal.sign_in(SHOP).await;
    let first = shop.post_once("a", ORDERS, &order("1.00")).await;
    paypal.sim.approve(first.text("/id"), BUYER).unwrap();
    let repeat = shop.post_once("a", ORDERS, &order("2.00")).await;
    assert_eq!([first.outcome(), repeat.outcome()], ["201 CREATED", "200 APPROVED"]);
    assert_eq!(repeat.text("/purchase_units/0/amount/value"), "1.00");
    assert_eq!(paypal.sim.counts().orders, 1);
}

#[tokio::test]
async fn an_id_belongs_to_one_caller_and_one_kind_of_call() {
    let paypal = PayPal::start().await;
    let (shop, other) = (paypal.sign_in(SHOP).await, paypal.sign_in(OTHER).await);
    assert_eq!(other.post_once("a", ORDERS, &cart()).await.status, 201);
    let created = shop.post_once("a", ORDERS, &cart()).await;
    paypal.sim.approve(created.text("/id"), BUYER).unwrap();
    let captured = shop.post_once("a", &capture_path(created.text("/id")), &json!({})).await;
    let path = refund_path(captured.capture().text("/id"));
    let refunded = shop.post_once("a", &path, &json!({})).await;
    assert_eq!([created.status, captured.status, refunded.status], [201; 3]);
}

#[tokio::test]
async fn a_refusal_does_not_use_up_its_id() {
    let paypal = PayPal::start().await;
    let shop = paypal.sign_in(SHOP).await;
    let id = shop.create(&cart()).await;
    assert_eq!(shop.post_once("a", &capture_path(&id), &json!({})).await.status, 422);
    paypal.sim.approve(&id, BUYER).unwrap();
    assert_eq!(shop.post_once("a", &capture_path(&id), &json!({})).await.status, 201);
}

#[tokio::test]
async fn ids_of_orders_and_captures_are_kept_six_hours() {
    let paypal = PayPal::start().await;
    let shop = paypal.sign_in(SHOP).await;
    let path = capture_path(&shop.approved(&cart()).await);
    let both = async || {
        let create = shop.post_once("a", ORDERS, &cart()).await;
        [create.outcome(), shop.post_once("b", &path, &json!({})).await.outcome()]
    };
    assert_eq!(both().await, ["201 CREATED", "201 COMPLETED"]);
    paypal.advance_minutes(350);
    assert_eq!(both().await, ["404 INVALID_RESOURCE_ID", "200 COMPLETED"]);
    paypal.advance_minutes(10);
    assert_eq!(both().await, ["201 CREATED", "422 ORDER_ALREADY_CAPTURED"]);
}

#[tokio::test]
async fn ids_of_refunds_are_kept_45_days() {
    let paypal = PayPal::start().await;
    let (path, body) = (refund_path(&paypal.sale("10.00")), json!({ "amount": usd("1.00") }));
    for (minutes, status, refunds) in [(0, 201, 1), (45 * 24 * 60 - 10, 200, 1), (10, 201, 2)] {
        paypal.advance_minutes(minutes);
        let reply = paypal.sign_in(SHOP).await.post_once("a", &path, &body).await;
        assert_eq!((reply.status, paypal.sim.counts().refunds), (status, refunds));
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn racing_repeats_refund_once_and_calls_without_an_id_refund_again() {
    let paypal = PayPal::start().await;
    let shop = paypal.sign_in(SHOP).await;
    let (path, body) = (refund_path(&paypal.sale("10.00")), json!({ "amount": usd("1.00") }));
    let racers = (0..16).map(|_| shop.post_once("a", &path, &body));
    let replies = futures_util::future::join_all(racers).await;
    assert_eq!(replies.iter().filter(|reply| reply.status == 201).count(), 1);
    assert!(replies.iter().all(|reply| reply.text("/id") == replies[0].text("/id")));

    shop.post(&path, &body).await;
    shop.post(&path, &body).await;
    assert_eq!(paypal.sim.counts().refunds, 3);
}

#[tokio::test]
async fn an_order_takes_an_id_of_108_characters_at_most() {
    let paypal = PayPal::start().await;
    let shop = paypal.sign_in(SHOP).await;
    assert_eq!(shop.post_once(&"a".repeat(108), ORDERS, &cart()).await.status, 201);
    let long = shop.post_once(&"a".repeat(109), ORDERS, &cart()).await;
    assert_eq!(long.outcome(), "400 INVALID_STRING_LENGTH");
}
