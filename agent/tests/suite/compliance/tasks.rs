//! The scenarios that the library runs on a ledger.

use adcp::V3_2;
use adcp_agent::idempotency_key;

use super::*;
use crate::shop::Settings;

fn sandbox() -> Seller {
    let shop = open_shop(Settings {
        is_sandbox: true,
        ..Settings::default()
    });
    shop.seller().unwrap().build().unwrap()
}

async fn call(seller: &Seller, release: Release, tool: &str, request: Value) -> Value {
    dispatch(
        seller,
        Mcp,
        tool,
        with(request, json!({"adcp_version": release.name()})),
    )
    .await
}

fn new_buy() -> Value {
    with(value(&buy()), json!({"idempotency_key": idempotency_key()}))
}

#[tokio::test]
async fn a_forced_buy_is_a_task_that_a_completion_ends_in_every_release() {
    for release in RELEASES.iter() {
        let seller = sandbox();
        let arm = json!({"arm": "submitted", "task_id": "t-1"});
        let forced = control(&seller, release, "force_create_media_buy_arm", arm.clone()).await;
        assert_eq!(forced["forced"], arm, "{forced}");
        let queued = call(&seller, release, "create_media_buy", new_buy()).await;
        assert_eq!(
            [&queued["status"], &queued["task_id"]],
            ["submitted", "t-1"]
        );
        let next = call(&seller, release, "create_media_buy", new_buy()).await;
        assert!(next["media_buy_id"].is_string(), "{next}");

        let complete = async |result: Value| {
            let params = json!({"task_id": "t-1", "result": result});
            control(&seller, release, "force_task_completion", params).await
        };
        assert_eq!(
            complete(json!({"media_buy_id": 7})).await["error"],
            "INVALID_PARAMS"
        );
        let result = |id| json!({"media_buy_id": id, "packages": [], "revision": 1, "confirmed_at": "2030-01-01T00:00:00Z"});
        for previous in ["submitted", "completed"] {
            let ended = complete(result("b-1")).await;
            assert_eq!(
                [&ended["previous_state"], &ended["current_state"]],
                [previous, "completed"],
                "{ended}"
            );
        }
        assert_eq!(complete(result("b-2")).await["error"], "INVALID_TRANSITION");
        let poll = json!({"task_id": "t-1", "include_result": true});
        assert_eq!(
            call(&seller, V3_2, "get_task_status", poll).await["result"]["media_buy_id"],
            "b-1"
        );
        let again = control(&seller, release, "force_create_media_buy_arm", arm).await;
        assert_eq!(again["error"], "INVALID_PARAMS");
    }
}

#[tokio::test]
async fn the_other_arms_answer_the_next_call_alone() {
    let seller = sandbox();
    for (release, name, tool, params) in [
        (
            V3_1,
            "force_create_media_buy_arm",
            "create_media_buy",
            json!({"arm": "input-required"}),
        ),
        (
            V3_1,
            "force_get_products_arm",
            "get_products",
            json!({"arm": "submitted", "task_id": "t"}),
        ),
        (
            V3_2,
            "force_get_products_arm",
            "get_products",
            json!({"arm": "rejected", "reason": "No."}),
        ),
    ] {
        assert_eq!(
            control(&seller, release, name, params.clone()).await["forced"],
            params
        );
        for status in [&params["arm"], &json!("completed")] {
            let request = if tool == "get_products" {
                value(&brief())
            } else {
                new_buy()
            };
            let reply = call(&seller, release, tool, request).await;
            assert_eq!(reply["status"], *status, "{reply}");
        }
    }
    for params in [
        json!({"arm": "submitted"}),
        json!({"arm": "rejected", "reason": "No."}),
    ] {
        let refused = control(&seller, V3_1, "force_get_products_arm", params).await;
        assert_eq!(refused["error"], "INVALID_PARAMS");
    }
}

#[tokio::test]
async fn other_callers_and_accounts_are_not_forced_and_cannot_complete() {
    let (seller, stranger) = (sandbox(), || Some(Identity::new("stranger")));
    let account = |id| json!({"account": {"account_id": id}, "adcp_version": "3.2"});
    let as_sandbox = |request, id| {
        with(
            request,
            json!({"account": {"account_id": id, "sandbox": true}}),
        )
    };
    let arm = scenario(
        V3_2,
        "force_create_media_buy_arm",
        json!({"arm": "submitted", "task_id": "t"}),
    );
    dispatch(&seller, Mcp, TOOL, as_sandbox(arm, "own")).await;
    for (caller, id, status) in [
        (stranger(), "own", "completed"),
        (None, "other", "completed"),
        (None, "own", "submitted"),
    ] {
        let reply = call_as(
            &seller,
            caller,
            "create_media_buy",
            with(new_buy(), account(id)),
        )
        .await;
        assert_eq!(reply["status"], status, "{reply}");
    }
    let completion = scenario(
        V3_2,
        "force_task_completion",
        json!({"task_id": "t", "result": confirmation()}),
    );
    for (caller, id, error) in [
        (stranger(), "own", json!("NOT_FOUND")),
        (None, "other", json!("NOT_FOUND")),
        (None, "own", Value::Null),
    ] {
        let reply = call_as(&seller, caller, TOOL, as_sandbox(completion.clone(), id)).await;
        assert_eq!(reply["error"], error, "{reply}");
    }
}
