//! What agents propose, and what becomes of it.

use axum::Json;
use axum::extract::State;
use counterfoil_engine::{Answer, Engine, PurchaseRequest, RefundRequest};

use super::Reply;
use crate::extract::{Bearer, Body, IdempotencyKey, Path};
use crate::problem::Problem;

/// Propose a purchase
///
/// For a mandate's agent. Once it is allowed, the payer opens `approve_url`.
#[utoipa::path(
    post,
    path = "/v1/purchases",
    tag = "actions",
    params(("Idempotency-Key" = String, Header, description = "Makes a repeat return the first verdict")),
    request_body = PurchaseRequest,
    responses((status = 200, description = "The verdict, a denial too", body = Answer))
)]
pub async fn purchase(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    IdempotencyKey(key): IdempotencyKey,
    Body(body): Body<PurchaseRequest>,
) -> Reply<Answer> {
    Ok(Json(engine.purchase(&caller, &key, body).await?))
}

/// Propose a refund
///
/// For a session's agent.
#[utoipa::path(
    post,
    path = "/v1/refunds",
    tag = "actions",
    params(("Idempotency-Key" = String, Header, description = "Makes a repeat return the first verdict")),
    request_body = RefundRequest,
    responses((status = 200, description = "The verdict, a denial too", body = Answer))
)]
pub async fn refund(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    IdempotencyKey(key): IdempotencyKey,
    Body(body): Body<RefundRequest>,
) -> Reply<Answer> {
    Ok(Json(engine.refund(&caller, &key, body).await?))
}

/// Read an action
///
/// For its agent, admins, approvers and auditors.
#[utoipa::path(
    get,
    path = "/v1/actions/{id}",
    tag = "actions",
    params(("id" = String, Path)),
    responses((status = 200, description = "The latest verdict and state", body = Answer))
)]
pub async fn get_action(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Path(id): Path<String>,
) -> Reply<Answer> {
    Ok(Json(engine.action(&caller, &id).await?))
}

/// Receive the payer back from PayPal
///
/// PayPal sends the payer's browser here. It only makes the gateway read the order sooner.
#[utoipa::path(
    get,
    path = "/v1/purchases/{id}/return",
    tag = "actions",
    security(()),
    params(("id" = String, Path)),
    responses((status = 200, description = "A sentence for the payer", body = String))
)]
pub async fn payer_returned(
    State(engine): State<Engine>,
    Path(id): Path<String>,
) -> Result<&'static str, Problem> {
    Ok(match engine.payer_returned(&id).await? {
        "completed" => "The purchase is paid. You can close this page.\n",
        "awaiting_payer" => {
            "PayPal has not yet shown us an approval. Reload this page to check again.\n"
        }
        "sending" | "unknown" | "pending" => {
            "The payment is with PayPal. You can close this page.\n"
        }
        _ => "The purchase did not go ahead, and nothing was charged.\n",
    })
}
