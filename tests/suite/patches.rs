//! Holds `Targeting::apply` to the rule `targeting-overlay`, on seeded overlays and patches.

use adcp::v3_2::{Targeting, TargetingInput};
use adcp::{Conversion, Model, OnLoss, Subject, V3_1, V3_2};
use fastrand::Rng;
use serde_json::{Map, Value, json};

use crate::support::draw::{UNKNOWN, draw};
use crate::support::samples::update;

const PAIRS: usize = 40;
const TARGETING: &str = "core/targeting.json";

#[test]
fn a_patch_keeps_clears_and_replaces() {
    let mut clears = 0;
    for (stored, patch) in pairs() {
        let mut expected = stored.clone();
        expected.extend(patch.clone());
        expected.retain(|_, value| !value.is_null());
        assert_eq!(applied(&stored, &patch), Value::Object(expected));
        clears += (stored
            .keys()
            .filter(|key| patch.get(*key) == Some(&Value::Null)))
        .count();
    }
    assert!(clears > 0);
}

#[test]
fn a_patch_agrees_with_c1() {
    let mut compared = 0;
    for (mut stored, mut patch) in pairs() {
        // The rule gives a 3.1 overlay, so only what that release spells alike can be compared.
        stored.retain(|key, value| is_the_same_in_3_1(key, value));
        patch.retain(|key, value| match value {
            Value::Null => stored.contains_key(key) && key != UNKNOWN,
            _ => is_the_same_in_3_1(key, value),
        });
        let package = json!({"package_id": "pk-1", "targeting_overlay": patch});
        let overlays = json!({"pk-1": stored}).to_string();
        let converted = Conversion::new(Subject::request("update_media_buy"), V3_2, V3_1)
            .stored_overlay(&overlays)
            .on_loss(OnLoss::Refuse)
            .run_value(&update(json!({"packages": [package]})));
        // Dimensions that are valid apart may be invalid together.
        if let Ok(converted) = converted {
            let overlay = &converted.value["packages"][0]["targeting_overlay"];
            assert_eq!(applied(&stored, &patch), *overlay, "{overlays}\n{package}");
            compared += 1;
        }
    }
    assert!(compared * 2 > PAIRS, "only {compared} pairs were compared");
}

type Overlay = Map<String, Value>;

fn pairs() -> Vec<(Overlay, Overlay)> {
    let mut rng = Rng::with_seed(1);
    let mut overlay = |path| match draw(V3_2, path, &mut rng)? {
        Value::Object(members) => Some(members),
        _ => None,
    };
    let pair = |_| overlay(TARGETING).zip(overlay("core/targeting-input.json"));
    let pairs: Vec<_> = (0..PAIRS * 20).filter_map(pair).take(PAIRS).collect();
    assert_eq!(pairs.len(), PAIRS);
    pairs
}

fn applied(stored: &Overlay, patch: &Overlay) -> Value {
    let mut targeting = Targeting::from_json(json!(stored).to_string()).unwrap();
    let patch = TargetingInput::from_json(json!(patch).to_string()).unwrap();
    targeting.apply(&patch).unwrap();
    serde_json::to_value(targeting).unwrap()
}

fn is_the_same_in_3_1(key: &str, value: &Value) -> bool {
    let alone = json!({key: value});
    Conversion::new(Subject::schema(TARGETING), V3_2, V3_1)
        .on_loss(OnLoss::Refuse)
        .run_value(&alone)
        .is_ok_and(|converted| converted.value == alone)
}
