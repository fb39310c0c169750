use jiff::SignedDuration;
use reqwest::Method;

use crate::harness::*;

#[tokio::test]
async fn only_the_right_credentials_and_grant_buy_a_token() {
    let paypal = PayPal::start().await;
    let (shop, buyer) = (paypal.credentials(SHOP), paypal.credentials(BUYER));
    let bare = || paypal.request(Method::POST, "/v1/oauth2/token");
    let ask = |secret, grant| {
        send(bare().basic_auth(&shop.client_id, Some(secret)).form(&[("grant_type", grant)]))
    };
    assert_eq!(ask(&shop.client_secret, "client_credentials").await.text("/token_type"), "Bearer");
    assert_eq!(
        ask(&buyer.client_secret, "client_credentials").await.outcome(),
        "401 invalid_client"
    );
    assert_eq!(ask(&shop.client_secret, "password").await.outcome(), "400 unsupported_grant_type");
    assert_eq!(send(bare()).await.outcome(), "401 invalid_client");
}

#[tokio::test]
async fn a_token_lasts_as_long_as_it_says() {
    let paypal = PayPal::start().await;
    let issued = send(paypal.token_request(SHOP)).await;
    let life_s = issued.body["expires_in"].as_i64().unwrap();
    assert!((30_000..=32_400).contains(&life_s));
    let read =
        || send(paypal.request(Method::GET, BALANCES).bearer_auth(issued.text("/access_token")));

    paypal.sim.advance(SignedDuration::from_secs(life_s - 600));
    assert_eq!(read().await.status, 200);
    paypal.advance_minutes(10);
    assert_eq!(read().await.outcome(), "401 invalid_token");
}

#[tokio::test]
async fn a_missing_or_unknown_token_gets_the_other_401_and_changes_nothing() {
    let paypal = PayPal::start().await;
    let create = || paypal.request(Method::POST, ORDERS).json(&order("1.00"));
    assert_eq!(send(create()).await.outcome(), "401 AUTHENTICATION_FAILURE");
    assert_eq!(send(create().bearer_auth("made-up")).await.outcome(), "401 AUTHENTICATION_FAILURE");
    assert_eq!(paypal.sim.counts().orders, 0);
}
