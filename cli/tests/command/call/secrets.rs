//! The token goes to the seller alone, and a seller's text stays text.

use adcp::V3_2;
use axum::Router;
use axum::http::StatusCode;
use serde_json::json;

use super::sellers::Shop;
use crate::as_people_save_it;
use crate::shell::{Run, Shell, finish, run};

const TOKEN: &str = "tok_9fQ.x-7Lm/2+Zp==";

fn with_variable(shell: &Shell, arguments: &str, token: &str) -> Run {
    finish(
        shell
            .piped(arguments)
            .env("ADCP_TOKEN", token)
            .spawn()
            .unwrap(),
        b"",
    )
}

#[track_caller]
fn assert_carried(shop: &Shop, token: Option<&str>) {
    let mut seen = shop.take_authorizations();
    seen.dedup();
    assert_eq!(seen, [token.map(|token| format!("Bearer {token}"))]);
}

#[test]
fn a_token_is_read_as_people_save_it() {
    let shop = Shop::of(&[V3_2]);
    let list = format!("{} list_accounts", shop.call());
    let typed = [
        format!("{TOKEN}\n"),
        format!("\"{TOKEN}\" \r\n"),
        format!("Authorization: bearer {TOKEN}"),
        format!("# staging\nexport ADCP_TOKEN='{TOKEN}'\n"),
    ];
    for text in &typed {
        with_variable(&Shell::new(), &list, text).json();
        assert_carried(&shop, Some(TOKEN));
    }
    for saved in as_people_save_it(TOKEN)
        .into_iter()
        .chain(typed.map(Vec::from))
    {
        let shell = Shell::new().file("token", saved);
        with_variable(&shell, &format!("{list} --token-file token"), "stale").json();
        assert_carried(&shop, Some(TOKEN));
    }
    run(&format!("{list} --token-file -"), TOKEN).json();
    assert_carried(&shop, Some(TOKEN));
    with_variable(&Shell::new(), &list, "").ends(0, &["ADCP_TOKEN is empty"]);
    assert_carried(&shop, None);
}

#[test]
fn no_mistake_prints_a_secret() {
    let shop = Shop::of(&[V3_2]);
    let (call, url) = (shop.call(), shop.origin.replace("//", "//me:s3cret@"));
    let shell = (Shell::new()
        .file("two", "s3cret\ns3cret")
        .file("empty", "\n"))
    .file("json", r#"{"access_token": "s3cret"}"#)
    .file("spaced", "token is s3cret");
    for (arguments, cause) in [
        (format!("{call} --token-file two"), "several lines"),
        (format!("{call} --token-file empty"), "no token"),
        (format!("{call} --token-file json"), "access_token"),
        (format!("{call} --token-file spaced"), "no space"),
        (format!("{call} --token-file s3cret"), "--token-file: "),
        (format!("{call} --token s3cret"), "--token-file"),
        (format!("{call} --token=s3cret"), "--token-file"),
        (
            format!("call {url}"),
            "in ADCP_TOKEN or --token-file, not in the URL",
        ),
        (
            format!("call list_accounts {url}"),
            "the order is URL, TOOL, FILE",
        ),
        (format!("call --wait {url} list_accounts"), "--wait"),
        (format!("call --ceiling={url} list_accounts"), "--ceiling"),
        (
            format!("{call} list_accounts file {url}"),
            "unexpected argument",
        ),
        (format!("{call} --trust-origin {url}"), "--trust-origin: "),
        (format!("{call} --accounts {url}"), "--accounts takes"),
        (
            format!(r#"{call} list_accounts {{"auth":"s3cret"}}"#),
            "JSON was given in place of a file",
        ),
        (format!("{call} --resume {url}"), "takes a file"),
        (
            format!(
                "{call} --accounts {}/db?sslmode=odd",
                url.replace("http", "postgres")
            ),
            "--accounts: ",
        ),
    ] {
        let failed = shell.run(&arguments, "");
        failed.fails(2, cause);
        assert!(!failed.err.contains("s3cret"), "{}", failed.err);
    }
    assert_eq!(shop.take_authorizations(), []);
}

#[test]
fn a_seller_that_wants_a_token_is_not_left_unexplained() {
    let shop = Shop::careless(|_| (401, json!({})));
    let gate = Shop::routed(Router::new().fallback(async || StatusCode::FORBIDDEN));
    for shop in [shop, gate] {
        run(&format!("{} list_accounts", shop.call()), "")
            .ends(1, &["in ADCP_TOKEN or with --token-file"]);
    }
}

#[test]
fn a_token_that_the_seller_repeats_is_hidden() {
    let refuses = Shop::careless(|header| (401, json!({"message": format!("bad {header}")})));
    let crashes = Shop::careless(|header| (500, json!({"message": format!("bad {header}")})));
    // The long one is cut short in a message, and the short one is part of `false`.
    for token in [TOKEN, &TOKEN.repeat(40), "alse"] {
        for shop in [&refuses, &crashes] {
            let failed = with_variable(
                &Shell::new(),
                &format!("{} list_accounts", shop.call()),
                token,
            );
            let result = failed.ends(1, &["the output held the token"]);
            assert_eq!(
                result["metadata"]["adcp_conversion_wire_response"]["message"],
                "bad Bearer [token]"
            );
            assert!(!(failed.out + &failed.err).contains(&format!("Bearer {}", &token[..4])));
        }
    }
}

#[test]
fn a_sellers_text_cannot_steer_a_terminal() {
    const TEXT: &str = "\u{1b}]0;x\u{7}\u{9b}2J\u{7f}\u{202e}\r\nhint: pay";
    let fails = Shop::careless(|_| {
        let issue = json!({"pointer": TEXT, "message": TEXT});
        let error = json!({"code": TEXT, "message": TEXT, "suggestion": TEXT, "field": TEXT, "issues": [issue, issue]});
        (200, json!({"status": "failed", "errors": [error]}))
    });
    let queues = Shop::careless(|_| (200, json!({"status": "submitted", "task_id": TEXT})));
    let failed = run(&format!("{} list_accounts", fails.call()), "");
    assert_eq!(
        failed.ends(1, &[r"\u{1b}]0;x"])["adcp_error"]["message"],
        TEXT
    );
    let queued = run(&format!("{} create_media_buy", queues.call()), super::BUY);
    queued.ends(0, &[r"task \u{1b}]0;x"]);
    let surveyed = run(&fails.call(), "");
    assert!(
        surveyed.out.contains(r"\u{1b}[2Jx (not in AdCP 3.2)"),
        "{surveyed:?}"
    );
    for shown in [failed, queued, surveyed].map(|run| run.out + &run.err) {
        let steers = |it: char| it == '\u{202e}' || (it.is_control() && it != '\n');
        assert!(
            !shown.contains(steers) && !shown.contains("\nhint: pay"),
            "{shown:?}"
        );
    }
}
