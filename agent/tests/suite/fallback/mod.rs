//! 3.2's buying tools, called at sellers that have only the older ones.

mod acceptance;
mod briefs_only;
mod continuations;
mod controls;
mod listings;
mod operations;
mod proposals;
mod purchases;
mod routes;
mod searches;
mod settlements;
mod stage;

use adcp::{Json, Map};
use adcp_agent::fallback::FallbackLoss::{FeedVersionNotAtomic, PricingVersionNotAtomic};
use adcp_agent::fallback::FallbackOptions;
use adcp_agent::{Delivery, TaskResult};
use serde_json::{Value, json};

use self::stage::{Reply, Stage};
use crate::support::{details, error, lost, value, with};

const ALL: &[&str] = &["3.0", "3.1", "3.2"];
const OLDER: &[&str] = &["3.0", "3.1"];
const VERSIONED: &[&str] = &["3.1", "3.2"];

const GET_PRODUCTS: &str = "get_products";
const CREATE: &str = "create_media_buy";
const UPDATE: &str = "update_media_buy";
const KEY: &str = "0b9f6f0e-operation-1";

type Outcome = TaskResult<Map<Json>>;

fn account() -> Value {
    json!({"account_id": "acct-7"})
}

fn brand() -> Value {
    json!({"domain": "kayaks.example"})
}

fn natural_account() -> Value {
    json!({"brand": brand(), "operator": "agency.example"})
}

fn price(id: &str) -> Value {
    json!({"pricing_option_id": id, "pricing_model": "cpm", "currency": "EUR", "fixed_price": 12.25})
}

/// It is valid in every release.
fn product(id: &str) -> Value {
    json!({
        "product_id": id, "name": "River banners", "description": "Banners beside the river guides",
        "delivery_type": "guaranteed",
        "publisher_properties": [{"publisher_domain": "rivers.example", "selection_type": "all"}],
        "format_ids": [{"agent_url": "https://creative.adcontextprotocol.org", "id": "display_300x250_image"}],
        "pricing_options": [price("cpm")],
        "reporting_capabilities": {
            "available_reporting_frequencies": ["daily"], "expected_delay_minutes": 30, "timezone": "UTC",
            "supports_webhooks": false, "date_range_support": "date_range", "available_metrics": ["spend"],
        },
    })
}

/// A page of the feed, which has a version from 3.1.
fn page(release: &str, products: Value) -> Value {
    match release {
        "3.0" => json!({"products": products}),
        _ => json!({
            "status": "completed", "cache_scope": "public", "wholesale_feed_version": "feed-1",
            "products": products,
        }),
    }
}

fn confirmation(release: &str) -> Value {
    let buy = json!({
        "media_buy_id": "buy-1", "confirmed_at": "2031-01-01T00:00:00Z", "revision": 1,
        "packages": [{"package_id": "pkg-1"}],
    });
    match release {
        "3.0" => with(buy, json!({"status": "active"})),
        _ => with(
            buy,
            json!({"status": "completed", "media_buy_status": "active"}),
        ),
    }
}

fn purchase() -> Value {
    json!({
        "idempotency_key": KEY, "account": account(), "brand": brand(), "feed_version": "feed-1",
        "start_time": "asap", "end_time": "2031-07-01T00:00:00Z",
        "purchases": [{"product_id": "river", "pricing_option_id": "cpm", "budget": 900}],
    })
}

fn pause() -> Value {
    json!({"idempotency_key": KEY, "account": account(), "media_buy_id": "buy-1", "revision": 1, "paused": true})
}

fn brief() -> Value {
    json!({"idempotency_key": KEY, "account": account(), "brand": brand(), "brief": "Paddlers in spring"})
}

fn consent() -> FallbackOptions {
    FallbackOptions::new().accept([FeedVersionNotAtomic, PricingVersionNotAtomic])
}

fn without(mut object: Value, names: &[&str]) -> Value {
    for name in names {
        object.as_object_mut().unwrap().remove(*name);
    }
    object
}

#[track_caller]
fn data(result: &Outcome) -> Value {
    value((result.data.as_ref()).unwrap_or_else(|| panic!("it has no data: {result:?}")))
}

/// `metadata.fallback`, as it is printed.
fn report(result: &Outcome) -> Value {
    let mut printed: Value = serde_json::from_str(&result.to_json().unwrap()).unwrap();
    printed["metadata"]["fallback"].take()
}

/// The sorted pointers of a refusal, which must have sent nothing.
#[track_caller]
fn faults(result: &Outcome) -> Vec<String> {
    let (details, code) = (details(result), error(result).code());
    assert_eq!(code, "UNSUPPORTED_FEATURE", "{result:?}");
    assert_eq!(result.metadata.delivery, Delivery::NotSent);
    assert_eq!(details["code"], "PRE_MUTATION_UNSUPPORTED", "{result:?}");
    assert_eq!(details["dispatched"], false);
    let faults = details["unsupported_fields"].as_array().unwrap().iter();
    let mut pointers: Vec<_> = (faults
        .inspect(|it| assert_eq!(it["reason"], "NO_LOSSLESS_LEGACY_MAPPING")))
    .map(|fault| fault["path"].as_str().unwrap().to_owned())
    .collect();
    pointers.sort();
    pointers
}

fn incomplete(result: &Outcome) -> Vec<String> {
    let entries = data(result)["incomplete"]
        .as_array()
        .cloned()
        .unwrap_or_default();
    (entries
        .iter()
        .map(|entry| entry["scope"].as_str().unwrap().to_owned()))
    .collect()
}
