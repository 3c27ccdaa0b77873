//! The edits of one message, and the lookups that both directions share.

use std::cell::Cell;
use std::sync::Arc;

use super::id::LegacyId;
use super::lists::distinct;
use super::members::{Selector, copy, option_name};
use super::places::{self, Place, Places};
use super::route::{Offer, OptionName, Route, weight};
use super::routes::{Found, KnownRoutes, Note, Query};
use super::{Dialect, Translated, Translator, Untranslatable};
use crate::MAX_MESSAGE_BYTES;
use crate::convert::FormatOwner;
use crate::model::Json;
use crate::payload::{Payload, ValueRef};

/// What translating one message may add to it, in bytes of memory.
const MAX_GROWTH: usize = 4 * MAX_MESSAGE_BYTES;

pub(super) struct Rewriter<'a, R> {
    pub call: &'a Translator<R>,
    pub routes: &'a R,
    message: &'a mut Payload,
    grown: Cell<usize>,
}

impl<'a, R: KnownRoutes> Rewriter<'a, R> {
    /// Pointers lead into the message as it is now.
    pub fn new(call: &'a Translator<R>, message: &'a mut Payload) -> Self {
        message.settle();
        Self {
            call,
            routes: &call.routes,
            message,
            grown: Cell::new(0),
        }
    }

    pub fn message(&self) -> &Payload {
        self.message
    }

    pub fn is_legacy(&self) -> bool {
        self.call.dialect == Some(Dialect::Legacy)
    }

    pub fn is_canonical(&self) -> bool {
        self.call.dialect == Some(Dialect::Canonical)
    }

    pub fn object(&self, place: Place) -> ValueRef<'_> {
        self.message.value(place.object)
    }

    pub fn has(&self, place: Place, name: &str) -> bool {
        self.object(place).get(name).is_some()
    }

    /// Runs `translate` on each object that the patterns lead to.
    pub fn each(
        &mut self,
        outer: Place,
        patterns: &[&str],
        mut translate: impl FnMut(&mut Self, Place) -> Translated,
    ) -> Translated {
        for pattern in patterns {
            for place in outer.within(self.message, pattern) {
                translate(self, place)?;
            }
        }
        Ok(())
    }

    /// Runs `translate` on a response, or on each result that it holds.
    pub fn each_result(
        &mut self,
        tool: &str,
        mut translate: impl FnMut(&mut Self, Places, Place) -> Translated,
    ) -> Translated {
        let root = Place::root(self.message);
        let Some(pattern) = places::tasks(tool) else {
            return translate(self, places::in_response(tool), root);
        };
        self.each(root, &[pattern], |this, task| {
            let tool = this.object(task).text(&["task_type"]).unwrap_or_default();
            let places = places::in_response(tool);
            this.each(task, &["/result"], |this, result| {
                translate(this, places, result)
            })
        })
    }

    /// Sets a member, within the limit on growth: a short message can name a large route many times.
    pub fn set(&mut self, place: Place, name: &str, value: &Json) -> Translated {
        self.charge(place, weight(value))?;
        self.set_charged(place, name, value)
    }

    /// Sets a member that has been charged for already.
    pub fn set_charged(&mut self, place: Place, name: &str, value: &Json) -> Translated {
        match self.message.set(place.object, name, value) {
            Ok(_) => Ok(()),
            Err(_) => self.fail(place, "the translated format would not fit in a message"),
        }
    }

    /// The items of a list, and then `added`.
    pub fn extended(&self, place: Place, name: &str, added: Vec<Json>) -> Vec<Json> {
        let items = self.object(place).items(&[name]);
        items.map(copy).chain(added).collect()
    }

    /// Says whether the object had the member.
    pub fn remove(&mut self, place: Place, name: &str) -> bool {
        self.message.remove_member(place.object, name).is_some()
    }

    pub fn remove_all(&mut self, place: Place, names: &[&str]) {
        for name in names {
            self.remove(place, name);
        }
    }

    /// Takes an object out of its list.
    pub fn omit(&mut self, place: Place) {
        self.message.remove(place.object);
    }

    pub fn charge(&self, place: Place, bytes: usize) -> Translated {
        self.grown.set(self.grown.get().saturating_add(bytes));
        if self.grown.get() > MAX_GROWTH {
            let reason = "translating the formats would take more than 256 MiB";
            return self.fail(place, reason);
        }
        Ok(())
    }

    pub fn fail<T>(&self, place: Place, reason: &'static str) -> Translated<T> {
        let pointer = place.pointer(self.message);
        Err(Untranslatable { pointer, reason })
    }

    pub fn identify(&self, id: ValueRef) -> Option<LegacyId> {
        self.routes.identify(copy(id))
    }

    /// The well-formed ids in a list.
    pub fn ids_in(&self, place: Place, name: &str) -> Vec<LegacyId> {
        let ids = self.object(place).items(&[name]);
        ids.filter_map(|id| self.identify(id)).collect()
    }

    pub fn offer(&self, place: Place) -> Option<Arc<Offer>> {
        self.routes.offer(place.product_id(self.message)?)
    }

    /// The remembered option that a reference names.
    pub fn referenced(&self, place: Place, reference: ValueRef) -> Option<Arc<Route>> {
        self.named(place, option_name(reference)?)
    }

    /// The remembered option of a name.
    pub fn named(&self, place: Place, name: OptionName) -> Option<Arc<Route>> {
        if let Some(route) = self.offer(place).and_then(|offer| offer.named(name)) {
            return Some(route);
        }
        // What one product calls `main` says nothing about another's.
        let (publisher, id) = name;
        if place.product_id(self.message).is_some()
            && publisher.is_none()
            && !id.starts_with(LegacyId::GENERATED_PREFIX)
        {
            return None;
        }
        if let Found::One(route) = self.routes.named(name) {
            return Some(route);
        }
        let noted = self.routes.noted(Note::GeneratedOption(id.to_owned()));
        let noted = noted.filter(|_| publisher.is_none())?;
        Some(Arc::new(Route {
            declaration: noted.0.clone(),
            ids: noted.1.clone(),
            is_projected: true,
        }))
    }

    /// The remembered option that stands for a legacy id.
    pub fn naming(&self, place: Place, id: &LegacyId) -> Found {
        match place.product_id(self.message) {
            Some(_) => (self.offer(place).and_then(|offer| offer.naming(id)))
                .map_or(Found::Nothing, Found::One),
            None => self.routes.naming(id),
        }
    }

    pub fn resolve(&self, owner: FormatOwner, place: Place, format: &Selector) -> Vec<LegacyId> {
        if !self.routes.has_resolver() {
            return Vec::new();
        }
        let ids = self.routes.resolve(&Query {
            owner,
            pointer: &place.pointer(self.message),
            product_id: place.product_id(self.message),
            creative_id: place.creative_id(self.message),
            format,
        });
        distinct(&ids).into_iter().cloned().collect()
    }
}
