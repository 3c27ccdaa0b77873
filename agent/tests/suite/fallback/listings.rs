//! `list_products`, as a wholesale `get_products`.

use adcp::{LossReason, OnLoss};
use adcp_agent::CallOptions;

use super::*;

const LIST: &str = "list_products";

fn property_list() -> Value {
    json!({"agent_url": "https://lists.example", "list_id": "safe"})
}

fn catalog() -> Value {
    json!({"catalog_id": "boats", "type": "product"})
}

#[tokio::test]
async fn a_listing_is_a_wholesale_read_with_no_default_added() {
    for stage in Stage::each(ALL).await {
        data(&stage.call(LIST, json!({})).await);
        assert_eq!(
            stage.sent(GET_PRODUCTS),
            [json!({"buying_mode": "wholesale"})]
        );
    }
}

#[tokio::test]
async fn each_member_goes_where_the_older_tool_has_it() {
    for stage in Stage::each(ALL).await {
        let receipts = json!({"catalog_applied": true, "property_list_applied": true});
        stage.page(json!([]), receipts);
        let request = json!({
            "account": natural_account(), "cursor": "c-2", "max_results": 5, "context": {"trace": 1},
            "fields": ["name"], "context_id": "talk", "push_notification_config": {"url": "https://hooks.example/1"},
            "criteria": {
                "offer_filters": {"channels": ["display"], "property_list": property_list()},
                "policy_ids": ["no-alcohol"], "catalog": catalog(),
                "outcome_target": {"goal": {"kind": "metric", "metric": "clicks"}, "volume": 100},
            },
        });
        data(&stage.call(LIST, request).await);
        let expected = json!({
            "buying_mode": "wholesale", "account": natural_account(), "brand": brand(), "context": {"trace": 1},
            "pagination": {"cursor": "c-2", "max_results": 5}, "filters": {"channels": ["display"]},
            "property_list": property_list(), "required_policies": ["no-alcohol"], "catalog": catalog(),
        });
        assert_eq!(stage.sent(GET_PRODUCTS), [expected]);
    }
}

#[tokio::test]
async fn a_seller_that_lists_its_modes_must_have_wholesale() {
    for mut stage in Stage::each(VERSIONED).await {
        stage.script().media_buy = json!({"buying_modes": ["brief"]});
        let result = stage.call(LIST, json!({})).await;
        assert_eq!(
            (faults(&result).len(), &details(&result)["recovery"]),
            (0, &json!("USE_COMPACT_LIFECYCLE"))
        );
        assert!(stage.has_sent_nothing());

        stage.script().media_buy = json!({"buying_modes": ["brief", "wholesale"]});
        stage.restart();
        assert_eq!(
            data(&stage.call(LIST, json!({})).await)["outcome"],
            "listed"
        );
    }
}

#[tokio::test]
async fn a_conditional_listing_needs_3_1() {
    for stage in Stage::each(ALL).await {
        let unchanged = json!({"unchanged": true, "pricing_version": "prices-1"});
        stage.reply(
            GET_PRODUCTS,
            without(with(page("3.1", json!([])), unchanged), &["products"]),
        );
        let request = json!({"if_feed_version": "feed-1", "if_pricing_version": "prices-1"});
        let result = stage.call(LIST, request).await;
        if stage.release == "3.0" {
            assert_eq!(faults(&result), ["/if_feed_version", "/if_pricing_version"]);
            continue;
        }
        let sent = json!({"buying_mode": "wholesale", "if_wholesale_feed_version": "feed-1", "if_pricing_version": "prices-1"});
        assert_eq!(stage.sent(GET_PRODUCTS), [sent]);
        let expected = json!({"outcome": "unchanged", "feed_version": "feed-1", "pricing_version": "prices-1", "cache_scope": "public"});
        assert_eq!(data(&result), expected);
    }
}

#[tokio::test]
async fn every_criterion_that_cannot_be_sent_is_named_at_once() {
    for stage in Stage::each(ALL).await {
        let request = json!({"brand": brand(), "criteria": {
            "ext": {"vendor": 1}, "catalog": {"catalog_id": "boats"},
            "offer_filters": {
                "availability_horizon": {"start_time": "2031-01-01T00:00:00Z", "end_time": "2031-02-01T00:00:00Z"},
                "required_features": {"property_filtering": true},
            },
        }});
        let expected = [
            "/criteria/catalog/type",
            "/criteria/ext",
            "/criteria/offer_filters/availability_horizon",
            "/criteria/offer_filters/required_features/property_filtering",
        ];
        assert_eq!(faults(&stage.call(LIST, request).await), expected);
        assert!(stage.has_sent_nothing());
    }
}

#[tokio::test]
async fn targeting_goes_to_the_root_in_3_2_and_is_never_dropped() {
    for stage in Stage::each(ALL).await {
        let criteria = json!({"targeting_overlay": {"geo_countries": ["NO"]}, "required_overlay_support": {"geo_countries": true}});
        let options = CallOptions::new().on_loss(OnLoss::Drop).into();
        let result = stage
            .call_with(LIST, json!({"criteria": criteria}), options)
            .await;
        match stage.release {
            "3.2" => assert_eq!(
                stage.sent(GET_PRODUCTS),
                [with(criteria, json!({"buying_mode": "wholesale"}))]
            ),
            _ => assert_eq!(
                faults(&result),
                [
                    "/criteria/required_overlay_support",
                    "/criteria/targeting_overlay"
                ]
            ),
        }
    }
}

#[tokio::test]
async fn a_filter_that_the_release_lacks_refuses_whatever_the_policy() {
    for stage in Stage::each(OLDER).await {
        let filters = json!({"channels": ["display"], "pricing_structures": ["contingent"]});
        let options = CallOptions::new().on_loss(OnLoss::Drop).into();
        let result = stage
            .call_with(
                LIST,
                json!({"criteria": {"offer_filters": filters}}),
                options,
            )
            .await;
        assert_eq!(
            faults(&result),
            ["/criteria/offer_filters/pricing_structures"]
        );
    }
}

#[tokio::test]
async fn a_key_stops_no_listing_and_may_serve_many_pages() {
    for stage in Stage::each(ALL).await {
        for cursor in ["one", "two", "two"] {
            data(
                &stage
                    .call(LIST, json!({"idempotency_key": KEY, "cursor": cursor}))
                    .await,
            );
        }
        assert_eq!(stage.wire(GET_PRODUCTS).len(), 3);
    }
}

#[tokio::test]
async fn a_versioned_page_becomes_a_listing() {
    for stage in Stage::each(VERSIONED).await {
        let mut offered = product("river");
        offered["pricing_options"][0]["max_bid"] = json!(false);
        offered["cancellation_policy"] = json!({"notice_period": {"interval": 3, "unit": "days"}, "cancellation_fee": {"type": "none"}});
        let entries = json!([{"scope": "forecast", "description": "Slow"}, {"scope": "proposals", "description": "None"}]);
        let members = json!({
            "pricing_version": "prices-1", "pagination": {"has_more": true, "cursor": "c-2"},
            "incomplete": entries, "context": {"trace": 1}, "ext": {"v": 1}, "sandbox": true,
        });
        stage.page(json!([offered]), members);
        let result = stage.call(LIST, json!({})).await;

        let expected = json!({
            "outcome": "listed", "feed_version": "feed-1", "pricing_version": "prices-1", "cache_scope": "public",
            "next_cursor": "c-2", "incomplete": [entries[0]], "context": {"trace": 1}, "ext": {"v": 1},
        });
        assert_eq!(without(data(&result), &["products"]), expected);
        let listed = &data(&result)["products"][0];
        assert_eq!(listed["pricing_options"], json!([price("cpm")]));
        assert_eq!(listed["format_options"][0]["format_kind"], "image");
        for pointer in [
            "/sandbox",
            "/products/0/cancellation_policy",
            "/products/0/pricing_options/0/max_bid",
        ] {
            let loss =
                (result.metadata.conversion.losses.iter()).find(|loss| loss.pointer == pointer);
            assert_eq!(
                loss.map(|loss| loss.reason),
                Some(LossReason::FieldUnavailable),
                "{pointer}"
            );
        }
        let report = report(&result);
        assert_eq!(
            without(report.clone(), &["response"]),
            json!({"tool": GET_PRODUCTS, "losses": [], "view": false})
        );
        assert_eq!(
            report["response"]["products"][0]["pricing_options"][0]["max_bid"],
            false
        );
    }
}

#[tokio::test]
async fn a_page_with_no_version_is_a_view() {
    for stage in Stage::each(ALL).await {
        stage.reply(
            GET_PRODUCTS,
            without(
                page(stage.release, json!([product("river")])),
                &["wholesale_feed_version"],
            ),
        );
        let result = stage.call(LIST, json!({"account": account()})).await;
        let (view, report) = (data(&result), report(&result));
        assert_eq!(
            (view.get("feed_version"), view.get("outcome")),
            (None, None)
        );
        assert_eq!(
            (&view["products"][0]["product_id"], &report["view"]),
            (&json!("river"), &json!(true))
        );
        assert_eq!(report.get("response"), None);
        assert_eq!(
            report.get("purchase_continuation").is_some(),
            stage.release != "3.2"
        );
    }
}

#[tokio::test]
async fn fields_are_applied_to_the_result() {
    for stage in Stage::each(VERSIONED).await {
        let result = stage
            .call(LIST, json!({"fields": ["pricing_options"]}))
            .await;
        let expected = json!([{"product_id": "river", "name": "River banners", "pricing_options": [price("cpm")]}]);
        assert_eq!(data(&result)["products"], expected);
        assert!(
            !lost(&result)
                .iter()
                .any(|pointer| pointer.ends_with("format_ids"))
        );
    }
    for stage in Stage::each(&["3.2"]).await {
        let support = json!({
            "overlay_support": {"collection_list": true}, "collection_targeting_allowed": true,
            "expires_at": "2031-01-01T00:00:00Z",
        });
        stage.page(json!([with(product("river"), support)]), json!({}));
        let result = stage
            .call(LIST, json!({"fields": ["overlay_support"]}))
            .await;
        let expected = json!({
            "product_id": "river", "name": "River banners", "overlay_support": {"collection_list": true},
            "collection_targeting_allowed": true,
        });
        assert_eq!(data(&result)["products"][0], expected);
    }
}

#[tokio::test]
async fn an_omitted_price_or_product_is_marked() {
    for stage in Stage::each(VERSIONED).await {
        let both = with(price("both"), json!({"floor_price": 3}));
        stage.page(
            json!([with(
                product("river"),
                json!({"pricing_options": [both, price("cpm")]})
            )]),
            json!({}),
        );
        let result = stage.call(LIST, json!({})).await;
        assert_eq!(
            data(&result)["products"][0]["pricing_options"],
            json!([price("cpm")])
        );
        assert_eq!(incomplete(&result), ["pricing"]);
        assert!(lost(&result).contains(&"/products/0/pricing_options/0"));

        stage.page(
            json!([with(product("bad"), json!({"name": 7})), product("river")]),
            json!({}),
        );
        let lenient = CallOptions::new().partial_results(true).into();
        let result = stage.call_with(LIST, json!({}), lenient).await;
        assert_eq!(data(&result)["products"].as_array().unwrap().len(), 1);
        assert_eq!(incomplete(&result), ["products"]);
    }
}

#[tokio::test]
async fn a_price_never_loses_its_amount_and_stays() {
    for stage in Stage::each(VERSIONED).await {
        let prices = json!([
            with(price("text"), json!({"fixed_price": "12"})),
            price("cpm")
        ]);
        stage.page(
            json!([with(product("river"), json!({"pricing_options": prices}))]),
            json!({}),
        );
        let unchecked = CallOptions::new()
            .response_validation(adcp_agent::Validation::Off)
            .into();
        let result = stage.call_with(LIST, json!({}), unchecked).await;
        assert_eq!(
            data(&result)["products"][0]["pricing_options"],
            json!([price("cpm")])
        );
        assert_eq!(incomplete(&result), ["pricing"]);
    }
}

#[tokio::test]
async fn the_sellers_errors_mark_a_listing() {
    for stage in Stage::each(VERSIONED).await {
        let errors =
            json!({"errors": [{"code": "SERVICE_UNAVAILABLE", "message": "One source is down"}]});
        stage.page(json!([]), errors);
        assert_eq!(incomplete(&stage.call(LIST, json!({})).await), ["products"]);
    }
}

#[tokio::test]
async fn a_feature_that_the_older_filter_declares_keeps_its_name() {
    let filters = json!({"required_features": {"inline_creative_management": true}});
    for stage in Stage::each(ALL).await {
        data(
            &stage
                .call(LIST, json!({"criteria": {"offer_filters": filters}}))
                .await,
        );
        assert_eq!(stage.sent(GET_PRODUCTS)[0]["filters"], filters);
    }
}

#[tokio::test]
async fn more_pages_need_a_cursor_or_a_mark() {
    for stage in Stage::each(VERSIONED).await {
        stage.page(
            json!([product("river")]),
            json!({"pagination": {"has_more": true}}),
        );
        assert_eq!(incomplete(&stage.call(LIST, json!({})).await), ["products"]);

        stage.page(
            json!([]),
            json!({"pagination": {"has_more": false, "cursor": "spent"}}),
        );
        let result = stage.call(LIST, json!({})).await;
        assert_eq!(
            (data(&result).get("next_cursor"), incomplete(&result).len()),
            (None, 0)
        );
    }
}

#[tokio::test]
async fn a_catalog_or_a_list_that_was_ignored_fails_the_listing() {
    let cases = [
        (json!({"catalog": catalog()}), "/criteria/catalog"),
        (
            json!({"offer_filters": {"property_list": property_list()}}),
            "/criteria/offer_filters/property_list",
        ),
    ];
    for stage in Stage::each(ALL).await {
        for (criteria, pointer) in cases.clone() {
            let result = stage
                .call(LIST, json!({"brand": brand(), "criteria": criteria}))
                .await;
            assert_eq!(
                (error(&result).field(), &result.data),
                (Some(pointer), &None)
            );
            assert_eq!(result.metadata.delivery, Delivery::Answered);
        }
    }
}

#[tokio::test]
async fn a_listed_format_can_be_bought_by_its_reference() {
    for stage in Stage::each(&["3.1"]).await {
        stage.script().media_buy = json!({"features": {"canonical_creatives": false}});
        let listed = data(&stage.call(LIST, json!({})).await);
        let id = &listed["products"][0]["format_options"][0]["format_option_id"];
        let mut request = purchase();
        request["purchases"][0]["format_option_refs"] =
            json!([{"scope": "product", "format_option_id": id}]);
        data(&stage.call("buy_products", request).await);
        assert_eq!(
            stage.sent(CREATE)[0]["packages"][0]["format_ids"],
            product("river")["format_ids"]
        );
    }
}

#[tokio::test]
async fn errors_pass_through_and_a_task_is_mapped_at_its_end() {
    for stage in Stage::each(VERSIONED).await {
        stage.queue(GET_PRODUCTS, Reply::Error("RATE_LIMITED"));
        let result = stage.call(LIST, json!({})).await;
        assert_eq!(
            (error(&result).code(), &report(&result)["tool"]),
            ("RATE_LIMITED", &json!(GET_PRODUCTS))
        );

        stage.task(GET_PRODUCTS, page(stage.release, json!([product("river")])));
        let pending = stage.call(LIST, json!({"fields": ["name"]})).await;
        assert!(
            pending.is_pending() && report(&pending)["view"] == true,
            "{pending:?}"
        );
        let result = stage.wait(crate::support::reloaded(&pending)).await;
        assert_eq!(
            data(&result)["products"],
            json!([{"product_id": "river", "name": "River banners"}])
        );
    }
}
