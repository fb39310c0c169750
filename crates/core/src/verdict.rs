//! The answer to a proposal. A refusal is an answer, not an error.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Currency, Money};

#[must_use]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Allow,
    NeedsApproval(Vec<Reason>),
    Deny(Vec<Reason>),
}

impl Verdict {
    pub fn name(&self) -> &'static str {
        self.into()
    }

    pub fn reasons(&self) -> &[Reason] {
        match self {
            Self::Allow => &[],
            Self::NeedsApproval(reasons) | Self::Deny(reasons) => reasons,
        }
    }
}

/// Recorded as codes such as `budget_exceeded`. Add codes freely; never rename one.
#[derive(
    Clone,
    Debug,
    PartialEq,
    Serialize,
    Deserialize,
    thiserror::Error,
    strum::IntoStaticStr,
    strum::VariantNames,
)]
#[serde(tag = "code", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    #[error("This grant does not permit this kind of action.")]
    ActionNotPermitted,
    #[error("The amount must be more than zero.")]
    AmountNotPositive,
    #[error("The amount must be in {expected}.")]
    CurrencyMismatch { expected: Currency },
    #[error("The amounts are too large to add up.")]
    Unevaluable,

    #[error("The mandate expired at {expired}.")]
    MandateExpired { expired: Timestamp },
    #[error("The mandate does not list this merchant's PayPal id.")]
    MerchantNotAllowed,
    #[error("A purchase needs items, each with a quantity of 1 or more and no negative price.")]
    ItemsInvalid,
    #[error("The items add up to {sum}, which is not the stated total.")]
    TotalMismatch { sum: Money },
    #[error("The mandate allows at most {cap} an order.")]
    PerOrderCapExceeded { cap: Money },
    #[error("The budget is {budget}, of which {used} is spent or held.")]
    BudgetExceeded { budget: Money, used: Money },
    #[error("All {limit} of the mandate's orders are placed or held.")]
    OrderLimitReached { limit: u64 },

    #[error("The session expired at {expired}.")]
    SessionExpired { expired: Timestamp },
    #[error("The shop has not confirmed who this customer is.")]
    CustomerNotVerified,
    #[error("None of this session's orders holds that payment.")]
    CaptureNotInSession,
    #[error("The order could not be read from PayPal. Try again with a new idempotency key.")]
    OrderUnreadable,
    #[error("The payment is pending or has failed, so it cannot be refunded.")]
    CaptureNotCompleted,
    #[error("Only {refundable} of this payment is left to refund.")]
    RefundableExceeded { refundable: Money },
    #[error("The policy allows at most {cap} in one refund.")]
    RefundActionCapExceeded { cap: Money },
    #[error("The policy allows {cap} of refunds an order, of which {used} is paid or held.")]
    RefundOrderCapExceeded { cap: Money, used: Money },
    #[error("The policy allows {cap} of refunds a session, of which {used} is paid or held.")]
    RefundSessionCapExceeded { cap: Money, used: Money },
    // What other customers were refunded is not this agent's to see.
    #[error("The policy's limit of {cap} of refunds in 24 hours would be passed.")]
    RefundDayCapExceeded { cap: Money },

    #[error("A person must approve anything above {threshold}.")]
    AboveApprovalThreshold { threshold: Money },
    #[error("The mandate limits categories, so a person must confirm that these items fit.")]
    CategoryUnverified,
    #[error("The policy sets no limits for {currency}, so a person must approve.")]
    CurrencyNotInPolicy { currency: Currency },
}

impl Reason {
    pub const CODES: &[&str] = <Self as strum::VariantNames>::VARIANTS;

    pub fn code(&self) -> &'static str {
        self.into()
    }
}
