//! Runs `import` and `Config` on small trees.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use adcp_codegen::Config;
use serde_json::{Value, json};
use tempfile::TempDir;

struct Scratch(TempDir);

impl Scratch {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn write(&self, path: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// A release with one tool, whose request and response are both `schema`.
    fn release(&self, folder: &str, version: &str, schema: Value) -> PathBuf {
        let tool = json!({"protocol": "p", "mutating": true, "summary": "Prose.", "request_schema": "a.json", "response_schema": "a.json"});
        self.write(
            &format!("{folder}/manifest.json"),
            json!({"adcp_version": version, "tools": {"act": tool}}).to_string(),
        );
        self.write(&format!("{folder}/a.json"), schema.to_string());
        self.path(folder)
    }

    fn generate(&self, config: &mut Config) -> Result<String, String> {
        config
            .out_dir(self.path(""))
            .generate()
            .map_err(|error| error.to_string())?;
        Ok(fs::read_to_string(self.path("adcp.rs")).unwrap())
    }

    fn import(&self, source: &Path) -> Result<(), String> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_adcp-codegen"));
        let output = command
            .arg("import")
            .arg(source)
            .current_dir(&self.0)
            .output()
            .unwrap();
        if output.status.success() {
            Ok(())
        } else {
            Err(String::from_utf8(output.stderr).unwrap())
        }
    }

    fn lock(&self) -> Value {
        serde_json::from_slice(&fs::read(self.path("schemas/lock.json")).unwrap()).unwrap()
    }
}

/// Every file under a folder, hidden ones too, by its path from there.
fn files(folder: &Path) -> BTreeMap<String, String> {
    let entries = fs::read_dir(folder)
        .unwrap()
        .map(Result::unwrap)
        .flat_map(|entry| {
            let name = entry.file_name().into_string().unwrap();
            if entry.path().is_dir() {
                files(&entry.path())
                    .into_iter()
                    .map(|(path, text)| (format!("{name}/{path}"), text))
                    .collect()
            } else {
                vec![(name, fs::read_to_string(entry.path()).unwrap())]
            }
        });
    entries.collect()
}

#[test]
fn what_cannot_be_validated_is_refused_by_name_and_place() {
    let examples = [
        (
            json!({"properties": {"a/b": {"unevaluatedProperties": false}}}),
            "/properties/a~1b/unevaluatedProperties: the keyword `unevaluatedProperties` is not supported",
        ),
        (
            json!({"oneOf": [{"items": [{}]}]}),
            "/oneOf/0/items: the keyword `items` is not supported in its list form",
        ),
        (
            json!({"format": "ipv4"}),
            "/format: the keyword `format` is not supported with `ipv4`",
        ),
        (
            json!({"not": {"$id": "b.json"}}),
            "/not/$id: the keyword `$id` is not supported below the root of a file",
        ),
        (
            json!({"not": {"$ref": "b.json"}}),
            "/not: the `$ref` to `b.json` names no schema in this release",
        ),
        (
            json!({"anyOf": [{"$ref": "#"}]}),
            ": this schema includes itself through `$ref`",
        ),
        (
            json!({"type": "text"}),
            "/type: \"text\" is not a JSON type",
        ),
        (
            json!({"required": "a"}),
            "/required: expected a list of names",
        ),
        (json!({"minItems": -1}), "/minItems: expected a count"),
        (
            json!({"properties": {"a": 1}}),
            "/properties/a: a schema must be an object or a boolean",
        ),
        (
            json!({"pattern": "("}),
            "/pattern: `(` is not an ECMA-262 pattern",
        ),
    ];
    for (schema, expected) in examples {
        let scratch = Scratch::new();
        let error = scratch
            .generate(Config::new().release(scratch.release("tree", "7.0.1", schema)))
            .unwrap_err();
        assert!(
            error.starts_with(&format!("7.0.1 a.json#{expected}")),
            "{error}"
        );
    }
}

#[test]
fn a_long_chain_of_references_is_refused_rather_than_followed() {
    let link = |index: usize| {
        (
            index.to_string(),
            json!({"items": {"$ref": format!("#/definitions/{}", (index + 1) % 5000)}}),
        )
    };
    let scratch = Scratch::new();
    let tree = scratch.release(
        "tree",
        "7.0.1",
        json!({"definitions": (0..5000).map(link).collect::<serde_json::Map<_, _>>()}),
    );
    assert!(
        scratch
            .generate(Config::new().release(tree))
            .unwrap_err()
            .contains("nest over 200 deep")
    );
}

#[test]
fn output_depends_on_neither_the_order_of_releases_nor_how_a_file_was_saved() {
    let scratch = Scratch::new();
    let schema = json!({"properties": {"é": {"enum": ["x", "y"]}, "b": {"pattern": "^a"}}});
    let (older, newer) = (
        scratch.release("older", "7.0.0", json!({})),
        scratch.release("newer", "7.1.0", schema.clone()),
    );
    let clean = scratch
        .generate(Config::new().release(&older).release(&newer))
        .unwrap();

    let saved = format!("\u{feff}{schema:#}").replace('\n', "\r\n");
    scratch.write(
        "newer/a.json",
        saved
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    assert!(
        scratch
            .generate(Config::new().release(&newer).release(&older))
            .unwrap()
            == clean
    );
}

#[test]
fn a_changes_file_that_is_wrong_stops_generation() {
    let scratch = Scratch::new();
    let [older, newer] = ["7.0.0", "7.1.0"]
        .map(|version| scratch.release(version, version, json!({"properties": {"a": {}}})));
    let header = "format = 1\nhop = ['7.0', '7.1']\n";
    let examples = [
        (
            "format = 3\nlater = true".to_owned(),
            "reads changes formats 1 to 2, not 3",
        ),
        (
            format!("{header}[classes]\n'a.json#/b' = 'advisory'"),
            "7.1.0 has no `a.json#/b`",
        ),
        (
            format!("{header}[classes]\n'a.json#/a' = 'harmless'"),
            "unknown variant `harmless`",
        ),
        (
            format!("{header}[[rules]]\nrule = 'omit-if-refused'\nat = ['b.json#']"),
            "7.0.0 has no `b.json#`",
        ),
        (
            format!("{header}[[rules]]\nrule = 'rename'\nat = ['a.json#']"),
            "rule 1 needs `older` and `newer`",
        ),
    ];
    for (changes, expected) in examples {
        let error = scratch
            .generate(
                Config::new()
                    .release(&older)
                    .release(&newer)
                    .changes(scratch.write("ours.toml", changes)),
            )
            .unwrap_err();
        assert!(
            error.contains("ours.toml: ") && error.contains(expected),
            "{error}"
        );
    }
}

#[test]
fn two_patches_of_one_release_are_refused() {
    let scratch = Scratch::new();
    let [first, second] =
        ["7.0.0", "7.0.1"].map(|version| scratch.release(version, version, json!({})));
    assert!(
        scratch
            .generate(Config::new().release(first).release(second))
            .unwrap_err()
            .contains("the same release")
    );
}

#[test]
fn import_keeps_only_wire_facts() {
    let scratch = Scratch::new();
    scratch.release(
        "adcp-7.0.1/schemas",
        "7.0.1",
        json!({"description": "Prose.", "properties": {"description": {"type": "string"}}}),
    );
    scratch.write("adcp-7.0.1/manifest.json", "{}");
    for derived in ["bundled/a.json", "mcp/2030-01-01/a.json", "index.json"] {
        scratch.write(
            &format!("adcp-7.0.1/schemas/{derived}"),
            r#"{"prose": "Prose."}"#,
        );
    }
    scratch.write(
        "adcp-7.0.1/schemas/mcp/2030-01-01/profiles/small/manifest.json",
        r#"{"tools": {"act": {"summary": "Prose."}}}"#,
    );
    scratch.write(
        "adcp-7.0.1/schemas/registries/r.json",
        r#"{"mappings": [{"from": "a", "notes": "Prose."}]}"#,
    );
    scratch.import(&scratch.path("adcp-7.0.1")).unwrap();

    let imported = files(&scratch.path("schemas"));
    assert_eq!(
        imported.keys().collect::<Vec<_>>(),
        [
            "7.0/a.json",
            "7.0/description-digests.json",
            "7.0/manifest.json",
            "7.0/profiles.json",
            "7.0/registries/r.json",
            "lock.json"
        ]
    );
    assert!(imported.values().all(|text| !text.contains("Prose")));
    let json = |path: &str| serde_json::from_str::<Value>(&imported[path]).unwrap();
    assert_eq!(
        json("7.0/a.json"),
        json!({"properties": {"description": {"type": "string"}}})
    );
    assert_eq!(
        json("7.0/profiles.json"),
        json!({"2030-01-01": {"small": ["act"]}})
    );
    assert_eq!(
        json("7.0/registries/r.json"),
        json!({"mappings": [{"from": "a"}]})
    );
    assert_eq!(
        scratch.lock()["releases"]["7.0"]["origin"],
        "the folder adcp-7.0.1"
    );
}

#[test]
fn a_new_patch_replaces_its_release_and_a_bad_one_changes_nothing() {
    let scratch = Scratch::new();
    scratch.write("first/stale.json", "{}");
    scratch
        .import(&scratch.release("first", "7.0.1", json!({})))
        .unwrap();
    scratch
        .import(&scratch.release("beta", "7.1.0-beta.1", json!({})))
        .unwrap();
    scratch
        .import(&scratch.release("second", "7.0.2", json!({})))
        .unwrap();
    let before = files(&scratch.path("schemas"));
    assert!(!before.contains_key("7.0/stale.json") && before.contains_key("7.1-beta.1/a.json"));
    assert_eq!(scratch.lock()["releases"]["7.0"]["version"], "7.0.2");

    assert!(
        scratch
            .import(&scratch.release("bad", "7.0.3", json!({"prefixItems": []})))
            .unwrap_err()
            .contains("`prefixItems`")
    );
    assert!(
        scratch
            .import(&scratch.release("escaping", "../../7.0.3", json!({})))
            .unwrap_err()
            .contains("`adcp_version`")
    );
    assert!(
        scratch
            .import(&scratch.path("absent"))
            .unwrap_err()
            .contains("manifest.json")
    );
    assert_eq!(files(&scratch.path("schemas")), before);
}

#[test]
fn a_lock_file_of_a_later_format_is_left_alone() {
    let scratch = Scratch::new();
    scratch.write("schemas/lock.json", r#"{"format": 2}"#);
    assert!(
        scratch
            .import(&scratch.release("tree", "7.0.1", json!({})))
            .unwrap_err()
            .contains("lock format 1, not 2")
    );
    assert_eq!(files(&scratch.path("schemas")).len(), 1);
}

/// This fails when a committed schema was edited by hand.
#[test]
fn the_committed_schemas_match_the_lock_file() {
    let committed = Path::new(env!("CARGO_MANIFEST_DIR")).join("../schemas");
    let lock: Value =
        serde_json::from_slice(&fs::read(committed.join("lock.json")).unwrap()).unwrap();
    let scratch = Scratch::new();
    for (release, entry) in lock["releases"].as_object().unwrap() {
        scratch.import(&committed.join(release)).unwrap();
        assert_eq!(
            scratch.lock()["releases"][release]["sha256"],
            entry["sha256"],
            "{release}"
        );
        assert!(
            files(&scratch.path("schemas").join(release)) == files(&committed.join(release)),
            "{release}"
        );
    }
}
