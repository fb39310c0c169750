use reqwest::{Method, Response};

use crate::harness::*;

async fn visit(paypal: &PayPal, method: Method, id: &str, form: &[(&str, &str)]) -> Response {
    let request = paypal.request(method, &format!("/checkoutnow?token={id}"));
    if form.is_empty() { request } else { request.form(form) }.send().await.unwrap()
}

#[tokio::test]
async fn the_page_shows_the_order_and_escapes_every_text() {
    let paypal = PayPal::start().await;
    let other = paypal.sign_in(OTHER).await;
    let id = other.create(&with(cart(), "description", "<i>&'")).await;
    let page = visit(&paypal, Method::GET, &id, &[]).await.text().await.unwrap();
    for shown in [
        "Pay Other &lt;Shop&gt;",
        "2 × Mug, 12&quot; &lt;b&gt;",
        "&lt;i&gt;&amp;&#39;",
        "25.00 USD",
        SHOP,
        BUYER,
    ] {
        assert!(page.contains(shown), "{shown} is not in {page}");
    }
    for hidden in ["<Shop>", "<b>", "<i>", OTHER] {
        assert!(!page.contains(hidden), "{hidden} is in {page}");
    }
    assert_eq!(other.order(&id).await.text("/status"), "CREATED");
}

#[tokio::test]
async fn approval_returns_the_buyer_to_the_shop() {
    let paypal = PayPal::start().await;
    let shop = paypal.sign_in(SHOP).await;
    for context in ["/application_context", "/payment_source/paypal/experience_context"] {
        let body = with(cart(), &format!("{context}/return_url"), "https://example.com/r?a=1#top");
        let id = shop.create(&body).await;
        let response = visit(&paypal, Method::POST, &id, &[("payer", OTHER)]).await;
        assert_eq!(response.status(), 303);
        let back = format!("https://example.com/r?a=1&token={id}&PayerID={OTHER}#top");
        assert_eq!(response.headers()["location"], back);
        assert_eq!(shop.order(&id).await.text("/payer/payer_id"), OTHER);
    }
}

#[tokio::test]
async fn without_a_choice_the_first_other_account_pays() {
    let paypal = PayPal::start().await;
    let shop = paypal.sign_in(SHOP).await;
    let id = shop.create(&cart()).await;
    let done = visit(&paypal, Method::POST, &id, &[]).await.text().await.unwrap();
    assert!(done.contains("<h1>Approved</h1>"));
    assert_eq!(shop.order(&id).await.text("/payer/payer_id"), BUYER);
}

#[tokio::test]
async fn the_page_refuses_what_cannot_be_approved() {
    let paypal = PayPal::start().await;
    let shop = paypal.sign_in(SHOP).await;
    let open = shop.create(&cart()).await;
    let paid = paypal.sim.sell(SHOP, BUYER, "USD", "1.00").unwrap().order_id;
    for (id, payer, status) in
        [(&*open, SHOP, 422), (&open, "<b>", 422), (&paid, OTHER, 422), ("NONE", BUYER, 404)]
    {
        let response = visit(&paypal, Method::POST, id, &[("payer", payer)]).await;
        assert_eq!(response.status(), status, "{payer}");
        assert!(!response.text().await.unwrap().contains("<b>"));
    }
    assert_eq!(shop.order(&open).await.text("/status"), "CREATED");
    assert_eq!(shop.order(&paid).await.text("/payer/payer_id"), BUYER);
    assert!(!visit(&paypal, Method::GET, &paid, &[]).await.text().await.unwrap().contains("<form"));
}
