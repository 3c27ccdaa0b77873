//! Files that are named twice, left over, or not what they should be.

use std::fs::{self, File};
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::shell::{Run, Shell, run};
use crate::{DOWNGRADE, JOB, OUTCOME, PRODUCTS};

const ACCOUNTS: &str = "--tool list_accounts --direction request";

#[test]
fn a_report_spares_an_input_under_any_name() {
    let shell = Shell::new()
        .file("in.json", PRODUCTS)
        .file("other.json", PRODUCTS);
    fs::hard_link(shell.path("in.json"), shell.path("hard.json")).unwrap();
    let mut names = vec!["hard.json"];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("hard.json", shell.path("soft.json")).unwrap();
        names.push("soft.json");
    }
    for name in names {
        let convert = format!("{DOWNGRADE} --report {name}");
        for inputs in [
            "in.json",
            "other.json --request in.json",
            "other.json --stored-overlay in.json",
        ] {
            shell
                .run(&format!("{convert} {inputs}"), "")
                .fails(2, "would overwrite");
        }
        for inputs in [
            "",
            "other.json --request -",
            "other.json --stored-overlay -",
        ] {
            let mut command = shell.command(&format!("{convert} {inputs}"));
            let redirected = command.stdin(File::open(shell.path("in.json")).unwrap());
            Run::from(redirected.output().unwrap()).fails(2, "would overwrite");
            shell
                .run(&format!("{convert} {inputs}"), PRODUCTS)
                .fails(2, "would overwrite");
        }
    }
    assert_eq!(fs::read_to_string(shell.path("in.json")).unwrap(), PRODUCTS);
}

#[test]
fn a_report_spares_the_file_that_a_filter_read() {
    let products: Value = serde_json::from_str(PRODUCTS).unwrap();
    for saved in [
        format!("{products:#}"),
        json!({"result": products}).to_string(),
    ] {
        let shell = Shell::new().file("in.json", &saved);
        shell
            .run(
                &format!("{DOWNGRADE} --report in.json"),
                products.to_string(),
            )
            .fails(2, "would overwrite");
        assert_eq!(fs::read_to_string(shell.path("in.json")).unwrap(), saved);
    }
}

#[test]
fn standard_output_may_be_neither_an_input_nor_the_report() {
    let shell = Shell::new()
        .file("in.json", JOB)
        .file("other.json", PRODUCTS);
    for (arguments, cause) in [
        (format!("{DOWNGRADE} in.json"), "goes to this input"),
        (
            format!("{DOWNGRADE} other.json --request in.json"),
            "goes to this input",
        ),
        ("convert --batch in.json".to_owned(), "goes to this input"),
        (
            "validate other.json in.json".to_owned(),
            "goes to this input",
        ),
        (
            format!("{DOWNGRADE} other.json --report in.json"),
            "--report needs another",
        ),
    ] {
        let appended = File::options()
            .append(true)
            .open(shell.path("in.json"))
            .unwrap();
        Run::from(shell.command(&arguments).stdout(appended).output().unwrap()).fails(2, cause);
        assert_eq!(fs::read_to_string(shell.path("in.json")).unwrap(), JOB);
    }
}

#[test]
fn an_earlier_report_never_passes_for_this_runs() {
    let shell = Shell::new()
        .file("cut.json", &PRODUCTS[..100])
        .file("packed.json", [0x1f, 0x8b, 8]);
    for (arguments, kind) in [
        (format!("{DOWNGRADE} cut.json"), "invalid_input"),
        (format!("{DOWNGRADE} absent.json"), "invalid_input"),
        (format!("{DOWNGRADE} packed.json"), "invalid_input"),
        (format!("{DOWNGRADE} --request cut.json"), "invalid_input"),
        (
            format!("{DOWNGRADE} --stored-overlay cut.json"),
            "invalid_input",
        ),
        (format!("{DOWNGRADE} --request -"), "invalid_input"),
        (DOWNGRADE.replace("3.0", "2.5"), "invalid_input"),
        (
            DOWNGRADE.replace("get_products", "list_products"),
            "unsupported",
        ),
        ("convert --to 3.0".to_owned(), "invalid_input"),
    ] {
        shell
            .run(&format!("{DOWNGRADE} --report report.json"), PRODUCTS)
            .json();
        assert_ne!(
            shell
                .run(&format!("{arguments} --report report.json"), PRODUCTS)
                .code,
            0
        );
        let report = shell.read_json("report.json");
        assert_eq!(
            (&report["error"]["kind"], &report["losses"]),
            (&json!(kind), &json!([])),
            "{arguments}"
        );
    }
}

#[test]
fn a_failed_run_leaves_a_file_that_is_no_report() {
    let shell = Shell::new().file("products.json", PRODUCTS);
    shell
        .run(
            &format!("{DOWNGRADE} --report products.json report.json"),
            "",
        )
        .fails(2, "report.json: ");
    assert_eq!(shell.read_json("products.json")["cache_scope"], "public");
}

#[test]
fn a_payload_that_names_another_release_draws_a_warning() {
    for (version, is_other) in [
        ("3.0", true),
        ("3.1.27", true),
        ("3.2", false),
        ("3.2-rc.7", false),
    ] {
        let payload = json!({"adcp_version": version, "ext": {"adcp_version": "3.1"}});
        for flags in [
            format!("convert {ACCOUNTS} --from 3.2 --to 3.1"),
            format!("validate {ACCOUNTS} --release 3.2"),
        ] {
            let err = run(&flags, payload.to_string()).err;
            let warning = format!(
                "warning: its adcp_version says {}, but it is read as 3.2",
                &version[..3]
            );
            assert_eq!(err.contains(&warning), is_other, "{flags} {version}: {err}");
        }
        let outcome = run(
            "convert --batch",
            JOB.replace(r#"{"n":1.50}"#, &format!("{payload:#}").replace('\n', "")),
        )
        .json();
        assert_eq!(outcome["warnings"][0].is_string(), is_other, "{outcome}");
    }
    let webhook = json!({"task_type": "create_media_buy", "result": {"adcp_version": "3.1"}});
    let err = run(
        "validate --schema core/mcp-webhook-payload.json --release 3.2",
        webhook.to_string(),
    )
    .err;
    assert!(err.contains("says 3.1, but it is read as 3.2"), "{err}");
}

#[test]
fn what_is_given_in_place_of_json_is_named() {
    let quoted = json!(r#"{"a":1}"#).to_string();
    let forms: [(&[u8], &str); 13] = [
        (b"\x1f\x8b\x08\x00", "`gzip -dc FILE"),
        (b"\x28\xb5\x2f\xfd", "`zstd -dc FILE"),
        (b"\xfd7zXZ\x00", "`xz -dc FILE"),
        (b"BZh91AY&SY", "`bzip2 -dc FILE"),
        (b"PK\x03\x04", "`unzip -p FILE"),
        (b"\xd4\xc3\xb2\xa1", "a capture of packets"),
        (b"{\0}\0", "looks like UTF-16"),
        (
            b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n\r\n{\"jsonrpc\":\"2.0\"}\n",
            "with its headers; keep only the body",
        ),
        (b"HTTP/2 200\n\ndata: {}\n\n", "with its headers"),
        (b"POST /mcp HTTP/1.1\r\n\r\n{}", "with its headers"),
        (
            b"*   Trying 127.0.0.1:80...\n> POST / HTTP/1.1\n",
            "with its headers",
        ),
        (quoted.as_bytes(), "unquote it with `jq -r .`"),
        (br#"{\"a\":1}"#, "quotes are escaped"),
    ];
    let seller = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = seller.local_addr().unwrap();
    for (bytes, cause) in forms {
        let shell = Shell::new()
            .file("odd", bytes)
            .file("products.json", PRODUCTS);
        for arguments in [
            "validate odd".to_owned(),
            "validate products.json --request odd".to_owned(),
            format!("{DOWNGRADE} odd"),
            format!("{DOWNGRADE} products.json --request odd"),
            format!("{DOWNGRADE} products.json --stored-overlay odd"),
        ] {
            let refused = shell.run(&arguments, "");
            refused.fails(2, cause);
            assert!(refused.err.starts_with("error: odd: "), "{}", refused.err);
        }
        if cfg!(feature = "call") {
            shell
                .run(
                    &format!(
                        "call --dry-run --server-version 3.2 http://{address}/mcp list_accounts odd"
                    ),
                    "",
                )
                .fails(2, cause);
        }
        let batch = run("convert --batch", bytes);
        assert!(
            batch.err.contains(cause) || batch.out.contains(cause),
            "{batch:?}"
        );
    }
    run("convert --batch", forms[0].0).fails(2, "gzip");
    run(
        &format!("validate {ACCOUNTS} --release 3.2"),
        r#"{"log":{"entries":[]}}"#,
    )
    .fails(2, "an HTTP archive");
}

#[test]
fn a_job_in_another_layout_is_named_and_the_batch_goes_on() {
    let job: Value = serde_json::from_str(JOB).unwrap();
    let with_payload = |payload: Value| JOB.replace(r#"{"n":1.50}"#, &payload.to_string());
    let frame = json!({"id": 1, "jsonrpc": "2.0", "method": "tools/call", "params": {"name": "list_accounts"}});
    for (jobs, remedy) in [
        (format!("{job:#}"), "`jq -c .`"),
        (JOB.replacen(',', ",\n", 1), "`jq -c .`"),
        (json!([job, job]).to_string(), "`jq -c '.[]'`"),
        (format!("{:#}", json!([job])), "`jq -c '.[]'`"),
        (format!("{JOB},"), "`jq -c '.[]'`"),
        (
            with_payload(json!("{}")),
            "`payload` is JSON inside a quoted string",
        ),
        (frame.to_string(), "convert it without --batch"),
        (with_payload(frame), "`payload` is a whole JSON-RPC frame"),
    ] {
        let batch = run("convert --batch", format!("{jobs}\n{JOB}"));
        assert!(
            batch.out.lines().next().unwrap().contains(remedy),
            "{batch:?}"
        );
        assert_eq!((batch.code, batch.out.lines().last()), (0, Some(OUTCOME)));
    }
}
