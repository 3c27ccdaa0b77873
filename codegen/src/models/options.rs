//! What a build script asks of the models.

use std::collections::BTreeSet;

#[derive(Clone, Debug, Default)]
pub(crate) struct ModelOptions {
    pub tools: Option<BTreeSet<String>>,
    pub has_descriptions: bool,
    /// Each for the type with that name, or else for every type.
    pub attributes: Vec<(Option<String>, String)>,
}
