//! Orders and their captures.

use counterfoil_core::Money;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use crate::wire::{Amount, Breakdown, Link, amount};
use crate::{Client, Error, Refund};

pub struct NewOrder<'a> {
    /// Becomes the invoice id, which PayPal will not let be paid twice.
    pub reference: &'a str,
    pub merchant_id: &'a str,
    pub total: Money,
    pub items: Vec<NewItem<'a>>,
    /// Where PayPal sends the payer afterwards.
    pub return_url: &'a str,
}

pub struct NewItem<'a> {
    pub name: &'a str,
    pub quantity: i64,
    pub unit_price: Money,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "RawOrder")]
pub struct Order {
    pub id: String,
    pub status: OrderStatus,
    pub approve_url: Option<String>,
    pub payer_id: Option<String>,
    /// The amount and payee, when the order has exactly one purchase unit.
    pub total: Option<Money>,
    pub payee_id: Option<String>,
    pub captures: Vec<Capture>,
    pub refunds: Vec<Refund>,
}

/// A completed order may not be paid: only its capture says so.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum OrderStatus {
    Approved,
    Completed,
    Voided,
    #[default]
    #[serde(other)]
    Waiting,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Capture {
    pub id: String,
    pub status: CaptureStatus,
    pub amount: Money,
    /// A pending capture has none yet.
    pub fee: Option<Money>,
    pub updated: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum CaptureStatus {
    #[serde(alias = "PARTIALLY_REFUNDED")]
    Completed,
    Refunded,
    #[serde(alias = "DECLINED", alias = "DENIED")]
    Failed,
    /// Also any status that we do not know, which is then read again until it is final.
    #[serde(other)]
    Pending,
}

impl Client {
    pub async fn create_order(
        &self,
        request_id: &str,
        order: &NewOrder<'_>,
    ) -> Result<Order, Error> {
        let mut unit = json!({
            "invoice_id": order.reference,
            "payee": { "merchant_id": order.merchant_id },
            "amount": amount(order.total),
        });
        if !order.items.is_empty() {
            unit["amount"]["breakdown"] = json!({ "item_total": amount(order.total) });
            unit["items"] = order.items.iter().map(NewItem::to_json).collect();
        }
        let context = json!({ "user_action": "PAY_NOW", "return_url": order.return_url, "cancel_url": order.return_url });
        let body = json!({
            "intent": "CAPTURE",
            "purchase_units": [unit],
            "payment_source": { "paypal": { "experience_context": context } },
        });
        self.post(&["v2", "checkout", "orders"], request_id, &body).await
    }

    pub async fn order(&self, id: &str) -> Result<Order, Error> {
        self.get(&["v2", "checkout", "orders", id], &[]).await
    }

    pub async fn capture(&self, request_id: &str, order_id: &str) -> Result<Order, Error> {
        self.post(&["v2", "checkout", "orders", order_id, "capture"], request_id, &json!({})).await
    }
}

impl NewItem<'_> {
    fn to_json(&self) -> serde_json::Value {
        let Self { name, quantity, unit_price } = *self;
        json!({ "name": name, "quantity": quantity.to_string(), "unit_amount": amount(unit_price) })
    }
}

#[derive(Deserialize)]
struct RawOrder {
    id: String,
    #[serde(default)]
    status: OrderStatus,
    #[serde(default)]
    links: Vec<Link>,
    #[serde(default)]
    purchase_units: Vec<RawUnit>,
    payer: Option<RawAccount>,
    payment_source: Option<RawSource>,
}

#[derive(Deserialize)]
struct RawSource {
    paypal: Option<RawAccount>,
}

#[derive(Deserialize)]
struct RawAccount {
    payer_id: Option<String>,
    account_id: Option<String>,
    merchant_id: Option<String>,
}

impl RawAccount {
    fn id(&self) -> Option<String> {
        self.payer_id.as_ref().or(self.account_id.as_ref()).or(self.merchant_id.as_ref()).cloned()
    }
}

#[derive(Deserialize)]
struct RawUnit {
    amount: Option<Amount>,
    payee: Option<RawAccount>,
    #[serde(default)]
    payments: RawPayments,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawPayments {
    captures: Vec<RawCapture>,
    refunds: Vec<Refund>,
}

#[derive(Deserialize)]
struct RawCapture {
    id: String,
    status: CaptureStatus,
    amount: Amount,
    seller_receivable_breakdown: Option<Breakdown>,
    create_time: Option<Timestamp>,
    update_time: Option<Timestamp>,
}

impl From<RawOrder> for Order {
    fn from(raw: RawOrder) -> Self {
        let only = raw.purchase_units.first().filter(|_| raw.purchase_units.len() == 1);
        let wallet = raw.payment_source.and_then(|source| source.paypal);
        let approve =
            raw.links.into_iter().find(|link| matches!(&*link.rel, "approve" | "payer-action"));
        let mut order = Self {
            id: raw.id,
            status: raw.status,
            approve_url: approve.map(|link| link.href),
            payer_id: raw.payer.iter().chain(&wallet).find_map(RawAccount::id),
            total: only.and_then(|unit| unit.amount).map(|amount| amount.0),
            payee_id: only.and_then(|unit| unit.payee.as_ref()?.id()),
            captures: Vec::new(),
            refunds: Vec::new(),
        };
        for RawUnit { payments, .. } in raw.purchase_units {
            order.refunds.extend(payments.refunds);
            order.captures.extend(payments.captures.into_iter().map(|raw| Capture {
                id: raw.id,
                status: raw.status,
                amount: raw.amount.0,
                fee: raw.seller_receivable_breakdown.map(|breakdown| breakdown.fee(raw.amount.0)),
                updated: raw.update_time.or(raw.create_time),
            }));
        }
        order
    }
}
