//! Lists every message type and every typed conversion, from the manifests, so that tests can reach
//! them by name. A type that the generator failed to write stops the build.

use std::error::Error;
use std::fmt::Write;
use std::{env, fs};

use serde_json::Value;

const RELEASES: [&str; 3] = ["3_0", "3_1", "3_2"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=../../schemas");
    let names = RELEASES
        .iter()
        .map(|release| message_names(release))
        .collect::<Result<Vec<_>, _>>()?;
    let (mut types, mut conversions) = (String::new(), String::new());
    for (from, source) in RELEASES.iter().enumerate() {
        for name in &names[from] {
            writeln!(types, "typed::<adcp::v{source}::{name}>(adcp::V{source}),")?;
            for (to, target) in RELEASES
                .iter()
                .enumerate()
                .filter(|(to, _)| *to != from && names[*to].contains(name))
            {
                let way = if to > from { "up" } else { "down" };
                writeln!(
                    conversions,
                    "{way}::<adcp::v{source}::{name}, adcp::v{target}::{name}>(adcp::V{source}, adcp::V{target}),"
                )?;
            }
        }
    }
    let source = format!(
        "static TYPES: &[Typed] = &[{types}];\nstatic CONVERSIONS: &[TypedConversion] = &[{conversions}];\n"
    );
    Ok(fs::write(env::var("OUT_DIR")? + "/messages.rs", source)?)
}

fn message_names(release: &str) -> Result<Vec<String>, Box<dyn Error>> {
    let manifest: Value = serde_json::from_slice(&fs::read(format!(
        "../../schemas/{}/manifest.json",
        release.replace('_', ".")
    ))?)?;
    let mut names = Vec::new();
    for (tool, row) in manifest["tools"].as_object().ok_or("no tools")? {
        let has_variant = |status: &&str| {
            row["async_response_schemas"]
                .to_string()
                .contains(&format!("-{status}.json"))
        };
        for direction in ["request", "response"].into_iter().chain(
            ["submitted", "working", "input-required"]
                .into_iter()
                .filter(has_variant),
        ) {
            let words = tool.split('_').chain(direction.split('-'));
            names.push(
                words
                    .map(|word| word[..1].to_uppercase() + &word[1..])
                    .collect(),
            );
        }
    }
    Ok(names)
}
