//! Reports and logs, and faults that users of other SDKs have met.

use std::io;
use std::sync::{Arc, Mutex};

use adcp::{Conversion, Subject, V3_0, V3_1, V3_2};
use serde_json::json;
use tracing::Level;
use tracing::level_filters::LevelFilter;

use crate::support::case::{document, response};
use crate::support::samples::*;

#[test]
fn a_loss_names_its_hop_and_points_into_the_input_after_items_have_gone() {
    let products = [
        product(json!({"pricing_options": [revenue_share()]})),
        product(json!({"reporting_capabilities": reporting(&["quartile_25", "follows", "spend"])})),
    ];
    let outcome = response("get_products", V3_2, catalogue(json!(products))).to(V3_0);
    assert_eq!(
        outcome
            .report()
            .losses()
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>(),
        [
            "/products/0/pricing_options/0: unrepresentable_in_target (3.2 -> 3.1)",
            "/products/0: unrepresentable_in_target (3.2 -> 3.1)",
            "/products/1/reporting_capabilities/available_metrics/0: enum_unavailable (3.2 -> 3.1)",
            "/cache_scope: field_unavailable (3.1 -> 3.0)",
            "/products/1/reporting_capabilities/available_metrics/1: enum_unavailable (3.1 -> 3.0)",
        ]
    );
}

#[test]
fn an_error_points_into_the_input_after_items_have_gone() {
    let products = [
        product(json!({"pricing_options": [revenue_share()]})),
        without(
            product(json!({"format_options": [{"format_kind": "image", "params": {}}]})),
            "format_ids",
        ),
    ];
    response("get_products", V3_2, catalogue(json!(products)))
        .given(|conversion| conversion.format_resolver(&|_| vec![json!({"id": "homeless"})]))
        .to(V3_0)
        .is_refused_at("/products/1/format_ids");
}

#[test]
fn a_report_serialises_without_values() {
    let outcome = response(
        "create_media_buy",
        V3_2,
        bought(json!({"status": "completed", "name": "Summer"})),
    )
    .to(V3_0);
    let expected = json!({
        "losses": [{"pointer": "/name", "source_version": "3.2", "target_version": "3.1", "reason": "field_unavailable"}],
        "rewrites": [{"pointer": "/status", "rule": "S1"}],
    });
    assert_eq!(serde_json::to_value(outcome.report()).unwrap(), expected);
}

#[test]
fn the_summary_collapses_indexes_and_stops_at_ten_pointers() {
    let labelled = product(json!({"video_placement_types": ["instream"]}));
    assert_eq!(
        response("get_products", V3_1, catalogue(json!([labelled, labelled])))
            .to(V3_0)
            .report()
            .summary()
            .unwrap(),
        "AdCP conversion of get_products 3.1 -> 3.0 dropped 3 field(s): /cache_scope, /products/*/video_placement_types"
    );

    let image = json!({"asset_type": "image", "url": "https://cdn.test/a.png", "width": 2, "height": 2, "file_size_bytes": 9});
    let assets: serde_json::Map<_, _> = ('a'..='l')
        .map(|key| (key.to_string(), image.clone()))
        .collect();
    let summary = document(
        "core/creative-asset.json",
        V3_2,
        creative(json!({"assets": assets})),
    )
    .to(V3_1)
    .report()
    .summary()
    .unwrap();
    assert!(
        summary.ends_with("/assets/j/file_size_bytes and 2 more"),
        "{summary}"
    );
    assert_eq!(
        document("core/product.json", V3_2, product(json!({})))
            .to(V3_1)
            .report()
            .summary(),
        None
    );
}

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn losses_are_logged_at_the_callers_level_on_one_line_each() {
    let logged = |conversion: Conversion| {
        let log = Log::default();
        let writer = log.clone();
        let subscriber = tracing_subscriber::fmt()
            .with_max_level(Level::TRACE)
            .without_time()
            .with_writer(move || writer.clone());
        let payload = json!({"postal_area": {"N\nO": ["hidden"]}});
        // With one live subscriber, `tracing` caches what another test's thread, which has none, wanted.
        let _second = tracing::Dispatch::new(tracing_subscriber::registry());
        tracing::subscriber::with_default(subscriber.finish(), || {
            conversion.run_value(&payload).unwrap()
        });
        String::from_utf8(log.0.lock().unwrap().clone()).unwrap()
    };
    let conversion = || {
        Conversion::new(
            Subject::schema("core/geo-breakdown-support.json"),
            V3_1,
            V3_0,
        )
    };
    let line = "adcp::conversion: AdCP conversion lost a value subject=\"core/geo-breakdown-support.json\" pointer=/postal_area/N\\nO/0 \
                source_version=\"3.1\" target_version=\"3.0\" reason=\"postal_system_unavailable\"\n";
    assert_eq!(logged(conversion()), format!(" WARN {line}"));
    assert_eq!(
        logged(conversion().loss_log_level(Level::DEBUG)),
        format!("DEBUG {line}")
    );
    assert_eq!(logged(conversion().loss_log_level(LevelFilter::OFF)), "");
}

/// A list of newer brand members that was kept by hand dropped two that 3.0 has.
#[test]
fn a_closed_brand_reference_loses_only_what_3_0_lacks() {
    let kept = json!({"domain": "boots.test", "industries": ["outdoors"], "data_subject_contestation": {"email": "privacy@boots.test"}});
    let brand = with(kept.clone(), json!({"brand_kit_override": {}}));
    crate::support::case::request("create_media_buy", V3_1, buy(json!({"brand": brand})))
        .to(V3_0)
        .has("/brand", kept)
        .loses(&["/brand/brand_kit_override field_unavailable"]);
}

/// Tasks and buys share three states, so no validator notices when one overwrites the other.
#[test]
fn a_state_that_tasks_and_buys_share_still_moves() {
    for state in ["active", "completed", "canceled", "rejected"] {
        let upgraded =
            response("create_media_buy", V3_0, bought(json!({"status": state}))).to(V3_2);
        upgraded
            .has("/status", json!("completed"))
            .has("/media_buy_status", json!(state));
        response("create_media_buy", V3_2, upgraded.converted().value.clone())
            .to(V3_0)
            .has("", bought(json!({"status": state})));
    }
}

/// A seller that passed the 3.1 suite sent create responses that the 3.0 schema refused.
#[test]
fn a_downgraded_buy_satisfies_an_independent_3_0_validator() {
    let newer = bought(
        json!({"status": "completed", "media_buy_status": "pending_creatives", "confirmed_at": null, "valid_actions": ["pause", "extend_flight"]}),
    );
    let oracle =
        crate::support::oracle::validator(V3_0, "media-buy/create-media-buy-response.json");
    assert!(!oracle.is_valid(&newer));
    assert!(
        oracle.is_valid(
            &response("create_media_buy", V3_1, newer)
                .to(V3_0)
                .converted()
                .value
        )
    );
}

/// Early patches of 3.1 refused this null and later ones accept it, so the patch matters.
#[test]
fn a_null_metric_is_valid_in_the_patch_that_we_pin() {
    assert_eq!(V3_1.schema_version(), "3.1.27");
    let metrics = document(
        "core/delivery-metrics.json",
        V3_1,
        json!({"completion_rate": null}),
    );
    metrics.to(V3_2).has("/completion_rate", json!(null));
    metrics
        .to(V3_0)
        .loses(&["/completion_rate null_unavailable"]);
}

/// A seller stored neither member, and defaulting the revision to 1 would invent a token.
#[test]
fn a_required_member_is_never_filled_from_a_default() {
    let bare = json!({"media_buy_id": "buy-12", "packages": []});
    response("create_media_buy", V3_0, bare.clone())
        .dropping()
        .to(V3_1)
        .is_refused_at("/revision");
    response("create_media_buy", V3_0, bare)
        .with(|c| c.require_valid_target(false))
        .to(V3_1)
        .is_refused_at("/revision");
    // `sandbox` has a default in the schema.
    let key = json!({"brand": {"domain": "boots.test"}, "operator": "agency.test"});
    document("core/account-ref.json", V3_0, key.clone())
        .to(V3_2)
        .has("", key);
}

/// One old code became two new ones, by a value in its details, and sellers send codes of their own.
#[test]
fn an_error_code_is_never_guessed_at_or_refused() {
    let examples = [
        json!({"code": "PERMISSION_DENIED", "message": "m", "details": {"scope": "agent", "status": "suspended"}}),
        json!({"code": "AGENT_SUSPENDED", "message": "m", "recovery": "terminal"}),
        json!({"code": "FUTURE_CODE", "message": "m"}),
    ];
    for error in examples {
        for (source, target) in [(V3_0, V3_2), (V3_2, V3_0)] {
            response(
                "create_media_buy",
                source,
                json!({"status": "failed", "errors": [error]}),
            )
            .to(target)
            .has("/errors/0", error.clone())
            .loses(&[]);
        }
    }
}
