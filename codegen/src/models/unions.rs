//! The variants of a union's enum, and what the runtime tells them apart by.

use serde_json::Value;

use super::conjunction::{Conjunction, UnionId, live_arms};
use super::labels;
use super::lower::Lowerer;
use super::model::{Arm, DeclIndex, Dispatch, Origin, Ty};
use crate::graph::{Graph, SchemaId, Types};
use crate::shape::{Form, Place};

impl Lowerer<'_> {
    /// The arms in the order of their labels, so that reordering the schema changes nothing.
    pub(super) fn arms(
        &mut self,
        all: &Conjunction,
        union: UnionId,
        parent: DeclIndex,
    ) -> Vec<Arm> {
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
            let combined = all.with_arm(graph, union, schema);
            let schemas: Vec<_> = group.iter().map(|(_, schema)| *schema).collect();
            let ty = match combined.types(graph) {
                Types::NONE => continue,
                _ if group.len() > 1 => self.common_type(&schemas),
                Types::OBJECT if combined.principal(graph).is_none() => {
                    let origin = Origin::Arm(parent, label.clone());
                    self.declare_afresh(&combined, origin)
                }
                _ => self.non_null(combined),
            };
            let forms = schemas
                .iter()
                .flat_map(|schema| dispatch(graph, *schema, all.types(graph)))
                .collect();
            arms.push(Arm {
                label,
                ty,
                schema,
                is_unlisted: false,
                forms,
            });
        }
        keep_only_differences(&mut arms);
        arms
    }

    /// Each message that shares a schema has arms of its own, named after it.
    fn declare_afresh(&mut self, all: &Conjunction, origin: Origin) -> Ty {
        let index = self.reserve(origin, all.schemas[0]);
        self.decls[index].kind = self.kind(all, index);
        Ty::Named(index)
    }
}

pub(super) fn dispatch(graph: &Graph, arm: SchemaId, possible: Types) -> Vec<Dispatch> {
    let scalars = graph.types(&[arm]).and(possible).and(Types::SCALAR);
    let scalar = (scalars != Types::NONE).then(|| Dispatch {
        types: scalars,
        ..Dispatch::default()
    });
    let forms = Place::of(arm).forms(graph);
    forms
        .iter()
        .map(|form| of_form(graph, form, possible))
        .chain(scalar)
        .collect()
}

fn of_form(graph: &Graph, form: &Form, possible: Types) -> Dispatch {
    let (members, required) = (form.members(), form.required());
    let lists = members.iter().filter_map(|(name, place)| {
        let values: Vec<Value> = graph.values(&place.firm)?.into_iter().cloned().collect();
        let is_firm = form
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
    Dispatch {
        types: form.types.and(possible),
        tags: tags.cloned().collect(),
        lists,
        required: required.iter().copied().map(String::from).collect(),
        forbidden: form.forbidden().into_iter().map(String::from).collect(),
        own: members.keys().copied().map(String::from).collect(),
        is_closed: form.is_closed(),
    }
}

/// What every arm says tells nothing apart. A list of values that no other arm has a view on would
/// only turn away a value from a later patch.
fn keep_only_differences(arms: &mut [Arm]) {
    let objects = || {
        arms.iter()
            .flat_map(|arm| &arm.forms)
            .filter(|form| form.types.meets(Types::OBJECT))
    };
    let Some(first) = objects().next() else {
        return;
    };
    let shared: Vec<_> = first
        .own
        .iter()
        .filter(|name| objects().all(|form| form.own.contains(name)))
        .cloned()
        .collect();
    let tags: Vec<_> = objects().flat_map(|form| form.tags.clone()).collect();
    let mut shared_lists = first.lists.clone();
    shared_lists.retain(|list| objects().all(|form| form.lists.contains(list)));
    for form in arms.iter_mut().flat_map(|arm| &mut arm.forms) {
        form.own.retain(|name| !shared.contains(name));
        form.tags.retain(|(name, values)| {
            values.len() == 1
                || tags.iter().any(|(other, theirs)| {
                    other == name && !theirs.iter().any(|value| values.contains(value))
                })
        });
        // A required tag decides alone, and lists would only add to the generated code.
        let is_tagged = form
            .tags
            .iter()
            .any(|(name, _)| form.required.contains(name));
        form.lists
            .retain(|list| !is_tagged && !shared_lists.contains(list) && !form.tags.contains(list));
    }
}
