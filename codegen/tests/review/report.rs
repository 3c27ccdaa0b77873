//! `adcp-codegen diff`.

use std::process::Stdio;

use serde_json::{Map, Value, json};

use crate::{Hop, member};

fn two_tools(versions: [&str; 2]) -> Hop {
    let uses_type = member(json!({"$ref": "t.json"}));
    let older = json!({"a-request.json": uses_type, "b-request.json": uses_type, "t.json": {"enum": [1, 2]}, "u.json": {}});
    let mut newer = older.clone();
    newer["a-request.json"]["required"] = json!(["x"]);
    newer["b-request.json"]["properties"]["y"] = json!({"type": "string"});
    newer["t.json"] = json!({"enum": [1]});
    newer["u.json"] = json!({"minimum": 0});
    Hop::between(versions, older, newer)
}

#[test]
fn markdown_goes_by_tool_with_breaking_changes_first_and_a_shared_type_once() {
    let expected = [
        "# Changes from 7.0.1 to 7.0.2",
        "3 breaking, 1 additive.",
        "## Breaking changes",
        "### Tools",
        "#### `a`",
        "- `a-request.json#/x` became required",
        "Reaches changes in `t.json`.",
        "#### `b`",
        "Reaches changes in `t.json`.",
        "### Shared types",
        "#### `t.json`",
        "Reached by `a`, `b`.",
        "- `t.json#` values removed: `2`",
        "### Other schemas",
        "- `u.json#` narrowed: `minimum 0`",
        "## Additive changes",
        "### Tools",
        "#### `b`",
        "- `b-request.json#/y` member added: `string`\n",
    ];
    assert_eq!(
        two_tools(["7.0.1", "7.0.2"]).diff(&[]),
        expected.join("\n\n")
    );
}

#[test]
fn json_holds_the_same_for_releases_that_no_hop_joins() {
    let report = two_tools(["7.0.0", "9.4.0-beta.1"]).report();
    assert_eq!(
        [&report["format"], &report["new"]],
        [&json!(1), &json!("9.4.0-beta.1")]
    );
    assert_eq!(
        report["breaking"]["schemas"]["t.json"],
        json!({"tools": ["a", "b"], "changes": [{"address": "t.json#", "kind": "values_removed", "detail": "2"}]})
    );
    let added = json!({"address": "b-request.json#/y", "kind": "member_added", "detail": "string"});
    assert_eq!(
        report["additive"],
        json!({"count": 1, "tools": {"b": {"changes": [added], "schemas": []}}, "schemas": {}})
    );
}

#[test]
fn a_built_in_move_on_the_way_is_followed() {
    let count = |versions| {
        let hop = Hop::between(
            versions,
            json!({"tmp/a.json": {}}),
            json!({"trusted-match/a.json": {}}),
        );
        hop.report()["breaking"]["count"].clone()
    };
    assert_eq!(
        [count(["3.0.1", "3.2.1"]), count(["3.1.1", "3.2.1"])],
        [0, 1]
    );
}

#[test]
fn a_recursive_release_does_not_differ_from_itself() {
    let files =
        json!({"a-request.json": {"not": member(json!({"$ref": "#"})), "items": {"$ref": "#"}}});
    let hop = Hop::between(["7.0.0", "7.0.0"], files.clone(), files);
    assert!(
        hop.diff(&[])
            .ends_with("\n\nNothing changes on the wire.\n")
    );
}

#[test]
fn schema_text_stays_text() {
    let name = "``<b>\n# [a](b)\u{1b}[2J\u{9b}\u{202e}\u{e0041}`";
    let hop = Hop::of(json!({"properties": {name: {}}}), json!({}));
    let line = r"- ``` a.json#/``<b>\n# [a](b)\u{1b}[2J\u{9b}\u{202e}\u{e0041}` ``` member removed";
    assert_eq!(hop.diff(&[]).lines().last(), Some(line));
    assert!(hop.diff(&["--json"]).is_ascii());
    let change = &hop.report()["breaking"]["schemas"]["a.json"]["changes"][0];
    assert_eq!(change["address"], format!("a.json#/{name}"));
}

#[test]
fn a_closed_pipe_is_no_failure() {
    // More than a pipe holds, so that the write cannot finish before the reader has gone.
    let members: Map<_, _> = (0..3000)
        .map(|number| (format!("{number:0>50}"), Value::Bool(true)))
        .collect();
    let hop = Hop::of(json!({}), json!({"properties": members}));
    let mut child = hop
        .diff_command()
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
}

#[test]
fn a_tree_that_cannot_be_read_is_named() {
    let hop = Hop::of(json!({}), json!({}));
    hop.write("newer/a.json", "{");
    let output = hop.diff_command().output().unwrap();
    assert_eq!(
        (output.status.code(), &output.stdout[..]),
        (Some(1), &b""[..])
    );
    assert!(String::from_utf8_lossy(&output.stderr).contains("a.json: "));
}
