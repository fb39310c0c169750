use counterfoil_simulator::{Call, Fault};
use futures_util::future::join_all;
use serde_json::json;

use crate::databases::{Database, on_both};
use crate::process::text;
use crate::world::{SHOP, World, brief, problem, set_caps};

on_both!(
    an_approval_works_once,
    an_approved_purchase_is_captured_without_a_second_review,
    rejection_and_expiry_free_the_hold,
    a_denial_on_fresh_facts_stands,
    an_outage_does_not_use_up_an_approval,
    only_a_person_with_the_right_key_approves,
    the_queue_pages_oldest_first,
);

async fn an_approval_works_once(database: Database) {
    let world = World::start(database).await;
    let (sale, session) = world.customer("50.00").await;
    let held = world.refund(&session, &sale, "10.00").await;
    let replies = join_all((0..16).map(|_| world.rule(&held["review"], "approve"))).await;
    let count = |status| replies.iter().filter(|reply| reply.status == status).count();
    assert_eq!((count(200), count(409), world.sim.counts().refunds), (1, 15, 1));
    assert_eq!(problem(&world.rule(&held["review"], "reject").await), "409 review_closed");
}

async fn an_approved_purchase_is_captured_without_a_second_review(database: Database) {
    let world = World::start(database).await;
    // The purchase takes the whole mandate, so its own hold must not count against it.
    let held = world
        .buy(&world.api.agent(json!({ "budget": "45.00", "max_orders": 1 })).await, "45.00")
        .await;
    let listed = &world.open_reviews().await[0];
    assert_eq!([&listed["id"], &listed["action"]], [&held["review"], &held["id"]]);
    assert_eq!([&listed["amount"], &listed["items"][0]["name"]], ["45.00", "Printer paper"]);
    world.wait("48h").await;
    assert_eq!(world.sim.counts().requests, 0);
    let approved = world.rule(&held["review"], "approve").await.ok();
    assert_eq!(brief(&world.pay(&approved, SHOP).await), "allow (completed)");
}

async fn rejection_and_expiry_free_the_hold(database: Database) {
    let world = World::start(database).await;
    let agent = world.api.agent(json!({ "budget": "45.00" })).await;
    let rejected = world.buy(&agent, "45.00").await;
    assert_eq!(world.rule(&rejected["review"], "reject").await.ok()["state"], "rejected");

    let expired = world.buy(&agent, "45.00").await;
    world.wait("71h59m").await;
    assert_eq!(world.buy(&agent, "0.01").await["verdict"], "deny");
    world.jump("1m");
    assert_eq!(problem(&world.rule(&expired["review"], "approve").await), "409 review_closed");
    world.wait("0s").await;
    assert_eq!(
        (world.state(&expired).await.as_str(), world.open_reviews().await.len()),
        ("expired", 0)
    );
    assert_eq!(world.buy(&agent, "45.00").await["verdict"], "needs_approval");
}

async fn a_denial_on_fresh_facts_stands(database: Database) {
    let world = World::start(database).await;
    let (sale, session) = world.customer("50.00").await;
    let (large, small) = (
        world.refund(&session, &sale, "30.00").await,
        world.refund(&session, &sale, "10.00").await,
    );
    world.sim.refund(&sale.capture_id, "25.00").unwrap();
    assert_eq!(
        brief(&world.rule(&large["review"], "approve").await.ok()),
        "deny refundable_exceeded (denied)"
    );
    set_caps(&world.api, "per_action = '9.99', approval_above = '0'").await;
    assert_eq!(
        brief(&world.rule(&small["review"], "approve").await.ok()),
        "deny refund_action_cap_exceeded (denied)"
    );
    assert_eq!(world.sim.counts().refunds, 1);
}

async fn an_outage_does_not_use_up_an_approval(database: Database) {
    let world = World::start(database).await;
    let (sale, session) = world.customer("50.00").await;
    let held = world.refund(&session, &sale, "10.00").await;
    world.sim.inject(Call::GetOrder, Fault::ServerError, 9);
    assert_eq!(problem(&world.rule(&held["review"], "approve").await), "503 paypal_unavailable");
    world.sim.clear_faults();
    assert_eq!(world.rule(&held["review"], "approve").await.ok()["state"], "completed");
}

async fn only_a_person_with_the_right_key_approves(database: Database) {
    let world = World::start(database).await;
    let (sale, session) = world.customer("50.00").await;
    let held = world.refund(&session, &sale, "10.00").await;
    let path = format!("/v1/reviews/{}/approve", text(&held["review"]));
    let key = async |role| {
        world.api.admin_post("/v1/keys", json!({ "name": "Holder", "role": role })).await
    };
    for token in [session, text(&key("backend").await["key"]), text(&key("auditor").await["key"])] {
        assert_eq!(problem(&world.api.post(&path, &token, &json!({})).await), "403 forbidden");
    }
    let approver = key("approver").await;
    world
        .api
        .post(&path, &text(&approver["key"]), &json!({ "note": "Broken in transit" }))
        .await
        .ok();
    let entries = world.entries(&held["case"]).await;
    let closed = entries.iter().find(|body| body["kind"] == "review.close").unwrap();
    assert_eq!(closed["by"], json!({ "key": approver["id"] }));
}

async fn the_queue_pages_oldest_first(database: Database) {
    let world = World::start(database).await;
    let agent = world.api.agent(json!({})).await;
    let mut ids = Vec::new();
    for _ in 0..4 {
        ids.push(world.buy(&agent, "45.00").await["review"].take());
    }
    world.rule(&ids[1], "reject").await.ok();
    let first = world.api.admin_get("/v1/reviews?limit=2").await;
    let second =
        world.api.admin_get(&format!("/v1/reviews?limit=2&cursor={}", text(&first["next"]))).await;
    assert_eq!(
        [&first["items"][0]["id"], &first["items"][1]["id"], &second["items"][0]["id"]],
        [&ids[0], &ids[2], &ids[3]]
    );
    assert!(second.get("next").is_none());
    assert_eq!(world.api.admin_get("/v1/reviews?state=rejected").await["items"][0]["id"], ids[1]);
    assert_eq!(
        world.api.admin_get("/v1/reviews?state=all").await["items"].as_array().unwrap().len(),
        4
    );
}
