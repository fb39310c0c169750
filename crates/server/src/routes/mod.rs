//! Every route. A handler's comment is its description in the OpenAPI document.

mod actions;
mod grants;
mod records;
mod reviews;

use axum::Json;
use counterfoil_engine::Engine;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::problem::Problem;

type Reply<T> = Result<Json<T>, Problem>;

pub fn all() -> OpenApiRouter<Engine> {
    OpenApiRouter::new()
        .routes(routes!(grants::create_key))
        .routes(routes!(grants::add_signer))
        .routes(routes!(grants::register_mandate))
        .routes(routes!(grants::open_session))
        .routes(routes!(grants::get_policy, grants::approve_policy))
        .routes(routes!(actions::purchase))
        .routes(routes!(actions::payer_returned))
        .routes(routes!(actions::refund))
        .routes(routes!(actions::get_action))
        .routes(routes!(reviews::list_reviews))
        .routes(routes!(reviews::approve_review))
        .routes(routes!(reviews::reject_review))
        .routes(routes!(records::list_entries))
        .routes(routes!(records::erase_case))
        .routes(routes!(records::verify_log))
        .routes(routes!(records::reconciliation))
        .routes(routes!(health))
}

/// Check that the process is serving
#[utoipa::path(get, path = "/healthz", tag = "operations", security(()), responses((status = 200, description = "`ok`", body = String)))]
async fn health() -> &'static str {
    "ok\n"
}
