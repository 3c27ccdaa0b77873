//! Handlers that are given what they share.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use adcp::v3_2::{GetMediaBuysRequest, GetMediaBuysResponse, ListAccountsRequest, TaskStatus};
use adcp::{App3_1, Json, Map, v3_1};
use adcp_agent::Transport::Mcp;
use adcp_agent::{AdcpError, Context, Seller, State};
use serde_json::json;

use crate::support::*;

async fn count_buys(
    State(calls): State<Arc<AtomicU64>>,
    _: GetMediaBuysRequest,
    _: Context,
) -> Result<GetMediaBuysResponse, AdcpError> {
    calls.fetch_add(1, Relaxed);
    Ok(GetMediaBuysResponse::new([], TaskStatus::Completed))
}

#[tokio::test]
async fn handlers_share_the_state() {
    let seller = bare_seller()
        .with_state(Arc::new(AtomicU64::new(0)))
        .handle_with_state(count_buys)
        .handle_with_state(|calls, _: ListAccountsRequest, _| async move {
            Ok(no_accounts().with_ext(Map::<Json>::from([("calls", calls.load(Relaxed))])))
        });
    let seller = seller.build().unwrap();
    for calls in 1..=2 {
        dispatch(&seller, Mcp, "get_media_buys", json!({})).await;
        let reply = dispatch(&seller, Mcp, "list_accounts", json!({})).await;
        assert_eq!(reply["ext"]["calls"], calls, "{reply}");
    }
}

#[tokio::test]
async fn each_handler_has_the_state_that_was_given_before_it() {
    let seller = Seller::builder_for::<App3_1>("Test")
        .protocol("signals")
        .with_state("FIRST")
        .handle_with_state(async |State(code), _: v3_1::ListAccountsRequest, _| {
            Err(AdcpError::new(code, ""))
        })
        .with_state("SECOND")
        .handle_with_state(async |State(code), _: v3_1::GetMediaBuysRequest, _| {
            Err(AdcpError::new(code, ""))
        })
        .handle(async |_: v3_1::ListCreativesRequest, _| Err(AdcpError::new("NONE", "")));
    let seller = seller.build().unwrap();
    for (tool, code) in [
        ("list_accounts", "FIRST"),
        ("get_media_buys", "SECOND"),
        ("list_creatives", "NONE"),
    ] {
        let reply = dispatch(&seller, Mcp, tool, json!({})).await;
        assert_eq!(reply["adcp_error"]["code"], code, "{reply}");
    }
}
