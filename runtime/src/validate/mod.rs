//! Draft-07 validation with formats asserted. This module gives verdicts; `explain` says why.

mod alternatives;
mod checklist;
mod explain;
mod fit;
mod formats;
mod outline;
mod problem;
mod scalars;

use std::cell::RefCell;
use std::collections::BTreeMap;

pub use self::checklist::LazyChecklist;
pub(crate) use self::explain::{Cause, Fault, MAX_FAULTS};
pub(crate) use self::outline::{Outline, Outliner};
pub use self::problem::Problem;
pub(crate) use self::problem::{MAX_POINTER_BYTES, must_be_one_of, type_names};
use crate::json::{Cursor, Document, Kind, ValueId};
use crate::tables::{Check, Indexed, Name, Node, NodeId, Span, Tables, Union};

impl Document<'_> {
    #[inline(always)]
    pub(crate) fn is_valid(&self, value: ValueId, node: NodeId) -> bool {
        let value = self.cursor(value);
        quick_verdict(self.tables, node, value)
            .unwrap_or_else(|| self.is_known_valid(value, node) || self.judge(value, node))
    }

    /// As [`Self::is_valid`], for a test whose verdicts should not push out the schemas' own.
    #[inline]
    pub(crate) fn passes_test(&self, value: ValueId, node: NodeId) -> bool {
        let value = self.cursor(value);
        quick_verdict(self.tables, node, value)
            .unwrap_or_else(|| Validator::new(self).tests(node, value))
    }

    #[inline(never)]
    fn judge(&self, value: Cursor, node: NodeId) -> bool {
        // The commonest node of all is not worth a validator.
        if let ([Check::Values(texts, _)], Kind::String) = (self.tables.node(node).1, value.kind())
        {
            let is_valid = self.is_listed(value, texts);
            if is_valid {
                self.remember_valid(value, node);
            }
            return is_valid;
        }
        Validator::new(self).passes_checks(node, value, Verdict::Keep)
    }
}

/// Many values are settled by their type.
#[inline(always)]
fn quick_verdict(tables: &Tables, node: NodeId, value: Cursor) -> Option<bool> {
    let Node(types, checks) = tables.nodes[usize::from(node)];
    let has_type = value.kind().is_in(types);
    (!has_type || checks.is_empty()).then_some(has_type)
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
        match quick_verdict(self.tables, node, value) {
            Some(is_valid) => is_valid,
            None => self.passes_checks(node, value, verdict),
        }
    }

    /// As [`Self::accepts`], for a caller that should stay small.
    #[inline(never)]
    fn accepts_apart(&self, node: NodeId, value: Cursor, verdict: Verdict) -> bool {
        self.accepts(node, value, verdict)
    }

    fn tests(&self, node: NodeId, value: Cursor) -> bool {
        self.accepts_apart(node, value, Verdict::Discard)
    }

    /// For a value that has one of the node's types. Each kind of value has a function of its own,
    /// so that a string does not pay for an object's stack frame.
    #[inline(always)]
    fn passes_checks(&self, node: NodeId, value: Cursor, verdict: Verdict) -> bool {
        if self.document.is_known_valid(value, node) {
            return true;
        }
        let checks = || self.tables.node(node).1;
        let is_valid = match value.kind() {
            Kind::Object => self.object_passes(node, value, verdict),
            Kind::Array => self.array_passes(checks(), value, verdict),
            kind => match checks() {
                [Check::Values(texts, _)] if kind == Kind::String => {
                    self.document.is_listed(value, texts)
                }
                checks => self.scalar_passes(checks, value, verdict),
            },
        };
        if is_valid && verdict == Verdict::Keep {
            self.document.remember_valid(value, node);
        }
        is_valid
    }

    #[inline(never)]
    fn array_passes(&self, checks: &[Check], array: Cursor, verdict: Verdict) -> bool {
        let document = self.document;
        checks.iter().all(|check| match *check {
            Check::Items(node) => self.accepts_items(array, node, verdict),
            Check::MinItems(1) => document.contents(array).next().is_some(),
            Check::UniqueItems => !document.has_repeated_items(array),
            _ => self.passes_rarer(check, array, verdict),
        })
    }

    /// One check on its own, which is how a refusal is traced.
    fn passes(&self, check: &Check, value: Cursor, verdict: Verdict) -> bool {
        let checks = std::slice::from_ref(check);
        match value.kind() {
            Kind::Object => self.passes_rarer(check, value, verdict),
            Kind::Array => self.array_passes(checks, value, verdict),
            _ => self.scalar_passes(checks, value, verdict),
        }
    }

    #[inline(never)]
    fn passes_rarer(&self, check: &Check, value: Cursor, verdict: Verdict) -> bool {
        let (tables, document) = (self.tables, self.document);
        let mut contents = document.contents(value);
        let has = |name: &Name| document.find(value, *name).is_some();
        match (*check, value.kind()) {
            (Check::All(node), _) => self.accepts_apart(node, value, verdict),
            (Check::Recur(node), _) => self.accepts_recursively(node, value),
            (Check::Not(node), _) => !self.tests(node, value),
            (Check::If(test, then, otherwise), _) => {
                let holds = self.tests(test, value);
                self.tests(if holds { then } else { otherwise }, value)
            }
            (Check::Union(ref union), _) => self.accepts_one_arm(union, value, verdict),
            (Check::Values(_, literals), _) => self.is_a_literal(value, literals),
            (Check::MinItems(count), Kind::Array) | (Check::MinProperties(count), Kind::Object) => {
                contents.take(count as usize).count() == count as usize
            }
            (Check::MaxItems(count), Kind::Array) | (Check::MaxProperties(count), Kind::Object) => {
                contents.nth(count as usize).is_none()
            }
            (Check::Contains(node), Kind::Array) => contents.any(|item| self.tests(node, item)),
            (Check::Required(names), Kind::Object) => names.of(tables.numbers).iter().all(has),
            (Check::Dependency(name, node), Kind::Object) => !has(&name) || self.tests(node, value),
            (Check::Properties(named, patterned, other), Kind::Object) => contents.all(|member| {
                self.member_nodes(member.id, named, patterned, other)
                    .all(|node| self.accepts_apart(node, member, verdict))
            }),
            (Check::PropertyNames(node), Kind::Object) => {
                contents.all(|member| tables.accepts_string(node, document.key(member.id)))
            }
            _ => true,
        }
    }

    #[inline(always)]
    fn accepts_items(&self, array: Cursor, node: NodeId, verdict: Verdict) -> bool {
        let Node(types, checks) = self.tables.nodes[usize::from(node)];
        for item in self.document.contents(array) {
            self.document.read_ahead(item.id);
            if !item.kind().is_in(types)
                || !(checks.is_empty() || self.passes_checks(node, item, verdict))
            {
                return false;
            }
        }
        true
    }

    #[inline(never)]
    fn accepts_one_arm(&self, union: &Union, value: Cursor, verdict: Verdict) -> bool {
        let arms = self.candidates(union, value);
        let mut matching = arms.filter(|arm| self.accepts_apart(*arm, value, verdict));
        matching.next().is_some()
            && (!union.is_exclusive
                || (union.overlaps_by_mistake && self.document.overlooks_errata())
                || matching.next().is_none())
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
