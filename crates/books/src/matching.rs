//! Recognising movements that the books already hold.
//!
//! A transaction id alone will not do: a hold and its release share one, a spreadsheet can destroy
//! one, one layout has none, and a buyer's export shows another id than the API does. Matching is
//! one to one, so equal sales in one second all count.

use std::hash::BuildHasher;

use counterfoil_core::Money;
use foldhash::HashMap;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::{Account, Movement, Source};

/// How far apart two reports of one movement can be dated, as when an eCheck clears.
pub const MATCH_WINDOW_DAYS: i64 = 14;

/// The widest gap between two time zones.
const ZONE_SPREAD_MINUTES: i64 = 26 * 60;

/// The old layout has one name for all of these.
const HOLDS: [Account; 3] = [Account::HELD, Account::RESERVE, Account::DISPUTED];

/// Holds incoming movements against booked ones, in time linear in both.
pub struct Matcher<'a> {
    incoming: &'a [Movement],
    /// For each incoming movement that is already booked, the instant that the books have for it.
    booked_at: Vec<Option<Timestamp>>,
    /// The incoming movements that state a fee, and are booked without one.
    fee_unbooked: Vec<usize>,
    /// From the hash of a net amount and a clue, to the first of a list in `links`.
    /// Built on first use: most imports meet nothing.
    lists: HashMap<u64, u32>,
    links: Vec<Link>,
}

/// An incoming movement's index, and the next link of its list, which past the end means none.
#[derive(Clone, Copy)]
struct Link(u32, u32);

#[derive(Clone, Copy, Hash)]
enum Clue<'a> {
    Id(&'a str),
    /// Two rows that both have an id never match by time, so those are listed apart.
    Minute {
        minute: i64,
        row_with_id: bool,
    },
    /// The date, hour and minute as written, for when a file's zone is unknown.
    Written {
        clock: Option<(Date, i8, i8)>,
        row_with_id: bool,
    },
}

impl<'a> Matcher<'a> {
    pub fn new(incoming: &'a [Movement]) -> Self {
        let booked_at = vec![None; incoming.len()];
        Self {
            incoming,
            booked_at,
            fee_unbooked: Vec::new(),
            lists: HashMap::default(),
            links: Vec::new(),
        }
    }

    /// `Some` if the incoming movement at `index` is already booked.
    pub fn booked_at(&self, index: usize) -> Option<Timestamp> {
        self.booked_at[index]
    }

    /// The incoming movements whose fee the first report left out, as a personal download does.
    pub fn fee_unbooked(&self) -> &[usize] {
        &self.fee_unbooked
    }

    /// Pairs each of `booked` with the incoming movement that reports the same event, if any.
    pub fn meet(&mut self, booked: &[Movement]) {
        if self.links.is_empty() && !booked.is_empty() {
            self.build_lists();
        }
        // Ids go first, so that a row without one cannot take the place of a row that has one.
        let mut unpaired: Vec<_> = booked
            .iter()
            .filter(|known| !id_clues(known).any(|clue| self.pair(known, clue, same_under_id)))
            .collect();
        unpaired.retain(|known| {
            // An action and its row are stamped by different clocks.
            let mut clues = [0, -1, 1].into_iter().flat_map(|offset| {
                let minute = minute(known) + offset;
                lists_by_time(known).map(move |row_with_id| Clue::Minute { minute, row_with_id })
            });
            !clues.any(|clue| self.pair(known, clue, same_without_id))
        });
        for known in unpaired.into_iter().filter(|known| known.time.is_some()) {
            let mut clues = lists_by_time(known)
                .map(|row_with_id| Clue::Written { clock: clock(known), row_with_id });
            let _ =
                clues.any(|clue| self.pair(known, clue, |a, b| read_as_utc(a) || read_as_utc(b)));
        }
    }

    /// From the last movement back, so that each list is in the file's order.
    fn build_lists(&mut self) {
        for (index, movement) in self.incoming.iter().enumerate().rev() {
            let row_with_id = is_row_with_id(movement);
            let by_time = [
                Clue::Minute { minute: minute(movement), row_with_id },
                Clue::Written { clock: clock(movement), row_with_id },
            ];
            for clue in id_clues(movement).chain(by_time) {
                let key = self.key(movement.net, clue);
                let next = self.lists.insert(key, self.links.len() as u32).unwrap_or(u32::MAX);
                self.links.push(Link(index as u32, next));
            }
        }
    }

    fn key(&self, net: Money, clue: Clue) -> u64 {
        self.lists.hasher().hash_one((net, clue))
    }

    fn pair(
        &mut self,
        known: &Movement,
        clue: Clue,
        same: fn(&Movement, &Movement) -> bool,
    ) -> bool {
        let key = self.key(known.net, clue);
        let Some(first) = self.lists.get_mut(&key) else { return false };
        let mut at = *first;
        while let Some(&Link(index, next)) = self.links.get(at as usize) {
            let (candidate, booked_at) =
                (&self.incoming[index as usize], &mut self.booked_at[index as usize]);
            if booked_at.is_none() && same_kind(known, candidate) && same(known, candidate) {
                *booked_at = Some(known.at);
                if known.fee_minor == 0 && candidate.fee_minor != 0 {
                    self.fee_unbooked.push(index as usize);
                }
                return true;
            }
            // Paired movements leave the front of the list, or equal rows would take quadratic time.
            if booked_at.is_some() && at == *first {
                *first = next;
            }
            at = next;
        }
        false
    }
}

fn id_clues(movement: &Movement) -> impl Iterator<Item = Clue<'_>> {
    movement.action_id.iter().chain(&movement.transaction_id).map(|id| Clue::Id(id))
}

fn is_row_with_id(movement: &Movement) -> bool {
    movement.source == Source::File && movement.transaction_id.is_some()
}

/// The values of `row_with_id` under which a booked movement's partner may be listed.
fn lists_by_time(known: &Movement) -> impl Iterator<Item = bool> + use<> {
    [false].into_iter().chain((!is_row_with_id(known)).then_some(true))
}

fn clock(movement: &Movement) -> Option<(Date, i8, i8)> {
    movement.time.map(|time| (movement.date, time.hour(), time.minute()))
}

/// An unknown zone was taken as UTC, which is wrong by whole quarters of an hour.
fn read_as_utc(movement: &Movement) -> bool {
    movement.time == Some(TimeZone::UTC.to_datetime(movement.at).time())
}

fn minute(movement: &Movement) -> i64 {
    movement.at.as_second().div_euclid(60)
}

/// Layouts and languages name one type differently, and some of their names are unknown to us.
fn same_kind(a: &Movement, b: &Movement) -> bool {
    let sides = [a.other_side(), b.other_side()];
    let both_holds = sides.iter().all(|side| HOLDS.contains(side));
    a.net == b.net && (sides[0] == sides[1] || both_holds || sides.contains(&Account::SUSPENSE))
}

fn same_under_id(a: &Movement, b: &Movement) -> bool {
    let same_action = a.action_id.is_some() && a.action_id == b.action_id;
    if a.source != b.source && same_action {
        return true;
    }
    if a.transaction_id.is_none() || a.transaction_id != b.transaction_id {
        return false;
    }
    // Money can be held, released and held again under one id. Only the time tells those apart.
    let repeats = |side| HOLDS.contains(&side) || side == Account::SUSPENSE;
    !(repeats(a.other_side()) && repeats(b.other_side())) || same_time(a, b)
}

fn same_time(a: &Movement, b: &Movement) -> bool {
    let minutes = (minute(a) - minute(b)).abs();
    let Some((a_time, b_time)) = a.time.zip(b.time) else { return minutes <= ZONE_SPREAD_MINUTES };
    let may_be_shifted = read_as_utc(a) || read_as_utc(b);
    minutes == 0
        || may_be_shifted
            && minutes <= ZONE_SPREAD_MINUTES
            && minutes % 15 == 0
            && a_time.second() == b_time.second()
}

fn same_without_id(a: &Movement, b: &Movement) -> bool {
    let one_lacks_id = a.transaction_id.is_none() || b.transaction_id.is_none();
    if a.source == b.source {
        return one_lacks_id && minute(a) == minute(b);
    }
    let purchase = a.other_side() == Account::OTHER_EXPENSES;
    (one_lacks_id || purchase) && (a.action_id.is_none() || b.action_id.is_none())
}
