//! The first version of each stored record, which every later release must find and read.

use adcp::V3_1;
use adcp_agent::TaskOrigin;
use adcp_agent::store::{Change, Key, Row, Store};

use super::desk::{commitment, proposal};
use super::tasks::{notification, task};
use super::*;

/// A table, a partition, a name and a value on each line.
const ROWS: &str = include_str!("first-format.tsv");
const CURSOR: &str = "36e54f0ecfb19b51662f4236061b95e5d2f5649f126ed165fe11ff28512a0323.1";
const HANDLERS_KEY: &str = "01f5cad7b9f10d4b8cfc6cf54a1b8e1c53b90ddd045001c7a164161a391a36a9";
const ORIGIN: &str = r#"{"release":"3.1","caller":"ann","shape":"{\"tool\":\"buy_products\",\"moves\":[[\"/purchases/0/format_option_refs\",\"/packages/0/format_ids\"]],\"search\":{\"scope\":{},\"criteria\":null,\"format_ids\":[],\"has_property_list\":false,\"has_catalog\":false,\"refined\":[],\"paging\":null}}"}"#;

#[tokio::test]
async fn the_first_format_is_read() {
    let desk = Desk::default();
    for line in ROWS.lines() {
        let [table, partition, name, value] = Vec::from_iter(line.split('\t'))[..] else {
            panic!("{line}");
        };
        let row = Change::new(
            Key::new(table, partition, name),
            None,
            Some(Row::new(value)),
        );
        assert!(desk.store.commit(&[row]).await.unwrap());
    }
    desk.papers().products.clear();
    let visit = Visit::new(V3_1, Transport::Mcp, &desk, desk.seller()).await;

    let page = visit
        .ok(
            "get_products",
            brief(json!({"pagination": {"cursor": CURSOR}})),
        )
        .await;
    assert_eq!(each(&page["products"], "product_id"), json!(["p2"]));

    let request = create(json!({"format_ids": [legacy_id("box-id")]}));
    visit.ok("create_media_buy", request).await;
    let sent = desk.requests("buy_products").remove(0);
    assert_eq!(
        [&sent["idempotency_key"], &sent["feed_version"]],
        [HANDLERS_KEY, "feed-1"]
    );
    assert_eq!(
        sent["purchases"][0]["format_option_refs"][0]["format_option_id"],
        "box"
    );

    let held = visit.ok("get_products", finalize("d1")).await;
    assert_eq!(each(&held["products"], "product_id"), json!(["p1", "p2"]));
    (visit.ok(
        "create_media_buy",
        with(accept("d1"), json!({"idempotency_key": KEY.repeat(2)})),
    ))
    .await;
    let digest = &proposal("d1", "draft")["terms_digest"];
    assert_eq!(
        &desk.heard("accept_proposal")["proposal_terms_digest"],
        digest
    );

    assert_eq!(
        visit.poll(task("buy_products", "working")).await["task_type"],
        "create_media_buy"
    );

    let origin: TaskOrigin = serde_json::from_str(ORIGIN).unwrap();
    let done = notification("buy_products", commitment(&sent["purchases"]));
    let body = visit
        .seller
        .encode_webhook(&done, &origin)
        .await
        .unwrap()
        .value;
    assert!(body.contains(r#""task_type":"create_media_buy""#), "{body}");
}
