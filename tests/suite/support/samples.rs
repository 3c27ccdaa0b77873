//! The smallest valid messages. Each takes members to add or replace.

use serde_json::{Value, json};

pub const KEY: &str = "idem-4f1c-9a02-77d3";
pub const JUNE: &str = "2027-06-01T00:00:00Z";
pub const JULY: &str = "2027-07-01T00:00:00Z";

pub fn with(mut base: Value, members: Value) -> Value {
    base.as_object_mut()
        .unwrap()
        .extend(members.as_object().unwrap().clone());
    base
}

pub fn without(mut base: Value, member: &str) -> Value {
    base.as_object_mut().unwrap().remove(member).unwrap();
    base
}

pub fn mutation(members: Value) -> Value {
    with(
        json!({"idempotency_key": KEY, "account": {"account_id": "acct-7"}}),
        members,
    )
}

pub fn format_id(id: &str) -> Value {
    json!({"agent_url": "https://formats.test/", "id": id})
}

pub fn package(members: Value) -> Value {
    with(
        json!({"product_id": "trail-display", "pricing_option_id": "cpm-eur", "budget": 2500}),
        members,
    )
}

pub fn buy(members: Value) -> Value {
    let buy = json!({"brand": {"domain": "boots.test"}, "start_time": JUNE, "end_time": JULY, "packages": [package(json!({}))]});
    with(mutation(buy), members)
}

/// A buy of one package.
pub fn buy_of(package_members: Value) -> Value {
    buy(json!({"packages": [package(package_members)]}))
}

pub fn update(members: Value) -> Value {
    with(mutation(json!({"media_buy_id": "buy-12"})), members)
}

/// The success arm of a create or update response, without a `status`.
pub fn bought(members: Value) -> Value {
    with(
        json!({"media_buy_id": "buy-12", "packages": [], "revision": 4, "confirmed_at": JUNE}),
        members,
    )
}

pub fn errors() -> Value {
    json!([{"code": "BUDGET_TOO_LOW", "message": "Too little."}])
}

pub fn reporting(metrics: &[&str]) -> Value {
    json!({
        "available_reporting_frequencies": ["daily"], "expected_delay_minutes": 90, "timezone": "Europe/Oslo",
        "supports_webhooks": true, "available_metrics": metrics, "date_range_support": "date_range",
    })
}

pub fn cpm() -> Value {
    json!({"pricing_option_id": "cpm-eur", "pricing_model": "cpm", "currency": "EUR", "fixed_price": 7.25})
}

pub fn revenue_share() -> Value {
    json!({
        "pricing_option_id": "share", "pricing_model": "revenue_share", "currency": "EUR", "commission_rate": 0.04,
        "event_type": "purchase", "event_source_id": "shop", "commission_basis_description": "Basket value",
    })
}

pub fn product(members: Value) -> Value {
    let product = json!({
        "product_id": "trail-display", "name": "Trail display", "description": "Banners beside route guides.",
        "publisher_properties": [{"publisher_domain": "trails.test", "selection_type": "all"}],
        "format_ids": [format_id("leaderboard")], "delivery_type": "guaranteed", "pricing_options": [cpm()],
        "reporting_capabilities": reporting(&["impressions"]),
    });
    with(product, members)
}

/// A `get_products` response of 3.1 or later.
pub fn catalogue(products: Value) -> Value {
    json!({"status": "completed", "cache_scope": "public", "products": products})
}

pub fn capabilities(media_buy: Value) -> Value {
    json!({
        "status": "completed", "adcp": {"major_versions": [3], "idempotency": {"supported": false}},
        "supported_protocols": ["signals"], "media_buy": media_buy,
    })
}

pub fn creative(members: Value) -> Value {
    with(
        json!({"creative_id": "cr-1", "name": "Ridge", "format_id": format_id("leaderboard"), "assets": {}}),
        members,
    )
}

pub fn delivery(members: Value) -> Value {
    with(
        json!({"status": "completed", "reporting_period": {"start": JUNE, "end": JULY}}),
        members,
    )
}

/// A delivery row with a package in each of the currencies.
pub fn delivery_row(currencies: &[&str], members: Value) -> Value {
    let package = |currency| json!({"package_id": "pk-1", "spend": 40, "pricing_model": "cpm", "rate": 8, "currency": currency});
    let packages: Vec<_> = currencies.iter().map(package).collect();
    with(
        json!({"media_buy_id": "buy-12", "status": "active", "totals": {"spend": 40}, "by_package": packages}),
        members,
    )
}

pub fn task(task_type: &str, result: Value) -> Value {
    json!({
        "task_id": "task-3", "task_type": task_type, "protocol": "media-buy", "status": "completed",
        "created_at": JUNE, "updated_at": JUNE, "result": result,
    })
}

pub fn webhook(members: Value) -> Value {
    let webhook = json!({
        "idempotency_key": KEY, "operation_id": "op-5", "task_id": "task-3", "task_type": "create_media_buy",
        "status": "completed", "timestamp": JUNE,
    });
    with(webhook, members)
}
