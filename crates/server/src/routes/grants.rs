//! Keys, signers, mandates, sessions and the policy.

use axum::Json;
use axum::extract::State;
use counterfoil_engine::{
    Engine, IssuedKey, NewKey, NewMandate, NewPolicy, NewSession, NewSigner, OpenedSession,
    PolicyView, RegisteredMandate, Signer,
};

use super::Reply;
use crate::extract::{Bearer, Body};

/// Issue an API key
///
/// For admins.
#[utoipa::path(
    post,
    path = "/v1/keys",
    tag = "grants",
    request_body = NewKey,
    responses((status = 200, description = "The new key", body = IssuedKey))
)]
pub async fn create_key(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Body(body): Body<NewKey>,
) -> Reply<IssuedKey> {
    Ok(Json(engine.issue_key(&caller, body).await?))
}

/// Trust a key to sign mandates
///
/// For admins.
#[utoipa::path(
    post,
    path = "/v1/signers",
    tag = "grants",
    request_body = NewSigner,
    responses((status = 200, description = "The signer", body = Signer))
)]
pub async fn add_signer(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Body(body): Body<NewSigner>,
) -> Reply<Signer> {
    Ok(Json(engine.add_signer(&caller, body).await?))
}

/// Register a signed mandate
///
/// For admins. Registering it again gives another token for the same budget.
#[utoipa::path(
    post,
    path = "/v1/mandates",
    tag = "grants",
    request_body = NewMandate,
    responses((status = 200, description = "The mandate, and its agent's token", body = RegisteredMandate))
)]
pub async fn register_mandate(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Body(body): Body<NewMandate>,
) -> Reply<RegisteredMandate> {
    Ok(Json(engine.register_mandate(&caller, body).await?))
}

/// Open a customer session
///
/// For admins and backends. It lasts 30 minutes.
#[utoipa::path(
    post,
    path = "/v1/sessions",
    tag = "grants",
    request_body = NewSession,
    responses((status = 200, description = "The session, and its agent's token", body = OpenedSession))
)]
pub async fn open_session(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Body(body): Body<NewSession>,
) -> Reply<OpenedSession> {
    Ok(Json(engine.open_session(&caller, body).await?))
}

/// Read the policy in force
///
/// For admins and auditors.
#[utoipa::path(
    get,
    path = "/v1/policy",
    tag = "grants",
    responses((status = 200, description = "The policy", body = PolicyView))
)]
pub async fn get_policy(State(engine): State<Engine>, Bearer(caller): Bearer) -> Reply<PolicyView> {
    Ok(Json(engine.policy(&caller).await?))
}

/// Approve a new policy
///
/// For admins. It applies at once, to open sessions and reviews too.
#[utoipa::path(
    put,
    path = "/v1/policy",
    tag = "grants",
    request_body = NewPolicy,
    responses((status = 200, description = "The new version", body = PolicyView))
)]
pub async fn approve_policy(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Body(body): Body<NewPolicy>,
) -> Reply<PolicyView> {
    Ok(Json(engine.approve_policy(&caller, body).await?))
}
