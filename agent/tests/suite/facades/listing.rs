//! `get_products` by `list_products`.

use std::time::{Duration, Instant};

use adcp::{V3_0, V3_2};

use super::desk::product;
use super::*;

#[tokio::test]
async fn a_wholesale_request_becomes_a_listing() {
    everywhere(async |visit| {
        let list = json!({"agent_url": "https://lists.example/", "list_id": "l"});
        let request = wholesale(json!({
            "account": account(), "brand": with(brand(), json!({"industries": ["retail"]})),
            "filters": {"delivery_type": "guaranteed", "countries": ["DE"]}, "property_list": list,
            "catalog": {"catalog_id": "c", "type": "product", "name": "Boots"},
            "required_policies": ["kids"], "fields": ["name"], "pagination": {"max_results": 2},
            "context": {"trace": 1}, "ext": {"mine": 1}, "promoted_offering": "Boots",
        }));
        let response = visit.ok("get_products", request).await;
        let expected = json!({
            "account": account(), "max_results": 2, "context": {"trace": 1},
            "criteria": {
                "offer_filters": {"delivery_type": "guaranteed", "countries": ["DE"], "property_list": list},
                "catalog": {"catalog_id": "c", "type": "product"}, "policy_ids": ["kids"],
            },
        });
        assert_eq!(visit.desk.heard("list_products"), expected);
        let lost = ["/brand/industries", "/catalog/name", "/ext", "/fields", "/promoted_offering"];
        assert_eq!(visit.desk.losses("list_products"), lost);
        assert_eq!(each(&response["products"], "product_id"), json!(["p1", "p2"]));
        assert_eq!(response["context"], json!({"trace": 1}));
        assert_eq!(response["property_list_applied"], true);
        // No product says that it was matched.
        assert_eq!(response.get("catalog_applied"), None);
        assert_eq!(response.get("incomplete"), None);
        if visit.release != V3_2 {
            let ids = ["box-id", "strip-id", "strip-wide-id"].map(legacy_id);
            assert_eq!(response["products"][0]["format_ids"], json!(ids));
        }
    })
    .await;
}

#[tokio::test]
async fn the_feed_keeps_its_pages_and_versions() {
    everywhere(async |visit| {
        visit.desk.papers().products = (0..51).map(|id| product(&format!("p{id}"))).collect();
        let first = visit
            .ok(
                "get_products",
                wholesale(json!({"required_policies": [], "filters": {}})),
            )
            .await;
        assert_eq!(
            visit.desk.heard("list_products"),
            json!({"max_results": 50})
        );
        assert_eq!(
            first["pagination"],
            json!({"has_more": true, "cursor": "50"})
        );
        let last = visit
            .ok(
                "get_products",
                wholesale(json!({"pagination": {"cursor": "50"}})),
            )
            .await;
        assert_eq!(each(&last["products"], "product_id"), json!(["p50"]));
        assert_eq!(last["pagination"], json!({"has_more": false}));
        if visit.release == V3_0 {
            return;
        }
        assert_eq!(
            [&last["wholesale_feed_version"], &last["pricing_version"]],
            ["feed-1", "prices-1"]
        );
        let probe =
            json!({"if_wholesale_feed_version": "feed-1", "if_pricing_version": "prices-1"});
        let same = visit.ok("get_products", wholesale(probe)).await;
        assert_eq!(
            (&same["unchanged"], same.get("products")),
            (&json!(true), None)
        );
        assert_eq!(
            visit.desk.heard("list_products")["if_pricing_version"],
            "prices-1"
        );
    })
    .await;
}

#[tokio::test]
async fn a_partial_listing_says_so() {
    everywhere(async |visit| {
        let mut odd = product("odd");
        // The old form of this model needs a threshold.
        odd["pricing_options"][1] = json!({"pricing_option_id": "v", "pricing_model": "cpv", "currency": "USD", "parameters": {}});
        visit.desk.papers().products = vec![json!({"product_id": "bare", "name": "Bare"}), odd];
        let response = visit.ok("get_products", wholesale(json!({}))).await;
        assert_eq!(each(&response["products"], "product_id"), json!(["odd"]));
        assert_eq!(each(&response["products"][0]["pricing_options"], "pricing_option_id"), json!(["fixed"]));
        assert_eq!(each(&response["incomplete"], "scope"), json!(["products", "pricing"]));

        let page = json!({
            "outcome": "listed", "products": [product("p1")], "feed_version": "f", "cache_scope": "public",
            "incomplete": [{"scope": "wholesale_feed", "description": "Slow"}],
        });
        visit.desk.says("list_products", page);
        let response = visit.ok("get_products", wholesale(json!({}))).await;
        assert_eq!(each(&response["incomplete"], "description"), json!(["Slow"]));
    })
    .await;
}

#[tokio::test]
async fn a_configured_product_gets_the_flags_that_its_old_form_needs() {
    everywhere(async |visit| {
        let support = json!({"overlay_support": {"property_list": true}, "catalog_match": {"submitted_count": 3}});
        visit.desk.papers().products = vec![with(product("p1"), support)];
        let request = wholesale(json!({"brand": brand(), "catalog": {"catalog_id": "c", "type": "product"}}));
        let response = visit.ok("get_products", request).await;
        assert_eq!(response["products"][0]["property_targeting_allowed"], true);
        assert_eq!(response["catalog_applied"], true);
    })
    .await;
}

#[tokio::test]
async fn a_filter_by_legacy_id_is_applied_across_pages() {
    everywhere(async |visit| {
        let mut boxed = product("boxed");
        boxed["format_options"].as_array_mut().unwrap().pop();
        visit.desk.papers().products = vec![boxed.clone(), boxed.clone(), boxed, product("both")];
        visit.desk.papers().page_size = 2;
        let filtered = |name| wholesale(json!({"filters": {"format_ids": [legacy_id(name)]}}));
        let response = visit.ok("get_products", filtered("strip-id")).await;
        assert_eq!(each(&response["products"], "product_id"), json!(["both"]));
        assert_eq!(response.get("incomplete"), None);
        let response = visit.ok("get_products", filtered("unknown")).await;
        assert_eq!(
            (&response["products"], &response["pagination"]["has_more"]),
            (&json!([]), &json!(false))
        );
    })
    .await;
}

#[tokio::test]
async fn what_a_listing_cannot_say_is_refused() {
    everywhere(async |visit| {
        for (members, field) in [
            (json!({"filters": {"keywords": [{"keyword": "boots"}]}}), "filters.keywords"),
            (json!({"filters": {"mine": true}}), "filters.mine"),
            (json!({"filters": {"required_vendor_metrics": [{"vendor": {"domain": "v.example", "industries": []}}]}}), "filters.required_vendor_metrics[0].vendor.industries"),
            (json!({"brand": brand(), "catalog": {"type": "product", "items": [{"id": 1}]}}), "catalog"),
            (json!({"brand": brand(), "catalog": {"catalog_id": "c", "type": "product", "url": "https://a.example/"}}), "catalog.url"),
            (json!({"account": account(), "brand": {"domain": "tents.example"}}), "brand"),
            (json!({"brief": "Hikers"}), "brief"),
        ] {
            visit.refuses("get_products", wholesale(members), field).await;
        }
        assert_eq!(visit.desk.requests("list_products").len(), 0);
    })
    .await;
}

#[tokio::test]
async fn a_listings_error_points_into_the_old_request() {
    everywhere(async |visit| {
        for (new, old) in [
            ("criteria.offer_filters.channels[0]", "filters.channels[0]"),
            ("/cursor", "pagination.cursor"),
            ("account", "account"),
        ] {
            (visit.desk).fails(
                "list_products",
                AdcpError::new("INVALID_REQUEST", "no").with_field(new),
            );
            assert_eq!(
                visit.fails("get_products", wholesale(json!({}))).await,
                ["INVALID_REQUEST", old]
            );
        }
    })
    .await;
}

#[tokio::test]
async fn a_brief_that_cannot_be_proposed_on_reaches_the_listing() {
    let check = async |visit: &Visit, request: Value| {
        let budget = json!({"time_budget": {"interval": 2, "unit": "hours"}, "preferred_delivery_types": ["guaranteed"]});
        let before = Instant::now();
        let response = visit.ok("get_products", with(request, budget)).await;
        let context = visit.desk.context("list_products");
        assert_eq!(
            (context.old_tool(), context.brief()),
            (Some("get_products"), Some("Hikers"))
        );
        let began = context.deadline().unwrap() - Duration::from_secs(7200);
        assert!(before <= began && began <= Instant::now());
        assert_eq!(
            visit.desk.losses("list_products"),
            ["/preferred_delivery_types"]
        );
        assert_eq!(
            each(&response["products"], "product_id"),
            json!(["p1", "p2"])
        );
        assert_eq!(response.get("wholesale_feed_version"), None);
    };
    everywhere(async |visit| {
        check(&visit, json!({"buying_mode": "brief", "brief": "Hikers"})).await
    })
    .await;
    everywhere_with(Desk::direct_seller, async |visit| {
        check(&visit, brief(json!({}))).await
    })
    .await;
}

#[tokio::test]
async fn what_the_buyers_release_cannot_state_is_admitted() {
    everywhere(async |visit| {
        let (mut shared, mut unnamed) = (product("shared"), product("unnamed"));
        shared["pricing_options"][0] = json!({
            "pricing_option_id": "share", "pricing_model": "revenue_share", "currency": "USD",
            "event_type": "purchase", "event_source_id": "shop", "commission_rate": 0.1,
            "commission_basis_description": "Net sales",
        });
        unnamed["format_options"] =
            json!([{"format_option_id": "new", "format_kind": "image", "params": {}}]);
        visit.desk.papers().products = vec![shared, unnamed];
        let response = visit.ok("get_products", wholesale(json!({}))).await;
        let expected = match visit.release.name() {
            "3.0" => json!([["shared"], ["auction"], ["products", "pricing"]]),
            "3.1" => json!([["shared", "unnamed"], ["auction"], ["pricing"]]),
            _ => json!([["shared", "unnamed"], ["share", "auction"], []]),
        };
        let products = &response["products"];
        let prices = each(&products[0]["pricing_options"], "pricing_option_id");
        assert_eq!(
            json!([
                each(products, "product_id"),
                prices,
                each(&response["incomplete"], "scope")
            ]),
            expected
        );
    })
    .await;
}

#[tokio::test]
async fn pages_of_different_feeds_are_not_taken_for_one() {
    everywhere(async |visit| {
        let page = |members| with(json!({"outcome": "listed", "products": [], "feed_version": "f", "cache_scope": "public"}), members);
        let filtered = wholesale(json!({"filters": {"format_ids": [legacy_id("box-id")]}}));
        for change in [json!({"feed_version": "g"}), json!({"pricing_version": "g"}), json!({"cache_scope": "account"})] {
            for (tool, request) in [("get_products", filtered.clone()), ("create_media_buy", create(json!({})))] {
                visit.desk.says("list_products", page(json!({"next_cursor": "n"})));
                visit.desk.says("list_products", page(with(change.clone(), json!({"products": [product("p1")]}))));
                assert_eq!(visit.fails(tool, request).await[0], "SERVICE_UNAVAILABLE");
            }
        }
    })
    .await;
}
