//! Draft-07 validation with formats asserted. This module gives verdicts; `explain` says why.

mod explain;
mod fit;
mod formats;
mod problem;

use std::cell::RefCell;
use std::collections::BTreeMap;

pub(crate) use self::explain::{Cause, Fault, MAX_FAULTS};
pub use self::problem::Problem;
pub(crate) use self::problem::{must_be_one_of, type_names};
use crate::json::{Decimal, Document, Kind, ValueId};
use crate::tables::{ANY, Bound, Check, Name, Node, NodeId, Span, Tables, Union, find_node};

impl Document<'_> {
    pub(crate) fn is_valid(&self, value: ValueId, node: NodeId) -> bool {
        Validator::new(self).accepts(node, value, Verdict::Keep)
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
    recursive_verdicts: RefCell<BTreeMap<(ValueId, NodeId), bool>>,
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

    /// Most nodes assert only a type, and those are judged without a call.
    #[inline(always)]
    fn accepts(&self, node: NodeId, value: ValueId, verdict: Verdict) -> bool {
        let Node(types, checks) = self.tables.nodes[usize::from(node)];
        if !self.document.kind(value).is_in(types) {
            return false;
        }
        if checks.is_empty() || self.document.is_known_valid(value, node) {
            return true;
        }
        let is_valid = self.passes(checks.of(self.tables.checks), value, verdict);
        if is_valid && verdict == Verdict::Keep {
            self.document.remember_valid(value, node);
        }
        is_valid
    }

    #[inline]
    fn tests(&self, node: NodeId, value: ValueId) -> bool {
        self.accepts(node, value, Verdict::Discard)
    }

    /// Whether a value passes every one of `checks`.
    fn passes(&self, checks: &[Check], value: ValueId, verdict: Verdict) -> bool {
        let (tables, document) = (self.tables, self.document);
        let kind = document.kind(value);
        for check in checks {
            let passes = match *check {
                Check::Required(names) => {
                    kind != Kind::Object || document.has_members(value, names.of(tables.numbers))
                }
                Check::Properties(named, patterned, other) => {
                    kind != Kind::Object
                        || self.accepts_members(value, named, patterned, other, verdict)
                }
                Check::Items(node) => {
                    kind != Kind::Array || self.accepts_items(value, node, verdict)
                }
                Check::Values(texts, _) if kind == Kind::String => texts
                    .of(tables.numbers)
                    .binary_search(&document.text_name(value))
                    .is_ok(),
                Check::MinItems(1) => kind != Kind::Array || document.first_child(value).is_some(),
                Check::Matches(pattern) => {
                    kind != Kind::String || tables.pattern(pattern).is_match(document.text(value))
                }
                Check::Dependency(name, node) => {
                    document.named_member(value, name).is_none() || self.tests(node, value)
                }
                Check::All(node) => self.accepts(node, value, verdict),
                Check::Not(node) => !self.tests(node, value),
                Check::If(test, then, otherwise) => self.tests(
                    if self.tests(test, value) {
                        then
                    } else {
                        otherwise
                    },
                    value,
                ),
                Check::Union(ref union) => self.accepts_one_arm(union, value, verdict),
                _ => self.passes_rarer(check, value, kind),
            };
            if !passes {
                return false;
            }
        }
        true
    }

    /// Kept out of `passes`, whose every call would otherwise pay for this one's stack frame.
    #[inline(never)]
    fn passes_rarer(&self, check: &Check, value: ValueId, kind: Kind) -> bool {
        let (tables, document) = (self.tables, self.document);
        match (*check, kind) {
            (Check::Values(_, literals), _) => literals
                .of(tables.numbers)
                .iter()
                .any(|literal| self.equals(value, tables.text(*literal))),
            (Check::Bound(bound, limit), Kind::Integer | Kind::Fraction) => {
                let order = Decimal::compare(document.text(value), tables.text(limit));
                match bound {
                    Bound::Minimum => order.is_ge(),
                    Bound::Maximum => order.is_le(),
                    Bound::ExclusiveMinimum => order.is_gt(),
                    Bound::ExclusiveMaximum => order.is_lt(),
                }
            }
            (Check::MultipleOf(divisor), Kind::Integer | Kind::Fraction) => {
                Decimal::new(document.text(value))
                    .is_multiple_of(Decimal::new(tables.text(divisor)))
            }
            // A character takes one to four bytes, which mostly settles a length without counting.
            (Check::MinLength(count), Kind::String) => {
                let text = document.text(value);
                text.len().div_ceil(4) >= count as usize || text.chars().count() >= count as usize
            }
            (Check::MaxLength(count), Kind::String) => {
                let text = document.text(value);
                text.len() <= count as usize || text.chars().count() <= count as usize
            }
            (Check::Format(format), Kind::String) => format.accepts(document.text(value)),
            (Check::MinItems(count), Kind::Array) | (Check::MinProperties(count), Kind::Object) => {
                document.children(value).take(count as usize).count() == count as usize
            }
            (Check::MaxItems(count), Kind::Array) | (Check::MaxProperties(count), Kind::Object) => {
                document.children(value).nth(count as usize).is_none()
            }
            (Check::UniqueItems, Kind::Array) => document.repeated_items(value).is_empty(),
            (Check::Contains(node), Kind::Array) => {
                document.children(value).any(|item| self.tests(node, item))
            }
            (Check::PropertyNames(node), Kind::Object) => document
                .children(value)
                .all(|member| tables.accepts_string(node, document.key(member))),
            (Check::Recur(node), _) => self.accepts_recursively(node, value),
            _ => true,
        }
    }

    #[inline]
    fn accepts_items(&self, array: ValueId, node: NodeId, verdict: Verdict) -> bool {
        for item in self.document.children(array) {
            if !self.accepts(node, item, verdict) {
                return false;
            }
        }
        true
    }

    #[inline]
    fn accepts_members(
        &self,
        object: ValueId,
        named: Span,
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
                .named_member(object, *name)
                .is_none_or(|member| self.accepts(*node, member, verdict));
        }
        for member in document.children(object) {
            if !self.accepts(
                find_node(rows, document.key_name(member)).unwrap_or(other),
                member,
                verdict,
            ) {
                return false;
            }
        }
        true
    }

    #[inline(never)]
    fn accepts_patterned_members(
        &self,
        object: ValueId,
        named: Span,
        patterned: Span,
        other: NodeId,
        verdict: Verdict,
    ) -> bool {
        self.document.children(object).all(|member| {
            self.member_nodes(member, named, patterned, other)
                .all(|node| self.accepts(node, member, verdict))
        })
    }

    #[inline(never)]
    fn accepts_one_arm(&self, union: &Union, value: ValueId, verdict: Verdict) -> bool {
        let mut matches = 0;
        for arm in self.candidates(union, value) {
            matches += usize::from(self.accepts(arm, value, verdict));
            if matches == 1 + usize::from(union.is_exclusive) {
                return !union.is_exclusive;
            }
        }
        matches == 1
    }

    /// The nodes that a `Properties` check applies to one member.
    fn member_nodes(
        &self,
        member: ValueId,
        named: Span,
        patterned: Span,
        other: NodeId,
    ) -> impl Iterator<Item = NodeId> {
        let (tables, key) = (self.tables, self.document.key(member));
        let declared = find_node(named.of(tables.keyed_nodes), self.document.key_name(member));
        let matching = patterned
            .of(tables.keyed_nodes)
            .iter()
            .filter(move |row| tables.pattern(row.0).is_match(key));
        let mut nodes = declared
            .into_iter()
            .chain(matching.map(|row| row.1))
            .peekable();
        let fallback = nodes.peek().is_none().then_some(other);
        nodes.chain(fallback)
    }

    /// The arms that the value's tag allows, or all of them when it has none.
    #[inline]
    fn candidates(&self, union: &Union, value: ValueId) -> impl Iterator<Item = NodeId> + use<> {
        let (untagged, tagged): (&[NodeId], &[(Name, NodeId)]) =
            match self.document.named_member(value, union.tag) {
                None => (union.arms.of(self.tables.numbers), &[]),
                Some(tag) => {
                    let (text, rows) = (
                        self.document.text_name(tag),
                        union.arms_by_tag.of(self.tables.keyed_nodes),
                    );
                    (
                        &[],
                        &rows[rows.partition_point(|row| row.0 < text)
                            ..rows.partition_point(|row| row.0 <= text)],
                    )
                }
            };
        untagged
            .iter()
            .copied()
            .chain(tagged.iter().map(|row| row.1))
    }

    fn accepts_recursively(&self, node: NodeId, value: ValueId) -> bool {
        let known = self
            .recursive_verdicts
            .borrow()
            .get(&(value, node))
            .copied();
        known.unwrap_or_else(|| {
            let is_valid = self.tests(node, value);
            self.recursive_verdicts
                .borrow_mut()
                .insert((value, node), is_valid);
            is_valid
        })
    }

    /// Whether a value that is not a string equals a JSON literal.
    fn equals(&self, value: ValueId, literal: &str) -> bool {
        let (kind, text) = (self.document.kind(value), self.document.text(value));
        match literal.as_bytes().first() {
            Some(b'[' | b'{') => {
                kind.is_container()
                    && Document::parse(self.tables, literal).is_ok_and(|literal| {
                        literal.fingerprint(ValueId::ROOT) == self.document.fingerprint(value)
                    })
            }
            Some(b'-' | b'0'..=b'9') => kind.is_number() && Decimal::compare(text, literal).is_eq(),
            _ => text == literal,
        }
    }
}
