//! Asking PayPal to take one step, and saying what its answer means. Nothing is stored here.

use counterfoil_core::{Action, Money, Purchase};
use counterfoil_paypal::{
    self as paypal, CaptureStatus, NewItem, NewOrder, Order, OrderStatus, Refund, RefundStatus,
};
use counterfoil_store::rows::{Outbox, Paid, Step};
use jiff::{SignedDuration, Timestamp};

use super::APPROVAL_WINDOW;
use crate::actions::Proposal;
use crate::guard::Limits;
use crate::{Engine, Error, Result};

/// PayPal remembers a capture's request id for 6 hours and a refund's for 45 days. Past these
/// margins a repeat could pay again, so we only read.
const RESEND_CAPTURE_FOR: SignedDuration = SignedDuration::from_mins(5 * 60 + 30);
const RESEND_REFUND_FOR: SignedDuration = SignedDuration::from_hours(44 * 24);

/// By this attempt, the previous one is over two minutes old and has had its effect, if any.
const SETTLED_ATTEMPT: u64 = 8;

/// Refusals that say that another attempt has paid, or is paying.
const SIGNS_OF_PAYMENT: [&str; 3] =
    ["ORDER_ALREADY_CAPTURED", "ORDER_COMPLETION_IN_PROGRESS", "DUPLICATE_INVOICE_ID"];

pub enum News {
    /// PayPal may or may not have acted.
    Nothing,
    /// PayPal answered, and nothing has changed.
    Unchanged,
    OrderCreated {
        order_id: String,
        approve_url: String,
    },
    PayerApproved {
        order_id: String,
    },
    CapturePending {
        order_id: String,
        capture_id: String,
    },
    Paid(Paid),
    RefundPending {
        refund_id: String,
    },
    Refunded {
        refund_id: String,
        amount: Money,
        fee_returned: Money,
        at: Timestamp,
    },
    /// Certainly not paid, and it never will be.
    Failed(String),
    PayerTooLate,
}

impl Engine {
    pub(super) async fn ask(&self, proposal: &Proposal, job: &Outbox) -> News {
        self.try_step(proposal, job).await.unwrap_or_else(|error| {
            tracing::warn!("action {} is waiting on PayPal: {error}", proposal.id);
            News::Nothing
        })
    }

    async fn try_step(&self, proposal: &Proposal, job: &Outbox) -> Result<News> {
        let age = self.clock.now().duration_since(job.since);
        match (&job.step, &proposal.action) {
            (Step::CreateOrder { .. } | Step::AwaitPayer { .. }, _) if age >= APPROVAL_WINDOW => {
                Ok(News::PayerTooLate)
            }
            (Step::CreateOrder { request_id }, Action::Purchase(purchase)) => {
                // An order moves no money until we capture it, so giving up is always safe here.
                match self.create_order(proposal, purchase, request_id).await {
                    Err(Error::NoPayPal) => Ok(News::Failed("paypal_not_configured".into())),
                    Err(Error::PayPal(paypal::Error::Credentials)) => {
                        Ok(News::Failed("paypal_credentials_refused".into()))
                    }
                    Err(Error::PayPal(paypal::Error::Refused { issue, .. })) => {
                        Ok(News::Failed(issue))
                    }
                    Err(Error::Conflict { code, .. }) => Ok(News::Failed(code.into())),
                    other => other,
                }
            }
            (Step::AwaitPayer { order_id }, Action::Purchase(purchase)) => {
                match self.paypal().await?.order(order_id).await {
                    Ok(order) => Ok(self
                        .captured(&order, purchase)
                        .unwrap_or_else(|| awaited(order, purchase))),
                    Err(error) if error.is_not_found() => Ok(News::Failed("order_gone".into())),
                    Err(error) => Err(error.into()),
                }
            }
            (Step::Capture { order_id, request_id }, Action::Purchase(purchase)) => {
                let request_id = match &proposal.grant.limits {
                    Limits::Mandate(mandate) if self.clock.now() >= mandate.expires => {
                        Err("mandate_expired")
                    }
                    _ if age >= RESEND_CAPTURE_FOR => Err("capture_too_late"),
                    _ => Ok(request_id.as_str()),
                };
                self.capture(purchase, order_id, request_id, job.attempts).await
            }
            (Step::PollCapture { order_id }, Action::Purchase(purchase)) => {
                let order = self.paypal().await?.order(order_id).await?;
                Ok(self.captured(&order, purchase).unwrap_or(News::Nothing))
            }
            (Step::Book(paid), _) => {
                self.paypal().await?;
                if self.own_party.get().is_none() {
                    self.read_balances().await?;
                }
                Ok(News::Paid(paid.clone()))
            }
            (Step::Refund { request_id }, Action::Refund(refund)) => {
                let request_id = (age < RESEND_REFUND_FOR).then_some(request_id.as_str());
                self.create_refund(proposal, refund, request_id, job.attempts).await
            }
            (Step::PollRefund { refund_id }, _) => {
                Ok(self.refunded(self.paypal().await?.refund(refund_id).await?))
            }
            _ => Err(Error::corrupt("an outbox step does not fit its action")),
        }
    }

    async fn create_order(
        &self,
        proposal: &Proposal,
        purchase: &Purchase,
        request_id: &str,
    ) -> Result<News> {
        let payee = match &proposal.grant.limits {
            Limits::Mandate(mandate) => mandate.payee(purchase),
            Limits::Session(_) => None,
        };
        // Once the names are erased, the order has a total and no items.
        let names: Vec<String> = proposal.fields.get("item_names").unwrap_or_default();
        let items = names.iter().zip(&purchase.items);
        let new = NewOrder {
            reference: &proposal.id,
            merchant_id: payee.ok_or_else(|| Error::corrupt("an allowed purchase has no payee"))?,
            total: purchase.total,
            items: items
                .map(|(name, item)| NewItem {
                    name,
                    quantity: item.quantity,
                    unit_price: item.unit_price,
                })
                .collect(),
            return_url: &format!("{}/v1/purchases/{}/return", self.public_url, proposal.id),
        };
        let Order { id, approve_url, .. } =
            self.paypal().await?.create_order(request_id, &new).await?;
        Ok(match approve_url {
            Some(approve_url) => News::OrderCreated { order_id: id, approve_url },
            None => News::Failed("no_approval_link".into()),
        })
    }

    /// Given a reason not to capture in place of a request id, it only reads.
    async fn capture(
        &self,
        purchase: &Purchase,
        order_id: &str,
        request_id: Result<&str, &str>,
        attempt: u64,
    ) -> Result<News> {
        let paypal = self.paypal().await?;
        let refusal = match request_id {
            Err(reason) => Some(reason.into()),
            Ok(request_id) => match paypal.capture(request_id, order_id).await {
                // A minimal reply names no payer, and the books need one.
                Ok(order) => match self.captured(&order, purchase) {
                    Some(news) if order.payer_id.is_some() => return Ok(news),
                    _ => None,
                },
                Err(paypal::Error::Refused { issue, .. }) => Some(issue),
                Err(error) => return Err(error.into()),
            },
        };
        match paypal.order(order_id).await {
            Ok(order) => {
                let refusal = refusal.filter(|_| order.status != OrderStatus::Completed);
                Ok(self.captured(&order, purchase).unwrap_or(unpaid(refusal, attempt)))
            }
            Err(error) if error.is_not_found() && attempt == 0 => Ok(unpaid(refusal, attempt)),
            Err(error) => Err(error.into()),
        }
    }

    /// With no `request_id`, it only reads.
    async fn create_refund(
        &self,
        proposal: &Proposal,
        refund: &counterfoil_core::Refund,
        request_id: Option<&str>,
        attempt: u64,
    ) -> Result<News> {
        let (Some(capture_id), Some(order_id)) = (&refund.capture_id, &proposal.order_id) else {
            return Err(Error::corrupt("an allowed refund names no capture"));
        };
        let (paypal, id, mut refusal) = (self.paypal().await?, &proposal.id, None);
        if let Some(request_id) = request_id {
            match paypal.create_refund(request_id, capture_id, refund.amount, id).await {
                Ok(made) => return Ok(self.refunded(made)),
                Err(paypal::Error::Refused { issue, .. }) if attempt == 0 => {
                    return Ok(unpaid(Some(issue), attempt));
                }
                Err(paypal::Error::Refused { issue, .. }) => refusal = Some(issue),
                Err(error) => return Err(error.into()),
            }
        }
        let refunds = paypal.order(order_id).await?.refunds;
        if let Some(ours) = refunds.iter().find(|made| made.reference.as_ref() == Some(id)) {
            return Ok(self.refunded(ours.clone()));
        }
        // An order's list may leave references out, so any such refund could be ours.
        let could_be_ours = |made: &Refund| {
            made.reference.is_none() && made.amount.is_none_or(|paid| paid == refund.amount)
        };
        Ok(unpaid(refusal.filter(|_| !refunds.iter().any(could_be_ours)), attempt))
    }

    /// What the order's capture says, if it has one. The order's own status cannot say "paid".
    fn captured(&self, order: &Order, purchase: &Purchase) -> Option<News> {
        let live = order.captures.iter().find(|capture| capture.status != CaptureStatus::Failed);
        let capture = live.or(order.captures.first())?;
        let capture_id = capture.id.clone();
        Some(match capture.status {
            CaptureStatus::Pending => {
                News::CapturePending { order_id: order.id.clone(), capture_id }
            }
            CaptureStatus::Failed => News::Failed("capture_declined".into()),
            CaptureStatus::Completed | CaptureStatus::Refunded => News::Paid(Paid {
                capture_id,
                payer: order.payer_id.as_deref().map(|id| self.keyed.party(id)),
                payee: self.keyed.party(purchase.merchant.as_deref().unwrap_or_default()),
                gross: capture.amount,
                fee: capture.fee.unwrap_or(Money::zero(capture.amount.currency())),
                at: capture.updated.unwrap_or_else(|| self.clock.now()),
            }),
        })
    }

    fn refunded(&self, refund: Refund) -> News {
        let Refund { id: refund_id, status, amount, fee_returned, updated, .. } = refund;
        match (status, amount) {
            (RefundStatus::Failed, _) => News::Failed("refund_failed".into()),
            (RefundStatus::Completed, Some(amount)) => News::Refunded {
                refund_id,
                amount,
                fee_returned: fee_returned.unwrap_or(Money::zero(amount.currency())),
                at: updated.unwrap_or_else(|| self.clock.now()),
            },
            // A minimal reply lacks what the books need, so it is read again like a pending one.
            _ => News::RefundPending { refund_id },
        }
    }
}

/// What a refusal means when no payment can be seen. A retry can be refused while an earlier attempt
/// is still at work inside PayPal, so it is believed only once that must have ended.
fn unpaid(refusal: Option<String>, attempt: u64) -> News {
    let is_settled = attempt == 0 || attempt >= SETTLED_ATTEMPT;
    refusal
        .filter(|issue| is_settled && !SIGNS_OF_PAYMENT.contains(&issue.as_str()))
        .map_or(News::Nothing, News::Failed)
}

/// An order that has no capture yet.
fn awaited(order: Order, purchase: &Purchase) -> News {
    let same_payee = order.payee_id.is_none() || order.payee_id == purchase.merchant;
    match order.status {
        OrderStatus::Voided => News::Failed("order_voided".into()),
        OrderStatus::Approved if order.total != Some(purchase.total) || !same_payee => {
            News::Failed("order_changed".into())
        }
        OrderStatus::Approved => News::PayerApproved { order_id: order.id },
        OrderStatus::Completed | OrderStatus::Waiting => News::Unchanged,
    }
}
