//! The shop's policy, and the customer sessions that run under it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Currency, Money, Reason, is_identifier};

/// The policy in force until the owner approves another.
pub const STARTER: &str = include_str!("starter-policy.toml");

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    pub roles: BTreeMap<String, Role>,
    pub refunds: BTreeMap<Currency, RefundCaps>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Role {
    pub tools: Vec<Tool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tool {
    CreateRefund,
}

/// The limits for one currency. `T` is text until the amounts have been read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RefundCaps<T = Money> {
    pub per_action: T,
    pub per_order: Option<T>,
    pub per_session: Option<T>,
    pub per_day: Option<T>,
    pub approval_above: T,
}

#[derive(Debug, thiserror::Error)]
pub enum PolicyError {
    #[error(transparent)]
    Toml(#[from] toml::de::Error),
    #[error("{key}: {problem}")]
    Value { key: String, problem: String },
}

impl Policy {
    /// Reads a policy file. An unknown key is refused, because a misspelt cap would be no cap.
    pub fn parse(text: &str) -> Result<Self, PolicyError> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct File {
            roles: BTreeMap<String, Role>,
            #[serde(default)]
            refunds: BTreeMap<Currency, RefundCaps<String>>,
        }

        let File { roles, refunds } = toml::from_str(text)?;
        if let Some(name) = roles.keys().find(|name| !is_identifier(name)) {
            let problem = "a role's name is 1 to 64 letters, digits, `-` or `_`".into();
            return Err(PolicyError::Value { key: format!("roles.{name:?}"), problem });
        }
        let refunds = refunds
            .into_iter()
            .map(|(currency, caps)| Ok((currency, caps.in_currency(currency)?)))
            .collect::<Result<_, PolicyError>>()?;
        Ok(Self { roles, refunds })
    }
}

impl RefundCaps<String> {
    fn in_currency(self, currency: Currency) -> Result<RefundCaps, PolicyError> {
        let read = |name: &str, text: String| {
            let problem = match Money::parse(&text, currency) {
                Ok(amount) if amount.minor() >= 0 => return Ok(amount),
                Ok(_) => "a limit cannot be negative".into(),
                Err(error) => error.to_string(),
            };
            Err(PolicyError::Value { key: format!("refunds.{currency}.{name}"), problem })
        };
        let optional = |name, text: Option<String>| text.map(|text| read(name, text)).transpose();
        Ok(RefundCaps {
            per_action: read("per_action", self.per_action)?,
            per_order: optional("per_order", self.per_order)?,
            per_session: optional("per_session", self.per_session)?,
            per_day: optional("per_day", self.per_day)?,
            approval_above: read("approval_above", self.approval_above)?,
        })
    }
}

/// One agent serving one customer, as the shop's backend opened it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub role: String,
    /// The backend's word that `orders` are the signed-in customer's.
    pub verified: bool,
    pub orders: Vec<String>,
    pub expires: Timestamp,
}

impl Session {
    /// Every reason why this session cannot use `tool` at all. A review may outlast the session,
    /// so expiry does not bar an `approved` action.
    pub fn bars_to(
        &self,
        tool: Tool,
        policy: &Policy,
        approved: bool,
        now: Timestamp,
    ) -> Vec<Reason> {
        let permitted = policy.roles.get(&self.role).is_some_and(|role| role.tools.contains(&tool));
        [
            (!permitted, Reason::ActionNotPermitted),
            (now >= self.expires && !approved, Reason::SessionExpired { expired: self.expires }),
            (!self.verified, Reason::CustomerNotVerified),
        ]
        .into_iter()
        .filter_map(|(barred, reason)| barred.then_some(reason))
        .collect()
    }
}
