//! What it takes to answer in the old tool's terms, even long after the request has gone.

use adcp::Json;
use serde::{Deserialize, Serialize};

use super::criteria::Asked;
use crate::fallback::rows::{
    ACCEPT_PROPOSAL, BUY_PRODUCTS, CONTROL_MEDIA_BUY, CREATE_MEDIA_BUY, CRITERIA, GET_PRODUCTS,
    LISTING, PURCHASE, Row, UPDATE_MEDIA_BUY, below, follow,
};
use crate::protocol::error::AdcpError;
use crate::protocol::exact::Exact;
use crate::protocol::tree::Object;
use crate::protocol::wire_error::pointer_of;

/// The members of new requests that a facade looks up, and that no old request has.
const LOOKED_UP: [&str; 4] = [
    "/criteria",
    "/feed_version",
    "/pricing_version",
    "/proposal_terms_digest",
];

const REFINING: Row = ("/refinements", "/refine");

/// It is stored with each task, by us and by applications, so its members can only be added to.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Shape {
    /// The new tool.
    pub tool: String,
    /// Places in the new request that came from elsewhere than the rows say, or from nowhere.
    moves: Vec<(String, Option<String>)>,
    pub search: Search,
}

/// What an answer to `get_products` depends on. It is empty for the other tools.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Search {
    /// The `account` and the `brand`, as the new tools take them.
    pub scope: Exact<Object>,
    #[serde(default)]
    pub asked: Asked,
    /// The filter that no new tool has, and that the facade applies itself.
    pub format_ids: Exact<Vec<Json>>,
    pub has_property_list: bool,
    pub has_catalog: bool,
    /// The proposal of each entry of `refine`.
    pub refined: Vec<String>,
    pub paging: Option<Paging>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Paging {
    /// The digest of what a request for a later page must repeat.
    pub request: String,
    pub size: usize,
}

impl Shape {
    pub fn new(tool: &str) -> Self {
        Self {
            tool: tool.to_owned(),
            moves: Vec::new(),
            search: Search {
                scope: Exact(Object::new()),
                asked: Asked::new(),
                format_ids: Exact(Vec::new()),
                has_property_list: false,
                has_catalog: false,
                refined: Vec::new(),
                paging: None,
            },
        }
    }

    pub fn old_tool(&self) -> &'static str {
        match &*self.tool {
            BUY_PRODUCTS | ACCEPT_PROPOSAL => CREATE_MEDIA_BUY,
            CONTROL_MEDIA_BUY => UPDATE_MEDIA_BUY,
            _ => GET_PRODUCTS,
        }
    }

    /// Notes that all of the value at `new` came from `old`.
    pub fn moved(&mut self, new: impl Into<String>, old: Option<String>) {
        self.moves.push((new.into(), old));
    }

    /// The place in the old request that a pointer into the new one stands for.
    pub fn old_place(&self, pointer: &str) -> Option<String> {
        let holds = |outer: &str| below(pointer, outer).is_some();
        if let Some((_, old)) = self.moves.iter().find(|(new, _)| holds(new)) {
            return old.clone();
        }
        let rows = (LISTING.into_iter().chain(CRITERIA).chain(PURCHASE)).chain([REFINING]);
        follow(rows, pointer)
            .or_else(|| (!LOOKED_UP.into_iter().any(holds)).then(|| pointer.into()))
    }

    pub fn old_error(&self, error: AdcpError) -> AdcpError {
        error.edited(|error| self.place(error))
    }

    /// Makes the errors of a response or a task point into the old request.
    pub fn place_errors(&self, message: &mut Object) {
        for (name, value) in message.iter_mut() {
            match (name, value) {
                ("adcp_error" | "error", Json::Object(error)) => self.place(error),
                ("errors", Json::Array(errors)) => {
                    let errors = errors.iter_mut().filter_map(Json::as_object_mut);
                    errors.for_each(|error| self.place(error));
                }
                _ => {}
            }
        }
    }

    fn place(&self, error: &mut Object) {
        if let Some(field) = error.get("field").and_then(Json::as_str) {
            match self.old_place(&pointer_of(field)) {
                Some(place) => error.insert("field", place),
                None => error.remove("field"),
            };
        }
        self.place_issues(error);
        if let Some(Json::Object(details)) = error.get_mut("details") {
            self.place_issues(details);
        }
    }

    fn place_issues(&self, owner: &mut Object) {
        let issues = owner.get_mut("issues").and_then(Json::as_array_mut);
        for issue in issues.into_iter().flatten() {
            if let Some(Json::String(pointer)) = issue.get_mut("pointer") {
                *pointer = self.old_place(pointer).unwrap_or_default();
            }
        }
    }
}
