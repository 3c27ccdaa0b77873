//! What the docs of generated types say, and what `generate` asks of notes files.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use adcp_codegen::Config;
use serde_json::{Value, json};
use tempfile::TempDir;

const MANIFEST: &str = "[package]\nname = 'x'\n[features]\n[dependencies]\n[workspace]\nmembers = []\npackage.version = '0.1.0'\n";

/// A workspace whose releases have the one tool `sow`.
struct Workspace(TempDir);

impl Workspace {
    fn new() -> Self {
        let workspace = Self(TempDir::new().unwrap());
        workspace.write("Cargo.toml", MANIFEST);
        workspace
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn write(&self, path: &str, text: impl ToString) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text.to_string()).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    /// Adds a release in which `sow` takes an object with these members.
    fn release(&self, release: &str, members: Value) -> PathBuf {
        let tool = json!({"protocol": "p", "mutating": true, "request_schema": "sow.json", "response_schema": "sown.json"});
        let manifest = json!({"adcp_version": format!("{release}.0"), "tools": {"sow": tool}});
        let tree = format!("schemas/{release}");
        self.write(&format!("{tree}/manifest.json"), manifest);
        self.write(&format!("{tree}/sown.json"), json!({"type": "object"}));
        let request = json!({"type": "object", "properties": members});
        self.write(&format!("{tree}/sow.json"), request);
        self.path(&tree)
    }

    fn script(&self, config: &mut Config) -> String {
        config.out_dir(&self.0).generate().unwrap();
        self.read("adcp.rs")
    }

    fn run(&self, program: &str, arguments: &[&str]) -> Result<String, String> {
        let mut command = Command::new(program);
        let Output {
            status,
            stdout,
            stderr,
        } = (command.args(arguments).current_dir(&self.0).output()).unwrap();
        let text = String::from_utf8([stdout, stderr].concat()).unwrap();
        if status.success() {
            Ok(text)
        } else {
            Err(text)
        }
    }

    fn generate(&self) -> Result<String, String> {
        self.run(env!("CARGO_BIN_EXE_adcp-codegen"), &["generate"])
    }
}

#[track_caller]
fn assert_says(source: &str, lines: &[&str]) {
    for line in lines {
        let is_there = source.lines().any(|it| it.trim_start() == *line);
        let docs = source.lines().filter(|it| it.contains("//"));
        assert!(is_there, "no `{line}` in {:#?}", Vec::from_iter(docs));
    }
}

#[test]
fn a_field_and_an_arm_say_what_their_schemas_know() {
    let workspace = Workspace::new();
    let arm = |kind: &str| json!({"type": "object", "properties": {"kind": {"const": kind}, kind: {"type": "string"}}, "required": ["kind"]});
    let keyed = |key: &str| json!({"type": "object", "properties": {key: {"type": "string"}}, "required": [key]});
    let members = json!({
        "depth": {"type": "integer", "minimum": 1, "exclusiveMaximum": 9, "default": 2},
        "type": {"type": "array", "minItems": 1, "items": {"type": "string", "format": "date"}},
        "tool": {"oneOf": [arm("hoe"), arm("rake")]},
        "plot": {"oneOf": [keyed("id"), keyed("url")]},
        "old": {"type": "boolean", "deprecated": true, "x-deprecated-in": "8.0.0", "x-removed-in": "9.0.0"},
    });
    let source = workspace.script(Config::new().release(workspace.release("8.0", members)));
    assert_says(
        &source,
        &[
            "//! - `sow` ([`SowRequest`], [`SowResponse`]). It changes state.",
            "/// Optional: a whole number. At least 1, below 9. Defaults to `2`.",
            "/// Optional: a list, each item text. At least 1 item. Each item: a date, as `YYYY-MM-DD`. `type` on the wire.",
            "/// Optional: the form `Hoe` or `Rake`.",
            "/// An object whose `kind` is `\"hoe\"`.",
            "/// An object with `url`.",
            "/// Optional: true or false. **Deprecated** since 8.0. To be removed in 9.0.",
        ],
    );
}

#[test]
fn a_field_says_what_the_changes_files_know() {
    let workspace = Workspace::new();
    let text = json!({"type": "string"});
    let older = workspace.release("8.0", json!({"seed": text}));
    let newer = workspace.release("8.1", json!({"grain": text, "cap": text}));
    workspace.write(
        "changes.toml",
        "format = 1\nhop = ['8.0', '8.1']\n[classes]\n'sow.json#/cap' = 'binding'\n\
         [[rules]]\nrule = 'rename'\nolder = 'seed'\nnewer = 'grain'\nat = ['sow.json#']\n",
    );
    let changes = workspace.path("changes.toml");
    let source = workspace.script(Config::new().release(older).release(newer).changes(changes));
    assert_says(
        &source,
        &[
            "/// Optional: text. Release 8.1 has `grain` for this.",
            "/// Optional: text. Added in 8.1. Release 8.0 has `seed` for this.",
            "/// Optional: text. Added in 8.1. Loss class towards 8.0: binding in mutations.",
        ],
    );
}

#[test]
fn generate_warns_of_a_missing_note_and_stops_at_a_stale_one() {
    let workspace = Workspace::new();
    let depth =
        |description: &str| json!({"depth": {"type": "number", "description": description}});
    let notes = |more: &str| {
        let head = "format = 1\nbuying_path = ['sow']\n[notes.'manifest.json']\n'#/tools/sow -' = 'Plants.'";
        workspace.write("codegen/notes/a.toml", format!("{head}\n{more}"));
    };
    workspace.release("8.0", depth("In inches."));
    notes("");
    let warning = workspace.generate().unwrap();
    let (_, digest) = warning
        .split_once("need a note\n  sow.json#/depth ")
        .unwrap();
    let digest = digest.lines().next().unwrap();

    notes(&format!(
        "[notes.'sow.json']\n'#/depth {digest}' = 'Inches down.'"
    ));
    assert!(!workspace.generate().unwrap().contains("warning"));
    let source = workspace.read("generated/v8_0/src/documents/sow.rs");
    assert_says(
        &source,
        &["/// Inches down.", "/// The request of `sow`. Plants."],
    );

    workspace.release("8.0", depth("In centimetres."));
    let error = workspace.generate().unwrap_err();
    assert!(
        error.contains(&format!("gone: sow.json#/depth {digest}")),
        "{error}"
    );
    assert!(error.contains("reworded: sow.json#/depth "), "{error}");
}

#[test]
fn a_malformed_notes_file_is_refused_by_name() {
    let examples = [
        ("format = 2", "with `format = 1`"),
        ("format = 1\nnotes.'a.json'.'#/b' = 'B.'", "needs a digest"),
        (
            "format = 1\nnotes.'a.json'.'#/b - -' = 'B.'",
            "has two notes",
        ),
    ];
    for (text, cause) in examples {
        let workspace = Workspace::new();
        workspace.release("8.0", json!({}));
        workspace.write("codegen/notes/a.toml", text);
        let error = workspace.generate().unwrap_err();
        assert!(error.contains("a.toml") && error.contains(cause), "{error}");
    }
}

#[test]
fn a_build_script_has_the_built_in_notes_and_goes_without_a_stale_one() {
    let shipped = concat!(env!("CARGO_MANIFEST_DIR"), "/../schemas/3.2");
    let read = |file: &str| -> Value {
        serde_json::from_slice(&fs::read(format!("{shipped}/{file}")).unwrap()).unwrap()
    };
    let workspace = Workspace::new();
    let tree = workspace.release("8.0", json!({}));
    let mut duration = read("core/duration.json");
    let digests = &read("description-digests.json")["schemas"]["core/duration.json"];
    workspace.write(
        "schemas/8.0/description-digests.json",
        json!({"format": 1, "schemas": {"core/duration.json": digests}, "values": {}}),
    );
    let mut generate = |description: Option<&str>| {
        duration["properties"]["interval"]["description"] = json!(description);
        workspace.write("schemas/8.0/core/duration.json", &duration);
        workspace.script(Config::new().release(&tree))
    };
    assert_says(
        &generate(None),
        &["/// How many of `unit`; always 1 for `campaign`. At least 1."],
    );
    assert_says(
        &generate(Some("Now in fortnights.")),
        &["/// Required: a whole number. At least 1."],
    );
}

#[test]
fn descriptions_are_quoted_on_request_as_text_that_nothing_breaks_out_of() {
    let hostile = [
        "```\npanic!(\"INTRUDER\")\n```",
        "~~~\npanic!(\"INTRUDER\")\n~~~\n\n    panic!()",
        "<script>INTRUDER</script> <b> <!-- &lt; &#x202e;",
        "[INTRUDER](https://a.example) ![x](y) [Missing] [`Missing`] [^note]\n\n[x]: y",
        "https://a.example/INTRUDER <https://a.example> <me@a.example>",
        "# INTRUDER\n| a |\n|---|\n> b\n- [ ] c */ \"]; ` \\",
        "INTRUDER \u{202e}\u{2066}\u{200f}\0\u{1b}[2J\r\u{2028}",
    ];
    let members = hostile.iter().enumerate().map(|(index, text)| {
        let listed =
            json!({"enum": ["a", "b"], "description": text, "enumDescriptions": {"a": text}});
        let arm = json!({"type": "number", "description": text, "default": text});
        (
            format!("m{index}"),
            json!({"oneOf": [arm, {"type": "object", "properties": {"x": listed}}]}),
        )
    });
    let workspace = Workspace::new();
    let tree = workspace.release("8.0", Value::Object(members.collect()));
    let plain = workspace.script(Config::new().release(&tree));
    assert!(!plain.contains("The schema says"));

    // The real types need the runtime, so each comment goes on a type of no substance.
    let source = workspace.script(Config::new().release(&tree).descriptions(true));
    let mut library = String::new();
    let lines: Vec<_> = source.lines().map(str::trim_start).collect();
    let blocks = lines.chunk_by(|a, b| a.starts_with("///") && b.starts_with("///"));
    let blocks = blocks.map(|block| block.join("\n"));
    let quoting: Vec<_> = blocks.filter(|it| it.contains("The schema says")).collect();
    // An arm, a field, its enum and one of the enum's values.
    assert_eq!(quoting.len(), 4 * hostile.len());
    for (index, block) in quoting.iter().enumerate() {
        library += &format!("{block}\npub f{index}: (),\n");
    }
    workspace.write("quoted.rs", format!("pub struct All {{\n{library}}}"));

    let rustdoc = std::env::var("RUSTDOC").unwrap_or_else(|_| "rustdoc".to_owned());
    let tests = workspace.run(&rustdoc, &["--test", "quoted.rs"]).unwrap();
    assert!(tests.contains("running 0 tests"), "{tests}");
    (workspace.run(&rustdoc, &["-D", "warnings", "quoted.rs"])).unwrap();
    let page = workspace.read("doc/quoted/struct.All.html");
    let quotes = page.split("<p>The schema says: ").skip(1);
    let quotes: Vec<_> = quotes.map(|it| it.split_once("</p>").unwrap().0).collect();
    assert_eq!(quotes.len(), quoting.len());
    for quote in quotes {
        assert!(
            quote.contains("INTRUDER") && !quote.contains('<'),
            "{quote}"
        );
        assert!(
            !quote.contains(['\u{202e}', '\u{2066}', '\u{200f}', '\u{1b}']),
            "{quote}"
        );
    }
}
