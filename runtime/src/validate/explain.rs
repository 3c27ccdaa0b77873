//! Traces a refusal to the values that cause it.

use super::alternatives::{Choice, is_about_values};
use super::{Validator, Verdict};
use crate::json::{Document, ValueId};
use crate::tables::{Check, Name, NodeId, Union};

/// No search goes on past this many faults.
pub(crate) const MAX_FAULTS: usize = 100_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Fault {
    pub value: ValueId,
    pub cause: Cause,
    pub(super) choice: Choice,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Cause {
    /// The value has none of these types.
    Type(u8),
    /// A check that has no subschema to blame.
    Check(&'static Check),
    /// The value lacks this member.
    Missing(Name),
    /// The value is an item that equals an earlier one.
    Repeated,
    /// The value is a member that a closed object does not declare.
    Undeclared,
    /// The value is a member whose key breaks `propertyNames`.
    Key(NodeId),
    /// The value is a member that makes its object match this node, under a `not`.
    Forbidden(NodeId),
    /// The value is a tag that no arm allows.
    Tag(&'static Union),
    /// The value matches several arms of a `oneOf`.
    Ambiguous,
}

impl Document<'_> {
    /// Up to `limit` reasons why `node` refuses `value`. A dropped value is never blamed.
    pub(crate) fn faults(&self, value: ValueId, node: NodeId, limit: usize) -> Vec<Fault> {
        let mut search = Search {
            validator: Validator::new(self),
            faults: Vec::new(),
            limit,
        };
        search.node(node, value);
        search.faults
    }
}

struct Search<'a> {
    validator: Validator<'a>,
    faults: Vec<Fault>,
    limit: usize,
}

impl Search<'_> {
    fn blame(&mut self, value: ValueId, cause: Cause) {
        if self.faults.len() < self.limit && !self.validator.document.is_dropped(value) {
            self.faults.push(Fault {
                value,
                cause,
                choice: Choice::Settled,
            });
        }
    }

    fn node(&mut self, node: NodeId, value: ValueId) {
        let document = self.validator.document;
        if self.faults.len() >= self.limit
            || document.is_dropped(value)
            || document.is_known_valid(document.cursor(value), node)
        {
            return;
        }
        let (types, checks) = self.validator.tables.node(node);
        let kind = document.kind(value);
        if !kind.is_in(types) {
            return self.blame(value, Cause::Type(types));
        }
        for check in checks {
            if !(self.validator).passes(check, document.cursor(value), Verdict::Discard) {
                self.check(check, value);
            }
        }
    }

    /// Explains a check that fails.
    fn check(&mut self, check: &'static Check, value: ValueId) {
        let (tables, document) = (self.validator.tables, self.validator.document);
        match check {
            Check::Required(names) => {
                let missing = names
                    .of(tables.numbers)
                    .iter()
                    .filter(|name| document.named_member(value, **name).is_none());
                missing.for_each(|name| self.blame(value, Cause::Missing(*name)));
            }
            &Check::Properties(named, patterned, other) => {
                for member in document.children(value) {
                    let nodes: Vec<_> = self
                        .validator
                        .member_nodes(member, named, patterned, other)
                        .collect();
                    if nodes == [other] && tables.node(other).0 == 0 {
                        self.blame(member, Cause::Undeclared);
                    } else {
                        nodes.into_iter().for_each(|node| self.node(node, member));
                    }
                }
            }
            &Check::PropertyNames(node) => {
                let refused = document
                    .children(value)
                    .filter(|member| !tables.accepts_string(node, document.key(*member)));
                refused.for_each(|member| self.blame(member, Cause::Key(node)));
            }
            &Check::Items(node) => document
                .children(value)
                .for_each(|item| self.node(node, item)),
            Check::UniqueItems => document
                .repeated_items(value)
                .into_iter()
                .for_each(|item| self.blame(item, Cause::Repeated)),
            &(Check::All(node) | Check::Recur(node) | Check::Dependency(_, node)) => {
                self.node(node, value)
            }
            &Check::If(test, then, otherwise) => self.node(
                if self.validator.holds(test, value) {
                    then
                } else {
                    otherwise
                },
                value,
            ),
            &Check::Not(node) => match self.forbidden_member(node, value) {
                Some((member, node)) => self.blame(member, Cause::Forbidden(node)),
                None => self.blame(value, Cause::Check(check)),
            },
            Check::Union(union) => self.union(union, value),
            _ => self.blame(value, Cause::Check(check)),
        }
    }

    /// The member whose presence makes `value` match `node`, and the node that requires it.
    fn forbidden_member(&self, node: NodeId, value: ValueId) -> Option<(ValueId, NodeId)> {
        let Validator {
            tables, document, ..
        } = self.validator;
        tables.node(node).1.iter().find_map(|check| match *check {
            Check::Required(names) => {
                let members = names
                    .of(tables.numbers)
                    .iter()
                    .filter_map(|name| document.named_member(value, *name));
                members.max().map(|member| (member, node))
            }
            Check::All(inner) => self.forbidden_member(inner, value),
            Check::Union(union) => {
                let matching = union
                    .arms
                    .of(tables.numbers)
                    .iter()
                    .find(|arm| self.validator.holds(**arm, value));
                self.forbidden_member(*matching?, value)
            }
            _ => None,
        })
    }

    fn union(&mut self, union: &'static Union, value: ValueId) {
        let validator = &self.validator;
        let document = validator.document;
        if validator
            .candidates(union, document.cursor(value))
            .any(|arm| validator.holds(arm, value))
        {
            return self.blame(value, Cause::Ambiguous);
        }
        let arms = validator.closest_arms(union, value);
        let Some(&arm) = arms.first() else {
            return self.blame(
                document.named_member(value, union.tag).unwrap_or(value),
                Cause::Tag(union),
            );
        };
        let first = self.faults.len();
        self.node(arm, value);
        if arms.len() > 1 {
            self.leave_open(first, union, &arms, value);
        }
    }

    /// Marks the faults from `first` on that another of the `arms` might not have.
    fn leave_open(&mut self, first: usize, union: &'static Union, arms: &[NodeId], value: ValueId) {
        let (validator, document) = (&self.validator, self.validator.document);
        let (common, mut own): (Vec<_>, Vec<_>) = (self.faults.drain(first..))
            .partition(|fault| validator.is_unanimous(arms, value, fault));
        // With a tag that no arm has, the rest of one arm's demands are beside the point.
        let tag = own.iter().find(|fault| {
            is_about_values(fault.cause)
                && document.parent(fault.value) == value
                && validator.misfit(arms[0], value).is_contradicted()
        });
        if let Some(&tag) = tag {
            own = vec![tag];
        }
        for (index, fault) in own.iter_mut().enumerate() {
            fault.choice = match index {
                0 => Choice::Listed(union, value),
                _ => Choice::Mentioned,
            };
        }
        self.faults.extend(common.into_iter().chain(own));
    }
}
