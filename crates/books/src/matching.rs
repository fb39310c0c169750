//! Recognising movements that the books already hold.
//!
//! A transaction id alone will not do: a hold and its release share one, a spreadsheet can destroy
//! one, one layout has none, and a buyer's export shows another id than the API does. Matching is
//! one to one, so equal sales in one second all count.

use std::collections::VecDeque;
use std::hash::BuildHasher;

use counterfoil_core::Money;
use foldhash::HashMap;
use foldhash::fast::FixedState;
use jiff::Timestamp;

use crate::{Account, Movement};

/// How far apart two reports of one movement can be dated, as when an eCheck clears.
pub const MATCH_WINDOW_DAYS: i64 = 14;

/// The widest gap between two time zones.
const ZONE_SPREAD_MINUTES: i64 = 26 * 60;

/// Holds incoming movements against booked ones, in time linear in both.
pub struct Matcher<'a> {
    incoming: &'a [Movement],
    /// For each incoming movement that is already booked, the instant that the books have for it.
    booked_at: Vec<Option<Timestamp>>,
    /// Built on first use: most imports meet nothing.
    index: HashMap<(Money, Clue), VecDeque<usize>>,
}

impl<'a> Matcher<'a> {
    pub fn new(incoming: &'a [Movement]) -> Self {
        Self { incoming, booked_at: vec![None; incoming.len()], index: HashMap::default() }
    }

    /// `Some` if the incoming movement at `index` is already booked.
    pub fn booked_at(&self, index: usize) -> Option<Timestamp> {
        self.booked_at[index]
    }

    /// Pairs each of `booked` with the incoming movement that reports the same event, if any.
    pub fn meet(&mut self, booked: &[Movement]) {
        if booked.is_empty() {
            return;
        }
        if self.index.is_empty() {
            for (position, movement) in self.incoming.iter().enumerate() {
                for clue in id_clues(movement).chain([Clue::Minute(minute(movement))]) {
                    self.index.entry((movement.net, clue)).or_default().push_back(position);
                }
            }
        }
        // Ids go first, so that a row without one cannot take the place of a row that has one.
        let unpaired: Vec<_> = booked
            .iter()
            .filter(|known| !id_clues(known).any(|clue| self.pair(known, clue, same_under_id)))
            .collect();
        for known in unpaired {
            // An action and its row are stamped by different clocks.
            let minutes = [0, -1, 1].map(|offset| Clue::Minute(minute(known) + offset));
            let _ = minutes.into_iter().any(|clue| self.pair(known, clue, same_without_id));
        }
    }

    fn pair(
        &mut self,
        known: &Movement,
        clue: Clue,
        same: fn(&Movement, &Movement) -> bool,
    ) -> bool {
        let Some(candidates) = self.index.get_mut(&(known.net, clue)) else { return false };
        while candidates.front().is_some_and(|&position| self.booked_at[position].is_some()) {
            candidates.pop_front();
        }
        let found = candidates.iter().find(|&&position| {
            let incoming = &self.incoming[position];
            self.booked_at[position].is_none()
                && same_kind(known, incoming)
                && same(known, incoming)
        });
        found.map(|&position| self.booked_at[position] = Some(known.at)).is_some()
    }
}

/// What the index is keyed by. An id is kept as its hash, so a candidate must still be compared.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Clue {
    Id(u64),
    Minute(i64),
}

fn id_clues(movement: &Movement) -> impl Iterator<Item = Clue> {
    let ids = movement.action_id.iter().chain(&movement.transaction_id);
    ids.map(|id| Clue::Id(FixedState::default().hash_one(id)))
}

fn minute(movement: &Movement) -> i64 {
    movement.at.as_second().div_euclid(60)
}

/// Layouts and languages name one type differently, and some of their names are unknown to us.
fn same_kind(a: &Movement, b: &Movement) -> bool {
    let (a, b) = (a.other_side(), b.other_side());
    a == b || a == Account::SUSPENSE || b == Account::SUSPENSE
}

fn same_under_id(a: &Movement, b: &Movement) -> bool {
    let same_action = a.action_id.is_some() && a.action_id == b.action_id;
    if a.source != b.source && same_action {
        return true;
    }
    if a.transaction_id.is_none() || a.transaction_id != b.transaction_id {
        return false;
    }
    // Money can be held, released and held again under one id. Only the time tells those apart,
    // and a change of zone moves the time by whole quarters of an hour.
    let repeats = |movement: &Movement| {
        [Account::HELD, Account::RESERVE, Account::DISPUTED, Account::SUSPENSE]
            .contains(&movement.other_side())
    };
    let minutes = (minute(a) - minute(b)).abs();
    let timed = a.time.is_some() && b.time.is_some();
    !(repeats(a) && repeats(b)) || minutes <= ZONE_SPREAD_MINUTES && (!timed || minutes % 15 == 0)
}

fn same_without_id(a: &Movement, b: &Movement) -> bool {
    let one_lacks_id = a.transaction_id.is_none() || b.transaction_id.is_none();
    if a.source == b.source {
        return one_lacks_id && minute(a) == minute(b);
    }
    let purchase = a.other_side() == Account::OTHER_EXPENSES;
    (one_lacks_id || purchase) && (a.action_id.is_none() || b.action_id.is_none())
}
