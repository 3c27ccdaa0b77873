//! Changed descriptions and additions: who is stopped by them, and what is shown.

use std::process::Command;

use serde_json::{Value, json};

use crate::{Hop, member};

const FORMAT_1: &str = "format = 1\nhop = ['7.0', '7.1']\n";
const FORMAT_2: &str = "format = 2\nhop = ['7.0', '7.1']\n";
const WORKSPACE: &str = "[package]\nname = 'x'\n[features]\n[dependencies]\n[workspace]\nmembers = []\npackage.version = '0.1.0'\n";

fn described(older: &str, newer: &str) -> Hop {
    let [older, newer] = [older, newer].map(|text| member(json!({"description": text})));
    Hop::of(older, newer)
}

fn cents() -> Hop {
    described("The price in whole euros.", "The price in cents.")
}

impl Hop {
    /// Runs the command in the folder that holds `older/` and `newer/`. Returns all that it says.
    fn command(&self, arguments: &[&str]) -> Result<String, String> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_adcp-codegen"));
        let output = command.args(arguments).current_dir(self.path("")).output();
        let output = output.unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        if output.status.success() {
            Ok(text)
        } else {
            Err(text)
        }
    }

    fn import_and_generate(&self) -> Result<String, String> {
        self.write("Cargo.toml", WORKSPACE);
        for side in ["older", "newer"] {
            self.command(&["import", side]).unwrap();
        }
        self.command(&["generate"])
    }

    /// The keys that a file of format 2 is asked for.
    fn asked(&self) -> Vec<String> {
        let error = self.generate_with(FORMAT_2).err().unwrap_or_default();
        let keys = error
            .lines()
            .filter_map(|line| line.strip_suffix(" = \"\""));
        keys.map(|key| key.trim_matches('\'').to_owned()).collect()
    }
}

#[test]
fn one_changed_description_stops_generate_and_both_texts_are_shown() {
    let hop = cents();
    let error = hop.import_and_generate().unwrap_err();
    assert!(
        error.contains("'a.json#/x description ") && error.contains("adcp-codegen review"),
        "{error}"
    );
    assert!(!hop.path("generated").exists());

    let error = hop.generate_with(FORMAT_2).unwrap_err();
    assert!(
        error.contains("# was: The price in whole euros.\n# now: The price in cents.\n"),
        "{error}"
    );
    let word_diff = "The price in [-whole euros.-] {+cents.+}";
    assert!((hop.command(&["review", "older", "newer"]).unwrap()).contains(word_diff));
    assert!(hop.diff(&[]).contains(word_diff));
    let reworded = &hop.report()["reworded"][0];
    assert_eq!(
        [&reworded["old"], &reworded["new"]],
        ["The price in whole euros.", "The price in cents."]
    );
}

#[test]
fn an_imported_tree_keeps_enough_to_ask_for_the_same_verdict() {
    let hop = cents();
    let error = hop.import_and_generate().unwrap_err();
    assert!(error.contains(&hop.asked()[0]) && !error.contains("euros"));
}

#[test]
fn a_build_script_is_stopped_only_if_its_own_file_asks_for_that() {
    assert_eq!(cents().generate(), Ok(()));
    assert_eq!(cents().generate_with(FORMAT_1), Ok(()));
    let other_patches = format!("{FORMAT_2}reviewed_against = ['7.0.4', '7.1.0']");
    assert_eq!(cents().generate_with(&other_patches), Ok(()));
}

#[test]
fn a_tree_that_was_imported_without_digests_is_not_compared() {
    let hop = Hop::of(
        member(json!({})),
        member(json!({"description": "A price."})),
    );
    assert_eq!(hop.asked(), [""; 0]);
    let said = hop.import_and_generate().unwrap();
    assert!(said.contains("only one release has descriptions"), "{said}");
}

#[test]
fn a_verdict_passes_until_either_text_changes_again() {
    let verdict = |text: &str| {
        format!(
            "{FORMAT_2}[descriptions]\n'{}' = '{text}'",
            cents().asked()[0]
        )
    };
    assert_eq!(cents().generate_with(&verdict("wording")), Ok(()));

    let error = cents().generate_with(&verdict("to-cents")).unwrap_err();
    assert!(error.contains("neither \"wording\" nor a rule"), "{error}");
    let rule = "\n[[meanings]]\nname = 'to-cents'\nwhy = 'units'\nat = ['a.json#']\npath = 'x'\neffect = 'bind'";
    assert_eq!(cents().generate_with(&(verdict("to-cents") + rule)), Ok(()));

    let later = described("The price in whole euros.", "The price in mills.");
    let error = later.generate_with(&verdict("wording")).unwrap_err();
    assert!(
        error.contains("no changed description matches") && error.contains("mills"),
        "{error}"
    );
}

#[test]
fn defaults_enum_values_and_types_that_moved_are_compared_and_reflowing_is_not() {
    let what = |older: Value, newer: Value| -> Vec<String> {
        let keys = Hop::new(older, newer).asked().into_iter();
        keys.map(|key| key.rsplit_once(' ').unwrap().0.to_owned())
            .collect()
    };
    let only = |schema| json!({"a.json": member(schema)});
    assert_eq!(
        what(only(json!({"default": 1})), only(json!({"default": 2}))),
        ["a.json#/x default"]
    );
    let listed = |text| only(json!({"enum": ["on"], "enumDescriptions": {"on": text}}));
    assert_eq!(
        what(listed("Serving."), listed("Allowed to serve.")),
        ["a.json#/x value \"on\""]
    );
    let moved = json!({
        "a.json": member(json!({"$ref": "b.json"})),
        "b.json": member(json!({"description": "Gross."})),
    });
    assert_eq!(
        what(only(member(json!({"description": "Net."}))), moved),
        ["b.json#/x description"]
    );
    assert_eq!(described("A  price.", "A\nprice. ").asked(), [""; 0]);
}

#[test]
fn an_addition_is_listed_and_needs_a_verdict_for_each_kind_of_message() {
    let hop = Hop::new(
        json!({"act-request.json": member(json!({})), "a.json": member(json!({"enum": [1]}))}),
        json!({
            "act-request.json": {"type": "object", "properties": {"x": {}, "cap": {}}},
            "a.json": member(json!({"enum": [1, 2]})),
        }),
    );
    let said = hop.import_and_generate().unwrap();
    assert!(
        said.contains("a.json#/x has no verdict, and is taken as informative"),
        "{said}"
    );
    let error = hop.generate_with(FORMAT_2).unwrap_err();
    assert!(
        error.contains("[classes]\n'act-request.json#/cap' = \"\"\n")
            && error.contains("[response_classes]\n'a.json#/x' = \"\"\n"),
        "{error}"
    );
}

#[test]
fn a_meaning_that_is_wrong_is_refused_by_name() {
    let meaning = "[[meanings]]\nname = 'm'\nwhy = 'w'\nat = ['a.json#']\n";
    for (rest, cause) in [
        ("effect = 'rewrite'", "`m` needs `copy`"),
        ("effect = 'bind'\nremove = ['x']", "`m` has edits"),
        ("effect = 'keep'", "`m` needs the name of one member"),
        ("effect = 'bind'\npath = 'y'", "with `y`, for the rule `m`"),
        ("effect = 'bind'\nwhen = { requierd = [] }", "`requierd`"),
        ("effect = 'bind'\nvalue = { '$ref' = 'a.json' }", "`$ref`"),
    ] {
        let hop = Hop::of(member(json!({})), member(json!({})));
        let error = hop.generate_with(&format!("{FORMAT_2}{meaning}{rest}"));
        assert!(error.as_ref().unwrap_err().contains(cause), "{error:?}");
    }
}

#[test]
fn a_hostile_description_stays_text() {
    let hop = described("Plain.", "``\u{1b}[2J\u{202e}\n'a' = \"wording\"");
    let texts = [
        hop.generate_with(FORMAT_2).unwrap_err(),
        hop.command(&["review", "older", "newer"]).unwrap(),
        hop.diff(&[]),
        hop.diff(&["--json"]),
    ];
    for text in texts {
        assert!(!text.contains(['\u{1b}', '\u{202e}']) && !text.contains("\n'a'"));
    }
}
