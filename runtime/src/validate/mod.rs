//! Draft-07 validation with formats asserted. This module gives verdicts; `explain` says why.

mod alternatives;
mod explain;
mod fit;
mod formats;
mod problem;
mod scalars;

use std::cell::RefCell;
use std::collections::BTreeMap;

pub(crate) use self::explain::{Cause, Fault, MAX_FAULTS};
pub use self::problem::Problem;
pub(crate) use self::problem::{must_be_one_of, type_names};
use crate::json::{Cursor, Document, Kind, ValueId};
use crate::tables::{ANY, Check, Indexed, Name, Node, NodeId, Span, Tables, Union};

impl Document<'_> {
    #[inline(always)]
    pub(crate) fn is_valid(&self, value: ValueId, node: NodeId) -> bool {
        let value = self.cursor(value);
        self.quick_verdict(&self.tables.nodes[usize::from(node)], value)
            .unwrap_or_else(|| self.is_known_valid(value, node) || self.judge(value, node))
    }

    /// As [`Self::is_valid`], for a test whose verdicts should not push out the schemas' own.
    #[inline]
    pub(crate) fn passes_test(&self, value: ValueId, node: NodeId) -> bool {
        let value = self.cursor(value);
        self.quick_verdict(&self.tables.nodes[usize::from(node)], value)
            .unwrap_or_else(|| Validator::new(self).tests(node, value))
    }

    #[inline(never)]
    fn judge(&self, value: Cursor, node: NodeId) -> bool {
        Validator::new(self).judge(node, value, Verdict::Keep)
    }

    /// Most values are settled by their type, or by which members they lack.
    #[inline(always)]
    fn quick_verdict(
        &self,
        &Node(types, checks, needs, triggers): &Node,
        value: Cursor,
    ) -> Option<bool> {
        let is_object = value.kind() == Kind::Object;
        if !value.kind().is_in(types) || (is_object && value.filter() & needs != needs) {
            return Some(false);
        }
        (checks.is_empty() || (is_object && value.filter() & triggers == 0)).then_some(true)
    }
}

impl Tables {
    pub(crate) fn accepts_string(&'static self, node: NodeId, text: &str) -> bool {
        Document::of_string(self, text).is_valid(ValueId::ROOT, node)
    }
}

struct Validator<'a> {
    tables: &'static Tables,
    document: &'a Document<'a>,
    /// Without these, a union that recurs would judge a value once for every path to it.
    recursive_verdicts: RefCell<Option<BTreeMap<(ValueId, NodeId), bool>>>,
}

/// A value remembers one node that accepted it, which spares the next release's validation
/// wherever the two releases share that node.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Keep,
    /// A condition is being tested. Its verdicts would push out more useful ones.
    Discard,
}

impl<'a> Validator<'a> {
    fn new(document: &'a Document<'a>) -> Self {
        Self {
            tables: document.tables,
            document,
            recursive_verdicts: RefCell::default(),
        }
    }

    #[inline(always)]
    fn accepts(&self, node: NodeId, value: Cursor, verdict: Verdict) -> bool {
        let document = self.document;
        match document.quick_verdict(&self.tables.nodes[usize::from(node)], value) {
            Some(is_valid) => is_valid,
            None => document.is_known_valid(value, node) || self.judge(node, value, verdict),
        }
    }

    #[inline(always)]
    fn judge(&self, node: NodeId, value: Cursor, verdict: Verdict) -> bool {
        let is_valid = self.passes(self.tables.node(node).1, value, verdict);
        if is_valid && verdict == Verdict::Keep {
            self.document.remember_valid(value, node);
        }
        is_valid
    }

    #[inline(never)]
    fn tests(&self, node: NodeId, value: Cursor) -> bool {
        self.accepts(node, value, Verdict::Discard)
    }

    /// Whether a value passes every one of `checks`. Each kind of value has a loop of its own, so
    /// that a string does not pay for an object's stack frame.
    #[inline(always)]
    fn passes(&self, checks: &[Check], value: Cursor, verdict: Verdict) -> bool {
        match (value.kind(), checks) {
            (Kind::String, [Check::Values(texts, _)]) => self.is_listed(value, *texts),
            (Kind::Object, _) => self.object_passes(checks, value, verdict),
            (Kind::Array, _) => self.array_passes(checks, value, verdict),
            _ => self.scalar_passes(checks, value, verdict),
        }
    }

    #[inline(never)]
    fn object_passes(&self, checks: &[Check], object: Cursor, verdict: Verdict) -> bool {
        let document = self.document;
        for mut check in checks {
            // Schemas list their conditions as `allOf`, one to a node. None is worth a call.
            if let Check::All(node) = *check {
                match document.quick_verdict(&self.tables.nodes[usize::from(node)], object) {
                    Some(true) => continue,
                    Some(false) => return false,
                    None => {}
                }
                if let [condition @ Check::If(.., Some(_))] = self.tables.node(node).1 {
                    check = condition;
                }
            }
            let passes = match *check {
                Check::Required(names) => self.has_members(object, names),
                Check::Properties(named, patterned, other) => {
                    self.accepts_members(object, named, patterned, other, verdict)
                }
                Check::All(node) => {
                    document.is_known_valid(object, node) || self.judge(node, object, verdict)
                }
                Check::If(_, then, otherwise, Some((name, node))) => {
                    let member = document.find(object, name);
                    let holds =
                        member.is_some_and(|member| self.accepts(node, member, Verdict::Discard));
                    let branch = if holds { then } else { otherwise };
                    branch == ANY || self.tests(branch, object)
                }
                Check::Union(ref union) => self.accepts_one_arm(union, object, verdict),
                Check::Not(node) => !self.tests(node, object),
                Check::Dependency(name, node) => {
                    document.find(object, name).is_none() || self.tests(node, object)
                }
                _ => self.passes_rarer(check, object, verdict),
            };
            if !passes {
                return false;
            }
        }
        true
    }

    #[inline(never)]
    fn array_passes(&self, checks: &[Check], array: Cursor, verdict: Verdict) -> bool {
        let document = self.document;
        for check in checks {
            let passes = match *check {
                Check::Items(node) => self.accepts_items(array, node, verdict),
                Check::MinItems(1) => document.contents(array).next().is_some(),
                _ => self.passes_rarer(check, array, verdict),
            };
            if !passes {
                return false;
            }
        }
        true
    }

    #[inline(never)]
    fn passes_rarer(&self, check: &Check, value: Cursor, verdict: Verdict) -> bool {
        let (tables, document) = (self.tables, self.document);
        let mut contents = document.contents(value);
        match (*check, value.kind()) {
            (Check::All(node), _) => self.accepts(node, value, verdict),
            (Check::Recur(node), _) => self.accepts_recursively(node, value),
            (Check::Not(node), _) => !self.tests(node, value),
            (Check::If(test, then, otherwise, _), _) => self.tests(
                if self.tests(test, value) {
                    then
                } else {
                    otherwise
                },
                value,
            ),
            (Check::Union(union), _) => self.accepts_one_arm(&union, value, verdict),
            (Check::Values(_, literals), _) => self.is_a_literal(value, literals),
            (Check::MinItems(count), Kind::Array) | (Check::MinProperties(count), Kind::Object) => {
                contents.take(count as usize).count() == count as usize
            }
            (Check::MaxItems(count), Kind::Array) | (Check::MaxProperties(count), Kind::Object) => {
                contents.nth(count as usize).is_none()
            }
            (Check::UniqueItems, Kind::Array) => document.repeated_items(value.id).is_empty(),
            (Check::Contains(node), Kind::Array) => contents.any(|item| self.tests(node, item)),
            (Check::PropertyNames(node), Kind::Object) => {
                contents.all(|member| tables.accepts_string(node, document.key(member.id)))
            }
            _ => true,
        }
    }

    #[inline(always)]
    fn has_members(&self, object: Cursor, names: Indexed) -> bool {
        let (document, required) = (self.document, self.tables.names(names));
        if !(2..=u64::BITS as usize).contains(&names.len()) {
            let mut names = names.of(self.tables.numbers).iter();
            return names.all(|name| document.find(object, *name).is_some());
        }
        let mut missing = u64::MAX >> (u64::BITS as usize - names.len());
        let mut present =
            (document.contents(object)).filter_map(|member| required.position(member.key_name()));
        present.any(|position| {
            missing &= !(1 << position);
            missing == 0
        })
    }

    #[inline(always)]
    fn accepts_items(&self, array: Cursor, node: NodeId, verdict: Verdict) -> bool {
        for item in self.document.contents(array) {
            self.document.read_ahead(item.id);
            if !self.accepts(node, item, verdict) {
                return false;
            }
        }
        true
    }

    #[inline(always)]
    fn accepts_members(
        &self,
        object: Cursor,
        named: Indexed,
        patterned: Span,
        other: NodeId,
        verdict: Verdict,
    ) -> bool {
        let (document, rows) = (self.document, named.of(self.tables.keyed_nodes));
        if !patterned.is_empty() {
            return self.accepts_patterned_members(object, named, patterned, other, verdict);
        }
        if let ([(name, node)], ANY) = (rows, other) {
            return document
                .find(object, *name)
                .is_none_or(|member| self.accepts(*node, member, verdict));
        }
        let declared = self.tables.named_nodes(named);
        for member in document.contents(object) {
            let node = declared.get(member.key_name()).map_or(other, |row| row.1);
            if node != ANY && !self.accepts(node, member, verdict) {
                return false;
            }
        }
        true
    }

    #[inline(never)]
    fn accepts_patterned_members(
        &self,
        object: Cursor,
        named: Indexed,
        patterned: Span,
        other: NodeId,
        verdict: Verdict,
    ) -> bool {
        self.document.contents(object).all(|member| {
            self.member_nodes(member.id, named, patterned, other)
                .all(|node| self.accepts(node, member, verdict))
        })
    }

    #[inline(never)]
    fn accepts_one_arm(&self, union: &Union, value: Cursor, verdict: Verdict) -> bool {
        let mut matches = 0;
        for arm in self.candidates(union, value) {
            matches += usize::from(self.accepts(arm, value, verdict));
            if matches == 1 + usize::from(union.is_exclusive) {
                return !union.is_exclusive
                    || (union.overlaps_by_mistake && self.document.overlooks_errata());
            }
        }
        matches == 1
    }

    /// The nodes that a `Properties` check applies to one member.
    fn member_nodes(
        &self,
        member: ValueId,
        named: Indexed,
        patterned: Span,
        other: NodeId,
    ) -> impl Iterator<Item = NodeId> {
        let (tables, key) = (self.tables, self.document.key(member));
        let declared = tables
            .named_nodes(named)
            .get(self.document.key_name(member));
        let matching = patterned
            .of(tables.keyed_nodes)
            .iter()
            .filter(move |row| tables.pattern(row.0).is_match(key));
        let mut nodes = declared
            .into_iter()
            .chain(matching)
            .map(|row| row.1)
            .peekable();
        let fallback = nodes.peek().is_none().then_some(other);
        nodes.chain(fallback)
    }

    /// The arms that the value's tag allows, or all of them when it has none.
    #[inline(always)]
    fn candidates(&self, union: &Union, value: Cursor) -> impl Iterator<Item = NodeId> + use<> {
        let (untagged, tagged): (&[NodeId], &[(Name, NodeId)]) =
            match self.document.find(value, union.tag) {
                None => (union.arms.of(self.tables.numbers), &[]),
                Some(tag) => {
                    let (text, rows) = (
                        self.document.text_name(tag),
                        union.arms_by_tag.of(self.tables.keyed_nodes),
                    );
                    let rows = &rows[rows.partition_point(|row| row.0 < text)..];
                    (
                        &[],
                        &rows[..rows.iter().take_while(|row| row.0 == text).count()],
                    )
                }
            };
        untagged
            .iter()
            .copied()
            .chain(tagged.iter().map(|row| row.1))
    }

    #[inline(never)]
    fn accepts_recursively(&self, node: NodeId, value: Cursor) -> bool {
        let verdicts = &self.recursive_verdicts;
        let known = verdicts
            .borrow_mut()
            .get_or_insert_default()
            .get(&(value.id, node))
            .copied();
        known.unwrap_or_else(|| {
            let is_valid = self.tests(node, value);
            verdicts
                .borrow_mut()
                .get_or_insert_default()
                .insert((value.id, node), is_valid);
            is_valid
        })
    }
}
