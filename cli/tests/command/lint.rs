//! `validate --lint`.

use adcp::{V3_0, V3_2};
use serde_json::{Value, json};

use crate::shell::{Shell, run};
use crate::traffic::{Link, SESSIONS, edited, parsed, session, with};
use crate::{PRODUCTS, as_people_save_it};

const SEARCH: &str = "validate --tool get_products --direction request --release 3.1";
const MISSPELT: &str = r#"{"buying_mode":"wholesale","filtres":{},"targeting_overlay":{}}"#;

#[test]
fn a_valid_message_with_findings_exits_1_and_only_when_asked() {
    assert_eq!(run(SEARCH, MISSPELT).code, 0);
    assert_eq!(
        run(&format!("{SEARCH} --json"), MISSPELT).json(),
        json!({"valid": true, "problems": []})
    );

    let linted = run(&format!("{SEARCH} --lint"), MISSPELT);
    assert_eq!(
        (linted.code, linted.out.as_str()),
        (
            1,
            "/filtres: is not declared here; did you mean `filters`?\n\
             /targeting_overlay: is a member of 3.2, not of 3.1\n"
        )
    );
    assert!(
        linted
            .err
            .contains("is a valid 3.1 get_products request, but has 2 lint findings")
    );
    for saved in as_people_save_it(MISSPELT) {
        assert_eq!(run(&format!("{SEARCH} --lint"), saved), linted);
    }

    let linted = run(&format!("{SEARCH} --lint --json"), MISSPELT);
    let json = parsed(&linted.out);
    assert_eq!((linted.code, &json["valid"]), (1, &json!(true)));
    assert_eq!(json["findings"][0]["suggestion"], "filters");
    assert_eq!(json["findings"][1]["releases"], json!(["3.2"]));
}

#[test]
fn a_misspelt_required_member_is_a_problem_and_a_finding() {
    let linted = run(
        &format!("{SEARCH} --lint"),
        r#"{"buying_mod":"wholesale","\u001b[2J":1}"#,
    );
    assert_eq!(
        linted.out,
        "/buying_mode: is required\n\
         /buying_mod: is not declared here; did you mean `buying_mode`?\n\
         /\\u{1b}[2J: is not declared here\n"
    );
    assert!(linted.code == 1 && linted.err.contains("1 problem and 2 lint findings"));
}

#[test]
fn a_clean_message_says_that_it_was_linted() {
    let shell = Shell::new()
        .file("a.json", PRODUCTS)
        .file("b.json", PRODUCTS);
    let command = "validate --lint --tool get_products --direction response a.json";
    let approval = "a.json is a valid 3.2 get_products response, with no lint findings\n";
    let one = shell.run(command, "");
    assert_eq!((one.code, one.out.as_str()), (0, approval));
    assert_eq!(
        shell.run(&format!("{command} --json"), "").json()["findings"],
        json!([])
    );
    let both = shell.run(&format!("{command} b.json"), "");
    assert!(both.code == 0 && both.out.starts_with(approval), "{both:?}");
}

#[test]
fn our_own_client_and_server_send_nothing_undeclared() {
    for session in SESSIONS.iter() {
        let linted = run("validate --lint --json", &session.log);
        let records = Vec::from_iter(linted.out.lines().map(parsed));
        let (_summary, verdicts) = records.split_last().unwrap();
        assert!(verdicts.len() > 10);
        for finding in verdicts
            .iter()
            .flat_map(|it| it["findings"].as_array().unwrap())
        {
            assert_ne!(
                finding["kind"], "undeclared",
                "{:?} {} {finding}",
                session.link, session.release
            );
        }
    }
}

/// The pointers of a capture's findings that are about undeclared members.
fn undeclared(shell: &Shell, arguments: &str, capture: &str) -> Vec<Value> {
    let linted = shell.run(&format!("validate --lint --json {arguments}"), capture);
    assert_eq!(linted.code, 1, "{linted:?}");
    let json = parsed(&linted.out);
    let findings = json["findings"].as_array().unwrap().iter();
    (findings
        .filter(|it| it["kind"] == "undeclared")
        .map(|it| it["pointer"].clone()))
    .collect()
}

#[test]
fn a_typo_is_found_once_in_each_kind_of_capture() {
    for session in SESSIONS.iter() {
        let shell = Shell::new().file("call.json", &session.bought.call);
        let call = with(
            &session.bought.call,
            session.arguments(),
            "po_numbre",
            json!("7"),
        );
        assert_eq!(undeclared(&shell, "", &call), ["/po_numbre"]);
        let reply = with(
            &session.bought.reply,
            session.payload(),
            "sandbx",
            json!(true),
        );
        assert_eq!(
            undeclared(&shell, "--request call.json", &reply),
            ["/sandbx"]
        );
        if session.link == Link::Mcp {
            let release = format!("--release {}", session.release);
            // A 3.0 report is sent bare, though some sellers wrap it as later releases do.
            let report = match session.release == V3_0 {
                true => edited(&session.webhook, |webhook| {
                    webhook["task_type"] = json!("media_buy_delivery");
                    webhook["result"] = parsed(&session.report);
                }),
                false => session.report.clone(),
            };
            for webhook in [&session.webhook, &report] {
                let webhook = with(webhook, "/result", "sandbx", json!(true));
                assert_eq!(undeclared(&shell, &release, &webhook), ["/result/sandbx"]);
            }
            let error = "/result/structuredContent/adcp_error";
            let refusal = with(&session.refused.reply, error, "sugestion", json!("more"));
            assert_eq!(
                undeclared(&shell, &release, &refusal),
                ["/adcp_error/sugestion"]
            );
        }
    }
}

#[test]
fn a_log_counts_its_findings() {
    let session = session(Link::Mcp, V3_2);
    let call = with(
        &session.refused.call,
        session.arguments(),
        "po_numbre",
        json!("7"),
    );
    let log = format!("{call}\n{call}\n{}\n", session.paused.call);
    assert_eq!(run("validate", &log).code, 0);

    let linted = run("validate --lint", &log);
    let finding = "/po_numbre: is not declared here; did you mean `po_number`?";
    for expected in [
        format!("standard input:2: 3.2 create_media_buy request: {finding}\n"),
        "3 messages checked, 0 invalid, 2 with lint findings".to_owned(),
        format!("        2  request {finding}\n"),
    ] {
        assert!(linted.out.contains(&expected), "{}", linted.out);
    }
    assert!(
        linted.code == 1
            && linted
                .err
                .contains("the lint found something in 2 messages")
    );

    let linted = run("validate --lint --json", &log);
    let summary = parsed(linted.out.lines().last().unwrap())["summary"].take();
    assert_eq!([&summary["invalid"], &summary["with_findings"]], [0, 2]);
    assert_eq!(summary["tools"][0]["problems"][0]["keyword"], "undeclared");
}
