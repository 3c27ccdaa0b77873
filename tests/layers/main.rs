//! Holds the generator and the agent to their layers: a module imports only from lower ranks.

mod check;
mod paths;
mod samples;

use std::fs;
use std::path::Path;

use check::{Layers, Sources};

const CODEGEN: Layers = Layers {
    ranks: &[
        &["base"],
        &["tree"],
        &["bundle", "graph"],
        &["changes", "shape"],
        &["matching", "models"],
        &["plan", "compare"],
        &["review", "emit"],
        &["config"],
        &["cli"],
    ],
    may_use_tokio: &[],
};

const AGENT: Layers = Layers {
    ranks: &[
        &["protocol"],
        &["convert", "wire", "net", "signing"],
        &["store"],
        &[
            "accounts",
            "formats",
            "webhook",
            "idempotency",
            "tasks",
            "outbox",
            "verifier",
            "continuations",
        ],
        &["buyer", "seller"],
        &["fallback", "compliance", "capture"],
        &["client", "server", "delivery"],
    ],
    may_use_tokio: &["net", "store", "client", "server", "delivery"],
};

#[test]
fn the_generator_keeps_to_its_layers() {
    assert_layered("codegen/src", &CODEGEN);
}

#[test]
fn the_agent_keeps_to_its_layers() {
    assert_layered("agent/src", &AGENT);
}

fn assert_layered(folder: &str, layers: &Layers) {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let mut sources = Sources::new();
    read_folder(&workspace.join(folder), "", &mut sources);
    // A binary is another crate, which sees only the public API.
    sources.remove("main.rs");

    let faults = check::faults(layers, &sources);
    let lines = faults.iter().map(|fault| format!("\n{folder}/{fault}"));
    assert!(faults.is_empty(), "{}", lines.collect::<String>());
}

fn read_folder(folder: &Path, prefix: &str, sources: &mut Sources) {
    for entry in fs::read_dir(folder).unwrap() {
        let entry = entry.unwrap();
        let path = entry.path();
        let name = format!("{prefix}{}", entry.file_name().display());
        if path.is_dir() {
            read_folder(&path, &format!("{name}/"), sources);
        } else if name.ends_with(".rs") {
            sources.insert(name, fs::read_to_string(path).unwrap());
        }
    }
}
