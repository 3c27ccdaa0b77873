//! Legacy to canonical: a seller's request, and a client's response.
//!
//! A client's application is given generated option ids, which the client turns back. A seller's
//! handler is never given one, because it would not know it.

use std::collections::HashSet;
use std::sync::Arc;

use super::id::LegacyId;
use super::lists::{value_list, without_repeats_by};
use super::members::{
    CHECKLISTS, CREATIVE_SELECTORS, DIRECT_SELECTORS, FIELDS, ID, IDS, KIND, KINDS,
    PACKAGE_SELECTORS, REFERENCE, REFERENCES, asks_for_field, has_any,
};
use super::places::{self, Place, Places};
use super::rewriter::Rewriter;
use super::route::Route;
use super::routes::{Found, KnownRoutes, Note};
use super::{SentCreative, Translated};
use crate::model::Json;

const UNKNOWN_ID: &str = "this legacy format is not one that the seller offers or can interpret";

impl<R: KnownRoutes> Rewriter<'_, R> {
    pub(super) fn canonical_request(&mut self, tool: &str) -> Translated<Vec<SentCreative>> {
        let (root, places) = (Place::root(self.message()), places::in_request(tool));
        let mut creatives = Vec::new();
        self.each(root, places.packages, Self::package_for_handler)?;
        self.each(root, places.creatives, |this, place| {
            creatives.extend(this.creative_for_handler(place)?);
            Ok(())
        })?;
        if places.is_listing {
            self.each(root, &["/filters"], Self::filters_for_handler)?;
            self.fields_for_handler(root)?;
        }
        Ok(creatives)
    }

    pub(super) fn canonical_response(
        &mut self,
        places: Places,
        root: Place,
        omitted: &mut Vec<String>,
    ) -> Translated {
        if places.is_listing {
            self.canonical_products(root, omitted)?;
        }
        self.each(root, places.packages, Self::package_for_buyer)?;
        self.each(root, places.creatives, Self::creative_for_buyer)
    }

    fn package_for_handler(&mut self, place: Place) -> Translated {
        self.restore_package_ids(place)?;
        // With several selectors, it is for the handler to see whether they agree.
        if has_any(self.object(place), &PACKAGE_SELECTORS) {
            return Ok(());
        }
        let Some(routes) = self.routes_for_handler(place)? else {
            return Ok(());
        };
        let ids = self.ids_in(place, IDS);
        let references: Option<Vec<_>> = routes.iter().map(|it| self.own_reference(it)).collect();
        let is_exact = match (references, &routes[..]) {
            (Some(references), _) => {
                self.set(place, REFERENCES, &value_list(references))?;
                routes.iter().all(|route| !route.is_projected)
            }
            (None, [route]) => {
                let selector = route.selector(&DIRECT_SELECTORS);
                self.charge(place, route.weight())?;
                for (name, value) in &selector {
                    self.set_charged(place, name, value)?;
                }
                let product_id = place.product_id(self.message()).map(str::to_owned);
                let note = Note::Package(product_id, selector.clone());
                self.routes.note(note, selector, ids.clone());
                true
            }
            // A direct selector names only one format.
            (None, _) => false,
        };
        // The ids stay if they say more, as when they pick one size of an option that has several.
        let asked: HashSet<_> = ids.iter().map(LegacyId::key).collect();
        let mut selected = routes.iter().flat_map(|route| &route.ids);
        if is_exact && selected.all(|id| asked.contains(id.key())) {
            self.remove(place, IDS);
        }
        Ok(())
    }

    fn creative_for_handler(&mut self, place: Place) -> Translated<Option<SentCreative>> {
        self.restore_creative_id(place)?;
        let mut format = None;
        if let Some(id) = self.id_of_creative(place)
            && let Some((route, is_sole)) = self.route_for_handler(place.member(ID), &id)?
        {
            let mut selector = route.selector(&[KIND]);
            let reference = self.own_reference(&route).filter(|_| is_sole);
            selector.extend(reference.map(|reference| (REFERENCE, reference)));
            self.remove(place, ID);
            for (name, value) in &selector {
                self.set(place, name, value)?;
            }
            format = Some((selector, id));
        }
        let creative_id = place.creative_id(self.message());
        Ok(creative_id.map(|id| (id.to_owned(), format)))
    }

    /// Products that nobody has discovered yet may offer an id under any option, so a filter gets
    /// only kinds. Its ids stay, since a kind has no size.
    fn filters_for_handler(&mut self, place: Place) -> Translated {
        if !self.has(place, KINDS)
            && let Some(routes) = self.routes_for_handler(place)?
        {
            let kinds = routes.iter().filter_map(|it| it.kind().map(Json::from));
            self.set(place, KINDS, &value_list(kinds))?;
        }
        Ok(())
    }

    fn fields_for_handler(&mut self, root: Place) -> Translated {
        let request = self.object(root);
        let asked = (FIELDS.iter()).filter(|(_, legacy)| asks_for_field(request, legacy));
        let added: Vec<_> = asked.map(|(name, _)| Json::from(*name)).collect();
        if added.is_empty() {
            return Ok(());
        }
        let fields = value_list(self.extended(root, "fields", added));
        self.set_charged(root, "fields", &fields)
    }

    /// The route of each of `format_ids`, or `None` if they are to stay as they are.
    fn routes_for_handler(&self, place: Place) -> Translated<Option<Vec<Arc<Route>>>> {
        let mut routes = Vec::new();
        for (index, id) in self.object(place).items(&[IDS]).enumerate() {
            let place = place.member(IDS).item(index);
            let found = (self.identify(id)).map(|id| self.route_for_handler(place, &id));
            routes.push(found.transpose()?.flatten().map(|(route, _)| route));
        }
        let routes: Option<Vec<_>> = routes.into_iter().collect();
        Ok(routes.filter(|routes| !routes.is_empty()))
    }

    /// An id's route, and whether no other option has the id. It is `None` for an id that the
    /// handler understands as it is.
    fn route_for_handler(
        &self,
        place: Place,
        id: &LegacyId,
    ) -> Translated<Option<(Arc<Route>, bool)>> {
        let (route, is_sole) = match self.naming(place, id) {
            Found::One(route) => (route, true),
            Found::OneKind(route) => (route, false),
            Found::Ambiguous => return Ok(None),
            Found::Nothing => match self.routes.project(id) {
                Some(route) => (Arc::new(route), true),
                None if self.is_canonical() => return Ok(None),
                None => return self.fail(place, UNKNOWN_ID),
            },
        };
        Ok(route.kind().is_some().then_some((route, is_sole)))
    }

    /// A reference to the option, if the seller's own code has named it.
    fn own_reference(&self, route: &Route) -> Option<Json> {
        let is_generated = route.is_projected && self.routes.has_generated_name(route);
        route.reference().filter(|_| !is_generated)
    }

    fn package_for_buyer(&mut self, place: Place) -> Translated {
        if !has_any(self.object(place), &PACKAGE_SELECTORS)
            && let Some(routes) = self.routes_for_buyer(place, IDS)
            && !routes.is_empty()
            && let Some(references) = (routes.iter())
                .map(|route| route.reference())
                .collect::<Option<Vec<_>>>()
        {
            self.set(place, REFERENCES, &value_list(references))?;
        }
        for (canonical, legacy) in CHECKLISTS {
            if !self.has(place, canonical)
                && let Some(routes) = self.routes_for_buyer(place, legacy)
                // Of the two lists, only that of pending formats may be empty.
                && (!routes.is_empty() || canonical == "formats_pending")
            {
                let routes = without_repeats_by(routes, Arc::as_ptr);
                self.charge(place, routes.iter().map(|route| route.weight()).sum())?;
                let declarations = routes.iter().map(|it| it.declaration.clone().into());
                self.set_charged(place, canonical, &Json::Array(declarations.collect()))?;
            }
        }
        Ok(())
    }

    fn creative_for_buyer(&mut self, place: Place) -> Translated {
        if has_any(self.object(place), &CREATIVE_SELECTORS) {
            return Ok(());
        }
        let Some(id) = self.id_of_creative(place) else {
            return Ok(());
        };
        // The id has to go, so the reference must lead back to it and to nothing else.
        let leads_back = |route: &Arc<Route>| {
            let named = route.name().and_then(|name| self.named(place, name));
            named.is_some_and(|named| matches!(&named.ids[..], [only] if *only == id))
        };
        let route = self.route_for_buyer(place, &id).filter(leads_back);
        let Some(route) = route.or_else(|| self.project_for_buyer(&id).filter(leads_back)) else {
            return Ok(());
        };
        if let (Some(kind), Some(reference)) = (route.kind(), route.reference()) {
            self.remove(place, ID);
            self.set(place, KIND, &kind.into())?;
            self.set(place, REFERENCE, &reference)?;
        }
        Ok(())
    }

    fn id_of_creative(&self, place: Place) -> Option<LegacyId> {
        self.identify(self.object(place).get(ID)?)
    }

    /// It is `None` unless the list is there, and every id in it has a route.
    fn routes_for_buyer(&self, place: Place, name: &str) -> Option<Vec<Arc<Route>>> {
        let ids = self.object(place).get(name).filter(|ids| ids.is_array())?;
        (ids.items(&[]))
            .map(|id| self.route_for_buyer(place, &self.identify(id)?))
            .collect()
    }

    fn route_for_buyer(&self, place: Place, id: &LegacyId) -> Option<Arc<Route>> {
        match self.naming(place, id) {
            Found::One(route) if route.kind().is_some() => Some(route),
            _ => self.project_for_buyer(id),
        }
    }

    fn project_for_buyer(&self, id: &LegacyId) -> Option<Arc<Route>> {
        let route = self.routes.project(id)?;
        if self.routes.has_generated_name(&route) {
            let note = Note::GeneratedOption(self.routes.generated_name(id));
            (self.routes).note(note, route.declaration.clone(), route.ids.clone());
        }
        Some(Arc::new(route))
    }
}
