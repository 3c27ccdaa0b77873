//! The caller of a seller.

use http::Extensions;

/// Who is calling, as the application's authentication found.
#[derive(Clone, Debug)]
pub struct Identity {
    id: String,
    values: Extensions,
}

impl Identity {
    /// A caller with this stable id, which is not a credential.
    pub fn new(id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            values: Extensions::new(),
        }
    }

    /// Attaches a value for handlers, such as the caller's permissions. There is one of each type.
    #[must_use]
    pub fn with<T: Clone + Send + Sync + 'static>(mut self, value: T) -> Self {
        self.values.insert(value);
        self
    }

    /// The caller's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The attached value of this type.
    pub fn get<T: Send + Sync + 'static>(&self) -> Option<&T> {
        self.values.get()
    }
}

/// The mark keeps a caller whose id is empty apart from anonymous ones. Records are stored under it.
pub(crate) fn peer_name(caller: Option<&str>) -> String {
    caller.map(|id| format!("@{id}")).unwrap_or_default()
}
