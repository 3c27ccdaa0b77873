//! The example seller's buys that wait for approval, and the names that they are polled by.

use std::time::SystemTime;

use adcp::{RELEASES, V3_0};
use adcp_agent::Transport::Mcp;
use adcp_agent::{Identity, Invocation};
use serde_json::{Value, json};

use crate::shop::REVIEW_TIME;
use crate::support::wire::{message, post, tool_call};
use crate::support::*;

const NAMES: [&str; 3] = ["get_task_status", "tasks_get", "tasks/get"];

fn large_buy() -> Value {
    let package =
        json!({"product_id": "gear-reviews", "pricing_option_id": "cpm-usd", "budget": 10001});
    with(value(&buy()), json!({"packages": [package]}))
}

#[tokio::test]
async fn a_large_buy_is_approved_later_and_polled_by_any_name() {
    for release in RELEASES.iter() {
        let shop = open_shop(Default::default());
        let seller = shop.seller().unwrap().build().unwrap();
        let began = SystemTime::now();
        let call = async |tool, request| {
            let request = with(request, json!({"adcp_version": release.name()}));
            dispatch(&seller, Mcp, tool, request).await
        };
        let queued = call("create_media_buy", large_buy()).await;
        assert_eq!(queued["status"], "submitted", "{queued}");
        let repeated = call("create_media_buy", large_buy()).await;
        assert_eq!(repeated["task_id"], queued["task_id"], "{repeated}");

        shop.review(began).await.unwrap();
        let poll = json!({"task_id": queued["task_id"], "include_result": true});
        for name in NAMES {
            let task = call(name, poll.clone()).await;
            assert_eq!(task["status"], "submitted", "{task}");
            assert_eq!(task.get("result"), None);
        }
        assert_eq!(
            call("get_media_buys", json!({})).await["media_buys"],
            json!([])
        );

        shop.review(SystemTime::now() + REVIEW_TIME).await.unwrap();
        let state = if release == V3_0 {
            "status"
        } else {
            "media_buy_status"
        };
        for name in NAMES {
            let task = call(name, poll.clone()).await;
            assert_eq!(task["status"], "completed", "{task}");
            assert_eq!(task["result"][state], "active", "{task}");
        }
        let brief = call("tasks_get", json!({"task_id": queued["task_id"]})).await;
        assert_eq!(
            (&brief["status"], brief.get("result")),
            (&json!("completed"), None)
        );
        let kept = call("get_media_buys", json!({})).await;
        assert_eq!(kept["media_buys"].as_array().unwrap().len(), 1);
    }
}

#[tokio::test]
async fn a_task_is_unknown_to_other_accounts_and_callers() {
    let seller = shop().build().unwrap();
    let id = dispatch(&seller, Mcp, "create_media_buy", large_buy()).await["task_id"].take();
    let own = json!({"task_id": id, "account": large_buy()["account"]});
    assert_eq!(
        dispatch(&seller, Mcp, "tasks_get", own.clone()).await["task_id"],
        id
    );
    for (caller, poll) in [
        (None, json!({"task_id": "none"})),
        (
            None,
            json!({"task_id": id, "account": {"account_id": "other"}}),
        ),
        (Some(Identity::new("stranger")), own),
    ] {
        let invocation = Invocation::new(Mcp, "tasks_get", poll.to_string()).identity(caller);
        let error = seller.dispatch(invocation).await.error.unwrap();
        assert_eq!(error.code(), "REFERENCE_NOT_FOUND");
    }
}

#[tokio::test]
async fn the_older_names_are_tools_and_skills_only_where_polling_is_handled() {
    for (seller, code) in [
        (shop(), "REFERENCE_NOT_FOUND"),
        (bare_seller(), "UNSUPPORTED_FEATURE"),
    ] {
        let origin = serve(seller).await;
        for name in NAMES {
            let poll = json!({"task_id": "none"});
            let reply = post(&origin, "/mcp", &[], &tool_call(name, poll.clone()))
                .await
                .json;
            assert_eq!(
                reply["result"]["structuredContent"]["adcp_error"]["code"], code,
                "{reply}"
            );

            let parts = json!([{"kind": "data", "data": {"skill": name, "parameters": poll}}]);
            let reply = post(&origin, "/", &[], &message("message/send", parts))
                .await
                .json;
            let payload = &reply["result"]["artifacts"][0]["parts"][0]["data"];
            assert_eq!(payload["adcp_error"]["code"], code, "{reply}");
        }
    }
}
