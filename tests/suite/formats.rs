//! The rules that give a 3.0 reader format ids.

use adcp::{FormatOwner, FormatQuery, V3_0, V3_1, V3_2};
use serde_json::{Value, json};

use crate::support::case::{request, response};
use crate::support::samples::*;

fn image_option(members: Value) -> Value {
    with(json!({"format_kind": "image", "params": {}}), members)
}

fn offering(options: Value) -> Value {
    catalogue(json!([without(
        product(json!({"format_options": options})),
        "format_ids"
    )]))
}

fn reference(id: &str) -> Value {
    json!({"scope": "product", "format_option_id": id})
}

/// Names each id after what it was asked. It knows no `unrouted`, and two ids for `wide`.
fn resolver(query: &FormatQuery) -> Vec<Value> {
    let option = query
        .format
        .pointer("/format_option_ref/format_option_id")
        .unwrap_or(&query.format["format_kind"]);
    let owner = if query.owner == FormatOwner::Creative {
        "creative"
    } else {
        query.product_id.unwrap()
    };
    match option.as_str().unwrap() {
        "unrouted" => Vec::new(),
        "wide" => vec![format_id("a"), format_id("b")],
        option => vec![format_id(&format!("{owner}-{option}"))],
    }
}

#[test]
fn a_product_takes_its_ids_from_its_options() {
    let options = json!([
        image_option(json!({"v1_format_ref": [format_id("a"), format_id("b")]})),
        image_option(json!({"canonical_formats_only": true})),
        image_option(json!({"v1_format_ref": [format_id("a")]})),
    ]);
    response("get_products", V3_2, offering(options))
        .to(V3_0)
        .has(
            "/products/0/format_ids",
            json!([format_id("a"), format_id("b")]),
        )
        .rewrites(&["/products/0/format_ids M11"]);
}

#[test]
fn a_product_with_no_route_asks_the_resolver_or_is_omitted() {
    let unrouted = |members| {
        response(
            "get_products",
            V3_1,
            offering(json!([image_option(members)])),
        )
    };
    unrouted(json!({}))
        .to(V3_0)
        .has("/products", json!([]))
        .loses(&[
            "/cache_scope field_unavailable",
            "/products/0 unrepresentable_in_target",
            "/products/0/format_options field_unavailable",
        ]);
    unrouted(json!({}))
        .given(|c| c.format_resolver(&resolver))
        .to(V3_0)
        .has(
            "/products/0/format_ids",
            json!([format_id("trail-display-image")]),
        );
    unrouted(json!({"canonical_formats_only": true}))
        .given(|c| c.format_resolver(&resolver))
        .to(V3_0)
        .has("/products", json!([]));
}

#[test]
fn a_package_needs_a_route_for_every_selector() {
    let selecting = |ids: &[&str]| {
        request(
            "create_media_buy",
            V3_1,
            buy_of(
                json!({"format_option_refs": ids.iter().map(|id| reference(id)).collect::<Value>()}),
            ),
        )
    };
    let place = "/packages/0/format_option_refs";
    selecting(&["tall"]).to(V3_0).is_refused_at(place);
    selecting(&["tall"])
        .dropping()
        .to(V3_0)
        .loses(&[&format!("{place} field_unavailable")]);
    selecting(&["tall", "unrouted"])
        .given(|c| c.format_resolver(&resolver))
        .to(V3_0)
        .is_refused_at(place);
    selecting(&["tall", "wide"])
        .given(|c| c.format_resolver(&resolver))
        .to(V3_0)
        .has("/packages/0", package(json!({"format_ids": [format_id("trail-display-tall"), format_id("a"), format_id("b")]})))
        .loses(&[]);
}

#[test]
fn a_package_that_gives_both_spellings_binds_nobody() {
    request(
        "create_media_buy",
        V3_1,
        buy_of(
            json!({"format_option_refs": [reference("tall")], "format_ids": [format_id("tall")]}),
        ),
    )
    .to(V3_0)
    .loses(&["/packages/0/format_option_refs field_unavailable"]);
}

#[test]
fn a_creative_needs_exactly_one_id() {
    let synced = |id| {
        let canonical = without(
            creative(json!({"format_kind": "image", "format_option_ref": reference(id)})),
            "format_id",
        );
        request(
            "sync_creatives",
            V3_2,
            mutation(json!({"creatives": [canonical]})),
        )
        .dropping()
    };
    synced("tall")
        .to(V3_0)
        .is_refused_at("/creatives/0/format_option_ref");
    synced("wide")
        .given(|c| c.format_resolver(&resolver))
        .to(V3_0)
        .is_refused_at("/creatives/0/format_option_ref");
    synced("tall")
        .given(|c| c.format_resolver(&resolver))
        .to(V3_0)
        .has(
            "/creatives/0",
            creative(json!({"format_id": format_id("creative-tall")})),
        );
}

#[test]
fn a_creative_with_both_spellings_keeps_its_own_id() {
    let both = creative(json!({"format_option_ref": reference("tall")}));
    request(
        "sync_creatives",
        V3_1,
        mutation(json!({"creatives": [both]})),
    )
    .to(V3_0)
    .has("/creatives/0", creative(json!({})));
}

#[test]
fn a_resolvers_answer_is_validated() {
    request(
        "create_media_buy",
        V3_1,
        buy_of(json!({"format_kind": "image"})),
    )
    .given(|c| c.format_resolver(&|_| vec![json!("not an id")]))
    .to(V3_0)
    .is_refused_at("/packages/0/format_ids");
}

#[test]
fn what_has_an_id_already_or_no_selector_needs_no_route() {
    let both = product(json!({"format_options": [image_option(json!({}))]}));
    response("get_products", V3_1, catalogue(json!([both])))
        .to(V3_0)
        .has("/products", json!([product(json!({}))]));
    let creatives = json!({"creatives": [creative(json!({}))]});
    request("sync_creatives", V3_1, mutation(creatives.clone()))
        .to(V3_0)
        .has("/creatives", creatives["creatives"].clone());
}

#[test]
fn the_resolver_hears_of_each_creatives_own_product() {
    let holding = |product_id| {
        let canonical = without(creative(json!({"format_kind": "image"})), "format_id");
        package(json!({"product_id": product_id, "creatives": [canonical, canonical]}))
    };
    let packages = json!({"packages": [holding("maps"), holding("gear")]});
    request("create_media_buy", V3_1, buy(packages))
        .given(|c| c.format_resolver(&|query| vec![format_id(query.product_id.unwrap())]))
        .to(V3_0)
        .has("/packages/0/creatives/1/format_id", format_id("maps"))
        .has("/packages/1/creatives/0/format_id", format_id("gear"));
}
