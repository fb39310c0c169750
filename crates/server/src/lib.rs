//! The REST interface. It holds no business rule: each route calls one command of the engine.

mod document;
mod extract;
mod problem;
mod routes;

use axum::Router;
use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use counterfoil_engine::Engine;

pub use document::openapi;
use problem::Problem;

const MAX_BODY_BYTES: usize = 256 * 1024;

pub fn router(engine: Engine) -> Router {
    let document = Bytes::from(openapi());
    Router::from(routes::all())
        .route("/openapi.json", get(|| async { ([(CONTENT_TYPE, "application/json")], document) }))
        .fallback(|| async {
            Problem::new(StatusCode::NOT_FOUND, "not_found", "There is no such route.")
        })
        .method_not_allowed_fallback(|| async {
            Problem::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "method_not_allowed",
                "The route takes another method.",
            )
        })
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state(engine)
}
