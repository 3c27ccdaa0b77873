//! What is replayed, to whom, and for how long.

use adcp::Subject;

use super::*;

#[tokio::test]
async fn a_retry_gets_the_first_answer_with_its_own_context() {
    everywhere(async |rig| {
        rig.handlers
            .next_gives(Ok(with(confirmation(), json!({"context": {"try": 1}}))));
        let first = rig.call(BUY, order(json!({"context": {"try": 1}}))).await;
        assert_eq!(bought(&first), ("buy-1", false));
        let replica = rig.replica(|it| it).await;
        let second = replica
            .call(BUY, order(json!({"context": {"try": 2}})))
            .await;
        assert_eq!(
            second,
            with(first, json!({"replayed": true, "context": {"try": 2}}))
        );
        assert_eq!(
            rig.release
                .validate(Subject::response(BUY), second.to_string())
                .unwrap(),
            []
        );
        assert_eq!((rig.buy().await.get("context"), rig.runs()), (None, 1));
    })
    .await;
}

#[tokio::test]
async fn a_key_belongs_to_its_caller_account_and_session() {
    everywhere(async |rig| {
        rig.buy().await;
        assert_eq!(bought(&rig.by("bob").buy().await), ("buy-2", false));
        let elsewhere = order(json!({"account": {"account_id": "other"}}));
        assert_eq!(bought(&rig.call(BUY, elsewhere).await), ("buy-3", false));
        for (session, runs) in [("a", 4), ("b", 5), ("a", 5)] {
            let message = with(keyed(1), json!({"session_id": session, "message": "Hi"}));
            assert_eq!(code(&rig.call("si_send_message", message).await), "");
            assert_eq!(rig.runs(), runs);
        }
        let rows = format!("{:?}", rig.store.rows_of("claims").await);
        assert!(rows.contains("5b1f0c1e") && !rows.contains("5b1f0c1e-"));
        assert!(!rows.contains("boots.example"));
    })
    .await;
}

#[tokio::test]
async fn anonymous_callers_are_refused_unless_they_are_one() {
    everywhere(async |rig| {
        let refusal = if rig.release == V3_0 {
            "AUTH_REQUIRED"
        } else {
            "AUTH_MISSING"
        };
        let rig = rig.by("");
        assert_eq!((code(&rig.buy().await), rig.runs()), (refusal, 0));
        assert_eq!(code(&rig.call("list_tasks", json!({})).await), refusal);
        assert_eq!(code(&rig.call("get_products", search(json!({}))).await), "");
        let open = rig.replica(|it| it.anonymous_callers_as_one()).await;
        open.buy().await;
        assert_eq!(bought(&open.buy().await), ("buy-2", true));
    })
    .await;
}

#[tokio::test]
async fn a_buy_costs_two_writes_and_a_read_none() {
    everywhere(async |rig| {
        rig.call("get_products", search(json!({}))).await;
        rig.call("list_accounts", keyed(1)).await;
        rig.call("list_accounts", keyed(1)).await;
        assert_eq!(rig.handlers.claim_ids(), [None, None, None]);
        assert_eq!(rig.store.operations(), [""; 0]);
        rig.buy().await;
        assert_eq!(rig.store.operations(), ["commit 1", "commit 1"]);

        rig.call("get_products", search(keyed(1))).await;
        let again = rig.call("get_products", search(keyed(1))).await;
        assert_eq!((&again["replayed"], rig.runs()), (&json!(true), 5));
    })
    .await;
}

#[tokio::test]
async fn only_what_binds_makes_another_request() {
    everywhere(async |rig| {
        let request = |secret: &str, ext: Value| {
            let authentication = json!({"schemes": ["Bearer"], "credentials": secret.repeat(32)});
            let hook = json!({"url": "https://buyer.example/a", "operation_id": "op", "authentication": authentication});
            let hook = json!({"push_notification_config": hook, "governance_context": secret});
            order(with(hook, json!({"ext": ext})))
        };
        // The webhook is here for its credentials, so the first answer is final.
        let first = rig.call(BUY, request("a", json!({"n": 1, "m": 2}))).await;
        assert_eq!(bought(&first), ("buy-1", false));
        let rotated = rig.call(BUY, request("b", json!({"m": 2.0, "n": 1}))).await;
        assert_eq!(bought(&rotated), ("buy-1", true));

        let key = order(json!({}));
        let update = json!({
            "idempotency_key": key["idempotency_key"], "account": key["account"], "media_buy_id": "buy-1",
        });
        for (tool, other) in [
            (BUY, request("a", json!({"n": 1, "m": 3}))),
            (BUY, request("a", json!({"n": 1, "m": 2, "o": null}))),
            ("update_media_buy", update),
        ] {
            let conflict = json!({
                "code": "IDEMPOTENCY_CONFLICT", "recovery": "correctable",
                "message": "this idempotency key was used for a different request",
            });
            assert_eq!(rig.call(tool, other).await["adcp_error"], conflict);
        }
        let invalid = rig.call(BUY, order(json!({"end_time": 7}))).await;
        assert_eq!((code(&invalid), rig.runs()), ("VALIDATION_ERROR", 1));
    })
    .await;
}

#[tokio::test]
async fn a_refusal_frees_the_key() {
    everywhere(async |rig| {
        let errors = json!([{"code": "BUDGET_TOO_LOW", "message": "More"}]);
        for refusal in [
            Err(AdcpError::new("BUDGET_TOO_LOW", "More")),
            Ok(json!({"status": "failed", "errors": errors})),
            Ok(json!({"status": "completed", "errors": errors})),
            Ok(json!({"status": "input-required", "reason": "APPROVAL_REQUIRED", "errors": errors})),
        ] {
            rig.handlers.next_gives(refusal);
            assert_eq!(rig.buy().await.get("media_buy_id"), None);
            assert_eq!(rig.store.rows_of("claims").await, []);
        }
        let corrected = rig.call(BUY, order(json!({"po_number": "7"}))).await;
        assert_eq!(bought(&corrected), ("buy-5", false));
    })
    .await;
}

#[tokio::test]
async fn a_purged_buy_is_the_one_error_that_is_replayed() {
    everywhere(async |rig| {
        (rig.handlers).next_gives(Err(AdcpError::new("COMMITTED_RESOURCE_PURGED", "Gone")));
        let first = rig.buy().await;
        assert_eq!(code(&first), "COMMITTED_RESOURCE_PURGED");
        assert_eq!(rig.buy().await, with(first, json!({"replayed": true})));
        assert_eq!(rig.runs(), 1);
    })
    .await;
}

#[tokio::test]
async fn a_key_expires_and_is_forgotten_a_month_later() {
    everywhere(async |rig| {
        rig.buy().await;
        rig.store.age(DAY).await;
        assert_eq!(bought(&rig.buy().await), ("buy-1", true));
        for span in [2 * MINUTE, 29 * DAY] {
            rig.store.age(span).await;
            assert_eq!(code(&rig.buy().await), "IDEMPOTENCY_EXPIRED");
        }
        rig.store.age(DAY).await;
        assert_eq!(bought(&rig.buy().await), ("buy-2", false));

        rig.store.age(32 * DAY).await;
        rig.replica(|it| it).await.call(BUY, order(keyed(1))).await;
        assert_eq!(rig.store.rows_of("claims").await.len(), 1);
    })
    .await;
}

#[tokio::test]
async fn an_answer_that_cannot_be_sent_is_not_bought_again() {
    everywhere(async |rig| {
        let invalid = with(confirmation(), json!({"revision": 0}));
        rig.handlers.next_gives(Ok(invalid));
        for _ in 0..2 {
            let error = rig.buy().await["adcp_error"].take();
            assert_eq!(error["details"]["handler_completed"], true, "{error}");
            assert_eq!(error["recovery"], "terminal");
        }
        assert_eq!(rig.runs(), 1);
    })
    .await;
}

#[tokio::test]
async fn a_retry_in_another_release_is_answered_in_that_one() {
    everywhere(async |rig| {
        rig.buy().await;
        for release in RELEASES.iter() {
            let mut request = order(json!({}));
            if release == V3_2 && rig.release != release {
                request["account"]["currency"] = "USD".into();
            }
            let rig = rig.speaking(release);
            let replay = rig.call(BUY, request).await;
            assert_eq!(bought(&replay), ("buy-1", true));
            assert_eq!(
                replay["status"],
                if release == V3_0 {
                    "active"
                } else {
                    "completed"
                }
            );
            let other = rig.call(BUY, order(json!({"po_number": "7"}))).await;
            assert_eq!(code(&other), "IDEMPOTENCY_CONFLICT");
        }
    })
    .await;
}

#[tokio::test]
async fn an_upgraded_buyer_may_spell_its_account_in_full() {
    let rig = Rig::new().await;
    let priced = |currency: &str| {
        let mut request = order(json!({}));
        request["account"]["currency"] = currency.into();
        request
    };
    rig.call(BUY, priced("USD")).await;
    assert_eq!(bought(&rig.speaking(V3_1).buy().await), ("buy-1", true));
    assert_eq!(
        code(&rig.call(BUY, priced("EUR")).await),
        "IDEMPOTENCY_CONFLICT"
    );
}

#[tokio::test]
async fn an_unknown_format_frees_the_key() {
    let rig = Rig::new().await.speaking(V3_1);
    let mut request = order(json!({}));
    let format = json!({"agent_url": "https://formats.example/", "id": "box"});
    request["packages"][0]["format_ids"] = json!([format]);
    let first = rig.call(BUY, request).await;
    assert_eq!((code(&first), rig.runs()), ("INVALID_REQUEST", 0));
    assert_eq!(rig.store.rows_of("claims").await, []);
}

#[tokio::test]
async fn new_keys_are_limited_and_retries_are_not() {
    let rig = Rig::new().await.replica(|it| it.rate_limit(1, 3)).await;
    let mut refusal = Value::Null;
    for number in 0..1000 {
        refusal = rig.call(BUY, order(keyed(number))).await;
        if !code(&refusal).is_empty() {
            break;
        }
    }
    assert_eq!(code(&refusal), "RATE_LIMITED");
    assert_eq!(refusal["adcp_error"]["retry_after"], 1);
    assert!(rig.runs() >= 3);
    assert_eq!(rig.store.rows_of("claims").await.len(), rig.runs());
    assert_eq!(
        bought(&rig.call(BUY, order(keyed(0))).await),
        ("buy-1", true)
    );
    assert_eq!(code(&rig.by("bob").buy().await), "");
    let read = search(with(
        keyed(5000),
        json!({"account": order(json!({}))["account"]}),
    ));
    assert_eq!(code(&rig.call("get_products", read).await), "");
}

#[tokio::test]
async fn a_caller_cannot_escape_the_limit_by_naming_new_accounts() {
    let rig = Rig::new().await.replica(|it| it.rate_limit(1, 1)).await;
    let mut refusal = Value::Null;
    for number in 0..1000 {
        let mut request = order(keyed(number));
        request["account"] = json!({"account_id": format!("account-{number}")});
        refusal = rig.call(BUY, request).await;
        if !code(&refusal).is_empty() {
            break;
        }
    }
    assert_eq!(code(&refusal), "RATE_LIMITED");
    assert!(rig.runs() >= 10);
    assert_eq!(code(&rig.by("bob").buy().await), "");
}
