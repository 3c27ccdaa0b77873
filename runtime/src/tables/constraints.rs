//! Draft-07 assertions.

use super::{Indexed, Name, PatternId, Span};

pub type NodeId = u16;

/// The node that accepts everything.
pub(crate) const ANY: NodeId = 0;

/// A schema: the bits of the JSON types that it allows, and its checks.
pub struct Node(pub u8, pub Span);

/// A check passes any value of a type that it does not apply to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Check {
    /// `enum` and `const`: the names of the strings, and of the other values as JSON.
    Values(Indexed, Span),
    Bound(Bound, Name),
    MultipleOf(Name),
    MinLength(u32),
    MaxLength(u32),
    Matches(PatternId),
    Format(Format),
    MinItems(u32),
    MaxItems(u32),
    UniqueItems,
    Items(NodeId),
    Contains(NodeId),
    MinProperties(u32),
    MaxProperties(u32),
    Required(Indexed),
    /// `properties`, `patternProperties` and `additionalProperties`.
    Properties(Indexed, Span, NodeId),
    PropertyNames(NodeId),
    Dependency(Name, NodeId),
    All(NodeId),
    /// As `All`, where a schema refers back to one that holds it.
    Recur(NodeId),
    Not(NodeId),
    /// `if`, `then` and `else`.
    If(NodeId, NodeId, NodeId),
    Union(Union),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Union {
    pub is_exclusive: bool,
    /// A `oneOf` that was meant as an `anyOf`. An upgrade reads it as one.
    pub overlaps_by_mistake: bool,
    /// In `numbers`.
    pub arms: Span,
    /// A member whose text rules out most arms, if there is one.
    pub tag: Name,
    /// In `keyed_nodes`: each text of the tag, with each arm that allows it.
    pub arms_by_tag: Span,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Bound {
    Minimum,
    Maximum,
    ExclusiveMinimum,
    ExclusiveMaximum,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Format {
    Date,
    DateTime,
    Email,
    Hostname,
    Uri,
    UriTemplate,
}
