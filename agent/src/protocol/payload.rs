//! Reads and edits messages without changing a number's digits or the order of keys.

use adcp::Json;

pub(crate) use super::envelope::{ENVELOPE, MAJOR_VERSION, VERSION};
pub(crate) use super::text::printable;
pub(crate) use super::tools::{GET_CAPABILITIES, GET_TASK_STATUS, SYNC_ACCOUNTS};
pub(crate) use super::tree::{Lookup, Object, list, whole_number};

/// Whether a response has nothing but its envelope and errors, if any.
pub(crate) fn lacks_data(response: &Object) -> bool {
    (response.iter()).all(|(name, _)| ENVELOPE.contains(&name) || ["errors", "ext"].contains(&name))
}

/// Visits each string at or below `value`, with its pointer.
pub(crate) fn visit_texts(value: &Json, pointer: &str, visit: &mut impl FnMut(&str, &str)) {
    /// A longer pointer is passed over, because it would be copied for every string below it.
    const MAX_POINTER_BYTES: usize = 256;
    let mut enter = |key: &str, child: &Json| {
        let pointer = format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
        if pointer.len() <= MAX_POINTER_BYTES {
            visit_texts(child, &pointer, visit);
        }
    };
    match value {
        Json::Object(members) => members.iter().for_each(|(key, child)| enter(key, child)),
        Json::Array(items) => {
            (items.iter().enumerate()).for_each(|(index, item)| enter(&index.to_string(), item));
        }
        Json::String(text) => visit(pointer, text),
        _ => {}
    }
}
