//! A2A's framing, on each side.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use adcp::v3_2::{CreateMediaBuyRequest, TaskStatus};
use adcp::{V3_0, V3_2};
use adcp_agent::Context;
use adcp_agent::Transport::A2a;
use axum::response::IntoResponse;
use http::StatusCode;
use serde_json::{Value, json};

use crate::support::scripted::{Scripted, capabilities};
use crate::support::wire::{A2A_1_0, PROFILE, message, post, rpc, send};
use crate::support::*;

#[tokio::test]
async fn one_card_serves_both_versions_at_both_paths() {
    let origin = serve(shop()).await;
    let card = send(&origin, "GET /.well-known/agent-card.json", &[], "")
        .await
        .json;
    assert_eq!(
        send(&origin, "GET /.well-known/agent.json", &[], "")
            .await
            .json,
        card
    );
    assert_eq!(
        (&card["url"], &card["supportedInterfaces"][0]["url"]),
        (&json!(format!("{origin}/")), &card["url"])
    );
    assert_eq!(card["capabilities"]["extensions"][0]["required"], false);

    let public = server(shop())
        .a2a_url("https://trails.example/a2a")
        .card_member("version", "2");
    let card = send(
        &serve_router(public.into_router()).await,
        "GET /.well-known/agent.json",
        &[],
        "",
    )
    .await
    .json;
    assert_eq!(
        (&card["url"], &card["version"]),
        (&json!("https://trails.example/a2a"), &json!("2"))
    );
}

#[tokio::test]
async fn each_version_is_answered_in_its_own_spelling() {
    let origin = serve(observant_seller()).await;
    let call = |tool| json!([{"kind": "text", "text": "Hello"}, {"kind": "data", "data": {"skill": tool, "parameters": {}}}]);
    for (tool, old_state, new_state) in [
        ("list_accounts", "completed", "TASK_STATE_COMPLETED"),
        ("fly", "failed", "TASK_STATE_FAILED"),
    ] {
        let old = &post(&origin, "/", &[], &message("message/send", call(tool)))
            .await
            .json["result"];
        assert_eq!(
            (&old["kind"], &old["status"]["state"]),
            (&json!("task"), &json!(old_state))
        );
        assert_eq!(old["artifacts"][0]["parts"][0]["kind"], "data");

        let new = post(
            &origin,
            "/",
            &[A2A_1_0],
            &message("SendMessage", call(tool)),
        )
        .await;
        assert_eq!(new.json["result"]["task"]["status"]["state"], new_state);
        assert!(!new.text.contains("kind") && !new.head.contains("a2a-extensions"));
    }
    let unversioned = post(
        &origin,
        "/",
        &[],
        &message("SendMessage", call("list_accounts")),
    )
    .await;
    assert_eq!(unversioned.refusal().1, -32009);
    for (method, code) in [
        ("GetTask", -32001),
        ("message/stream", -32004),
        ("tasks/pushNotificationConfig/set", -32003),
        ("GetExtendedAgentCard", -32004),
        ("agent/getAuthenticatedExtendedCard", -32004),
        ("Fly", -32601),
    ] {
        assert_eq!(
            post(&origin, "/", &[A2A_1_0], &rpc(method, json!({})))
                .await
                .refusal(),
            (200, code, "UNSUPPORTED_FEATURE")
        );
    }
}

#[tokio::test]
async fn the_profile_takes_exactly_one_input() {
    let origin = serve(observant_seller()).await;
    let part = |key: &str| json!({"data": {"skill": "list_accounts", key: {}}});
    let accepted = post(
        &origin,
        "/",
        &[A2A_1_0, PROFILE],
        &message("SendMessage", json!([part("input")])),
    )
    .await;
    assert_eq!(
        accepted.json["result"]["task"]["status"]["state"],
        "TASK_STATE_COMPLETED"
    );
    assert!(accepted.head.contains(PROFILE));
    let cases = [
        (PROFILE, json!([part("parameters")])),
        (PROFILE, json!([part("input"), part("input")])),
        (
            PROFILE,
            json!([part("input"), {"url": "https://files.example/a"}]),
        ),
        ("a2a-extensions: other", json!([part("input")])),
        ("a2a-extensions: other", json!([{"text": "Hello"}])),
    ];
    for (header, parts) in cases {
        let refused = post(
            &origin,
            "/",
            &[A2A_1_0, header],
            &message("SendMessage", parts),
        )
        .await;
        assert_eq!(refused.refusal(), (200, -32602, "INVALID_REQUEST"));
    }
}

#[tokio::test]
async fn the_older_version_takes_input_without_the_profile() {
    let origin = serve(shop()).await;
    for data in [
        json!({"input": value(&brief())}),
        json!({"input": value(&brief()), "parameters": null}),
        json!({"input": {}, "parameters": value(&brief())}),
    ] {
        let part = json!({"kind": "data", "data": with(data, json!({"skill": "get_products"}))});
        let reply = post(&origin, "/", &[], &message("message/send", json!([part]))).await;
        let payload = &reply.json["result"]["artifacts"][0]["parts"][0]["data"];
        assert!(payload["products"][0].is_object(), "{reply:?}");
    }
}

#[tokio::test]
async fn the_version_is_read_from_the_query_if_no_header_has_it() {
    let origin = serve(observant_seller()).await;
    let call = message("SendMessage", json!([{"data": {"skill": "list_accounts"}}]));
    for (path, headers, is_served) in [
        ("/?A2A-Version=1.0", &[][..], true),
        ("/?a=%ff&a2a-version=1%2E0", &[], true),
        ("/?A2A-Version=2.0", &[A2A_1_0], true),
        ("/?A2A-Version=2.0", &[], false),
        ("/?A2A-Version=1.0", &["a2a-version: 2.0"], false),
    ] {
        let reply = post(&origin, path, headers, &call).await;
        if is_served {
            assert_eq!(
                reply.json["result"]["task"]["status"]["state"],
                "TASK_STATE_COMPLETED"
            );
        } else {
            assert_eq!(reply.refusal().1, -32009);
        }
    }
}

#[tokio::test]
async fn a_skill_that_is_not_listed_reaches_the_seller() {
    let origin = serve(bare_seller()).await;
    for skill in ["tasks_get", "tasks/get"] {
        let data = json!({"skill": skill, "input": {"context": {"trace": skill}}});
        let call = message("message/send", json!([{"data": data}]));
        let task = &post(&origin, "/", &[], &call).await.json["result"];
        // Only the seller echoes a context.
        assert_eq!(
            task["artifacts"][0]["parts"][0]["data"]["context"]["trace"],
            skill
        );
    }
}

#[tokio::test]
async fn only_a_task_that_awaited_input_is_continued_and_by_any_replica() {
    for (method, task) in [("message/send", "/result"), ("SendMessage", "/result/task")] {
        let seen = Arc::<Mutex<Vec<Value>>>::default();
        let replica = || {
            let seen = seen.clone();
            serve(
                bare_seller().handle(move |request: CreateMediaBuyRequest, context: Context| {
                    seen.lock().unwrap().push(json!(context.a2a_task_id()));
                    let reply = match request.po_number {
                        None => json!({"status": "input-required", "reason": "APPROVAL_REQUIRED"}),
                        Some(_) => confirmation(),
                    };
                    async move { Ok(model(reply)) }
                }),
            )
        };
        let (one, other) = (replica().await, replica().await);
        let send = async |origin: &str, request: &CreateMediaBuyRequest, task_id: &Value| {
            let data = json!({"skill": "create_media_buy", "parameters": value(request)});
            let mut call = message(method, json!([{"data": data}]));
            call["params"]["message"]["taskId"] = task_id.clone();
            post(origin, "/", &[A2A_1_0], &call).await
        };
        let id = |reply: Value| reply.pointer(task).unwrap()["id"].clone();
        let approved = buy().with_po_number("7");

        let waiting = id(send(&one, &buy(), &Value::Null).await.json);
        assert_eq!(id(send(&other, &approved, &waiting).await.json), waiting);
        assert_eq!(*seen.lock().unwrap(), [waiting.clone(), waiting]);

        let ended = id(send(&one, &approved, &json!("")).await.json);
        for unknown in [ended, json!("mine"), json!("input-1")] {
            let refused = send(&one, &approved, &unknown).await;
            assert_eq!(refused.refusal(), (200, -32001, "REFERENCE_NOT_FOUND"));
        }
        assert_eq!(send(&one, &approved, &json!(7)).await.refusal().1, -32602);
        assert_eq!(seen.lock().unwrap().len(), 3);
    }
}

/// A 0.3 agent with only the older card, whose buys are A2A tasks that end later.
async fn older_agent() -> Scripted {
    Scripted::start(|heard| {
        let task = |context: &str, state: &str, data: Value| {
            heard.result(json!({"kind": "task", "id": "a-1", "contextId": context, "status": {"state": state}, "artifacts": [{"parts": [{"kind": "data", "data": data}]}]}))
        };
        match (&*heard.path, heard.tool()) {
            ("/.well-known/agent.json", _) => json!({"url": "/rpc", "protocolVersion": "0.3.0"}).to_string().into_response(),
            ("/rpc", "get_adcp_capabilities") => task("discovery", "completed", capabilities(&["3.2"])),
            ("/rpc", "list_accounts") => task("business", "completed", value(&no_accounts())),
            ("/rpc", "create_media_buy") => task("business", "working", Value::Null),
            ("/rpc", "tasks/get") => {
                // Every release takes this: it has no buy status, and A2A makes its revision a double.
                let mut bought = with(confirmation(), json!({"revision": 1.0}));
                bought.as_object_mut().unwrap().remove("media_buy_status");
                task("business", "completed", bought)
            }
            _ => StatusCode::NOT_FOUND.into_response(),
        }
    })
    .await
}

#[tokio::test]
async fn the_client_speaks_0_3_and_keeps_discovery_out_of_its_conversation() {
    let agent = older_agent().await;
    let client = client(A2a, &agent.origin);
    for _ in 0..2 {
        list_accounts(&client).await.into_data().unwrap();
        client.refresh_capabilities().await.unwrap();
    }
    let sent = agent.calls("list_accounts");
    assert_eq!(
        (
            sent[0].method(),
            sent[0].header("a2a-version"),
            sent[0].header("x-a2a-extensions")
        ),
        ("message/send", None, None)
    );
    let [first, second] = [0, 1].map(|index| &sent[index].body["params"]["message"]);
    assert_eq!(
        (
            &first["role"],
            &first["parts"][0]["data"]["parameters"]["adcp_version"]
        ),
        (&json!("user"), &json!("3.2"))
    );
    assert_eq!(
        (
            first.get("contextId"),
            &second["contextId"],
            second.get("taskId")
        ),
        (None, &json!("business"), None)
    );
    for discovery in agent.calls("get_adcp_capabilities") {
        assert_eq!(discovery.body["params"]["message"].get("contextId"), None);
    }
}

#[tokio::test]
async fn a_task_that_a2a_holds_is_polled_through_a2a() {
    for release in [V3_0, V3_2] {
        let agent = older_agent().await;
        let client = builder(A2a, &agent.origin)
            .server_version(release)
            .poll_interval(Duration::ZERO)
            .build()
            .unwrap();
        let pending = client.call(&buy()).await;
        assert_eq!(
            (&pending.status, pending.metadata.completes_by_webhook),
            (&TaskStatus::Working, false)
        );
        assert_eq!(
            value(
                &client
                    .wait(pending, Duration::MAX)
                    .await
                    .into_data()
                    .unwrap()
            )["media_buy_id"],
            "buy-1"
        );
        assert_eq!(agent.calls("tasks/get")[0].body["params"]["id"], "a-1");
    }
}
