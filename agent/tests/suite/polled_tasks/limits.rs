//! How a wait keeps to its limit.

use std::io;

use adcp::V3_2;
use adcp::v3_2::TaskStatus;
use adcp_agent::CallOptions;
use adcp_agent::Transport::Mcp;
use axum::body::{Body, Bytes};
use futures_util::stream;

use super::*;

#[tokio::test]
async fn a_poll_that_is_unanswered_at_the_limit_is_abandoned() {
    for transport in TRANSPORTS {
        let otherwise = queue("none", Value::Null);
        let seller = seller(&["3.2"], BUY, move |heard| match heard.tool() {
            BUY => otherwise(heard),
            _ => Body::from_stream(stream::pending::<io::Result<Bytes>>()).into_response(),
        })
        .await;
        let client = eager(transport, &seller.origin);
        let options = CallOptions::new().timeout(Duration::from_secs(3600));
        let queued = client.call_with(&buy(), options).await;
        let waiting = client.wait(queued, Duration::from_millis(100));
        let result = tokio::time::timeout(LIMIT, waiting).await.unwrap();
        assert_eq!(
            (result.status, result.metadata.task_id.as_deref()),
            (TaskStatus::Submitted, Some("t-1"))
        );
    }
}

#[tokio::test]
async fn a_wait_that_is_shorter_than_the_pause_still_polls_and_can_be_spawned() {
    let seller = seller(&["3.2"], BUY, queue(NAMES[0], bought())).await;
    let client = builder(Mcp, &seller.origin).server_version(V3_2);
    let client = client.poll_interval(Duration::MAX).build().unwrap();
    let queued = client.call(&buy()).await;
    let waiting = tokio::spawn(async move { client.wait(queued, Duration::from_secs(6)).await });
    assert_eq!(waiting.await.unwrap().status, TaskStatus::Completed);
}
