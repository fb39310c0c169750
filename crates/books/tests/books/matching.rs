use counterfoil_books::{Matcher, Movement, Source};

use crate::export;

/// Rows of `day time zone,type,gross,id,invoice`, all in March.
fn movements(rows: &[&str]) -> Vec<Movement> {
    let rows = rows.iter().map(|row| format!("2025-03-{},USD\n", row.replacen(' ', ",", 2)));
    export(&format!(
        "Date,Time,TimeZone,Type,Net,Transaction ID,Invoice Number,Currency\n{}",
        rows.collect::<String>()
    ))
    .movements
}

/// Which of `incoming` are new.
fn new(booked: &[Movement], incoming: &[&str]) -> Vec<bool> {
    let incoming = movements(incoming);
    let mut matcher = Matcher::new(&incoming);
    matcher.meet(booked);
    (0..incoming.len()).map(|index| matcher.booked_at(index).is_none()).collect()
}

#[test]
fn a_row_is_known_again_in_another_language_and_zone() {
    let booked = movements(&["01 20:00:00 PST,Website Payment,5.00,A,"]);
    assert_eq!(new(&booked, &["02 05:00:00 CET,Website-Zahlung,5.00,A,"]), [false]);
    assert_eq!(new(&booked, &["02 05:00:00 IST,A name that no table has,5.00,A,"]), [false]);
    assert_eq!(new(&booked, &["01 20:00:00 PST,Website Payment,5.00,B,"]), [true]);
    assert_eq!(new(&booked, &["01 20:00:00 PST,Website Payment,5.01,A,"]), [true]);
}

#[test]
fn a_destroyed_id_falls_back_on_the_time_without_taking_anothers_place() {
    let booked = movements(&["01 09:00:00 PST,Website Payment,5.00,A,"]);
    let (destroyed, intact) =
        ("01 09:00 PST,Website Payment,5.00,4.8E+016,", "01 09:00:00 PST,Website Payment,5.00,A,");
    assert_eq!(new(&booked, &[destroyed]), [false]);
    assert_eq!(new(&booked, &[destroyed, intact]), [true, false]);
}

#[test]
fn equal_rows_without_ids_are_counted() {
    let sale = "01 09:00:00 PST,Website Payment,5.00,,";
    assert_eq!(new(&movements(&[sale, sale]), &[sale, sale, sale]), [false, false, true]);
    assert_eq!(new(&movements(&[sale]), &["01 09:01:00 PST,Website Payment,5.00,,"]), [true]);
}

#[test]
fn a_second_hold_or_a_chargeback_under_one_id_is_new() {
    let booked = movements(&["01 09:00:00 PST,Payment Hold,-5.00,A,"]);
    assert_eq!(new(&booked, &["01 18:00:00 CET,Payment Hold,-5.00,A,"]), [false]);
    assert_eq!(new(&booked, &["01 22:30:00 IST,Payment Hold,-5.00,A,"]), [false]);
    assert_eq!(new(&booked, &["01 09:00:00 PST,Reserve Hold,-5.00,A,"]), [false]);
    assert_eq!(new(&booked, &["02 08:15:00 PST,Payment Hold,-5.00,A,"]), [true]);
    assert_eq!(new(&booked, &["02 08:15:40 UTC,Payment Hold,-5.00,A,"]), [true]);
    assert_eq!(new(&booked, &["09 09:00:00 PST,Payment Hold,-5.00,A,"]), [true]);
    assert_eq!(new(&booked, &["01 09:00:00 PST,Chargeback,-5.00,A,"]), [true]);
}

#[test]
fn our_purchase_is_known_although_the_buyers_row_has_another_id() {
    let mut booked = movements(&["01 17:00:00 UTC,Express Checkout Payment,-5.00,CAPTURE,act_1_a"]);
    booked[0].source = Source::Action;
    let funding = "01 09:00:00 PST,General Card Withdrawal,-5.00,F,act_1_a";
    assert_eq!(
        new(&booked, &[funding, "03 09:00:00 PST,Express Checkout Payment,-5.00,B,act_1_a"]),
        [true, false]
    );
    assert_eq!(new(&booked, &["01 08:59:59 PST,Express Checkout Payment,-5.00,B,"]), [false]);
    assert_eq!(new(&booked, &["01 09:00:00 PST,Express Checkout Payment,-5.00,B,act_2_b"]), [true]);
}

#[test]
fn with_no_id_and_an_unknown_zone_the_time_as_written_decides() {
    let (unknown, known) =
        ("01 09:00:00 IST,Website Payment,5.00,,", "01 09:00:00 GMT+05:30,Website Payment,5.00,A,");
    assert_eq!(new(&movements(&[unknown]), &[known]), [false]);
    assert_eq!(new(&movements(&[known]), &[unknown, unknown]), [false, true]);
    assert_eq!(new(&movements(&[known]), &["01 09:00:00 PST,Website Payment,5.00,,"]), [true]);
    assert_eq!(new(&movements(&[known]), &["01 09:00:00 IST,Website Payment,5.00,B,"]), [true]);
}
