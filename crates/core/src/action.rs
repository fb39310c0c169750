//! What an agent proposes. An action holds no free text, so it can stay in the log for ever.

use serde::{Deserialize, Serialize};

use crate::Money;

/// Starts every action's id. PayPal is given the id as an invoice number, and exports repeat it.
pub const ID_PREFIX: &str = "act_";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Purchase(Purchase),
    Refund(Refund),
}

impl Action {
    pub fn amount(&self) -> Money {
        match self {
            Self::Purchase(purchase) => purchase.total,
            Self::Refund(refund) => refund.amount,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Purchase {
    /// The PayPal merchant id, or `None` if the agent's text was not shaped like one.
    pub merchant: Option<String>,
    /// The agent's own sum, which must equal that of the items.
    pub total: Money,
    pub items: Vec<Item>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub quantity: i64,
    pub unit_price: Money,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refund {
    /// PayPal's id of the payment, or `None` if the agent's text was not shaped like one.
    pub capture_id: Option<String>,
    pub amount: Money,
}
