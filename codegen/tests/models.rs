//! The models of small schemas, one hazard each, and what `generate` refuses.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

const MANIFEST: &str = "[package]\nname = 'x'\n[features]\n[dependencies]\n[workspace]\nmembers = []\npackage.version = '0.1.0'\n";

/// A workspace with the release 8.0.
struct Workspace(TempDir);

impl Workspace {
    fn new() -> Self {
        let workspace = Self(TempDir::new().unwrap());
        workspace.write("Cargo.toml", MANIFEST);
        workspace.schema("manifest", json!({"adcp_version": "8.0.0", "tools": {}}));
        workspace
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn schema(&self, name: &str, schema: Value) {
        self.write(&format!("schemas/8.0/{name}.json"), &schema.to_string());
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.0.path().join(path)).unwrap()
    }

    fn api(&self) -> String {
        self.read("generated/v8_0/api.txt")
    }

    fn generate(&self, flags: &[&str]) -> Result<(), String> {
        let output = Command::new(env!("CARGO_BIN_EXE_adcp-codegen"))
            .arg("generate")
            .args(flags)
            .current_dir(&self.0)
            .output()
            .unwrap();
        if output.status.success() {
            Ok(())
        } else {
            Err(String::from_utf8(output.stderr).unwrap())
        }
    }
}

fn object(members: &[&str]) -> Value {
    let properties: serde_json::Map<_, _> = members
        .iter()
        .map(|name| ((*name).to_owned(), json!({"type": "string"})))
        .collect();
    json!({"type": "object", "properties": properties, "required": members})
}

/// `tests/made-up-releases` compiles and runs the same models.
#[test]
fn each_hazard_has_its_snapshot() {
    let workspace = Workspace::new();
    let mut names = Vec::new();
    for entry in
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/hazards/core")).unwrap()
    {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        workspace.write(
            &format!("schemas/8.0/core/{name}.json"),
            &fs::read_to_string(&path).unwrap(),
        );
        names.push(name);
    }
    workspace.generate(&[]).unwrap();
    for name in names {
        insta::assert_snapshot!(
            name.clone(),
            workspace.read(&format!("generated/v8_0/src/core_types/{name}.rs"))
        );
    }
}

#[test]
fn titles_and_the_order_of_arms_name_nothing() {
    let api = |title: &str, arms: [Value; 2]| {
        let workspace = Workspace::new();
        workspace.schema("core/choice", json!({"title": title, "oneOf": arms}));
        workspace.generate(&[]).unwrap();
        workspace.api()
    };
    let first = api("One", [object(&["id"]), object(&["url"])]);
    assert!(
        first.contains("Choice::Id(ChoiceId)") && first.contains("Choice::Url(ChoiceUrl)"),
        "{first}"
    );
    assert_eq!(api("Another", [object(&["url"]), object(&["id"])]), first);
}

#[test]
fn a_new_schema_never_takes_a_pinned_name_and_arguments_keep_their_order() {
    let workspace = Workspace::new();
    workspace.schema("signals/plan", object(&["a", "b"]));
    workspace.generate(&[]).unwrap();
    workspace.schema("signals/plan", object(&["b", "a"]));
    workspace.schema("core/plan", object(&["c"]));
    workspace.generate(&[]).unwrap();
    let api = workspace.api();
    assert!(
        api.contains("    Plan::new(a, b)\n") && api.contains("    CorePlan::new(c)\n"),
        "{api}"
    );
}

#[test]
fn a_breaking_change_waits_for_a_maintainer() {
    let workspace = Workspace::new();
    workspace.schema("core/plan", object(&["a"]));
    workspace.generate(&[]).unwrap();
    let before = workspace.api();
    workspace.schema("core/plan", object(&["b"]));
    let error = workspace.generate(&[]).unwrap_err();
    assert!(
        error.contains("v8_0: Plan::new(a)\n") && error.contains("v8_0: Plan.a: String"),
        "{error}"
    );
    assert_eq!(workspace.api(), before);
    workspace.generate(&["--accept-breaking"]).unwrap();
    assert!(workspace.api().contains("Plan.b: String"));
}

#[test]
fn check_finds_stale_and_stray_files_and_writes_nothing() {
    let workspace = Workspace::new();
    workspace.schema("a/plan", object(&["a"]));
    assert!(
        workspace
            .generate(&["--check"])
            .unwrap_err()
            .contains("stale: Cargo.toml")
    );
    workspace.generate(&[]).unwrap();
    workspace.generate(&["--check"]).unwrap();
    assert!(
        workspace
            .read("Cargo.toml")
            .contains(r#"v8_0 = ["dep:adcp-v8-0"]"#)
    );

    workspace.write("generated/v8_0/src/a/plan.rs", "// Edited.");
    workspace.write("generated/v8_0/src/left.rs", "");
    let error = workspace.generate(&["--check"]).unwrap_err();
    assert!(
        error.contains("stale: generated/v8_0/src/a/plan.rs")
            && error.contains("stray: generated/v8_0/src/left.rs"),
        "{error}"
    );
    assert_eq!(workspace.read("generated/v8_0/src/a/plan.rs"), "// Edited.");
    workspace.generate(&[]).unwrap();
    workspace.generate(&["--check"]).unwrap();
}

#[test]
fn an_unsatisfiable_merge_is_reported_with_its_place() {
    let closed = json!({"type": "object", "properties": {"a": {}}, "additionalProperties": false});
    let examples = [
        (object(&["b"]), "it requires `b`, which the closed object"),
        (json!({"type": "string"}), "different JSON types"),
    ];
    for (extension, cause) in examples {
        let workspace = Workspace::new();
        workspace.schema(
            "plan",
            json!({"properties": {"p": {"allOf": [closed, extension]}}}),
        );
        let error = workspace.generate(&[]).unwrap_err();
        assert!(
            error.contains("8.0.0 plan.json#/properties/p: no value can be valid here")
                && error.contains(cause),
            "{error}"
        );
    }
}

#[test]
fn a_type_that_requires_itself_is_reported_with_its_place() {
    let workspace = Workspace::new();
    workspace.schema(
        "plan",
        json!({"type": "object", "properties": {"next": {"$ref": "#"}}, "required": ["next"]}),
    );
    let error = workspace.generate(&[]).unwrap_err();
    assert!(
        error.contains("8.0.0 plan.json#: no value can be valid here: its required members nest"),
        "{error}"
    );
}

#[test]
fn a_build_script_gets_only_what_its_tools_reach() {
    let workspace = Workspace::new();
    let tool = |path: &str| json!({"protocol": "p", "mutating": false, "request_schema": path, "response_schema": path});
    workspace.schema(
        "manifest",
        json!({"adcp_version": "8.0.0", "tools": {"sow": tool("a.json"), "reap": tool("b.json")}}),
    );
    workspace.schema(
        "a",
        json!({"properties": {"seed": {"$ref": "core/seed.json"}}}),
    );
    workspace.schema("b", object(&["crop"]));
    workspace.schema("core/seed", object(&["kind"]));
    let generate = |configure: fn(&mut adcp_codegen::Config) -> &mut adcp_codegen::Config| {
        let mut config = adcp_codegen::Config::new();
        configure(
            config
                .release(workspace.0.path().join("schemas/8.0"))
                .out_dir(&workspace.0),
        )
        .generate()
        .map_err(|error| error.to_string())
    };
    generate(|config| config.tools(["sow"])).unwrap();
    let source = workspace.read("adcp.rs");
    assert!(
        ["SowRequest", "SowResponse", "Seed"]
            .iter()
            .all(|name| source.contains(&format!("pub struct {name} ")))
    );
    assert!(!source.contains("Reap"));
    assert!(
        generate(|config| config.tools(["sew"]))
            .unwrap_err()
            .contains("no release has a tool `sew`; choose from reap, sow")
    );
    assert!(
        generate(|config| config.attribute("must_use"))
            .unwrap_err()
            .contains("is not an attribute")
    );
    assert!(
        generate(|config| config.type_attribute("Sead", "#[must_use]"))
            .unwrap_err()
            .contains("no generated type is named `Sead`")
    );
}
