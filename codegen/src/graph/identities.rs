//! Finds the schemas that assert the same, across releases too.

use std::collections::{BTreeSet, HashMap};
use std::ops::Index;

use super::{Graph, Schema, SchemaId, Types};

/// The identity of the schemas that accept everything.
const ANY: usize = 0;

/// A number for each schema, which it shares only with schemas that assert the same.
///
/// A `$ref` has the number of its target. A schema that holds itself shares its number with no copy.
pub(crate) struct Identities(Vec<usize>);

impl Identities {
    pub fn of(graph: &Graph) -> Self {
        let mut numbering = Numbering {
            graph,
            states: vec![State::New; graph.ids().count()],
            known: HashMap::from([(Vec::new(), ANY)]),
            count: 1,
        };
        Self(graph.ids().map(|id| numbering.identity(id)).collect())
    }

    /// Whether the two lists assert the same, one schema after another.
    pub fn are_same(&self, left: &[SchemaId], right: &[SchemaId]) -> bool {
        let identity = |id: &SchemaId| self[*id];
        left.iter().map(identity).eq(right.iter().map(identity))
    }
}

impl Index<SchemaId> for Identities {
    type Output = usize;

    fn index(&self, id: SchemaId) -> &usize {
        &self.0[id.index()]
    }
}

/// One thing that a schema asserts, with identities for its subschemas.
#[derive(PartialEq, Eq, Hash)]
enum Assertion<'g> {
    Types(u8),
    Required(BTreeSet<&'g String>),
    Values(BTreeSet<String>),
    Constraint(String, String),
    Not(usize),
    All(usize),
    OtherMembers(usize),
    Member(&'g str, usize),
    PatternMembers(&'g str, usize),
    Keys(usize),
    Items(usize),
    Contains(usize),
    Dependency(&'g str, usize),
    /// Whether it is exclusive, whether it overlaps by mistake, and its arms.
    Union(bool, bool, Vec<usize>),
    Condition([usize; 3]),
    /// Stands for a schema inside itself.
    Recur(usize),
}

#[derive(Clone, Copy)]
enum State {
    New,
    /// Being numbered. It has a number already if it has turned out to be recursive.
    Open(Option<usize>),
    Done(usize),
}

struct Numbering<'g> {
    graph: &'g Graph,
    states: Vec<State>,
    known: HashMap<Vec<Assertion<'g>>, usize>,
    count: usize,
}

impl<'g> Numbering<'g> {
    fn identity(&mut self, id: SchemaId) -> usize {
        match self.states[id.index()] {
            State::Done(identity) => return identity,
            State::Open(reserved) => {
                let reserved = reserved.unwrap_or_else(|| self.reserve());
                self.states[id.index()] = State::Open(Some(reserved));
                return self.number(vec![Assertion::Recur(reserved)]);
            }
            State::New => self.states[id.index()] = State::Open(None),
        }
        let assertions = self.assertions(&self.graph[id]);
        let identity = match (self.states[id.index()], &assertions[..]) {
            (State::Open(Some(reserved)), _) => reserved,
            (_, [Assertion::All(target)]) => *target,
            _ => self.number(assertions),
        };
        self.states[id.index()] = State::Done(identity);
        identity
    }

    fn assertions(&mut self, schema: &'g Schema) -> Vec<Assertion<'g>> {
        let mut all = Vec::new();
        if schema.types != Types::ANY {
            all.push(Assertion::Types(schema.types.0));
        }
        if !schema.required.is_empty() {
            all.push(Assertion::Required(schema.required.iter().collect()));
        }
        if let Some(values) = &schema.values {
            let texts = values.iter().map(ToString::to_string);
            all.push(Assertion::Values(texts.collect()));
        }
        for (keyword, argument) in schema.constraints() {
            all.push(Assertion::Constraint(keyword, argument));
        }
        if let Some(id) = schema.not {
            all.push(Assertion::Not(self.identity(id)));
        }
        for id in &schema.all_of {
            all.push(Assertion::All(self.identity(*id)));
        }
        match self.optional(schema.additional_properties) {
            ANY => {}
            other => all.push(Assertion::OtherMembers(other)),
        }
        for (name, id) in &schema.properties {
            all.push(Assertion::Member(name, self.identity(*id)));
        }
        for (pattern, id) in &schema.pattern_properties {
            all.push(Assertion::PatternMembers(pattern, self.identity(*id)));
        }
        if let Some(id) = schema.property_names {
            all.push(Assertion::Keys(self.identity(id)));
        }
        if let Some(id) = schema.items {
            all.push(Assertion::Items(self.identity(id)));
        }
        if let Some(id) = schema.contains {
            all.push(Assertion::Contains(self.identity(id)));
        }
        for (name, id) in &schema.dependencies {
            all.push(Assertion::Dependency(name, self.identity(*id)));
        }
        for union in &schema.unions {
            let arms = union.arms.iter().map(|arm| self.identity(*arm)).collect();
            let (is_exclusive, overlaps) = (union.is_exclusive, union.overlaps_by_mistake);
            all.push(Assertion::Union(is_exclusive, overlaps, arms));
        }
        if let Some(condition) = schema.condition {
            let parts = [Some(condition.test), condition.then, condition.otherwise];
            all.push(Assertion::Condition(parts.map(|id| self.optional(id))));
        }
        all
    }

    fn optional(&mut self, id: Option<SchemaId>) -> usize {
        id.map_or(ANY, |id| self.identity(id))
    }

    fn number(&mut self, assertions: Vec<Assertion<'g>>) -> usize {
        let identity = *self.known.entry(assertions).or_insert(self.count);
        self.count += usize::from(identity == self.count);
        identity
    }

    fn reserve(&mut self) -> usize {
        self.count += 1;
        self.count - 1
    }
}
