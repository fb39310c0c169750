use reqwest::Method;
use serde_json::json;

use crate::harness::*;

#[tokio::test]
async fn a_refund_without_an_amount_gives_back_the_rest() {
    let paypal = PayPal::start().await;
    let shop = paypal.sign_in(SHOP).await;
    let sale = paypal.sim.sell(SHOP, BUYER, "USD", "86.99").unwrap();
    let first = paypal.sim.refund(&sale.capture_id, "6.99").unwrap();
    assert_eq!(shop.order(&sale.order_id).await.capture().text("/status"), "PARTIALLY_REFUNDED");

    let rest = send(shop.request(Method::POST, &refund_path(&sale.capture_id))).await;
    assert_eq!(rest.outcome(), "201 COMPLETED");
    assert_eq!(rest.keys(), ["id", "links", "status"]);
    let read = shop.get(&format!("/v2/payments/refunds/{}", rest.text("/id"))).await;
    assert_eq!(read.text("/amount/value"), "80.00");
    assert_eq!(read.text("/seller_payable_breakdown/paypal_fee/value"), "0.00");
    assert_eq!(read.text("/seller_payable_breakdown/total_refunded_amount/value"), "86.99");
    assert_eq!(read.rels(), ["self", "up"]);
    assert!(read.text("/links/1/href").ends_with(&sale.capture_id));

    let order = shop.order(&sale.order_id).await;
    assert_eq!(order.capture().text("/status"), "REFUNDED");
    assert_eq!(order.text("/purchase_units/0/payments/refunds/0/id"), first);
    assert_eq!(order.body["purchase_units"][0]["payments"]["refunds"][1], read.body);
    assert_eq!(paypal.dollars(), ["96.47", "5000.00"]);
}

#[tokio::test]
async fn refunds_stop_at_the_amount_paid() {
    let paypal = PayPal::start().await;
    let shop = paypal.sign_in(SHOP).await;
    let capture = paypal.sale("10.00");
    for (amount, outcome) in [
        ("10.01", "422 REFUND_AMOUNT_EXCEEDED"),
        ("6.00", "201 COMPLETED"),
        ("4.01", "422 REFUND_AMOUNT_EXCEEDED"),
        ("4.00", "201 COMPLETED"),
        ("0.01", "422 CAPTURE_FULLY_REFUNDED"),
    ] {
        assert_eq!(shop.refund(&capture, amount).await.outcome(), outcome, "{amount}");
    }
}

#[tokio::test]
async fn a_bad_body_refunds_nothing() {
    let paypal = PayPal::start().await;
    let shop = paypal.sign_in(SHOP).await;
    let path = refund_path(&paypal.sale("10.00"));
    for (body, outcome) in [
        (json!({ "amount": usd("0") }), "422 CANNOT_BE_ZERO_OR_NEGATIVE"),
        (json!({ "amount": usd("1.001") }), "422 DECIMAL_PRECISION"),
        (json!({ "amount": money("EUR", "1") }), "422 REFUND_CAPTURE_CURRENCY_MISMATCH"),
        (json!({ "amount": {} }), "400 MISSING_REQUIRED_PARAMETER"),
        (json!({ "amount": "1.00" }), "400 INVALID_PARAMETER_SYNTAX"),
        (json!({ "note_to_payer": "x".repeat(256) }), "400 INVALID_STRING_LENGTH"),
        (json!({ "note_to_payer": "two\nlines" }), "400 INVALID_PARAMETER_SYNTAX"),
        (json!([]), "400 MALFORMED_REQUEST_JSON"),
    ] {
        assert_eq!(shop.post(&path, &body).await.outcome(), outcome, "{body}");
    }
    assert_eq!(paypal.sim.counts().refunds, 0);
}

#[tokio::test]
async fn only_the_payee_refunds() {
    let paypal = PayPal::start().await;
    let (buyer, other) = (paypal.sign_in(BUYER).await, paypal.sign_in(OTHER).await);
    let id = buyer.approved(&with(cart(), "payee/merchant_id", SHOP)).await;
    let capture = buyer.capture(&id).await.capture();
    let capture = capture.text("/id");
    assert_eq!(buyer.refund(capture, "1").await.outcome(), "403 PERMISSION_DENIED");
    assert_eq!(other.refund(capture, "1").await.outcome(), "404 INVALID_RESOURCE_ID");

    let refund = paypal.sign_in(SHOP).await.refund(capture, "1").await;
    let path = format!("/v2/payments/refunds/{}", refund.text("/id"));
    assert_eq!(buyer.get(&path).await.status, 200);
    assert_eq!(other.get(&path).await.status, 404);
}

#[tokio::test]
async fn a_refund_needs_the_money() {
    let paypal = PayPal::start().await;
    let other = paypal.sign_in(OTHER).await;
    let capture = paypal.sim.sell(OTHER, BUYER, "USD", "86.99").unwrap().capture_id;
    let short = other.refund(&capture, "83.47").await;
    assert_eq!(short.outcome(), "422 REFUND_FAILED_INSUFFICIENT_FUNDS");
    assert_eq!(other.refund(&capture, "83.46").await.status, 201);
}

#[tokio::test]
async fn a_capture_can_be_refunded_for_180_days() {
    let paypal = PayPal::start().await;
    let capture = paypal.sale("10.00");
    paypal.advance_minutes(180 * 24 * 60 - 10);
    let shop = paypal.sign_in(SHOP).await;
    assert_eq!(shop.refund(&capture, "1").await.status, 201);
    paypal.advance_minutes(11);
    assert_eq!(shop.refund(&capture, "1").await.outcome(), "422 REFUND_TIME_LIMIT_EXCEEDED");
}

#[tokio::test]
async fn a_capture_takes_a_hundred_refunds() {
    let paypal = PayPal::start().await;
    let capture = paypal.sale("10.00");
    for _ in 0..100 {
        paypal.sim.refund(&capture, "0.01").unwrap();
    }
    let reply = paypal.sign_in(SHOP).await.refund(&capture, "0.01").await;
    assert_eq!(reply.outcome(), "422 MAX_NUMBER_OF_REFUNDS_EXCEEDED");
}

#[tokio::test]
async fn a_capture_that_has_not_completed_cannot_be_refunded() {
    let paypal = PayPal::start().await;
    let shop = paypal.sign_in(SHOP).await;
    paypal.sim.hold_payments(true);
    let capture = paypal.sale("10.00");
    assert_eq!(shop.refund(&capture, "1").await.outcome(), "422 PENDING_CAPTURE");
    paypal.sim.settle_pending(false);
    assert_eq!(shop.refund(&capture, "1").await.outcome(), "422 REFUND_NOT_ALLOWED");
}

#[tokio::test]
async fn a_pending_refund_keeps_its_amount_and_invoice_id_until_it_fails() {
    let paypal = PayPal::start().await;
    let shop = paypal.sign_in(SHOP).await;
    let capture = paypal.sale("10.00");
    let path = refund_path(&capture);
    let body = |amount| json!({ "amount": usd(amount), "invoice_id": "R-1" });
    let read = async |reply: &Reply| {
        shop.get(&format!("/v2/payments/refunds/{}", reply.text("/id"))).await.outcome()
    };
    paypal.sim.hold_payments(true);

    let first = shop.post(&path, &body("6")).await;
    assert_eq!(first.outcome(), "201 PENDING");
    assert_eq!(shop.refund(&capture, "5").await.outcome(), "422 REFUND_AMOUNT_EXCEEDED");
    assert_eq!(shop.post(&path, &body("1")).await.outcome(), "422 DUPLICATE_INVOICE_ID");
    paypal.sim.settle_pending(false);
    assert_eq!(read(&first).await, "200 FAILED");

    let second = shop.post(&path, &body("10")).await;
    assert_eq!(paypal.dollars(), ["109.16", "4990.00"]);
    paypal.sim.settle_pending(true);
    assert_eq!(read(&second).await, "200 COMPLETED");
    assert_eq!(paypal.dollars(), ["99.16", "5000.00"]);
}
