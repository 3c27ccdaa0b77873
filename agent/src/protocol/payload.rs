//! Reads and edits messages without changing a number's digits or the order of keys.

use adcp::Json;

pub(crate) use super::envelope::{MAJOR_VERSION, VERSION};
pub(crate) use super::tree::{Lookup, Object};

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
