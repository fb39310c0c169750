//! The rows that commands read and write by key. A `seq` is that of the entry that made the thing.

use counterfoil_core::{Currency, Money};
use counterfoil_log::Hash;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::sql::{Column, Row, Shape, Value, json_columns, text_columns};
use crate::table::{AnyCache, Cache, Table, tables};

tables! {
    /// The end of one case's chain. Only appending an entry changes it.
    cases: CaseRow {
        id: u64,
        count: u64,
        last_hash: Hash,
        last_seq: u64,
    }

    /// Leads from a name, such as a mandate's id, to the entry that defines it.
    names: Name {
        name: String,
        seq: u64,
    }

    /// Leads from a bearer token's hash to the entry that issued its key or grant.
    tokens: Token {
        hash: Hash,
        seq: u64,
    }

    orders: Order {
        order_id: String,
        case_id: u64,
    }

    /// Leads from an idempotency key to its action, but lags: ask [`crate::Tx::action_with_key`].
    requests: Request {
        key_hash: [u8; 16],
        seq: u64,
    }

    /// Where an action stands. What was proposed is in the entry `seq`, its first decision.
    actions: ActionRow {
        seq: u64,
        /// A keyed hash of the grant and the idempotency key.
        key_hash: [u8; 16],
        /// A keyed hash of the request, to tell a repeat from a reused key.
        fingerprint: [u8; 16],
        state: State,
        /// The entry of the latest decision.
        decided: u64,
        progress: Option<Progress>,
    }

    /// What a mandate has spent or holds.
    budgets: Budget {
        mandate: u64,
        used_minor: i64,
        orders: u64,
    }

    /// A refund that is paid or held. The row goes when the hold is freed.
    refunds: RefundRow {
        action: u64,
        session: u64,
        order_id: String,
        capture_id: String,
        currency: Currency,
        amount_minor: i64,
        refund_id: Option<String>,
        /// The end of time while it is held, so that it counts against every day.
        paid_at: Timestamp,
    }

    reviews: Review {
        seq: u64,
        action: u64,
        state: ReviewState,
        opened_at: Timestamp,
        /// A review of an unknown outcome does not expire, as that would free its hold.
        expires_at: Option<Timestamp>,
    }

    /// The next thing to ask of PayPal for one action.
    outbox: Outbox {
        action: u64,
        step: Step,
        /// When the step began. PayPal cannot have seen its request id before this.
        since: Timestamp,
        attempts: u64,
        due_at: Timestamp,
        /// Renewed for as long as some process is working on the step.
        leased_until: Option<Timestamp>,
        /// The review that this step's unknown outcome opened.
        review: Option<u64>,
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr, strum::VariantNames,
)]
#[strum(serialize_all = "snake_case")]
pub enum State {
    Denied,
    AwaitingApproval,
    Rejected,
    Expired,
    /// Allowed, and on its way to PayPal.
    Sending,
    /// PayPal may or may not have acted. The hold stays until we know.
    Unknown,
    AwaitingPayer,
    Pending,
    Completed,
    Failed,
}

/// What PayPal has made for an action, or why it made nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub order_id: Option<String>,
    pub approve_url: Option<String>,
    pub capture_id: Option<String>,
    pub refund_id: Option<String>,
    pub cause: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum ReviewState {
    Open,
    Approved,
    Rejected,
    Expired,
    /// PayPal's answer arrived before a person's.
    Resolved,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Step {
    CreateOrder {
        request_id: String,
    },
    AwaitPayer {
        order_id: String,
    },
    Capture {
        order_id: String,
        request_id: String,
    },
    PollCapture {
        order_id: String,
    },
    Refund {
        request_id: String,
    },
    PollRefund {
        refund_id: String,
    },
    /// The purchase is paid, and waits only for us to learn which PayPal account is ours.
    Book(Paid),
}

/// A completed purchase. The two accounts are party ids.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Paid {
    pub capture_id: String,
    pub payer: Option<i64>,
    pub payee: i64,
    pub gross: Money,
    pub fee: Money,
    pub at: Timestamp,
}

text_columns!(State, ReviewState);
json_columns!(Progress, Step);
