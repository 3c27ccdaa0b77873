//! Looks through references, `allOf` and chosen arms, to the schemas that apply to one value.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::Place;
use super::lookahead::declares_more;
use crate::graph::{Graph, Schema, SchemaId, Types, Union};

/// Unions multiply. Past this many alternatives, further unions only lend their declarations.
const MAX_ALTERNATIVES: usize = 256;

/// The schemas of a value, once an arm has been chosen from some of their unions.
#[derive(Clone)]
pub(crate) struct Alternative<'g> {
    pub graph: &'g Graph,
    pub arms: Vec<SchemaId>,
    /// Whether every arm is of a `oneOf`. Those of an `anyOf` overlap, so any is as good.
    pub is_exclusive: bool,
    pub types: Types,
    /// The unions with no arm chosen, such as "one of these two members is required".
    pub open_unions: Vec<&'g Union>,
    /// A model holds null outside the value's type, so for it "this or null" is no choice.
    ignores_null: bool,
    /// The schemas that always apply, outermost first.
    pub(super) firm: Vec<SchemaId>,
    /// Conditional branches, and the arms of the open unions.
    pub(super) loose: Vec<SchemaId>,
    /// Every stage asks for these, and finding them is most of the work of a diff.
    pub(super) members: OnceCell<BTreeMap<&'g str, Place>>,
}

/// What tells one [`Alternative::non_null`] from another.
#[cfg(feature = "models")]
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct AlternativeKey {
    firm: Vec<SchemaId>,
    arms: Vec<SchemaId>,
}

impl<'g> Alternative<'g> {
    fn new(graph: &'g Graph, types: Types) -> Self {
        Self {
            graph,
            arms: Vec::new(),
            is_exclusive: true,
            types,
            open_unions: Vec::new(),
            ignores_null: false,
            firm: Vec::new(),
            loose: Vec::new(),
            members: OnceCell::new(),
        }
    }

    /// Every alternative of one of `types`.
    pub(super) fn all(graph: &'g Graph, place: &Place, types: Types) -> Vec<Self> {
        let mut whole = Self::new(graph, types);
        whole.loose.clone_from(&place.loose);
        let unions = whole.include(&place.firm);
        let mut alternatives = Vec::new();
        whole.split(unions, &mut alternatives);
        alternatives
    }

    /// Adds schemas that always apply, and returns the unions that they leave a choice in.
    fn include(&mut self, schemas: &[SchemaId]) -> Vec<&'g Union> {
        let graph = self.graph;
        self.types = self.types.and(graph.types(schemas));
        let mut unions = Vec::new();
        for id in graph.conjuncts(schemas) {
            if self.firm.contains(&id) {
                continue;
            }
            self.firm.push(id);
            self.loose.extend(graph[id].branches());
            let mut forced = Vec::new();
            for union in &graph[id].unions {
                match self.choices(union)[..] {
                    [only] if self.ignores_null => forced.push(only),
                    _ => unions.push(union),
                }
            }
            for arm in forced {
                unions.extend(self.include(&[arm]));
            }
        }
        unions
    }

    fn choices(&self, union: &Union) -> Vec<SchemaId> {
        if self.ignores_null {
            live_arms(self.graph, union)
        } else {
            union.arms.clone()
        }
    }

    fn choose(&mut self, union: &Union, arm: SchemaId) {
        self.arms.push(arm);
        self.is_exclusive &= union.is_exclusive;
    }

    fn leave_open(&mut self, union: &'g Union) {
        self.loose.extend(self.choices(union));
        self.open_unions.push(union);
    }

    fn finish(mut self) -> Self {
        self.loose = self.graph.possibilities(&self.loose);
        self
    }

    fn split(mut self, mut unions: Vec<&'g Union>, alternatives: &mut Vec<Self>) {
        if self.types == Types::NONE {
            return;
        }
        while let Some(union) = unions.pop() {
            if alternatives.len() < MAX_ALTERNATIVES && self.is_split_by(union) {
                for &arm in &union.arms {
                    let mut alternative = self.clone();
                    alternative.choose(union, arm);
                    let nested = alternative.include(&[arm]);
                    alternative.split([unions.as_slice(), &nested].concat(), alternatives);
                }
                return;
            }
            self.leave_open(union);
        }
        alternatives.push(self.finish());
    }

    fn is_split_by(&self, union: &Union) -> bool {
        let graph = self.graph;
        self.types.meets(Types::SCALAR)
            || union.arms.iter().any(|&arm| {
                graph.types(&[arm]).and(self.types) != self.types
                    || declares_more(graph, arm, &self.firm)
            })
            || graph.tag(&union.arms).is_some_and(|tag| tag.is_decisive())
    }

    /// One alternative that declares all that these do, and requires only what they share.
    pub fn merged_with(&self, others: &[&Self]) -> Self {
        let mut merged = self.clone();
        merged.members.take();
        merged
            .arms
            .retain(|arm| others.iter().all(|other| other.arms.contains(arm)));
        merged
            .firm
            .retain(|id| others.iter().all(|other| other.firm.contains(id)));
        for id in self
            .schemas()
            .chain(others.iter().flat_map(|other| other.schemas()))
        {
            if !merged.firm.contains(&id) && !merged.loose.contains(&id) {
                merged.loose.push(id);
            }
        }
        merged
    }

    /// An alternative of a type that the other release lacks shows as a change of type.
    pub fn shares_a_type_with(&self, others: &[Self]) -> bool {
        others.iter().any(|other| other.types.meets(self.types))
    }

    pub fn schemas(&self) -> impl Iterator<Item = SchemaId> + '_ {
        self.firm.iter().chain(&self.loose).copied()
    }

    pub fn firm_ids(&self) -> &[SchemaId] {
        &self.firm
    }

    pub fn firm(&self) -> impl Iterator<Item = &'g Schema> + '_ {
        self.firm.iter().map(|id| &self.graph[*id])
    }

    pub fn leaves_open(&self, union: &Union) -> bool {
        self.open_unions
            .iter()
            .any(|open| std::ptr::eq(*open, union))
    }
}

#[cfg(feature = "models")]
impl<'g> Alternative<'g> {
    /// Any value of the schemas but null, with no arm chosen yet.
    pub fn non_null(graph: &'g Graph, schemas: &[SchemaId]) -> Self {
        Self::new(graph, Types::ANY).unsplit(schemas)
    }

    /// The arm comes first, because a model takes its name and its order from the first schemas.
    pub fn with_arm(&self, union: &Union, arm: SchemaId) -> Self {
        let mut narrower = Self {
            arms: self.arms.clone(),
            is_exclusive: self.is_exclusive,
            ..Self::new(self.graph, self.types)
        };
        narrower.choose(union, arm);
        narrower.unsplit(&[&[arm], self.firm_ids()].concat())
    }

    fn unsplit(mut self, schemas: &[SchemaId]) -> Self {
        (self.types, self.ignores_null) = (self.types.without(Types::NULL), true);
        for union in self.include(schemas) {
            if !union.arms.iter().any(|arm| self.arms.contains(arm)) {
                self.leave_open(union);
            }
        }
        self.finish()
    }

    pub fn key(&self) -> AlternativeKey {
        AlternativeKey {
            firm: self.firm.clone(),
            arms: self.arms.clone(),
        }
    }
}

/// The arms that allow something other than null.
pub(crate) fn live_arms(graph: &Graph, union: &Union) -> Vec<SchemaId> {
    let arms = union.arms.iter().copied();
    arms.filter(|arm| graph.types(&[*arm]).without(Types::NULL) != Types::NONE)
        .collect()
}
