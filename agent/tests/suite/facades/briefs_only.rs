//! The protocol's vectors for a products-only brief, in the seller's direction.

use std::path::Path;
use std::{env, fs};

use adcp::v3_2::RequestProposalsRequest;
use adcp::{Json, V3_1};
use adcp_agent::formats::Formats;

use super::*;

#[tokio::test]
#[ignore = "needs ADCP_VECTORS, the test vectors of the protocol's compliance bundle"]
async fn a_products_only_brief_stays_buyable() {
    let folder = env::var_os("ADCP_VECTORS").expect("ADCP_VECTORS is not set");
    let file = Path::new(&folder).join("products-only-brief-compatibility/vectors.json");
    let vectors: Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    let reversed = vectors["reverse_compatibility_cases"].as_array().unwrap();
    assert!(!reversed.is_empty());
    println!(
        "products-only-brief-compatibility: {} reverse cases",
        reversed.len()
    );
    for reverse in reversed {
        assert_eq!(reverse["seller_version"], "3.2");
        let case = &vectors["cases"][reverse["source_case_index"].as_u64().unwrap() as usize];
        assert!(
            case["source_version"]
                .as_str()
                .unwrap()
                .starts_with(V3_1.name())
        );
        for transport in TRANSPORTS {
            for can_propose in [false, true] {
                run(case, transport, can_propose).await;
            }
        }
    }
}

async fn run(case: &Value, transport: Transport, can_propose: bool) {
    let expected = &case["legacy_response"];
    let (desk, mut product) = (Desk::default(), expected["products"][0].clone());
    let ids = product
        .as_object_mut()
        .unwrap()
        .remove("format_ids")
        .unwrap();
    product["format_options"] = desk::product("")["format_options"].take();
    product["format_options"]
        .as_array_mut()
        .unwrap()
        .truncate(1);
    desk.papers().products = vec![product.clone()];
    let resolved = Vec::from_iter(ids.as_array().unwrap().iter().cloned().map(Json::from));
    let mut seller =
        (desk.direct_seller()).formats(Formats::new().resolver(move |_| resolved.clone()));
    if can_propose {
        seller = desk.with::<RequestProposalsRequest>(seller);
        desk.says("request_proposals", case["compact_projection"].clone());
    }
    let visit = Visit::new(V3_1, transport, &desk, seller).await;

    let mut found = visit
        .ok("get_products", case["legacy_request"].clone())
        .await;
    found["products"][0]
        .as_object_mut()
        .unwrap()
        .remove("format_options");
    assert_eq!(found["products"], expected["products"]);
    for name in ["outcome", "proposals", "purchase_continuation"] {
        assert_eq!(found.get(name), None);
    }
    if can_propose {
        assert_eq!(found["incomplete"], expected["incomplete"]);
    }

    let order = &case["continuation_input"]["legacy_create_request"];
    let bought = visit.ok("create_media_buy", order.clone()).await;
    assert_eq!(
        each(&bought["packages"], "product_id"),
        case["continuation_input"]["selected_product_ids"]
    );
    assert_eq!(desk.heard("buy_products")["purchases"], order["packages"]);
    assert_eq!(desk.papers().buys, 1);
}
