//! Refunds of a capture. The payee gives back the gross amount, and PayPal keeps its fee.

use axum::http::StatusCode;
use jiff::SignedDuration;
use serde_json::{Value, json};

use crate::account::Account;
use crate::api::{Answer, Request, put};
use crate::capture::Capture;
use crate::error::{self, Issue};
use crate::field::Field;
use crate::money::Money;
use crate::transfer::{Payment, State, Transfer};
use crate::world::{Key, World};

const WINDOW: SignedDuration = SignedDuration::from_hours(180 * 24);

/// PayPal has such a limit, and does not publish the number.
const MAX_PER_CAPTURE: usize = 100;

pub struct Refund {
    pub transfer: Transfer,
    pub capture: Key<Capture>,
    pub labels: Labels,
    /// Of the capture, up to and including this refund. Known once it completes.
    total_refunded: Option<Money>,
}

#[derive(Default)]
pub struct Labels {
    pub invoice_id: Option<String>,
    pub custom_id: Option<String>,
    pub note_to_payer: Option<String>,
}

impl Refund {
    pub fn json(&self, world: &World, request: &Request, whole: bool) -> Value {
        let transfer = &self.transfer;
        let capture_id = &world.captures[self.capture].transfer.id;
        let mut body = json!({
            "id": transfer.id,
            "status": match transfer.state {
                State::Pending => "PENDING",
                State::Completed => "COMPLETED",
                State::Failed => "FAILED",
            },
            "links": [
                request.link("self", "GET", &format!("/v2/payments/refunds/{}", transfer.id)),
                request.link("up", "GET", &format!("/v2/payments/captures/{capture_id}")),
            ],
        });
        if !whole {
            return body;
        }
        body["amount"] = transfer.gross.json();
        body["create_time"] = transfer.created_at.to_string().into();
        body["update_time"] = transfer.updated_at.to_string().into();
        put(&mut body, "invoice_id", self.labels.invoice_id.as_deref());
        put(&mut body, "custom_id", self.labels.custom_id.as_deref());
        put(&mut body, "note_to_payer", self.labels.note_to_payer.as_deref());
        if transfer.state == State::Pending {
            body["status_details"]["reason"] = "ECHECK".into();
        }
        if let Some(total) = self.total_refunded {
            body["seller_payable_breakdown"] = json!({
                "gross_amount": transfer.gross.json(),
                "paypal_fee": transfer.fee.json(),
                "net_amount": transfer.net().json(),
                "total_refunded_amount": total.json(),
            });
        }
        body
    }
}

pub fn create(world: &mut World, caller: Key<Account>, request: &Request) -> Answer {
    let (status, refund) = world.once(
        |ids| &mut ids.refund,
        caller,
        request,
        |world| {
            let body = request.json()?;
            let body = Field::root(&body);
            let amount = body.optional("amount", Field::positive_money)?;
            let labels = Labels {
                invoice_id: body.optional("invoice_id", |field| field.line(127))?,
                custom_id: body.optional("custom_id", |field| field.line(127))?,
                note_to_payer: body.optional("note_to_payer", |field| field.line(255))?,
            };
            let capture = world.visible_capture(caller, request.id())?;
            if world.captures[capture].transfer.to != caller {
                return Err(error::PERMISSION_DENIED.into());
            }
            Ok(world.refund(capture, amount, labels)?)
        },
    )?;
    Ok((status, world.refunds[refund].json(world, request, request.wants_representation())))
}

pub fn get(world: &mut World, caller: Key<Account>, request: &Request) -> Answer {
    let refund = world.refunds.find(request.id()).map(|key| &world.refunds[key]);
    let refund = refund
        .filter(|refund| world.can_see(caller, refund.capture))
        .ok_or_else(|| error::INVALID_RESOURCE_ID.at("path", "refund_id", Some(request.id())))?;
    Ok((StatusCode::OK, refund.json(world, request, true)))
}

impl World {
    /// Without an amount, refunds all that is left.
    pub fn refund(
        &mut self,
        capture: Key<Capture>,
        amount: Option<Money>,
        labels: Labels,
    ) -> Result<Key<Refund>, Issue> {
        let amount = self.check_refund(&self.captures[capture], amount, &labels)?;
        let Transfer { from: payer, to: payee, .. } = self.captures[capture].transfer;
        self.accounts[payee].refund_invoice_ids.extend(labels.invoice_id.clone());
        let transfer = self.new_transfer(payee, payer, amount, amount.currency.of(0));
        let id = transfer.id.clone();
        let refund =
            self.refunds.insert(id, Refund { transfer, capture, labels, total_refunded: None });
        self.captures[capture].refunds.push(refund);
        self.captures[capture].refundable_minor -= amount.minor;
        self.start(Payment::Refund(refund));
        Ok(refund)
    }

    pub fn refund_completed(&mut self, refund: Key<Refund>) {
        let refund = &mut self.refunds[refund];
        let capture = &mut self.captures[refund.capture];
        capture.refunded_minor += refund.transfer.gross.minor;
        capture.last_refunded_at = Some(refund.transfer.updated_at);
        refund.total_refunded = Some(refund.transfer.gross.currency.of(capture.refunded_minor));
    }

    pub fn refund_failed(&mut self, refund: Key<Refund>) {
        let refund = &self.refunds[refund];
        self.captures[refund.capture].refundable_minor += refund.transfer.gross.minor;
        if let Some(id) = &refund.labels.invoice_id {
            self.accounts[refund.transfer.from].refund_invoice_ids.remove(id);
        }
    }

    fn check_refund(
        &self,
        capture: &Capture,
        amount: Option<Money>,
        labels: &Labels,
    ) -> Result<Money, Issue> {
        let (paid, payee) = (&capture.transfer, &self.accounts[capture.transfer.to]);
        let left = paid.gross.currency.of(capture.refundable_minor);
        let amount = amount.unwrap_or(left);
        let invoice_used =
            labels.invoice_id.as_ref().is_some_and(|id| payee.refund_invoice_ids.contains(id));
        let refusals = [
            (paid.state == State::Pending, error::PENDING_CAPTURE),
            (paid.state == State::Failed, error::REFUND_NOT_ALLOWED),
            (amount.currency != left.currency, error::REFUND_CAPTURE_CURRENCY_MISMATCH),
            (left.minor == 0, error::CAPTURE_FULLY_REFUNDED),
            (self.now() > paid.created_at + WINDOW, error::REFUND_TIME_LIMIT_EXCEEDED),
            (amount.minor > left.minor, error::REFUND_AMOUNT_EXCEEDED),
            (capture.refunds.len() >= MAX_PER_CAPTURE, error::MAX_NUMBER_OF_REFUNDS_EXCEEDED),
            (invoice_used, error::DUPLICATE_INVOICE_ID),
            (!payee.can_pay(amount), error::REFUND_FAILED_INSUFFICIENT_FUNDS),
        ];
        refusals.into_iter().find(|(applies, _)| *applies).map_or(Ok(amount), |(_, why)| Err(why))
    }
}
