use jiff::Timestamp;

use crate::harness::*;

/// The named cells of each row, joined by `|`.
fn rows(paypal: &PayPal, account: &str, columns: &[&str]) -> Vec<String> {
    let text = paypal.sim.activity_csv(account);
    let mut reader = csv::Reader::from_reader(text.strip_prefix('\u{feff}').unwrap().as_bytes());
    let header = reader.headers().unwrap().clone();
    assert_eq!(header.len(), 41);
    let cells = |row: csv::StringRecord| {
        let cell = |name: &&str| &row[header.iter().position(|column| column == *name).unwrap()];
        columns.iter().map(cell).collect::<Vec<_>>().join("|")
    };
    reader.into_records().map(|row| cells(row.unwrap())).collect()
}

#[tokio::test]
async fn both_sides_list_a_sale_and_its_refund_under_their_own_ids() {
    let paypal = PayPal::start().await;
    let capture = paypal.sale("1480.00");
    let refund = paypal.sim.refund(&capture, "480.00").unwrap();
    let money = ["Name", "Type", "Status", "Gross", "Fee", "Net", "Balance", "Balance Impact"];
    assert_eq!(
        rows(&paypal, SHOP, &money),
        [
            "Buyer|Express Checkout Payment|Partially Refunded|1,480.00|-52.14|1,427.86|1,527.86|Credit",
            "Buyer|Payment Refund|Completed|-480.00|0.00|-480.00|1,047.86|Debit",
        ]
    );
    assert_eq!(
        rows(&paypal, BUYER, &money),
        [
            "Demo Shop|Express Checkout Payment|Partially Refunded|-1,480.00|0.00|-1,480.00|3,520.00|Debit",
            "Demo Shop|Payment Refund|Completed|480.00|0.00|480.00|4,000.00|Credit",
        ]
    );

    assert_eq!(rows(&paypal, SHOP, &["Transaction ID"]), [&*capture, &refund]);
    assert_eq!(rows(&paypal, SHOP, &["Reference Txn ID"]), ["", &capture]);
    let own = rows(&paypal, BUYER, &["Transaction ID"]);
    assert!(!own.contains(&capture) && !own.contains(&refund));
    assert_eq!(rows(&paypal, BUYER, &["Reference Txn ID"]), ["", &own[0]]);
}

#[tokio::test]
async fn a_row_carries_what_the_order_said() {
    let paypal = PayPal::start().await;
    let shop = paypal.sign_in(SHOP).await;
    shop.capture(&shop.approved(&cart()).await).await;
    let columns =
        ["Item Title", "Quantity", "Shipping and Handling Amount", "Sales Tax", "Invoice Number"];
    assert_eq!(rows(&paypal, SHOP, &columns), ["Mug, 12\" <b>|2|4.00|2.00|INV-1"]);
    assert_eq!(rows(&paypal, BUYER, &["Invoice Number"]), ["INV-1"]);
}

#[tokio::test]
async fn rows_are_oldest_first_in_pacific_time_with_a_balance_for_each_currency() {
    let paypal = PayPal::start().await;
    for (time, currency, amount) in [
        ("2025-07-02T06:30:00Z", "USD", "10.00"),
        ("2025-01-02T06:30:00Z", "USD", "86.99"),
        ("2025-03-01T20:30:00Z", "JPY", "12800"),
    ] {
        let by = time.parse::<Timestamp>().unwrap().duration_since(Timestamp::now());
        paypal.sim.advance(by);
        paypal.sim.sell(SHOP, BUYER, currency, amount).unwrap();
        paypal.sim.advance(-by);
    }
    assert_eq!(
        rows(&paypal, SHOP, &["Date", "TimeZone", "Balance"]),
        ["01/01/2025|PST|183.46", "03/01/2025|PST|12,304", "07/01/2025|PDT|192.62"]
    );
    let times = rows(&paypal, SHOP, &["Time"]);
    assert_eq!(Vec::from_iter(times.iter().map(|time| &time[..3])), ["22:", "12:", "23:"]);
}

#[tokio::test]
async fn pending_and_denied_payments_are_memo_rows() {
    let paypal = PayPal::start().await;
    paypal.sim.hold_payments(true);
    for succeed in [false, true] {
        paypal.sale("10.00");
        paypal.sim.settle_pending(succeed);
    }
    assert_eq!(
        rows(&paypal, SHOP, &["Status", "Balance", "Balance Impact"]),
        [
            "Pending|100.00|Memo",
            "Denied|100.00|Memo",
            "Pending|100.00|Memo",
            "Completed|109.16|Credit"
        ]
    );
}
