//! The client against PayPal's recorded replies and published examples, replayed over HTTP.
//!
//! Its requests are held against PayPal's schemas in the simulator's tests.

use axum::Router;
use axum::http::StatusCode;
use axum::routing::post;
use counterfoil_core::Money;
use counterfoil_paypal::{
    CaptureStatus, Client, Config, Error, NewOrder, Order, OrderStatus, RefundStatus,
};
use jiff::Timestamp;
use serde_json::{Value, json};

fn data(path: &str) -> Value {
    let folder = std::env::var("COUNTERFOIL_TEST_DATA").unwrap();
    serde_json::from_slice(&std::fs::read(format!("{folder}/paypal/{path}.json")).unwrap()).unwrap()
}

fn config(url: &str) -> Config {
    Config { url: url.into(), client_id: "id".into(), client_secret: "hunter2".into() }
}

/// A client of a server that gives one reply to every call.
async fn answering(token: Value, status: u64, body: String) -> Client {
    let status = StatusCode::from_u16(status as u16).unwrap();
    let router = Router::new()
        .route("/v1/oauth2/token", post(move || async move { token.to_string() }))
        .fallback(move || async move { (status, body) });
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client =
        Client::new(config(&format!("http://{}", listener.local_addr().unwrap()))).unwrap();
    tokio::spawn(axum::serve(listener, router).into_future());
    client
}

async fn with_recorded_token(status: u64, body: &Value) -> Client {
    answering(data("recorded/oauth-token")["response"]["body"].take(), status, body.to_string())
        .await
}

async fn replaying(name: &str) -> Client {
    let response = data(&format!("recorded/{name}"))["response"].take();
    with_recorded_token(response["status"].as_u64().unwrap(), &response["body"]).await
}

fn money(text: &str) -> Money {
    text.parse().unwrap()
}

async fn create(client: Client) -> Result<Order, Error> {
    let total = money("1.00 USD");
    client
        .create_order(
            "r",
            &NewOrder { reference: "a", merchant_id: "M", total, items: vec![], return_url: "" },
        )
        .await
}

#[tokio::test]
#[ignore = "needs COUNTERFOIL_TEST_DATA"]
async fn recorded_orders() {
    let created = create(replaying("order-create").await).await.unwrap();
    assert_eq!((&*created.id, created.status), ("0PP99184179423648", OrderStatus::Waiting));
    assert!(created.approve_url.unwrap().ends_with("/checkoutnow?token=0PP99184179423648"));

    let approved = replaying("order-get-approved").await.order("x").await.unwrap();
    assert_eq!(
        (approved.status, approved.total),
        (OrderStatus::Approved, Some(money("10.00 EUR")))
    );
    assert_eq!((approved.payer_id.as_deref(), approved.payee_id), (Some("TESTACCT22CCC"), None));

    let paid = replaying("order-capture-completed").await.capture("r", "x").await.unwrap();
    let capture = &paid.captures[0];
    assert_eq!((&*capture.id, capture.status), ("8NR94588EV696392P", CaptureStatus::Completed));
    assert_eq!((capture.amount, capture.fee), (money("86.99 USD"), Some(money("3.53 USD"))));
    assert_eq!(capture.updated, "2025-06-04T11:29:23Z".parse().ok());
    assert_eq!(paid.payee_id.as_deref(), Some("TESTACCT22BBB"));
}

#[tokio::test]
#[ignore = "needs COUNTERFOIL_TEST_DATA"]
async fn a_completed_order_can_hold_a_pending_capture() {
    let captured = replaying("order-capture-pending").await.capture("r", "x").await.unwrap();
    for order in [captured, replaying("order-get-completed").await.order("x").await.unwrap()] {
        assert_eq!(order.status, OrderStatus::Completed);
        assert_eq!(
            (order.captures[0].status, order.captures[0].fee),
            (CaptureStatus::Pending, None)
        );
    }
}

#[tokio::test]
#[ignore = "needs COUNTERFOIL_TEST_DATA"]
async fn recorded_refusals() {
    let refused = |status, issue: &str| Err(Error::Refused { status, issue: issue.into() });
    assert_eq!(
        create(replaying("order-create-400").await).await,
        refused(400, "INVALID_PARAMETER_SYNTAX")
    );
    assert_eq!(
        replaying("order-capture-404").await.capture("r", "x").await,
        refused(404, "INVALID_RESOURCE_ID")
    );
}

#[tokio::test]
#[ignore = "needs COUNTERFOIL_TEST_DATA"]
async fn recorded_balances() {
    let balances = with_recorded_token(200, &data("recorded/balances"))
        .await
        .balances(Timestamp::now())
        .await
        .unwrap();
    assert_eq!(
        (&*balances.account_id, &balances.available[..]),
        ("TESTACCT22JJJ", &[money("173.64 USD")][..])
    );
    assert_eq!(balances.as_of.to_string(), "2021-07-01T00:00:00Z");
}

/// No real refund is recorded, so these are the examples in PayPal's own schema.
#[tokio::test]
#[ignore = "needs COUNTERFOIL_TEST_DATA"]
async fn published_refunds() {
    let spec = data("openapi/payments_payment_v2");
    let replies = &spec["paths"]["/v2/payments/captures/{capture_id}/refund"]["post"]["responses"];
    let examples = |status: u64| {
        replies[status.to_string()]["content"]["application/json"]["examples"].as_object().unwrap()
    };
    let refund = async |status, body| {
        with_recorded_token(status, body)
            .await
            .create_refund("r", "c", money("1.00 USD"), "a")
            .await
    };
    for example in examples(201).values() {
        assert_eq!(refund(201, &example["value"]).await.unwrap().id, example["value"]["id"]);
    }
    for example in examples(422).values() {
        let issue = example["value"]["details"][0]["issue"].as_str().unwrap().into();
        assert_eq!(
            refund(422, &example["value"]).await,
            Err(Error::Refused { status: 422, issue })
        );
    }
    let full = refund(201, &examples(201)["captures_refund_empty_request"]["value"]).await.unwrap();
    assert_eq!((full.status, full.amount), (RefundStatus::Completed, Some(money("89.00 USD"))));
    assert_eq!(
        (full.fee_returned, full.capture_id.as_deref()),
        (Some(money("0.00 USD")), Some("7TK53561YB803214S"))
    );
    assert_eq!(full.updated, "2024-10-14T22:03:29Z".parse().ok());
}

#[tokio::test]
async fn only_paypals_own_refusal_is_final() {
    let error = r#"{"name":"NAME","details":[{"issue":"Prose, not a code."}]}"#;
    let cases = [
        (422, error, true),
        (403, r#"{"name":"NAME"}"#, true),
        (409, error, false),
        (429, error, false),
        (401, error, false),
        (500, error, false),
        (404, "<html>", false),
        (302, "", false),
        (201, "", false),
        (201, r#"{"id":"R"}"#, false),
    ];
    for (status, body, is_final) in cases {
        let client =
            answering(json!({ "access_token": "t", "expires_in": 60 }), status, body.into()).await;
        match client.create_refund("r", "c", money("1.00 USD"), "a").await {
            Err(Error::Refused { issue, .. }) if is_final => assert_eq!(issue, "NAME"),
            Err(Error::Unanswered(_)) if !is_final => {}
            other => panic!("{status} {body}: {other:?}"),
        }
    }
}

#[test]
fn credentials_go_over_plain_http_only_on_loopback() {
    for url in ["sandbox", "live", "https://paypal.example", "http://localhost:1", "http://[::1]:1"]
    {
        assert!(Client::new(config(url)).is_ok(), "{url}");
    }
    for url in
        ["http://paypal.example", "http://localhost.example", "ftp://localhost", "production", ""]
    {
        assert!(Client::new(config(url)).is_err(), "{url}");
    }
    assert!(!format!("{:?}", config("live")).contains("hunter2"));
}
