//! The plan of one direction of a hop, as plain data for the emitter.

use serde_json::Value;

use crate::changes::{ChangeKind, Meaning, RequestVerdict, ResponseVerdict, Rule};
use crate::graph::{Release, SchemaId, Types};

/// Both directions of the hop that leads to a release from the one before.
pub(crate) struct HopPlans<'g> {
    pub newer: &'g Release,
    pub up: Plan<'g>,
    pub down: Plan<'g>,
}

pub(crate) struct Plan<'g> {
    pub roots: Vec<Root>,
    pub pairs: Vec<Pair<'g>>,
}

/// Where the conversion of a whole document starts.
pub(crate) struct Root {
    pub source_path: String,
    pub target_path: String,
    pub pair: Option<PairIndex>,
}

/// `None` stands for a pair that is the same all the way down.
pub(crate) type PairIndex = usize;

/// One place in a payload, as both releases describe it.
#[derive(Default)]
pub(crate) struct Pair<'g> {
    pub source: Vec<SchemaId>,
    pub target: Vec<SchemaId>,
    pub if_refused: IfRefused,
    /// Of losing a scalar here.
    pub cost: Cost<'g>,
    pub alternatives: Vec<AlternativePlan<'g>>,
    pub changes: Vec<ChangeRow<'g>>,
    /// Whether a conversion has anything to do here or below. Otherwise the pair only describes.
    pub is_active: bool,
}

/// It prints as the runtime's variant of the same name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum IfRefused {
    #[default]
    Leave,
    DropNull,
    DropValue,
    Omit,
    Fail,
}

/// The verdicts on losing something.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Cost<'g> {
    /// The outermost schema of what would be lost. Its verdicts are under this one's address.
    pub schema: Option<SchemaId>,
    pub mutation: Option<Stake<'g, RequestVerdict>>,
    pub read: Option<Stake<'g, RequestVerdict>>,
    pub qualifier: Option<Stake<'g, ResponseVerdict>>,
    /// Values that bind nobody in any request.
    pub advisory_values: &'g [Value],
}

#[derive(Clone, PartialEq)]
pub(crate) struct Stake<'g, V> {
    pub verdict: &'g V,
    /// The values that say no more than absence does.
    pub harmless: Vec<Value>,
}

/// One source alternative of a pair, and how to convert a value that takes it.
pub(crate) struct AlternativePlan<'g> {
    pub types: Types,
    pub arms: Vec<SchemaId>,
    /// For choosing among alternatives: the members with one allowed value, and all declared ones.
    pub constants: Vec<(String, Vec<SchemaId>)>,
    pub declared: Vec<String>,
    /// The first of the constants that is a string, with its text.
    pub tag: Option<(String, String)>,
    pub counterpart: Counterpart,
    pub steps: Vec<Step<'g>>,
    pub members: Vec<Member<'g>>,
    pub items: Option<PairIndex>,
    /// Map values, by key pattern.
    pub entries: Vec<(Option<String>, Action<'g>)>,
    /// The `propertyNames` of the source and the target, when they differ.
    pub keys: Option<[Vec<SchemaId>; 2]>,
}

pub(crate) enum Counterpart {
    Missing,
    /// The target has only the boolean of a `boolean | object`.
    Boolean,
    Arms(Vec<SchemaId>),
}

pub(crate) enum Step<'g> {
    Rule {
        rule: Rule,
        /// The member's name in the source and in the target.
        rename: Option<(&'g str, &'g str)>,
        schema: Option<SchemaId>,
        /// Whether the alternative is the arm of a response that only reports errors.
        is_error_arm: bool,
    },
    /// With one of its paths.
    Meaning(&'g Meaning, &'g str),
}

pub(crate) struct Member<'g> {
    pub name: String,
    pub action: Action<'g>,
    pub is_required: bool,
}

pub(crate) enum Action<'g> {
    Keep,
    Convert(PairIndex),
    /// A loss, unless `accepted_by` is a map's value schema that accepts the value.
    Drop {
        cost: Cost<'g>,
        is_nullable: bool,
        accepted_by: Option<Vec<SchemaId>>,
    },
    /// Part of the version envelope, which is never reported.
    Discard,
}

/// A [`Change`](crate::changes::Change), with the verdicts on what it adds.
#[derive(PartialEq)]
pub(crate) struct ChangeRow<'g> {
    pub kind: ChangeKind,
    pub member: Option<String>,
    pub detail: String,
    pub cost: Cost<'g>,
}

impl<'g> AlternativePlan<'g> {
    pub fn actions(&self) -> impl Iterator<Item = &Action<'g>> {
        let members = self.members.iter().map(|member| &member.action);
        members.chain(self.entries.iter().map(|(_, action)| action))
    }

    pub fn children(&self) -> impl Iterator<Item = PairIndex> + '_ {
        let converted = self.actions().filter_map(|action| match action {
            Action::Convert(pair) => Some(*pair),
            _ => None,
        });
        converted.chain(self.items)
    }
}
