//! Compiles and runs the models of the generator's hazard schemas.

use adcp_runtime::{Json, Model, Nullable};

pub mod generated {
    include!(concat!(env!("OUT_DIR"), "/hazards/adcp.rs"));
}

use generated::v8_0::*;

#[track_caller]
fn round_trip<T: Model + Eq + std::hash::Hash>(json: &str) -> T {
    let model = T::from_json(json).unwrap();
    assert_eq!(
        Json::from_json(model.to_json().unwrap()),
        Json::from_json(json)
    );
    model
}

#[test]
fn awkward_names_keep_their_spelling_on_the_wire() {
    let keywords: Keywords =
        round_trip(r#"{"type":"a","self":"b","extra":"c","$schema":"d","schema":"e","3d":"f"}"#);
    assert!(keywords.extra.is_empty());
    assert_eq!(
        [Case::ClickTag, Case::ClickTAG, Case::OtherValue, Case::V4_2].map(|case| case.to_string()),
        ["clickTag", "clickTAG", "other", "4.2"]
    );
    assert!(
        round_trip::<Hostile>(r#"{"\"]; */\n`\u202e":"x"}"#)
            .extra
            .is_empty()
    );
}

#[test]
fn required_and_nullable_combine_in_all_four_ways() {
    let least = Nullability::new("a", Nullable::Null);
    assert_eq!(
        least.to_json().unwrap(),
        r#"{"required_plain":"a","required_nullable":null}"#
    );
    let most: Nullability = round_trip(
        r#"{"required_plain":"a","required_nullable":null,"optional_nullable":null,"list":[]}"#,
    );
    assert_eq!(
        most,
        least.with_optional_nullable(Nullable::Null).with_list([])
    );
    let pointer = |json: &str| {
        Nullability::from_json(json)
            .unwrap_err()
            .pointer()
            .to_owned()
    };
    assert_eq!(pointer(r#"{"required_plain":"a"}"#), "/required_nullable");
    assert_eq!(
        pointer(r#"{"required_plain":null,"required_nullable":null}"#),
        "/required_plain"
    );
    assert_eq!(
        pointer(r#"{"required_plain":"a","required_nullable":null,"optional_plain":null}"#),
        "/optional_plain"
    );
}

#[test]
fn a_union_whose_first_arm_holds_it_again_is_read() {
    let expression: Expression = round_trip(r#"{"not":{"not":"a"}}"#);
    assert_ne!(expression, round_trip(r#"{"not":"a"}"#));
    let error = Expression::from_json(r#"{"not":{}}"#).unwrap_err();
    assert_eq!(error.pointer(), "/not/not");
}

#[test]
fn a_union_of_every_type_holds_each_of_them() {
    for value in ["null", "true", "1", r#""a""#, r#"["a"]"#, r#"{"size":1}"#] {
        round_trip::<Nullability>(&format!(
            r#"{{"required_plain":"a","required_nullable":null,"of_every_type":{value}}}"#
        ));
    }
}

#[test]
fn only_a_required_constant_is_written_unasked() {
    assert_eq!(Constants::new().to_json().unwrap(), r#"{"kind":"fixed"}"#);
    assert_eq!(
        Constants::from_json(r#"{"kind":"loose"}"#)
            .unwrap_err()
            .to_string(),
        r#"/kind: must be "fixed""#
    );
    assert_eq!(
        Constants::from_json("{}").unwrap_err().to_string(),
        "/kind: is required"
    );
}

#[test]
fn arms_that_only_group_members_give_one_struct() {
    assert_eq!(
        round_trip::<Together>(r#"{"b":"1","mode":"y"}"#),
        Together::new().with_b("1").with_mode("y")
    );
}

#[test]
fn a_small_arm_does_not_swallow_a_large_one() {
    assert_eq!(
        round_trip::<Subset>(r#"{"a":1,"b":2}"#),
        SubsetB::new(1, 2).into()
    );
    assert_eq!(round_trip::<Subset>(r#"{"a":1}"#), SubsetA::new(1).into());
    // Only the small arm is valid, which nothing short of reading `b` shows.
    assert!(matches!(
        round_trip::<Subset>(r#"{"a":1,"b":"two"}"#),
        Subset::A(_)
    ));
}

#[test]
fn a_flag_can_be_the_tag() {
    assert_eq!(
        round_trip::<Flag>(r#"{"on":false}"#),
        FlagNotOn::new().into()
    );
    assert_eq!(
        Flag::from_json(r#"{"on":true,"ttl":"long"}"#)
            .unwrap_err()
            .to_string(),
        "/ttl: must be an integer"
    );
}

#[test]
fn a_conditional_member_takes_any_value_when_its_condition_fails() {
    assert_eq!(
        round_trip::<Conditional>(r#"{"kind":"timed","seconds":5}"#)
            .seconds
            .unwrap(),
        5
    );
    assert_eq!(
        round_trip::<Conditional>(r#"{"seconds":"many"}"#)
            .extra
            .len(),
        1
    );
}

#[test]
fn recursion_references_and_patterns_have_real_types() {
    assert!(
        round_trip::<Recursive>(r#"{"next":{"children":[{}]}}"#)
            .next
            .is_some()
    );
    assert_eq!(
        round_trip::<Narrowed>(r#"{"whole":{"kind":"fixed","limit":2},"part":{}}"#).whole,
        Some(Constants::new().with_limit(2))
    );
    let patterned: Patterned = round_trip(r#"{"n1":1,"vendor":"x"}"#);
    assert_eq!((patterned.entries.len(), patterned.extra.len()), (1, 1));
}

#[test]
fn an_optional_list_of_values_tells_arms_apart() {
    assert!(matches!(round_trip(r#"{"reason":"paid"}"#), Listed::Sum(_)));
    assert!(matches!(
        round_trip(r#"{"reason":"lost"}"#),
        Listed::Days(_)
    ));
    assert!(matches!(
        round_trip(r#"{"reason":"new","sum":1}"#),
        Listed::Sum(_)
    ));
}
