//! The translation of one call's formats, and the lookups that both directions share.
//!
//! Every message here has the shape of 3.2, which can hold either dialect. So a request is
//! translated before it is converted down, and after it is converted up.

use std::collections::HashSet;
use std::sync::Arc;

use adcp::{FormatOwner, Json, MAX_MESSAGE_BYTES, Release};

use super::id::{GENERATED_PREFIX, LegacyId};
use super::memory::{Found, Note, Offer};
use super::route::{OptionName, Route, option_name, weight};
use super::{Dialect, Formats, RouteQuery, places};
use crate::protocol::payload::{Lookup, Object, list};
use crate::protocol::places::Place;

/// What translating one message may add to it, in bytes of memory.
const MAX_GROWTH: usize = 4 * MAX_MESSAGE_BYTES;

#[derive(Clone)]
pub(crate) struct Translation {
    pub(super) formats: Formats,
    /// Whose routes these are: the seller's for a client, and the caller's for a seller.
    pub(super) peer: String,
    pub(crate) wire: Release,
    /// What the seller's capabilities say.
    pub(super) declared: Option<Dialect>,
    pub dialect: Option<Dialect>,
    /// The creatives of a request, each with the selector and the id that it is to be known by.
    pub(super) creatives: Vec<(String, Option<(Object, LegacyId)>)>,
    grown: usize,
}

/// A format that cannot be named in the other dialect.
#[derive(Debug)]
pub(crate) struct Untranslatable {
    pub pointer: String,
    pub reason: &'static str,
}

pub(crate) type Translated<T = ()> = Result<T, Untranslatable>;

pub(super) fn untranslatable<T>(place: &Place, reason: &'static str) -> Translated<T> {
    Err(Untranslatable {
        pointer: place.pointer.clone(),
        reason,
    })
}

impl Translation {
    pub(crate) fn new(
        formats: Formats,
        peer: String,
        wire: Release,
        declared: Option<Dialect>,
        tool: &str,
        request: &mut Object,
    ) -> Self {
        Self {
            formats,
            peer,
            wire,
            declared,
            dialect: Dialect::choose(wire, declared, tool, request),
            creatives: Vec::new(),
            grown: 0,
        }
    }

    /// Whether a tool's messages can name a format.
    pub fn covers(tool: &str) -> bool {
        places::of(tool).is_some() || places::tasks(tool).is_some()
    }

    pub(super) fn is_legacy(&self) -> bool {
        self.dialect == Some(Dialect::Legacy)
    }

    /// Runs `translate` on a response, or on each result that it holds.
    pub(super) fn each_result(
        &mut self,
        tool: &str,
        response: &mut Object,
        mut translate: impl FnMut(&mut Self, &str, &Place, &mut Object) -> Translated,
    ) -> Translated {
        let root = Place::default();
        let Some(pattern) = places::tasks(tool) else {
            return translate(self, tool, &root, response);
        };
        root.try_visit(response, pattern, |place, task| {
            let tool = task.text(&["task_type"]).unwrap_or_default().to_owned();
            place.try_visit(task, "/result", |place, result| {
                translate(self, &tool, place, result)
            })
        })
    }

    /// Adds a member, within the limit on growth: a short message can name a large route many times.
    pub(super) fn set(
        &mut self,
        place: &Place,
        object: &mut Object,
        name: &str,
        value: Json,
    ) -> Translated {
        self.charge(place, weight(&value))?;
        object.insert(name, value);
        Ok(())
    }

    pub(super) fn charge(&mut self, place: &Place, bytes: usize) -> Translated {
        self.grown = self.grown.saturating_add(bytes);
        if self.grown > MAX_GROWTH {
            return untranslatable(
                place,
                "translating the formats would take more than 256 MiB",
            );
        }
        Ok(())
    }

    pub(super) fn offer(&self, place: &Place) -> Option<Arc<Offer>> {
        self.formats
            .memory()
            .offer(&self.peer, place.product_id.as_ref()?)
    }

    /// The remembered option that a reference or a declaration names.
    pub(super) fn named(&self, place: &Place, name: OptionName) -> Option<Arc<Route>> {
        if let Some(route) = self.offer(place).and_then(|offer| offer.named(name)) {
            return Some(route);
        }
        // What one product calls `main` says nothing about another's.
        let (publisher, id) = name;
        if place.product_id.is_some() && publisher.is_none() && !id.starts_with(GENERATED_PREFIX) {
            return None;
        }
        let mut memory = self.formats.memory();
        if let Found::One(route) = memory.named(&self.peer, name) {
            return Some(route);
        }
        let note = Note::GeneratedOption(id.to_owned());
        let noted = memory
            .noted(&self.peer, note)
            .filter(|_| publisher.is_none())?;
        Some(Arc::new(Route {
            declaration: noted.0.clone(),
            ids: noted.1.clone(),
            is_projected: true,
        }))
    }

    /// The remembered option that stands for a legacy id.
    pub(super) fn naming(&self, place: &Place, id: &LegacyId) -> Found {
        match place.product_id {
            Some(_) => (self.offer(place).and_then(|offer| offer.naming(id)))
                .map_or(Found::Nothing, Found::One),
            None => self.formats.memory().naming(&self.peer, id),
        }
    }

    pub(super) fn resolve(
        &self,
        owner: FormatOwner,
        place: &Place,
        format: &Object,
    ) -> Vec<LegacyId> {
        let Some(resolver) = &self.formats.resolver else {
            return Vec::new();
        };
        let name = option_name(format.object(&["format_option_ref"]).unwrap_or(format));
        let ids = resolver(&RouteQuery {
            owner,
            pointer: &place.pointer,
            product_id: place.product_id.as_deref(),
            creative_id: place.creative_id.as_deref(),
            format_option_id: name.map(|(_, id)| id),
            format,
        });
        distinct(ids.iter().filter_map(LegacyId::of))
    }
}

/// The members of `object` that select a format.
pub(super) fn selector(object: &Object, names: &[&str]) -> Object {
    (names.iter())
        .filter_map(|name| Some((*name, object.get(name)?.clone())))
        .collect()
}

pub(super) fn distinct(ids: impl IntoIterator<Item = LegacyId>) -> Vec<LegacyId> {
    let mut seen = HashSet::new();
    ids.into_iter()
        .filter(|id| seen.insert(id.key().to_owned()))
        .collect()
}

pub(super) fn id_list(ids: impl IntoIterator<Item = LegacyId>) -> Json {
    list(distinct(ids).iter().map(|id| id.json().clone()))
}

/// A list without its repeats.
pub(super) fn value_list(values: impl IntoIterator<Item = Json>) -> Json {
    let mut seen = HashSet::new();
    list(
        values
            .into_iter()
            .filter(|value| seen.insert(value.clone())),
    )
}
