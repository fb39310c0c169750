//! The balances report, now or at an earlier time.

use axum::http::StatusCode;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::account::Account;
use crate::api::{Answer, Request};
use crate::error::{self, ApiError};
use crate::money::Currency;
use crate::world::{Key, World, whole_second};

pub fn get(world: &mut World, caller: Key<Account>, request: &Request) -> Answer {
    let now = world.now();
    let asked = request.query("as_of_time").map(|text| read_time(&text)).transpose()?;
    let as_of = asked.map_or(now, |asked| asked.min(now));
    let only = request.query("currency_code").filter(|code| code != "ALL").map(|code| {
        Currency::parse(&code)
            .map_err(|_| error::INVALID_PARAMETER_VALUE.at("query", "currency_code", Some(&code)))
    });
    let only = only.transpose()?;

    let account = &world.accounts[caller];
    let mut balances = Vec::<Value>::new();
    for (index, purse) in account.purses.iter().enumerate() {
        let currency = purse.opening.currency;
        if only.is_some_and(|only| only != currency) {
            continue;
        }
        // The clock can be turned back, so the history is not in the order of time.
        let moved: i128 = (account.history.iter())
            .filter(|entry| entry.change.currency == currency && entry.at <= as_of)
            .map(|entry| entry.change.minor)
            .sum();
        let balance = currency.of(purse.opening.minor + moved).json();
        balances.push(json!({
            "currency": currency.code(),
            "primary": index == 0,
            "total_balance": balance,
            "available_balance": balance,
            "withheld_balance": currency.of(0).json(),
        }));
    }
    let body = json!({
        "balances": balances,
        "account_id": account.id,
        "as_of_time": as_of.to_string(),
        "last_refresh_time": now.to_string(),
    });
    Ok((StatusCode::OK, body))
}

fn read_time(text: &str) -> Result<Timestamp, ApiError> {
    // jiff also reads times without seconds and offsets without a colon, which RFC 3339 forbids.
    let bytes = text.as_bytes();
    let is_rfc_3339 = bytes.len() >= 20
        && bytes[10].eq_ignore_ascii_case(&b'T')
        && bytes[16] == b':'
        && matches!(bytes, [.., b'Z' | b'z'] | [.., b'+' | b'-', _, _, b':', _, _]);
    let time = text.parse().ok().filter(|_| is_rfc_3339).map(whole_second);
    time.ok_or_else(|| error::INVALID_PARAMETER_SYNTAX.at("query", "as_of_time", Some(text)))
}
