//! The variants of a union's enum, and what the runtime tells them apart by.

use serde_json::Value;

use super::labels;
use super::lower::Lowerer;
use super::model::{Arm, ArmTest, DeclIndex, Origin, Ty};
use super::principal::principal;
use super::splitting::value_types;
use crate::graph::{Graph, SchemaId, Types, Union};
use crate::shape::{Alternative, Place, live_arms};

impl Lowerer<'_> {
    /// The arms in the order of their labels, so that reordering the schema changes nothing.
    pub(super) fn arms(&mut self, all: &Alternative, union: &Union, parent: DeclIndex) -> Vec<Arm> {
        let graph = self.graph;
        let schemas = live_arms(graph, union);
        let mut labelled: Vec<_> = labels::of_arms(graph, &schemas)
            .into_iter()
            .zip(schemas)
            .collect();
        labelled.sort();

        let mut arms = Vec::new();
        // Scalar arms of one type share a label, and so a variant.
        for group in labelled.chunk_by(|left, right| left.0 == right.0) {
            let (label, schema) = group[0].clone();
            let combined = all.with_arm(union, schema);
            let schemas: Vec<_> = group.iter().map(|(_, schema)| *schema).collect();
            let ty = match value_types(&combined) {
                Types::NONE => continue,
                _ if group.len() > 1 => self.common_type(&schemas),
                Types::OBJECT if principal(&combined).is_none() => {
                    let origin = Origin::Arm(parent, label.clone());
                    self.declare_afresh(&combined, origin)
                }
                _ => self.non_null(&combined),
            };
            let tests = schemas
                .iter()
                .flat_map(|schema| arm_tests(graph, *schema, value_types(all)))
                .collect();
            arms.push(Arm {
                label,
                ty,
                schema,
                is_unlisted: false,
                tests,
            });
        }
        keep_only_differences(&mut arms);
        arms
    }

    /// Each message that shares a schema has arms of its own, named after it.
    fn declare_afresh(&mut self, all: &Alternative, origin: Origin) -> Ty {
        let index = self.reserve(origin, all.firm_ids()[0]);
        self.decls[index].kind = self.kind(all, index);
        Ty::Named(index)
    }
}

pub(super) fn arm_tests(graph: &Graph, arm: SchemaId, possible: Types) -> Vec<ArmTest> {
    let scalars = graph.types(&[arm]).and(possible).and(Types::SCALAR);
    let scalar = (scalars != Types::NONE).then(|| ArmTest {
        types: scalars,
        ..ArmTest::default()
    });
    let alternatives = Place::of(arm).alternatives(graph);
    alternatives
        .iter()
        .map(|alternative| test_of(graph, alternative, possible))
        .chain(scalar)
        .collect()
}

fn test_of(graph: &Graph, alternative: &Alternative, possible: Types) -> ArmTest {
    let (members, required) = (alternative.members(), alternative.required());
    let lists = members.iter().filter_map(|(name, place)| {
        let values: Vec<Value> = graph.values(&place.firm)?.into_iter().cloned().collect();
        let is_firm = alternative
            .firm()
            .any(|schema| schema.properties.contains_key(*name));
        (is_firm
            && values
                .iter()
                .all(|value| value.is_string() || value.is_boolean()))
        .then(|| ((*name).to_owned(), values))
    });
    let lists: Vec<_> = lists.collect();
    let tags = lists
        .iter()
        .filter(|(name, values)| values.len() == 1 || required.contains(&name.as_str()));
    ArmTest {
        types: alternative.types.and(possible),
        tags: tags.cloned().collect(),
        lists,
        required: required.iter().copied().map(String::from).collect(),
        forbidden: alternative
            .forbidden()
            .into_iter()
            .map(String::from)
            .collect(),
        own: members.keys().copied().map(String::from).collect(),
        is_closed: alternative.is_closed(),
    }
}

/// What every arm says tells nothing apart. A list of values that no other arm has a view on would
/// only turn away a value from a later patch.
fn keep_only_differences(arms: &mut [Arm]) {
    let objects = || {
        arms.iter()
            .flat_map(|arm| &arm.tests)
            .filter(|test| test.types.meets(Types::OBJECT))
    };
    let Some(first) = objects().next() else {
        return;
    };
    let shared: Vec<_> = first
        .own
        .iter()
        .filter(|name| objects().all(|test| test.own.contains(name)))
        .cloned()
        .collect();
    let tags: Vec<_> = objects().flat_map(|test| test.tags.clone()).collect();
    let mut shared_lists = first.lists.clone();
    shared_lists.retain(|list| objects().all(|test| test.lists.contains(list)));
    for test in arms.iter_mut().flat_map(|arm| &mut arm.tests) {
        test.own.retain(|name| !shared.contains(name));
        test.tags.retain(|(name, values)| {
            values.len() == 1
                || tags.iter().any(|(other, theirs)| {
                    other == name && !theirs.iter().any(|value| values.contains(value))
                })
        });
        // A required tag decides alone, and lists would only add to the generated code.
        let is_tagged = test
            .tags
            .iter()
            .any(|(name, _)| test.required.contains(name));
        test.lists
            .retain(|list| !is_tagged && !shared_lists.contains(list) && !test.tags.contains(list));
    }
}
