//! Each release's module of types, written out or taken from its crate.

use crate::base::{Error, Result};
use crate::graph::{Graph, Release};
use crate::models::ModelOptions;

#[cfg(feature = "models")]
pub(crate) fn inline(
    graph: &Graph,
    releases: &[Release],
    options: &ModelOptions,
) -> Result<String> {
    use crate::models::{self, ALLOWED_LINTS, IMPORTS};

    let modules = releases
        .iter()
        .zip(models::generate(graph, releases, options, &[])?)
        .map(|(release, models)| {
            let text: String = models.files.into_values().map(|file| file.text).collect();
            // A program uses few of the types and setters, and must not be warned of the rest.
            format!(
                "{}#[allow(dead_code)]\n#[{ALLOWED_LINTS}]\npub mod {} {{\n{IMPORTS}{text}}}\n\n",
                summary(release),
                release.version.module()
            )
        });
    Ok(modules.collect())
}

#[cfg(not(feature = "models"))]
pub(crate) fn inline(_: &Graph, _: &[Release], _: &ModelOptions) -> Result<String> {
    Err(Error::new(
        "Config",
        "types need adcp-codegen's feature `models`; switch it on, or call `Config::tables_only`",
    ))
}

pub(crate) fn from_crates(prefix: &str, releases: &[Release]) -> Result<String> {
    let prefix = prefix.replace('-', "_");
    if !prefix.starts_with(|c: char| c.is_ascii_alphabetic())
        || !prefix
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '_')
    {
        return Err(Error::new(
            "Config::model_crates",
            "the prefix is not the start of a crate's name",
        ));
    }
    let modules = releases.iter().map(|release| {
        let module = release.version.module();
        format!(
            "{}#[cfg(feature = \"{module}\")]\npub use ::{prefix}_{module} as {module};\n\n",
            summary(release)
        )
    });
    Ok(modules.collect())
}

fn summary(release: &Release) -> String {
    format!("/// The types of release {}.\n", release.version.release())
}
