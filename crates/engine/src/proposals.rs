//! The one path from an agent's request to a durable verdict.
//!
//! The idempotency key, the verdict, its hold, and its review or outbox row commit together.

use std::sync::Arc;
use std::time::Duration;

use counterfoil_core::policy::Tool;
use counterfoil_core::{Action, CaptureFact, Money, Verdict, is_identifier};
use counterfoil_log::{Event, Fields};
use counterfoil_store::rows::{ActionRow, Budget, Order, Outbox, State};
use counterfoil_store::{Tx, Wants};

use crate::actions::{Proposal, stored_row};
use crate::guard::{self, Grant, Limits, Question};
use crate::refunds::Lookup;
use crate::{Answer, Engine, Error, Result, ids, outbox, policy, reviews};

const MAX_KEY_BYTES: usize = 255;

/// A request that has been read, and not yet judged.
pub(crate) struct Proposed {
    pub action: Action,
    pub fields: Fields,
    /// The request's free text, which is part of what a repeat must repeat.
    pub words: Vec<String>,
}

struct Submission {
    grant: Arc<Grant>,
    action: Action,
    fields: Fields,
    lookup: Lookup,
    key_hash: [u8; 16],
    fingerprint: [u8; 16],
}

enum Recorded {
    New(Box<(Proposal, ActionRow, Option<Outbox>)>),
    Repeat(u64),
}

impl Engine {
    pub(crate) async fn propose(
        &self,
        grant: &Arc<Grant>,
        key: &str,
        proposed: Result<Proposed>,
    ) -> Result<Answer> {
        match self.submit(grant, key, proposed).await {
            Err(error) => Err(self.log_refusal(grant.case, error).await),
            answer => answer,
        }
    }

    async fn submit(
        &self,
        grant: &Arc<Grant>,
        key: &str,
        proposed: Result<Proposed>,
    ) -> Result<Answer> {
        if key.is_empty() || key.len() > MAX_KEY_BYTES {
            let detail =
                format!("send an Idempotency-Key header of 1 to {MAX_KEY_BYTES} ASCII characters");
            return Err(Error::invalid("idempotency_key_required", detail));
        }
        let Proposed { action, fields, words } = proposed?;
        let key_hash = self.keyed.hash("request", &[&grant.seq.to_be_bytes(), key.as_bytes()]);
        // Salted with the key, so that equal requests cannot be linked once their text is erased.
        let request = serde_json::to_vec(&(&action, words)).expect("actions have only string keys");
        let fingerprint = self.keyed.hash("fingerprint", &[key.as_bytes(), &request]);
        let lookup = self.look_up(grant, &action, key_hash).await?;

        let (mandate, case) = (grant.seq, grant.case);
        let wants = move |wants: &mut Wants| {
            wants.key(key_hash);
            wants.row::<Budget>(mandate);
            wants.case(case);
        };
        let submission =
            Submission { grant: grant.clone(), action, fields, lookup, key_hash, fingerprint };
        match self.store.write(wants, move |tx| submission.record(tx)).await? {
            Recorded::Repeat(seq) => self.repeat(seq, fingerprint).await,
            Recorded::New(new) => match *new {
                (proposal, row, None) => Ok(proposal.answer(row)),
                (proposal, row, Some(step)) => {
                    let proposal = Arc::new(proposal);
                    Ok(proposal.answer(self.send(proposal.clone(), step).await.unwrap_or(row)))
                }
            },
        }
    }

    /// Reads a refund's order from PayPal, unless the answer cannot depend on it.
    async fn look_up(
        &self,
        grant: &Arc<Grant>,
        action: &Action,
        key_hash: [u8; 16],
    ) -> Result<Lookup> {
        let (Limits::Session(session), Action::Refund(refund)) = (&grant.limits, action) else {
            return Ok(Lookup::Unread);
        };
        let read = move |tx: &mut Tx| {
            Ok::<_, Error>((
                policy::in_force(&mut tx.reader()?)?.0,
                tx.action_with_key(&key_hash)?.is_some(),
            ))
        };
        let (policy, is_repeat) = self.store.write(move |wants| wants.key(key_hash), read).await?;
        if is_repeat
            || !session.bars_to(Tool::CreateRefund, &policy, false, self.clock.now()).is_empty()
        {
            return Ok(Lookup::Unread);
        }
        Ok(self.find_capture(&session.orders, refund).await.unwrap_or_else(|error| {
            tracing::warn!("an order could not be read for a refund: {error}");
            Lookup::Unread
        }))
    }

    /// The first verdict again. If that call is still with PayPal, this waits for its result too.
    async fn repeat(&self, seq: u64, fingerprint: [u8; 16]) -> Result<Answer> {
        let mut pauses = (0..12).map(|doublings| Duration::from_millis(4 << doublings));
        loop {
            let (proposal, row) = self
                .store
                .read(move |reader| {
                    Ok::<_, Error>((Proposal::load(reader, seq)?, stored_row(reader, seq)?))
                })
                .await?;
            if row.fingerprint != fingerprint {
                let detail = "this Idempotency-Key was already used with another request";
                return Err(Error::invalid("idempotency_key_reused", detail));
            }
            match pauses.next() {
                Some(pause) if row.state == State::Sending => tokio::time::sleep(pause).await,
                _ => return Ok(proposal.answer(row)),
            }
        }
    }

    /// Records input that was refused before any decision, and hands the error back.
    pub(crate) async fn log_refusal(&self, case: u64, error: Error) -> Error {
        let Error::Invalid { code, detail } = &error else { return error };
        let (event, fields) =
            (Event::Refusal { code: (*code).into() }, Fields::none().with("detail", detail));
        let log = move |tx: &mut Tx| Ok(tx.append(case, &event, fields.clone()).map(|_| ())?);
        self.store.write(move |wants| wants.case(case), log).await.err().unwrap_or(error)
    }
}

impl Submission {
    fn record(&self, tx: &mut Tx) -> Result<Recorded> {
        let Self { grant, action, fields, lookup, key_hash, fingerprint } = self;
        if let Some(seq) = tx.action_with_key(key_hash)? {
            return Ok(Recorded::Repeat(seq));
        }
        let seq = tx.next_seq();
        let id = ids::new_action(seq);
        let question = Question { id: &id, grant, action, lookup, held: None, approved: false };
        let mut decision = guard::judge(tx, question)?;
        let (mut review, mut step) = (None, None);
        let state = match decision.verdict {
            Verdict::Deny(_) => State::Denied,
            Verdict::NeedsApproval(_) => {
                review = Some(reviews::for_approval(seq, tx.now(), &mut decision));
                State::AwaitingApproval
            }
            Verdict::Allow => {
                step = Some(outbox::first_step(seq, tx.now(), &mut decision));
                State::Sending
            }
        };
        let case = match &decision.facts.capture {
            CaptureFact::Found(capture) => {
                tx.get::<Order>(&capture.order_id)?.map(|order| order.case_id)
            }
            _ => None,
        };

        let event = Event::Decision(decision);
        let entry = tx.append(case.unwrap_or(grant.case), &event, fields.clone())?;
        let Event::Decision(decision) = event else { unreachable!("it was made just above") };
        let (key_hash, fingerprint) = (*key_hash, *fingerprint);
        let row = ActionRow { seq, key_hash, fingerprint, state, decided: seq, progress: None };
        guard::hold(tx, entry, &decision)?;
        tx.put_new_action(entry, row.clone())?;
        if let Some(review) = review {
            tx.put(entry, review);
        }
        if let Some(step) = &step {
            tx.put(entry, step.clone());
        }
        let proposal = Proposal::new(seq, entry.case, grant.clone(), decision, fields.clone());
        Ok(Recorded::New((proposal, row, step).into()))
    }
}

pub(crate) fn amount(field: &str, text: &str, currency: &str) -> Result<Money> {
    let currency = currency.parse().map_err(|error| Error::invalid("invalid_currency", error))?;
    Money::parse(text, currency)
        .map_err(|error| Error::invalid("invalid_amount", format!("{field}: {error}")))
}

/// The agent's text as an id, or else kept as the erasable field `named`.
pub(crate) fn identifier(text: &str, fields: Fields) -> (Option<String>, Fields) {
    if is_identifier(text) {
        return (Some(text.into()), fields);
    }
    (None, fields.with("named", &text.chars().take(200).collect::<String>()))
}
