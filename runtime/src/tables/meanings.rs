//! What the review of a hop found: the cost of each loss, and the meanings that changed.

use super::{LossClass, Name, NodeId, Span};

pub type CostId = u16;

/// What losing one member or value puts at stake, in each kind of message.
pub struct Cost {
    /// In a mutating request, or a check.
    pub mutation: Stake,
    pub read: Stake,
    /// In a response or a document.
    pub qualifier: Option<Qualifier>,
}

pub struct Stake {
    pub class: LossClass,
    /// It is no change to what an update updates.
    pub is_envelope: bool,
    /// In `numbers`: the tools in which it is binding, whatever the class.
    pub binding_in: Span,
    pub trigger: Trigger,
}

/// What the lost value, and the object around it, must be for the loss to matter.
#[derive(Clone, Copy)]
pub struct Trigger {
    pub value: NodeId,
    pub holder: NodeId,
}

/// A value that limits, conditions or revokes something else.
pub struct Qualifier {
    pub trigger: Trigger,
    /// How many objects further out than its holder the qualified one is.
    pub outward: u8,
    /// In `numbers`: the members of that object that it qualifies. With none, the whole.
    pub members: Span,
    /// Omitting what it qualifies would widen the claim too.
    pub fails: bool,
    /// As an item, it qualifies something only if its list is left empty.
    pub if_last: bool,
    /// It qualifies something only if another row has the same `rows_by`.
    pub if_shared: bool,
    /// In `numbers`: if another row agrees on these members, the whole list goes.
    pub rows_by: Span,
}

/// A rule that is data.
pub struct Meaning {
    pub name: &'static str,
    pub why: &'static str,
    pub spares_requests: bool,
    /// What the caller's request must be, if it matters.
    pub request: Option<NodeId>,
    /// What the object at the rule's address must be.
    pub holder: NodeId,
    /// In `numbers`: the steps from there to the values concerned. `*` is any child.
    pub path: Span,
    /// What each of those must be.
    pub value: NodeId,
    pub effect: Effect,
    pub edits: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// The value stays, with a loss of its meaning.
    Report,
    /// Likewise, and the loss is binding in any message.
    Bind,
    /// The value would be valid but false. It is refused unless the policy drops everything.
    Refuse,
    /// The value has no valid form, so it is refused under every policy.
    Omit,
    Fail,
    /// The target does not declare the member, but understands it. It stays, unless the policy
    /// drops everything.
    Keep,
    Rewrite,
}

#[derive(Clone, Copy)]
pub enum Edit {
    /// A member, and the path in `numbers` to copy it from.
    Copy(Name, Span),
    /// A member, and the name of its JSON.
    Set(Name, Name),
    Remove(Name),
    /// The name of the JSON that takes the value's own place.
    Become(Name),
}
