//! What an alternative declares, requires and forbids: its members, items and map entries.

use std::collections::{BTreeMap, BTreeSet};

use super::lookahead::declares_more;
use super::{Alternative, Place};
use crate::base::pattern;
use crate::graph::{Graph, Schema, SchemaId};

/// Every declaration of one member.
#[derive(Default)]
pub(crate) struct Declarations {
    pub firm: Vec<SchemaId>,
    /// Those in conditional schemas, apart from `false`.
    pub loose: Vec<SchemaId>,
    /// Whether it is one of [`Alternative::forbidden`].
    pub is_forbidden: bool,
}

impl<'g> Alternative<'g> {
    /// The members that some schema names, whether or not they may be present.
    pub fn declarations(&self) -> BTreeMap<&'g str, Declarations> {
        let graph = self.graph;
        let mut all = BTreeMap::<_, Declarations>::new();
        for (name, id) in self.firm().flat_map(|schema| &schema.properties) {
            all.entry(name.as_str()).or_default().firm.push(*id);
        }
        for (name, id) in self.loose.iter().flat_map(|id| &graph[*id].properties) {
            if !graph.is_never(*id) {
                all.entry(name.as_str()).or_default().loose.push(*id);
            }
        }
        for name in self.forbidden() {
            all.entry(name)
                .and_modify(|member| member.is_forbidden = true);
        }
        all
    }

    /// The members that are declared and not forbidden.
    pub fn members(&self) -> &BTreeMap<&'g str, Place> {
        self.members.get_or_init(|| {
            let declared = self.declarations().into_iter();
            declared
                .filter(|(_, member)| !member.is_forbidden)
                .filter_map(|(name, member)| Some((name, self.place(member.firm, member.loose)?)))
                .collect()
        })
    }

    pub fn items(&self) -> Option<Place> {
        self.child(|schema| schema.items)
    }

    /// The values of a map: by key pattern, then under `None` for any other key.
    pub fn entries(&self) -> Vec<(Option<&'g str>, Place)> {
        let patterns = self
            .schemas()
            .flat_map(|id| &self.graph[id].pattern_properties);
        let patterns: BTreeSet<_> = patterns.map(|(pattern, _)| pattern.as_str()).collect();
        let keyed = patterns.into_iter().filter_map(|pattern| {
            let place = self.child(|schema| {
                schema
                    .pattern_properties
                    .iter()
                    .find(|(known, _)| known == pattern)
                    .map(|(_, id)| *id)
            });
            Some((Some(pattern), place?))
        });
        let other = self.child(|schema| map_value(self.graph, schema));
        keyed.chain(other.map(|place| (None, place))).collect()
    }

    /// The map value that an undeclared name would be.
    pub fn entry(&self, name: &str) -> Option<Place> {
        let mut entries = self.entries().into_iter();
        entries
            .find(|(key, _)| key.is_none_or(|key| pattern::is_match(key, name)))
            .map(|(_, place)| place)
    }

    pub fn key_schemas(&self) -> Vec<SchemaId> {
        self.firm()
            .filter_map(|schema| schema.property_names)
            .collect()
    }

    pub fn required(&self) -> BTreeSet<&'g str> {
        self.firm()
            .flat_map(|schema| &schema.required)
            .map(String::as_str)
            .collect()
    }

    /// Members that may never be present.
    pub fn forbidden(&self) -> BTreeSet<&'g str> {
        let graph = self.graph;
        let properties = self.firm().flat_map(|schema| &schema.properties);
        let never = properties
            .filter(|(_, id)| graph.is_never(**id))
            .map(|(name, _)| name);
        let negated = self.firm().filter_map(|schema| schema.not).flat_map(|not| {
            match &graph[not].unions[..] {
                [union] if !union.is_exclusive && graph[not].required.is_empty() => {
                    union.arms.clone()
                }
                _ => vec![not],
            }
        });
        let absent = negated.filter_map(|id| match &graph[id].required[..] {
            [name] if graph[id].children().next().is_none() => Some(name),
            _ => None,
        });
        never.chain(absent).map(String::as_str).collect()
    }

    pub fn is_closed(&self) -> bool {
        self.firm().any(|schema| self.closes(schema))
    }

    /// Whether one schema allows no member that it does not declare.
    pub fn closes(&self, schema: &Schema) -> bool {
        schema
            .additional_properties
            .is_some_and(|id| self.graph.is_never(id))
    }

    /// Whether a member of this name can be present, declared or not.
    pub fn allows(&self, name: &str) -> bool {
        let names = |schema: &Schema| {
            schema.properties.contains_key(name)
                || schema
                    .pattern_properties
                    .iter()
                    .any(|(key, _)| pattern::is_match(key, name))
        };
        !self.forbidden().contains(name)
            && self
                .firm()
                .all(|schema| !self.closes(schema) || names(schema))
    }

    fn child(&self, select: impl Fn(&Schema) -> Option<SchemaId>) -> Option<Place> {
        let graph = self.graph;
        let children = |ids: &[SchemaId]| -> Vec<_> {
            ids.iter()
                .filter_map(|id| select(&graph[*id]))
                .filter(|id| !graph.is_never(*id))
                .collect()
        };
        self.place(children(&self.firm), children(&self.loose))
    }

    /// A conditional declaration counts beside a firm one only if it adds members.
    fn place(&self, firm: Vec<SchemaId>, mut loose: Vec<SchemaId>) -> Option<Place> {
        match (&firm[..], &loose[..]) {
            ([], []) => None,
            // The only declaration describes the member whenever it is declared at all.
            ([], [only]) => Some(Place::of(*only)),
            ([], _) | (_, []) => Some(Place { firm, loose }),
            _ => {
                let known = self.graph.possibilities(&firm);
                loose.retain(|id| declares_more(self.graph, *id, &known));
                Some(Place { firm, loose })
            }
        }
    }
}

/// `additionalProperties`, when it is neither `true` nor `false`.
pub(crate) fn map_value(graph: &Graph, schema: &Schema) -> Option<SchemaId> {
    schema
        .additional_properties
        .filter(|id| !graph[*id].is_always() && !graph.is_never(*id))
}
