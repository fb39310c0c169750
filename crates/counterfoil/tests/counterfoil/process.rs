//! The built binary and its API, used as a user would use them.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};

use counterfoil_core::mandate::{Jwk, sign};
use jiff::Timestamp;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

pub const BINARY: &str = env!("CARGO_BIN_EXE_counterfoil");
pub const SUPPLIER: &str = "7XK2M9QW4RTLA";

/// A data folder, and the only environment that the binary is given.
#[derive(Clone)]
pub struct Folder {
    pub path: PathBuf,
    pub env: Vec<(&'static str, String)>,
}

/// Dropping it is `kill -9`.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Folder {
    pub fn at(path: PathBuf, database_url: Option<String>) -> Self {
        Self {
            path,
            env: database_url.map(|url| ("COUNTERFOIL_DATABASE_URL", url)).into_iter().collect(),
        }
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command.env_clear().envs(self.env.clone()).env("COUNTERFOIL_DATA", &self.path).args(args);
        command
    }

    pub fn run(&self, args: &[&str]) -> Output {
        self.command(args).output().unwrap()
    }

    pub fn stdout(&self, args: &[&str]) -> String {
        let output = self.run(args);
        assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.stdout(&[args, &["--json"]].concat())).unwrap()
    }

    /// The message of a command that must exit 1 and print no result.
    pub fn refusal(&self, args: &[&str]) -> String {
        let output = self.run(args);
        assert_eq!(
            (output.status.code(), &output.stdout[..]),
            (Some(1), &[][..]),
            "{args:?}: {output:?}"
        );
        String::from_utf8(output.stderr).unwrap()
    }

    pub fn init(&self) -> String {
        text(&self.json(&["init"])["admin_key"])
    }

    /// Starts a command that keeps serving, and returns its first line.
    pub fn start(&self, args: &[&str]) -> (Running, Value) {
        let mut running =
            Running(self.command(args).arg("--json").stdout(Stdio::piped()).spawn().unwrap());
        let mut line = String::new();
        BufReader::new(running.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        (running, serde_json::from_str(&line).unwrap())
    }

    pub fn serve(&self, listen: &str, admin_key: &str) -> (Running, Api) {
        let (running, ready) = self.start(&["serve", "--listen", listen]);
        (running, Api::new(&text(&ready["url"]), admin_key))
    }
}

#[derive(Clone)]
pub struct Api {
    pub url: String,
    /// What mandates name.
    pub public_url: String,
    pub admin_key: String,
    pub http: reqwest::Client,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub body: Value,
}

impl Reply {
    #[track_caller]
    pub fn ok(self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        self.body
    }
}

impl Api {
    pub fn new(url: &str, admin_key: &str) -> Self {
        #[expect(deprecated, reason = "reqwest wants a provider even for plain HTTP")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Self { url: url.into(), public_url: url.into(), admin_key: admin_key.into(), http }
    }

    pub fn request(&self, method: Method, path: &str, token: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).bearer_auth(token)
    }

    pub async fn get(&self, path: &str, token: &str) -> Reply {
        send(self.request(Method::GET, path, token)).await.unwrap()
    }

    pub async fn post(&self, path: &str, token: &str, body: &Value) -> Reply {
        send(self.request(Method::POST, path, token).json(body)).await.unwrap()
    }

    pub async fn admin_get(&self, path: &str) -> Value {
        self.get(path, &self.admin_key).await.ok()
    }

    pub async fn admin_post(&self, path: &str, body: Value) -> Value {
        self.post(path, &self.admin_key, &body).await.ok()
    }

    pub fn proposal(&self, path: &str, token: &str, key: &str, body: &Value) -> RequestBuilder {
        self.request(Method::POST, path, token).header("Idempotency-Key", key).json(body)
    }

    pub async fn propose(&self, path: &str, token: &str, key: &str, body: &Value) -> Reply {
        send(self.proposal(path, token, key, body)).await.unwrap()
    }

    /// Signs the usual terms, as changed by `changes`, with a key that the gateway then trusts.
    pub async fn signed(&self, changes: Value) -> String {
        let key = Jwk::from_seed([7; 32]);
        self.admin_post("/v1/signers", json!({ "name": "owner", "jwk": key.public() })).await;
        let terms = serde_json::from_value(terms(changes)).unwrap();
        sign(&terms, &key, &self.public_url, Timestamp::now(), rand::random()).unwrap()
    }

    /// The agent's token for a new mandate.
    pub async fn agent(&self, changes: Value) -> String {
        let mandate = self.signed(changes).await;
        text(&self.admin_post("/v1/mandates", json!({ "mandate": mandate })).await["agent_token"])
    }

    /// The agent's token for a new session of a signed-in customer.
    pub async fn session(&self, orders: &[&str]) -> String {
        text(&self.admin_post("/v1/sessions", session("refunds", true, orders)).await["token"])
    }
}

pub async fn send(request: RequestBuilder) -> reqwest::Result<Reply> {
    let response = request.send().await?;
    Ok(Reply { status: response.status().as_u16(), body: response.json().await? })
}

pub fn terms(changes: Value) -> Value {
    let mut terms = json!({
        "currency": "USD", "budget": "200.00", "per_order": "50.00", "max_orders": 100,
        "approval_above": "40.00", "expires": "2100-01-01T00:00:00Z",
        "merchants": [{ "id": SUPPLIER, "name": "Acme Office" }],
    });
    terms.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    terms
}

pub fn session(role: &str, verified: bool, orders: &[&str]) -> Value {
    json!({
        "agent": { "name": "support", "role": role, "model": "none", "prompt_sha256": "00" },
        "customer": { "email": "customer@example.com", "verified": verified },
        "orders": orders,
    })
}

pub fn basket_at(merchant: &str, price: &str) -> Value {
    let items = [json!({ "name": "Printer paper", "quantity": 1, "unit_price": price })];
    json!({ "merchant": merchant, "currency": "USD", "total": price, "items": items })
}

#[track_caller]
pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string")).into()
}
