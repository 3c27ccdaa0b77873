//! Which of its names a poll is sent under.

use adcp::v3_2::TaskStatus;
use adcp_agent::Transport::Mcp;
use http::StatusCode;

use super::*;

/// Over A2A, the first read that is refused is sent again without its context, which may have expired.
fn repeated_poll(transport: Transport) -> &'static [&'static str] {
    if transport == Mcp { &[] } else { &NAMES[..1] }
}

#[tokio::test]
async fn each_name_is_tried_within_one_poll_and_the_one_that_works_is_kept() {
    for transport in TRANSPORTS {
        for versions in [&[][..], &["3.1"], &["3.2"]] {
            for (index, name) in NAMES.into_iter().enumerate() {
                let seller = seller(versions, BUY, queue(name, bought())).await;
                let client = eager(transport, &seller.origin);
                let queued = client.call(&buy()).await;
                assert!(!queued.metadata.completes_by_webhook);
                for _ in 0..2 {
                    let data = client.poll(queued.clone()).await.into_data().unwrap();
                    assert_eq!(value(&data)["media_buy_status"], "active");
                }
                let repeated = if index == 0 {
                    &[]
                } else {
                    repeated_poll(transport)
                };
                assert_eq!(
                    polls(&seller),
                    [repeated, &NAMES[..=index], &[name]].concat()
                );
            }
        }
    }
}

#[tokio::test]
async fn a_name_that_is_listed_goes_first() {
    for transport in TRANSPORTS {
        let seller = seller(&["3.1"], "tasks/get", queue("tasks/get", bought())).await;
        let client = eager(transport, &seller.origin);
        if transport == Mcp {
            client.tools().await.unwrap();
        }
        let done = client.poll(client.call(&buy()).await).await;
        assert_eq!(done.status, TaskStatus::Completed);
        assert_eq!(polls(&seller), ["tasks/get"]);
    }
}

#[tokio::test]
async fn only_a_refusal_of_the_name_moves_on() {
    type Script = fn(&Heard) -> Response;
    let cases: [(Script, usize); 6] = [
        (
            |heard| heard.failure(json!({"code": "UNSUPPORTED_FEATURE"})),
            2,
        ),
        (
            |heard| heard.failure(json!({"code": "VERSION_UNSUPPORTED"})),
            2,
        ),
        (
            |heard| heard.result(json!({"isError": true, "content": []})),
            2,
        ),
        (
            |heard| {
                (
                    StatusCode::BAD_REQUEST,
                    rpc_error(heard, json!({"code": -32602})),
                )
                    .into_response()
            },
            2,
        ),
        (
            |heard| heard.failure(json!({"code": "REFERENCE_NOT_FOUND"})),
            1,
        ),
        (|_| StatusCode::BAD_GATEWAY.into_response(), 1),
    ];
    for (refuse, asked) in cases {
        let otherwise = queue("tasks_get", bought());
        let seller = seller(&["3.1"], BUY, move |heard| match heard.tool() {
            "get_task_status" => refuse(heard),
            _ => otherwise(heard),
        })
        .await;
        let client = eager(Mcp, &seller.origin);
        let result = client.poll(client.call(&buy()).await).await;
        let mut names = polls(&seller);
        names.dedup();
        assert_eq!(names, NAMES[..asked]);
        assert_eq!(result.is_pending(), asked == 1, "{result:?}");
    }
}

#[tokio::test]
async fn a_seller_that_refuses_every_name_leaves_the_task_pending() {
    for transport in TRANSPORTS {
        for (versions, by_webhook) in [(&[][..], true), (&["3.1"][..], false)] {
            let seller = seller(versions, BUY, queue("none", Value::Null)).await;
            let result = buy_and_wait(transport, &seller).await;
            assert_eq!(polls(&seller), [repeated_poll(transport), &NAMES].concat());
            assert_eq!(
                (result.status, result.metadata.completes_by_webhook),
                (TaskStatus::Submitted, by_webhook)
            );
            let names_the_first = (result.metadata.poll_error)
                .map(|error| error.message().ends_with("No tool get_task_status"));
            assert_eq!(names_the_first, (!by_webhook).then_some(true));
        }
    }
}
