//! `create_media_buy` with packages.

use adcp::{V3_0, V3_2};

use super::desk::{commitment, product};
use super::*;

const TOOL: &str = "create_media_buy";

fn reference(id: &str) -> Value {
    json!({"scope": "product", "format_option_id": id})
}

fn one_purchase() -> Value {
    commitment(&json!([{"product_id": "p1", "budget": 100}]))
}

#[tokio::test]
async fn packages_become_purchases_at_the_feeds_versions() {
    everywhere(async |visit| {
        visit.desk.papers().page_size = 1;
        let mut request = create(json!({
            "pricing_option_id": "auction", "bid_price": 3.5, "format_ids": [legacy_id("box-id")],
            "catalogs": [{"catalog_id": "c", "type": "product"}], "paused": false, "pacing": "even",
            "context": {"line": 1}, "ext": {"mine": 2}, "targeting_overlay": {"geo_countries": ["DE"]},
        }));
        let second = json!({"product_id": "p2", "pricing_option_id": "fixed", "budget": 300});
        request["packages"].as_array_mut().unwrap().push(second.clone());
        let members = json!({
            "po_number": "po", "ext": {"mine": 1}, "context": {"trace": 1},
        });
        let response = visit.ok(TOOL, with(request, members)).await;

        let lookup = json!({"account": account(), "criteria": {"product_ids": ["p1", "p2"]}, "max_results": 100, "cursor": "1"});
        assert_eq!(visit.desk.heard("list_products"), lookup);
        let first = json!({
            "product_id": "p1", "pricing_option_id": "auction", "budget": 100, "bidding": {"bid_amount": 3.5},
            "format_option_refs": [reference("box")], "catalog_ids": ["c"], "pacing": "even",
            "context": {"line": 1}, "ext": {"mine": 2}, "targeting_overlay": {"geo_countries": ["DE"]},
        });
        let expected = json!({
            "account": account(), "feed_version": "feed-1", "pricing_version": "prices-1",
            "purchases": [first, second], "start_time": START, "end_time": END,
            "purchase_order_ref": "po", "ext": {"mine": 1}, "context": {"trace": 1},
        });
        assert_eq!(visit.desk.heard("buy_products"), expected);
        assert_eq!(visit.desk.losses("buy_products"), [""; 0]);

        assert_eq!(visit.buy_status(&response), "active");
        assert_eq!(response["confirmed_at"], "2030-01-01T00:00:05Z");
        let packages = &response["packages"];
        assert_eq!(each(packages, "package_id"), json!(["pkg-0", "pkg-1"]));
        assert_eq!(each(packages, "budget"), json!([100, 300]));
        assert_eq!(packages[0]["context"], json!({"line": 1}));
        if visit.release != V3_2 {
            assert_eq!(packages[0]["bid_price"], 3.5);
            assert_eq!(packages[0]["format_ids"], json!([legacy_id("box-id")]));
        }
    })
    .await;
}

#[tokio::test]
async fn the_handler_gets_its_own_key_and_the_old_tools_name() {
    everywhere(async |visit| {
        let members = json!({"account": {"account_id": "a"}, "governance_context": "grant", "plan_id": "plan"});
        visit.ok(TOOL, with(create(json!({})), members)).await;
        visit.ok("update_media_buy", update(json!({"paused": true}))).await;
        let [bought, changed] = ["buy_products", "control_media_buy"].map(|tool| visit.desk.requests(tool).remove(0));
        assert_ne!(bought["idempotency_key"], KEY);
        assert_ne!(bought["idempotency_key"], changed["idempotency_key"]);
        assert_eq!((&bought["brand"], &bought["governance_context"]), (&brand(), &json!("grant")));
        for tool in ["list_products", "buy_products"] {
            let context = visit.desk.context(tool);
            assert_eq!((context.old_tool(), context.release()), (Some(TOOL), visit.release));
            assert_eq!(context.identity().unwrap().id(), "ann");
            let sent: Value = serde_json::from_slice(context.wire_request()).unwrap();
            assert_eq!(sent["idempotency_key"], KEY);
        }
    })
    .await;
}

#[tokio::test]
async fn what_a_purchase_cannot_say_is_refused() {
    everywhere(async |visit| {
        let creative = json!({"creative_id": "c", "name": "Ad", "format_id": legacy_id("box-id"), "assets": {}});
        let goal = json!({
            "kind": "metric", "metric": "clicks", "target": {"kind": "cost_per", "value": 1},
        });
        for (members, field) in [
            (json!({"creatives": [creative]}), "creatives"),
            (json!({"creative_assignments": [{"creative_id": "c"}]}), "creative_assignments"),
            (json!({"paused": true}), "paused"),
            (json!({"catalogs": [{"type": "product"}]}), "catalogs[0]"),
            (json!({"catalogs": [{"catalog_id": "c", "type": "product", "tags": ["sale"]}]}), "catalogs[0].tags"),
            (json!({"format_ids": [legacy_id("unknown")]}), "format_ids"),
            (json!({"bid_price": 9.99}), "bid_price"),
            (json!({"pricing_option_id": "auction", "bid_price": 0}), "bid_price"),
            (json!({"optimization_goals": [goal]}), "optimization_goals[0].target.kind"),
            (json!({"daily_cap": 1}), "daily_cap"),
        ] {
            visit.refuses(TOOL, create(members), &format!("packages[0].{field}")).await;
        }
        let contact = json!({"data_subject_contestation": {"email": "a@boots.example"}});
        for (members, field) in [
            (json!({"brand": {"domain": "tents.example"}}), "brand"),
            (json!({"brand": with(brand(), json!({"brand_id": "kids"}))}), "brand"),
            (json!({"brand": with(brand(), contact)}), "brand.data_subject_contestation"),
            (json!({"brand": with(brand(), json!({"industries": ["retail"]}))}), "brand.industries"),
            (json!({"brand": with(brand(), json!({"brand_kit_override": {"voice": "Dry"}}))}), "brand.brand_kit_override"),
            (json!({"io_acceptance": {"io_id": "io", "accepted_at": START, "signatory": "Ann"}}), "io_acceptance"),
            (json!({"plan_id": "plan"}), "plan_id"),
            (json!({"feed_version": "feed-0"}), "feed_version"),
        ] {
            // 3.0 has no such member, and its brand is closed.
            if visit.release != V3_0 || field != "brand.brand_kit_override" {
                visit.refuses(TOOL, with(create(json!({})), members), field).await;
            }
        }
        // None of that has used the key up.
        visit.ok(TOOL, create(json!({}))).await;
    })
    .await;
}

#[tokio::test]
async fn a_refusal_lists_every_fault_and_no_value() {
    everywhere(async |visit| {
        let request = with(
            create(json!({"paused": true})),
            json!({"plan_id": "secret-plan"}),
        );
        let error = visit.call(TOOL, request).await["adcp_error"].take();
        assert_eq!(
            each(&error["details"]["unsupported_fields"], "path"),
            json!(["/plan_id", "/packages/0/paused"])
        );
        assert_eq!(error["recovery"], "correctable");
        assert!(!error.to_string().contains("secret"));
    })
    .await;
}

#[tokio::test]
async fn a_bid_that_covers_a_fixed_price_is_dropped() {
    everywhere(async |visit| {
        visit.ok(TOOL, create(json!({"bid_price": 10}))).await;
        assert_eq!(
            visit.desk.heard("buy_products")["purchases"][0].get("bidding"),
            None
        );
        assert_eq!(visit.desk.losses("buy_products"), ["/packages/0/bid_price"]);
    })
    .await;
}

#[tokio::test]
async fn every_selector_becomes_references() {
    everywhere(async |visit| {
        let select = async |key: &str, members| {
            let request = with(create(members), json!({"idempotency_key": format!("{KEY}{key}")}));
            visit.ok(TOOL, request).await;
            visit.desk.heard("buy_products")["purchases"][0]["format_option_refs"].take()
        };
        let ids = |names: &[&str]| json!({"format_ids": Vec::from_iter(names.iter().map(|it| legacy_id(it)))});
        assert_eq!(select("a", ids(&["strip-id"])).await, json!([reference("strip")]));
        assert_eq!(visit.desk.losses("buy_products"), ["/packages/0/format_ids"]);
        let all = ids(&["strip-wide-id", "box-id", "strip-id"]);
        assert_eq!(select("b", all).await, json!([reference("box"), reference("strip")]));
        assert_eq!(visit.desk.losses("buy_products"), [""; 0]);
        if visit.release == V3_0 {
            return;
        }
        let direct = json!({"format_kind": "image", "params": {"width": 728, "height": 90}});
        assert_eq!(select("c", direct).await, json!([reference("strip")]));
        let own = json!({"format_option_refs": [reference("box")]});
        assert_eq!(select("d", with(own.clone(), ids(&["box-id"]))).await, json!([reference("box")]));
        let conflict = visit.fails(TOOL, create(with(own, ids(&["strip-id"])))).await;
        assert_eq!(conflict, ["CONFLICTING_SELECTORS", "packages[0].format_ids"]);
        visit.refuses(TOOL, create(json!({"format_kind": "image"})), "packages[0].format_kind").await;
    })
    .await;
}

#[tokio::test]
async fn a_product_is_missing_only_from_a_whole_and_steady_feed() {
    everywhere(async |visit| {
        let request = || create(json!({"product_id": "p9"}));
        assert_eq!(visit.fails(TOOL, request()).await, ["PRODUCT_NOT_FOUND", "packages[0].product_id"]);
        let page = |members| with(json!({"outcome": "listed", "products": [], "feed_version": "f", "cache_scope": "public"}), members);
        (visit.desk).says("list_products", page(json!({"incomplete": [{"scope": "products", "description": "Slow"}]})));
        assert_eq!(visit.fails(TOOL, request()).await[0], "SERVICE_UNAVAILABLE");
        visit.desk.says("list_products", page(json!({"next_cursor": "n"})));
        (visit.desk).says("list_products", page(json!({"feed_version": "g", "products": [product("p9")]})));
        assert_eq!(visit.fails(TOOL, request()).await[0], "SERVICE_UNAVAILABLE");
        assert_eq!(visit.desk.mutations(), 0);
    })
    .await;
}

#[tokio::test]
async fn a_feed_without_an_end_is_not_read_for_ever() {
    let desk = Desk::default();
    let page = json!({"outcome": "listed", "products": [], "feed_version": "f", "cache_scope": "public", "next_cursor": "n"});
    (0..1000).for_each(|_| desk.says("list_products", page.clone()));
    let visit = Visit::new(V3_2, Transport::Mcp, &desk, desk.seller()).await;
    assert_eq!(
        visit.fails(TOOL, create(json!({}))).await[0],
        "SERVICE_UNAVAILABLE"
    );
}

#[tokio::test]
async fn a_handlers_error_points_into_the_old_request() {
    everywhere(async |visit| {
        let request = create(json!({"pricing_option_id": "auction", "bid_price": 1, "format_ids": [legacy_id("box-id")]}));
        for (new, old) in [
            ("purchases[0].budget", "packages[0].budget"),
            ("/purchases/0/bidding/bid_amount", "packages[0].bid_price"),
            ("purchases[0].format_option_refs[0]", "packages[0].format_ids"),
            ("purchase_order_ref", "po_number"),
            ("pricing_version", ""),
        ] {
            let error = AdcpError::new("INVALID_REQUEST", "no").with_field(new);
            visit.desk.fails("buy_products", error.clone());
            visit.desk.says("buy_products", json!({"status": "failed", "errors": [error]}));
            for _ in 0..2 {
                assert_eq!(visit.fails(TOOL, request.clone()).await, ["INVALID_REQUEST", old]);
            }
        }
        let issue = json!({"pointer": "/purchases/0/budget", "keyword": "minimum", "message": "low"});
        let error = json!({"code": "VALIDATION_ERROR", "message": "no", "issues": [issue]});
        visit.desk.says("buy_products", json!({"status": "failed", "errors": [error]}));
        let error = visit.call(TOOL, request).await["adcp_error"].take();
        assert_eq!(error["issues"][0]["pointer"], "/packages/0/budget");
    })
    .await;
}

#[tokio::test]
async fn a_buy_without_a_confirmation_time_is_still_reported() {
    everywhere(async |visit| {
        for (status, time) in [
            ("active", json!("2030-01-01T00:00:00Z")),
            ("pending_start", Value::Null),
        ] {
            let mut answer = with(one_purchase(), json!({"media_buy_status": status}));
            answer.as_object_mut().unwrap().remove("confirmed_at");
            visit.desk.says("buy_products", answer);
            assert_eq!(
                visit.ok(TOOL, create(json!({}))).await["confirmed_at"],
                time
            );
        }
    })
    .await;
}

#[tokio::test]
async fn only_a_buyer_that_can_see_an_actions_tool_is_told_of_every_action() {
    everywhere(async |visit| {
        let action = |name, task| json!({"action": name, "task": task, "mode": "self_serve"});
        let actions = [
            action("pause", "control_media_buy"),
            action("extend_flight", "refine_proposals"),
        ];
        (visit.desk).says(
            "buy_products",
            with(one_purchase(), json!({"available_actions": actions})),
        );
        let response = visit.ok(TOOL, create(json!({}))).await;
        let expected = match visit.release.name() {
            "3.0" => json!([]),
            "3.1" => json!(["pause"]),
            _ => json!(["pause", "extend_flight"]),
        };
        assert_eq!(each(&response["available_actions"], "action"), expected);
    })
    .await;
}

#[tokio::test]
async fn a_failure_after_the_handler_is_marked() {
    everywhere(async |visit| {
        (visit.desk).says(
            "buy_products",
            with(one_purchase(), json!({"confirmed_at": "soon"})),
        );
        let error = visit.call(TOOL, create(json!({}))).await["adcp_error"].take();
        assert_eq!(
            (&error["recovery"], error.get("field")),
            (&json!("terminal"), None)
        );
        assert_eq!(error["details"]["handler_completed"], true);
    })
    .await;
}

#[tokio::test]
async fn a_total_beside_packages_is_a_limit_only_where_the_buyer_meant_one() {
    everywhere(async |visit| {
        let total = json!({"amount": 100, "currency": "USD"});
        visit
            .ok(
                TOOL,
                with(create(json!({})), json!({"total_budget": total})),
            )
            .await;
        let is_limit = visit.release == V3_2;
        assert_eq!(
            visit.desk.heard("buy_products").get("total_budget"),
            is_limit.then_some(&total)
        );
        let lost = Vec::from_iter((!is_limit).then_some("/total_budget"));
        assert_eq!(visit.desk.losses("buy_products"), lost);
    })
    .await;
}

#[tokio::test]
async fn a_blank_reference_is_none() {
    everywhere(async |visit| {
        let blanks = json!({"po_number": "", "plan_id": "", "agency_estimate_number": ""});
        visit
            .ok(TOOL, with(create(json!({})), blanks.clone()))
            .await;
        visit.ok("get_products", brief(json!({}))).await;
        visit
            .ok(
                TOOL,
                with(
                    with(accept("d1"), blanks),
                    json!({"idempotency_key": KEY.repeat(2)}),
                ),
            )
            .await;
        for tool in ["buy_products", "accept_proposal"] {
            assert_eq!(visit.desk.heard(tool).get("purchase_order_ref"), None);
        }
    })
    .await;
}
