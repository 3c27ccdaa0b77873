//! One format option, with the legacy ids that it stands for. A route outlives the message that
//! showed it, so it holds copies.

use std::sync::Arc;

use super::id::LegacyId;
use super::members::{
    CANONICAL_ONLY, DECLARED_IDS, KIND, OPTION_ID, PARAMS, PUBLISHER, Selector,
    are_members_spelt_as, are_spelt_as, copy, declared_ids, present,
};
use super::routes::KnownRoutes;
use crate::model::{Json, Map};
use crate::payload::ValueRef;

/// What a package's list of formats needs from a declaration.
const KEPT_MEMBERS: [&str; 7] = [
    OPTION_ID,
    PUBLISHER,
    KIND,
    PARAMS,
    "format_shape",
    "format_schema",
    CANONICAL_ONLY,
];

/// A canonical format, and its legacy ids.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route {
    /// It is empty for an id that has no option.
    pub declaration: Map<Json>,
    /// They may repeat.
    pub ids: Vec<LegacyId>,
    /// It was made here from a legacy id, so the seller has never heard of it.
    pub is_projected: bool,
}

/// How a reference names an option: its publisher, if it is not the product's own, and its id.
pub type OptionName<'a> = (Option<&'a str>, &'a str);

impl Route {
    /// The option that a declaration of a legacy id gives. `name` gives its id, if it has none.
    pub fn projected(
        mut declaration: Map<Json>,
        id: &LegacyId,
        name: fn(&LegacyId) -> String,
    ) -> Self {
        if declaration.get(OPTION_ID).is_none() {
            declaration.insert(OPTION_ID, name(id));
        }
        declaration.insert(DECLARED_IDS, vec![id.json().clone()]);
        Self {
            declaration,
            ids: vec![id.clone()],
            is_projected: true,
        }
    }

    /// A declaration as its seller wrote it.
    pub(super) fn published(routes: &impl KnownRoutes, declaration: ValueRef) -> Self {
        let ids = declared_ids(declaration);
        Self {
            declaration: Selector::among(declaration, &KEPT_MEMBERS).to_map(),
            ids: ids.filter_map(|id| routes.identify(copy(id))).collect(),
            is_projected: false,
        }
    }

    /// Whether [`Self::published`] would give this route again.
    pub(super) fn is_published_as(&self, declaration: ValueRef) -> bool {
        let kept = present(declaration, &KEPT_MEMBERS);
        let ids = self.ids.iter().map(LegacyId::json);
        !self.is_projected
            && are_members_spelt_as(kept, &self.declaration)
            && are_spelt_as(declared_ids(declaration), ids)
    }

    /// An id that a product lists with no option behind it.
    pub(super) fn bare(id: LegacyId) -> Self {
        Self {
            declaration: Map::new(),
            ids: vec![id],
            is_projected: false,
        }
    }

    /// An option need not have one.
    pub fn name(&self) -> Option<OptionName<'_>> {
        Some((self.text(PUBLISHER), self.text(OPTION_ID)?))
    }

    /// A bare id has none.
    pub fn kind(&self) -> Option<&str> {
        self.text(KIND)
    }

    /// Roughly the bytes that it takes in memory.
    pub fn weight(&self) -> usize {
        members_weight(&self.declaration) + ids_weight(&self.ids)
    }

    pub(super) fn is_canonical_only(&self) -> bool {
        self.declaration.get(CANONICAL_ONLY) == Some(&Json::Bool(true))
    }

    /// Whether it has no id, and may be given one.
    pub(super) fn lacks_ids(&self) -> bool {
        self.ids.is_empty() && !self.is_canonical_only()
    }

    pub(super) fn reference(&self) -> Option<Json> {
        let (publisher, id) = self.name()?;
        let scope = publisher.map_or("product", |_| "publisher");
        let mut reference = Map::from([("scope", scope)]);
        reference.extend(publisher.map(|domain| (PUBLISHER, domain)));
        reference.insert(OPTION_ID, id);
        Some(Json::Object(reference))
    }

    /// Those of `names` that its declaration has.
    pub(super) fn selector(&self, names: &[&str]) -> Map<Json> {
        (names.iter())
            .filter_map(|name| Some((*name, self.declaration.get(name)?.clone())))
            .collect()
    }

    /// Whether the option has the selector's `format_kind`, and each of its `params`.
    pub(super) fn meets(&self, selector: &Map<Json>) -> bool {
        let own = |name| self.declaration.get(PARAMS)?.get(name);
        self.kind().is_some()
            && self.kind() == selector.get(KIND).and_then(Json::as_str)
            && match selector.get(PARAMS) {
                Some(Json::Object(wanted)) => {
                    (wanted.iter()).all(|(name, value)| own(name) == Some(value))
                }
                _ => true,
            }
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.declaration.get(name)?.as_str()
    }
}

/// The options of one product.
pub struct Offer {
    /// Those of the latest discovery, and then some that it no longer offers.
    pub routes: Vec<Arc<Route>>,
    /// How many of `routes` were in the latest discovery.
    pub current: usize,
}

impl Offer {
    /// The routes of the latest discovery.
    pub fn current(&self) -> &[Arc<Route>] {
        &self.routes[..self.current]
    }

    /// The first option of a name.
    pub fn named(&self, name: OptionName) -> Option<Arc<Route>> {
        let mut routes = self.routes.iter();
        routes.find(|route| route.name() == Some(name)).cloned()
    }

    pub(super) fn naming(&self, id: &LegacyId) -> Option<Arc<Route>> {
        let mut routes = self.routes.iter();
        routes.find(|route| route.ids.contains(id)).cloned()
    }
}

/// A value's slot in its parent, with the allocator's share.
const NODE_BYTES: usize = 96;

/// Roughly the bytes that ids take. One is also kept as text, in itself and in an index.
pub fn ids_weight<'a>(ids: impl IntoIterator<Item = &'a LegacyId>) -> usize {
    let one = |id: &LegacyId| weight(id.json()) + 4 * (NODE_BYTES + id.key().len());
    ids.into_iter().map(one).sum()
}

/// Roughly the bytes that a value takes.
pub fn weight(value: &Json) -> usize {
    NODE_BYTES
        + match value {
            Json::Null | Json::Bool(_) => 0,
            Json::Number(number) => number.to_string().len(),
            Json::String(text) => text.len(),
            Json::Array(items) => items.iter().map(weight).sum(),
            Json::Object(members) => members_weight(members),
        }
}

fn members_weight(members: &Map<Json>) -> usize {
    members
        .iter()
        .map(|(name, value)| name.len() + weight(value))
        .sum()
}
