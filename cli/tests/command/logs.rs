//! `validate`, on several files and on logs.

use std::io::{BufRead, BufReader, Write};

use adcp::{V3_1, V3_2};
use serde_json::{Value, json};

use crate::as_people_save_it;
use crate::shell::{Run, Shell, finish, run};
use crate::traffic::{Link, SESSIONS, parsed, session, with, without};

fn call(id: impl Into<Value>, tool: &str) -> String {
    let params = json!({"name": tool, "arguments": {"adcp_version": "3.1"}});
    format!(
        "{}\n",
        json!({"jsonrpc": "2.0", "id": id.into(), "method": "tools/call", "params": params})
    )
}

fn accounts(id: impl Into<Value>) -> String {
    let result = json!({"structuredContent": {"status": "completed", "accounts": []}});
    format!(
        "{}\n",
        json!({"jsonrpc": "2.0", "id": id.into(), "result": result})
    )
}

fn records(run: &Run) -> (Vec<Value>, Value) {
    let mut records = Vec::from_iter(run.out.lines().map(parsed));
    let summary = records.pop().unwrap()["summary"].take();
    (records, summary)
}

#[test]
fn a_whole_session_is_valid() {
    for session in SESSIONS.iter() {
        let log = &session.log;
        let checked = run("validate --json", log);
        let (records, summary) = records(&checked);
        assert_eq!(checked.code, 0, "{}", checked.out);
        assert_eq!(
            [&summary["checked"], &summary["unanswered"]],
            [14, 0],
            "{log}"
        );
        let mut after_discovery = records.iter().skip(2);
        assert!(
            after_discovery.all(|it| it["release"] == session.release.name()),
            "{}",
            checked.out
        );
    }
}

#[test]
fn problems_are_listed_by_line_and_counted_by_tool() {
    let session = session(Link::Mcp, V3_2);
    let (bought, packages) = (
        &session.bought,
        json!([{"package_id": 1}, {"package_id": 2}]),
    );
    let invalid = with(&bought.reply, session.payload(), "packages", packages);
    let invalid = with(&invalid, "/result", "content", json!([]));
    let log = format!("{}\n{invalid}\n", bought.call).repeat(2) + &call(1, "list_accounts");
    let checked = Shell::new().file("log", log).run("validate log", "");
    let problem = |line, index| {
        format!(
            "log:{line}: 3.2 create_media_buy response: /packages/{index}/package_id: must be a string\n"
        )
    };
    let expected = [problem(2, 0), problem(2, 1), problem(4, 0), problem(4, 1)].concat()
        + "\n5 messages checked, 2 invalid, 1 without a reply\n"
        + "  create_media_buy: 4 checked, 2 invalid\n"
        + "        2  response /packages/*/package_id: must be a string\n"
        + "  list_accounts: 1 checked, 0 invalid\n";
    assert_eq!((checked.code, checked.out), (1, expected));
    assert_eq!(checked.err, "error: 2 messages are not valid\n");
}

#[test]
fn a_bad_line_is_reported_and_the_run_goes_on() {
    let good = call(1, "list_accounts");
    let mut log = format!(
        "{}\n{good}12:00 INFO {good}{}\n{}",
        &good[30..60],
        json!(good),
        accounts(2)
    )
    .into_bytes();
    log.extend(b"{\"caf\xe9\":1}\n\n");
    log.extend(accounts(1).bytes());
    let checked = run("validate", log);
    assert!(
        checked
            .out
            .contains("2 messages checked, 0 invalid, 5 could not be checked"),
        "{checked:?}"
    );
    assert_eq!(checked.code, 2);
    let causes = [
        (1, ""),
        (3, "there is text before"),
        (4, "this is JSON inside a quoted"),
        (5, "a reply does not name its tool"),
        (6, "the text is not valid UTF-8"),
    ];
    for (line, cause) in causes {
        assert!(
            checked
                .err
                .contains(&format!("error: standard input:{line}: {cause}")),
            "{}",
            checked.err
        );
    }
}

#[test]
fn calls_that_share_an_id_settle_only_what_they_agree_on() {
    let (list, tasks, reply) = (call(1, "list_accounts"), call(1, "list_tasks"), accounts(1));
    let check = |lines: &[&str]| records(&run("validate --json", lines.concat()));
    let doubt = |record: &Value| record["error"].as_str().unwrap_or_default().to_owned();

    let (_, summary) = check(&[&list, &list, &reply, &reply]);
    assert_eq!([&summary["checked"], &summary["unanswered"]], [4, 0]);

    let (lines, summary) = check(&[&list, &tasks, &reply, &reply]);
    assert!(lines[2..].iter().all(|it| doubt(it).contains("--request")));
    assert_eq!([&summary["unchecked"], &summary["invalid"]], [2, 0]);

    let (lines, _) = check(&[&list, &list.replace("3.1", "3.2"), &reply]);
    assert!(doubt(&lines[2]).contains("--release"), "{lines:?}");

    // A lost reply does not spoil its id for good.
    let (lines, summary) = check(&[&tasks, &list, &reply, &list, &reply, &list, &reply]);
    assert_eq!(lines[6]["valid"], true);
    assert_eq!([&summary["unchecked"], &summary["unanswered"]], [2, 1]);

    let settled = Shell::new()
        .file("call.json", &list)
        .run("validate --request call.json", list + &tasks + &reply);
    assert_eq!(settled.code, 0, "{settled:?}");
}

#[test]
fn a_loggers_record_does_not_pass_for_a_payload() {
    let frame = call(1, "list_accounts");
    let flags = "--tool list_accounts --direction request --release 3.1";
    for (body, remedy) in [(parsed(&frame), "jq -c ."), (json!(frame), "jq -r .")] {
        for command in ["validate".to_owned(), format!("validate {flags}")] {
            run(&command, json!({"at": 1, "body": body}).to_string()).fails(2, remedy);
        }
    }
    let own = json!({"context": parsed(&frame), "ext": parsed(&frame)});
    assert_eq!(run(&format!("validate {flags}"), own.to_string()).code, 0);
    for prefix in ["12:00:01 INFO ", "[12:00:01] -> "] {
        run("validate", format!("{prefix}{frame}").repeat(2)).fails(2, "a logger's prefix");
    }
}

#[test]
fn a_failure_in_plain_words_draws_a_warning() {
    let result = json!({"isError": true, "content": [{"type": "text", "text": "Unknown tool"}]});
    let reply = json!({"jsonrpc": "2.0", "id": 1, "result": result});
    let checked = run("validate", format!("{}{reply}", call(1, "list_accounts")));
    assert_eq!(checked.code, 0);
    assert!(
        checked.err.starts_with("warning: standard input:2: "),
        "{checked:?}"
    );
    assert!(checked.err.contains("a failure with no AdCP error"));
}

#[test]
fn every_error_of_a_failure_is_checked() {
    let mut errors = vec![json!({"code": "INVALID_REQUEST", "message": "m"}); 150];
    errors.push(json!({"code": "INVALID_REQUEST"}));
    let reply = json!({"isError": true, "structuredContent": {"errors": errors}});
    let checked = run("validate --release 3.1", reply.to_string());
    assert_eq!(checked.out, "/errors/150/message: is required\n");
}

#[test]
fn a_reply_is_paired_with_the_latest_call_that_has_its_id() {
    let other = |method| format!("{}\n", json!({"jsonrpc": "2.0", "id": 1, "method": method}));
    let pong = r#"{"jsonrpc":"2.0","id":1,"result":{}}"#.to_owned() + "\n";
    let (list, tasks) = (call(1, "list_accounts"), call(1, "list_tasks"));
    let tool_of_last = |lines: &[&str]| {
        records(&run("validate --json", lines.concat()))
            .0
            .pop()
            .unwrap()
    };

    let reused = tool_of_last(&[&tasks, &accounts(1), &list, &accounts(1)]);
    assert_eq!(
        (&reused["tool"], reused.get("warnings")),
        (&json!("list_accounts"), None)
    );
    assert_eq!(
        tool_of_last(&[&list, &call("1", "list_tasks"), &accounts(1.0)])["tool"],
        "list_accounts"
    );
    assert_eq!(
        tool_of_last(&[&list, &other("ping"), &pong, &accounts(1)])["valid"],
        true
    );
    assert_eq!(
        tool_of_last(&[&list, &other("tools/list"), &pong])["direction"],
        "request"
    );
    assert!(tool_of_last(&[&list, &accounts(1), &accounts(1)])["error"].is_string());

    let own = run(
        "validate",
        [call(1, "sellers_own"), accounts(1), list].concat(),
    );
    assert_eq!(own.code, 0);
    assert!(
        own.err
            .starts_with("warning: standard input:1: there is no tool `sellers_own`"),
        "{}",
        own.err
    );
}

#[test]
fn a_line_may_hold_a_batch_or_an_events_data() {
    let batch =
        |items: [String; 2]| format!("[{}]\n", items.map(|item| item.trim().to_owned()).join(","));
    let log = batch([call(1, "list_accounts"), call(2, "list_tasks")])
        + "event: message\ndata: "
        + &batch([accounts(2), accounts(1)]);
    let checked = run("validate", log);
    assert!(
        checked
            .out
            .starts_with("standard input:3[0]: 3.1 list_tasks response: "),
        "{checked:?}"
    );
    assert!(checked.out.contains("4 messages checked, 1 invalid\n"));
}

#[test]
fn a_log_may_start_as_an_event_stream_does() {
    let (call, reply) = (call(1, "list_accounts"), accounts(1));
    for log in [
        format!("event: endpoint\ndata: /messages\n\n{call}data: {reply}\ndata: [DONE]\n"),
        format!("data: {call}data: {reply}"),
    ] {
        let checked = run("validate", log);
        assert!(
            checked.out.contains("2 messages checked, 0 invalid\n"),
            "{checked:?}"
        );
    }
    let late = format!("data: {call}\n{}{reply}", ": ping\n\n".repeat(100));
    for command in ["validate", "convert --to 3.0"] {
        run(command, &late).fails(2, "line 203 holds JSON outside any event");
    }
}

#[test]
fn the_oldest_unanswered_call_is_forgotten() {
    let waiting =
        (0..100_000).map(|id| format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"method\":\"x\"}}\n"));
    let log = call("old", "list_accounts") + &String::from_iter(waiting) + &accounts("old");
    let checked = run("validate", log);
    assert!(
        checked
            .err
            .starts_with("error: standard input:100002: a reply does not name"),
        "{}",
        checked.err
    );
}

#[test]
fn the_count_holds_a_bounded_number_of_problems() {
    let log = String::from_iter(
        (0..1005).map(|key| format!("{{\"domain\":\"a.test\",\"\\u001bk{key}\":1}}\n")),
    );
    let checked = run("validate --schema core/brand-ref.json --release 3.2", log);
    assert!(
        checked.out.ends_with("        5  other problems\n") && !checked.out.contains('\u{1b}')
    );
}

#[test]
fn several_files_are_each_given_a_verdict() {
    let session = session(Link::A2a1_0, V3_1);
    let shell = Shell::new()
        .file("call.json", format!("{:#}", parsed(&session.bought.call)))
        .file("reply.json", &session.bought.reply)
        .file(
            "bad.json",
            without(&session.paused.call, session.arguments(), "brand"),
        );
    let valid = shell.run("validate call.json reply.json", "");
    assert!(valid.out.starts_with("call.json is a valid 3.1 create_media_buy request\nreply.json is a valid 3.1 create_media_buy response\n"));
    assert_eq!((valid.code, valid.err.as_str()), (0, ""));
    assert_eq!(shell.run("validate bad.json call.json", "").code, 1);

    let missing = shell.run("validate --json absent.json bad.json", "");
    let (records, summary) = records(&missing);
    assert_eq!(
        (
            missing.code,
            &records[0]["file"],
            &records[1]["problems"][0]["pointer"]
        ),
        (2, &json!("absent.json"), &json!("/brand"))
    );
    assert_eq!(
        [
            &summary["unchecked"],
            &summary["tools"][0]["problems"][0]["count"]
        ],
        [1, 1]
    );
    shell.run("validate - -", "").fails(2, "only one file");
}

#[test]
fn a_log_is_told_from_a_document() {
    let flags = "validate --tool list_accounts --direction request --release 3.1";
    let document = "{\"ext\":{\"a\":[\n{\"jsonrpc\":1}\n],\"b\":[\n{}\n,\n{}\n]}}\n";
    assert_eq!(
        run(flags, document).out,
        "standard input is a valid 3.1 list_accounts request\n"
    );
    assert!(run(flags, "{}\n{}").out.contains("2 messages checked"));
    run(flags, "{}\nx\n").fails(2, "trailing characters at line 2");
    run(flags, "{\n}\n{\n}\n").fails(2, "`jq -c .` makes them a log");
    let handshake = "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"initialize\"}\n".repeat(2);
    assert_eq!(
        run("validate", handshake).err,
        "error: the input holds no AdCP message\n"
    );
}

#[test]
fn a_log_as_people_save_it_reads_as_a_clean_one() {
    let log = call(1, "list_accounts") + &accounts(1);
    for saved in as_people_save_it(&log) {
        assert_eq!(run("validate", saved), run("validate", &log));
    }
}

#[test]
fn a_growing_log_is_answered_as_it_grows() {
    let shell = Shell::new();
    let mut child = shell.spawn("validate --json");
    let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
    for id in 0..3 {
        write!(
            child.stdin.as_ref().unwrap(),
            "{}{}",
            call(id, "list_accounts"),
            accounts(id)
        )
        .unwrap();
        for direction in ["request", "response"] {
            assert_eq!(
                parsed(&answers.next().unwrap().unwrap())["direction"],
                direction
            );
        }
    }
    assert_eq!(finish(child, b"").code, 0);
}

#[test]
fn the_verdict_outlives_a_closed_pipe() {
    let shell = Shell::new();
    let mut child = shell.spawn("validate");
    drop(child.stdout.take());
    assert_eq!(
        finish(child, (call(1, "list_tasks") + &accounts(1)).as_bytes()).code,
        1
    );
}
