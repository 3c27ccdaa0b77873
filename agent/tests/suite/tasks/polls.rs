//! A task from its start to its end.

use adcp::v3_2::GetTaskStatusRequest;
use adcp_agent::Settlement;
use adcp_agent::store::{Change, Row, Store};

use super::*;

#[tokio::test]
async fn a_task_is_advanced_in_another_process_and_read_in_every_release() {
    everywhere(async |rig| {
        let started = start(&rig, BUY, order(json!({}))).await;
        assert_eq!(rig.store.operations()[..2], ["commit 1", "commit 3"]);
        let (id, worker) = (started.id(), rig.replica(|it| it).await);
        let task = worker.ledger.open_tasks(None, 9).await.unwrap().remove(0);
        assert_eq!(
            (task.id(), task.tool(), task.caller()),
            (id, BUY, Some("ann"))
        );
        assert_eq!(task.claim_id(), rig.handlers.claim_ids()[0].as_deref());
        assert_eq!(json!(task.account()), order(json!({}))["account"]);
        assert_eq!(poll(&rig, id).await["status"], "submitted");

        let progress = json!({"percentage": 40, "current_step": "review"});
        assert_eq!(task.progress(&data(progress.clone())).await, Ok(true));
        let polled = poll(&rig, id).await;
        assert_eq!(
            [&polled["status"], &polled["progress"]],
            [&json!("working"), &progress]
        );
        let question = data(json!({"reason": "APPROVAL_REQUIRED"}));
        assert_eq!(task.require_input(&question).await, Ok(true));
        let polled = poll(&rig, id).await;
        assert_eq!(
            [&polled["status"], &polled["result"]["reason"]],
            ["input-required", "APPROVAL_REQUIRED"]
        );
        assert_eq!(task.require_auth().await, Ok(true));
        let polled = poll(&rig, id).await;
        assert_eq!(
            (&polled["status"], polled.get("result")),
            (&json!("auth-required"), None)
        );

        assert_eq!(task.complete(&data(confirmation())).await, Ok(true));
        assert_eq!(started.cancel().await, Ok(false));
        assert!(rig.ledger.open_tasks(None, 9).await.unwrap().is_empty());
        assert_eq!(rig.store.rows_of("open_tasks").await, []);
        for release in RELEASES.iter() {
            let polled = poll(&rig.speaking(release), id).await;
            assert_eq!(
                [&polled["status"], &polled["protocol"]],
                ["completed", "media-buy"]
            );
            assert_eq!(
                polled["result"]["status"],
                if release == V3_0 {
                    "active"
                } else {
                    "completed"
                }
            );
            assert_eq!(polled["completed_at"], polled["updated_at"]);
        }
        for name in ["get_task_status", "tasks_get", "tasks/get"] {
            let polled = rig
                .call(name, json!({"task_id": id, "context": {"n": 1}}))
                .await;
            assert_eq!(
                (&polled["context"], polled.get("result")),
                (&json!({"n": 1}), None)
            );
            assert_eq!(polled["status"], "completed");
        }
        let replay = rig.buy().await;
        assert_eq!([&replay["status"], &replay["task_id"]], ["submitted", id]);
    })
    .await;
}

#[tokio::test]
async fn a_task_that_ends_badly_says_why() {
    everywhere(async |rig| {
        let error = || AdcpError::new("BUDGET_TOO_LOW", "More").with_field("/packages/0/budget");
        for (number, status) in ["failed", "failed", "rejected"].into_iter().enumerate() {
            let task = start(&rig, BUY, order(keyed(number))).await;
            let ended = match number {
                0 => task.fail(error()).await,
                1 => {
                    task.complete(&data(json!({"status": "failed", "errors": [error()]})))
                        .await
                }
                _ => task.reject(error()).await,
            };
            assert_eq!(
                (ended, task.complete(&data(confirmation())).await),
                (Ok(true), Ok(false))
            );
            let polled = poll(&rig, task.id()).await;
            assert_eq!(
                [&polled["status"], &polled["error"]["field"]],
                [status, "packages[0].budget"]
            );
            assert_eq!(polled["error"], polled["result"]["errors"][0]);
        }
    })
    .await;
}

#[tokio::test]
async fn a_result_that_is_invalid_or_open_leaves_the_task_open() {
    let rig = Rig::new().await;
    let task = start(&rig, BUY, order(json!({}))).await;
    for result in [
        json!({"media_buy_id": 7}),
        json!({"status": "submitted", "task_id": "t"}),
    ] {
        assert_eq!(
            task.complete(&data(result)).await.unwrap_err().code(),
            "VALIDATION_ERROR"
        );
    }
    let unbound = Ledger::new(rig.store.clone())
        .open_tasks(None, 1)
        .await
        .unwrap();
    assert_eq!(
        unbound[0].cancel().await.unwrap_err().code(),
        "CONFIGURATION_ERROR"
    );
    assert_eq!(poll(&rig, task.id()).await["status"], "submitted");
}

#[tokio::test]
async fn a_result_that_a_release_cannot_carry_fails_only_the_poll_that_wants_it() {
    let rig = Rig::new().await;
    let task = start(&rig, "get_products", search(json!({}))).await;
    let rejection = data(json!({"status": "rejected", "reason": "Not for us"}));
    assert_eq!(task.complete(&rejection).await, Ok(true));
    assert_eq!(
        poll(&rig, task.id()).await["result"]["reason"],
        "Not for us"
    );
    assert_eq!(poll(&rig, task.id()).await["status"], "rejected");

    let task = start(&rig, "get_products", search(json!({}))).await;
    let unchanged = data(json!({"unchanged": true, "wholesale_feed_version": "1"}));
    assert_eq!(task.complete(&unchanged).await, Ok(true));
    for (is_wanted, outcome) in [(true, "VERSION_UNSUPPORTED"), (false, "")] {
        let question = json!({"task_id": task.id(), "include_result": is_wanted});
        let polled = rig.speaking(V3_0).call("get_task_status", question).await;
        assert_eq!(code(&polled), outcome, "{polled}");
    }
}

#[tokio::test]
async fn another_callers_or_accounts_task_is_as_an_unknown_one() {
    everywhere(async |rig| {
        let task = start(&rig, BUY, order(json!({}))).await;
        let unknown = rig.call("tasks_get", json!({"task_id": "none"})).await;
        assert_eq!(code(&unknown), "REFERENCE_NOT_FOUND");
        let elsewhere = json!({"account": {"account_id": "other"}});
        for (buyer, scope) in [(rig.by("bob"), json!({})), (rig.clone(), elsewhere)] {
            let question = with(scope.clone(), json!({"task_id": task.id()}));
            assert_eq!(buyer.call("tasks_get", question).await, unknown);
            assert_eq!(buyer.call("tasks_list", scope).await["tasks"], json!([]));
        }
        let own = json!({"task_id": task.id(), "account": order(json!({}))["account"]});
        assert_eq!(rig.call("tasks_get", own).await["status"], "submitted");
    })
    .await;
}

#[tokio::test]
async fn of_two_racing_ends_one_stands_and_is_kept_for_a_month() {
    let rig = Rig::new().await;
    let (task, open) = (
        start(&rig, BUY, order(keyed(1))).await,
        start(&rig, BUY, order(keyed(2))).await,
    );
    let result = data(confirmation());
    let (completed, canceled) = tokio::join!(task.complete(&result), task.cancel());
    assert_ne!(completed, canceled);
    rig.store.age(29 * DAY).await;
    let status = if completed.unwrap() {
        "completed"
    } else {
        "canceled"
    };
    assert_eq!(poll(&rig, task.id()).await["status"], status);
    rig.store.age(2 * DAY).await;
    assert!(
        rig.ledger
            .task(Some("ann"), task.id())
            .await
            .unwrap()
            .is_none()
    );
    assert_eq!(poll(&rig, open.id()).await["status"], "submitted");
}

#[tokio::test]
async fn work_may_end_before_its_handler_answers() {
    let rig = Rig::new().await;
    rig.handlers.next(async |context| {
        let task = context.start_task()?;
        assert!(task.complete(&data(confirmation())).await?);
        Ok(value(&task.submitted::<Json>()?))
    });
    let id = rig.buy().await["task_id"].take();
    assert_eq!(
        poll(&rig, id.as_str().unwrap()).await["status"],
        "completed"
    );
    assert_eq!(rig.buy().await["task_id"], id);
}

#[tokio::test]
async fn a_task_that_its_handler_drops_does_not_stay_open() {
    for is_saved in [false, true] {
        let (rig, (keep, kept)) = (Rig::new().await, tokio::sync::oneshot::channel());
        rig.handlers.next(async move |context| {
            let task = context.start_task()?;
            if is_saved {
                task.save().await?;
                assert_eq!(
                    context.ledger().unwrap().open_tasks(None, 9).await?.len(),
                    1
                );
            }
            keep.send(task).unwrap();
            Err(AdcpError::new("BUDGET_TOO_LOW", "More"))
        });
        assert_eq!(code(&rig.buy().await), "BUDGET_TOO_LOW");
        assert_eq!(kept.await.unwrap().require_auth().await, Ok(false));
        assert!(rig.ledger.open_tasks(None, 9).await.unwrap().is_empty());
    }
}

#[tokio::test]
async fn a_task_that_was_not_stored_is_not_acknowledged_until_it_is() {
    let rig = Rig::new().await;
    submit_next(&rig);
    rig.store.will(&[Fate::Works, Fate::Fails, Fate::Fails]);
    let reply = rig.buy().await;
    assert_eq!(
        (code(&reply), reply.get("task_id")),
        ("SERVICE_UNAVAILABLE", None)
    );
    assert_eq!(rig.store.rows_of("tasks").await, []);
    rig.store.age(2 * MINUTE).await;
    let hook = async |_| {
        Ok(Settlement::Done(data(
            json!({"status": "submitted", "task_id": "t"}),
        )))
    };
    assert_eq!(
        rig.replica(|it| it.reconcile(hook)).await.buy().await["task_id"],
        "t"
    );
    assert_eq!(
        (&poll(&rig, "t").await["status"], rig.runs()),
        (&json!("submitted"), 1)
    );
}

#[tokio::test]
async fn a_handler_of_the_applications_wins_and_keeps_its_own_tasks() {
    let rig = Rig::new().await;
    let seller = (rig.handlers.seller().ledger(rig.ledger.clone()))
        .handle(async |_: GetTaskStatusRequest, _| Err(AdcpError::new("INVALID_STATE", "Mine")));
    let rig = rig.at(seller.build().unwrap()).await;
    rig.handlers
        .next_gives(Ok(json!({"status": "submitted", "task_id": "own"})));
    rig.buy().await;
    assert_eq!(
        code(&rig.call("tasks/get", json!({"task_id": "own"})).await),
        "INVALID_STATE"
    );
    assert_eq!(rig.store.rows_of("tasks").await, []);
}

#[tokio::test]
async fn a_task_of_the_first_format_is_read() {
    let rig = Rig::new().await;
    rig.handlers
        .next_gives(Ok(json!({"status": "submitted", "task_id": "t"})));
    rig.buy().await;
    rig.ledger
        .task(Some("ann"), "t")
        .await
        .unwrap()
        .unwrap()
        .progress(&data(json!({})))
        .await
        .unwrap();
    let task = r#"{"id":"t","caller":"ann","account":{"account_id":"a"},"tool":"create_media_buy","protocol":"media-buy","handler":"create_media_buy","shape":null,"release":"3.1","claim_id":null,"context":{"n":1},"webhook":null,"status":"working","sequence":1,"created_at":1000,"updated_at":2500,"message":"Soon","progress":{"percentage":5},"error":null}"#;
    for (table, record) in [
        ("tasks", task),
        (
            "task_results",
            r#"{"release":"3.2","json":{"percentage":5}}"#,
        ),
    ] {
        let (key, row) = rig.store.rows_of(table).await.remove(0);
        let first = Row::new(format!(r#"{{"version":1,"record":{record}}}"#));
        rig.store
            .rows
            .commit(&[Change::new(key, Some(row.value), Some(first))])
            .await
            .unwrap();
    }
    let polled = poll(&rig.speaking(V3_2), "t").await;
    assert_eq!(
        [&polled["message"], &polled["updated_at"]],
        ["Soon", "1970-01-01T00:00:02.500Z"]
    );
    assert_eq!(polled["result"], polled["progress"]);
    let (_, entry) = rig.store.rows_of("open_tasks").await.remove(0);
    let (key, _) = rig.store.rows_of("tasks").await.remove(0);
    // An entry is removed by its text, so that text must never change.
    let text = format!(
        r#"{{"version":1,"record":{{"partition":"{}","name":"{}"}}}}"#,
        key.partition, key.name
    );
    assert_eq!(entry.value, text);
}
