//! `PayPal-Request-Id`: a repeated call finds what the first one made.

use std::collections::HashMap;

use axum::http::StatusCode;
use jiff::{SignedDuration, Timestamp};

use crate::account::Account;
use crate::api::Request;
use crate::error::{self, ApiError};
use crate::order::Order;
use crate::refund::Refund;
use crate::world::{Key, World};

/// One memory for each kind of call.
pub struct RequestIds {
    pub create_order: Memory<Order>,
    pub capture: Memory<Order>,
    pub refund: Memory<Refund>,
}

impl Default for RequestIds {
    fn default() -> Self {
        Self {
            create_order: Memory::new(SignedDuration::from_hours(6), 108),
            capture: Memory::new(SignedDuration::from_hours(6), 108),
            refund: Memory::new(SignedDuration::from_hours(45 * 24), 10_000),
        }
    }
}

pub struct Memory<T> {
    retention: SignedDuration,
    max_id_length: usize,
    seen: HashMap<(Key<Account>, String), Seen<T>>,
}

struct Seen<T> {
    made: Key<T>,
    forgotten_at: Timestamp,
}

impl<T> Memory<T> {
    fn new(retention: SignedDuration, max_id_length: usize) -> Self {
        Self { retention, max_id_length, seen: HashMap::new() }
    }
}

impl World {
    /// Runs `make` and answers 201, unless the caller's request id is still remembered: then the
    /// answer is 200, whatever the path and body now say. A refusal is not remembered.
    pub fn once<T>(
        &mut self,
        memory: fn(&mut RequestIds) -> &mut Memory<T>,
        caller: Key<Account>,
        request: &Request,
        make: impl FnOnce(&mut Self) -> Result<Key<T>, ApiError>,
    ) -> Result<(StatusCode, Key<T>), ApiError> {
        let Some(id) = request.header("paypal-request-id") else {
            return Ok((StatusCode::CREATED, make(self)?));
        };
        let now = self.now();
        let before = memory(&mut self.request_ids);
        if !(1..=before.max_id_length).contains(&id.chars().count()) {
            return Err(error::INVALID_STRING_LENGTH.at("header", "PayPal-Request-Id", Some(&id)));
        }
        let key = (caller, id.into_owned());
        if let Some(seen) = before.seen.get(&key).filter(|seen| now < seen.forgotten_at) {
            return Ok((StatusCode::OK, seen.made));
        }
        let made = make(self)?;
        let after = memory(&mut self.request_ids);
        after.seen.insert(key, Seen { made, forgotten_at: now + after.retention });
        Ok((StatusCode::CREATED, made))
    }
}
