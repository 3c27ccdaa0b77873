//! The field diff of one hop in one direction, as plain data for the emitter.

use serde_json::Value;

use super::Comparison;
use crate::changes::{Class, Rule};
use crate::graph::{SchemaId, Types};

pub(crate) struct Diff {
    pub roots: Vec<Root>,
    pub pairs: Vec<Pair>,
    /// What the review gate judges. Only a downgrade has one.
    pub comparison: Option<Comparison>,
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
pub(crate) struct Pair {
    pub source: Vec<SchemaId>,
    pub target: Vec<SchemaId>,
    pub if_refused: IfRefused,
    /// Of losing a scalar here.
    pub cost: Cost,
    pub variants: Vec<Variant>,
    pub notes: Vec<Note>,
    /// Whether a conversion has anything to do here or below. Otherwise the pair only has notes.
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

#[derive(Clone, Default)]
pub(crate) struct Cost {
    pub class: Option<Class>,
    pub advisory_values: Vec<Value>,
}

/// One source form of a pair, and how to convert a value that takes it.
pub(crate) struct Variant {
    pub types: Types,
    pub arms: Vec<SchemaId>,
    /// For choosing among variants: the members with one allowed value, and all declared ones.
    pub constants: Vec<(String, Vec<SchemaId>)>,
    pub declared: Vec<String>,
    /// The first of the constants that is a string, with its text.
    pub tag: Option<(String, String)>,
    pub counterpart: Counterpart,
    pub steps: Vec<Step>,
    pub members: Vec<Member>,
    pub items: Option<PairIndex>,
    /// Map values, by key pattern.
    pub entries: Vec<(Option<String>, Action)>,
    /// The `propertyNames` of the source and the target, when they differ.
    pub keys: Option<[Vec<SchemaId>; 2]>,
}

pub(crate) enum Counterpart {
    Missing,
    /// The target has only the boolean of a `boolean | object`.
    Boolean,
    Arms(Vec<SchemaId>),
}

#[derive(PartialEq)]
pub(crate) struct Step {
    pub rule: Rule,
    /// The member's name in the source and in the target.
    pub rename: Option<(String, String)>,
    pub schema: Option<SchemaId>,
    /// Whether the variant is the arm of a response that only reports errors.
    pub is_error_arm: bool,
}

pub(crate) struct Member {
    pub name: String,
    pub action: Action,
    pub is_required: bool,
}

pub(crate) enum Action {
    Keep,
    Convert(PairIndex),
    /// A loss, unless `accepted_by` is a map's value schema that accepts the value.
    Drop {
        cost: Cost,
        is_nullable: bool,
        accepted_by: Option<Vec<SchemaId>>,
    },
    /// Part of the version envelope, which is never reported.
    Discard,
}

/// A difference for people to read, always from the older release to the newer.
#[derive(PartialEq)]
pub(crate) struct Note {
    pub kind: NoteKind,
    /// The member that it concerns, or none for the place itself.
    pub member: Option<String>,
    pub detail: String,
    pub class: Option<Class>,
    /// The key for `classes` in a changes file, for what the newer release adds.
    pub address: Option<String>,
}

/// It prints as the runtime's variant of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NoteKind {
    MemberAdded,
    MemberRemoved,
    BecameRequired,
    BecameOptional,
    ValuesAdded,
    ValuesRemoved,
    ArmAdded,
    ArmRemoved,
    TypeChanged,
    ConstraintsChanged,
}

impl Variant {
    pub fn actions(&self) -> impl Iterator<Item = &Action> {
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
