//! The protocol's `v1-canonical-mapping.json` vectors, from the folder in `ADCP_VECTORS`.

use std::path::Path;
use std::{env, fs};

use adcp::V3_0;

use super::*;

fn vectors(set: &str) -> Vec<Value> {
    let folder = env::var("ADCP_VECTORS").expect("ADCP_VECTORS must name the vectors' folder");
    let text = fs::read(Path::new(&folder).join("v1-canonical-mapping.json")).unwrap();
    let vectors: Vec<Value> =
        serde_json::from_value(serde_json::from_slice::<Value>(&text).unwrap()[set].take())
            .unwrap();
    assert!(!vectors.is_empty());
    println!("{} {set}", vectors.len());
    vectors
}

/// What a buyer is shown for an id, in the form of a vector's `expected_v2`.
fn discovered(formats: &Formats, id: &Value) -> Value {
    let options =
        Buyer::knowing(V3_0, formats).discover(&[product("guides", json!({"format_ids": [id]}))]);
    match options.get(0) {
        Some(option) => json!({"canonical": option["format_kind"], "parameters": option["params"]}),
        None => Value::Null,
    }
}

#[test]
#[ignore = "needs the protocol's test vectors"]
fn literal_ids_project_as_the_vectors_say() {
    for vector in vectors("vectors") {
        // Under this owner, nothing but the registry can explain an id.
        let mut id = own(vector["format_id"].as_str().unwrap());
        let mut expected = vector["expected_v2"].clone();
        if let Some(expected) = expected.as_object_mut() {
            let rules = expected.remove("parameter_mappings").unwrap_or(json!([]));
            let parameters = expected.entry("parameters").or_insert(json!({}));
            for (rule, value) in rules.as_array().unwrap().iter().zip(2..) {
                id[rule["source_field"].as_str().unwrap()] = json!(value);
                parameters[rule["target_parameter"].as_str().unwrap()] =
                    match rule["transform"].as_str() {
                        None => json!(value),
                        Some("singleton_array") => json!([value]),
                        Some(other) => panic!("{other} is a new transform"),
                    };
            }
        }
        assert_eq!(
            discovered(&Formats::new(), &id),
            expected,
            "{}",
            vector["id"]
        );
    }
}

#[test]
#[ignore = "needs the protocol's test vectors"]
fn a_sellers_annotation_outranks_the_registry_as_the_vectors_say() {
    for vector in vectors("resolution_precedence_vectors") {
        let id = own(vector["format_id"].as_str().unwrap());
        let definition = json!({
            "format_id": id, "name": "A format", "canonical": vector["seller_canonical"],
            "renders": [{"role": "primary", "dimensions": vector["requirements"]}],
        });
        let formats = Formats::new();
        assert_ne!(discovered(&formats, &id), vector["expected_v2"]);
        formats.add_catalogue(&models(&[definition])).unwrap();
        assert_eq!(
            discovered(&formats, &id),
            vector["expected_v2"],
            "{}",
            vector["id"]
        );
    }
}
