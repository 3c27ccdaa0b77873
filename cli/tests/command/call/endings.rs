//! What a user is told when a call does not simply complete.

use adcp::{V3_0, V3_1, V3_2};
use adcp_agent::AdcpError;
use serde_json::json;

use super::sellers::{Reply, Shop, confirmation, submitted, task};
use super::{BUY, edited};
use crate::shell::{Shell, finish, run};

const UNKNOWN: &str = "the outcome is unknown: the seller may have acted";
const KEY: &str = "5b1f0c1e-8d0a-4a57-b6a3-2f4c7d9e1a60";

#[test]
fn a_refusal_exits_1_and_one_that_settles_nothing_exits_3() {
    let shop = Shop::of(&[V3_2]);
    let low = AdcpError::new("BUDGET_TOO_LOW", "Too low.")
        .with_field("/packages/0/budget")
        .with_suggestion("Spend 500.");
    for (error, code, note) in [
        (
            low,
            1,
            "error: BUDGET_TOO_LOW: Too low.\nat: packages[0].budget\nsuggestion: Spend 500.\n",
        ),
        (
            AdcpError::new("IDEMPOTENCY_CONFLICT", ""),
            1,
            "use a new key to act again",
        ),
        (
            AdcpError::new("IDEMPOTENCY_IN_FLIGHT", ""),
            3,
            "it is safe to run the same command",
        ),
        (
            AdcpError::new("IDEMPOTENCY_EXPIRED", ""),
            3,
            "hint: look up what the seller has",
        ),
        (AdcpError::new("INTERNAL_ERROR", ""), 3, UNKNOWN),
        (AdcpError::new("CONFLICT", "").uncertain(), 3, UNKNOWN),
    ] {
        shop.replies("create_media_buy", Reply::Error(error.clone()));
        let result = run(&format!("{} create_media_buy", shop.call()), BUY).ends(code, &[note]);
        assert_eq!(result["adcp_error"]["code"], error.code());
        shop.replies("list_accounts", Reply::Error(error));
        run(&format!("{} list_accounts", shop.call()), "").ends(1, &[]);
    }
}

#[test]
fn a_request_with_no_key_is_given_one_to_add_and_is_not_sent() {
    let shop = Shop::of(&[V3_2]);
    let keyless = edited(BUY, |buy| {
        drop(buy.as_object_mut().unwrap().remove("idempotency_key"))
    });
    run(&format!("{} create_media_buy", shop.call()), keyless)
        .ends(1, &[r#"hint: add "idempotency_key": ""#, "did not send"]);
    assert!(shop.take("create_media_buy").is_empty());
}

#[test]
fn a_mutation_that_takes_no_key_is_not_called_safe_to_repeat() {
    let shop = Shop::of(&[V3_2]);
    shop.replies(
        "si_terminate_session",
        Reply::Error(AdcpError::new("INTERNAL_ERROR", "")),
    );
    let request = r#"{"session_id": "s", "reason": "user_exit"}"#;
    run(&format!("{} si_terminate_session", shop.call()), request)
        .ends(3, &["the request has no idempotency_key"]);
}

#[test]
fn after_a_timeout_a_repeat_is_advised_only_where_the_seller_replays() {
    let safe = format!(
        "it is safe to run the same command with --wire-version 3.1, and the request unchanged (idempotency_key {KEY})"
    );
    for (shop, flags, advice) in [
        (Shop::of(&[V3_1]), "", safe.as_str()),
        (
            Shop::of(&[V3_1]),
            "--server-version 3.1",
            "if `adcp-rs call URL` shows that the seller replays keys",
        ),
        (
            Shop::with(|seller| seller),
            "",
            "even the same request could act twice",
        ),
    ] {
        shop.replies("create_media_buy", Reply::Never);
        // On a busy machine the limit may pass before the buy is sent.
        let buy = |seconds| {
            run(
                &format!(
                    "{} create_media_buy --timeout {seconds} {flags}",
                    shop.call()
                ),
                BUY,
            )
        };
        let sent = [1, 10, 100]
            .into_iter()
            .map(buy)
            .find(|run| !run.err.contains("did not send"));
        assert_eq!(
            sent.unwrap().ends(3, &[UNKNOWN, advice])["metadata"]["delivery"],
            "unknown"
        );
    }
}

#[test]
fn a_buy_whose_reply_cannot_be_read_must_not_be_sent_again() {
    let shop = Shop::careless(|_| {
        (
            200,
            json!({"status": "completed", "media_buy_id": "buy-9", "packages": 7}),
        )
    });
    run(&format!("{} create_media_buy", shop.call()), BUY).ends(
        3,
        &[
            "/media_buy_id is buy-9",
            "the seller has acted: do not send",
        ],
    );
}

#[test]
fn a_replayed_answer_is_not_taken_for_a_new_buy() {
    let shop = Shop::careless(|_| {
        let mut replayed = confirmation();
        replayed["replayed"] = true.into();
        (200, replayed)
    });
    run(&format!("{} create_media_buy", shop.call()), BUY).ends(0, &["nothing new was done"]);
}

#[test]
fn a_task_is_waited_for_on_request() {
    let shop = Shop::of(&[V3_2]);
    shop.answers("create_media_buy", submitted());
    let buy = format!("{} create_media_buy", shop.call());
    run(&buy, BUY).ends(0, &["task task-7 is still submitted"]);
    run(&format!("{buy} --wait 0"), BUY).ends(3, &["task task-7 is still submitted"]);
    assert!(shop.take("get_task_status").is_empty());

    shop.answers("get_task_status", task("completed"));
    let result = run(&format!("{buy} --wait 300"), BUY).ends(0, &["waiting up to 300 s"]);
    assert_eq!(result["data"]["media_buy_id"], "buy-1");
    assert!(result.get("task_handle").is_none());
    shop.answers("get_task_status", task("canceled"));
    assert_eq!(
        run(&format!("{buy} --wait 300"), BUY).ends(1, &[])["status"],
        "canceled"
    );
}

#[test]
fn a_task_that_outlasts_the_wait_is_resumed_without_a_second_request() {
    for release in [V3_0, V3_2] {
        let shop = Shop::of(&[release]);
        shop.answers("create_media_buy", submitted());
        for call in shop.on_both_transports() {
            shop.answers("get_task_status", task("working"));
            let open = run(&format!("{call} create_media_buy --wait 1 --pretty"), BUY);
            open.ends(3, &["has not been canceled", "--resume RESULT"]);
            let shell = Shell::new()
                .file("first.json", open.out)
                .file("buy.json", BUY);
            let again = shell.run(&format!("{call} --resume first.json"), "");
            again.ends(0, &["task task-7 is still working"]);

            let shell = shell.file("second.json", again.out);
            (shell.run(
                &format!("{call} create_media_buy buy.json --resume second.json"),
                "",
            ))
            .fails(2, "leave out TOOL and FILE");
            shell
                .run(&format!("{call}/other --resume second.json"), "")
                .fails(2, "started at another URL");
            shop.answers("get_task_status", task("completed"));
            let ended = shell.run(&format!("{call} --resume second.json --wait 300"), "");
            assert_eq!(ended.json()["status"], "completed");
            assert_eq!(shop.take("create_media_buy").len(), 1);
        }
    }
}

#[test]
fn a_task_that_asks_for_input_is_unsettled_and_gets_no_second_request() {
    let shop = Shop::of(&[V3_2]);
    shop.answers("create_media_buy", submitted());
    shop.answers("get_task_status", task("input-required"));
    let call = shop.call();
    let asked = run(&format!("{call} create_media_buy --wait 300"), BUY);
    asked.ends(3, &["a new request could act beside this task"]);

    let shell = Shell::new().file("asked.json", asked.out);
    (shell.run(&format!("{call} create_media_buy --resume asked.json"), BUY))
        .fails(2, "leave out TOOL and FILE");
    assert_eq!(shop.take("create_media_buy").len(), 1);
    let poll = format!("{call} --resume asked.json");
    shell.run(&poll, "").ends(3, &["is still input-required"]);
    shop.replies(
        "get_task_status",
        Reply::Error(AdcpError::new("SERVICE_UNAVAILABLE", "")),
    );
    shell
        .run(&poll, "")
        .ends(3, &["was last seen as input-required"]);
}

#[test]
fn a_poll_with_no_news_is_no_success() {
    // The first fails the poll, and the second is a 3.0 seller that has none.
    for (release, code) in [(V3_2, "SERVICE_UNAVAILABLE"), (V3_0, "UNSUPPORTED_FEATURE")] {
        let shop = Shop::of(&[release]);
        shop.answers("create_media_buy", submitted());
        shop.replies("get_task_status", Reply::Error(AdcpError::new(code, "")));
        let open = run(&format!("{} create_media_buy", shop.call()), BUY);
        run(&format!("{} --resume -", shop.call()), open.out)
            .ends(3, &["was last seen as submitted"]);
    }
}

#[test]
fn a_wait_that_cannot_poll_says_so() {
    let shop = Shop::of(&[V3_2]);
    shop.answers("get_task_status", task("working"));
    let (ask, request) = (
        format!("{} get_task_status", shop.call()),
        r#"{"task_id": "task-7"}"#,
    );
    run(&ask, request).ends(0, &["is still working"]);
    let waited = run(&format!("{ask} --wait 300"), request);
    waited.ends(3, &["--wait does nothing"]);
    assert!(!waited.err.contains("waiting up to"));
}

#[test]
fn a_replayed_task_is_not_taken_for_a_new_one() {
    let shop = Shop::of(&[V3_2]);
    let mut replayed = submitted();
    replayed["replayed"] = true.into();
    shop.answers("create_media_buy", replayed);
    shop.answers("get_task_status", task("completed"));
    let buy = format!("{} create_media_buy", shop.call());
    run(&buy, BUY).ends(0, &["nothing new was done", "was last seen as submitted"]);
    let ended = run(&format!("{buy} --wait 300"), BUY).ends(0, &["nothing new was done"]);
    assert_eq!(ended["status"], "completed");
}

#[test]
fn a_closed_pipe_does_not_hide_how_the_call_ended() {
    let shop = Shop::of(&[V3_2]);
    for (reply, code) in [(confirmation(), 0), (submitted(), 3)] {
        shop.answers("create_media_buy", reply);
        let shell = Shell::new();
        let mut child = shell.spawn(&format!("{} create_media_buy --wait 0", shop.call()));
        drop(child.stdout.take());
        assert_eq!(finish(child, BUY.as_bytes()).code, code);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_buy_whose_result_cannot_be_written_is_no_input_error() {
    let (shop, shell) = (Shop::of(&[V3_2]), Shell::new());
    let mut command = shell.piped(&format!("{} create_media_buy", shop.call()));
    let child = command
        .stdout(std::fs::File::create("/dev/full").unwrap())
        .spawn()
        .unwrap();
    finish(child, BUY.as_bytes()).fails(3, "the result is lost, and its status was completed");
}

#[cfg(unix)]
mod signals {
    use std::net::TcpListener;
    use std::process::{Child, Command};

    use super::*;
    use crate::shell::Run;

    fn signal(child: Child, name: &str) -> Run {
        let kill = format!("kill -{name} {}", child.id());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
        finish(child, b"")
    }

    #[test]
    fn before_the_request_leaves_nothing_has_happened() {
        let silent = TcpListener::bind("127.0.0.1:0").unwrap();
        let shell = Shell::new().file("buy.json", BUY);
        let child = shell.spawn(&format!(
            "call http://{}/mcp create_media_buy buy.json",
            silent.local_addr().unwrap()
        ));
        let _discovery = silent.accept().unwrap();
        signal(child, "INT").fails(130, "this run did not send the request");
    }

    #[test]
    fn before_the_answer_the_seller_may_have_acted() {
        let (shop, shell) = (Shop::of(&[V3_2]), Shell::new().file("buy.json", BUY));
        shop.replies("create_media_buy", Reply::Never);
        for (name, code) in [("INT", 130), ("TERM", 143)] {
            let child = shell.spawn(&format!("{} create_media_buy buy.json", shop.call()));
            shop.await_call("create_media_buy");
            let result = signal(child, name).ends(code, &[UNKNOWN, "--wire-version 3.2"]);
            assert_eq!(
                (
                    &result["metadata"]["delivery"],
                    &result["metadata"]["idempotency_key"]
                ),
                (&json!("unknown"), &json!(KEY))
            );
            assert_eq!(shop.take("create_media_buy").len(), 1);
        }
    }

    #[test]
    fn during_a_wait_the_task_can_be_resumed() {
        let (shop, shell) = (Shop::of(&[V3_2]), Shell::new().file("buy.json", BUY));
        shop.answers("create_media_buy", submitted());
        shop.replies("get_task_status", Reply::Never);
        let child = shell.spawn(&format!(
            "{} create_media_buy buy.json --wait 300",
            shop.call()
        ));
        shop.await_call("get_task_status");
        let stopped = signal(child, "INT");
        stopped.ends(
            130,
            &["task task-7 was last seen as submitted, and has not been canceled"],
        );

        shop.answers("get_task_status", task("completed"));
        let resumed = run(&format!("{} --resume -", shop.call()), stopped.out);
        assert_eq!(resumed.json()["data"]["media_buy_id"], "buy-1");
    }
}
