//! The review queue at the command line.

use std::process::ExitCode;

use anyhow::Result;
use counterfoil_engine::{
    Caller, Error, Page, PageQuery, ReasonView, ReviewFilter, ReviewNote, ReviewView,
};

use super::Context;
use crate::cli::{ReviewCommand, Ruling};
use crate::folder::IfNew;
use crate::output::table;

pub fn run(
    Context { folder, output, runtime }: &Context,
    command: ReviewCommand,
) -> Result<ExitCode> {
    let (engine, owner) = (folder.open(IfNew::Refuse)?, Caller::operator());
    let answer = match command {
        ReviewCommand::List { state, cursor } => {
            let (filter, page) =
                (ReviewFilter { state: Some(state) }, PageQuery { cursor, limit: None });
            let page = runtime.block_on(engine.reviews(&owner, filter, page))?;
            return output.print(&page, || list(&page)).map(|()| ExitCode::SUCCESS);
        }
        // The server may have credentials that this shell lacks, and the approval would be spent.
        ReviewCommand::Approve(_) if !engine.has_paypal() => Err(Error::NoPayPal),
        ReviewCommand::Approve(Ruling { id, note }) => {
            runtime.block_on(engine.approve(&owner, &id, ReviewNote { note }))
        }
        ReviewCommand::Reject(Ruling { id, note }) => {
            runtime.block_on(engine.reject(&owner, &id, ReviewNote { note }))
        }
    }?;
    let went_wrong = matches!(answer.state, "denied" | "failed");
    output.print(&answer, || {
        let detail = match (&answer.approve_url, &answer.cause) {
            (Some(url), _) => format!("The payer approves at {url}"),
            (_, Some(cause)) => format!("Cause: {cause}"),
            _ if answer.state == "denied" => messages(&answer.reasons),
            _ => String::new(),
        };
        format!("Action {} is {}. {detail}", answer.id, answer.state)
    })?;
    Ok(if went_wrong { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn list(page: &Page<ReviewView>) -> String {
    if page.items.is_empty() {
        return "There are no such reviews.".into();
    }
    let rows = page.items.iter().map(|review| {
        let subject =
            review.merchant.as_ref().or(review.capture_id.as_ref()).cloned().unwrap_or_default();
        let items = review
            .items
            .iter()
            .map(|item| format!("{} × {:?}", item.quantity, item.name.as_deref().unwrap_or("")));
        [
            review.id.clone(),
            review.state.into(),
            format!("{} {}", review.amount, review.currency),
            format!("{} {subject}", review.action_kind),
            items.collect::<Vec<_>>().join(", "),
            messages(&review.reasons),
        ]
    });
    let more = page.next.as_ref().map(|next| format!("\nFor more, add --cursor {next}"));
    table(["Review", "State", "Amount", "Action", "Items", "Why"], 2..3, rows)
        + &more.unwrap_or_default()
}

fn messages(reasons: &[ReasonView]) -> String {
    reasons.iter().map(|reason| reason.message.as_str()).collect::<Vec<_>>().join(" ")
}
