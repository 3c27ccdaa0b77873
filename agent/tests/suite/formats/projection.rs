//! From a legacy id to a canonical declaration, source by source.

use adcp::V3_1;
use adcp_agent::formats::Dialect;

use super::*;

pub fn canonical(formats: &Formats, id: &Value) -> Value {
    json!(formats.canonical(&Json::from(id.clone())))
}

pub fn definition(id: &Value, members: Value) -> Value {
    with(json!({"format_id": id, "name": "A format"}), members)
}

pub fn slot(asset_type: &str, requirements: Value) -> Value {
    json!({
        "item_type": "individual", "asset_id": "main", "asset_type": asset_type, "required": true,
        "requirements": requirements,
    })
}

pub fn catalogued(definitions: &[Value]) -> Formats {
    let formats = Formats::new();
    formats.add_catalogue(&models(definitions)).unwrap();
    formats
}

fn converting_to(formats: Formats, declaration: Value) -> Formats {
    formats.converter(move |_| Some(declaration.clone().into()))
}

#[test]
fn each_source_outranks_the_next() {
    let kind = |formats: &Formats, id: &Value| canonical(formats, id)["format_kind"].clone();
    let stating = |id: &Value, kind| definition(id, json!({"canonical": {"kind": kind}}));
    let converted =
        |formats| converting_to(formats, json!({"format_kind": "display_tag", "params": {}}));
    let (registered, unusual) = (standard("display_300x250"), standard("display_123x45"));

    let formats = catalogued(&[stating(&registered, "html5")]);
    assert_eq!(kind(&formats, &registered), "html5");
    let mut buyer = Buyer::knowing(V3_1, &formats);
    buyer.options = buyer.options.creative_dialect(Dialect::Legacy);
    let options = json!([image("mrec", [300, 250], std::slice::from_ref(&registered))]);
    let offered = product(
        "guides",
        json!({"format_ids": [registered], "format_options": options}),
    );
    assert_eq!(buyer.discover(&[offered]), options);

    let zipped = |id| definition(id, json!({"assets": [slot("zip", json!({}))]}));
    let formats = converted(catalogued(&[zipped(&registered), zipped(&own("skin"))]));
    assert_eq!(kind(&formats, &registered), "image");
    assert_eq!(kind(&formats, &own("skin")), "html5");
    assert_eq!(kind(&formats, &unusual), "display_tag");

    let formats = catalogued(&[
        stating(&own("display_123x45"), "html5"),
        stating(&own("skin"), "html5"),
    ]);
    assert_eq!(
        canonical(&formats, &unusual)["params"],
        json!({"width": 123, "height": 45})
    );
    assert_eq!(kind(&formats, &standard("skin")), "html5");

    // With two owners, the name alone no longer says which is meant.
    let rival = json!({"agent_url": "https://rivers.example/", "id": "skin"});
    formats
        .add_catalogue(&models(&[stating(&rival, "image")]))
        .unwrap();
    assert_eq!(canonical(&formats, &standard("skin")), Value::Null);
    assert_eq!(
        canonical(&Formats::new(), &own("display_123x45")),
        Value::Null
    );
}

#[test]
fn only_a_public_https_owner_is_believed() {
    let id = |owner| json!({"agent_url": owner, "id": "display_300x250"});
    assert_ne!(
        canonical(&Formats::new(), &id("https://trails.example")),
        Value::Null
    );
    for owner in [
        "http://trails.example",
        "https://localhost",
        "https://ads.internal",
        "https://10.0.0.8",
        "https://127.0.0.1:8443",
        "https://[::1]",
        "https://[fd00::1]",
        "trails",
        "",
    ] {
        assert_eq!(
            canonical(&Formats::new(), &id(owner)),
            Value::Null,
            "{owner}"
        );
    }
}

#[test]
fn an_ids_parameters_narrow_it_and_never_contradict_it() {
    let params = |name, members| {
        canonical(&Formats::new(), &with(standard(name), members))["params"].clone()
    };
    let size = json!({"width": 320, "height": 100});
    assert_eq!(params("display_image", size.clone()), size);
    assert_eq!(
        params(
            "display_image",
            with(size.clone(), json!({"pixel_ratio": 1.5}))
        ),
        with(size.clone(), json!({"pixel_ratios": [1.5]}))
    );
    assert_eq!(
        params("video_640x480", json!({"duration_ms": 6000}))["duration_ms_exact"],
        6000
    );
    assert_eq!(params("display_300x250", size), Value::Null);
    assert_eq!(
        params("video_30s", json!({"duration_ms": 15000})),
        Value::Null
    );
}

#[test]
fn a_generated_name_is_the_same_for_a_whole_number_sent_as_a_double() {
    let name = |size| {
        canonical(&Formats::new(), &with(standard("display_image"), size))["format_option_id"]
            .clone()
    };
    let whole = name(json!({"width": 320, "height": 100}));
    assert_eq!(whole, name(json!({"width": 320.0, "height": 100.0})));
    assert_ne!(whole, name(json!({"width": 100, "height": 320})));
}

#[test]
fn a_definition_is_matched_by_its_structure() {
    let click = slot("url", json!({"role": "clickthrough"}));
    for (assets, kind, params) in [
        (
            vec![slot("vast", json!({"vast_version": "2.0"}))],
            json!("video_vast"),
            json!({"vast_version": "3.0"}),
        ),
        (
            vec![slot("vast", json!({"vast_version": "4.2"}))],
            json!("video_vast"),
            json!({"vast_version": "4.2"}),
        ),
        (
            vec![
                slot(
                    "video",
                    json!({"min_duration_ms": 6000, "max_duration_ms": 6000}),
                ),
                click.clone(),
            ],
            json!("video_hosted"),
            json!({"duration_ms_exact": 6000}),
        ),
        (
            vec![slot(
                "audio",
                json!({"min_duration_ms": 5000, "max_duration_ms": 9000}),
            )],
            json!("audio_hosted"),
            json!({"duration_ms_range": [5000, 9000]}),
        ),
        (
            vec![slot("url", json!({}))],
            json!("display_tag"),
            json!({}),
        ),
        // A URL to click does not make a tag of a text advertisement.
        (
            vec![slot("text", json!({})), click],
            Value::Null,
            Value::Null,
        ),
    ] {
        let formats = catalogued(&[definition(&own("spot"), json!({"assets": assets}))]);
        let declaration = canonical(&formats, &own("spot"));
        assert_eq!(
            (&declaration["format_kind"], &declaration["params"]),
            (&kind, &params),
            "{assets:?}"
        );
    }
}

#[test]
fn another_spelling_of_the_owner_is_the_same_owner() {
    let stating = |owner, kind| {
        definition(
            &json!({"agent_url": owner, "id": "skin"}),
            json!({"canonical": {"kind": kind}}),
        )
    };
    let formats = catalogued(&[stating(OWN, "html5"), stating(STANDARD, "image")]);
    let id = json!({"agent_url": "HTTPS://Formats.Trails.example:443", "id": "skin"});
    let declaration = canonical(&formats, &id);
    assert_eq!(declaration["format_kind"], "html5");
    assert_eq!(declaration["v1_format_ref"], json!([id]));
}

#[test]
fn an_invalid_declaration_from_the_converter_is_not_used() {
    for declaration in [
        json!({"format_kind": "image"}),
        json!({"format_kind": 7, "params": {}}),
        json!({"format_kind": "image", "params": {"asset_source": "misspelt"}}),
        json!([]),
    ] {
        let formats = converting_to(Formats::new(), declaration);
        assert_eq!(canonical(&formats, &own("skin")), Value::Null);
    }
}
