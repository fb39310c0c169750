//! The review queue.

use axum::Json;
use axum::extract::State;
use counterfoil_engine::{Answer, Engine, Page, PageQuery, ReviewFilter, ReviewNote, ReviewView};

use super::Reply;
use crate::extract::{Bearer, Body, Path, Query};

/// List reviews, oldest first
///
/// For admins and approvers.
#[utoipa::path(
    get,
    path = "/v1/reviews",
    tag = "reviews",
    params(ReviewFilter, PageQuery),
    responses((status = 200, description = "One page", body = Page<ReviewView>))
)]
pub async fn list_reviews(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Query(filter): Query<ReviewFilter>,
    Query(page): Query<PageQuery>,
) -> Reply<Page<ReviewView>> {
    Ok(Json(engine.reviews(&caller, filter, page).await?))
}

/// Approve a review
///
/// For admins and approvers. The guard runs again on fresh facts, and a denial stands.
#[utoipa::path(
    post,
    path = "/v1/reviews/{id}/approve",
    tag = "reviews",
    params(("id" = String, Path)),
    request_body = ReviewNote,
    responses((status = 200, description = "The action's new verdict and state", body = Answer))
)]
pub async fn approve_review(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Path(id): Path<String>,
    Body(body): Body<ReviewNote>,
) -> Reply<Answer> {
    Ok(Json(engine.approve(&caller, &id, body).await?))
}

/// Reject a review
///
/// For admins and approvers. The action's hold is freed.
#[utoipa::path(
    post,
    path = "/v1/reviews/{id}/reject",
    tag = "reviews",
    params(("id" = String, Path)),
    request_body = ReviewNote,
    responses((status = 200, description = "The action's new state", body = Answer))
)]
pub async fn reject_review(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Path(id): Path<String>,
    Body(body): Body<ReviewNote>,
) -> Reply<Answer> {
    Ok(Json(engine.reject(&caller, &id, body).await?))
}
