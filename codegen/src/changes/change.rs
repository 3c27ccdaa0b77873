//! A change as `Release::diff` reports it. `compare` describes it, and a plan carries it.

use crate::graph::SchemaId;

/// It always reads from the older release to the newer.
pub(crate) struct Change {
    pub kind: ChangeKind,
    /// The member that it concerns, or none for the place itself.
    pub member: Option<String>,
    pub detail: String,
    /// The schemas of a new member or of new values, outermost first. A downgrade can lose those.
    pub added: Vec<SchemaId>,
}

/// It prints as the runtime's variant of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ChangeKind {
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

impl Change {
    pub fn new(kind: ChangeKind, detail: String) -> Self {
        Self {
            kind,
            member: None,
            detail,
            added: Vec::new(),
        }
    }
}
