//! The release that a seller serves a request in.

use adcp::{Release, V3_0, V3_1, V3_2};
use adcp_agent::Transport::{self, A2a, Mcp};
use serde_json::{Value, json};

use crate::support::*;

const ALL: &[Release] = &[V3_0, V3_1, V3_2];

/// The release that the handler saw, or the error's code.
async fn served(releases: &[Release], transport: Transport, request: &Value) -> String {
    let seller = observant_seller()
        .releases(releases.to_vec())
        .build()
        .unwrap();
    let reply = dispatch(&seller, transport, "list_accounts", request.clone()).await;
    let outcome = reply["adcp_error"]["code"]
        .as_str()
        .or(reply["ext"]["release"].as_str());
    outcome.unwrap().to_owned()
}

async fn check(releases: &[Release], cases: &[(Value, &str)]) {
    for (request, expected) in cases {
        for transport in TRANSPORTS {
            assert_eq!(
                served(releases, transport, request).await,
                *expected,
                "{request} over {transport:?}"
            );
        }
    }
}

/// <https://github.com/prebid/salesagent/issues/1308>
#[tokio::test]
async fn either_version_member_is_honoured_alone_and_so_is_neither() {
    let cases = [
        (json!({"adcp_version": "3.0"}), "3.0"),
        (json!({"adcp_version": "3.1"}), "3.1"),
        (json!({"adcp_version": "3.2"}), "3.2"),
        (json!({"adcp_major_version": 3}), "3.0"),
        (json!({"adcp_major_version": 3.0}), "3.0"),
        (
            json!({"adcp_version": "3.1", "adcp_major_version": 3}),
            "3.1",
        ),
    ];
    check(ALL, &cases).await;
    assert_eq!(served(ALL, Mcp, &json!({})).await, "3.0");
    assert_eq!(served(ALL, A2a, &json!({})).await, "3.2");
}

#[tokio::test]
async fn a_default_release_serves_only_requests_with_neither_member() {
    let seller = observant_seller().default_release(V3_1).build().unwrap();
    for transport in TRANSPORTS {
        for (request, expected) in [
            (json!({}), "3.1"),
            (json!({"adcp_major_version": 3}), "3.0"),
            (json!({"adcp_version": "3.2"}), "3.2"),
        ] {
            let reply = dispatch(&seller, transport, "list_accounts", request).await;
            assert_eq!(reply["ext"]["release"], expected, "{reply}");
        }
        let discovery = dispatch(&seller, transport, "get_adcp_capabilities", json!({})).await;
        assert_eq!(discovery["adcp_version"], "3.2");
    }
    let unserved = observant_seller().releases([V3_2]).default_release(V3_1);
    let error = unserved.build().err().unwrap().to_string();
    assert!(error.contains("default_release"), "{error}");
}

/// <https://github.com/adcontextprotocol/adcp-client/issues/1075>
#[tokio::test]
async fn an_unsupported_version_fails_in_either_member_as_do_two_that_disagree() {
    let requests = [
        json!({"adcp_version": "99.0"}),
        json!({"adcp_major_version": 99}),
        json!({"adcp_version": "3.1", "adcp_major_version": 4}),
        json!({"adcp_version": "4.0", "adcp_major_version": 3}),
        json!({"adcp_version": "2.5"}),
        json!({"adcp_major_version": 2}),
        json!({"adcp_version": "3.2-beta.5"}),
        json!({"adcp_version": "3"}),
        json!({"adcp_major_version": "3"}),
    ];
    check(
        ALL,
        &requests.map(|request| (request, "VERSION_UNSUPPORTED")),
    )
    .await;
}

#[tokio::test]
async fn a_malformed_version_is_invalid() {
    let claims = [
        json!("3.1.2"),
        json!(""),
        json!(3.1),
        json!(null),
        json!("03.1"),
        json!("3.1-"),
    ];
    check(
        ALL,
        &claims.map(|claim| (json!({"adcp_version": claim}), "VALIDATION_ERROR")),
    )
    .await;
}

#[tokio::test]
async fn a_release_that_is_not_served_falls_to_the_one_below() {
    check(ALL, &[(json!({"adcp_version": "3.3"}), "3.2")]).await;
    check(&[V3_0, V3_2], &[(json!({"adcp_version": "3.1"}), "3.0")]).await;
    let cases = [
        (json!({"adcp_version": "3.0"}), "VERSION_UNSUPPORTED"),
        (json!({"adcp_major_version": 3}), "3.2"),
    ];
    check(&[V3_1, V3_2], &cases).await;
    assert_eq!(
        served(&[V3_1], Mcp, &json!({})).await,
        "VERSION_UNSUPPORTED"
    );
}

#[tokio::test]
async fn the_handler_sees_3_2_and_the_buyer_hears_its_own_spelling() {
    let seller = observant_seller().build().unwrap();
    for (claim, echo) in [
        ("3.0", Value::Null),
        ("3.1", "3.1".into()),
        ("3.2-rc.7", "3.2-rc.7".into()),
        ("3.3", "3.2".into()),
    ] {
        let reply = dispatch(
            &seller,
            Mcp,
            "list_accounts",
            json!({"adcp_version": claim}),
        )
        .await;
        assert_eq!(
            (&reply["adcp_version"], &reply["ext"]["claim"]),
            (&echo, &json!("3.2")),
            "{claim}"
        );
    }
    for (transport, resolved) in [(Mcp, json!("3.0")), (A2a, Value::Null)] {
        let seen = &dispatch(&seller, transport, "list_accounts", json!({})).await["ext"];
        assert_eq!(
            (&seen["claim"], &seen["resolved"]),
            (&Value::Null, &resolved)
        );
    }
}

#[tokio::test]
async fn capabilities_and_errors_list_the_same_versions() {
    let seller = shop().releases([V3_1, V3_0]).build().unwrap();
    let capabilities = dispatch(&seller, Mcp, "get_adcp_capabilities", json!({})).await;
    assert_eq!(
        capabilities["adcp"]["supported_versions"],
        json!(["3.0", "3.1"])
    );
    assert_eq!(capabilities["specialisms"], json!(["sales-guaranteed"]));
    assert_eq!(capabilities["supported_protocols"], json!(["media_buy"]));

    let refusal = dispatch(&seller, Mcp, "get_products", json!({"adcp_version": "4.0"})).await;
    let expected = json!({"claimed_version": "4.0", "supported_versions": ["3.0", "3.1"]});
    assert_eq!(refusal["adcp_error"]["details"], expected);
}
