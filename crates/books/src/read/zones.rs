//! Time zones as exports name them. They order and match movements; the booking date is as written.

use foldhash::HashMap;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};

#[derive(Default)]
pub struct Zones<'a>(HashMap<&'a str, TimeZone>);

impl<'a> Zones<'a> {
    /// A zone that is unknown or ambiguous, such as `IST`, is taken as UTC.
    pub fn instant(&mut self, name: &'a str, local: DateTime) -> Option<Timestamp> {
        let zone = self.0.entry(name).or_insert_with(|| zone(name).unwrap_or(TimeZone::UTC));
        zone.to_timestamp(local).ok()
    }
}

fn zone(name: &str) -> Option<TimeZone> {
    let minutes = match name.to_ascii_uppercase().as_str() {
        "HST" => -600,
        "AKST" => -540,
        "PST" | "AKDT" => -480,
        "PDT" | "MST" => -420,
        "MDT" | "CST" => -360,
        "CDT" | "EST" => -300,
        "EDT" => -240,
        "BRT" => -180,
        "WET" => 0,
        "BST" | "CET" | "MEZ" | "WEST" => 60,
        "CEST" | "MESZ" | "EET" => 120,
        "EEST" | "MSK" => 180,
        "AWST" | "HKT" | "SGT" => 480,
        "JST" | "KST" => 540,
        "ACST" => 570,
        "AEST" => 600,
        "ACDT" => 630,
        "AEDT" => 660,
        "NZST" => 720,
        "NZDT" => 780,
        _ if name.contains('/') => return TimeZone::get(name).ok(),
        other => offset_minutes(other.trim_start_matches("GMT").trim_start_matches("UTC"))?,
    };
    Offset::from_seconds(minutes * 60).ok().map(TimeZone::fixed)
}

/// `+02:00`, `-0800`, or the `-800` that a spreadsheet makes of it.
fn offset_minutes(text: &str) -> Option<i32> {
    let number = i32::from(text.replace(':', "").parse::<i16>().ok()?);
    Some(if number.abs() < 100 { number * 60 } else { number / 100 * 60 + number % 100 })
}
