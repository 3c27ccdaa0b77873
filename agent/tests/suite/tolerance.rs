//! What a newer or careless seller adds costs a warning, and never a product.

use adcp::v3_2::{GetProductsResponse, PricingOption};
use adcp::{Conversion, Json, Map, RELEASES, Release, Subject, V3_2};
use adcp_agent::Transport::Mcp;
use adcp_agent::{Answer, Call, CallOptions, Delivery, Outgoing, TaskResult, Validation, webhook};
use serde_json::{Value, json};

use crate::support::scripted::Scripted;
use crate::support::*;

fn outgoing(release: Release, tool: &str, request: Value, options: CallOptions) -> Outgoing {
    let call = Call::new(tool, request.to_string(), options).unwrap();
    call.prepare(release.into()).unwrap()
}

fn listing(release: Release, options: CallOptions) -> Outgoing {
    outgoing(release, "get_products", value(&brief()), options)
}

fn read(outgoing: &Outgoing, reply: &Value) -> TaskResult<Map<Json>> {
    outgoing.finish(Answer::success(model(reply.clone())))
}

fn catalogue(release: Release) -> Value {
    let format = json!({"agent_url": "https://creative.adcontextprotocol.org", "id": "display_300x250_image"});
    let product = |id: &str| {
        json!({
            "product_id": id, "name": "Trail banner", "description": "Above the map.",
            "publisher_properties": [{"publisher_domain": "trails.test", "selection_type": "all"}],
            "format_ids": [format], "channels": ["display"], "delivery_type": "guaranteed",
            "pricing_options": [{"pricing_option_id": "cpm", "pricing_model": "cpm", "currency": "EUR", "fixed_price": 4}],
            "reporting_capabilities": {
                "available_reporting_frequencies": ["daily"], "expected_delay_minutes": 60, "timezone": "UTC",
                "supports_webhooks": false, "available_metrics": ["impressions"], "date_range_support": "date_range"
            }
        })
    };
    let reply = json!({"products": [product("north"), product("south")]});
    let conversion = Conversion::new(Subject::response("get_products"), adcp::V3_0, release);
    conversion.run_value(&reply).unwrap().value
}

/// The catalogue with a value put at `pointer`.
fn catalogue_with(release: Release, pointer: &str, new: Value) -> Value {
    let mut reply = catalogue(release);
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    match reply.pointer_mut(parent).unwrap() {
        Value::Array(items) => items[key.parse::<usize>().unwrap()] = new,
        object => object[key] = new,
    }
    reply
}

fn warned<T>(result: &TaskResult<T>) -> Vec<&str> {
    let warnings = result.metadata.warnings.iter();
    warnings.map(|warning| warning.pointer.as_str()).collect()
}

const LISTED_VALUES: [&str; 6] = [
    "/products/1/channels/0",
    "/products/1/delivery_type",
    "/products/1/pricing_options/0/pricing_model",
    "/products/1/publisher_properties/0/selection_type",
    "/products/1/reporting_capabilities/available_metrics/0",
    "/products/1/reporting_capabilities/date_range_support",
];

#[test]
fn unknown_values_and_arms_stay_with_a_warning_in_every_release() {
    for release in RELEASES.iter() {
        let outgoing = listing(release, CallOptions::new());
        for pointer in LISTED_VALUES {
            let reply = catalogue_with(release, pointer, json!("hologram"));
            let result = outgoing.finish_as::<GetProductsResponse>(Answer::success(model(reply)));
            assert_eq!(warned(&result), [pointer], "{release}");
            let data = value(&result.into_data().unwrap());
            assert_eq!(data.pointer(pointer), Some(&json!("hologram")), "{release}");
        }
    }
}

#[test]
fn an_unknown_format_kind_costs_no_product() {
    let options = json!([{"format_kind": "hologram", "params": {}}]);
    for release in [adcp::V3_1, V3_2] {
        let mut reply = catalogue_with(release, "/products/1/format_options", options.clone());
        reply["products"][1]
            .as_object_mut()
            .unwrap()
            .remove("format_ids");
        let result = read(&listing(release, CallOptions::new()), &reply);
        assert_eq!(
            warned(&result),
            ["/products/1/format_options/0/format_kind"]
        );
        let data = value(&result.into_data().unwrap());
        assert_eq!(data["products"][1]["format_options"], options);
    }
}

#[test]
fn strict_stays_exact() {
    let options = CallOptions::new().response_validation(Validation::Strict);
    let outgoing = listing(V3_2, options);
    for pointer in LISTED_VALUES {
        let result = read(&outgoing, &catalogue_with(V3_2, pointer, json!("hologram")));
        assert_eq!(error(&result).code(), "VALIDATION_ERROR");
    }
}

#[test]
fn an_unknown_arm_is_kept_whole_in_its_type() {
    let price = json!({"pricing_option_id": "p", "pricing_model": "per_gaze", "gazes": 3});
    let read: PricingOption = model(price.clone());
    assert!(matches!(read, PricingOption::Other(_)));
    assert_eq!(value(&read), price);
}

#[test]
fn an_unknown_member_of_a_closed_object_stays() {
    for release in RELEASES.iter() {
        let pagination = json!({"has_more": false, "page_hint": 2});
        let reply = catalogue_with(release, "/pagination", pagination.clone());
        let result = read(&listing(release, CallOptions::new()), &reply);
        assert_eq!(warned(&result), ["/pagination/page_hint"]);
        assert_eq!(
            value(&result.into_data().unwrap())["pagination"],
            pagination
        );
    }
}

#[test]
fn a_closed_reply_may_carry_the_envelope_of_a_later_patch() {
    let outgoing = outgoing(V3_2, "list_products", json!({}), CallOptions::new());
    let reply = json!({"outcome": "listed", "products": [], "feed_version": "v1", "cache_scope": "public",
        "status": "completed", "adcp_version": "3.2"});
    let result = read(&outgoing, &reply);
    assert!(warned(&result).contains(&"/status"), "{result:?}");
    assert!(result.into_data().is_ok());
}

#[test]
fn a_null_for_an_absent_member_is_removed() {
    for release in RELEASES.iter() {
        let outgoing = listing(release, CallOptions::new());
        for pointer in [
            "/errors",
            "/products/0/forecast",
            "/products/1/pricing_options/0/floor_price",
        ] {
            let result = read(&outgoing, &catalogue_with(release, pointer, Value::Null));
            assert_eq!(warned(&result), [pointer], "{release}");
            assert_eq!(value(&result.into_data().unwrap()).pointer(pointer), None);
        }
    }
}

fn real_faults() -> [(&'static str, Value); 3] {
    [
        ("/products/0/name", json!(7)),
        ("/products/0/name", Value::Null),
        ("/products/0/pricing_options/0/fixed_price", json!("4")),
    ]
}

#[test]
fn any_other_fault_fails_and_is_the_only_one_named() {
    for release in RELEASES.iter() {
        for (pointer, fault) in real_faults() {
            let mut reply = catalogue_with(release, pointer, fault);
            reply["products"][1]["delivery_type"] = json!("hologram");
            let result = read(&listing(release, CallOptions::new()), &reply);
            assert_eq!(result.metadata.delivery, Delivery::Answered);
            let issues = details(&result)["issues"].clone();
            assert_eq!(
                (&issues[0]["pointer"], &issues[1]),
                (&json!(pointer), &Value::Null)
            );
        }
    }
}

#[test]
fn partial_results_leave_out_the_nearest_item() {
    for release in RELEASES.iter() {
        let outgoing = listing(release, CallOptions::new().partial_results(true));
        // A product that loses its only price goes too.
        for (pointer, fault) in real_faults() {
            let result = read(&outgoing, &catalogue_with(release, pointer, fault));
            assert!(
                warned(&result).contains(&"/products/0"),
                "{release} {pointer}"
            );
            let products = value(&result.into_data().unwrap())["products"].clone();
            assert_eq!(
                (&products[0]["product_id"], &products[1]),
                (&json!("south"), &Value::Null)
            );
        }
        let result = read(
            &outgoing,
            &catalogue_with(release, "/sandbox", json!("yes")),
        );
        assert_eq!(error(&result).code(), "VALIDATION_ERROR");
    }
}

#[test]
fn an_unknown_task_status_is_not_read_as_completed() {
    let reply = catalogue_with(V3_2, "/status", json!("queued"));
    let result = read(&listing(V3_2, CallOptions::new()), &reply);
    assert_eq!(result.status.as_str(), "unknown");
}

#[tokio::test]
async fn half_of_a_surrogate_pair_reads_as_a_replacement_character() {
    let seller = Scripted::mcp(&["3.2"], |heard| {
        let reply = catalogue_with(V3_2, "/products/0/name", json!("Trail HALF"));
        let frame = heard.frame(json!({"content": [], "structuredContent": reply}));
        let body = frame.to_string().replace("HALF", r"\ud83d");
        axum::response::IntoResponse::into_response(([("content-type", "application/json")], body))
    })
    .await;
    let (client, request) = (client(Mcp, &seller.origin), value(&brief()).to_string());
    let result = (client.call_json("get_products", request, CallOptions::new())).await;
    assert_eq!(warned(&result), ["/products/0/name"]);
    let data = value(&result.into_data().unwrap());
    assert_eq!(data["products"][0]["name"], "Trail \u{fffd}");
}

#[test]
fn a_webhook_is_read_as_tolerantly_as_a_reply() {
    for release in RELEASES.iter() {
        let mut result = catalogue_with(release, "/products/0/forecast", Value::Null);
        result["products"][1]["delivery_type"] = json!("hologram");
        let body = json!({
            "idempotency_key": "whk_0123456789abcdef", "operation_id": "op-1", "task_id": "t-1",
            "task_type": "get_products", "status": "completed", "timestamp": "2027-01-04T09:00:00Z",
            "context_id": null, "message": "Done HALF", "result": result
        });
        let body = body.to_string().replace("HALF", r"\ud83d");
        let webhook = webhook::decode(body, release, None).unwrap();
        let warnings = webhook.warnings.iter();
        let pointers: Vec<_> = warnings.map(|warning| warning.pointer.as_str()).collect();
        for pointer in ["/context_id", "/message", "/result/products/0/forecast"] {
            assert!(pointers.contains(&pointer), "{release}: {pointers:?}");
        }
        assert!(webhook.result::<GetProductsResponse>().unwrap().is_some());
    }
}

#[test]
fn a_large_reply_that_cannot_be_read_is_still_handed_back_whole() {
    let mut reply = catalogue_with(V3_2, "/ext", json!({"rows": vec![json!({"n": 1}); 40_000]}));
    let outgoing = listing(V3_2, CallOptions::new());
    let data = value(&read(&outgoing, &reply).into_data().unwrap());
    assert!(data["ext"] == reply["ext"]);
    reply["products"][0]["name"] = json!(7);
    let result = read(&outgoing, &reply);
    assert!(value(&result.metadata.wire_response.unwrap()) == reply);
}
