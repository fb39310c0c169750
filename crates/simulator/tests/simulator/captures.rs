use serde_json::json;

use crate::harness::*;

#[tokio::test]
async fn a_capture_moves_the_money_once_and_charges_the_recorded_fee() {
    let paypal = PayPal::start().await;
    let shop = paypal.sign_in(SHOP).await;
    let id = shop.create(&order("86.99")).await;
    assert_eq!(shop.capture(&id).await.outcome(), "422 ORDER_NOT_APPROVED");
    paypal.sim.approve(&id, BUYER).unwrap();

    let capture = shop.capture(&id).await.capture();
    assert_eq!(capture.outcome(), "201 COMPLETED");
    assert_eq!(
        capture.body["seller_receivable_breakdown"],
        json!({ "gross_amount": usd("86.99"), "paypal_fee": usd("3.53"), "net_amount": usd("83.46") })
    );
    assert_eq!(shop.capture(&id).await.outcome(), "422 ORDER_ALREADY_CAPTURED");
    assert_eq!(paypal.dollars(), ["183.46", "4913.01"]);

    let path = format!("/v2/payments/captures/{}", capture.text("/id"));
    assert_eq!(shop.get(&path).await.text("/supplementary_data/related_ids/order_id"), id);
    assert_eq!(paypal.sign_in(OTHER).await.get(&path).await.status, 404);
}

#[tokio::test]
async fn a_fee_is_in_whole_yen_and_never_above_the_amount() {
    let paypal = PayPal::start().await;
    paypal.sim.sell(SHOP, BUYER, "JPY", "1000").unwrap();
    assert_eq!(paypal.sim.balance(SHOP, "JPY"), "916");
    paypal.sale("0.10");
    assert_eq!(paypal.dollars(), ["100.00", "4999.90"]);
}

#[tokio::test]
async fn the_last_cent_can_be_spent_and_no_more() {
    let paypal = PayPal::start().await;
    let shop = paypal.sign_in(SHOP).await;
    let (over, exact) = (shop.approved(&order("5000.01")).await, shop.create(&order("5000")).await);
    assert_eq!(shop.capture(&over).await.outcome(), "422 INSTRUMENT_DECLINED");

    paypal.sim.approve(&exact, OTHER).unwrap();
    assert_eq!(shop.capture(&exact).await.outcome(), "422 INSTRUMENT_DECLINED");
    paypal.sim.approve(&exact, BUYER).unwrap();
    assert_eq!(shop.capture(&exact).await.outcome(), "201 COMPLETED");
    assert_eq!(paypal.sim.balance(BUYER, "USD"), "0.00");
}

#[tokio::test]
async fn each_payee_is_paid_once_for_an_invoice_id() {
    let paypal = PayPal::start().await;
    let (shop, other) = (paypal.sign_in(SHOP).await, paypal.sign_in(OTHER).await);
    let (first, second) = (shop.approved(&cart()).await, shop.approved(&cart()).await);
    assert_eq!(shop.capture(&first).await.status, 201);
    assert_eq!(shop.capture(&second).await.outcome(), "422 DUPLICATE_INVOICE_ID");
    assert_eq!(other.capture(&other.approved(&cart()).await).await.status, 201);
}

#[tokio::test]
async fn a_completed_order_can_hold_a_pending_capture() {
    let paypal = PayPal::start().await;
    let shop = paypal.sign_in(SHOP).await;
    paypal.sim.hold_payments(true);
    let id = shop.approved(&order("3000.00")).await;
    let reply = shop.capture(&id).await;
    assert_eq!(reply.outcome(), "201 COMPLETED");
    assert_eq!(reply.capture().text("/status"), "PENDING");
    assert!(!reply.capture().keys().contains(&"seller_receivable_breakdown"));
    assert_eq!(paypal.dollars(), ["100.00", "5000.00"]);

    let same_money = shop.approved(&order("3000.00")).await;
    assert_eq!(shop.capture(&same_money).await.outcome(), "422 INSTRUMENT_DECLINED");

    paypal.sim.settle_pending(true);
    let capture = shop.order(&id).await.capture();
    assert_eq!(capture.text("/seller_receivable_breakdown/paypal_fee/value"), "105.19");
    assert_eq!(paypal.dollars(), ["2994.81", "2000.00"]);
}

#[tokio::test]
async fn a_declined_capture_frees_the_money_and_the_invoice_id() {
    let paypal = PayPal::start().await;
    let shop = paypal.sign_in(SHOP).await;
    let body = with(order("5000.00"), "invoice_id", "INV-1");
    paypal.sim.hold_payments(true);
    let id = shop.approved(&body).await;
    shop.capture(&id).await;
    paypal.sim.settle_pending(false);
    assert_eq!(shop.order(&id).await.capture().text("/status"), "DECLINED");
    assert_eq!(paypal.dollars(), ["100.00", "5000.00"]);

    paypal.sim.hold_payments(false);
    let again = shop.capture(&shop.approved(&body).await).await;
    assert_eq!(again.capture().outcome(), "201 COMPLETED");
}
