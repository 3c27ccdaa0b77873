//! Canonical to legacy: a client's request, and a seller's response. An id comes from a declaration,
//! from memory or from the resolver, and from nowhere else.

use std::sync::Arc;

use super::dialect::Era;
use super::id::LegacyId;
use super::lists::{distinct, id_list, value_list};
use super::members::{
    CHECKLISTS, CREATIVE_SELECTORS, DIRECT_SELECTORS, FIELDS, ID, IDS, KIND, KINDS, OPTIONS,
    PACKAGE_SELECTORS, REFERENCE, REFERENCES, Selector, copy, has_any, is_spelt_as, option_name,
};
use super::places::{self, Place, Places};
use super::rewriter::Rewriter;
use super::route::{Route, ids_weight};
use super::routes::{KnownRoutes, Note};
use super::{Dialect, Translated};
use crate::convert::FormatOwner;
use crate::model::{Json, Map};
use crate::payload::ValueRef;

const NO_ROUTE: &str = "the peer knows formats only by legacy ids, and none is known for this one; \
                        discover its product first, or give a resolver";
const NOT_ONE_ID: &str = "the peer needs exactly one legacy format id for a creative; \
                          name a discovered option that has one, or give a resolver";

impl<R: KnownRoutes> Rewriter<'_, R> {
    /// Says whether a package or a creative had to be legacy.
    pub(super) fn legacy_request(
        &mut self,
        tool: &str,
        redundant: &mut Vec<String>,
    ) -> Translated<bool> {
        let (root, places) = (Place::root(self.message()), places::in_request(tool));
        let mut has_translated = false;
        let kinds = [
            (places.packages, &PACKAGE_SELECTORS[..], IDS),
            (places.creatives, &CREATIVE_SELECTORS[..], ID),
        ];
        for (patterns, selectors, legacy) in kinds {
            self.each(root, patterns, |this, place| {
                if !this.must_be_legacy(place, selectors) {
                    return Ok(());
                }
                has_translated = true;
                if this.has(place, legacy) {
                    for name in selectors {
                        if this.remove(place, name) {
                            redundant.push(place.member(name).pointer(this.message()));
                        }
                    }
                    Ok(())
                } else if legacy == IDS {
                    this.legacy_package(place)
                } else {
                    this.legacy_creative(place)
                }
            })?;
        }
        if places.is_listing {
            self.each(root, &["/filters"], Self::legacy_filters)?;
            self.legacy_fields(root)?;
        }
        Ok(has_translated)
    }

    pub(super) fn legacy_response(&mut self, places: Places, root: Place) -> Translated {
        if places.is_listing {
            return self.legacy_products(root);
        }
        if self.is_canonical() {
            return Ok(());
        }
        self.each(root, places.packages, Self::legacy_echo)?;
        self.each(root, places.creatives, |this, place| {
            let is_canonical = !this.has(place, ID) && this.has(place, KIND);
            // A 3.1 buyer that has shown no dialect gets what it sent.
            if is_canonical && (this.is_legacy() || this.noted_creative(place).is_some()) {
                this.legacy_creative(place)?;
            }
            Ok(())
        })
    }

    /// Gives a declaration's route the ids that it should have. The resolver is asked only if there
    /// is an `owner` to name.
    pub(super) fn complete_ids(
        &self,
        owner: Option<FormatOwner>,
        place: Place,
        declaration: ValueRef,
        route: &mut Arc<Route>,
    ) {
        let ids = if route.is_canonical_only() {
            Vec::new()
        } else if route.ids.is_empty() {
            let known = route.name().and_then(|name| self.named(place, name));
            // A seller may have changed what an option's id stands for.
            let known = known.filter(|known| {
                !known.ids.is_empty()
                    && known.meets(&route.declaration)
                    && route.meets(&known.declaration)
            });
            match (known, owner) {
                (Some(known), _) => known.ids.clone(),
                (None, Some(owner)) => {
                    self.resolve(owner, place, &Selector::Declaration(declaration))
                }
                (None, None) => return,
            }
        } else {
            return;
        };
        if ids != route.ids {
            Arc::make_mut(route).ids = ids;
        }
    }

    /// Whether the object has some of these selectors, and may not keep them. Even a canonical
    /// seller must not be sent an option that it never issued.
    fn must_be_legacy(&self, place: Place, selectors: &[&str]) -> bool {
        let may_lack_options =
            self.call.wire == Era::Mixed && self.call.declared != Some(Dialect::Canonical);
        let is_projected = |reference: ValueRef| {
            option_name(reference).is_some_and(|name| match self.named(place, name) {
                Some(route) => route.is_projected,
                None => may_lack_options && name.1.starts_with(LegacyId::GENERATED_PREFIX),
            })
        };
        let object = self.object(place);
        let names_projected = |name: &&str| match *name {
            REFERENCES => object.items(&[REFERENCES]).any(is_projected),
            REFERENCE => object.get(REFERENCE).is_some_and(is_projected),
            _ => false,
        };
        let has_only_ids = |routes: &[Arc<Route>]| {
            (routes.iter()).all(|route| route.is_projected || route.kind().is_none())
        };
        has_any(object, selectors)
            && (self.is_legacy()
                || selectors.iter().any(names_projected)
                || (self.offer(place)).is_some_and(|offer| has_only_ids(offer.current())))
    }

    fn legacy_package(&mut self, place: Place) -> Translated {
        // References win over a direct selector.
        let mut ids = self.ids_of_references(place)?;
        if ids.is_empty() {
            let selector = Selector::among(self.object(place), &DIRECT_SELECTORS);
            let wanted = selector.to_map();
            let product_id = place.product_id(self.message()).map(str::to_owned);
            let known = match self.routes.noted(Note::Package(product_id, wanted.clone())) {
                Some(noted) => noted.1.clone(),
                None => self.directly_selected(place, &wanted),
            };
            ids = self.or_resolved(known, place.member(KIND), &selector)?;
        }
        self.set(place, IDS, &id_list(&ids))?;
        self.remove_all(place, &PACKAGE_SELECTORS);
        Ok(())
    }

    /// A buy that has been made is never failed for want of an echo. What has no route stays
    /// canonical, and the conversion reports it if the buyer's release lacks it.
    fn legacy_echo(&mut self, place: Place) -> Translated {
        if self.is_legacy()
            && !self.has(place, IDS)
            && has_any(self.object(place), &PACKAGE_SELECTORS)
        {
            let _unrouted = self.legacy_package(place);
        }
        for (canonical, legacy) in CHECKLISTS {
            let list = self.object(place).get(canonical);
            let Some(list) = list.filter(|list| list.is_array() && !self.has(place, legacy)) else {
                continue;
            };
            let mut ids = Vec::new();
            for (index, declaration) in list.items(&[]).enumerate() {
                if declaration.is_object() {
                    let place = place.member(canonical).item(index);
                    let mut route = Arc::new(Route::published(self.routes, declaration));
                    self.complete_ids(Some(FormatOwner::Package), place, declaration, &mut route);
                    self.charge(place, ids_weight(&route.ids))?;
                    ids.extend(Arc::unwrap_or_clone(route).ids);
                }
            }
            // An empty list says that nothing is missing.
            if !ids.is_empty() || list.items(&[]).next().is_none() {
                self.set_charged(place, legacy, &id_list(&ids))?;
            }
        }
        Ok(())
    }

    fn legacy_creative(&mut self, place: Place) -> Translated {
        let selector = Selector::among(self.object(place), &CREATIVE_SELECTORS);
        let reference = self.object(place).get(REFERENCE);
        let at = place.member(reference.map_or(KIND, |_| REFERENCE));
        let route = reference.and_then(|reference| self.referenced(place, reference));
        let mut ids = match (self.noted_creative(place), &route) {
            (Some(id), _) => vec![id],
            (None, Some(route)) => route.ids.clone(),
            (None, None) if reference.is_none() => {
                self.directly_selected(place, &selector.to_map())
            }
            (None, None) => Vec::new(),
        };
        if ids.len() != 1 && !route.is_some_and(|route| route.is_canonical_only()) {
            ids = self.resolve(FormatOwner::Creative, at, &selector);
        }
        let [id] = &ids[..] else {
            return self.fail(at, NOT_ONE_ID);
        };
        self.remove_all(place, &CREATIVE_SELECTORS);
        self.set(place, ID, id.json())
    }

    /// The id that a buyer sent this creative with, unless its format has changed since.
    fn noted_creative(&self, place: Place) -> Option<LegacyId> {
        let note = Note::Creative(place.creative_id(self.message())?.to_owned());
        let noted = self.routes.noted(note)?;
        let (sent, ids) = &*noted;
        let agrees = |name: &&str| {
            let both = self.object(place).get(name).zip(sent.get(name));
            both.is_none_or(|(value, sent)| copy(value) == *sent)
        };
        let id = ids.first();
        id.filter(|_| CREATIVE_SELECTORS.iter().all(agrees))
            .cloned()
    }

    /// Only 3.2 has canonical filters, so they need ids for 3.1 in either dialect.
    fn legacy_filters(&mut self, place: Place) -> Translated {
        let is_required = self.must_be_legacy(place, &[REFERENCES]);
        if self.has(place, IDS) || self.call.wire == Era::Canonical && !is_required {
            return Ok(());
        }
        let (name, ids) = if self.has(place, REFERENCES) {
            (REFERENCES, self.ids_of_references(place))
        } else {
            (KINDS, self.ids_of_kinds(place))
        };
        match ids {
            Ok(ids) if !ids.is_empty() => {
                self.remove(place, name);
                self.set(place, IDS, &id_list(&ids))
            }
            Err(error) if is_required => Err(error),
            // The conversion drops the filter, and reports that.
            _ => Ok(()),
        }
    }

    /// A seller that may have only legacy names is asked for those, or it would return no formats.
    fn legacy_fields(&mut self, root: Place) -> Translated {
        let fields = self.object(root).get("fields");
        let Some(fields) = fields.filter(|it| it.is_array() && self.call.wire != Era::Canonical)
        else {
            return Ok(());
        };
        let respell = |field: ValueRef| -> Vec<Json> {
            match (FIELDS.iter()).find(|(name, _)| field.text(&[]) == Some(name)) {
                // Of the canonical names, 3.1 lists only this one.
                Some(&(OPTIONS, legacy)) if !self.is_legacy() => {
                    vec![OPTIONS.into(), legacy.into()]
                }
                Some(&(_, legacy)) => vec![legacy.into()],
                None => vec![copy(field)],
            }
        };
        let respelt = value_list(fields.items(&[]).flat_map(respell));
        if is_spelt_as(fields, &respelt) {
            return Ok(());
        }
        self.set_charged(root, "fields", &respelt)
    }

    /// A route for only some of the references would narrow the buy, so each gives an id or fails.
    fn ids_of_references(&self, place: Place) -> Translated<Vec<LegacyId>> {
        let mut all = Vec::new();
        for (index, reference) in self.object(place).items(&[REFERENCES]).enumerate() {
            let place = place.member(REFERENCES).item(index);
            let ids = match self.referenced(place, reference) {
                Some(route) if route.is_canonical_only() => return self.fail(place, NO_ROUTE),
                route => route.map(|route| route.ids.clone()).unwrap_or_default(),
            };
            let ids = self.or_resolved(ids, place, &Selector::single(REFERENCE, reference))?;
            self.charge(place, ids_weight(&ids))?;
            all.extend(ids);
        }
        Ok(all)
    }

    fn ids_of_kinds(&self, place: Place) -> Translated<Vec<LegacyId>> {
        let mut all = Vec::new();
        for (index, kind) in self.object(place).items(&[KINDS]).enumerate() {
            let place = place.member(KINDS).item(index);
            all.extend(self.or_resolved(Vec::new(), place, &Selector::single(KIND, kind))?);
        }
        Ok(all)
    }

    /// The ids of the product's options that meet a direct selector, if they all have some.
    fn directly_selected(&self, place: Place, selector: &Map<Json>) -> Vec<LegacyId> {
        let Some(offer) = self.offer(place) else {
            return Vec::new();
        };
        let selected = || offer.current().iter().filter(|route| route.meets(selector));
        if selected().any(|route| route.ids.is_empty()) {
            return Vec::new();
        }
        let ids = distinct(selected().flat_map(|route| &route.ids));
        ids.into_iter().cloned().collect()
    }

    fn or_resolved(
        &self,
        mut ids: Vec<LegacyId>,
        place: Place,
        selector: &Selector,
    ) -> Translated<Vec<LegacyId>> {
        if ids.is_empty() {
            ids = self.resolve(FormatOwner::Package, place, selector);
        }
        if ids.is_empty() {
            return self.fail(place, NO_ROUTE);
        }
        Ok(ids)
    }
}
