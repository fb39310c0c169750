//! Booking an export file. Importing it again, or after an interruption, adds only what is new.

use std::collections::BTreeMap;
use std::time::Duration;

use counterfoil_books::read::{DateOrder, Export, ReadError, Totals, Words, read};
use counterfoil_books::{Journal, MATCH_WINDOW_DAYS, Matcher, Movement, Source};
use counterfoil_core::Money;
use counterfoil_log::event::Statement;
use counterfoil_log::{Event, Fields};
use counterfoil_store::NewBooking;
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::{match_window, statements};
use crate::{Caller, Engine, Result, Role};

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

/// Books the movements of one list that the books do not hold, a slice at a time.
struct Pass<'a> {
    engine: &'a Engine,
    movements: &'a [Movement],
    matcher: Matcher<'a>,
    /// The first journal that the matcher has not met.
    unseen: u64,
    booked: usize,
}

impl Engine {
    /// Blocks, so call it outside any async task.
    pub fn import(&self, caller: &Caller, file: &ExportFile) -> Result<ImportReport> {
        caller.require(Role::Admin)?;
        let export = &file.export;
        let (moving, dates) = (export.movements.len(), export.dates());
        // The import's case, once an entry has opened it.
        let mut case = None;
        let mut rows = Pass::new(self, &export.movements)?;
        rows.run(&mut case, |index| {
            self.booking(export, index, Journal::of, &export.movements[index])
        })?;

        // A missing fee is a movement of no cash, so that a later import knows it again.
        let lacking = rows.matcher.fee_unbooked();
        let fee = |&index: &usize| {
            let row = &export.movements[index];
            Movement { net: Money::zero(row.net.currency()), ..row.clone() }
        };
        let fees: Vec<_> = lacking.iter().map(fee).collect();
        Pass::new(self, &fees)?
            .run(&mut case, |n| self.booking(export, lacking[n], Journal::fee_of, &fees[n]))?;

        self.store.write_blocking(|tx| {
            let (sha256, statements) = (file.sha256.clone(), statements_of(export, &rows.matcher));
            let event = Event::Import {
                sha256,
                rows: export.rows as u64,
                booked: rows.booked as u64,
                statements,
            };
            let entry = tx.append(
                case.unwrap_or(tx.next_case()),
                &event,
                Fields::none().with("file", &file.name),
            )?;
            tx.index_statements(entry)?;
            statements::restate_openings(tx, entry.case)
        })?;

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
            booked: rows.booked,
            duplicates: moving - rows.booked,
            memos: export.rows - moving,
            first_date: dates.map(|(first, _)| first.to_string()),
            last_date: dates.map(|(_, last)| last.to_string()),
            opening: by_currency(|totals| totals.opening),
            fees: by_currency(|totals| totals.fees),
            balances: by_currency(|totals| totals.closing),
        })
    }

    /// Books `movement` with the journal that `journal` makes of the file's row `index`.
    fn booking<'a>(
        &self,
        export: &'a Export,
        index: usize,
        journal: fn(&Movement) -> Journal,
        movement: &Movement,
    ) -> NewBooking<'a> {
        let Words { name, email, kind, item } = export.words(index);
        let party = [email, name].into_iter().find(|text| !text.is_empty());
        let movement =
            Movement { party: party.map(|text| self.keyed.party(text)), ..movement.clone() };
        let note = if item.is_empty() { kind.into() } else { format!("{kind}: {item}") };
        NewBooking {
            journal: journal(&export.movements[index]),
            movement: Some(movement),
            payee: name,
            note,
        }
    }
}

impl<'a> Pass<'a> {
    fn new(engine: &'a Engine, movements: &'a [Movement]) -> Result<Self> {
        let mut matcher = Matcher::new(movements);
        let dates = movements.iter().map(|movement| movement.date);
        let unseen = engine.store.read_blocking(|reader| {
            if let Some((first, last)) = dates.clone().min().zip(dates.max()) {
                let (from, through) = match_window(first, last, MATCH_WINDOW_DAYS);
                let mut booked = reader.movements(Source::Action, from, through, None)?;
                booked.append(&mut reader.movements(Source::File, from, through, None)?);
                matcher.meet(&booked);
            }
            reader.next_journal()
        })?;
        Ok(Self { engine, movements, matcher, unseen, booked: 0 })
    }

    fn run<'b>(
        &mut self,
        case: &mut Option<u64>,
        booking: impl Fn(usize) -> NewBooking<'b>,
    ) -> Result<()> {
        let Self { engine, movements, matcher, unseen, booked } = self;
        for start in (0..movements.len()).step_by(SLICE) {
            let slice = start..movements.len().min(start + SLICE);
            if slice.clone().all(|index| matcher.booked_at(index).is_some()) {
                continue;
            }
            *unseen = engine.store.write_blocking(|tx| {
                // An action or another import may have booked some of these since the last slice.
                matcher.meet(&tx.reader()?.movements_from(*unseen)?);
                let new = slice.filter(|index| matcher.booked_at(*index).is_none());
                let bookings: Vec<_> = new.map(&booking).collect();
                if !bookings.is_empty() {
                    tx.book(*case.get_or_insert(tx.next_case()), &bookings)?;
                }
                *booked += bookings.len();
                tx.reader()?.next_journal()
            })?;
            std::thread::sleep(BETWEEN_SLICES);
        }
        Ok(())
    }
}

/// Each spans its rows at the instants that the books hold, which for a row that was already
/// booked may differ from the file's.
fn statements_of(export: &Export, matcher: &Matcher) -> Vec<Statement> {
    let mut statements = BTreeMap::new();
    for (index, movement) in export.movements.iter().enumerate().filter(|_| export.has_balances) {
        let (currency, date) = (movement.net.currency(), movement.date);
        let at = matcher.booked_at(index).unwrap_or(movement.at);
        let statement = statements.entry(currency).or_insert_with(|| {
            let Totals { opening, closing, .. } = export.totals[&currency];
            Statement { opening, closing, from: at, through: at, first_date: date }
        });
        statement.from = statement.from.min(at);
        statement.through = statement.through.max(at);
        statement.first_date = statement.first_date.min(date);
    }
    statements.into_values().collect()
}
