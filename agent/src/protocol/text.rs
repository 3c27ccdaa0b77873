//! Bounds what a peer's text and keys can add to an error or a warning.

use adcp_runtime::__private::{Printable, ValueRef};

/// A longer pointer would be copied for every value below it.
const MAX_POINTER_BYTES: usize = 256;

/// One bounded line, with control and direction characters escaped.
pub(crate) fn printable(text: &str) -> String {
    Printable(text).to_string()
}

/// A value's pointer, unless it is long. This one can be asked of every value.
pub(crate) fn short_pointer(value: ValueRef) -> Option<String> {
    let keys = value.ancestors().chain([value]).filter_map(ValueRef::key);
    let is_short = keys.map(str::len).sum::<usize>() <= MAX_POINTER_BYTES;
    (is_short.then(|| value.pointer())).filter(|pointer| pointer.len() <= MAX_POINTER_BYTES)
}
