//! Corners of the projection that no real release reaches.

use adcp_runtime::{Conversion, Converted, Error, ErrorKind, Subject};
use serde_json::{Value, json};

use crate::generated::{V7_0, V7_1};
use crate::{convert, losses};

fn downgrade(plot: Value) -> Result<Converted<Value>, Error> {
    convert(Subject::schema("plot.json"), V7_1, V7_0, plot)
}

fn downgrade_invalid(plot: Value) -> Value {
    let conversion = Conversion::new(Subject::schema("plot.json"), V7_1, V7_0);
    let converted = conversion.run_value(&plot).unwrap();
    assert!(!converted.report.source_problems().is_empty());
    converted.value
}

#[test]
fn a_tighter_bound_fails_where_a_new_type_is_omitted() {
    assert_eq!(
        downgrade(json!({"slope": "steep"})).unwrap().value,
        json!({})
    );
    let error = downgrade(json!({"slope": 60})).unwrap_err();
    assert_eq!(error.pointer(), "/slope");
}

#[test]
fn only_a_value_that_was_valid_is_omitted_for_what_it_lost() {
    let sign = |text| json!({"sign": {"text": text, "icon": "bee"}});
    assert_eq!(downgrade(sign(json!("Hives"))).unwrap().value, json!({}));
    assert_eq!(
        downgrade_invalid(sign(json!(5))),
        json!({"sign": {"text": 5}})
    );
}

#[test]
fn a_loss_that_breaks_a_condition_of_the_parent_omits_the_parent() {
    let older = downgrade(json!({"shed": {"tall": true, "roof": {"thatch": "reed"}}})).unwrap();
    assert_eq!(older.value, json!({}));
    assert!(losses(&older).contains(&"/shed: unrepresentable_in_target (7.1 -> 7.0)".to_owned()));
}

#[test]
fn an_upgrade_fails_on_a_removed_arm_and_never_omits_it() {
    let plot = json!({"fence": {"kind": "wire"}});
    let error = convert(Subject::schema("plot.json"), V7_0, V7_1, plot).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unrepresentable);
    assert!(error.pointer().starts_with("/fence"), "{error}");
}

#[test]
fn a_value_that_lost_nothing_is_still_kept_out_of_another_arm() {
    let shallow = json!({"well": {"depth": 5}});
    assert_eq!(downgrade(shallow.clone()).unwrap().value, shallow);
    let deep = json!({"well": {"depth": 50, "drought": "feared"}});
    assert_eq!(downgrade(deep).unwrap().value, json!({}));
}

#[test]
fn an_arm_whose_constant_contradicts_the_value_is_not_taken() {
    let pump = |solar| json!({"pump": {"solar": solar, "panel": "south"}});
    assert_eq!(
        downgrade(pump(true)).unwrap().value,
        json!({"pump": {"solar": true}})
    );
    assert_eq!(downgrade_invalid(pump(false)), pump(false));
}

#[test]
fn among_valid_arms_the_one_that_declares_most_is_taken() {
    let gate = json!({"gate": {"latch": "padlock", "rope": "hemp", "knot": "hitch"}});
    assert_eq!(
        losses(&downgrade(gate).unwrap()),
        ["/gate/knot: field_unavailable (7.1 -> 7.0)"]
    );
}

#[test]
fn among_equal_arms_one_with_a_counterpart_is_taken() {
    let older = downgrade(json!({"gate": {"chain": "steel", "rope": "hemp"}})).unwrap();
    assert_eq!(older.value["gate"]["rope"], "hemp");
}
