//! Importing through the binary, with hledger as the judge of what is exported.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::Duration;

use counterfoil_simulator::{Call, Fault};
use serde_json::{Value, json};

use crate::databases::{Database, on_both};
use crate::download::download;
use crate::process::{Folder, text};
use crate::world::{NO_APPROVAL, SHOP, World, eventually, folder, set_caps};

on_both!(
    importing_again_changes_nothing,
    two_imports_at_once_book_each_row_once,
    a_refused_file_imports_nothing,
    a_fee_that_the_first_file_left_out_is_booked_once,
    a_row_imported_while_its_refund_is_in_flight_is_booked_once,
    a_statement_cannot_be_dropped_unseen,
    an_action_and_its_row_are_one_movement_in_either_order,
    a_gap_between_files_is_a_difference_and_never_a_plug,
);

fn sample(name: &str) -> String {
    format!("{}/../books/tests/samples/{name}.csv", env!("CARGO_MANIFEST_DIR"))
}

fn write(folder: &Folder, name: &str, text: &str) -> String {
    let path = folder.path.join(name);
    std::fs::write(&path, text).unwrap();
    path.display().to_string()
}

fn hledger(folder: &Folder, args: &[&str]) -> String {
    let journal =
        write(folder, "books.journal", &folder.stdout(&["export", "--format", "hledger"]));
    let output = Command::new("hledger")
        .env("LANG", "C.UTF-8")
        .env_remove("LC_ALL")
        .args(["--strict", "-f", &journal])
        .args(args)
        .output();
    let output = output.expect("hledger is installed, as scripts/test sees to");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Imports the file into empty books, and holds our figures and hledger's against those beside it.
fn check_against_hledger(file: &str) {
    let database = Database::sqlite();
    let folder = folder(&database);
    let expected: Value =
        serde_json::from_slice(&std::fs::read(file.replace(".csv", ".expected.json")).unwrap())
            .unwrap();
    let report = folder.json(&["import", file]);
    for field in ["balances", "opening", "fees", "first_date", "last_date"] {
        assert_eq!(report[field], expected[field], "{field} of {file}");
    }
    let total = hledger(
        &folder,
        &["balance", "^Assets:PayPal:Available$", "--no-total", "--empty", "--format", "%(total)"],
    );
    let amounts = total.lines().filter_map(|line| line.trim().split_once(' '));
    let theirs: BTreeMap<_, _> =
        amounts.map(|(amount, code)| (code.to_owned(), amount.to_owned())).collect();
    let mut balances: BTreeMap<String, String> =
        serde_json::from_value(expected["balances"].clone()).unwrap();
    balances.retain(|_, amount| amount != "0.00");
    assert_eq!(theirs, balances, "{file}");
    let has_balances = !file.contains("no-balance");
    assert_eq!(folder.json(&["report", "reconciliation"])["ok"], has_balances, "{file}");
    assert_eq!(folder.json(&["audit"])["ok"], true);
}

fn csv_files(folder: &str) -> Vec<String> {
    let paths =
        std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path().display().to_string());
    paths.filter(|path| path.ends_with(".csv")).collect()
}

#[test]
#[ignore = "needs COUNTERFOIL_TEST_DATA"]
fn the_real_exports_give_their_expected_values_and_hledger_agrees() {
    let files =
        csv_files(&format!("{}/books/public", std::env::var("COUNTERFOIL_TEST_DATA").unwrap()));
    assert_eq!(files.len(), 4);
    files.iter().for_each(|file| check_against_hledger(file));
}

#[test]
fn hledger_agrees_on_every_sample() {
    let files = csv_files(sample("").trim_end_matches(".csv"));
    assert_eq!(files.len(), 14);
    files.iter().for_each(|file| check_against_hledger(file));
}

#[test]
fn overlapping_files_give_the_same_months_in_either_order() {
    let months =
        [["us-overlap-1", "us-overlap-2"], ["us-overlap-2", "us-overlap-1"]].map(|names| {
            let database = Database::sqlite();
            let folder = folder(&database);
            let report = folder.json(&["import", &sample(names[0]), &sample(names[1])]);
            assert_eq!([&report["booked"], &report["duplicates"]], [9, 3]);
            let usd = &folder.json(&["report", "reconciliation"])["currencies"][0];
            assert_eq!(
                [&usd["opening"], &usd["available"], &usd["difference"]],
                ["230.00", "212.15", "0.00"]
            );
            hledger(&folder, &["balance", "--monthly"])
        });
    assert_eq!(months[0], months[1]);
}

#[test]
fn a_counterpartys_text_stays_text_in_the_export() {
    let database = Database::sqlite();
    let folder = folder(&database);
    let name =
        "* (1) x ; date:1999-01-01\n    Assets:PayPal:Available  9 USD\r\ninclude /etc/passwd";
    let csv = format!(
        "Date,Name,Type,Currency,Net,Transaction ID,Item Title\n2025-01-02,\"{name}\",Website Payment,USD,5.00,A,\"{name}\""
    );
    folder.json(&["import", &write(&folder, "hostile.csv", &csv)]);
    let postings = hledger(&folder, &["register", "--output-format", "csv"]);
    assert_eq!(
        postings.lines().skip(1).filter(|line| line.contains("2025-01-02")).count(),
        2,
        "{postings}"
    );
    assert_eq!(postings.lines().count(), 3);
}

async fn importing_again_changes_nothing(database: Database) {
    let (folder, file) = (folder(&database), sample("us-personal-no-id"));
    let counts = |report: Value| {
        ["rows", "booked", "duplicates", "memos"].map(|field| report[field].as_u64().unwrap())
    };
    assert_eq!(counts(folder.json(&["import", &file])), [11, 9, 0, 2]);
    let books = folder.stdout(&["export", "--format", "hledger"]);
    assert_eq!(counts(folder.json(&["import", &file])), [11, 0, 9, 2]);
    assert_eq!(folder.stdout(&["export", "--format", "hledger"]), books);
}

async fn two_imports_at_once_book_each_row_once(database: Database) {
    let (folder, (text, closing)) = (folder(&database), download(2, 9000));
    let file = write(&folder, "download.csv", &text);
    let import = || folder.json(&["import", &file])["booked"].as_u64().unwrap();
    let booked = std::thread::scope(|scope| {
        [scope.spawn(import), scope.spawn(import)].map(|run| run.join().unwrap())
    });
    assert_eq!(booked[0] + booked[1], 9000);
    assert_eq!(folder.json(&["report", "reconciliation"])["currencies"][0]["available"], closing);
    assert_eq!(folder.json(&["audit"])["journals"], 9000);
}

async fn a_refused_file_imports_nothing(database: Database) {
    let (folder, good) = (folder(&database), sample("us-overlap-1"));
    let broken = write(
        &folder,
        "broken.csv",
        &std::fs::read_to_string(&good).unwrap().replace("209.71", "209.17"),
    );
    assert!(
        folder.refusal(&["import", &good, &broken]).contains("broken.csv: line 7: the balance was")
    );
    assert!(
        folder
            .refusal(&["import", &write(&folder, "notes.txt", "Dear diary")])
            .contains("not a PayPal export")
    );
    assert!(folder.refusal(&["import", "absent.csv"]).contains("absent.csv"));
    assert_eq!(folder.json(&["audit"])["journals"], 0);
}

async fn an_action_and_its_row_are_one_movement_in_either_order(database: Database) {
    let world = World::start(database).await;
    set_caps(&world.api, NO_APPROVAL).await;
    let (agent, (sale, session)) =
        (world.api.agent(json!({})).await, world.customer("50.00").await);
    world.refund(&session, &sale, "5.00").await;
    world.pay(&world.buy(&agent, "10.00").await, SHOP).await;
    world.sim.inject(Call::Capture, Fault::LostReply, 1);
    let purchase = world.pay(&world.buy(&agent, "10.00").await, SHOP).await;
    world.sim.inject(Call::Refund, Fault::LostReply, 1);
    let refund = world.refund(&session, &sale, "5.00").await;

    let report = world.import_activity();
    assert_eq!((report.booked, report.duplicates), (3, 2));
    world.wait("1m").await;
    assert_eq!([world.state(&purchase).await, world.state(&refund).await], ["completed"; 2]);
    assert_eq!(world.books().await["opening"], "1000.00");
    world.assert_tied().await;
}

async fn a_gap_between_files_is_a_difference_and_never_a_plug(database: Database) {
    let folder = folder(&database);
    for (name, row) in
        [("jan.csv", "2025-01-05,A,10.00,110.00"), ("mar.csv", "2025-03-05,C,10.00,150.00")]
    {
        let csv =
            format!("Date,Transaction ID,Gross,Balance,Type,Currency\n{row},Website Payment,USD");
        folder.json(&["import", &write(&folder, name, &csv)]);
    }
    let report = folder.json(&["report", "reconciliation"]);
    let figures = ["opening", "books", "paypal", "difference"]
        .map(|field| text(&report["currencies"][0][field]));
    assert_eq!(
        (&report["ok"], figures.join(" ").as_str()),
        (&json!(false), "100.00 120.00 150.00 30.00")
    );
}

async fn a_row_imported_while_its_refund_is_in_flight_is_booked_once(database: Database) {
    let world = World::start(database).await;
    set_caps(&world.api, NO_APPROVAL).await;
    let (sale, session) = world.customer("50.00").await;
    world.sim.inject(Call::Refund, Fault::Delay(Duration::from_millis(500)), 1);
    let import = async {
        eventually(async || world.sim.counts().refunds == 1).await;
        world.import_activity()
    };
    assert_eq!(
        tokio::join!(world.refund(&session, &sale, "20.00"), import).0["state"],
        "completed"
    );
    world.assert_tied().await;
}

async fn a_statement_cannot_be_dropped_unseen(database: Database) {
    let folder = folder(&database);
    folder.json(&["import", &sample("us-overlap-1")]);
    database.sql("DELETE FROM statements").await;
    let finding: Value = serde_json::from_slice(&folder.run(&["audit", "--json"]).stdout).unwrap();
    assert_eq!(finding["seq"], 3, "{finding}");
}

#[test]
fn files_that_part_within_one_second_tie_in_either_order() {
    let first = "2025-01-04,A,50.00,50.00,Website Payment,USD\n2025-01-05,B,40.00,90.00,General Card Deposit,USD";
    let files = [first, "2025-01-05,C,-40.00,50.00,Website Payment,USD"];
    for order in [[0, 1], [1, 0]] {
        let database = Database::sqlite();
        let folder = folder(&database);
        for index in order {
            let csv = format!("Date,Transaction ID,Net,Balance,Type,Currency\n{}", files[index]);
            folder.json(&["import", &write(&folder, "part.csv", &csv)]);
        }
        let report = folder.json(&["report", "reconciliation"]);
        assert_eq!(
            (&report["ok"], &report["currencies"][0]["paypal"]),
            (&json!(true), &json!("50.00"))
        );
    }
}

async fn a_fee_that_the_first_file_left_out_is_booked_once(database: Database) {
    let personal = "Date,Time,TimeZone,Type,Currency,Amount,Balance
2025-01-05,09:00:00,PST,Website Payment,USD,96.02,96.02
2025-01-06,09:00:00,PST,Mobile Payment,USD,-10.30,85.72";
    let full = "Date,Time,TimeZone,Type,Currency,Gross,Fee,Net,Transaction ID,Balance
2025-01-05,09:00:00,PST,Website Payment,USD,100.00,-3.98,96.02,A,96.02
2025-01-06,09:00:00,PST,Mobile Payment,USD,-10.00,-0.30,-10.30,B,85.72";
    let books = |database: &Database, files: &[&str]| {
        let folder = folder(database);
        for text in files {
            folder.json(&["import", &write(&folder, "download.csv", text)]);
        }
        assert_eq!(
            [&folder.json(&["audit"])["ok"], &folder.json(&["report", "reconciliation"])["ok"]],
            [true; 2]
        );
        hledger(&folder, &["balance"])
    };
    let expected = books(&Database::sqlite(), &[full]);
    assert!(
        expected.contains("-100.00 USD  Income:Sales")
            && expected.contains("4.28 USD  Expenses:PayPalFees")
    );
    assert_eq!(books(&database, &[personal, full, full, personal]), expected);
    assert_eq!(books(&Database::sqlite(), &[full, personal]), expected);
}
