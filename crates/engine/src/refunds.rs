//! An agent's request to refund, and what PayPal says of the payment that it names.

use counterfoil_core::{Action, Capture, CaptureFact, Money, Refund};
use counterfoil_log::Fields;
use counterfoil_paypal::{CaptureStatus, Order, RefundStatus};
use futures_util::future::join_all;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::proposals::{Proposed, amount, identifier};
use crate::{Answer, Caller, Engine, Result};

#[derive(Debug, Deserialize, ToSchema)]
pub struct RefundRequest {
    /// PayPal's id of a payment in one of the session's orders.
    pub capture_id: String,
    #[schema(example = "12.50")]
    pub amount: String,
    #[schema(example = "USD")]
    pub currency: String,
}

/// The result of looking for a capture at PayPal.
pub(crate) enum Lookup {
    Unread,
    Absent,
    Found(Box<Order>),
}

impl Engine {
    pub async fn refund(
        &self,
        caller: &Caller,
        key: &str,
        request: RefundRequest,
    ) -> Result<Answer> {
        let proposed = amount("amount", &request.amount, &request.currency).map(|amount| {
            let (capture_id, fields) = identifier(&request.capture_id, Fields::none());
            let action = Action::Refund(Refund { capture_id, amount });
            Proposed { action, fields, words: vec![request.capture_id] }
        });
        self.propose(caller.grant()?, key, proposed).await
    }

    /// Reads the orders that the backend named. The agent's own text is never sent to PayPal.
    pub(crate) async fn find_capture(&self, orders: &[String], refund: &Refund) -> Result<Lookup> {
        let Some(capture_id) = &refund.capture_id else { return Ok(Lookup::Absent) };
        let paypal = self.paypal().await?;
        let mut failure = None;
        for read in join_all(orders.iter().map(|id| paypal.order(id))).await {
            match read {
                Ok(order) if order.captures.iter().any(|capture| capture.id == *capture_id) => {
                    return Ok(Lookup::Found(order.into()));
                }
                Err(error) if !error.is_not_found() => failure = Some(error),
                _ => {}
            }
        }
        failure.map_or(Ok(Lookup::Absent), |error| Err(error.into()))
    }
}

/// What remains of a capture after the refunds that `is_ours` does not claim.
///
/// Ours are counted from the store instead, which cannot be stale under the tenant's lock.
pub(crate) fn capture_fact(
    order: &Order,
    capture_id: &str,
    mut is_ours: impl FnMut(&counterfoil_paypal::Refund) -> Result<bool>,
) -> Result<CaptureFact> {
    let Some(capture) = order.captures.iter().find(|capture| capture.id == capture_id) else {
        return Ok(CaptureFact::NotInSession);
    };
    let mut refundable = Some(capture.amount);
    for refund in &order.refunds {
        // A refund that does not say which capture it is of counts against each.
        let of_this = refund.capture_id.as_deref().is_none_or(|id| id == capture_id);
        if of_this && refund.status != RefundStatus::Failed && !is_ours(refund)? {
            refundable =
                refundable.zip(refund.amount).and_then(|(left, paid)| left.minus(paid).ok());
        }
    }
    if capture.status == CaptureStatus::Refunded {
        refundable = Some(Money::zero(capture.amount.currency()));
    }
    let completed = matches!(capture.status, CaptureStatus::Completed | CaptureStatus::Refunded);
    Ok(refundable.map_or(CaptureFact::Unread, |refundable| {
        CaptureFact::Found(Capture { order_id: order.id.clone(), completed, refundable })
    }))
}
