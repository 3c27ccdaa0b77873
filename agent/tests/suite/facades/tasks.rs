//! Polls and webhooks of the tasks that a facade starts.

use adcp::v3_2::McpWebhookPayload;
use adcp::{V3_0, V3_2};
use adcp_agent::TaskOrigin;

use super::desk::{commitment, controlled, product, proposal, proposed};
use super::*;
use crate::support::model;

fn submitted() -> Value {
    json!({"status": "submitted", "task_id": "t1"})
}

pub fn task(tool: &str, status: &str) -> Value {
    json!({
        "task_id": "t1", "task_type": tool, "status": status, "protocol": "media-buy",
        "created_at": START, "updated_at": START,
    })
}

fn bought() -> Value {
    let reference = json!({"scope": "product", "format_option_id": "box"});
    commitment(&json!([{"product_id": "p1", "budget": 100, "format_option_refs": [reference]}]))
}

pub fn notification(tool: &str, result: Value) -> McpWebhookPayload {
    model(json!({
        "idempotency_key": KEY, "operation_id": "op", "task_id": "t1", "task_type": tool,
        "status": "completed", "timestamp": START, "result": result,
    }))
}

impl Visit {
    async fn submit(&self, [old, new]: [&'static str; 2], request: Value) {
        self.desk.says(new, submitted());
        let response = self.ok(old, request).await;
        assert_eq!(
            [&response["status"], &response["task_id"]],
            ["submitted", "t1"]
        );
    }

    pub async fn poll(&self, task: Value) -> Value {
        self.desk.says("get_task_status", task);
        self.ok(
            "get_task_status",
            json!({"task_id": "t1", "include_result": true}),
        )
        .await
    }

    /// By way of the origin's stored form.
    async fn webhook(&self, tool: &str, result: Value) -> Result<Value, AdcpError> {
        let origin = serde_json::to_value(self.desk.context(tool).task_origin()).unwrap();
        let origin: TaskOrigin = serde_json::from_value(origin).unwrap();
        let body = self
            .seller
            .encode_webhook(&notification(tool, result), &origin)
            .await?;
        Ok(serde_json::from_str(&body.value).unwrap())
    }
}

#[tokio::test]
async fn a_buys_polls_and_webhooks_are_of_the_old_tool() {
    everywhere(async |visit| {
        let hook = json!({"url": "https://buyer.example/hook", "authentication": {"schemes": ["Bearer"], "credentials": "x".repeat(32)}});
        let request = with(create(json!({})), json!({"push_notification_config": hook}));
        visit.submit(["create_media_buy", "buy_products"], request).await;
        assert_eq!(visit.desk.heard("buy_products")["push_notification_config"], hook);

        let visit = visit.at_replica().await;
        let history = json!({"history": [{"timestamp": START, "type": "request", "data": {}}]});
        let waiting = visit.poll(with(task("buy_products", "working"), history)).await;
        assert_eq!((&waiting["task_type"], waiting.get("history")), (&json!("create_media_buy"), None));
        let polled = visit.poll(with(task("buy_products", "completed"), json!({"result": bought()}))).await;
        let pushed = visit.webhook("buy_products", bought()).await.unwrap();
        for task in [polled, pushed] {
            let result = &task["result"];
            assert_eq!(task["task_type"], "create_media_buy");
            let problems = (visit.release).validate(Subject::response("create_media_buy"), result.to_string());
            assert_eq!(problems.unwrap(), []);
            assert_eq!(visit.buy_status(result), "active");
            assert_eq!(each(&result["packages"], "package_id"), json!(["pkg-0"]));
            if visit.release == V3_0 {
                assert_eq!(result["packages"][0]["format_ids"], json!([legacy_id("box-id")]));
            }
        }
    })
    .await;
}

#[tokio::test]
async fn an_updates_task_is_of_the_old_tool() {
    everywhere(async |visit| {
        (visit.submit(
            ["update_media_buy", "control_media_buy"],
            update(json!({"paused": true})),
        ))
        .await;
        let polled = visit
            .poll(with(
                task("control_media_buy", "completed"),
                json!({"result": controlled(8)}),
            ))
            .await;
        for task in [
            polled,
            visit
                .webhook("control_media_buy", controlled(8))
                .await
                .unwrap(),
        ] {
            assert_eq!(task["task_type"], "update_media_buy");
            assert_eq!(visit.buy_status(&task["result"]), "paused");
            assert_eq!(task["result"].get("affected_package_ids"), None);
        }
    })
    .await;
}

#[tokio::test]
async fn a_proposal_that_comes_late_can_be_bought() {
    let result = |id| proposed([proposal(id, "draft")], &[product("p1"), product("p2")]);
    everywhere(async |visit| {
        (visit.submit(["get_products", "request_proposals"], brief(json!({})))).await;
        let polled = visit
            .poll(with(
                task("request_proposals", "completed"),
                json!({"result": result("polled")}),
            ))
            .await;
        assert_eq!(polled["task_type"], "get_products");
        assert_eq!(
            each(&polled["result"]["proposals"], "proposal_id"),
            json!(["polled"])
        );
        visit.ok("create_media_buy", accept("polled")).await;

        let pushed = visit.webhook("request_proposals", result("pushed")).await;
        if visit.release == V3_0 {
            // That release has no such task type.
            return assert_eq!(pushed.unwrap_err().code(), "VERSION_UNSUPPORTED");
        }
        assert_eq!(
            each(&pushed.unwrap()["result"]["products"], "product_id"),
            json!(["p1", "p2"])
        );
        let request = with(accept("pushed"), json!({"idempotency_key": KEY.repeat(2)}));
        visit.ok("create_media_buy", request).await;
    })
    .await;
}

#[tokio::test]
async fn a_tasks_failures_and_questions_are_in_the_old_terms() {
    everywhere(async |visit| {
        (visit.submit(["create_media_buy", "buy_products"], create(json!({})))).await;
        let error =
            json!({"code": "BUDGET_TOO_LOW", "message": "no", "field": "purchases[0].budget"});
        let members = json!({"error": error, "result": {"status": "failed", "errors": [error]}});
        let failed = visit
            .poll(with(task("buy_products", "failed"), members))
            .await;
        assert_eq!(failed["error"]["field"], "packages[0].budget");
        assert_eq!(failed["result"]["errors"][0]["field"], "packages[0].budget");

        for (reason, shown) in [
            ("APPROVAL_REQUIRED", json!("APPROVAL_REQUIRED")),
            ("MINE", Value::Null),
        ] {
            let question = json!({"status": "input-required", "reason": reason});
            let asked = visit
                .poll(with(
                    task("buy_products", "input-required"),
                    json!({"result": question}),
                ))
                .await;
            assert_eq!(asked["result"]["reason"], shown);
            visit.desk.says("buy_products", question);
            let asked = visit.call("create_media_buy", create(json!({}))).await;
            assert_eq!(
                (&asked["status"], &asked["reason"]),
                (&json!("input-required"), &shown)
            );
        }
    })
    .await;
}

#[tokio::test]
async fn a_task_of_the_new_tool_keeps_its_own_shape() {
    for transport in TRANSPORTS {
        let desk = Desk::default();
        let visit = Visit::new(V3_2, transport, &desk, desk.seller()).await;
        (visit
            .as_stranger()
            .submit(["create_media_buy", "buy_products"], create(json!({}))))
        .await;
        let request = desk.requests("buy_products").remove(0);
        visit.submit(["buy_products"; 2], request).await;
        assert_eq!(desk.context("buy_products").old_tool(), None);
        let polled = visit
            .poll(with(
                task("buy_products", "completed"),
                json!({"result": bought()}),
            ))
            .await;
        for task in [
            polled,
            visit.webhook("buy_products", bought()).await.unwrap(),
        ] {
            assert_eq!(task["task_type"], "buy_products");
            assert_eq!(
                task["result"]["purchase_bindings"],
                bought()["purchase_bindings"]
            );
        }
    }
}

#[tokio::test]
async fn a_webhook_must_be_about_its_origins_tool() {
    everywhere(async |visit| {
        (visit.submit(["create_media_buy", "buy_products"], create(json!({})))).await;
        let origin = visit.desk.context("buy_products").task_origin();
        let other = notification("control_media_buy", controlled(8));
        let error = visit
            .seller
            .encode_webhook(&other, &origin)
            .await
            .unwrap_err();
        assert_eq!(
            (error.code(), error.field()),
            ("VALIDATION_ERROR", Some("/task_type"))
        );
    })
    .await;
}

#[tokio::test]
async fn tasks_are_listed_and_found_by_the_old_tool() {
    everywhere(async |visit| {
        if visit.release.tool("list_tasks").is_none() {
            return;
        }
        (visit.submit(["create_media_buy", "buy_products"], create(json!({})))).await;
        let row = |id| with(task("buy_products", "working"), json!({"task_id": id, "domain": "media-buy"}));
        let page = json!({
            "status": "completed", "tasks": [row("t1"), row("native")],
            "query_summary": {"total_matching": 2, "returned": 2}, "pagination": {"has_more": false},
        });
        visit.desk.says("list_tasks", page);
        let listed = visit.ok("list_tasks", json!({"filters": {"task_type": "create_media_buy"}})).await;
        let asked = json!({"task_types": ["create_media_buy", "buy_products", "accept_proposal"]});
        assert_eq!(visit.desk.heard("list_tasks")["filters"], asked);
        assert_eq!(each(&listed["tasks"], "task_type"), json!(["create_media_buy"]));
        assert_eq!(listed["query_summary"], json!({"returned": 1}));
    })
    .await;
}

#[tokio::test]
async fn a_task_that_cannot_be_stored_is_marked_as_started() {
    everywhere(async |visit| {
        visit.desk.store.refuse_writes(true);
        visit.desk.says("control_media_buy", submitted());
        let reply = visit
            .call(
                "update_media_buy",
                update(json!({"paused": true, "revision": 7})),
            )
            .await;
        assert_eq!(reply["adcp_error"]["details"]["handler_completed"], true);
    })
    .await;
}
