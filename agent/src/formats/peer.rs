//! Answers the rewriting's questions from a [`Formats`], for one peer.

use std::sync::Arc;

use adcp::Json;
use adcp_runtime::__private::formats::{
    Found, KnownRoutes, LegacyId, Note, Noted, Offer, OptionName, Query, Route, Routes,
};

use super::{Formats, RouteQuery, id};
use crate::protocol::tree::Object;

#[derive(Clone)]
pub(crate) struct PeerRoutes {
    formats: Formats,
    /// Whose routes these are: the seller's for a client, and the caller's for a seller.
    peer: String,
}

impl PeerRoutes {
    pub fn new(formats: Formats, peer: String) -> Self {
        Self { formats, peer }
    }
}

impl Routes for PeerRoutes {
    type Id = LegacyId;

    fn resolve(&self, query: &Query) -> Vec<LegacyId> {
        let Some(resolver) = &self.formats.resolver else {
            return Vec::new();
        };
        let ids = resolver(&RouteQuery {
            owner: query.owner,
            pointer: query.pointer,
            product_id: query.product_id,
            creative_id: query.creative_id,
            format_option_id: query.format.option_id(),
            format: &query.format.to_map(),
        });
        ids.into_iter().filter_map(id::identify).collect()
    }
}

impl KnownRoutes for PeerRoutes {
    const SDK_ID: &str = concat!(env!("CARGO_PKG_NAME"), "@", env!("CARGO_PKG_VERSION"));

    fn has_resolver(&self) -> bool {
        self.formats.resolver.is_some()
    }

    fn identify(&self, json: Json) -> Option<LegacyId> {
        id::identify(json)
    }

    fn generated_name(&self, id: &LegacyId) -> String {
        id::generated_name(id)
    }

    fn project(&self, id: &LegacyId) -> Option<Route> {
        self.formats.project(id)
    }

    fn is_defined(&self, id: &LegacyId) -> bool {
        self.formats.catalogue().find(id).0.is_some()
    }

    fn offer(&self, product_id: &str) -> Option<Arc<Offer>> {
        self.formats.memory().offer(&self.peer, product_id)
    }

    fn discover(&self, product_id: &str, routes: &[Arc<Route>]) {
        (self.formats.memory()).discover(&self.peer, product_id, routes);
    }

    fn named(&self, name: OptionName) -> Found {
        self.formats.memory().named(&self.peer, name)
    }

    fn naming(&self, id: &LegacyId) -> Found {
        self.formats.memory().naming(&self.peer, id)
    }

    fn generating(&self, option_id: &str) -> Option<LegacyId> {
        self.formats.memory().generating(&self.peer, option_id)
    }

    fn note(&self, note: Note, selector: Object, ids: Vec<LegacyId>) {
        self.formats.memory().note(&self.peer, note, selector, ids);
    }

    fn noted(&self, note: Note) -> Option<Noted> {
        self.formats.memory().noted(&self.peer, note)
    }

    fn forget(&self, note: Note) {
        self.formats.memory().forget_note(&self.peer, note);
    }
}
