//! A running simulator with three accounts, and a bare HTTP client for it.

use counterfoil_simulator::{Credentials, NewAccount, Simulator};
use jiff::SignedDuration;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

/// Opens with 100.00 USD.
pub const SHOP: &str = "SHP2222222222";
/// Opens with 5,000.00 USD, and some yen and forints.
pub const BUYER: &str = "BUYER22222222";
/// Opens with nothing.
pub const OTHER: &str = "THER222222222";

pub const ORDERS: &str = "/v2/checkout/orders";
pub const BALANCES: &str = "/v1/reporting/balances";

pub struct PayPal {
    pub sim: Simulator,
    /// Such as `http://127.0.0.1:4000`.
    pub url: String,
    /// Follows no redirect.
    pub http: reqwest::Client,
    credentials: [(&'static str, Credentials); 3],
}

impl PayPal {
    pub async fn start() -> Self {
        Self::seeded(1).await
    }

    pub async fn seeded(seed: u64) -> Self {
        // Fails only when another test has installed it already.
        #[allow(deprecated, reason = "ring lacks post-quantum TLS, and these tests use no TLS")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let sim = Simulator::new(seed);
        let open = |id, name, email, balances| {
            (id, sim.open_account(NewAccount { id, name, email, balances }).unwrap())
        };
        let wealth = [("USD", "5000.00"), ("JPY", "90000"), ("HUF", "90000")];
        let credentials = [
            open(SHOP, "Demo Shop", "shop@example.com", &[("USD", "100.00")]),
            open(BUYER, "Buyer", "buyer@example.com", &wealth),
            open(OTHER, "Other <Shop>", "other@example.com", &[]),
        ];
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, sim.router()).into_future());
        let http = reqwest::Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .tls_certs_only([])
            .build()
            .unwrap();
        Self { sim, url, http, credentials }
    }

    pub fn credentials(&self, account: &str) -> &Credentials {
        &self.credentials.iter().find(|(id, _)| *id == account).unwrap().1
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url))
    }

    pub fn token_request(&self, account: &str) -> RequestBuilder {
        let Credentials { client_id, client_secret } = self.credentials(account);
        self.request(Method::POST, "/v1/oauth2/token")
            .basic_auth(client_id, Some(client_secret))
            .form(&[("grant_type", "client_credentials")])
    }

    pub async fn sign_in(&self, account: &str) -> Caller<'_> {
        let token = send(self.token_request(account)).await.text("/access_token").into();
        Caller { paypal: self, token }
    }

    /// The id of the capture of a sale by the shop to the buyer.
    pub fn sale(&self, usd: &str) -> String {
        self.sim.sell(SHOP, BUYER, "USD", usd).unwrap().capture_id
    }

    pub fn advance_minutes(&self, minutes: i64) {
        self.sim.advance(SignedDuration::from_mins(minutes));
    }

    /// The dollars of the shop and of the buyer.
    pub fn dollars(&self) -> [String; 2] {
        [SHOP, BUYER].map(|account| self.sim.balance(account, "USD"))
    }
}

pub struct Caller<'a> {
    paypal: &'a PayPal,
    token: String,
}

impl Caller<'_> {
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.paypal.request(method, path).bearer_auth(&self.token)
    }

    /// Asks for the whole resource in reply.
    pub fn posting(&self, path: &str, body: &Value) -> RequestBuilder {
        self.request(Method::POST, path).header("Prefer", "return=representation").json(body)
    }

    pub async fn get(&self, path: &str) -> Reply {
        send(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: &Value) -> Reply {
        send(self.posting(path, body)).await
    }

    pub async fn post_once(&self, request_id: &str, path: &str, body: &Value) -> Reply {
        send(self.posting(path, body).header("PayPal-Request-Id", request_id)).await
    }

    pub async fn create(&self, order: &Value) -> String {
        self.post(ORDERS, order).await.text("/id").into()
    }

    /// Creates an order, which the buyer approves.
    pub async fn approved(&self, order: &Value) -> String {
        let id = self.create(order).await;
        self.paypal.sim.approve(&id, BUYER).unwrap();
        id
    }

    pub async fn order(&self, id: &str) -> Reply {
        self.get(&format!("{ORDERS}/{id}")).await
    }

    pub async fn capture(&self, order_id: &str) -> Reply {
        self.post(&capture_path(order_id), &json!({})).await
    }

    pub async fn refund(&self, capture_id: &str, dollars: &str) -> Reply {
        self.post(&refund_path(capture_id), &json!({ "amount": usd(dollars) })).await
    }
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    /// `Null` when the body is not JSON.
    pub body: Value,
}

impl Reply {
    #[track_caller]
    pub fn text(&self, pointer: &str) -> &str {
        let text = self.body.pointer(pointer).and_then(Value::as_str);
        text.unwrap_or_else(|| panic!("no text at {pointer} in {} {}", self.status, self.body))
    }

    /// Such as `201 CREATED` or `422 ORDER_NOT_APPROVED`.
    pub fn outcome(&self) -> String {
        let pointers = ["/details/0/issue", "/name", "/error", "/status"];
        let word = pointers.iter().find_map(|pointer| self.body.pointer(pointer)?.as_str());
        word.map_or(self.status.to_string(), |word| format!("{} {word}", self.status))
    }

    pub fn rels(&self) -> Vec<&str> {
        let links = self.body["links"].as_array().unwrap();
        links.iter().map(|link| link["rel"].as_str().unwrap()).collect()
    }

    pub fn keys(&self) -> Vec<&str> {
        let mut keys: Vec<_> = self.body.as_object().unwrap().keys().map(String::as_str).collect();
        keys.sort_unstable();
        keys
    }

    /// The capture within an order.
    pub fn capture(&self) -> Self {
        let body = self.body["purchase_units"][0]["payments"]["captures"][0].clone();
        Self { status: self.status, body }
    }
}

pub async fn send(request: RequestBuilder) -> Reply {
    try_send(request).await.unwrap()
}

pub async fn try_send(request: RequestBuilder) -> reqwest::Result<Reply> {
    let response = request.send().await?;
    let status = response.status().as_u16();
    Ok(Reply { status, body: serde_json::from_slice(&response.bytes().await?).unwrap_or_default() })
}

pub fn capture_path(order_id: &str) -> String {
    format!("{ORDERS}/{order_id}/capture")
}

pub fn refund_path(capture_id: &str) -> String {
    format!("/v2/payments/captures/{capture_id}/refund")
}

pub fn usd(value: &str) -> Value {
    money("USD", value)
}

pub fn money(currency: &str, value: &str) -> Value {
    json!({ "currency_code": currency, "value": value })
}

pub fn order(dollars: &str) -> Value {
    json!({ "intent": "CAPTURE", "purchase_units": [{ "amount": usd(dollars) }] })
}

/// Two mugs with tax, shipping and a discount: 25.00 USD.
pub fn cart() -> Value {
    json!({ "intent": "CAPTURE", "purchase_units": [{
        "reference_id": "first",
        "description": "Mugs",
        "invoice_id": "INV-1",
        "custom_id": "cart-1",
        "amount": { "currency_code": "USD", "value": "25.00", "breakdown": {
            "item_total": usd("20.00"),
            "tax_total": usd("2.00"),
            "shipping": usd("4.00"),
            "discount": usd("1.00"),
        }},
        "items": [{
            "name": "Mug, 12\" <b>",
            "sku": "MUG",
            "category": "PHYSICAL_GOODS",
            "quantity": "2",
            "unit_amount": usd("10.00"),
            "tax": usd("1.00"),
        }],
    }]})
}

/// Sets a field. A path without a leading `/` starts at the purchase unit.
pub fn with(mut order: Value, path: &str, value: impl Into<Value>) -> Value {
    let (mut place, path) = match path.strip_prefix('/') {
        Some(path) => (&mut order, path),
        None => (&mut order["purchase_units"][0], path),
    };
    for step in path.split('/') {
        place = match step.parse::<usize>() {
            Ok(index) => &mut place[index],
            Err(_) => &mut place[step],
        };
    }
    *place = value.into();
    order
}
