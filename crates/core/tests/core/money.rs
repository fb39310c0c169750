//! Reading, writing and adding up amounts.

use counterfoil_core::money::MAX_MINOR;
use counterfoil_core::{Currency, Money, MoneyError};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::json;

/// `written` and `reported` are what `parse` and `parse_reported` give: minor units or a refusal.
#[track_caller]
fn check(text: &str, code: &str, written: &str, reported: &str) {
    let describe = |result: Result<Money, MoneyError>| match result {
        Ok(money) => {
            assert_eq!(money.currency().code(), code);
            money.minor().to_string()
        }
        Err(MoneyError::NotDecimal(_)) => "not decimal".into(),
        Err(MoneyError::TooPrecise { .. }) => "too precise".into(),
        Err(MoneyError::Overflow) => "too large".into(),
        Err(other) => other.to_string(),
    };
    assert_eq!(describe(Money::parse(text, currency(code))), written, "{text:?} as written");
    assert_eq!(describe(Money::parse_reported(text, currency(code))), reported, "{text:?}");
}

#[track_caller]
fn check_both(text: &str, code: &str, expected: &str) {
    check(text, code, expected, expected);
}

fn currency(code: &str) -> Currency {
    code.parse().unwrap()
}

fn money(minor: i64, code: &str) -> Money {
    Money::new(minor, currency(code)).unwrap()
}

fn usd(minor: i64) -> Money {
    money(minor, "USD")
}

#[test]
fn decimals_become_exact_minor_units() {
    check_both("12.34", "USD", "1234");
    check_both("12.3", "USD", "1230");
    check_both("12", "USD", "1200");
    check_both("012.30", "USD", "1230");
    check_both(".5", "USD", "50");
    check_both("-0.01", "USD", "-1");
    check_both("-0.00", "USD", "0");
    // A float times 100 falls a cent short of each of these.
    check_both("19.99", "USD", "1999");
    check_both("0.29", "USD", "29");
}

#[test]
fn anything_but_a_plain_decimal_is_refused() {
    for text in [
        "", "-", ".", "-.", "1.", "1.2.3", "--1", "+1", "1-", "1.-2", " 1", "1 ", "1\n", "1,00",
        "1,000.00", "1_000", "1e2", "0x10", "$1", "1 USD", "NaN", "inf", "−1", "１", "1.٥",
    ] {
        check_both(text, "USD", "not decimal");
    }
}

#[test]
fn a_fraction_of_the_minor_unit_is_never_rounded() {
    check_both("1.01", "USD", "101");
    check_both("1.001", "USD", "too precise");
    check_both("1.0000000000000000000001", "USD", "too precise");
    check_both("1", "JPY", "1");
    check_both("1.1", "JPY", "too precise");
    check_both("1.001", "KWD", "1001");
    check_both("1.0001", "KWD", "too precise");
}

#[test]
fn only_paypal_may_write_zeros_past_the_minor_unit() {
    check("1.00", "USD", "100", "100");
    check("1.000", "USD", "too precise", "100");
    check("1000", "JPY", "1000", "1000");
    check("1000.0", "JPY", "too precise", "1000");
}

#[test]
fn huf_and_twd_are_whole_amounts_kept_in_hundredths() {
    for code in ["HUF", "TWD"] {
        check("1000", code, "100000", "100000");
        check("1000.00", code, "100000", "100000");
        check("1000.50", code, "too precise", "100050");
        check_both("1000.501", code, "too precise");
    }
}

#[test]
fn an_amount_has_at_most_fifteen_digits() {
    check_both("9999999999999.99", "USD", "999999999999999");
    check_both("10000000000000.00", "USD", "too large");
    check_both("-9999999999999.99", "USD", "-999999999999999");
    check_both("-10000000000000", "USD", "too large");
    check_both("999999999999999", "JPY", "999999999999999");
    check_both("1000000000000000", "JPY", "too large");
    // 2^63 and 2^64 + 1, which would wrap to a negative amount and to 1.
    check_both("9223372036854775808", "JPY", "too large");
    check_both("18446744073709551617", "JPY", "too large");
    check_both(&format!("{}1", "0".repeat(100)), "JPY", "1");

    for minor in [MAX_MINOR, -MAX_MINOR] {
        assert_eq!(usd(minor).minor(), minor);
    }
    for minor in [MAX_MINOR + 1, -MAX_MINOR - 1, i64::MAX, i64::MIN] {
        assert_eq!(Money::new(minor, currency("USD")), Err(MoneyError::Overflow));
    }
}

#[test]
fn arithmetic_stops_at_the_largest_amount() {
    let overflow = Err(MoneyError::Overflow);
    assert_eq!(usd(MAX_MINOR - 1).plus(usd(1)), Ok(usd(MAX_MINOR)));
    assert_eq!(usd(MAX_MINOR).plus(usd(1)), overflow);
    assert_eq!(usd(1 - MAX_MINOR).minus(usd(1)), Ok(usd(-MAX_MINOR)));
    assert_eq!(usd(-MAX_MINOR).minus(usd(1)), overflow);
    assert_eq!(usd(MAX_MINOR / 3).times(3), Ok(usd(MAX_MINOR)));
    assert_eq!(usd(MAX_MINOR / 3 + 1).times(3), overflow);
    assert_eq!(usd(1 << 32).times(1 << 32), overflow);
    assert_eq!(usd(-1).times(i64::MIN), overflow);
    assert_eq!(usd(0).times(i64::MAX), Ok(usd(0)));
    assert_eq!(usd(-MAX_MINOR).negated(), usd(MAX_MINOR));
}

#[test]
fn currencies_do_not_mix_even_at_zero() {
    let mismatch = Err(MoneyError::CurrencyMismatch(currency("USD"), currency("EUR")));
    assert_eq!(usd(1).plus(money(1, "EUR")), mismatch);
    assert_eq!(usd(1).minus(Money::zero(currency("EUR"))), mismatch);
    assert_ne!(usd(0), money(0, "EUR"));
}

#[test]
fn a_currency_is_an_exact_iso_code_that_has_a_minor_unit() {
    assert_eq!(currency("EUR").to_string(), "EUR");
    for code in ["", "usd", "US", "USDT", " USD", "ZZZ", "840", "€", "XAU", "XXX"] {
        assert_eq!(code.parse::<Currency>(), Err(MoneyError::UnknownCurrency(code.into())));
    }
}

#[test]
fn the_recorded_form_is_text_with_every_decimal_place() {
    for (amount, text) in [
        (usd(1230), "12.30 USD"),
        (usd(0), "0.00 USD"),
        (usd(-5), "-0.05 USD"),
        (money(-5, "JPY"), "-5 JPY"),
        (money(5, "KWD"), "0.005 KWD"),
        (money(100_000, "HUF"), "1000.00 HUF"),
    ] {
        assert_eq!(json!(amount), text);
        assert_eq!(serde_json::from_value::<Money>(json!(text)).unwrap(), amount);
    }
    for bad in [json!(12), json!("12.30"), json!("USD 12.30"), json!("12.30  USD")] {
        assert!(serde_json::from_value::<Money>(bad.clone()).is_err(), "{bad}");
    }
}

#[test]
fn a_sum_too_large_for_money_can_still_be_shown() {
    let shown = currency("USD").decimal(i128::MIN).to_string();
    assert_eq!(shown, "-1701411834604692317316873037158841057.28");
}

#[test]
fn an_error_quotes_only_the_start_of_a_long_input() {
    let error = Money::parse(&"é".repeat(1_000), currency("USD"));
    assert_eq!(error, Err(MoneyError::NotDecimal("é".repeat(40))));
}

#[test]
fn every_amount_reads_back_as_itself() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    for code in ["USD", "JPY", "KWD", "HUF"] {
        for _ in 0..5_000 {
            let bound = 10_i64.pow(rng.random_range(1..=15)) - 1;
            let amount = money(rng.random_range(-bound..=bound), code);
            assert_eq!(amount.to_string().parse(), Ok(amount));
            if code != "HUF" {
                let written = amount.decimal().to_string();
                assert_eq!(Money::parse(&written, amount.currency()), Ok(amount));
            }
        }
    }
}
