//! Reading PayPal's export files: the Activity Download, statements and the old Download History.
//!
//! A file is read and checked whole before anything is booked, so a refused file imports nothing.

mod chain;
mod dates;
mod numbers;
mod table;
mod vocabulary;
mod zones;

use std::collections::BTreeMap;

use counterfoil_core::action::ID_PREFIX;
use counterfoil_core::money::excerpt;
use counterfoil_core::{Currency, Money, is_identifier};
use foldhash::HashMap;
use jiff::civil::Date;

use self::chain::{Amounts, Direction};
pub use self::dates::DateOrder;
use self::table::{Record, Table};
use self::vocabulary::Field;
use self::zones::Zones;
use crate::{Movement, Source};

/// Twenty times the largest part that PayPal hands out.
pub const MAX_FILE_BYTES: u64 = 512 * 1024 * 1024;

/// An export file that has been read and found consistent.
pub struct Export {
    /// The rows that moved the balance, oldest first within each currency.
    pub movements: Vec<Movement>,
    /// Every row below the header, memo rows included.
    pub rows: usize,
    pub totals: BTreeMap<Currency, Totals>,
    /// Whether the totals' opening and closing are PayPal's word, from a Balance column.
    pub has_balances: bool,
    table: Table,
    /// For each movement, its record in `table`.
    records: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Totals {
    pub opening: Money,
    pub closing: Money,
    pub fees: Money,
}

/// A row's personal data and free text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Words<'a> {
    pub name: &'a str,
    pub email: &'a str,
    pub kind: &'a str,
    pub item: &'a str,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ReadError {
    #[error("the file is empty")]
    Empty,
    #[error("this is {0}; give the Activity Download or statement as a CSV or tab-separated file")]
    OtherFormat(&'static str),
    #[error("this is not a PayPal export: no header row names {0}")]
    NotAnExport(&'static str),
    #[error("line {line}: {problem}")]
    Line { line: u64, problem: String },
    #[error(
        "line {line}: {text:?} could be day first or month first, and the order of the rows does \
         not settle it; pass `--dates day-first` or `--dates month-first`"
    )]
    AmbiguousDates { line: u64, text: String },
}

/// Reads a file's bytes. `order` settles dates that the file itself cannot.
pub fn read(bytes: impl AsRef<[u8]>, order: Option<DateOrder>) -> Result<Export, ReadError> {
    let table = Table::read(bytes.as_ref())?;
    drop(bytes);
    let mark = numbers::decimal_mark(&table);
    let mut meanings = HashMap::default();
    let mut amounts = Vec::with_capacity(table.rows());
    for record in table.records() {
        let key = (record.cell(Field::Type), record.cell(Field::Code));
        let meaning = *meanings.entry(key).or_insert_with(|| vocabulary::meaning(key.0, key.1));
        amounts.push(Amounts::read(record, mark, meaning)?);
    }
    drop(meanings);

    let [forward, backward] = [Direction::OldestFirst, Direction::NewestFirst]
        .map(|direction| chain::follow(&table, &amounts, direction));
    // When the balances fit both ways or neither, the dates choose, and then the layout.
    let directions: &[_] = match (forward.is_ok(), backward.is_ok()) {
        (true, false) => &[Direction::OldestFirst],
        (false, true) => &[Direction::NewestFirst],
        _ if table.is_old_layout => &[Direction::NewestFirst, Direction::OldestFirst],
        _ => &[Direction::OldestFirst, Direction::NewestFirst],
    };
    let dated = dates::read(&table, &amounts, directions, order);
    let (dates, direction) = match (dated, &forward, &backward) {
        (Err(ReadError::AmbiguousDates { .. }), Err(_), Err(_)) => return Err(forward.unwrap_err()),
        (dated, ..) => dated?,
    };
    let chain = if direction == Direction::OldestFirst { forward } else { backward }?;

    let mut zones = Zones::default();
    let mut movements = Vec::with_capacity(chain.moving.len());
    for &index in &chain.moving {
        movements.push(movement(table.record(index), &amounts[index], dates[index], &mut zones)?);
    }
    drop(zones);
    Ok(Export {
        movements,
        rows: amounts.len(),
        totals: chain.totals,
        has_balances: chain.has_balances,
        records: chain.moving,
        table,
    })
}

fn movement<'a>(
    record: Record<'a>,
    amounts: &Amounts,
    date: Date,
    zones: &mut Zones<'a>,
) -> Result<Movement, ReadError> {
    let time = dates::time(record)?;
    let at = zones
        .instant(record.cell(Field::Zone), date.to_datetime(time.unwrap_or_default()))
        .ok_or_else(|| record.bad(Field::Date, "is out of range"))?;
    let invoice = record.cell(Field::Invoice);
    Ok(Movement {
        date,
        time,
        at,
        meaning: amounts.meaning,
        net: amounts.net.expect("only rows with a net amount move the balance"),
        fee_minor: amounts.fee_minor,
        transaction_id: transaction_id(record).map(Into::into),
        action_id: (invoice.starts_with(ID_PREFIX) && is_identifier(invoice))
            .then(|| invoice.into()),
        party: None,
        source: Source::File,
    })
}

/// A spreadsheet turns an id that looks like a number into `4,8E+016`, or rounds it to 15 digits.
fn transaction_id(record: Record<'_>) -> Option<&str> {
    let id = record.cell(Field::Id);
    let rounded = id.len() > 15 && id.ends_with("00") && id.bytes().all(|b| b.is_ascii_digit());
    (is_identifier(id) && !rounded).then_some(id)
}

impl Export {
    pub fn words(&self, movement: usize) -> Words<'_> {
        let record = self.table.record(self.records[movement]);
        let incoming = self.movements[movement].gross_minor() > 0;
        // A statement has one address column, which always holds the other party's.
        let theirs = incoming || !self.table.has(Field::ToEmail);
        Words {
            name: record.cell(Field::Name),
            email: record.cell(if theirs { Field::FromEmail } else { Field::ToEmail }),
            kind: record.cell(Field::Type),
            item: record.cell(Field::Item),
        }
    }

    /// The earliest and latest date of the movements.
    pub fn dates(&self) -> Option<(Date, Date)> {
        let dates = self.movements.iter().map(|movement| movement.date);
        dates.clone().min().zip(dates.max())
    }
}

impl Record<'_> {
    fn error(self, problem: impl ToString) -> ReadError {
        ReadError::Line { line: self.line(), problem: problem.to_string() }
    }

    fn bad(self, field: Field, problem: &str) -> ReadError {
        self.error(format_args!("the {field} {:?} {problem}", excerpt(self.cell(field))))
    }
}
