//! Delivery reports.

use adcp::Subject;

use super::*;

fn report(buy: &str, spend: u32) -> Json {
    let totals = json!({"impressions": 10, "spend": spend});
    model(json!({
        "status": "completed", "currency": "USD",
        "reporting_period": {"start": "2030-01-01T00:00:00Z", "end": "2030-01-02T00:00:00Z"},
        "aggregated_totals": with(totals.clone(), json!({"media_buy_count": 1})),
        "media_buy_deliveries": [{"media_buy_id": buy, "status": "active", "totals": totals, "by_package": []}],
    }))
}

fn reporting(inbox: &Inbox) -> Value {
    json!({"reporting_webhook": {
        "url": inbox.url, "token": TOKEN, "reporting_frequency": "daily",
        "authentication": {"schemes": ["Bearer"], "credentials": SECRET},
    }})
}

fn now(members: Value) -> Value {
    with(members, json!({"po_number": "now"}))
}

impl Desk {
    async fn report(&self, caller: &str, spend: u32) -> Option<u64> {
        let report = report("buy-1", spend);
        self.ledger
            .report_delivery(Some(caller), "buy-1", &report)
            .await
            .unwrap()
    }
}

#[tokio::test]
async fn reports_are_numbered_and_framed_for_their_release() {
    for release in RELEASES.iter() {
        let (_, desk, inbox) = scene().await;
        desk.buy_as("ann", release, now(reporting(&inbox))).await;
        for (spend, number) in [(5, 1), (5, 1), (6, 2)] {
            assert_eq!(desk.report("ann", spend).await, Some(number));
        }
        assert_eq!(desk.report("bob", 7).await, None);
        desk.deliver().await;
        assert_eq!(desk.ledger.dead_webhooks(None, 9).await.unwrap(), []);
        assert_eq!(inbox.posts().len(), 2);
        assert_eq!(
            inbox.posts()[0].0["authorization"],
            format!("Bearer {SECRET}")
        );
        for (mut body, number) in inbox.bodies().into_iter().zip(1..) {
            let mut subject = Subject::response("get_media_buy_delivery");
            if release != V3_0 {
                let envelope = ["task_type", "operation_id", "token"].map(|name| &body[name]);
                assert_eq!(envelope, ["media_buy_delivery", "buy-1", TOKEN]);
                subject = Subject::schema("media-buy/media-buy-delivery-webhook-result.json");
                body = body["result"].take();
            }
            assert_eq!(release.validate(subject, body.to_string()).unwrap(), []);
            assert_eq!(
                (&body["sequence_number"], body.get("aggregated_totals")),
                (&json!(number), None)
            );
        }
    }
}

#[tokio::test]
async fn a_task_registers_when_it_completes_and_a_new_url_keeps_the_count() {
    let ((_, desk, first), second) = (scene().await, Inbox::new().await);
    let task = desk.start_as("ann", V3_2, reporting(&first)).await;
    assert_eq!(desk.report("ann", 1).await, None);
    task.complete(&bought()).await.unwrap();
    assert_eq!(desk.report("ann", 1).await, Some(1));
    desk.buy_as("ann", V3_2, now(reporting(&first))).await;
    assert_eq!(desk.report("ann", 1).await, Some(1));
    desk.buy_as("ann", V3_2, now(reporting(&second))).await;
    assert_eq!(desk.report("ann", 2).await, Some(2));
    desk.deliver().await;
    assert_eq!([first.posts().len(), second.posts().len()], [1, 1]);
}

#[tokio::test]
async fn a_report_that_is_invalid_or_of_another_buy_is_refused() {
    let (store, desk, inbox) = scene().await;
    desk.buy_as("ann", V3_2, now(reporting(&inbox))).await;
    for report in [
        report("buy-2", 1),
        model(json!({"media_buy_deliveries": []})),
    ] {
        let outcome = desk
            .ledger
            .report_delivery(Some("ann"), "buy-1", &report)
            .await;
        assert_eq!(outcome.unwrap_err().code(), "VALIDATION_ERROR");
    }
    assert!(pending(&store).await.is_empty());
}

#[tokio::test]
async fn a_buy_is_not_acknowledged_without_its_reporting_webhook() {
    use crate::idempotency::rig::{Fate, Shaky};

    let (store, inbox) = (Shaky::default(), Inbox::new().await);
    let desk = Desk::new(store.clone(), local());
    store.will(&[Fate::Works, Fate::Fails, Fate::Fails]);
    let reply = desk.buy_as("ann", V3_2, now(reporting(&inbox))).await;
    assert_eq!(reply["adcp_error"]["details"]["outcome_unknown"], true);
    assert_eq!(store.rows_of("claims").await.len(), 1);
}
