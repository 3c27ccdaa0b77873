use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use super::*;
use crate::review::quoted;

/// Judges a hop from `older` to `newer`, which map paths to schemas. Each file is a tool too.
fn judge(releases: [Value; 2], changes: &str, accepts: bool) -> Result<Vec<String>, String> {
    let folder = tempfile::tempdir().unwrap();
    let mut config = Config::new();
    for (files, version) in releases.iter().zip(["7.0.0", "7.1.0"]) {
        let tree = folder.path().join(version);
        fs::create_dir(&tree).unwrap();
        let mut tools = BTreeMap::new();
        for (path, schema) in files.as_object().unwrap() {
            fs::write(tree.join(path), schema.to_string()).unwrap();
            tools.insert(path, json!({"protocol": "p", "mutating": false, "request_schema": path, "response_schema": path}));
        }
        let manifest = json!({"adcp_version": version, "tools": tools});
        fs::write(tree.join("manifest.json"), manifest.to_string()).unwrap();
        config.release(tree);
    }
    let path = folder.path().join("ours.toml");
    fs::write(
        &path,
        format!("format = 1\nhop = ['7.0', '7.1']\n{changes}"),
    )
    .unwrap();
    let (mut graph, releases) = config.load_releases().unwrap();
    let changes = ChangesFile::load(&mut graph, &[path]).unwrap();
    let gate = Gate::new(Builder::Script, accepts);
    warnings(gated_tables(&mut graph, &releases, &changes, gate, None))
}

fn warnings(outcome: Result<(String, Vec<String>)>) -> Result<Vec<String>, String> {
    outcome
        .map(|(_, warnings)| warnings)
        .map_err(|error| error.to_string())
}

#[test]
fn removals_and_stale_entries_are_all_listed() {
    let releases = || [json!({"a.json": {}, "b.json": {}}), json!({"a.json": {}})];
    let changes = "[classes]\n'c.json#/x' = 'advisory'\n[reviewed]\n'c.json#/y member_removed' = ''\n\
                   [[rules]]\nrule = 'postal-alias'\nschema = 'd.json'\nat = ['c.json#']";
    let error = judge(releases(), changes, false).unwrap_err();
    for cause in [
        "`c.json#/x`",
        "c.json#/y",
        "`c.json#`",
        "`d.json`",
        "schema_removed",
        "tool_removed",
    ] {
        assert!(error.contains(cause), "{cause}: {error}");
    }
}

#[test]
fn a_rule_needs_the_schema_that_it_consults() {
    let releases = [
        json!({"a.json": {"properties": {"x": {}}}}),
        json!({"a.json": {}}),
    ];
    let rule = "[[rules]]\nrule = 'postal-alias'\nschema = 'd.json'\nat = ['a.json#']";
    let error = judge(releases, rule, false).unwrap_err();
    assert!(
        error.contains("member_removed") && error.contains("has no `d.json`"),
        "{error}"
    );
}

#[test]
fn accepting_warns_only_when_there_was_something_to_accept() {
    let releases = || [json!({"a.json": {}}), json!({"a.json": {"minimum": 1}})];
    let warning = "7.0.0 to 7.1.0: accepted without review 1 difference that is not additive; \
                   remove `accept_unreviewed` for the list";
    assert_eq!(judge(releases(), "", true), Ok(vec![warning.to_owned()]));
    let reviewed = "[reviewed]\n'a.json# narrowed minimum 1' = ''";
    assert_eq!(judge(releases(), reviewed, true), Ok(Vec::new()));
}

/// The gate of the repository itself, on the committed releases, after `edit` has had the files.
fn judge_committed(edit: impl Fn(&mut ChangesFile)) -> Result<Vec<String>, String> {
    let mut config = Config::new();
    for release in ["3.0", "3.1", "3.2"] {
        config.release(format!(
            "{}/../schemas/{release}",
            env!("CARGO_MANIFEST_DIR")
        ));
    }
    let (mut graph, releases) = config.load_releases().unwrap();
    let mut changes = ChangesFile::load(&mut graph, &[]).unwrap();
    changes.iter_mut().for_each(edit);
    let gate = Gate::new(Builder::Repository, false);
    warnings(gated_tables(&mut graph, &releases, &changes, gate, None))
}

#[test]
fn every_committed_verdict_is_needed_and_none_is_missing() {
    assert_eq!(judge_committed(|_| {}), Ok(Vec::new()));

    // No verdict stands in for another, so each is missed whichever others are there.
    for half in [0, 1] {
        let removed = RefCell::new(Vec::new());
        let error = judge_committed(|file| {
            let mut count = 0;
            let mut keeps = |key: &String| {
                count += 1;
                let is_kept = count % 2 == half;
                removed.borrow_mut().extend((!is_kept).then(|| key.clone()));
                is_kept
            };
            file.descriptions.retain(|key, _| keeps(key));
            file.classes.retain(|key, _| keeps(key));
            file.read_classes.retain(|key, _| keeps(key));
            file.response_classes.retain(|key, _| keeps(key));
        });
        let (error, removed) = (error.unwrap_err(), removed.into_inner());
        let mut asked: Vec<_> = error.lines().filter(|it| it.ends_with(" = \"\"")).collect();
        let lines = removed.iter().map(|key| format!("{} = \"\"", quoted(key)));
        let mut lines: Vec<_> = lines.collect();
        asked.sort_unstable();
        lines.sort_unstable();
        assert!(asked == lines && lines.len() > 1000, "{error}");
    }
}

#[test]
fn trimming_needs_tools_to_trim_to() {
    let mut config = Config::new();
    let error = config.trim_tables().tools_of_tables().unwrap_err();
    assert!(error.to_string().contains("call `Config::tools`"));
}
