//! Pairs whole documents, and works out what is special about the root of a tool message.

use std::collections::{BTreeMap, BTreeSet};

use super::{Planner, Root, Trim};
use crate::shape::Place;
use crate::tree::{Direction, Tool};

pub(super) const PROTOCOL_ENVELOPE: &str = "core/protocol-envelope.json";

/// What the root of a tool message keeps beyond the members that its target schema declares.
pub(super) struct Envelope<'g> {
    pub is_request: bool,
    /// Members that every message may carry, declared or not.
    pub members: BTreeSet<&'g str>,
    /// Members that a sibling schema of the target declares.
    pub borrowed: BTreeMap<&'g str, Place>,
}

impl<'g> Planner<'_, 'g> {
    pub(super) fn roots(&mut self, trim: &Trim) -> Vec<Root> {
        let (source, target) = (self.source, self.target);
        let are_kept = |source_path: &str, target_path: &str| {
            trim.keeps_document(source.documents[source_path])
                && trim.keeps_document(target.documents[target_path])
        };
        let mut roots = BTreeMap::new();
        for (name, source_tool) in &self.source.manifest.tools {
            let Some(target_tool) = self.target.manifest.tools.get(name) else {
                continue;
            };
            for direction in Direction::ALL {
                if let Some(paths) = source_tool
                    .schema(direction)
                    .zip(target_tool.schema(direction))
                    && are_kept(paths.0, paths.1)
                {
                    let mut envelope = self.envelope(target_tool, direction);
                    // A read needs no key, so a target that has no room for one may go without.
                    if envelope.is_request && !source_tool.mutating && !target_tool.mutating {
                        envelope.members.insert("idempotency_key");
                    }
                    let root = self.root(paths.0, paths.1, Some(&envelope));
                    roots.insert((paths.0.to_owned(), paths.1.to_owned()), root);
                }
            }
        }
        for source_path in self.source.documents.keys() {
            if let Some(target_path) = self.hop.target_path(self.way, source_path)
                && are_kept(source_path, &target_path)
            {
                let paths = (source_path.clone(), target_path);
                roots
                    .entry(paths)
                    .or_insert_with_key(|(source, target)| self.root(source, target, None));
            }
        }
        roots.into_values().collect()
    }

    fn root(
        &mut self,
        source_path: &str,
        target_path: &str,
        envelope: Option<&Envelope<'g>>,
    ) -> Root {
        let source = Place::of(self.source.documents[source_path]);
        let target = Place::of(self.target.documents[target_path]);
        Root {
            source_path: source_path.to_owned(),
            target_path: target_path.to_owned(),
            pair: match envelope {
                Some(envelope) => self.message_pair(&source, &target, envelope),
                None => self.pair(source, target),
            },
        }
    }

    fn envelope(&self, target_tool: &Tool, direction: Direction) -> Envelope<'g> {
        let shared = self
            .hop
            .older
            .documents
            .get(PROTOCOL_ENVELOPE)
            .map(|id| self.graph[*id].properties.keys());
        // The envelope's schema calls the message's own members `payload`.
        let members = shared
            .into_iter()
            .flatten()
            .map(String::as_str)
            .filter(|name| *name != "payload");

        let alternatives = |path: Option<&str>| {
            let root = path.and_then(|path| self.target.documents.get(path));
            root.map(|root| Place::of(*root).alternatives(self.graph))
                .unwrap_or_default()
        };
        let path = target_tool.schema(direction);
        let sibling = self
            .hop
            .changes
            .iter()
            .find_map(|file| file.also_declared_by.get(path?));
        let mut lenders = alternatives(sibling.map(String::as_str));
        if let Direction::Async(status) = direction {
            lenders.extend(
                alternatives(target_tool.schema(Direction::Response))
                    .into_iter()
                    .filter(|arm| {
                        let values = arm
                            .members()
                            .get("status")
                            .and_then(|place| self.graph.values(&place.firm));
                        values.is_some_and(|values| values == [status])
                    }),
            );
        }
        Envelope {
            is_request: direction == Direction::Request,
            members: members.collect(),
            borrowed: lenders
                .iter()
                .flat_map(|alternative| alternative.members().clone())
                .collect(),
        }
    }
}
