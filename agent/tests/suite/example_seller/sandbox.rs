//! Its scenarios, as the tools then show them.

use adcp::V3_2;
use adcp_agent::signing::{Algorithm, SigningKey};
use adcp_agent::{Identity, Webhooks};

use super::*;
use crate::compliance::{call_as, control, scenario};
use crate::shop::Live;

fn sandbox_on(database: &Database) -> Seller {
    let settings = Settings {
        database: database.clone(),
        is_sandbox: true,
        ..Settings::default()
    };
    open_shop(settings).seller().unwrap().build().unwrap()
}

async fn run(seller: &Seller, name: &str, params: Value) -> Value {
    let reply = control(seller, V3_2, name, params).await;
    assert_eq!(reply["success"], true, "{reply}");
    reply
}

#[tokio::test]
async fn a_seeded_product_is_its_callers_alone_on_every_replica_that_has_the_controller() {
    let database = Database::in_memory();
    let (first, second) = (sandbox_on(&database), sandbox_on(&database));
    for _ in 0..2 {
        run(
            &first,
            "seed_product",
            json!({"product_id": "p", "fixture": {"format_ids": [{"id": "video_30s"}]}}),
        )
        .await;
        let price = json!({"product_id": "p", "pricing_option_id": "eur", "fixture": {"currency": "EUR", "fixed_price": 9}});
        run(&first, "seed_pricing_option", price).await;
    }
    let search = json!({"adcp_version": "3.2", "buying_mode": "wholesale", "filters": {"pricing_currencies": ["EUR"]}});
    let found = call(&second, "get_products", search.clone()).await["products"].take();
    let price = json!({"pricing_option_id": "eur", "pricing_model": "cpm", "currency": "EUR", "fixed_price": 9});
    assert_eq!(
        (&found[0]["pricing_options"], found.get(1)),
        (&json!([price]), None)
    );
    assert_eq!(found[0]["format_options"][0]["format_kind"], "video_hosted");
    let stranger = call_as(
        &second,
        Some(Identity::new("stranger")),
        "get_products",
        search.clone(),
    )
    .await;
    assert_eq!(stranger["products"], json!([]));
    assert_eq!(
        call(&seller_on(&database), "get_products", search).await["products"],
        json!([])
    );

    let packages =
        json!({"packages": [{"product_id": "p", "pricing_option_id": "eur", "budget": 5}]});
    call(&second, "create_media_buy", new_buy(packages)).await;
    assert_eq!(
        call(&first, "get_media_buys", json!({})).await["media_buys"][0]["currency"],
        "EUR"
    );
}

#[tokio::test]
async fn an_awaited_buy_is_a_task_only_for_a_seeded_product() {
    let key = SigningKey::from_pkcs8("k", Algorithm::Ed25519.generate_pkcs8().unwrap()).unwrap();
    let shop = open_shop(Settings {
        is_sandbox: true,
        webhooks: Webhooks::new().key(key).allow_loopback(),
        ..Settings::default()
    });
    let seller = shop.seller().unwrap().build().unwrap();
    run(&seller, "seed_product", json!({"product_id": "p"})).await;
    let hook = json!({"url": "http://127.0.0.1/hooks", "operation_id": "op"});
    let awaited = json!({"push_notification_config": hook});
    for (product, price, members, status) in [
        ("p", "default", awaited.clone(), "submitted"),
        ("p", "default", json!({}), "completed"),
        ("route-pages", "cpm-usd", awaited, "completed"),
    ] {
        let package = json!({"product_id": product, "pricing_option_id": price, "budget": 5});
        let request = new_buy(with(members, json!({"packages": [package]})));
        let reply = call(&seller, "create_media_buy", request).await;
        assert_eq!(reply["status"], status, "{reply}");
    }
}

#[tokio::test]
async fn what_cannot_be_done_is_refused_and_spoils_nothing() {
    let seller = sandbox_on(&Database::in_memory());
    let product = |fixture| json!({"product_id": "p", "fixture": fixture});
    let signals = json!({"signal_targeting_options": [{"signal_ref": {"scope": "product", "signal_id": "s"}}]});
    for (name, params, error) in [
        (
            "seed_product",
            product(json!({"name": 7})),
            "INVALID_PARAMS",
        ),
        (
            "seed_product",
            product(json!({"pricing_options": []})),
            "INVALID_PARAMS",
        ),
        ("seed_product", product(signals), "UNKNOWN_SCENARIO"),
        (
            "seed_pricing_option",
            json!({"product_id": "p", "pricing_option_id": "o"}),
            "NOT_FOUND",
        ),
        (
            "seed_media_buy",
            json!({"media_buy_id": "b", "fixture": {"status": "odd"}}),
            "INVALID_PARAMS",
        ),
        (
            "simulate_delivery",
            json!({"media_buy_id": "b"}),
            "NOT_FOUND",
        ),
        (
            "force_account_status",
            json!({"account_id": "\u{0}", "status": "closed"}),
            "NOT_FOUND",
        ),
    ] {
        let reply = control(&seller, V3_2, name, params).await;
        assert_eq!(reply["error"], error, "{name}: {reply}");
    }
    assert_eq!(
        call(&seller, "get_products", value(&brief())).await["products"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    let (live, request) = (
        Identity::new("shop").with(Live),
        scenario(V3_2, "list_scenarios", json!({})),
    );
    assert_eq!(
        call_as(&seller, Some(live), "comply_test_controller", request).await["error"],
        "FORBIDDEN"
    );
}

#[tokio::test]
async fn forced_statuses_bind_the_tools_and_a_final_one_stands() {
    let seller = sandbox_on(&Database::in_memory());
    run(&seller, "seed_account", json!({"account_id": "a"})).await;
    run(&seller, "seed_creative", json!({"creative_id": "c"})).await;
    run(&seller, "seed_media_buy", json!({"media_buy_id": "b"})).await;
    run(
        &seller,
        "force_account_status",
        json!({"account_id": "a", "status": "suspended"}),
    )
    .await;
    let buy = call(
        &seller,
        "create_media_buy",
        new_buy(json!({"account": {"account_id": "a"}})),
    )
    .await;
    assert_eq!(code(&buy), "ACCOUNT_SUSPENDED");

    for (name, id, last, refused) in [
        (
            "force_account_status",
            json!({"account_id": "a"}),
            "closed",
            "active",
        ),
        (
            "force_creative_status",
            json!({"creative_id": "c"}),
            "archived",
            "processing",
        ),
        (
            "force_media_buy_status",
            json!({"media_buy_id": "b"}),
            "canceled",
            "active",
        ),
    ] {
        let to = |status| with(id.clone(), json!({"status": status}));
        assert_ne!(run(&seller, name, to(last)).await["previous_state"], last);
        assert_eq!(run(&seller, name, to(last)).await["previous_state"], last);
        let reply = control(&seller, V3_2, name, to(refused)).await;
        assert_eq!(
            [&reply["error"], &reply["current_state"]],
            ["INVALID_TRANSITION", last]
        );
    }
    assert_eq!(
        call(&seller, "get_media_buys", json!({})).await["media_buys"][0]["status"],
        "canceled"
    );
    assert_eq!(
        call(&seller, "list_creatives", json!({})).await["creatives"],
        json!([])
    );
}

#[tokio::test]
async fn delivery_adds_up_and_a_share_of_the_budget_replaces_the_spend() {
    let seller = sandbox_on(&Database::in_memory());
    let id = call(&seller, "create_media_buy", new_buy(json!({}))).await["media_buy_id"].take();
    let totals = async || {
        let report = call(&seller, "get_media_buy_delivery", json!({})).await;
        ["impressions", "spend"]
            .map(|name| report["media_buy_deliveries"][0]["totals"][name].as_f64())
    };
    for _ in 0..2 {
        let spend = json!({"amount": 7.5, "currency": "USD"});
        run(
            &seller,
            "simulate_delivery",
            json!({"media_buy_id": id, "impressions": 1000, "reported_spend": spend}),
        )
        .await;
    }
    assert_eq!(totals().await, [Some(2000.0), Some(15.0)]);
    run(
        &seller,
        "simulate_budget_spend",
        json!({"media_buy_id": id, "spend_percentage": 50}),
    )
    .await;
    assert_eq!(totals().await, [Some(2000.0), Some(1250.0)]);
}
