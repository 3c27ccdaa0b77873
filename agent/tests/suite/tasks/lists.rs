//! `list_tasks`, and the application's own list.

use super::*;

async fn list(rig: &Rig, request: Value) -> Value {
    let listed = rig.call("list_tasks", request).await;
    let subject = if rig.release == V3_0 {
        Subject::schema("core/tasks-list-response.json")
    } else {
        Subject::response("list_tasks")
    };
    assert_eq!(
        rig.release.validate(subject, listed.to_string()).unwrap(),
        [],
        "{listed}"
    );
    listed
}

fn ids(listed: &Value) -> Vec<String> {
    let rows = listed["tasks"].as_array().unwrap().iter();
    rows.map(|row| row["task_id"].as_str().unwrap().to_owned())
        .collect()
}

#[tokio::test]
async fn filters_narrow_a_list_and_a_release_sees_what_it_can_name() {
    everywhere(async |rig| {
        let spring = with(keyed(1), json!({"context": {"campaign": ["spring sale"]}}));
        let (open, ended) = (start(&rig, BUY, order(spring)).await, start(&rig, BUY, order(keyed(2))).await);
        ended.cancel().await.unwrap();
        start(&rig.speaking(V3_2), "get_products", search(json!({}))).await;
        let all = list(&rig, json!({})).await;
        let total = if rig.release == V3_0 { 2 } else { 3 };
        assert_eq!(ids(&all).len(), total);
        assert_eq!(all["query_summary"]["domain_breakdown"], json!({"media-buy": total}));
        assert_eq!(all["query_summary"]["total_matching"], total);
        let (past, future) = ("2001-01-01T00:00:00Z", "2999-01-01T00:00:00+02:00");
        for (filters, expected) in [
            (json!({"status": "canceled"}), Some(&ended)),
            (json!({"statuses": ["working", "submitted"], "task_type": BUY}), Some(&open)),
            (json!({"task_ids": [ended.id(), "none"], "has_webhook": false}), Some(&ended)),
            (json!({"context_contains": "spring", "created_after": past, "updated_before": future}), Some(&open)),
            (json!({"protocols": ["signals"]}), None),
            (json!({"has_webhook": true}), None),
            (json!({"created_before": past}), None),
            (json!({"updated_after": future}), None),
        ] {
            let listed = list(&rig, json!({"filters": filters})).await;
            assert_eq!(ids(&listed), Vec::from_iter(expected.map(Task::id)), "{filters}");
        }
        let by_status = list(&rig, json!({"sort": {"field": "status", "direction": "asc"}})).await;
        assert_eq!(ids(&by_status)[0], ended.id());
    })
    .await;
}

#[tokio::test]
async fn pages_give_each_task_once_and_in_order() {
    let rig = Rig::new().await;
    let mut tasks = Vec::new();
    for _ in 0..260 {
        tasks.push(start(&rig, "get_products", search(json!({}))).await);
    }
    tasks.sort_by_key(|task| (task.created_at(), task.id().to_owned()));
    let mut expected = Vec::from_iter(tasks.iter().map(Task::id));
    for direction in ["asc", "desc"] {
        let (mut seen, mut pagination) = (Vec::new(), json!({"max_results": 100}));
        for has_more in [true, true, false] {
            let page = list(
                &rig,
                json!({"sort": {"direction": direction}, "pagination": pagination}),
            )
            .await;
            assert_eq!(page["pagination"]["has_more"], has_more);
            pagination["cursor"] = page["pagination"]["cursor"].clone();
            seen.extend(ids(&page));
        }
        assert_eq!(seen, expected);
        expected.reverse();
    }
    expected.reverse();
    assert_eq!(ids(&list(&rig, json!({})).await), expected[..50]);
    let forged = rig
        .call("list_tasks", json!({"pagination": {"cursor": "x"}}))
        .await;
    assert_eq!(code(&forged), "INVALID_REQUEST");

    let first = rig.ledger.open_tasks(None, 258).await.unwrap();
    first[257].cancel().await.unwrap();
    let rest = rig
        .ledger
        .open_tasks(first.last(), usize::MAX)
        .await
        .unwrap();
    assert_eq!([first.len(), rest.len()], [258, 2]);
    assert!(first.iter().chain(&rest).is_sorted_by_key(Task::created_at));
}
