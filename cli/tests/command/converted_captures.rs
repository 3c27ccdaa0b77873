//! `convert`, on a capture.

use adcp::{RELEASES, V3_0, V3_1, V3_2};
use serde_json::{Value, json};

use crate::PRODUCTS;
use crate::shell::{Shell, run};
use crate::traffic::{Link, SESSIONS, edited, parsed, part, session, with, without};

const TEXT_ITEM: &str = "/result/content/0/text";

/// A frame without its payload, or the copy of that.
fn envelope(frame: &str, payload: &str) -> String {
    edited(frame, |frame| {
        for pointer in [payload, TEXT_ITEM] {
            frame.pointer_mut(pointer).map(Value::take);
        }
    })
}

#[test]
fn a_capture_converts_as_its_bare_payload_does() {
    for session in SESSIONS.iter() {
        let (from, bought) = (session.release, &session.bought);
        let arguments = part(&bought.call, session.arguments()).to_string();
        let shell = Shell::new()
            .file("call.json", &bought.call)
            .file("arguments.json", arguments);
        for to in RELEASES.iter() {
            for (frame, pointer, direction) in [
                (&bought.call, session.arguments(), "request"),
                (&bought.reply, session.payload(), "response"),
            ] {
                let whole = shell.run(
                    &format!("convert --to {to} --request call.json --report whole.json"),
                    frame,
                );
                let flags = format!(
                    "--tool create_media_buy --direction {direction} --from {from} --to {to}"
                );
                let bare = shell.run(
                    &format!("convert {flags} --request arguments.json --report bare.json"),
                    part(frame, pointer).to_string(),
                );
                assert_eq!(whole.json().pointer(pointer), Some(&bare.json()), "{flags}");
                assert_eq!(shell.read_json("whole.json"), shell.read_json("bare.json"));
                assert_eq!(envelope(&whole.out, pointer), envelope(frame, pointer));
                if let Some(copy) = whole.json().pointer(TEXT_ITEM) {
                    assert_eq!(parsed(copy.as_str().unwrap()), bare.json());
                }
            }
        }
    }
}

#[test]
fn a_converted_call_is_read_in_its_new_release_or_draws_a_warning() {
    for session in SESSIONS.iter() {
        for to in RELEASES.iter() {
            let call = run(&format!("convert --to {to}"), &session.bought.call);
            assert_eq!(
                run("validate --json", &call.out).json()["release"] != to.name(),
                call.err.contains("warning: the call has no adcp_version")
            );
        }
    }
    let call = |tool| json!({"name": tool, "arguments": {}}).to_string();
    let discovery = run("convert --from 3.0 --to 3.2", call("get_adcp_capabilities"));
    assert!(!discovery.err.contains("warning"), "{}", discovery.err);

    let overruled = run("validate --release 3.2", call("list_accounts")).err;
    assert!(overruled.contains("reads it as 3.0, though --release says 3.2"));
}

#[test]
fn a_tasks_history_is_kept_with_a_note() {
    let call = json!({"skill": "get_products", "parameters": {"adcp_version": "3.2"}});
    let task = json!({
        "id": "t",
        "status": {"state": "completed"},
        "artifacts": [{"parts": [{"data": parsed(PRODUCTS)}]}],
        "history": [{"role": "user", "messageId": "m", "parts": [{"data": call}]}],
    });
    let converted = run("convert --to 3.0", task.to_string());
    assert_eq!(converted.json()["history"], task["history"]);
    assert!(converted.err.contains("`history` is not converted"));
    assert_eq!(run("validate --release 3.0", converted.out).code, 0);
}

#[test]
fn a_webhook_converts_as_its_schema_does_and_loses_its_signature() {
    for session in SESSIONS.iter().filter(|it| it.link == Link::Mcp) {
        let shell = Shell::new().file("call.json", &session.submitted.call);
        for to in RELEASES.iter().filter(|to| *to != session.release) {
            let flags = format!("--to {to} --operation-id op-1");
            let whole = shell.run(
                &format!("convert --request call.json {flags}"),
                &session.webhook,
            );
            let schema = format!(
                "--schema core/mcp-webhook-payload.json --from {}",
                session.release
            );
            assert_eq!(
                whole.json(),
                run(&format!("convert {schema} {flags}"), &session.webhook).json()
            );
            assert!(whole.err.contains("must be signed again"), "{}", whole.err);
        }
    }
    let report = run("convert --to 3.2", &session(Link::Mcp, V3_0).report);
    assert_eq!(report.json()["adcp_version"], "3.2");
    assert!(report.err.contains("this is only the report"));
}

#[test]
fn the_envelope_keeps_its_bytes() {
    let frame = |arguments: &str| {
        format!(
            "{{ \"params\" : {{\"_meta\":{{\"n\":1.50e0}},\r\n\t\"arguments\": {arguments} , \"name\":\"list_accounts\"}},\n \"id\":9007199254740993, \"method\":\"tools\\/call\",\"jsonrpc\":\"2.0\"}}\n"
        )
    };
    let call = frame(r#"{"z": 1.50, "adcp_version": "3.2", "a": "é"}"#);
    assert_eq!(
        run("convert --to 3.1", &call).out,
        frame(r#"{"z":1.50,"adcp_version":"3.1","a":"é"}"#)
    );
    let pretty = run("convert --to 3.1 --pretty", &call).out;
    assert!(
        pretty.starts_with("{\n  \"params\": {\n    \"_meta\": {\n      \"n\": 1.50e0\n"),
        "{pretty}"
    );
}

#[test]
fn a_call_without_arguments_gains_them_if_it_must() {
    let call = |rest: &str| {
        format!(
            "{{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/call\",\"params\":{{\"name\":\"list_accounts\"{rest}}}}}\n"
        )
    };
    for rest in ["", r#","arguments":null"#] {
        assert_eq!(
            run("convert --from 3.2 --to 3.0", call(rest)).out,
            call(r#","arguments":{"adcp_major_version":3}"#)
        );
        let upgraded = run("convert --to 3.2", call(rest));
        assert_eq!(upgraded.out, call(rest));
        assert!(upgraded.err.contains(r#"add "adcp_version":"3.2""#));
    }
}

#[test]
fn only_copies_of_the_payload_are_rewritten() {
    let reply = |texts: &[&str]| {
        let content = Value::from_iter(
            texts
                .iter()
                .map(|text| json!({"type": "text", "text": text})),
        );
        json!({"content": content, "structuredContent": parsed(PRODUCTS)}).to_string()
    };
    let convert = "convert --tool get_products --from 3.2 --to 3.0";
    let converted = run(convert, reply(&["Two products", PRODUCTS])).json();
    assert_eq!(converted["content"][0]["text"], "Two products");
    assert_eq!(
        parsed(converted["content"][1]["text"].as_str().unwrap()),
        converted["structuredContent"]
    );
    assert!(converted["structuredContent"]["products"][0]["format_ids"].is_array());

    let text_only = run(
        convert,
        without(&reply(&["Two products", PRODUCTS]), "", "structuredContent"),
    )
    .json();
    assert_eq!(
        parsed(text_only["content"][1]["text"].as_str().unwrap()),
        converted["structuredContent"]
    );
    let other = run(convert, reply(&[r#"{"count":2}"#]));
    assert_eq!(other.json()["content"][0]["text"], r#"{"count":2}"#);
    assert!(other.err.contains("/content/0/text holds other JSON"));
}

#[test]
fn an_event_stream_stays_one() {
    for session in SESSIONS.iter().filter(|it| it.release == V3_2) {
        let (shell, reply) = (
            Shell::new().file("call.json", &session.bought.call),
            &session.bought.reply,
        );
        let convert = "convert --to 3.0 --request call.json";
        let converted = shell.run(convert, reply).out;
        for ending in ["\n", "\r\n", "\r"] {
            let stream = |reply: &str| {
                let (start, rest) = reply.trim_end().split_once(',').unwrap();
                let ping = r#"{"jsonrpc": "2.0", "id": 1, "method": "ping"}"#;
                format!(": hi\nretry: 5\n\ndata: {ping}\n\nevent: message\ndata:{start},\ndata:{rest}\nid: 7\n\ndata: [DONE]\n\n").replace('\n', ending)
            };
            assert_eq!(shell.run(convert, stream(reply)).out, stream(&converted));
        }
        let pretty = shell.run(&format!("{convert} --pretty"), format!("data: {reply}"));
        let lines = pretty
            .out
            .lines()
            .map(|line| line.strip_prefix("data: ").unwrap());
        assert_eq!(parsed(&String::from_iter(lines)), parsed(&converted));
    }
}

#[test]
fn a_batch_converts_each_of_its_payloads() {
    let (new, shell) = (session(Link::Mcp, V3_2), Shell::new());
    let batch = format!("[{}, {}]", new.bought.call, new.bought.reply);
    let converted = shell
        .run("convert --to 3.0 --report report.json", batch)
        .json();
    assert_eq!(
        converted[0]["params"]["arguments"].get("adcp_version"),
        None
    );
    assert_eq!(
        converted[1]["result"]["structuredContent"]["status"],
        "active"
    );
    assert_eq!(
        shell.read_json("report.json")["messages"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    run("convert --to 3.0", &new.log).fails(2, "this is a log");
}

#[test]
fn an_error_goes_as_the_seller_would_send_it() {
    for from in SESSIONS.iter() {
        for to in RELEASES.iter().map(|release| session(from.link, release)) {
            let converted = run(&format!("convert --to {}", to.release), &from.refused.reply);
            assert_eq!(
                converted.json().pointer(to.payload()),
                Some(&part(&to.refused.reply, to.payload()))
            );
        }
    }
}

#[test]
fn interim_replies_and_polls_convert() {
    for from in SESSIONS.iter() {
        let to = if from.release == V3_1 { V3_0 } else { V3_1 };
        for exchange in [&from.paused, &from.submitted, &from.polled] {
            let shell = Shell::new().file("call.json", &exchange.call);
            let converted = shell.run(
                &format!("convert --to {to} --request call.json"),
                &exchange.reply,
            );
            if to == V3_0 && exchange.call == from.polled.call {
                converted.fails(1, "3.0 has no tool `get_task_status`");
                continue;
            }
            let checked = shell.run(
                &format!("validate --release {to} --request call.json"),
                converted.json().to_string(),
            );
            assert_eq!(checked.code, 0, "{checked:?}");
        }
    }
}

#[test]
fn a_refusal_or_a_doubt_writes_nothing() {
    let new = session(Link::Mcp, V3_2);
    let capped = with(
        &new.bought.call,
        new.arguments(),
        "daily_budget_cap",
        json!(5),
    );
    run("convert --to 3.0", capped).fails(1, "/daily_budget_cap");
    run("convert --to 3.0 --from 3.1", &new.bought.call).fails(2, "leave --from out");
    run("convert --to 3.0", &new.bought.reply).fails(2, "--request");
    run(
        "convert --to 3.0",
        with(
            &new.bought.call,
            new.arguments(),
            "adcp_version",
            json!("4.0"),
        ),
    )
    .fails(1, "is not served");
    run(
        "convert --to 3.0",
        r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#,
    )
    .fails(2, "holds no AdCP message");
}

#[test]
fn a_captured_request_is_unwrapped_before_it_is_consulted() {
    let call = |arguments: Value| json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "get_products", "arguments": arguments}});
    for (arguments, scope) in [
        (json!({}), "public"),
        (json!({"account": {"account_id": "a"}}), "account"),
    ] {
        let shell = Shell::new().file("call.json", call(arguments).to_string());
        let flags = "--tool get_products --direction response --from 3.0 --to 3.1";
        let upgraded = shell.run(
            &format!("convert {flags} --request call.json"),
            r#"{"products":[]}"#,
        );
        assert_eq!(upgraded.json()["cache_scope"], scope);
    }
}
