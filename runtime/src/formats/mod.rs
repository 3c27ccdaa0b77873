//! Rewrites the creative formats of a message from one dialect to the other, on its tape. What a
//! message does not say is asked of [`Routes`], and never guessed.
//!
//! It has two ways in. A conversion runs [`rules`] where its tables say, and has only the message and
//! a resolver. An agent runs a [`Translator`] around its conversions, and also knows what earlier
//! messages showed. That one works in the shape of 3.2, which can hold either dialect, so a message
//! is translated before it is converted down, and after it is converted up.

mod dialect;
mod id;
mod lists;
mod members;
mod mixed;
mod offers;
mod places;
mod rewriter;
mod route;
mod routes;
pub(crate) mod rules;
mod to_canonical;
mod to_legacy;

use std::collections::HashSet;

pub use self::dialect::{Dialect, Era};
pub use self::id::LegacyId;
pub use self::members::Selector;
pub use self::mixed::{drop_stray_selectors_of_request, drop_stray_selectors_of_response};
pub use self::offers::routes_of_known_product;
pub use self::places::names_formats;
use self::rewriter::Rewriter;
pub use self::route::{Offer, OptionName, Route, ids_weight, weight};
pub use self::routes::{Found, KnownRoutes, Note, Noted, Query, Routes};
use crate::model::{Json, Map};
use crate::payload::{Payload, ValueRef};
use crate::release::Release;

/// Translates the request and the response of one call.
#[derive(Clone)]
pub struct Translator<R> {
    routes: R,
    wire: Era,
    /// What the seller's capabilities say.
    declared: Option<Dialect>,
    dialect: Option<Dialect>,
    creatives: Vec<SentCreative>,
    /// Whether a product stays in a client's response though none of its formats has a canonical form.
    pub keeps_formatless_products: bool,
}

/// A creative of a request, with the selector and the id that it is to be known by.
type SentCreative = (String, Option<(Map<Json>, LegacyId)>);

/// A format that cannot be named in the other dialect.
#[derive(Debug)]
pub struct Untranslatable {
    /// Where the message names it.
    pub pointer: String,
    /// Why, without any of the message's values.
    pub reason: &'static str,
}

type Translated<T = ()> = Result<T, Untranslatable>;

impl<R: KnownRoutes> Translator<R> {
    /// Chooses the call's dialect. `declared` is what the seller's capabilities say.
    pub fn new(
        routes: R,
        wire: Release,
        declared: Option<Dialect>,
        tool: &str,
        request: &Payload,
    ) -> Self {
        let wire = Era::of(wire);
        Self {
            routes,
            wire,
            declared,
            dialect: dialect::choose(wire, declared, tool, request),
            creatives: Vec::new(),
            keeps_formatless_products: false,
        }
    }

    /// A 3.1 call may have nothing to decide it by.
    pub fn dialect(&self) -> Option<Dialect> {
        self.dialect
    }

    /// Replaces the choice with one that was made when the request was sent.
    pub fn in_dialect(self, dialect: Option<Dialect>) -> Self {
        Self { dialect, ..self }
    }

    /// What it looks formats up in.
    pub fn routes(&self) -> &R {
        &self.routes
    }

    /// Names the formats of a client's request as the seller knows them, and returns the pointers
    /// to the selectors that went because the request had legacy ids too.
    pub fn request_to_legacy(
        &mut self,
        tool: &str,
        request: &mut Payload,
    ) -> Translated<Vec<String>> {
        let mut redundant = Vec::new();
        if Rewriter::new(self, request).legacy_request(tool, &mut redundant)? {
            self.dialect = Some(Dialect::Legacy);
        }
        Ok(redundant)
    }

    /// Names the formats of a seller's request as its handler knows them.
    pub fn request_to_canonical(&mut self, tool: &str, request: &mut Payload) -> Translated {
        let creatives = Rewriter::new(self, request).canonical_request(tool)?;
        if !request.root().is_true(&["dry_run"]) {
            self.creatives = creatives;
        }
        request.settle();
        Ok(())
    }

    /// Names the formats of a handler's response as the buyer knows them.
    pub fn response_to_legacy(&mut self, tool: &str, response: &mut Payload) -> Translated {
        self.remember_creatives(response.root());
        Rewriter::new(self, response).each_result(tool, Rewriter::legacy_response)
    }

    /// Gives canonical names to the formats of a client's response, and returns the pointers to the
    /// products that were left out. Anything else with no canonical form stays as the seller wrote it.
    pub fn response_to_canonical(
        &self,
        tool: &str,
        response: &mut Payload,
    ) -> Translated<Vec<String>> {
        let mut omitted = Vec::new();
        Rewriter::new(self, response).each_result(tool, |rewriter, places, root| {
            rewriter.canonical_response(places, root, &mut omitted)
        })?;
        response.settle();
        Ok(omitted)
    }

    /// Remembers the id that each creative came with, once the handler has taken it.
    fn remember_creatives(&mut self, response: ValueRef) {
        if self.creatives.is_empty() {
            return;
        }
        let failed: HashSet<_> = (response.items(&["creatives"]))
            .filter(|row| row.text(&["action"]) == Some("failed"))
            .filter_map(|row| row.text(&["creative_id"]))
            .collect();
        let taken = (self.creatives.drain(..)).filter(|(id, _)| !failed.contains(&**id));
        for (creative_id, format) in taken {
            let note = Note::Creative(creative_id);
            match format {
                Some((selector, id)) => self.routes.note(note, selector, vec![id]),
                None => self.routes.forget(note),
            }
        }
    }
}
