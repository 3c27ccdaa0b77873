//! Which of the two ways of naming formats a call uses.

use adcp::{Json, Release, V3_1};

use super::places::{self, CANONICAL_FILTERS, CREATIVE_SELECTORS, FIELDS, PACKAGE_SELECTORS};
use crate::protocol::dialect::Dialect;
use crate::protocol::payload::{Lookup, Object};
use crate::protocol::places::Place;

impl Dialect {
    /// What a seller's capabilities say, in `media_buy.features.canonical_creatives`.
    pub(crate) fn declared_in(capabilities: &Object) -> Option<Self> {
        match capabilities.at(&["media_buy", "features", "canonical_creatives"])? {
            Json::Bool(is_canonical) => Some(Self::of(*is_canonical)),
            _ => None,
        }
    }

    /// A 3.1 call may have nothing to decide by.
    pub(super) fn choose(
        wire: Release,
        declared: Option<Self>,
        tool: &str,
        request: &mut Object,
    ) -> Option<Self> {
        if wire != V3_1 {
            return Some(Self::of(wire > V3_1));
        }
        declared.or_else(|| has_canonical_fields(tool, request).map(Self::of))
    }

    fn of(is_canonical: bool) -> Self {
        if is_canonical {
            Self::Canonical
        } else {
            Self::Legacy
        }
    }
}

/// It is `None` if the request has no legacy fields either.
fn has_canonical_fields(tool: &str, request: &mut Object) -> Option<bool> {
    let places = places::in_request(tool);
    let (mut has_canonical, mut has_legacy) = (false, false);
    let mut inspect = |patterns: &[&str], canonical: &[&str], legacy: &str| {
        for pattern in patterns {
            Place::default().visit(request, pattern, |_, object| {
                has_canonical |= canonical.iter().any(|name| object.get(name).is_some());
                has_legacy |= object.get(legacy).is_some();
            });
        }
    };
    inspect(places.packages, &PACKAGE_SELECTORS, "format_ids");
    inspect(places.creatives, &CREATIVE_SELECTORS, "format_id");
    if places.is_listing {
        inspect(&["/filters"], &CANONICAL_FILTERS, "format_ids");
        let fields = request.items(&["fields"]);
        for (canonical, legacy) in FIELDS {
            has_canonical |= fields.contains(&Json::from(canonical));
            has_legacy |= fields.contains(&Json::from(legacy));
        }
    }
    (has_canonical || has_legacy).then_some(has_canonical)
}
