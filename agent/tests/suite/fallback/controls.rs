//! `control_media_buy`, as an `update_media_buy`.

use adcp_agent::CallOptions;

use super::*;

const CONTROL: &str = "control_media_buy";

fn updated(release: &str, members: Value) -> Value {
    with(
        without(confirmation(release), &["confirmed_at", "packages"]),
        members,
    )
}

fn change(members: Value) -> Value {
    with(without(pause(), &["paused"]), members)
}

#[tokio::test]
async fn it_is_one_update_with_the_same_names_and_needs_no_consent() {
    for stage in Stage::each(ALL).await {
        stage.script().idempotency = json!({"supported": false});
        let members = json!({
            "revision": 2, "implementation_date": null, "context": {"trace": 1}, "ext": {"v": 1}, "sandbox": true,
            "affected_packages": [{"package_id": "pkg-1"}, {"package_id": "pkg-2"}],
        });
        stage.reply(UPDATE, updated(stage.release, members));
        let request = with(
            pause(),
            json!({"packages": [{"package_id": "pkg-1", "budget": 800}]}),
        );
        let result = stage
            .call_with(CONTROL, request.clone(), FallbackOptions::new())
            .await;
        assert_eq!(stage.sent(UPDATE), [request]);
        let expected = json!({
            "status": "completed", "media_buy_id": "buy-1", "revision": 2, "media_buy_status": "active",
            "implementation_date": null, "context": {"trace": 1}, "ext": {"v": 1}, "affected_package_ids": ["pkg-1", "pkg-2"],
        });
        assert_eq!(data(&result), expected);
        assert_eq!(
            (lost(&result), &report(&result)["view"]),
            (vec!["/sandbox"], &json!(false))
        );
    }
}

#[tokio::test]
async fn what_an_older_seller_would_not_change_is_refused() {
    let packages = json!([{"package_id": "pkg-1", "budget": null}, {"package_id": "pkg-2", "daily_budget_cap": 5, "budget": null}]);
    let request = change(
        json!({"name": "Spring", "daily_budget_cap": null, "pacing": "even", "packages": packages}),
    );
    for stage in Stage::each(ALL).await {
        let result = stage.call(CONTROL, request.clone()).await;
        let expected = [
            "/daily_budget_cap",
            "/name",
            "/pacing",
            "/packages/0/budget",
            "/packages/1/budget",
            "/packages/1/daily_budget_cap",
        ];
        match stage.release {
            "3.2" => assert_eq!(stage.sent(UPDATE)[0], request),
            _ => assert_eq!(faults(&result), expected),
        }
    }
}

#[tokio::test]
async fn catalogs_by_id_are_refused() {
    for stage in Stage::each(ALL).await {
        let request =
            change(json!({"packages": [{"package_id": "pkg-1", "catalog_ids": ["boats"]}]}));
        assert_eq!(
            faults(&stage.call(CONTROL, request).await),
            ["/packages/0/catalog_ids"]
        );
        assert!(stage.has_sent_nothing());
    }
}

#[tokio::test]
async fn a_targeting_patch_needs_the_stored_targeting_before_3_2() {
    let request = change(
        json!({"packages": [{"package_id": "pkg-1", "targeting_overlay": {"geo_countries": ["NO"]}}]}),
    );
    for stage in Stage::each(OLDER).await {
        assert_eq!(
            faults(&stage.call(CONTROL, request.clone()).await),
            ["/packages/0/targeting_overlay"]
        );
        let stored = json!({"pkg-1": {"language": ["no"]}}).to_string();
        data(
            &stage
                .call_with(
                    CONTROL,
                    request.clone(),
                    CallOptions::new().stored_overlay(stored).into(),
                )
                .await,
        );
        let sent = &stage.sent(UPDATE)[0]["packages"][0]["targeting_overlay"];
        assert_eq!(sent, &json!({"geo_countries": ["NO"], "language": ["no"]}));
    }
}

#[tokio::test]
async fn no_revision_is_made_up() {
    for stage in Stage::each(&["3.0"]).await {
        stage.reply(UPDATE, json!({"media_buy_id": "buy-1"}));
        let result = stage.call(CONTROL, pause()).await;
        assert_eq!(
            (&details(&result)["seller_acted"], &result.data),
            (&json!(true), &None)
        );
    }
}

#[tokio::test]
async fn actions_and_warnings_are_kept_whole_or_not_at_all() {
    let warning = |code| json!({"code": code, "message": "Take care", "affected_resource": {"resource_type": "package", "media_buy_id": "buy-1", "package_id": "pkg-1"}});
    let (fitting, other) = (
        warning("inventory_shortfall_forecast"),
        warning("flight_change_creates_pacing_risk"),
    );
    for stage in Stage::each(&["3.2"]).await {
        let actions = json!([{"action": "pause", "mode": "self_serve"}]);
        stage.reply(
            UPDATE,
            updated(
                "3.2",
                json!({"warnings": [fitting], "available_actions": actions}),
            ),
        );
        let result = stage.call(CONTROL, pause()).await;
        assert_eq!(
            (&data(&result)["warnings"], lost(&result)),
            (&json!([fitting]), vec!["/available_actions"])
        );

        stage.reply(
            UPDATE,
            updated(
                "3.2",
                json!({"warnings": [fitting, other], "available_actions": []}),
            ),
        );
        let result = stage
            .call(
                CONTROL,
                with(pause(), json!({"idempotency_key": "0b9f6f0e-operation-2"})),
            )
            .await;
        assert_eq!(
            (data(&result).get("warnings"), lost(&result)),
            (None, vec!["/warnings"])
        );
        assert_eq!(data(&result)["available_actions"], json!([]));
    }
}

#[tokio::test]
async fn waiting_maps_the_final_result() {
    for stage in Stage::each(ALL).await {
        stage.task(
            UPDATE,
            updated(
                stage.release,
                json!({"affected_packages": [{"package_id": "pkg-1"}]}),
            ),
        );
        let pending = stage.call(CONTROL, pause()).await;
        assert_eq!(pending.metadata.task_id.as_deref(), Some("task-1"));
        assert_eq!(
            data(&stage.wait(pending).await)["affected_package_ids"],
            json!(["pkg-1"])
        );
    }
}
