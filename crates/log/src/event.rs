//! What an entry's body says. These are recorded formats: old entries must always read.
//!
//! Nothing here is personal data or free text. Those go in [`Fields`](crate::Fields).

use counterfoil_core::{Action, Facts, Mandate, Money, Policy, Session, Usage, Verdict};
use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind")]
pub enum Event {
    #[serde(rename = "log.open")]
    LogOpen { verifier_key: String },
    /// Fields: `name`.
    #[serde(rename = "key.issue")]
    KeyIssue { role: String, by: Actor },
    /// Fields: `name`.
    #[serde(rename = "signer.add")]
    SignerAdd { jwk: serde_json::Value, by: Actor },
    /// The entry's `seq` is the policy's version.
    #[serde(rename = "policy.approve")]
    PolicyApprove { policy: Policy, text: String, by: Actor },
    /// Fields: `mandate`, the signed token.
    #[serde(rename = "mandate.register")]
    MandateRegister { id: String, signer: String, terms: Mandate, by: Actor },
    /// Fields: `agent`, `email`.
    #[serde(rename = "session.open")]
    SessionOpen { id: String, session: Session, by: Actor },
    /// In an order's case: a session was opened over the order.
    #[serde(rename = "order.session")]
    OrderSession { order_id: String, session: Citation },
    /// Fields: `item_names`, and `named` when the merchant or capture was no identifier.
    #[serde(rename = "decision")]
    Decision(Decision),
    /// Input that never reached a decision. Fields: `detail`.
    #[serde(rename = "refusal")]
    Refusal { code: String },
    /// An action moved on, at PayPal or by the clock.
    #[serde(rename = "outcome")]
    Outcome {
        id: String,
        state: String,
        /// The order, capture or refund that PayPal made.
        #[serde(skip_serializing_if = "Option::is_none")]
        paypal_id: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        cause: Option<String>,
    },
    /// A review of an outcome. The review that a verdict opens is named in its decision.
    #[serde(rename = "review.open")]
    ReviewOpen { review: String, id: String },
    /// Fields: `note`. With no `by`, the gateway closed it.
    #[serde(rename = "review.close")]
    ReviewClose { review: String, id: String, state: String, by: Option<Actor> },
    /// A completed purchase stopped waiting to be booked, as the books' account became known.
    #[serde(rename = "booking")]
    Booking { id: String },
    /// The books belong to this PayPal account.
    #[serde(rename = "account")]
    Account { account_id: String },
    /// Commits to the journals `first..first + count` and their movements.
    #[serde(rename = "journals")]
    Journals { first: u64, count: u64, digest: String },
    /// Fields: `file`.
    #[serde(rename = "import")]
    Import { sha256: String, rows: u64, booked: u64, statements: Vec<Statement> },
    /// What PayPal's Balances API said.
    #[serde(rename = "balances")]
    Balances { statements: Vec<Statement> },
    #[serde(rename = "erase")]
    Erase { digests: Vec<String>, by: Actor },
}

/// Every input and the output of one call of `decide`. The entry's `time` is its `now`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decision {
    pub id: String,
    /// The `seq` of the entry that registered the mandate or opened the session.
    pub grant: u64,
    /// The policy's version, for a session's action.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<u64>,
    pub action: Action,
    pub usage: Usage,
    pub facts: Facts,
    pub verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<String>,
    /// The `PayPal-Request-Id` of the call that this decision allows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_id: Option<String>,
}

/// The person or system behind a change.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Actor {
    /// Someone at the command line, holding the data folder.
    Operator,
    /// The holder of the key that the entry with this `seq` issued.
    Key(u64),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Citation {
    pub seq: u64,
    /// The leaf hash, in hex.
    pub hash: String,
}

/// PayPal's word on one currency's available balance, before and after a span of time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Statement {
    /// The balance before any movement at or after `from`.
    pub opening: Money,
    /// The balance after every movement up to and including `through`.
    pub closing: Money,
    pub from: Timestamp,
    pub through: Timestamp,
    /// The day that `from` falls on in the books.
    pub first_date: Date,
}
