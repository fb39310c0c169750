//! Dates and clock times as written. Day or month first is chosen once for the file, never guessed.

use foldhash::HashMap;
use jiff::civil::{Date, Time};

use super::ReadError;
use super::chain::{Amounts, Direction};
use super::table::{Record, Table};
use super::vocabulary::Field;

/// How to read a date such as `03/04/2025`.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// Every row's date, and the one of `directions` that the dates run in.
pub fn read(
    table: &Table,
    amounts: &[Amounts],
    directions: &[Direction],
    order: Option<DateOrder>,
) -> Result<(Vec<Date>, Direction), ReadError> {
    let disorder = |dates: &[Date], direction| disorder(dates, amounts, direction);
    let dates = match (reading(table, DateOrder::DayFirst), reading(table, DateOrder::MonthFirst)) {
        (Ok(dates), Err(_)) | (Err(_), Ok(dates)) => dates,
        // The reading that got further is the likelier one, so its line is the bad one.
        (Err(day_first), Err(month_first)) => {
            let line = |error: &_| if let ReadError::Line { line, .. } = error { *line } else { 0 };
            return Err(std::cmp::max_by_key(day_first, month_first, line));
        }
        (Ok(day_first), Ok(month_first)) => {
            let differs = day_first.iter().zip(&month_first).position(|(a, b)| a != b);
            let differs = differs.map(|index| table.record(index));
            let in_order = |dates| directions.iter().any(|way| disorder(dates, *way) == 0);
            // Only slashes leave doubt. PayPal writes points and dashes day first.
            match differs.filter(|record| record.cell(Field::Date).contains('/')) {
                None => day_first,
                // One flag serves several files, so it counts only where a file leaves doubt.
                Some(record) => match (in_order(&day_first), in_order(&month_first), order) {
                    (true, false, _) => day_first,
                    (false, true, _) => month_first,
                    (.., Some(DateOrder::DayFirst)) => day_first,
                    (.., Some(DateOrder::MonthFirst)) => month_first,
                    (.., None) => {
                        let text = record.cell(Field::Date).into();
                        return Err(ReadError::AmbiguousDates { line: record.line(), text });
                    }
                },
            }
        }
    };
    let direction = directions.iter().copied().min_by_key(|way| disorder(&dates, *way));
    Ok((dates, direction.unwrap_or(Direction::OldestFirst)))
}

/// How often a currency's dates step back. A statement's dates restart with each currency.
fn disorder(dates: &[Date], amounts: &[Amounts], direction: Direction) -> usize {
    let mut latest = HashMap::default();
    let steps_back = |&index: &usize| {
        latest.insert(amounts[index].currency, dates[index]).is_some_and(|last| last > dates[index])
    };
    direction.indexes(dates.len()).filter(steps_back).count()
}

fn reading(table: &Table, order: DateOrder) -> Result<Vec<Date>, ReadError> {
    let mut previous = None;
    let dates = table.records().map(|record| {
        let text = split_time(record.cell(Field::Date)).0;
        if previous.is_none_or(|(same, _)| same != text) {
            previous = date(text, order).map(|date| (text, date));
        }
        previous.map(|(_, date)| date).ok_or_else(|| record.bad(Field::Date, "is not a date"))
    });
    dates.collect()
}

fn date(text: &str, order: DateOrder) -> Option<Date> {
    let parts: Vec<_> = text.split(['/', '.', '-', ',', ' ']).filter(|p| !p.is_empty()).collect();
    let named = |part: &str| {
        let month = MONTHS.iter().position(|name| part.to_lowercase().starts_with(name))?;
        i8::try_from(month + 1).ok()
    };
    let (year, month, day) = match parts[..] {
        [digits] if digits.len() == 8 && digits.is_ascii() => {
            (&digits[..4], &digits[4..6], &digits[6..])
        }
        [year, month, day] if year.len() == 4 && named(year).is_none() => (year, month, day),
        [day, month, year] if named(month).is_some() => (year, month, day),
        [month, day, year] if named(month).is_some() => (year, month, day),
        [day, month, year] if order == DateOrder::DayFirst => (year, month, day),
        [month, day, year] => (year, month, day),
        _ => return None,
    };
    let year = match (year.len(), year.parse().ok()?) {
        (2, year) => 2000 + year,
        (4, year @ 1998..2200) => year,
        _ => return None,
    };
    Date::new(year, named(month).or(month.parse().ok())?, day.parse().ok()?).ok()
}

/// Spreadsheets may save a date cell with a time after it.
fn split_time(cell: &str) -> (&str, &str) {
    let start = cell.find(':').and_then(|colon| cell[..colon].rfind([' ', 'T']));
    start.map_or((cell, ""), |start| (&cell[..start], &cell[start + 1..]))
}

pub fn time(record: Record<'_>) -> Result<Option<Time>, ReadError> {
    let (field, text) = match record.cell(Field::Time) {
        "" => (Field::Date, split_time(record.cell(Field::Date)).1),
        text => (Field::Time, text),
    };
    if text.is_empty() {
        return Ok(None);
    }
    clock(text).map(Some).ok_or_else(|| record.bad(field, "is not a time of day"))
}

fn clock(text: &str) -> Option<Time> {
    let digits = text.trim_end_matches(|c: char| !c.is_ascii_digit());
    let mut parts = digits.split([':', '.']).map(str::parse::<i8>);
    let (hour, minute) = (parts.next()?.ok()?, parts.next()?.ok()?);
    let hour = match text[digits.len()..].trim() {
        "" | "Z" => hour,
        "AM" | "am" => hour % 12,
        "PM" | "pm" => hour % 12 + 12,
        _ => return None,
    };
    Time::new(hour, minute, parts.next().unwrap_or(Ok(0)).ok()?, 0).ok()
}
