//! JSON Pointers into schemas.

/// A member's name as the last step of a JSON Pointer or an address.
pub(crate) fn segment(name: &str) -> String {
    format!("/{}", name.replace('~', "~0").replace('/', "~1"))
}
