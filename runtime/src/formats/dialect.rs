//! Which of the two ways of naming formats a call uses.

use std::cmp::Ordering;

use super::members::{
    CANONICAL_FILTERS, CREATIVE_SELECTORS, FIELDS, ID, IDS, PACKAGE_SELECTORS, asks_for_field,
    has_any,
};
use super::places;
use crate::payload::Payload;
use crate::release::Release;

/// How creative formats are named on the wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// By `format_id` and `format_ids`.
    Legacy,
    /// By `format_kind`, `format_options` and references to them.
    Canonical,
}

impl Dialect {
    /// The name in a result's JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Legacy => "legacy",
            Self::Canonical => "canonical",
        }
    }
}

/// The names that a release has for formats.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Era {
    /// 3.0 has only ids.
    Legacy,
    /// 3.1 has both, but no canonical filters.
    Mixed,
    /// From 3.2, canonical names are preferred.
    Canonical,
}

impl Era {
    /// It goes by the release's name, which is the same in any tables.
    pub fn of(release: Release) -> Self {
        let numbers = release.name().split(['.', '-']).take(2);
        match numbers
            .map(|it| it.parse().ok())
            .cmp([Some(3_u32), Some(1)])
        {
            Ordering::Less => Self::Legacy,
            Ordering::Equal => Self::Mixed,
            Ordering::Greater => Self::Canonical,
        }
    }
}

pub(super) fn choose(
    wire: Era,
    declared: Option<Dialect>,
    tool: &str,
    request: &Payload,
) -> Option<Dialect> {
    match wire {
        Era::Legacy => Some(Dialect::Legacy),
        Era::Mixed => declared.or_else(|| shown_by(tool, request)),
        Era::Canonical => Some(Dialect::Canonical),
    }
}

/// Canonical members decide, and then legacy ones.
fn shown_by(tool: &str, request: &Payload) -> Option<Dialect> {
    let (places, root) = (places::in_request(tool), request.root());
    let (mut has_canonical, mut has_legacy) = (false, false);
    let mut inspect = |patterns: &[&str], canonical: &[&str], legacy: &str| {
        for object in patterns.iter().flat_map(|pattern| root.objects_at(pattern)) {
            has_canonical |= has_any(request.value(object), canonical);
            has_legacy |= has_any(request.value(object), &[legacy]);
        }
    };
    inspect(places.packages, &PACKAGE_SELECTORS, IDS);
    inspect(places.creatives, &CREATIVE_SELECTORS, ID);
    if places.is_listing {
        inspect(&["/filters"], &CANONICAL_FILTERS, IDS);
        for (canonical, legacy) in FIELDS {
            has_canonical |= asks_for_field(root, canonical);
            has_legacy |= asks_for_field(root, legacy);
        }
    }
    (has_canonical.then_some(Dialect::Canonical)).or(has_legacy.then_some(Dialect::Legacy))
}
