//! Turns the JSON Schema Test Suite into one release, so that the real generator and the real
//! validator are what it tests. `DRAFT7_SUITE` is its `draft7` folder. Without it there are no groups.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::{Value, json};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

/// The optional files for what we claim: ECMA-262 patterns, and the formats that we assert.
const OPTIONAL: [&str; 9] = [
    "ecmascript-regex",
    "non-bmp-regex",
    "float-overflow",
    "format/date",
    "format/date-time",
    "format/email",
    "format/hostname",
    "format/uri",
    "format/uri-template",
];

fn main() -> Result {
    println!("cargo::rerun-if-env-changed=DRAFT7_SUITE");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut groups = env::var_os("DRAFT7_SUITE")
        .map_or(Ok(Vec::new()), |suite| read_groups(Path::new(&suite)))?;

    let mut accepted = Vec::new();
    for (index, group) in groups.iter_mut().enumerate() {
        let entry = (index, group["schema"].clone());
        match generate(&out, std::slice::from_ref(&entry))? {
            Ok(()) => accepted.push(entry),
            Err(refusal) => group["refusal"] = refusal.to_string().into(),
        }
    }
    generate(&out, &accepted)??;
    Ok(fs::write(
        out.join("groups.json"),
        Value::from(groups).to_string(),
    )?)
}

fn read_groups(suite: &Path) -> Result<Vec<Value>> {
    let mut files = fs::read_dir(suite)?
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    files.retain(|path| path.is_file());
    files.sort();
    files.extend(OPTIONAL.map(|name| suite.join(format!("optional/{name}.json"))));
    let mut groups = Vec::new();
    for file in files {
        groups.extend(serde_json::from_slice::<Vec<Value>>(&fs::read(file)?)?);
    }
    Ok(groups)
}

/// A message is always an object, so each schema is the member `data` of a wrapper.
fn generate(
    out: &Path,
    schemas: &[(usize, Value)],
) -> Result<std::result::Result<(), adcp_codegen::Error>> {
    let tree = out.join("tree");
    if tree.exists() {
        fs::remove_dir_all(&tree)?;
    }
    fs::create_dir(&tree)?;
    fs::write(
        tree.join("manifest.json"),
        json!({"adcp_version": "7.0.0", "tools": {}}).to_string(),
    )?;
    for (index, schema) in schemas {
        fs::write(
            tree.join(format!("schema-{index}.json")),
            schema.to_string(),
        )?;
        let wrapper = json!({"properties": {"data": {"$ref": format!("schema-{index}.json")}}});
        fs::write(tree.join(format!("{index}.json")), wrapper.to_string())?;
    }
    Ok(adcp_codegen::Config::new()
        .release(tree)
        .tables_only()
        .generate())
}
