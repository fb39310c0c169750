//! Which rows moved the balance, checked against the Balance column row by row.

use std::collections::BTreeMap;

use counterfoil_core::{Currency, Money, MoneyError};
use foldhash::{HashMap, HashSet};

use super::numbers::amount;
use super::table::{Record, Table};
use super::vocabulary::{self, Field, Impact, Status};
use super::{ReadError, Totals, transaction_id};
use crate::Meaning;

/// A row's figures.
pub struct Amounts {
    pub meaning: Meaning,
    /// Some memo rows have none.
    pub currency: Option<Currency>,
    pub net: Option<Money>,
    pub fee_minor: i64,
    gross: Option<Money>,
    balance: Option<Money>,
}

impl Amounts {
    pub fn read(
        record: Record<'_>,
        mark: Option<char>,
        meaning: Meaning,
    ) -> Result<Self, ReadError> {
        let blank =
            Self { meaning, currency: None, net: None, fee_minor: 0, gross: None, balance: None };
        let code = record.cell(Field::Currency);
        let currency = match code.parse().or_else(|_| code.to_ascii_uppercase().parse()) {
            Ok(currency) => currency,
            Err(_) if code.is_empty() && meaning.is_memo() => return Ok(blank),
            Err(_) => return Err(record.bad(Field::Currency, "is not a code such as USD")),
        };
        let read = |field| amount(record, field, mark, currency);
        let (gross, fee) = (read(Field::Gross)?, read(Field::Fee)?);
        let mut net = read(Field::Net)?;
        // Users drop columns, and any two of the three give the other.
        if let (false, Some(gross)) = (record.has(Field::Net), gross) {
            let sum = gross.plus(fee.unwrap_or(Money::zero(currency)));
            net = Some(sum.map_err(|error| record.error(error))?);
        }
        let fee_minor = match (record.has(Field::Fee), net, gross) {
            (false, Some(net), Some(gross)) => net.minor() - gross.minor(),
            _ => fee.map_or(0, Money::minor),
        };
        let balance = read(Field::Balance)?;
        Ok(Self { meaning, currency: Some(currency), net, fee_minor, gross, balance })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    OldestFirst,
    NewestFirst,
}

impl Direction {
    /// The indexes of `count` rows, from the oldest.
    pub fn indexes(self, count: usize) -> impl Iterator<Item = usize> {
        (0..count).map(move |step| if self == Self::OldestFirst { step } else { count - 1 - step })
    }
}

#[derive(Debug)]
pub struct Chain {
    /// The rows that moved the balance, from the oldest.
    pub moving: Vec<usize>,
    pub totals: BTreeMap<Currency, Totals>,
    pub has_balances: bool,
}

/// Follows the rows in one direction, or names the first line that does not fit it.
pub fn follow(
    table: &Table,
    amounts: &[Amounts],
    direction: Direction,
) -> Result<Chain, ReadError> {
    let mut memos = Memos::new(table, amounts);
    let mut chain =
        Chain { moving: Vec::new(), totals: BTreeMap::new(), has_balances: memos.has_balances };
    for index in direction.indexes(amounts.len()) {
        let (record, row) = (table.record(index), &amounts[index]);
        if !memos.is_memo(record, row) {
            chain.add(record, row)?;
            chain.moving.push(index);
        }
    }
    Ok(chain)
}

impl Chain {
    fn add(&mut self, record: Record<'_>, row: &Amounts) -> Result<(), ReadError> {
        let sum = |result: Result<Money, MoneyError>| result.map_err(|error| record.error(error));
        let net =
            row.net.ok_or_else(|| record.error("the row moves the balance but has no amount"))?;
        let zero = Money::zero(net.currency());
        let fee = sum(Money::new(row.fee_minor, net.currency()))?;
        if let Some(gross) = row.gross
            && sum(gross.plus(fee))? != net
        {
            return Err(
                record.error(format_args!("gross {gross} plus fee {fee} is not the net {net}"))
            );
        }
        let opening = row.balance.map_or(Ok(zero), |balance| sum(balance.minus(net)))?;
        let start = Totals { opening, closing: opening, fees: zero };
        let totals = self.totals.entry(net.currency()).or_insert(start);
        let (before, after) = (totals.closing, sum(totals.closing.plus(net))?);
        match row.balance {
            Some(balance) if balance != after => {
                return Err(record.error(format_args!(
                    "the balance was {before} and the row's net is {net}, which makes {after}, but \
                     the row says {balance}; rows are missing, edited or sorted, so download all \
                     transactions again"
                )));
            }
            None if self.has_balances => {
                return Err(record.error("the row moves the balance but its Balance cell is empty"));
            }
            _ => {}
        }
        totals.closing = after;
        totals.fees = sum(totals.fees.plus(fee))?;
        Ok(())
    }
}

/// Tells memo rows, which carry amounts but move nothing. Status alone does not: a pending
/// withdrawal moves the balance, and a completed authorisation does not.
struct Memos<'a> {
    has_impacts: bool,
    has_balances: bool,
    impacts: HashMap<&'a str, Option<Impact>>,
    statuses: HashMap<&'a str, Status>,
    /// Each currency's latest balance.
    balances: HashMap<Currency, Money>,
    /// With no impacts to go by: the rows that may have an earlier, pending copy.
    settled: HashSet<(&'a str, Money)>,
}

impl<'a> Memos<'a> {
    fn new(table: &'a Table, amounts: &[Amounts]) -> Self {
        let mut memos = Self {
            has_impacts: table.fills(Field::Impact),
            has_balances: table.fills(Field::Balance),
            impacts: HashMap::default(),
            statuses: HashMap::default(),
            balances: HashMap::default(),
            settled: HashSet::default(),
        };
        if !memos.has_impacts {
            for (record, row) in table.records().zip(amounts) {
                if memos.status(record) != Status::Pending && !row.meaning.is_memo() {
                    memos.settled.extend(transaction_id(record).zip(row.net));
                }
            }
        }
        memos
    }

    fn is_memo(&mut self, record: Record<'a>, row: &Amounts) -> bool {
        let before = row.balance.and_then(|after| self.balances.insert(after.currency(), after));
        if self.has_impacts {
            let cell = record.cell(Field::Impact);
            match *self.impacts.entry(cell).or_insert_with(|| vocabulary::impact(cell)) {
                Some(impact) => return impact == Impact::Memo,
                None if cell.is_empty() => return true,
                None => {}
            }
        }
        let Some(net) = row.net.filter(|_| row.balance.is_some() || !self.has_balances) else {
            return true;
        };
        if before.is_some() && net.minor() != 0 {
            return before == row.balance;
        }
        row.meaning.is_memo()
            || match self.status(record) {
                Status::Denied => true,
                // A payment in is not ours until it completes. A pending withdrawal has left.
                Status::Pending => {
                    let is_receipt = net.minor() > 0
                        && matches!(row.meaning, Meaning::Payment | Meaning::Donation);
                    let completes =
                        transaction_id(record).is_some_and(|id| self.settled.contains(&(id, net)));
                    if self.has_balances {
                        is_receipt && completes
                    } else {
                        is_receipt || completes
                    }
                }
                Status::Other => false,
            }
    }

    fn status(&mut self, record: Record<'a>) -> Status {
        let cell = record.cell(Field::Status);
        *self.statuses.entry(cell).or_insert_with(|| vocabulary::status(cell))
    }
}
