//! What holds for every route: who may call it, how it refuses, and what it keeps.

use counterfoil_core::mandate::Jwk;
use reqwest::Method;
use serde_json::{Value, json};

use crate::databases::{Database, on_both};
use crate::process::{Reply, send, session, text};
use crate::world::{SHOP, World, basket, problem};

on_both!(
    each_route_admits_only_its_callers,
    a_malformed_request_gets_a_problem_document,
    an_agent_sees_only_its_own_actions,
    erasing_a_case_removes_its_text_and_keeps_the_proof,
);

async fn each_route_admits_only_its_callers(database: Database) {
    let world = World::start(database).await;
    let mut tokens = vec![
        ("agent", world.api.agent(json!({})).await),
        ("session", world.api.session(&[]).await),
    ];
    for role in ["admin", "approver", "backend", "auditor"] {
        tokens.push((role, text(&world.api.admin_post("/v1/keys", json!({ "name": role, "role": role })).await["key"])));
    }
    let none = || json!({});
    let routes = [
        ("post /v1/keys", json!({ "name": "x", "role": "admin" }), "admin"),
        (
            "post /v1/signers",
            json!({ "name": "x", "jwk": Jwk::from_seed([1; 32]).public() }),
            "admin",
        ),
        ("post /v1/mandates", json!({ "mandate": "x" }), "admin"),
        ("put /v1/policy", json!({ "text": "x" }), "admin"),
        ("post /v1/cases/{case}/erase", none(), "admin"),
        ("post /v1/sessions", session("refunds", true, &[]), "admin backend"),
        ("get /v1/reviews", none(), "admin approver"),
        ("post /v1/reviews/{id}/approve", none(), "admin approver"),
        ("post /v1/reviews/{id}/reject", none(), "admin approver"),
        ("get /v1/policy", none(), "admin auditor"),
        ("get /v1/audit/verify", none(), "admin auditor"),
        ("get /v1/cases/{case}/entries", none(), "admin auditor"),
        ("get /v1/reports/reconciliation", none(), "admin auditor"),
        ("post /v1/purchases", basket("1.00"), "agent session"),
        (
            "post /v1/refunds",
            json!({ "capture_id": "x", "amount": "1", "currency": "USD" }),
            "agent session",
        ),
        ("get /v1/actions/{id}", none(), "agent session admin approver auditor"),
    ];
    for (route, body, expected) in &routes {
        let (method, path) = route.split_once(' ').unwrap();
        let (method, path) = (
            method.to_uppercase().parse::<Method>().unwrap(),
            path.replace("{case}", "0").replace("{id}", "x"),
        );
        let call = async |token: &str| {
            send(world.api.request(method.clone(), &path, token).json(body)).await.unwrap().status
        };
        assert_eq!([call("").await, call("cf_key_guess").await], [401; 2], "{route}");
        let mut admitted = Vec::new();
        for (role, token) in &tokens {
            admitted.extend((call(token).await != 403).then_some(*role));
        }
        assert_eq!(admitted.join(" "), *expected, "{route}");
    }

    // A new route must be added above.
    let document = world.api.get("/openapi.json", "").await.ok();
    for (path, operations) in document["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let is_open = operation["security"] == json!([{}]);
            assert_ne!(
                is_open,
                routes.iter().any(|route| route.0 == format!("{method} {path}")),
                "{method} {path}"
            );
        }
    }
}

async fn a_malformed_request_gets_a_problem_document(database: Database) {
    let world = World::start(database).await;
    let (agent, admin) = (world.api.agent(json!({})).await, &world.api.admin_key);
    let post = |path, token, body: String| {
        world.api.request(Method::POST, path, token).header("Idempotency-Key", "k").body(body)
    };
    let purchase = |body: &str| post("/v1/purchases", &agent, body.into());
    let get = |path| world.api.request(Method::GET, path, admin);
    let sound = basket("1.00").to_string();
    let cases = [
        (purchase("{\"merchant\":"), "400 malformed_json", "line 1"),
        (purchase(&format!("{sound} x")), "400 malformed_json", "trailing"),
        (purchase(""), "422 invalid_body", "merchant"),
        (purchase(&sound.replace("\"1.00\"", "1.00")), "422 invalid_body", "items[0].unit_price"),
        (purchase(&sound.replace(":1,", ":1.5,")), "422 invalid_body", "whole number"),
        (
            purchase(&sound.replace("\"total\"", "\"total\":\"9.00\",\"total\"")),
            "422 invalid_body",
            "duplicate",
        ),
        (purchase(&" ".repeat(256 * 1024 + 1)), "413 body_too_large", "262144"),
        (
            post("/v1/sessions", admin, session("boss", true, &[]).to_string()),
            "422 unknown_role",
            "policy, refunds",
        ),
        (
            post("/v1/sessions", admin, session("refunds", true, &["a/b"]).to_string()),
            "422 invalid_orders",
            "order ids",
        ),
        (
            post(
                "/v1/signers",
                admin,
                json!({ "name": "x", "jwk": Jwk::from_seed([1; 32]) }).to_string(),
            ),
            "422 invalid_key",
            "private",
        ),
        (
            post("/v1/reviews/rev_18446744073709551615/approve", admin, String::new()),
            "404 not_found",
            "review",
        ),
        (get("/v1/reviews?limit=0"), "422 invalid_page", "limit"),
        (get("/v1/reviews?limit=x"), "400 malformed_request", "limit"),
        (get("/v1/cases/x/entries"), "400 malformed_request", "x"),
        (get("/v1/cases/99/entries"), "404 not_found", "case"),
        (get("/v1/purchases"), "405 method_not_allowed", "method"),
        (get("/v2"), "404 not_found", "route"),
    ];
    for (request, expected, words) in cases {
        let response = request.send().await.unwrap();
        assert_eq!(response.headers()["content-type"], "application/problem+json");
        let reply =
            Reply { status: response.status().as_u16(), body: response.json().await.unwrap() };
        assert_eq!(
            (problem(&reply).as_str(), &reply.body["status"]),
            (expected, &json!(reply.status))
        );
        assert!(text(&reply.body["detail"]).contains(words), "{reply:?}");
    }
    assert_eq!(world.sim.counts().requests, 0);
}

async fn an_agent_sees_only_its_own_actions(database: Database) {
    let world = World::start(database).await;
    let (own, other) = (world.api.agent(json!({})).await, world.api.agent(json!({})).await);
    let purchase = world.buy(&own, "1.00").await;
    let path = format!("/v1/actions/{}", text(&purchase["id"]));
    assert_eq!(world.api.get(&path, &own).await.ok(), purchase);
    assert_eq!(problem(&world.api.get(&path, &other).await), "404 not_found");
    assert_eq!(problem(&world.api.get(&format!("{path}0"), &own).await), "404 not_found");
}

async fn erasing_a_case_removes_its_text_and_keeps_the_proof(database: Database) {
    let world = World::start(database).await;
    let held = world.buy(&world.api.agent(json!({})).await, "45.00").await;
    let opened = world.api.admin_post("/v1/sessions", session("refunds", true, &["ORDER"])).await;
    for (case, words, count) in
        [(&held["case"], "Printer paper", 2), (&opened["case"], "customer@example.com", 2)]
    {
        let entries =
            async || world.api.admin_get(&format!("/v1/cases/{case}/entries")).await.to_string();
        assert!(entries().await.contains(words));
        assert!(
            !Value::from(world.entries(case).await).to_string().contains(words),
            "no body holds it"
        );
        assert_eq!(
            world.api.admin_post(&format!("/v1/cases/{case}/erase"), json!({})).await["erased"],
            count
        );
        assert!(!entries().await.contains(words));
    }
    let audit = world.api.admin_get("/v1/audit/verify").await;
    assert_eq!(
        [&audit["ok"], &audit["erased"], &audit["withheld"]],
        [&json!(true), &json!(4), &json!(0)]
    );
    // No decision needs an erasable field.
    let approved = world.rule(&held["review"], "approve").await.ok();
    assert_eq!(world.pay(&approved, SHOP).await["state"], "completed");
}
