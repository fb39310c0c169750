//! Amounts in whole minor units, and the fee on a sale.

use std::fmt;

use serde_json::{Value, json};

use crate::error::{self, Issue};

/// 3.49%, in hundredths of a percent. With 0.49 it gives the recorded 3.53 on 86.99 USD.
const FEE_RATE: i128 = 349;
const MAX_WHOLE_DIGITS: usize = 15;

/// Code, decimal places, and the fixed fee in minor units: each roughly half a US dollar.
const CURRENCIES: [(&str, u32, i128); 24] = [
    ("AUD", 2, 59),
    ("BRL", 2, 290),
    ("CAD", 2, 59),
    ("CHF", 2, 49),
    ("CNY", 2, 350),
    ("CZK", 2, 900),
    ("DKK", 2, 290),
    ("EUR", 2, 39),
    ("GBP", 2, 39),
    ("HKD", 2, 379),
    ("HUF", 0, 149),
    ("ILS", 2, 160),
    ("JPY", 0, 49),
    ("MXN", 2, 900),
    ("MYR", 2, 200),
    ("NOK", 2, 390),
    ("NZD", 2, 69),
    ("PHP", 2, 2500),
    ("PLN", 2, 189),
    ("SEK", 2, 409),
    ("SGD", 2, 69),
    ("THB", 2, 1500),
    ("TWD", 0, 14),
    ("USD", 2, 49),
];

/// `i128` holds the largest price times the largest quantity, so no sum here can overflow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Money {
    pub minor: i128,
    pub currency: Currency,
}

impl Money {
    pub fn parse(currency: Currency, text: &str) -> Result<Self, Issue> {
        let (sign, digits) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let all_digits = whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
        if digits.is_empty() || digits.ends_with('.') || !all_digits {
            return Err(error::INVALID_PARAMETER_SYNTAX);
        }
        let places = currency.decimals() as usize;
        if places == 0 && !fraction.is_empty() {
            return Err(error::DECIMALS_NOT_SUPPORTED);
        }
        if fraction.len() > places {
            return Err(error::DECIMAL_PRECISION);
        }
        let whole = whole.trim_start_matches('0');
        if whole.len() > MAX_WHOLE_DIGITS {
            return Err(error::MAX_VALUE_EXCEEDED);
        }
        let padded = fraction.bytes().chain(std::iter::repeat(b'0')).take(places);
        let minor = whole.bytes().chain(padded).fold(0, |n, byte| n * 10 + i128::from(byte - b'0'));
        Ok(currency.of(sign * minor))
    }

    pub fn positive(self) -> Result<Self, Issue> {
        if self.minor > 0 { Ok(self) } else { Err(error::CANNOT_BE_ZERO_OR_NEGATIVE) }
    }

    /// What the payee of this amount is charged: rounded half up, and never more than the amount.
    pub fn fee(self) -> Self {
        let share = (self.minor * FEE_RATE + 5_000) / 10_000;
        self.currency.of((share + CURRENCIES[self.currency.0].2).min(self.minor))
    }

    pub fn json(self) -> Value {
        // PayPal refuses decimals in forints, yet has been recorded writing them.
        let padding = if self.currency.code() == "HUF" { ".00" } else { "" };
        json!({ "currency_code": self.currency.code(), "value": format!("{self}{padding}") })
    }
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let places = self.currency.decimals();
        if places == 0 {
            return write!(f, "{}", self.minor);
        }
        let sign = if self.minor < 0 { "-" } else { "" };
        let (size, unit) = (self.minor.abs(), 10_i128.pow(places));
        write!(f, "{sign}{}.{:0width$}", size / unit, size % unit, width = places as usize)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Currency(usize);

impl Currency {
    pub fn parse(code: &str) -> Result<Self, Issue> {
        let index = CURRENCIES.iter().position(|row| row.0 == code);
        index.map(Self).ok_or(error::INVALID_CURRENCY_CODE)
    }

    pub fn code(self) -> &'static str {
        CURRENCIES[self.0].0
    }

    pub fn of(self, minor: i128) -> Money {
        Money { minor, currency: self }
    }

    fn decimals(self) -> u32 {
        CURRENCIES[self.0].1
    }
}
