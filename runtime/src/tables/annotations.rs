//! What the lint knows of an object, beyond what its schema asserts.

use super::{Name, NodeId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Annotation {
    /// A member, and what takes its place, if anything does.
    Deprecated(Name, Name),
    /// It is meant to hold more members than it declares.
    Open,
    /// It is a task, whose `task_type` says what its `result` is.
    HoldsResult,
    /// Some agents serve this message by another schema.
    AlsoDeclaredBy(NodeId),
}
