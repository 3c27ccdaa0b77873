//! The keys that this crate makes, and the release that one is kept to.

use std::collections::HashSet;

use adcp::{RELEASES, Subject, V3_0, V3_1};
use adcp_agent::{AdcpError, CallOptions, Delivery, idempotency_key};
use serde_json::json;

use crate::support::{TRANSPORTS, builder, buy, error, serve, shop, value, with};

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

#[tokio::test]
async fn a_request_that_the_last_check_refuses_leaves_its_key_unused() {
    for transport in TRANSPORTS {
        let client =
            builder(transport, &serve(shop()).await).before_send(|outgoing| {
                match outgoing.version().release() == V3_0 {
                    true => Err(AdcpError::new("POLICY_VIOLATION", "too old")),
                    false => Ok(()),
                }
            });
        let (client, request) = (client.build().unwrap(), buy());
        let in_release = |release| CallOptions::new().wire_version(release);
        let refused = client.call_with(&request, in_release(V3_0)).await;
        assert_eq!(error(&refused).message(), "too old");
        assert_eq!(refused.metadata.delivery, Delivery::NotSent);
        let bought = client.call_with(&request, in_release(V3_1)).await;
        assert_eq!(value(&bought.into_data().unwrap()).get("replayed"), None);
    }
}
