//! Finds the schemas that apply to a value, by the choices that validation makes.

use super::Validator;
use crate::json::{Document, Kind, ValueId};
use crate::tables::{ANY, Check, Name, NodeId, Tables, Union};

/// The nodes at one object or array, with every `allOf`, union and condition resolved.
#[derive(Default)]
pub(crate) struct Outline {
    /// Those that apply, each with whether it only adds a demand in some case.
    nodes: Vec<(NodeId, bool)>,
    /// Those that may have been meant: tests that hold, and the arms of a union that fits none.
    doubtful: Vec<NodeId>,
    /// Whether some arm was taken only for being the closest.
    pub is_guessed: bool,
}

/// A schema that applies to a value, and whether a condition led to it.
type Start = (NodeId, bool);

pub(crate) struct Outliner<'a>(Validator<'a>);

impl<'a> Outliner<'a> {
    pub fn new(document: &'a Document<'a>) -> Self {
        Self(Validator::new(document))
    }

    /// The outline of a value that `node` describes.
    pub fn of(&self, value: ValueId, node: NodeId) -> Outline {
        let mut outline = Outline::default();
        self.add(&mut outline, value, (node, false));
        outline
    }

    /// The outline of a member or an item, from that of its parent.
    pub fn of_child(&self, parent: &Outline, child: ValueId) -> Outline {
        let mut outline = Outline::default();
        for &(node, is_conditional) in &parent.nodes {
            for node in self.child_nodes(node, child) {
                self.add(&mut outline, child, (node, is_conditional));
            }
        }
        let is_described = !outline.is_empty();
        for &node in &parent.doubtful {
            for node in self.child_nodes(node, child) {
                match is_described {
                    true => self.0.tables.add_forms(&mut outline.doubtful, node),
                    false => self.add(&mut outline, child, (node, true)),
                }
            }
        }
        outline
    }

    /// Whether a schema that applies, or may, has a place for the member: by name, or as a map does.
    pub fn allows(&self, outline: &Outline, member: ValueId) -> bool {
        let (tables, name) = (self.0.tables, self.0.document.key_name(member));
        let is_map = |node| {
            let mut checks = tables.node(node).1.iter();
            checks.any(|check| match *check {
                Check::PropertyNames(keys) => (tables.node(keys).1.iter())
                    .any(|check| matches!(*check, Check::Values(texts, _) if tables.names(texts).get(name).is_some())),
                Check::Properties(_, patterned, _) => (patterned.of(tables.keyed_nodes).iter())
                    .any(|row| tables.pattern(row.0).is_match(self.0.document.key(member))),
                _ => false,
            })
        };
        let nodes = || outline.nodes().chain(outline.doubtful.iter().copied());
        nodes().any(|node| tables.mentions(node, name)) || nodes().any(is_map)
    }

    fn child_nodes(&self, node: NodeId, child: ValueId) -> Vec<NodeId> {
        let document = self.0.document;
        let is_item = document.kind(document.parent(child)) == Kind::Array;
        let mut nodes = Vec::new();
        for check in self.0.tables.node(node).1 {
            match *check {
                Check::Items(items) if is_item => nodes.push(items),
                Check::Properties(named, patterned, other) if !is_item => {
                    nodes.extend(self.0.member_nodes(child, named, patterned, other));
                }
                _ => {}
            }
        }
        nodes
    }

    fn add(&self, outline: &mut Outline, value: ValueId, start: Start) {
        let (tables, document) = (self.0.tables, self.0.document);
        let (node, is_conditional) = start;
        let (types, checks) = tables.node(node);
        if checks.is_empty() || !document.kind(value).is_in(types) || outline.nodes.contains(&start)
        {
            return;
        }
        outline.nodes.push(start);
        for check in checks {
            match *check {
                Check::All(inner) | Check::Recur(inner) => {
                    self.add(outline, value, (inner, is_conditional));
                }
                Check::Dependency(name, inner) if document.named_member(value, name).is_some() => {
                    self.add(outline, value, (inner, true));
                }
                Check::If(test, then, _) if self.0.holds(test, value) => {
                    tables.add_forms(&mut outline.doubtful, test);
                    self.add(outline, value, (then, true));
                }
                Check::If(_, _, otherwise) => self.add(outline, value, (otherwise, true)),
                Check::Union(ref union) => {
                    for arm in self.arms(outline, union, value) {
                        self.add(outline, value, (arm, is_conditional));
                    }
                }
                _ => {}
            }
        }
    }

    /// The arms that accept the value, and the closest if none of those is among them.
    fn arms(&self, outline: &mut Outline, union: &Union, value: ValueId) -> Vec<NodeId> {
        let tables = self.0.tables;
        let candidates = self.0.candidates(union, self.0.document.cursor(value));
        let mut candidates: Vec<_> = candidates.collect();
        // With one candidate, its verdict changes nothing.
        if candidates.len() == 1 {
            return candidates;
        }
        let valid = candidates.iter().filter(|arm| self.0.holds(**arm, value));
        let valid: Vec<_> = valid.copied().collect();
        if !valid.is_empty() {
            // An arm that asks for little accepts a faulty value that was meant for another.
            let closest = self.0.closest_arms(union, value);
            if closest.iter().any(|arm| valid.contains(arm)) {
                return valid;
            }
            return [valid, closest].concat();
        }
        outline.is_guessed = true;
        if candidates.is_empty() {
            candidates.extend(union.arms.of(tables.numbers));
        }
        for arm in candidates {
            tables.add_forms(&mut outline.doubtful, arm);
        }
        self.0.closest_arms(union, value)
    }
}

impl Outline {
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> + '_ {
        self.nodes.iter().map(|(node, _)| *node)
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// Lets the members of another outline of the same value stand too.
    pub fn extend(&mut self, other: Self) {
        self.nodes.extend(other.nodes);
        self.doubtful.extend(other.doubtful);
        self.is_guessed &= other.is_guessed;
    }

    /// Whether its schemas list the object's members. A condition that names a few members of an
    /// object which is otherwise free does not, unless it gives the object a whole type.
    pub fn lists_members(&self, tables: &Tables) -> bool {
        self.nodes.iter().any(|&(node, is_conditional)| {
            let is_typed = !Kind::Array.is_in(tables.node(node).0);
            (is_typed || !is_conditional) && tables.member_names(node).next().is_some()
        })
    }

    /// Whether it gives a schema to members that it does not name.
    pub fn has_entries(&self, tables: &Tables) -> bool {
        let mut checks = self.nodes().flat_map(|node| tables.node(node).1);
        checks.any(|check| {
            matches!(*check, Check::Properties(.., other) if other != ANY && tables.node(other).0 != 0)
        })
    }

    /// The nodes of every form that the value could take.
    pub fn forms(&self, tables: &Tables) -> Vec<NodeId> {
        let mut forms = Vec::new();
        self.nodes().for_each(|it| tables.add_forms(&mut forms, it));
        forms
    }
}

impl Tables {
    /// Adds the node, and all that it may apply to the same value.
    pub(crate) fn add_forms(&self, forms: &mut Vec<NodeId>, node: NodeId) {
        if forms.contains(&node) {
            return;
        }
        forms.push(node);
        for check in self.node(node).1 {
            let inner: &[NodeId] = match check {
                Check::All(inner) | Check::Recur(inner) | Check::Dependency(_, inner) => &[*inner],
                Check::If(_, then, otherwise) => &[*then, *otherwise],
                Check::Union(union) => union.arms.of(self.numbers),
                _ => &[],
            };
            for node in inner.iter().filter(|node| **node != ANY) {
                self.add_forms(forms, *node);
            }
        }
    }

    /// The members in the node's own `properties`, apart from those that it forbids.
    pub(crate) fn member_names(&self, node: NodeId) -> impl Iterator<Item = Name> + '_ {
        let rows = self.node(node).1.iter().flat_map(|check| match check {
            Check::Properties(named, ..) => named.of(self.keyed_nodes),
            _ => &[],
        });
        rows.filter(|row| self.node(row.1).0 != 0).map(|row| row.0)
    }

    /// Whether the node itself declares or requires the member.
    pub(crate) fn mentions(&self, node: NodeId, member: Name) -> bool {
        self.node(node).1.iter().any(|check| match *check {
            Check::Properties(named, ..) => {
                (self.named_nodes(named).get(member)).is_some_and(|row| self.node(row.1).0 != 0)
            }
            Check::Required(names) => self.names(names).get(member).is_some(),
            _ => false,
        })
    }
}
