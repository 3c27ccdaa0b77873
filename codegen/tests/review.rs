//! Runs the review gate and the change report on small releases.

#[path = "review/gate.rs"]
mod gate;
#[path = "review/report.rs"]
mod report;
#[path = "review/sorting.rs"]
mod sorting;
#[path = "review/verdicts.rs"]
mod verdicts;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use adcp_codegen::Config;
use serde_json::{Value, json};
use tempfile::TempDir;

/// An older and a newer release.
struct Hop(TempDir);

impl Hop {
    /// Each side maps paths to schemas. Each `NAME-request.json` is both messages of a tool.
    fn new(older: Value, newer: Value) -> Self {
        Self::between(["7.0.0", "7.1.0"], older, newer)
    }

    fn between(versions: [&str; 2], older: Value, newer: Value) -> Self {
        let hop = Self(TempDir::new().unwrap());
        for ((side, files), version) in [("older", older), ("newer", newer)]
            .into_iter()
            .zip(versions)
        {
            let mut tools = json!({});
            for (path, schema) in files.as_object().unwrap() {
                hop.write(&format!("{side}/{path}"), &schema.to_string());
                if let Some(name) = path.strip_suffix("-request.json") {
                    tools[name] = json!({"protocol": "p", "mutating": true, "request_schema": path, "response_schema": path});
                }
            }
            let manifest = json!({"adcp_version": version, "tools": tools});
            hop.write(&format!("{side}/manifest.json"), &manifest.to_string());
        }
        hop
    }

    /// Releases whose only file is `a.json`.
    fn of(older: Value, newer: Value) -> Self {
        Self::new(json!({"a.json": older}), json!({"a.json": newer}))
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn write(&self, path: &str, text: &str) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    fn config(&self) -> Config {
        let mut config = Config::new();
        config
            .release(self.path("older"))
            .release(self.path("newer"))
            .out_dir(self.path(""));
        config
    }

    fn generate(&self) -> Result<(), String> {
        self.config().generate().map_err(|error| error.to_string())
    }

    fn generate_with(&self, changes: &str) -> Result<(), String> {
        let outcome = self
            .config()
            .changes(self.write("ours.toml", changes))
            .generate();
        outcome.map_err(|error| error.to_string())
    }

    /// What stops the hop at the gate.
    fn unreviewed(&self) -> Vec<String> {
        self.generate()
            .err()
            .map_or(Vec::new(), |error| entries(&error))
    }

    fn diff_command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_adcp-codegen"));
        command
            .arg("diff")
            .arg(self.path("older"))
            .arg(self.path("newer"));
        command
    }

    fn diff(&self, flags: &[&str]) -> String {
        let output = self.diff_command().args(flags).output().unwrap();
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{output:?}"
        );
        String::from_utf8(output.stdout).unwrap()
    }

    fn report(&self) -> Value {
        serde_json::from_str(&self.diff(&["--json"])).unwrap()
    }
}

/// The new changes file that an error offers.
fn offered_file(error: &str) -> &str {
    let start = error
        .find("format = 1")
        .unwrap_or_else(|| panic!("{error}"));
    &error[start..error.rfind("\nA build script").unwrap()]
}

fn entries(error: &str) -> Vec<String> {
    let file: Value = toml::from_str(offered_file(error)).unwrap();
    file["reviewed"]
        .as_object()
        .unwrap()
        .keys()
        .cloned()
        .collect()
}

/// An object whose one member, `x`, has this schema.
fn member(schema: Value) -> Value {
    json!({"type": "object", "properties": {"x": schema}})
}

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}
