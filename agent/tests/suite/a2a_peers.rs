//! The client at A2A agents that have tenants, sit behind gateways, or let contexts expire.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use adcp::V3_2;
use adcp_agent::Transport::A2a;
use adcp_agent::{CallOptions, Client};
use axum::response::{IntoResponse, Response};
use http::{Method, StatusCode};
use serde_json::{Value, json};

use crate::support::scripted::{Heard, Scripted, answer_to, capabilities};
use crate::support::*;

fn card(interfaces: Value) -> Response {
    let card = json!({"supportedInterfaces": interfaces});
    card.to_string().into_response()
}

fn interface(version: &str) -> Value {
    json!({"url": "/rpc", "protocolBinding": "JSONRPC", "protocolVersion": version})
}

fn task(heard: &Heard, context: &str, state: &str, data: Value) -> Response {
    let artifacts = json!([{"parts": [{"data": data}]}]);
    let task = json!({"id": "a-1", "contextId": context, "status": {"state": state}, "artifacts": artifacts});
    heard.result(task)
}

fn undiscovering(url: &str) -> Client {
    builder(A2a, url).server_version(V3_2).build().unwrap()
}

#[tokio::test]
async fn the_chosen_interfaces_tenant_is_in_every_request() {
    for (version, tenant) in [("1.0", "north \"1\""), ("0.3", "north"), ("1.0", "")] {
        let agent = Scripted::start(move |heard| match heard.tool() {
            "" => card(json!([
                with(
                    interface("1.0"),
                    json!({"protocolBinding": "GRPC", "tenant": "south"})
                ),
                with(interface(version), json!({"tenant": tenant})),
            ])),
            "get_adcp_capabilities" => task(heard, "c", "completed", capabilities(&["3.2"])),
            "create_media_buy" => task(heard, "c", "working", Value::Null),
            _ => task(heard, "c", "completed", confirmation()),
        })
        .await;
        let client = client(A2a, &agent.origin);
        let pending = client.call(&buy()).await;
        client.poll(pending).await.into_data().unwrap();
        let heard = agent.heard();
        let tenants = (heard[1..].iter()).map(|heard| heard.body["params"]["tenant"].as_str());
        let expected = Some(tenant).filter(|tenant| !tenant.is_empty());
        assert_eq!(Vec::from_iter(tenants), [expected; 3]);
    }
}

#[tokio::test]
async fn a_refusal_of_the_card_counts_only_if_no_path_has_one() {
    const CARD: u16 = 0;
    for (statuses, code) in [
        ([403, 401, CARD, 500], None),
        ([401, 200, 404, CARD], None),
        ([403, 404, 200, 404], Some("PERMISSION_DENIED")),
        ([403, 403, 401, 403], Some("AUTH_MISSING")),
        ([403, 503, 404, 404], Some("SERVICE_UNAVAILABLE")),
        ([404, 404, 200, 404], Some("CONFIGURATION_ERROR")),
    ] {
        let asked = AtomicUsize::new(0);
        let agent = Scripted::start(move |heard| {
            if heard.verb == Method::POST {
                return task(heard, "c", "completed", answer_to(heard.tool()));
            }
            match statuses[asked.fetch_add(1, SeqCst)] {
                CARD => card(json!([interface("1.0")])),
                status => (StatusCode::from_u16(status).unwrap(), "<html>").into_response(),
            }
        })
        .await;
        let result = list_accounts(&undiscovering(&format!("{}/sales", agent.origin))).await;
        assert_eq!(
            result.adcp_error.as_ref().map(|error| error.code()),
            code,
            "{statuses:?}"
        );
    }
}

/// An agent whose contexts, `c1` and so on, have expired by the next call.
async fn forgetful(refuse: impl Fn(&Heard) -> Response + Send + Sync + 'static) -> Scripted {
    let issued = AtomicUsize::new(1);
    Scripted::start(move |heard| match heard.tool() {
        "" => card(json!([interface("1.0")])),
        _ if context(heard).is_some() => refuse(heard),
        tool => {
            let context = format!("c{}", issued.fetch_add(1, SeqCst));
            task(heard, &context, "completed", answer_to(tool))
        }
    })
    .await
}

fn context(heard: &Heard) -> Option<&str> {
    heard.body["params"]["message"]["contextId"].as_str()
}

#[track_caller]
fn assert_contexts(agent: &Scripted, tool: &str, expected: &[Option<&str>]) {
    let calls = agent.calls(tool);
    assert_eq!(Vec::from_iter(calls.iter().map(context)), expected);
}

#[tokio::test]
async fn an_expired_context_is_forgotten_and_only_a_read_is_sent_again() {
    for status in [StatusCode::OK, StatusCode::BAD_REQUEST] {
        let agent = forgetful(move |heard| (status, heard.rpc_error(-32602)).into_response()).await;
        let client = undiscovering(&agent.origin);
        for _ in 0..2 {
            list_accounts(&client).await.into_data().unwrap();
        }
        assert_contexts(&agent, "list_accounts", &[None, Some("c1"), None]);

        client.call(&buy()).await.into_data().unwrap_err();
        assert_contexts(&agent, "create_media_buy", &[Some("c2")]);
        client.call(&buy()).await.into_data().unwrap();
        assert_contexts(&agent, "create_media_buy", &[Some("c2"), None]);
    }
}

#[tokio::test]
async fn a_read_that_resumes_a_conversation_is_not_sent_outside_it() {
    let agent = forgetful(|heard| heard.rpc_error(-32602)).await;
    let client = undiscovering(&agent.origin);
    let options = CallOptions::new().resume(&list_accounts(&client).await);
    let resumed = client.call_json("list_accounts", "{}", options).await;
    resumed.into_data().unwrap_err();
    list_accounts(&client).await.into_data().unwrap();
    assert_contexts(&agent, "list_accounts", &[None, Some("c1"), None]);
}

#[tokio::test]
async fn a_read_is_not_sent_again_to_an_agent_that_asks_for_a_pause() {
    let agent = forgetful(|heard| {
        let error = json!({"code": "RATE_LIMITED", "message": "Later.", "retry_after": 5});
        let error = json!({"code": -32029, "data": {"adcp_error": error}});
        json!({"id": heard.body["id"], "error": error})
            .to_string()
            .into_response()
    })
    .await;
    let client = undiscovering(&agent.origin);
    list_accounts(&client).await.into_data().unwrap();
    assert_eq!(error(&list_accounts(&client).await).code(), "RATE_LIMITED");
    assert_contexts(&agent, "list_accounts", &[None, Some("c1")]);
}
