//! What the rewriting asks of its caller.

use std::sync::Arc;

use super::id::LegacyId;
use super::members::Selector;
use super::route::{Offer, OptionName, Route};
use crate::convert::FormatOwner;
use crate::model::{Json, Map};

/// Gives the legacy ids that a message does not.
pub trait Routes {
    /// The form that its ids come in.
    type Id;

    /// The ids of a canonical format, or none.
    fn resolve(&self, query: &Query) -> Vec<Self::Id>;
}

/// A canonical format whose legacy ids are wanted.
pub struct Query<'a> {
    /// What kind of object names the format.
    pub owner: FormatOwner,
    /// Where the message names it.
    pub pointer: &'a str,
    /// The product that it belongs to, when the message says.
    pub product_id: Option<&'a str>,
    /// The creative that is in it, when the message says.
    pub creative_id: Option<&'a str>,
    /// Its declaration, or the members that select it.
    pub format: &'a Selector<'a>,
}

/// The routes of one peer, which outlive a message and lead both ways.
pub trait KnownRoutes: Routes<Id = LegacyId> {
    /// The `sdk_id` of the advisories that translation adds to a response.
    const SDK_ID: &str;

    /// Without a resolver, no query is built.
    fn has_resolver(&self) -> bool;

    /// It is `None` unless the id is well formed.
    fn identify(&self, json: Json) -> Option<LegacyId>;

    /// The option id that is derived from a legacy id.
    fn generated_name(&self, id: &LegacyId) -> String;

    /// The canonical form of an id, whatever any product says.
    fn project(&self, id: &LegacyId) -> Option<Route>;

    /// Whether a catalogue defines the id.
    fn is_defined(&self, id: &LegacyId) -> bool;

    /// The remembered options of a product.
    fn offer(&self, product_id: &str) -> Option<Arc<Offer>>;

    /// Remembers the options that a product has now.
    fn discover(&self, product_id: &str, routes: &[Arc<Route>]);

    /// The option of a name, in any product.
    fn named(&self, name: OptionName) -> Found;

    /// The option that stands for an id, in any product.
    fn naming(&self, id: &LegacyId) -> Found;

    /// The remembered id that an option id was generated from.
    fn generating(&self, option_id: &str) -> Option<LegacyId>;

    /// Remembers the ids that a selector was made from.
    fn note(&self, note: Note, selector: Map<Json>, ids: Vec<LegacyId>);

    /// What was noted, unless it has been dropped since.
    fn noted(&self, note: Note) -> Option<Noted>;

    /// Drops a note.
    fn forget(&self, note: Note);

    /// Whether an option's id is the one that is derived from its legacy id.
    fn has_generated_name(&self, route: &Route) -> bool {
        matches!(
            (&route.ids[..], route.name()),
            ([id], Some((None, name))) if self.generated_name(id) == name
        )
    }
}

/// What was found without a product to look in.
pub enum Found {
    /// No product has it.
    Nothing,
    /// The products that have it agree.
    One(Arc<Route>),
    /// Products have different options for an id, all of this route's kind.
    OneKind(Arc<Route>),
    /// Products disagree.
    Ambiguous,
}

/// A selector that was made from legacy ids, and that no product explains.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Note {
    /// The id of an option.
    GeneratedOption(String),
    /// A package's product, and its direct selector.
    Package(Option<String>, Map<Json>),
    /// The id of a creative.
    Creative(String),
}

/// The selector that a note is about, and the ids behind it.
pub type Noted = Arc<(Map<Json>, Vec<LegacyId>)>;
