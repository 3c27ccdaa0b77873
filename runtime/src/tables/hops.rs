//! Field diffs.

use super::{CostId, Indexed, Meaning, Name, Named, NodeId, Span, Tables};
pub use crate::diff::ChangeKind;
pub use crate::report::LossClass;
pub use crate::rules::Rule;

pub type PairId = u16;

/// Spans of `roots`, each sorted by source path.
pub struct Hop {
    pub up: Span,
    pub down: Span,
}

/// A schema path in both releases. Here and below, no pair means no difference.
pub struct Root {
    pub source: Name,
    pub target: Name,
    pub pair: Option<PairId>,
}

/// One place in a payload, as both releases describe it.
pub struct Pair {
    pub source: NodeId,
    pub target: NodeId,
    /// Whether a conversion has anything to do here or below.
    pub is_active: bool,
    pub if_refused: IfRefused,
    /// Of losing the value here.
    pub cost: CostId,
    pub variants: Span,
    /// Only a downgrade has them.
    pub changes: Span,
}

/// What becomes of a value that the source accepts and the target does not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfRefused {
    /// The final check reports it.
    Leave,
    /// A null is dropped, and a scalar of another new type has no counterpart.
    DropNull,
    /// As `DropNull`, and a value that the target does not list is dropped too.
    DropValue,
    /// Whatever its type, it has no counterpart.
    Omit,
    Fail,
}

/// One form that an object or array takes in the source, with an arm chosen from each union.
pub struct AlternativePlan {
    pub types: u8,
    pub arms: NodeId,
    /// One of the constants, with the name of its text. It rules out most variants cheaply.
    pub tag: (Name, Name),
    /// In `keyed_nodes`: the members with one allowed value. Only a choice of variants needs it.
    pub constants: Span,
    /// In `numbers`, likewise.
    pub declared: Indexed,
    pub counterpart: Counterpart,
    pub steps: Span,
    pub members: Indexed,
    pub items: Option<PairId>,
    /// For members that are not listed, by key pattern.
    pub entries: Span,
    /// The `propertyNames` of the source and the target, when they differ.
    pub keys: Option<(NodeId, NodeId)>,
}

impl AlternativePlan {
    /// What becomes of each listed member, and under `*`, of map values and items.
    pub(crate) fn actions(&self, tables: &Tables) -> impl Iterator<Item = (&'static str, Action)> {
        let members = self.members.of(tables.members).iter();
        let entries = self.entries.of(tables.entries).iter();
        (members.map(|member| (tables.text(member.name), member.action)))
            .chain(entries.map(|(_, action)| ("*", *action)))
            .chain(self.items.map(|items| ("*", Action::Convert(items))))
    }

    /// Those of [`Self::actions`] that have a pair of their own.
    pub(crate) fn children(&self, tables: &Tables) -> impl Iterator<Item = (&'static str, PairId)> {
        self.actions(tables)
            .filter_map(|(key, action)| match action {
                Action::Convert(pair) => Some((key, pair)),
                _ => None,
            })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Counterpart {
    Missing,
    /// The target has only the boolean of a `boolean | object`.
    Boolean,
    Arms(NodeId),
}

/// A rule, with its arguments from the changes file.
pub struct Step {
    pub rule: Rule,
    /// A renamed member, in the source and in the target.
    pub from: Name,
    pub to: Name,
    /// A schema of the older release.
    pub schema: NodeId,
    /// Whether the variant is the arm of a response that only reports errors.
    pub is_error_arm: bool,
    /// For a rule that is data, its row in `meanings`.
    pub meaning: u16,
}

impl Step {
    pub(crate) fn meaning(&self, tables: &Tables) -> &'static Meaning {
        &tables.meanings[usize::from(self.meaning)]
    }
}

pub struct Member {
    pub name: Name,
    /// By the target.
    pub is_required: bool,
    pub action: Action,
}

impl Named for Member {
    #[inline]
    fn name(&self) -> Name {
        self.name
    }
}

#[derive(Clone, Copy)]
pub enum Action {
    Keep,
    Convert(PairId),
    /// A loss, unless the target is a map whose values, `accepted_by`, include this one.
    Drop {
        cost: CostId,
        is_nullable: bool,
        accepted_by: Option<NodeId>,
    },
    /// Part of the version envelope, which is never reported.
    Discard,
}

pub struct ChangeRow {
    pub kind: ChangeKind,
    pub member: Name,
    pub detail: Name,
    /// Of losing what the newer release adds.
    pub cost: CostId,
}
