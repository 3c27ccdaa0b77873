//! `adcp-rs call`, at sellers that the tests start.

mod dry_runs;
mod endings;
mod older_tools;
mod secrets;
mod sellers;

use adcp::{V3_0, V3_1, V3_2};
use axum::Router;
use serde_json::{Value, json};

use self::sellers::{Shop, confirmation};
use crate::as_people_save_it;
use crate::shell::{Run, Shell, run};

const BUY: &str = include_str!("../../../../agent/examples/requests/create_media_buy.json");
const SYNC: &str = include_str!("../../../../agent/examples/requests/sync_accounts.json");

impl Run {
    /// The result on standard output, after checking the exit status and some of standard error.
    #[track_caller]
    fn ends(&self, code: i32, notes: &[&str]) -> Value {
        assert_eq!(self.code, code, "{self:#?}");
        for note in notes {
            assert!(self.err.contains(note), "no `{note}` in {self:#?}");
        }
        serde_json::from_str(&self.out).unwrap()
    }
}

fn edited(request: &str, edit: impl FnOnce(&mut Value)) -> String {
    let mut request = serde_json::from_str(request).unwrap();
    edit(&mut request);
    request.to_string()
}

#[test]
fn a_misspelt_member_draws_a_warning_before_the_request_leaves() {
    let shop = Shop::of(&[V3_2]);
    let request = edited(BUY, |buy| buy["daily_budget_cpa"] = json!(5));
    for call in shop.on_both_transports() {
        let warned = run(&format!("{call} create_media_buy --dry-run"), &request);
        let first = warned.err.lines().next().unwrap();
        assert!(first.starts_with("warning: /daily_budget_cpa"), "{first}");
        assert!(
            first.ends_with("did you mean `daily_budget_cap`?"),
            "{first}"
        );
    }
}

#[test]
fn a_buy_is_sent_once_in_the_negotiated_release() {
    let (shop, shell) = (Shop::of(&[V3_0, V3_1]), Shell::new().file("buy.json", BUY));
    for call in shop.on_both_transports() {
        for (flags, release) in [
            ("", "3.1"),
            ("--ceiling 3.0", "3.0"),
            ("--server-version 3.0", "3.0"),
            ("--wire-version 3.0", "3.0"),
        ] {
            let bought = shell.run(&format!("{call} create-media-buy buy.json {flags}"), "");
            let result = bought.json();
            assert_eq!(result["data"]["media_buy_id"], "buy-1");
            assert_eq!(result["metadata"]["sent_version"], release);
            assert!(
                bought
                    .err
                    .starts_with(&format!("sending create_media_buy in {release}\n")),
                "{}",
                bought.err
            );
            assert_eq!(shop.take("create_media_buy").len(), 1);
        }
    }
}

#[test]
fn losses_are_told_once_and_a_policy_can_refuse_them() {
    let shop = Shop::of(&[V3_1]);
    shop.answers(
        "sync_accounts",
        json!({"status": "completed", "accounts": []}),
    );
    let sync = format!("{} sync_accounts", shop.call());
    let synced = run(&sync, SYNC);
    synced.ends(0, &["warning: /accounts/0: no row answers this account"]);
    let loss = "loss: /accounts/0/currency: field_unavailable (3.2 -> 3.1)\n";
    assert_eq!(synced.err.matches(loss).count(), 1, "{}", synced.err);
    assert_eq!(shop.take("sync_accounts").len(), 1);

    for policy in ["--account-keys refuse", "--on-loss refuse"] {
        let refused = run(&format!("{sync} {policy}"), SYNC)
            .ends(1, &["UNSUPPORTED_FEATURE", "did not send"]);
        assert_eq!(refused["metadata"]["delivery"], "not_sent");
    }
    assert!(shop.take("sync_accounts").is_empty());
}

#[test]
fn what_is_odd_in_a_reply_is_a_warning() {
    let shop = Shop::careless(|_| {
        (
            200,
            json!({"status": "completed", "accounts": [], "pagination": null}),
        )
    });
    run(&format!("{} list_accounts", shop.call()), "").ends(0, &["warning: /pagination: "]);
}

#[test]
fn with_no_file_the_request_is_what_is_piped_in_or_else_empty() {
    let shop = Shop::of(&[V3_2]);
    let list = format!("{} list_accounts", shop.call());
    run(&list, r#"{"status": "active"}"#).json();
    run(&list, "\n").ends(0, &["the request is {}"]);
    let statuses = shop
        .take("list_accounts")
        .into_iter()
        .map(|sent| sent["status"].clone());
    assert_eq!(Vec::from_iter(statuses), [json!("active"), Value::Null]);
    run(&format!("{list} -"), "").fails(2, "standard input");
}

#[test]
fn a_request_as_people_save_it_is_sent_as_a_clean_one() {
    let shop = Shop::of(&[V3_2]);
    let buy = format!("{} create_media_buy buy.json --pretty", shop.call());
    let clean = Shell::new().file("buy.json", BUY).run(&buy, "");
    assert!(clean.out.starts_with("{\n  \"status\": \"completed\""));
    let sent = shop.take("create_media_buy");
    for saved in as_people_save_it(BUY) {
        assert_eq!(Shell::new().file("buy.json", saved).run(&buy, ""), clean);
        assert_eq!(shop.take("create_media_buy"), sent);
    }
}

#[test]
fn a_mistake_in_the_arguments_or_a_file_is_found_before_any_connection() {
    let shop = Shop::of(&[V3_2]);
    let shell = (Shell::new()
        .file("cut.json", &BUY[..40])
        .file("empty.json", "{}")
        .file("quoted.json", r#""{}""#))
    .file(
        "rpc.json",
        r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{}}"#,
    );
    for (rest, cause) in [
        ("get_prodcts", "did you mean `get_products`?"),
        ("list_accounts absent.json", "absent.json: "),
        ("list_accounts quoted.json", "inside a quoted string"),
        ("list_accounts cut.json", "cut.json: "),
        ("list_accounts rpc.json", "rpc.json: this is a capture"),
        (
            "list_accounts --products empty.json",
            "it has no /data/products",
        ),
        (
            "list_accounts --accounts accounts.db",
            "--accounts takes sqlite:PATH",
        ),
        ("list_accounts --operations sqlite:cut.json", "is damaged"),
        (
            "list_accounts --accounts sqlite://absent/a.db",
            "as in sqlite:records.db",
        ),
        (
            "list_accounts --accounts sqlite::memory:",
            "as in sqlite:records.db",
        ),
        (
            "list_accounts --dry-run --accounts sqlite:absent/a.db",
            "--accounts: ",
        ),
        ("list_accounts - --token-file -", "only one file"),
        ("list_accounts --ceiling 2.5", "2.5"),
        (
            "buy_products --accept feed_version_not_atomic",
            "--fallback",
        ),
        (
            "buy_products --fallback --accept feed",
            "feed_version_not_atomic",
        ),
        ("redeem empty.json", "--operations"),
        ("--resume empty.json", "it has no `task_handle`"),
        ("--dry-run", "<TOOL>"),
    ] {
        shell
            .run(&format!("{} {rest}", shop.call()), "")
            .fails(2, cause);
    }
    assert_eq!(shop.take_authorizations(), []);
    run("call list_accounts", "").fails(2, "give one such as https://seller.example/mcp");
}

#[test]
fn with_no_tool_it_shows_what_the_seller_supports() {
    let shop = Shop::of(&[V3_0, V3_1]);
    for call in shop.on_both_transports() {
        let shown = run(&call, "").out;
        for line in [
            "Releases     3.0 3.1\nNegotiated   3.1\nProtocols    signals\n",
            "replayed for 86400 s\n",
            "Tools        create_media_buy (mutating)\n",
            "  list_accounts\n",
        ] {
            assert!(shown.contains(line), "{shown}");
        }
        let survey = run(&format!("{call} --json --ceiling 3.0"), "").json();
        assert_eq!(
            (&survey["releases"], &survey["negotiated"]),
            (&json!(["3.0", "3.1"]), &json!("3.0"))
        );
        assert_eq!(survey["tools"][0], "create_media_buy");
        assert_eq!(
            survey["capabilities"]["supported_protocols"],
            json!(["signals"])
        );
    }
}

#[test]
fn a_wrong_transport_gets_its_remedy() {
    let (both, only_mcp) = (Shop::of(&[V3_2]), Shop::careless(|_| (200, confirmation())));
    let neither = Shop::routed(Router::new());
    for (call, remedy) in [
        (format!("call {}", both.origin), "add --transport a2a"),
        (
            format!("{} --transport a2a", only_mcp.call()),
            "use --transport mcp",
        ),
        (neither.call(), "an MCP endpoint usually ends in /mcp"),
    ] {
        run(&call, "").fails(1, remedy);
        for flags in ["", "--server-version 3.2", "--wire-version 3.1"] {
            run(&format!("{call} create_media_buy {flags}"), BUY)
                .ends(1, &[remedy, "did not send"]);
        }
    }
    assert!(both.take("create_media_buy").is_empty());
}

#[test]
fn a_card_that_names_another_origin_is_warned_of_until_that_is_trusted() {
    let shop = Shop::of(&[V3_2]);
    let card = json!({"url": format!("{}/", shop.origin)}).to_string();
    let front = Router::new().route(
        "/.well-known/agent-card.json",
        axum::routing::get(async || card),
    );
    let front = Shop::routed(front);
    let call = format!("call --transport a2a {} list_accounts", front.origin);
    run(&call, "").ends(
        1,
        &["warning: the agent card names an origin that is not trusted"],
    );
    assert_eq!(shop.take_authorizations(), []);
    run(&format!("{call} --trust-origin {}", shop.origin), "").json();
}
