//! The invented files in `tests/samples`, each against the values beside it.

use counterfoil_books::read::{Totals, read};
use counterfoil_core::Money;
use serde_json::{Map, Value};

use crate::{balances, sample};

#[test]
fn every_sample_gives_its_expected_values() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples")).unwrap();
    let names: Vec<_> =
        files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
    let names: Vec<_> = names.iter().filter_map(|name| name.strip_suffix(".csv")).collect();
    assert_eq!(names.len(), 14);
    for name in names {
        let export = read(sample(&format!("{name}.csv")), None).unwrap();
        let expected: Value =
            serde_json::from_slice(&sample(&format!("{name}.expected.json"))).unwrap();
        let figures = |pick: fn(&Totals) -> Money| -> Value {
            let pairs = export.totals.iter().map(|(code, totals)| {
                (code.to_string(), pick(totals).decimal().to_string().into())
            });
            pairs.collect::<Map<_, _>>().into()
        };
        assert_eq!(figures(|totals| totals.opening), expected["opening"], "{name}");
        assert_eq!(figures(|totals| totals.fees), expected["fees"], "{name}");
        assert_eq!(figures(|totals| totals.closing), expected["balances"], "{name}");
        let (first, last) = export.dates().unwrap();
        assert_eq!(
            [first, last].map(|date| Value::from(date.to_string())),
            [&expected["first_date"], &expected["last_date"]].map(Value::clone),
            "{name}"
        );
    }
}

#[test]
fn the_other_side_follows_the_type_and_the_sign() {
    assert_eq!(
        balances(&read(sample("us-activity-all.csv"), None).unwrap()),
        [
            "Assets:PayPal:Available -308.07 USD",
            "Assets:PayPal:Held 60.00 USD",
            "Assets:TransfersInTransit 1628.66 USD",
            "Income:Sales -1654.96 USD",
            "Income:Other -0.86 USD",
            "Expenses:PayPalFees 58.03 USD",
            "Expenses:Other 217.20 USD",
        ]
    );
}

#[test]
fn an_unknown_type_goes_to_suspense_and_its_cash_is_booked() {
    let balances = balances(&read(sample("us-activity-tab-no-balance.csv"), None).unwrap());
    assert_eq!(balances[0], "Assets:PayPal:Available 281.32 USD");
    assert!(balances.contains(&"Assets:Suspense -7.50 USD".into()));
}
