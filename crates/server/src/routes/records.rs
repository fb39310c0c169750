//! The log and the books.

use axum::Json;
use axum::extract::State;
use counterfoil_engine::{AuditReport, Engine, EntryView, Erased, Page, PageQuery, Reconciliation};

use super::Reply;
use crate::extract::{Bearer, Path, Query};

/// List a case's entries, newest first
///
/// For admins and auditors.
#[utoipa::path(
    get,
    path = "/v1/cases/{case}/entries",
    tag = "log",
    params(("case" = u64, Path), PageQuery),
    responses((status = 200, description = "One page", body = Page<EntryView>))
)]
pub async fn list_entries(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Path(case): Path<u64>,
    Query(page): Query<PageQuery>,
) -> Reply<Page<EntryView>> {
    Ok(Json(engine.case_entries(&caller, case, page).await?))
}

/// Erase a case's personal data and free text
///
/// For admins. No hash changes, so the log still verifies.
#[utoipa::path(
    post,
    path = "/v1/cases/{case}/erase",
    tag = "log",
    params(("case" = u64, Path)),
    responses((status = 200, description = "What was erased", body = Erased))
)]
pub async fn erase_case(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Path(case): Path<u64>,
) -> Reply<Erased> {
    Ok(Json(engine.erase_case(&caller, case).await?))
}

/// Check the whole log and every journal
///
/// For admins and auditors.
#[utoipa::path(
    get,
    path = "/v1/audit/verify",
    tag = "log",
    responses((status = 200, description = "The finding, good or bad", body = AuditReport))
)]
pub async fn verify_log(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
) -> Reply<AuditReport> {
    Ok(Json(engine.audit(&caller).await?))
}

/// Tie the books to PayPal's balance
///
/// For admins and auditors. PayPal is asked for its balances first.
#[utoipa::path(
    get,
    path = "/v1/reports/reconciliation",
    tag = "books",
    responses((status = 200, description = "The report", body = Reconciliation))
)]
pub async fn reconciliation(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
) -> Reply<Reconciliation> {
    Ok(Json(engine.reconciliation(&caller).await?))
}
