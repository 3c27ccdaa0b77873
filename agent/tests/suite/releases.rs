//! Our client against our server, at every release and on both transports.

use adcp::v3_2::{CreateMediaBuyResponse, GetMediaBuysRequest, MediaBuyStatus};
use adcp::{Model, RELEASES, V3_0};
use adcp_agent::{CallOptions, Delivery};

use crate::support::*;

#[tokio::test]
async fn a_buyer_goes_from_brief_to_buy_at_every_release() {
    for (release, transport) in RELEASES
        .iter()
        .flat_map(|release| TRANSPORTS.map(|transport| (release, transport)))
    {
        let old_seller = client(transport, &serve(shop().releases([release])).await);
        let old_buyer = builder(transport, &serve(shop()).await)
            .ceiling(release)
            .build()
            .unwrap();
        for client in [old_seller, old_buyer] {
            let capabilities = client.capabilities().await.unwrap();
            assert_eq!(
                value(&capabilities)["adcp"]["idempotency"]["replay_ttl_seconds"],
                86400
            );

            let found = client.call(&brief()).await;
            assert_eq!(wire_version(&found), Some(release.name()), "{found:?}");
            assert_eq!(found.into_data().unwrap().products.unwrap().len(), 2);

            let bought = client.call(&buy()).await;
            assert_eq!(
                (lost(&bought), bought.metadata.delivery),
                (vec![], Delivery::Answered)
            );
            let CreateMediaBuyResponse::Success(bought) = bought.into_data().unwrap() else {
                panic!("{release} over {transport:?} did not buy");
            };
            assert_eq!(bought.media_buy_status, Some(MediaBuyStatus::Active));

            let replay = value(&client.call(&buy()).await.into_data().unwrap());
            assert_eq!(
                (&replay["media_buy_id"], &replay["replayed"]),
                (&bought.media_buy_id.clone().into(), &true.into())
            );
            let conflict = client.call(&buy().with_po_number("another")).await;
            assert_eq!(error(&conflict).code(), "IDEMPOTENCY_CONFLICT");

            let kept = client
                .call(&GetMediaBuysRequest::new())
                .await
                .into_data()
                .unwrap()
                .media_buys;
            assert_eq!(kept.len(), 1);
            assert_eq!(
                (&kept[0].media_buy_id, kept[0].total_budget.to_f64()),
                (&bought.media_buy_id, 2500.0)
            );
        }
    }
}

#[tokio::test]
async fn numbers_and_key_order_survive_both_transports() {
    let context =
        r#"{"z":9007199254740993,"a":[0.10,1e400,123456789012345678901234567890],"q":"\"\\\n"}"#;
    let origin = serve(observant_seller()).await;
    for transport in TRANSPORTS {
        let client = builder(transport, &origin).ceiling(V3_0).build().unwrap();
        let request = format!(r#"{{"context":{context}}}"#);
        let data = client
            .call_json("list_accounts", request, CallOptions::new())
            .await
            .into_data()
            .unwrap();
        assert_eq!(data.get("context").unwrap().to_json().unwrap(), context);
    }
}

#[tokio::test]
async fn a_nested_router_is_found_through_its_card() {
    let router = axum::Router::new().nest("/agents/trails", server(shop()).into_router());
    let origin = serve_router(router).await + "/agents/trails";
    for transport in TRANSPORTS {
        client(transport, &origin)
            .call(&brief())
            .await
            .into_data()
            .unwrap();
    }
}
