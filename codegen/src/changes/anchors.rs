//! Finds the entries of the changes files that apply at a schema.

use std::collections::HashMap;

use crate::graph::{Release, SchemaId};

/// The entries at each schema, with their order in the changes files.
pub(crate) struct Anchors<'g, T>(HashMap<SchemaId, Vec<(usize, &'g T)>>);

impl<'g, T> Anchors<'g, T> {
    /// Each entry comes with its addresses in `release`.
    pub fn new(release: &Release, entries: impl Iterator<Item = (&'g T, &'g [String])>) -> Self {
        let mut anchors = HashMap::<_, Vec<_>>::new();
        for (order, (entry, addresses)) in entries.enumerate() {
            let schemas = addresses.iter();
            let schemas = schemas.filter_map(|address| release.addresses.get(address.as_str()));
            for id in schemas.flatten() {
                anchors.entry(*id).or_default().push((order, entry));
            }
        }
        Self(anchors)
    }

    pub fn schemas(&self) -> impl Iterator<Item = SchemaId> + '_ {
        self.0.keys().copied()
    }

    /// In the order written, and each once.
    pub fn at(&self, schemas: impl IntoIterator<Item = SchemaId>) -> Vec<&'g T> {
        let entries = schemas.into_iter().filter_map(|id| self.0.get(&id));
        let mut entries: Vec<_> = entries.flatten().collect();
        entries.sort_by_key(|(order, _)| *order);
        entries.dedup_by_key(|(order, _)| *order);
        entries.into_iter().map(|(_, entry)| *entry).collect()
    }
}
