//! Generates tables for releases that do not exist: an additive 3.3 after the real ones, and a
//! small 7.0 and 7.1 full of hazards that the real schemas lack.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::{Value, json};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut config = adcp_codegen::Config::new();
    for release in ["3.0", "3.1", "3.2"] {
        config.release(Path::new("../../schemas").join(release));
    }
    config.release(additive_release(&out.join("3.3"))?);
    for release in ["7.0", "7.1"] {
        config.release(Path::new("releases").join(release));
    }
    config
        .changes("releases/7.0-7.1.toml")
        .tools(["log_event", "plant"])
        .generate()?;

    let hazards = out.join("hazards");
    fs::create_dir_all(&hazards)?;
    let mut config = adcp_codegen::Config::new();
    config
        .release("../../codegen/tests/hazards")
        .derive("Eq")
        .derive("Hash")
        .type_attribute("Price", "#[cfg_attr(test, derive(Eq, std::hash::Hash))]")
        .type_attribute("Case", "#[derive(PartialOrd, Ord)]")
        .type_attribute("Keywords", "#[must_use]");
    Ok(config.out_dir(hazards).generate()?)
}

fn additive_release(tree: &Path) -> Result<&Path> {
    copy(Path::new("../../schemas/3.2"), tree)?;
    edit(tree, "manifest.json", |manifest| {
        manifest["adcp_version"] = json!("3.3.0")
    })?;
    edit(tree, "core/product.json", |product| {
        product["properties"]["carbon_grams"] = json!({"type": "number", "multipleOf": 0.01})
    })?;
    edit(tree, "core/package.json", |package| {
        package["properties"]["carbon_cap"] = json!({"type": "number"})
    })?;
    edit(tree, "media-buy/package-request.json", |package| {
        package["properties"]["carbon_cap"] = json!({"type": "number"})
    })?;
    edit(tree, "enums/channels.json", |channels| {
        channels["enum"]
            .as_array_mut()
            .into_iter()
            .for_each(|values| values.push(json!("skywriting")))
    })?;
    edit(tree, "core/event.json", |event| {
        event["properties"]["weather"] = json!({"type": "string"})
    })?;
    Ok(tree)
}

fn copy(from: &Path, to: &Path) -> Result {
    if from.is_file() {
        return Ok(fs::write(
            to,
            fs::read_to_string(from)?.replace("/schemas/3.2.7/", "/schemas/3.3.0/"),
        )?);
    }
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        copy(&entry.path(), &to.join(entry.file_name()))?;
    }
    Ok(())
}

fn edit(tree: &Path, file: &str, change: impl FnOnce(&mut Value)) -> Result {
    let mut json = serde_json::from_slice(&fs::read(tree.join(file))?)?;
    change(&mut json);
    Ok(fs::write(tree.join(file), json.to_string())?)
}
