//! The built binary, from an empty folder.

use std::fs;

use serde_json::json;

use crate::databases::{Database, on_both};
use crate::process::{Api, Folder, terms, text};
use crate::world::{basket, brief, folder};

on_both!(
    the_demo_shows_the_main_job,
    a_new_user_goes_from_init_to_a_paid_purchase,
    an_edited_entry_fails_the_audit_by_command_and_by_api,
    a_database_is_never_used_with_another_key,
);

async fn the_demo_shows_the_main_job(database: Database) {
    let folder = folder(&database);
    // The second run continues the first one's log and books.
    for balance in ["2538.46", "2576.92"] {
        let (_running, ready) = folder.start(&["demo", "--listen", "127.0.0.1:0"]);
        let story = ready["story"].to_string();
        for step in [
            "purchase is completed",
            "reached PayPal: 0",
            "while it waits: 0",
            "tie to PayPal",
            "log verifies",
        ] {
            assert!(story.contains(step), "{step} is not in {story}");
        }
        let api = Api::new(&text(&ready["url"]), &text(&ready["admin_key"]));
        assert_eq!(api.admin_get("/v1/audit/verify").await["ok"], true);
        let report = folder.json(&["report", "reconciliation"]);
        assert_eq!(
            (&report["ok"], &report["currencies"][0]["available"]),
            (&json!(true), &json!(balance))
        );
    }
}

#[test]
fn the_demo_keeps_out_of_real_books() {
    let database = Database::sqlite();
    let folder = folder(&database);
    folder.init();
    assert!(folder.refusal(&["demo", "--listen", "127.0.0.1:0"]).contains("real data folder"));
}

async fn a_new_user_goes_from_init_to_a_paid_purchase(database: Database) {
    let folder = folder(&database);
    let file = |name: &str, text: &str| {
        fs::write(folder.path.join(name), text).unwrap();
        folder.path.join(name).display().to_string()
    };
    assert!(folder.refusal(&["serve", "--listen", "127.0.0.1:0"]).contains("counterfoil init"));
    let admin_key = folder.init();
    assert!(folder.refusal(&["init"]).contains("already issued"));
    let (_paypal, sim) = folder.start(&["simulator", "--listen", "127.0.0.1:0"]);
    let (url, id, secret) = (&sim["url"], &sim["client_id"], &sim["client_secret"]);
    file(
        "counterfoil.toml",
        &format!("paypal_url = {url}\npaypal_client_id = {id}\npaypal_client_secret = {secret}"),
    );
    let (_gateway, api) = folder.serve("127.0.0.1:0", &admin_key);

    let key = folder.path.join("owner.key").display().to_string();
    let jwk = folder.json(&["mandate", "keygen", "--out", &key]);
    assert!(
        jwk.get("d").is_none()
            && folder.refusal(&["mandate", "keygen", "--out", &key]).contains("exists")
    );
    let misspelt = file("misspelt.json", &terms(json!({ "aproval_above": "1.00" })).to_string());
    assert!(
        folder
            .refusal(&["mandate", "sign", &misspelt, "--key", &key, "--gateway", &api.url])
            .contains("aproval_above")
    );
    let terms = file("terms.json", &format!("\u{feff}{}", terms(json!({}))));
    let signed = folder.json(&[
        "mandate",
        "sign",
        &terms,
        "--key",
        &key,
        "--gateway",
        &format!("{}/", api.url),
    ]);
    api.admin_post("/v1/signers", json!({ "name": "owner", "jwk": jwk })).await;
    let agent = text(&api.admin_post("/v1/mandates", signed).await["agent_token"]);

    let review =
        text(&api.propose("/v1/purchases", &agent, "k", &basket("45.00")).await.ok()["review"]);
    assert!(folder.stdout(&["review", "list"]).contains(&review));
    // The command line has only the setting to tell it where the payer should return to.
    let mut beside = folder.clone();
    beside.env.push(("COUNTERFOIL_PUBLIC_URL", api.url.clone()));
    let approved = beside.json(&["review", "approve", &review]);
    let page = api
        .http
        .post(text(&approved["approve_url"]))
        .form(&[("payer", "shop@example.com")])
        .send()
        .await
        .unwrap();
    assert!(page.url().as_str().starts_with(&api.url));
    let repeat = api.propose("/v1/purchases", &agent, "k", &basket("45.00")).await.ok();
    assert!(brief(&repeat).starts_with("needs_approval above_approval_threshold"));

    let policy =
        file("policy.toml", &folder.stdout(&["policy", "show"]).replace("\"0.00\"", "\"25.00\""));
    folder.stdout(&["policy", "apply", &policy]);
    let session = api.session(&[&text(&sim["order_id"])]).await;
    let refund = json!({ "capture_id": sim["capture_id"], "amount": "25.00", "currency": "USD" });
    assert_eq!(
        brief(&api.propose("/v1/refunds", &session, "k", &refund).await.ok()),
        "allow (completed)"
    );
    let auditor =
        text(&folder.json(&["key", "create", "--name", "Auditor", "--role", "auditor"])["key"]);
    assert_eq!(api.get("/v1/audit/verify", &auditor).await.ok()["ok"], true);

    #[cfg(unix)]
    for private in ["master.key", "owner.key", "counterfoil.db"].map(|name| folder.path.join(name))
    {
        let mode =
            fs::metadata(&private).map_or(0, |file| std::os::unix::fs::MetadataExt::mode(&file));
        assert_eq!(mode & 0o077, 0, "{private:?}");
    }
}

async fn an_edited_entry_fails_the_audit_by_command_and_by_api(database: Database) {
    let folder = folder(&database);
    let admin_key = folder.init();
    assert_eq!(folder.json(&["audit"])["entries"], 3);
    database.sql("UPDATE entries SET body = replace(body, '100.00', '900.00') WHERE seq = 1").await;
    let output = folder.run(&["audit", "--json"]);
    let finding: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        (output.status.code(), &finding["ok"], &finding["seq"]),
        (Some(1), &json!(false), &json!(1))
    );
    let (_running, api) = folder.serve("127.0.0.1:0", &admin_key);
    assert_eq!(api.admin_get("/v1/audit/verify").await, finding);
}

async fn a_database_is_never_used_with_another_key(database: Database) {
    let folder = folder(&database);
    folder.init();
    fs::write(folder.path.join("master.key"), "ab".repeat(32)).unwrap();
    assert!(folder.refusal(&["audit"]).contains("another master key"));
}

#[test]
fn settings_are_checked_without_showing_a_secret() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = Folder::at(scratch.path().into(), None);
    let cases = [
        ("paypal_client_secret = hunter2", "line 1"),
        ("\npaypal_secret = 'hunter2'", "line 2: unknown field `paypal_secret`"),
        ("paypal_client_secret = 'hunter2'", "all three"),
        ("database_url = 'mysql://user:hunter2@localhost'", "postgres://"),
        ("public_url = 'gateway'", "base URL"),
    ];
    for (settings, expected) in cases {
        fs::write(folder.path.join("counterfoil.toml"), settings).unwrap();
        let message = folder.refusal(&["init"]);
        assert!(message.contains(expected) && !message.contains("hunter2"), "{message}");
    }
    assert_eq!(folder.run(&["report", "nonsense"]).status.code(), Some(2));
}
