//! Bearer tokens, and who may do what.

use std::sync::Arc;

use counterfoil_log::event::Actor;
use counterfoil_log::{Event, Fields, Hash};
use counterfoil_store::rows::{Name, Token};
use counterfoil_store::{Logged, Tx};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::engine::LOG_CASE;
use crate::error::check_text;
use crate::guard::Grant;
use crate::{Engine, Error, Result};

const OWNER: &str = "owner";

/// Who is asking. Only authentication, or holding the data folder, makes one.
#[derive(Clone)]
pub struct Caller(Identity);

#[derive(Clone)]
enum Identity {
    Person(Actor, Role),
    Agent(Arc<Grant>),
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    /// May do everything but propose actions.
    Admin,
    /// Lists, approves and rejects reviews.
    Approver,
    /// The shop's server, which opens sessions.
    Backend,
    /// Reads the log, the books and the policy.
    Auditor,
}

#[derive(Clone, Debug, Deserialize, ToSchema)]
pub struct NewKey {
    /// Who holds the key. The log names them for everything that it does.
    pub name: String,
    pub role: Role,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct IssuedKey {
    /// The `seq` of the entry that issued the key, by which other entries cite it.
    pub id: u64,
    /// Shown only this once.
    pub key: String,
}

impl Caller {
    /// Whoever can read the data folder holds the master key, and so is the owner.
    pub fn operator() -> Self {
        Self(Identity::Person(Actor::Operator, Role::Admin))
    }

    /// Admits an admin, and holders of `role`.
    pub(crate) fn require(&self, role: Role) -> Result<Actor> {
        match self.0 {
            Identity::Person(actor, held) if held == role || held == Role::Admin => Ok(actor),
            _ => Err(Error::Forbidden(match role {
                Role::Admin => "an admin key",
                Role::Approver => "an admin or approver key",
                Role::Backend => "an admin or backend key",
                Role::Auditor => "an admin or auditor key",
            })),
        }
    }

    pub(crate) fn grant(&self) -> Result<&Arc<Grant>> {
        match &self.0 {
            Identity::Agent(grant) => Ok(grant),
            Identity::Person(..) => Err(Error::Forbidden("a mandate's or a session's token")),
        }
    }

    fn from_entry(entry: Logged) -> Result<Self> {
        Ok(Self(match &entry.event {
            Event::KeyIssue { role, .. } => {
                Identity::Person(Actor::Key(entry.seq), role.parse().map_err(Error::corrupt)?)
            }
            _ => Identity::Agent(Grant::from_entry(entry)?.into()),
        }))
    }
}

impl Engine {
    pub async fn authenticate(&self, token: &str) -> Result<Caller> {
        let hash = self.token_hash(token);
        if let Some(caller) = self.callers.get(&hash) {
            return Ok(caller);
        }
        let caller = self
            .store
            .read(move |reader| {
                let token = reader.get::<Token>(&hash)?.ok_or(Error::Unauthenticated)?;
                Caller::from_entry(reader.entry(token.seq)?)
            })
            .await?;
        self.callers.insert(hash, caller.clone());
        Ok(caller)
    }

    /// Issues the first admin key. It works once.
    pub async fn issue_owner_key(&self) -> Result<String> {
        let (key, hash) = self.new_token("key");
        let issue = move |tx: &mut Tx| {
            if tx.get::<Name>(&OWNER.into())?.is_some() {
                let detail =
                    "the owner's key was already issued; `counterfoil key create` makes another";
                return Err(Error::conflict("already_initialised", detail));
            }
            let owner = NewKey { name: OWNER.into(), role: Role::Admin };
            issue(tx, &owner, hash, Actor::Operator)
        };
        self.store.write(|_| {}, issue).await?;
        Ok(key)
    }

    pub async fn issue_key(&self, caller: &Caller, new: NewKey) -> Result<IssuedKey> {
        let by = caller.require(Role::Admin)?;
        check_text("name", &new.name, 200)?;
        let (key, hash) = self.new_token("key");
        let id = self.store.write(|_| {}, move |tx| issue(tx, &new, hash, by)).await?;
        Ok(IssuedKey { id, key })
    }

    /// A secret of 192 random bits, and the hash that alone is stored.
    pub(crate) fn new_token(&self, kind: &str) -> (String, Hash) {
        let token = format!("cf_{kind}_{}", hex::encode(rand::random::<[u8; 24]>()));
        let hash = self.token_hash(&token);
        (token, hash)
    }

    fn token_hash(&self, token: &str) -> Hash {
        self.keyed.hash("token", &[token.as_bytes()])
    }
}

fn issue(tx: &mut Tx, new: &NewKey, hash: Hash, by: Actor) -> Result<u64> {
    let event = Event::KeyIssue { role: <&str>::from(new.role).into(), by };
    let entry = tx.append(LOG_CASE, &event, Fields::none().with("name", &new.name))?;
    tx.put(entry, Token { hash, seq: entry.seq });
    if new.role == Role::Admin && tx.get::<Name>(&OWNER.into())?.is_none() {
        tx.put(entry, Name { name: OWNER.into(), seq: entry.seq });
    }
    Ok(entry.seq)
}
