//! A refusal is an answer with `success: false`.

use adcp::V3_2;
use adcp_agent::compliance::Refusal;

use super::*;

#[track_caller]
fn assert_refused(reply: &Value, code: &str) {
    let found = (&reply["success"], &reply["error"], reply.get("adcp_error"));
    assert_eq!(found, (&json!(false), &json!(code), None), "{reply}");
}

#[tokio::test]
async fn a_bad_request_never_reaches_a_scenario() {
    let own = controller_of(&["force_creative_status", "seed_account"]);
    let seller = bare_seller().test_controller(own).build().unwrap();
    for release in RELEASES.iter() {
        for (name, params, code) in [
            ("no_such_scenario", json!({}), "UNKNOWN_SCENARIO"),
            ("seed_product", json!({}), "UNKNOWN_SCENARIO"),
            (
                "force_task_completion",
                json!({"task_id": "t", "result": {}}),
                "UNKNOWN_SCENARIO",
            ),
            ("force_creative_status", json!({}), "INVALID_PARAMS"),
            ("force_creative_status", json!(7), "INVALID_PARAMS"),
            (
                "force_creative_status",
                json!({"creative_id": "c", "status": "odd"}),
                "INVALID_PARAMS",
            ),
            ("seed_account", json!({}), "INVALID_PARAMS"),
        ] {
            assert_refused(&control(&seller, release, name, params).await, code);
        }
        let nameless = json!({"adcp_version": release.name(), "account": {"sandbox": true}});
        assert_refused(
            &dispatch(&seller, Mcp, TOOL, nameless).await,
            "INVALID_PARAMS",
        );
    }
}

#[tokio::test]
async fn a_live_account_or_caller_is_forbidden_whatever_it_asks() {
    let own = controller_of(&["seed_product"]).sandbox(async |account, context| {
        let is_live = account.is_some_and(|key| key.to_string().contains("live"));
        Ok(!is_live && context.identity().is_none())
    });
    let seller = bare_seller().test_controller(own).build().unwrap();
    for release in RELEASES.iter() {
        for name in ["list_scenarios", "seed_product", "no_such_scenario"] {
            let request = scenario(release, name, json!({"product_id": "p"}));
            for account in [
                json!({"sandbox": false}),
                json!({"account_id": "a"}),
                json!({"account_id": "live", "sandbox": true}),
            ] {
                let request = with(request.clone(), json!({"account": account}));
                assert_refused(&dispatch(&seller, Mcp, TOOL, request).await, "FORBIDDEN");
            }
            assert_refused(
                &call_as(&seller, Some(Identity::new("live")), TOOL, request).await,
                "FORBIDDEN",
            );
        }
        // Only 3.0 has no `account` to send.
        let bare = json!({"adcp_version": release.name(), "scenario": "seed_product", "params": {"product_id": "p"}});
        assert_eq!(
            dispatch(&seller, Mcp, TOOL, bare).await["success"],
            release == V3_0
        );
    }
}

#[tokio::test]
async fn a_scenarios_own_refusals_are_sent_and_its_errors_are_not() {
    let own = TestController::new()
        .scenario("gone", async |_, _| Err(Refusal::not_found("No such buy.")))
        .scenario("over", async |_, _| {
            Err(Refusal::invalid_transition("canceled", "It is over."))
        })
        .scenario("broken", async |_, _| {
            Err(AdcpError::new("SERVICE_UNAVAILABLE", "secret").into())
        });
    let seller = bare_seller().test_controller(own).build().unwrap();
    for release in [V3_0, V3_2] {
        assert_refused(
            &control(&seller, release, "gone", json!({})).await,
            "NOT_FOUND",
        );
        let over = control(&seller, release, "over", json!({})).await;
        assert_refused(&over, "INVALID_TRANSITION");
        assert_eq!(
            [&over["current_state"], &over["error_detail"]],
            ["canceled", "It is over."]
        );
        let broken = control(&seller, release, "broken", json!({})).await;
        assert_refused(&broken, "INTERNAL_ERROR");
        assert!(!broken.to_string().contains("secret"));
    }
}
