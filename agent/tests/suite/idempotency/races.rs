//! One key at two sellers at once.

use adcp_agent::store::SqliteStore;
use futures_util::future::join_all;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::*;
use crate::accounts::postgres::Database;

/// Starts a buy whose handler waits to be given its outcome.
async fn stalled(rig: &Rig) -> (oneshot::Sender<Result<Value, AdcpError>>, JoinHandle<Value>) {
    let ((started, has_started), (end, outcome)) = (oneshot::channel(), oneshot::channel());
    rig.handlers.next(async move |_| {
        started.send(()).unwrap();
        outcome.await.unwrap()
    });
    let rig = rig.clone();
    let reply = tokio::spawn(async move { rig.buy().await });
    has_started.await.unwrap();
    (end, reply)
}

async fn race(ledgers: [Ledger; 2]) {
    let rig = Rig::new().await;
    let sellers = join_all(ledgers.map(|ledger| rig.on(ledger))).await;
    for number in 1..=10 {
        let buyers = RELEASES
            .iter()
            .flat_map(|release| sellers.iter().map(move |it| it.speaking(release)));
        let (buyers, id) = (Vec::from_iter(buyers), format!("buy-{number}"));
        let replies = join_all(buyers.iter().map(|it| it.call(BUY, order(keyed(number))))).await;
        for (buyer, reply) in buyers.iter().zip(&replies) {
            assert!(code(reply) == buyer.in_flight() || bought(reply).0 == id);
            assert_eq!(
                bought(&buyer.call(BUY, order(keyed(number))).await),
                (&*id, true)
            );
        }
        assert_eq!(rig.runs(), number);
    }
}

#[tokio::test]
async fn a_raced_key_buys_once() {
    let store = Shaky::default();
    race([Ledger::new(store.clone()), Ledger::new(store)]).await;
    let folder = tempfile::tempdir().unwrap();
    let open = async || Ledger::new(SqliteStore::open(folder.path().join("a.db")).await.unwrap());
    race([open().await, open().await]).await;
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn a_raced_key_buys_once_on_postgres() {
    let database = Database::new("raced_keys").await;
    race([
        Ledger::new(database.store().await),
        Ledger::new(database.store().await),
    ])
    .await;
}

#[tokio::test]
async fn a_key_in_flight_is_answered_at_once() {
    everywhere(async |rig| {
        let (end, first) = stalled(&rig).await;
        let replica = rig.replica(|it| it).await;
        let error = replica.buy().await["adcp_error"].take();
        assert_eq!(
            [&error["code"], &error["recovery"]],
            [rig.in_flight(), "transient"]
        );
        assert!(error["retry_after"].is_u64());
        let other = replica.call(BUY, order(json!({"po_number": "7"}))).await;
        assert_eq!(code(&other), "IDEMPOTENCY_CONFLICT");
        end.send(Ok(confirmation())).unwrap();
        assert_eq!(bought(&first.await.unwrap()), ("buy-1", false));
        assert_eq!(bought(&replica.buy().await), ("buy-1", true));
    })
    .await;
}

#[tokio::test]
async fn a_handler_that_outlasts_its_lease_still_stores_its_answer() {
    let rig = Rig::new().await;
    let (end, first) = stalled(&rig).await;
    rig.store.age(2 * MINUTE).await;
    let unsure = rig
        .replica(|it| it.reconcile(async |_| Ok(Settlement::Unknown)))
        .await;
    assert_eq!(code(&unsure.buy().await), rig.in_flight());
    end.send(Ok(confirmation())).unwrap();
    first.await.unwrap();
    assert_eq!(bought(&unsure.buy().await), ("buy-1", true));
}

#[tokio::test]
async fn a_late_handler_leaves_its_successors_answer() {
    for late in [Err(AdcpError::new("CONFLICT", "Taken")), Ok(confirmation())] {
        let rig = Rig::new().await;
        let (end, first) = stalled(&rig).await;
        rig.store.age(2 * MINUTE).await;
        let sure = rig
            .replica(|it| it.reconcile(async |_| Ok(Settlement::NotDone)))
            .await;
        assert_eq!(bought(&sure.buy().await), ("buy-2", false));
        let is_success = late.is_ok();
        end.send(late).unwrap();
        let first = first.await.unwrap();
        if is_success {
            assert_eq!(bought(&first), ("buy-2", true));
        } else {
            assert_eq!(code(&first), rig.in_flight());
        }
        assert_eq!(bought(&rig.buy().await), ("buy-2", true));
    }
}
