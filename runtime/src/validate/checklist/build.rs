//! Makes a checklist from a node's checks.

use std::collections::BTreeSet;

use super::condition::{Condition, Test};
use super::{ALWAYS, Checklist, Present, Row, place};
use crate::json::{Kind, filter_bit};
use crate::tables::{ANY, Check, Indexed, NO_NAME, Name, NodeId, Tables};

/// Up to this many properties, searching for each is cheaper than another pass.
const FEW_PROPERTIES: usize = 3;

/// Conditions share nodes, so spelling all of them out could take exponential room.
const MAX_SPELLED_NODES: usize = 512;

struct Builder {
    tables: &'static Tables,
    /// The nodes that apply whatever the object holds.
    merged: BTreeSet<NodeId>,
    /// Their `properties`, each with its `additionalProperties`.
    properties: Vec<(Indexed, NodeId)>,
    tests: Vec<Test>,
    /// The member that each bit stands for.
    bits: Vec<Name>,
    spelled_nodes: usize,
}

impl Checklist {
    #[cold]
    pub(super) fn of(tables: &'static Tables, node: NodeId) -> Self {
        let mut builder = Builder {
            tables,
            merged: BTreeSet::new(),
            properties: Vec::new(),
            tests: Vec::new(),
            bits: Vec::new(),
            spelled_nodes: 0,
        };
        builder.merge(node);
        builder.finish()
    }
}

impl Builder {
    fn merge(&mut self, node: NodeId) {
        let (types, checks) = self.tables.node(node);
        if !Kind::Object.is_in(types) {
            return self.tests.push(Test::FAILS);
        }
        if !self.merged.insert(node) {
            return;
        }
        for check in checks {
            match *check {
                Check::All(inner) => self.merge(inner),
                // The rows have room for one node for the members that nothing names.
                Check::Properties(named, patterned, other)
                    if patterned.is_empty() && (other == ANY || self.other() == ANY) =>
                {
                    self.properties.push((named, other));
                }
                _ => {
                    let test = self.test_of_check(check);
                    self.tests.push(test);
                }
            }
        }
    }

    fn finish(mut self) -> Checklist {
        let (tables, other) = (self.tables, self.other());
        let declared = (self.properties.iter()).flat_map(|(named, _)| named.of(tables.keyed_nodes));
        let mut names: Vec<_> = declared.map(|row| row.0).chain(self.bits.clone()).collect();
        names.sort_unstable();
        names.dedup();

        let mut rows = vec![self.row(NO_NAME, other); (3 * names.len()).next_power_of_two()];
        for &name in &names {
            let (node, place) = (self.first_node_of(name), place(&rows, name));
            rows[place] = self.row(name, node);
        }

        let (mut required, mut conditions) = (0, Vec::new());
        for test in self.tests {
            match test {
                Test::HasAll(members) => required |= members,
                test => conditions.extend(Condition::of(test)),
            }
        }
        let required_names = (self.bits.iter().enumerate())
            .filter_map(|(bit, name)| (required >> bit & 1 == 1).then_some(name));
        Checklist {
            needed_filter: filter_of(required_names),
            relevant_filter: if other == ANY {
                filter_of(&names)
            } else {
                u32::MAX
            },
            rows: rows.into(),
            required,
            conditions: conditions.into(),
        }
    }

    /// The node for members that no `properties` names.
    fn other(&self) -> NodeId {
        let mut others = self.properties.iter().map(|(_, other)| *other);
        others.find(|other| *other != ANY).unwrap_or(ANY)
    }

    /// One node that a member must fit. Any more become tests.
    fn first_node_of(&mut self, name: Name) -> NodeId {
        let nodes = self.properties.iter().map(|&(named, other)| {
            let declared = self.tables.named_nodes(named).get(name);
            declared.map_or(other, |row| row.1)
        });
        let mut nodes: Vec<_> = nodes.filter(|node| *node != ANY).collect();
        nodes.dedup();
        for &node in nodes.iter().skip(1) {
            let test = self.test_of_member(name, node);
            self.tests.push(test);
        }
        nodes.first().copied().unwrap_or(ANY)
    }

    fn row(&self, name: Name, node: NodeId) -> Row {
        let (types, checks) = self.tables.node(node);
        let bit = self.bits.iter().position(|other| *other == name);
        Row {
            name,
            node: if checks.is_empty() { ANY } else { node },
            types,
            bit: bit.unwrap_or(ALWAYS.ilog2() as usize) as u8,
        }
    }

    /// `None` once the bits have run out.
    fn bit(&mut self, name: Name) -> Option<Present> {
        let known = self.bits.iter().position(|other| *other == name);
        let bit = 1 << known.unwrap_or(self.bits.len());
        if known.is_none() && bit != ALWAYS {
            self.bits.push(name);
        }
        (bit != ALWAYS).then_some(bit)
    }

    fn test_of_node(&mut self, node: NodeId) -> Test {
        let (types, checks) = self.tables.node(node);
        if !Kind::Object.is_in(types) {
            return Test::FAILS;
        }
        self.spelled_nodes += 1;
        if self.spelled_nodes > MAX_SPELLED_NODES || checks.iter().any(needs_a_pass) {
            return Test::Node(node);
        }
        Test::all(
            self.tables,
            checks.iter().map(|it| self.test_of_check(it)).collect(),
        )
    }

    fn test_of_check(&mut self, check: &'static Check) -> Test {
        self.spell_out(check).unwrap_or(Test::Check(check))
    }

    fn test_of_member(&mut self, name: Name, node: NodeId) -> Test {
        Test::Member(self.bit(name).unwrap_or(ALWAYS), name, node)
    }

    fn spell_out(&mut self, check: &Check) -> Option<Test> {
        let tables = self.tables;
        Some(match *check {
            Check::Required(names) => {
                let mut names = names.of(tables.numbers).iter();
                Test::HasAll(names.try_fold(0, |all, name| Some(all | self.bit(*name)?))?)
            }
            Check::Properties(named, ..) if !needs_a_pass(check) => {
                let rows = named.of(tables.keyed_nodes).iter();
                let rows = rows.filter(|(_, node)| *node != ANY);
                Test::all(
                    tables,
                    rows.map(|it| self.test_of_member(it.0, it.1)).collect(),
                )
            }
            Check::All(node) => self.test_of_node(node),
            Check::Not(node) => self.test_of_node(node).negated(),
            Check::Dependency(name, node) => {
                let is_present = Test::HasAll(self.bit(name)?);
                Test::If(Box::new([
                    is_present,
                    self.test_of_node(node),
                    Test::PASSES,
                ]))
            }
            Check::If(test, then, otherwise) => {
                let parts = [test, then, otherwise].map(|node| self.test_of_node(node));
                Test::If(Box::new(parts))
            }
            // A tag finds its arm sooner, and a mistake makes the verdict depend on the direction.
            Check::Union(union) if union.tag == NO_NAME && !union.overlaps_by_mistake => {
                let arms = union.arms.of(tables.numbers).iter();
                let arms = arms.map(|arm| self.test_of_node(*arm)).collect();
                if union.is_exclusive {
                    Test::ExactlyOne(arms)
                } else {
                    Test::any(arms)
                }
            }
            _ => return None,
        })
    }
}

fn needs_a_pass(check: &Check) -> bool {
    matches!(*check, Check::Properties(named, patterned, other)
        if named.len() > FEW_PROPERTIES || !patterned.is_empty() || other != ANY)
}

fn filter_of<'a>(names: impl IntoIterator<Item = &'a Name>) -> u32 {
    (names.into_iter()).fold(0, |filter, name| filter | filter_bit(*name))
}
