//! Generates the smallest models that can be paired wrongly: two tools in two releases.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

const SCHEMA: &str = r#"{"type": "object", "properties": {"name": {"type": "string"}}}"#;
const TOOLS: &str = r#"{
    "plant": {"protocol": "garden", "mutating": false, "request_schema": "plant-request.json", "response_schema": "plant-response.json"},
    "water": {"protocol": "garden", "mutating": false, "request_schema": "water-request.json", "response_schema": "water-response.json"}
}"#;

fn main() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut config = adcp_codegen::Config::new();
    for release in ["8.0", "8.1"] {
        let tree = out.join(release);
        fs::create_dir_all(&tree)?;
        let manifest = format!(r#"{{"adcp_version": "{release}.0", "tools": {TOOLS}}}"#);
        fs::write(tree.join("manifest.json"), manifest)?;
        for tool in ["plant", "water"] {
            for direction in ["request", "response"] {
                fs::write(tree.join(format!("{tool}-{direction}.json")), SCHEMA)?;
            }
        }
        config.release(tree);
    }
    // Cargo sets this for the running test too, whose compiler inherits it.
    println!("cargo::rustc-env=MODELS={}", out.join("adcp.rs").display());
    Ok(config.generate()?)
}
