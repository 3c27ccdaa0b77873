//! Tests that releases which nobody has tuned for convert with no hand-written Rust.
#![cfg(test)]

use adcp_runtime::{Conversion, Converted, Error, ErrorKind, Release, Subject};
use serde_json::{Value, json};

mod hazards;
mod methods;
mod outcomes;
mod projection;
mod values;

mod generated {
    include!(concat!(env!("OUT_DIR"), "/adcp.rs"));
}

use generated::{RELEASES, V3_0, V3_2, V3_3, V7_0, V7_1};

fn convert(
    subject: Subject,
    source: Release,
    target: Release,
    payload: Value,
) -> Result<Converted<Value>, Error> {
    assert_eq!(
        source.validate(subject, payload.to_string()),
        Ok(Vec::new())
    );
    Conversion::new(subject, source, target).run_value(&payload)
}

fn losses(converted: &Converted<Value>) -> Vec<String> {
    converted
        .report
        .losses()
        .iter()
        .map(ToString::to_string)
        .collect()
}

#[test]
fn the_lint_knows_the_members_of_a_made_up_release() {
    let lint = |release: Release, subject, payload: Value| {
        let findings = release.lint(subject, payload.to_string()).unwrap();
        Vec::from_iter(findings.iter().map(ToString::to_string))
    };
    let (product, request) = (
        Subject::schema("core/product.json"),
        Subject::schema("request.json"),
    );
    assert_eq!(
        lint(V3_2, product, json!({"carbon_grams": 1})),
        ["/carbon_grams: is a member of 3.3, not of 3.2"]
    );
    assert_eq!(
        lint(V3_3, product, json!({"carbon_grams": 1, "format_ids": []})),
        ["/format_ids: is deprecated in 3.3; use `format_options`"]
    );
    assert_eq!(
        lint(V7_0, request, json!({"label": "a"})),
        ["/label: is a member of 7.1, not of 7.0"]
    );
    assert_eq!(
        lint(V7_1, request, json!({"lable": "a"})),
        ["/lable: is not declared here; did you mean `label`?"]
    );
}

#[test]
fn an_additive_release_converts_down_three_hops_and_back() {
    let mut catalogue: Value =
        serde_json::from_str(include_str!("../../../examples/products-3.2.json")).unwrap();
    catalogue["products"][0]["carbon_grams"] = json!(0.07);
    catalogue["products"][0]["channels"] = json!(["skywriting", "display"]);
    let subject = Subject::response("get_products");
    let older = convert(subject, RELEASES.get("3.3").unwrap(), V3_0, catalogue).unwrap();
    assert_eq!(
        losses(&older)[..2],
        [
            "/products/0/carbon_grams: field_unavailable (3.3 -> 3.2)",
            "/products/0/channels/0: enum_unavailable (3.3 -> 3.2)"
        ]
    );
    assert_eq!(
        convert(subject, V3_0, V3_3, older.value).unwrap().value["adcp_version"],
        "3.3"
    );
}

#[test]
fn an_unreviewed_member_of_a_mutating_request_is_binding() {
    let package =
        json!({"product_id": "p", "pricing_option_id": "o", "budget": 5, "carbon_cap": 9});
    let update = json!({"idempotency_key": "idem-4f1c-9a02-77d3", "account": {"account_id": "a"}, "media_buy_id": "b", "new_packages": [package]});
    let error = convert(Subject::request("update_media_buy"), V3_3, V3_2, update).unwrap_err();
    assert_eq!(error.pointer(), "/new_packages/0/carbon_cap");
}

#[test]
fn a_task_result_converts_on_a_hop_that_has_no_changes_file() {
    let time = "2027-06-01T00:00:00Z";
    let result = json!({"status": "completed", "media_buy_id": "b", "revision": 1, "confirmed_at": time, "packages": [{"package_id": "p", "carbon_cap": 9}]});
    let task = json!({"task_id": "t", "task_type": "create_media_buy", "protocol": "media-buy", "status": "completed", "created_at": time, "updated_at": time, "result": result});
    let converted = convert(Subject::response("get_task_status"), V3_3, V3_2, task).unwrap();
    assert_eq!(
        losses(&converted),
        ["/result/packages/0/carbon_cap: field_unavailable (3.3 -> 3.2)"]
    );
}

#[test]
fn an_additive_release_converts_typed() {
    use generated::{v3_0, v3_3};

    let event = v3_3::Event::new("e-1", v3_3::EventType::Purchase, "2027-06-01T00:00:00Z")
        .with_weather("sleet");
    let request = v3_3::LogEventRequest::new("idem-4f1c-9a02-77d3", "shop", [event]);
    assert_eq!(
        generated::downgrade::<v3_0::LogEventRequest, _>(&request)
            .unwrap_err()
            .pointer(),
        "/events/0/weather"
    );
    let older: Converted<v3_0::LogEventRequest> =
        generated::downgrade_with(&request, |c| c.on_loss(adcp_runtime::OnLoss::Drop)).unwrap();
    assert_eq!(
        older.value.events,
        [v3_0::Event::new("e-1", "purchase", "2027-06-01T00:00:00Z")]
    );
}

#[test]
fn nothing_converts_between_majors() {
    assert_eq!(
        convert(Subject::request("plant"), V7_0, V3_3, json!({}))
            .unwrap_err()
            .kind(),
        ErrorKind::Unsupported
    );
}

#[test]
fn a_users_changes_file_classifies_members_and_adds_rules_even_for_errors() {
    assert_eq!(
        convert(
            Subject::request("plant"),
            V7_1,
            V7_0,
            json!({"label": "oak"})
        )
        .unwrap()
        .value
        .get("label"),
        None
    );
    let (older, newer) = (
        json!({"error": {"wait": 5}}),
        json!({"error": {"retry_seconds": 5}}),
    );
    assert_eq!(
        convert(Subject::response("plant"), V7_0, V7_1, older.clone())
            .unwrap()
            .value,
        newer
    );
    assert_eq!(
        convert(Subject::response("plant"), V7_1, V7_0, newer)
            .unwrap()
            .value,
        older
    );
}

#[test]
fn a_new_scalar_type_is_omitted_and_a_required_null_fails() {
    let down = |row| {
        convert(
            Subject::schema("bed.json"),
            V7_1,
            V7_0,
            json!({"rows": [row]}),
        )
    };
    let older = down(json!({"depth": 2, "spacing": "wide"})).unwrap();
    assert_eq!(older.value, json!({"rows": [{"depth": 2}]}));
    assert_eq!(older.report.losses()[0].pointer, "/rows/0/spacing");
    let refusal = down(json!({"depth": null})).unwrap_err();
    assert_eq!(refusal.pointer(), "/rows/0/depth");
}

#[test]
fn arms_pair_by_what_they_are_not_where_they_stand() {
    let respond = |payload| convert(Subject::response("plant"), V7_1, V7_0, payload);
    assert_eq!(
        respond(json!({"planted": 2})).unwrap().value,
        json!({"planted": 2})
    );
    assert_eq!(
        respond(json!({"quote": 9, "error": {}}))
            .unwrap_err()
            .kind(),
        ErrorKind::Unrepresentable
    );
}

#[test]
fn a_schemas_text_stays_text_in_the_generated_source() {
    let hostile = "\"];\n*/ } \\ ${x}\u{202e}";
    let error = convert(
        Subject::request("plant"),
        V7_1,
        V7_0,
        json!({hostile: hostile}),
    )
    .unwrap_err();
    assert_eq!(error.pointer(), format!("/{}", hostile.replace('/', "~1")));
}

/// Trying both arms at each of 120 levels would never finish.
#[test]
fn a_recursive_union_converts_and_is_explained_at_any_depth() {
    let tree = |tip| {
        (0..120).fold(
            tip,
            |child, _| json!({"child": child, "leaf": "x", "colour": "green"}),
        )
    };
    let subject = Subject::schema("tree.json");
    assert_eq!(
        convert(subject, V7_1, V7_0, tree(json!({})))
            .unwrap()
            .report
            .losses()
            .len(),
        120
    );
    let problems = V7_1
        .validate(subject, tree(json!({"kind": 1})).to_string())
        .unwrap();
    assert_eq!(problems[0].pointer, "/child".repeat(120) + "/kind");
}
