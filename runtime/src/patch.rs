//! What a patch does to a stored object: an absent member stays, a null clears it, and any other
//! value replaces it whole. The rule `targeting-overlay` and the models' `apply` both follow this.

use std::collections::HashSet;

use crate::json::{Document, Kind, ValueId};

/// Whether a member of a patch clears the stored one.
pub(crate) fn clears(document: &Document, member: ValueId) -> bool {
    document.kind(member) == Kind::Null
}

/// The members of a stored object that hold a value.
pub(crate) fn set_members(stored: &Document, object: ValueId) -> Vec<ValueId> {
    let members = stored.children(object);
    members.filter(|member| !clears(stored, *member)).collect()
}

/// Those of the [set members](set_members) that the patch leaves alone.
pub(crate) fn kept_members(
    (stored, members): (&Document, &[ValueId]),
    (document, patch): (&Document, ValueId),
) -> Vec<ValueId> {
    let named: HashSet<_> = (document.children(patch))
        .map(|member| document.key(member))
        .collect();
    let mut kept = members.to_vec();
    kept.retain(|member| !named.contains(stored.key(*member)));
    kept
}
