//! One release's schema tree, reduced to its wire facts.

mod descriptions;
mod manifest;
mod profiles;
mod prose;
mod source;

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

pub(crate) use self::descriptions::{DIGESTS, Description, Descriptions};
pub(crate) use self::manifest::{Direction, Manifest, Tool};
use self::source::Disk;
pub(crate) use self::source::Source;
use crate::base::{Error, Result, Version};

pub(crate) const MANIFEST: &str = "manifest.json";
/// Where an imported tree keeps the tool names of the published MCP profiles.
pub(crate) const PROFILES: &str = "profiles.json";

/// Derived copies of the modular schemas.
pub(crate) const DERIVED_FOLDERS: [&str; 2] = ["bundled", "mcp"];
const MAX_FOLDER_DEPTH: usize = 16;

pub(crate) struct Tree {
    pub version: Version,
    pub manifest: Manifest,
    /// The whole manifest, of which `manifest` is the part that the tables use.
    #[cfg(feature = "cli")]
    pub manifest_json: Value,
    /// Schema documents by their path from the root of the tree.
    pub schemas: BTreeMap<String, Value>,
    pub descriptions: Descriptions,
}

impl Tree {
    /// Reads a schema tree, or an unpacked release that holds one in `schemas/`.
    pub fn read(directory: &Path) -> Result<Self> {
        Self::read_from(&Disk, &Self::root(directory)?)
    }

    /// Reads the tree whose manifest lies in `root`.
    pub fn read_from(source: &dyn Source, root: &Path) -> Result<Self> {
        let manifest_path = root.join(MANIFEST);
        let mut manifest_json = source.read_json(&manifest_path)?;
        prose::strip_data(&mut manifest_json);
        let mut manifest =
            Manifest::deserialize(&manifest_json).map_err(Error::in_file(&manifest_path))?;
        manifest.profiles = profiles::read(source, root)?;
        let version = Version::parse(&manifest.adcp_version).ok_or_else(|| {
            Error::new(
                manifest_path.display(),
                "`adcp_version` is not a full version such as 3.1.27",
            )
        })?;

        let mut schemas = BTreeMap::new();
        read_schemas(source, root, "", &mut schemas)?;
        let mut descriptions = Descriptions::read_digests(source, root)?;
        for (path, schema) in &mut schemas {
            prose::strip_schema(schema, &mut String::new(), &mut |pointer, value, text| {
                descriptions.add(path, pointer, value, text);
            });
        }
        if let Some(missing) = manifest
            .schema_paths()
            .find(|path| !schemas.contains_key(*path))
        {
            let cause = format!("it names the schema `{missing}`, which the tree lacks");
            return Err(Error::new(manifest_path.display(), cause));
        }
        Ok(Self {
            version,
            manifest,
            #[cfg(feature = "cli")]
            manifest_json,
            schemas,
            descriptions,
        })
    }

    /// The folder that holds the schemas' manifest.
    pub fn root(directory: &Path) -> Result<std::path::PathBuf> {
        // An unpacked release has a manifest of another kind at its top, so look inside first.
        [directory.join("schemas"), directory.to_owned()]
            .into_iter()
            .find(|root| root.join(MANIFEST).is_file())
            .ok_or_else(|| {
                let cause = "found neither manifest.json nor schemas/manifest.json; \
                             give a schema tree, or an unpacked release. The bundles 3.0.0 to 3.0.3 \
                             have no schema manifest, so 3.0.4 is the oldest that can be read";
                Error::new(directory.display(), cause)
            })
    }
}

fn read_schemas(
    source: &dyn Source,
    directory: &Path,
    prefix: &str,
    schemas: &mut BTreeMap<String, Value>,
) -> Result<()> {
    if prefix.matches('/').count() > MAX_FOLDER_DEPTH {
        let cause = format!("folders nest over {MAX_FOLDER_DEPTH} deep; does a link form a loop?");
        return Err(Error::new(directory.display(), cause));
    }
    for (name, path) in source.list(directory)? {
        let relative = format!("{prefix}{name}");
        if source.is_folder(&path) {
            if !DERIVED_FOLDERS.contains(&relative.as_str()) {
                read_schemas(source, &path, &format!("{relative}/"), schemas)?;
            }
        } else if is_schema(&relative, &name) {
            schemas.insert(relative, source.read_json(&path)?);
        }
    }
    Ok(())
}

/// Each `index.json` is a table of contents, though it names a `$schema`.
fn is_schema(relative: &str, name: &str) -> bool {
    name.ends_with(".json")
        && name != "index.json"
        && ![MANIFEST, PROFILES, DIGESTS].contains(&relative)
}
