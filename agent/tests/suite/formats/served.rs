//! Routes in a client and in the example seller, over real connections.

use adcp::{V3_0, V3_1};
use adcp_agent::Client;
use adcp_agent::Transport::Mcp;

use super::*;
use crate::support::scripted::{Scripted, capabilities};
use crate::support::{TRANSPORTS, builder, client, dispatch, serve, shop, value};

async fn call(client: &Client, tool: &str, request: Value) -> Value {
    let result = client.call_json(tool, request.to_string(), CallOptions::new());
    value(&result.await.into_data().unwrap())
}

/// An MCP seller of one release with one product. It takes every buy and every creative.
async fn scripted(release: Release, features: Value, formats: Value) -> Scripted {
    let media_buy = json!({"media_buy": {"features": features}});
    Scripted::start(move |heard| {
        heard.handshake().unwrap_or_else(|| {
            heard.payload(match heard.tool() {
                "get_products" => products(&[product("guides", formats.clone())]),
                "create_media_buy" if release == V3_0 => bought("guides", json!({})),
                "create_media_buy" => {
                    with(bought("guides", json!({})), json!({"status": "completed"}))
                }
                "sync_creatives" => synced("created"),
                _ => with(capabilities(&[release.name()]), media_buy.clone()),
            })
        })
    })
    .await
}

#[tokio::test]
async fn a_client_discovers_buys_and_syncs_at_a_seller_that_knows_only_ids() {
    let id = standard("display_300x250_image");
    for release in [V3_0, V3_1, V3_2] {
        let seller = scripted(release, json!({}), json!({"format_ids": [id]})).await;
        let client = client(Mcp, &seller.origin);
        let found = call(&client, "get_products", brief()).await;
        let option = &found["products"][0]["format_options"][0];
        let reference = reference(option["format_option_id"].clone());
        assert_eq!(
            option["format_option_id"],
            "migrated_a592136d597307b65a772e3afcf51339"
        );

        let selector = json!({"format_option_refs": [reference]});
        call(&client, "create_media_buy", buy("guides", selector)).await;
        let format = json!({"format_kind": option["format_kind"], "format_option_ref": reference});
        call(&client, "sync_creatives", sync(format)).await;
        assert_eq!(
            seller.calls("create_media_buy")[0].arguments()["packages"],
            json!([package("guides", json!({"format_ids": [id]}))])
        );
        assert_eq!(
            seller.calls("sync_creatives")[0].arguments()["creatives"],
            json!([creative(json!({"format_id": id}))])
        );
    }
}

#[tokio::test]
async fn a_client_takes_the_dialect_from_capabilities_even_for_a_pinned_call() {
    let offered = json!({"format_options": [image("mrec", [300, 250], &[own("box")])]});
    let selector = json!({"format_option_refs": [reference("mrec")]});
    for (flag, sent) in [
        (true, selector.clone()),
        (false, json!({"format_ids": [own("box")]})),
    ] {
        let seller = scripted(V3_1, json!({"canonical_creatives": flag}), offered.clone()).await;
        let client = client(Mcp, &seller.origin);
        (client
            .formats()
            .add_products(&models(&[product("guides", offered.clone())])))
        .unwrap();
        let (request, pinned) = (
            buy("guides", selector.clone()),
            CallOptions::new().wire_version(V3_1),
        );
        let result = client
            .call_json("create_media_buy", request.to_string(), pinned)
            .await;
        assert!(!result.is_failed(), "{result:?}");
        assert_eq!(
            seller.calls("create_media_buy")[0].arguments()["packages"],
            json!([package("guides", sent)])
        );
    }
}

#[tokio::test]
async fn a_3_0_buyer_reaches_the_example_sellers_own_options() {
    for transport in TRANSPORTS {
        let seller = shop().build().unwrap();
        let old = async |tool, request| {
            let request = with(request, json!({"adcp_major_version": 3}));
            assert_valid(V3_0, Subject::request(tool), &request);
            let response = dispatch(&seller, transport, tool, request).await;
            assert_valid(V3_0, Subject::response(tool), &response);
            response
        };
        let found = old("get_products", brief()).await;
        let ids = &found["products"][0]["format_ids"];
        let selector = json!({"format_ids": ids, "pricing_option_id": "cpm-usd"});
        let bought = old("create_media_buy", buy("route-pages", selector)).await;
        assert_eq!(bought["packages"][0]["format_ids"], *ids, "{bought}");
        // The example fails a creative that does not name one of its options.
        let synced = old("sync_creatives", sync(json!({"format_id": ids[0]}))).await;
        assert_eq!(synced["creatives"][0]["action"], "created", "{synced}");

        let kept = dispatch(
            &seller,
            transport,
            "get_media_buys",
            json!({"adcp_version": "3.2"}),
        )
        .await;
        let package = &kept["media_buys"][0]["packages"][0];
        assert_eq!(package["format_option_refs"], json!([reference("mrec")]));
    }
}

#[tokio::test]
async fn our_client_and_seller_agree_on_formats_in_every_release() {
    for transport in TRANSPORTS {
        for release in [V3_0, V3_1, V3_2] {
            let origin = serve(shop()).await;
            let client = builder(transport, &origin)
                .ceiling(release)
                .build()
                .unwrap();
            let found = call(&client, "get_products", brief()).await;
            let option =
                reference(found["products"][0]["format_options"][0]["format_option_id"].clone());
            let selector = json!({"format_option_refs": [option], "pricing_option_id": "cpm-usd"});
            let bought = call(&client, "create_media_buy", buy("route-pages", selector)).await;
            assert_eq!(
                bought["packages"][0]["format_option_refs"],
                json!([option]),
                "{release}"
            );
            let format = json!({"format_kind": "image", "format_option_ref": option});
            let synced = call(&client, "sync_creatives", sync(format)).await;
            assert_eq!(
                synced["creatives"][0]["action"], "created",
                "{release}: {synced}"
            );
        }
    }
}
