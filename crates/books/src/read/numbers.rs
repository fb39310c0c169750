//! Amounts as PayPal and spreadsheets spell them. Language tells nothing about the spelling.

use counterfoil_core::{Currency, Money, MoneyError};

use super::ReadError;
use super::table::{Record, Table};
use super::vocabulary::Field;

const AMOUNTS: [Field; 4] = [Field::Gross, Field::Fee, Field::Net, Field::Balance];

/// The file's decimal mark, for the cells that do not show their own.
///
/// If none does, every mark separates thousands: no PayPal currency has three decimals.
pub fn decimal_mark(table: &Table) -> Option<char> {
    table.records().flat_map(|record| AMOUNTS.map(|field| record.cell(field))).find_map(own_mark)
}

/// A last mark that is followed by other than three digits can only be the decimal mark.
fn own_mark(cell: &str) -> Option<char> {
    let number = cell.trim_end_matches(|c: char| !c.is_ascii_digit());
    let whole = number.trim_end_matches(|c: char| c.is_ascii_digit());
    let mark = whole.chars().next_back().filter(|mark| matches!(mark, '.' | ','))?;
    (number.len() - whole.len() != 3).then_some(mark)
}

/// The cell's amount, or `None` if it is blank or holds the old layout's `...`.
pub fn amount(
    record: Record<'_>,
    field: Field,
    mark: Option<char>,
    currency: Currency,
) -> Result<Option<Money>, ReadError> {
    let cell = record.cell(field);
    if matches!(cell, "" | "..." | "…") {
        return Ok(None);
    }
    // A spreadsheet may have respelt some columns and left others as text.
    let mark = own_mark(cell).or(mark);
    let not_an_amount = || record.bad(field, "is not an amount");
    match Money::parse_reported(&plain(cell, mark, currency).ok_or_else(not_an_amount)?, currency) {
        Ok(amount) => Ok(Some(amount)),
        Err(MoneyError::Overflow) => Err(record.bad(field, "is too large")),
        Err(MoneyError::TooPrecise { .. }) => {
            Err(record.bad(field, &format!("has more decimal places than {currency} does")))
        }
        Err(_) => Err(not_an_amount()),
    }
}

/// Respells `(1.234,50 €)` as `-1234.50`.
fn plain(cell: &str, mark: Option<char>, currency: Currency) -> Option<String> {
    let is_number = |c: char| c.is_ascii_digit() || Some(c) == mark;
    let (start, end) = (cell.find(is_number)?, cell.rfind(is_number)? + 1);
    let negative = is_negative(&cell[..start], &cell[end..], currency)?;
    let number = &cell[start..end];
    let (whole, fraction) = mark.and_then(|mark| number.split_once(mark)).unwrap_or((number, "0"));

    let mut plain = String::with_capacity(number.len() + 3);
    plain.extend(negative.then_some('-'));
    // Groups are checked, or `1.2.5` would pass for 12.50.
    let mut groups =
        whole.split(|c: char| matches!(c, '.' | ',' | '\'' | '’') || c.is_whitespace());
    let first = groups.next()?;
    plain.push_str(first);
    let mut last = None;
    for group in groups {
        // India groups by two, except for the last three digits.
        if !(1..=3).contains(&first.len())
            || first.starts_with('0')
            || !matches!(group.len(), 2 | 3)
        {
            return None;
        }
        plain.push_str(group);
        last = Some(group.len());
    }
    plain.push('.');
    plain.push_str(fraction);
    last.is_none_or(|digits| digits == 3).then_some(plain)
}

/// Reads the sign from what surrounds the digits, where only a currency may also stand.
fn is_negative(before: &str, after: &str, currency: Currency) -> Option<bool> {
    if after.is_empty() && matches!(before, "" | "-") {
        return Some(before == "-");
    }
    let mut signs = format!("{before}{after}").replace(currency.code(), "");
    signs.retain(|c| !c.is_whitespace() && !"$€£¥'".contains(c));
    match signs.as_str() {
        "" | "+" => Some(false),
        "-" | "−" | "–" | "()" => Some(true),
        _ => None,
    }
}
