//! The formats of the reference creative agent, which need no catalogue.

use adcp::{V3_0, V3_1};

use super::projection::{canonical, catalogued, definition, slot};
use super::*;

#[test]
fn products_in_reference_formats_stay_and_are_bought_by_their_ids() {
    let kinds = [
        ("video_vast_30s", "video_vast"),
        ("display_728x90_html", "html5"),
        ("audio_standard_15s", "audio_hosted"),
        ("display_320x50_html", "html5"),
        ("audio_30s", "audio_hosted"),
        ("native_mention", "agent_placement"),
    ];
    for release in [V3_0, V3_1, V3_2] {
        for owner in [STANDARD, STANDARD.trim_end_matches('/')] {
            let ids = |name| json!([{"agent_url": owner, "id": name}]);
            let offered = kinds.map(|(name, _)| product(name, json!({"format_ids": ids(name)})));
            let buyer = Buyer::at(release);
            let result = buyer.call("get_products", &brief(), &products(&offered));
            assert_eq!(result["data"].get("errors"), None);
            for (index, (name, kind)) in kinds.into_iter().enumerate() {
                let option = &result["data"]["products"][index]["format_options"][0];
                assert_eq!(option["format_kind"], kind, "{name}");
                let sent = buyer.ids_for(name, option["format_option_id"].clone());
                assert_eq!(sent, Ok(ids(name)));
            }
        }
    }
}

#[test]
fn every_reference_format_gives_a_valid_declaration() {
    let table = include_str!("../../../src/formats/reference.json");
    let table: serde_json::Map<String, Value> = serde_json::from_str(table).unwrap();
    assert_eq!(table.len(), 69);
    for (name, format) in &table {
        let declaration = canonical(&Formats::new(), &standard(name));
        assert_eq!(declaration["format_kind"], format["kind"], "{name}");
        assert_eq!(
            &declaration["params"],
            format.get("params").unwrap_or(&json!({})),
            "{name}"
        );
        assert_valid(
            V3_2,
            Subject::schema("core/product-format-declaration.json"),
            &declaration,
        );
    }
}

#[test]
fn an_id_narrows_a_reference_format_and_never_contradicts_it() {
    let params = |name, members| {
        canonical(&Formats::new(), &with(standard(name), members))["params"].clone()
    };
    let size = json!({"width": 320, "height": 100});
    assert_eq!(params("display_html", size.clone()), size);
    assert_eq!(params("display_728x90_html", size), Value::Null);
    assert_eq!(
        params("video_vast", json!({"duration_ms": 6000})),
        json!({"duration_ms_exact": 6000})
    );
}

#[test]
fn a_reference_format_yields_only_to_a_catalogue_and_holds_only_for_its_owner() {
    let id = standard("audio_standard_15s");
    let formats = catalogued(&[definition(
        &id,
        json!({"canonical": {"kind": "audio_daast"}}),
    )]);
    assert_eq!(canonical(&formats, &id)["format_kind"], "audio_daast");

    let audio = slot(
        "audio",
        json!({"min_duration_ms": 15000, "max_duration_ms": 15000}),
    );
    let formats = catalogued(&[definition(&id, json!({"assets": [audio]}))]);
    assert_eq!(
        canonical(&formats, &id)["params"],
        json!({"duration_ms_exact": 15000})
    );

    // This definition says nothing about the kind.
    let formats = catalogued(&[definition(&id, json!({}))])
        .converter(|_| Some(json!({"format_kind": "image", "params": {}}).into()));
    assert_eq!(canonical(&formats, &id)["format_kind"], "audio_hosted");

    assert_eq!(
        canonical(&Formats::new(), &own("audio_standard_15s")),
        Value::Null
    );
}
