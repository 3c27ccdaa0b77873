//! Finds the arm of a union that an invalid value was meant to be.

use std::cmp::Reverse;

use super::Validator;
use crate::json::{Document, Kind, ValueId};
use crate::tables::{Check, NodeId};

/// How badly a value fits a node, looking no deeper than its members. Less is better, and earlier
/// fields outweigh later ones.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Misfit {
    has_wrong_type: bool,
    contradicted_constants: usize,
    declared_members: Reverse<usize>,
    /// Members that are missing, or present though forbidden.
    wrong_members: usize,
}

impl Misfit {
    pub fn is_contradicted(self) -> bool {
        self.contradicted_constants > 0
    }

    /// Whether the value says nothing for one of the two. A member that it lacks says nothing, nor
    /// does one that it has, in an arm whose constants it contradicts. A scalar says only its type.
    pub fn is_tied_with(self, other: Self, kind: Kind) -> bool {
        let said = |misfit: Self| {
            let declared = (!misfit.is_contradicted()).then_some(misfit.declared_members);
            let fitting =
                (kind.is_container()).then_some((misfit.contradicted_constants, declared));
            (!misfit.has_wrong_type).then_some(fitting)
        };
        said(self) == said(other)
    }

    fn add(&mut self, other: Self) {
        self.has_wrong_type |= other.has_wrong_type;
        self.contradicted_constants += other.contradicted_constants;
        self.declared_members.0 += other.declared_members.0;
        self.wrong_members += other.wrong_members;
    }
}

impl Validator<'_> {
    pub(super) fn holds(&self, node: NodeId, value: ValueId) -> bool {
        self.tests(node, self.document.cursor(value))
    }

    pub(super) fn misfit(&self, node: NodeId, value: ValueId) -> Misfit {
        let (tables, document) = (self.tables, self.document);
        let (types, checks) = tables.node(node);
        let is_object = document.kind(value) == Kind::Object;
        let mut misfit = Misfit {
            has_wrong_type: !document.kind(value).is_in(types),
            ..Misfit::default()
        };
        for check in checks {
            match *check {
                Check::All(inner) | Check::Recur(inner) => misfit.add(self.misfit(inner, value)),
                Check::Union(union) => {
                    let arms = union.arms.of(tables.numbers).iter();
                    misfit.add(
                        arms.map(|arm| self.misfit(*arm, value))
                            .min()
                            .unwrap_or_default(),
                    );
                }
                Check::Values(..) => {
                    misfit.contradicted_constants += usize::from(!self.holds(node, value))
                }
                Check::Not(inner) => misfit.wrong_members += usize::from(self.holds(inner, value)),
                Check::Required(names) if is_object => {
                    let names = names.of(tables.numbers).iter();
                    misfit.wrong_members += names
                        .filter(|name| document.named_member(value, **name).is_none())
                        .count();
                }
                Check::Properties(named, ..) if is_object => {
                    for member in document.children(value) {
                        if let Some(&(_, declaration)) =
                            tables.named_nodes(named).get(document.key_name(member))
                        {
                            misfit.declared_members.0 += 1;
                            misfit.contradicted_constants +=
                                usize::from(self.contradicts(declaration, member));
                        }
                    }
                }
                _ => {}
            }
        }
        misfit
    }

    fn contradicts(&self, node: NodeId, value: ValueId) -> bool {
        let is_constant = |check: &Check| matches!(check, Check::Values(texts, literals) if texts.0.1 + literals.1 == 1);
        self.tables.node(node).1.iter().any(is_constant) && !self.holds(node, value)
    }
}

impl Document<'_> {
    /// Whether an object has the members that some arm of `node` requires, whatever they hold. A
    /// `status` need not be there, since the task around a result has one.
    pub(crate) fn fits_an_arm(&self, object: ValueId, node: NodeId) -> bool {
        let tables = self.tables;
        tables.node(node).1.iter().all(|check| match *check {
            Check::All(inner) => self.fits_an_arm(object, inner),
            Check::Union(union) => {
                (union.arms.of(tables.numbers).iter()).any(|arm| self.fits_an_arm(object, *arm))
            }
            Check::Required(names) => names.of(tables.numbers).iter().all(|name| {
                self.named_member(object, *name).is_some() || tables.text(*name) == "status"
            }),
            _ => true,
        })
    }

    /// Whether no arm of `node` takes a value of this JSON type.
    pub(crate) fn has_wrong_type(&self, value: ValueId, node: NodeId) -> bool {
        Validator::new(self).misfit(node, value).has_wrong_type
    }
}
