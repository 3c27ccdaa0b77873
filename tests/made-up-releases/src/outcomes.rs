//! What `into_result` makes of each kind of response.

use adcp_runtime::Unsuccessful;

use crate::hazards::generated::v8_0::*;

fn summary<T, R>(result: Result<T, Unsuccessful<R, Error>>) -> String {
    let Err(error) = result else {
        return "ok".to_owned();
    };
    let kind = match error {
        Unsuccessful::Failed { .. } => "failed",
        Unsuccessful::Partial { .. } => "partial",
        Unsuccessful::Pending { .. } => "pending",
        _ => "unknown",
    };
    let codes = error.errors().iter().map(|error| &*error.code);
    let words: Vec<_> = [kind]
        .into_iter()
        .chain(codes)
        .chain(error.task_id())
        .collect();
    words.join(" ")
}

#[test]
fn only_the_success_arm_of_a_completed_task_is_ok() {
    let cases = [
        (r#"{"buy_id":"b"}"#, "ok"),
        (
            r#"{"buy_id":"b","status":"active","errors":[],"adcp_error":null}"#,
            "ok",
        ),
        (r#"{"buy_id":"b","status":"active"}"#, "ok"),
        (r#"{"buy_id":"b","status":"canceled"}"#, "ok"),
        (r#"{"buy_id":"b","status":"rejected"}"#, "failed"),
        (r#"{"buy_id":"b","success":false}"#, "failed"),
        (
            r#"{"buy_id":"b","status":"working","task_id":"t"}"#,
            "pending t",
        ),
        (r#"{"buy_id":"b","status":"dormant"}"#, "unknown"),
        (
            r#"{"buy_id":"b","status":"active","errors":[{"code":"W"}]}"#,
            "partial W",
        ),
        (
            r#"{"errors":[{"code":"A"},{"code":"B"}],"adcp_error":{"code":"A"}}"#,
            "failed A B",
        ),
        (r#"{"errors":[],"status":"completed"}"#, "failed"),
        (
            r#"{"errors":[{"code":"A"}],"status":"input-required"}"#,
            "pending",
        ),
        (r#"{"review":"rejected","reason":"r"}"#, "failed"),
        (r#"{"review":"pending_approval"}"#, "pending"),
        (r#"{"status":"submitted","task_id":"t"}"#, "pending t"),
    ];
    for (json, expected) in cases {
        let response = BuyResponse::from_json(json).unwrap();
        assert_eq!(summary(response.into_result()), expected, "{json}");
    }
    let response = BuyResponse::from_json(cases[0].0).unwrap();
    assert_eq!(response.into_result().unwrap().buy_id, "b");
}

#[test]
fn a_struct_is_ok_only_with_its_data_a_final_status_and_no_errors() {
    let cases = [
        (r#"{"items":[]}"#, "ok"),
        (r#"{"items":[],"status":"completed"}"#, "ok"),
        (r#"{"items":["a"],"errors":[{"code":"W"}]}"#, "partial W"),
        (
            r#"{"items":[],"status":"completed","adcp_error":"odd"}"#,
            "partial",
        ),
        (r#"{"items":[],"adcp_error":{"code":"A"}}"#, "failed A"),
        (r#"{"errors":[{"code":"A"}]}"#, "failed A"),
        (r#"{"items":[],"status":"failed"}"#, "failed"),
        (r#"{"items":[],"status":"canceled"}"#, "failed"),
        (r#"{"status":"submitted","task_id":"t"}"#, "pending t"),
        (r#"{"items":[],"status":"auth-required"}"#, "pending"),
        (r#"{"items":[],"status":"unknown"}"#, "unknown"),
        (r#"{"task_id":"t"}"#, "unknown"),
    ];
    for (json, expected) in cases {
        let response = ListResponse::from_json(json).unwrap();
        assert_eq!(summary(response.into_result()), expected, "{json}");
    }
}

#[test]
fn several_success_arms_give_the_union_back_and_an_unknown_arm_is_none_of_them() {
    let result = |json| PreviewResponse::from_json(json).unwrap().into_result();
    assert!(result(r#"{"kind":"batch"}"#).unwrap().is_batch());
    assert_eq!(
        summary(result(r#"{"kind":"new","status":"completed"}"#)),
        "unknown"
    );
    assert_eq!(summary(result(r#"{"kind":"batch","status":7}"#)), "unknown");
}

#[test]
fn the_error_keeps_the_response_and_does_not_print_it() {
    let response =
        BuyResponse::from_json(r#"{"errors":[{"code":"A\n"}],"token":"secret"}"#).unwrap();
    let error = response.clone().into_result().unwrap_err();
    assert_eq!(error.clone().into_response(), response);
    let error: Box<dyn std::error::Error + Send + Sync> = error.into();
    assert_eq!(error.to_string(), r"the task failed: A\n");
    assert!(!format!("{error:?}").contains("secret"));
}
