//! A made-up Activity Download of any length, in PayPal's default 41 columns.

use std::fmt::Write;

use jiff::SignedDuration;
use jiff::civil::date;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

const HEADER: &str = "Date,Time,TimeZone,Name,Type,Status,Currency,Gross,Fee,Net,From Email Address,\
To Email Address,Transaction ID,Shipping Address,Address Status,Item Title,Item ID,Shipping and \
Handling Amount,Insurance Amount,Sales Tax,Option 1 Name,Option 1 Value,Option 2 Name,Option 2 Value,\
Reference Txn ID,Invoice Number,Custom Number,Quantity,Receipt ID,Balance,Address Line 1,Address Line \
2/District/Neighborhood,Town/City,State/Province/Region/County/Territory/Prefecture/Republic,\
Zip/Postal Code,Country,Contact Phone Number,Subject,Note,Country Code,Balance Impact";

/// A year of sales, purchases and refunds from a balance of zero, and the balance after them.
pub fn download(seed: u64, rows: usize) -> (String, String) {
    let mut random = StdRng::seed_from_u64(seed);
    let mut text = format!("\u{feff}\"{}\"\r\n", HEADER.replace(',', "\",\""));
    let mut balance = 0;
    for row in 0..rows as i64 {
        let at = date(2025, 1, 1).at(0, 0, 0, 0)
            + SignedDuration::from_secs(row * 31_000_000 / rows as i64);
        let cents = random.random_range(100..200_000);
        let (kind, gross, fee) = match random.random_range(0..10) {
            0 => ("Payment Refund", -cents, 0),
            1 | 2 => ("PreApproved Payment Bill User Payment", -cents, 0),
            _ => ("Express Checkout Payment", cents, -(cents * 349 / 10_000 + 49)),
        };
        balance += gross + fee;
        let party = random.random_range(0..rows);
        let mut addresses = [format!("party{party}@example.com"), "shop@example.com".into()];
        addresses.rotate_left(usize::from(gross < 0));
        let [from, to] = addresses;
        let mut cells = [const { String::new() }; 41];
        let filled = [
            at.strftime("%m/%d/%Y").to_string(),
            at.time().to_string(),
            "PST".into(),
            format!("Café {party}"),
            kind.into(),
            "Completed".into(),
            "USD".into(),
            dollars(gross),
            dollars(fee),
            dollars(gross + fee),
            from,
            to,
            format!("{:016X}T", random.random::<u64>()),
        ];
        cells[..filled.len()].clone_from_slice(&filled);
        cells[15] = format!("Item {}", random.random_range(0..500));
        cells[29] = dollars(balance);
        cells[40] = if gross < 0 { "Debit" } else { "Credit" }.into();
        write!(text, "\"{}\"\r\n", cells.join("\",\"")).unwrap();
    }
    (text, dollars(balance).replace(',', ""))
}

fn dollars(cents: i64) -> String {
    let digits = (cents.abs() / 100).to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{}{}.{:02}", if cents < 0 { "-" } else { "" }, groups.join(","), cents.abs() % 100)
}
