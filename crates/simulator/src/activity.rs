//! An account's Activity Download, as a US account gets it with "all transactions" chosen.

use std::collections::HashMap;

use jiff::tz::TimeZone;

use crate::account::Account;
use crate::money::Money;
use crate::transfer::{Entry, Payment, State, Transfer};
use crate::world::{Key, World};

/// Written as a rule, so that no time zone database is needed.
const PACIFIC: &str = "PST8PDT,M3.2.0,M11.1.0";

const COLUMNS: [&str; 41] = [
    "Date",
    "Time",
    "TimeZone",
    "Name",
    "Type",
    "Status",
    "Currency",
    "Gross",
    "Fee",
    "Net",
    "From Email Address",
    "To Email Address",
    "Transaction ID",
    "Shipping Address",
    "Address Status",
    "Item Title",
    "Item ID",
    "Shipping and Handling Amount",
    "Insurance Amount",
    "Sales Tax",
    "Option 1 Name",
    "Option 1 Value",
    "Option 2 Name",
    "Option 2 Value",
    "Reference Txn ID",
    "Invoice Number",
    "Custom Number",
    "Quantity",
    "Receipt ID",
    "Balance",
    "Address Line 1",
    "Address Line 2/District/Neighborhood",
    "Town/City",
    "State/Province/Region/County/Territory/Prefecture/Republic",
    "Zip/Postal Code",
    "Country",
    "Contact Phone Number",
    "Subject",
    "Note",
    "Country Code",
    "Balance Impact",
];

/// Cells by column name. The others are empty.
type Row = HashMap<&'static str, String>;

pub fn csv(world: &World, account: Key<Account>) -> String {
    let zone = TimeZone::posix(PACIFIC).expect("a valid rule");
    let openings = world.accounts[account].purses.iter().map(|purse| purse.opening);
    let mut balances: HashMap<_, _> = openings.map(|opening| (opening.currency, opening)).collect();
    let mut history = world.accounts[account].history.clone();
    history.sort_by_key(|entry| entry.at);

    let mut csv = String::from('\u{feff}');
    push_line(&mut csv, COLUMNS);
    for entry in &history {
        let balance = balances.get_mut(&entry.change.currency).expect("each entry has its purse");
        balance.minor += entry.change.minor;
        let time = entry.at.to_zoned_datetime(zone.clone());
        let mut row = row(world, account, entry);
        row.extend([
            ("Date", time.strftime("%m/%d/%Y").to_string()),
            ("Time", time.strftime("%H:%M:%S").to_string()),
            ("TimeZone", time.strftime("%Z").to_string()),
            ("Balance", grouped(*balance)),
        ]);
        push_line(&mut csv, COLUMNS.map(|column| row.get(column).map_or("", String::as_str)));
    }
    csv
}

fn row(world: &World, account: Key<Account>, entry: &Entry) -> Row {
    let transfer = world.transfer(entry.payment);
    let (capture, refund) = match entry.payment {
        Payment::Capture(key) => (&world.captures[key], None),
        Payment::Refund(key) => {
            let refund = &world.refunds[key];
            (&world.captures[refund.capture], Some(refund))
        }
    };
    let purchase = &world.orders[capture.order].purchase;
    let own_id = |transfer: &Transfer| {
        if account == purchase.payee { transfer.id.clone() } else { transfer.buyer_side_id.clone() }
    };
    let currency = transfer.gross.currency;
    let (other, gross, fee, impact) = if account == transfer.to {
        (transfer.from, transfer.gross.minor, -transfer.fee.minor, "Credit")
    } else {
        (transfer.to, -transfer.gross.minor, 0, "Debit")
    };
    let fee = if entry.state == State::Failed { 0 } else { fee };
    let status = match (entry.state, refund) {
        (State::Pending, _) => "Pending",
        (State::Failed, _) => "Denied",
        (State::Completed, None) if capture.is_fully_refunded() => "Refunded",
        (State::Completed, None) if capture.refunded_minor > 0 => "Partially Refunded",
        (State::Completed, _) => "Completed",
    };
    let mut row = Row::from([
        ("Name", world.accounts[other].name.clone()),
        ("Type", refund.map_or("Express Checkout Payment", |_| "Payment Refund").into()),
        ("Status", status.into()),
        ("Currency", currency.code().into()),
        ("Gross", grouped(currency.of(gross))),
        ("Fee", grouped(currency.of(fee))),
        ("Net", grouped(currency.of(gross + fee))),
        ("From Email Address", world.accounts[transfer.from].email.clone()),
        ("To Email Address", world.accounts[transfer.to].email.clone()),
        ("Transaction ID", own_id(transfer)),
        ("Balance Impact", if entry.state == State::Completed { impact } else { "Memo" }.into()),
    ]);

    let mut fill = |column, cell: Option<String>| row.extend(cell.map(|cell| (column, cell)));
    fill("Invoice Number", purchase.invoice_id.clone());
    fill("Custom Number", purchase.custom_id.clone());
    if let Some(refund) = refund {
        fill("Reference Txn ID", Some(own_id(&capture.transfer)));
        fill("Invoice Number", refund.labels.invoice_id.clone());
        fill("Custom Number", refund.labels.custom_id.clone());
        fill("Note", refund.labels.note_to_payer.clone());
        return row;
    }
    match purchase.items.as_slice() {
        [] => fill("Item Title", purchase.description.clone()),
        [item] => {
            fill("Item Title", Some(item.name.clone()));
            fill("Item ID", item.sku.clone());
        }
        _ => fill("Item Title", Some("Shopping Cart".into())),
    }
    let quantity = purchase.items.iter().map(|item| item.quantity).reduce(|a, b| a + b);
    let delivery = ["shipping", "handling"].into_iter().filter_map(|name| purchase.part(name));
    let delivery = delivery.reduce(|a, b| currency.of(a.minor + b.minor));
    fill("Quantity", quantity.map(|quantity| quantity.to_string()));
    fill("Shipping and Handling Amount", delivery.map(grouped));
    fill("Insurance Amount", purchase.part("insurance").map(grouped));
    fill("Sales Tax", purchase.part("tax_total").map(grouped));
    row
}

/// Such as `-1,480.00`.
fn grouped(amount: Money) -> String {
    let mut text = amount.to_string();
    let first_digit = usize::from(amount.minor < 0);
    let mut end = text.find('.').unwrap_or(text.len());
    while end > first_digit + 3 {
        end -= 3;
        text.insert(end, ',');
    }
    text
}

/// A leading `=` stays as it is: PayPal leaves it, and importers must cope.
fn push_line(csv: &mut String, cells: [&str; 41]) {
    csv.push_str(&cells.map(|cell| format!("\"{}\"", cell.replace('"', "\"\""))).join(","));
    csv.push('\n');
}
