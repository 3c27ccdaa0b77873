//! Asking for, refining and declining proposals.

use adcp::v3_2::TaskStatus;

use super::*;

const REQUEST: &str = "request_proposals";

#[tokio::test]
async fn a_request_is_a_brief() {
    for stage in Stage::each(ALL).await {
        let criteria = json!({"offer_filters": {"channels": ["display"]}, "policy_ids": ["p"]});
        data(
            &stage
                .call(REQUEST, with(brief(), json!({"criteria": criteria})))
                .await,
        );
        let moved = json!({"buying_mode": "brief", "filters": {"channels": ["display"]}, "required_policies": ["p"]});
        let sent = stage.sent(GET_PRODUCTS).remove(0);
        assert_eq!(
            without(sent.clone(), &["idempotency_key"]),
            without(with(brief(), moved), &["idempotency_key"])
        );
        assert!(stage.release != "3.2" || sent["idempotency_key"] == KEY);
    }
}

#[tokio::test]
async fn what_a_brief_cannot_say_is_refused() {
    for stage in Stage::each(ALL).await {
        let target = json!({"goal": {"kind": "metric", "metric": "clicks"}, "volume": 100});
        let members = json!({
            "opportunity": {"opportunity_id": "spring"},
            "criteria": {"product_ids": ["river"], "outcome_target": target},
        });
        let result = stage.call(REQUEST, with(brief(), members)).await;
        assert_eq!(
            faults(&result),
            [
                "/criteria/outcome_target",
                "/criteria/product_ids",
                "/opportunity"
            ]
        );
        assert!(stage.has_sent_nothing());
    }
}

#[tokio::test]
async fn products_are_available_and_no_proposal_is_converted() {
    for stage in Stage::each(ALL).await {
        let allocations = json!([{"product_id": "river", "allocation_percentage": 100}]);
        let members = json!({
            "proposals": [{"proposal_id": "plan", "name": "Plan", "allocations": allocations}],
            "pagination": {"has_more": true, "cursor": "2"},
        });
        stage.page(json!([product("river")]), members);
        let result = stage.call(REQUEST, brief()).await;
        let (data, report) = (data(&result), report(&result));
        if stage.release == "3.2" {
            assert_eq!(
                (&report["view"], &data["proposals"][0]["proposal_id"]),
                (&json!(true), &json!("plan"))
            );
            continue;
        }
        assert_eq!(
            (&data["outcome"], data.get("proposals")),
            (&json!("products_available"), None)
        );
        assert_eq!(
            data["products"][0]["pricing_options"],
            json!([price("cpm")])
        );
        assert_eq!(data["purchase_continuation"]["kind"], "legacy_create");
        assert_eq!(
            data["purchase_continuation"]["source_adcp_version"],
            stage.release
        );
        assert_eq!(incomplete(&result), ["products"]);
        assert!(lost(&result).contains(&"/proposals"));
        assert_eq!(report["response"]["proposals"][0]["proposal_id"], "plan");
    }
}

#[tokio::test]
async fn a_product_whose_formats_are_unknown_is_offered_with_an_error_and_is_not_listed() {
    let ids = json!([{"agent_url": "https://formats.rivers.example", "id": "buoy"}]);
    let products = json!([with(product("river"), json!({"format_ids": ids}))]);
    for stage in Stage::each(OLDER).await {
        stage.task(GET_PRODUCTS, page(stage.release, products.clone()));
        let pending = stage.call(REQUEST, brief()).await;
        let result = stage.wait(crate::support::reloaded(&pending)).await;
        let offer = data(&result);
        assert_eq!(
            offer["purchase_continuation"]["product_ids"],
            json!(["river"])
        );
        assert_eq!(offer["products"][0].get("format_options"), None);
        assert_eq!(offer["errors"][0]["code"], "FORMAT_PROJECTION_FAILED");
        assert_eq!(
            report(&result)["response"]["products"][0]["format_ids"],
            ids
        );

        stage.page(products.clone(), json!({}));
        let listed = stage.call("list_products", json!({})).await;
        assert_eq!(data(&listed)["products"], json!([]));
        assert_eq!(incomplete(&listed), ["products"]);
    }
}

#[tokio::test]
async fn no_products_or_no_account_is_a_view() {
    for stage in Stage::each(OLDER).await {
        let result = stage.call(REQUEST, without(brief(), &["account"])).await;
        assert_eq!(
            report(&result),
            json!({"tool": GET_PRODUCTS, "losses": [], "view": true})
        );
        stage.page(json!([]), json!({}));
        let result = stage.call(REQUEST, brief()).await;
        assert_eq!(
            (&report(&result)["view"], &data(&result)["products"]),
            (&json!(true), &json!([]))
        );
    }
}

#[tokio::test]
async fn a_rejection_keeps_its_reason() {
    for stage in Stage::each(&["3.2"]).await {
        let words = json!({"reason": "Sold out", "suggestions": ["Try autumn"]});
        stage.reply(
            GET_PRODUCTS,
            with(words.clone(), json!({"status": "rejected"})),
        );
        let result = stage.call(REQUEST, brief()).await;
        assert_eq!(
            data(&result),
            with(words, json!({"status": "completed", "outcome": "rejected"}))
        );
        assert_eq!(result.status, TaskStatus::Completed);
    }
}

#[tokio::test]
async fn a_refinement_is_always_refused_with_the_guarantees_that_it_would_lose() {
    let revisions = json!([
        {"proposal_id": "a", "action": "revise", "ask": "Cheaper"},
        {
            "proposal_id": "b", "action": "revise", "constraints": {"total_budget": {"max": 900, "currency": "EUR"}},
            "criteria": {"offer_filters": {"channels": ["display"]}},
        },
    ]);
    let cases = [
        (
            json!([{"proposal_id": "a", "action": "finalize"}]),
            json!([["/refinements/0/action", "immutable_finalize_terms"]]),
        ),
        (
            revisions,
            json!([
                ["/refinements/0", null],
                [
                    "/refinements/1/constraints/total_budget",
                    "proposal_total_budget_constraint"
                ],
                [
                    "/refinements/1/criteria/offer_filters",
                    "exact_discovery_offer_filter_state"
                ],
            ]),
        ),
    ];
    for stage in Stage::each(ALL).await {
        for (refinements, expected) in cases.clone() {
            let request = json!({"idempotency_key": KEY, "refinements": refinements});
            let result = stage.call("refine_proposals", request).await;
            assert!(!faults(&result).is_empty());
            let details = details(&result);
            let found = details["unsupported_fields"].as_array().unwrap().iter();
            assert_eq!(
                Value::from_iter(found.map(|it| json!([it["path"], it["lost_guarantee"]]))),
                expected
            );
            assert_eq!(details["recovery"], "USE_COMPACT_LIFECYCLE");
            assert!(error(&result).suggestion().unwrap().contains(GET_PRODUCTS));
        }
        assert!(stage.has_sent_nothing());
    }
}

#[tokio::test]
async fn a_decline_has_no_older_form() {
    for stage in Stage::each(ALL).await {
        let request =
            json!({"idempotency_key": KEY, "declines": [{"proposal_id": "a", "reason": "price"}]});
        let result = stage.call("decline_proposals", request).await;
        assert_eq!(
            (faults(&result).len(), &details(&result)["fallback_mode"]),
            (0, &json!("none"))
        );
        assert!(stage.has_sent_nothing());
    }
}
