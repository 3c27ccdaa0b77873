//! The rules of projection.

use adcp::{Direction, V3_0, V3_1, V3_2};
use serde_json::json;

use crate::support::case::{document, message, request, response};
use crate::support::samples::*;

#[test]
fn new_member_is_dropped_through_references_arms_and_arrays() {
    let key = json!({"brand": {"domain": "boots.test", "countries": ["NO"]}, "operator": "agency.test", "currency": "NOK"});
    request(
        "get_products",
        V3_2,
        json!({"buying_mode": "wholesale", "account": key}),
    )
    .to(V3_1)
    .has(
        "/account",
        json!({"brand": {"domain": "boots.test"}, "operator": "agency.test"}),
    )
    .loses(&[
        "/account/brand/countries field_unavailable",
        "/account/currency field_unavailable",
    ]);
    response("get_products", V3_2, catalogue(json!([product(json!({"format_ids": [with(format_id("a"), json!({"width": 1, "height": 1, "pixel_ratio": 1}))]}))])))
        .to(V3_1)
        .loses(&["/products/0/format_ids/0/pixel_ratio field_unavailable"]);
}

#[test]
fn new_member_stays_if_the_older_map_accepts_it() {
    let features = json!({"seller_optimized_budget": true, "bidding_policy": {"package": {"fixed": {"modes": ["max_bid"]}}}});
    response(
        "get_adcp_capabilities",
        V3_2,
        capabilities(json!({"features": features})),
    )
    .to(V3_1)
    .has(
        "/media_buy/features",
        json!({"seller_optimized_budget": true}),
    )
    .loses(&["/media_buy/features/bidding_policy field_unavailable"]);
}

#[test]
fn new_value_is_dropped_from_a_list_or_an_optional_member() {
    let metrics = reporting(&["quartile_25", "clicks"]);
    response(
        "get_products",
        V3_2,
        catalogue(json!([product(json!({"reporting_capabilities": metrics}))])),
    )
    .to(V3_1)
    .has(
        "/products/0/reporting_capabilities/available_metrics",
        json!(["clicks"]),
    )
    .loses(&["/products/0/reporting_capabilities/available_metrics/0 enum_unavailable"]);
    document("core/assets/vast-asset.json", V3_2, json!({"asset_type": "vast", "delivery_type": "inline", "content": "<VAST/>", "vast_version": "4.3"}))
        .to(V3_1)
        .loses(&["/vast_version enum_unavailable"]);
}

#[test]
fn new_value_is_refused_in_a_required_member() {
    response(
        "get_task_status",
        V3_2,
        without(task("buy_products", json!({})), "result"),
    )
    .to(V3_1)
    .is_refused_at("/task_type");

    let listed = with(
        task("buy_products", json!({})),
        json!({"domain": "media-buy"}),
    );
    let tasks = json!({"status": "completed", "query_summary": {}, "pagination": {"has_more": false}, "tasks": [without(listed, "result")]});
    response("list_tasks", V3_2, tasks)
        .to(V3_1)
        .loses(&["/tasks/0 unrepresentable_in_target"]);
}

#[test]
fn new_null_is_dropped_from_a_response() {
    response("create_media_buy", V3_1, bought(json!({"status": "completed", "media_buy_status": "pending_start", "confirmed_at": null})))
        .to(V3_0)
        .lacks("/confirmed_at")
        .loses(&["/confirmed_at null_unavailable"]);
}

#[test]
fn new_null_refuses_a_clear_under_every_policy() {
    let cleared = |package| {
        request(
            "update_media_buy",
            V3_2,
            update(json!({"packages": [package]})),
        )
        .dropping()
        .to(V3_1)
    };
    cleared(json!({"package_id": "pk-1", "budget": null})).is_refused_at("/packages/0/budget");
    cleared(json!({"package_id": "pk-1", "daily_budget_cap": null}))
        .is_refused_at("/packages/0/daily_budget_cap");
    request(
        "create_media_buy",
        V3_2,
        buy_of(json!({"targeting_overlay": {"language": null}})),
    )
    .dropping()
    .to(V3_1)
    .is_refused_at("/packages/0/targeting_overlay/language");
}

#[test]
fn capability_flag_coarsens_a_capability_to_what_it_declares() {
    let examples = [
        (
            json!({"supported": false, "supported_languages": ["nb"]}),
            false,
        ),
        (json!({"supported": true}), true),
        (json!({"supported_languages": ["nb"]}), true),
        (
            json!({"supported_languages": [], "ext": {"beta": true}}),
            false,
        ),
        (json!({}), false),
    ];
    for (language, expected) in examples {
        response(
            "get_adcp_capabilities",
            V3_2,
            capabilities(json!({"execution": {"targeting": {"language": language}}})),
        )
        .to(V3_1)
        .has("/media_buy/execution/targeting/language", expected.into())
        .loses(&["/media_buy/execution/targeting/language coarsened_to_boolean"]);
    }
}

#[test]
fn invalid_after_loss_omits_the_nearest_optional_part_of_a_response() {
    let config = |events| json!({"subscriber_id": "ops", "url": "https://hooks.test/", "event_types": events});
    let configs = [
        config(json!(["indicators.changed"])),
        config(json!(["creative.purged"])),
    ];
    let account = json!({"account_id": "acct-7", "name": "Boots", "status": "active", "notification_configs": configs});
    response(
        "list_accounts",
        V3_2,
        json!({"status": "completed", "accounts": [account]}),
    )
    .to(V3_1)
    .has("/accounts/0/notification_configs", json!([configs[1]]))
    .loses(&[
        "/accounts/0/notification_configs/0/event_types/0 enum_unavailable",
        "/accounts/0/notification_configs/0 unrepresentable_in_target",
    ]);
}

#[test]
fn invalid_after_loss_omits_only_the_items_that_a_loss_makes_equal() {
    let action = |package| json!({"action": "pause", "mode": "self_serve", "applicable_package_ids": [package]});
    response(
        "update_media_buy",
        V3_2,
        bought(
            json!({"status": "completed", "available_actions": [action("pk-1"), action("pk-2")]}),
        ),
    )
    .dropping()
    .to(V3_1)
    .has(
        "/available_actions",
        json!([{"action": "pause", "mode": "self_serve"}]),
    );
}

#[test]
fn invalid_after_loss_fails_a_request_and_a_response_with_nothing_optional_on_the_way() {
    request(
        "get_products",
        V3_2,
        json!({"buying_mode": "wholesale", "filters": {"required_metrics": ["quartile_75"]}}),
    )
    .dropping()
    .to(V3_1)
    .is_refused_at("/filters/required_metrics");
    document(
        "core/product.json",
        V3_2,
        product(json!({"pricing_options": [revenue_share()]})),
    )
    .to(V3_1)
    .is_refused_at("/pricing_options");
}

#[test]
fn invalid_in_target_fails_rather_than_omit_what_was_never_valid_in_the_target() {
    let row = delivery_row(&[], json!({"totals": {"clicks": 3}, "pacing_index": 1}));
    let report = delivery(json!({"currency": "EUR", "media_buy_deliveries": [row]}));
    response("get_media_buy_delivery", V3_2, report.clone())
        .to(V3_1)
        .is_refused_at("/media_buy_deliveries/0/totals/spend");

    let unchecked = adcp::Conversion::new(
        adcp::Subject::response("get_media_buy_delivery"),
        V3_2,
        V3_1,
    )
    .require_valid_target(false);
    assert_eq!(
        unchecked.run_value(&report).unwrap().value["media_buy_deliveries"][0]["totals"],
        json!({"clicks": 3})
    );
}

#[test]
fn matching_arm_never_turns_a_queued_task_into_a_failure() {
    let queued = json!({"status": "submitted", "task_id": "task-3", "errors": errors()});
    response("sync_audiences", V3_1, queued.clone())
        .to(V3_0)
        .is_refused_at("");
    message("sync_audiences", Direction::Submitted, V3_1, queued)
        .to(V3_0)
        .is_refused_at("");
}

#[test]
fn matching_arm_takes_the_closest_arm_of_an_invalid_payload() {
    response(
        "update_media_buy",
        V3_2,
        json!({"status": "completed", "media_buy_id": "buy-12", "pacing": "even"}),
    )
    .invalid()
    .to(V3_1)
    .has("/media_buy_id", json!("buy-12"))
    .lacks("/revision")
    .loses(&["/pacing field_unavailable"]);
}

#[test]
fn new_arm_omits_an_arm_with_no_counterpart() {
    let products = [
        product(json!({"pricing_options": [revenue_share(), cpm()]})),
        product(json!({"pricing_options": [revenue_share()]})),
    ];
    response("get_products", V3_2, catalogue(json!(products)))
        .to(V3_1)
        .has("/products", json!([product(json!({}))]))
        .loses(&[
            "/products/0/pricing_options/0 unrepresentable_in_target",
            "/products/1/pricing_options/0 unrepresentable_in_target",
            "/products/1 unrepresentable_in_target",
        ]);
}

#[test]
fn new_arm_reports_the_losses_that_follow_a_refusal_in_what_it_omits() {
    let members = json!({"pricing_options": [revenue_share()], "reporting_capabilities": reporting(&["spend", "quartile_25"])});
    response("get_products", V3_2, catalogue(json!([product(members)])))
        .to(V3_1)
        .loses(&[
            "/products/0/pricing_options/0 unrepresentable_in_target",
            "/products/0/reporting_capabilities/available_metrics/1 enum_unavailable",
            "/products/0 unrepresentable_in_target",
        ]);
}

#[test]
fn a_request_stops_at_its_first_failure() {
    let packages = json!([
        {"package_id": "pk-1", "budget": null},
        {"package_id": "pk-2", "daily_budget_cap": 40},
    ]);
    let outcome = request(
        "update_media_buy",
        V3_2,
        update(json!({"packages": packages})),
    )
    .to(V3_1);
    outcome.is_refused_at("/packages/0/budget");
    assert_eq!(outcome.error().losses(), []);
}

#[test]
fn new_arm_fails_a_request() {
    let image =
        json!({"asset_type": "image", "url": "https://cdn.test/a.png", "width": 2, "height": 2});
    request(
        "sync_creatives",
        V3_1,
        mutation(json!({"creatives": [creative(json!({"assets": {"slides": [image, image]}}))]})),
    )
    .dropping()
    .to(V3_0)
    .is_refused_at("/creatives/0/assets/slides");
}

#[test]
fn opaque_members_do_not_include_map_keys_of_the_same_name() {
    let bag = json!({"focal_point": [0, 1], "daily_budget_cap": null});
    let image = json!({"asset_type": "image", "url": "https://cdn.test/a.png", "width": 2, "height": 2, "focal_point": [0, 1]});
    let creatives = [creative(
        json!({"assets": {"context": image, "ext": image}}),
    )];
    request(
        "sync_creatives",
        V3_2,
        mutation(json!({"creatives": creatives, "context": bag, "ext": bag})),
    )
    .to(V3_0)
    .has("/context", bag.clone())
    .has("/ext", bag)
    .loses(&[
        "/creatives/0/assets/context/focal_point field_unavailable",
        "/creatives/0/assets/ext/focal_point field_unavailable",
    ]);
}

#[test]
fn an_unknown_member_is_never_dropped_to_fit_a_closed_target() {
    request("list_property_lists", V3_1, json!({"house_style": 1}))
        .dropping()
        .to(V3_0)
        .is_refused_at("/house_style");
}

#[test]
fn an_invalid_product_is_not_repaired_and_does_not_stop_the_others_from_converting() {
    let products = [
        product(json!({"name": 5})),
        product(json!({"pricing_options": [revenue_share()]})),
    ];
    let outcome = response("get_products", V3_2, catalogue(json!(products)))
        .invalid()
        .to(V3_1);
    outcome.has("/products", json!([products[0]]));
    assert_eq!(
        outcome.report().source_problems()[0].to_string(),
        "/products/0/name: must be a string"
    );
}
