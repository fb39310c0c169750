//! One small file as people save it, and as it goes wrong.

use counterfoil_books::read::{DateOrder, ReadError, read};

use crate::export;

const CLEAN: &str = "\
Date,Time,TimeZone,Name,Type,Status,Currency,Gross,Fee,Net,Transaction ID,Balance
03/04/2025,09:00:00,PST,Café,Website Payment,Completed,USD,1500.00,-50.10,1449.90,A1,1549.90
03/05/2025,13:30:00,PST,Supplier,General Authorization,Completed,USD,-20.00,0.00,-20.00,A2,1549.90
03/14/2025,10:00:00,PDT,Supplier,Website Payment,Completed,USD,-20.00,0.00,-20.00,A3,1529.90
";

fn edited(changes: &[(&str, &str)]) -> String {
    changes.iter().fold(CLEAN.into(), |text: String, (old, new)| {
        assert!(text.contains(old), "{old}");
        text.replace(old, new)
    })
}

#[track_caller]
fn refusal(text: &str) -> String {
    read(text.as_bytes(), None).err().expect("the file is refused").to_string()
}

#[test]
fn every_spelling_gives_the_same_movements() {
    let (header, rows) = CLEAN.split_once('\n').unwrap();
    let dates = |a, b, c| edited(&[("03/04/2025", a), ("03/05/2025", b), ("03/14/2025", c)]);
    let spellings = [
        edited(&[("\n", "\r\n")]),
        edited(&[("\n", "\r")]),
        edited(&[(",", "\t")]),
        edited(&[(",", ";"), (".", ","), ("1500", "1.500"), ("1549", "1\u{a0}549")]),
        edited(&[(",", ", "), ("\n", ",,\n")]),
        edited(&[("\n", "\n\n,,,,\n")]),
        edited(&[(".00", ""), (".90", ".9"), (".10", ".1")]),
        edited(&[("1500.00", "\"$1,500.00\""), ("-50.10", "(50.10)"), ("-20.00", "−20.00 USD")]),
        edited(&[("13:30:00", "1:30 PM"), ("09:00:00", "9:00:00 AM")]),
        edited(&[("PST", "GMT-08:00"), ("PDT", "America/Los_Angeles")]),
        edited(&[("-50.10", "\"-50,1\"")]),
        edited(&[("Net,", "Unread,")]),
        edited(&[("Fee,", "Unread,")]),
        edited(&[("Gross,", "Unread,")]),
        edited(&[
            ("Transaction ID", "transaction_id"),
            ("Website Payment", "WEBSITE PAYMENT"),
            ("USD", "usd"),
        ]),
        dates("2025-03-04", "2025-03-05", "2025-03-14"),
        dates("04.03.2025", "05.03.2025", "14.03.2025"),
        dates("4/3/25", "5/3/25", "14/3/25"),
        dates("4-Mar-2025", "\"March 5, 2025\"", "2025-03-14 00:00:00"),
        format!("\u{feff}{CLEAN}"),
        format!("PayPal \"activity\n\nsep=,\n{CLEAN}Total,,,,,,,1460.00\n"),
        format!("{header}\n{}", rows.replacen('\n', &format!("\n{header}\n"), 1)),
        format!("{header}\n{}", rows.lines().rev().collect::<Vec<_>>().join("\n")),
    ];
    let clean = export(CLEAN);
    assert_eq!(clean.movements.len(), 2);
    for text in spellings {
        let other = export(&text);
        assert_eq!(
            (&other.movements, &other.totals, other.rows),
            (&clean.movements, &clean.totals, 3),
            "{text}"
        );
    }
}

#[test]
fn names_survive_each_encoding() {
    let utf16: Vec<_> =
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [CLEAN.as_bytes(), &encoding_rs::WINDOWS_1252.encode(CLEAN).0, &utf16] {
        assert_eq!(read(bytes, None).unwrap().words(0).name, "Café");
    }
}

#[test]
fn dates_that_read_both_ways_are_never_guessed() {
    let text = edited(&[("03/14/2025", "03/06/2025")]);
    assert!(matches!(read(text.as_bytes(), None), Err(ReadError::AmbiguousDates { line: 2, .. })));
    for (order, first) in
        [(DateOrder::DayFirst, "2025-04-03"), (DateOrder::MonthFirst, "2025-03-04")]
    {
        assert_eq!(
            read(text.as_bytes(), Some(order)).unwrap().dates().unwrap().0.to_string(),
            first
        );
    }
}

#[test]
fn a_refusal_names_the_line_and_the_cause() {
    let cases: [(&[_], _); 11] = [
        (&[("1529.90", "1529.91")], "line 4: the balance was 1549.90 USD"),
        (&[("1529.90", "1529.91"), ("\n", "\r\n\r\n")], "line 7: the balance was"),
        (&[("1529.90", "1529.91"), ("Café", "\"two\nlines\"")], "line 5: the balance was"),
        (&[("1500.00", "1500.01")], "line 2: gross 1500.01 USD plus fee -50.10 USD is not the net"),
        (&[("-50.10", "-50.101")], "line 2: the fee \"-50.101\" has more decimal places"),
        (&[("-50.10", "-5.0.10")], "line 2: the fee \"-5.0.10\" is not an amount"),
        (
            &[("1500.00", "99999999999999999999.00")],
            "line 2: the gross \"99999999999999999999.00\" is too large",
        ),
        (&[("03/14/2025", "14/14/2025")], "line 4: the date \"14/14/2025\" is not a date"),
        (&[("USD,1500", "DOLLAR,1500")], "line 2: the currency \"DOLLAR\""),
        (&[(",A3,1529.90\n", "")], "line 4: the row is cut short"),
        (&[("Café", "Shop, Inc")], "line 2: the row has 13 cells"),
    ];
    for (changes, expected) in cases {
        let message = refusal(&edited(changes));
        assert!(message.starts_with(expected), "{message}");
    }
}

#[test]
fn other_files_are_not_taken_for_exports() {
    assert_eq!(refusal(" \n"), "the file is empty");
    assert!(refusal("PK\x03\x04").contains("ZIP"));
    assert!(refusal("RH,2025/12/16,A,X,011\n").contains("settlement"));
    assert!(refusal("{\"a\": 1}").contains("not a PayPal export"));
    assert!(refusal(&edited(&[("Currency", "Other")])).contains("a Currency column"));
    assert!(
        refusal("Date,Description,Currency,Amount,Balance\n2025-01-01,Rent,USD,-5,0\n")
            .contains("Time Zone")
    );
}

#[test]
fn with_no_balance_a_pending_copy_of_a_payment_counts_once() {
    let text = "Date,Type,Status,Currency,Net,Transaction ID
2025-01-02,Website Payment,Pending,USD,10.00,A
2025-01-05,Website Payment,Completed,USD,10.00,A
2025-01-06,Website Payment,Denied,USD,99.00,B
2025-01-06,Website Payment,Pending,USD,99.00,D
2025-01-07,General Withdrawal,Pending,USD,-4.00,C";
    assert_eq!(crate::balances(&export(text))[0], "Assets:PayPal:Available 6.00 USD");
}

#[test]
fn a_pending_copy_in_the_first_row_is_not_a_second_sale() {
    let text = "Date,Type,Status,Currency,Net,Transaction ID,Balance
2025-01-02,Website Payment,Pending,USD,10.00,A,80.00
2025-01-05,Website Payment,Completed,USD,10.00,A,90.00";
    assert_eq!(
        crate::balances(&export(text)),
        ["Assets:PayPal:Available 10.00 USD", "Income:Sales -10.00 USD"]
    );
}

#[test]
fn when_balances_and_dates_fit_both_ways_the_layout_gives_the_direction() {
    let rows =
        "16.01.2014,Payment Sent,EUR,-5.00,A,0.00\n16.01.2014,Currency Conversion,EUR,5.00,B,5.00";
    let opening = |header: &str| {
        export(&format!("{header}\n{rows}")).totals.pop_first().unwrap().1.opening.to_string()
    };
    assert_eq!(opening("Date, Type, Currency, Net, Transaction ID, Balance"), "0.00 EUR");
    assert_eq!(opening("Date,Type,Currency,Net,Transaction ID,Balance"), "5.00 EUR");
}

#[test]
fn the_flag_does_not_overrule_a_file_that_leaves_no_doubt() {
    let text = edited(&[("03/04/", "04.03."), ("03/05/", "05.03."), ("03/14/", "06.03.")]);
    for text in [&text, CLEAN] {
        for order in [DateOrder::DayFirst, DateOrder::MonthFirst] {
            assert_eq!(
                read(text, Some(order)).unwrap().dates().unwrap().0.to_string(),
                "2025-03-04"
            );
        }
    }
}

#[test]
fn gross_alone_is_not_taken_for_the_net() {
    let text = edited(&[("Fee,Net", "X,Y"), ("Balance", "Z")]);
    assert!(refusal(&text).contains("a Fee or Net column"));
}
