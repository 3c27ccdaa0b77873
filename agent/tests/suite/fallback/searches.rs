//! `list_products` by product id, as a walk through the feed.

use super::*;

const LIST: &str = "list_products";

fn search(ids: &[&str]) -> Value {
    json!({"idempotency_key": KEY, "max_results": 2, "criteria": {"product_ids": ids}})
}

fn more(cursor: &str) -> Value {
    json!({"pagination": {"has_more": true, "cursor": cursor}})
}

fn found(result: &Outcome) -> Vec<String> {
    let products = data(result)["products"].as_array().unwrap().clone();
    (products
        .iter()
        .map(|it| it["product_id"].as_str().unwrap().to_owned()))
    .collect()
}

#[tokio::test]
async fn it_stops_once_all_are_found_and_gives_one_page() {
    for stage in Stage::each(ALL).await {
        stage.page(json!([product("a"), product("b")]), more("2"));
        stage.page(json!([product("b"), product("c")]), more("3"));
        let result = stage.call(LIST, search(&["c", "b"])).await;
        assert_eq!(found(&result), ["b", "c"]);
        let data = data(&result);
        assert_eq!(
            [
                data.get("next_cursor"),
                data.get("pagination"),
                data.get("incomplete")
            ],
            [None; 3]
        );
        assert_eq!(result.metadata.idempotency_key.as_deref(), Some(KEY));

        let sent = stage.sent(GET_PRODUCTS);
        assert_eq!(sent[0]["pagination"], json!({"max_results": 2}));
        assert_eq!(
            sent[1..],
            [json!({"buying_mode": "wholesale", "pagination": {"max_results": 2, "cursor": "2"}})]
        );
    }
}

#[tokio::test]
async fn a_missing_product_is_doubted_only_if_a_part_of_the_feed_was_unseen() {
    for stage in Stage::each(ALL).await {
        stage.page(json!([product("a")]), more("2"));
        stage.page(
            json!([product("b")]),
            json!({"pagination": {"has_more": false}}),
        );
        let result = stage.call(LIST, search(&["a", "z"])).await;
        assert_eq!(
            (found(&result), incomplete(&result).len()),
            (vec!["a".into()], 0)
        );

        for (ids, marks) in [(&["a", "z"][..], 1), (&["a"], 0)] {
            stage.page(
                json!([product("a")]),
                json!({"pagination": {"has_more": true}}),
            );
            assert_eq!(
                incomplete(&stage.call(LIST, search(ids)).await).len(),
                marks
            );
        }

        let slow = json!({"incomplete": [{"scope": "pricing", "description": "Slow"}]});
        stage.page(json!([]), with(more("2"), slow.clone()));
        stage.page(json!([]), with(more("3"), slow));
        stage.page(json!([product("a")]), json!({}));
        assert_eq!(
            incomplete(&stage.call(LIST, search(&["a"])).await),
            ["pricing"]
        );
    }
}

#[tokio::test]
async fn a_feed_that_changes_on_the_way_fails_the_walk() {
    for stage in Stage::each(VERSIONED).await {
        let second = page(stage.release, json!([product("b")]));
        for changed in [
            with(second.clone(), json!({"wholesale_feed_version": "feed-2"})),
            with(second.clone(), json!({"pricing_version": "prices-2"})),
            without(second.clone(), &["wholesale_feed_version"]),
        ] {
            stage.page(json!([product("a")]), more("2"));
            stage.reply(GET_PRODUCTS, changed);
            let result = stage.call(LIST, search(&["a", "b"])).await;
            assert_eq!((error(&result).code(), &result.data), ("CONFLICT", &None));
        }
    }
}

#[tokio::test]
async fn an_error_on_a_later_page_gives_no_part_of_the_result() {
    for stage in Stage::each(ALL).await {
        stage.page(json!([product("a")]), more("2"));
        stage.queue(GET_PRODUCTS, Reply::Error("RATE_LIMITED"));
        let result = stage.call(LIST, search(&["a", "b"])).await;
        assert_eq!(
            (error(&result).code(), &result.data),
            ("RATE_LIMITED", &None)
        );
    }
}

#[tokio::test]
async fn a_page_that_is_a_task_does_not_lose_the_earlier_ones() {
    for mut stage in Stage::each(ALL).await {
        stage.page(json!([product("a")]), more("2"));
        stage.task(
            GET_PRODUCTS,
            with(page(stage.release, json!([product("b")])), more("3")),
        );
        stage.page(json!([product("c")]), json!({}));
        let pending = stage.call(LIST, search(&["a", "b", "c"])).await;
        assert!(pending.is_pending(), "{pending:?}");
        stage.restart();
        assert_eq!(
            found(&stage.wait(crate::support::reloaded(&pending)).await),
            ["a", "b", "c"]
        );
    }
}

#[tokio::test]
async fn it_fails_after_a_thousand_pages() {
    let stage = &Stage::each(&["3.1"]).await[0];
    (0..1001).for_each(|_| stage.page(json!([]), more("again")));
    let result = stage.call(LIST, search(&["a"])).await;
    assert_eq!(error(&result).field(), Some("/criteria/product_ids"));
    assert_eq!(stage.wire(GET_PRODUCTS).len(), 1000);
}

#[tokio::test]
async fn it_takes_no_cursor_and_no_condition() {
    for stage in Stage::each(ALL).await {
        let request = with(
            search(&["a"]),
            json!({"cursor": "2", "if_feed_version": "feed-1"}),
        );
        assert_eq!(
            faults(&stage.call(LIST, request).await),
            ["/cursor", "/if_feed_version"]
        );
        assert!(stage.has_sent_nothing());
    }
}
