//! The one flattener: the alternatives that a value can take at one place, and their members.
//!
//! The tables and the models differ only in which unions they split. The tables take every
//! [`Place::alternatives`]. A model starts from `Alternative::non_null`, and chooses arms itself.

mod alternative;
mod lookahead;
mod members;

pub(crate) use self::alternative::Alternative;
#[cfg(feature = "models")]
pub(crate) use self::{
    alternative::{AlternativeKey, live_arms},
    lookahead::declares_more,
    members::map_value,
};
use crate::graph::{Graph, SchemaId, Types};

/// The schemas that describe one place in a payload.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    /// Schemas that always apply.
    pub firm: Vec<SchemaId>,
    /// Conditional schemas. They declare members, but say nothing that always holds.
    pub loose: Vec<SchemaId>,
}

impl Place {
    pub fn of(schema: SchemaId) -> Self {
        Self {
            firm: vec![schema],
            loose: Vec::new(),
        }
    }

    pub fn schemas(&self) -> Vec<SchemaId> {
        [self.firm.as_slice(), &self.loose].concat()
    }

    /// The objects and arrays, with one arm chosen from each union that changes their structure.
    pub fn alternatives<'g>(&self, graph: &'g Graph) -> Vec<Alternative<'g>> {
        Alternative::all(graph, self, Types::CONTAINER)
    }

    /// The alternatives that a scalar can take, with one arm chosen from every union.
    pub fn scalar_alternatives<'g>(&self, graph: &'g Graph) -> Vec<Alternative<'g>> {
        Alternative::all(graph, self, Types::SCALAR)
    }
}
