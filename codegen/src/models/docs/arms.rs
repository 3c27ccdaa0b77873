//! What selects an arm of a union, in words.

use super::contents::{constraints, json_types};
use super::markdown::{code, literal, sentence, series};
use crate::graph::{Graph, Types};
use crate::models::model::{Arm, ArmTest, Decl, Kind};

pub(super) fn selection(graph: &Graph, union: &Decl, arm: &Arm) -> Vec<String> {
    let arms = match &union.kind {
        Kind::Union(arms) => &arms[..],
        _ => &[],
    };
    let tests = arms.iter().flat_map(|arm| &arm.tests);
    let objects: Vec<_> = tests
        .filter(|test| test.types.meets(Types::OBJECT))
        .collect();
    let mut phrases = Vec::new();
    for phrase in arm.tests.iter().map(|test| phrase(test, &objects)) {
        if !phrases.contains(&phrase) {
            phrases.push(phrase);
        }
    }
    if phrases.is_empty() {
        phrases.push(json_types(graph.types(&[arm.schema])));
    }
    let mut facts = vec![sentence(&phrases.join("; or "))];
    // Several scalar schemas may share the variant, and then no one of them limits it.
    if arm.tests.len() == 1 {
        facts.extend(constraints(graph, &[arm.schema]));
    }
    facts.extend(
        arm.is_unlisted
            .then(|| "The task is not done yet.".to_owned()),
    );
    facts
}

/// `objects` are the tests of every arm that may be an object.
fn phrase(test: &ArmTest, objects: &[&ArmTest]) -> String {
    if !test.types.meets(Types::OBJECT) {
        return json_types(test.types);
    }
    let tags = test.tags.iter().map(|(name, values)| {
        let values = series(values.iter().map(literal), "or");
        let presence = if test.required.contains(name) {
            ""
        } else {
            ", if present,"
        };
        format!("{}{presence} is {values}", code(name))
    });
    let mut clauses = Vec::new();
    clauses.extend((!test.tags.is_empty()).then(|| format!("whose {}", series(tags, "and whose"))));

    // Another arm may have the same tags, and then the members decide.
    let is_told_by_tag = |other: &&ArmTest| {
        let mut tags = test.tags.iter();
        tags.any(|(name, values)| {
            let mut theirs = other.tags.iter().filter(|(other, _)| other == name);
            test.required.contains(name)
                && theirs.any(|(_, theirs)| !theirs.iter().any(|value| values.contains(value)))
        })
    };
    let mut others = objects.iter().filter(|other| !std::ptr::eq(**other, test));
    if !others.all(is_told_by_tag) {
        let is_telling = |name: &&String| {
            test.tags.iter().all(|(tag, _)| tag != *name)
                && !objects.iter().all(|other| other.required.contains(name))
        };
        let names = |names: Vec<&String>, word| series(names.into_iter().map(|it| code(it)), word);
        let required = names(test.required.iter().filter(is_telling).collect(), "and");
        let forbidden = names(test.forbidden.iter().collect(), "or");
        clauses.extend((!required.is_empty()).then(|| format!("with {required}")));
        clauses.extend((!forbidden.is_empty()).then(|| format!("with no {forbidden}")));
        if clauses.is_empty() && !test.own.is_empty() {
            let own = names(test.own.iter().collect(), "or");
            clauses.push(format!("that may have {own}"));
        }
    }
    let object = format!("an object {}", clauses.join(", "));
    object.trim_end().to_owned()
}
