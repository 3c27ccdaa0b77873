//! Each event, and each task's end, is acted on once.

use adcp::RELEASES;
use adcp::v3_2::CreateMediaBuyResponse;
use adcp_agent::store::SqliteStore;
use adcp_agent::{Publication, Server, Transport};

use super::*;
use crate::outbox::{Desk, bought, local};
use crate::support::{builder, buy, model, serve_router};

#[tokio::test]
async fn a_repeat_is_known_after_a_restart_whatever_its_key_or_spelling() {
    let folder = tempfile::tempdir().unwrap();
    let open = async || {
        Buyer::on(
            SqliteStore::open(folder.path().join("adcp.db"))
                .await
                .unwrap(),
        )
        .await
    };
    let (first, body) = (open().await, event(1, "working"));
    first
        .subscribe(Subscription::new("trails", V3_2, "op-1"))
        .await;
    assert_eq!(first.post(&body).await.status, 200);
    let second = open().await;
    assert_eq!(second.post(format!("{body:#}")).await.status, 200);
    assert_eq!(second.post(event(1, "input-required")).await.status, 409);
    assert_eq!([first.handled().len(), second.handled().len()], [1, 0]);

    second
        .subscribe(Subscription::new("peaks", V3_2, "op-2"))
        .await;
    let body = with(body, json!({"operation_id": "op-2"})).to_string();
    second
        .send("op-2", second.signed(&second.peaks, "op-2", &body), &body)
        .await;
    assert_eq!(second.handled().len(), 1);
}

#[tokio::test]
async fn a_repeat_waits_while_the_handler_runs_and_follows_its_failure() {
    let buyer = Buyer::new(V3_2).await;
    let gate = buyer.handler.gate.write().await;
    buyer.handler.fails_next.store(true, Ordering::Relaxed);
    let (failed, ()) = tokio::join!(buyer.post(event(1, "completed")), async {
        buyer.handler.has_begun.notified().await;
        for number in [1, 2] {
            assert_eq!(
                answer(&buyer.post(event(number, "completed")).await),
                (503, "in_progress")
            );
        }
        drop(gate);
    });
    assert_eq!(
        (failed.status, failed.text.contains("private")),
        (503, false)
    );
    assert_eq!(buyer.post(event(1, "failed")).await.status, 409);
    for _ in 0..2 {
        assert_eq!(buyer.post(event(1, "completed")).await.status, 200);
    }
    let events = buyer.handler.events.lock().unwrap();
    assert_eq!(
        Vec::from_iter(events.iter().map(|event| event.is_retry)),
        [false, true]
    );
}

#[tokio::test]
async fn the_first_final_result_stands() {
    let buyer = Buyer::new(V3_2).await;
    let changed = |members| {
        with(
            event(5, "completed"),
            json!({"result": with(confirmation(), members)}),
        )
    };
    for (body, status) in [
        (event(1, "completed"), 200),
        (event(2, "completed"), 200),
        (event(3, "working"), 200),
        (event(4, "failed"), 409),
        (changed(json!({"media_buy_id": "buy-2"})), 409),
        (changed(json!({"revision": 2})), 409),
        (changed(json!({"context": {"a": 1}})), 200),
    ] {
        assert_eq!(buyer.post(&body).await.status, status, "{body}");
    }
    assert_eq!(buyer.handled().len(), 1);
}

#[tokio::test]
async fn a_bare_report_is_known_by_its_canonical_hash() {
    let buyer = Buyer::new(V3_0).await;
    let subscription = Subscription::new("trails", V3_0, "op-1").token(TOKEN);
    buyer
        .subscribe(subscription.authentication("HMAC-SHA256", SECRET))
        .await;
    let report = |number: u32| {
        json!({
            "notification_type": "scheduled", "sequence_number": number, "currency": "USD", "media_buy_deliveries": [],
            "reporting_period": {"start": "2030-01-01T00:00:00Z", "end": "2030-01-02T00:00:00Z"},
        })
    };
    for body in [
        report(1).to_string(),
        format!("{:#}", report(1)),
        report(2).to_string(),
    ] {
        let response = buyer
            .send("op-1", legacy("HMAC-SHA256", SECRET, &body), &body)
            .await;
        assert_eq!(answer(&response), (200, ""));
    }
    let handled = buyer.handled();
    assert_eq!(
        (handled.len(), &handled[0]["task_type"]),
        (2, &json!("media_buy_delivery"))
    );
    let hash = adcp_agent::terms_digest(&model::<adcp::Json>(report(1))).unwrap();
    assert_eq!(handled[0]["idempotency_key"], hash);
}

#[tokio::test]
async fn a_polled_and_a_pushed_result_are_published_once() {
    for release in RELEASES.iter() {
        for (is_polled_first, fails) in [(true, false), (false, false), (true, true), (false, true)]
        {
            let buyer = Buyer::new(release).await;
            let url = buyer
                .subscribe(Subscription::new("trails", release, "op-1").token(TOKEN))
                .await;
            let desk = Desk::new(MemoryStore::new(), local().key(buyer.trails.clone()));
            let origin = serve_router(Server::new(desk.seller.clone()).into_router()).await;
            let client = builder(Transport::Mcp, &origin)
                .ceiling(release)
                .build()
                .unwrap();
            let config = json!({"url": url, "operation_id": "op-1", "token": TOKEN});
            let request = buy()
                .with_push_notification_config(model::<adcp::v3_2::PushNotificationConfig>(config));
            let submitted = client.call(&request).await;
            let early = buyer.receiver.publish_polled("op-1", &submitted).await;
            assert_eq!(early, Ok(Publication::NotFinal));

            let task = desk.ledger.open_tasks(None, 1).await.unwrap().remove(0);
            if fails {
                task.fail(AdcpError::new("BUDGET_TOO_LOW", "too low"))
                    .await
                    .unwrap();
            } else {
                task.complete(&bought()).await.unwrap();
            }
            let mut expected = Publication::Published;
            if !is_polled_first {
                desk.deliver().await;
                expected = Publication::Repeated;
            }
            let polled = client.poll(submitted).await;
            assert_eq!(
                buyer.receiver.publish_polled("op-1", &polled).await,
                Ok(expected),
                "{polled:?}"
            );
            desk.deliver().await;
            assert_eq!(desk.ledger.dead_webhooks(None, 1).await.unwrap(), []);

            let events = buyer.handler.events.lock().unwrap();
            assert_eq!((events.len(), &*events[0].seller), (1, "trails"));
            let result = events[0]
                .webhook
                .result::<CreateMediaBuyResponse>()
                .unwrap();
            let result = value(&result.unwrap());
            match fails {
                true => assert_eq!(result["errors"][0]["code"], "BUDGET_TOO_LOW"),
                false => assert_eq!(result["media_buy_status"], "active"),
            }
        }
    }
}
