//! What a polled task gives: a result, a rejection, an error, or nothing.

use adcp::Recovery;
use adcp::v3_2::TaskStatus;
use adcp_agent::CallOptions;
use adcp_agent::Transport::{A2a, Mcp};

use super::*;

#[tokio::test]
async fn a_3_0_task_fails_with_the_error_of_its_poll() {
    let failed = task(
        "failed",
        json!({"error": {"code": "BUDGET_TOO_LOW", "message": "More."}}),
    );
    for transport in TRANSPORTS {
        let seller = seller(&[], BUY, queue("tasks/get", failed.clone())).await;
        let result = buy_and_wait(transport, &seller).await;
        assert_eq!(
            (&result.status, error(&result).code()),
            (&TaskStatus::Failed, "BUDGET_TOO_LOW")
        );
    }
}

#[tokio::test]
async fn a_polled_result_is_read_in_its_own_release() {
    let plain = json!({"media_buy_id": "b", "packages": [], "revision": 1, "confirmed_at": "2030-01-01T00:00:00Z"});
    let cases = [
        (json!({"result": plain}), "3.0", vec![]),
        (
            json!({"result": plain, "adcp_version": "3.1"}),
            "3.1",
            vec![],
        ),
        (
            json!({"result": with(plain, json!({"currency": "EUR"}))}),
            "3.1",
            vec!["/result/currency"],
        ),
    ];
    for (members, version, warned) in cases {
        let seller = seller(&[], BUY, queue("tasks_get", task("completed", members))).await;
        let result = buy_and_wait(Mcp, &seller).await;
        let warnings = result.metadata.warnings.iter();
        let pointers: Vec<_> = warnings.map(|warning| warning.pointer.as_str()).collect();
        assert_eq!((wire_version(&result), pointers), (Some(version), warned));
        // That the task has completed does not mean that the buy has.
        assert_eq!(
            value(&result.into_data().unwrap()).get("media_buy_status"),
            None
        );
    }
}

#[tokio::test]
async fn another_tasks_result_is_never_taken() {
    for transport in TRANSPORTS {
        for other in [
            json!({"task_id": "t-2"}),
            json!({"task_type": "update_media_buy"}),
        ] {
            let seller = seller(&["3.2"], BUY, queue(NAMES[0], with(bought(), other))).await;
            let result = buy_and_wait(transport, &seller).await;
            assert_eq!(
                (&result.status, result.metadata.task_id.as_deref()),
                (&TaskStatus::Submitted, Some("t-1"))
            );
            assert_eq!(
                result.metadata.poll_error.unwrap().recovery(),
                Recovery::Terminal
            );
            assert_eq!(value(&result.data.unwrap()).get("media_buy_id"), None);
        }
    }
}

#[tokio::test]
async fn a_rejection_is_data() {
    let reason = json!({"reason": "No alcohol."});
    let polled = task(
        "rejected",
        json!({"task_type": "get_products", "result": reason}),
    );
    let at_once = a2a_task(state("REJECTED"), reason);
    let sellers = [
        (
            Mcp,
            seller(&["3.2"], BUY, queue(NAMES[0], polled.clone())).await,
        ),
        (A2a, seller(&["3.2"], BUY, queue(NAMES[0], polled)).await),
        (
            A2a,
            seller(&["3.2"], BUY, move |heard| {
                heard.result(json!({"task": at_once}))
            })
            .await,
        ),
    ];
    for (transport, seller) in sellers {
        let client = eager(transport, &seller.origin);
        let result = client.wait(client.call(&brief()).await, LIMIT).await;
        assert_eq!(result.status, TaskStatus::Rejected);
        assert_eq!(value(&result.into_data().unwrap())["reason"], "No alcohol.");
    }
}

#[tokio::test]
async fn a_rejection_that_cannot_be_read_does_not_say_that_the_seller_acted() {
    let rejected = task("rejected", json!({"result": {"reason": "No alcohol."}}));
    let seller = seller(&["3.2"], BUY, queue(NAMES[0], rejected)).await;
    let result = buy_and_wait(Mcp, &seller).await;
    assert_eq!(result.status, TaskStatus::Rejected);
    assert!(
        error(&result).message().ends_with("No alcohol."),
        "{result:?}"
    );
    assert_eq!(error(&result).detail("seller_acted"), None);
}

#[tokio::test]
async fn a_task_that_completes_without_a_result_has_not_failed() {
    for transport in TRANSPORTS {
        for versions in [&[][..], &["3.2"]] {
            let seller = seller(
                versions,
                BUY,
                queue("tasks_get", task("completed", json!({}))),
            )
            .await;
            let result = buy_and_wait(transport, &seller).await;
            assert_eq!(
                (result.status, result.data, result.adcp_error),
                (TaskStatus::Completed, None, None)
            );
            assert_eq!(
                (
                    result.metadata.task_id.as_deref(),
                    result.metadata.completes_by_webhook
                ),
                (Some("t-1"), true)
            );
        }
    }
}

#[tokio::test]
async fn a_polled_buy_that_cannot_be_read_says_that_the_seller_acted() {
    let flawed = json!({"media_buy_id": "buy-1", "packages": 7});
    let seller = seller(
        &["3.2"],
        BUY,
        queue(NAMES[0], task("completed", json!({"result": flawed}))),
    )
    .await;
    let result = buy_and_wait(Mcp, &seller).await;
    assert_eq!(details(&result)["seller_acted"], true);
    assert_eq!(result.metadata.identifiers["/media_buy_id"], "buy-1");
    assert_eq!(value(&result.metadata.wire_response.unwrap()), flawed);
}

#[tokio::test]
async fn a_poll_made_by_hand_has_its_tasks_status_and_is_not_followed() {
    for transport in TRANSPORTS {
        for status in [
            "submitted",
            "working",
            "completed",
            "failed",
            "rejected",
            "unknown",
        ] {
            let polled = task(
                status,
                json!({"error": {"code": "BUDGET_TOO_LOW", "message": "More."}}),
            );
            let seller = seller(&["3.1"], BUY, queue(NAMES[0], polled)).await;
            let client = eager(transport, &seller.origin);
            let asked = client.call_json(NAMES[0], r#"{"task_id":"t-1"}"#, CallOptions::new());
            let result = client.wait(asked.await, LIMIT).await;
            assert_eq!((result.status.as_str(), polls(&seller).len()), (status, 1));
            assert_eq!(value(&result.into_data().unwrap())["status"], status);
        }
    }
}

#[tokio::test]
async fn a_completed_task_hides_neither_an_error_nor_an_unreadable_result() {
    let refusal = json!({"error": {"code": "POLICY_VIOLATION", "message": "No."}});
    let refusing = seller(&["3.2"], BUY, queue(NAMES[0], task("completed", refusal))).await;
    let result = buy_and_wait(Mcp, &refusing).await;
    assert_eq!(error(&result).code(), "POLICY_VIOLATION");

    let garbled = task("completed", json!({"result": "bought"}));
    let result = buy_and_wait(Mcp, &seller(&["3.2"], BUY, queue(NAMES[0], garbled)).await).await;
    assert!(error(&result).detail("seller_acted").is_some());
}
