//! One release's types as plain data. They carry shape; the tables carry constraints.

use serde_json::Value;

use crate::graph::{SchemaId, Types};

pub(super) type DeclIndex = usize;

#[derive(Clone, PartialEq)]
pub(super) enum Ty {
    Json,
    Bool,
    Integer,
    Number,
    Text,
    List(Box<Ty>),
    Map(Box<Ty>),
    Nullable(Box<Ty>),
    Named(DeclIndex),
}

/// A type with a name.
pub(super) struct Decl {
    /// Empty until every type is known.
    pub name: String,
    pub origin: Origin,
    /// The schema that its documentation cites, and whose file it is written beside.
    pub schema: SchemaId,
    pub kind: Kind,
}

/// What a type is named after.
#[derive(Clone)]
pub(super) enum Origin {
    /// A tool's message, which always has this name.
    Message(String),
    /// Where its schemas stand, best first.
    Places(Vec<SchemaId>),
    /// An arm together with the members that stand beside its union.
    Arm(DeclIndex, String),
}

pub(super) enum Kind {
    Alias(Ty),
    Struct(Struct),
    /// The texts of an enum.
    Listed(Vec<String>),
    Union(Vec<Arm>),
}

pub(super) struct Struct {
    /// Required members with one allowed text or flag. They have no field.
    pub constants: Vec<(String, Value)>,
    /// The required ones come first, and the conditional ones last.
    pub fields: Vec<Field>,
    /// Members whose keys match one of these patterns.
    pub entries: Option<(Vec<String>, Ty)>,
    /// The type of every other member.
    pub extra: Ty,
    /// For a response, the statuses of the async variants that it holds too.
    pub async_statuses: Vec<String>,
}

pub(super) struct Field {
    pub key: String,
    pub ty: Ty,
    pub presence: Presence,
    /// Declared, yet ruled out by a `not`. Programs may name the field, so it is only deprecated.
    pub is_forbidden: bool,
    pub schemas: Vec<SchemaId>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Presence {
    Required,
    Optional,
    /// A response declares it, and its async variant's own schema allows anything there.
    Open,
    /// Only a condition or a constraining arm declares it.
    Conditional,
}

pub(super) struct Arm {
    pub label: String,
    pub ty: Ty,
    pub schema: SchemaId,
    /// An async variant that the response's own schema does not list.
    pub is_unlisted: bool,
    pub tests: Vec<ArmTest>,
}

/// What the runtime tells an arm by.
#[derive(Default)]
pub(super) struct ArmTest {
    pub types: Types,
    pub tags: Vec<(String, Vec<Value>)>,
    pub lists: Vec<(String, Vec<Value>)>,
    pub required: Vec<String>,
    pub forbidden: Vec<String>,
    pub own: Vec<String>,
    pub is_closed: bool,
}
