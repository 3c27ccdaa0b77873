//! The rules for older spellings.

use adcp::{V3_0, V3_1, V3_2};
use serde_json::{Value, json};

use crate::support::case::{document, request, response};
use crate::support::samples::*;

#[test]
fn signal_ref_respells_signal_references() {
    let references = json!([
        {"scope": "data_provider", "data_provider_domain": "data.test", "signal_id": "hikers"},
        {"scope": "signal_source", "signal_source_url": "https://signals.test/", "signal_id": "skiers"},
    ]);
    let ids = json!([
        {"source": "catalog", "data_provider_domain": "data.test", "id": "hikers"},
        {"source": "agent", "agent_url": "https://signals.test/", "id": "skiers"},
    ]);
    request("get_signals", V3_1, json!({"signal_refs": references}))
        .to(V3_0)
        .has("/signal_ids", ids.clone())
        .rewrites(&["/signal_refs M1"]);
    request(
        "get_signals",
        V3_1,
        json!({"signal_refs": references, "signal_ids": ids}),
    )
    .to(V3_0)
    .has("/signal_ids", ids.clone())
    .loses(&[]);
    request(
        "get_signals",
        V3_1,
        json!({"signal_refs": references, "signal_ids": [ids[1]]}),
    )
    .to(V3_0)
    .has("/signal_ids", json!([ids[1]]))
    .loses(&["/signal_refs field_unavailable"]);
    document(
        "core/signal-targeting.json",
        V3_2,
        json!({"signal_ref": references[0], "value_type": "binary", "value": true}),
    )
    .to(V3_0)
    .has("/signal_id", ids[0].clone());
}

#[test]
fn signal_ref_reports_a_reference_that_the_id_beside_it_does_not_match() {
    let reference = json!({"scope": "data_provider", "data_provider_domain": "data.test", "signal_id": "hikers"});
    let id = json!({"source": "catalog", "data_provider_domain": "data.test", "id": "hikers"});
    let other_id = with(id.clone(), json!({"id": "skiers"}));
    let longer = with(reference.clone(), json!({"note": "n"}));
    for (references, ids) in [
        (json!([reference]), json!([other_id])),
        (json!([longer]), json!([id])),
        (json!([reference]), json!([id, other_id])),
    ] {
        let both = json!({"signal_refs": references, "signal_ids": ids});
        request("get_signals", V3_1, both)
            .to(V3_0)
            .loses(&["/signal_refs field_unavailable"]);
    }
}

#[test]
fn signal_ref_has_no_form_for_a_products_own_signal() {
    let own = json!({"scope": "product", "signal_id": "regulars"});
    request("get_signals", V3_1, json!({"signal_refs": [own]}))
        .dropping()
        .to(V3_0)
        .is_refused_at("/signal_refs/0");
    let signal = json!({"signal_ref": own, "signal_agent_segment_id": "s", "name": "Regulars", "description": "Weekly.", "value_type": "binary", "signal_type": "owned", "deployments": []});
    response(
        "get_signals",
        V3_1,
        json!({"status": "completed", "cache_scope": "public", "signals": [signal]}),
    )
    .to(V3_0)
    .has("/signals", json!([]));
}

#[test]
fn placement_refs_turns_one_publishers_references_into_ids() {
    let assigned = |references| {
        let assignment = json!({"creative_id": "cr-1", "placement_refs": references, "placement_ids": ["stale"]});
        request(
            "update_media_buy",
            V3_1,
            update(
                json!({"packages": [{"package_id": "pk-1", "creative_assignments": [assignment]}]}),
            ),
        )
        .to(V3_0)
    };
    let place = |domain, id| json!({"publisher_domain": domain, "placement_id": id});
    assigned(json!([{"placement_id": "top"}, place("trails.test", "side")]))
        .has("/packages/0/creative_assignments/0", json!({"creative_id": "cr-1", "placement_ids": ["top", "side"]}))
        .loses(&["/packages/0/creative_assignments/0/placement_refs/1/publisher_domain field_unavailable"]);
    assigned(json!([
        place("trails.test", "top"),
        place("peaks.test", "top")
    ]))
    .is_refused_at("/packages/0/creative_assignments/0/placement_refs");
}

#[test]
fn rename_respells_the_total() {
    let page = json!({"limit": 5, "offset": 0, "has_more": false});
    let report = delivery(
        json!({"currency": "EUR", "creatives": [], "pagination": with(page.clone(), json!({"total_count": 3}))}),
    );
    response("get_creative_delivery", V3_1, report)
        .to(V3_0)
        .has("/pagination", with(page, json!({"total": 3})))
        .rewrites(&["/pagination/total_count M3"]);
}

#[test]
fn delivery_currency_takes_the_root_currency_only_from_rows_that_all_state_it() {
    let downgraded = |rows| {
        response(
            "get_media_buy_delivery",
            V3_2,
            delivery(json!({"media_buy_deliveries": rows})),
        )
        .to(V3_1)
    };
    let euros = delivery_row(&["EUR"], json!({}));
    downgraded(json!([
        euros,
        delivery_row(&[], json!({"currency": "EUR"}))
    ]))
    .has("/currency", json!("EUR"))
    .loses(&[]);
    downgraded(json!([euros, delivery_row(&["NOK"], json!({}))])).is_refused_at("/currency");
    downgraded(json!([euros, delivery_row(&[], json!({}))])).is_refused_at("/currency");
    downgraded(json!([])).is_refused_at("/currency");
}

#[test]
fn delivery_currency_copies_the_root_currency_to_the_rows_that_agree() {
    let rows = [
        delivery_row(&["EUR"], json!({})),
        delivery_row(&["EUR", "NOK"], json!({})),
    ];
    response(
        "get_media_buy_delivery",
        V3_1,
        delivery(json!({"currency": "EUR", "media_buy_deliveries": rows})),
    )
    .to(V3_2)
    .has("/media_buy_deliveries/0/currency", json!("EUR"))
    .rewrites(&["/media_buy_deliveries/0/currency M4"]);
}

#[test]
fn delivery_currency_reports_a_rows_currency_that_is_not_the_roots() {
    let rows = ["EUR", "NOK"].map(|currency| delivery_row(&[], json!({"currency": currency})));
    let report = delivery(json!({"currency": "EUR", "media_buy_deliveries": rows}));
    response("get_media_buy_delivery", V3_2, report)
        .to(V3_1)
        .loses(&[
            "/currency meaning_changed",
            "/media_buy_deliveries/1/currency field_unavailable",
        ]);
}

#[test]
fn delivery_currency_derives_no_root_currency_on_the_way_up() {
    let report = delivery(json!({"media_buy_deliveries": [delivery_row(&["EUR"], json!({}))]}));
    response("get_media_buy_delivery", V3_1, report)
        .invalid()
        .to(V3_2)
        .lacks("/currency");
}

#[test]
fn assignments_respells_operations_whose_validation_is_strict_already() {
    let operation = json!({"operation": "assign", "creative_id": "cr-1", "package_id": "pk-1"});
    let members = json!({"assignment_operations": [operation], "validation_mode": "strict", "creatives": [creative(json!({}))]});
    request("sync_creatives", V3_2, mutation(members))
        .to(V3_1)
        .rewrites(&["/assignment_operations M5"]);
}

#[test]
fn assignments_respells_operations_that_only_assign() {
    let operation = |verb| json!({"operation": verb, "creative_id": "cr-1", "package_id": "pk-1"});
    let synced = |operations| {
        request(
            "sync_creatives",
            V3_2,
            mutation(
                json!({"creatives": [creative(json!({}))], "assignment_operations": operations}),
            ),
        )
        .to(V3_0)
    };
    synced(json!([operation("assign")]))
        .has(
            "/assignments",
            json!([{"creative_id": "cr-1", "package_id": "pk-1"}]),
        )
        .has("/validation_mode", json!("strict"))
        .loses(&[]);
    synced(json!([operation("assign"), operation("unassign")]))
        .is_refused_at("/assignment_operations");
}

#[test]
fn buy_bid_makes_a_buys_bid_the_default_of_its_packages() {
    let packages = [
        package(json!({})),
        package(json!({"bidding": {"bid_amount": 3.5}})),
    ];
    request("create_media_buy", V3_2, buy(json!({"bidding": {"bid_amount": 2}, "packages": packages})))
        .to(V3_1)
        .has("", buy(json!({"packages": [package(json!({"bid_price": 2})), package(json!({"bid_price": 3.5}))]})))
        .rewrites(&["/bidding M6", "/packages/0/bid_price M6", "/packages/1/bidding M6"]);
}

#[test]
fn package_bid_absorbs_only_a_bid_that_equals_the_price_beside_it() {
    let bidding = |price| {
        let both = json!({"bidding": {"bid_amount": 2}, "bid_price": price});
        request("create_media_buy", V3_2, buy_of(both))
            .invalid()
            .to(V3_1)
    };
    bidding(2)
        .has("", buy_of(json!({"bid_price": 2})))
        .loses(&[]);
    bidding(3).is_refused_at("/packages/0/bidding");
}

#[test]
fn package_bid_leaves_any_other_bidding_binding() {
    let automatic = || {
        request(
            "create_media_buy",
            V3_2,
            with(
                buy_of(json!({"bidding": {"automatic": true}})),
                json!({"bidding": {"bid_amount": 2}}),
            ),
        )
    };
    automatic().to(V3_1).is_refused_at("/packages/0/bidding");
    automatic()
        .dropping()
        .to(V3_1)
        .lacks("/packages/0/bid_price");
    request(
        "update_media_buy",
        V3_2,
        update(json!({"bidding": {"bid_amount": 2}})),
    )
    .to(V3_1)
    .is_refused_at("/bidding");
    let proposal = json!({"proposal_id": "pr", "total_budget": {"amount": 9, "currency": "EUR"}, "bidding": {"bid_amount": 2}});
    request("create_media_buy", V3_2, without(buy(proposal), "packages"))
        .to(V3_1)
        .is_refused_at("/bidding");
}

#[test]
fn postal_alias_respells_a_postal_system_wherever_it_appears() {
    let area = |country, system| {
        buy_of(
            json!({"targeting_overlay": {"geo_postal_areas_exclude": [{"country": country, "system": system, "values": ["1"]}]}}),
        )
    };
    let place = "/packages/0/targeting_overlay/geo_postal_areas_exclude/0";
    request("create_media_buy", V3_2, area("GB", "outward"))
        .to(V3_0)
        .has(place, json!({"system": "gb_outward", "values": ["1"]}))
        .loses(&[]);
    request("create_media_buy", V3_2, area("NO", "postal_code"))
        .dropping()
        .to(V3_0)
        .is_refused_at(place);

    let pair = |members| with(json!({"country": "AT", "system": "plz"}), members);
    request("get_products", V3_1, json!({"buying_mode": "wholesale", "filters": {"required_geo_targeting": [pair(json!({"level": "postal_area"}))]}}))
        .to(V3_0)
        .has("/filters/required_geo_targeting/0", json!({"level": "postal_area", "system": "at_plz"}));
    request(
        "get_media_buy_delivery",
        V3_1,
        json!({"reporting_dimensions": {"geo": pair(json!({"geo_level": "postal_area"}))}}),
    )
    .to(V3_0)
    .has(
        "/reporting_dimensions/geo",
        json!({"geo_level": "postal_area", "system": "at_plz"}),
    );
    let mut row = delivery_row(&["EUR"], json!({}));
    row["by_package"][0]["by_geo"] = json!([pair(
        json!({"geo_level": "postal_area", "geo_code": "1010", "impressions": 1, "spend": 1})
    )]);
    response(
        "get_media_buy_delivery",
        V3_1,
        delivery(json!({"currency": "EUR", "media_buy_deliveries": [row]})),
    )
    .to(V3_0)
    .has(
        "/media_buy_deliveries/0/by_package/0/by_geo/0/system",
        json!("at_plz"),
    );
}

#[test]
fn postal_support_turns_support_into_flags() {
    let support = json!({"CA": ["fsa", "full"], "NO": ["postal_code"], "de_plz": true});
    let flags = json!({"ca_fsa": true, "ca_full": true, "de_plz": true});
    response(
        "get_adcp_capabilities",
        V3_1,
        capabilities(json!({"execution": {"targeting": {"geo_postal_areas": support}}})),
    )
    .to(V3_0)
    .has(
        "/media_buy/execution/targeting/geo_postal_areas",
        flags.clone(),
    )
    .loses(&["/media_buy/execution/targeting/geo_postal_areas/NO/0 postal_system_unavailable"]);
    document(
        "core/geo-breakdown-support.json",
        V3_1,
        json!({"postal_area": support}),
    )
    .to(V3_0)
    .has("/postal_area", flags);
}

fn placed(placements: Value) -> Value {
    product(json!({"placements": placements}))
}

#[test]
fn placement_of_3_0_is_inline_and_targetable() {
    let older = json!({"placement_id": "top", "name": "Top"});
    let newer = with(
        older.clone(),
        json!({"kind": "seller_inline", "mode": "targetable"}),
    );
    document("core/product.json", V3_0, placed(json!([older])))
        .to(V3_1)
        .has("", placed(json!([newer])));

    let included = with(newer.clone(), json!({"mode": "included"}));
    let unnamed = json!({"placement_id": "side", "kind": "publisher_ref", "publisher_domain": "trails.test", "mode": "targetable"});
    document(
        "core/product.json",
        V3_1,
        placed(json!([included, unnamed, newer])),
    )
    .to(V3_0)
    .has("", placed(json!([older])));
    document("core/product.json", V3_1, placed(json!([included])))
        .to(V3_0)
        .lacks("/placements");
}

#[test]
fn product_card_omits_a_card_that_has_no_3_0_form() {
    let older_card = json!({"format_id": format_id("card"), "manifest": {}});
    document(
        "core/product.json",
        V3_1,
        product(json!({"product_card": {}, "product_card_detailed": older_card})),
    )
    .to(V3_0)
    .has("/product_card_detailed", older_card)
    .loses(&["/product_card unrepresentable_in_target"]);
}

#[test]
fn removed_values_omits_what_a_newer_release_removed() {
    let asset = json!({"asset_type": "vast", "delivery_type": "inline", "content": "<VAST/>", "tracking_events": ["notUsed", "start"]});
    request(
        "sync_creatives",
        V3_0,
        mutation(json!({"creatives": [creative(json!({"assets": {"spot": asset}}))]})),
    )
    .to(V3_2)
    .loses(&["/creatives/0/assets/spot/tracking_events/0 enum_unavailable"]);

    let render = |sandbox| json!({"render_id": "r", "output_format": "url", "preview_url": "https://cdn.test/", "role": "primary", "embedding": {"recommended_sandbox": sandbox}});
    document(
        "creative/preview-render.json",
        V3_1,
        render("allow-scripts"),
    )
    .to(V3_2)
    .loses(&["/embedding/recommended_sandbox unrepresentable_in_target"]);
    document("creative/preview-render.json", V3_1, render(""))
        .to(V3_2)
        .loses(&[]);
}
