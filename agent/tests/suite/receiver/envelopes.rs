//! The protocol's vectors for a receiver.

use super::*;
use crate::vectors::vectors;

#[tokio::test]
#[ignore = "needs ADCP_VECTORS"]
async fn envelopes_are_taken_or_refused_as_published() {
    let (buyer, file) = (Buyer::new(V3_2).await, "webhook-receiver-envelope");
    for vector in vectors(file, "negative") {
        let expected = vector["expected_error"].as_str().unwrap();
        assert_eq!(
            answer(&buyer.post(&vector["payload"]).await),
            (400, expected)
        );
    }
    assert!(buyer.handled().is_empty());
    for vector in vectors(file, "positive") {
        let before = buyer.handled().len();
        assert_eq!(answer(&buyer.post(&vector["payload"]).await), (200, ""));
        let is_new = vector.get("same_event_as").is_none();
        assert_eq!(buyer.handled().len(), before + usize::from(is_new));
    }
}
