//! How far a request got.

/// Whether a request reached the seller.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Delivery {
    /// It was not sent, so the seller has not acted.
    #[default]
    NotSent,
    /// It may have arrived, but no answer did. The seller may have acted.
    Unknown,
    /// The seller answered it.
    Answered,
}

impl Delivery {
    /// The name in a result's JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::NotSent => "not_sent",
            Self::Unknown => "unknown",
            Self::Answered => "answered",
        }
    }
}
