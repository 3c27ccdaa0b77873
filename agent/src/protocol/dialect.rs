//! The two ways of naming creative formats.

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
