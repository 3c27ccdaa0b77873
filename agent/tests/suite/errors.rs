//! An error as an application makes, tests and keeps it.

use adcp::Recovery;
use adcp::v3_2::{Error, ErrorCode};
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
