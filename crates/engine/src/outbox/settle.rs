//! Committing what PayPal said: the action's state, its hold, its next step and its journal.

use counterfoil_books::Meaning;
use counterfoil_core::{Money, Verdict};
use counterfoil_log::event::Decision;
use counterfoil_log::{Event, Fields};
use counterfoil_store::rows::{ActionRow, Outbox, Paid, Progress, RefundRow, State, Step};
use counterfoil_store::{Receipt, Tx};
use jiff::{SignedDuration, Timestamp};

use super::ask::News;
use super::{APPROVAL_WINDOW, leased, request_id};
use crate::actions::Proposal;
use crate::books::{Payment, book_payment};
use crate::guard::{self, Question};
use crate::refunds::Lookup;
use crate::{Error, Result, reviews};

const SECOND: SignedDuration = SignedDuration::from_secs(1);
const REVIEW_UNKNOWN_AFTER: SignedDuration = SignedDuration::from_hours(1);
/// An hour's worth, once polls are ten minutes apart.
const UNANSWERED_POLLS: u64 = 6;

/// Returns a step that is leased to the caller and should be taken at once.
pub fn settle(
    tx: &mut Tx,
    proposal: &Proposal,
    asked: &Outbox,
    news: &News,
    own_party: Option<i64>,
) -> Result<Option<Outbox>> {
    // Another process may have taken the step over and finished it.
    let Some(mut job) = tx.get::<Outbox>(&proposal.seq)?.filter(|job| job.step == asked.step)
    else {
        return Ok(None);
    };
    if let Some(review) = job.review.take_if(|_| !matches!(news, News::Nothing))
        && let Some(entry) = reviews::resolve(tx, review, proposal)?
    {
        tx.put(entry, job.clone());
    }
    let now = tx.now();
    let poll =
        |step| Outbox { due_at: now + SECOND, leased_until: None, ..leased(job.action, step, now) };
    match (news, &job.step) {
        (News::Nothing, Step::CreateOrder { .. } | Step::Capture { .. } | Step::Refund { .. }) => {
            unknown(tx, proposal, job)?;
        }
        (News::Nothing, Step::PollCapture { .. } | Step::PollRefund { .. })
            if job.attempts >= UNANSWERED_POLLS =>
        {
            reschedule_or_review(tx, proposal, next_poll(job, now))?;
        }
        (News::Nothing, _) => tx.reschedule(&next_poll(job, now))?,
        // An answered poll starts the count of unanswered ones again.
        (News::Unchanged, _)
        | (News::CapturePending { .. }, Step::PollCapture { .. })
        | (News::RefundPending { .. }, Step::PollRefund { .. }) => {
            tx.reschedule(&next_poll(Outbox { attempts: 0, ..job }, now))?;
        }

        (News::OrderCreated { order_id, approve_url }, _) => {
            let entry = advance(tx, proposal, State::AwaitingPayer, |progress| {
                progress.approve_url = Some(approve_url.clone());
                progress.order_id.insert(order_id.clone())
            })?;
            tx.put(
                entry,
                Outbox {
                    since: job.since,
                    ..poll(Step::AwaitPayer { order_id: order_id.clone() })
                },
            );
        }
        (News::PayerApproved { order_id }, _) if now < job.since + APPROVAL_WINDOW => {
            return check_before_capture(tx, proposal, order_id);
        }
        (News::PayerApproved { .. } | News::PayerTooLate, _) => {
            end(tx, proposal, State::Expired, "not_approved_in_time")?;
        }
        (News::CapturePending { order_id, capture_id }, _) => {
            let entry =
                advance(tx, proposal, State::Pending, |p| p.capture_id.insert(capture_id.clone()))?;
            tx.put(entry, poll(Step::PollCapture { order_id: order_id.clone() }));
        }
        (News::Paid(paid), _) => return purchased(tx, proposal, &job, paid, own_party),
        (News::RefundPending { refund_id }, _) => {
            let entry = refund_made(tx, proposal, State::Pending, refund_id, Timestamp::MAX)?;
            tx.put(entry, poll(Step::PollRefund { refund_id: refund_id.clone() }));
        }
        (News::Refunded { refund_id, amount, fee_returned, at }, _) => {
            let entry = refund_made(tx, proposal, State::Completed, refund_id, now)?;
            tx.delete::<Outbox>(entry, proposal.seq);
            let (gross, fee) = (amount.negated(), *fee_returned);
            let payment = Payment {
                meaning: Meaning::Refund,
                id: refund_id,
                gross,
                fee,
                at: *at,
                party: None,
            };
            book_payment(tx, proposal, payment, job.attempts > 0)?;
        }
        (News::Failed(cause), _) => end(tx, proposal, State::Failed, cause)?,
    }
    Ok(None)
}

/// Keeps the hold, and tries again after 1, 2, 4 … 256 seconds.
fn unknown(tx: &mut Tx, proposal: &Proposal, mut job: Outbox) -> Result<()> {
    let now = tx.now();
    job.due_at = now + SECOND * (1 << job.attempts.min(8));
    job.leased_until = None;
    let row = proposal.row(tx)?;
    if row.state != State::Unknown {
        record(tx, proposal, ActionRow { state: State::Unknown, ..row }, None, None)?;
    }
    reschedule_or_review(tx, proposal, job)
}

fn reschedule_or_review(tx: &mut Tx, proposal: &Proposal, job: Outbox) -> Result<()> {
    if job.review.is_none() && tx.now() >= job.since + REVIEW_UNKNOWN_AFTER {
        let entry = reviews::open_for_outcome(tx, proposal)?;
        tx.put(entry, Outbox { review: Some(entry.seq), ..job });
        return Ok(());
    }
    Ok(tx.reschedule(&job)?)
}

/// The longer something has taken, the less often we look.
fn next_poll(job: Outbox, now: Timestamp) -> Outbox {
    let mut due_at = now + (now.duration_since(job.since) / 20).clamp(SECOND, SECOND * 600);
    if let Step::AwaitPayer { .. } = job.step {
        // One last look, so that an approval in the final minutes is still seen in time.
        let last_look = (job.since + APPROVAL_WINDOW - SECOND * 5).max(now + SECOND);
        due_at = due_at.min(now + SECOND * 60).min(last_look);
    }
    Outbox { due_at, leased_until: None, ..job }
}

/// The mandate may have expired while the payer made up their mind.
fn check_before_capture(
    tx: &mut Tx,
    proposal: &Proposal,
    order_id: &str,
) -> Result<Option<Outbox>> {
    let Proposal { seq, id, grant, action, verdict, .. } = proposal;
    // A purchase that needed approval got this far only by a person's.
    let approved = matches!(verdict, Verdict::NeedsApproval(_));
    let question =
        Question { id, grant, action, lookup: &Lookup::Unread, held: Some(*seq), approved };
    let mut decision = guard::judge(tx, question)?;
    let step = (decision.verdict == Verdict::Allow).then(|| {
        let request_id = request_id(&mut decision, "capture");
        leased(*seq, Step::Capture { order_id: order_id.into(), request_id }, tx.now())
    });
    redecided(tx, proposal, decision, step.clone())?;
    Ok(step)
}

/// Records a later decision about a held action: on to `step`, or denied if there is none.
pub fn redecided(
    tx: &mut Tx,
    proposal: &Proposal,
    decision: Decision,
    step: Option<Outbox>,
) -> Result<()> {
    let row = proposal.row(tx)?;
    let entry = tx.append(proposal.case, &Event::Decision(decision), Fields::none())?;
    let state = if step.is_some() { State::Sending } else { State::Denied };
    tx.put(entry, ActionRow { state, decided: entry.seq, ..row });
    match step {
        Some(step) => {
            tx.put(entry, step);
            Ok(())
        }
        None => withdraw(tx, entry, proposal),
    }
}

fn purchased(
    tx: &mut Tx,
    proposal: &Proposal,
    job: &Outbox,
    paid: &Paid,
    own_party: Option<i64>,
) -> Result<Option<Outbox>> {
    let Paid { capture_id: id, payer, payee, gross, fee, at } = paid;
    let has_waited = matches!(job.step, Step::Book(_));
    let entry = if has_waited {
        tx.append(proposal.case, &Event::Booking { id: proposal.id.clone() }, Fields::none())?
    } else {
        advance(tx, proposal, State::Completed, |progress| progress.capture_id.insert(id.clone()))?
    };
    let Some(own) = own_party else {
        let next = leased(proposal.seq, Step::Book(paid.clone()), tx.now());
        tx.put(entry, next.clone());
        return Ok(Some(next));
    };
    tx.delete::<Outbox>(entry, proposal.seq);
    let (gross, fee, party) = if *payee == own {
        (*gross, fee.negated(), *payer)
    } else if *payer == Some(own) {
        // The fee is the payee's to bear.
        (gross.negated(), Money::zero(gross.currency()), Some(*payee))
    } else {
        return Ok(None);
    };
    let late = job.attempts > 0 || has_waited;
    book_payment(
        tx,
        proposal,
        Payment { meaning: Meaning::Payment, id, gross, fee, at: *at, party },
        late,
    )?;
    Ok(None)
}

fn refund_made<'a>(
    tx: &mut Tx<'a>,
    proposal: &Proposal,
    state: State,
    refund_id: &str,
    paid_at: Timestamp,
) -> Result<Receipt<'a>> {
    let hold = tx
        .get::<RefundRow>(&proposal.seq)?
        .ok_or_else(|| Error::corrupt("a refund has no hold"))?;
    let entry =
        advance(tx, proposal, state, |progress| progress.refund_id.insert(refund_id.into()))?;
    tx.put(entry, RefundRow { refund_id: Some(refund_id.into()), paid_at, ..hold });
    Ok(entry)
}

/// Ends an action that was not paid, and frees its hold.
pub fn end(tx: &mut Tx, proposal: &Proposal, state: State, cause: &str) -> Result<()> {
    let mut row = ActionRow { state, ..proposal.row(tx)? };
    row.progress.get_or_insert_default().cause = Some(cause.into());
    let entry = record(tx, proposal, row, None, Some(cause.into()))?;
    withdraw(tx, entry, proposal)
}

fn withdraw<'a>(tx: &mut Tx<'a>, entry: Receipt<'a>, proposal: &Proposal) -> Result<()> {
    tx.delete::<Outbox>(entry, proposal.seq);
    guard::release(tx, entry, proposal)
}

/// Moves to `state`. `note` stores the id of what PayPal made, and returns it for the log.
fn advance<'a>(
    tx: &mut Tx<'a>,
    proposal: &Proposal,
    state: State,
    note: impl FnOnce(&mut Progress) -> &mut String,
) -> Result<Receipt<'a>> {
    let mut row = ActionRow { state, ..proposal.row(tx)? };
    let paypal_id = note(row.progress.get_or_insert_default()).clone();
    record(tx, proposal, row, Some(paypal_id), None)
}

fn record<'a>(
    tx: &mut Tx<'a>,
    proposal: &Proposal,
    row: ActionRow,
    paypal_id: Option<String>,
    cause: Option<String>,
) -> Result<Receipt<'a>> {
    let (id, state) = (proposal.id.clone(), <&str>::from(row.state).into());
    let entry =
        tx.append(proposal.case, &Event::Outcome { id, state, paypal_id, cause }, Fields::none())?;
    tx.put(entry, row);
    Ok(entry)
}
