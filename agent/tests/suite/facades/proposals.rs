//! Briefs, refinements, and buying a proposal.

use adcp::V3_2;
use adcp::v3_2::RequestProposalsRequest;

use super::desk::{price, product, proposal, proposal_of, proposed, terms};
use super::*;

fn draft_with(edit: impl FnOnce(&mut Value)) -> Value {
    let mut terms = terms();
    edit(&mut terms);
    proposed(
        [proposal_of("d1", "draft", terms)],
        &[product("p1"), product("p2")],
    )
}

#[tokio::test]
async fn a_brief_is_answered_with_allocations() {
    everywhere(async |visit| {
        let members = json!({"filters": {"channels": ["display"]}, "time_budget": {"interval": 1, "unit": "days"}});
        let response = visit.ok("get_products", brief(members)).await;
        let expected = json!({
            "account": account(), "brief": "Hikers", "criteria": {"offer_filters": {"channels": ["display"]}},
        });
        assert_eq!(visit.desk.heard("request_proposals"), expected);
        assert!(visit.desk.context("request_proposals").deadline().is_some());
        let allocation = |id, share| json!({
            "product_id": id, "pricing_option_id": "fixed", "allocation_percentage": share,
            "start_time": START, "end_time": END,
        });
        let expected = json!([{
            "proposal_id": "d1", "proposal_status": "draft", "name": "Plan", "expires_at": START,
            "allocations": [allocation("p1", 25.0), allocation("p2", 75.0)],
            "total_budget_guidance": {"min": 400, "recommended": 400, "max": 400, "currency": "USD"},
        }]);
        assert_eq!(response["proposals"], expected);
        assert_eq!(each(&response["products"], "product_id"), json!(["p1", "p2"]));
        assert_eq!(response.get("incomplete"), None);

        // Without a key, each brief is a new one.
        visit.ok("get_products", brief(json!({}))).await;
        let keys = each(&visit.desk.requests("request_proposals").into(), "idempotency_key");
        assert_ne!(keys[0], keys[1]);
    })
    .await;
}

#[tokio::test]
async fn a_brief_needs_a_brand_if_nothing_lists() {
    let seller = |desk: &Desk| desk.with::<RequestProposalsRequest>(desk.bare_seller());
    everywhere_with(seller, async |visit| {
        visit
            .refuses(
                "get_products",
                json!({"buying_mode": "brief", "brief": "Hikers"}),
                "brand",
            )
            .await;
        visit
            .refuses("get_products", wholesale(json!({})), "buying_mode")
            .await;
        visit
            .refuses("get_products", finalize("d1"), "buying_mode")
            .await;
    })
    .await;
}

#[tokio::test]
async fn a_proposal_that_would_mislead_is_left_out() {
    let faults: [fn(&mut Value); 6] = [
        |terms| terms["total_budget"]["amount"] = json!(400.01),
        |terms| {
            drop(
                terms["purchases"][0]
                    .as_object_mut()
                    .unwrap()
                    .remove("budget"),
            )
        },
        |terms| terms["purchases"][0]["pricing"] = price(11),
        |terms| terms["purchases"][0]["pricing"]["pricing_model"] = json!("cpc"),
        |terms| terms["purchases"][0]["product_id"] = json!("unknown"),
        |terms| {
            let goals = json!([{"kind": "metric", "metric": "clicks"}]);
            terms["budget_allocation"] =
                json!({"mode": "seller_optimized", "optimization_goals": goals});
        },
    ];
    everywhere(async |visit| {
        for fault in faults {
            visit.desk.says("request_proposals", draft_with(fault));
            let response = visit.ok("get_products", brief(json!({}))).await;
            assert_eq!(response.get("proposals"), None);
            assert_eq!(each(&response["incomplete"], "scope"), json!(["proposals"]));
            assert_eq!(
                each(&response["products"], "product_id"),
                json!(["p1", "p2"])
            );
            assert_eq!(
                visit.fails("create_media_buy", accept("d1")).await,
                ["PROPOSAL_NOT_FOUND", "proposal_id"]
            );
        }
    })
    .await;
}

#[tokio::test]
async fn discounts_new_prices_and_unstated_totals_are_shown() {
    everywhere(async |visit| {
        let answer = draft_with(|terms| {
            terms.as_object_mut().unwrap().remove("total_budget");
            terms["purchases"][0]["pricing"] = price(9);
            terms["purchases"][0]["budget"] = json!(0.1);
            terms["purchases"][1]["budget"] = json!(0.2);
            terms["purchases"][1]["pricing_option_id"] = json!("deal");
            terms["purchases"][1]["pricing"] =
                with(price(12), json!({"pricing_option_id": "deal"}));
        });
        visit.desk.says("request_proposals", answer);
        let response = visit.ok("get_products", brief(json!({}))).await;
        assert_eq!(
            response["proposals"][0]["total_budget_guidance"]["max"],
            0.3
        );
        assert_eq!(
            each(&response["products"][1]["pricing_options"], "fixed_price"),
            json!([10, null, 12])
        );
        let budget = json!({"total_budget": {"amount": 0.3, "currency": "USD"}});
        visit
            .ok("create_media_buy", with(accept("d1"), budget))
            .await;
    })
    .await;
}

#[tokio::test]
async fn products_without_a_proposal_are_those_of_the_feed() {
    everywhere(async |visit| {
        visit.desk.papers().products.push(product("p3"));
        let cheap = with(
            product("p3"),
            json!({"pricing_options": [price(1)], "brief_relevance": "Hikers"}),
        );
        let compact = json!({"product_id": "p1", "name": "Named for the brief"});
        let answer = proposed(
            [proposal("d1", "draft")],
            &[compact, cheap, product("unlisted")],
        );
        visit.desk.says("request_proposals", answer.clone());
        let response = visit.ok("get_products", brief(json!({}))).await;
        let products = &response["products"];
        assert_eq!(each(products, "product_id"), json!(["p1", "p3", "p2"]));
        assert_eq!(products[0]["name"], "Named for the brief");
        assert_eq!(products[1]["pricing_options"][0]["fixed_price"], 10);
        assert_eq!(products[1]["brief_relevance"], "Hikers");
        assert_eq!(each(&response["proposals"], "proposal_id"), json!(["d1"]));
        assert_eq!(each(&response["incomplete"], "scope"), json!(["products"]));
        assert_eq!(visit.desk.context("list_products").brief(), None);

        visit.desk.says("request_proposals", answer);
        visit.desk.fails(
            "list_products",
            AdcpError::new("SERVICE_UNAVAILABLE", "down"),
        );
        let response = visit.ok("get_products", brief(json!({}))).await;
        assert_eq!(response["products"], json!([]));
        assert_eq!(
            each(&response["incomplete"], "scope"),
            json!(["products", "pricing", "proposals"])
        );
    })
    .await;
}

#[tokio::test]
async fn a_price_is_never_shown_below_what_either_way_of_buying_charges() {
    everywhere(async |visit| {
        let mut terms = terms();
        let products = [(0, "p1", 8), (1, "p2", 12)].map(|(index, id, amount)| {
            terms["purchases"][index]["pricing"] = price(amount);
            with(product(id), json!({"pricing_options": [price(amount)]}))
        });
        (visit.desk).says(
            "request_proposals",
            proposed([proposal_of("d1", "draft", terms)], &products),
        );
        let response = visit.ok("get_products", brief(json!({}))).await;
        assert_eq!(each(&response["proposals"], "proposal_id"), json!(["d1"]));
        let shown = [0, 1].map(|at| &response["products"][at]["pricing_options"][0]["fixed_price"]);
        assert_eq!(shown, [10, 12]);
    })
    .await;
}

#[tokio::test]
async fn a_rejected_brief_keeps_its_status() {
    everywhere(async |visit| {
        visit.desk.says(
            "request_proposals",
            json!({"outcome": "rejected", "reason": "No boots"}),
        );
        let response = visit.ok("get_products", brief(json!({}))).await;
        assert_eq!(response["status"], "rejected");
        if visit.release == V3_2 {
            assert_eq!(response["reason"], "No boots");
        }
    })
    .await;
}

#[tokio::test]
async fn pages_come_from_one_answer_and_repeat_its_proposals() {
    everywhere(async |visit| {
        let page = |pagination| brief(json!({"pagination": pagination}));
        let first = visit
            .ok("get_products", page(json!({"max_results": 1})))
            .await;
        assert_eq!(each(&first["products"], "product_id"), json!(["p1"]));
        let next = page(json!({"max_results": 1, "cursor": first["pagination"]["cursor"]}));
        let second = visit
            .at_replica()
            .await
            .ok("get_products", next.clone())
            .await;
        assert_eq!(each(&second["products"], "product_id"), json!(["p2"]));
        assert_eq!(
            second["pagination"],
            json!({"has_more": false, "total_count": 2})
        );
        assert_eq!(second["proposals"], first["proposals"]);

        let refusal = ["INVALID_REQUEST", "pagination.cursor"];
        assert_eq!(
            visit
                .as_stranger()
                .fails("get_products", next.clone())
                .await,
            refusal
        );
        assert_eq!(
            visit
                .fails("get_products", with(next, json!({"brief": "Skiers"})))
                .await,
            refusal
        );
        let (id, _) = first["pagination"]["cursor"]
            .as_str()
            .unwrap()
            .split_once('.')
            .unwrap();
        for cursor in [format!("{id}.2"), format!("{id}.-1"), "x".to_owned()] {
            assert_eq!(
                visit
                    .fails("get_products", page(json!({"cursor": cursor})))
                    .await,
                refusal
            );
        }
        assert_eq!(visit.desk.mutations(), 1);
    })
    .await;
}

#[tokio::test]
async fn a_revision_gives_successors_and_what_was_applied() {
    everywhere(async |visit| {
        let filters = json!({"filters": {"channels": ["display"]}, "brand": brand()});
        visit.ok("get_products", brief(filters.clone())).await;
        let ask = |id| json!({"scope": "proposal", "proposal_id": id, "ask": "Cheaper"});
        let response = visit.ok("get_products", with(refine(json!([ask("d1")])), filters)).await;
        let expected = json!({"refinements": [{"proposal_id": "d1", "action": "revise", "ask": "Cheaper"}]});
        assert_eq!(visit.desk.heard("refine_proposals"), expected);
        assert_eq!(each(&response["proposals"], "proposal_id"), json!(["d1-next"]));
        assert_eq!(each(&response["products"], "product_id"), json!(["p1", "p2"]));
        assert_eq!(response["refinement_applied"], json!([{"scope": "proposal", "proposal_id": "d1", "status": "applied"}]));

        let child = with(proposal("d2", "draft"), json!({"parent_proposal_id": "d1"}));
        let result = |id, outcome| json!({
            "source_proposal_id": id, "outcome": outcome, "reason_code": "commercially_declined", "reason": "Too low",
        });
        let results = [with(result("d1", "partial"), json!({"proposals": [child]})), result("d1-next", "unable")];
        visit.desk.says("refine_proposals", json!({"results": results, "products": []}));
        let request = with(refine(json!([ask("d1"), ask("d1-next")])), json!({"filters": {"channels": ["ctv"]}}));
        let response = visit.ok("get_products", request).await;
        let criteria = json!({"offer_filters": {"channels": ["ctv"]}});
        assert_eq!(each(&visit.desk.heard("refine_proposals")["refinements"], "criteria"), json!([criteria, criteria]));
        assert_eq!(each(&response["refinement_applied"], "status"), json!(["partial", "unable"]));
        assert_eq!(each(&response["refinement_applied"], "notes"), json!(["Too low", "Too low"]));
    })
    .await;
}

#[tokio::test]
async fn other_refinements_are_refused() {
    everywhere(async |visit| {
        visit.ok("get_products", brief(json!({}))).await;
        let entry = |members| with(json!({"scope": "proposal", "proposal_id": "d1"}), members);
        let ask = entry(json!({"ask": "Cheaper"}));
        for (request, field) in [
            (
                refine(json!([ask, {"scope": "request", "ask": "More"}])),
                "refine[1].scope",
            ),
            (
                refine(json!([{"scope": "product", "product_id": "p1"}])),
                "refine[0].scope",
            ),
            (
                refine(json!([entry(json!({"action": "omit"}))])),
                "refine[0].action",
            ),
            (refine(json!([entry(json!({}))])), "refine[0].ask"),
            (
                refine(json!([entry(
                    json!({"action": "finalize", "ask": "Cheaper"})
                )])),
                "refine[0].ask",
            ),
            (refine(json!(vec![&ask; 26])), "refine"),
            (
                with(finalize("d1"), json!({"filters": {"channels": ["ctv"]}})),
                "filters",
            ),
            (
                with(
                    finalize("d1"),
                    json!({"brand": {"domain": "tents.example"}}),
                ),
                "brand",
            ),
        ] {
            visit.refuses("get_products", request, field).await;
        }
        let mixed = refine(json!([ask, entry(json!({"action": "finalize"}))]));
        assert_eq!(
            visit.fails("get_products", mixed).await,
            ["INVALID_REQUEST", "refine"]
        );

        let error =
            AdcpError::new("PROPOSAL_EXPIRED", "late").with_field("refinements[0].proposal_id");
        visit.desk.fails("refine_proposals", error);
        assert_eq!(
            visit.fails("get_products", finalize("d1")).await,
            ["PROPOSAL_EXPIRED", "refine[0].proposal_id"]
        );
    })
    .await;
}

#[tokio::test]
async fn a_finalized_proposal_is_bought_by_either_id() {
    everywhere(async |visit| {
        let keyed = brief(json!({"idempotency_key": KEY}));
        visit.ok("get_products", keyed.clone()).await;
        let held = visit.ok("get_products", finalize("d1")).await;
        assert_eq!(each(&held["proposals"], "proposal_status"), json!(["committed"]));
        // Showing the draft again does not undo that.
        visit.ok("get_products", keyed).await;

        for id in ["d1", "d1-held"] {
            let members = json!({
                "idempotency_key": format!("{KEY}{id}"), "po_number": "po", "advertiser_industry": "retail",
                "start_time": "2035-06-01T02:00:00.000+02:00",
            });
            let response = visit.at_replica().await.ok("create_media_buy", with(accept(id), members)).await;
            let expected = json!({
                "account": account(), "proposal_id": "d1-held", "purchase_order_ref": "po",
                "proposal_terms_digest": proposal("d1", "draft")["terms_digest"],
            });
            assert_eq!(visit.desk.heard("accept_proposal"), expected);
            assert_eq!(visit.desk.losses("accept_proposal"), ["/advertiser_industry"]);
            assert_eq!(each(&response["packages"], "budget"), json!([100, 300]));
        }
    })
    .await;
}

#[tokio::test]
async fn a_successor_with_other_terms_is_not_bought_by_the_drafts_id() {
    everywhere(async |visit| {
        visit.ok("get_products", brief(json!({}))).await;
        let other = proposal_of(
            "held",
            "committed",
            with(terms(), json!({"pacing": "asap"})),
        );
        let other = with(other, json!({"parent_proposal_id": "d1"}));
        let result = json!({"source_proposal_id": "d1", "outcome": "finalized", "proposal": other});
        visit.desk.says(
            "refine_proposals",
            json!({"results": [result], "products": []}),
        );
        visit.ok("get_products", finalize("d1")).await;
        visit.desk.fails(
            "accept_proposal",
            AdcpError::new("PROPOSAL_NOT_COMMITTED", "a draft"),
        );
        assert_eq!(
            visit.fails("create_media_buy", accept("d1")).await[0],
            "PROPOSAL_NOT_COMMITTED"
        );
        assert_eq!(visit.desk.heard("accept_proposal")["proposal_id"], "d1");
    })
    .await;
}

#[tokio::test]
async fn a_buy_must_repeat_the_proposals_terms() {
    everywhere(async |visit| {
        visit.ok("get_products", brief(json!({}))).await;
        for (members, field) in [
            (
                json!({"account": {"account_id": "a"}, "brand": {"domain": "tents.example"}}),
                "brand",
            ),
            (json!({"start_time": "asap"}), "start_time"),
            (json!({"end_time": "2035-07-01T00:00:01Z"}), "end_time"),
            (
                json!({"total_budget": {"amount": 399.99, "currency": "USD"}}),
                "total_budget",
            ),
            (
                json!({"total_budget": {"amount": 400, "currency": "EUR"}}),
                "total_budget",
            ),
            (
                json!({"agency_estimate_number": "e"}),
                "agency_estimate_number",
            ),
            (
                json!({"invoice_recipient": {"legal_name": "Boots"}}),
                "invoice_recipient",
            ),
            (json!({"paused": true}), "paused"),
        ] {
            visit
                .refuses("create_media_buy", with(accept("d1"), members), field)
                .await;
        }
        let unknown = ["PROPOSAL_NOT_FOUND", "proposal_id"];
        assert_eq!(visit.fails("create_media_buy", accept("d2")).await, unknown);
        assert_eq!(
            visit
                .as_stranger()
                .fails("create_media_buy", accept("d1"))
                .await,
            unknown
        );
        assert_eq!(visit.desk.papers().buys, 0);
    })
    .await;
}

#[tokio::test]
async fn terms_that_start_at_once_are_bought_with_the_flight_that_was_shown() {
    everywhere(async |visit| {
        visit.desk.says(
            "request_proposals",
            draft_with(|terms| terms["start_time"] = json!("asap")),
        );
        visit.ok("get_products", brief(json!({}))).await;
        visit.ok("create_media_buy", accept("d1")).await;
        assert_eq!(visit.desk.papers().buys, 1);
    })
    .await;
}
