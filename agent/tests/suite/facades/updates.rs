//! `update_media_buy`.

use adcp::{V3_0, V3_2};

use super::*;

const TOOL: &str = "update_media_buy";

#[tokio::test]
async fn an_update_becomes_a_control_at_the_current_revision() {
    everywhere(async |visit| {
        let package = json!({
            "package_id": "pkg-0", "budget": 50, "bid_price": 4, "context": {"line": 1},
            "catalogs": [{"catalog_id": "c", "type": "product"}],
        });
        let response = visit.ok(TOOL, update(json!({"paused": true, "packages": [package]}))).await;
        assert_eq!(visit.desk.heard("get_media_buys"), json!({"account": account(), "media_buy_ids": ["buy-1"]}));
        let expected = json!({
            "account": account(), "media_buy_id": "buy-1", "revision": 7, "paused": true,
            "packages": [{"package_id": "pkg-0", "budget": 50, "bidding": {"bid_amount": 4}, "catalog_ids": ["c"]}],
        });
        assert_eq!(visit.desk.heard("control_media_buy"), expected);
        assert_eq!(visit.desk.losses("control_media_buy"), ["/packages/0/context"]);
        assert_eq!((visit.buy_status(&response), &response["revision"]), (&json!("paused"), &json!(8)));
        assert_eq!(response.get("affected_packages"), None);
    })
    .await;
}

#[tokio::test]
async fn the_buyers_own_revision_is_never_replaced() {
    everywhere(async |visit| {
        let stale = visit
            .fails(TOOL, update(json!({"paused": true, "revision": 6})))
            .await;
        assert_eq!(stale, ["CONFLICT", "revision"]);
        visit
            .ok(TOOL, update(json!({"paused": true, "revision": 7})))
            .await;
        assert_eq!(visit.desk.requests("get_media_buys").len(), 0);
    })
    .await;
}

#[tokio::test]
async fn an_older_overlay_still_replaces_the_whole() {
    everywhere(async |visit| {
        let package =
            json!({"package_id": "pkg-0", "targeting_overlay": {"geo_countries": ["DE"]}});
        visit.ok(TOOL, update(json!({"packages": [package]}))).await;
        let overlay =
            visit.desk.heard("control_media_buy")["packages"][0]["targeting_overlay"].take();
        assert_eq!(overlay["geo_countries"], json!(["DE"]));
        assert_eq!(
            overlay.get("language"),
            (visit.release != V3_2).then_some(&Value::Null)
        );
    })
    .await;
}

#[tokio::test]
async fn what_needs_a_second_tool_is_refused() {
    everywhere(async |visit| {
        let package = |members| json!({"packages": [with(json!({"package_id": "pkg-0", "paused": true}), members)]});
        let creative = json!({"creative_id": "c", "name": "Ad", "format_id": legacy_id("box-id"), "assets": {}});
        for (members, field) in [
            (json!({"start_time": START}), "start_time"),
            (json!({"end_time": END}), "end_time"),
            (json!({"new_packages": create(json!({}))["packages"]}), "new_packages"),
            (json!({"invoice_recipient": {"legal_name": "Boots"}}), "invoice_recipient"),
            (package(json!({"end_time": END})), "packages[0].end_time"),
            (package(json!({"creative_assignments": []})), "packages[0].creative_assignments"),
        ] {
            visit.refuses(TOOL, update(with(members, json!({"paused": true}))), field).await;
        }
        // In 3.0 the conversion has refused it already, since there it adds and later it replaces.
        let refusal = visit.fails(TOOL, update(package(json!({"creatives": [creative]})))).await;
        let code = if visit.release == V3_0 { "VERSION_UNSUPPORTED" } else { "UNSUPPORTED_FEATURE" };
        assert_eq!(refusal, [code, "packages[0].creatives"]);
        let members = with(package(json!({})), json!({"canceled": true}));
        assert_eq!(visit.fails(TOOL, update(members)).await[0], "UNSUPPORTED_FEATURE");
        assert_eq!(visit.desk.mutations(), 0);
    })
    .await;
}

#[tokio::test]
async fn a_revision_is_never_made_up() {
    everywhere(async |visit| {
        let request = update(json!({"paused": true, "media_buy_id": "buy-9"}));
        assert_eq!(
            visit.fails(TOOL, request).await,
            ["MEDIA_BUY_NOT_FOUND", "media_buy_id"]
        );
    })
    .await;
    everywhere_with(Desk::direct_seller, async |visit| {
        visit
            .refuses(TOOL, update(json!({"paused": true})), "revision")
            .await;
    })
    .await;
}

#[tokio::test]
async fn a_refusal_names_a_place_that_the_buyer_sent() {
    everywhere(async |visit| {
        let error = visit.call(TOOL, update(json!({}))).await["adcp_error"].take();
        assert_eq!(
            (&error["code"], error.get("field")),
            (&json!("UNSUPPORTED_FEATURE"), None)
        );
        assert_eq!(
            each(&error["details"]["unsupported_fields"], "path"),
            json!([""])
        );
        let idle = json!({"packages": [{"package_id": "pkg-0", "ext": {"mine": 1}}]});
        visit.refuses(TOOL, update(idle), "packages[0]").await;
        let brand = with(brand(), json!({"industries": ["retail"]}));
        let members = json!({"paused": true, "account": with(account(), json!({"brand": brand}))});
        visit
            .refuses(TOOL, update(members), "account.brand.industries")
            .await;
    })
    .await;
}

#[tokio::test]
async fn a_cancellation_is_not_held_up_by_what_changes_nothing() {
    everywhere(async |visit| {
        let cancel = json!({"canceled": true, "paused": false, "cancellation_reason": ""});
        visit.ok(TOOL, update(cancel.clone())).await;
        let expected =
            json!({"account": account(), "media_buy_id": "buy-1", "revision": 7, "canceled": true});
        assert_eq!(visit.desk.heard("control_media_buy"), expected);
        assert_eq!(visit.desk.losses("control_media_buy"), ["/paused"]);

        let package = with(cancel, json!({"package_id": "pkg-0", "paused": true}));
        visit
            .ok(
                TOOL,
                update(json!({"packages": [package], "idempotency_key": KEY.repeat(2)})),
            )
            .await;
        let expected = json!([{"package_id": "pkg-0", "canceled": true}]);
        assert_eq!(visit.desk.heard("control_media_buy")["packages"], expected);
    })
    .await;
}
