//! What its tools do, and what they refuse.

use super::*;

#[tokio::test]
async fn a_buy_goes_through_its_life() {
    let seller = shop().build().unwrap();
    let later = json!({"start_time": "2035-01-01T00:00:00Z"});
    let buy = call(&seller, "create_media_buy", new_buy(later)).await;
    assert_eq!(buy["media_buy_status"], "pending_creatives", "{buy}");
    let (id, package_id) = (&buy["media_buy_id"], &buy["packages"][0]["package_id"]);
    let assign = |package_id| json!({"creative_id": "boots-summer", "package_id": package_id});
    let assignments = json!({"assignments": [assign(package_id.clone()), assign("none".into())]});
    let row = call(&seller, "sync_creatives", with(creatives(), assignments)).await["creatives"][0]
        .take();
    assert_eq!(row["assigned_to"], json!([package_id]), "{row}");
    assert!(row["assignment_errors"]["none"].is_string());

    let budget = |budget| json!({"packages": [{"package_id": package_id, "budget": budget}]});
    for (change, expected) in [
        (with(budget(3000), json!({"revision": 2})), "pending_start"),
        (json!({"paused": true, "revision": 2}), "CONFLICT"),
        (budget(0), "BUDGET_TOO_LOW"),
        (
            json!({"packages": [{"package_id": "none"}]}),
            "PACKAGE_NOT_FOUND",
        ),
        (json!({"daily_budget_cap": 5}), "UNSUPPORTED_FEATURE"),
        (
            json!({"end_time": "2034-01-01T00:00:00Z"}),
            "INVALID_REQUEST",
        ),
        (
            json!({"paused": true, "account": {"account_id": "other"}}),
            "MEDIA_BUY_NOT_FOUND",
        ),
        (json!({"paused": true}), "paused"),
        (json!({"paused": false}), "pending_start"),
        (json!({"canceled": true}), "canceled"),
        (json!({"paused": false}), "INVALID_STATE"),
        (json!({"canceled": true}), "NOT_CANCELLABLE"),
    ] {
        let reply = call(
            &seller,
            "update_media_buy",
            with(change, json!({"media_buy_id": id})),
        )
        .await;
        assert_eq!(
            reply.get("media_buy_status").unwrap_or(code(&reply)),
            expected,
            "{reply}"
        );
    }
    let kept = call(&seller, "get_media_buys", json!({})).await["media_buys"][0].take();
    assert_eq!(
        (kept["total_budget"].as_f64(), &kept["revision"]),
        (Some(3000.0), &json!(6))
    );
}

#[tokio::test]
async fn an_update_cannot_pass_by_the_approval() {
    let seller = shop().build().unwrap();
    let package =
        json!({"product_id": "gear-reviews", "pricing_option_id": "cpm-usd", "budget": 10});
    let buy = call(
        &seller,
        "create_media_buy",
        new_buy(json!({"packages": [package]})),
    )
    .await;
    let raised = json!([{"package_id": buy["packages"][0]["package_id"], "budget": 10001}]);
    let update = json!({"media_buy_id": buy["media_buy_id"], "packages": raised});
    assert_eq!(
        code(&call(&seller, "update_media_buy", update).await),
        "BUDGET_EXCEEDED"
    );
}

#[tokio::test]
async fn a_refused_buy_or_a_rehearsal_leaves_nothing() {
    let seller = shop().build().unwrap();
    let package =
        |members| json!({"packages": [with(value(&buy())["packages"][0].take(), members)]});
    let terms = json!({"billing_measurement": {"vendor": {"domain": "count.example"}, "max_variance_percent": 1}});
    for (members, expected) in [
        (
            json!({"start_time": "2020-01-01T00:00:00Z"}),
            "INVALID_REQUEST",
        ),
        (
            json!({"start_time": "2040-01-01T00:00:00Z"}),
            "INVALID_REQUEST",
        ),
        (
            package(json!({"format_kind": "image"})),
            "UNSUPPORTED_FEATURE",
        ),
        (
            package(json!({"measurement_terms": terms})),
            "TERMS_REJECTED",
        ),
    ] {
        let reply = call(&seller, "create_media_buy", new_buy(members)).await;
        assert_eq!(code(&reply), expected, "{reply}");
    }
    let rehearsed = call(
        &seller,
        "sync_creatives",
        with(creatives(), json!({"dry_run": true})),
    )
    .await;
    assert_eq!(rehearsed["creatives"][0]["action"], "created");
    for (tool, list) in [
        ("get_media_buys", "media_buys"),
        ("list_creatives", "creatives"),
        ("list_accounts", "accounts"),
    ] {
        assert_eq!(call(&seller, tool, json!({})).await[list], json!([]));
        let odd = json!({"pagination": {"cursor": "\u{0}"}});
        assert_eq!(code(&call(&seller, tool, odd).await), "INVALID_REQUEST");
    }
}

fn subscriber(event_type: &str) -> Value {
    let config = json!({"subscriber_id": "s", "url": "https://buyer.example/", "event_types": [event_type], "active": false});
    json!({"brand": {"domain": "boots.example"}, "operator": "agency.example", "billing": "operator", "notification_configs": [config]})
}

#[tokio::test]
async fn an_account_keeps_its_paused_subscribers() {
    let seller = shop().build().unwrap();
    let mut active = subscriber("creative.purged");
    active["notification_configs"][0]["active"] = true.into();
    for (entry, action) in [
        (subscriber("creative.purged"), "created"),
        (subscriber("creative.purged"), "unchanged"),
        (subscriber("product.priced"), "updated"),
        (active, "failed"),
    ] {
        let reply = call(&seller, "sync_accounts", json!({"accounts": [entry]})).await;
        assert_eq!(reply["accounts"][0]["action"], action, "{reply}");
    }
    let kept = call(&seller, "list_accounts", json!({})).await["accounts"][0].take();
    assert_eq!(
        kept["notification_configs"],
        subscriber("product.priced")["notification_configs"]
    );
}

#[tokio::test]
async fn a_3_1_subscription_to_a_buys_events_is_the_buyers_fault_and_not_the_versions() {
    let seller = shop().build().unwrap();
    let sync = async |entries: Value| {
        call(
            &seller,
            "sync_accounts",
            json!({"adcp_version": "3.1", "accounts": entries}),
        )
        .await
    };
    let row = sync(json!([subscriber("final")])).await["accounts"][0].take();
    let found = [
        &row["action"],
        &row["errors"][0]["code"],
        &row["errors"][0]["field"],
    ];
    assert_eq!(
        found,
        [
            "failed",
            "INVALID_REQUEST",
            "notification_configs[0].event_types[0]"
        ]
    );

    let mixed = sync(json!([subscriber("creative.purged"), subscriber("final")])).await;
    let found = [code(&mixed), &mixed["adcp_error"]["field"]];
    assert_eq!(
        found,
        [
            "INVALID_REQUEST",
            "accounts[1].notification_configs[0].event_types[0]"
        ]
    );
    assert_eq!(
        call(&seller, "list_accounts", json!({})).await["accounts"],
        json!([])
    );
}

#[tokio::test]
async fn a_buy_keeps_its_daily_caps() {
    let seller = shop().build().unwrap();
    let mut request = new_buy(json!({"daily_budget_cap": 90, "budget_cap_timezone": "UTC"}));
    request["packages"][0]["daily_budget_cap"] = json!(40);
    let confirmed = call(&seller, "create_media_buy", request).await;
    let listed = call(&seller, "get_media_buys", json!({})).await["media_buys"][0].take();
    for buy in [confirmed, listed] {
        let caps = [
            "/daily_budget_cap",
            "/budget_cap_timezone",
            "/packages/0/daily_budget_cap",
        ];
        assert_eq!(
            json!(caps.map(|cap| buy.pointer(cap))),
            json!([90, "UTC", 40]),
            "{buy}"
        );
    }
}
