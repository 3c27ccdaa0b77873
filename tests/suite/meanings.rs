//! The changes of meaning that need code, and `video-completions`.

use adcp::{ErrorKind, V3_0, V3_1, V3_2};
use serde_json::{Value, json};

use crate::support::case::{Case, request, response};
use crate::support::samples::*;

const OVERLAY: &str = "/packages/0/targeting_overlay";

fn retarget(source: adcp::Release, overlay: Value) -> Case {
    request(
        "update_media_buy",
        source,
        update(json!({"packages": [{"package_id": "pk-1", "targeting_overlay": overlay}]})),
    )
}

#[test]
fn targeting_overlay_makes_a_replacement_a_patch_that_clears_the_rest_and_comes_back() {
    let upgraded = retarget(V3_1, json!({"language": ["nb"]})).to(V3_2);
    upgraded
        .has(&format!("{OVERLAY}/geo_countries"), json!(null))
        .lacks(&format!("{OVERLAY}/browser"))
        .loses(&[]);
    let patch = upgraded.converted().value.pointer(OVERLAY).unwrap().clone();
    assert_eq!(
        upgraded.report().rewrites().len(),
        patch.as_object().unwrap().len() - 1
    );

    retarget(V3_2, patch.clone())
        .to(V3_0)
        .has(OVERLAY, json!({"language": ["nb"]}))
        .loses(&[]);
    retarget(V3_2, without(patch, "audience_exclude"))
        .to(V3_1)
        .is_refused_at(&format!("{OVERLAY}/age_restriction"));
}

#[test]
fn targeting_overlay_makes_a_partial_patch_a_binding_loss() {
    let patch = || retarget(V3_2, json!({"language": ["nb"]}));
    patch().to(V3_1).is_refused_at(OVERLAY);
    patch()
        .dropping()
        .to(V3_1)
        .has(OVERLAY, json!({"language": ["nb"]}))
        .loses(&[&format!("{OVERLAY} meaning_changed")]);
}

#[test]
fn targeting_overlay_merges_a_patch_with_the_stored_overlay() {
    const BARE: &str =
        r#"{"geo_countries": ["NO"], "language": ["sv"], "device_type": ["mobile"]}"#;
    const KEYED: &str =
        r#"{"pk-0": {}, "pk-1": {"geo_countries": ["NO"], "device_type": ["mobile"]}}"#;
    for stored in [BARE, KEYED] {
        retarget(V3_2, json!({"language": ["nb"], "device_type": null}))
            .given(move |c| c.stored_overlay(stored))
            .to(V3_0)
            .has(
                OVERLAY,
                json!({"geo_countries": ["NO"], "language": ["nb"]}),
            )
            .loses(&[])
            .rewrites(&[
                &format!("{OVERLAY}/geo_countries C1"),
                &format!("{OVERLAY}/device_type C1"),
            ]);
    }
}

#[test]
fn targeting_overlay_never_merges_with_another_packages_overlay() {
    for stored in ["{}", r#"{"pk-2": {"geo_countries": ["NO"]}}"#] {
        retarget(V3_2, json!({"language": ["nb"]}))
            .given(move |c| c.stored_overlay(stored))
            .to(V3_1)
            .is_refused_at(OVERLAY);
    }
    let packages = ["pk-1", "pk-2"]
        .map(|id| json!({"package_id": id, "targeting_overlay": {"language": ["nb"]}}));
    let two = request(
        "update_media_buy",
        V3_2,
        update(json!({"packages": packages})),
    );
    assert_eq!(
        two.given(|c| c.stored_overlay(r#"{"geo_countries": ["NO"]}"#))
            .to(V3_1)
            .error()
            .kind(),
        ErrorKind::InvalidInput
    );
}

#[test]
fn targeting_overlay_leaves_a_new_packages_overlay_alone() {
    let added = update(
        json!({"new_packages": [package(json!({"targeting_overlay": {"language": ["nb"]}}))]}),
    );
    request("update_media_buy", V3_2, added.clone())
        .to(V3_1)
        .has("", added.clone());
    request("update_media_buy", V3_1, added.clone())
        .to(V3_2)
        .has("", added);
}

#[test]
fn outcome_delivery_never_maps_one_kind_of_spend_to_the_other() {
    let outcome = |delivery| json!({"idempotency_key": KEY, "plan_id": "p", "check_id": "k", "outcome": "delivery", "governance_context": "g.h", "delivery": delivery});
    request("report_plan_outcome", V3_1, outcome(json!({"spend": 30})))
        .dropping()
        .to(V3_2)
        .is_refused_at("/delivery/spend");

    let observed = outcome(json!({
        "observation_id": "ob", "source": "buyer_measurement", "observed_at": JULY, "cumulative_spend": 300, "currency": "EUR",
        "reporting_period": {"start": JUNE, "end": JULY},
    }));
    request("report_plan_outcome", V3_2, observed.clone())
        .to(V3_1)
        .is_refused_at("/delivery/cumulative_spend");
    request("report_plan_outcome", V3_2, observed)
        .dropping()
        .to(V3_1)
        .has(
            "/delivery",
            json!({"reporting_period": {"start": JUNE, "end": JULY}}),
        );
}

#[test]
fn video_completions_has_no_successor() {
    let products = json!({"products": [product(json!({"reporting_capabilities": reporting(&["spend", "video_completions"])}))]});
    let outcome = response("get_products", V3_0, products).dropping().to(V3_1);
    outcome.is_refused_at("/products/0/reporting_capabilities/available_metrics/1");
    assert!(outcome.error().reason().contains("no verified successor"));
}

#[test]
fn governance_agents_accepts_only_one_unscoped_agent() {
    let upgraded = |agents| {
        let account = json!({"account_id": "acct-7", "name": "Boots", "status": "active", "governance_agents": agents});
        response("list_accounts", V3_0, json!({"accounts": [account]})).to(V3_1)
    };
    let agent = json!({"url": "https://rules.test/"});
    upgraded(json!([agent])).loses(&[]);
    upgraded(json!([agent, agent])).is_refused_at("/accounts/0/governance_agents");
    upgraded(json!([with(agent, json!({"categories": ["budget"]}))]))
        .is_refused_at("/accounts/0/governance_agents/0/categories");
    upgraded(json!([])).loses(&["/accounts/0/governance_agents unrepresentable_in_target"]);
}
