//! Facades at a seller that has a ledger.

use adcp::Json;
use adcp_agent::{Claim, Ledger, Settlement};

use super::desk::commitment;
use super::*;
use crate::idempotency::rig::{MINUTE, Shaky};
use crate::support::model;

fn bought() -> Json {
    let reference = json!({"scope": "product", "format_option_id": "box"});
    model(commitment(
        &json!([{"product_id": "p1", "budget": 100, "format_option_refs": [reference]}]),
    ))
}

async fn with_ledger(visit: &Visit, ledger: &Ledger) -> Visit {
    let seller = visit.desk.direct_seller().ledger(ledger.clone());
    Visit::new(visit.release, visit.transport, &visit.desk, seller).await
}

#[tokio::test]
async fn an_old_tool_is_claimed_once_and_reconciled_in_its_handlers_terms() {
    everywhere(async |visit| {
        let store = Shaky::default();
        let ledger = Ledger::builder(store.clone()).reconcile(async |claim: Claim| {
            assert_eq!(claim.tool, "buy_products");
            Ok(Settlement::Done(bought()))
        });
        let (ledger, request) = (ledger.build().unwrap(), create(json!({})));
        let visit = with_ledger(&visit, &ledger).await;
        (visit.desk).fails(
            "buy_products",
            AdcpError::new("CONFLICT", "Timed out").uncertain(),
        );
        visit.fails("create_media_buy", request.clone()).await;
        store.age(2 * MINUTE).await;
        let [claim] = &ledger.uncertain_claims(None, 9).await.unwrap()[..] else {
            panic!()
        };
        assert_eq!(claim.tool, "create_media_buy");
        assert_eq!(
            visit.desk.context("buy_products").claim_id(),
            Some(&*claim.id)
        );

        visit.desk.papers().products.clear();
        let recovered = visit.ok("create_media_buy", request.clone()).await;
        assert_eq!(recovered["packages"][0]["product_id"], "p1");
        assert_eq!(visit.ok("create_media_buy", request).await, recovered);
        assert_eq!(visit.desk.requests("buy_products").len(), 1);
    })
    .await;
}

#[tokio::test]
async fn a_task_polls_and_lists_as_the_old_tool() {
    everywhere(async |visit| {
        let ledger = Ledger::new(Shaky::default());
        let visit = with_ledger(&visit, &ledger).await;
        (visit.desk).says(
            "buy_products",
            json!({"status": "submitted", "task_id": "t1"}),
        );
        visit.ok("create_media_buy", create(json!({}))).await;
        let task = ledger.open_tasks(None, 9).await.unwrap().remove(0);
        assert_eq!(
            (task.tool(), task.complete(&bought()).await),
            ("buy_products", Ok(true))
        );

        let polled = visit
            .ok(
                "get_task_status",
                json!({"task_id": "t1", "include_result": true}),
            )
            .await;
        assert_eq!(polled["task_type"], "create_media_buy");
        assert_eq!(polled["result"]["packages"][0]["product_id"], "p1");
        let problems = (visit.release).validate(
            Subject::response("create_media_buy"),
            polled["result"].to_string(),
        );
        assert_eq!(problems.unwrap(), []);
        let listed = visit
            .ok(
                "list_tasks",
                json!({"filters": {"task_type": "create_media_buy"}}),
            )
            .await;
        assert_eq!(each(&listed["tasks"], "task_id"), json!(["t1"]));
    })
    .await;
}

#[tokio::test]
async fn a_store_that_fails_after_the_handler_leaves_the_call_to_a_retry() {
    everywhere(async |visit| {
        let submitted = || json!({"status": "submitted", "task_id": "t1"});
        let store = Shaky::default();
        let ledger = Ledger::builder(store.clone())
            .reconcile(move |_| std::future::ready(Ok(Settlement::Done(model(submitted())))));
        let visit = with_ledger(&visit, &ledger.build().unwrap()).await;
        let request = update(json!({"paused": true, "revision": 7}));
        visit.desk.store.refuse_writes(true);
        visit.desk.says("control_media_buy", submitted());
        let reply = visit.call("update_media_buy", request.clone()).await;
        assert_eq!(reply["adcp_error"]["recovery"], "transient", "{reply}");

        visit.desk.store.refuse_writes(false);
        store.age(2 * MINUTE).await;
        assert_eq!(visit.ok("update_media_buy", request).await["task_id"], "t1");
        assert_eq!(visit.desk.requests("control_media_buy").len(), 1);
    })
    .await;
}
