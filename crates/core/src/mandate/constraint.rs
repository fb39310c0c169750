//! A mandate's limits as AP2 constraints, in both directions.

use std::collections::HashSet;
use std::mem::discriminant;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::terms::Merchant;
use super::{Mandate, MandateError};
use crate::{Currency, Money};

/// An unknown type or field is refused: it may be a limit that we would not enforce.
///
/// `Major` is how the budget's major units are carried, always as their own digits.
#[derive(Serialize, Deserialize)]
#[serde(tag = "type", deny_unknown_fields)]
pub enum Constraint<Major> {
    #[serde(rename = "payment.budget")]
    Budget { currency: Currency, max: Major },
    #[serde(rename = "payment.amount_range")]
    AmountRange { currency: Currency, max: i64 },
    #[serde(rename = "payment.agent_recurrence")]
    Recurrence { frequency: Frequency, max_occurrences: Option<u64> },
    #[serde(rename = "payment.allowed_payees")]
    Payees { allowed: Vec<Merchant> },
    #[serde(rename = "urn:counterfoil:categories")]
    Categories { allowed: Vec<String> },
    #[serde(rename = "urn:counterfoil:approval")]
    Approval { currency: Currency, above: i64 },
    #[serde(rename = "urn:counterfoil:gateway")]
    Gateway { aud: String },
}

#[derive(Serialize, Deserialize)]
pub enum Frequency {
    #[serde(rename = "ON_DEMAND")]
    OnDemand,
}

pub fn write(
    mandate: &Mandate,
    merchants: &[Merchant],
    gateway: &str,
) -> Vec<Constraint<Box<RawValue>>> {
    let currency = mandate.budget.currency();
    let max = RawValue::from_string(mandate.budget.decimal().to_string())
        .expect("a decimal is a JSON number");
    let max_occurrences = Some(mandate.max_orders);
    let mut constraints = vec![
        Constraint::Budget { currency, max },
        Constraint::AmountRange { currency, max: mandate.per_order.minor() },
        Constraint::Recurrence { frequency: Frequency::OnDemand, max_occurrences },
        Constraint::Payees { allowed: merchants.to_vec() },
        Constraint::Gateway { aud: base_url(gateway).into() },
    ];
    if let Some(threshold) = mandate.approval_above {
        constraints.push(Constraint::Approval { currency, above: threshold.minor() });
    }
    if let Some(allowed) = mandate.categories.clone() {
        constraints.push(Constraint::Categories { allowed });
    }
    constraints
}

pub fn read(
    constraints: Vec<Constraint<Value>>,
    expires: Timestamp,
    gateway: &str,
) -> Result<Mandate, MandateError> {
    let unsupported = |problem: &str| MandateError::Unsupported(problem.into());
    let (mut budget, mut per_order, mut approval_above) = (None, None, None);
    let (mut merchants, mut categories, mut named) = (None, None, None);
    // Without a recurrence constraint, a mandate is good once.
    let mut max_orders = 1;
    let mut seen = HashSet::new();
    for constraint in constraints {
        if !seen.insert(discriminant(&constraint)) {
            return Err(unsupported("it has two constraints of one type"));
        }
        match constraint {
            Constraint::Budget { currency, max } => {
                let digits = max.as_str().map_or_else(|| max.to_string(), str::to_owned);
                let amount = Money::parse_reported(&digits, currency);
                budget = Some(amount.map_err(MandateError::amount("budget"))?);
            }
            Constraint::AmountRange { currency, max } => {
                per_order =
                    Some(Money::new(max, currency).map_err(MandateError::amount("per_order"))?);
            }
            Constraint::Approval { currency, above } => {
                let amount = Money::new(above, currency);
                approval_above = Some(amount.map_err(MandateError::amount("approval_above"))?);
            }
            Constraint::Recurrence { max_occurrences, .. } => {
                max_orders = max_occurrences.unwrap_or((1 << 53) - 1);
            }
            Constraint::Payees { allowed } => {
                merchants = Some(allowed.into_iter().map(|merchant| merchant.id).collect());
            }
            Constraint::Categories { allowed } => categories = Some(allowed),
            Constraint::Gateway { aud } => named = Some(aud),
        }
    }
    let named = named.ok_or_else(|| unsupported("it names no gateway as its sole enforcer"))?;
    if base_url(&named) != base_url(gateway) {
        return Err(MandateError::OtherGateway { named, ours: gateway.into() });
    }
    let (Some(budget), Some(per_order), Some(merchants)) = (budget, per_order, merchants) else {
        return Err(unsupported("it needs a budget, an amount range and allowed payees"));
    };
    if approval_above.iter().chain([&per_order]).any(|limit| limit.currency() != budget.currency())
    {
        return Err(unsupported("its limits are in different currencies"));
    }
    Ok(Mandate { budget, per_order, max_orders, approval_above, merchants, categories, expires })
}

fn base_url(url: &str) -> &str {
    url.trim_end_matches('/')
}
