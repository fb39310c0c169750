//! The account's balances.

use counterfoil_core::Money;
use jiff::Timestamp;
use serde::Deserialize;

use crate::wire::Amount;
use crate::{Client, Error};

#[derive(Clone, Debug, PartialEq)]
pub struct Balances {
    pub account_id: String,
    /// PayPal's reports lag, so this can be hours before the time that was asked for.
    pub as_of: Timestamp,
    pub available: Vec<Money>,
}

#[derive(Deserialize)]
struct RawBalances {
    account_id: String,
    as_of_time: Option<Timestamp>,
    #[serde(default)]
    balances: Vec<RawBalance>,
}

#[derive(Deserialize)]
struct RawBalance {
    total_balance: Amount,
    available_balance: Option<Amount>,
}

impl Client {
    pub async fn balances(&self, as_of: Timestamp) -> Result<Balances, Error> {
        let query = [("as_of_time", format!("{as_of:.0}"))];
        let raw: RawBalances = self.get(&["v1", "reporting", "balances"], &query).await?;
        let available = |raw: RawBalance| raw.available_balance.unwrap_or(raw.total_balance).0;
        Ok(Balances {
            account_id: raw.account_id,
            as_of: raw.as_of_time.unwrap_or(as_of),
            available: raw.balances.into_iter().map(available).collect(),
        })
    }
}
