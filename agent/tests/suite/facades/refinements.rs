//! What a refinement changes, what it says of that, and what a draft's id then buys.

use super::desk::{product, proposal, proposal_of, proposed, terms};
use super::*;

const TOOL: &str = "get_products";

fn revise(id: &str, members: Value) -> Value {
    with(
        refine(json!([{"scope": "proposal", "proposal_id": id, "ask": "Cheaper"}])),
        members,
    )
}

impl Visit {
    /// Finalizes `d1`, for which the handler makes this hold.
    async fn hold(&self, held: Value) -> Value {
        let held = with(held, json!({"parent_proposal_id": "d1"}));
        let result = json!({"source_proposal_id": "d1", "outcome": "finalized", "proposal": held});
        self.desk.says(
            "refine_proposals",
            json!({"results": [result], "products": []}),
        );
        self.ok(TOOL, finalize("d1")).await
    }

    /// The proposal that the handler is asked to accept for `id`, under a key of this name.
    async fn accepts(&self, id: &str, key: &str) -> Value {
        let request = with(
            accept(id),
            json!({"idempotency_key": format!("{KEY}{key}")}),
        );
        let before = self.desk.mutations();
        self.call("create_media_buy", request).await;
        assert_eq!(self.desk.mutations(), before + 1);
        self.desk.heard("accept_proposal")["proposal_id"].take()
    }

    /// The criteria that the handler gets for a revision.
    async fn criteria(&self, id: &str, members: Value) -> Value {
        self.ok(TOOL, revise(id, members)).await;
        self.desk.heard("refine_proposals")["refinements"][0]["criteria"].take()
    }
}

#[tokio::test]
async fn a_drafts_id_stays_with_the_hold_that_it_may_have_bought() {
    for failure in [None, Some("SERVICE_UNAVAILABLE")] {
        everywhere(async |visit| {
            visit.ok(TOOL, brief(json!({}))).await;
            visit.hold(proposal("h1", "committed")).await;
            if let Some(code) = failure {
                visit
                    .desk
                    .fails("accept_proposal", AdcpError::new(code, "no"));
            }
            assert_eq!(visit.accepts("d1", "a").await, "h1");
            for key in ["b", "c"] {
                visit.ok(TOOL, brief(json!({}))).await;
                visit.hold(proposal("h2", "committed")).await;
                visit
                    .desk
                    .fails("accept_proposal", AdcpError::new("INVALID_STATE", "bought"));
                assert_eq!(visit.accepts("d1", key).await, "h1");
            }
            assert_eq!(visit.accepts("h2", "d").await, "h2");
        })
        .await;
    }
}

#[tokio::test]
async fn a_draft_that_was_bought_as_it_is_leads_to_no_hold() {
    everywhere(async |visit| {
        visit.ok(TOOL, brief(json!({}))).await;
        assert_eq!(visit.accepts("d1", "a").await, "d1");
        visit.hold(proposal("h1", "committed")).await;
        assert_eq!(visit.accepts("d1", "b").await, "d1");
    })
    .await;
}

#[tokio::test]
async fn a_drafts_id_moves_on_after_a_refusal() {
    everywhere(async |visit| {
        visit.ok(TOOL, brief(json!({}))).await;
        for (code, refused, next) in [
            ("PROPOSAL_NOT_COMMITTED", "d1", "h1"),
            ("PROPOSAL_EXPIRED", "h1", "h2"),
        ] {
            visit
                .desk
                .fails("accept_proposal", AdcpError::new(code, "no"));
            assert_eq!(visit.accepts("d1", next).await, refused);
            visit.hold(proposal(next, "committed")).await;
        }
        assert_eq!(visit.accepts("d1", "last").await, "h2");
    })
    .await;
}

#[tokio::test]
async fn a_successor_that_is_not_shown_is_not_applied() {
    everywhere(async |visit| {
        let formats = |name| json!({"filters": {"format_ids": [legacy_id(name)]}});
        let status = |response: Value| each(&response["refinement_applied"], "status");
        visit.ok(TOOL, brief(formats("box-id"))).await;
        visit
            .refuses(
                TOOL,
                with(finalize("d1"), formats("unknown")),
                "filters.format_ids",
            )
            .await;
        assert_eq!(
            status(
                visit
                    .ok(TOOL, with(finalize("d1"), formats("box-id")))
                    .await
            ),
            json!(["applied"])
        );
        assert_eq!(
            status(visit.ok(TOOL, revise("d1", formats("unknown"))).await),
            json!(["unable"])
        );

        let mut dearer = terms();
        dearer["purchases"][0]["pricing"]["fixed_price"] = json!(11);
        let response = visit.hold(proposal_of("h1", "committed", dearer)).await;
        assert_eq!(response.get("proposals"), None);
        assert_eq!(status(response), json!(["unable"]));
    })
    .await;
}

#[tokio::test]
async fn a_hold_is_shown_after_the_feeds_floor_has_moved() {
    everywhere(async |visit| {
        let mut terms = terms();
        terms["purchases"][0]["pricing_option_id"] = json!("auction");
        terms["purchases"][0]["pricing"] = product("p1")["pricing_options"][1].take();
        let draft = proposal_of("d1", "draft", terms.clone());
        visit.desk.says(
            "request_proposals",
            proposed([draft], &[product("p1"), product("p2")]),
        );
        visit.ok(TOOL, brief(json!({}))).await;
        for (floor, shown, id) in [(1, 2, "h1"), (3, 3, "h2")] {
            visit.desk.papers().products[0]["pricing_options"][1]["floor_price"] = json!(floor);
            let response = visit
                .hold(proposal_of(id, "committed", terms.clone()))
                .await;
            assert_eq!(each(&response["proposals"], "proposal_id"), json!([id]));
            assert_eq!(
                response["products"][0]["pricing_options"][1]["floor_price"],
                shown
            );
        }
        assert_eq!(visit.accepts("d1", "a").await, "h2");
    })
    .await;
}

#[tokio::test]
async fn a_criterion_that_is_sent_replaces_and_one_that_is_not_stays() {
    everywhere(async |visit| {
        let channel = |name| json!({"filters": {"channels": [name]}});
        let policies = json!({"required_policies": ["kids"]});
        visit
            .ok(TOOL, brief(with(channel("display"), policies.clone())))
            .await;
        assert_eq!(visit.criteria("d1", channel("display")).await, Value::Null);
        assert_eq!(
            visit.criteria("d1", json!({"filters": {}})).await,
            json!({"offer_filters": {}})
        );
        visit
            .refuses(
                TOOL,
                revise("d1", json!({"required_policies": []})),
                "required_policies",
            )
            .await;
        assert_eq!(
            visit.criteria("d1", channel("ctv")).await,
            json!({"offer_filters": {"channels": ["ctv"]}})
        );
        // The successor has the new filters and the first policies.
        visit
            .ok(
                TOOL,
                with(finalize("d1-next"), with(channel("ctv"), policies)),
            )
            .await;
        visit
            .ok(TOOL, with(finalize("d1-next"), channel("ctv")))
            .await;
        visit
            .refuses(
                TOOL,
                with(finalize("d1-next"), json!({"filters": {}})),
                "filters",
            )
            .await;
    })
    .await;
}

#[tokio::test]
async fn filters_and_a_property_list_do_not_push_each_other_out() {
    everywhere(async |visit| {
        let channel = |name| json!({"filters": {"channels": [name]}});
        let list =
            |id| json!({"property_list": {"agent_url": "https://lists.example/", "list_id": id}});
        visit
            .ok(TOOL, brief(with(channel("display"), list("a"))))
            .await;
        visit
            .refuses(TOOL, revise("d1", channel("ctv")), "filters")
            .await;
        visit
            .refuses(TOOL, revise("d1", list("b")), "property_list")
            .await;
        let policies = with(channel("display"), json!({"required_policies": ["kids"]}));
        assert_eq!(
            visit.criteria("d1", policies).await,
            json!({"policy_ids": ["kids"]})
        );
        let both = json!({"offer_filters": with(list("a"), json!({"channels": ["ctv"]}))});
        assert_eq!(
            visit.criteria("d1", with(channel("ctv"), list("a"))).await,
            both
        );
    })
    .await;
}
