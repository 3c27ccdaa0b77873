//! A reader can look up any rule that a report names, and meets no bare code anywhere else.

use std::fs;

use crate::page::{manual, root};

struct Row {
    names: Vec<String>,
    code: String,
}

/// The rows of the tables of rules in `docs/conversion.md`.
fn rows() -> Vec<Row> {
    let text = fs::read_to_string(root().join("docs/conversion.md")).unwrap();
    let tables = text.split("| Rule | Code |").skip(1);
    let lines = tables.flat_map(|table| table.lines().skip(2).take_while(|it| !it.is_empty()));
    let rows = lines.map(|line| {
        let cells = Vec::from_iter(line.split('|').map(str::trim));
        let names = cells[1].split(", ").map(|name| name.replace('`', ""));
        Row {
            names: names.collect(),
            code: cells[2].to_owned(),
        }
    });
    rows.collect()
}

/// The variant and the label of each rule in the runtime's `rules!`.
fn labels() -> Vec<(String, String)> {
    let source = fs::read_to_string(root().join("runtime/src/rules/mod.rs")).unwrap();
    let (_, list) = source.split_once("\nrules! {").unwrap();
    let lines = list.lines().take_while(|line| *line != "}");
    let entries = lines.filter_map(|line| {
        let (variant, rest) = line.trim().split_once(": \"")?;
        Some((variant.to_owned(), rest.split_once('"')?.0.to_owned()))
    });
    entries.collect()
}

#[test]
fn every_rule_has_a_row_with_what_a_report_calls_it() {
    let (rows, mut labels) = (rows(), labels());
    // Neither label reaches a report: one rule rewrites nothing, and a meaning has its own name.
    labels.retain(|(variant, _)| variant != "AccountKey" && variant != "Meaning");
    assert!(labels.len() > 40);
    for (variant, label) in labels {
        let is_it = |name: &String| name.replace('-', "").eq_ignore_ascii_case(&variant);
        let row = rows.iter().find(|row| row.names.iter().any(is_it));
        let row = row.unwrap_or_else(|| panic!("docs/conversion.md has no row for {variant}"));
        let is_found = row.code == label || (row.code.is_empty() && row.names.contains(&label));
        assert!(is_found, "the row for {variant} does not give {label}");
    }
}

#[test]
fn each_code_is_given_once() {
    let manual = manual();
    for Row { names, code } in rows().iter().filter(|row| !row.code.is_empty()) {
        let mut places = Vec::new();
        for (path, page) in &manual {
            let words = page.prose.split(|it: char| !it.is_alphanumeric());
            places.extend(words.filter(|word| word == code).map(|_| path));
        }
        assert_eq!(places.len(), 1, "write {names:?} for {code} in {places:?}");
    }
}
