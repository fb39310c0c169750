use counterfoil_core::mandate::{Jwk, sign};
use counterfoil_simulator::Call;
use futures_util::future::join_all;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::databases::{Database, on_both};
use crate::process::{SUPPLIER, basket_at, terms, text};
use crate::world::{CUSTOMER, SHOP, World, basket, brief, new_key, problem};

on_both!(
    a_purchase_is_captured_once_its_payer_approves,
    only_what_moves_our_own_balance_is_booked,
    a_denied_purchase_never_reaches_paypal,
    bad_input_is_refused_logged_and_holds_nothing,
    concurrent_purchases_never_overspend,
    concurrent_repeats_make_one_order,
    a_key_repeats_its_answer_and_refuses_another_body,
    an_order_unapproved_for_three_hours_is_never_captured,
    the_mandate_is_checked_again_before_capture,
    a_declined_capture_frees_its_hold,
    only_a_sound_mandate_is_registered,
    registering_again_shares_one_budget,
);

const ONE_ORDER: fn() -> Value = || json!({ "budget": "30.00" });

async fn a_purchase_is_captured_once_its_payer_approves(database: Database) {
    let world = World::start(database).await;
    world.open_books().await;
    let purchase = world.buy(&world.api.agent(json!({})).await, "25.00").await;
    assert_eq!(brief(&purchase), "allow (awaiting_payer)");
    world.wait("10m").await;
    assert_eq!(world.sim.counts().captures, 0);

    let page = world
        .api
        .http
        .get(text(&purchase["approve_url"]))
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    assert!(page.contains("Printer paper") && page.contains("25.00"), "{page}");
    world.sim.approve(&text(&purchase["order_id"]), SHOP).unwrap();
    let back = format!("{}/v1/purchases/{}/return", world.api.url, text(&purchase["id"]));
    assert!(
        world.api.http.get(back).send().await.unwrap().text().await.unwrap().contains("is paid")
    );

    assert_eq!(world.sim.balance(SHOP, "USD"), "975.00");
    world.assert_tied().await;
    let kinds: Vec<_> =
        world.entries(&purchase["case"]).await.iter().map(|body| text(&body["kind"])).collect();
    assert_eq!(
        kinds,
        ["mandate.register", "decision", "outcome", "decision", "outcome", "journals"]
    );
}

async fn only_what_moves_our_own_balance_is_booked(database: Database) {
    let world = World::start(database).await;
    let merchants = [SUPPLIER, SHOP].map(|id| json!({ "id": id, "name": "Shop" }));
    let agent = world.api.agent(json!({ "merchants": merchants })).await;
    // Someone else pays someone else. The gateway does not yet know which account is its own.
    assert_eq!(world.pay(&world.buy(&agent, "25.00").await, CUSTOMER).await["state"], "completed");
    assert_eq!(world.books().await["movements"], "0.00");

    let sale =
        world.api.propose("/v1/purchases", &agent, "k", &basket_at(SHOP, "20.00")).await.ok();
    world.pay(&sale, CUSTOMER).await;
    assert_eq!(world.books().await["movements"], "18.81", "20.00 less PayPal's fee");
    world.assert_tied().await;
}

async fn a_denied_purchase_never_reaches_paypal(database: Database) {
    let world = World::start(database).await;
    let agent = world.api.agent(json!({})).await;
    let changed = |pointer: &str, value: Value| {
        let mut body = basket("10.00");
        *body.pointer_mut(pointer).unwrap() = value;
        body
    };
    let cases = [
        (basket("50.01"), "per_order_cap_exceeded"),
        (basket("0.00"), "amount_not_positive"),
        (basket("-5.00"), "amount_not_positive items_invalid"),
        (basket_at(CUSTOMER, "10.00"), "merchant_not_allowed"),
        (basket_at("Acme Office", "10.00"), "merchant_not_allowed"),
        (changed("/currency", json!("EUR")), "currency_mismatch"),
        (changed("/total", json!("9.99")), "total_mismatch"),
        (changed("/items/0/quantity", json!("2")), "total_mismatch"),
        (changed("/items", json!([])), "items_invalid"),
    ];
    for (body, codes) in cases {
        let answer = world.api.propose("/v1/purchases", &agent, &new_key(), &body).await.ok();
        assert_eq!(brief(&answer), format!("deny {codes} (denied)"));
    }
    world.wait("1h").await;
    assert_eq!(world.sim.counts().requests, 0);
}

async fn bad_input_is_refused_logged_and_holds_nothing(database: Database) {
    let world = World::start(database).await;
    let agent = world.api.agent(ONE_ORDER()).await;
    let mut cases: Vec<_> = ["10.001", "1.000", "1e1", "1,00", "", "99999999999999999999.00"]
        .map(|price| (new_key(), basket(price), "invalid_amount"))
        .into();
    let with = |field: &str, value: Value| {
        let mut body = basket("1.00");
        body[field] = value;
        body
    };
    let item = |name: &str, quantity: i64| json!({ "name": name, "quantity": quantity, "unit_price": "1.00" });
    cases.extend([
        (new_key(), with("currency", json!("usd")), "invalid_currency"),
        (new_key(), with("items", json!([item("Pen", i64::MAX)])), "invalid_quantity"),
        (new_key(), with("items", json!([item(" ", 1)])), "invalid_text"),
        (new_key(), with("items", json!(vec![item("Pen", 1); 101])), "too_many_items"),
        (String::new(), basket("1.00"), "idempotency_key_required"),
    ]);
    for (key, body, code) in &cases {
        assert_eq!(
            problem(&world.api.propose("/v1/purchases", &agent, key, body).await),
            format!("422 {code}")
        );
    }
    let purchase = world.buy(&agent, "30.00").await;
    assert_eq!(purchase["verdict"], "allow");
    let logged = world.entries(&purchase["case"]).await;
    let logged: Vec<_> = logged
        .iter()
        .filter(|body| body["kind"] == "refusal")
        .map(|body| text(&body["code"]))
        .collect();
    assert_eq!(logged, cases.iter().map(|case| case.2).collect::<Vec<_>>());
}

async fn concurrent_purchases_never_overspend(database: Database) {
    let world = World::start(database).await;
    let nodes = [world.api.clone(), world.other_node().await];
    for (limits, fit) in [(json!({ "budget": "100.00" }), 14), (json!({ "max_orders": 5 }), 5)] {
        let (agent, body, before) =
            (world.api.agent(limits).await, basket("7.00"), world.sim.counts().orders);
        let buy = async |n: usize| {
            nodes[n % 2].propose("/v1/purchases", &agent, &new_key(), &body).await.ok()
        };
        let answers = join_all((0..64).map(buy)).await;
        assert_eq!(answers.iter().filter(|answer| answer["verdict"] == "allow").count(), fit);
        assert_eq!(world.sim.counts().orders - before, fit);
    }
}

async fn concurrent_repeats_make_one_order(database: Database) {
    let world = World::start(database).await;
    let nodes = [world.api.clone(), world.other_node().await];
    let (agent, body) = (world.api.agent(json!({})).await, basket("7.00"));
    world.sim.record();
    let answers =
        join_all((0..64).map(|n| nodes[n % 2].propose("/v1/purchases", &agent, "one", &body)))
            .await;
    assert_eq!(brief(&answers[0].body), "allow (awaiting_payer)");
    assert!(answers.iter().all(|answer| answer.body == answers[0].body));
    assert_eq!(
        world.sim.exchanges().iter().filter(|sent| sent.call == Some(Call::CreateOrder)).count(),
        1
    );
}

async fn a_key_repeats_its_answer_and_refuses_another_body(database: Database) {
    let world = World::start(database).await;
    let agent = world.api.agent(ONE_ORDER()).await;
    let propose =
        async |agent, key, body| world.api.propose("/v1/purchases", agent, key, &body).await;
    world.buy(&agent, "30.00").await;
    let denied = propose(&agent, "k", basket("5.00")).await.ok();
    world.wait("3h").await;
    assert_eq!(
        propose(&agent, "k", basket("5")).await.ok(),
        denied,
        "the budget is free again, and the denial stands"
    );

    let mut renamed = basket("5.00");
    renamed["items"][0]["name"] = "Toner".into();
    for other in [basket("5.01"), renamed] {
        assert_eq!(problem(&propose(&agent, "k", other).await), "422 idempotency_key_reused");
    }
    let other_agent = world.api.agent(json!({})).await;
    assert_eq!(propose(&other_agent, "k", basket("5.00")).await.ok()["verdict"], "allow");
}

async fn an_order_unapproved_for_three_hours_is_never_captured(database: Database) {
    let world = World::start(database).await;
    let agent = world.api.agent(json!({ "budget": "60.00" })).await;
    let (in_time, late) = (world.buy(&agent, "30.00").await, world.buy(&agent, "30.00").await);
    world.wait("2h57m").await;
    assert_eq!(world.pay(&in_time, SHOP).await["state"], "completed");
    assert_eq!(brief(&world.buy(&agent, "30.00").await), "deny budget_exceeded (denied)");

    // PayPal still takes the approval, but the gateway next looks after the three hours.
    world.sim.approve(&text(&late["order_id"]), SHOP).unwrap();
    world.wait("2m").await;
    let late = world.action(&late).await;
    assert_eq!(
        (brief(&late), &late["cause"]),
        ("allow (expired)".into(), &json!("not_approved_in_time"))
    );
    assert_eq!(world.sim.counts().captures, 1);
    assert_eq!(world.buy(&agent, "30.00").await["verdict"], "allow");
}

async fn the_mandate_is_checked_again_before_capture(database: Database) {
    let world = World::start(database).await;
    let agent = world
        .api
        .agent(json!({ "expires": Timestamp::now() + SignedDuration::from_hours(1) }))
        .await;
    let purchase = world.buy(&agent, "10.00").await;
    world.wait("1h").await;
    assert_eq!(brief(&world.pay(&purchase, SHOP).await), "deny mandate_expired (denied)");
    assert_eq!(brief(&world.buy(&agent, "10.00").await), "deny mandate_expired (denied)");
    assert_eq!(world.sim.counts().captures, 0);
}

async fn a_declined_capture_frees_its_hold(database: Database) {
    let world = World::start(database).await;
    let limits = json!({ "budget": "2000.00", "per_order": "2000.00", "approval_above": null, "max_orders": 1 });
    let agent = world.api.agent(limits).await;
    let declined = world.pay(&world.buy(&agent, "2000.00").await, SHOP).await;
    assert_eq!([&declined["state"], &declined["cause"]], ["failed", "INSTRUMENT_DECLINED"]);
    assert_eq!(world.buy(&agent, "2000.00").await["verdict"], "allow");
}

async fn only_a_sound_mandate_is_registered(database: Database) {
    let world = World::start(database).await;
    let sound = world
        .api
        .signed(json!({ "expires": Timestamp::now() + SignedDuration::from_hours(1) }))
        .await;
    let richer = world.api.signed(json!({ "budget": "9000.00" })).await;
    let by = |seed, gateway| {
        let terms = serde_json::from_value(terms(json!({}))).unwrap();
        sign(&terms, &Jwk::from_seed([seed; 32]), gateway, Timestamp::now(), [0; 16]).unwrap()
    };
    let swapped =
        format!("{}~{}", sound.split_once('~').unwrap().0, richer.split_once('~').unwrap().1);
    world.jump("1h");
    let cases = [
        (swapped, "invalid_mandate", "edited"),
        (sound, "invalid_mandate", "expired"),
        (by(7, "https://other.example.com"), "invalid_mandate", "other.example.com"),
        (by(8, &world.api.public_url), "unknown_signer", "not trusted"),
        ("x".into(), "invalid_mandate", "malformed"),
    ];
    for (mandate, code, words) in cases {
        let reply = world
            .api
            .post("/v1/mandates", &world.api.admin_key, &json!({ "mandate": mandate }))
            .await;
        assert_eq!(problem(&reply), format!("422 {code}"));
        assert!(text(&reply.body["detail"]).contains(words), "{reply:?}");
    }
}

async fn registering_again_shares_one_budget(database: Database) {
    let world = World::start(database).await;
    let body = json!({ "mandate": world.api.signed(ONE_ORDER()).await });
    let both = join_all([0, 1].map(|_| world.api.admin_post("/v1/mandates", body.clone()))).await;
    assert_eq!((&both[0]["id"], &both[0]["case"]), (&both[1]["id"], &both[1]["case"]));
    assert_eq!(world.buy(&text(&both[0]["agent_token"]), "30.00").await["verdict"], "allow");
    assert_eq!(world.buy(&text(&both[1]["agent_token"]), "0.01").await["verdict"], "deny");
}
