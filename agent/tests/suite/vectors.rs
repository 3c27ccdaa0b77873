//! The protocol's published transport vectors.

use std::path::Path;
use std::{env, fs};

use adcp::{Recovery, V3_2};
use adcp_agent::Transport::A2a;
use adcp_agent::{Answer, CallOptions};
use axum::response::IntoResponse;
use serde_json::{Value, json};

use crate::support::scripted::Scripted;
use crate::support::wire::{message, post, rpc, send};
use crate::support::*;

const PROFILE: &str = "a2a-profile-extension-v3";

fn file(name: &str) -> Value {
    let folder = env::var_os("ADCP_VECTORS").expect("ADCP_VECTORS is not set");
    serde_json::from_slice(&fs::read(Path::new(&folder).join(format!("{name}.json"))).unwrap())
        .unwrap()
}

pub fn vectors(name: &str, list: &str) -> Vec<Value> {
    let vectors = file(name)[list].as_array().unwrap().clone();
    assert!(!vectors.is_empty());
    println!("{name}: {} {list}", vectors.len());
    vectors
}

fn answer(transport: &str, vector: &Value) -> Answer {
    let reply = vector["response"].to_string();
    if transport == "mcp" {
        Answer::from_mcp(reply)
    } else {
        Answer::from_a2a(reply)
    }
    .unwrap()
}

#[test]
#[ignore = "needs ADCP_VECTORS, the folder of the protocol's test vectors"]
fn payloads_are_extracted() {
    for transport in ["mcp", "a2a"] {
        for vector in vectors(&format!("{transport}-response-extraction"), "vectors") {
            let data = answer(transport, &vector).data().map(value);
            assert_eq!(
                data.unwrap_or_default(),
                vector["expected_data"],
                "{}",
                vector["id"]
            );
        }
    }
}

#[test]
#[ignore = "needs ADCP_VECTORS, the folder of the protocol's test vectors"]
fn errors_are_extracted_and_classified() {
    for vector in vectors("transport-error-mapping", "vectors") {
        let answer = answer(vector["transport"].as_str().unwrap(), &vector);
        let error = answer.error().map(|error| value(error.members()));
        let action = match answer.error().map(|error| error.recovery()) {
            None => "generic_error",
            Some(Recovery::Transient) => "retry",
            Some(Recovery::Correctable) => "surface_to_caller",
            Some(_) => "escalate_to_human",
        };
        assert_eq!(
            (&error.unwrap_or_default(), &json!(action)),
            (&vector["expected_error"], &vector["expected_action"]),
            "{}",
            vector["id"]
        );
    }
}

#[tokio::test]
#[ignore = "needs ADCP_VECTORS, the folder of the protocol's test vectors"]
async fn the_server_judges_invocations_as_the_profile_does() {
    let seller = bare_seller()
        .handle(async |_: adcp::v3_2::GetProductsRequest, _| {
            Ok(model(json!({"status": "completed", "products": []})))
        })
        .handle(async |_: adcp::v3_2::GetTaskStatusRequest, _| {
            Ok(model(crate::polling::task("working", json!({}))))
        });
    let origin = serve(seller).await;
    for mut vector in vectors(PROFILE, "invocation_vectors") {
        if let Some(id) = vector["message"].get_mut("taskId") {
            *id = issued_task_id().await;
        }
        let headers = vector["headers"].as_object().unwrap().iter();
        let headers: Vec<_> = headers
            .map(|(name, value)| format!("{name}: {}", value.as_str().unwrap()))
            .collect();
        let headers: Vec<_> = headers.iter().map(String::as_str).collect();
        let reply = post(
            &origin,
            "/",
            &headers,
            &rpc("SendMessage", json!({"message": vector["message"]})),
        )
        .await
        .json;
        let is_completed = reply["result"]["task"]["status"]["state"] == "TASK_STATE_COMPLETED";
        let reason = &reply["error"]["data"]["adcp_error"]["details"]["reason"];
        assert_eq!(
            (&json!(is_completed), reason),
            (&vector["valid"], &vector["expected_error"]),
            "{}",
            vector["id"]
        );
    }
}

#[tokio::test]
#[ignore = "needs ADCP_VECTORS, the folder of the protocol's test vectors"]
async fn the_client_judges_responses_as_the_profile_does() {
    let uri = file(PROFILE)["extension_uri"].take();
    let card = json!({"supportedInterfaces": [{"url": "/", "protocolVersion": "1.0"}], "capabilities": {"extensions": [{"uri": uri}]}});
    for vector in vectors(PROFILE, "response_vectors") {
        let (card, response) = (card.to_string(), vector["response"].clone());
        let agent = Scripted::start(move |heard| match heard.method() {
            "SendMessage" => heard.result(response.clone()),
            _ => card.clone().into_response(),
        })
        .await;
        let (tool, request) = match vector["handler_return"].as_str().unwrap() {
            "get_task_status" => ("get_task_status", json!({"task_id": "t"})),
            "submitted" => ("create_media_buy", value(&buy())),
            _ => ("get_products", value(&brief())),
        };
        let client = builder(A2a, &agent.origin)
            .server_version(V3_2)
            .build()
            .unwrap();
        let result = client
            .call_json(tool, request.to_string(), CallOptions::new())
            .await;
        if vector["valid"] == true {
            assert_eq!(
                value(&result.into_data().unwrap())["task_id"],
                vector["expected_adcp_task_id"]
            );
        } else {
            assert_eq!(
                details(&result)["issues"][0]["keyword"],
                vector["expected_error"],
                "{result:?}"
            );
        }
    }
}

/// The id that another replica gave to a task that awaits input.
async fn issued_task_id() -> Value {
    let seller = bare_seller().handle(async |_: adcp::v3_2::CreateMediaBuyRequest, _| {
        Ok(model(
            json!({"status": "input-required", "reason": "APPROVAL_REQUIRED"}),
        ))
    });
    let data = json!({"skill": "create_media_buy", "input": value(&buy())});
    let call = message("message/send", json!([{"data": data}]));
    post(&serve(seller).await, "/", &[], &call).await.json["result"]["id"].take()
}

/// The first of the profile's rules for a card that this one breaks.
fn card_fault(card: &Value, uri: &Value) -> Option<&'static str> {
    let find = |list: &Value, key: &str, wanted: &Value| {
        list.as_array()?
            .iter()
            .find(|item| item[key] == *wanted)
            .cloned()
    };
    match find(&card["capabilities"]["extensions"], "uri", uri) {
        None => Some("extension_not_under_capabilities"),
        Some(extension) if extension.get("params").is_some() => Some("extension_params_not_empty"),
        Some(_) if find(&card["skills"], "id", &json!("get_adcp_capabilities")).is_none() => {
            Some("missing_get_adcp_capabilities_skill_id")
        }
        Some(_) => None,
    }
}

#[tokio::test]
#[ignore = "needs ADCP_VECTORS, the folder of the protocol's test vectors"]
async fn our_card_passes_the_rules_that_the_vectors_define() {
    let uri = file(PROFILE)["extension_uri"].take();
    for vector in vectors(PROFILE, "advertisement_vectors") {
        assert_eq!(
            card_fault(&vector["agent_card"], &uri),
            vector["expected_error"].as_str()
        );
    }
    for seller in [
        shop(),
        shop().scope(adcp::Scope::new().tool("get_products")),
    ] {
        let card = send(
            &serve(seller).await,
            "GET /.well-known/agent-card.json",
            &[],
            "",
        )
        .await
        .json;
        assert_eq!(card_fault(&card, &uri), None);
    }
}
