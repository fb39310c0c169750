//! Orders: created by an account, approved by a buyer, then captured.

use axum::http::StatusCode;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::account::Account;
use crate::api::{Answer, Request};
use crate::capture::Capture;
use crate::error::{self, ApiError, SetupError};
use crate::field::Field;
use crate::purchase::Purchase;
use crate::world::{Key, World};

const UNAPPROVED_LIFETIME: SignedDuration = SignedDuration::from_hours(3);

pub struct Order {
    pub id: String,
    creator: Key<Account>,
    pub purchase: Purchase,
    /// Set by approval.
    pub payer: Option<Key<Account>>,
    pub capture: Option<Key<Capture>>,
    created_at: Timestamp,
}

impl Order {
    /// Its capture and refunds are visible to the same accounts.
    pub fn is_visible_to(&self, account: Key<Account>) -> bool {
        account == self.creator || account == self.purchase.payee
    }

    fn status(&self) -> &'static str {
        match (self.capture, self.payer) {
            // Even while the capture is pending, and after it is declined.
            (Some(_), _) => "COMPLETED",
            (None, Some(_)) => "APPROVED",
            (None, None) if self.purchase.has_payment_source => "PAYER_ACTION_REQUIRED",
            (None, None) => "CREATED",
        }
    }

    fn links(&self, request: &Request) -> Vec<Value> {
        let path = format!("/v2/checkout/orders/{}", self.id);
        let page = format!("/checkoutnow?token={}", self.id);
        let mut links = vec![request.link("self", "GET", &path)];
        if self.payer.is_none() && self.purchase.has_payment_source {
            links.push(request.link("payer-action", "GET", &page));
        } else if self.capture.is_none() {
            if self.payer.is_none() {
                links.push(request.link("approve", "GET", &page));
            }
            links.push(request.link("update", "PATCH", &path));
            links.push(request.link("capture", "POST", &format!("{path}/capture")));
        }
        links
    }
}

pub fn create(world: &mut World, caller: Key<Account>, request: &Request) -> Answer {
    let (status, order) = world.once(
        |ids| &mut ids.create_order,
        caller,
        request,
        |world| {
            let purchase = Purchase::read(&Field::root(&request.json()?), caller, &world.accounts)?;
            Ok(world.create_order(caller, purchase))
        },
    )?;
    // The request id outlives an order that nobody approved.
    world.visible_order(caller, &world.orders[order].id)?;
    Ok((status, json(world, order, request, request.wants_representation())))
}

pub fn get(world: &mut World, caller: Key<Account>, request: &Request) -> Answer {
    let order = world.visible_order(caller, request.id())?;
    Ok((StatusCode::OK, json(world, order, request, true)))
}

impl World {
    pub fn create_order(&mut self, creator: Key<Account>, purchase: Purchase) -> Key<Order> {
        let (id, created_at) = (self.ids.resource(), self.now());
        let order =
            Order { id: id.clone(), creator, purchase, payer: None, capture: None, created_at };
        self.orders.insert(id, order)
    }

    /// Until the capture a buyer may approve again, which is how a declined payment is put right.
    pub fn approve(&mut self, order: Key<Order>, payer: Key<Account>) -> Result<(), SetupError> {
        let order = &mut self.orders[order];
        if order.capture.is_some() {
            return Err(error::ORDER_ALREADY_CAPTURED.into());
        }
        if payer == order.purchase.payee {
            return Err(SetupError::PayerIsPayee);
        }
        order.payer = Some(payer);
        Ok(())
    }

    pub fn live_order(&self, id: &str) -> Option<Key<Order>> {
        self.orders.find(id).filter(|&key| {
            let order = &self.orders[key];
            order.payer.is_some() || self.now() < order.created_at + UNAPPROVED_LIFETIME
        })
    }

    pub fn visible_order(&self, caller: Key<Account>, id: &str) -> Result<Key<Order>, ApiError> {
        self.live_order(id)
            .filter(|&key| self.orders[key].is_visible_to(caller))
            .ok_or_else(|| error::INVALID_RESOURCE_ID.at("path", "order_id", Some(id)))
    }
}

pub fn json(world: &World, order: Key<Order>, request: &Request, whole: bool) -> Value {
    let order = &world.orders[order];
    let mut body =
        json!({ "id": order.id, "status": order.status(), "links": order.links(request) });
    if !whole {
        return body;
    }
    body["intent"] = "CAPTURE".into();
    body["create_time"] = order.created_at.to_string().into();
    if let Some(payer) = order.payer.map(|key| &world.accounts[key]) {
        let person = json!({
            "name": payer.name_json(),
            "email_address": payer.email,
            "address": { "country_code": "US" },
        });
        body["payer"] = person.clone();
        body["payer"]["payer_id"] = payer.id.as_str().into();
        let wallet = &mut body["payment_source"]["paypal"];
        *wallet = person;
        wallet["account_id"] = payer.id.as_str().into();
        wallet["account_status"] = "VERIFIED".into();
    } else if order.purchase.has_payment_source {
        body["payment_source"] = json!({ "paypal": {} });
    }

    let payee = &world.accounts[order.purchase.payee];
    let mut unit = order.purchase.json();
    unit["payee"] = if order.purchase.payee_by_email && order.capture.is_none() {
        json!({ "email_address": payee.email })
    } else {
        payee.payee_json()
    };
    if let Some(capture) = order.capture.map(|key| &world.captures[key]) {
        body["update_time"] = capture.updated_at().to_string().into();
        unit["payments"]["captures"] = vec![capture.json(world, request)].into();
        if !capture.refunds.is_empty() {
            let refunds = capture.refunds.iter().map(|&key| &world.refunds[key]);
            unit["payments"]["refunds"] =
                refunds.map(|refund| refund.json(world, request, true)).collect();
        }
    }
    body["purchase_units"] = vec![unit].into();
    body
}
