//! The methods that are generated for unions, lists, times, twins and patches.

use std::collections::HashSet;

use adcp_runtime::{Json, Model, Nullable, Number};
use jiff::Timestamp;
use jiff::civil::date;

use crate::hazards::generated::v8_0::*;

#[track_caller]
fn parse<T: Model>(json: &str) -> T {
    T::from_json(json).unwrap()
}

#[test]
fn each_arm_can_be_tested_and_taken() {
    let cpm = PriceCpm::new("p", 5);
    let price = Price::from(cpm.clone());
    assert!(price.is_cpm() && !price.is_other());
    assert_eq!((price.as_cpm(), price.as_flat()), (Some(&cpm), None));
    assert_eq!(parse::<Expression>(r#""a""#).as_text(), Some("a"));
    let unknown: Price = parse(r#"{"model":"barter"}"#);
    assert_eq!(unknown.as_other().unwrap()["model"], Json::from("barter"));
}

#[test]
fn a_union_lends_the_members_of_its_arms() {
    let cpm = Price::from(PriceCpm::new("p", 5).with_floor(2).with_unit("day"));
    let flat = Price::from(PriceFlat::new("q", 90, "month").with_tags_from(["a"]));
    assert_eq!([cpm.id(), flat.id()], ["p", "q"]);
    assert_eq!([cpm.model(), flat.model()], ["cpm", "flat"]);
    assert_eq!([cpm.unit(), flat.unit()], [Some("day"), Some("month")]);
    assert_eq!([cpm.floor(), flat.floor()], [Some(&Number::from(2)), None]);
    assert_eq!(
        [cpm.tags(), flat.tags()],
        [None, Some(&["a".to_owned()][..])]
    );
    let cheapest = [&flat, &cpm].into_iter().min_by_key(|price| price.rate());
    assert_eq!(cheapest, Some(&cpm));
}

#[test]
fn an_unknown_arm_lends_only_its_texts() {
    let unknown: Price = parse(r#"{"model":"barter","id":"b","rate":1}"#);
    assert_eq!(
        (unknown.model(), unknown.id(), unknown.rate()),
        ("barter", "b", None)
    );
    assert_eq!(parse::<Price>(r#"{"model":"barter"}"#).id(), "");
}

#[test]
fn a_new_name_gives_way_to_members_and_released_methods() {
    let price = Price::from(PriceCpm::new("p", 5).with_clone("c").with_is_flat(true));
    assert_eq!(price.clone().clone_(), Some("c"));
    assert_eq!((price.is_flat(), price.is_flat_()), (Some(true), false));

    let flight = Flight::new("", []).with_new([1.into()]);
    let flight = flight.with_tags_from("member").with_tags_from_(["list"]);
    assert_eq!(flight.tags_from.as_deref(), Some("member"));
    assert_eq!(flight.tags(), ["list"]);
    assert_eq!(flight.new_(), [Number::from(1)]);
}

#[test]
fn lists_take_literals_and_released_calls_still_infer() {
    let released = Flight::new("", ["a".into()])
        .with_tags([])
        .with_labels(["b".into()]);
    let literal = Flight::new("", ["z".into()])
        .with_regions_from(["a"])
        .with_tags_from_(Vec::<String>::new())
        .with_labels_from("b".split(','));
    assert_eq!(released, literal);
    assert!(Flight::new("", []).tags().is_empty());
}

#[test]
fn reading_a_time_leaves_its_text_alone() {
    let json = r#"{"end":"2027-06-01t02:00:00.50+02:00","regions":[],"day":"2027-02-28"}"#;
    let flight: Flight = parse(json);
    let end: Timestamp = "2027-06-01T00:00:00.5Z".parse().unwrap();
    assert_eq!(flight.end_as_timestamp(), Ok(end));
    assert_eq!(flight.start_as_timestamp(), Ok(None));
    assert_eq!(flight.day_as_date(), Ok(Some(date(2027, 2, 28))));
    assert_eq!(flight.to_json().unwrap(), json);
    assert_eq!(flight.with_day(Nullable::Null).day_as_date(), Ok(None));
}

#[test]
fn a_time_is_set_in_its_format() {
    let flight = Flight::new("", [])
        .with_end_from(Timestamp::UNIX_EPOCH)
        .with_start_from(Timestamp::UNIX_EPOCH)
        .with_day_from(date(2027, 1, 2));
    assert_eq!(
        flight.to_json().unwrap(),
        r#"{"end":"1970-01-01T00:00:00Z","regions":[],"day":"2027-01-02","start":"1970-01-01T00:00:00Z"}"#
    );
}

#[test]
fn a_text_that_is_no_time_fails_with_its_pointer_and_without_its_value() {
    for text in [
        "asap",
        "2027-06-01T00:00:00",
        "2027-06-01 00:00Z",
        "9999-12-31T23:59:59-23:00",
    ] {
        let flight = Flight::new("", []).with_start(text);
        let error = flight.start_as_timestamp().unwrap_err();
        assert_eq!(error.pointer(), "/start");
        assert!(!error.to_string().contains(text));
    }
    let flight = Flight::new("", []).with_day("2027-06-01T00:00:00");
    assert_eq!(flight.day_as_date().unwrap_err().pointer(), "/day");
}

#[test]
fn equal_models_are_one_key() {
    let prices = [
        r#"{"model":"cpm","id":"p","rate":7.5,"x":1,"y":[2]}"#,
        r#"{"y":[2.0],"x":1,"rate":75e-1,"id":"p","model":"cpm"}"#,
        r#"{"model":"cpm","id":"p","rate":7.6,"x":1,"y":[2]}"#,
    ];
    assert_eq!(HashSet::from(prices.map(parse::<Price>)).len(), 2);
}

#[test]
fn listed_strings_sort_by_their_text_unless_an_order_is_derived() {
    let mut units = [PriceCpmUnit::Week, "hour".into(), PriceCpmUnit::Day];
    units.sort();
    assert_eq!(units.map(|unit| unit.to_string()), ["day", "hour", "week"]);
    assert!(
        PriceCpmUnit::Other("day".into())
            .cmp(&PriceCpmUnit::Day)
            .is_eq()
    );
    assert!(Case::ClickTag < Case::from("a"));
}

#[test]
fn twins_of_equal_shape_convert_without_loss() {
    let json = r#"{"id":"a","by_name":{"n":{"size":2}},"key":{"b":1.50},"parts":[{"size":1,"shade":"dim","x":0}],"y":0}"#;
    let left: TwinsLeft = parse(json);
    let right = TwinsRight::from(left.clone());
    assert_eq!(right, parse(json));
    assert_eq!(right.to_json().unwrap(), json);
    assert_eq!(TwinsLeft::from(right), left);

    // Nothing is written on the way, so even this converts.
    let unwritable = TwinsRightPart::from(TwinsLeftPart::new(f64::NAN));
    assert!(!unwritable.size.is_finite());
}

#[test]
fn a_cast_keeps_every_member_or_fails_with_a_pointer() {
    let left: TwinsLeft = TwinsWider::new("a", "n").cast().unwrap();
    assert_eq!(left.extra.get("note"), Some(&"n".into()));
    assert_eq!(left.cast(), Ok(TwinsWider::new("a", "n")));
    let error = TwinsLeft::new("a").cast::<TwinsWider>().unwrap_err();
    assert_eq!(error.to_string(), "/note: is required");
    let error = TwinsLeftPart::new(f64::NAN).cast::<Json>().unwrap_err();
    assert_eq!(error.pointer(), "/size");
}

#[test]
fn a_patch_keeps_clears_and_replaces() {
    let mut aim: Aim =
        parse(r#"{"countries":["US"],"cap":{"most":1,"per":"day"},"note":"n","x":1,"y":2}"#);
    let patch: AimInput = parse(r#"{"cap":{"most":2.50},"note":null,"x":null,"z":3}"#);
    let mut other = aim.clone();
    aim.apply(&patch).unwrap();
    assert_eq!(
        aim,
        parse(r#"{"countries":["US"],"cap":{"most":2.5},"y":2,"z":3}"#)
    );
    patch.apply_to(&mut other).unwrap();
    other.apply(&AimInput::new()).unwrap();
    assert_eq!(other, aim);
}

#[test]
fn a_patch_that_does_not_fit_changes_nothing() {
    let stored = Aim::new().with_note("n");
    let mut aim = stored.clone();
    let error = aim.apply(&parse(r#"{"note":null,"cap":{}}"#)).unwrap_err();
    assert_eq!((error.pointer(), aim), ("/cap/most", stored));
}
