//! Trusting signers, and registering the mandates that they sign.

use counterfoil_core::mandate::{self, Jwk, Verified};
use counterfoil_log::{Event, Fields};
use counterfoil_store::rows::{Name, Token};
use counterfoil_store::{Logged, Reader, Tx};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use crate::engine::LOG_CASE;
use crate::error::check_text;
use crate::{Caller, Engine, Error, Result, Role};

#[derive(Deserialize, ToSchema)]
pub struct NewSigner {
    pub name: String,
    /// A public Ed25519 key, as `mandate keygen` prints it.
    #[schema(value_type = Object)]
    pub jwk: Jwk,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Signer {
    /// The `kid` by which mandates name the key.
    pub id: String,
}

#[derive(Debug, Deserialize, ToSchema)]
pub struct NewMandate {
    /// The token that `mandate sign` prints.
    pub mandate: String,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct RegisteredMandate {
    pub id: String,
    /// The agent's bearer token, shown only this once.
    pub agent_token: String,
    pub case: u64,
}

impl Engine {
    pub async fn add_signer(&self, caller: &Caller, new: NewSigner) -> Result<Signer> {
        let by = caller.require(Role::Admin)?;
        let id = new.jwk.kid();
        check_text("name", &new.name, 200)?;
        check_text("jwk.kid", &id, 200)?;
        let key = new.jwk.verifying_key().map_err(|error| Error::invalid("invalid_key", error))?;
        let add = move |tx: &mut Tx| {
            match signer(&mut tx.reader()?, &id)? {
                Some(known) if known.verifying_key().is_ok_and(|known| known == key) => {}
                Some(_) => return Err(Error::conflict("kid_taken", "another key has this `kid`")),
                None => {
                    let event = Event::SignerAdd { jwk: json!(new.jwk), by };
                    let entry =
                        tx.append(LOG_CASE, &event, Fields::none().with("name", &new.name))?;
                    tx.put(entry, Name { name: signer_name(&id), seq: entry.seq });
                }
            }
            Ok(Signer { id: id.clone() })
        };
        self.store.write(|_| {}, add).await
    }

    /// Registering a mandate again gives another token for the same budget, never a second budget.
    pub async fn register_mandate(
        &self,
        caller: &Caller,
        new: NewMandate,
    ) -> Result<RegisteredMandate> {
        let by = caller.require(Role::Admin)?;
        let (signer, Verified { id, mandate }) = match self.verify_mandate(&new.mandate).await {
            Ok(verified) => verified,
            Err(error) => return Err(self.log_refusal(LOG_CASE, error).await),
        };
        let (agent_token, hash) = self.new_token("agent");
        let register = move |tx: &mut Tx| {
            let name = format!("mandate/{id}");
            let (entry, seq) = if let Some(first) = tx.reader()?.named(&name)? {
                let event = Event::KeyIssue { role: "agent".into(), by };
                (tx.append(first.case, &event, Fields::none())?, first.seq)
            } else {
                let (id, signer, terms) = (id.clone(), signer.clone(), mandate.clone());
                let event = Event::MandateRegister { id, signer, terms, by };
                let fields = Fields::none().with("mandate", &new.mandate);
                let entry = tx.append(tx.next_case(), &event, fields)?;
                tx.put(entry, Name { name, seq: entry.seq });
                (entry, entry.seq)
            };
            tx.put(entry, Token { hash, seq });
            Ok(RegisteredMandate {
                id: id.clone(),
                agent_token: agent_token.clone(),
                case: entry.case,
            })
        };
        self.store.write(|_| {}, register).await
    }

    /// The signature is checked here, once: that costs as much as a whole decision.
    async fn verify_mandate(&self, text: &str) -> Result<(String, Verified)> {
        let invalid = |error| Error::invalid("invalid_mandate", error);
        let token = mandate::Token::parse(text).map_err(invalid)?;
        let kid = token.kid.clone();
        let key = self.store.read(move |reader| signer(reader, &kid)).await?.ok_or_else(|| {
            Error::invalid(
                "unknown_signer",
                "the mandate's key is not trusted; add it with POST /v1/signers",
            )
        })?;
        let verified = token.verify(&key, &self.public_url, self.clock.now()).map_err(invalid)?;
        Ok((token.kid, verified))
    }
}

fn signer_name(kid: &str) -> String {
    format!("signer/{}", kid.escape_default())
}

fn signer(reader: &mut Reader, kid: &str) -> Result<Option<Jwk>> {
    match reader.named(&signer_name(kid))? {
        None => Ok(None),
        Some(Logged { event: Event::SignerAdd { jwk, .. }, .. }) => {
            serde_json::from_value(jwk).map_err(Error::corrupt)
        }
        Some(other) => Err(Error::corrupt(format!("entry {} is not a signer", other.seq))),
    }
}
