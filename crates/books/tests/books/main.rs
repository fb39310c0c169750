//! Reading export files, and recognising their rows again.

mod matching;
mod samples;
mod spellings;

use std::collections::BTreeMap;

use counterfoil_books::read::{Export, read};
use counterfoil_books::{Journal, Line};

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/samples/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[track_caller]
fn export(text: &str) -> Export {
    read(text.as_bytes(), None).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// What each account holds once the file is booked, as `Account 1.00 USD`.
fn balances(export: &Export) -> Vec<String> {
    let mut sums = BTreeMap::<_, i128>::new();
    for journal in export.movements.iter().map(Journal::of) {
        for Line(account, minor) in journal.lines() {
            *sums.entry((*account, journal.currency)).or_default() += i128::from(*minor);
        }
    }
    let line =
        |((account, currency), sum): (
            (counterfoil_books::Account, counterfoil_core::Currency),
            _,
        )| { format!("{} {} {currency}", account.name().unwrap(), currency.decimal(sum)) };
    sums.into_iter().filter(|(_, sum)| *sum != 0).map(line).collect()
}
