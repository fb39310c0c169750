//! The one queue for all that needs a person.

mod list;

use std::sync::Arc;

use counterfoil_core::{Action, Verdict};
use counterfoil_log::event::{Actor, Decision};
use counterfoil_log::{Event, Fields};
use counterfoil_store::rows::{ActionRow, Outbox, Review, ReviewState, State};
use counterfoil_store::{Receipt, Tx};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use utoipa::ToSchema;

pub use self::list::{ReviewFilter, ReviewView};
use crate::actions::Proposal;
use crate::error::check_text;
use crate::guard::{self, Question};
use crate::refunds::Lookup;
use crate::{Answer, Caller, Engine, Error, Result, Role, ids, outbox};

const LIFETIME: SignedDuration = SignedDuration::from_hours(72);
const EXPIRED_AT_ONCE: u64 = 128;

#[derive(Debug, Default, Deserialize, ToSchema)]
pub struct ReviewNote {
    /// Why. It is kept in the log as an erasable field.
    pub note: Option<String>,
}

/// A person's answer to one review.
struct Ruling {
    seq: u64,
    proposal: Arc<Proposal>,
    state: ReviewState,
    by: Actor,
    fields: Fields,
    lookup: Lookup,
}

impl Engine {
    /// Lifts `needs_approval` and nothing else: the guard runs again on fresh facts.
    ///
    /// For an unknown outcome it only acknowledges the review, and the retries go on.
    pub async fn approve(&self, caller: &Caller, id: &str, note: ReviewNote) -> Result<Answer> {
        self.rule(caller, id, note, ReviewState::Approved).await
    }

    /// Frees the action's hold. For an unknown outcome, it is the person's word that PayPal did not act.
    pub async fn reject(&self, caller: &Caller, id: &str, note: ReviewNote) -> Result<Answer> {
        self.rule(caller, id, note, ReviewState::Rejected).await
    }

    async fn rule(
        &self,
        caller: &Caller,
        id: &str,
        note: ReviewNote,
        state: ReviewState,
    ) -> Result<Answer> {
        let by = caller.require(Role::Approver)?;
        let mut fields = Fields::none();
        if let Some(note) = note.note.filter(|note| !note.trim().is_empty()) {
            check_text("note", &note, 2000)?;
            fields = fields.with("note", &note);
        }
        let seq = ids::review_seq(id).ok_or(Error::NotFound("review"))?;
        let (review, proposal) = self
            .store
            .read(move |reader| {
                let review = reader.get::<Review>(&seq)?.ok_or(Error::NotFound("review"))?;
                Proposal::load(reader, review.action).map(|proposal| (review, Arc::new(proposal)))
            })
            .await?;
        check_open(&review, self.clock.now())?;
        // If PayPal cannot be reached, the review stays open: that must not use up an approval.
        let will_send = state == ReviewState::Approved && is_approval(&review);
        let lookup = match &proposal.action {
            Action::Refund(refund) if will_send => {
                self.find_capture(proposal.order_id.as_slice(), refund).await?
            }
            Action::Purchase(_) if will_send && self.has_paypal() => {
                self.paypal().await?.sign_in().await.map(|()| Lookup::Unread)?
            }
            _ => Lookup::Unread,
        };
        let ruling = Ruling { seq, proposal: proposal.clone(), state, by, fields, lookup };
        if let Some(step) = self.store.write(|_| {}, move |tx| ruling.record(tx)).await? {
            self.send(proposal.clone(), step).await;
        }
        self.store.read(move |reader| proposal.latest_answer(reader)).await
    }

    /// Returns how many it expired, which may not be all that are due.
    pub(crate) async fn expire_reviews(&self) -> Result<usize> {
        let now = self.clock.now();
        let due = self
            .store
            .read(move |reader| {
                let due = reader.expired_reviews(now, EXPIRED_AT_ONCE)?.into_iter();
                due.map(|review| Proposal::load(reader, review.action)).collect::<Result<Vec<_>>>()
            })
            .await?;
        if due.is_empty() {
            return Ok(0);
        }
        let expire = move |tx: &mut Tx| {
            for proposal in &due {
                let review = tx.get::<Review>(&proposal.seq)?;
                if let Some(review) = review.filter(|review| review.state == ReviewState::Open) {
                    let entry =
                        close(tx, review, proposal, ReviewState::Expired, None, Fields::none())?;
                    abandon(tx, entry, proposal, State::Expired)?;
                }
            }
            Ok(due.len())
        };
        self.store.write(|_| {}, expire).await
    }
}

impl Ruling {
    /// Returns the step to send, if the ruling allowed the action.
    fn record(&self, tx: &mut Tx) -> Result<Option<Outbox>> {
        let Self { seq, proposal, state, by, fields, lookup } = self;
        let review = tx.get::<Review>(seq)?.ok_or(Error::NotFound("review"))?;
        check_open(&review, tx.now())?;
        let (is_approval, approved) = (is_approval(&review), *state == ReviewState::Approved);
        if !is_approval && !approved {
            outbox::check_idle(tx, proposal)?;
        }
        let entry = close(tx, review, proposal, *state, Some(*by), fields.clone())?;
        match (is_approval, approved) {
            (true, true) => return decide_again(tx, proposal, lookup),
            (true, false) => abandon(tx, entry, proposal, State::Rejected)?,
            (false, true) => {}
            (false, false) => outbox::end(tx, proposal, State::Failed, "declared_not_paid")?,
        }
        Ok(None)
    }
}

fn decide_again(tx: &mut Tx, proposal: &Proposal, lookup: &Lookup) -> Result<Option<Outbox>> {
    let Proposal { seq, id, grant, action, .. } = proposal;
    let question = Question { id, grant, action, lookup, held: Some(*seq), approved: true };
    let mut decision = guard::judge(tx, question)?;
    let step = (decision.verdict == Verdict::Allow)
        .then(|| outbox::first_step(*seq, tx.now(), &mut decision));
    outbox::redecided(tx, proposal, decision, step.clone())?;
    Ok(step)
}

/// The review that a `needs_approval` verdict opens. It shares its action's `seq`.
pub(crate) fn for_approval(seq: u64, now: Timestamp, decision: &mut Decision) -> Review {
    decision.review = Some(ids::review(seq));
    Review {
        seq,
        action: seq,
        state: ReviewState::Open,
        opened_at: now,
        expires_at: Some(now + LIFETIME),
    }
}

/// Asks a person to look at PayPal for an action whose outcome stays unknown.
pub(crate) fn open_for_outcome<'a>(tx: &mut Tx<'a>, proposal: &Proposal) -> Result<Receipt<'a>> {
    let event = Event::ReviewOpen { review: ids::review(tx.next_seq()), id: proposal.id.clone() };
    let entry = tx.append(proposal.case, &event, Fields::none())?;
    let (seq, action, opened_at) = (entry.seq, proposal.seq, tx.now());
    tx.put(entry, Review { seq, action, state: ReviewState::Open, opened_at, expires_at: None });
    Ok(entry)
}

/// Closes such a review, if nobody has, because the outcome is now known.
pub(crate) fn resolve<'a>(
    tx: &mut Tx<'a>,
    seq: u64,
    proposal: &Proposal,
) -> Result<Option<Receipt<'a>>> {
    let open = tx.get::<Review>(&seq)?.filter(|review| review.state == ReviewState::Open);
    open.map(|review| close(tx, review, proposal, ReviewState::Resolved, None, Fields::none()))
        .transpose()
}

fn is_approval(review: &Review) -> bool {
    review.seq == review.action
}

fn check_open(review: &Review, now: Timestamp) -> Result<()> {
    let state: &str = match review.state {
        ReviewState::Open if review.expires_at.is_none_or(|expiry| now < expiry) => return Ok(()),
        ReviewState::Open => ReviewState::Expired.into(),
        closed => closed.into(),
    };
    Err(Error::conflict("review_closed", format!("this review is already {state}")))
}

fn close<'a>(
    tx: &mut Tx<'a>,
    review: Review,
    proposal: &Proposal,
    state: ReviewState,
    by: Option<Actor>,
    fields: Fields,
) -> Result<Receipt<'a>> {
    let (id, name) = (proposal.id.clone(), <&str>::from(state).into());
    let event = Event::ReviewClose { review: ids::review(review.seq), id, state: name, by };
    let entry = tx.append(proposal.case, &event, fields)?;
    tx.put(entry, Review { state, ..review });
    Ok(entry)
}

fn abandon<'a>(
    tx: &mut Tx<'a>,
    entry: Receipt<'a>,
    proposal: &Proposal,
    state: State,
) -> Result<()> {
    let row = proposal.row(tx)?;
    tx.put(entry, ActionRow { state, ..row });
    guard::release(tx, entry, proposal)
}
