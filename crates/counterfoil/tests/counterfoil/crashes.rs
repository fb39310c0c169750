//! The built binary under `kill -9`.

use std::cell::RefCell;
use std::time::Duration;

use counterfoil_simulator::{Call, Fault, Faults};
use futures_util::future::join_all;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use tokio::task::block_in_place;
use tokio::time::sleep;

use crate::databases::{Database, on_both};
use crate::download::download;
use crate::process::{Api, Folder, Running, send, text};
use crate::world::{
    NO_APPROVAL, PayPal, SHOP, basket, eventually, folder, new_key, refund, set_caps,
};

on_both!(
    a_refund_whose_reply_was_in_flight_is_resolved_after_a_restart,
    no_kill_pays_twice_or_loses_an_answer,
    a_killed_import_resumes,
);

const PUBLIC_URL: &str = "https://gateway.example.com";

struct Gateway {
    folder: Folder,
    admin_key: String,
}

impl Gateway {
    fn new(database: &Database, paypal: &PayPal) -> Self {
        let mut folder = folder(database);
        paypal.connect(&mut folder);
        folder.env.push(("COUNTERFOIL_PUBLIC_URL", PUBLIC_URL.into()));
        Self { admin_key: folder.init(), folder }
    }

    fn start(&self) -> (Running, Api) {
        let (running, api) = block_in_place(|| self.folder.serve("127.0.0.1:0", &self.admin_key));
        (running, Api { public_url: PUBLIC_URL.into(), ..api })
    }
}

async fn a_refund_whose_reply_was_in_flight_is_resolved_after_a_restart(database: Database) {
    let paypal = PayPal::start().await;
    let (gateway, sale) = (Gateway::new(&database, &paypal), paypal.sale("50.00"));
    let (running, api) = gateway.start();
    set_caps(&api, NO_APPROVAL).await;
    let (session, body) = (api.session(&[&sale.order_id]).await, refund(&sale, "10.00"));
    paypal.sim.inject(Call::Refund, Fault::Delay(Duration::from_secs(600)), 1);
    let request = tokio::spawn(send(api.proposal("/v1/refunds", &session, "k", &body)));
    eventually(async || paypal.sim.counts().refunds == 1).await;
    drop(running);
    assert!(request.await.unwrap().is_err());

    // Nobody asks again: the gateway finishes the refund by itself.
    let (_running, api) = gateway.start();
    let export = || block_in_place(|| gateway.folder.stdout(&["export", "--format", "hledger"]));
    eventually(async || export().contains("-10.00 USD")).await;
    assert_eq!(api.propose("/v1/refunds", &session, "k", &body).await.ok()["state"], "completed");
    assert_eq!(paypal.sim.counts().refunds, 1);
}

struct Asked {
    path: &'static str,
    token: String,
    key: String,
    body: Value,
    answer: Option<Value>,
}

async fn no_kill_pays_twice_or_loses_an_answer(database: Database) {
    let paypal = PayPal::start().await;
    let gateway = Gateway::new(&database, &paypal);
    let sales: Vec<_> = (0..8).map(|_| paypal.sale("9.00")).collect();
    let (running, api) = gateway.start();
    set_caps(&api, NO_APPROVAL).await;
    let agent = api.agent(json!({ "budget": "150.00", "max_orders": 1000 })).await;
    let sessions =
        join_all(sales.iter().map(async |sale| api.session(&[&sale.order_id]).await)).await;
    let opening: counterfoil_core::Money =
        format!("{} USD", paypal.sim.balance(SHOP, "USD")).parse().unwrap();
    drop(running);
    paypal.sim.set_faults(Faults { lost_reply_percent: 10, ..Faults::default() });

    let (asked, mut random) = (RefCell::new(Vec::new()), StdRng::seed_from_u64(9));
    for _ in 0..12 {
        let (running, api) = gateway.start();
        let client = async |n: usize| {
            for turn in n.. {
                let (path, token, body) = match turn % 3 {
                    0 => ("/v1/refunds", &sessions[n], refund(&sales[n], "1.00")),
                    1 => ("/v1/purchases", &agent, basket("1.00")),
                    _ => ("/v1/purchases", &agent, basket("51.00")),
                };
                let key = new_key();
                let answer =
                    send(api.proposal(path, token, &key, &body)).await.ok().map(|reply| reply.ok());
                asked.borrow_mut().push(Asked {
                    path,
                    token: token.clone(),
                    key,
                    body,
                    answer: answer.clone(),
                });
                let Some(answer) = answer else { return };
                // The payer approves at once, so that kills also fall around captures.
                if let Some(order_id) = answer["order_id"].as_str() {
                    paypal.sim.approve(order_id, SHOP).unwrap();
                    let back = format!("{}/v1/purchases/{}/return", api.url, text(&answer["id"]));
                    let _ = api.http.get(back).send().await;
                }
            }
        };
        // The kill follows progress, so that it falls among requests on a machine of any speed.
        let (target, pause) =
            (asked.borrow().len() + random.random_range(1..30), random.random_range(0..5000));
        let kill = async {
            while asked.borrow().len() < target {
                sleep(Duration::from_millis(1)).await;
            }
            sleep(Duration::from_micros(pause)).await;
            drop(running);
        };
        tokio::join!(join_all((0..8).map(client)), kill);
    }

    paypal.sim.clear_faults();
    let (_running, api) = gateway.start();
    let mut paid = [0, 0];
    for Asked { path, token, key, body, answer } in asked.into_inner() {
        let again = api.propose(path, &token, &key, &body).await.ok();
        if let Some(first) = answer {
            for field in ["id", "verdict", "reasons", "case"] {
                assert_eq!(again[field], first[field]);
            }
        }
        if again["verdict"] == "allow" {
            eventually(async || {
                let action = api.admin_get(&format!("/v1/actions/{}", text(&again["id"]))).await;
                if action["state"] == "awaiting_payer" {
                    // It may have been captured since the answer above.
                    let _ = paypal.sim.approve(&text(&action["order_id"]), SHOP);
                    api.http
                        .get(format!("{}/v1/purchases/{}/return", api.url, text(&again["id"])))
                        .send()
                        .await
                        .unwrap();
                }
                action["state"] == "completed"
            })
            .await;
            paid[usize::from(path == "/v1/refunds")] += 1;
        }
    }
    let counts = paypal.sim.counts();
    assert!((1..=150).contains(&paid[0]) && (1..=72).contains(&paid[1]), "{paid:?}");
    assert_eq!(
        [counts.orders - 8, counts.captures - 8, counts.refunds],
        [paid[0], paid[0], paid[1]]
    );
    let spent = format!("{} USD", paid[0] + paid[1]).parse().unwrap();
    assert_eq!(
        paypal.sim.balance(SHOP, "USD"),
        opening.minus(spent).unwrap().decimal().to_string()
    );
    let books = || block_in_place(|| gateway.folder.stdout(&["export", "--format", "hledger"]));
    eventually(async || books().matches("Available     -1.00 USD").count() == paid[0] + paid[1])
        .await;
    assert_eq!(api.admin_get("/v1/audit/verify").await["ok"], true);
}

async fn a_killed_import_resumes(database: Database) {
    let (folder, (text, closing)) = (folder(&database), download(1, 20_000));
    let file = folder.path.join("download.csv").display().to_string();
    std::fs::write(&file, text).unwrap();
    folder.init();
    let importing = Running(
        folder.command(&["import", &file]).stdout(std::process::Stdio::null()).spawn().unwrap(),
    );
    eventually(async || folder.json(&["report", "reconciliation"])["currencies"] != json!([]))
        .await;
    drop(importing);

    let again = folder.json(&["import", &file]);
    assert!(again["duplicates"].as_u64() > Some(0));
    let report = folder.json(&["report", "reconciliation"]);
    assert_eq!(
        (&report["ok"], &report["currencies"][0]["available"]),
        (&json!(true), &json!(closing))
    );
    assert_eq!(folder.json(&["audit"])["journals"], 20_000);
}
