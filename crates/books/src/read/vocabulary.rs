//! PayPal's column names, types and statuses in nine languages, from the tables in `data/`.

use std::sync::LazyLock;

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use crate::Meaning;

/// The columns that we read.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumCount, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Field {
    Date,
    Time,
    Zone,
    Name,
    Type,
    #[strum(serialize = "tcode")]
    Code,
    Status,
    Currency,
    Gross,
    Fee,
    Net,
    Balance,
    Impact,
    Id,
    Invoice,
    FromEmail,
    ToEmail,
    Item,
}

#[derive(Clone, Copy)]
pub struct Column {
    pub field: Field,
    /// A statement's type column is named "Description", which other layouts use for the item.
    pub is_description: bool,
    /// The personal download's "Amount" is the net when there is no other figure.
    pub is_amount: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Pending,
    Denied,
    Other,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Impact {
    Moves,
    Memo,
}

static COLUMNS: LazyLock<HashMap<String, Column>> = LazyLock::new(|| {
    load(include_str!("../../data/headers.csv"), |row| {
        let field = row[2].parse().ok().filter(|_| &row[3] != "personal" || &row[2] != "item")?;
        let is_description = field == Field::Type && &row[3] == "statement";
        let is_amount = field == Field::Gross && &row[3] == "personal";
        Some((fold(&row[1]), Column { field, is_description, is_amount }))
    })
});

static MEANINGS: LazyLock<HashMap<String, Meaning>> = LazyLock::new(|| {
    load(include_str!("../../data/types.csv"), |row| {
        Some((fold(&row[1]), row[2].parse().expect("types.csv names only known meanings")))
    })
});

static STATUSES: LazyLock<HashMap<String, Status>> = LazyLock::new(|| {
    load(include_str!("../../data/statuses.csv"), |row| match &row[3] {
        "pending" => Some((fold(&row[2]), Status::Pending)),
        "denied" => Some((fold(&row[2]), Status::Denied)),
        _ => None,
    })
});

static IMPACTS: LazyLock<HashMap<String, Impact>> = LazyLock::new(|| {
    load(include_str!("../../data/statuses.csv"), |row| {
        let impact = if &row[3] == "memo" { Impact::Memo } else { Impact::Moves };
        (&row[1] == "impact").then(|| (fold(&row[2]), impact))
    })
});

pub fn column(name: &str) -> Option<Column> {
    COLUMNS.get(&fold(name)).copied()
}

/// A known name wins, as it can be finer than its code. Then the longest known prefix of the code.
pub fn meaning(name: &str, code: &str) -> Meaning {
    let code = fold(code);
    let by_code = |length| MEANINGS.get(code.get(..length)?);
    let known = MEANINGS.get(&fold(name)).or_else(|| by_code(5)).or_else(|| by_code(3));
    known.copied().unwrap_or(Meaning::Unknown)
}

pub fn status(text: &str) -> Status {
    STATUSES.get(&fold(text)).copied().unwrap_or(Status::Other)
}

pub fn impact(text: &str) -> Option<Impact> {
    IMPACTS.get(&fold(text)).copied()
}

/// Letter case, accents, spacing and punctuation all vary between saved copies of one file.
fn fold(text: &str) -> String {
    if text.is_ascii() {
        let letters = text.chars().filter(char::is_ascii_alphanumeric);
        return letters.map(|letter| letter.to_ascii_lowercase()).collect();
    }
    text.nfd().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn load<T>(
    table: &str,
    entry: impl Fn(&csv::StringRecord) -> Option<(String, T)>,
) -> HashMap<String, T> {
    let rows = csv::Reader::from_reader(table.as_bytes()).into_records();
    rows.filter_map(|row| entry(&row.expect("the built-in tables are sound CSV"))).collect()
}
