//! Runs our validator on the JSON Schema Test Suite, and counts the groups that the generator refuses.

use std::collections::BTreeMap;
use std::error::Error;

use adcp_runtime::Subject;
use serde_json::{Value, json};

include!(concat!(env!("OUT_DIR"), "/adcp.rs"));

/// An optional group that needs the IDNA tables. We do not decode `xn--` labels.
const NOT_CLAIMED: &str = "validation of A-label (punycode) host names";

fn main() -> Result<(), Box<dyn Error>> {
    let groups: Vec<Value> =
        serde_json::from_str(include_str!(concat!(env!("OUT_DIR"), "/groups.json")))?;
    let (mut passed, mut failed, mut skipped, mut refusals) =
        (0, 0, 0, BTreeMap::<_, usize>::new());
    for (index, group) in groups.iter().enumerate() {
        let tests = group["tests"].as_array().ok_or("a group has no tests")?;
        if let Some(refusal) = group["refusal"].as_str() {
            let (_, cause) = refusal.split_once(": ").ok_or(refusal)?;
            *refusals
                .entry(if cause.starts_with("the `$ref`") {
                    "a `$ref` leaves the release"
                } else {
                    cause
                })
                .or_default() += 1;
        }
        if group["refusal"].is_string() || group["description"] == NOT_CLAIMED {
            skipped += tests.len();
            continue;
        }
        for test in tests {
            let problems = V7_0.validate(
                Subject::schema(&format!("{index}.json")),
                json!({"data": test["data"]}).to_string(),
            )?;
            if test["valid"] == problems.is_empty() {
                passed += 1;
            } else {
                failed += 1;
                println!("FAIL {}: {}", group["description"], test["description"]);
            }
        }
    }
    println!(
        "The generator refuses {} of {} groups:",
        refusals.values().sum::<usize>(),
        groups.len()
    );
    refusals
        .iter()
        .for_each(|(cause, count)| println!("{count:5}  {cause}"));
    println!("Not claimed: {NOT_CLAIMED}");
    println!("draft7: {passed} passed, {failed} failed, {skipped} skipped");
    match (passed, failed) {
        (0, _) => {
            Err("nothing ran; build with DRAFT7_SUITE set to the suite's draft7 folder".into())
        }
        (_, 0) => Ok(()),
        _ => Err("some tests failed".into()),
    }
}
