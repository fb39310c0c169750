//! Everything that the simulator says, held against PayPal's own files.

use std::collections::BTreeSet;

use counterfoil_simulator::{Call, Exchange, Fault, ISSUE_CODES};
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::*;
use crate::{orders, spec};

/// Well-formed calls that reach every state of every resource.
async fn tour(paypal: &PayPal) {
    let shop = paypal.sign_in(SHOP).await;
    let wallet = json!({ "experience_context": { "return_url": "https://example.com/back" } });
    let bodies = [
        cart(),
        with(order("9.00"), "/payment_source/paypal", wallet),
        with(order("9.00"), "payee/email_address", "shop@example.com"),
    ];
    // `None` completes at once. The others are pending first, then succeed or fail.
    for (body, settles) in bodies.iter().zip([None, Some(true), Some(false)]) {
        let id = send(shop.request(Method::POST, ORDERS).json(body)).await.text("/id").to_owned();
        shop.order(&id).await;
        paypal.sim.approve(&id, BUYER).unwrap();
        shop.order(&id).await;
        paypal.sim.hold_payments(settles.is_some());
        send(shop.request(Method::POST, &capture_path(&id)).header("PayPal-Request-Id", &id)).await;
        let captured = shop.post_once(&id, &capture_path(&id), &json!({})).await.capture();
        let capture = captured.text("/id");
        let read_capture = async || shop.get(&format!("/v2/payments/captures/{capture}")).await;
        read_capture().await;
        shop.refund(capture, "1.00").await;
        paypal.sim.settle_pending(settles != Some(false));
        read_capture().await;
        for succeed in [false, true] {
            let body = json!({
                "amount": usd("1.00"),
                "invoice_id": format!("{id}-{succeed}"),
                "custom_id": "case-1",
                "note_to_payer": "Sorry",
            });
            shop.post_once(&format!("{id}-{succeed}"), &refund_path(capture), &body).await;
            paypal.sim.settle_pending(succeed);
            shop.post_once(&format!("{id}-{succeed}"), &refund_path(capture), &body).await;
            read_capture().await;
        }
        let rest = send(shop.request(Method::POST, &refund_path(capture))).await;
        paypal.sim.settle_pending(true);
        shop.get(&format!("/v2/payments/refunds/{}", rest.body["id"].as_str().unwrap_or("X")))
            .await;
        read_capture().await;
        shop.refund(capture, "1.00").await;
        shop.order(&id).await;
    }
    paypal.sim.hold_payments(false);
    for _ in 0..2 {
        shop.post_once("a", ORDERS, &cart()).await;
    }
    shop.get(&format!("{BALANCES}?as_of_time=2025-01-01T00:00:00Z&currency_code=USD")).await;
    paypal.sign_in(BUYER).await.get(BALANCES).await;
}

/// Every refusal that the tour does not meet.
async fn refusals(paypal: &PayPal) {
    let (shop, other) = (paypal.sign_in(SHOP).await, paypal.sign_in(OTHER).await);
    for (body, ..) in orders::bad_orders() {
        shop.post(ORDERS, &body).await;
    }
    shop.post(ORDERS, &json!([])).await;
    shop.get(&format!("{BALANCES}?as_of_time=today")).await;
    send(paypal.request(Method::POST, "/v1/oauth2/token")).await;
    shop.capture(&shop.create(&cart()).await).await;
    shop.capture(&shop.approved(&cart()).await).await;
    shop.capture(&shop.approved(&order("9000")).await).await;

    let id = other.approved(&with(order("10"), "payee/merchant_id", SHOP)).await;
    let capture = other.capture(&id).await.capture().text("/id").to_owned();
    other.capture(&id).await;
    other.refund(&capture, "1").await;
    shop.refund(&capture, "11").await;
    shop.post(&refund_path(&capture), &json!({ "amount": money("EUR", "1") })).await;
    other.refund(&paypal.sim.sell(OTHER, BUYER, "USD", "10").unwrap().capture_id, "10").await;
    while paypal.sim.refund(&capture, "0.01").is_ok() {}
    shop.refund(&capture, "1").await;
    paypal.advance_minutes(200 * 24 * 60);
    shop.refund(&capture, "1").await;
    paypal.sign_in(SHOP).await.refund(&capture, "1").await;

    let both_shapes = [Fault::ServerError, Fault::ExpiredToken].repeat(4);
    for fault in [Fault::RateLimited, Fault::InProgress].into_iter().chain(both_shapes) {
        for call in [Call::Refund, Call::Balances, Call::GetOrder] {
            paypal.sim.inject(call, fault, 1);
        }
        paypal.sign_in(SHOP).await.refund(&capture, "1").await;
        paypal.sign_in(SHOP).await.get(BALANCES).await;
        paypal.sign_in(SHOP).await.order(&id).await;
        paypal.sim.inject(Call::Token, fault, 1);
        send(paypal.token_request(SHOP)).await;
    }
}

#[tokio::test]
#[ignore = "needs COUNTERFOIL_TEST_DATA"]
async fn every_kind_of_reply_fits_paypals_schemas() {
    let paypal = PayPal::start().await;
    paypal.sim.record();
    tour(&paypal).await;
    paypal.sim.exchanges().iter().for_each(spec::check_request);
    refusals(&paypal).await;
    let exchanges = paypal.sim.exchanges();
    exchanges.iter().for_each(spec::check_reply);

    // Shows that the calls above miss nothing.
    let seen = |pointer: &str| -> BTreeSet<String> {
        let bodies = exchanges.iter().filter_map(|e| serde_json::from_str(&e.reply_body).ok());
        bodies.filter_map(|body: Value| Some(body.pointer(pointer)?.as_str()?.into())).collect()
    };
    assert_eq!(seen("/details/0/issue"), ISSUE_CODES.iter().map(|&code| code.into()).collect());
    assert_eq!(
        Vec::from_iter(seen("/status")).join(" "),
        "APPROVED COMPLETED CREATED DECLINED FAILED PARTIALLY_REFUNDED PAYER_ACTION_REQUIRED \
         PENDING REFUNDED"
    );
}

#[test]
#[ignore = "needs COUNTERFOIL_TEST_DATA"]
fn every_issue_code_is_one_of_paypals() {
    let known = spec::paypal_issue_codes();
    for &code in ISSUE_CODES {
        assert!(known.contains(code), "{code}");
    }
}

#[tokio::test]
#[ignore = "needs COUNTERFOIL_TEST_DATA"]
async fn the_checks_can_fail() {
    let paypal = PayPal::start().await;
    paypal.sim.record();
    let shop = paypal.sign_in(SHOP).await;
    shop.post(ORDERS, &cart()).await;
    shop.get(BALANCES).await;
    let [token, create, balances] = &paypal.sim.exchanges().try_into().unwrap();

    type Edit = fn(&mut Exchange);
    let check = |find: fn(&Exchange) -> Result<(), String>, cases: &[(&Exchange, Edit, &str)]| {
        for &(good, edit, blamed) in cases {
            assert_eq!(find(good), Ok(()));
            let mut bad = good.clone();
            edit(&mut bad);
            let problem = find(&bad).expect_err(blamed);
            assert!(problem.contains(blamed), "{problem} does not blame {blamed}");
        }
    };
    fn header(exchange: &mut Exchange, name: &str, length: usize) {
        exchange.request_headers.insert(name.into(), "a".repeat(length));
    }
    check(
        spec::request_problem,
        &[
            (token, |e| e.request_body.clear(), "form"),
            (create, |e| e.path.push('s'), "no such operation"),
            (create, |e| e.method = "PUT".into(), "no such operation"),
            (create, |e| header(e, "authorization", 9), "Bearer"),
            (create, |e| header(e, "paypal-request-id", 109), "PayPal-Request-Id"),
            (create, |e| header(e, "paypal-requestid", 9), "paypal-requestid"),
            (create, |e| e.request_body.clear(), "missing"),
            (create, |e| e.request_body = order("1,00").to_string(), "/amount/value"),
            (create, |e| e.request_body = with(cart(), "invoice", "1").to_string(), "/invoice"),
            (balances, |e| e.query = "as_of_time=today".into(), "as_of_time"),
            (balances, |e| e.query = "as_of=today".into(), "as_of"),
        ],
    );
    check(
        spec::reply_problem,
        &[
            (token, |e| e.reply_body = e.reply_body.replace("expires_in", "ttl"), "shape"),
            (create, |e| e.status = 204, "204"),
            (create, |e| e.status = 422, "required"),
            (create, |e| e.reply_body = e.reply_body.replace("CREATED", "NEW"), "/status"),
            (create, |e| e.reply_body = e.reply_body.replace("sku", "code"), "/code"),
            (balances, |e| e.reply_body = e.reply_body.replace(SHOP, "shop"), "/account_id"),
        ],
    );
}

#[tokio::test]
#[ignore = "needs COUNTERFOIL_TEST_DATA"]
async fn the_activity_file_has_the_samples_header() {
    let sample = spec::read_data("books/samples/us-overlap-1.csv");
    let ours = PayPal::start().await.sim.activity_csv(SHOP);
    assert_eq!(ours.lines().next(), sample.lines().next());
}
