//! The decision. Every input is an argument, and every input is recorded in the log.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::policy::Tool;
use crate::{Action, Mandate, Money, Policy, Purchase, Reason, Refund, Session, Verdict};

/// The limits that a person gave an agent.
#[derive(Clone, Copy, Debug)]
pub enum Grant<'a> {
    Mandate(&'a Mandate),
    Session(&'a Session, &'a Policy),
}

/// What other actions have spent or hold, in minor units. Without the holds, two requests in
/// flight could both fit one budget.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Under this mandate, or in this session in the refund's currency.
    pub grant_minor: i64,
    /// Purchases under this mandate.
    #[serde(skip_serializing_if = "is_default")]
    pub orders: u64,
    /// Our refunds of the same capture.
    #[serde(skip_serializing_if = "is_default")]
    pub capture_minor: i64,
    /// Our refunds of the same order.
    #[serde(skip_serializing_if = "is_default")]
    pub order_minor: i64,
    /// The tenant's refunds in this currency in the last 24 hours, when the policy caps them.
    #[serde(skip_serializing_if = "is_default")]
    pub day_minor: i64,
}

/// What is known from sources that the agent cannot write.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    /// A person approved this exact action. That lifts `needs_approval` and the session's expiry,
    /// and nothing else.
    #[serde(skip_serializing_if = "is_default")]
    pub approved: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub capture: CaptureFact,
}

/// What PayPal says of the payment that a refund names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CaptureFact {
    #[default]
    Unread,
    NotInSession,
    Found(Capture),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Capture {
    pub order_id: String,
    pub completed: bool,
    /// The amount paid, less refunds made outside the gateway. Ours are in [`Usage`].
    pub refundable: Money,
}

/// Lists every reason to deny. Only when there is none does it list the reasons to ask a person.
pub fn decide(
    grant: Grant<'_>,
    usage: &Usage,
    facts: &Facts,
    action: &Action,
    now: Timestamp,
) -> Verdict {
    let mut found = Findings::default();
    found.deny_if(action.amount().minor() <= 0, Reason::AmountNotPositive);
    match (grant, action) {
        (Grant::Mandate(mandate), Action::Purchase(purchase)) => {
            found.purchase(mandate, usage, purchase, now);
        }
        (Grant::Session(session, policy), Action::Refund(refund)) => {
            found.refund(session, policy, usage, facts, refund, now);
        }
        _ => found.deny.push(Reason::ActionNotPermitted),
    }
    if !found.deny.is_empty() {
        Verdict::Deny(found.deny)
    } else if found.ask.is_empty() || facts.approved {
        Verdict::Allow
    } else {
        Verdict::NeedsApproval(found.ask)
    }
}

#[derive(Default)]
struct Findings {
    deny: Vec<Reason>,
    ask: Vec<Reason>,
}

impl Findings {
    fn purchase(&mut self, mandate: &Mandate, usage: &Usage, purchase: &Purchase, now: Timestamp) {
        let (total, items) = (purchase.total, &purchase.items);
        self.deny_if(now >= mandate.expires, Reason::MandateExpired { expired: mandate.expires });
        self.deny_if(mandate.payee(purchase).is_none(), Reason::MerchantNotAllowed);
        let limit = mandate.max_orders;
        self.deny_if(usage.orders >= limit, Reason::OrderLimitReached { limit });

        let sound = items.iter().all(|item| item.quantity > 0 && item.unit_price.minor() >= 0);
        if items.is_empty() || !sound {
            self.deny.push(Reason::ItemsInvalid);
        } else {
            let sum = items.iter().try_fold(Money::zero(total.currency()), |sum, item| {
                sum.plus(item.unit_price.times(item.quantity)?)
            });
            match sum {
                Ok(sum) => self.deny_if(sum != total, Reason::TotalMismatch { sum }),
                Err(_) => self.unevaluable(),
            }
        }

        let Mandate { budget, per_order: cap, .. } = *mandate;
        if total.currency() != budget.currency() {
            // Nothing is converted, so no amount can be held against the limits.
            return self.deny.push(Reason::CurrencyMismatch { expected: budget.currency() });
        }
        self.cap(cap, 0, total, |_| Reason::PerOrderCapExceeded { cap });
        self.cap(budget, usage.grant_minor, total, |used| Reason::BudgetExceeded { budget, used });
        if let Some(threshold) = mandate.approval_above {
            self.threshold(threshold, 0, total);
        }
        if mandate.categories.is_some() {
            self.ask.push(Reason::CategoryUnverified);
        }
    }

    fn refund(
        &mut self,
        session: &Session,
        policy: &Policy,
        usage: &Usage,
        facts: &Facts,
        refund: &Refund,
        now: Timestamp,
    ) {
        let amount = refund.amount;
        let barred = session.bars_to(Tool::CreateRefund, policy, facts.approved, now);
        if !barred.is_empty() {
            // Such a session learns nothing about any order.
            return self.deny.extend(barred);
        }
        let capture = match &facts.capture {
            CaptureFact::Unread => return self.deny.push(Reason::OrderUnreadable),
            CaptureFact::Found(capture) if session.orders.contains(&capture.order_id) => capture,
            _ => return self.deny.push(Reason::CaptureNotInSession),
        };
        self.deny_if(!capture.completed, Reason::CaptureNotCompleted);
        let currency = capture.refundable.currency();
        if amount.currency() != currency {
            return self.deny.push(Reason::CurrencyMismatch { expected: currency });
        }
        self.cap(capture.refundable, usage.capture_minor, amount, |used| {
            let left = capture.refundable.minus(used).ok().filter(|left| left.minor() > 0);
            Reason::RefundableExceeded { refundable: left.unwrap_or(Money::zero(currency)) }
        });

        let Some(caps) = policy.refunds.get(&currency) else {
            return self.ask.push(Reason::CurrencyNotInPolicy { currency });
        };
        let cap = caps.per_action;
        self.cap(cap, 0, amount, |_| Reason::RefundActionCapExceeded { cap });
        if let Some(cap) = caps.per_order {
            self.cap(cap, usage.order_minor, amount, |used| Reason::RefundOrderCapExceeded {
                cap,
                used,
            });
        }
        if let Some(cap) = caps.per_session {
            self.cap(cap, usage.grant_minor, amount, |used| Reason::RefundSessionCapExceeded {
                cap,
                used,
            });
        }
        if let Some(cap) = caps.per_day {
            self.cap(cap, usage.day_minor, amount, |_| Reason::RefundDayCapExceeded { cap });
        }
        // Counted over the order, so that splitting a refund does not avoid the person.
        self.threshold(caps.approval_above, usage.order_minor, amount);
    }

    fn cap(&mut self, cap: Money, used: i64, amount: Money, reason: impl FnOnce(Money) -> Reason) {
        if let Some(used) = self.passes(cap, used, amount) {
            self.deny.push(reason(used));
        }
    }

    fn threshold(&mut self, threshold: Money, used_minor: i64, amount: Money) {
        if self.passes(threshold, used_minor, amount).is_some() {
            self.ask.push(Reason::AboveApprovalThreshold { threshold });
        }
    }

    /// What is already used, if adding `amount` to it passes `limit`. Denies if it cannot tell.
    fn passes(&mut self, limit: Money, used_minor: i64, amount: Money) -> Option<Money> {
        match Money::new(used_minor, limit.currency()) {
            Ok(used) if used_minor >= 0 && amount.currency() == limit.currency() => {
                (used_minor + amount.minor() > limit.minor()).then_some(used)
            }
            _ => {
                self.unevaluable();
                None
            }
        }
    }

    fn unevaluable(&mut self) {
        self.deny_if(!self.deny.contains(&Reason::Unevaluable), Reason::Unevaluable);
    }

    fn deny_if(&mut self, broken: bool, reason: Reason) {
        if broken {
            self.deny.push(reason);
        }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
