//! The demo's day of work. Agents use the public API, and each step is told from what came back.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use counterfoil_books::read::DateOrder;
use counterfoil_core::mandate::{Jwk, sign};
use counterfoil_engine::{Caller, Engine, ExportFile};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::shop::{CUSTOMER_EMAIL, SHOP, SUPPLIER, Shop};
use crate::commands::books::reconciliation_text;

pub struct Told {
    pub steps: Vec<String>,
    pub agent_token: String,
    pub session_token: String,
}

struct Story<'a> {
    http: reqwest::Client,
    url: &'a str,
    admin_key: &'a str,
    shop: &'a Shop,
    steps: Vec<String>,
}

pub async fn tell(
    engine: &Engine,
    shop: &Shop,
    url: &str,
    public_url: &str,
    admin_key: &str,
) -> Result<Told> {
    // The public URL need not be on loopback, so no redirect to it is followed.
    let http = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .no_proxy()
        .tls_certs_only([])
        .build()?;
    let mut story = Story { http, url, admin_key, shop, steps: Vec::new() };
    let agent_token = story.mandate(public_url).await?;
    story.allowed_purchase(&agent_token).await?;
    story.denied_purchase(&agent_token).await?;
    let session_token = story.refund().await?;
    story.books(engine).await?;
    story.audit().await?;
    Ok(Told { steps: story.steps, agent_token, session_token })
}

pub fn basket(name: &str, quantity: u32, unit_price: &str, total: &str) -> Value {
    let item = json!({ "name": name, "quantity": quantity, "unit_price": unit_price });
    json!({ "merchant": SUPPLIER, "currency": "USD", "total": total, "items": [item] })
}

impl Story<'_> {
    async fn mandate(&mut self, gateway: &str) -> Result<String> {
        let (key, now) = (Jwk::from_seed(rand::random()), Timestamp::now());
        let terms = serde_json::from_value(json!({
            "currency": "USD", "budget": "200.00", "per_order": "50.00", "max_orders": 10,
            "approval_above": "40.00", "expires": now + SignedDuration::from_hours(30 * 24),
            "merchants": [{ "id": SUPPLIER, "name": "Acme Office" }],
        }))?;
        let mandate = sign(&terms, &key, gateway, now, rand::random())?;
        self.post("/v1/signers", self.admin_key, json!({ "name": "owner", "jwk": key.public() }))
            .await?;
        let registered =
            self.post("/v1/mandates", self.admin_key, json!({ "mandate": mandate })).await?;
        let (budget, cap) = (terms.budget, terms.per_order);
        self.steps.push(format!(
            "The owner signs a mandate: {budget} USD at Acme Office, at most {cap} an order."
        ));
        text(&registered, "agent_token")
    }

    async fn allowed_purchase(&mut self, agent: &str) -> Result<()> {
        let allowed =
            self.post("/v1/purchases", agent, basket("Printer paper", 4, "6.25", "25.00")).await?;
        // The payer submits the approval page's form, and is sent back to the gateway.
        self.http.post(text(&allowed, "approve_url")?).form(&[("payer", SHOP)]).send().await?;
        self.http
            .get(format!("{}/v1/purchases/{}/return", self.url, text(&allowed, "id")?))
            .send()
            .await?;
        let paid = self.completed(&allowed).await?;
        self.steps.push(format!(
            "The agent buys paper for 25.00 USD: {}.\nThe payer approves PayPal's link, the mandate is \
             checked again, and the purchase is {}.",
            verdict(&allowed, "allow")?,
            text(&paid, "state")?,
        ));
        Ok(())
    }

    async fn denied_purchase(&mut self, agent: &str) -> Result<()> {
        let before = self.shop.paypal.counts().orders;
        let denied = self
            .post("/v1/purchases", agent, basket("Espresso machine", 1, "180.00", "180.00"))
            .await?;
        self.steps.push(format!(
            "The agent tries an espresso machine for 180.00 USD: {}\nOrders that reached PayPal: {}.",
            verdict(&denied, "deny")?,
            self.shop.paypal.counts().orders - before,
        ));
        Ok(())
    }

    async fn refund(&mut self) -> Result<String> {
        let sale = &self.shop.sale;
        let session = json!({
            "agent": { "name": "support", "role": "refunds" },
            "customer": { "email": CUSTOMER_EMAIL, "verified": true },
            "orders": [sale.order_id],
        });
        let token = text(&self.post("/v1/sessions", self.admin_key, session).await?, "token")?;
        let refund = json!({ "capture_id": sale.capture_id, "amount": "20.00", "currency": "USD" });
        let held = self.post("/v1/refunds", &token, refund).await?;
        let (review, waiting) = (text(&held, "review")?, self.shop.paypal.counts().refunds);
        self.post(&format!("/v1/reviews/{review}/approve"), self.admin_key, json!({})).await?;
        let paid = self.completed(&held).await?;
        self.steps.push(format!(
            "A support agent proposes a refund of 20.00 USD: {}\nRefunds at PayPal while it waits: {waiting}. \
             The owner approves {review}, and PayPal pays refund {}.",
            verdict(&held, "needs_approval")?,
            text(&paid, "refund_id")?,
        ));
        Ok(token)
    }

    async fn books(&mut self, engine: &Engine) -> Result<()> {
        let (csv, owner) = (self.shop.paypal.activity_csv(SHOP), Caller::operator());
        let file = ExportFile::read("Download.csv", csv.into(), Some(DateOrder::MonthFirst))?;
        let import = tokio::task::block_in_place(|| engine.import(&owner, &file))?;
        let report = engine.reconciliation(&owner).await?;
        self.steps.push(format!(
            "The bookkeeper imports PayPal's Activity Download. Of its {} rows, the gateway had already \
             booked {}.\n{}",
            import.rows,
            import.duplicates,
            reconciliation_text(&report),
        ));
        Ok(())
    }

    async fn audit(&mut self) -> Result<()> {
        let audit = self.get("/v1/audit/verify").await?;
        ensure!(audit["ok"] == true, "the log does not verify: {audit}");
        let (entries, journals) = (&audit["entries"], &audit["journals"]);
        self.steps.push(format!(
            "The log verifies: {entries} entries and {journals} journals under a signed checkpoint."
        ));
        Ok(())
    }

    async fn completed(&self, action: &Value) -> Result<Value> {
        let path = format!("/v1/actions/{}", text(action, "id")?);
        for _ in 0..200 {
            let now = self.get(&path).await?;
            if now["state"] == "completed" {
                return Ok(now);
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        anyhow::bail!("the action did not complete: {}", self.get(&path).await?)
    }

    async fn get(&self, path: &str) -> Result<Value> {
        answer(self.http.get(format!("{}{path}", self.url)).bearer_auth(self.admin_key)).await
    }

    async fn post(&self, path: &str, token: &str, body: Value) -> Result<Value> {
        let request = self.http.post(format!("{}{path}", self.url)).bearer_auth(token);
        answer(request.header("Idempotency-Key", format!("demo-{}", self.steps.len())).json(&body))
            .await
    }
}

async fn answer(request: reqwest::RequestBuilder) -> Result<Value> {
    let response = request.send().await?;
    let (status, body) = (response.status(), response.json::<Value>().await?);
    ensure!(status.is_success(), "the gateway answered {body}");
    Ok(body)
}

fn text(value: &Value, field: &str) -> Result<String> {
    Ok(value[field].as_str().with_context(|| format!("no {field} in {value}"))?.into())
}

/// The verdict, with a line for each of its reasons.
fn verdict(answer: &Value, expected: &str) -> Result<String> {
    ensure!(
        answer["verdict"] == expected,
        "expected {expected}, and the gateway answered {answer}"
    );
    let mut reasons = answer["reasons"].as_array().into_iter().flatten();
    reasons.try_fold(expected.to_owned(), |lines, why| {
        Ok(format!("{lines}\n  {}: {}", text(why, "code")?, text(why, "message")?))
    })
}
