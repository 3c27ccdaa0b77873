//! A seller's errors, as buyers of other SDKs get them.

use std::future::ready;
use std::time::Duration;

use adcp::v3_2::*;
use adcp::{Json, RELEASES, Recovery, Subject};
use adcp_agent::Transport::Mcp;
use adcp_agent::{AdcpError, Delivery, Invocation, SellerBuilder};
use serde_json::{Value, json};

use crate::support::*;

const LIMIT: usize = 4096;

fn refusing(error: AdcpError) -> SellerBuilder {
    bare_seller().handle(move |_: CreateMediaBuyRequest, _| ready(Err(error.clone())))
}

fn answering(response: Value) -> SellerBuilder {
    bare_seller().handle(move |_: CreateMediaBuyRequest, _| ready(Ok(model(response.clone()))))
}

async fn call(seller: SellerBuilder, tool: &str, request: Value) -> Value {
    dispatch(&seller.build().unwrap(), Mcp, tool, request).await
}

async fn buy_with(seller: SellerBuilder, members: Value) -> Value {
    call(seller, "create_media_buy", with(value(&buy()), members)).await
}

/// The reply's error, once both of its copies are known to be ones that a buyer keeps.
#[track_caller]
fn kept(reply: &Value) -> &Value {
    let error = &reply["adcp_error"];
    let json = error.to_string();
    assert!(json.len() <= LIMIT, "{} bytes", json.len());
    assert_eq!(reply["errors"][0], *error);
    for release in RELEASES.iter() {
        assert_eq!(
            release
                .validate(Subject::schema("core/error.json"), &json)
                .unwrap(),
            []
        );
    }
    error
}

#[tokio::test]
async fn a_handlers_pointer_is_sent_as_a_path() {
    for (given, sent) in [
        ("/packages/0/budget", "packages[0].budget"),
        ("packages[0].budget", "packages[0].budget"),
        ("/ext/a~1b/c~01/10/2", "ext.a/b.c~1[10][2]"),
        ("/ext/boots.example//x", r#"ext["boots.example"][""].x"#),
        ("", ""),
    ] {
        let error = AdcpError::new("BUDGET_TOO_LOW", "Too low.").with_field(given);
        let arm = json!({"status": "failed", "errors": [value(error.members())]});
        for seller in [refusing(error), answering(arm)] {
            assert_eq!(kept(&buy_with(seller, json!({})).await)["field"], sent);
        }
    }
}

#[tokio::test]
async fn a_client_reads_a_sellers_path_and_keeps_its_own_pointer() {
    let origin = serve(shop()).await;
    for transport in TRANSPORTS {
        let client = client(transport, &origin);
        let mut request = value(&buy());
        request["packages"][0]["product_id"] = "none".into();
        let refused = client
            .call(&model::<CreateMediaBuyRequest>(request.clone()))
            .await;
        assert_eq!(error(&refused).field(), Some("packages[0].product_id"));

        request["packages"][0]["budget"] = (-1).into();
        let unsent = client.call(&model::<CreateMediaBuyRequest>(request)).await;
        assert_eq!(
            (error(&unsent).field(), unsent.metadata.delivery),
            (Some("/packages/0/budget"), Delivery::NotSent)
        );
    }
}

#[tokio::test]
async fn the_errors_of_a_polled_task_and_of_a_row_have_paths_too() {
    let error =
        json!({"code": "BUDGET_TOO_LOW", "message": "x".repeat(9000), "field": "/packages/0"});
    for release in RELEASES.iter() {
        let task = crate::polling::task(
            "failed",
            json!({"error": error, "result": {"adcp_error": error}}),
        );
        let seller =
            bare_seller().handle(move |_: GetTaskStatusRequest, _| ready(Ok(model(task.clone()))));
        let poll = json!({"task_id": "t-1", "adcp_version": release.name()});
        let reply = call(seller, "get_task_status", poll).await;
        for sent in [&reply["error"], &reply["result"]["adcp_error"]] {
            assert_eq!(sent["field"], "packages[0]", "{release}");
            assert!(sent.to_string().len() <= LIMIT);
        }
    }

    let row = json!({"creative_id": "c", "action": "failed", "errors": [error]});
    let response = json!({"status": "completed", "creatives": [row]});
    let seller =
        bare_seller().handle(move |_: SyncCreativesRequest, _| ready(Ok(model(response.clone()))));
    let request = include_str!("../../examples/requests/sync_creatives.json");
    let request = with(
        serde_json::from_str(request).unwrap(),
        json!({"adcp_version": "3.2"}),
    );
    let reply = call(seller, "sync_creatives", request).await;
    assert_eq!(
        reply["creatives"][0]["errors"][0],
        with(error, json!({"field": "packages[0]"}))
    );
}

#[tokio::test]
async fn a_request_keeps_as_many_of_its_first_issues_as_fit() {
    let package = json!({"product_id": "p", "pricing_option_id": "o", "budget": -1});
    for release in RELEASES.iter() {
        for count in [2, 200] {
            let members =
                json!({"adcp_version": release.name(), "packages": vec![&package; count]});
            let reply = buy_with(shop(), members).await;
            let error = kept(&reply);
            assert_eq!(error["field"], "packages[0].budget");
            assert_eq!(error["issues"], error["details"]["issues"]);
            let issues = error["issues"].as_array().unwrap();
            for (index, issue) in issues.iter().enumerate() {
                assert_eq!(issue["pointer"], format!("/packages/{index}/budget"));
            }
            let another = 2 * (issues[issues.len() - 1].to_string().len() + 2);
            assert!(issues.len() == count || error.to_string().len() + another > LIMIT);
        }
    }
}

#[tokio::test]
async fn a_long_key_is_not_repeated_for_each_issue_under_it() {
    let mut request: Value =
        serde_json::from_str(include_str!("../../examples/requests/sync_creatives.json")).unwrap();
    request["adcp_version"] = "3.2".into();
    request["creatives"][0]["assets"] = json!({"k".repeat(20_000): vec![1; 100]});
    let reply = call(shop(), "sync_creatives", request.clone()).await;
    let error = kept(&reply);
    assert_eq!(
        (&error["field"], &error["issues"][0]["pointer"]),
        (&json!("creatives[0].assets"), &json!("/creatives/0/assets"))
    );

    // A client's own error is not cut to size, so it shows what was built.
    let client = client(Mcp, &serve(shop()).await);
    let unsent = client
        .call_json("sync_creatives", request.to_string(), Default::default())
        .await;
    assert_eq!(unsent.metadata.delivery, Delivery::NotSent);
    assert!(!details(&unsent).to_string().contains("kkkk"));
}

#[tokio::test]
async fn a_large_error_keeps_what_decides_a_retry() {
    let base = |message: &str| {
        AdcpError::new("RATE_LIMITED", message)
            .with_retry_after(Duration::from_secs(7))
            .with_detail("handler_completed", true)
    };
    let crowded = (0..2000).fold(base("Slow."), |error, index| {
        error.with_detail(&index.to_string(), 1)
    });
    let long = "x".repeat(9000);
    let cases = [
        base(&long).with_suggestion(&long).with_field(&long),
        base(&"\u{1}\"é😀".repeat(2000)).with_field(format!("/{}", "é".repeat(9000))),
        base("Slow.")
            .with_detail("log", &*long)
            .with_detail(&long, 1),
        base("Slow.").with_detail("issues", vec![Json::from(&*long); 3]),
        base("Slow.").with_detail("ratio", f64::NAN),
        crowded,
    ];
    for error in cases {
        let reply = buy_with(refusing(error.clone()), json!({})).await;
        let sent = kept(&reply);
        assert_eq!(
            json!([
                sent["code"],
                sent["recovery"],
                sent["retry_after"],
                sent["details"]["handler_completed"]
            ]),
            json!(["RATE_LIMITED", "transient", 7, true])
        );
        let message = sent["message"].as_str().unwrap().trim_end_matches('.');
        assert!(!message.is_empty() && error.message().starts_with(message));
    }

    let arm = json!({"status": "failed", "errors": [value(base(&long).members())]});
    kept(&buy_with(answering(arm), json!({})).await);
}

#[tokio::test]
async fn an_error_at_the_limit_is_sent_whole() {
    let room = LIMIT
        - value(AdcpError::new("POLICY_VIOLATION", "").members())
            .to_string()
            .len();
    for (length, is_whole) in [(room, true), (room + 1, false)] {
        let error = AdcpError::new("POLICY_VIOLATION", "x".repeat(length));
        let reply = buy_with(refusing(error.clone()), json!({})).await;
        assert_eq!(*kept(&reply) == value(error.members()), is_whole);
    }
}

#[tokio::test]
async fn a_failure_echoes_the_version_from_3_1() {
    let refusal = AdcpError::new("BUDGET_TOO_LOW", "Too low.");
    let arm =
        json!({"status": "failed", "adcp_version": "3.2", "errors": [value(refusal.members())]});
    for (asked, echoed) in [
        ("3.0", None),
        ("3.1", Some("3.1")),
        ("3.2-rc.7", Some("3.2-rc.7")),
        ("3.9", Some("3.2")),
        ("4.0", None),
    ] {
        for seller in [
            refusing(refusal.clone()),
            answering(arm.clone()),
            bare_seller(),
        ] {
            let reply = buy_with(seller, json!({"adcp_version": asked})).await;
            kept(&reply);
            assert_eq!(reply["adcp_version"].as_str(), echoed, "{reply}");
        }
    }
}

#[track_caller]
fn assert_is_final(error: &AdcpError, code: &str) {
    assert_eq!(
        (error.code(), error.recovery()),
        (code, Recovery::Terminal),
        "{error:?}"
    );
    assert_eq!((error.field(), error.members().get("issues")), (None, None));
    assert_eq!(error.detail("handler_completed"), Some(&true.into()));
}

#[tokio::test]
async fn nothing_invites_a_second_buy_after_the_first_was_made() {
    let invalid = with(confirmation(), json!({"revision": 0}));
    // 3.0 has one `status`, which cannot be both the task's and the buy's.
    let unconvertible = with(confirmation(), json!({"status": "unknown"}));
    for (response, code) in [
        (invalid, "VALIDATION_ERROR"),
        (unconvertible, "VERSION_UNSUPPORTED"),
    ] {
        let origin = serve(answering(response).releases([adcp::V3_0])).await;
        for transport in TRANSPORTS {
            assert_is_final(error(&client(transport, &origin).call(&buy()).await), code);
        }
    }
}

#[tokio::test]
async fn an_invalid_response_is_final_and_names_only_the_handlers_members() {
    let response = json!({"outcome": "listed", "products": [], "feed_version": "1", "cache_scope": "public", "next_cursor": ""});
    let seller =
        bare_seller().handle(move |_: ListProductsRequest, _| ready(Ok(model(response.clone()))));
    let invocation = Invocation::new(Mcp, "list_products", r#"{"adcp_version":"3.2"}"#);
    let error = seller
        .build()
        .unwrap()
        .dispatch(invocation)
        .await
        .error
        .unwrap();
    assert_is_final(&error, "VALIDATION_ERROR");
    let issues = value(error.detail("issues").unwrap());
    let pointers: Vec<_> = issues
        .as_array()
        .unwrap()
        .iter()
        .map(|issue| &issue["pointer"])
        .collect();
    assert_eq!(pointers, ["/next_cursor"]);
}
