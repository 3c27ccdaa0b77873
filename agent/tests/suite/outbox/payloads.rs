//! What a task's webhooks say, and how they prove their sender.

use std::time::SystemTime;

use adcp::Subject;
use adcp::v3_2::GetProductsRequest;
use adcp_agent::AdcpError;
use adcp_agent::formats::Formats;
use adcp_agent::signing::{Jwks, LegacyScheme, Message, Profile, Signature};
use adcp_agent::store::{Key, Row};
use http::Method;

use super::*;
use crate::support::dispatch;

#[track_caller]
fn assert_valid(release: Release, body: &Value) {
    let subject = Subject::schema("core/mcp-webhook-payload.json");
    assert_eq!(
        release.validate(subject, body.to_string()).unwrap(),
        [],
        "{body}"
    );
}

#[tokio::test]
async fn each_change_of_status_is_sent_in_the_release_of_the_call() {
    for release in RELEASES.iter() {
        let (store, desk, inbox) = scene().await;
        let config = with(inbox.config(), json!({"token": TOKEN}));
        let members = json!({"push_notification_config": config, "context": {"trace": 7}});
        let task = desk.start_as("ann", release, members).await;
        assert!(pending(&store).await.is_empty());
        task.progress(&progress()).await.unwrap();
        task.progress(&progress()).await.unwrap();
        let question: Json = model(json!({"reason": "APPROVAL_REQUIRED"}));
        task.require_input(&question).await.unwrap();
        task.complete(&bought()).await.unwrap();
        assert!(!task.cancel().await.unwrap());
        desk.deliver().await;

        assert_eq!(
            inbox.statuses(),
            json!(["working", "input-required", "completed"])
        );
        let bodies = inbox.bodies();
        for body in &bodies {
            assert_valid(release, body);
            let echoed = ["operation_id", "token", "task_id", "task_type"].map(|name| &body[name]);
            assert_eq!(echoed, ["op-1", TOKEN, task.id(), "create_media_buy"]);
            assert_eq!(body["context"], json!({"trace": 7}));
        }
        assert_ne!(bodies[0]["idempotency_key"], bodies[1]["idempotency_key"]);
        let result = &bodies[2]["result"];
        let status = if release == V3_0 {
            "status"
        } else {
            "media_buy_status"
        };
        assert_eq!(
            (&result[status], &result["context"]["trace"]),
            (&json!("active"), &json!(7))
        );
        assert!(pending(&store).await.is_empty());
    }
}

#[tokio::test]
async fn a_result_keeps_a_context_of_its_own() {
    for release in RELEASES.iter() {
        let (_, desk, inbox) = scene().await;
        let members = json!({"push_notification_config": inbox.config(), "context": {"trace": 7}});
        let task = desk.start_as("ann", release, members).await;
        let result = with(value(&bought()), json!({"context": {"trace": 8}}));
        let result: CreateMediaBuyResponse = model(result);
        task.complete(&result).await.unwrap();
        desk.deliver().await;
        let body = &inbox.bodies()[0];
        assert_eq!(
            [&body["context"], &body["result"]["context"]],
            [&json!({"trace": 7}), &json!({"trace": 8})]
        );
    }
}

#[tokio::test]
async fn a_task_that_ends_badly_says_why() {
    for release in RELEASES.iter() {
        let (_, desk, inbox) = scene().await;
        let error = || AdcpError::new("BUDGET_TOO_LOW", "too low");
        for ending in ["failed", "rejected", "canceled"] {
            let task = desk.start(release, inbox.config()).await;
            match ending {
                "failed" => task.fail(error()).await.unwrap(),
                "rejected" => task.reject(error()).await.unwrap(),
                _ => task.cancel().await.unwrap(),
            };
            desk.deliver().await;
        }
        assert_eq!(desk.ledger.dead_webhooks(None, 9).await.unwrap(), []);
        assert_eq!(inbox.statuses(), json!(["failed", "rejected", "canceled"]));
        for body in &inbox.bodies()[..2] {
            assert_valid(release, body);
            assert_eq!(body["result"]["errors"][0]["code"], "BUDGET_TOO_LOW");
        }
    }
}

#[tokio::test]
async fn a_final_answer_has_no_webhook() {
    let (store, desk, inbox) = scene().await;
    let members = json!({"push_notification_config": inbox.config(), "po_number": "now"});
    assert_eq!(
        desk.buy_as("ann", V3_2, members).await["media_buy_id"],
        "buy-1"
    );
    assert!(pending(&store).await.is_empty());
}

#[tokio::test]
async fn an_older_buyer_need_not_give_an_operation_id() {
    for release in [V3_0, V3_1] {
        let (_, desk, inbox) = scene().await;
        let task = desk.start(release, json!({"url": inbox.url})).await;
        task.complete(&bought()).await.unwrap();
        desk.deliver().await;
        let expected = (release == V3_1).then(|| json!(task.id()));
        assert_eq!(inbox.bodies()[0].get("operation_id"), expected.as_ref());
    }
}

#[tokio::test]
async fn formats_are_named_as_the_buyer_knows_them() {
    let id = json!({"agent_url": "https://formats.trails.example/", "id": "box"});
    let known: Json = model(id.clone());
    let formats = Formats::new().resolver(move |_| vec![known.clone()]);
    let desk = Desk::of(bare_seller().formats(formats), MemoryStore::new(), local());
    let inbox = Inbox::new().await;
    let option = json!({"scope": "product", "format_option_id": "mrec"});
    let package =
        json!({"package_id": "p1", "product_id": "guides", "format_option_refs": [option]});
    let result: Json = model(with(confirmation(), json!({"packages": [package]})));
    let task = desk.start(V3_0, inbox.config()).await;
    task.complete(&result).await.unwrap();
    desk.deliver().await;
    assert_eq!(
        inbox.bodies()[0]["result"]["packages"][0]["format_ids"],
        json!([id])
    );
}

#[tokio::test]
async fn an_event_that_its_release_cannot_carry_is_kept_until_it_can() {
    let (store, inbox) = (Arc::new(MemoryStore::new()), Inbox::new().await);
    let seller = bare_seller()
        .handle(async |_: GetProductsRequest, context: Context| context.start_task()?.submitted());
    let desk = Desk::of(seller, store.clone(), local());
    // 3.0 has no webhook for this tool.
    let request = json!({"buying_mode": "brief", "brief": "boots", "push_notification_config": inbox.config()});
    let answer = dispatch(&desk.seller, Transport::Mcp, "get_products", request).await;
    let task = desk.ledger.open_tasks(None, 1).await.unwrap().pop();
    let task = task.unwrap_or_else(|| panic!("{answer}"));
    assert!(task.cancel().await.unwrap());
    let dead = desk.ledger.dead_webhooks(None, 9).await.unwrap();
    assert!(dead[0].is_unconvertible && dead[0].subject == task.id());
    let refusal = desk.ledger.retry_webhook(&dead[0].id).await.unwrap_err();
    assert_eq!(refusal.code(), "VERSION_UNSUPPORTED");

    // Another release stands in for a library that has learnt to convert it.
    let first = Key::new("outbox_dead", "all", "");
    let (key, row) = store.page(&first, 1).await.unwrap().remove(0);
    let mended = Row::new(row.value.replace(r#"\"3.0\""#, r#"\"3.2\""#));
    let change = Change::new(key, Some(row.value), Some(mended));
    assert!(store.commit(&[change]).await.unwrap());
    assert!(desk.ledger.retry_webhook(&dead[0].id).await.unwrap());
    desk.deliver().await;
    assert_eq!(inbox.bodies()[0]["idempotency_key"], dead[0].id);
}

#[tokio::test]
async fn a_webhook_is_signed_in_one_way_alone() {
    for scheme in [None, Some("Bearer"), Some("HMAC-SHA256")] {
        let (key, inbox) = (key(), Inbox::new().await);
        let desk = Desk::new(MemoryStore::new(), local().key(key.clone()));
        let mut config = inbox.config();
        if let Some(scheme) = scheme {
            config["authentication"] = json!({"schemes": [scheme], "credentials": SECRET});
        }
        desk.start(V3_2, config).await.cancel().await.unwrap();
        desk.deliver().await;
        let ((headers, body), now) = (&inbox.posts()[0], SystemTime::now());
        let message = Message::new(&Method::POST, &inbox.url, headers, body.as_bytes());
        assert_eq!(message.is_signed(), scheme.is_none());
        match scheme {
            Some(scheme) => LegacyScheme::new(scheme, SECRET)
                .unwrap()
                .verify(message, now),
            None => (Signature::parse(Profile::Webhook, message, now).unwrap())
                .verify(&Jwks::of([&key])),
        }
        .unwrap();
    }
}
