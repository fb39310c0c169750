use counterfoil_log::Fields;
use counterfoil_store::rows::{ActionRow, Budget, Name, Request, State};
use counterfoil_store::{Location, Store, StoreError, Tenant, Tx};
use futures_util::future::join_all;
use tokio::task::block_in_place;

use crate::databases::{Database, on_both};
use crate::{entries, event, open};

on_both!(
    two_processes_lose_no_update,
    a_bad_command_does_not_fail_its_batch,
    tenants_see_only_their_own_rows,
    a_command_runs_although_its_caller_hangs_up,
    text_with_a_nul_is_stored_alike,
    a_case_is_read_newest_first_in_pages,
    a_newer_schema_is_refused,
    a_lost_connection_is_replaced,
    every_key_is_found_by_every_process_wherever_the_index_stands,
);

fn spend(tx: &mut Tx) -> Result<i64, StoreError> {
    let used_minor = tx.get::<Budget>(&1)?.map_or(0, |budget| budget.used_minor) + 1;
    let entry = tx.append(0, &event("spend"), Fields::none())?;
    tx.put(entry, Budget { mandate: 1, used_minor, orders: 0 });
    Ok(used_minor)
}

async fn spent(tenant: &Tenant) -> Option<i64> {
    tenant.read(|reader| reader.get::<Budget>(&1)).await.unwrap().map(|budget| budget.used_minor)
}

async fn two_processes_lose_no_update(database: Database) {
    let tenants = [open(&database, 1), open(&database, 1)];
    let clients = (0..32).map(|client| {
        let tenant = &tenants[client % 2];
        async move {
            let mut seen = Vec::new();
            for _ in 0..10 {
                seen.push(tenant.write(|wants| wants.row::<Budget>(1), spend).await.unwrap());
            }
            seen
        }
    });
    let mut seen = join_all(clients).await.concat();
    seen.sort();
    assert_eq!(seen, (1..=320).collect::<Vec<_>>());
    assert_eq!((spent(&tenants[0]).await, entries(&tenants[1])), (Some(320), 320));
}

async fn a_bad_command_does_not_fail_its_batch(database: Database) {
    let tenant = open(&database, 1);
    let command = |number: i32| {
        move |tx: &mut Tx| match number % 10 {
            1 => Err(StoreError::Internal("refused".into())),
            3 => spend(tx).and(Err(StoreError::Internal("failed half way".into()))),
            5 => spend(tx).map(|_| panic!("a bug")),
            // The database itself refuses this one: the entry is indexed twice.
            7 => {
                let entry = tx.append(0, &event("twice"), Fields::none())?;
                tx.index_statements(entry).and(tx.index_statements(entry)).and(spend(tx))
            }
            _ => spend(tx),
        }
    };
    let results = join_all((0..50).map(|number| tenant.write(|_| {}, command(number)))).await;
    let failed: Vec<_> =
        (0..50).filter(|number| results[*number].is_err()).map(|number| number % 10).collect();
    assert_eq!(failed, [1, 3, 5, 7].repeat(5));
    assert_eq!((spent(&tenant).await, entries(&tenant)), (Some(30), 30));
}

async fn tenants_see_only_their_own_rows(database: Database) {
    let (first, second) = (open(&database, 1), open(&database, 2));
    join_all((0..3).map(|_| first.write(|_| {}, spend))).await;
    assert_eq!((spent(&second).await, entries(&second)), (None, 0));
    assert_eq!(second.write(|_| {}, spend).await.unwrap(), 1);
    assert_eq!((spent(&first).await, entries(&first)), (Some(3), 3));
}

async fn a_command_runs_although_its_caller_hangs_up(database: Database) {
    let tenant = open(&database, 1);
    let _ = futures_util::FutureExt::now_or_never(tenant.write(|_| {}, spend));
    assert_eq!(tenant.write(|_| {}, spend).await.unwrap(), 2);
}

async fn text_with_a_nul_is_stored_alike(database: Database) {
    let tenant = open(&database, 1);
    let name = "a\0'; DROP TABLE names; --";
    let put = move |tx: &mut Tx| {
        let entry = tx.append(0, &event(name), Fields::none().with("text", name))?;
        tx.put(entry, Name { name: name.into(), seq: entry.seq });
        Ok::<_, StoreError>(())
    };
    tenant.write(|_| {}, put).await.unwrap();
    let entry = tenant.read(move |reader| reader.named(name)).await.unwrap().unwrap();
    assert_eq!((entry.fields.get::<String>("text").as_deref(), entries(&tenant)), (Some(name), 1));
}

async fn a_case_is_read_newest_first_in_pages(database: Database) {
    let tenant = open(&database, 1);
    let fill = |tx: &mut Tx| {
        (0..10).try_for_each(|seq| tx.append(seq % 3, &event("x"), Fields::none()).map(drop))
    };
    tenant.write(|_| {}, fill).await.unwrap();
    let page = async |case, from, limit| {
        let entries =
            tenant.read(move |reader| reader.case_entries(case, from, limit)).await.unwrap();
        entries.iter().map(|entry| entry.seq).collect::<Vec<_>>()
    };
    assert_eq!(page(0, None, 3).await, [9, 6, 3]);
    assert_eq!(page(0, Some(3), 3).await, [3, 0]);
    assert_eq!(page(1, Some(3), 3).await, [0; 0], "a cursor cannot lead into another case");
    assert_eq!(page(3, None, 3).await, [0; 0]);
}

async fn a_newer_schema_is_refused(database: Database) {
    drop(open(&database, 1));
    database.sql("INSERT INTO migrations VALUES (99)").await;
    let opened = block_in_place(|| Store::open(database.location.clone()));
    assert!(matches!(opened, Err(StoreError::Newer(99))));
}

async fn a_lost_connection_is_replaced(database: Database) {
    let tenant = open(&database, 1);
    tenant.write(|_| {}, spend).await.unwrap();
    if let Location::Postgres(_) = database.location {
        let others =
            "pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()";
        database.sql(&format!("SELECT pg_terminate_backend(pid, 5000) FROM {others}")).await;
    }
    assert_eq!(tenant.write(|_| {}, spend).await.unwrap(), 2);
    assert_eq!(spent(&tenant).await, Some(2));
}

async fn every_key_is_found_by_every_process_wherever_the_index_stands(database: Database) {
    let key = |seq: u64| {
        u128::from(seq).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835).to_be_bytes()
    };
    let add = move |tx: &mut Tx| {
        for _ in 0..4000 {
            let entry = tx.append(0, &event("action"), Fields::none())?;
            let (seq, key_hash, state) = (entry.seq, key(entry.seq), State::Denied);
            tx.put_new_action(
                entry,
                ActionRow {
                    seq,
                    key_hash,
                    fingerprint: [0; 16],
                    state,
                    decided: seq,
                    progress: None,
                },
            )?;
        }
        Ok::<_, StoreError>(())
    };
    let check = move |tx: &mut Tx| {
        let size = tx.next_seq();
        for seq in (0..size).step_by(499).chain([size - 1]) {
            assert_eq!(tx.action_with_key(&key(seq))?, Some(seq));
        }
        tx.action_with_key(&key(size))
    };
    // The first process gathers keys and starts to write them, and the second takes over.
    let (first, second, idle) = (open(&database, 1), open(&database, 1), open(&database, 1));
    for round in 0..13 {
        if round < 10 { &first } else { &second }.write(|_| {}, add).await.unwrap();
        let undone =
            move |tx: &mut Tx| add(tx).and(Err::<(), _>(StoreError::Internal("undone".into())));
        if round == 2 {
            first.write(|_| {}, undone).await.unwrap_err();
        }
        let watchers = [&first, &open(&database, 1), &idle];
        for tenant in &watchers[..if round % 12 == 0 { 3 } else { 2 }] {
            assert_eq!(tenant.write(|_| {}, check).await.unwrap(), None, "round {round}");
        }
    }
    let indexed = first.read(move |reader| reader.get::<Request>(&key(0))).await.unwrap();
    assert_eq!(indexed.map(|request| request.seq), Some(0));
    // Below the mark, the index alone must do.
    database.sql("DELETE FROM actions WHERE seq < 36000").await;
    assert_eq!(open(&database, 1).write(|_| {}, check).await.unwrap(), None);
}
