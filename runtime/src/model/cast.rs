//! From one model to another, through the wire form.

use super::{Codec, read, to_tape};
use crate::error::Error;
use crate::json::{Document, New, ValueId};
use crate::patch;
use crate::tables::Tables;

pub(super) fn wire_form(model: &dyn Codec) -> Result<Document<'static>, Error> {
    to_tape(Tables::EMPTY, model, 1)
}

/// Patches `stored`, which an error leaves as it was.
pub fn apply<T: Codec>(stored: &mut T, patch: &dyn Codec) -> Result<(), Error> {
    *stored = read(&patched(stored, patch)?, ValueId::ROOT)?;
    Ok(())
}

fn patched(stored: &dyn Codec, patch: &dyn Codec) -> Result<Document<'static>, Error> {
    let (stored, mut document) = (wire_form(stored)?, wire_form(patch)?);
    let set = patch::set_members(&stored, ValueId::ROOT);
    let kept = patch::kept_members((&stored, &set), (&document, ValueId::ROOT));
    let mut clears: Vec<_> = document.children(ValueId::ROOT).collect();
    clears.retain(|member| patch::clears(&document, *member));

    let kept = (kept.iter()).map(|member| (stored.key(*member), New::Foreign(&stored, *member)));
    document
        .extend(ValueId::ROOT, kept)
        .map_err(|_| Error::invalid_input(String::new(), "the patched value is too large"))?;
    clears.into_iter().for_each(|clear| document.remove(clear));
    Ok(document)
}
