//! Replies that are in another release than their request, or cannot be read.

use adcp::v3_2::{ListAccountsResponse, TaskStatus};
use adcp::{Json, Map, Recovery, Release, V3_0, V3_1, V3_2};
use adcp_agent::Transport::Mcp;
use adcp_agent::{Answer, Call, CallOptions, Delivery, Outgoing, TaskResult, WireVersion};
use serde_json::{Value, json};

use crate::support::scripted::{Scripted, capabilities};
use crate::support::*;

const BUY: &str = "create_media_buy";

fn outgoing(tool: &str, request: Value, release: Release) -> Outgoing {
    let call = Call::new(tool, request.to_string(), CallOptions::new()).unwrap();
    call.prepare(release.into()).unwrap()
}

fn buy_in(release: Release, answer: Answer) -> TaskResult<Map<Json>> {
    outgoing(BUY, value(&buy()), release).finish(answer)
}

fn success(payload: Value) -> Answer {
    Answer::success(model(payload))
}

fn mcp(reply: Value) -> Answer {
    Answer::from_mcp(reply.to_string()).unwrap()
}

fn a2a(reply: Value) -> Answer {
    Answer::from_a2a(reply.to_string()).unwrap()
}

fn printed(result: &TaskResult<impl adcp::Model>) -> Value {
    serde_json::from_str(&result.to_json().unwrap()).unwrap()
}

#[tokio::test]
async fn a_reply_is_read_in_the_release_that_it_echoes_even_above_the_ceiling() {
    for (echo, version, warnings) in [("3.1", "3.1", 0), ("3.2", "3.2", 0), ("3.1.9", "3.1", 1)] {
        let mut reply = with(confirmation(), json!({"adcp_version": echo}));
        reply.as_object_mut().unwrap().remove("media_buy_status");
        let seller =
            Scripted::mcp(&["3.0", "3.1"], move |heard| heard.payload(reply.clone())).await;
        let client = builder(Mcp, &seller.origin).ceiling(V3_0).build().unwrap();
        let result = client.call(&buy()).await;
        assert_eq!(
            (
                wire_version(&result),
                result.metadata.sent_version,
                result.metadata.warnings.len()
            ),
            (Some(version), Some(V3_0.into()), warnings)
        );
        // In 3.0, the `completed` would be the buy's own state.
        assert_eq!(
            value(&result.into_data().unwrap()).get("media_buy_status"),
            None
        );
    }
}

#[tokio::test]
async fn a_task_is_resumed_in_the_release_that_it_was_sent_in() {
    let asking = json!({"status": "input-required", "adcp_version": "3.1"});
    let seller = Scripted::mcp(&[], move |heard| heard.payload(asking.clone())).await;
    let client = client(Mcp, &seller.origin);
    let asked = client.call(&buy()).await;
    let resumed = client
        .call_with(&buy(), CallOptions::new().resume(&asked))
        .await;
    assert_eq!(resumed.status, TaskStatus::InputRequired, "{resumed:?}");
    let sent = seller.calls(BUY);
    assert_eq!(sent[0].arguments(), sent[1].arguments());
}

#[tokio::test]
async fn a_seller_that_lists_only_its_major_may_answer_in_3_1() {
    let seller = Scripted::mcp(&[], |heard| heard.payload(confirmation())).await;
    let result = printed(&client(Mcp, &seller.origin).call(&buy()).await);
    assert_eq!(
        (&result["status"], &result["data"]["media_buy_status"]),
        (&json!("completed"), &json!("active"))
    );
    assert_eq!(
        result["metadata"]["warnings"][0]["pointer"],
        "/media_buy_status"
    );
    assert_eq!(seller.calls(BUY).len(), 1);

    let seller = Scripted::mcp(&["3.0"], |heard| heard.payload(confirmation())).await;
    let result = client(Mcp, &seller.origin).call(&buy()).await;
    assert_eq!(wire_version(&result), Some("3.0"));
}

#[test]
fn a_reply_stays_3_0_without_a_newer_member_or_if_3_1_refuses_it() {
    let old = json!({"media_buy_id": "b", "packages": [], "revision": 1, "confirmed_at": "2030-01-01T00:00:00Z"});
    for members in [
        json!({"status": "completed", "message": "Done.", "replayed": true}),
        json!({"status": "active", "currency": "EUR"}),
        json!({"status": "completed", "currency": "EUR", "adcp_version": "3.0"}),
    ] {
        let result = buy_in(V3_0, success(with(old.clone(), members.clone())));
        assert_eq!(
            (wire_version(&result), result.metadata.warnings.len()),
            (Some("3.0"), 0)
        );
        assert_eq!(
            value(&result.into_data().unwrap())["media_buy_status"],
            members["status"]
        );
    }
}

#[tokio::test]
async fn a_full_version_in_the_capabilities_means_its_release() {
    let listed = [
        "3.0.5",
        "3.1.0",
        "3.1.27+b1",
        "3.2.0-rc.7",
        "3.2.0-beta.5",
        "3.2.x",
        "3.2.1.1",
        "4.0.0",
    ];
    let versions = WireVersion::advertised(&model(capabilities(&listed)));
    let names: Vec<_> = versions.into_iter().map(WireVersion::name).collect();
    assert_eq!(names, ["3.0", "3.1", "3.2-rc.7"]);

    let seller = Scripted::mcp(&["3.1.27"], |heard| heard.payload(value(&no_accounts()))).await;
    let client = client(Mcp, &seller.origin);
    list_accounts(&client).await.into_data().unwrap();
    assert_eq!(
        seller.calls("list_accounts")[0].arguments()["adcp_version"],
        "3.1"
    );
    client.capabilities().await.unwrap();
}

#[test]
fn a_buy_that_cannot_be_read_says_that_the_seller_acted_and_gives_its_ids() {
    let reply = json!({
        "media_buy_id": "buy-1", "revision": "one", "order_id": 7,
        "packages": [{"package_id": "k-1"}], "ext": {"a/b~": {"line_id": "l-1"}, "x".repeat(300): {"far_id": "f"}},
    });
    for release in [V3_0, V3_1, V3_2] {
        let result = buy_in(release, success(reply.clone()));
        assert_eq!(
            (error(&result).recovery(), result.metadata.delivery),
            (Recovery::Terminal, Delivery::Answered)
        );
        assert!(error(&result).message().starts_with("the seller acted"));
        let metadata = &printed(&result)["metadata"];
        assert_eq!(metadata["adcp_conversion_wire_response"], reply);
        assert_eq!(
            metadata["identifiers"],
            json!({"/media_buy_id": "buy-1", "/packages/0/package_id": "k-1", "/ext/a~1b~0/line_id": "l-1"})
        );
    }
}

#[test]
fn only_a_mutation_that_succeeded_is_said_to_have_been_acted_on() {
    let text = json!([{"text": "Booked."}]);
    let refusal = json!({"code": "BUDGET_TOO_LOW", "message": "More."});
    let cases = [
        (mcp(json!({"content": text})), true),
        (
            a2a(
                json!({"id": "a", "status": {"state": "completed"}, "artifacts": [{"parts": text}]}),
            ),
            true,
        ),
        (mcp(json!({"isError": true, "content": text})), false),
        (
            mcp(json!({"structuredContent": {"adcp_error": refusal}})),
            false,
        ),
        (success(json!({"errors": [refusal]})), false),
        (success(json!({"status": "failed", "packages": 7})), false),
    ];
    for (answer, has_acted) in cases {
        let result = buy_in(V3_2, answer);
        assert_eq!(
            error(&result).detail("seller_acted").is_some(),
            has_acted,
            "{result:?}"
        );
    }

    let read =
        outgoing("list_accounts", json!({}), V3_2).finish(success(json!({"account_id": "a"})));
    assert_eq!(error(&read).detail("seller_acted"), None);

    let mistyped: TaskResult<ListAccountsResponse> =
        outgoing(BUY, value(&buy()), V3_2).finish_as(success(confirmation()));
    assert_eq!(details(&mistyped)["seller_acted"], true);
    assert_eq!(mistyped.metadata.identifiers["/media_buy_id"], "buy-1");
}

#[test]
fn a_failure_with_no_adcp_error_keeps_the_sellers_words_bounded_and_escaped() {
    let words = format!("Out of\nstock{}", "!".repeat(10_000));
    let parts = json!([{"text": words}]);
    let answers = [
        mcp(json!({"isError": true, "content": parts})),
        mcp(json!({"isError": true, "structuredContent": {"error": words}})),
        mcp(json!({"error": {"code": -32603, "message": words}})),
        a2a(json!({"id": "a", "status": {"state": "failed", "message": {"parts": parts}}})),
        a2a(
            json!({"id": "a", "status": {"state": "canceled"}, "artifacts": [{"parts": [{"data": {}}, parts[0]]}]}),
        ),
        success(json!({"status": "failed", "message": words})),
        Answer::failure(model(json!({"errors": [words]}))),
    ];
    for answer in answers {
        let result = buy_in(V3_2, answer);
        let message = error(&result).message();
        assert!(
            message.contains(r"Out of\nstock!") && message.len() < 600,
            "{message}"
        );
    }
}

#[tokio::test]
async fn a_failed_discovery_keeps_the_sellers_words() {
    let refusal = json!({"isError": true, "content": [{"type": "text", "text": "Ask sales."}]});
    let seller = Scripted::start(move |heard| {
        heard
            .handshake()
            .unwrap_or_else(|| heard.result(refusal.clone()))
    })
    .await;
    let result = client(Mcp, &seller.origin).call(&buy()).await;
    assert!(
        error(&result).message().ends_with(": Ask sales."),
        "{result:?}"
    );
}

#[test]
fn an_unflagged_refusal_is_a_refusal_whatever_its_envelope_holds() {
    let refusal = json!({"code": "BUDGET_TOO_LOW", "message": "Too little."});
    for release in [V3_0, V3_1, V3_2] {
        for members in [
            json!({"status": "completed", "errors": [refusal]}),
            json!({"errors": [refusal]}),
            json!({"adcp_error": refusal}),
        ] {
            let result = buy_in(release, success(with(json!({"context_id": "c"}), members)));
            assert_eq!(error(&result).code(), "BUDGET_TOO_LOW");
        }
        let result = buy_in(
            release,
            success(json!({"status": "rejected", "message": "No."})),
        );
        assert_eq!(result.status, TaskStatus::Rejected);
        assert_eq!(error(&result).detail("seller_acted"), None);
    }
}

#[test]
fn a_buy_with_its_own_state_for_a_status_has_completed() {
    let reply = with(confirmation(), json!({"status": "active"}));
    assert_eq!(buy_in(V3_2, success(reply)).status, TaskStatus::Completed);
}
