//! The example seller's own behaviour.

mod durability;
mod sandbox;
mod tools;

use adcp_agent::Transport::Mcp;
use adcp_agent::{Seller, idempotency_key};
use serde_json::{Value, json};

use crate::shop::{Database, Settings};
use crate::support::*;

fn seller_on(database: &Database) -> Seller {
    let shop = open_shop(Settings {
        database: database.clone(),
        ..Settings::default()
    });
    shop.seller().unwrap().build().unwrap()
}

/// A 3.2 call for the usual account, with a new key unless it has one.
async fn call(seller: &Seller, tool: &str, request: Value) -> Value {
    let mut usual = json!({"adcp_version": "3.2", "idempotency_key": idempotency_key()});
    if !tool.ends_with("_accounts") {
        usual["account"] = value(&buy().account);
    }
    dispatch(seller, Mcp, tool, with(usual, request)).await
}

fn new_buy(members: Value) -> Value {
    let fresh = with(value(&buy()), json!({"idempotency_key": idempotency_key()}));
    with(fresh, members)
}

fn code(reply: &Value) -> &Value {
    &reply["adcp_error"]["code"]
}

fn creatives() -> Value {
    let request = include_str!("../../../examples/requests/sync_creatives.json");
    json!({"creatives": serde_json::from_str::<Value>(request).unwrap()["creatives"]})
}

/// One member of each item, from all pages of a list.
async fn all_pages(seller: &Seller, tool: &str, list: &str, member: &str) -> Vec<String> {
    let (mut found, mut paging) = (Vec::new(), json!({"max_results": 3}));
    loop {
        let page = call(seller, tool, json!({"pagination": paging})).await;
        let items = page[list].as_array().unwrap_or_else(|| panic!("{page}"));
        found.extend(
            items
                .iter()
                .map(|item| item[member].as_str().unwrap().to_owned()),
        );
        if page["pagination"]["has_more"] == false {
            found.sort();
            return found;
        }
        paging["cursor"] = page["pagination"]["cursor"].clone();
    }
}
