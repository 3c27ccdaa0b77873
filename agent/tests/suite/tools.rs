//! Tool lists, and what the client says about a tool that the seller lacks.

use adcp::v3_2::ListProductsRequest;
use adcp::{RELEASES, Scope, V3_1, V3_2};
use adcp_agent::Transport::Mcp;
use adcp_agent::{AdcpError, Delivery, SellerBuilder};
use serde_json::{Value, json};

use crate::support::scripted::Scripted;
use crate::support::wire::{post, rpc};
use crate::support::*;

fn modern(seller: SellerBuilder) -> SellerBuilder {
    seller.handle(async |_: ListProductsRequest, _| {
        Err(AdcpError::new("PRODUCT_UNAVAILABLE", "None today."))
    })
}

#[tokio::test]
async fn the_list_is_sorted_with_input_schemas_and_no_output_schemas() {
    let origin = serve(shop().describe("get_products", "Finds\n  trails.")).await;
    let listed = post(&origin, "/mcp", &[], &rpc("tools/list", json!({})))
        .await
        .json;
    let tools = listed["result"]["tools"].as_array().unwrap();
    let names: Vec<_> = tools
        .iter()
        .map(|tool| tool["name"].as_str().unwrap())
        .collect();
    assert_eq!(
        names,
        [
            "create_media_buy",
            "get_adcp_capabilities",
            "get_media_buy_delivery",
            "get_media_buys",
            "get_products",
            "get_task_status",
            "list_accounts",
            "list_creative_formats",
            "list_creatives",
            "list_tasks",
            "sync_accounts",
            "sync_creatives",
            "update_media_buy"
        ]
    );
    for (name, listed) in names.iter().zip(tools) {
        let tool = V3_2.tool(name).unwrap();
        let description = if *name == "get_products" {
            "Finds trails.".to_owned()
        } else {
            tool.description()
        };
        assert_eq!(
            *listed,
            json!({"name": name, "description": description, "inputSchema": tool.input_schema()})
        );
    }
    for transport in TRANSPORTS {
        assert_eq!(client(transport, &origin).tools().await.unwrap(), names);
    }
}

#[tokio::test]
async fn a_scope_limits_what_is_listed_and_what_runs() {
    let origin = serve(modern(shop()).scope(Scope::new().tool("list_products"))).await;
    for transport in TRANSPORTS {
        let client = client(transport, &origin);
        let refused = client.call(&brief()).await;
        assert_eq!(
            (error(&refused).code(), refused.metadata.delivery),
            ("UNSUPPORTED_FEATURE", Delivery::Answered)
        );
        assert_eq!(details(&refused)["superseded_by"], json!(["list_products"]));
        let mut listed = client.tools().await.unwrap();
        listed.retain(|name| transport == Mcp || name != "get_adcp_capabilities");
        assert_eq!(listed, ["list_products"]);

        let unsent = client.call(&brief()).await;
        assert_eq!(
            (unsent.metadata.delivery, &details(&unsent)["superseded_by"]),
            (Delivery::NotSent, &json!(["list_products"]))
        );
    }
}

#[tokio::test]
async fn a_fallback_is_named_only_when_it_is_live() {
    for transport in TRANSPORTS {
        let sellers = [
            (shop().releases([V3_1]), json!("get_products")),
            (shop(), json!("get_products")),
            (observant_seller().releases([V3_1]), Value::Null),
            (modern(shop()), Value::Null),
        ];
        for (seller, fallback) in sellers {
            let result = client(transport, &serve(seller).await)
                .call(&ListProductsRequest::new())
                .await;
            assert_eq!(details(&result)["legacy_fallback"], fallback, "{result:?}");
        }
    }
}

#[tokio::test]
async fn a_paged_list_is_read_whole_and_only_when_a_tool_is_missed() {
    let seller = Scripted::mcp(&["3.2"], |heard| {
        match (heard.tool(), heard.body["params"]["cursor"].as_str()) {
            ("tools/list", None) => {
                heard.result(json!({"tools": [{"name": "list_accounts"}], "nextCursor": "2"}))
            }
            ("tools/list", _) => heard.result(json!({"tools": [{"name": "get_products"}]})),
            ("list_accounts", _) => heard.payload(value(&no_accounts())),
            _ => heard.result(
                json!({"isError": true, "content": [{"type": "text", "text": "Unknown tool"}]}),
            ),
        }
    })
    .await;
    let client = client(Mcp, &seller.origin);
    list_accounts(&client).await.into_data().unwrap();
    assert_eq!(seller.calls("tools/list").len(), 0);
    assert_eq!(
        details(&client.call(&ListProductsRequest::new()).await)["legacy_fallback"],
        "get_products"
    );
    assert_eq!(seller.calls("get_products").len(), 0);
}

#[tokio::test]
async fn a_list_with_no_adcp_tool_stops_no_call() {
    for list in [json!({}), json!({"tools": [{"name": "Find products"}]})] {
        let seller = Scripted::mcp(&["3.2"], move |heard| match heard.tool() {
            "tools/list" => heard.result(list.clone()),
            _ => heard.payload(value(&no_accounts())),
        })
        .await;
        let client = client(Mcp, &seller.origin);
        assert_eq!(client.tools().await.unwrap_err().code(), "INTERNAL_ERROR");
        list_accounts(&client).await.into_data().unwrap();
    }
}

#[test]
fn the_manual_says_which_releases_each_tool_reaches() {
    let manual = include_str!("../../../docs/buyers.md");
    for tool in V3_2.tools() {
        let first = RELEASES
            .iter()
            .find(|release| release.tool(tool.name()).is_some())
            .unwrap();
        let row = manual
            .lines()
            .find(|line| line.starts_with(&format!("| {first} and later |")));
        let is_listed = row.is_some_and(|row| row.contains(&format!("`{}`", tool.name())));
        assert!(
            is_listed,
            "docs/buyers.md does not list {} under {first}",
            tool.name()
        );
    }
}
