//! What a problem says when nothing in the value picks one arm of a union.

use adcp::{Conversion, Problem, Release, Subject, V3_0, V3_1, V3_2};
use serde_json::{Value, json};

use crate::support::samples::*;

fn problems(release: Release, path: &str, payload: Value) -> Vec<Problem> {
    (release.validate(Subject::schema(path), payload.to_string())).unwrap()
}

fn format(members: Value) -> Value {
    with(
        json!({"format_id": format_id("box"), "name": "Box"}),
        members,
    )
}

#[test]
fn a_type_that_no_arm_has_is_one_problem_that_lists_the_types() {
    let slot = json!({"item_type": "individual", "asset_id": "px", "asset_type": "pixel_tracker", "required": false});
    for slot in [
        slot.clone(),
        with(slot, json!({"requirements": {"max_length": "long"}})),
    ] {
        let [problem] = &problems(V3_0, "core/format.json", format(json!({"assets": [slot]})))[..]
        else {
            panic!("expected one problem");
        };
        assert_eq!(
            (&*problem.pointer, problem.keyword),
            ("/assets/0/asset_type", "enum")
        );
        for name in ["\"audio\"", "\"image\"", "\"url\"", "\"webhook\""] {
            assert!(problem.message.contains(name), "{problem}");
        }
    }
}

#[test]
fn a_member_that_only_some_arms_require_is_never_the_only_choice() {
    for release in [V3_0, V3_1, V3_2] {
        for (path, payload) in [
            ("core/account-ref.json", json!({})),
            ("core/optimization-goal.json", json!({"priority": 1})),
            ("core/signal-id.json", json!({"id": "hikers"})),
        ] {
            let problems = problems(release, path, payload);
            let is_open = |problem: &&Problem| {
                problem.message.contains(" instead")
                    || problem.message.contains("another of its forms")
            };
            let firm: Vec<_> = problems.iter().filter(|it| !is_open(it)).collect();
            assert!(
                firm.len() < problems.len()
                    && (firm.iter()).all(|it| ["/kind", "/source"].contains(&&*it.pointer)),
                "{problems:?}"
            );
        }
    }
}

#[test]
fn an_upgrade_reads_the_standard_macros_that_3_0_refuses_by_mistake() {
    let format = format(json!({"supported_macros": ["CLICK_URL", "TRAIL_ID"]}));
    assert_eq!(
        problems(V3_0, "core/format.json", format.clone())[0].pointer,
        "/supported_macros/0"
    );
    let conversion = Conversion::new(Subject::schema("core/format.json"), V3_0, V3_2);
    let upgraded = conversion.run_value(&format).unwrap();
    assert_eq!(
        (upgraded.report.source_problems(), &upgraded.value),
        (&[][..], &format)
    );
}

#[test]
fn a_member_that_every_arm_requires_is_no_alternative() {
    let found = problems(V3_2, "core/signal-id.json", json!({}));
    assert!(found.iter().any(|problem| problem.pointer == "/id"));
    assert!(found.iter().all(|it| !it.message.contains("`id` instead")));
}

#[test]
fn a_value_of_the_wrong_type_has_only_that_problem() {
    let request = json!({"buying_mode": 7, "brief": "Trail shoes."});
    let found = problems(V3_2, "media-buy/get-products-request.json", request);
    let keywords = found.iter().filter(|it| it.pointer == "/buying_mode");
    assert_eq!(keywords.map(|it| it.keyword).collect::<Vec<_>>(), ["type"]);
}
