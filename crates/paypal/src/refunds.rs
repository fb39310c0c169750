//! Refunds of captured payments.

use counterfoil_core::Money;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use crate::wire::{Amount, Breakdown, Link, amount};
use crate::{Client, Error};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "RawRefund")]
pub struct Refund {
    pub id: String,
    pub status: RefundStatus,
    /// Absent from a minimal reply.
    pub amount: Option<Money>,
    /// The part of the original fee that PayPal gives back.
    pub fee_returned: Option<Money>,
    pub capture_id: Option<String>,
    /// What was passed as `reference` when the refund was made.
    pub reference: Option<String>,
    pub updated: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum RefundStatus {
    Completed,
    #[serde(alias = "CANCELLED")]
    Failed,
    /// Also any status that we do not know, which is then read again until it is final.
    #[serde(other)]
    Pending,
}

impl Client {
    /// The amount is always sent: without one, PayPal refunds everything.
    pub async fn create_refund(
        &self,
        request_id: &str,
        capture_id: &str,
        value: Money,
        reference: &str,
    ) -> Result<Refund, Error> {
        let body = json!({ "amount": amount(value), "invoice_id": reference });
        self.post(&["v2", "payments", "captures", capture_id, "refund"], request_id, &body).await
    }

    pub async fn refund(&self, id: &str) -> Result<Refund, Error> {
        self.get(&["v2", "payments", "refunds", id], &[]).await
    }
}

#[derive(Deserialize)]
struct RawRefund {
    id: String,
    status: RefundStatus,
    amount: Option<Amount>,
    seller_payable_breakdown: Option<Breakdown>,
    invoice_id: Option<String>,
    #[serde(default)]
    links: Vec<Link>,
    create_time: Option<Timestamp>,
    update_time: Option<Timestamp>,
}

impl From<RawRefund> for Refund {
    fn from(raw: RawRefund) -> Self {
        let amount = raw.amount.map(|amount| amount.0);
        // Only the `up` link names the capture. Its host varies, so only the id is taken.
        let up = raw.links.iter().find(|link| link.rel == "up");
        Self {
            id: raw.id,
            status: raw.status,
            amount,
            fee_returned: raw.seller_payable_breakdown.zip(amount).map(|(b, gross)| b.fee(gross)),
            capture_id: up.and_then(|link| Some(link.href.rsplit_once("/captures/")?.1.into())),
            reference: raw.invoice_id,
            updated: raw.update_time.or(raw.create_time),
        }
    }
}
