//! Booking an export file. Importing it again, or after an interruption, adds only what is new.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use counterfoil_books::read::{DateOrder, Export, ReadError, Totals, Words, read};
use counterfoil_books::{Journal, MATCH_WINDOW_DAYS, Matcher, Movement, Source};
use counterfoil_core::Money;
use counterfoil_log::event::Statement;
use counterfoil_log::{Event, Fields};
use counterfoil_store::{NewBooking, Tx};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::{match_window, statements};
use crate::{Caller, Engine, Error, Result, Role};

/// Rows in one transaction, so that a decision never waits long for the tenant's lock.
const SLICE: usize = 4096;
const BETWEEN_SLICES: Duration = Duration::from_micros(500);

/// A file that has been read and checked whole.
pub struct ExportFile {
    name: String,
    sha256: String,
    export: Export,
}

impl ExportFile {
    pub fn read(name: &str, bytes: Vec<u8>, order: Option<DateOrder>) -> Result<Self, ReadError> {
        let sha256 = hex::encode(Sha256::digest(&bytes));
        Ok(Self { name: name.into(), sha256, export: read(bytes, order)? })
    }
}

/// The amounts are the file's own, whatever the books already held.
#[derive(Debug, Serialize)]
pub struct ImportReport {
    pub file: String,
    /// `booked + duplicates + memos`.
    pub rows: usize,
    pub booked: usize,
    pub duplicates: usize,
    /// Rows that did not move the balance.
    pub memos: usize,
    pub first_date: Option<String>,
    pub last_date: Option<String>,
    pub opening: BTreeMap<String, String>,
    pub fees: BTreeMap<String, String>,
    pub balances: BTreeMap<String, String>,
}

struct Import<'a> {
    engine: &'a Engine,
    export: &'a Export,
    matcher: Matcher<'a>,
    /// The first journal that the matcher has not met.
    unseen: u64,
    /// The import's case, once an entry has opened it.
    case: Option<u64>,
    booked: usize,
}

impl Engine {
    /// Blocks, so call it outside any async task.
    pub fn import(&self, caller: &Caller, file: &ExportFile) -> Result<ImportReport> {
        caller.require(Role::Admin)?;
        let export = &file.export;
        let (moving, dates) = (export.movements.len(), export.dates());
        let mut matcher = Matcher::new(&export.movements);
        let unseen = self.store.read_blocking(|reader| {
            if let Some((from, through)) =
                dates.map(|(first, last)| match_window(first, last, MATCH_WINDOW_DAYS))
            {
                let mut booked = reader.movements(Source::Action, from, through, None)?;
                booked.append(&mut reader.movements(Source::File, from, through, None)?);
                matcher.meet(&booked);
            }
            reader.next_journal()
        })?;

        let mut import = Import { engine: self, export, matcher, unseen, case: None, booked: 0 };
        for start in (0..moving).step_by(SLICE) {
            let slice = start..moving.min(start + SLICE);
            if slice.clone().any(|index| import.matcher.booked_at(index).is_none()) {
                self.store.write_blocking(|tx| import.book(tx, slice))?;
                std::thread::sleep(BETWEEN_SLICES);
            }
        }
        self.store.write_blocking(|tx| import.finish(tx, file))?;

        let by_currency = |figure: fn(&Totals) -> Money| {
            let totals = export.totals.iter();
            totals
                .map(|(currency, totals)| {
                    (currency.to_string(), figure(totals).decimal().to_string())
                })
                .collect()
        };
        Ok(ImportReport {
            file: file.name.clone(),
            rows: export.rows,
            booked: import.booked,
            duplicates: moving - import.booked,
            memos: export.rows - moving,
            first_date: dates.map(|(first, _)| first.to_string()),
            last_date: dates.map(|(_, last)| last.to_string()),
            opening: by_currency(|totals| totals.opening),
            fees: by_currency(|totals| totals.fees),
            balances: by_currency(|totals| totals.closing),
        })
    }
}

impl<'a> Import<'a> {
    fn book(&mut self, tx: &mut Tx, slice: Range<usize>) -> Result<()> {
        // An action or another import may have booked some of these since the last slice.
        self.matcher.meet(&tx.reader()?.movements_from(self.unseen)?);
        let new = slice.filter(|index| self.matcher.booked_at(*index).is_none());
        let bookings: Vec<_> = new.map(|index| self.booking(index)).collect();
        if !bookings.is_empty() {
            let case = *self.case.get_or_insert(tx.next_case());
            tx.book(case, &bookings)?;
        }
        self.booked += bookings.len();
        self.unseen = tx.reader()?.next_journal()?;
        Ok(())
    }

    fn booking(&self, index: usize) -> NewBooking<'a> {
        let Words { name, email, kind, item } = self.export.words(index);
        let party = [email, name].into_iter().find(|text| !text.is_empty());
        let party = party.map(|text| self.engine.keyed.party(text));
        let movement = Movement { party, ..self.export.movements[index].clone() };
        let note = if item.is_empty() { kind.into() } else { format!("{kind}: {item}") };
        NewBooking { journal: Journal::of(&movement), movement: Some(movement), payee: name, note }
    }

    fn finish(&self, tx: &mut Tx, file: &ExportFile) -> Result<(), Error> {
        let (rows, booked) = (self.export.rows as u64, self.booked as u64);
        let event = Event::Import {
            sha256: file.sha256.clone(),
            rows,
            booked,
            statements: self.statements(),
        };
        let case = self.case.unwrap_or(tx.next_case());
        let entry = tx.append(case, &event, Fields::none().with("file", &file.name))?;
        tx.index_statements(entry)?;
        statements::restate_openings(tx, case)
    }

    /// Each spans its rows at the instants that the books hold, which for a row that was already
    /// booked may differ from the file's.
    fn statements(&self) -> Vec<Statement> {
        let mut statements = BTreeMap::new();
        for (index, movement) in
            self.export.movements.iter().enumerate().filter(|_| self.export.has_balances)
        {
            let (currency, date) = (movement.net.currency(), movement.date);
            let at = self.matcher.booked_at(index).unwrap_or(movement.at);
            let statement = statements.entry(currency).or_insert_with(|| {
                let Totals { opening, closing, .. } = self.export.totals[&currency];
                Statement { opening, closing, from: at, through: at, first_date: date }
            });
            statement.from = statement.from.min(at);
            statement.through = statement.through.max(at);
            statement.first_date = statement.first_date.min(date);
        }
        statements.into_values().collect()
    }
}
