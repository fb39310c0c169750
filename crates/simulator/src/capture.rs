//! Captures: the payment of an approved order.

use axum::http::StatusCode;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::account::Account;
use crate::api::{Answer, Request, put};
use crate::error::{self, ApiError, Issue};
use crate::order::{self, Order};
use crate::refund::Refund;
use crate::transfer::{Payment, State, Transfer};
use crate::world::{Key, World};

pub struct Capture {
    pub transfer: Transfer,
    pub order: Key<Order>,
    pub refunds: Vec<Key<Refund>>,
    /// What no completed or pending refund has claimed.
    pub refundable_minor: i128,
    /// The sum of completed refunds.
    pub refunded_minor: i128,
    pub last_refunded_at: Option<Timestamp>,
}

impl Capture {
    pub fn updated_at(&self) -> Timestamp {
        self.last_refunded_at.unwrap_or(self.transfer.updated_at)
    }

    pub fn is_fully_refunded(&self) -> bool {
        self.refunded_minor == self.transfer.gross.minor
    }

    pub fn json(&self, world: &World, request: &Request) -> Value {
        let (transfer, order) = (&self.transfer, &world.orders[self.order]);
        let path = format!("/v2/payments/captures/{}", transfer.id);
        let mut body = json!({
            "id": transfer.id,
            "status": self.status(),
            "amount": transfer.gross.json(),
            "final_capture": true,
            "seller_protection": {
                "status": "ELIGIBLE",
                "dispute_categories": ["ITEM_NOT_RECEIVED", "UNAUTHORIZED_TRANSACTION"],
            },
            "create_time": transfer.created_at.to_string(),
            "update_time": self.updated_at().to_string(),
            "links": [
                request.link("self", "GET", &path),
                request.link("refund", "POST", &format!("{path}/refund")),
                request.link("up", "GET", &format!("/v2/checkout/orders/{}", order.id)),
            ],
        });
        put(&mut body, "invoice_id", order.purchase.invoice_id.as_deref());
        put(&mut body, "custom_id", order.purchase.custom_id.as_deref());
        match transfer.state {
            State::Pending => {
                body["status_details"]["reason"] =
                    "RECEIVING_PREFERENCE_MANDATES_MANUAL_ACTION".into();
            }
            State::Completed => {
                body["seller_receivable_breakdown"] = json!({
                    "gross_amount": transfer.gross.json(),
                    "paypal_fee": transfer.fee.json(),
                    "net_amount": transfer.net().json(),
                });
            }
            State::Failed => {}
        }
        body
    }

    fn status(&self) -> &'static str {
        match self.transfer.state {
            State::Pending => "PENDING",
            State::Failed => "DECLINED",
            State::Completed if self.is_fully_refunded() => "REFUNDED",
            State::Completed if self.refunded_minor > 0 => "PARTIALLY_REFUNDED",
            State::Completed => "COMPLETED",
        }
    }
}

pub fn create(world: &mut World, caller: Key<Account>, request: &Request) -> Answer {
    let (status, order) = world.once(
        |ids| &mut ids.capture,
        caller,
        request,
        |world| {
            // Nothing in the body is used, but a broken one must not move money.
            request.json()?;
            let order = world.visible_order(caller, request.id())?;
            world.capture(order)?;
            Ok(order)
        },
    )?;
    Ok((status, order::json(world, order, request, request.wants_representation())))
}

pub fn get(world: &mut World, caller: Key<Account>, request: &Request) -> Answer {
    let capture = &world.captures[world.visible_capture(caller, request.id())?];
    let mut body = capture.json(world, request);
    body["payee"] = world.accounts[capture.transfer.to].payee_json();
    body["supplementary_data"]["related_ids"]["order_id"] =
        world.orders[capture.order].id.as_str().into();
    Ok((StatusCode::OK, body))
}

impl World {
    pub fn capture(&mut self, key: Key<Order>) -> Result<Key<Capture>, Issue> {
        let order = &self.orders[key];
        if order.capture.is_some() {
            return Err(error::ORDER_ALREADY_CAPTURED);
        }
        let payer = order.payer.ok_or(error::ORDER_NOT_APPROVED)?;
        let (payee, amount) = (order.purchase.payee, order.purchase.amount);
        let invoice_id = order.purchase.invoice_id.clone();
        if invoice_id.as_ref().is_some_and(|id| self.accounts[payee].sale_invoice_ids.contains(id))
        {
            return Err(error::DUPLICATE_INVOICE_ID);
        }
        if !self.accounts[payer].can_pay(amount) {
            return Err(error::INSTRUMENT_DECLINED);
        }

        self.accounts[payee].sale_invoice_ids.extend(invoice_id);
        let capture = Capture {
            transfer: self.new_transfer(payer, payee, amount, amount.fee()),
            order: key,
            refunds: Vec::new(),
            refundable_minor: amount.minor,
            refunded_minor: 0,
            last_refunded_at: None,
        };
        let capture = self.captures.insert(capture.transfer.id.clone(), capture);
        self.orders[key].capture = Some(capture);
        self.start(Payment::Capture(capture));
        Ok(capture)
    }

    /// The invoice is still unpaid, so another order may name it.
    pub fn capture_failed(&mut self, capture: Key<Capture>) {
        let purchase = &self.orders[self.captures[capture].order].purchase;
        if let Some(id) = &purchase.invoice_id {
            self.accounts[purchase.payee].sale_invoice_ids.remove(id);
        }
    }

    pub fn can_see(&self, caller: Key<Account>, capture: Key<Capture>) -> bool {
        self.orders[self.captures[capture].order].is_visible_to(caller)
    }

    pub fn visible_capture(
        &self,
        caller: Key<Account>,
        id: &str,
    ) -> Result<Key<Capture>, ApiError> {
        let capture = self.captures.find(id).filter(|&key| self.can_see(caller, key));
        capture.ok_or_else(|| error::INVALID_RESOURCE_ID.at("path", "capture_id", Some(id)))
    }
}
