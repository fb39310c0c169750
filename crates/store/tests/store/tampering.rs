//! Each edit is made with plain SQL, and the audit must name the exact entry.

use counterfoil_books::{Journal, Meaning, Movement, Source};
use counterfoil_log::{Body, CaseHead, Fields, Head};
use counterfoil_store::{Audit, NewBooking, StoreError, Tenant, Tx};
use jiff::Timestamp;

use crate::databases::{Database, on_both};
use crate::{audit, entries, event, key, open};

on_both!(
    each_edit_of_an_entry_is_named,
    a_rewrite_with_every_hash_recomputed_is_named,
    each_edit_of_the_books_is_found,
    a_rewound_log_is_not_continued,
    a_missing_field_is_counted_as_withheld,
);

const TABLES: [&str; 5] = ["tenants", "entries", "cases", "journals", "movements"];

/// Entries 0 to 9 go round three cases. Entry 10 commits to journals 1 to 3, and 11 ends the log.
async fn filled(database: &Database) -> Tenant {
    let tenant = open(database, 1);
    let fill = |tx: &mut Tx| {
        for seq in 0..10 {
            tx.append(seq % 3, &event(&format!("entry_{seq}")), Fields::none().with("name", &seq))?;
        }
        tx.book(0, &["10.00 USD", "20.00 USD", "30.00 USD"].map(sale))?;
        tx.append(1, &event("last"), Fields::none()).map(drop)
    };
    tenant.write(|_| {}, fill).await.unwrap();
    database
        .sql(
            &TABLES
                .map(|table| format!("CREATE TABLE kept_{table} AS SELECT * FROM {table};"))
                .concat(),
        )
        .await;
    tenant
}

fn sale(net: &str) -> NewBooking<'static> {
    let movement = Movement {
        date: jiff::civil::date(2025, 3, 1),
        time: None,
        at: Timestamp::UNIX_EPOCH,
        meaning: Meaning::Payment,
        net: net.parse().unwrap(),
        fee_minor: -50,
        transaction_id: Some("T1".into()),
        action_id: None,
        party: Some(7),
        source: Source::File,
    };
    NewBooking {
        journal: Journal::of(&movement),
        movement: Some(movement),
        payee: "Shop",
        note: "Sale".into(),
    }
}

/// Where the audit stops after `edit`, which is then undone.
async fn finding(database: &Database, tenant: &Tenant, edit: &str) -> Option<(u64, Option<u64>)> {
    database.sql(edit).await;
    let found = audit(tenant);
    let undo = TABLES.map(|table| {
        format!("DELETE FROM {table}; INSERT INTO {table} SELECT * FROM kept_{table};")
    });
    database.sql(&undo.concat()).await;
    assert_eq!(entries(tenant), 12);
    match found {
        Audit::Sound { .. } => None,
        Audit::Broken { fault, journal } => Some((fault.seq, journal)),
    }
}

async fn each_edit_of_an_entry_is_named(database: Database) {
    let tenant = filled(&database).await;
    let copy = |of: u64, to: i64| {
        format!(
            "INSERT INTO entries SELECT tenant, {to}, case_id, n, previous, body, disclosures, hash, tag \
             FROM kept_entries WHERE seq = {of};"
        )
    };
    for seq in [0, 1, 5, 9, 10, 11] {
        let set = |change: &str| format!("UPDATE entries SET {change} WHERE seq = {seq};");
        let from_other =
            |column| set(&format!("{column} = (SELECT {column} FROM kept_entries WHERE seq = 4)"));
        let edits = [
            set("body = replace(body, '\"kind\"', '\"kind\" ')"),
            set("body = ''"),
            from_other("body"),
            from_other("hash"),
            from_other("tag"),
            from_other("disclosures"),
            set("case_id = (case_id + 1) % 3"),
            set("case_id = 99"),
            set("case_id = -1"),
            set("tenant = 2"),
            set("n = n + 1"),
            set("previous = 77"),
            set("seq = 500"),
            format!("DELETE FROM entries WHERE seq = {seq}"),
            format!("DELETE FROM entries WHERE seq >= {seq}"),
            // An entry is slipped in, and the rest are renumbered.
            format!(
                "UPDATE entries SET seq = seq + 101 WHERE seq >= {seq}; \
                 UPDATE entries SET seq = seq - 100 WHERE seq > 100; {}",
                copy(4, seq as i64)
            ),
        ];
        for edit in edits {
            assert_eq!(finding(&database, &tenant, &edit).await, Some((seq, None)), "{edit}");
        }
    }
    let others = [
        (format!("DELETE FROM entries WHERE seq IN (3, 6); {} {}", copy(3, 6), copy(6, 3)), 3),
        (copy(11, 12), 12),
        (copy(11, 40), 12),
        (copy(0, -1), 0),
        ("UPDATE cases SET last_seq = 5, count = 2 WHERE id = 2".into(), 8),
        ("DELETE FROM cases WHERE id = 1".into(), 11),
        ("UPDATE tenants SET checkpoint = replace(checkpoint, '12', '11')".into(), 12),
        ("UPDATE tenants SET cases = 2".into(), 12),
    ];
    for (edit, seq) in others {
        assert_eq!(finding(&database, &tenant, &edit).await, Some((seq, None)), "{edit}");
    }
}

async fn a_rewrite_with_every_hash_recomputed_is_named(database: Database) {
    let tenant = filled(&database).await;
    let mut stored = Vec::new();
    for case in 0..3 {
        stored
            .extend(tenant.read(move |reader| reader.case_entries(case, None, 99)).await.unwrap());
    }
    stored.sort_by_key(|entry| entry.seq);

    // The forger knows the format and has a key, but not the log's.
    let (mut head, mut cases, mut edit) =
        (Head::default(), [CaseHead::default(); 3], String::new());
    for entry in stored {
        let body = Body { text: entry.body.replace("entry_4", "forged"), fields: entry.fields };
        let forged = head.append(&key(2), entry.case, &mut cases[entry.case as usize], body);
        let hash = hex::encode(forged.hash);
        let hash = match database.location {
            counterfoil_store::Location::Sqlite(_) => format!("x'{hash}'"),
            counterfoil_store::Location::Postgres(_) => format!("'\\x{hash}'"),
        };
        edit += &format!(
            "UPDATE entries SET body = '{}', hash = {hash} WHERE seq = {};",
            forged.body, forged.seq
        );
    }
    assert_eq!(finding(&database, &tenant, &edit).await, Some((4, None)));
}

async fn each_edit_of_the_books_is_found(database: Database) {
    let tenant = filled(&database).await;
    let edits = [
        "UPDATE journals SET lines = '[[1010,2100],[6000,50],[4000,-2150]]' WHERE id = 2",
        "UPDATE journals SET lines = replace(lines, '4000', '4900') WHERE id = 2",
        "UPDATE journals SET lines = replace(lines, '2000', '2001') WHERE id = 2",
        "UPDATE journals SET lines = 'x' WHERE id = 2",
        "UPDATE journals SET date = '2025-04-01' WHERE id = 2",
        "UPDATE journals SET at = at + 1 WHERE id = 2",
        "UPDATE journals SET currency = 'EUR' WHERE id = 2",
        "UPDATE journals SET kind = 'opening' WHERE id = 2",
        "DELETE FROM journals WHERE id = 2",
        "UPDATE movements SET net_minor = 1 WHERE id = 2",
        "UPDATE movements SET party = 8 WHERE id = 2",
        "UPDATE movements SET transaction_id = 'T2' WHERE id = 2",
        "DELETE FROM movements WHERE id = 2",
    ];
    for edit in edits {
        assert_eq!(finding(&database, &tenant, edit).await, Some((10, Some(2))), "{edit}");
    }
    let added = "INSERT INTO journals SELECT tenant, 4, kind, date, at, currency, lines, hash FROM journals WHERE id = 1";
    assert_eq!(finding(&database, &tenant, added).await, Some((12, Some(4))));
    let erased = "UPDATE movements SET payee = '', note = ''";
    assert_eq!(finding(&database, &tenant, erased).await, None, "free text is erasable");
}

async fn a_rewound_log_is_not_continued(database: Database) {
    let tenant = filled(&database).await;
    // Sizes 12 and 10 have as many subtrees, so the head is well formed.
    database.sql("DELETE FROM entries WHERE seq >= 10; UPDATE tenants SET seq = 10").await;
    let append = |tx: &mut Tx| tx.append(0, &event("next"), Fields::none()).map(drop);
    assert!(matches!(tenant.write(|_| {}, append).await, Err(StoreError::Corrupt(_))));
    assert!(matches!(audit(&tenant), Audit::Broken { fault, .. } if fault.seq == 10));
}

async fn a_missing_field_is_counted_as_withheld(database: Database) {
    let tenant = filled(&database).await;
    database.sql("UPDATE entries SET disclosures = '' WHERE seq IN (2, 3)").await;
    assert!(
        matches!(audit(&tenant), Audit::Sound { summary, .. } if (summary.erased, summary.withheld) == (0, 2))
    );
}
