//! The webhooks that a ledger sends for the tasks that a facade starts.

use adcp::Json;
use adcp_agent::store::MemoryStore;
use adcp_agent::{Ledger, WebhookWorker, Webhooks};

use super::desk::commitment;
use super::*;
use crate::outbox::{Inbox, SECRET};
use crate::support::model;

#[tokio::test]
async fn a_webhook_is_about_the_tool_that_the_buyer_called() {
    for release in RELEASES.iter() {
        for transport in TRANSPORTS {
            let ledger =
                Ledger::builder(MemoryStore::new()).webhooks(Webhooks::new().allow_loopback());
            let (ledger, desk, inbox) =
                (ledger.build().unwrap(), Desk::default(), Inbox::new().await);
            let seller = desk.direct_seller().ledger(ledger.clone());
            let visit = Visit::new(release, transport, &desk, seller).await;
            desk.says(
                "buy_products",
                json!({"status": "submitted", "task_id": "t1"}),
            );
            let secret = json!({"authentication": {"schemes": ["Bearer"], "credentials": SECRET}});
            let hook = json!({"push_notification_config": with(inbox.config(), secret)});
            visit
                .ok("create_media_buy", with(create(json!({})), hook))
                .await;

            let task = ledger.task(Some("ann"), "t1").await.unwrap().unwrap();
            let result: Json = model(commitment(&json!([{"product_id": "p1", "budget": 100}])));
            task.complete(&result).await.unwrap();
            WebhookWorker::new(&ledger)
                .unwrap()
                .run_until_idle()
                .await
                .unwrap();
            let body = &inbox.bodies()[0];
            assert_eq!(body["task_type"], "create_media_buy");
            let problems = release.validate(
                Subject::response("create_media_buy"),
                body["result"].to_string(),
            );
            assert_eq!(problems.unwrap(), []);
        }
    }
}
