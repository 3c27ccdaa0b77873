//! What one attempt at a key leaves to the next.

use std::sync::atomic::{AtomicBool, Ordering};

use adcp::Json;
use adcp_agent::Context;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::*;

fn refusal() -> AdcpError {
    AdcpError::new("BUDGET_TOO_LOW", "More")
}

async fn submit(context: Context) -> Result<Value, AdcpError> {
    let task = context.start_task()?;
    task.save().await?;
    Ok(json!({"status": "submitted", "task_id": task.id()}))
}

async fn open_ids(rig: &Rig) -> Value {
    let open = rig.ledger.open_tasks(None, 9).await.unwrap();
    Value::from_iter(open.iter().map(|task| task.id()))
}

async fn not_done(rig: &Rig) -> Rig {
    (rig.replica(|it| it.reconcile(async |_| Ok(Settlement::NotDone)))).await
}

/// Starts a buy whose handler waits with a task, and answers with it when it is told to.
async fn stalled(rig: &Rig, saves: bool) -> (oneshot::Sender<()>, JoinHandle<Value>) {
    let ((started, has_started), (end, may_end)) = (oneshot::channel(), oneshot::channel::<()>());
    rig.handlers.next(move |context: Context| async move {
        let task = context.start_task()?;
        if saves {
            task.save().await?;
        }
        started.send(()).unwrap();
        may_end.await.unwrap();
        Ok(json!({"status": "submitted", "task_id": task.id()}))
    });
    let rig = rig.clone();
    let reply = tokio::spawn(async move { rig.buy().await });
    has_started.await.unwrap();
    (end, reply)
}

#[tokio::test]
async fn a_task_saved_early_ends_when_its_claim_was_not_done() {
    for (by_hook, saves) in [(true, true), (true, false), (false, true), (false, false)] {
        let rig = Rig::new().await;
        rig.handlers.next(move |context: Context| async move {
            let task = context.start_task()?;
            if saves {
                task.save().await?;
            } else {
                task.progress(&model::<Json>(json!({"percentage": 40})))
                    .await?;
            }
            Err(refusal().uncertain())
        });
        rig.buy().await;
        assert_ne!(open_ids(&rig).await, json!([]));
        rig.store.age(2 * MINUTE).await;
        if !by_hook {
            let id = rig.handlers.claim_ids().remove(0).unwrap();
            let operator = Ledger::new(rig.store.clone());
            assert_eq!(operator.settle(&id, Settlement::NotDone).await, Ok(true));
        }
        rig.handlers.next(submit);
        let reply = not_done(&rig).await.buy().await;
        assert_eq!(open_ids(&rig).await, json!([reply["task_id"]]));
    }
}

#[tokio::test]
async fn a_refusal_frees_the_key_only_if_its_task_is_known_not_to_have_completed() {
    for ending in ["completed", "unknown", "failed", "open"] {
        let rig = Rig::new().await;
        let store = rig.store.clone();
        rig.handlers.next(move |context: Context| async move {
            let task = context.start_task()?;
            task.save().await?;
            match ending {
                "completed" => assert!(task.complete(&model::<Json>(confirmation())).await?),
                "failed" => assert!(task.fail(refusal()).await?),
                "unknown" => store.will(&[Fate::Fails]),
                _ => {}
            }
            Err(refusal())
        });
        let (first, retry) = (rig.buy().await, rig.buy().await);
        let expected = match ending {
            "completed" | "unknown" => [rig.in_flight(); 2],
            _ => ["BUDGET_TOO_LOW", ""],
        };
        assert_eq!([code(&first), code(&retry)], expected, "{ending}");
    }
}

#[tokio::test]
async fn a_successors_refusal_frees_the_key_only_if_the_hook_still_finds_nothing() {
    for is_bought_late in [true, false] {
        let rig = Rig::new().await;
        rig.handlers.next_gives(Err(refusal().uncertain()));
        rig.buy().await;
        rig.store.age(2 * MINUTE).await;
        let was_asked = AtomicBool::new(false);
        let hook = move |_: adcp_agent::Claim| {
            let is_found = was_asked.swap(true, Ordering::SeqCst) && is_bought_late;
            std::future::ready(Ok(if is_found {
                Settlement::Done(model(confirmation()))
            } else {
                Settlement::NotDone
            }))
        };
        let replica = rig.replica(|it| it.reconcile(hook)).await;
        rig.handlers.next_gives(Err(refusal()));
        let (first, retry) = (replica.buy().await, replica.buy().await);
        let expected = if is_bought_late {
            (rig.in_flight(), ("buy-1", true))
        } else {
            ("BUDGET_TOO_LOW", ("buy-3", false))
        };
        assert_eq!((code(&first), bought(&retry)), expected);
    }
}

#[tokio::test]
async fn a_late_handler_answers_with_its_successors_task() {
    for saves in [true, false] {
        let rig = Rig::new().await;
        let (end, first) = stalled(&rig, saves).await;
        rig.store.age(2 * MINUTE).await;
        rig.handlers.next(submit);
        let second = not_done(&rig).await.buy().await;
        end.send(()).unwrap();
        assert_eq!(first.await.unwrap()["task_id"], second["task_id"]);
        assert_eq!(open_ids(&rig).await, json!([second["task_id"]]));
    }
}

#[tokio::test]
async fn a_withdrawn_task_does_not_become_the_answer() {
    let rig = Rig::new().await;
    let (end_first, first) = stalled(&rig, true).await;
    rig.store.age(2 * MINUTE).await;
    let (end_second, second) = stalled(&not_done(&rig).await, true).await;
    end_first.send(()).unwrap();
    assert_eq!(code(&first.await.unwrap()), rig.in_flight());
    end_second.send(()).unwrap();
    let second = second.await.unwrap();
    assert_eq!(open_ids(&rig).await, json!([second["task_id"]]));
}
