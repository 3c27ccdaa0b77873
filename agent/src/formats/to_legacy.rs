//! Canonical to legacy: a client's request, and a seller's response. An id comes from a declaration,
//! from memory or from the resolver, and from nowhere else.

use std::sync::Arc;

use adcp::{FormatOwner, Json, V3_1, V3_2};

use super::Dialect;
use super::id::{GENERATED_PREFIX, LegacyId};
use super::memory::Note;
use super::places::{self, CHECKLISTS, CREATIVE_SELECTORS, FIELDS, PACKAGE_SELECTORS};
use super::route::{Route, ids_weight, option_name};
use super::translation::{
    Translated, Translation, distinct, id_list, selector, untranslatable, value_list,
};
use crate::protocol::payload::{Lookup, Object};
use crate::protocol::places::Place;

const REFERENCES: &str = "format_option_refs";
const NO_ROUTE: &str = "the peer knows formats only by legacy ids, and none is known for this one; \
                        discover its product first, or give a resolver";
const NOT_ONE_ID: &str = "the peer needs exactly one legacy format id for a creative; \
                          name a discovered option that has one, or give a resolver";

impl Translation {
    /// Gives the pointers to the selectors that went because the request had legacy ids too.
    pub(crate) fn request_to_legacy(
        &mut self,
        tool: &str,
        request: &mut Object,
    ) -> Translated<Vec<String>> {
        let (root, places) = (Place::default(), places::in_request(tool));
        let (mut redundant, mut has_translated) = (Vec::new(), false);
        let kinds = [
            (places.packages, &PACKAGE_SELECTORS[..], "format_ids"),
            (places.creatives, &CREATIVE_SELECTORS[..], "format_id"),
        ];
        for (patterns, selectors, legacy) in kinds {
            for pattern in patterns {
                root.try_visit(request, pattern, |place, object| {
                    let selector = selector(object, selectors);
                    if selector.is_empty() || !self.must_be_legacy(place, &selector) {
                        return Ok(());
                    }
                    has_translated = true;
                    if object.get(legacy).is_some() {
                        let dropped = selectors
                            .iter()
                            .filter(|name| object.remove(name).is_some());
                        redundant.extend(dropped.map(|name| place.child(name).pointer));
                        Ok(())
                    } else if legacy == "format_ids" {
                        self.legacy_package(place, object)
                    } else {
                        self.legacy_creative(place, object)
                    }
                })?;
            }
        }
        if places.is_listing {
            root.try_visit(request, "/filters", |place, filters| {
                self.legacy_filters(place, filters)
            })?;
            self.legacy_fields(request);
        }
        if has_translated {
            self.dialect = Some(Dialect::Legacy);
        }
        Ok(redundant)
    }

    pub(crate) fn response_to_legacy(&mut self, tool: &str, response: &mut Object) -> Translated {
        self.each_result(tool, response, |this, tool, root, response| {
            let places = places::in_response(tool);
            if places.is_listing {
                return this.legacy_products(root, response);
            }
            if this.dialect == Some(Dialect::Canonical) {
                return Ok(());
            }
            for pattern in places.packages {
                root.try_visit(response, pattern, |place, package| {
                    this.legacy_echo(place, package)
                })?;
            }
            for pattern in places.creatives {
                root.try_visit(response, pattern, |place, creative| {
                    let is_canonical = creative.get("format_id").is_none()
                        && creative.get("format_kind").is_some();
                    match this.dialect {
                        _ if !is_canonical => Ok(()),
                        Some(_) => this.legacy_creative(place, creative),
                        // A 3.1 buyer that has shown no dialect gets what it sent.
                        None if this.noted_creative(place, creative).is_some() => {
                            this.legacy_creative(place, creative)
                        }
                        None => Ok(()),
                    }
                })?;
            }
            Ok(())
        })
    }

    /// A declaration with its legacy ids. The resolver is asked only if there is an `owner` to name.
    pub(super) fn with_ids(
        &self,
        owner: Option<FormatOwner>,
        place: &Place,
        declaration: &Object,
    ) -> Route {
        let mut route = Route::published(declaration);
        if route.is_canonical_only() {
            route.ids.clear();
        } else if route.ids.is_empty() {
            let known = route.name().and_then(|name| self.named(place, name));
            // A seller may have changed what an option's id stands for.
            let known =
                known.filter(|known| known.meets(declaration) && route.meets(&known.declaration));
            route.ids = known.map(|known| known.ids.clone()).unwrap_or_default();
            if let Some(owner) = owner.filter(|_| route.ids.is_empty()) {
                route.ids = self.resolve(owner, place, declaration);
            }
        }
        route
    }

    /// Even a canonical seller must not be sent an option that it never issued.
    fn must_be_legacy(&self, place: &Place, selector: &Object) -> bool {
        let may_lack_options = self.wire == V3_1 && self.declared != Some(Dialect::Canonical);
        let is_projected = |reference: &Json| {
            option_name(reference).is_some_and(|name| match self.named(place, name) {
                Some(route) => route.is_projected,
                None => may_lack_options && name.1.starts_with(GENERATED_PREFIX),
            })
        };
        let mut references = selector
            .items(&[REFERENCES])
            .iter()
            .chain(selector.get("format_option_ref"));
        let has_only_ids = |routes: &[Arc<Route>]| {
            routes
                .iter()
                .all(|route| route.is_projected || route.kind().is_none())
        };
        self.is_legacy()
            || references.any(is_projected)
            || self
                .offer(place)
                .is_some_and(|offer| has_only_ids(offer.current()))
    }

    fn legacy_package(&mut self, place: &Place, package: &mut Object) -> Translated {
        // References win over a direct selector.
        let ids = match package.items(&[REFERENCES]) {
            [] => {
                let selector = selector(package, &["format_kind", "params"]);
                let place = place.child("format_kind");
                let noted = self.formats.memory().noted(
                    &self.peer,
                    Note::Package(place.product_id.clone(), selector.clone()),
                );
                let ids = noted.map_or_else(
                    || self.directly_selected(&place, &selector),
                    |noted| noted.1.clone(),
                );
                self.or_resolved(ids, FormatOwner::Package, &place, &selector)?
            }
            references => self.referenced(&place.child(REFERENCES), references)?,
        };
        self.set(place, package, "format_ids", id_list(ids))?;
        for name in PACKAGE_SELECTORS {
            package.remove(name);
        }
        Ok(())
    }

    /// A buy that has been made is never failed for want of an echo. What has no route stays
    /// canonical, and the conversion reports it if the buyer's release lacks it.
    fn legacy_echo(&mut self, place: &Place, package: &mut Object) -> Translated {
        if self.is_legacy()
            && package.get("format_ids").is_none()
            && !selector(package, &PACKAGE_SELECTORS).is_empty()
        {
            let _unrouted = self.legacy_package(place, package);
        }
        for (canonical, legacy) in CHECKLISTS {
            let Some(Json::Array(declarations)) = package
                .get(canonical)
                .filter(|_| package.get(legacy).is_none())
            else {
                continue;
            };
            let mut ids = Vec::new();
            for (index, declaration) in declarations.iter().enumerate() {
                if let Json::Object(declaration) = declaration {
                    let place = place.child(canonical).child(index);
                    let route = self.with_ids(Some(FormatOwner::Package), &place, declaration);
                    self.charge(&place, ids_weight(&route.ids))?;
                    ids.extend(route.ids);
                }
            }
            // An empty list says that nothing is missing.
            if !ids.is_empty() || declarations.is_empty() {
                package.insert(legacy, id_list(ids));
            }
        }
        Ok(())
    }

    fn legacy_creative(&mut self, place: &Place, creative: &mut Object) -> Translated {
        let selector = selector(creative, &CREATIVE_SELECTORS);
        let reference = selector.get("format_option_ref");
        let at = place.child(reference.map_or("format_kind", |_| "format_option_ref"));
        let route = reference
            .and_then(option_name)
            .and_then(|name| self.named(place, name));
        let mut ids = match (self.noted_creative(place, creative), &route) {
            (Some(id), _) => vec![id],
            (None, Some(route)) => route.ids.clone(),
            (None, None) if reference.is_none() => self.directly_selected(place, &selector),
            (None, None) => Vec::new(),
        };
        if ids.len() != 1 && !route.is_some_and(|route| route.is_canonical_only()) {
            ids = self.resolve(FormatOwner::Creative, &at, &selector);
        }
        let [id] = &ids[..] else {
            return untranslatable(&at, NOT_ONE_ID);
        };
        for name in CREATIVE_SELECTORS {
            creative.remove(name);
        }
        self.set(place, creative, "format_id", id.json().clone())
    }

    /// The id that a buyer sent this creative with, unless its format has changed since.
    fn noted_creative(&self, place: &Place, creative: &Object) -> Option<LegacyId> {
        let note = Note::Creative(place.creative_id.clone()?);
        let noted = self.formats.memory().noted(&self.peer, note)?;
        let (sent, ids) = &*noted;
        let agrees = |name: &&str| {
            creative
                .get(name)
                .is_none_or(|value| sent.get(name).is_none_or(|sent| sent == value))
        };
        ids.first()
            .filter(|_| CREATIVE_SELECTORS.iter().all(agrees))
            .cloned()
    }

    /// Only 3.2 has canonical filters, so they need ids for 3.1 in either dialect.
    fn legacy_filters(&mut self, place: &Place, filters: &mut Object) -> Translated {
        let references = selector(filters, &[REFERENCES]);
        let is_required = !references.is_empty() && self.must_be_legacy(place, &references);
        if filters.get("format_ids").is_some() || self.wire >= V3_2 && !is_required {
            return Ok(());
        }
        let (name, ids) = if references.is_empty() {
            let kinds = filters.items(&["format_kinds"]).iter().enumerate();
            let resolve = |(index, kind): (usize, &Json)| {
                let selector = Object::from([("format_kind", kind.clone())]);
                self.or_resolved(
                    Vec::new(),
                    FormatOwner::Package,
                    &place.child("format_kinds").child(index),
                    &selector,
                )
            };
            let ids: Translated<Vec<_>> = kinds.map(resolve).collect();
            ("format_kinds", ids.map(|ids| ids.concat()))
        } else {
            (
                REFERENCES,
                self.referenced(&place.child(REFERENCES), references.items(&[REFERENCES])),
            )
        };
        match ids {
            Ok(ids) if !ids.is_empty() => {
                filters.remove(name);
                self.set(place, filters, "format_ids", id_list(ids))
            }
            Err(error) if is_required => Err(error),
            // The conversion drops the filter, and reports that.
            _ => Ok(()),
        }
    }

    /// A seller that may have only legacy names is asked for those, or it would return no formats.
    fn legacy_fields(&self, request: &mut Object) {
        if self.wire >= V3_2 || request.items(&["fields"]).is_empty() {
            return;
        }
        let respell =
            |field: &Json| match FIELDS.iter().find(|(name, _)| field.as_str() == Some(name)) {
                // Of the canonical names, 3.1 lists only this one.
                Some((name @ "format_options", legacy)) if !self.is_legacy() => {
                    vec![(*name).into(), (*legacy).into()]
                }
                Some((_, legacy)) => vec![(*legacy).into()],
                None => vec![field.clone()],
            };
        let fields = value_list(request.items(&["fields"]).iter().flat_map(respell));
        request.insert("fields", fields);
    }

    /// A route for only some of the references would narrow the buy.
    fn referenced(&mut self, place: &Place, references: &[Json]) -> Translated<Vec<LegacyId>> {
        let mut all = Vec::new();
        for (index, reference) in references.iter().enumerate() {
            let place = place.child(index);
            let ids = match option_name(reference).and_then(|name| self.named(&place, name)) {
                Some(route) if route.is_canonical_only() => {
                    return untranslatable(&place, NO_ROUTE);
                }
                route => route.map(|route| route.ids.clone()).unwrap_or_default(),
            };
            let selector = Object::from([("format_option_ref", reference.clone())]);
            let ids = self.or_resolved(ids, FormatOwner::Package, &place, &selector)?;
            self.charge(&place, ids_weight(&ids))?;
            all.extend(ids);
        }
        Ok(all)
    }

    /// The ids of the product's options that meet a direct selector, if they all have some.
    fn directly_selected(&self, place: &Place, selector: &Object) -> Vec<LegacyId> {
        let Some(offer) = self.offer(place) else {
            return Vec::new();
        };
        let selected = || offer.current().iter().filter(|route| route.meets(selector));
        if selected().any(|route| route.ids.is_empty()) {
            return Vec::new();
        }
        distinct(selected().flat_map(|route| route.ids.iter().cloned()))
    }

    fn or_resolved(
        &self,
        mut ids: Vec<LegacyId>,
        owner: FormatOwner,
        place: &Place,
        selector: &Object,
    ) -> Translated<Vec<LegacyId>> {
        if ids.is_empty() {
            ids = self.resolve(owner, place, selector);
        }
        if ids.is_empty() {
            untranslatable(place, NO_ROUTE)
        } else {
            Ok(ids)
        }
    }
}
