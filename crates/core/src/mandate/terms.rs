//! The terms file that a person writes before signing.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Mandate, MandateError};
use crate::{Currency, Money};

/// An unknown field is refused, because a misspelt limit would be no limit.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Terms {
    pub currency: Currency,
    pub budget: String,
    pub per_order: String,
    pub max_orders: u64,
    pub approval_above: Option<String>,
    pub expires: Timestamp,
    pub merchants: Vec<Merchant>,
    pub categories: Option<Vec<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Merchant {
    pub id: String,
    pub name: String,
}

impl Terms {
    pub(super) fn mandate(&self, now: Timestamp) -> Result<Mandate, MandateError> {
        let read = |field, text: &String| {
            Money::parse(text, self.currency).map_err(MandateError::amount(field))
        };
        let threshold = self.approval_above.as_ref().map(|text| read("approval_above", text));
        Mandate {
            budget: read("budget", &self.budget)?,
            per_order: read("per_order", &self.per_order)?,
            max_orders: self.max_orders,
            approval_above: threshold.transpose()?,
            merchants: self.merchants.iter().map(|merchant| merchant.id.clone()).collect(),
            categories: self.categories.clone(),
            expires: self.expires,
        }
        .checked(now)
    }
}
