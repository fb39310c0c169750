//! The inputs of `decide`, gathered under the tenant's lock, and the holds that follow from it.

use counterfoil_core::{
    self as core, Action, CaptureFact, Facts, Mandate, Session, Usage, Verdict, decide,
};
use counterfoil_log::Event;
use counterfoil_log::event::Decision;
use counterfoil_store::rows::{Budget, RefundRow};
use counterfoil_store::{Logged, Reader, Receipt, Tx};
use jiff::{SignedDuration, Timestamp};

use crate::actions::Proposal;
use crate::refunds::{Lookup, capture_fact};
use crate::{Error, Result, ids, policy};

const DAY: SignedDuration = SignedDuration::from_hours(24);

/// A mandate or a session, as its entry in the log states it.
pub(crate) struct Grant {
    pub seq: u64,
    pub case: u64,
    pub limits: Limits,
}

pub(crate) enum Limits {
    Mandate(Mandate),
    Session(Session),
}

impl Grant {
    pub fn from_entry(Logged { seq, case, event, .. }: Logged) -> Result<Self> {
        let limits = match event {
            Event::MandateRegister { terms, .. } => Limits::Mandate(terms),
            Event::SessionOpen { session, .. } => Limits::Session(session),
            _ => return Err(Error::corrupt(format!("entry {seq} is not a grant"))),
        };
        Ok(Self { seq, case, limits })
    }
}

/// One run of the guard.
pub(crate) struct Question<'a> {
    pub id: &'a str,
    pub grant: &'a Grant,
    pub action: &'a Action,
    pub lookup: &'a Lookup,
    /// The action's `seq` if it already has a hold, which must not count against itself.
    pub held: Option<u64>,
    pub approved: bool,
}

pub(crate) fn judge(tx: &mut Tx, question: Question) -> Result<Decision> {
    let Question { id, grant, action, approved, .. } = question;
    let (mut usage, mut facts) = (Usage::default(), Facts { approved, ..Facts::default() });
    let now = tx.now();
    let (verdict, policy) = match &grant.limits {
        Limits::Mandate(mandate) => {
            let Budget { used_minor, orders, .. } = budget(tx, grant.seq)?;
            let own = question.held.map_or((0, 0), |_| (action.amount().minor(), 1));
            (usage.grant_minor, usage.orders) = (used_minor - own.0, orders - own.1);
            (decide(core::Grant::Mandate(mandate), &usage, &facts, action, now), None)
        }
        Limits::Session(session) => {
            let mut reader = tx.reader()?;
            let (policy, version) = policy::in_force(&mut reader)?;
            (facts.capture, usage) = refund_inputs(&mut reader, &question, &policy, now)?;
            let verdict =
                decide(core::Grant::Session(session, &policy), &usage, &facts, action, now);
            (verdict, Some(version.version))
        }
    };
    let (id, action) = (id.into(), action.clone());
    Ok(Decision {
        id,
        grant: grant.seq,
        policy,
        action,
        usage,
        facts,
        verdict,
        review: None,
        request_id: None,
    })
}

fn refund_inputs(
    reader: &mut Reader,
    question: &Question,
    policy: &core::Policy,
    now: Timestamp,
) -> Result<(CaptureFact, Usage)> {
    let (order, capture_id, amount) = match (question.lookup, question.action) {
        (Lookup::Found(order), Action::Refund(core::Refund { capture_id: Some(id), amount })) => {
            (order, id, *amount)
        }
        (Lookup::Unread, _) => return Ok(Default::default()),
        _ => return Ok((CaptureFact::NotInSession, Usage::default())),
    };
    let ours = reader.refunds_of_order(&order.id)?;
    let fact = capture_fact(order, capture_id, |refund| {
        let seq = refund.reference.as_deref().and_then(ids::action_seq);
        match ours
            .iter()
            .find(|row| row.refund_id.as_ref() == Some(&refund.id) || Some(row.action) == seq)
        {
            Some(RefundRow { refund_id: Some(id), .. }) => Ok(*id == refund.id),
            // PayPal has made it, and its reply has not reached us.
            Some(row) => Ok(Some(Proposal::load(reader, row.action)?.id) == refund.reference),
            None => Ok(false),
        }
    })?;

    let currency = amount.currency();
    let others =
        ours.iter().filter(|row| row.currency == currency && Some(row.action) != question.held);
    let own_minor = question.held.map_or(0, |_| amount.minor());
    let caps_days = policy.refunds.get(&currency).is_some_and(|caps| caps.per_day.is_some());
    let usage = Usage {
        grant_minor: reader.refunded_in_session(question.grant.seq, currency)? - own_minor,
        orders: 0,
        capture_minor: others
            .clone()
            .filter(|row| row.capture_id == *capture_id)
            .map(|row| row.amount_minor)
            .sum(),
        order_minor: others.map(|row| row.amount_minor).sum(),
        day_minor: if caps_days {
            reader.refunded_since(now - DAY, currency)? - own_minor
        } else {
            0
        },
    };
    Ok((fact, usage))
}

/// Reserves the amount of the action that `entry` first decided, unless it was denied.
pub(crate) fn hold<'a>(tx: &mut Tx<'a>, entry: Receipt<'a>, decision: &Decision) -> Result<()> {
    match (&decision.verdict, &decision.action, &decision.facts.capture) {
        (Verdict::Deny(_), ..) => {}
        (_, Action::Purchase(purchase), _) => {
            let mut budget = budget(tx, decision.grant)?;
            budget.used_minor += purchase.total.minor();
            budget.orders += 1;
            tx.put(entry, budget);
        }
        (
            _,
            Action::Refund(core::Refund { capture_id: Some(id), amount }),
            CaptureFact::Found(capture),
        ) => {
            let row = RefundRow {
                action: entry.seq,
                session: decision.grant,
                order_id: capture.order_id.clone(),
                capture_id: id.clone(),
                currency: amount.currency(),
                amount_minor: amount.minor(),
                refund_id: None,
                paid_at: Timestamp::MAX,
            };
            tx.put(entry, row);
        }
        _ => unreachable!("a refund of no known capture is denied"),
    }
    Ok(())
}

/// Frees the hold of an action that will now never be paid.
pub(crate) fn release<'a>(tx: &mut Tx<'a>, entry: Receipt<'a>, proposal: &Proposal) -> Result<()> {
    match &proposal.action {
        Action::Purchase(purchase) => {
            let mut budget = budget(tx, proposal.grant.seq)?;
            budget.used_minor -= purchase.total.minor();
            budget.orders -= 1;
            tx.put(entry, budget);
        }
        Action::Refund(_) => tx.delete::<RefundRow>(entry, proposal.seq),
    }
    Ok(())
}

fn budget(tx: &mut Tx, mandate: u64) -> Result<Budget> {
    Ok(tx.get(&mandate)?.unwrap_or(Budget { mandate, used_minor: 0, orders: 0 }))
}
