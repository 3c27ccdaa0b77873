//! The formats of the products in a `get_products` response, in both directions.
//!
//! A catalogue seldom changes between calls. So an option is first compared with the route that is
//! remembered in its place, and is copied only if they differ.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::Translated;
use super::id::LegacyId;
use super::lists::{distinct, id_list};
use super::members::{ID, IDS, OPTIONS, are_spelt_as, copy};
use super::places::Place;
use super::rewriter::Rewriter;
use super::route::{Offer, Route, ids_weight};
use super::routes::KnownRoutes;
use crate::convert::FormatOwner;
use crate::model::{Json, Map};
use crate::payload::ValueRef;

/// Pairing ids with options by their parameters compares each with each.
const MAX_UNLINKED: usize = 100;

/// An advisory's code and message.
type Advice = (&'static str, &'static str);
const PROJECTION_FAILED: Advice = (
    "FORMAT_PROJECTION_FAILED",
    "this format has no canonical form",
);
const FORMATS_UNAVAILABLE: Advice = (
    "CANONICAL_PRODUCT_FORMATS_UNAVAILABLE",
    "none of this product's formats has a canonical form, so it is left out",
);
const NO_LEGACY_ID: Advice = (
    "FORMAT_DECLARATION_V1_AMBIGUOUS",
    "this format has no legacy id; its seller can add `v1_format_ref`",
);

/// What the products of one response share.
struct Listing {
    root: Place,
    advisories: Vec<Json>,
    /// The routes of the product in hand.
    routes: Vec<Arc<Route>>,
}

impl Listing {
    fn new(root: Place) -> Self {
        Self {
            root,
            advisories: Vec::new(),
            routes: Vec::new(),
        }
    }
}

impl<R: KnownRoutes> Rewriter<'_, R> {
    /// Gives each product canonical options, and remembers their routes. A product that ends up
    /// with none is taken out, and its pointer added to `omitted`.
    pub(super) fn canonical_products(
        &mut self,
        root: Place,
        omitted: &mut Vec<String>,
    ) -> Translated {
        let mut listing = Listing::new(root);
        self.each(root, &["/products/*"], |this, place| {
            if !this.canonical_product(&mut listing, place)? && !this.call.keeps_formatless_products
            {
                this.advise(&mut listing, FORMATS_UNAVAILABLE, place, Map::new());
                omitted.push(place.pointer(this.message()));
                this.omit(place);
            }
            Ok(())
        })?;
        self.add_advisories(listing)
    }

    /// Says whether the product can be used.
    fn canonical_product(&mut self, listing: &mut Listing, place: Place) -> Translated<bool> {
        let known = self.known_offer(place);
        let options = object_options(self.object(place));
        listing.routes.clear();
        (listing.routes).extend(published(self.routes, options, known.as_deref()));
        let published_count = listing.routes.len();
        // Where a seller gives both, its options are the authority, unless it cannot be sent them.
        let needs_projection = published_count == 0 || self.is_legacy();
        if needs_projection {
            self.project_unlinked(listing, place)?;
        }
        let routes = &listing.routes;
        if routes.is_empty() {
            // A request's `fields` may have left the formats out.
            return Ok(self.object(place).items(&[IDS]).next().is_none());
        }
        if routes.len() > published_count {
            let projected = routes[published_count..].iter();
            let projected = projected.map(|route| route.declaration.clone().into());
            let options = self.extended(place, OPTIONS, projected.collect());
            self.set_charged(place, OPTIONS, &options.into())?;
        }
        if needs_projection && self.has(place, "placements") {
            self.canonical_placements(place, routes)?;
        }
        self.remember(place, routes, known.as_deref());
        Ok(true)
    }

    /// Adds a route, or else an advisory, for each id that no option stands for.
    fn project_unlinked(&self, listing: &mut Listing, place: Place) -> Translated {
        for (index, id) in pair(self.routes, &mut listing.routes, self.object(place)) {
            if let Some(route) = self.routes.project(&id) {
                self.charge(place, route.weight())?;
                listing.routes.push(Arc::new(route));
                continue;
            }
            let failure = if self.routes.is_defined(&id) {
                "no_structural_match"
            } else {
                "no_registry_match"
            };
            let details = Map::from([
                (ID, id.json().clone()),
                ("resolution_failure", failure.into()),
            ]);
            let place = place.member(IDS).item(index);
            self.advise(listing, PROJECTION_FAILED, place, details);
        }
        Ok(())
    }

    fn canonical_placements(&mut self, product: Place, routes: &[Arc<Route>]) -> Translated {
        let mut options = HashMap::new();
        for (index, route) in routes.iter().enumerate().rev() {
            options.extend(route.ids.iter().map(|id| (id.key(), index)));
        }
        self.each(product, &["/placements/*"], |this, place| {
            if this.has(place, OPTIONS) {
                return Ok(());
            }
            let (mut seen, mut declarations) = (HashSet::new(), Vec::new());
            for id in distinct(&this.ids_in(place, IDS)) {
                // A placement may narrow a template that its product lists to one size.
                let route = match options.get(id.key()) {
                    Some(index) => seen.insert(index).then(|| Arc::clone(&routes[*index])),
                    None => this.routes.project(id).map(Arc::new),
                };
                if let Some(route) = route {
                    this.charge(place, route.weight())?;
                    declarations.push(route.declaration.clone().into());
                }
            }
            if declarations.is_empty() {
                return Ok(());
            }
            this.set_charged(place, OPTIONS, &Json::Array(declarations))
        })
    }

    /// Remembers each product's routes. Unless the buyer is canonical, it also lists their ids.
    pub(super) fn legacy_products(&mut self, root: Place) -> Translated {
        let (mut listing, mut first_gap, mut has_usable) = (Listing::new(root), None, false);
        self.each(root, &["/products/*"], |this, place| {
            first_gap = first_gap.or(this.legacy_product(&mut listing, place)?);
            has_usable = has_usable || this.has(place, IDS);
            Ok(())
        })?;
        match first_gap {
            // An empty catalogue would hide the seller's fault from both sides.
            Some(gap) if !has_usable => self.fail(gap, "no product has a format with a legacy id"),
            _ => self.add_advisories(listing),
        }
    }

    /// Gives the first option that a legacy buyer cannot be told of.
    fn legacy_product(&mut self, listing: &mut Listing, place: Place) -> Translated<Option<Place>> {
        let known = self.known_offer(place);
        self.route_options(place, known.as_deref(), &mut listing.routes);
        let unlinked = pair(self.routes, &mut listing.routes, self.object(place));
        let mut first_gap = None;
        if !self.is_canonical() && !self.has(place, IDS) {
            self.list_ids(place, &listing.routes)?;
            for index in 0..listing.routes.len() {
                if self.is_legacy() && listing.routes[index].lacks_ids() {
                    let gap = place.member(OPTIONS).item(index);
                    self.advise(listing, NO_LEGACY_ID, gap, Map::new());
                    first_gap.get_or_insert(gap);
                }
            }
        }
        let routes = &mut listing.routes;
        routes.extend((unlinked.into_iter()).map(|(_, id)| Arc::new(Route::bare(id))));
        self.remember(place, routes, known.as_deref());
        if !self.is_canonical() && self.has(place, "placements") {
            self.each(place, &["/placements/*"], |this, place| {
                this.route_options(place, None, routes);
                this.list_ids(place, routes)
            })?;
        }
        Ok(first_gap)
    }

    /// Reads the options of a product or a placement into `routes`, with the ids that can be found.
    fn route_options(&self, place: Place, known: Option<&Offer>, routes: &mut Vec<Arc<Route>>) {
        let options = self.object(place).items(&[OPTIONS]);
        let owner = (!self.is_canonical()).then_some(FormatOwner::Product);
        routes.clear();
        routes.extend(published(self.routes, options.clone(), known));
        for (index, (option, route)) in options.zip(routes).enumerate() {
            if option.is_object() {
                self.complete_ids(owner, place.member(OPTIONS).item(index), option, route);
            }
        }
    }

    /// Lists the routes' ids, unless the seller has done so.
    fn list_ids(&mut self, place: Place, routes: &[Arc<Route>]) -> Translated {
        let ids = || routes.iter().flat_map(|route| &route.ids);
        if self.has(place, IDS) || ids().next().is_none() {
            return Ok(());
        }
        self.charge(place, ids_weight(ids()))?;
        self.set_charged(place, IDS, &id_list(ids()))
    }

    /// Looking counts as a use, so a product that shows no options is not looked for.
    fn known_offer(&self, product: Place) -> Option<Arc<Offer>> {
        object_options(self.object(product)).next()?;
        self.offer(product)
    }

    fn remember(&self, product: Place, routes: &[Arc<Route>], known: Option<&Offer>) {
        if !routes.is_empty()
            && known.is_none_or(|known| known.current() != routes)
            && let Some(product_id) = product.product_id(self.message())
        {
            self.routes.discover(product_id, routes);
        }
    }

    /// Makes a non-fatal entry for a response's `errors`, in the form that the protocol's registry
    /// prescribes.
    fn advise(&self, listing: &mut Listing, advice: Advice, place: Place, mut details: Map<Json>) {
        let [root, pointer] = [listing.root, place].map(|place| place.pointer(self.message()));
        let mut field = String::new();
        for step in pointer[root.len()..].split('/').skip(1) {
            field += &match step.parse::<usize>() {
                Ok(index) => format!("[{index}]"),
                Err(_) if field.is_empty() => step.to_owned(),
                Err(_) => format!(".{step}"),
            };
        }
        let product_id = place.product_id(self.message());
        details.extend(product_id.map(|id| ("product_id", id)));
        let (code, message) = advice;
        let mut error = Map::from([
            ("code", code),
            ("message", message),
            ("field", &field),
            ("source", "sdk"),
            ("sdk_id", R::SDK_ID),
        ]);
        error.insert("details", details);
        listing.advisories.push(Json::Object(error));
    }

    fn add_advisories(&mut self, listing: Listing) -> Translated {
        if listing.advisories.is_empty() {
            return Ok(());
        }
        let errors = self.extended(listing.root, "errors", listing.advisories);
        self.set(listing.root, "errors", &errors.into())
    }
}

/// The routes of a product that the application supplies. It may be a client's earlier result.
pub fn routes_of_known_product(known: &impl KnownRoutes, product: ValueRef) -> Vec<Arc<Route>> {
    let read = |option| {
        let mut route = Route::published(known, option);
        route.is_projected = product.get(IDS).is_some() && known.has_generated_name(&route);
        Arc::new(route)
    };
    let mut routes: Vec<_> = object_options(product).map(read).collect();
    let unlinked = pair(known, &mut routes, product);
    // A seller finds an id's bare route first, and a client finds the option that discovery gives.
    let projected = unlinked.iter().filter_map(|(_, id)| known.project(id));
    let bare = unlinked.iter().map(|(_, id)| Route::bare(id.clone()));
    routes.extend(bare.chain(projected).map(Arc::new));
    routes
}

fn object_options(product: ValueRef<'_>) -> impl Iterator<Item = ValueRef<'_>> {
    product.items(&[OPTIONS]).filter(|it| it.is_object())
}

/// The route of each option as its seller wrote it. One that `offer` has in the same place is shared.
fn published<'a>(
    known: &impl KnownRoutes,
    options: impl Iterator<Item = ValueRef<'a>>,
    offer: Option<&Offer>,
) -> impl Iterator<Item = Arc<Route>> {
    let mut earlier = offer.map_or(&[][..], Offer::current).iter();
    options.map(move |option| match earlier.next() {
        Some(route) if route.is_published_as(option) => Arc::clone(route),
        _ => Arc::new(Route::published(known, option)),
    })
}

/// A product's ids and options describe the same formats. This gives an id that no option names to
/// the one unlinked option that has its canonical form, and returns the others with their indexes.
fn pair(
    known: &impl KnownRoutes,
    routes: &mut [Arc<Route>],
    product: ValueRef,
) -> Vec<(usize, LegacyId)> {
    let listed = product.items(&[IDS]);
    let linked = || routes.iter().flat_map(|route| &route.ids);
    if listed.clone().next().is_none() || are_spelt_as(listed.clone(), linked().map(LegacyId::json))
    {
        return Vec::new();
    }
    let mut seen: HashSet<_> = linked().map(|id| id.key().to_owned()).collect();
    let mut unlinked: Vec<_> = (listed.enumerate())
        .filter_map(|(index, id)| Some((index, known.identify(copy(id))?)))
        .filter(|(_, id)| seen.insert(id.key().to_owned()))
        .collect();

    let mut options: Vec<_> = routes.iter_mut().filter(|it| it.lacks_ids()).collect();
    if (1..=MAX_UNLINKED).contains(&options.len()) {
        unlinked.retain(|(_, id)| {
            let Some(projection) = known.project(id) else {
                return true;
            };
            let mut matching =
                (options.iter_mut()).filter(|option| option.meets(&projection.declaration));
            let (Some(option), None) = (matching.next(), matching.next()) else {
                return true;
            };
            Arc::make_mut(option).ids.push(id.clone());
            false
        });
    }
    unlinked
}
