//! When several pages of products may be taken for one answer.

use crate::protocol::tree::{Lookup, Object};

/// The most pages that one call reads.
pub(super) const MAX_PAGES: usize = 1000;

/// What tells feeds apart, in the responses of `list_products` and of `get_products`.
const IDENTITY: [&str; 4] = [
    "feed_version",
    "wholesale_feed_version",
    "pricing_version",
    "cache_scope",
];

/// Whether two responses of one tool are pages of one version of one feed.
pub(super) fn is_same_feed(earlier: &Object, page: &Object) -> bool {
    IDENTITY.iter().all(|it| earlier.get(it) == page.get(it)) && !is_unchanged(page)
}

/// Whether a response of either tool has no page, since the buyer has the feed already.
pub(super) fn is_unchanged(page: &Object) -> bool {
    page.is_true(&["unchanged"]) || page.text(&["outcome"]) == Some("unchanged")
}
