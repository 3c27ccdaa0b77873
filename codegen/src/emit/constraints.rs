//! Emits each schema as a node. Schemas that assert the same share one, across releases too.

use std::collections::HashMap;

use serde_json::Value;

use super::Tables;
use crate::graph::{Graph, Identities, Schema, SchemaId, Types, Union};
use crate::plan::Trim;

/// The node that accepts everything.
pub(super) const ANY: usize = 0;

#[derive(Clone, Copy)]
enum State {
    New,
    /// Being emitted. It holds the node reserved for it once it turns out to be recursive.
    Open(Option<usize>),
    Done(usize),
}

/// The node of each schema, which is emitted when it is first asked for.
pub(super) struct Nodes<'g> {
    graph: &'g Graph,
    identities: &'g Identities,
    trim: &'g Trim,
    /// The node of each identity.
    emitted: HashMap<usize, usize>,
    states: Vec<State>,
}

impl<'g> Nodes<'g> {
    pub fn new(
        tables: &mut Tables,
        graph: &'g Graph,
        identities: &'g Identities,
        trim: &'g Trim,
    ) -> Self {
        tables.node(Types::ANY, Vec::new());
        Self {
            graph,
            identities,
            trim,
            emitted: HashMap::new(),
            states: vec![State::New; graph.ids().count()],
        }
    }

    pub fn of(&mut self, tables: &mut Tables, id: SchemaId) -> usize {
        Emitter {
            tables,
            nodes: self,
        }
        .node(id)
    }

    /// The schema's node, unless nothing in the tables asserts what it does.
    pub fn emitted(&self, id: SchemaId) -> Option<usize> {
        match self.states[id.index()] {
            State::Done(node) => Some(node),
            _ => self.emitted.get(&self.identities[id]).copied(),
        }
    }
}

impl Tables {
    fn node_row(&mut self, types: Types, checks: Vec<String>) -> String {
        format!("Node({},{})", types.0, self.checks.span(checks))
    }

    fn node(&mut self, types: Types, checks: Vec<String>) -> usize {
        let row = self.node_row(types, checks);
        self.nodes.number(&row)
    }

    /// A node that accepts what all of the given ones do.
    pub(super) fn conjunction(&mut self, nodes: impl IntoIterator<Item = usize>) -> usize {
        let nodes: Vec<_> = nodes.into_iter().filter(|node| *node != ANY).collect();
        match nodes[..] {
            [only] => only,
            _ => self.node(
                Types::ANY,
                nodes.iter().map(|node| format!("All({node})")).collect(),
            ),
        }
    }

    /// A node that accepts all but the given values.
    pub(super) fn all_but(&mut self, values: &[Value]) -> usize {
        if values.is_empty() {
            return ANY;
        }
        let check = self.values_check(values);
        let listed = self.node(Types::ANY, vec![check]);
        self.node(Types::ANY, vec![format!("Not({listed})")])
    }

    fn values_check(&mut self, values: &[Value]) -> String {
        let texts = self.name_set(values.iter().filter_map(Value::as_str));
        let literals: Vec<_> = values
            .iter()
            .filter(|value| !value.is_string())
            .map(Value::to_string)
            .collect();
        let literals = self.sorted_names(literals.iter().map(String::as_str));
        format!("Values({texts},{})", self.numbers.span(literals))
    }
}

struct Emitter<'a, 'g> {
    tables: &'a mut Tables,
    nodes: &'a mut Nodes<'g>,
}

impl Emitter<'_, '_> {
    fn node(&mut self, id: SchemaId) -> usize {
        match self.nodes.states[id.index()] {
            State::Done(node) => return node,
            State::Open(reserved) => {
                let node = reserved.unwrap_or_else(|| self.tables.nodes.reserve(""));
                self.nodes.states[id.index()] = State::Open(Some(node));
                return self.tables.node(Types::ANY, vec![format!("Recur({node})")]);
            }
            State::New => self.nodes.states[id.index()] = State::Open(None),
        }
        let identity = self.nodes.identities[id];
        let known = self.nodes.emitted.get(&identity).copied();
        let node = known.unwrap_or_else(|| self.new_node(id));
        self.nodes.emitted.insert(identity, node);
        self.nodes.states[id.index()] = State::Done(node);
        node
    }

    fn new_node(&mut self, id: SchemaId) -> usize {
        let schema = &self.nodes.graph[id];
        let checks = self.checks(schema);
        match (self.nodes.states[id.index()], &schema.all_of[..]) {
            (State::Open(Some(reserved)), _) => {
                self.tables.nodes.texts[reserved] = self.tables.node_row(schema.types, checks);
                reserved
            }
            (_, [target]) if checks.len() == 1 && schema.types == Types::ANY => self.node(*target),
            _ => self.tables.node(schema.types, checks),
        }
    }

    fn optional(&mut self, id: Option<SchemaId>) -> usize {
        id.map_or(ANY, |id| self.node(id))
    }

    /// Cheap checks come first, so that the wrong arm of a union fails early.
    fn checks(&mut self, schema: &Schema) -> Vec<String> {
        let mut checks = Vec::new();
        if !schema.required.is_empty() {
            checks.push(format!(
                "Required({})",
                self.tables
                    .name_set(schema.required.iter().map(String::as_str))
            ));
        }
        checks.extend(
            schema
                .values
                .as_ref()
                .map(|values| self.tables.values_check(values)),
        );
        checks.extend(
            schema
                .limits
                .iter()
                .map(|(limit, count)| format!("{limit:?}({count})")),
        );
        for (bound, number) in &schema.bounds {
            checks.push(format!(
                "Bound(Bound::{bound:?},{})",
                self.tables.names.number(&number.to_string())
            ));
        }
        if let Some(divisor) = &schema.multiple_of {
            checks.push(format!(
                "MultipleOf({})",
                self.tables.names.number(&divisor.to_string())
            ));
        }
        checks.extend(
            schema
                .pattern
                .as_ref()
                .map(|pattern| format!("Matches({})", self.tables.patterns.number(pattern))),
        );
        checks.extend(
            schema
                .format
                .map(|format| format!("Format(Format::{format:?})")),
        );
        checks.extend(schema.not.map(|id| format!("Not({})", self.node(id))));
        checks.extend(
            schema
                .all_of
                .iter()
                .map(|id| format!("All({})", self.node(*id))),
        );
        checks.extend(self.properties(schema));
        checks.extend(
            schema
                .property_names
                .map(|id| format!("PropertyNames({})", self.node(id))),
        );
        checks.extend(schema.items.map(|id| format!("Items({})", self.node(id))));
        checks.extend(
            schema
                .contains
                .map(|id| format!("Contains({})", self.node(id))),
        );
        checks.extend(schema.unique_items.then(|| "UniqueItems".to_owned()));
        for (name, id) in &schema.dependencies {
            checks.push(format!(
                "Dependency({},{})",
                self.tables.names.number(name),
                self.node(*id)
            ));
        }
        checks.extend(schema.unions.iter().map(|union| self.union(union)));
        if let Some(condition) = schema.condition {
            let [test, then, otherwise] =
                [Some(condition.test), condition.then, condition.otherwise]
                    .map(|id| self.optional(id));
            checks.push(format!("If({test},{then},{otherwise})"));
        }
        checks
    }

    fn properties(&mut self, schema: &Schema) -> Option<String> {
        let other = self.optional(schema.additional_properties);
        if schema.properties.is_empty() && schema.pattern_properties.is_empty() && other == ANY {
            return None;
        }
        let named = schema
            .properties
            .iter()
            .map(|(name, id)| (name.as_str(), self.node(*id)))
            .collect();
        let named = self.tables.indexed_nodes(named);
        let patterned = schema.pattern_properties.iter();
        let patterned: Vec<_> = patterned
            .map(|(key, id)| format!("({},{})", self.tables.patterns.number(key), self.node(*id)))
            .collect();
        Some(format!(
            "Properties({named},{},{other})",
            self.tables.keyed_nodes.span(patterned)
        ))
    }

    fn union(&mut self, union: &Union) -> String {
        let mut kept = union.arms.clone();
        kept.retain(|arm| self.nodes.trim.keeps_arm(*arm));
        let arms: Vec<_> = kept.iter().map(|arm| self.node(*arm)).collect();
        let (tag, arms_by_tag) = match self.nodes.graph.tag(&kept) {
            Some(tag) => {
                let rows = tag
                    .arms
                    .iter()
                    .zip(&arms)
                    .flat_map(|(texts, arm)| texts.iter().map(|text| (*text, *arm)));
                (
                    self.tables.names.number(tag.member).to_string(),
                    rows.collect(),
                )
            }
            None => ("NO_NAME".to_owned(), Vec::new()),
        };
        let (arms, arms_by_tag) = (
            self.tables.numbers.span(arms),
            self.tables.named_nodes(arms_by_tag),
        );
        format!(
            "Union(Union{{is_exclusive:{},overlaps_by_mistake:{},arms:{arms},tag:{tag},arms_by_tag:{arms_by_tag}}})",
            union.is_exclusive, union.overlaps_by_mistake
        )
    }
}
