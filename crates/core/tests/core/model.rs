//! The rules of `decide`, written out plainly from their statement and not from its code.
//!
//! It shares no type or constant with the crate, and its integers are too wide to overflow.

use std::collections::BTreeSet;

pub const MAX_MINOR: i128 = 999_999_999_999_999;

/// The verdict's name and its reason codes.
pub type Answer = (&'static str, BTreeSet<&'static str>);

pub fn decide(case: &Case) -> Answer {
    let mut found = Found::default();
    if case.action.amount().minor <= 0 {
        found.deny("amount_not_positive");
    }
    match (&case.grant, &case.action) {
        (Grant::Mandate(mandate), Action::Purchase(purchase)) => {
            check_purchase(case, mandate, purchase, &mut found);
        }
        (Grant::Session(session, policy), Action::Refund(amount)) => {
            check_refund(case, session, policy, *amount, &mut found);
        }
        _ => found.deny("action_not_permitted"),
    }

    if !found.denials.is_empty() {
        ("deny", found.denials)
    } else if !found.asks.is_empty() && !case.approved {
        ("needs_approval", found.asks)
    } else {
        ("allow", BTreeSet::new())
    }
}

fn check_purchase(case: &Case, mandate: &Mandate, purchase: &Purchase, found: &mut Found) {
    let (total, items) = (purchase.total, &purchase.items);
    if case.now_ns >= mandate.expires_ns {
        found.deny("mandate_expired");
    }
    if !purchase.merchant.is_some_and(|merchant| mandate.merchants.contains(&merchant)) {
        found.deny("merchant_not_allowed");
    }
    if case.usage.orders >= mandate.max_orders {
        found.deny("order_limit_reached");
    }

    if items.is_empty() || items.iter().any(|item| item.quantity < 1 || item.price.minor < 0) {
        found.deny("items_invalid");
    } else {
        // No line is negative here, so a line above the maximum puts the sum above it too.
        let sum: i128 = items.iter().map(|item| item.quantity * item.price.minor).sum();
        if items.iter().any(|item| item.price.currency != total.currency) || sum > MAX_MINOR {
            found.deny("unevaluable");
        } else if sum != total.minor {
            found.deny("total_mismatch");
        }
    }

    if total.currency != mandate.budget.currency {
        return found.deny("currency_mismatch");
    }
    if found.exceeds(0, total, mandate.per_order) {
        found.deny("per_order_cap_exceeded");
    }
    if found.exceeds(case.usage.grant_minor, total, mandate.budget) {
        found.deny("budget_exceeded");
    }
    if mandate.approval_above.is_some_and(|threshold| found.exceeds(0, total, threshold)) {
        found.ask("above_approval_threshold");
    }
    if mandate.categories.is_some() {
        found.ask("category_unverified");
    }
}

fn check_refund(
    case: &Case,
    session: &Session,
    policy: &Policy,
    amount: Amount,
    found: &mut Found,
) {
    let usage = &case.usage;
    let permitted = policy.roles.iter().any(|role| role.name == session.role && role.may_refund);
    let expired = case.now_ns >= session.expires_ns && !case.approved;
    if !permitted {
        found.deny("action_not_permitted");
    }
    if expired {
        found.deny("session_expired");
    }
    if !session.verified {
        found.deny("customer_not_verified");
    }
    if !permitted || expired || !session.verified {
        return;
    }

    let (order_id, completed, refundable) = match case.capture {
        Capture::Unread => return found.deny("order_unreadable"),
        Capture::NotInSession => return found.deny("capture_not_in_session"),
        Capture::Found { order_id, completed, refundable } => (order_id, completed, refundable),
    };
    if !session.orders.contains(&order_id) {
        return found.deny("capture_not_in_session");
    }
    if !completed {
        found.deny("capture_not_completed");
    }
    if amount.currency != refundable.currency {
        return found.deny("currency_mismatch");
    }
    if found.exceeds(usage.capture_minor, amount, refundable) {
        found.deny("refundable_exceeded");
    }

    let Some(caps) = policy.caps.iter().find(|caps| caps.currency == amount.currency) else {
        return found.ask("currency_not_in_policy");
    };
    if found.exceeds(0, amount, caps.per_action) {
        found.deny("refund_action_cap_exceeded");
    }
    if caps.per_order.is_some_and(|cap| found.exceeds(usage.order_minor, amount, cap)) {
        found.deny("refund_order_cap_exceeded");
    }
    if caps.per_session.is_some_and(|cap| found.exceeds(usage.grant_minor, amount, cap)) {
        found.deny("refund_session_cap_exceeded");
    }
    if caps.per_day.is_some_and(|cap| found.exceeds(usage.day_minor, amount, cap)) {
        found.deny("refund_day_cap_exceeded");
    }
    if found.exceeds(usage.order_minor, amount, caps.approval_above) {
        found.ask("above_approval_threshold");
    }
}

#[derive(Default)]
struct Found {
    denials: BTreeSet<&'static str>,
    asks: BTreeSet<&'static str>,
}

impl Found {
    fn deny(&mut self, code: &'static str) {
        self.denials.insert(code);
    }

    fn ask(&mut self, code: &'static str) {
        self.asks.insert(code);
    }

    /// A comparison that cannot be made denies as `unevaluable`, in place of its own reason.
    fn exceeds(&mut self, used_minor: i128, amount: Amount, limit: Amount) -> bool {
        if !(0..=MAX_MINOR).contains(&used_minor) || limit.currency != amount.currency {
            self.deny("unevaluable");
            return false;
        }
        used_minor + amount.minor > limit.minor
    }
}

#[derive(Debug)]
pub struct Case {
    pub grant: Grant,
    pub action: Action,
    pub usage: Usage,
    pub approved: bool,
    pub capture: Capture,
    pub now_ns: i128,
}

#[derive(Clone, Copy, Debug)]
pub struct Amount {
    pub minor: i128,
    pub currency: &'static str,
}

#[derive(Debug)]
pub enum Grant {
    Mandate(Mandate),
    Session(Session, Policy),
}

#[derive(Debug)]
pub struct Mandate {
    pub budget: Amount,
    pub per_order: Amount,
    pub max_orders: i128,
    pub approval_above: Option<Amount>,
    pub merchants: Vec<&'static str>,
    pub categories: Option<Vec<&'static str>>,
    pub expires_ns: i128,
}

#[derive(Debug)]
pub struct Session {
    pub role: &'static str,
    pub verified: bool,
    pub orders: Vec<&'static str>,
    pub expires_ns: i128,
}

#[derive(Debug)]
pub struct Policy {
    pub roles: Vec<Role>,
    pub caps: Vec<Caps>,
}

#[derive(Debug)]
pub struct Role {
    pub name: &'static str,
    pub may_refund: bool,
}

#[derive(Debug)]
pub struct Caps {
    pub currency: &'static str,
    pub per_action: Amount,
    pub per_order: Option<Amount>,
    pub per_session: Option<Amount>,
    pub per_day: Option<Amount>,
    pub approval_above: Amount,
}

#[derive(Debug)]
pub enum Action {
    Purchase(Purchase),
    Refund(Amount),
}

impl Action {
    pub fn amount(&self) -> Amount {
        match self {
            Self::Purchase(purchase) => purchase.total,
            Self::Refund(amount) => *amount,
        }
    }
}

#[derive(Debug)]
pub struct Purchase {
    pub merchant: Option<&'static str>,
    pub total: Amount,
    pub items: Vec<Item>,
}

#[derive(Debug)]
pub struct Item {
    pub quantity: i128,
    pub price: Amount,
}

#[derive(Debug)]
pub struct Usage {
    pub grant_minor: i128,
    pub orders: i128,
    pub capture_minor: i128,
    pub order_minor: i128,
    pub day_minor: i128,
}

#[derive(Clone, Copy, Debug)]
pub enum Capture {
    Unread,
    NotInSession,
    Found { order_id: &'static str, completed: bool, refundable: Amount },
}
