//! `buy_products`, as a `create_media_buy`.

use adcp::{AccountKeys, OnLoss};
use adcp_agent::CallOptions;
use adcp_agent::fallback::FallbackLoss::MutationIdempotencyNotGuaranteed;

use super::*;

const BUY: &str = "buy_products";

fn line(members: Value) -> Value {
    with(purchase()["purchases"][0].clone(), members)
}

fn with_options(options: CallOptions) -> FallbackOptions {
    FallbackOptions::from(options).accept([FeedVersionNotAtomic, PricingVersionNotAtomic])
}

#[tokio::test]
async fn purchases_become_packages_and_the_answer_is_a_view() {
    for stage in Stage::each(ALL).await {
        let lines = json!([
            line(json!({"product_id": "lake", "pacing": "even"})),
            line(json!({}))
        ]);
        let members = json!({"account": natural_account(), "purchases": lines, "purchase_order_ref": "po-1", "pricing_version": "prices-1"});
        let result = stage
            .call(BUY, without(with(purchase(), members), &["brand"]))
            .await;
        let sent = json!({
            "idempotency_key": KEY, "account": natural_account(), "brand": brand(), "packages": lines,
            "po_number": "po-1", "start_time": "asap", "end_time": "2031-07-01T00:00:00Z",
        });
        assert_eq!(stage.sent(CREATE), [sent]);
        assert!(stage.wire(GET_PRODUCTS).is_empty());

        let losses = ["feed_version_not_atomic", "pricing_version_not_atomic"];
        assert_eq!(
            report(&result),
            json!({"tool": CREATE, "losses": losses, "view": true})
        );
        assert_eq!(
            (
                &data(&result)["media_buy_id"],
                data(&result).get("accepted_proposal")
            ),
            (&json!("buy-1"), None)
        );
    }
}

#[tokio::test]
async fn each_loss_needs_its_own_consent_in_each_call() {
    for stage in Stage::each(ALL).await {
        let some = FallbackOptions::new()
            .accept([PricingVersionNotAtomic, MutationIdempotencyNotGuaranteed]);
        let result = stage.call_with(BUY, purchase(), some.clone()).await;
        assert_eq!(
            (faults(&result).len(), &details(&result)["recovery"]),
            (0, &json!("REFORMULATE_REQUEST"))
        );
        assert_eq!(
            details(&result)["unaccepted_losses"],
            json!(["feed_version_not_atomic"])
        );

        let result = stage
            .call_with(BUY, purchase(), some.accept([FeedVersionNotAtomic]))
            .await;
        assert_eq!(report(&result)["losses"].as_array().unwrap().len(), 2);
        let next = with(
            purchase(),
            json!({"idempotency_key": "0b9f6f0e-operation-2"}),
        );
        let result = stage.call_with(BUY, next, FallbackOptions::new()).await;
        assert_eq!(
            details(&result)["unaccepted_losses"]
                .as_array()
                .unwrap()
                .len(),
            2
        );
        assert_eq!(stage.wire(CREATE).len(), 1);
    }
}

#[tokio::test]
async fn idempotency_counts_only_with_a_window() {
    for declared in [
        json!({"supported": false, "replay_ttl_seconds": 3600}),
        json!({"supported": true}),
        Value::Null,
    ] {
        for stage in Stage::each(ALL).await {
            stage.script().idempotency = declared.clone();
            let result = stage.call(BUY, purchase()).await;
            assert_eq!(
                details(&result)["unaccepted_losses"],
                json!(["mutation_idempotency_not_guaranteed"])
            );
            assert!(stage.has_sent_nothing());
        }
    }
}

#[tokio::test]
async fn some_members_have_no_older_form_in_any_release() {
    for stage in Stage::each(ALL).await {
        let lines = json!([
            line(json!({"pricing": price("cpm")})),
            line(json!({"catalog_ids": ["boats"]}))
        ]);
        let request = with(
            purchase(),
            json!({"purchases": lines, "opportunity": {"opportunity_id": "spring"}}),
        );
        let result = stage.call_with(BUY, request, FallbackOptions::new()).await;
        assert_eq!(
            faults(&result),
            [
                "/opportunity",
                "/purchases/0/pricing",
                "/purchases/1/catalog_ids"
            ]
        );
        assert_eq!(
            details(&result)["unaccepted_losses"]
                .as_array()
                .unwrap()
                .len(),
            2
        );
        assert!(stage.has_sent_nothing());
    }
}

#[tokio::test]
async fn what_only_3_2_keeps_to_is_refused_before_it_whatever_the_policy() {
    let goals = json!([{"kind": "metric", "metric": "clicks"}]);
    let members = json!({
        "total_budget": {"amount": 900, "currency": "EUR"}, "daily_budget_cap": 90, "pacing": "even",
        "budget_allocation": {"mode": "seller_optimized", "optimization_goals": goals},
        "purchases": [without(line(json!({})), &["budget"]), line(json!({"daily_budget_cap": 9, "bidding": {"max_bid": 4}}))],
    });
    for stage in Stage::each(ALL).await {
        let options = with_options(CallOptions::new().on_loss(OnLoss::Drop));
        let result = stage
            .call_with(BUY, with(purchase(), members.clone()), options)
            .await;
        if stage.release == "3.2" {
            data(&result);
            assert_eq!(
                stage.sent(CREATE)[0]["total_budget"],
                members["total_budget"]
            );
            continue;
        }
        let expected = [
            "/budget_allocation",
            "/daily_budget_cap",
            "/pacing",
            "/purchases/0/budget",
            "/purchases/1/bidding",
            "/purchases/1/daily_budget_cap",
            "/total_budget",
        ];
        assert_eq!(faults(&result), expected);
        assert!(stage.has_sent_nothing());
    }
}

#[tokio::test]
async fn a_purchase_that_the_older_schema_refuses_is_named() {
    for stage in Stage::each(&["3.2"]).await {
        for (line, pointer) in [
            (without(line(json!({})), &["budget"]), "/purchases/0/budget"),
            (
                line(json!({"min_spend_target": 5})),
                "/purchases/0/min_spend_target",
            ),
        ] {
            let result = stage
                .call(BUY, with(purchase(), json!({"purchases": [line]})))
                .await;
            assert_eq!(faults(&result), [pointer]);
        }
    }
}

#[tokio::test]
async fn a_plain_bid_becomes_a_bid_price() {
    for stage in Stage::each(OLDER).await {
        let lines = json!([line(json!({"bidding": {"bid_amount": 4.5}}))]);
        data(
            &stage
                .call(BUY, with(purchase(), json!({"purchases": lines})))
                .await,
        );
        assert_eq!(
            stage.sent(CREATE)[0]["packages"],
            json!([line(json!({"bid_price": 4.5}))])
        );
    }
}

#[tokio::test]
async fn a_label_keeps_its_own_policy() {
    for stage in Stage::each(OLDER).await {
        let named = with(purchase(), json!({"name": "Spring"}));
        let strict = with_options(CallOptions::new().on_loss(OnLoss::Refuse));
        assert_eq!(
            faults(&stage.call_with(BUY, named.clone(), strict).await),
            ["/name"]
        );
        assert_eq!(lost(&stage.call(BUY, named).await), ["/name"]);
    }
}

#[tokio::test]
async fn an_account_key_keeps_its_own_policy() {
    let full = json!({"brand": with(brand(), json!({"countries": ["NO"]})), "operator": "agency.example", "currency": "EUR"});
    for stage in Stage::each(OLDER).await {
        let request = without(with(purchase(), json!({"account": full})), &["brand"]);
        let strict = with_options(CallOptions::new().account_keys(AccountKeys::Refuse));
        let refused = stage.call_with(BUY, request.clone(), strict).await;
        assert!(
            error(&refused).field().unwrap().starts_with("/account/"),
            "{refused:?}"
        );

        let result = stage.call(BUY, request).await;
        data(&result);
        assert!(
            lost(&result).contains(&"/account/currency")
                && lost(&result).iter().all(|it| it.starts_with("/account/"))
        );
        let sent = &stage.sent(CREATE)[0];
        assert_eq!(
            (&sent["account"], &sent["brand"]),
            (&natural_account(), &brand())
        );
    }
}

#[tokio::test]
async fn each_format_without_a_route_is_named() {
    for stage in Stage::each(&["3.0"]).await {
        let unknown = line(
            json!({"format_option_refs": [{"scope": "product", "format_option_id": "unseen"}]}),
        );
        let result = stage
            .call(
                BUY,
                with(
                    purchase(),
                    json!({"purchases": [unknown, line(json!({})), unknown]}),
                ),
            )
            .await;
        let faults = faults(&result);
        let lines: Vec<_> = faults
            .iter()
            .map(|it| it.split("/format_option_refs").next().unwrap())
            .collect();
        assert_eq!(lines, ["/purchases/0", "/purchases/2"]);
    }
}
