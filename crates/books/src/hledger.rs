//! The books as an hledger journal.

use std::collections::BTreeSet;
use std::io::{self, Write};

use counterfoil_core::Currency;

use crate::{Account, Booking, Kind, Line};

/// Declares every account and commodity, so the result passes `hledger check --strict`.
pub struct Writer<W> {
    out: W,
    declared: BTreeSet<Currency>,
}

impl<W: Write> Writer<W> {
    pub fn new(mut out: W) -> io::Result<Self> {
        writeln!(out, "decimal-mark .\n")?;
        for (_, name) in Account::CHART {
            writeln!(out, "account {name}")?;
        }
        Ok(Self { out, declared: BTreeSet::new() })
    }

    pub fn write(&mut self, booking: Booking<'_>, payee: &str, note: &str) -> io::Result<()> {
        let Self { out, declared } = self;
        let Booking { id, journal, movement } = booking;
        let currency = journal.currency;
        if declared.insert(currency) {
            let zero = currency.decimal(0).to_string();
            let point = if zero.contains('.') { "" } else { "." };
            writeln!(out, "\ncommodity 100{zero}{point} {currency}")?;
        }
        // The code in brackets comes first, so no payee can be read as a status or a code.
        write!(out, "\n{} ({id}) ", journal.date)?;
        match (journal.kind, movement) {
            (Kind::Opening, _) => write!(out, "Opening balance")?,
            (Kind::OpeningReversal, _) => write!(out, "Opening balance, reversed")?,
            (Kind::Movement, _) if payee.is_empty() => write!(out, "{}", plain(note))?,
            (Kind::Movement, _) => write!(out, "{} | {}", plain(payee), plain(note))?,
        }
        if let Some(id) = movement.and_then(|movement| movement.transaction_id.as_ref()) {
            write!(out, "  ; paypal:{id}")?;
        }
        writeln!(out)?;
        for Line(account, minor) in journal.lines() {
            let name = account.name().ok_or_else(|| {
                io::Error::other(format!("journal {id} names the unknown account {}", account.0))
            })?;
            writeln!(out, "    {name:<26}  {} {currency}", currency.decimal((*minor).into()))?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// A counterparty's text must not start a posting, a comment or a second field.
fn plain(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, ';' | '|' | '\u{2028}' | '\u{2029}'), " ")
}
