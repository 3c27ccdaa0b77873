//! Where each schema is written: inside which other, in which union arm, and in which file.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use super::text;
use crate::changes::Way;
use crate::graph::{Graph, SchemaId, Union};
use crate::matching::Matcher;
use crate::shape::Place;

pub(super) struct Outline<'g> {
    pub graph: &'g Graph,
    /// The schema that each one is written in. A file's root and a definition have none.
    parents: Vec<Option<SchemaId>>,
    /// The newer path of each older file that has moved.
    moved: HashMap<String, &'g str>,
}

impl<'g> Outline<'g> {
    pub fn new(matcher: &Matcher<'g>) -> Self {
        let graph = matcher.graph;
        let mut parents = vec![None; graph.ids().count()];
        for id in graph.ids() {
            let schema = &graph[id];
            for child in schema.children() {
                // The graph keeps a `$ref` as an `allOf` of one, which leads to another address.
                let is_reference = schema.all_of == [child]
                    && (child < id || graph[child].address != schema.address);
                if !is_reference {
                    parents[child.index()] = Some(id);
                }
            }
        }
        let newer = &matcher.source.documents;
        let moved = newer.keys().filter_map(|path| {
            let older = matcher.hop.target_path(Way::Down, path)?;
            (!newer.contains_key(&older)).then_some((older, path.as_str()))
        });
        Self {
            graph,
            parents,
            moved: moved.collect(),
        }
    }

    pub fn parent(&self, id: SchemaId) -> Option<SchemaId> {
        self.parents[id.index()]
    }

    /// The address of a schema, under the newer name of its file.
    pub fn address(&self, id: SchemaId) -> Cow<'g, str> {
        let schema = &self.graph[id];
        if self.moved.is_empty() {
            return Cow::Borrowed(&schema.address);
        }
        match self.moved.get(schema.file()) {
            Some(path) => schema.address.replacen(schema.file(), path, 1).into(),
            None => Cow::Borrowed(&schema.address),
        }
    }

    /// What a schema refers to, if it is a `$ref`.
    pub fn referent(&self, id: SchemaId) -> Option<SchemaId> {
        match self.graph[id].all_of[..] {
            [target] if self.parent(target) != Some(id) => Some(target),
            _ => None,
        }
    }

    /// The two sides of a type, when both places only refer to it.
    pub fn shared_referent(&self, newer: &Place, older: &Place) -> Option<(SchemaId, SchemaId)> {
        let referent = |place: &Place| match (&place.firm[..], &place.loose[..]) {
            ([only], []) => self.referent(*only),
            _ => None,
        };
        let (newer, older) = (referent(newer)?, referent(older)?);
        (self.address(newer) == self.address(older)).then_some((newer, older))
    }

    pub fn union_of(&self, arm: SchemaId) -> Option<&'g Union> {
        let unions = &self.graph[self.parent(arm)?].unions;
        unions.iter().find(|union| union.arms.contains(&arm))
    }

    /// Names the arms that a schema is written in, outermost first.
    pub fn enclosing_arms(&self, id: SchemaId) -> Option<String> {
        let lineage = std::iter::successors(Some(id), |id| self.parent(*id));
        let arms = lineage.filter(|id| self.union_of(*id).is_some());
        let mut labels: Vec<_> = arms.map(|arm| self.arm_label(arm)).collect();
        labels.reverse();
        (!labels.is_empty()).then(|| labels.join(" / "))
    }

    /// Names an arm by what it says, never by its position.
    pub fn arm_label(&self, arm: SchemaId) -> String {
        let graph = self.graph;
        let conjuncts = graph.conjuncts(&[arm]);
        let schemas = || conjuncts.iter().map(|id| &graph[*id]);
        let required: BTreeSet<_> = schemas().flat_map(|schema| &schema.required).collect();
        let members = schemas().flat_map(|schema| &schema.properties);
        let constants = members.filter_map(|(name, id)| match graph.values(&[*id])?[..] {
            [value] => Some((
                required.contains(name),
                format!("{} = {value}", text::word(name)),
            )),
            _ => None,
        });
        let (tags, optional): (Vec<_>, Vec<_>) =
            constants.partition(|(is_required, _)| *is_required);
        let constants = if tags.is_empty() { optional } else { tags };
        if let Some(target) = self.referent(arm) {
            self.address(target).into_owned()
        } else if !constants.is_empty() {
            text::list(constants.into_iter().map(|(_, constant)| constant))
        } else if !required.is_empty() {
            format!(
                "with {}",
                text::list(required.into_iter().map(|name| text::word(name)))
            )
        } else {
            graph.types(&[arm]).to_string()
        }
    }
}
