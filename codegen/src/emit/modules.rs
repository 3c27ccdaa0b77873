//! Each release's module of types, written out or taken from its crate.

use crate::graph::Release;
#[cfg(feature = "models")]
use crate::models::{ALLOWED_LINTS, IMPORTS, Models};

/// `models` are in the order of `releases`.
#[cfg(feature = "models")]
pub(crate) fn inline(releases: &[Release], models: &[Models]) -> String {
    let modules = releases.iter().zip(models).map(|(release, models)| {
        let text: String = models.types.iter().map(|source| &*source.text).collect();
        // A program uses few of the types and setters, and must not be warned of the rest.
        format!(
            "#[allow(dead_code)]\n#[{ALLOWED_LINTS}]\npub mod {} {{\n//! {}\n{}{IMPORTS}{text}}}\n\n",
            release.version.module(),
            summary(release),
            models.tool_list,
        )
    });
    modules.collect()
}

pub(crate) fn from_crates(prefix: &str, releases: &[Release]) -> String {
    let modules = releases.iter().map(|release| {
        let module = release.version.module();
        format!(
            "/// {}\n#[cfg(feature = \"{module}\")]\npub use ::{prefix}_{module} as {module};\n\n",
            summary(release)
        )
    });
    modules.collect()
}

fn summary(release: &Release) -> String {
    format!("The types of release {}.", release.version.release())
}
