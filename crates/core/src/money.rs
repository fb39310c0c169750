//! Amounts as whole minor units beside their currency.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// The largest magnitude, in minor units. It is below 2^53, so JSON readers keep it exact.
pub const MAX_MINOR: i64 = 999_999_999_999_999;

/// Whole minor units. There is no `Add` or `Sub`, because mixing currencies must be handled.
///
/// Written and recorded as `12.34 USD`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Money {
    minor: i64,
    currency: Currency,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MoneyError {
    #[error("{0:?} is not a currency code such as USD")]
    UnknownCurrency(String),
    #[error("{0:?} is not a decimal amount such as \"12.34\"")]
    NotDecimal(String),
    #[error("{text:?} is too precise: {currency} takes {decimals} decimal places")]
    TooPrecise { text: String, currency: Currency, decimals: u8 },
    #[error("the amount is too large: the limit is 15 digits, decimals included")]
    Overflow,
    #[error("{0} and {1} cannot be combined")]
    CurrencyMismatch(Currency, Currency),
}

impl Money {
    pub fn new(minor: i64, currency: Currency) -> Result<Self, MoneyError> {
        if (-MAX_MINOR..=MAX_MINOR).contains(&minor) {
            Ok(Self { minor, currency })
        } else {
            Err(MoneyError::Overflow)
        }
    }

    pub fn zero(currency: Currency) -> Self {
        Self { minor: 0, currency }
    }

    /// Reads an amount that a person or an agent wrote.
    ///
    /// More decimal places than the currency has are refused even when they are zeros, since
    /// `1.000` may mean a thousand. So is a fraction that PayPal does not take.
    pub fn parse(text: &str, currency: Currency) -> Result<Self, MoneyError> {
        let money = Self::parse_reported(text, currency)?;
        let (decimals, fraction) =
            (currency.paypal_decimals(), text.split('.').nth(1).unwrap_or(""));
        if fraction.len() > currency.decimals.into()
            || fraction.trim_end_matches('0').len() > decimals.into()
        {
            return Err(MoneyError::TooPrecise { text: excerpt(text), currency, decimals });
        }
        Ok(money)
    }

    /// Reads an amount that PayPal reported, which may carry zeros past the minor unit.
    pub fn parse_reported(text: &str, currency: Currency) -> Result<Self, MoneyError> {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "0"));
        let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
        if unsigned.is_empty() || fraction.is_empty() || !is_digits(whole) || !is_digits(fraction) {
            return Err(MoneyError::NotDecimal(excerpt(text)));
        }
        let decimals = currency.decimals;
        if fraction.bytes().skip(decimals.into()).any(|digit| digit != b'0') {
            let decimals = currency.paypal_decimals();
            return Err(MoneyError::TooPrecise { text: excerpt(text), currency, decimals });
        }
        let padded = fraction.bytes().chain(std::iter::repeat(b'0')).take(decimals.into());
        let minor = whole
            .bytes()
            .chain(padded)
            .try_fold(0_i64, |sum, digit| sum.checked_mul(10)?.checked_add((digit - b'0').into()))
            .ok_or(MoneyError::Overflow)?;
        Self::new(if unsigned.len() < text.len() { -minor } else { minor }, currency)
    }

    pub fn minor(self) -> i64 {
        self.minor
    }

    pub fn currency(self) -> Currency {
        self.currency
    }

    pub fn plus(self, other: Self) -> Result<Self, MoneyError> {
        if self.currency != other.currency {
            return Err(MoneyError::CurrencyMismatch(self.currency, other.currency));
        }
        Self::new(self.minor + other.minor, self.currency)
    }

    pub fn minus(self, other: Self) -> Result<Self, MoneyError> {
        self.plus(other.negated())
    }

    pub fn times(self, factor: i64) -> Result<Self, MoneyError> {
        Self::new(self.minor.checked_mul(factor).ok_or(MoneyError::Overflow)?, self.currency)
    }

    pub fn negated(self) -> Self {
        Self { minor: -self.minor, ..self }
    }

    /// The amount without its currency: `12.34`.
    pub fn decimal(self) -> Decimal {
        self.currency.decimal(self.minor.into())
    }
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.decimal(), self.currency)
    }
}

impl FromStr for Money {
    type Err = MoneyError;

    fn from_str(text: &str) -> Result<Self, MoneyError> {
        let (amount, currency) = text.split_once(' ').unwrap_or((text, ""));
        Self::parse_reported(amount, currency.parse()?)
    }
}

/// An amount as text. It is wider than [`Money`] so that any sum of the books can be shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decimal {
    minor: i128,
    decimals: u8,
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.minor < 0 { "-" } else { "" };
        let (size, unit) = (self.minor.unsigned_abs(), 10_u128.pow(self.decimals.into()));
        match usize::from(self.decimals) {
            0 => write!(f, "{sign}{size}"),
            width => write!(f, "{sign}{}.{:0width$}", size / unit, size % unit),
        }
    }
}

/// An ISO 4217 currency.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Currency {
    code: [u8; 3],
    decimals: u8,
}

impl Currency {
    pub fn code(&self) -> &str {
        str::from_utf8(&self.code).expect("ISO 4217 codes are ASCII")
    }

    /// The decimal places that PayPal accepts in a request: none for HUF and TWD, unlike ISO 4217.
    pub fn paypal_decimals(self) -> u8 {
        if matches!(&self.code, b"HUF" | b"TWD") { 0 } else { self.decimals }
    }

    pub fn decimal(self, minor: i128) -> Decimal {
        Decimal { minor, decimals: self.decimals }
    }
}

impl FromStr for Currency {
    type Err = MoneyError;

    fn from_str(text: &str) -> Result<Self, MoneyError> {
        let decimals = iso_currency::Currency::from_code(text).and_then(|known| known.exponent());
        match (text.as_bytes().try_into(), decimals.and_then(|n| u8::try_from(n).ok())) {
            (Ok(code), Some(decimals)) => Ok(Self { code, decimals }),
            _ => Err(MoneyError::UnknownCurrency(excerpt(text))),
        }
    }
}

impl fmt::Display for Currency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.code())
    }
}

impl fmt::Debug for Currency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.code())
    }
}

macro_rules! serde_as_text {
    ($($type:ty),*) => {$(
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
            }
        }
    )*};
}
serde_as_text!(Money, Currency);

/// Enough of a bad input to recognise it in an error.
pub fn excerpt(text: &str) -> String {
    text.chars().take(40).collect()
}
