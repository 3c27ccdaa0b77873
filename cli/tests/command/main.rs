//! Runs the binary as a user would.

mod batch;
mod binding;
#[cfg(feature = "call")]
mod call;
mod captures;
mod converted_captures;
mod files;
mod lint;
mod logs;
mod shell;
mod tools;
mod traffic;

use serde_json::{Value, json};

use crate::shell::{Shell, finish, run};

const PRODUCTS: &str = include_str!("../../../examples/products-3.2.json");
const DOWNGRADE: &str = "convert --tool get_products --direction response --from 3.2 --to 3.0";
const UPDATE: &str = "convert --tool update_media_buy --direction request --from 3.2 --to 3.1";
const JOB: &str = r#"{"id":7,"tool":"list_accounts","direction":"request","from":"3.2","to":"3.1","payload":{"n":1.50}}"#;
const OUTCOME: &str = r#"{"id":7,"payload":{"n":1.50},"losses":[],"rewrites":[]}"#;

fn utf16(text: &str, encode: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(encode)
        .collect()
}

fn as_people_save_it(text: &str) -> [Vec<u8>; 4] {
    let windows = format!("\r\n{}\r\n\r\n", text.replace('\n', "\r\n"));
    [
        format!("\u{feff}{text}").into(),
        utf16(&windows, u16::to_le_bytes),
        utf16(text, u16::to_be_bytes),
        windows.into(),
    ]
}

fn update(members: Value) -> String {
    let mut update = json!({"idempotency_key": "idem-4f1c-9a02-77d3", "account": {"account_id": "a"}, "media_buy_id": "b"});
    update
        .as_object_mut()
        .unwrap()
        .extend(members.as_object().unwrap().clone());
    update.to_string()
}

#[test]
fn the_payload_the_summary_and_the_report_each_have_their_place() {
    let shell = Shell::new().file("products.json", PRODUCTS);
    let run = shell.run(
        &format!("{DOWNGRADE} --report report.json products.json"),
        "",
    );
    assert_eq!(
        run.json()["products"][0]["format_ids"][0]["id"],
        "leaderboard"
    );
    assert!(run.out.contains(r#""fixed_price":7.50"#));
    assert!(
        run.err.starts_with(
            "AdCP conversion of get_products 3.2 -> 3.0 dropped 4 field(s): /cache_scope, "
        ),
        "{}",
        run.err
    );
    assert_eq!(
        shell.read_json("report.json")["losses"]
            .as_array()
            .unwrap()
            .len(),
        4
    );
    assert_eq!(
        shell
            .run(&format!("{DOWNGRADE} --pretty -"), PRODUCTS)
            .json(),
        run.json()
    );
}

#[test]
fn the_readme_shows_the_real_summary() {
    assert!(include_str!("../../../README.md").contains(&run(DOWNGRADE, PRODUCTS).err));
}

#[test]
fn a_file_as_people_save_it_converts_as_a_clean_one() {
    let text = PRODUCTS.replace("Banners", "Bånners 😀");
    let clean = run(DOWNGRADE, &text);
    for saved in as_people_save_it(&text) {
        assert_eq!(run(DOWNGRADE, saved), clean);
    }
    for saved in as_people_save_it(&format!("{JOB}\n{JOB}")) {
        assert_eq!(
            run("convert --batch", saved).out,
            format!("{OUTCOME}\n{OUTCOME}\n")
        );
    }
}

#[test]
fn a_refusal_exits_1_and_is_reported() {
    let shell = Shell::new();
    let renamed = update(json!({"name": "Private label"}));
    let refused = shell.run(&format!("{UPDATE} --report report.json"), &renamed);
    refused.fails(1, "/name: 3.1 cannot express this");
    assert!(!refused.err.contains("Private"));
    assert_eq!(
        shell.read_json("report.json")["error"]["kind"],
        "unrepresentable"
    );
    assert_eq!(
        run(&format!("{UPDATE} --on-loss drop"), &renamed)
            .json()
            .get("name"),
        None
    );
    run(
        "convert --tool list_products --direction request --from 3.2 --to 3.1",
        "{}",
    )
    .fails(1, "3.1 has no tool `list_products`");
}

#[test]
fn usage_and_input_errors_exit_2() {
    run("convert --tool get_products --from 3.2 --to 3.0", "{}").fails(2, "--direction");
    run("convert --batch --from 3.2", "").fails(2, "cannot be used with");
    run(&DOWNGRADE.replace("3.0", "2.5"), "{}").fails(2, "the releases are 3.0, 3.1, 3.2");
    run(&DOWNGRADE.replace("get_products", "get_prodcuts"), "{}")
        .fails(2, "did you mean `get_products`?");
    run(&format!("{DOWNGRADE} absent.json"), "").fails(2, "absent.json: ");
    run(&format!("{DOWNGRADE} --request -"), "{}").fails(2, "only one file");
    run(&format!("{DOWNGRADE} --report no/folder.json"), PRODUCTS).fails(2, "no/folder.json: ");
    run(DOWNGRADE, "").fails(2, "standard input: the message is empty");
    run(DOWNGRADE, &PRODUCTS[..100]).fails(2, "/products/0: the JSON is cut off at line 6");
    run(DOWNGRADE, b"{\n\"a\": \"caf\xe9\"}").fails(2, "not valid UTF-8 at line 2");
    run(DOWNGRADE, b"\xff\xfe\"\0\x00\xd8\"\0").fails(2, "not valid UTF-16LE");
}

#[test]
fn a_report_never_overwrites_an_input() {
    let shell = Shell::new().file("products.json", PRODUCTS);
    shell
        .run(
            &format!("{DOWNGRADE} --report ./products.json products.json"),
            "",
        )
        .fails(2, "would overwrite");
    assert_eq!(shell.read_json("products.json")["cache_scope"], "public");
}

#[test]
fn names_are_taken_as_people_type_them() {
    for tool in ["get-products", "GET_PRODUCTS"] {
        assert_eq!(
            run(&DOWNGRADE.replace("get_products", tool), PRODUCTS),
            run(DOWNGRADE, PRODUCTS)
        );
    }
    for path in [
        "core/brand-ref.json",
        "core/brand-ref",
        "https://host.test/schemas/3.2.7/core/brand-ref.json",
    ] {
        let converted = run(
            &format!("convert --schema {path} --from 3.2.7 --to 3.0"),
            r#"{"domain":"a.test","countries":["NO"]}"#,
        );
        assert_eq!(converted.json(), json!({"domain": "a.test"}));
    }
}

#[test]
fn options_reach_the_conversion() {
    let shell = Shell::new()
        .file("request.json", "{}")
        .file("stored.json", r#"{"language": ["nb"]}"#);
    let upgraded = shell.run("convert --tool get_products --direction response --from 3.0 --to 3.1 --request request.json", r#"{"products":[]}"#);
    assert_eq!(upgraded.json()["cache_scope"], "public");

    let patch = update(json!({"packages": [{"package_id": "p", "targeting_overlay": {}}]}));
    let merged = shell.run(&format!("{UPDATE} --stored-overlay stored.json"), patch);
    assert_eq!(
        merged.json()["packages"][0]["targeting_overlay"],
        json!({"language": ["nb"]})
    );

    let keyed = update(
        json!({"account": {"brand": {"domain": "a.test"}, "operator": "b.test", "currency": "EUR"}}),
    );
    run(&format!("{UPDATE} --account-keys refuse"), keyed).fails(1, "/account/currency");

    let closed = "convert --tool list_property_lists --direction request --from 3.1 --to 3.0";
    run(closed, r#"{"x":1}"#).fails(1, "/x");
    assert_eq!(
        run(&format!("{closed} --allow-invalid-target"), r#"{"x":1}"#).json()["x"],
        1
    );
}

#[test]
fn an_invalid_input_is_converted_with_a_warning_that_stays_text() {
    let converted = run(
        "convert --schema core/brand-ref.json --from 3.2 --to 3.1",
        r#"{"domain":"a.test","\u001b[2J\n":1}"#,
    );
    assert_eq!(converted.json()["domain"], "a.test");
    assert_eq!(
        converted.err,
        "warning: the input is not valid 3.2: /\\u{1b}[2J\\n: is not a member that this object allows\n"
    );
}

#[test]
fn a_closed_pipe_is_no_panic() {
    for (arguments, input) in [
        (DOWNGRADE, PRODUCTS),
        ("convert --batch", JOB),
        ("diff 3.0 3.2", ""),
        ("completions zsh", ""),
    ] {
        let mut child = Shell::new().spawn(arguments);
        drop((child.stdout.take(), child.stderr.take()));
        assert_eq!(finish(child, input.as_bytes()).code, 0, "{arguments}");
    }
}

#[test]
fn validate_lists_every_problem_and_exits_1() {
    let validate = "validate --tool get_products --direction response --release";
    assert_eq!(
        run(&format!("{validate} 3.2"), PRODUCTS).out,
        "standard input is a valid 3.2 get_products response\n"
    );
    let invalid = run(&format!("{validate} 3.0"), PRODUCTS);
    assert_eq!(
        (invalid.code, invalid.out.lines().count()),
        (1, 3),
        "{}",
        invalid.out
    );
    assert!(
        invalid
            .out
            .starts_with("/products/0/format_ids: is required\n")
    );
    let listed: Value =
        serde_json::from_str(&run(&format!("{validate} 3.0 --json"), PRODUCTS).out).unwrap();
    assert_eq!(
        listed["problems"][0],
        json!({"pointer": "/products/0/format_ids", "keyword": "required", "message": "is required"})
    );
}

#[test]
fn diff_is_readable_and_json() {
    let diff = "diff 3.1 3.2 --tool create-media-buy";
    let readable = run(diff, "").out;
    assert!(
        readable.starts_with("create_media_buy request, 3.1 -> 3.2\n")
            && readable.contains("\n  + /name  added: string [advisory]\n")
    );
    let changes = &run(&format!("{diff} --json"), "").json()["messages"][0]["changes"];
    let name = changes
        .as_array()
        .unwrap()
        .iter()
        .find(|change| change["pointer"] == "/name")
        .unwrap();
    assert_eq!(
        (&name["kind"], &name["class"]),
        (&json!("member_added"), &json!("advisory"))
    );
    assert_eq!(
        run("diff 3.1 3.2 --tool buy_products", "").out,
        "Tools only in 3.2\n  buy_products\n"
    );
    assert_eq!(
        run("diff 3.1 3.1.27", "").out,
        "Nothing changes from 3.1 to 3.1.\n"
    );
    run("diff 3.1 3.2 --tool get_product", "").fails(2, "did you mean `get_products`?");
}

#[test]
fn tools_lists_the_releases_of_each() {
    let listed = run("tools", "").out;
    assert!(listed.lines().any(|line| line.split_whitespace().eq([
        "creative_approval",
        "brand",
        "mutating",
        "3.0",
        "3.1"
    ])));
    assert_eq!(
        run("tools --release 3.0 --json", "")
            .json()
            .as_array()
            .unwrap()
            .len(),
        57
    );
}

#[test]
fn every_command_has_examples_and_completions() {
    let completions = run("completions bash", "").out;
    for command in ["convert", "validate", "diff", "tools", "completions"] {
        assert!(
            run(&format!("{command} --help"), "")
                .out
                .contains("Examples:\n"),
            "{command}"
        );
        assert!(completions.contains(command));
    }
}
