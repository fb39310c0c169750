use counterfoil_simulator::{Counts, NewAccount, SetupError};
use jiff::{SignedDuration, Timestamp};

use crate::harness::*;

#[tokio::test]
async fn an_account_must_be_new_and_well_formed() {
    let paypal = PayPal::start().await;
    let open = |id, email, balances| {
        paypal.sim.open_account(NewAccount { id, name: "New Shop", email, balances }).map(drop)
    };
    let (id, email) = ("NEW2222222222", "new@example.com");
    assert_eq!(open("new", email, &[]), Err(SetupError::InvalidAccountId("new".into())));
    assert_eq!(open(id, "new", &[]), Err(SetupError::InvalidEmail("new".into())));
    assert_eq!(open(SHOP, email, &[]), Err(SetupError::DuplicateAccount(SHOP.into())));
    assert!(matches!(open(id, "SHOP@example.com", &[]), Err(SetupError::DuplicateAccount(_))));
    assert!(matches!(open(id, email, &[("JPY", "1.5")]), Err(SetupError::Refused { .. })));
    let twice = open(id, email, &[("USD", "1"), ("USD", "2")]);
    assert_eq!(twice, Err(SetupError::DuplicateCurrency("USD".into())));

    assert_eq!(open(id, email, &[("EUR", "-0.05")]), Ok(()));
    assert_eq!(paypal.sim.balance(email, "EUR"), "-0.05");
    assert_eq!(paypal.sim.balance(id, "USD"), "0.00");
}

#[tokio::test]
async fn a_refused_sale_leaves_nothing_behind() {
    let sim = PayPal::start().await.sim;
    assert_eq!(sim.sell(SHOP, SHOP, "USD", "1"), Err(SetupError::PayerIsPayee));
    assert_eq!(sim.sell(SHOP, "x", "USD", "1"), Err(SetupError::UnknownAccount("x".into())));
    let short = sim.sell(SHOP, OTHER, "USD", "1");
    assert!(matches!(short, Err(SetupError::Refused { issue: "INSTRUMENT_DECLINED", .. })));
    assert_eq!(sim.refund("x", "1"), Err(SetupError::UnknownCapture("x".into())));
    assert_eq!(sim.counts(), Counts::default());
}

#[tokio::test]
async fn balances_list_each_currency_of_the_caller() {
    let paypal = PayPal::start().await;
    let buyer = paypal.sign_in(BUYER).await;
    let all = buyer.get(BALANCES).await;
    assert_eq!(all.text("/account_id"), BUYER);
    assert_eq!(all.body["balances"][0]["available_balance"], usd("5000.00"));
    let primary = all.body["balances"].as_array().unwrap().iter().map(|row| &row["primary"]);
    assert_eq!(Vec::from_iter(primary), [true, false, false]);

    let yen = buyer.get(&format!("{BALANCES}?currency_code=JPY")).await;
    assert_eq!(yen.body["balances"].as_array().unwrap().len(), 1);
    assert_eq!(yen.text("/balances/0/total_balance/value"), "90000");
}

#[tokio::test]
async fn a_balance_at_a_time_includes_that_whole_second() {
    let paypal = PayPal::start().await;
    paypal.sale("10.00");
    paypal.advance_minutes(-600);
    let earlier = paypal.sale("86.99");
    paypal.advance_minutes(600);
    let shop = paypal.sign_in(SHOP).await;
    let capture = shop.get(&format!("/v2/payments/captures/{earlier}")).await;
    let sold_at: Timestamp = capture.text("/create_time").parse().unwrap();
    let at = async |time: Timestamp| shop.get(&format!("{BALANCES}?as_of_time={time}")).await;
    let total = "/balances/0/total_balance/value";

    assert_eq!(at(sold_at - SignedDuration::from_millis(1)).await.text(total), "100.00");
    assert_eq!(at(sold_at).await.text(total), "183.46");
    assert_eq!(at(sold_at).await.text("/as_of_time"), sold_at.to_string());
    let future = at(sold_at + SignedDuration::from_hours(1000)).await;
    assert_eq!(future.text(total), "192.62");
    assert_eq!(future.text("/as_of_time"), future.text("/last_refresh_time"));
}

#[tokio::test]
async fn a_time_must_be_rfc_3339_with_its_plus_escaped() {
    let paypal = PayPal::start().await;
    let shop = paypal.sign_in(SHOP).await;
    for (time, status) in [
        ("2025-01-01T00:00:00%2B01:00", 200),
        ("2025-01-01T00:00:00+01:00", 400),
        ("2025-01-01T00:00:00%2B0100", 400),
        ("2025-01-01T00:00Z", 400),
        ("2025-13-01T00:00:00Z", 400),
    ] {
        assert_eq!(
            shop.get(&format!("{BALANCES}?as_of_time={time}")).await.status,
            status,
            "{time}"
        );
    }
}
