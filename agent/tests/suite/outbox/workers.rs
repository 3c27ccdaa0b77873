//! Workers that run on, side by side, and stop.

use std::collections::BTreeMap;
use std::future::pending as never;
use std::time::Duration;

use adcp_agent::store::{PostgresStore, SqliteStore};
use rustls::pki_types::PrivateKeyDer;
use tokio::net::{TcpListener, TcpStream};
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

#[tokio::test]
async fn https_needs_a_trusted_certificate() {
    let (store, desk, inbox) = scene().await;
    let own = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(own.signing_key.serialize_der().into());
    #[allow(deprecated, reason = "it is the provider that the worker uses")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![own.cert.der().clone()], key);
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config.unwrap()));
    let front = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://localhost:{}/", front.local_addr().unwrap().port());
    let behind = inbox.url.split('/').nth(2).unwrap().to_owned();
    tokio::spawn(async move {
        while let Ok((stream, _)) = front.accept().await {
            if let Ok(mut stream) = acceptor.accept(stream).await {
                let mut behind = TcpStream::connect(&behind).await.unwrap();
                _ = tokio::io::copy_bidirectional(&mut stream, &mut behind).await;
            }
        }
    });

    let task = desk
        .start(V3_2, with(inbox.config(), json!({"url": url})))
        .await;
    task.cancel().await.unwrap();
    desk.deliver().await;
    let failure = pending(&store).await[0]["failure"].to_string();
    assert!(
        failure.contains("certificate") && inbox.posts().is_empty(),
        "{failure}"
    );
    hasten(&store, 1).await;
    let trusting = WebhookWorker::with_roots(&desk.ledger, own.cert.pem()).unwrap();
    trusting.run_until_idle().await.unwrap();
    assert_eq!(inbox.posts().len(), 1);
}
