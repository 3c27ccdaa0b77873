//! An example of each changed meaning, qualifier and binding read. They are data, in `reviewed/`,
//! as the rules are, and model-labelled.
//!
//! A case gives the pointer of its `error`. Or it gives some of its `losses`, where `{}` means that
//! there are none, and what the output `has` and `lacks`.

use std::collections::BTreeSet;
use std::fs;

use adcp::{RELEASES, Release};
use serde_json::Value;

use crate::support::case;
use crate::support::oracle::Kind;

pub struct Example {
    pub kind: Kind<'static>,
    pub source: Release,
    pub target: Release,
    pub json: &'static Value,
}

pub fn examples() -> Vec<Example> {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/reviewed")).unwrap();
    let texts = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
    let texts: String = texts.collect();
    let examples = texts.lines().map(|line| {
        let json: &'static Value = Box::leak(serde_json::from_str(line).unwrap());
        let text = |key: &str| json[key].as_str().unwrap();
        Example {
            kind: match json["schema"].as_str() {
                Some(path) => Kind::Document(path),
                None => Kind::Message(text("tool"), text("direction").parse().unwrap()),
            },
            source: RELEASES.get(text("from")).unwrap(),
            target: RELEASES.get(text("to")).unwrap(),
            json,
        }
    });
    examples.collect()
}

#[test]
fn every_example_holds() {
    let examples = examples();
    assert!(examples.len() > 400);
    for example in examples {
        // The test's output is shown only when it fails, and then its last line names the case.
        println!("{}", example.json["name"]);
        check(&example);
    }
}

fn check(example: &Example) {
    let json = example.json;
    let mut case = case::of(example.kind, example.source, json["payload"].clone());
    if let Some(request) = json.get("request") {
        let request: &str = request.to_string().leak();
        case = case.given(move |conversion| conversion.request(request));
    }
    let outcome = case.to(example.target);
    if let Some(pointer) = json["error"].as_str() {
        return outcome.is_refused_at(pointer);
    }
    let losses = outcome.report().losses();
    for expected in json["losses"].as_object().iter() {
        assert!(!expected.is_empty() || losses.is_empty(), "{losses:?}");
        for (pointer, reason) in *expected {
            let mut found = losses.iter().filter(|loss| loss.pointer == *pointer);
            assert!(
                found.any(|loss| loss.reason.as_str() == reason),
                "{losses:?}"
            );
        }
    }
    for (pointer, value) in json["has"].as_object().into_iter().flatten() {
        outcome.has(pointer, value.clone());
    }
    for pointer in json["lacks"].as_array().into_iter().flatten() {
        outcome.lacks(pointer.as_str().unwrap());
    }
}

#[test]
fn the_manual_lists_every_meaning_and_no_other() {
    let files = [
        include_str!("../../codegen/changes/3.0-3.1.toml"),
        include_str!("../../codegen/changes/3.1-3.2.toml"),
    ];
    let names = |text: &'static str, before: &str, after: char| -> BTreeSet<&str> {
        let lines = text.lines().filter_map(|line| line.strip_prefix(before));
        lines
            .map(|line| line.split(after).next().unwrap())
            .collect()
    };
    let sections = include_str!("../../docs/meanings.md")
        .split("\n## ")
        .skip(1);
    let listed: Vec<_> = sections.map(|text| names(text, "| `", '`')).collect();
    assert_eq!(listed, files.map(|text| names(text, "name = \"", '"')));
}
