//! A client that is written against 3.1, at sellers of every release.

use std::time::Duration;

use adcp::{App3_1, Message, RELEASES, V3_0, V3_1, V3_2, v3_1};
use adcp_agent::Transport::Mcp;
use adcp_agent::{
    Answer, Call, CallOptions, Client, ClientBuilder, Delivery, TaskResult, Transport,
};
use serde_json::json;

use crate::polling::task;
use crate::support::scripted::Scripted;
use crate::support::*;

fn builder_3_1(transport: Transport, origin: &str) -> ClientBuilder<App3_1> {
    let path = if transport == Mcp { "/mcp" } else { "" };
    Client::builder_for::<App3_1>(transport, &format!("{origin}{path}"))
}

fn buy_3_1() -> v3_1::CreateMediaBuyRequest {
    model(value(&buy()))
}

#[tokio::test]
async fn it_goes_from_brief_to_buy_at_every_seller() {
    for (newest, transport) in
        (RELEASES.iter()).flat_map(|release| TRANSPORTS.map(|transport| (release, transport)))
    {
        let served = RELEASES.iter().filter(|release| *release <= newest);
        let origin = serve(shop().releases(served)).await;
        let client = builder_3_1(transport, &origin).build().unwrap();
        let spoken = Some(newest.min(V3_1).name());

        let capabilities: v3_1::GetAdcpCapabilitiesResponse = client.capabilities().await.unwrap();
        assert_eq!(capabilities.validate().unwrap(), []);

        let brief: v3_1::GetProductsRequest = model(value(&brief()));
        let found = client.call(&brief).await;
        assert_eq!(wire_version(&found), spoken, "{found:?}");
        let found: v3_1::GetProductsResponse = found.into_data().unwrap();
        assert_eq!(found.validate().unwrap(), []);
        assert_eq!(found.products.unwrap().len(), 2);

        let bought = client.call(&buy_3_1()).await;
        assert_eq!((wire_version(&bought), lost(&bought)), (spoken, vec![]));
        let bought = value(&bought.into_data().unwrap());
        // 3.0 gives the state of a buy as `status`.
        assert_eq!(bought["media_buy_status"], "active");
        assert_eq!(bought["adcp_version"], "3.1");
    }
}

#[tokio::test]
async fn nothing_is_sent_in_a_later_release() {
    let seller = Scripted::mcp(&["3.2"], |heard| heard.payload(confirmation())).await;
    let client = builder_3_1(Mcp, &seller.origin).ceiling(V3_2);
    let client = client.build().unwrap();
    let negotiated = client.call(&buy_3_1()).await;
    assert_eq!(details(&negotiated)["supported_versions"], json!(["3.2"]));
    let pinned = CallOptions::new().wire_version(V3_2);
    for result in [negotiated, client.call_with(&buy_3_1(), pinned).await] {
        assert_eq!(
            (error(&result).code(), result.metadata.delivery),
            ("UNSUPPORTED_FEATURE", Delivery::NotSent)
        );
    }
    assert!(seller.calls("create_media_buy").is_empty());
}

#[tokio::test]
async fn a_polled_3_0_result_becomes_its_type() {
    let seller = Scripted::mcp(&["3.0"], |heard| match heard.tool() {
        "get_task_status" => {
            let result = json!({
                "media_buy_id": "b", "status": "active", "packages": [], "revision": 1,
                "confirmed_at": "2030-01-01T00:00:00Z",
            });
            heard.payload(task("completed", json!({"result": result})))
        }
        _ => heard.payload(json!({"status": "submitted", "task_id": "t-1"})),
    })
    .await;
    let client = builder_3_1(Mcp, &seller.origin).poll_interval(Duration::ZERO);
    let client = client.build().unwrap();
    let queued = client.call(&buy_3_1()).await;
    let bought = client.wait(queued, Duration::from_secs(60)).await;
    let bought = value(&bought.into_data().unwrap());
    assert_eq!(bought["media_buy_status"], "active");
    assert_eq!(bought["adcp_version"], "3.1");
}

#[test]
fn a_reply_in_a_later_release_is_converted_down() {
    let call = Call::new_for::<App3_1>("list_accounts", "{}", CallOptions::new()).unwrap();
    let version = call.negotiate(&[V3_0, V3_1, V3_2].map(Into::into)).unwrap();
    assert_eq!(version.release(), V3_1);
    let account =
        json!({"account_id": "a", "name": "A", "status": "active", "timezone": "Europe/Oslo"});
    let reply = json!({"adcp_version": "3.2", "status": "completed", "accounts": [account]});
    let result: TaskResult<v3_1::ListAccountsResponse> =
        (call.prepare(version).unwrap()).finish_as(Answer::success(model(reply)));
    assert_eq!(
        (wire_version(&result), lost(&result)),
        (Some("3.2"), vec!["/accounts/0/timezone"])
    );
    assert_eq!(value(&result.into_data().unwrap())["adcp_version"], "3.1");
}

#[test]
fn a_later_releases_tool_is_unknown() {
    assert!(Call::new("list_products", "{}", CallOptions::new()).is_ok());
    let error = Call::new_for::<App3_1>("list_products", "{}", CallOptions::new()).unwrap_err();
    assert_eq!(error.message(), "3.1 has no tool `list_products`");
}

/// The default client needs no marker named, even in code that is generic over its messages.
#[tokio::test]
async fn a_bound_of_message_is_enough_for_the_default_client() {
    async fn send<R: Message>(client: &Client, request: &R) -> TaskResult<R::Response> {
        client.call::<R>(request).await
    }
    let client = client(Mcp, &serve(shop()).await);
    let found = send(&client, &brief()).await;
    assert_eq!(wire_version(&found), Some("3.2"));
    assert_eq!(found.into_data().unwrap().products.unwrap().len(), 2);
}
