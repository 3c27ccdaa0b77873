//! Creative-format routes, and the small messages that their tests share.

mod buyer;
mod corpus;
mod memory;
mod mixed;
mod projection;
mod reference;
mod saved;
mod seller;
mod served;
mod unknown;
mod vectors;

use adcp::{Json, Model, Release, Subject, V3_2};
use adcp_agent::formats::Formats;
use adcp_agent::{Answer, Call, CallOptions};
use serde_json::{Value, json};

const STANDARD: &str = "https://creative.adcontextprotocol.org/";
const OWN: &str = "https://formats.trails.example/";

fn standard(name: &str) -> Value {
    json!({"agent_url": STANDARD, "id": name})
}

/// An id that only its owner can explain.
fn own(name: &str) -> Value {
    json!({"agent_url": OWN, "id": name})
}

fn with(mut object: Value, members: Value) -> Value {
    let Value::Object(members) = members else {
        panic!("{members} is not an object");
    };
    object.as_object_mut().unwrap().extend(members);
    object
}

fn image(name: &str, [width, height]: [u32; 2], ids: &[Value]) -> Value {
    let option = json!({
        "format_option_id": name, "format_kind": "image", "params": {"width": width, "height": height},
    });
    match ids {
        [] => option,
        ids => with(option, json!({"v1_format_ref": ids})),
    }
}

fn reference(name: impl Into<Value>) -> Value {
    json!({"scope": "product", "format_option_id": name.into()})
}

fn product(id: &str, formats: Value) -> Value {
    let product = json!({
        "product_id": id, "name": "Trail guides", "description": "Banners beside maps.",
        "publisher_properties": [{"publisher_domain": "trails.example", "selection_type": "all"}],
        "delivery_type": "guaranteed",
        "pricing_options": [
            {"pricing_option_id": "cpm", "pricing_model": "cpm", "currency": "EUR", "fixed_price": 7.5},
        ],
        "reporting_capabilities": {
            "available_reporting_frequencies": ["daily"], "expected_delay_minutes": 90,
            "timezone": "UTC", "supports_webhooks": false, "available_metrics": ["impressions"],
            "date_range_support": "date_range",
        },
    });
    with(product, formats)
}

fn brief() -> Value {
    json!({"buying_mode": "brief", "brief": "boots"})
}

fn products(products: &[Value]) -> Value {
    json!({"status": "completed", "cache_scope": "public", "products": products})
}

fn mutation(members: Value) -> Value {
    let envelope = json!({"idempotency_key": "0123456789abcdef", "account": {"account_id": "a1"}});
    with(envelope, members)
}

fn package(product_id: &str, formats: Value) -> Value {
    let package = json!({"product_id": product_id, "pricing_option_id": "cpm", "budget": 500});
    with(package, formats)
}

fn buy(product_id: &str, formats: Value) -> Value {
    mutation(json!({
        "brand": {"domain": "boots.example"}, "start_time": "asap", "end_time": "2031-01-01T00:00:00Z",
        "packages": [package(product_id, formats)],
    }))
}

/// A response that is valid in every release.
fn bought(product_id: &str, formats: Value) -> Value {
    json!({
        "media_buy_id": "buy-1", "confirmed_at": "2030-01-01T00:00:00Z", "revision": 1,
        "packages": [with(json!({"package_id": "p1", "product_id": product_id}), formats)],
    })
}

fn creative(format: Value) -> Value {
    with(
        json!({"creative_id": "c1", "name": "Boots", "assets": {}}),
        format,
    )
}

fn sync(format: Value) -> Value {
    mutation(json!({"idempotency_key": "fedcba9876543210", "creatives": [creative(format)]}))
}

fn synced(action: &str) -> Value {
    json!({"status": "completed", "creatives": [{"creative_id": "c1", "action": action}]})
}

fn library(format: Value) -> Value {
    let listed = json!({
        "creative_id": "c1", "name": "Boots", "status": "approved",
        "created_date": "2030-01-01T00:00:00Z", "updated_date": "2030-01-01T00:00:00Z",
    });
    json!({
        "status": "completed", "query_summary": {"total_matching": 1, "returned": 1},
        "pagination": {"has_more": false}, "creatives": [with(listed, format)],
    })
}

fn delivery(format: Value) -> Value {
    json!({
        "status": "completed", "currency": "EUR",
        "reporting_period": {"start": "2030-01-01T00:00:00Z", "end": "2030-01-02T00:00:00Z"},
        "creatives": [with(json!({"creative_id": "c1", "variants": []}), format)],
    })
}

fn assert_valid(release: Release, subject: Subject, message: &Value) {
    let problems = release.validate(subject, message.to_string()).unwrap();
    assert!(problems.is_empty(), "{problems:?} in {message}");
}

fn models(values: &[Value]) -> Vec<Json> {
    values.iter().cloned().map(Json::from).collect()
}

/// A buyer whose seller is played by the test.
struct Buyer {
    release: Release,
    options: CallOptions,
}

impl Buyer {
    fn at(release: Release) -> Self {
        Self::knowing(release, &Formats::new())
    }

    fn knowing(release: Release, formats: &Formats) -> Self {
        let options = CallOptions::new().formats(formats, "trails");
        Self { release, options }
    }

    /// What is sent, or else the error of a request that is not.
    fn send(&self, tool: &str, request: &Value) -> Result<Value, Value> {
        let call = Call::new(tool, request.to_string(), self.options.clone()).unwrap();
        match call.prepare(self.release.into()) {
            Ok(outgoing) => {
                let wire = serde_json::from_str(outgoing.json()).unwrap();
                assert_valid(self.release, Subject::request(tool), &wire);
                Ok(wire)
            }
            Err(refused) => {
                let result: Value = serde_json::from_str(&refused.to_json().unwrap()).unwrap();
                assert_eq!(result["metadata"]["delivery"], "not_sent");
                Err(result["adcp_error"].clone())
            }
        }
    }

    /// The result of a call that the seller answers with `response`.
    fn attempt(&self, tool: &str, request: &Value, response: &Value) -> Value {
        let call = Call::new(tool, request.to_string(), self.options.clone()).unwrap();
        let outgoing = call.prepare(self.release.into()).unwrap();
        let answer = Answer::success(Model::from_json(response.to_string()).unwrap());
        let result = outgoing.finish(answer).to_json().unwrap();
        let result: Value = serde_json::from_str(&result).unwrap();
        if !result["data"].is_null() {
            assert_valid(V3_2, Subject::response(tool), &result["data"]);
        }
        result
    }

    /// Likewise, for a call that must succeed.
    fn call(&self, tool: &str, request: &Value, response: &Value) -> Value {
        let result = self.attempt(tool, request, response);
        assert_eq!(result["adcp_error"], Value::Null);
        result
    }

    /// The options of the first product, as the application sees them.
    fn discover(&self, offered: &[Value]) -> Value {
        let result = self.call("get_products", &brief(), &products(offered));
        result["data"]["products"][0]["format_options"].clone()
    }

    /// The `format_ids` that go out when one option is bought.
    fn ids_for(&self, product_id: &str, option: impl Into<Value>) -> Result<Value, Value> {
        let request = buy(
            product_id,
            json!({"format_option_refs": [reference(option)]}),
        );
        Ok(self.send("create_media_buy", &request)?["packages"][0]["format_ids"].clone())
    }
}
