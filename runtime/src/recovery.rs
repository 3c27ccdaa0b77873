//! What a caller can do about an error.

wire_enum! {
    /// How a caller recovers from an AdCP error.
    pub enum Recovery {
        /// Retry the same request later.
        Transient = "transient",
        /// Correct the request, and send it again.
        Correctable = "correctable",
        /// Escalate to a person.
        Terminal = "terminal",
    }
}

impl Recovery {
    /// The recovery with this name on the wire.
    pub fn from_name(name: &str) -> Option<Self> {
        [Self::Transient, Self::Correctable, Self::Terminal]
            .into_iter()
            .find(|recovery| recovery.as_str() == name)
    }
}
