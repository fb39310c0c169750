//! Customer sessions, which the shop's backend opens for its agent.

use counterfoil_core::{Session, is_identifier};
use counterfoil_log::event::Citation;
use counterfoil_log::{Event, Fields};
use counterfoil_store::Tx;
use counterfoil_store::rows::{Order, Token};
use jiff::SignedDuration;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Caller, Engine, Error, Result, Role, ids, policy};

const LIFETIME: SignedDuration = SignedDuration::from_mins(30);
const MAX_ORDERS: usize = 50;

#[derive(Debug, Deserialize, ToSchema)]
pub struct NewSession {
    pub agent: Agent,
    #[serde(default)]
    pub customer: Customer,
    /// PayPal order ids: at most 50.
    #[serde(default)]
    pub orders: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Agent {
    pub name: String,
    /// One of the policy's roles.
    pub role: String,
    pub model: Option<String>,
    pub prompt_sha256: Option<String>,
}

#[derive(Debug, Default, Deserialize, ToSchema)]
pub struct Customer {
    pub email: Option<String>,
    /// The backend's word that the orders are the signed-in customer's. Refunds need it.
    #[serde(default)]
    pub verified: bool,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct OpenedSession {
    pub id: String,
    /// The agent's bearer token, shown only this once.
    pub token: String,
    pub case: u64,
    #[schema(format = DateTime)]
    pub expires: String,
}

impl Engine {
    pub async fn open_session(&self, caller: &Caller, new: NewSession) -> Result<OpenedSession> {
        let by = caller.require(Role::Backend)?;
        let NewSession { agent, customer, mut orders } = new;
        orders.sort();
        orders.dedup();
        if orders.len() > MAX_ORDERS || !orders.iter().all(|id| is_identifier(id)) {
            let detail = format!("orders must be at most {MAX_ORDERS} PayPal order ids");
            return Err(Error::invalid("invalid_orders", detail));
        }
        let (token, hash) = self.new_token("session");
        let open = move |tx: &mut Tx| {
            let roles = policy::in_force(&mut tx.reader()?)?.0.roles;
            if !roles.contains_key(&agent.role) {
                let known = roles.into_keys().collect::<Vec<_>>().join(", ");
                return Err(Error::invalid(
                    "unknown_role",
                    format!("agent.role must be one of: {known}"),
                ));
            }
            let (id, expires) = (ids::session(tx.next_seq()), tx.now() + LIFETIME);
            let (role, verified) = (agent.role.clone(), customer.verified);
            let session = Session { role, verified, orders: orders.clone(), expires };
            let fields = Fields::none().with("agent", &agent).with("email", &customer.email);
            let event = Event::SessionOpen { id: id.clone(), session, by };
            let opened = tx.append(tx.next_case(), &event, fields)?;
            tx.put(opened, Token { hash, seq: opened.seq });

            for order_id in &orders {
                let case_id =
                    tx.get::<Order>(order_id)?.map_or(tx.next_case(), |order| order.case_id);
                let session = Citation { seq: opened.seq, hash: hex::encode(opened.hash) };
                let event = Event::OrderSession { order_id: order_id.clone(), session };
                let entry = tx.append(case_id, &event, Fields::none())?;
                tx.put(entry, Order { order_id: order_id.clone(), case_id });
            }
            Ok(OpenedSession {
                id,
                token: token.clone(),
                case: opened.case,
                expires: expires.to_string(),
            })
        };
        self.store.write(|_| {}, open).await
    }
}
