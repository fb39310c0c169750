//! The docs and the workspace, held against the code.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::Command;

use counterfoil_core::{Policy, Reason};
use counterfoil_store::rows::State;
use serde_json::Value;
use strum::VariantNames;

use crate::process::{BINARY, text};

fn path(name: &str) -> String {
    format!("{}/../../{name}", env!("CARGO_MANIFEST_DIR"))
}

/// For each row of the table under `heading`, the words in backticks of its first and last cell.
fn table(page: &str, heading: &str) -> BTreeMap<String, BTreeSet<String>> {
    let page = fs::read_to_string(path(page)).unwrap();
    let section =
        page.split_once(&format!("# {heading}\n")).unwrap().1.split("\n#").next().unwrap();
    let quoted =
        |cell: &str| cell.split('`').skip(1).step_by(2).map(String::from).collect::<Vec<_>>();
    let rows = section.lines().filter(|line| line.starts_with("| `")).map(|line| {
        let cells: Vec<_> = line.trim_matches('|').split('|').collect();
        (quoted(cells[0]).remove(0), quoted(cells[cells.len() - 1]).into_iter().collect())
    });
    rows.collect()
}

fn packages() -> Vec<Value> {
    let metadata = Command::new(env!("CARGO"))
        .args(["metadata", "--format-version=1", "--no-deps", "--offline"])
        .output();
    let mut metadata: Value = serde_json::from_slice(&metadata.unwrap().stdout).unwrap();
    serde_json::from_value(metadata["packages"].take()).unwrap()
}

fn dependencies(package: &Value) -> impl Iterator<Item = &str> {
    let all = package["dependencies"].as_array().unwrap().iter();
    all.filter(|dependency| dependency["kind"] != "dev")
        .map(|dependency| dependency["name"].as_str().unwrap())
}

#[test]
fn crates_depend_as_the_architecture_page_says() {
    let actual: BTreeMap<_, _> = packages()
        .iter()
        .map(|package| {
            let ours = dependencies(package).filter_map(|name| name.strip_prefix("counterfoil-"));
            (text(&package["name"]).replace("counterfoil-", ""), ours.map(String::from).collect())
        })
        .collect();
    assert_eq!(actual, table("docs/architecture.md", "Crates"));
}

#[test]
fn only_the_edges_know_a_database_the_network_or_have_a_binary() {
    let packages = packages();
    let those = |holds: &dyn Fn(&Value) -> bool| {
        let names: BTreeSet<_> = packages
            .iter()
            .filter(|package| holds(package))
            .map(|package| text(&package["name"]))
            .collect();
        names.into_iter().collect::<Vec<_>>().join(" ").replace("counterfoil-", "")
    };
    let using = |libraries: &[&str]| {
        those(&|package| dependencies(package).any(|name| libraries.contains(&name)))
    };
    assert_eq!(using(&["rusqlite", "tokio-postgres"]), "store");
    assert_eq!(using(&["axum", "reqwest"]), "counterfoil paypal server simulator");
    assert_eq!(using(&["tokio"]), "counterfoil engine paypal simulator store");
    assert_eq!(
        those(&|package| package["targets"]
            .as_array()
            .unwrap()
            .iter()
            .any(|target| target["kind"][0] == "bin")),
        "counterfoil"
    );
}

#[test]
fn every_reason_code_and_state_is_documented() {
    for (heading, names) in [("Reason codes", Reason::CODES), ("States", State::VARIANTS)] {
        let documented: BTreeSet<_> = table("docs/actions.md", heading).into_keys().collect();
        assert_eq!(documented, names.iter().map(|name| name.to_string()).collect());
    }
}

#[test]
fn the_openapi_document_is_current() {
    let (file, current) = (path("docs/openapi.json"), counterfoil_server::openapi());
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        fs::write(&file, &current).unwrap();
    }
    assert!(
        fs::read_to_string(file).unwrap() == current,
        "run `UPDATE_OPENAPI=1 cargo test openapi`"
    );
    for reference in current.split("#/components/schemas/").skip(1) {
        let name = reference.split('"').next().unwrap();
        assert!(current.contains(&format!("\n      \"{name}\": {{")), "{name} is not defined");
    }
}

#[test]
fn the_example_policy_is_valid() {
    let page = fs::read_to_string(path("docs/actions.md")).unwrap();
    let policy = Policy::parse(blocks(&page, "toml").next().unwrap()).unwrap();
    assert_eq!(policy.refunds.values().next().unwrap().approval_above.to_string(), "25.00 USD");
}

#[test]
fn getting_started_runs_as_written() {
    let page = fs::read_to_string(path("docs/getting-started.md")).unwrap();
    let script =
        blocks(&page, "sh").collect::<String>().replace(":8400", ":0").replace(":8401", ":0");
    let (scratch, binaries) = (tempfile::tempdir().unwrap(), Path::new(BINARY).parent().unwrap());
    let output = Command::new("bash")
        .args(["-euo", "pipefail", "-c", &format!("trap 'kill $(jobs -p) || true' EXIT\n{script}")])
        .env_clear()
        .env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()))
        .current_dir(&scratch)
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{printed}\n{}", String::from_utf8_lossy(&output.stderr));
    for expected in
        ["awaiting_payer", "is completed", "-20.00 USD", "tie to PayPal", "The log verifies"]
    {
        assert!(printed.contains(expected), "{expected} is not in {printed}");
    }
}

fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language))
}
