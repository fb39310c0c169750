//! The review queue as a person reads it.

use counterfoil_core::Action;
use counterfoil_store::Reader;
use counterfoil_store::rows::Review;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::is_approval;
use crate::actions::{Proposal, stored_row};
use crate::{Caller, Engine, Error, Page, PageQuery, ReasonView, Result, Role, ids};

#[derive(Debug, Serialize, ToSchema)]
pub struct ReviewView {
    pub id: String,
    /// `approval`, or `unknown_outcome` when PayPal has not answered for an hour.
    pub kind: &'static str,
    /// `open`, `approved`, `rejected`, `expired` or `resolved`.
    pub state: &'static str,
    /// The id of the one action that the review is about.
    pub action: String,
    /// `purchase` or `refund`.
    pub action_kind: &'static str,
    pub action_state: &'static str,
    pub amount: String,
    pub currency: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub merchant: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capture_id: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<ReviewItem>,
    pub reasons: Vec<ReasonView>,
    pub case: u64,
    #[schema(format = DateTime)]
    pub opened: String,
    #[schema(format = DateTime)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct ReviewItem {
    /// The agent's own words. Absent once erased.
    pub name: Option<String>,
    pub quantity: i64,
    pub unit_price: String,
}

#[derive(Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ReviewFilter {
    /// A review's state, or `all`. By default, `open`.
    pub state: Option<String>,
}

impl Engine {
    /// Oldest first.
    pub async fn reviews(
        &self,
        caller: &Caller,
        filter: ReviewFilter,
        page: PageQuery,
    ) -> Result<Page<ReviewView>> {
        caller.require(Role::Approver)?;
        let (from, limit) = page.read()?;
        let state = match filter.state.as_deref().unwrap_or("open") {
            "all" => None,
            name => Some(name.parse().map_err(|_| {
                Error::invalid(
                    "invalid_state",
                    "state must be open, approved, rejected, expired, resolved or all",
                )
            })?),
        };
        self.store
            .read(move |reader| {
                let mut reviews = reader.reviews(state, from.unwrap_or(0), limit + 1)?;
                let next = reviews.split_off(reviews.len().min(limit as usize)).pop();
                let items = reviews
                    .into_iter()
                    .map(|review| view(reader, review))
                    .collect::<Result<_>>()?;
                Ok(Page { items, next: next.map(|review| review.seq.to_string()) })
            })
            .await
    }
}

fn view(reader: &mut Reader, review: Review) -> Result<ReviewView> {
    let proposal = Proposal::load(reader, review.action)?;
    let row = stored_row(reader, review.action)?;
    let (kind, reasons) = if is_approval(&review) {
        ("approval", ReasonView::all(&proposal.verdict))
    } else {
        let message = "PayPal has not said whether this was paid. Look for it at PayPal, and reject \
                       this review only if it is not there.";
        ("unknown_outcome", vec![ReasonView { code: "outcome_unknown", message: message.into() }])
    };
    let amount = proposal.action.amount();
    let mut names = proposal.fields.get::<Vec<String>>("item_names").into_iter().flatten();
    let (action_kind, merchant, capture_id, items) = match proposal.action {
        Action::Purchase(purchase) => ("purchase", purchase.merchant, None, purchase.items),
        Action::Refund(refund) => ("refund", None, refund.capture_id, Vec::new()),
    };
    let items = items.into_iter().map(|item| ReviewItem {
        name: names.next(),
        quantity: item.quantity,
        unit_price: item.unit_price.decimal().to_string(),
    });
    Ok(ReviewView {
        id: ids::review(review.seq),
        kind,
        state: review.state.into(),
        action: proposal.id,
        action_kind,
        action_state: row.state.into(),
        amount: amount.decimal().to_string(),
        currency: amount.currency().to_string(),
        merchant,
        order_id: proposal.order_id.or(row.progress.and_then(|progress| progress.order_id)),
        capture_id,
        items: items.collect(),
        reasons,
        case: proposal.case,
        opened: review.opened_at.to_string(),
        expires: review.expires_at.map(|expiry| expiry.to_string()),
    })
}
