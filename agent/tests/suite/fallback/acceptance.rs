//! `accept_proposal`, as a `create_media_buy` with the proposal's id.

use adcp_agent::fallback::FallbackLoss::MutationIdempotencyNotGuaranteed;
use adcp_agent::terms_digest;

use super::*;
use crate::support::model;

fn total(amount: u64) -> Value {
    json!({"total_budget": {"amount": amount, "currency": "EUR"}})
}

fn flight() -> Value {
    json!({"brand": brand(), "start_time": "2031-06-01T00:00:00Z", "end_time": "2031-07-01T00:00:00Z"})
}

fn proposal(budget: Value) -> Value {
    let purchases = json!({"purchases": [{"product_id": "river", "pricing_option_id": "cpm", "pricing": price("cpm")}]});
    let terms = with(with(flight(), purchases), budget);
    json!({
        "proposal_id": "plan", "proposal_kind": "new_media_buy", "proposal_status": "committed", "name": "Plan",
        "terms_digest": terms_digest(&model::<Json>(terms.clone())).unwrap(), "commercial_terms": terms,
    })
}

fn acceptance(proposal: &Value) -> Value {
    json!({"idempotency_key": KEY, "account": account(), "proposal_id": "plan", "proposal_terms_digest": proposal["terms_digest"]})
}

fn holding(proposal: &Value) -> FallbackOptions {
    FallbackOptions::new().proposal(&model::<Json>(proposal.clone()))
}

async fn accept(stage: &Stage, request: Value, proposal: &Value) -> Outcome {
    stage
        .call_with("accept_proposal", request, holding(proposal))
        .await
}

#[tokio::test]
async fn the_terms_give_what_the_older_tool_needs() {
    for (of_terms, of_request) in [
        (total(900), json!({})),
        (json!({}), total(900)),
        (total(900), total(900)),
    ] {
        for stage in Stage::each(&["3.2"]).await {
            let proposal = proposal(of_terms.clone());
            let request = with(
                acceptance(&proposal),
                with(of_request.clone(), json!({"purchase_order_ref": "po-1"})),
            );
            let result = accept(&stage, request, &proposal).await;
            assert_eq!(
                report(&result),
                json!({"tool": CREATE, "losses": [], "view": true})
            );
            assert_eq!(data(&result).get("accepted_proposal"), None);
            let sent = json!({"idempotency_key": KEY, "account": account(), "proposal_id": "plan", "po_number": "po-1"});
            assert_eq!(stage.sent(CREATE), [with(with(sent, flight()), total(900))]);
        }
    }
}

#[tokio::test]
async fn an_older_seller_cannot_hold_an_id_to_its_terms() {
    for stage in Stage::each(OLDER).await {
        let proposal = proposal(total(900));
        let result = accept(&stage, acceptance(&proposal), &proposal).await;
        assert_eq!(
            (faults(&result).len(), &details(&result)["recovery"]),
            (0, &json!("USE_COMPACT_LIFECYCLE"))
        );
        assert!(stage.has_sent_nothing());
    }
}

#[tokio::test]
async fn the_proposal_must_be_the_committed_one_that_is_named() {
    let (good, unfunded) = (proposal(total(900)), proposal(json!({})));
    let mut tampered = good.clone();
    tampered["commercial_terms"]["end_time"] = json!("2032-07-01T00:00:00Z");
    let changed = |members| with(good.clone(), members);
    let cases = [
        (
            acceptance(&good),
            changed(json!({"proposal_id": "other"})),
            "/proposal_id",
        ),
        (
            acceptance(&good),
            changed(json!({"proposal_status": "draft"})),
            "/proposal_id",
        ),
        (
            acceptance(&good),
            changed(json!({"proposal_kind": "media_buy_update"})),
            "/proposal_id",
        ),
        (acceptance(&good), tampered, "/proposal_terms_digest"),
        (
            acceptance(&good),
            proposal(total(901)),
            "/proposal_terms_digest",
        ),
        (
            with(acceptance(&good), total(901)),
            good.clone(),
            "/total_budget",
        ),
        (acceptance(&unfunded), unfunded, "/total_budget"),
    ];
    for stage in Stage::each(&["3.2"]).await {
        for (request, proposal, pointer) in cases.clone() {
            assert_eq!(faults(&accept(&stage, request, &proposal).await), [pointer]);
        }
        assert_eq!(
            faults(&stage.call("accept_proposal", acceptance(&good)).await),
            ["/proposal_id"]
        );
        assert!(stage.has_sent_nothing());
    }
}

#[tokio::test]
async fn only_the_lack_of_idempotency_needs_consent() {
    for stage in Stage::each(&["3.2"]).await {
        stage.script().idempotency = json!({"supported": false});
        let proposal = proposal(total(900));
        let result = accept(&stage, acceptance(&proposal), &proposal).await;
        assert_eq!(
            details(&result)["unaccepted_losses"],
            json!(["mutation_idempotency_not_guaranteed"])
        );
        let options = holding(&proposal).accept([MutationIdempotencyNotGuaranteed]);
        data(
            &stage
                .call_with("accept_proposal", acceptance(&proposal), options)
                .await,
        );
        assert_eq!(stage.wire(CREATE).len(), 1);
    }
}
