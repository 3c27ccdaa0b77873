//! Which differences are additive, and where each of the others is listed.

use serde_json::{Map, Value, json};

use crate::{Hop, member};

/// The older schema, the newer one, and what the gate lists for each of the two directions.
#[track_caller]
fn check(older: Value, newer: Value, forwards: &[&str], backwards: &[&str]) {
    let listed = |older: &Value, newer: &Value| {
        let entries = Hop::of(older.clone(), newer.clone()).unreviewed();
        Vec::from_iter(
            entries
                .iter()
                .map(|entry| entry.replacen("a.json#", "#", 1)),
        )
    };
    assert_eq!(listed(&older, &newer), forwards, "forwards");
    assert_eq!(listed(&newer, &older), backwards, "backwards");
}

/// The change is additive, and undoing it gives one entry.
#[track_caller]
fn widens(older: Value, newer: Value, undone: &str) {
    check(older, newer, &[], &[undone]);
}

fn tagged(tag: &str) -> Value {
    json!({"type": "object", "required": ["kind"], "properties": {"kind": {"const": tag}, tag: {}}})
}

fn untagged(name: &str) -> Value {
    json!({"type": "object", "required": [name], "properties": {name: {}}})
}

#[test]
fn members_may_come_and_become_optional() {
    widens(
        json!({"type": "object"}),
        member(json!({})),
        "#/x member_removed",
    );
    widens(
        json!({"required": ["x"], "properties": {"x": {}}}),
        json!({"properties": {"x": {}}}),
        "#/x became_required",
    );
    widens(
        json!({"additionalProperties": false}),
        json!({}),
        "# narrowed additionalProperties false",
    );
    widens(
        json!({"properties": {"x": false}}),
        json!({}),
        "# narrowed .x: false",
    );
    check(
        json!({"type": "object"}),
        untagged("x"),
        &["#/x became_required"],
        &["#/x member_removed"],
    );
}

#[test]
fn an_object_that_stops_declaring_its_many_members_is_one_entry() {
    let members: Map<_, _> = ('a'..='k')
        .map(|name| (name.to_string(), json!({})))
        .collect();
    widens(
        json!({}),
        json!({"properties": members}),
        "# member_removed 11 members: a, b, c, d, e, f, g, h, i, j, k",
    );
}

#[test]
fn types_and_values_may_only_widen() {
    widens(
        json!({"type": "integer"}),
        json!({"type": ["number", "null"]}),
        "# type_changed number | null -> integer",
    );
    widens(
        json!({"enum": ["a"]}),
        json!({"enum": ["b", "a"]}),
        r#"# values_removed "b""#,
    );
    widens(
        json!({"enum": ["a"]}),
        json!({"type": "string"}),
        r#"# values_removed all but "a""#,
    );
    check(
        json!({"const": [1]}),
        json!({"const": [2]}),
        &["# narrowed enum [[1]] -> enum [[2]]"],
        &["# narrowed enum [[2]] -> enum [[1]]"],
    );
    let mixed = json!({"enum": [1, 1.5]});
    check(
        json!({"allOf": [mixed], "anyOf": [{"type": "integer"}]}),
        mixed,
        &[],
        &["# type_changed number -> integer", "# values_removed 1.5"],
    );
    let either = |word: &str| json!({"anyOf": [{"const": word}, {"type": "integer"}]});
    check(
        either("asap"),
        either("now"),
        &[r#"# values_removed "asap""#],
        &[r#"# values_removed "now""#],
    );
}

#[test]
fn a_bound_is_judged_by_its_direction() {
    widens(
        json!({"maxLength": 5}),
        json!({"maxLength": 9}),
        "# narrowed maxLength 9 -> maxLength 5",
    );
    widens(
        json!({"exclusiveMinimum": 0}),
        json!({"minimum": 0}),
        "# narrowed minimum 0 -> exclusiveMinimum 0",
    );
    widens(
        json!({"minItems": 1}),
        json!({"minItems": 0}),
        "# narrowed minItems 1",
    );
    widens(
        json!({"multipleOf": 10}),
        json!({"multipleOf": 5}),
        "# narrowed multipleOf 5 -> multipleOf 10",
    );
    widens(
        json!({"format": "date-time"}),
        json!({}),
        "# narrowed format date-time",
    );
    widens(
        json!({"maximum": 9_007_199_254_740_992_u64}),
        json!({"maximum": 9_007_199_254_740_993_u64}),
        "# narrowed maximum 9007199254740993 -> maximum 9007199254740992",
    );
    // A bound on a type that is new limits nothing that was valid.
    widens(
        json!({"type": "integer"}),
        json!({"type": ["integer", "string"], "maxLength": 1}),
        "# type_changed string | integer -> integer",
    );
}

#[test]
fn items_keys_and_map_values_count_when_only_one_side_describes_them() {
    let text = json!({"type": "string"});
    widens(
        json!({"items": text}),
        json!({}),
        "# narrowed items {string}",
    );
    widens(
        json!({"additionalProperties": text}),
        json!({}),
        "# narrowed additionalProperties {string}",
    );
    widens(
        json!({"patternProperties": {"^a": text}}),
        json!({}),
        r#"# narrowed patternProperties "^a": {string}"#,
    );
    widens(
        json!({"propertyNames": {"maxLength": 3}}),
        json!({}),
        "# narrowed propertyNames {maxLength 3}",
    );
    let map = |limit: u8| json!({"additionalProperties": {"maxLength": limit}});
    widens(map(1), map(2), "#/* narrowed maxLength 2 -> maxLength 1");
    let declared = json!({"additionalProperties": text, "properties": {"x": {"type": "object"}}});
    check(
        json!({"additionalProperties": text}),
        declared,
        &["#/x type_changed string -> object (was a.json#/*)"],
        &["#/x member_removed"],
    );
}

#[test]
fn what_conversion_passes_through_is_compared_too() {
    let bag = |limit: u8| json!({"properties": {"ext": {"maxProperties": limit}}});
    widens(
        bag(1),
        bag(2),
        "#/ext narrowed maxProperties 2 -> maxProperties 1",
    );
    let unused = |schema: Value| json!({"definitions": {"d": schema}});
    widens(
        unused(json!({"type": "object"})),
        unused(member(json!({}))),
        "#/definitions/d/x member_removed",
    );
    widens(
        json!({}),
        unused(json!({})),
        "#/definitions/d schema_removed",
    );
}

#[test]
fn a_condition_may_only_go() {
    let condition = |limit: u8| json!({"properties": {"x": {}}, "if": {"required": ["y"]}, "then": {"properties": {"x": {"maximum": limit}}}});
    let entry = |limit: u8| {
        format!("# condition_changed if {{required [y]}} then {{.x: {{maximum {limit}}}}}")
    };
    check(condition(1), condition(2), &[&entry(2)], &[&entry(1)]);
    widens(condition(1), json!({"properties": {"x": {}}}), &entry(1));
    widens(
        json!({"dependencies": {"x": ["y"]}}),
        json!({}),
        "# condition_changed dependencies x: {required [y]}",
    );
    widens(
        json!({"contains": {"const": 1}}),
        json!({}),
        "# condition_changed contains {enum [1]}",
    );
}

#[test]
fn a_wider_type_changes_a_condition_only_where_it_is_negated() {
    let listed = |condition: Value| {
        let release = |values: Value| json!({"a.json": condition, "e.json": {"enum": values}});
        Hop::new(release(json!(["a"])), release(json!(["a", "b"]))).unreviewed()
    };
    let uses_enum = member(json!({"$ref": "e.json"}));
    assert_eq!(
        listed(json!({"if": {"required": ["y"]}, "then": uses_enum})),
        [""; 0]
    );
    for condition in [
        json!({"not": uses_enum}),
        json!({"if": uses_enum, "then": false}),
    ] {
        let listed = listed(condition);
        assert!(
            listed.len() == 1 && listed[0].starts_with("a.json# condition_changed"),
            "{listed:?}"
        );
    }
}

#[test]
fn a_new_arm_is_additive_unless_it_may_overlap_in_a_one_of() {
    let (a, b) = (tagged("a"), tagged("b"));
    widens(
        json!({"oneOf": [a, b]}),
        json!({"oneOf": [tagged("c"), b, a]}),
        r#"# arm_removed kind = "c""#,
    );
    let (a, b, c) = (untagged("a"), untagged("b"), untagged("c"));
    widens(
        json!({"anyOf": [a, b]}),
        json!({"anyOf": [a, b, c]}),
        "# arm_removed with c",
    );
    check(
        json!({"oneOf": [a, b]}),
        json!({"oneOf": [a, b, c]}),
        &["# union_changed oneOf gains an untagged arm: {object, required [c], .c: {}}"],
        &["# arm_removed with c"],
    );
    let one_of = |names: &[&str]| json!({"anyOf": Vec::from_iter(names.iter().map(|name| json!({"required": [name]})))});
    widens(
        one_of(&["a"]),
        one_of(&["a", "b"]),
        "# union_changed anyOf [{required [a]}]",
    );
}

#[test]
fn a_looser_arm_can_narrow_a_one_of() {
    let (a, b) = (untagged("a"), untagged("b"));
    widens(
        json!({"oneOf": [a, b]}),
        json!({"anyOf": [a, b]}),
        "# union_changed anyOf -> oneOf",
    );
    check(
        json!({"oneOf": [a, b]}),
        json!({"oneOf": [a, {"type": "object", "properties": {"b": {}}}]}),
        &["# union_changed oneOf arms may overlap: {object, .b: {}}"],
        &["#/b became_required (in with b)"],
    );
    let texts =
        |values: Value| json!({"oneOf": [{"type": "string", "pattern": "^a"}, {"enum": values}]});
    assert_eq!(
        Hop::of(texts(json!(["b"])), texts(json!(["b", "a"]))).unreviewed(),
        [r#"a.json# union_changed oneOf arms may overlap: {enum ["a", "b"]}"#]
    );
}

#[test]
fn a_difference_names_the_arms_that_have_it() {
    let with = |tag: &str| {
        let mut arm = tagged(tag);
        arm["properties"]["x"] = json!({});
        arm
    };
    widens(
        json!({"oneOf": [tagged("a"), with("b"), tagged("c")]}),
        json!({"oneOf": [with("c"), with("b"), with("a")]}),
        r#"#/x member_removed (in kind = "a"; kind = "c")"#,
    );
}

#[test]
fn a_schema_that_is_only_written_differently_has_not_changed() {
    let leaf = |kind: &str| json!({"properties": {"child": {"$ref": "#"}, "leaf": {"type": kind}}});
    let rule = |names: Value| json!({"required": names});
    let older = json!({"a.json": {
        "anyOf": [leaf("integer"), leaf("string")],
        "not": rule(json!(["p", "q"])),
        "properties": {"x": {"type": "string", "maxLength": 2}},
    }});
    let newer = json!({
        "a.json": {
            "anyOf": [leaf("string"), leaf("integer")],
            "allOf": [{"not": rule(json!(["q", "p"]))}, {"properties": {"x": {"$ref": "b.json"}}}],
        },
        "b.json": {"allOf": [{"maxLength": 2}, {"type": "string", "maxLength": 9}]},
    });
    let hop = Hop::new(older, newer);
    assert_eq!(hop.unreviewed(), [""; 0]);
    assert_eq!(hop.report()["additive"]["count"], 1, "b.json is new");
}

#[test]
fn a_shared_type_is_listed_once_and_only_for_its_own_changes() {
    let reference = json!({"$ref": "t.json"});
    let nullable = json!({"anyOf": [reference, {"type": "null"}]});
    let release = |shared: Value, third: Value| json!({"a-request.json": member(reference.clone()), "b-request.json": member(nullable.clone()), "c.json": third, "t.json": shared});
    let older = json!({"type": "object", "properties": {"gone": {}, "n": {"enum": [1, 2]}}});
    let newer = json!({"type": "object", "properties": {"n": {"enum": [1]}}});
    let stricter = json!({"allOf": [reference], "required": ["n"]});
    assert_eq!(
        Hop::new(release(older, reference.clone()), release(newer, stricter)).unreviewed(),
        [
            "c.json#/n became_required",
            "t.json#/gone member_removed",
            "t.json#/n values_removed 2"
        ]
    );
}

#[test]
fn tools_and_files_may_only_come() {
    let (one, two) = (
        json!({"a-request.json": {}}),
        json!({"a-request.json": {}, "b-request.json": {"definitions": {"d": {}}}}),
    );
    assert_eq!(Hop::new(one.clone(), two.clone()).unreviewed(), [""; 0]);
    assert_eq!(
        Hop::new(two, one.clone()).unreviewed(),
        [
            "b-request.json# schema_removed",
            "manifest.json#/tools/b tool_removed"
        ]
    );

    let hop = Hop::new(one.clone(), one);
    let tool = json!({"protocol": "p", "mutating": false, "request_schema": "a-request.json", "response_schema": "a-request.json"});
    hop.write(
        "newer/manifest.json",
        &json!({"adcp_version": "7.1.0", "tools": {"a": tool}}).to_string(),
    );
    assert_eq!(
        hop.unreviewed(),
        ["manifest.json#/tools/a tool_changed mutating true -> false"]
    );
}
