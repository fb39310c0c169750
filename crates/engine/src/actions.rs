//! An action after its first decision: what was proposed, and where it stands.

use std::sync::Arc;

use counterfoil_core::{Action, CaptureFact, Verdict};
use counterfoil_log::event::Decision;
use counterfoil_log::{Event, Fields};
use counterfoil_store::rows::{ActionRow, Progress, State};
use counterfoil_store::{Logged, Reader, Tx};
use serde::Serialize;
use utoipa::ToSchema;

use crate::guard::Grant;
use crate::{Caller, Engine, Error, Result, Role, ids};

/// The part of an action that never changes, from the entry of its first decision.
pub(crate) struct Proposal {
    pub seq: u64,
    pub case: u64,
    pub id: String,
    pub grant: Arc<Grant>,
    pub action: Action,
    pub verdict: Verdict,
    /// The order that a refund is of.
    pub order_id: Option<String>,
    pub fields: Fields,
}

/// A verdict, and what has become of the action.
#[derive(Debug, Serialize, ToSchema)]
pub struct Answer {
    pub id: String,
    /// `allow`, `needs_approval` or `deny`.
    pub verdict: &'static str,
    pub reasons: Vec<ReasonView>,
    /// `denied`, `awaiting_approval`, `rejected`, `expired`, `sending`, `unknown`,
    /// `awaiting_payer`, `pending`, `completed` or `failed`.
    pub state: &'static str,
    /// The case in the log that holds the action's entries.
    pub case: u64,
    /// The review that a `needs_approval` verdict opened.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<String>,
    /// Where the payer approves the purchase, while the state is `awaiting_payer`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approve_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capture_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refund_id: Option<String>,
    /// Why the action failed or expired: PayPal's code in capitals, or ours.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct ReasonView {
    pub code: &'static str,
    pub message: String,
}

impl ReasonView {
    pub(crate) fn all(verdict: &Verdict) -> Vec<Self> {
        verdict
            .reasons()
            .iter()
            .map(|why| Self { code: why.code(), message: why.to_string() })
            .collect()
    }
}

impl Proposal {
    pub fn new(seq: u64, case: u64, grant: Arc<Grant>, decision: Decision, fields: Fields) -> Self {
        let Decision { id, action, verdict, facts, .. } = decision;
        let order_id = match facts.capture {
            CaptureFact::Found(capture) => Some(capture.order_id),
            _ => None,
        };
        Self { seq, case, id, grant, action, verdict, order_id, fields }
    }

    pub fn load(reader: &mut Reader, seq: u64) -> Result<Self> {
        let (decision, case, fields) = decision(reader, seq)?;
        let grant = Grant::from_entry(reader.entry(decision.grant)?)?;
        Ok(Self::new(seq, case, grant.into(), decision, fields))
    }

    /// Finds an action by the id that a caller gave.
    pub fn find(reader: &mut Reader, id: &str) -> Result<(Self, ActionRow)> {
        let row =
            ids::action_seq(id).map(|seq| reader.get::<ActionRow>(&seq)).transpose()?.flatten();
        let found = row.map(|row| Self::load(reader, row.seq).map(|proposal| (proposal, row)));
        found
            .transpose()?
            .filter(|(proposal, _)| proposal.id == id)
            .ok_or(Error::NotFound("action"))
    }

    pub fn row(&self, tx: &mut Tx) -> Result<ActionRow> {
        tx.get(&self.seq)?.ok_or_else(|| missing_row(self.seq))
    }

    /// The first verdict, with the present state.
    pub fn answer(&self, row: ActionRow) -> Answer {
        self.answer_with(&self.verdict, row)
    }

    /// The latest verdict, which an approval or the check before capture may have changed.
    pub fn latest_answer(&self, reader: &mut Reader) -> Result<Answer> {
        let row = stored_row(reader, self.seq)?;
        Ok(self.answer_with(&decision(reader, row.decided)?.0.verdict, row))
    }

    fn answer_with(&self, verdict: &Verdict, row: ActionRow) -> Answer {
        let Progress { order_id, approve_url, capture_id, refund_id, cause } =
            row.progress.unwrap_or_default();
        Answer {
            id: self.id.clone(),
            verdict: verdict.name(),
            reasons: ReasonView::all(verdict),
            state: row.state.into(),
            case: self.case,
            review: matches!(self.verdict, Verdict::NeedsApproval(_))
                .then(|| ids::review(self.seq)),
            approve_url: approve_url.filter(|_| row.state == State::AwaitingPayer),
            order_id,
            capture_id,
            refund_id,
            cause,
        }
    }
}

impl Engine {
    /// An agent sees its own grant's actions. Approvers and auditors see all.
    pub async fn action(&self, caller: &Caller, id: &str) -> Result<Answer> {
        let grant = match caller.grant() {
            Ok(grant) => Some(grant.seq),
            Err(_) => {
                caller.require(Role::Approver).or(caller.require(Role::Auditor)).map(|_| None)?
            }
        };
        let id = id.to_owned();
        self.store
            .read(move |reader| match Proposal::find(reader, &id)? {
                (proposal, _) if grant.is_none_or(|seq| seq == proposal.grant.seq) => {
                    proposal.latest_answer(reader)
                }
                _ => Err(Error::NotFound("action")),
            })
            .await
    }
}

pub(crate) fn stored_row(reader: &mut Reader, seq: u64) -> Result<ActionRow> {
    reader.get(&seq)?.ok_or_else(|| missing_row(seq))
}

fn missing_row(seq: u64) -> Error {
    Error::corrupt(format!("action {seq} is missing"))
}

fn decision(reader: &mut Reader, seq: u64) -> Result<(Decision, u64, Fields)> {
    match reader.entry(seq)? {
        Logged { event: Event::Decision(decision), case, fields, .. } => {
            Ok((decision, case, fields))
        }
        _ => Err(Error::corrupt(format!("entry {seq} is not a decision"))),
    }
}
