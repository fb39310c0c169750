//! Journals, and the digest by which the log commits to them.

use counterfoil_core::{Currency, Money};
use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Account, Movement};

/// Lines in one currency that add up to zero. Journals are only ever added.
#[derive(Clone, Debug, PartialEq)]
pub struct Journal {
    pub kind: Kind,
    pub date: Date,
    pub at: Timestamp,
    pub currency: Currency,
    lines: Vec<Line>,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    Movement,
    Opening,
    /// Cancels an opening balance that an earlier file has replaced.
    OpeningReversal,
}

/// An account and its minor units. Debits are positive.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line(pub Account, pub i64);

impl Journal {
    /// `None` unless the lines balance. Stored journals are read back through this check too.
    pub fn new(
        kind: Kind,
        date: Date,
        at: Timestamp,
        currency: Currency,
        lines: Vec<Line>,
    ) -> Option<Self> {
        let balances = lines.iter().map(|line| i128::from(line.1)).sum::<i128>() == 0;
        balances.then_some(Self { kind, date, at, currency, lines })
    }

    pub fn of(movement: &Movement) -> Self {
        let mut lines = vec![
            Line(Account::AVAILABLE, movement.net.minor()),
            Line(Account::FEES, -movement.fee_minor),
            Line(movement.other_side(), -movement.gross_minor()),
        ];
        lines.retain(|line| line.1 != 0 || line.0 == Account::AVAILABLE);
        Self::new(Kind::Movement, movement.date, movement.at, movement.net.currency(), lines)
            .expect("gross + fee = net")
    }

    /// Adds the fee of a movement that was booked at its net. It moves no cash.
    pub fn fee_of(movement: &Movement) -> Self {
        let fee_minor = movement.fee_minor;
        Self {
            lines: vec![Line(Account::FEES, -fee_minor), Line(movement.other_side(), fee_minor)],
            ..Self::of(movement)
        }
    }

    pub fn opening(balance: Money, date: Date, at: Timestamp) -> Self {
        let lines = vec![
            Line(Account::AVAILABLE, balance.minor()),
            Line(Account::OPENING, -balance.minor()),
        ];
        Self { kind: Kind::Opening, date, at, currency: balance.currency(), lines }
    }

    /// Cancels this opening journal on its own date, so that no month keeps a trace of it.
    #[must_use]
    pub fn opening_reversal(&self) -> Self {
        let lines = self.lines.iter().map(|line| Line(line.0, -line.1)).collect();
        Self { kind: Kind::OpeningReversal, lines, ..*self }
    }

    pub fn lines(&self) -> &[Line] {
        &self.lines
    }

    /// What PayPal's available balance gained.
    pub fn cash_minor(&self) -> i64 {
        self.lines.iter().filter(|line| line.0 == Account::AVAILABLE).map(|line| line.1).sum()
    }
}

/// A journal under its number, with the movement that it books.
#[derive(Clone, Copy)]
pub struct Booking<'a> {
    pub id: u64,
    pub journal: &'a Journal,
    pub movement: Option<&'a Movement>,
}

/// The digest of consecutive bookings. This is a recorded format: see `docs/log.md`.
#[derive(Default)]
pub struct SliceDigest {
    all: Sha256,
    record: Vec<u8>,
}

impl SliceDigest {
    /// Adds a booking and returns the start of its own hash, which is stored beside the journal so
    /// that an audit can tell which one of a slice was edited.
    pub fn add(&mut self, Booking { id, journal, movement }: Booking<'_>) -> i64 {
        self.record.clear();
        self.integer(id.cast_signed());
        self.text(journal.kind.into());
        self.moment(journal.date, journal.at);
        self.text(journal.currency.code());
        self.integer(journal.lines.len() as i64);
        for Line(account, minor) in &journal.lines {
            self.integer(account.0.into());
            self.integer(*minor);
        }
        if let Some(movement) = movement {
            self.text(movement.source.into());
            self.moment(movement.date, movement.at);
            self.integer(movement.time.map_or(-1, |time| {
                i64::from(time.hour()) * 10_000
                    + i64::from(time.minute()) * 100
                    + i64::from(time.second())
            }));
            self.text(movement.meaning.into());
            self.text(movement.net.currency().code());
            self.integer(movement.net.minor());
            self.integer(movement.fee_minor);
            self.text(movement.transaction_id.as_deref().unwrap_or(""));
            self.text(movement.action_id.as_deref().unwrap_or(""));
            self.integer(movement.party.unwrap_or(0));
        }
        let hash = Sha256::digest(&self.record);
        self.all.update(hash);
        i64::from_be_bytes(*hash.first_chunk().expect("SHA-256 gives 32 bytes"))
    }

    pub fn finish(self) -> [u8; 32] {
        self.all.finalize().into()
    }

    fn moment(&mut self, date: Date, at: Timestamp) {
        let (year, month, day) = (date.year(), date.month(), date.day());
        self.integer(i64::from(year) * 10_000 + i64::from(month) * 100 + i64::from(day));
        self.integer(at.as_millisecond());
    }

    fn integer(&mut self, value: i64) {
        self.record.extend(value.to_be_bytes());
    }

    fn text(&mut self, value: &str) {
        self.integer(value.len() as i64);
        self.record.extend(value.as_bytes());
    }
}
