//! What a set of schemas says about a value, looking through references and combinators.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Graph, Schema, SchemaId, Types};

/// A member whose text tells the arms of a union apart.
pub(crate) struct Tag<'a> {
    pub member: &'a str,
    /// The texts that each arm allows.
    pub arms: Vec<BTreeSet<&'a str>>,
}

impl Tag<'_> {
    fn distinct_texts(&self) -> usize {
        self.arms.iter().flatten().collect::<BTreeSet<_>>().len()
    }

    fn total_texts(&self) -> usize {
        self.arms.iter().map(BTreeSet::len).sum()
    }

    /// Whether no text is allowed by two arms.
    pub fn is_decisive(&self) -> bool {
        self.distinct_texts() == self.total_texts()
    }
}

impl Graph {
    /// The schemas and all that they include through `allOf` and `$ref`, outermost first.
    pub fn conjuncts(&self, roots: &[SchemaId]) -> Vec<SchemaId> {
        self.closure(roots, |schema| schema.all_of.clone())
    }

    /// As [`Self::conjuncts`], with every union arm and conditional branch too.
    pub fn possibilities(&self, roots: &[SchemaId]) -> Vec<SchemaId> {
        self.closure(roots, |schema| {
            let arms = schema.unions.iter().flat_map(|union| &union.arms);
            schema
                .all_of
                .iter()
                .chain(arms)
                .copied()
                .chain(schema.branches())
                .collect()
        })
    }

    fn closure(
        &self,
        roots: &[SchemaId],
        next: impl Fn(&Schema) -> Vec<SchemaId>,
    ) -> Vec<SchemaId> {
        let mut found = Vec::new();
        let mut pending: Vec<_> = roots.iter().rev().copied().collect();
        while let Some(id) = pending.pop() {
            if !found.contains(&id) {
                found.push(id);
                pending.extend(next(&self[id]).into_iter().rev());
            }
        }
        found
    }

    /// Whether this is the schema `false`.
    pub fn is_never(&self, id: SchemaId) -> bool {
        self[id].types == Types::NONE
    }

    /// Every value that all of the schemas allow, when they list them.
    pub fn values(&self, roots: &[SchemaId]) -> Option<Vec<&Value>> {
        let mut allowed: Option<Vec<&Value>> = None;
        for id in self.conjuncts(roots) {
            let own = self[id]
                .values
                .as_ref()
                .map(|values| values.iter().collect());
            let unions = self[id].unions.iter().map(|union| {
                let arms = union.arms.iter().map(|arm| self.values(&[*arm]));
                arms.collect::<Option<Vec<_>>>().map(|lists| lists.concat())
            });
            for list in std::iter::once(own).chain(unions).flatten() {
                match &mut allowed {
                    Some(allowed) => allowed.retain(|value| list.contains(value)),
                    None => allowed = Some(list),
                }
            }
        }
        if allowed.is_none() && self.types(roots) == Types::NULL {
            return Some(vec![&Value::Null]);
        }
        allowed
    }

    /// The JSON types that all of the schemas allow.
    pub fn types(&self, roots: &[SchemaId]) -> Types {
        let mut allowed = Types::ANY;
        for id in self.conjuncts(roots) {
            allowed = allowed.and(self[id].types);
            if let Some(values) = &self[id].values {
                allowed = allowed.and(values.iter().map(Types::of).fold(Types::NONE, Types::or));
            }
            for union in &self[id].unions {
                let arms = union.arms.iter().map(|arm| self.types(&[*arm]));
                allowed = allowed.and(arms.fold(Types::NONE, Types::or));
            }
        }
        allowed
    }

    /// The member that leaves the fewest arms to try, whatever the `discriminator` keyword claims.
    pub fn tag(&self, arms: &[SchemaId]) -> Option<Tag<'_>> {
        let declared = self
            .possibilities(arms.get(..1)?)
            .into_iter()
            .flat_map(|id| self[id].properties.keys());
        let tags = declared
            .collect::<BTreeSet<_>>()
            .into_iter()
            .filter_map(|member| {
                let texts = arms.iter().map(|arm| self.member_texts(*arm, member));
                Some(Tag {
                    member,
                    arms: texts.collect::<Option<_>>()?,
                })
            });
        tags.filter(|tag| tag.total_texts() < tag.distinct_texts() * arms.len())
            .min_by_key(|tag| 100 * tag.total_texts() / tag.distinct_texts())
    }

    /// A list that holds every text that the schema allows in `member`, when it lists them.
    fn member_texts(&self, schema: SchemaId, member: &str) -> Option<BTreeSet<&str>> {
        let conjuncts = self.conjuncts(&[schema]);
        let declarations: Vec<_> = conjuncts
            .iter()
            .filter_map(|id| self[*id].properties.get(member).copied())
            .collect();
        if let Some(values) = self.values(&declarations) {
            return values.into_iter().map(Value::as_str).collect();
        }
        conjuncts
            .iter()
            .flat_map(|id| &self[*id].unions)
            .find_map(|union| {
                let texts = union.arms.iter().map(|arm| self.member_texts(*arm, member));
                Some(
                    texts
                        .collect::<Option<Vec<_>>>()?
                        .into_iter()
                        .flatten()
                        .collect(),
                )
            })
    }
}
