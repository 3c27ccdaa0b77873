//! What can be told of an object from its filter alone.
//!
//! The runtime gives each object a filter with one bit for each member's name. Many names share a
//! bit, so a set bit proves nothing, but a clear one proves that a member is absent. Most
//! conditions in the schemas are about members that most objects lack.

use super::Tables;
use super::constraints::ANY;
use crate::graph::{Schema, SchemaId, Types};

/// Every object's filter has this bit.
const ALWAYS: u32 = 1 << 31;

/// Each field is a set of filter bits.
#[derive(Clone, Copy)]
pub(super) struct Guard {
    /// An object that lacks any of these is refused.
    pub needs: u32,
    /// An object that has none of these is accepted.
    pub triggers: u32,
    /// An object that has none of these is refused.
    needs_one_of: u32,
}

impl Guard {
    /// For a schema of which nothing is known.
    pub const UNKNOWN: Self = Self {
        needs: 0,
        triggers: ALWAYS,
        needs_one_of: ALWAYS,
    };
    pub const ACCEPTS_ALL: Self = Self::triggered_by(0);
    const REFUSES_ALL: Self = Self {
        needs_one_of: 0,
        ..Self::UNKNOWN
    };

    /// `node` gives the node of a subschema.
    pub fn of(
        tables: &mut Tables,
        schema: &Schema,
        node: impl Fn(SchemaId) -> Option<usize>,
    ) -> Self {
        if schema.types.and(Types::OBJECT) == Types::NONE {
            return Self::REFUSES_ALL;
        }
        let Tables { names, guards, .. } = tables;
        let inner = |id| {
            node(id)
                .and_then(|node| guards.get(&node))
                .copied()
                .unwrap_or(Self::UNKNOWN)
        };
        // It must match `filter_bit` in the runtime.
        let mut bit = |name: &str| 1_u32 << (names.number(name) % 31);
        let optional = |id: Option<SchemaId>| id.map_or(Self::ACCEPTS_ALL, inner);
        let mut parts = Vec::new();
        for name in &schema.required {
            parts.push(Self {
                needs: bit(name),
                needs_one_of: bit(name),
                triggers: ALWAYS,
            });
        }
        let named = schema
            .properties
            .keys()
            .chain(schema.dependencies.iter().map(|(name, _)| name));
        parts.extend(named.map(|name| Self::triggered_by(bit(name))));
        parts.extend(schema.all_of.iter().map(|id| inner(*id)));
        parts.extend(schema.not.map(|id| inner(id).negated()));
        for union in &schema.unions {
            let any = union
                .arms
                .iter()
                .map(|arm| inner(*arm))
                .reduce(Self::or)
                .unwrap_or(Self::REFUSES_ALL);
            parts.push(if union.is_exclusive {
                Self {
                    triggers: ALWAYS,
                    ..any
                }
            } else {
                any
            });
        }
        if let Some(condition) = schema.condition {
            let test = inner(condition.test);
            parts.push(test.negated().or(optional(condition.then)));
            parts.push(test.or(optional(condition.otherwise)));
        }
        let judges_any_member = schema.values.is_some()
            || !schema.limits.is_empty()
            || !schema.pattern_properties.is_empty()
            || schema.property_names.is_some()
            || schema
                .additional_properties
                .is_some_and(|id| node(id) != Some(ANY));
        parts.extend(judges_any_member.then_some(Self::UNKNOWN));
        parts.into_iter().fold(Self::ACCEPTS_ALL, Self::and)
    }

    const fn triggered_by(triggers: u32) -> Self {
        Self {
            triggers,
            ..Self::UNKNOWN
        }
    }

    fn and(self, other: Self) -> Self {
        Self {
            needs: self.needs | other.needs,
            triggers: self.triggers | other.triggers,
            needs_one_of: narrower(self.needs_one_of, other.needs_one_of),
        }
    }

    fn or(self, other: Self) -> Self {
        Self {
            needs: self.needs & other.needs,
            triggers: narrower(self.triggers, other.triggers),
            needs_one_of: self.needs_one_of | other.needs_one_of,
        }
    }

    fn negated(self) -> Self {
        Self {
            needs: 0,
            triggers: self.needs_one_of,
            needs_one_of: self.triggers,
        }
    }
}

/// Both are true, and the one that fewer objects touch decides more often.
fn narrower(left: u32, right: u32) -> u32 {
    std::cmp::min_by_key(left, right, |bits| (bits & ALWAYS, bits.count_ones()))
}
