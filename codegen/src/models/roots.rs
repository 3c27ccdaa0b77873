//! Lowers a release: each tool's messages, then each schema file.

use std::collections::BTreeSet;

use serde_json::Value;

use super::lower::Lowerer;
use super::model::{Arm, ArmTest, Decl, DeclIndex, Kind, Origin, Presence, Ty};
use super::{idents, unions};
use crate::base::{Error, Result};
use crate::graph::messages::{self, Message};
use crate::graph::{Graph, Release, SchemaId, Types};
use crate::shape::Alternative;
use crate::tree::Direction;

/// With `tools`, only what their messages reach.
pub(super) fn lower(
    graph: &Graph,
    release: &Release,
    tools: Option<&BTreeSet<String>>,
) -> Result<Vec<Decl>> {
    let mut lowerer = Lowerer::new(graph);
    let messages = messages::of(release, tools);
    let root = |message: &Message| release.documents[message.path];

    // A file that is one message alone is that message's type, wherever else it is referred to.
    let mut declared = Vec::new();
    for message in &messages {
        let index = lowerer.reserve(Origin::Message(message.type_name()), root(message));
        let all = Alternative::non_null(graph, &[root(message)]);
        if release
            .manifest
            .schema_paths()
            .filter(|path| *path == message.path)
            .count()
            == 1
        {
            lowerer.known.insert(all.key(), index);
        }
        declared.push((index, all));
    }
    for (message, (index, all)) in messages.iter().zip(&declared) {
        lowerer.decls[*index].kind = lowerer.kind(all, *index);
        if message.direction == Direction::Response {
            for variant in messages.iter().filter(|other| other.tool == message.tool) {
                if let Direction::Async(status) = variant.direction {
                    lowerer.admit_variant(*index, status, root(variant));
                }
            }
        }
    }

    for &root in release.documents.values().filter(|_| tools.is_none()) {
        if lowerer.is_message(root) {
            continue;
        }
        let ty = lowerer.ty(&[root]);
        if !matches!(ty, Ty::Named(index) if lowerer.decls[index].schema == root) {
            let alias = lowerer.reserve(Origin::Places(vec![root]), root);
            lowerer.decls[alias].kind = Kind::Alias(ty);
        }
    }
    match lowerer.contradiction {
        Some((id, cause)) => Err(Error::new(
            format!("{} {}", release.version, graph[id].pointer),
            format!("no value can be valid here: {cause}"),
        )),
        None => Ok(lowerer.decls),
    }
}

impl Lowerer<'_> {
    fn is_message(&self, root: SchemaId) -> bool {
        let index = self
            .known
            .get(&Alternative::non_null(self.graph, &[root]).key());
        index.is_some_and(|index| matches!(self.decls[*index].origin, Origin::Message(_)))
    }

    /// A seller may answer with an async variant wherever a response is due, so the response's
    /// type must hold one even where its schema lists no such arm.
    fn admit_variant(&mut self, response: DeclIndex, status: &str, schema: SchemaId) {
        let tag = ("status".to_owned(), vec![Value::from(status)]);
        let label = idents::variant(status);
        let arms = match &mut self.decls[response].kind {
            Kind::Union(arms) => arms,
            Kind::Struct(structure) => {
                let beside_status = structure
                    .fields
                    .iter_mut()
                    .filter(|field| field.key != "status");
                beside_status
                    .for_each(|field| field.presence = field.presence.max(Presence::Optional));
                let forbidden = Alternative::non_null(self.graph, &[schema]).forbidden();
                for field in &mut structure.fields {
                    field.is_forbidden &= forbidden.contains(&*field.key);
                }
                structure.async_statuses.push(status.to_owned());
                return structure.fields.sort_by_key(|field| field.presence);
            }
            _ => return,
        };
        let is_listed = |arm: &&Arm| {
            arm.label == label || arm.tests.iter().any(|test| test.tags.contains(&tag))
        };
        if let Some(arm) = arms.iter().find(is_listed) {
            if let Ty::Named(index) = arm.ty {
                self.leave_open(index, schema);
            }
            return;
        }

        let mut structure = self.structure(&Alternative::non_null(self.graph, &[schema]));
        structure.fields.retain(|field| field.key != "status");
        structure.constants.retain(|(key, _)| key != "status");
        structure
            .constants
            .push(("status".to_owned(), status.into()));
        let index = self.reserve(Origin::Arm(response, label.clone()), schema);
        self.decls[index].kind = Kind::Struct(structure);

        let tests = unions::arm_tests(self.graph, schema, Types::OBJECT)
            .into_iter()
            .map(|test| {
                let required = test
                    .required
                    .into_iter()
                    .filter(|key| key != "status")
                    .chain(["status".to_owned()]);
                ArmTest {
                    types: test.types,
                    tags: vec![tag.clone()],
                    required: required.collect(),
                    ..ArmTest::default()
                }
            });
        let arm = Arm {
            label,
            ty: Ty::Named(index),
            schema,
            is_unlisted: true,
            tests: tests.collect(),
        };
        if let Kind::Union(arms) = &mut self.decls[response].kind {
            arms.push(arm);
        }
    }

    /// A listed arm has the response's envelope, where the variant's own schema may allow anything.
    fn leave_open(&mut self, arm: DeclIndex, variant: SchemaId) {
        let variant = Alternative::non_null(self.graph, &[variant]);
        let Kind::Struct(structure) = &mut self.decls[arm].kind else {
            return;
        };
        for field in &mut structure.fields {
            let mut schemas = variant.firm();
            if field.presence == Presence::Optional
                && !schemas.any(|schema| schema.properties.contains_key(&field.key))
            {
                field.presence = Presence::Open;
                structure.extra = Ty::Json;
            }
        }
        structure.fields.sort_by_key(|field| field.presence);
    }
}
