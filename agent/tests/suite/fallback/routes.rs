//! Which tool a call goes to.

use adcp::v3_2::{ControlMediaBuyRequest, ListProductsRequest};
use adcp::{V3_2, v3_2};
use adcp_agent::CallOptions;
use adcp_agent::fallback::Response;

use super::*;
use crate::support::model;

const CONTROL: &str = "control_media_buy";

#[tokio::test]
async fn a_plain_call_never_changes_tool() {
    for stage in Stage::each(OLDER).await {
        let result = (stage
            .client
            .call_json(CONTROL, pause().to_string(), CallOptions::new()))
        .await;
        assert_eq!(details(&result)["legacy_fallback"], UPDATE);
        assert!(stage.has_sent_nothing());
    }
}

#[tokio::test]
async fn in_3_2_a_new_tool_wins_whether_it_is_declared_or_only_listed() {
    for is_declared in [true, false] {
        for stage in Stage::each(&["3.2"]).await {
            match is_declared {
                true => stage.script().media_buy = json!({"lifecycle_tools": [CONTROL]}),
                false => stage.script().tools.push(CONTROL),
            }
            let result = stage.call(CONTROL, pause()).await;
            assert_eq!(
                (&data(&result)["revision"], report(&result)),
                (&json!(2), Value::Null)
            );
            assert_eq!(stage.sent(CONTROL), [pause()]);
            assert!(stage.has_sent_nothing());
            assert_eq!(
                stage.wire("tools/list").is_empty(),
                is_declared || stage.transport != adcp_agent::Transport::Mcp
            );
        }
    }
}

#[tokio::test]
async fn a_new_tool_is_not_used_in_an_older_release() {
    for stage in Stage::each(&["3.2"]).await {
        stage.upgrade(CONTROL);
        let result = stage
            .call(CONTROL, with(pause(), json!({"adcp_version": "3.1"})))
            .await;
        assert_eq!(report(&result)["tool"], UPDATE);
        assert_eq!(stage.wire(UPDATE)[0]["adcp_version"], "3.1");
        assert!(stage.wire(CONTROL).is_empty());
    }
}

#[tokio::test]
async fn a_new_tool_that_fails_is_not_followed_by_the_older() {
    for stage in Stage::each(&["3.2"]).await {
        stage.upgrade(CONTROL);
        stage.queue(CONTROL, Reply::Error("UNSUPPORTED_FEATURE"));
        assert_eq!(
            stage.call(CONTROL, pause()).await.metadata.delivery,
            Delivery::Answered
        );
        assert!(stage.has_sent_nothing());
    }
}

#[tokio::test]
async fn the_older_tool_must_be_live() {
    for stage in Stage::each(ALL).await {
        stage.script().tools = vec![GET_PRODUCTS, CREATE];
        let result = stage.call(CONTROL, pause()).await;
        assert_eq!(faults(&result), [""; 0]);
        let expected = json!({
            "requested_tool": CONTROL, "fallback_mode": "orchestrated", "unaccepted_losses": [],
            "advertised_tools": [CREATE, GET_PRODUCTS], "recovery": "USE_COMPACT_LIFECYCLE",
        });
        assert_eq!(with(details(&result), expected), details(&result));
        assert!(stage.has_sent_nothing());
    }
}

#[tokio::test]
async fn each_refusal_has_the_mode_of_the_manifest() {
    let manifest: Value =
        serde_json::from_str(include_str!("../../../../schemas/3.2/manifest.json")).unwrap();
    let stage = &Stage::each(&["3.1"]).await[0];
    stage.script().tools = vec!["list_accounts"];
    let options = CallOptions::new().request_validation(adcp_agent::Validation::Off);
    let mut count = 0;
    for tool in V3_2.tools().map(|tool| tool.name()) {
        if let Some(mode) = manifest["tools"][tool]["legacy_fallback"].get("mode") {
            let result = stage
                .call_with(tool, json!({}), options.clone().into())
                .await;
            assert_eq!(&details(&result)["fallback_mode"], mode, "{tool}");
            count += 1;
        }
    }
    assert_eq!(count, 7);
}

#[tokio::test]
async fn a_grant_is_never_sent_to_another_tool() {
    let requests = [
        ("list_products", json!({})),
        ("request_proposals", brief()),
        ("buy_products", purchase()),
        (CONTROL, pause()),
    ];
    for stage in Stage::each(ALL).await {
        for (tool, request) in requests.clone() {
            let result = stage
                .call(tool, with(request, json!({"governance_context": "a.b.c"})))
                .await;
            assert_eq!(faults(&result), ["/governance_context"]);
            assert_eq!(details(&result)["recovery"], "REFORMULATE_REQUEST");
        }
        assert!(stage.has_sent_nothing());
    }
}

#[tokio::test]
async fn a_request_is_validated_as_it_was_written() {
    for stage in Stage::each(ALL).await {
        let stray = with(purchase(), json!({"packages": [], "a/b": 1}));
        let result = stage.call("buy_products", stray.clone()).await;
        assert_eq!(error(&result).code(), "VALIDATION_ERROR");

        let unchecked = CallOptions::new().request_validation(adcp_agent::Validation::Off);
        let result = stage
            .call_with("buy_products", stray, unchecked.clone().into())
            .await;
        assert_eq!(faults(&result), ["/a~1b", "/packages"]);
        let listed = json!({"criteria": [{"policy_ids": ["p"]}]});
        let result = stage
            .call_with("list_products", listed, unchecked.into())
            .await;
        assert_eq!(faults(&result), ["/criteria"]);
        assert!(stage.has_sent_nothing());
    }
}

#[tokio::test]
async fn any_other_tool_is_called_as_it_is() {
    for stage in Stage::each(ALL).await {
        let result = stage
            .call(GET_PRODUCTS, json!({"buying_mode": "wholesale"}))
            .await;
        assert_eq!(
            (&data(&result)["products"][0]["product_id"], report(&result)),
            (&json!("river"), Value::Null)
        );
    }
}

#[tokio::test]
async fn a_typed_caller_gets_the_new_response_or_the_view() {
    for stage in Stage::each(ALL).await {
        let listed = (stage
            .client
            .call_or_fall_back(&ListProductsRequest::new(), consent()))
        .await;
        let listed = crate::support::reloaded(&listed).into_data().unwrap();
        match listed {
            Response::View(v3_2::GetProductsResponse { .. }) => assert_eq!(stage.release, "3.0"),
            Response::New(_) => assert_ne!(stage.release, "3.0"),
        }
        let request: ControlMediaBuyRequest = model(pause());
        let paused = stage.client.call_or_fall_back(&request, consent()).await;
        assert!(matches!(paused.data, Some(Response::New(_))), "{paused:?}");
    }
}

/// An unoptimised build copies a future several times over on the stack.
#[tokio::test]
async fn a_call_can_be_spawned_and_its_future_is_no_larger_than_a_plain_calls() {
    let client = Stage::each(&["3.1"]).await.remove(0).client;
    let request = ListProductsRequest::new();
    let plain = size_of_val(&client.call(&request));
    assert!(size_of_val(&client.call_or_fall_back(&request, consent())) <= plain);
    let task = tokio::spawn(async move { client.call_or_fall_back(&request, consent()).await });
    task.await.unwrap().into_data().unwrap();
}
