//! Legacy to canonical: a seller's request, and a client's response.
//!
//! A client's application is given generated option ids, which the client turns back. A seller's
//! handler is never given one, because it would not know it.

use std::collections::HashSet;
use std::sync::Arc;

use adcp::Json;

use super::Dialect;
use super::id::LegacyId;
use super::memory::{Found, Note};
use super::places::{self, CHECKLISTS, CREATIVE_SELECTORS, FIELDS, PACKAGE_SELECTORS};
use super::route::Route;
use super::translation::{Translated, Translation, selector, untranslatable, value_list};
use crate::protocol::payload::{Lookup, Object, list};
use crate::protocol::places::Place;

const IDS: &str = "format_ids";

impl Translation {
    pub(crate) fn request_to_canonical(&mut self, tool: &str, request: &mut Object) -> Translated {
        let (root, places) = (Place::default(), places::in_request(tool));
        for pattern in places.packages {
            root.try_visit(request, pattern, |place, package| {
                self.package_for_handler(place, package)
            })?;
        }
        for pattern in places.creatives {
            root.try_visit(request, pattern, |place, creative| {
                self.creative_for_handler(place, creative)
            })?;
        }
        if places.is_listing {
            root.try_visit(request, "/filters", |place, filters| {
                self.filters_for_handler(place, filters)
            })?;
            let fields = request.items(&["fields"]);
            let asked = FIELDS
                .iter()
                .filter(|(_, legacy)| fields.contains(&Json::from(*legacy)));
            let added: Vec<_> = asked.map(|(canonical, _)| Json::from(*canonical)).collect();
            if !added.is_empty() {
                let fields = value_list(fields.iter().cloned().chain(added));
                request.insert("fields", fields);
            }
        }
        if request.is_true(&["dry_run"]) {
            self.creatives.clear();
        }
        Ok(())
    }

    /// Remembers the id that each creative came with, once the handler has taken it.
    pub(crate) fn remember_creatives(&mut self, response: &Object) {
        let rows = response.items(&["creatives"]).iter();
        let failed = rows.filter(|row| row.text(&["action"]) == Some("failed"));
        let failed: HashSet<_> = failed
            .filter_map(|row| row.text(&["creative_id"]))
            .collect();
        for (creative_id, format) in self
            .creatives
            .drain(..)
            .filter(|(id, _)| !failed.contains(&**id))
        {
            let (mut memory, note) = (self.formats.memory(), Note::Creative(creative_id));
            match format {
                Some((selector, id)) => memory.note(&self.peer, note, selector, vec![id]),
                None => memory.forget_note(&self.peer, note),
            }
        }
    }

    /// Gives the pointers to the products that were left out. Anything else that has no canonical
    /// form stays as the seller wrote it.
    pub(crate) fn response_to_canonical(
        &mut self,
        tool: &str,
        response: &mut Object,
    ) -> Translated<Vec<String>> {
        let mut omitted = Vec::new();
        self.each_result(tool, response, |this, tool, root, response| {
            let places = places::in_response(tool);
            if places.is_listing {
                this.canonical_products(root, response, &mut omitted)?;
            }
            for pattern in places.packages {
                root.try_visit(response, pattern, |place, package| {
                    this.package_for_buyer(place, package)
                })?;
            }
            for pattern in places.creatives {
                root.try_visit(response, pattern, |place, creative| {
                    this.creative_for_buyer(place, creative)
                })?;
            }
            Ok(())
        })?;
        Ok(omitted)
    }

    fn package_for_handler(&mut self, place: &Place, package: &mut Object) -> Translated {
        self.restore_package_ids(place, package)?;
        // With several selectors, it is for the handler to see whether they agree.
        if !selector(package, &PACKAGE_SELECTORS).is_empty() {
            return Ok(());
        }
        let Some(routes) = self.routes_for_handler(place, package)? else {
            return Ok(());
        };
        let ids = LegacyId::all_in(package, IDS);
        let references: Option<Vec<_>> = routes.iter().map(|route| own_reference(route)).collect();
        let is_exact = match (references, &routes[..]) {
            (Some(references), _) => {
                self.set(place, package, "format_option_refs", value_list(references))?;
                routes.iter().all(|route| !route.is_projected)
            }
            (None, [route]) => {
                let selector = selector(&route.declaration, &["format_kind", "params"]);
                self.charge(place, route.weight())?;
                package.extend(selector.clone());
                let note = Note::Package(place.product_id.clone(), selector.clone());
                self.formats
                    .memory()
                    .note(&self.peer, note, selector, ids.clone());
                true
            }
            // A direct selector names only one format.
            (None, _) => false,
        };
        // The ids stay if they say more, as when they pick one size of an option that has several.
        let asked: HashSet<_> = ids.iter().map(LegacyId::key).collect();
        let mut selected = routes.iter().flat_map(|route| &route.ids);
        if is_exact && selected.all(|id| asked.contains(id.key())) {
            package.remove(IDS);
        }
        Ok(())
    }

    fn creative_for_handler(&mut self, place: &Place, creative: &mut Object) -> Translated {
        self.restore_creative_id(place, creative)?;
        let mut format = None;
        if let Some(id) = creative.get("format_id").and_then(LegacyId::of)
            && let Some((route, is_sole)) =
                self.route_for_handler(&place.child("format_id"), &id)?
        {
            let mut selector = selector(&route.declaration, &["format_kind"]);
            selector.extend(
                own_reference(&route)
                    .filter(|_| is_sole)
                    .map(|name| ("format_option_ref", name)),
            );
            creative.remove("format_id");
            for (name, value) in &selector {
                self.set(place, creative, name, value.clone())?;
            }
            format = Some((selector, id));
        }
        self.creatives
            .extend(place.creative_id.clone().map(|id| (id, format)));
        Ok(())
    }

    /// Products that nobody has discovered yet may offer an id under any option, so a filter gets
    /// only kinds. Its ids stay, since a kind has no size.
    fn filters_for_handler(&mut self, place: &Place, filters: &mut Object) -> Translated {
        if filters.get("format_kinds").is_none()
            && let Some(routes) = self.routes_for_handler(place, filters)?
        {
            let kinds = routes
                .iter()
                .filter_map(|route| route.kind().map(Json::from));
            self.set(place, filters, "format_kinds", value_list(kinds))?;
        }
        Ok(())
    }

    /// The route of each of `format_ids`, or `None` if they are to stay as they are.
    fn routes_for_handler(
        &self,
        place: &Place,
        object: &Object,
    ) -> Translated<Option<Vec<Arc<Route>>>> {
        let mut routes = Vec::new();
        for (index, id) in object.items(&[IDS]).iter().enumerate() {
            let found = LegacyId::of(id)
                .map(|id| self.route_for_handler(&place.child(IDS).child(index), &id));
            routes.push(found.transpose()?.flatten().map(|(route, _)| route));
        }
        Ok(routes
            .into_iter()
            .collect::<Option<Vec<_>>>()
            .filter(|routes| !routes.is_empty()))
    }

    /// An id's route, and whether no other option has the id. It is `None` for an id that the
    /// handler understands as it is.
    fn route_for_handler(
        &self,
        place: &Place,
        id: &LegacyId,
    ) -> Translated<Option<(Arc<Route>, bool)>> {
        let (route, is_sole) = match self.naming(place, id) {
            Found::One(route) => (route, true),
            Found::OneKind(route) => (route, false),
            Found::Ambiguous => return Ok(None),
            Found::Nothing => match self.formats.project(id) {
                Some(route) => (Arc::new(route), true),
                None if self.dialect == Some(Dialect::Canonical) => return Ok(None),
                None => {
                    return untranslatable(
                        place,
                        "this legacy format is not one that the seller offers or can interpret",
                    );
                }
            },
        };
        Ok(route.kind().is_some().then_some((route, is_sole)))
    }

    fn package_for_buyer(&mut self, place: &Place, package: &mut Object) -> Translated {
        if selector(package, &PACKAGE_SELECTORS).is_empty()
            && let Some(routes) = self
                .routes_for_buyer(place, package, IDS)
                .filter(|routes| !routes.is_empty())
            && let Some(references) = routes
                .iter()
                .map(|route| route.reference())
                .collect::<Option<Vec<_>>>()
        {
            self.set(place, package, "format_option_refs", value_list(references))?;
        }
        for (canonical, legacy) in CHECKLISTS {
            if package.get(canonical).is_none()
                && let Some(mut routes) = self.routes_for_buyer(place, package, legacy)
                // Of the two lists, only that of pending formats may be empty.
                && (!routes.is_empty() || canonical == "formats_pending")
            {
                let mut seen = HashSet::new();
                routes.retain(|route| seen.insert(Arc::as_ptr(route)));
                self.charge(place, routes.iter().map(|route| route.weight()).sum())?;
                package.insert(
                    canonical,
                    list(routes.iter().map(|route| route.declaration.clone())),
                );
            }
        }
        Ok(())
    }

    fn creative_for_buyer(&mut self, place: &Place, creative: &mut Object) -> Translated {
        let id = creative.get("format_id").and_then(LegacyId::of);
        let Some(id) = id.filter(|_| selector(creative, &CREATIVE_SELECTORS).is_empty()) else {
            return Ok(());
        };
        // The id has to go, so the reference must lead back to it and to nothing else.
        let leads_back = |route: &Arc<Route>| {
            let named = route.name().and_then(|name| self.named(place, name));
            named.is_some_and(|named| named.ids == [id.clone()])
        };
        let route = self.route_for_buyer(place, &id).filter(leads_back);
        let Some(route) = route.or_else(|| self.project_for_buyer(&id).filter(leads_back)) else {
            return Ok(());
        };
        if let (Some(kind), Some(reference)) = (route.kind(), route.reference()) {
            creative.remove("format_id");
            self.set(place, creative, "format_kind", kind.into())?;
            self.set(place, creative, "format_option_ref", reference)?;
        }
        Ok(())
    }

    /// It is `None` unless the list is there, and every id in it has a route.
    fn routes_for_buyer(
        &self,
        place: &Place,
        package: &Object,
        member: &str,
    ) -> Option<Vec<Arc<Route>>> {
        let Json::Array(ids) = package.get(member)? else {
            return None;
        };
        ids.iter()
            .map(|id| self.route_for_buyer(place, &LegacyId::of(id)?))
            .collect()
    }

    fn route_for_buyer(&self, place: &Place, id: &LegacyId) -> Option<Arc<Route>> {
        match self.naming(place, id) {
            Found::One(route) if route.kind().is_some() => Some(route),
            _ => self.project_for_buyer(id),
        }
    }

    fn project_for_buyer(&self, id: &LegacyId) -> Option<Arc<Route>> {
        let route = self.formats.project(id)?;
        if route.has_generated_name() {
            let note = Note::GeneratedOption(id.option_id());
            self.formats.memory().note(
                &self.peer,
                note,
                route.declaration.clone(),
                route.ids.clone(),
            );
        }
        Some(Arc::new(route))
    }
}

/// A reference to the option, if the seller's own code has named it.
fn own_reference(route: &Route) -> Option<Json> {
    route
        .reference()
        .filter(|_| !(route.is_projected && route.has_generated_name()))
}
