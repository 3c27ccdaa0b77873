//! `validate`, on one capture.

use adcp::{V3_0, V3_1, V3_2};
use serde_json::{Value, json};

use crate::shell::{Run, Shell, run};
use crate::traffic::{Exchange, Link, SESSIONS, edited, parsed, part, session, with, without};

const BUY_REQUEST: &str = "create_media_buy request";
const BUY_RESPONSE: &str = "create_media_buy response";

fn validate(capture: &str) -> Run {
    run("validate", capture)
}

fn validate_reply(exchange: &Exchange, reply: &str) -> Run {
    Shell::new()
        .file("call.json", &exchange.call)
        .run("validate --request call.json", reply)
}

impl Run {
    #[track_caller]
    fn is_valid(&self, title: &str) {
        let expected = format!("standard input is a valid {title}\n");
        assert_eq!((self.code, &self.out), (0, &expected), "{}", self.err);
    }

    #[track_caller]
    fn finds(&self, problem: &str) {
        assert_eq!(self.code, 1, "{self:?}");
        assert!(
            self.out.lines().any(|line| line.starts_with(problem)),
            "{self:?}"
        );
    }
}

#[test]
fn a_call_says_what_it_is() {
    for session in SESSIONS.iter() {
        let call = &session.bought.call;
        validate(call).is_valid(&format!("{} {BUY_REQUEST}", session.release));
        validate(&without(call, session.arguments(), "brand")).finds("/brand: is required");
    }
}

#[test]
fn a_reply_takes_its_tool_from_its_call() {
    for session in SESSIONS.iter() {
        let (release, bought) = (session.release, &session.bought);
        validate_reply(bought, &bought.reply).is_valid(&format!("{release} {BUY_RESPONSE}"));
        let invalid = with(&bought.reply, session.payload(), "media_buy_id", json!(5));
        validate_reply(bought, &invalid).finds("/media_buy_id: ");
        validate(&bought.reply).fails(2, "--request, or the tool with --tool");

        let by_name = run("validate --tool create_media_buy", &bought.reply);
        if release == V3_0 {
            by_name.fails(2, "give it with --release");
        } else {
            by_name.is_valid(&format!("{release} {BUY_RESPONSE}"));
        }
        let bare = part(&bought.reply, session.payload()).to_string();
        validate_reply(bought, &bare).is_valid(&format!("{release} {BUY_RESPONSE}"));
        validate_reply(&session.paused, &bought.reply)
            .fails(2, "no call in --request has this reply's id");
    }
}

#[test]
fn interim_replies_and_discovery_are_read_in_their_own_release() {
    for session in SESSIONS.iter() {
        for exchange in [&session.submitted, &session.paused] {
            validate_reply(exchange, &exchange.reply)
                .is_valid(&format!("{} {BUY_RESPONSE}", session.release));
        }
        let invalid = session.paused.reply.replace("APPROVAL_REQUIRED", "WHIM");
        validate_reply(&session.paused, &invalid).finds("/reason: ");
        let discovery = &session.discovery;
        validate_reply(discovery, &discovery.reply).is_valid("3.2 get_adcp_capabilities response");
    }
}

#[test]
fn an_a2a_state_stands_for_a_missing_status() {
    let paused = &session(Link::A2a0_3, V3_2).paused;
    let reply = without(
        &paused.reply,
        "/result/status/message/parts/0/data",
        "status",
    );
    validate_reply(paused, &reply).is_valid("3.2 create_media_buy input-required");
    validate_reply(paused, &reply.replace("input-required", "auth-required"))
        .fails(2, "news of a task");
}

#[test]
fn an_error_reply_is_checked_as_errors() {
    for session in SESSIONS.iter() {
        let refused = &session.refused;
        validate_reply(refused, &refused.reply)
            .is_valid(&format!("{} create_media_buy error reply", session.release));
        assert_eq!(validate(&refused.reply).code, 0);
        let error = format!("{}/adcp_error", session.payload());
        validate(&without(&refused.reply, &error, "message"))
            .finds("/adcp_error/message: is required");
    }
    let rpc = |data: Value| {
        json!({"jsonrpc": "2.0", "id": 1, "error": {"code": -32600, "message": "no", "data": data}})
            .to_string()
    };
    let error = json!({"adcp_error": {"code": "RATE_LIMITED", "message": "later"}});
    validate(&rpc(error.clone())).is_valid("AdCP error reply");
    validate(&rpc(
        json!([{"@type": "google.protobuf.Struct", "value": error}]),
    ))
    .is_valid("AdCP error reply");
    validate(&rpc(json!({"adcp_error": {"code": 5, "message": "m"}}))).finds("/adcp_error/code: ");
    validate(&rpc(json!(null))).fails(2, "a failure with no AdCP error");
}

#[test]
fn the_result_in_a_webhook_or_a_poll_is_checked_as_its_tools_response() {
    for session in SESSIONS.iter() {
        let (release, webhook) = (session.release, &session.webhook);
        let title = format!("{release} core/mcp-webhook-payload.json");
        validate_reply(&session.submitted, webhook).is_valid(&title);
        let invalid = with(webhook, "/result", "media_buy_id", json!(5));
        validate_reply(&session.submitted, &invalid).finds("/result/media_buy_id: ");
        validate_reply(&session.submitted, &without(webhook, "", "timestamp"))
            .finds("/timestamp: is required");

        let polled = &session.polled;
        assert_eq!(validate(&polled.call).code, 0, "{}", polled.call);
        assert_eq!(
            validate_reply(polled, &polled.reply).code,
            0,
            "{}",
            polled.reply
        );
        let result = format!("{}/result", session.payload());
        validate_reply(
            polled,
            &with(&polled.reply, &result, "media_buy_id", json!(5)),
        )
        .finds("/result/media_buy_id: ");
    }
    let webhook = &session(Link::Mcp, V3_0).webhook;
    validate(webhook).fails(2, "--request, or the release with --release");
    run(
        "validate --schema core/mcp-webhook-payload.json --release 3.0",
        webhook,
    )
    .is_valid("3.0 core/mcp-webhook-payload.json");
    run(
        "validate --tool list_accounts --direction request --release 3.0",
        webhook,
    )
    .fails(2, "is a webhook");
}

#[test]
fn delivery_reports_and_notifications_are_webhooks_too() {
    for release in [V3_0, V3_1, V3_2] {
        let session = session(Link::Mcp, release);
        let valid = validate_reply(&session.bought, &session.report);
        assert_eq!(valid.code, 0, "{valid:?}");
        let place = if release == V3_0 { "" } else { "/result" };
        let invalid = with(&session.report, place, "currency", json!(5));
        validate_reply(&session.bought, &invalid).finds(&format!("{place}/currency: "));
    }
    validate(&session(Link::Mcp, V3_0).report).is_valid("3.0 get_media_buy_delivery response");
    let purged = validate(r#"{"notification_type":"creative.purged"}"#);
    purged.fails(2, "--release");
    let changed = validate(r#"{"notification_type":"principal.changed"}"#);
    changed.finds("/fired_at: is required");
    assert!(
        changed
            .err
            .contains("3.2 core/principal-changed-webhook.json")
    );
}

#[test]
fn an_event_stream_is_read_for_its_one_payload() {
    for session in SESSIONS.iter() {
        let bought = &session.bought;
        let stream = |reply: &str| {
            let progress = r#"{"jsonrpc":"2.0","method":"notifications/progress","params":{}}"#;
            format!(
                ": hello\r\nid: 1\r\ndata:\r\n\r\ndata: {progress}\r\n\r\nevent: message\r\ndata: {reply}"
            )
        };
        validate_reply(bought, &stream(&bought.reply))
            .is_valid(&format!("{} {BUY_RESPONSE}", session.release));
        let invalid = with(&bought.reply, session.payload(), "media_buy_id", json!(5));
        validate_reply(bought, &stream(&invalid)).finds("/media_buy_id: ");
        validate_reply(bought, &stream(&bought.reply[..50])).fails(2, "the event at line 8: ");
    }
    validate(": nothing\n\n").fails(2, "no event of this stream holds JSON");
}

#[test]
fn an_a2a_stream_sends_its_payload_in_an_artifact() {
    for (link, wrap) in [(Link::A2a0_3, false), (Link::A2a1_0, true)] {
        let session = session(link, V3_1);
        let (bought, id) = (&session.bought, part(&session.bought.call, "/id"));
        let event = |wrapper: &str, update: Value| {
            let result = if wrap {
                json!({wrapper: update})
            } else {
                update
            };
            format!(
                "data: {}\n\n",
                json!({"jsonrpc": "2.0", "id": id, "result": result})
            )
        };
        let artifact =
            json!({"artifactId": "a", "parts": [{"data": part(&bought.reply, session.payload())}]});
        let stream = event("task", json!({"id": "t", "status": {"state": "working"}}))
            + &event(
                "artifactUpdate",
                json!({"taskId": "t", "append": true, "artifact": {"parts": [{"data": {"chunk": 1}}]}}),
            )
            + &event(
                "artifactUpdate",
                json!({"taskId": "t", "artifact": artifact}),
            )
            + &event(
                "statusUpdate",
                json!({"taskId": "t", "status": {"state": "completed"}}),
            );
        validate_reply(bought, &stream).is_valid(&format!("3.1 {BUY_RESPONSE}"));
        validate_reply(bought, &stream.replace("\"buy-1\"", "5")).finds("/media_buy_id: ");
    }
}

#[test]
fn the_inside_of_a_frame_is_a_capture_too() {
    for session in SESSIONS.iter().filter(|it| it.release == V3_1) {
        let bought = &session.bought;
        let mut calls = vec![
            part(&bought.call, "/params").to_string(),
            without(&bought.call, "", "jsonrpc"),
        ];
        calls.extend(
            parsed(&bought.call)
                .pointer("/params/message")
                .map(Value::to_string),
        );
        for call in calls {
            validate(&call).is_valid(&format!("3.1 {BUY_REQUEST}"));
        }
        validate_reply(bought, &part(&bought.reply, "/result").to_string())
            .is_valid(&format!("3.1 {BUY_RESPONSE}"));
    }
    let bought = &session(Link::A2a0_3, V3_0).bought;
    let history = json!([part(&bought.call, "/params/message")]);
    validate(&with(&bought.reply, "/result", "history", history))
        .is_valid(&format!("3.0 {BUY_RESPONSE}"));
    let bought = &session(Link::Mcp, V3_2).bought;
    let text_only = without(&bought.reply, "/result", "structuredContent");
    validate_reply(bought, &text_only).is_valid(&format!("3.2 {BUY_RESPONSE}"));
}

#[test]
fn a_calls_release_is_the_one_that_a_seller_serves() {
    let call = |link, version: Value| {
        let session = session(link, V3_0);
        edited(
            &without(
                &session.bought.call,
                session.arguments(),
                "adcp_major_version",
            ),
            |call| {
                let arguments = call
                    .pointer_mut(session.arguments())
                    .unwrap()
                    .as_object_mut()
                    .unwrap();
                arguments.extend(version.as_object().unwrap().clone());
            },
        )
    };
    for (version, release) in [
        (json!({}), "3.0"),
        (json!({"adcp_major_version": 3.0}), "3.0"),
        (json!({"adcp_version": "3.0"}), "3.0"),
        (json!({"adcp_version": "3.2-rc.7"}), "3.2"),
        (json!({"adcp_version": "3.9"}), "3.2"),
    ] {
        validate(&call(Link::Mcp, version)).is_valid(&format!("{release} {BUY_REQUEST}"));
    }
    for (version, problem) in [
        (
            json!({"adcp_version": "4.0"}),
            "/adcp_version: this adcp_version is not served",
        ),
        (
            json!({"adcp_version": "3.1.2"}),
            "/adcp_version: must be a string such as",
        ),
        (
            json!({"adcp_version": "3.1", "adcp_major_version": 4}),
            "/adcp_major_version: ",
        ),
        (
            json!({"adcp_major_version": true}),
            "/adcp_major_version: must be an integer",
        ),
    ] {
        validate(&call(Link::Mcp, version)).finds(problem);
    }
    let unversioned = call(Link::Mcp, json!({}));
    assert!(
        validate(&unversioned)
            .err
            .contains("a seller reads it as 3.0; --release")
    );
    run("validate --release 3.1", &unversioned).is_valid(&format!("3.1 {BUY_REQUEST}"));
    validate(&unversioned.replace("create_media_buy", "buy_products"))
        .finds("/adcp_version: the call is in 3.0, which has no");
    validate(&call(Link::A2a1_0, json!({}))).fails(2, "name that with --release");
}

#[test]
fn a_reply_is_in_the_release_that_a_buyer_reads() {
    let (old, new) = (session(Link::A2a0_3, V3_0), session(Link::A2a0_3, V3_1));
    let reply = with(&new.bought.reply, "", "id", part(&old.bought.call, "/id"));
    validate_reply(&old.bought, &reply).is_valid(&format!("3.1 {BUY_RESPONSE}"));
    let silent = validate_reply(&old.bought, &without(&reply, new.payload(), "adcp_version"));
    silent.is_valid(&format!("3.1 {BUY_RESPONSE}"));
    assert!(silent.err.contains("a member that 3.0 lacks"));
}

#[test]
fn a_flag_that_disagrees_is_named() {
    let bought = &session(Link::Mcp, V3_1).bought;
    for (flags, cause) in [
        (
            "--tool list_accounts",
            "is of create_media_buy, but --tool says list_accounts",
        ),
        (
            "--tool list_accounts --direction request --release 3.1",
            "leave --tool out",
        ),
        ("--direction response", "leave --direction out"),
        ("--release 3.2", "means 3.1, but --release says 3.2"),
        (
            "--schema core/context.json --release 3.1",
            "leave --schema out",
        ),
    ] {
        run(&format!("validate {flags}"), &bought.call).fails(2, cause);
    }
    for flags in [
        "--tool create-media-buy --direction request --release 3.1",
        "--schema media-buy/create-media-buy-request",
    ] {
        run(&format!("validate {flags}"), &bought.call).is_valid(&format!("3.1 {BUY_REQUEST}"));
    }
    run(
        "validate --tool create_media_buy --direction request",
        &bought.reply,
    )
    .fails(2, "is a reply");
}

#[test]
fn a_frame_that_a_peer_cannot_read_is_invalid() {
    let (mcp, a2a) = (
        &session(Link::Mcp, V3_2).bought,
        &session(Link::A2a1_0, V3_2).bought,
    );
    validate(&with(&mcp.call, "/params", "arguments", json!("{}")))
        .finds("(frame): /params/arguments must be an object, and not JSON in a string");
    validate(&without(&mcp.call, "/params", "name")).finds("(frame): ");
    validate(&without(&a2a.call, "/params/message", "messageId"))
        .finds("(frame): /params/message/messageId must be");
    validate(&mcp.call.replace("create_media_buy", "create_media_bye"))
        .fails(2, "did you mean `create_media_buy`?");

    let flags = "validate --tool list_accounts --direction request --release 3.1";
    run(flags, without(&mcp.call, "", "method")).fails(2, "holds no AdCP message");

    let words = json!({"content": [{"type": "text", "text": "Bought!"}]});
    validate_reply(mcp, &with(&mcp.reply, "", "result", words))
        .finds("(frame): it must hold a payload");
    let unflagged = json!({"structuredContent": {"adcp_error": {"code": "X"}}});
    validate_reply(mcp, &with(&mcp.reply, "", "result", unflagged))
        .finds("(frame): it holds an `adcp_error`");
    let unwrapped = part(&mcp.reply, "/result/structuredContent");
    validate_reply(mcp, &with(&mcp.reply, "", "result", unwrapped))
        .finds("(frame): its `result` must be");
    validate(r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#).fails(2, "holds no AdCP message");
}

#[test]
fn a_bare_payload_is_not_taken_for_a_capture() {
    for payload in [
        json!({"method": "tools/call", "params": {"name": "get_products"}, "status": "active"}),
        json!({"id": 1, "method": "email"}),
        json!({"name": "n", "arguments": {}, "sandbox": true}),
        json!({"content": "words"}),
        json!({"task_id": "t", "task_type": "x", "status": "active", "idempotency_key": "k"}),
    ] {
        let checked = run(
            "validate --tool list_accounts --direction request --release 3.1 --json",
            payload.to_string(),
        );
        assert_eq!(
            checked.json(),
            json!({"valid": true, "problems": []}),
            "{payload}"
        );
    }
    validate("{}").fails(2, "--tool and --direction, or with --schema");
    run("validate --tool list_accounts --direction request", "{}")
        .fails(2, "give it with --release");
    validate(r#"{"at":1,"body":{"jsonrpc":"2.0"}}"#).fails(2, "inside the member `body`");
}

#[test]
fn json_says_what_a_capture_is() {
    let call = &session(Link::Mcp, V3_1).bought.call;
    let expected = json!({
        "valid": true, "problems": [], "tool": "create_media_buy", "direction": "request",
        "release": "3.1", "payload_pointer": "/params/arguments",
    });
    assert_eq!(run("validate --json", call).json(), expected);
}
