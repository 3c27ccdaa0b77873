//! The tool lists of the published MCP profiles.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use super::Source;
use super::{MANIFEST, PROFILES};
use crate::base::{Error, Result};

/// Tool names, by MCP revision and profile.
pub(crate) type Profiles = BTreeMap<String, BTreeMap<String, Vec<String>>>;

/// Reads the profiles of a published tree, or of one that was imported before.
pub(super) fn read(source: &dyn Source, root: &Path) -> Result<Profiles> {
    #[derive(Deserialize)]
    struct Profile {
        tools: BTreeMap<String, serde::de::IgnoredAny>,
    }

    let entries = |folder: &Path| {
        if source.is_folder(folder) {
            source.list(folder).map(BTreeMap::from_iter)
        } else {
            Ok(BTreeMap::new())
        }
    };
    if let Some(imported) = entries(root)?.get(PROFILES) {
        return Profiles::deserialize(source.read_json(imported)?)
            .map_err(Error::in_file(imported));
    }
    let mut profiles = Profiles::new();
    for (revision, folder) in entries(&root.join("mcp"))? {
        for (name, folder) in entries(&folder.join("profiles"))? {
            if let Some(path) = entries(&folder)?.get(MANIFEST) {
                let profile =
                    Profile::deserialize(source.read_json(path)?).map_err(Error::in_file(path))?;
                profiles
                    .entry(revision.clone())
                    .or_default()
                    .insert(name, profile.tools.into_keys().collect());
            }
        }
    }
    Ok(profiles)
}
