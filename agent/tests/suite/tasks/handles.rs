//! A buyer that waits on a task after both sides have restarted.

use std::time::Duration;

use adcp::v3_2::{CreateMediaBuyRequest, CreateMediaBuyResponse, TaskStatus};
use adcp_agent::TaskHandle;

use super::*;
use crate::support::{builder, client};

#[tokio::test]
async fn a_new_client_waits_on_a_handle_that_holds_no_secret() {
    everywhere(async |rig| {
        let seller = rig.handlers.seller().releases([rig.release]).ledger(rig.ledger.clone());
        let rig = rig.at(seller.build().unwrap()).await;
        let authentication = json!({"schemes": ["Bearer"], "credentials": "secret".repeat(6)});
        let hook = json!({"url": "https://buyer.example/secret", "operation_id": "op", "authentication": authentication});
        let request: CreateMediaBuyRequest = model(order(json!({"push_notification_config": hook})));
        submit_next(&rig);
        let first = client(rig.transport, &rig.origin);
        let saved = json!(first.task_handle(&first.call(&request).await).unwrap());
        assert!(!saved.to_string().contains("secret") && !saved.to_string().contains("5b1f0c1e"));

        let handle: TaskHandle = serde_json::from_value(saved).unwrap();
        assert_eq!([handle.seller(), handle.tool(), handle.version()], [&*rig.origin, BUY, rig.release.name()]);
        assert_eq!(json!(handle.account()), order(json!({}))["account"]);
        assert!(handle.operation_id() == Some("op") || rig.release == V3_0);
        let replica = rig.replica(|it| it).await;
        let task = replica.ledger.task(Some("ann"), handle.task_id().unwrap()).await;
        task.unwrap().unwrap().complete(&data(confirmation())).await.unwrap();

        let second = builder(rig.transport, &rig.origin).poll_interval(Duration::from_millis(1));
        let second = second.build().unwrap();
        let result = second.wait(second.resume::<CreateMediaBuyResponse>(&handle).unwrap(), MINUTE).await;
        assert_eq!(result.status, TaskStatus::Completed, "{result:?}");
        assert!(second.task_handle(&result).is_none());
        assert_eq!(value(&result.into_data().unwrap())["media_buy_status"], "active");
        let stranger = client(rig.transport, &replica.origin).resume::<CreateMediaBuyResponse>(&handle);
        assert_eq!(stranger.unwrap_err().code(), "CONFIGURATION_ERROR");
    })
    .await;
}

#[test]
fn a_handle_of_the_first_format_is_read_and_a_later_one_refused() {
    let json = r#"{"origin":"https://seller.example","seller":"00","task_id":"t","a2a_task_id":null,"account":{"account_id":"a"},"operation_id":"op","call":{"application":"3.2","tool":"create_media_buy","version":"3.1","request":{},"sent":{},"report":{"wire_version":"3.1","losses":[],"creative_dialect":null,"migrations":[]},"response_validation":"tolerant","keeps_partial_results":false,"seller_lacks_3_1":false,"buyer_selects_timezone":false,"timeout":null,"records":null,"offers":[]}}"#;
    let read =
        |format: u64| serde_json::from_value::<TaskHandle>(json!({"format": format, "json": json}));
    assert_eq!(read(1).unwrap().task_id(), Some("t"));
    assert!(read(2).unwrap_err().to_string().contains("format 2"));
}
