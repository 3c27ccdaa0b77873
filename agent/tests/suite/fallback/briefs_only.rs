//! The protocol's vectors for a brief that gives only products.

use std::path::Path;
use std::{env, fs};

use super::continuations::redeem;
use super::*;

/// Our products keep more members than the vectors show.
fn is_within(expected: &Value, found: &Value) -> bool {
    match (expected, found) {
        (Value::Object(members), _) => members.iter().all(|(name, it)| is_within(it, &found[name])),
        (Value::Array(items), Value::Array(others)) => {
            items.len() == others.len() && items.iter().zip(others).all(|(a, b)| is_within(a, b))
        }
        _ => expected == found,
    }
}

#[tokio::test]
#[ignore = "needs ADCP_VECTORS, the test vectors of the protocol's compliance bundle"]
async fn the_products_of_a_brief_are_projected_and_bought() {
    let folder = env::var_os("ADCP_VECTORS").expect("ADCP_VECTORS is not set");
    let file = Path::new(&folder).join("products-only-brief-compatibility/vectors.json");
    let vectors: Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    for stage in Stage::each(OLDER).await {
        let mut cases = vectors["cases"].as_array().unwrap().iter();
        let case = cases
            .find(|it| {
                it["source_version"]
                    .as_str()
                    .unwrap()
                    .starts_with(stage.release)
            })
            .unwrap();
        stage.reply(GET_PRODUCTS, case["legacy_response"].clone());
        let request = without(
            with(
                case["legacy_request"].clone(),
                json!({"idempotency_key": KEY}),
            ),
            &["buying_mode"],
        );
        let offer = data(&stage.call("request_proposals", request).await);
        assert_eq!(
            without(stage.sent(GET_PRODUCTS).remove(0), &["idempotency_key"]),
            case["legacy_request"]
        );

        let mut expected = case["compact_projection"].clone();
        for name in ["continuation_token", "continuation_expires_at"] {
            expected["purchase_continuation"][name] = offer["purchase_continuation"][name].clone();
        }
        assert!(is_within(&expected, &offer), "{offer}");
        let token =
            json!({"continuation_token": offer["purchase_continuation"]["continuation_token"]});
        let input = with(case["continuation_input"].clone(), token);
        data(&redeem(&stage, input.clone()).await);
        assert_eq!(stage.sent(CREATE), [input["legacy_create_request"].clone()]);
    }
}
