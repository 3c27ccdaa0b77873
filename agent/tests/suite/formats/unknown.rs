//! Members and enum values that no release has cost nothing in translation.

use adcp::{V3_0, V3_1};
use adcp_agent::Validation;
use adcp_agent::formats::Dialect;

use super::projection::{canonical, catalogued, definition, slot};
use super::*;

/// The data of a reply that its schema may refuse.
fn read(buyer: &Buyer, tool: &str, request: &Value, response: &Value) -> Value {
    let options = buyer
        .options
        .clone()
        .response_validation(Validation::Tolerant);
    let call = Call::new(tool, request.to_string(), options).unwrap();
    let answer = Answer::success(Model::from_json(response.to_string()).unwrap());
    let result = call.prepare(buyer.release.into()).unwrap().finish(answer);
    let mut result: Value = serde_json::from_str(&result.to_json().unwrap()).unwrap();
    assert_eq!(result["adcp_error"], Value::Null);
    assert_eq!(result["data"].get("errors"), None);
    result["data"].take()
}

fn discover(buyer: &Buyer, formats: Value) -> Value {
    let offered = products(&[product("guides", formats)]);
    read(buyer, "get_products", &brief(), &offered)["products"][0].take()
}

#[test]
fn an_id_keeps_an_unknown_member_there_and_back() {
    let id = with(standard("video_30s"), json!({"frame_rate": 50}));
    for release in [V3_0, V3_1, V3_2] {
        let buyer = Buyer::at(release);
        let option = &discover(&buyer, json!({"format_ids": [id]}))["format_options"][0];
        assert_eq!(option["v1_format_ref"], json!([id]));
        let sent = buyer.ids_for("guides", option["format_option_id"].clone());
        assert_eq!(sent, Ok(json!([id])));

        let listed = library(json!({"format_id": id}));
        let data = read(&buyer, "list_creatives", &json!({}), &listed);
        assert_eq!(data["creatives"][0]["format_kind"], "video_hosted");
    }
}

#[test]
fn a_sellers_options_stay_as_sent_and_can_be_bought() {
    let option = |name: &str, kind, params| json!({"format_option_id": name, "format_kind": kind, "params": params, "v1_format_ref": [own(name)]});
    let options = json!([
        option("scent", "scent", json!({})),
        option("box", "image", json!({"image_formats": ["jxl"]})),
        option(
            "tile",
            "image",
            json!({"sizes": [{"width": 90, "height": 90, "depth": 2}]})
        ),
    ]);
    let names = ["scent", "box", "tile"];
    for release in [V3_1, V3_2] {
        let mut buyer = Buyer::at(release);
        buyer.options = buyer.options.creative_dialect(Dialect::Legacy);
        let formats = json!({"format_options": options, "format_ids": names.map(own)});
        assert_eq!(
            discover(&buyer, formats)["format_options"],
            options,
            "{release}"
        );
        for name in names {
            let ids = if release == V3_1 {
                json!([own(name)])
            } else {
                Value::Null
            };
            assert_eq!(buyer.ids_for("guides", name), Ok(ids));
        }
    }
}

#[test]
fn a_catalogue_entry_keeps_its_product() {
    let slots = json!([{"asset_group_id": "model", "asset_type": "mesh"}]);
    let sizes = json!({"sizes": [{"width": 90, "height": 90, "depth": 2}]});
    for (members, kind, params) in [
        (json!({"canonical": {"kind": "scent"}}), "scent", json!({})),
        (
            json!({"canonical": {"kind": "image", "asset_source": "crowd_sourced"}}),
            "image",
            json!({"asset_source": "crowd_sourced"}),
        ),
        (
            json!({"canonical": {"kind": "html5", "slots_override": slots}}),
            "html5",
            json!({"slots": slots}),
        ),
        (
            json!({"canonical_parameters": {"format_kind": "image", "params": sizes}}),
            "image",
            sizes.clone(),
        ),
        (
            json!({"assets": [slot("daast", json!({"daast_version": "1.2"}))]}),
            "audio_daast",
            json!({"daast_version": "1.2"}),
        ),
        (
            json!({"assets": [slot("vast", json!({"vast_version": "4.3.1"}))]}),
            "video_vast",
            json!({"vast_version": "4.3.1"}),
        ),
    ] {
        let buyer = Buyer::knowing(V3_0, &catalogued(&[definition(&own("skin"), members)]));
        let ids = json!({"format_ids": [own("skin")]});
        let placement = with(json!({"placement_id": "top", "name": "Top"}), ids.clone());
        let product = discover(&buyer, with(ids, json!({"placements": [placement]})));
        let option = &product["format_options"][0];
        assert_eq!(
            (&option["format_kind"], &option["params"]),
            (&json!(kind), &params)
        );
        assert_eq!(product["placements"][0]["format_options"], json!([option]));
        let sent = buyer.ids_for("guides", option["format_option_id"].clone());
        assert_eq!(sent, Ok(json!([own("skin")])));
    }
}

#[test]
fn any_other_fault_of_a_catalogue_entry_still_counts() {
    for params in [
        json!({"asset_source": 7}),
        json!({"asset_source": "crowd_sourced", "width": 90}),
    ] {
        let stated = json!({"canonical_parameters": {"format_kind": "image", "params": params}});
        let formats = catalogued(&[definition(&own("skin"), stated)]);
        assert_eq!(canonical(&formats, &own("skin")), Value::Null, "{params}");
    }
}
