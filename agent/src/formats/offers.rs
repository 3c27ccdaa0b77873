//! The formats of the products in a `get_products` response, in both directions.

use std::collections::{HashMap, HashSet};

use adcp::{FormatOwner, Json};

use super::id::LegacyId;
use super::route::{Route, ids_weight};
use super::translation::{Translated, Translation, distinct, id_list, untranslatable};
use super::{Dialect, Formats};
use crate::protocol::payload::{Lookup, Object, list};
use crate::protocol::places::Place;

const OPTIONS: &str = "format_options";
const IDS: &str = "format_ids";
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

impl Translation {
    /// Gives each product canonical options, and remembers their routes. A product that ends up
    /// with none is taken out, and its pointer added to `omitted`.
    pub(super) fn canonical_products(
        &mut self,
        root: &Place,
        response: &mut Object,
        omitted: &mut Vec<String>,
    ) -> Translated {
        let (mut advisories, mut unusable) = (Vec::new(), HashSet::new());
        root.try_visit(response, "/products/*", |place, product| {
            if !self.canonical_product(root, place, product, &mut advisories)? {
                advisories.push(advisory(FORMATS_UNAVAILABLE, root, place, Object::new()));
                unusable.insert(place.pointer.clone());
                omitted.push(place.pointer.clone());
            }
            Ok(())
        })?;
        if let Some(Json::Array(products)) = response
            .get_mut("products")
            .filter(|_| !unusable.is_empty())
        {
            let mut places = (0..).map(|index| root.child("products").child(index).pointer);
            products.retain(|_| {
                places
                    .next()
                    .is_none_or(|pointer| !unusable.contains(&pointer))
            });
        }
        self.advise(root, response, advisories)
    }

    /// Says whether the product can be used.
    fn canonical_product(
        &mut self,
        root: &Place,
        place: &Place,
        product: &mut Object,
        advisories: &mut Vec<Json>,
    ) -> Translated<bool> {
        let mut routes = published(product);
        let published_count = routes.len();
        // Where a seller gives both, its options are the authority, unless it cannot be sent them.
        let needs_projection = routes.is_empty() || self.is_legacy();
        if needs_projection {
            for (index, id) in pair(&self.formats, &mut routes, product) {
                if let Some(route) = self.formats.project(&id) {
                    self.charge(place, route.weight())?;
                    routes.push(route);
                } else {
                    let failure = if self.formats.catalogue().find(&id).0.is_some() {
                        "no_structural_match"
                    } else {
                        "no_registry_match"
                    };
                    let details = Object::from([
                        ("format_id", id.json().clone()),
                        ("resolution_failure", failure.into()),
                    ]);
                    advisories.push(advisory(
                        PROJECTION_FAILED,
                        root,
                        &place.child(IDS).child(index),
                        details,
                    ));
                }
            }
        }
        if routes.is_empty() {
            // A request's `fields` may have left the formats out.
            return Ok(product.items(&[IDS]).is_empty());
        }
        if routes.len() > published_count {
            let projected = routes[published_count..]
                .iter()
                .map(|route| route.declaration.clone().into());
            let options = list(product.items(&[OPTIONS]).iter().cloned().chain(projected));
            product.insert(OPTIONS, options);
        }
        if needs_projection {
            self.canonical_placements(place, product, &routes)?;
        }
        self.remember(place, routes);
        Ok(true)
    }

    fn canonical_placements(
        &mut self,
        place: &Place,
        product: &mut Object,
        routes: &[Route],
    ) -> Translated {
        let mut options = HashMap::new();
        for (index, route) in routes.iter().enumerate().rev() {
            options.extend(route.ids.iter().map(|id| (id.key(), index)));
        }
        place.try_visit(product, "/placements/*", |place, placement| {
            let ids = distinct(LegacyId::all_in(placement, IDS));
            if placement.get(OPTIONS).is_some() || ids.is_empty() {
                return Ok(());
            }
            let (mut seen, mut declarations) = (HashSet::new(), Vec::new());
            for id in &ids {
                // A placement may narrow a template that its product lists to one size.
                let route = match options.get(id.key()) {
                    Some(index) => seen.insert(index).then(|| routes[*index].clone()),
                    None => self.formats.project(id),
                };
                if let Some(route) = route {
                    self.charge(place, route.weight())?;
                    declarations.push(route.declaration);
                }
            }
            placement.extend((!declarations.is_empty()).then(|| (OPTIONS, list(declarations))));
            Ok(())
        })
    }

    /// Remembers each product's routes. Unless the buyer is canonical, it also lists their ids.
    pub(super) fn legacy_products(&mut self, root: &Place, response: &mut Object) -> Translated {
        let (mut advisories, mut first_gap, mut has_usable) = (Vec::new(), None, false);
        root.try_visit(response, "/products/*", |place, product| {
            let needs_ids = self.dialect != Some(Dialect::Canonical);
            let has_ids = product.get(IDS).is_some();
            let mut routes = self.routed(place, product, needs_ids);
            let unlinked = pair(&self.formats, &mut routes, product);
            if needs_ids {
                let gaps = self.list_ids(place, product, &routes)?;
                if self.is_legacy() && !has_ids {
                    for gap in gaps {
                        advisories.push(advisory(NO_LEGACY_ID, root, &gap, Object::new()));
                        first_gap.get_or_insert(gap);
                    }
                }
                has_usable |= product.get(IDS).is_some();
            }
            routes.extend(unlinked.into_iter().map(|(_, id)| Route::bare(id)));
            self.remember(place, routes);
            if needs_ids {
                place.try_visit(product, "/placements/*", |place, placement| {
                    let routes = self.routed(place, placement, true);
                    self.list_ids(place, placement, &routes).map(drop)
                })?;
            }
            Ok(())
        })?;
        match first_gap {
            // An empty catalogue would hide the seller's fault from both sides.
            Some(gap) if !has_usable => {
                untranslatable(&gap, "no product has a format with a legacy id")
            }
            _ => self.advise(root, response, advisories),
        }
    }

    /// The options of a product or a placement, with the ids that can be found for them.
    fn routed(&self, place: &Place, holder: &Object, may_resolve: bool) -> Vec<Route> {
        let options = holder.items(&[OPTIONS]).iter().enumerate();
        let route = |(index, option): (usize, &Json)| match option {
            Json::Object(option) => {
                let place = place.child(OPTIONS).child(index);
                self.with_ids(may_resolve.then_some(FormatOwner::Product), &place, option)
            }
            _ => Route::published(&Object::new()),
        };
        options.map(route).collect()
    }

    /// Lists the routes' ids, unless the seller has done so. Gives the options that lack one.
    fn list_ids(
        &mut self,
        place: &Place,
        holder: &mut Object,
        routes: &[Route],
    ) -> Translated<Vec<Place>> {
        let ids: Vec<_> = routes
            .iter()
            .flat_map(|route| route.ids.iter().cloned())
            .collect();
        if holder.get(IDS).is_none() && !ids.is_empty() {
            self.charge(place, ids_weight(&ids))?;
            holder.insert(IDS, id_list(ids));
        }
        let gaps = (routes.iter().enumerate())
            .filter(|(_, route)| route.ids.is_empty() && !route.is_canonical_only());
        Ok(gaps
            .map(|(index, _)| place.child(OPTIONS).child(index))
            .collect())
    }

    fn remember(&self, place: &Place, routes: Vec<Route>) {
        if let Some(product_id) = place.product_id.as_ref().filter(|_| !routes.is_empty()) {
            self.formats
                .memory()
                .discover(&self.peer, product_id, routes);
        }
    }

    fn advise(&mut self, root: &Place, response: &mut Object, advisories: Vec<Json>) -> Translated {
        if advisories.is_empty() {
            return Ok(());
        }
        let errors = list(
            response
                .items(&["errors"])
                .iter()
                .cloned()
                .chain(advisories),
        );
        self.set(root, response, "errors", errors)
    }
}

/// The routes of a product that the application supplies. It may be a client's earlier result.
pub(super) fn of_known_product(formats: &Formats, product: &Object) -> Vec<Route> {
    let mut routes = published(product);
    for route in &mut routes {
        route.is_projected = product.get(IDS).is_some() && route.has_generated_name();
    }
    let unlinked = pair(formats, &mut routes, product);
    // A seller finds an id's bare route first, and a client finds the option that discovery gives.
    let projected = unlinked.iter().filter_map(|(_, id)| formats.project(id));
    let bare = unlinked.iter().map(|(_, id)| Route::bare(id.clone()));
    routes.extend(bare.chain(projected));
    routes
}

fn published(product: &Object) -> Vec<Route> {
    let options = product
        .items(&[OPTIONS])
        .iter()
        .filter_map(|option| match option {
            Json::Object(option) => Some(Route::published(option)),
            _ => None,
        });
    options.collect()
}

/// A product's ids and options describe the same formats. This gives an id that no option names to
/// the one unlinked option that has its canonical form, and returns the others with their indexes.
fn pair(formats: &Formats, routes: &mut [Route], product: &Object) -> Vec<(usize, LegacyId)> {
    let linked = routes.iter().flat_map(|route| &route.ids);
    let mut seen: HashSet<_> = linked.map(|id| id.key().to_owned()).collect();
    let listed = product.items(&[IDS]).iter().enumerate();
    let listed = listed.filter_map(|(index, id)| Some((index, LegacyId::of(id)?)));
    let mut unlinked: Vec<_> = listed
        .filter(|(_, id)| seen.insert(id.key().to_owned()))
        .collect();

    let mut options: Vec<_> = routes
        .iter_mut()
        .filter(|route| route.ids.is_empty() && !route.is_canonical_only())
        .collect();
    if (1..=MAX_UNLINKED).contains(&options.len()) {
        unlinked.retain(|(_, id)| {
            let Some(projection) = formats.project(id) else {
                return true;
            };
            let mut matching = options
                .iter_mut()
                .filter(|option| option.meets(&projection.declaration));
            let (Some(option), None) = (matching.next(), matching.next()) else {
                return true;
            };
            option.ids.push(id.clone());
            false
        });
    }
    unlinked
}

/// A non-fatal entry for a response's `errors`, in the form that the protocol's registry prescribes.
fn advisory((code, message): Advice, root: &Place, place: &Place, mut details: Object) -> Json {
    let mut field = String::new();
    for step in place.pointer[root.pointer.len()..].split('/').skip(1) {
        field += &match step.parse::<usize>() {
            Ok(index) => format!("[{index}]"),
            Err(_) if field.is_empty() => step.to_owned(),
            Err(_) => format!(".{step}"),
        };
    }
    details.extend(place.product_id.clone().map(|id| ("product_id", id)));
    let mut error = Object::from([
        ("code", code),
        ("message", message),
        ("field", &field),
        ("source", "sdk"),
        (
            "sdk_id",
            concat!(env!("CARGO_PKG_NAME"), "@", env!("CARGO_PKG_VERSION")),
        ),
    ]);
    error.insert("details", details);
    error.into()
}
