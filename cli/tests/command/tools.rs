//! Selecting tools, and printing them for a model.

use serde_json::Value;

use crate::shell::{Run, run};

fn tools(arguments: &str) -> Run {
    run(&format!("tools {arguments}"), "")
}

fn listed(arguments: &str) -> Vec<Value> {
    serde_json::from_value(tools(arguments).json()).unwrap()
}

fn names(arguments: &str) -> Vec<String> {
    let name = |tool: &Value| tool["name"].as_str().unwrap().to_owned();
    listed(arguments).iter().map(name).collect()
}

#[test]
fn selectors_add_up_and_nothing_is_implied() {
    assert_eq!(
        names("--json --protocol signals --tool GET-PRODUCTS"),
        ["activate_signal", "get_products", "get_signals"]
    );
    let catalog = names("--json --catalog media_buy");
    assert!(catalog.contains(&"buy_products".to_owned()) && catalog.is_sorted());
    assert!(!catalog.contains(&"get_products".to_owned()));
    assert_eq!(names("--input-schemas --catalog media-buy"), catalog);
}

#[test]
fn every_tool_of_every_release_has_a_description_and_a_schema() {
    for release in ["3.0", "3.1", "3.2"] {
        for tool in listed(&format!("--input-schemas --release {release}")) {
            let (name, description) = (&tool["name"], tool["description"].as_str().unwrap());
            assert!(!description.starts_with("The AdCP"), "{name}");
            assert_eq!(tool["inputSchema"]["type"], "object", "{name}");
        }
    }
}

#[test]
fn a_bad_selection_is_a_usage_error() {
    for (arguments, cause) in [
        ("--catalog prodution", "did you mean `production`"),
        ("--catalog creative --release 3.1", "no 3.1 catalog"),
        ("--protocol nothing", "no 3.2 protocol"),
        ("--tool get_products --tool get_products", "named twice"),
        (
            "--catalog production --protocol compliance",
            "compliance tool",
        ),
    ] {
        tools(arguments).fails(2, cause);
    }
}
