//! What follows a failed attempt.

use adcp_agent::store::{Key, Row, SqliteStore};

use super::*;

const DAY: u64 = 86_400;

#[tokio::test]
async fn the_same_bytes_come_again_after_a_restart_with_a_new_signature() {
    let (folder, inbox) = (tempfile::tempdir().unwrap(), Inbox::new().await);
    let open = async || {
        SqliteStore::open(folder.path().join("adcp.db"))
            .await
            .unwrap()
    };
    let desk = Desk::new(open().await, local());
    inbox.fails(503);
    desk.start(V3_1, inbox.config())
        .await
        .complete(&bought())
        .await
        .unwrap();
    desk.deliver().await;
    desk.deliver().await;
    assert_eq!(inbox.posts().len(), 1);
    drop(desk);

    hasten(&open().await, 1).await;
    Desk::new(open().await, local()).deliver().await;
    let [first, second] = <[_; 2]>::try_from(inbox.posts()).unwrap();
    assert_eq!(first.1, second.1);
    assert_ne!(first.0["signature-input"], second.0["signature-input"]);
    assert!(pending(&open().await).await.is_empty());
}

#[tokio::test]
async fn only_some_answers_end_the_retries() {
    let challenge = |code| format!(r#"Signature error="{code}""#);
    for (status, challenge, [waiting, dead]) in [
        (204, String::new(), [0, 0]),
        (409, String::new(), [0, 1]),
        (401, challenge("webhook_signature_invalid"), [0, 1]),
        (401, challenge("other"), [1, 0]),
        (401, "Bearer".to_owned(), [1, 0]),
        (403, challenge("webhook_signature_invalid"), [1, 0]),
        (400, String::new(), [1, 0]),
        (429, String::new(), [1, 0]),
    ] {
        let (store, desk, inbox) = scene().await;
        (0..9).for_each(|_| inbox.answers(status, "www-authenticate", &challenge));
        desk.start(V3_2, inbox.config())
            .await
            .cancel()
            .await
            .unwrap();
        desk.deliver().await;
        let buried = desk.ledger.dead_webhooks(None, 9).await.unwrap();
        assert_eq!(
            [pending(&store).await.len(), buried.len()],
            [waiting, dead],
            "{status} {challenge}"
        );
    }
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let ((store, desk, inbox), target) = (scene().await, Inbox::new().await);
    (0..9).for_each(|_| inbox.answers(307, "location", &target.url));
    desk.start(V3_2, inbox.config())
        .await
        .cancel()
        .await
        .unwrap();
    desk.deliver().await;
    assert_eq!(
        pending(&store).await[0]["failure"],
        "the buyer answered HTTP 307"
    );
    assert!(target.posts().is_empty());
}

#[tokio::test]
async fn without_the_setting_loopback_gets_nothing() {
    for host in ["127.0.0.1", "localhost"] {
        let (store, desk, inbox) = scene().await;
        let config = with(
            inbox.config(),
            json!({"url": inbox.url.replace("127.0.0.1", host)}),
        );
        desk.start(V3_2, config).await.cancel().await.unwrap();
        Desk::new(store.clone(), Webhooks::new().key(key()))
            .deliver()
            .await;
        assert_eq!(
            pending(&store).await[0]["failure"],
            "the URL must use HTTPS"
        );
        assert!(inbox.posts().is_empty());
        hasten(&store, 1).await;
        desk.deliver().await;
        assert_eq!(inbox.posts().len(), 1);
    }
}

#[tokio::test]
async fn past_the_horizon_an_event_waits_for_the_operator() {
    let (store, desk, inbox) = scene().await;
    for _ in 0..3 {
        inbox.fails(500);
        desk.start(V3_2, inbox.config())
            .await
            .cancel()
            .await
            .unwrap();
    }
    desk.deliver().await;
    hasten(&store, DAY + 1).await;
    desk.deliver().await;
    assert_eq!(inbox.posts().len(), 3);

    let ledger = &desk.ledger;
    let mut dead = ledger.dead_webhooks(None, 2).await.unwrap();
    dead.extend(ledger.dead_webhooks(dead.last(), 2).await.unwrap());
    let [retried, dropped, left] = <[_; 3]>::try_from(dead).unwrap();
    assert_eq!(
        (left.attempts, &*left.reason),
        (1, "the buyer answered HTTP 500")
    );
    assert!(!format!("{left:?}").contains("hidden"));
    assert!(ledger.retry_webhook(&retried.id).await.unwrap());
    assert!(ledger.drop_webhook(&dropped.id).await.unwrap());
    for id in [&*retried.id, &dropped.id, "\0"] {
        assert!(
            !ledger.retry_webhook(id).await.unwrap() && !ledger.drop_webhook(id).await.unwrap()
        );
    }
    assert_eq!(ledger.dead_webhooks(None, 9).await.unwrap(), [left]);
    desk.deliver().await;
    let bodies = inbox.bodies();
    assert_eq!(bodies[3]["idempotency_key"], retried.id);
    assert!(bodies[..3].contains(&bodies[3]));
}

#[tokio::test]
async fn later_events_of_a_task_wait_for_a_failed_one() {
    let (store, desk, inbox) = scene().await;
    let task = desk.start(V3_2, inbox.config()).await;
    inbox.fails(503);
    task.progress(&progress()).await.unwrap();
    task.require_auth().await.unwrap();
    task.cancel().await.unwrap();
    desk.deliver().await;
    assert_eq!(inbox.statuses(), json!(["working"]));
    hasten(&store, 1).await;
    desk.deliver().await;
    assert_eq!(
        inbox.statuses(),
        json!(["working", "working", "auth-required", "canceled"])
    );
}

#[tokio::test]
async fn a_result_does_not_wait_for_ever() {
    let (store, desk, inbox) = scene().await;
    let task = desk.start(V3_2, inbox.config()).await;
    inbox.fails(400);
    task.progress(&progress()).await.unwrap();
    desk.deliver().await;
    let (key, failed) = store.due("outbox", i64::MAX, 1).await.unwrap().remove(0);
    task.cancel().await.unwrap();
    hasten(&store, 301).await;
    // Only the result is due.
    let hastened = store
        .fetch(std::slice::from_ref(&key))
        .await
        .unwrap()
        .remove(0);
    let change = Change::new(key, hastened.map(|row| row.value), Some(failed));
    assert!(store.commit(&[change]).await.unwrap());
    desk.deliver().await;
    assert_eq!(inbox.statuses(), json!(["working", "canceled"]));
    assert!(pending(&store).await.is_empty());
}

#[tokio::test]
async fn rows_of_a_later_release_are_kept_and_hide_nothing() {
    let (store, desk, inbox) = scene().await;
    let row = Row::new(r#"{"version":9,"record":1}"#).with_due_at(0);
    for name in 0..200 {
        let key = Key::new("outbox", "later", name.to_string());
        store
            .commit(&[Change::new(key, None, Some(row.clone()))])
            .await
            .unwrap();
    }
    desk.start(V3_2, inbox.config())
        .await
        .cancel()
        .await
        .unwrap();
    desk.deliver().await;
    assert_eq!((inbox.posts().len(), pending(&store).await.len()), (1, 200));
}
