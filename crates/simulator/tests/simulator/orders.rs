use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::*;

/// Each order with the answer that it gets and the field that is blamed.
pub fn bad_orders() -> Vec<(Value, &'static str, &'static str)> {
    let plain = |path, value: Value| with(order("1.00"), path, value);
    let priced = |currency, value| plain("amount", money(currency, value));
    let edited = |path, value: Value| with(cart(), path, value);
    let units = |count| plain("/purchase_units", vec![json!({ "amount": usd("1") }); count].into());
    let two_payees = json!({ "merchant_id": SHOP, "email_address": "other@example.com" });
    vec![
        (plain("/intent", Value::Null), "400 MISSING_REQUIRED_PARAMETER", "/intent"),
        (plain("/intent", "SALE".into()), "400 INVALID_PARAMETER_VALUE", "/intent"),
        (plain("/intent", "AUTHORIZE".into()), "422 UNSUPPORTED_INTENT", "/intent"),
        (units(0), "400 INVALID_ARRAY_MIN_ITEMS", "/purchase_units"),
        (units(2), "400 NOT_SUPPORTED", "/purchase_units"),
        (units(11), "400 INVALID_ARRAY_MAX_ITEMS", "/purchase_units"),
        (plain("amount", Value::Null), "400 MISSING_REQUIRED_PARAMETER", "/0/amount"),
        (plain("amount/value", 1.into()), "400 INVALID_PARAMETER_SYNTAX", "/amount/value"),
        (order("1,00"), "400 INVALID_PARAMETER_SYNTAX", "/amount/value"),
        (order("1."), "400 INVALID_PARAMETER_SYNTAX", "/amount/value"),
        (order(""), "400 INVALID_PARAMETER_SYNTAX", "/amount/value"),
        (order("0.00"), "422 CANNOT_BE_ZERO_OR_NEGATIVE", "/amount/value"),
        (order("-0.01"), "422 CANNOT_BE_ZERO_OR_NEGATIVE", "/amount/value"),
        (order("1.001"), "422 DECIMAL_PRECISION", "/amount/value"),
        (order("1000000000000000"), "422 MAX_VALUE_EXCEEDED", "/amount/value"),
        (priced("JPY", "1.5"), "422 DECIMALS_NOT_SUPPORTED", "/amount/value"),
        (priced("HUF", "1.00"), "422 DECIMALS_NOT_SUPPORTED", "/amount/value"),
        (priced("TWD", "1.50"), "422 DECIMALS_NOT_SUPPORTED", "/amount/value"),
        (priced("XXX", "1"), "422 INVALID_CURRENCY_CODE", "/amount/currency_code"),
        (plain("invoice_id", "x".repeat(128).into()), "400 INVALID_STRING_LENGTH", "/invoice_id"),
        (edited("amount/value", "25.01".into()), "422 AMOUNT_MISMATCH", "/amount/value"),
        (edited("amount/breakdown", Value::Null), "422 ITEM_TOTAL_REQUIRED", "/item_total"),
        (edited("amount/breakdown/tax_total", Value::Null), "422 TAX_TOTAL_REQUIRED", "/tax_total"),
        (edited("items/0/quantity", "3".into()), "422 ITEM_TOTAL_MISMATCH", "/item_total/value"),
        (edited("items/0/quantity", "0".into()), "400 INVALID_PARAMETER_SYNTAX", "/quantity"),
        (edited("items/0/tax", usd("1.01")), "422 TAX_TOTAL_MISMATCH", "/tax_total/value"),
        (edited("items/0/tax", usd("-1")), "422 CANNOT_BE_NEGATIVE", "/items/0/tax/value"),
        (edited("items/0/tax", money("EUR", "1")), "422 MULTI_CURRENCY_ORDER", "/currency_code"),
        (plain("payee/email_address", "a b".into()), "400 INVALID_PARAMETER_SYNTAX", "_address"),
        (plain("payee/merchant_id", "shop".into()), "400 INVALID_PARAMETER_SYNTAX", "/merchant_id"),
        (plain("payee/merchant_id", "Z".repeat(13).into()), "422 PAYEE_ACCOUNT_INVALID", "/payee"),
        (plain("payee", two_payees), "422 PAYEE_ACCOUNT_INVALID", "/payee"),
        (plain("/payment_source/card", json!({})), "400 NOT_SUPPORTED", "/payment_source"),
        (plain("/payment_source/paypal/vault_id", "a".into()), "400 NOT_SUPPORTED", "/vault_id"),
        (
            plain("/application_context/return_url", "back".into()),
            "400 INVALID_PARAMETER_SYNTAX",
            "/return_url",
        ),
    ]
}

#[tokio::test]
async fn a_bad_order_is_refused_at_the_field_to_blame() {
    let paypal = PayPal::start().await;
    let shop = paypal.sign_in(SHOP).await;
    for (body, outcome, field) in bad_orders() {
        let reply = shop.post(ORDERS, &body).await;
        assert_eq!(reply.outcome(), outcome, "{body}");
        assert!(reply.text("/details/0/field").ends_with(field), "{}", reply.body);
    }
    assert_eq!(paypal.sim.counts().orders, 0);
}

#[tokio::test]
async fn a_body_must_be_json() {
    let paypal = PayPal::start().await;
    let shop = paypal.sign_in(SHOP).await;
    let post = |kind, body: String| {
        send(shop.request(Method::POST, ORDERS).header("Content-Type", kind).body(body))
    };
    assert_eq!(post("application/json", "{".into()).await.outcome(), "400 MALFORMED_REQUEST_JSON");
    assert_eq!(post("text/plain", cart().to_string()).await.status, 415);
}

#[tokio::test]
async fn amounts_are_read_loosely_and_written_as_paypal_writes_them() {
    let paypal = PayPal::start().await;
    let shop = paypal.sign_in(SHOP).await;
    for (currency, sent, echoed) in [
        ("USD", "110.0", "110.00"),
        ("USD", "7", "7.00"),
        ("USD", ".01", "0.01"),
        ("USD", "999999999999999.99", "999999999999999.99"),
        ("JPY", "500", "500"),
        ("HUF", "3705", "3705.00"),
    ] {
        let reply = shop.post(ORDERS, &with(order("1"), "amount", money(currency, sent))).await;
        assert_eq!(reply.text("/purchase_units/0/amount/value"), echoed);
    }
}

#[tokio::test]
async fn the_default_reply_is_minimal_and_links_to_the_host_that_was_called() {
    let paypal = PayPal::start().await;
    let shop = paypal.sign_in(SHOP).await;
    let request = shop.request(Method::POST, ORDERS).header("Host", "paypal.example.com:81");
    let reply = send(request.json(&cart())).await;
    assert_eq!(reply.outcome(), "201 CREATED");
    assert_eq!(reply.keys(), ["id", "links", "status"]);
    assert_eq!(reply.rels(), ["self", "approve", "update", "capture"]);
    let page = format!("http://paypal.example.com:81/checkoutnow?token={}", reply.text("/id"));
    assert_eq!(reply.text("/links/1/href"), page);
}

#[tokio::test]
async fn an_order_with_a_payment_source_waits_for_payer_action() {
    let paypal = PayPal::start().await;
    let shop = paypal.sign_in(SHOP).await;
    let body = with(cart(), "/payment_source/paypal/experience_context/user_action", "PAY_NOW");
    let created = shop.post(ORDERS, &body).await;
    assert_eq!(created.outcome(), "201 PAYER_ACTION_REQUIRED");
    assert_eq!(created.rels(), ["self", "payer-action"]);

    paypal.sim.approve(created.text("/id"), BUYER).unwrap();
    let approved = shop.order(created.text("/id")).await;
    assert_eq!(approved.outcome(), "200 APPROVED");
    assert_eq!(approved.rels(), ["self", "update", "capture"]);
    assert_eq!(approved.text("/payer/payer_id"), BUYER);
}

#[tokio::test]
async fn an_order_reads_back_with_its_creator_as_payee() {
    let paypal = PayPal::start().await;
    let shop = paypal.sign_in(SHOP).await;
    let read = shop.order(&shop.create(&cart()).await).await;
    let payee = json!({ "email_address": "shop@example.com", "merchant_id": SHOP });
    assert_eq!(read.body["purchase_units"], with(cart(), "payee", payee)["purchase_units"]);

    let long = shop.post(ORDERS, &with(cart(), "items/0/name", "é".repeat(128))).await;
    assert_eq!(long.text("/purchase_units/0/items/0/name"), "é".repeat(127));
}

#[tokio::test]
async fn a_payee_named_by_address_shows_its_id_only_once_paid() {
    let paypal = PayPal::start().await;
    let buyer = paypal.sign_in(BUYER).await;
    let id = buyer.approved(&with(cart(), "payee/email_address", "Shop@Example.com")).await;
    let payee = buyer.order(&id).await.body["purchase_units"][0]["payee"].take();
    assert_eq!(payee, json!({ "email_address": "shop@example.com" }));
    assert_eq!(buyer.capture(&id).await.text("/purchase_units/0/payee/merchant_id"), SHOP);
}

#[tokio::test]
async fn only_the_creator_and_the_payee_see_an_order() {
    let paypal = PayPal::start().await;
    let creator = paypal.sign_in(OTHER).await;
    let id = creator.approved(&with(cart(), "payee/merchant_id", SHOP)).await;
    assert_eq!(creator.order(&id).await.status, 200);
    assert_eq!(paypal.sign_in(SHOP).await.order(&id).await.status, 200);
    let payer = paypal.sign_in(BUYER).await;
    assert_eq!(payer.order(&id).await.outcome(), "404 INVALID_RESOURCE_ID");
    assert_eq!(payer.capture(&id).await.outcome(), "404 INVALID_RESOURCE_ID");
}

#[tokio::test]
async fn an_order_expires_after_three_hours_unless_approved() {
    let paypal = PayPal::start().await;
    let shop = paypal.sign_in(SHOP).await;
    let (left, approved) = (shop.create(&cart()).await, shop.approved(&cart()).await);
    paypal.advance_minutes(170);
    assert_eq!(shop.order(&left).await.status, 200);
    paypal.advance_minutes(10);
    assert_eq!(shop.order(&left).await.status, 404);
    assert!(paypal.sim.approve(&left, BUYER).is_err());
    assert_eq!(shop.capture(&approved).await.outcome(), "201 COMPLETED");
}
