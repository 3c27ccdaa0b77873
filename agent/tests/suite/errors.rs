//! An error as an application makes, tests and keeps it.

use std::time::Duration;

use adcp::v3_2::{Error, ErrorCode};
use adcp::{RELEASES, Recovery, Subject};
use adcp_agent::AdcpError;
use serde_json::json;

#[test]
fn an_error_is_built_from_a_code_and_compared_with_one() {
    let error = AdcpError::from_code(ErrorCode::RateLimited, "Slow down.");
    assert_eq!(error, AdcpError::new("RATE_LIMITED", "Slow down."));
    assert_eq!(error.error_code(), ErrorCode::RateLimited);
    assert!(error.has_code(ErrorCode::RateLimited) && !error.has_code(ErrorCode::Conflict));

    let bare = AdcpError::from(ErrorCode::ProductNotFound);
    assert_eq!(bare.to_string(), "PRODUCT_NOT_FOUND: product not found");
    assert_eq!(bare.recovery(), Recovery::Correctable);

    let own = AdcpError::new("X_TRAILS_CLOSED", "Snow.");
    assert!(matches!(own.error_code(), ErrorCode::Other(code) if code == "X_TRAILS_CLOSED"));
}

#[test]
fn only_a_transient_or_unclassified_error_is_retried_and_only_within_the_budget() {
    for (members, retries, seconds) in [
        (json!({"code": "RATE_LIMITED"}), 0, Some(1)),
        (json!({"code": "RATE_LIMITED"}), 3, Some(8)),
        (json!({"code": "RATE_LIMITED"}), u32::MAX - 1, Some(3600)),
        (json!({"code": "RATE_LIMITED"}), u32::MAX, None),
        (
            json!({"code": "RATE_LIMITED", "retry_after": 6.01}),
            5,
            Some(7),
        ),
        (
            json!({"code": "RATE_LIMITED", "retry_after": -4}),
            5,
            Some(1),
        ),
        (
            json!({"code": "RATE_LIMITED", "retry_after": 1e300}),
            0,
            Some(3600),
        ),
        (
            json!({"code": "RATE_LIMITED", "recovery": "terminal"}),
            0,
            None,
        ),
        (
            json!({"code": "PRODUCT_NOT_FOUND", "retry_after": 5}),
            0,
            None,
        ),
        (json!({"code": "X_TRAILS_CLOSED"}), 1, Some(2)),
        (
            json!({"code": "X_TRAILS_CLOSED", "recovery": "in_may"}),
            0,
            None,
        ),
    ] {
        let error: AdcpError = serde_json::from_value(members).unwrap();
        assert_eq!(
            error.retry_delay(retries, u32::MAX),
            seconds.map(Duration::from_secs),
            "{error:?}"
        );
    }
}

#[test]
#[ignore = "needs ADCP_VECTORS"]
fn recovery_is_decided_as_published() {
    for vector in crate::vectors::vectors("error-recovery/vectors", "vectors") {
        let (id, expected, sent) = (&vector["id"], &vector["expected"], &vector["error"]);
        let release = vector["negotiated_protocol_version"].as_str().unwrap();
        let schema = Subject::schema("core/error.json");
        let problems = (RELEASES.get(release).unwrap()).validate(schema, sent.to_string());
        assert_eq!(
            problems.unwrap().is_empty(),
            expected["schema_valid"],
            "{id}"
        );

        let error: AdcpError = serde_json::from_value(sent.clone()).unwrap();
        let is_known = !matches!(error.error_code(), ErrorCode::Other(_));
        assert_eq!(is_known, expected["code_known"], "{id}");
        // The transport vectors have `recovery` escalate what only a bounded retry calls transient.
        let recovery = error
            .retry_delay(0, 1)
            .map_or(error.recovery(), |_| Recovery::Transient);
        assert_eq!(recovery.as_str(), expected["effective_recovery"], "{id}");

        let count = |name| u32::try_from(vector["retry_state"][name].as_u64().unwrap()).unwrap();
        let delay = error.retry_delay(count("retries_attempted"), count("max_retries"));
        assert_eq!(delay.is_some(), expected["automatic_retry"], "{id}");
        if let Some(least) = expected["schedule"]["minimum_delay_seconds"].as_u64() {
            assert_eq!(delay, Some(Duration::from_secs(least)), "{id}");
        }
    }
}

/// None of these would compile beside a second `PartialEq`.
#[test]
fn the_other_side_of_a_comparison_is_still_inferred() {
    let error = AdcpError::new("CONFLICT", "conflict");
    assert_eq!(error, Error::new("CONFLICT", "conflict").into());
    assert_eq!(error, ErrorCode::Conflict.into());
    assert_eq!(ErrorCode::Conflict, "CONFLICT".into());
    assert_eq!(ErrorCode::Conflict, error.code().parse().unwrap());
}

#[test]
fn an_error_is_kept_as_it_is_on_the_wire() {
    let wire = json!({"code": "X_TRAILS_CLOSED", "details": {"depth": 1.5}, "until": "May"});
    let error: AdcpError = serde_json::from_value(wire.clone()).unwrap();
    assert_eq!(
        Some(&error),
        AdcpError::from_json(&wire.clone().into()).as_ref()
    );
    assert_eq!(serde_json::to_value(&error).unwrap(), wire);

    for other in [
        json!({"message": "No code."}),
        json!({"code": ""}),
        json!("CONFLICT"),
    ] {
        let fault = serde_json::from_value::<AdcpError>(other).unwrap_err();
        assert!(fault.to_string().contains("`code`"), "{fault}");
    }
}
