//! Generates the tables for every release in `schemas/`.

use std::error::Error;
use std::fs;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=schemas");
    let mut config = adcp_codegen::Config::new();
    for entry in fs::read_dir("schemas")? {
        let path = entry?.path();
        if path.join("manifest.json").is_file() {
            config.release(path);
        }
    }
    Ok(config.model_crates("adcp").generate()?)
}
