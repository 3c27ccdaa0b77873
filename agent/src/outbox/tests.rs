use serde_json::json;

use super::*;

#[test]
fn stored_records_keep_their_form() {
    let time = json!({"secs_since_epoch": 5, "nanos_since_epoch": 0});
    let secret = json!({"scheme": "Bearer", "credentials": "s"});
    for body in [
        json!({"ready": "{}"}),
        json!({"unconverted": {"payload": "{}", "origin": "{}"}}),
    ] {
        let event = json!({
            "id": "e", "subject": "t", "caller": "ann", "kind": "final", "sequence": 2,
            "url": "https://buyer.example/", "authentication": secret, "body": body,
            "created_at": time, "attempts": 1, "first_attempt_at": time, "not_before": time,
            "deferrals": 0, "failure": "HTTP 503",
        });
        let read: Event = serde_json::from_value(event.clone()).unwrap();
        assert_eq!(json!(read), event);
    }
    let reporting = json!({
        "registration": {"url": "https://buyer.example/", "operation_id": null, "token": "t", "authentication": secret},
        "release": "3.1", "context": "{}", "sequence": 3, "last_report": "sha256:a",
    });
    let read: Reporting = serde_json::from_value(reporting.clone()).unwrap();
    assert_eq!(json!(read), reporting);
}
