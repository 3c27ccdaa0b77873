//! How a changes file accounts for differences, and when its entries are stale.

use std::fs;

use adcp_codegen::Config;
use serde_json::{Value, json};

use crate::{Hop, entries, member, offered_file, repository};

const HEADER: &str = "format = 1\nhop = ['7.0', '7.1']\n";

fn narrowed_to(limit: u8) -> Hop {
    Hop::of(
        member(json!({"maxLength": 9})),
        member(json!({"maxLength": limit})),
    )
}

#[test]
fn the_error_offers_a_file_that_passes() {
    let hostile = "'\"\\\n\u{1b}[2J\u{202e}] = 1";
    let hop = Hop::of(
        json!({"properties": {hostile: {}, "x": {}}}),
        json!({"properties": {"x": {"pattern": hostile.replace(['[', '\\'], "").repeat(30)}}}),
    );
    let error = hop.generate().unwrap_err();
    assert!(
        error.starts_with("7.0.0 to 7.1.0: no changes file accounts for 2 differences"),
        "{error}"
    );
    assert!(error.contains("`Config::changes`") && error.contains("codegen/changes/7.0-7.1.toml"));
    assert!(!error.contains(['\u{1b}', '\u{202e}']) && !hop.path("adcp.rs").exists());
    assert_eq!(hop.generate_with(offered_file(&error)), Ok(()));
}

#[test]
fn the_error_names_the_file_that_the_hop_already_has() {
    let error = narrowed_to(5).generate_with(HEADER).unwrap_err();
    assert!(
        error.contains("ours.toml, adding that heading") && !error.contains("format = 1"),
        "{error}"
    );
    assert!(
        error.contains("\n'a.json#/x narrowed maxLength 9 -> maxLength 5' = \"\"\n"),
        "{error}"
    );
}

#[test]
fn an_entry_goes_stale_when_its_difference_changes() {
    let error = narrowed_to(5).generate().unwrap_err();
    let error = narrowed_to(4)
        .generate_with(offered_file(&error))
        .unwrap_err();
    assert!(
        error.contains("ours.toml: correct or remove what is stale"),
        "{error}"
    );
    assert!(
        error.contains("no difference matches 'a.json#/x narrowed maxLength 9 -> maxLength 5'")
    );
    assert!(error.contains("'a.json#/x narrowed maxLength 9 -> maxLength 4' = \"\""));
}

#[test]
fn a_long_entry_depends_on_all_of_its_substance_and_on_nothing_else() {
    let listed = |last: &str, unrelated: Value| {
        let names: Vec<_> = (0..40)
            .map(|number| format!("m{number}"))
            .chain([last.to_owned()])
            .collect();
        let newer = json!({"0.json": unrelated, "a.json": {"not": {"required": names}}});
        Hop::new(json!({"a.json": {}}), newer).unreviewed()
    };
    let entry = listed("y", json!({}));
    assert!(entry[0].ends_with("... 989c78f40d6d"), "{entry:?}");
    assert_eq!(listed("y", member(json!({"enum": ["m7", "y"]}))), entry);
    assert_ne!(listed("z", json!({})), entry);
}

#[test]
fn entries_must_match_only_in_the_patches_that_they_were_reviewed_against() {
    let hop = Hop::of(json!({}), json!({}));
    let file = |older: &str| {
        format!(
            "{HEADER}reviewed_against = ['{older}', '7.1.0']\n[moved]\n'p/' = 'q/'\n\
             [classes]\n'a.json#/x' = 'advisory'\n[reviewed]\n'a.json#/x member_removed' = ''"
        )
    };
    let error = hop.generate_with(&file("7.0.0")).unwrap_err();
    for cause in [
        "7.0.0 has no `p/`",
        "7.1.0 has no `a.json#/x`",
        "no difference matches",
    ] {
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!(hop.generate_with(&file("7.0.1")), Ok(()));
    for wrong in ["7.0", "6.0.0"] {
        assert!(
            hop.generate_with(&file(wrong))
                .unwrap_err()
                .contains("needs a full version")
        );
    }
    let error = hop
        .generate_with("format = 1\n[reviewed]\nx = ''")
        .unwrap_err();
    assert!(error.contains("`reviewed` needs `hop`"), "{error}");
}

#[test]
fn a_rename_accounts_for_the_old_name_but_not_for_a_new_type() {
    let rule =
        format!("{HEADER}[[rules]]\nrule = 'rename'\nolder = 'x'\nnewer = 'y'\nat = ['a.json#']\n");
    let holding =
        |name: &str, kind: &str| json!({"required": [name], "properties": {name: {"type": kind}}});
    let renamed = Hop::of(holding("x", "string"), holding("y", "string"));
    assert_eq!(renamed.generate_with(&rule), Ok(()));
    let one_way = renamed.generate_with(&format!("{rule}direction = 'down'"));
    assert!(one_way.unwrap_err().contains("'a.json#/x member_removed'"));

    let retyped = Hop::of(holding("x", "string"), holding("y", "integer")).generate_with(&rule);
    assert!(
        retyped
            .unwrap_err()
            .contains("'a.json#/y type_changed string -> integer (was a.json#/x)'")
    );
    let misspelt = Hop::of(holding("x", "string"), holding("z", "string")).generate_with(&rule);
    assert!(
        misspelt
            .unwrap_err()
            .contains("7.1.0 has no `a.json#` with `y`, for the rule `rename`")
    );
}

#[test]
fn a_moved_file_is_compared_with_its_older_self() {
    let hop = Hop::new(
        json!({"p/a.json": member(json!({}))}),
        json!({"q/a.json": {"type": "object"}}),
    );
    assert_eq!(hop.unreviewed(), ["p/a.json# schema_removed"]);
    let error = hop
        .generate_with(&format!("{HEADER}[moved]\n'p/' = 'q/'"))
        .unwrap_err();
    assert!(
        error.contains("1 difference") && error.contains("'q/a.json#/x member_removed'"),
        "{error}"
    );
}

/// Nothing that the built-in file of this hop names is in these releases.
#[test]
fn another_patch_lists_the_built_in_rules_that_it_loses_and_can_accept_them() {
    let hop = Hop::between(
        ["3.1.999", "3.2.999"],
        json!({"a.json": member(json!({}))}),
        json!({"a.json": {}}),
    );
    let error = hop.generate().unwrap_err();
    let (lost, others): (Vec<_>, Vec<_>) = entries(&error)
        .into_iter()
        .partition(|entry| entry.contains(" rule_lost "));
    assert_eq!(others, ["a.json#/x member_removed"]);
    for entry in [
        "core/account-ref.json# rule_lost account-key in 3.2",
        "core/targeting.json rule_lost targeting-overlay in 3.1",
    ] {
        assert!(lost.iter().any(|lost| lost == entry), "{lost:?}");
    }
    assert!(!error.contains("stale") && error.contains("update its `reviewed_against`"));
    assert_eq!(hop.generate_with(offered_file(&error)), Ok(()));
}

#[test]
fn accepting_everything_gives_the_same_tables_and_excuses_no_stale_entry_of_ones_own() {
    let hop = narrowed_to(5);
    let error = hop.generate().unwrap_err();
    hop.config().accept_unreviewed().generate().unwrap();
    let accepted = fs::read(hop.path("adcp.rs")).unwrap();
    hop.generate_with(offered_file(&error)).unwrap();
    assert!(accepted == fs::read(hop.path("adcp.rs")).unwrap());

    let stale = hop.write("stale.toml", &format!("{HEADER}[reviewed]\nx = ''"));
    let error = hop
        .config()
        .accept_unreviewed()
        .changes(stale)
        .generate()
        .unwrap_err();
    assert!(
        error.to_string().ends_with("no difference matches 'x'"),
        "{error}"
    );
}

/// Stale entries are reported only for the patches that a file names.
#[test]
fn each_built_in_file_was_reviewed_against_the_committed_patches() {
    let read = |path| fs::read_to_string(path).unwrap();
    let lock: Value = serde_json::from_str(&read(repository("schemas/lock.json"))).unwrap();
    let mut hops = 0;
    for entry in fs::read_dir(repository("codegen/changes")).unwrap() {
        let path = entry.unwrap().path();
        let file: Value = toml::from_str(&read(path.clone())).unwrap();
        if let Some(hop) = file["hop"].as_array() {
            let patches = hop
                .iter()
                .map(|release| lock["releases"][release.as_str().unwrap()]["version"].clone());
            assert_eq!(
                file["reviewed_against"],
                Value::from_iter(patches),
                "{}",
                path.display()
            );
            hops += 1;
        }
    }
    assert!(hops >= 2);
}

#[test]
fn the_committed_releases_pass() {
    let out = tempfile::tempdir().unwrap();
    let mut config = Config::new();
    for release in ["3.0", "3.1", "3.2"] {
        config.release(repository("schemas").join(release));
    }
    // The gate reads every schema, whichever models are chosen.
    config.tools(["list_accounts"]);
    config.out_dir(&out).generate().unwrap();
    assert!(out.path().join("adcp.rs").is_file());
}
