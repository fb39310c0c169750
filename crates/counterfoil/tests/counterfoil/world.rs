//! A gateway and a simulated PayPal in this process, under clocks that a test can move.

use axum::Router;
use counterfoil_books::read::DateOrder;
use counterfoil_engine::{Caller, Clock, Engine, ExportFile, ImportReport, MasterKey, Options};
use counterfoil_paypal::{Client, Config};
use counterfoil_simulator::{Credentials, NewAccount, Sale, Simulator};
use counterfoil_store::Location;
use jiff::SignedDuration;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::task::block_in_place;

use crate::databases::Database;
use crate::process::{Api, Folder, Reply, SUPPLIER, basket_at, send, text};

/// The tenant's own account, which opens with 1,000.00 USD.
pub const SHOP: &str = "SHP2222222222";
pub const CUSTOMER: &str = "CUSTMER222222";

pub struct PayPal {
    pub sim: Simulator,
    pub url: String,
    pub credentials: Credentials,
}

impl PayPal {
    pub async fn start() -> Self {
        let sim = Simulator::new(1);
        let open = |id, email, balances| {
            sim.open_account(NewAccount { id, name: id, email, balances }).unwrap()
        };
        let credentials = open(SHOP, "shop@example.com", &[("USD", "1000.00")]);
        open(SUPPLIER, "supplier@example.com", &[]);
        open(CUSTOMER, "customer@example.com", &[("USD", "90000.00"), ("EUR", "900.00")]);
        Self { url: serve(sim.router()).await, sim, credentials }
    }

    pub fn sale(&self, usd: &str) -> Sale {
        self.sim.sell(SHOP, CUSTOMER, "USD", usd).unwrap()
    }

    /// Points the binary at this PayPal.
    pub fn connect(&self, folder: &mut Folder) {
        folder.env.extend([
            ("COUNTERFOIL_PAYPAL_URL", self.url.clone()),
            ("COUNTERFOIL_PAYPAL_CLIENT_ID", self.credentials.client_id.clone()),
            ("COUNTERFOIL_PAYPAL_CLIENT_SECRET", self.credentials.client_secret.clone()),
        ]);
    }
}

async fn serve(router: Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    url
}

/// A data folder for the binary, on this database.
pub fn folder(database: &Database) -> Folder {
    let url = match &database.location {
        Location::Sqlite(_) => None,
        Location::Postgres(url) => Some(url.clone()),
    };
    Folder::at(database.folder.path().into(), url)
}

/// No background job runs by itself here: [`World::wait`] runs them.
pub struct World {
    pub api: Api,
    pub engine: Engine,
    pub paypal: PayPal,
    pub sim: Simulator,
    clock: Clock,
    database: Database,
}

const PUBLIC_URL: &str = "https://gateway.example.com";

impl World {
    pub async fn start(database: Database) -> Self {
        let (paypal, clock) = (PayPal::start().await, Clock::default());
        let (engine, mut api) = node(&database, &paypal, &clock).await;
        api.admin_key = engine.issue_owner_key().await.unwrap();
        Self { api, engine, sim: paypal.sim.clone(), paypal, clock, database }
    }

    /// The API of a second gateway on the same database.
    pub async fn other_node(&self) -> Api {
        self.node_with(self.paypal.credentials.clone()).await
    }

    /// The API of a gateway on the same database with other credentials.
    pub async fn node_with(&self, credentials: Credentials) -> Api {
        let paypal = PayPal { sim: self.sim.clone(), url: self.paypal.url.clone(), credentials };
        Api {
            admin_key: self.api.admin_key.clone(),
            ..node(&self.database, &paypal, &self.clock).await.1
        }
    }

    /// Imports the shop's Activity Download as it stands.
    pub fn import_activity(&self) -> ImportReport {
        let csv = self.sim.activity_csv(SHOP).into();
        let file = ExportFile::read("Download.csv", csv, Some(DateOrder::MonthFirst)).unwrap();
        block_in_place(|| self.engine.import(&Caller::operator(), &file)).unwrap()
    }

    /// Lets `count` retries or polls fall due, one after another.
    pub async fn retries(&self, count: usize) {
        for _ in 0..count {
            self.wait("10m").await;
        }
    }

    /// Lets time pass with the gateway stopped.
    pub fn jump(&self, duration: &str) {
        let duration: SignedDuration = duration.parse().unwrap();
        self.clock.advance(duration);
        self.sim.advance(duration);
    }

    /// Lets time pass, and then does what has fallen due.
    pub async fn wait(&self, duration: &str) {
        self.jump(duration);
        self.engine.catch_up().await.unwrap();
    }

    pub async fn buy(&self, agent: &str, price: &str) -> Value {
        self.api.propose("/v1/purchases", agent, &new_key(), &basket(price)).await.ok()
    }

    /// The payer approves the link, and the gateway notices. Returns the action.
    pub async fn pay(&self, purchase: &Value, payer: &str) -> Value {
        self.sim.approve(&text(&purchase["order_id"]), payer).unwrap();
        self.wait("1m").await;
        self.action(purchase).await
    }

    /// A sale, and the token of a session over it.
    pub async fn customer(&self, usd: &str) -> (Sale, String) {
        let sale = self.paypal.sale(usd);
        let session = self.api.session(&[&sale.order_id]).await;
        (sale, session)
    }

    pub async fn refund(&self, session: &str, sale: &Sale, amount: &str) -> Value {
        self.api.propose("/v1/refunds", session, &new_key(), &refund(sale, amount)).await.ok()
    }

    pub async fn action(&self, answer: &Value) -> Value {
        self.api.admin_get(&format!("/v1/actions/{}", text(&answer["id"]))).await
    }

    pub async fn state(&self, answer: &Value) -> String {
        text(&self.action(answer).await["state"])
    }

    pub async fn rule(&self, review: &Value, verb: &str) -> Reply {
        self.api
            .post(&format!("/v1/reviews/{}/{verb}", text(review)), &self.api.admin_key, &json!({}))
            .await
    }

    pub async fn open_reviews(&self) -> Vec<Value> {
        serde_json::from_value(self.api.admin_get("/v1/reviews").await["items"].take()).unwrap()
    }

    /// The bodies of a case's entries, oldest first.
    pub async fn entries(&self, case: &Value) -> Vec<Value> {
        let page = self.api.admin_get(&format!("/v1/cases/{case}/entries")).await;
        let items = page["items"].as_array().unwrap().iter().rev();
        items.map(|entry| serde_json::from_str(&text(&entry["body"])).unwrap()).collect()
    }

    /// The shop's available dollars in the books, once the log has verified.
    pub async fn books(&self) -> Value {
        assert_eq!(self.api.admin_get("/v1/audit/verify").await["ok"], true);
        self.jump("2s");
        let mut report = self.api.admin_get("/v1/reports/reconciliation").await;
        let usd = report["currencies"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .find(|tie| tie["currency"] == "USD");
        usd.unwrap().take()
    }

    /// Fixes the opening balance, so that a later tie means something.
    pub async fn open_books(&self) {
        assert_eq!(self.books().await["difference"], "0.00");
    }

    pub async fn assert_tied(&self) {
        let books = self.books().await;
        assert_eq!(
            (text(&books["available"]), &books["difference"]),
            (self.sim.balance(SHOP, "USD"), &json!("0.00"))
        );
    }
}

async fn node(database: &Database, paypal: &PayPal, clock: &Clock) -> (Engine, Api) {
    let Credentials { client_id, client_secret } = &paypal.credentials;
    let config = Config {
        url: paypal.url.clone(),
        client_id: client_id.clone(),
        client_secret: client_secret.clone().into(),
    };
    let options = Options {
        location: database.location.clone(),
        master_key: MasterKey::new([3; 32]),
        public_url: PUBLIC_URL.into(),
        paypal: Some(Client::new(config).unwrap()),
        clock: clock.clone(),
        create: true,
    };
    let engine = block_in_place(|| Engine::open(options)).unwrap();
    let api = Api::new(&serve(counterfoil_server::router(engine.clone())).await, "");
    (engine, Api { public_url: PUBLIC_URL.into(), ..api })
}

/// Approves a policy whose USD refunds have these limits.
pub async fn set_caps(api: &Api, caps: &str) {
    let text = format!(
        "[roles.refunds]\ntools = [\"create_refund\"]\n[refunds.USD]\n{}",
        caps.replace(", ", "\n")
    );
    send(api.request(Method::PUT, "/v1/policy", &api.admin_key).json(&json!({ "text": text })))
        .await
        .unwrap()
        .ok();
}

pub const NO_APPROVAL: &str = "per_action = '100.00', approval_above = '1000.00'";

pub fn new_key() -> String {
    format!("{:x}", rand::random::<u128>())
}

pub fn basket(price: &str) -> Value {
    basket_at(SUPPLIER, price)
}

pub fn refund(sale: &Sale, amount: &str) -> Value {
    json!({ "capture_id": sale.capture_id, "amount": amount, "currency": "USD" })
}

/// An answer in short: `deny budget_exceeded (denied)`.
pub fn brief(answer: &Value) -> String {
    let codes =
        answer["reasons"].as_array().unwrap().iter().map(|why| format!(" {}", text(&why["code"])));
    format!(
        "{}{} ({})",
        text(&answer["verdict"]),
        codes.collect::<String>(),
        text(&answer["state"])
    )
}

/// A refusal in short: `422 invalid_amount`.
pub fn problem(reply: &Reply) -> String {
    format!(
        "{} {}",
        reply.status,
        reply.body["code"].as_str().unwrap_or_else(|| panic!("{reply:?}"))
    )
}

pub async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    for _ in 0..2400 {
        if holds().await {
            return;
        }
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
    }
    panic!("it never happened");
}
