//! Holding the stored log and books against their hashes, tags and checkpoint.

use std::collections::BTreeSet;
use std::vec;

use counterfoil_books::SliceDigest;
use counterfoil_log::{Auditor, CaseHead, Entry, Event, Fault, LogKey, Summary};

use crate::reader::{ENTRIES, read_entry};
use crate::rows::CaseRow;
use crate::sql::{Column, Row};
use crate::tx::{HEAD_COLUMNS, read_head};
use crate::{Logged, Reader, Result, StoreError, StoredBooking, Table};

const PAGE: u64 = 2048;

#[derive(Debug, PartialEq)]
pub enum Audit {
    Sound {
        summary: Summary,
        journals: u64,
        checkpoint: String,
    },
    /// `journal` is set when the log holds but a journal that it commits to does not.
    Broken {
        fault: Fault,
        journal: Option<u64>,
    },
}

/// Ends the audit early, with its finding or with a failure of the database.
struct Stop(Result<Audit>);

impl From<StoreError> for Stop {
    fn from(error: StoreError) -> Self {
        Self(Err(error))
    }
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self(Ok(Audit::Broken { fault, journal: None }))
    }
}

fn bad_journal(seq: u64, id: u64, problem: &str) -> Stop {
    let fault = Fault::at(seq, format!("journal {id} {problem}"));
    Stop(Ok(Audit::Broken { fault, journal: Some(id) }))
}

/// The journals, read a page ahead of the entries that commit to them.
#[derive(Default)]
struct Journals {
    page: vec::IntoIter<Result<StoredBooking>>,
    checked: u64,
    movements: u64,
}

impl Reader<'_> {
    pub(crate) fn audit(&mut self, key: &LogKey) -> Result<Audit> {
        self.check_all(key).or_else(|Stop(outcome)| outcome)
    }

    fn check_all(&mut self, key: &LogKey) -> Result<Audit, Stop> {
        let (mut auditor, mut journals) = (Auditor::new(key), Journals::default());
        let mut statements = BTreeSet::new();
        loop {
            let from = first_unread(auditor.next_seq());
            let read = |row: &mut Row<'_>| Ok(read_entry(row).ok());
            let filter = "seq >= $2 ORDER BY seq LIMIT $3";
            let page = self.rows(ENTRIES, filter, &[from.value(), PAGE.value()], read)?;
            if page.is_empty() {
                break;
            }
            for entry in page {
                let unreadable = || Fault::at(auditor.next_seq(), "the entry is unreadable");
                let entry = entry.ok_or_else(unreadable)?;
                match auditor.check(&entry)? {
                    "journals" => self.check_journals(entry, &mut journals)?,
                    "import" | "balances" => _ = statements.insert(entry.seq.cast_signed()),
                    _ => {}
                }
            }
        }

        let end = auditor.next_seq();
        let tenant = [self.tenant.value()];
        let sql = "SELECT checkpoint FROM tenants WHERE tenant = $1";
        let checkpoint = self.connection.all(sql, &tenant, |row| Ok(row.take::<String>().ok()))?;
        let checkpoint = checkpoint.into_iter().flatten().next().unwrap_or_default();
        let summary = auditor.finish(&checkpoint)?;
        let sql = format!("SELECT {HEAD_COLUMNS} FROM tenants WHERE tenant = $1");
        let stored =
            self.connection.all(&sql, &tenant, |row| Ok(read_head(row).ok()))?.pop().flatten();
        if stored.is_none_or(|(head, _)| head != *auditor.heads().0) {
            return Err(Fault::at(end, "the log's stored head does not match its entries").into());
        }
        self.check_case_heads(auditor.heads().1)?;
        let sql = "SELECT seq FROM statements WHERE tenant = $1";
        let listed = self.connection.all(sql, &[self.tenant.value()], |row| row.take::<i64>())?;
        if let Some(seq) = statements.symmetric_difference(&listed.into_iter().collect()).next() {
            let problem = "the list of PayPal's statements is wrong about this entry";
            return Err(Fault::at(u64::try_from(*seq).unwrap_or(0), problem).into());
        }

        if self.next_booking(&mut journals)?.is_some() {
            return Err(bad_journal(end, journals.checked + 1, "is in no entry"));
        }
        let sql = "SELECT COUNT(*) FROM movements WHERE tenant = $1";
        if self.connection.scalar(sql, &[self.tenant.value()])? != Some(journals.movements) {
            return Err(Fault::at(end, "a movement has no journal").into());
        }
        Ok(Audit::Sound { summary, journals: journals.checked, checkpoint })
    }

    fn check_journals(&mut self, entry: Entry, journals: &mut Journals) -> Result<(), Stop> {
        let seq = entry.seq;
        let Event::Journals { first, count, digest } = Logged::parse(entry)?.event else {
            unreachable!("the caller checked the kind");
        };
        let mut rebuilt = SliceDigest::default();
        for id in first..first + count {
            let stored = match self.next_booking(journals)? {
                Some(Ok(stored)) if stored.id == id => stored,
                Some(Err(_)) => return Err(bad_journal(seq, id, "was edited")),
                _ => return Err(bad_journal(seq, id, "is missing")),
            };
            if rebuilt.add(stored.booking()) != stored.hash {
                return Err(bad_journal(seq, id, "or its movement was edited"));
            }
            journals.checked += 1;
            journals.movements += u64::from(stored.movement.is_some());
        }
        if hex::encode(rebuilt.finish()) != digest {
            return Err(bad_journal(
                seq,
                first,
                &format!("or one of the next {} was edited", count - 1),
            ));
        }
        Ok(())
    }

    fn next_booking(&mut self, journals: &mut Journals) -> Result<Option<Result<StoredBooking>>> {
        if journals.page.len() == 0 {
            let from =
                if journals.checked == 0 { i64::MIN } else { journals.checked.cast_signed() + 1 };
            journals.page = self.bookings(from)?.into_iter();
        }
        Ok(journals.page.next())
    }

    /// A wrong head would make the case's next entry, and every reading of the case, skip entries.
    fn check_case_heads(&mut self, rebuilt: &[CaseHead]) -> Result<(), Stop> {
        for (from, expected) in (0_u64..).step_by(PAGE as usize).zip(rebuilt.chunks(PAGE as usize))
        {
            let read = |row: &mut Row<'_>| Ok(CaseRow::read(row).ok());
            let filter = "id >= $2 ORDER BY id LIMIT $3";
            let page = self.rows(CaseRow::SHAPE, filter, &[from.value(), PAGE.value()], read)?;
            let mut stored =
                page.into_iter().map(|row| row.map(|row| (row.id, CaseHead::from(row))));
            for (case, head) in (from..).zip(expected) {
                if stored.next().flatten() != Some((case, *head)) {
                    let problem =
                        format!("the stored head of case {case} does not end at this entry");
                    return Err(Fault::at(head.last_seq, problem).into());
                }
            }
        }
        Ok(())
    }
}

/// The first page starts below zero, where a forged entry could otherwise hide.
fn first_unread(next_seq: u64) -> i64 {
    if next_seq == 0 { i64::MIN } else { next_seq.cast_signed() }
}
