//! The generator takes or refuses any pair of releases and any changes file, and never panics.
//!
//! An input is a schema of the older release, the same schema of the newer one, a manifest and a
//! changes file, with zero bytes between them. The last two have defaults.

#![no_main]

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use adcp_codegen::Config;
use adcp_fuzz::replace_or_mutate;
use adcp_suite::mutate::{mutate, places};
use fastrand::Rng;
use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use serde_json::{Value, json};
use tempfile::TempDir;

const MANIFEST: &str = r#"{"adcp_version":"7.MINOR.0","tools":{"plant":{"protocol":"garden","mutating":true,"request_schema":"a.json","response_schema":"a.json"}}}"#;
const CHANGES: &str = "format = 1\nhop = [\"7.0\", \"7.1\"]\n";
const FULL_CHANGES: &str = "format = 1\nhop = [\"7.0\", \"7.1\"]\n[[rules]]\nrule = \"rename\"\nolder = \"a\"\nnewer = \"b\"\nat = [\"a.json#\"]\n[classes]\n\"a.json#/b\" = \"advisory\"\n";

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mutant = mutate_schemas(&data[..size], &mut Rng::with_seed(seed.into()));
    replace_or_mutate(mutant, data, size, max_size)
});

fuzz_target!(|input: &[u8]| {
    let mut parts = input.split(|byte| *byte == 0);
    let (Some(older), Some(newer)) = (parts.next(), parts.next()) else {
        return;
    };
    let manifest = parts
        .next()
        .map_or(MANIFEST.into(), String::from_utf8_lossy);
    let (folder, mut config) = (FOLDER.path(), Config::new());
    for (minor, schema) in [("0", older), ("1", newer)] {
        write(&folder.join(minor), "a.json", schema);
        write(
            &folder.join(minor),
            "manifest.json",
            manifest.replace("MINOR", minor).as_bytes(),
        );
        config.release(folder.join(minor));
    }
    write(
        folder,
        "changes.toml",
        parts.next().unwrap_or(CHANGES.as_bytes()),
    );
    let _ = config
        .changes(folder.join("changes.toml"))
        .accept_unreviewed()
        .out_dir(folder)
        .generate();
});

fn write(folder: &Path, name: &str, contents: &[u8]) {
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join(name), contents).unwrap();
}

fn mutate_schemas(input: &[u8], rng: &mut Rng) -> Option<Vec<u8>> {
    let mut parts: Vec<_> = input.split(|byte| *byte == 0).map(<[u8]>::to_vec).collect();
    parts.resize(parts.len().max(2), Vec::new());
    let side = rng.usize(..2);
    let mut schema = serde_json::from_slice(&parts[side])
        .ok()
        .filter(Value::is_object)
        .unwrap_or(json!({}));
    match rng.u8(..32) {
        0 => parts
            .splice(2.., [MANIFEST, FULL_CHANGES].map(Vec::from))
            .for_each(drop),
        1..4 => parts[1 - side] = parts[side].clone(),
        4..8 => parts[side] = mutate(&schema, rng).to_string().into(),
        8..24 => {
            let (pointer, _) = rng.choice(places(&schema))?;
            let (keyword, value) = keyword(&schema, rng, 2)?;
            schema
                .pointer_mut(&pointer)?
                .as_object_mut()?
                .insert(keyword.to_owned(), value);
            parts[side] = schema.to_string().into();
        }
        _ => return None,
    }
    Some(parts.join(&0))
}

/// A keyword with a value of the right shape.
fn keyword(root: &Value, rng: &mut Rng, depth: u8) -> Option<(&'static str, Value)> {
    let name = |rng: &mut Rng| {
        rng.choice(["a", "b", "A", "type", "status", "extra", "", "a-b", "1"])
            .unwrap()
    };
    let schema = |rng: &mut Rng| {
        let keywords = (0..rng.u8(..=depth * 2)).filter_map(|_| keyword(root, rng, depth - 1));
        keywords.collect::<Value>()
    };
    let scalar = |rng: &mut Rng| {
        let text = name(rng);
        rng.choice([text.into(), json!(null), json!(true), json!(1), json!(0.5)])
    };
    Some(match rng.u8(..12) {
        0 => ("$ref", format!("#{}", rng.choice(places(root))?.0).into()),
        1 => (
            "type",
            rng.choice([
                json!("object"),
                json!("array"),
                json!("string"),
                json!("integer"),
                json!(["number", "null"]),
            ])?,
        ),
        2 | 3 => (
            "properties",
            json!({name(rng): schema(rng), name(rng): schema(rng)}),
        ),
        4 => ("required", json!([name(rng)])),
        5 => (
            rng.choice(["allOf", "anyOf", "oneOf"])?,
            json!([schema(rng), schema(rng)]),
        ),
        6 => (
            rng.choice([
                "items",
                "contains",
                "not",
                "if",
                "then",
                "else",
                "additionalProperties",
                "propertyNames",
            ])?,
            schema(rng),
        ),
        7 => ("const", scalar(rng)?),
        8 => ("enum", json!([scalar(rng)?, scalar(rng)?])),
        9 => (
            rng.choice([
                "minimum",
                "exclusiveMaximum",
                "multipleOf",
                "minItems",
                "maxLength",
                "maxProperties",
            ])?,
            rng.u8(..3).into(),
        ),
        10 => (
            "pattern",
            rng.choice([r"^[a-z]+\d{2}$", r"^(?!a)\w\b", r"\s|[^\u00e9]"])?
                .into(),
        ),
        _ => (
            rng.choice(["patternProperties", "dependencies", "definitions"])?,
            json!({name(rng): schema(rng)}),
        ),
    })
}
