//! `diff --binding`.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::shell::run;

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

#[test]
fn each_schema_comes_once_each_way_with_its_users_and_its_rules_by_name() {
    let json = run("diff 3.0 3.2 --binding --json", "").json();
    let ways = items(&json["ways"]);
    assert_eq!(
        [&ways[0]["source_version"], &ways[1]["source_version"]],
        ["3.0", "3.2"]
    );
    assert!(items(&ways[1]["tools_refused"]).contains(&json!("list_products")));

    let changes_files = [
        include_str!("../../../codegen/changes/3.0-3.1.toml"),
        include_str!("../../../codegen/changes/3.1-3.2.toml"),
    ]
    .concat();
    for way in ways {
        let (mut schemas, mut hops) = (HashSet::new(), HashSet::new());
        for schema in items(&way["schemas"]) {
            assert!(schemas.insert(&schema["schema"]), "{}", schema["schema"]);
            for change in items(&schema["changes"]) {
                hops.insert(&change["target_version"]);
                let rule = change["rule"].as_str().unwrap();
                assert!(!rule.starts_with(char::is_uppercase), "{rule}");
                let is_general = rule.starts_with("new-") || rule.starts_with("invalid-");
                assert!(
                    is_general || changes_files.contains(&format!(" = {rule:?}")),
                    "{rule}"
                );
            }
        }
        assert_eq!(hops.len(), 2);
    }

    let schemas = items(&ways[1]["schemas"]);
    let brand = schemas
        .iter()
        .find(|it| it["schema"] == "core/brand-ref.json")
        .unwrap();
    let countries = items(&brand["changes"])
        .iter()
        .filter(|it| it["pointer"] == "/countries");
    let [countries] = Vec::from_iter(countries)[..] else {
        panic!("{brand}");
    };
    let users = items(&countries["used_in"]);
    let buy = users
        .iter()
        .find(|it| it["tool"] == "create_media_buy")
        .unwrap();
    assert!(
        users.len() > 20 && items(&buy["pointers"]).contains(&json!("/account/brand/countries"))
    );
}

#[test]
fn one_tool_shows_what_binds_and_not_the_rest() {
    let shown = run(
        "diff 3.2 3.1 --binding --tool create-media-buy --direction request",
        "",
    );
    assert!(
        shown.out.starts_with("From 3.2 to 3.1\n") && shown.out.contains("\nFrom 3.1 to 3.2\n")
    );
    for expected in [
        "\ncore/brand-ref.json\n  in the request of create_media_buy:\n    \
         /countries  reported: 3.1 lacks it, and it tells accounts apart [new-member]\n",
        "    /daily_budget_cap  refused: 3.1 lacks it [new-member]\n",
    ] {
        assert!(shown.out.contains(expected), "{}", shown.out);
    }
    assert!(!shown.out.contains("    /name  "));
    assert_eq!(shown.out.matches("/countries  ").count(), 1);
}

#[test]
fn a_schema_is_followed_back_from_where_it_moved() {
    let json = run(
        "diff 3.0 3.1 --binding --json --schema tmp/available-package.json",
        "",
    )
    .json();
    assert_eq!(json["ways"][0]["schemas"], json!([]));
    let users = &json["ways"][1]["schemas"][0]["changes"][0]["used_in"];
    assert_eq!(users[0]["schema"], "trusted-match/available-package.json");
}

#[test]
fn nothing_binds_within_a_release_and_a_wrong_name_is_an_error() {
    assert_eq!(
        run("diff 3.1 3.1 --binding", "").out,
        "From 3.1 to 3.1, nothing can refuse a request or change a meaning.\n"
    );
    run("diff 3.1 3.2 --binding --tool get_prodcts", "").fails(2, "did you mean `get_products`?");
}
