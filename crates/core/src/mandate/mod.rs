//! Mandates: a person's signed limits on what an agent may buy.
//!
//! The wire form is an AP2 v0.2 open payment mandate that names this gateway as its sole enforcer.

mod constraint;
mod jwk;
mod sd_jwt;
mod terms;
mod token;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::jwk::Jwk;
pub use self::terms::Terms;
pub use self::token::{Token, Verified, sign};
use crate::{Money, MoneyError, Purchase, is_identifier};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mandate {
    pub budget: Money,
    pub per_order: Money,
    pub max_orders: u64,
    pub approval_above: Option<Money>,
    /// PayPal merchant ids.
    pub merchants: Vec<String>,
    pub categories: Option<Vec<String>>,
    pub expires: Timestamp,
}

#[derive(Debug, thiserror::Error)]
pub enum MandateError {
    #[error("the mandate is malformed: {0}")]
    Malformed(String),
    #[error("the mandate's signature does not match: it was edited, or signed with another key")]
    BadSignature,
    #[error("the mandate expired at {0}")]
    Expired(Timestamp),
    #[error("the mandate is dated {0}, which is in the future")]
    NotYetIssued(Timestamp),
    #[error("the mandate is for the gateway {named:?}, and this gateway is {ours:?}")]
    OtherGateway { named: String, ours: String },
    #[error("the mandate is not supported: {0}")]
    Unsupported(String),
    #[error("{field}: {problem}")]
    Term { field: &'static str, problem: String },
    #[error("the key is not usable: {0}")]
    Key(&'static str),
}

impl MandateError {
    fn amount(field: &'static str) -> impl Fn(MoneyError) -> Self {
        move |error| Self::Term { field, problem: error.to_string() }
    }
}

impl Mandate {
    /// The payee as the mandate spells it, so that the agent's text never reaches PayPal.
    pub fn payee(&self, purchase: &Purchase) -> Option<&str> {
        let named = purchase.merchant.as_ref()?;
        self.merchants.iter().find(|id| *id == named).map(String::as_str)
    }

    /// Refuses limits that nobody can have meant, whether we are signing or verifying.
    fn checked(self, now: Timestamp) -> Result<Self, MandateError> {
        let rules = [
            (self.budget.minor() > 0, "budget", "must be more than zero"),
            (self.per_order.minor() > 0, "per_order", "must be more than zero"),
            ((1..1 << 53).contains(&self.max_orders), "max_orders", "must be 1 to 2^53 - 1"),
            (
                self.approval_above.is_none_or(|amount| amount.minor() >= 0),
                "approval_above",
                "cannot be negative",
            ),
            (!self.merchants.is_empty(), "merchants", "must list at least one merchant"),
            (
                self.merchants.iter().all(|id| is_identifier(id)),
                "merchants",
                "each id must be a PayPal merchant id, such as 7XK2M9QW4RTLA",
            ),
            (
                self.categories.as_ref().is_none_or(|list| !list.is_empty()),
                "categories",
                "an empty list would allow nothing; leave it out to allow everything",
            ),
        ];
        match rules.into_iter().find(|(holds, ..)| !holds) {
            Some((_, field, problem)) => Err(MandateError::Term { field, problem: problem.into() }),
            None if now >= self.expires => Err(MandateError::Expired(self.expires)),
            None => Ok(self),
        }
    }
}
