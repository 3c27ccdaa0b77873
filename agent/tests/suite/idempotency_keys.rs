//! The keys that this crate makes.

use std::collections::HashSet;

use adcp::{RELEASES, Subject};
use adcp_agent::idempotency_key;
use serde_json::json;

use crate::support::{buy, value, with};

#[test]
fn each_key_is_fresh_and_valid_in_every_release() {
    let keys: HashSet<_> = (0..100).map(|_| idempotency_key()).collect();
    assert_eq!(keys.len(), 100);
    for release in RELEASES.iter() {
        let is_valid = |key: &str| {
            let request = with(value(&buy()), json!({"idempotency_key": key})).to_string();
            let problems = release.validate(Subject::request("create_media_buy"), request);
            problems.unwrap().is_empty()
        };
        assert!(keys.iter().all(|key| is_valid(key)) && !is_valid("short"));
    }
}
