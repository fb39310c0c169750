//! Durable, logged decisions against OPA's stateless ones, at 64 connections.

use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use serde::Deserialize;
use serde_json::json;

use crate::process::{Api, Folder, Running, basket_at};
use crate::{ROUNDS, beside_this_file, median, ratio, stdout_of};

#[derive(Deserialize)]
struct Load {
    per_second: u64,
    p99_us: u64,
    requests: u64,
    errors: u64,
}

struct Contender {
    name: &'static str,
    url: String,
    /// Counterfoil's agent tokens, and its API for the check afterwards.
    gateway: Option<(String, Api)>,
    rounds: Vec<Load>,
    _process: Running,
}

pub async fn run(scratch: &Path) {
    let mut contenders = vec![opa(scratch), gateway("Counterfoil, SQLite", scratch, None).await];
    if let Ok(url) = env::var("COUNTERFOIL_TEST_POSTGRES") {
        contenders.push(gateway("Counterfoil, PostgreSQL", scratch, Some(url)).await);
    }
    for _ in 0..ROUNDS {
        for contender in &mut contenders {
            contender.rounds.push(load(contender));
        }
    }

    let rate = |contender: &Contender| median(contender.rounds.iter().map(|load| load.per_second));
    println!("\ndecisions: 64 connections, median of {ROUNDS} rounds of 10 s");
    for contender in &contenders {
        if let Some((_, api)) = &contender.gateway {
            let answered: u64 = contender.rounds.iter().map(|load| load.requests).sum();
            let audit = api.admin_get("/v1/audit/verify").await;
            assert!(
                audit["entries"].as_u64() > Some(answered),
                "not every decision was logged: {audit}"
            );
        }
        println!(
            "{:<24} {:>6} a second  {} x OPA  p99 {} ms  rounds {:?}",
            contender.name,
            rate(contender),
            ratio(rate(contender), rate(&contenders[0])),
            ratio(median(contender.rounds.iter().map(|load| load.p99_us)), 1000),
            contender.rounds.iter().map(|load| load.per_second).collect::<Vec<_>>(),
        );
    }
}

fn load(contender: &Contender) -> Load {
    let mut wrk = Command::new("wrk");
    wrk.args(["-t1", "-c64", "-d10s", "-s", &beside_this_file("load.lua"), &contender.url, "--"]);
    wrk.arg(rand::random::<u32>().to_string())
        .args(contender.gateway.as_ref().map(|(tokens, _)| tokens));
    let load: Load = serde_json::from_str(stdout_of(&mut wrk).lines().last().unwrap()).unwrap();
    assert_eq!(load.errors, 0, "{} had errors", contender.name);
    load
}

fn opa(scratch: &Path) -> Contender {
    let (policy, data) = (beside_this_file("mandate.rego"), scratch.join("data.json"));
    stdout_of(Command::new("opa").args(["check", "--strict", &policy]));
    let fixture = ["eval", "-f", "raw", "-d", &policy, "data.mandate.fixture"];
    fs::write(&data, stdout_of(Command::new("opa").args(fixture))).unwrap();
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let flags =
        ["run", "--server", "--addr", &address, "--skip-version-check", "--log-level", "error"];
    let process = Running(Command::new("opa").args(flags).arg(policy).arg(data).spawn().unwrap());
    let listening = (0..200).any(|_| {
        std::thread::sleep(Duration::from_millis(50));
        TcpStream::connect(&address).is_ok()
    });
    assert!(listening, "OPA did not start");
    let url = format!("http://{address}/v1/data/mandate/decision");
    Contender { name: "OPA, stateless", url, gateway: None, rounds: Vec::new(), _process: process }
}

async fn gateway(name: &'static str, scratch: &Path, database_url: Option<String>) -> Contender {
    let folder = Folder::at(scratch.join(name), database_url);
    let admin_key = folder.init();
    let (process, api) = folder.serve("127.0.0.1:0", &admin_key);
    let merchants: Vec<_> =
        (0..5).map(|n| json!({ "id": format!("shop{n}"), "name": "Shop" })).collect();
    let terms = json!({
        "budget": "10000000000.00", "per_order": "100.00", "approval_above": "10.00",
        "max_orders": 1_000_000_000, "merchants": merchants,
    });
    let mut tokens = Vec::new();
    for _ in 0..1000 {
        tokens.push(api.agent(terms.clone()).await);
    }
    for (price, verdict) in [("200.00", "deny"), ("19.99", "needs_approval")] {
        let answer =
            api.propose("/v1/purchases", &tokens[0], price, &basket_at("shop3", price)).await;
        assert_eq!(answer.body["verdict"], verdict);
    }
    let file = format!("{}/{name}.tokens", scratch.display());
    fs::write(&file, tokens.join("\n")).unwrap();
    let url = format!("{}/v1/purchases", api.url);
    Contender { name, url, gateway: Some((file, api)), rounds: Vec::new(), _process: process }
}
