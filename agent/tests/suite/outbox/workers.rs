//! Workers that run on, side by side, and stop.

use std::collections::BTreeMap;
use std::future::pending as never;
use std::time::Duration;

use adcp_agent::store::{PostgresStore, SqliteStore};
use tokio::sync::oneshot;

use super::*;
use crate::accounts::postgres::Database;

/// It never polls, so only a commit can wake it.
fn sleepy(desk: &Desk) -> WebhookWorker {
    let worker = WebhookWorker::new(&desk.ledger).unwrap();
    worker.poll_interval(Duration::from_secs(86_400))
}

async fn share(stores: [impl Store; 2]) {
    let ([one, other], inbox) = (stores.map(|it| Desk::new(it, local())), Inbox::new().await);
    for _ in 0..12 {
        let task = one.start(V3_2, inbox.config()).await;
        task.progress(&progress()).await.unwrap();
        task.complete(&bought()).await.unwrap();
    }
    while inbox.posts().len() < 24 {
        tokio::join!(one.deliver(), other.deliver());
    }
    let mut tasks = BTreeMap::<_, Vec<_>>::new();
    for body in inbox.bodies() {
        let statuses = tasks.entry(body["task_id"].to_string()).or_default();
        statuses.push(body["status"].clone());
    }
    assert_eq!(
        Vec::from_iter(tasks.into_values()),
        vec![["working", "completed"]; 12]
    );
}

#[tokio::test]
async fn two_workers_send_each_event_once_and_in_order() {
    let folder = tempfile::tempdir().unwrap();
    let open = async || {
        SqliteStore::open(folder.path().join("adcp.db"))
            .await
            .unwrap()
    };
    share([open().await, open().await]).await;
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn two_workers_share_postgres() {
    let database = Database::new("outbox_workers").await;
    let open = async || PostgresStore::connect(&database.url).await.unwrap();
    share([open().await, open().await]).await;
}

#[tokio::test]
async fn a_commit_wakes_the_worker_and_a_stop_lets_its_attempts_end() {
    let ((store, desk, _), inbox) = (scene().await, Inbox::stalled().await);
    let (stop, stopped) = oneshot::channel::<()>();
    let running = tokio::spawn(sleepy(&desk).run(async { _ = stopped.await }));
    tokio::task::yield_now().await;
    desk.start(V3_2, inbox.config())
        .await
        .cancel()
        .await
        .unwrap();
    inbox.has(1).await;
    drop(stop);
    tokio::task::yield_now().await;
    assert!(!running.is_finished());
    inbox.open();
    running.await.unwrap();
    assert!(pending(&store).await.is_empty());
}

#[tokio::test]
async fn the_event_of_a_worker_that_died_is_sent_when_its_lease_ends() {
    let ((store, desk, _), inbox) = (scene().await, Inbox::stalled().await);
    desk.start(V3_2, inbox.config())
        .await
        .cancel()
        .await
        .unwrap();
    let running = tokio::spawn(sleepy(&desk).run(never()));
    inbox.has(1).await;
    running.abort();
    running.await.unwrap_err();
    desk.deliver().await;
    assert_eq!(inbox.posts().len(), 1);
    inbox.open();
    hasten(&store, 31).await;
    desk.deliver().await;
    assert_eq!(inbox.posts()[0].1, inbox.posts()[1].1);
}

#[tokio::test]
async fn the_backlog_of_a_slow_buyer_does_not_hold_up_another() {
    let ((store, desk, quick), slow) = (scene().await, Inbox::stalled().await);
    for _ in 0..200 {
        let members = json!({"push_notification_config": slow.config()});
        desk.start_as("bob", V3_2, members)
            .await
            .cancel()
            .await
            .unwrap();
    }
    hasten(&store, 0).await;
    desk.start(V3_2, quick.config())
        .await
        .cancel()
        .await
        .unwrap();
    tokio::spawn(sleepy(&desk).concurrency(8, 2).run(never()));
    quick.has(1).await;
    slow.has(2).await;
    assert_eq!(slow.posts().len(), 2);
}
