//! Generates the tables for every release in `schemas/`, and finds the newest format registry.

use std::error::Error;
use std::fs;
use std::path::Path;

const FORMAT_REGISTRY: &str = "registries/v1-canonical-mapping.json";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=schemas");
    let mut config = adcp_codegen::Config::new();
    let mut registries = Vec::new();
    for entry in fs::read_dir("schemas")? {
        let path = entry?.path();
        if path.join("manifest.json").is_file() {
            if path.join(FORMAT_REGISTRY).is_file() {
                registries.extend(version(&path));
            }
            config.release(path);
        }
    }
    let (major, minor) = registries
        .into_iter()
        .max()
        .ok_or(format!("no release in schemas/ has {FORMAT_REGISTRY}"))?;
    println!("cargo::rustc-env=ADCP_FORMAT_REGISTRY={major}.{minor}/{FORMAT_REGISTRY}");
    Ok(config.model_crates("adcp").generate()?)
}

fn version(release: &Path) -> Option<(u32, u32)> {
    let (major, minor) = release.file_name()?.to_str()?.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}
