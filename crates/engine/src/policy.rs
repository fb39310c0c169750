//! The policy in force. Each version is an entry in the log.

use counterfoil_core::Policy;
use counterfoil_core::policy::STARTER;
use counterfoil_log::event::Actor;
use counterfoil_log::{Event, Fields};
use counterfoil_store::rows::Name;
use counterfoil_store::{Logged, Reader, Tx};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::engine::LOG_CASE;
use crate::{Caller, Engine, Error, Result, Role};

pub(crate) const NAME: &str = "policy";

#[derive(Debug, Deserialize, ToSchema)]
pub struct NewPolicy {
    /// The whole policy, as TOML.
    pub text: String,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct PolicyView {
    /// The `seq` of the entry that approved it.
    pub version: u64,
    pub text: String,
}

impl Engine {
    pub async fn policy(&self, caller: &Caller) -> Result<PolicyView> {
        caller.require(Role::Auditor)?;
        self.store.read(|reader| Ok(in_force(reader)?.1)).await
    }

    pub async fn approve_policy(&self, caller: &Caller, new: NewPolicy) -> Result<PolicyView> {
        let by = caller.require(Role::Admin)?;
        self.store.write(|_| {}, move |tx| put(tx, &new.text, by)).await
    }
}

pub(crate) fn in_force(reader: &mut Reader) -> Result<(Policy, PolicyView)> {
    match reader.named(NAME)? {
        Some(Logged { seq, event: Event::PolicyApprove { policy, text, .. }, .. }) => {
            Ok((policy, PolicyView { version: seq, text }))
        }
        _ => Err(Error::corrupt("no policy is in force")),
    }
}

pub(crate) fn put_starter(tx: &mut Tx) -> Result<PolicyView> {
    put(tx, STARTER, Actor::Operator)
}

fn put(tx: &mut Tx, text: &str, by: Actor) -> Result<PolicyView> {
    let policy = Policy::parse(text).map_err(|error| Error::invalid("invalid_policy", error))?;
    let event = Event::PolicyApprove { policy, text: text.into(), by };
    let entry = tx.append(LOG_CASE, &event, Fields::none())?;
    tx.put(entry, Name { name: NAME.into(), seq: entry.seq });
    Ok(PolicyView { version: entry.seq, text: text.into() })
}
