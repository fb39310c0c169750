//! Counterfoil's own client against the simulator. The two share no type.

use counterfoil_core::Money;
use counterfoil_paypal::{
    CaptureStatus, Client, Config, Error, NewItem, NewOrder, Order, RefundStatus,
};
use counterfoil_simulator::{Call, Fault};
use futures_util::future::join_all;
use jiff::Timestamp;

use crate::harness::{BUYER, PayPal, SHOP};
use crate::spec::{check_reply, check_request};

fn client(paypal: &PayPal, secret: &str) -> Client {
    let client_id = paypal.credentials(SHOP).client_id.clone();
    Client::new(Config { url: paypal.url.clone(), client_id, client_secret: secret.into() })
        .unwrap()
}

async fn start() -> (PayPal, Client) {
    let paypal = PayPal::start().await;
    paypal.sim.record();
    let client = client(&paypal, &paypal.credentials(SHOP).client_secret);
    (paypal, client)
}

fn calls(paypal: &PayPal, call: Call) -> usize {
    paypal.sim.exchanges().iter().filter(|exchange| exchange.call == Some(call)).count()
}

async fn create(client: &Client, reference: &str, unit_price: &str) -> Result<Order, Error> {
    let unit_price: Money = unit_price.parse().unwrap();
    let (total, return_url) = (unit_price.times(2).unwrap(), "https://gateway.example.com/return");
    let items = vec![NewItem { name: "Paper <A4> \"ream\"", quantity: 2, unit_price }];
    client
        .create_order(
            reference,
            &NewOrder { reference, merchant_id: SHOP, total, items, return_url },
        )
        .await
}

/// Makes every call that the client has, in currencies with and without decimals.
async fn make_every_call() -> PayPal {
    let (paypal, client) = start().await;
    for price in ["12.50 USD", "1500 JPY", "3705 HUF"] {
        let (reference, half) =
            (format!("act_1_{}", &price[price.len() - 3..]), price.parse().unwrap());
        let id = create(&client, &reference, price).await.unwrap().id;
        let early = client.capture(&format!("{reference}-capture"), &id).await;
        assert_eq!(early, Err(Error::Refused { status: 422, issue: "ORDER_NOT_APPROVED".into() }));
        paypal.sim.approve(&id, BUYER).unwrap();
        let capture =
            client.capture(&format!("{reference}-capture"), &id).await.unwrap().captures.remove(0);
        assert_eq!(
            (capture.status, capture.amount),
            (CaptureStatus::Completed, Money::times(half, 2).unwrap())
        );
        let refund = client.create_refund(&reference, &capture.id, half, &reference).await.unwrap();
        assert_eq!((refund.status, refund.amount), (RefundStatus::Completed, Some(half)));
        assert_eq!((&refund.reference, &refund.capture_id), (&Some(reference), &Some(capture.id)));
        assert_eq!(client.refund(&refund.id).await.unwrap(), refund);
        assert_eq!(client.order(&id).await.unwrap().refunds, [refund]);
    }
    let balances = client.balances(Timestamp::now()).await.unwrap();
    assert_eq!(balances.account_id, SHOP);
    assert!(
        balances
            .available
            .contains(&format!("{} USD", paypal.sim.balance(SHOP, "USD")).parse().unwrap())
    );
    paypal
}

#[tokio::test]
async fn every_call_works_on_one_token() {
    assert_eq!(calls(&make_every_call().await, Call::Token), 1);
}

#[tokio::test]
#[ignore = "needs COUNTERFOIL_TEST_DATA"]
async fn every_request_and_reply_fits_paypals_schemas() {
    let exchanges = make_every_call().await.sim.exchanges();
    assert_eq!(exchanges.len(), 20);
    for exchange in &exchanges {
        check_request(exchange);
        check_reply(exchange);
    }
}

#[tokio::test]
async fn an_expired_token_is_renewed_once_for_all_calls() {
    let (paypal, client) = start().await;
    create(&client, "first", "1.00 USD").await.unwrap();
    paypal.advance_minutes(10 * 60);
    let references: Vec<_> = (0..16).map(|n| format!("later{n}")).collect();
    let created =
        join_all(references.iter().map(|reference| create(&client, reference, "1.00 USD"))).await;
    assert!(created.iter().all(Result::is_ok));
    assert_eq!((calls(&paypal, Call::Token), paypal.sim.counts().orders), (2, 17));
}

#[tokio::test]
async fn a_read_is_tried_again_and_a_write_is_not() {
    let (paypal, client) = start().await;
    paypal.sim.inject(Call::CreateOrder, Fault::LostReply, 1);
    assert!(matches!(create(&client, "once", "1.00 USD").await, Err(Error::Unanswered(_))));
    assert_eq!(calls(&paypal, Call::CreateOrder), 1);
    let order = create(&client, "once", "1.00 USD").await.unwrap();
    assert_eq!(paypal.sim.counts().orders, 1);
    paypal.sim.inject(Call::GetOrder, Fault::RateLimited, 2);
    assert_eq!(client.order(&order.id).await.unwrap().id, order.id);
}

#[tokio::test]
async fn a_wrong_secret_is_named() {
    let paypal = PayPal::start().await;
    assert_eq!(client(&paypal, "wrong").order("X").await, Err(Error::Credentials));
}
