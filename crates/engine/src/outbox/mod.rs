//! Carrying allowed actions out at PayPal, so that money moves at most once.
//!
//! An action has one outbox row, which names its next step and the request id to use. A step is
//! asked of PayPal (`ask`), and what we learn is then committed (`settle`). Whoever works on a step
//! holds its lease. When a process dies its leases lapse, and the step is tried again unchanged.

mod ask;
mod settle;

use std::sync::Arc;
use std::time::Duration;

use counterfoil_core::Action;
use counterfoil_log::event::Decision;
use counterfoil_store::rows::{ActionRow, Outbox, State, Step};
use counterfoil_store::{Tx, Wants};
use jiff::{SignedDuration, Timestamp};

pub(crate) use self::settle::{end, redecided};
use crate::actions::Proposal;
use crate::engine::detached;
use crate::{Engine, Error, Result};

const LEASE: SignedDuration = SignedDuration::from_secs(5);
const RENEW_LEASE_EVERY: Duration = Duration::from_secs(1);

/// An order that its payer has not approved by then is never captured.
const APPROVAL_WINDOW: SignedDuration = SignedDuration::from_hours(3);

/// The step that an `allow` begins, leased to the caller. Its request id goes into the log.
pub(crate) fn first_step(action: u64, now: Timestamp, decision: &mut Decision) -> Outbox {
    let step = match decision.action {
        Action::Purchase(_) => Step::CreateOrder { request_id: request_id(decision, "order") },
        Action::Refund(_) => Step::Refund { request_id: request_id(decision, "refund") },
    };
    leased(action, step, now)
}

fn request_id(decision: &mut Decision, call: &str) -> String {
    decision.request_id.insert(format!("{}-{call}", decision.id)).clone()
}

fn leased(action: u64, step: Step, now: Timestamp) -> Outbox {
    let leased_until = Some(now + LEASE);
    Outbox { action, step, since: now, attempts: 0, due_at: now, leased_until, review: None }
}

fn is_leased(step: &Outbox, now: Timestamp) -> bool {
    step.leased_until.is_some_and(|end| now < end)
}

/// Refuses while a retry is with PayPal, since that retry may yet pay.
pub(crate) fn check_idle(tx: &mut Tx, proposal: &Proposal) -> Result<()> {
    if tx.get::<Outbox>(&proposal.seq)?.is_some_and(|step| is_leased(&step, tx.now())) {
        return Err(Error::conflict(
            "retry_in_flight",
            "PayPal is being asked right now; try again shortly",
        ));
    }
    Ok(())
}

impl Engine {
    /// Works on a step that the caller has leased, and on those that follow at once.
    ///
    /// `None` if the result could not be stored. The lease then lapses and the step is retried.
    pub(crate) async fn send(&self, proposal: Arc<Proposal>, step: Outbox) -> Option<ActionRow> {
        let (engine, id) = (self.clone(), proposal.id.clone());
        let sent = detached(async move { engine.drive(proposal, step).await }).await;
        sent.inspect_err(|error| tracing::error!("action {id} will be tried again: {error}")).ok()
    }

    async fn drive(&self, proposal: Arc<Proposal>, mut step: Outbox) -> Result<ActionRow> {
        loop {
            let news = tokio::select! {
                news = self.ask(&proposal, &step) => news,
                never = self.renew_lease(&step) => match never {},
            };
            let (seq, case) = (proposal.seq, proposal.case);
            let wants = move |wants: &mut Wants| {
                wants.row::<ActionRow>(seq);
                wants.row::<Outbox>(seq);
                wants.case(case);
            };
            let (proposal, own_party) = (proposal.clone(), self.own_party.get().copied());
            let settle = move |tx: &mut Tx| {
                let next = settle::settle(tx, &proposal, &step, &news, own_party)?;
                Ok::<_, Error>((proposal.row(tx)?, next))
            };
            match self.store.write(wants, settle).await? {
                (_, Some(next)) => step = next,
                (row, None) => return Ok(row),
            }
        }
    }

    async fn renew_lease(&self, mine: &Outbox) -> std::convert::Infallible {
        loop {
            tokio::time::sleep(RENEW_LEASE_EVERY).await;
            let mine = mine.clone();
            let renew = move |tx: &mut Tx| match tx.get::<Outbox>(&mine.action)? {
                Some(stored) if stored.step == mine.step && stored.leased_until.is_some() => {
                    tx.reschedule(&Outbox { leased_until: Some(tx.now() + LEASE), ..stored })
                }
                _ => Ok(()),
            };
            if let Err(error) = self.store.write(|_| {}, renew).await {
                tracing::warn!("a lease could not be renewed: {error}");
            }
        }
    }

    /// Leases up to `limit` steps that are due.
    pub(crate) async fn claim_due(&self, limit: usize) -> Result<Vec<Outbox>> {
        let now = self.clock.now();
        // Looking first spares an idle gateway from taking the write lock.
        let due = self.store.read(move |reader| reader.due_steps(now, limit as u64)).await?;
        if due.is_empty() {
            return Ok(due);
        }
        let claim_all = move |tx: &mut Tx| {
            let claimed = due.iter().map(|step| claim(tx, step.action, |step| step.due_at <= now));
            claimed.filter_map(Result::transpose).collect()
        };
        self.store.write(|_| {}, claim_all).await
    }

    /// Works on a step from `claim_due`.
    pub(crate) async fn resume(&self, step: Outbox) {
        let seq = step.action;
        match self.store.read(move |reader| Proposal::load(reader, seq)).await {
            Ok(proposal) => _ = self.send(proposal.into(), step).await,
            Err(error) => tracing::error!("action {seq} could not be loaded: {error}"),
        }
    }

    /// The payer has come back from PayPal, so look at the order now instead of at the next poll.
    ///
    /// Anyone may say so: it proves nothing, and PayPal's own word decides. Returns the state.
    pub async fn payer_returned(&self, id: &str) -> Result<&'static str> {
        let id = id.to_owned();
        let (proposal, mut row) =
            self.store.read(move |reader| Proposal::find(reader, &id)).await?;
        if row.state == State::AwaitingPayer {
            let seq = proposal.seq;
            let claim = move |tx: &mut Tx| {
                claim(tx, seq, |step| matches!(step.step, Step::AwaitPayer { .. }))
            };
            if let Some(step) = self.store.write(|_| {}, claim).await? {
                row = self.send(proposal.into(), step).await.unwrap_or(row);
            }
        }
        Ok(row.state.into())
    }
}

fn claim(tx: &mut Tx, action: u64, wanted: impl Fn(&Outbox) -> bool) -> Result<Option<Outbox>> {
    let now = tx.now();
    let Some(mut step) = tx.get(&action)?.filter(|step| wanted(step) && !is_leased(step, now))
    else {
        return Ok(None);
    };
    step.attempts += 1;
    step.leased_until = Some(now + LEASE);
    tx.reschedule(&step)?;
    Ok(Some(step))
}
