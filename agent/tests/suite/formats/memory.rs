//! What is remembered of discovery, for whom, and for how long.

use adcp::{V3_0, V3_1};
use adcp_agent::formats::Dialect;

use super::*;

fn legacy_buyer(formats: &Formats) -> Buyer {
    let mut buyer = Buyer::knowing(V3_1, formats);
    buyer.options = buyer.options.creative_dialect(Dialect::Legacy);
    buyer
}

fn offer(product_id: &str, option: &str, id: &str) -> Value {
    product(
        product_id,
        json!({"format_options": [image(option, [300, 250], &[own(id)])]}),
    )
}

#[test]
fn the_least_recently_used_products_go_first_and_added_ones_stay() {
    let formats = Formats::new().memory_limit(64 << 10);
    formats
        .add_products(&models(&[offer("added", "main", "box")]))
        .unwrap();
    let buyer = legacy_buyer(&formats);
    buyer.discover(&[offer("busy", "main", "box")]);
    let names: Vec<_> = (0..100).map(|index| format!("product-{index}")).collect();
    for name in &names {
        buyer.discover(&[offer(name, "main", name)]);
        assert!(buyer.ids_for("busy", "main").is_ok());
    }
    let kept: Vec<_> = names
        .iter()
        .filter(|name| buyer.ids_for(name, "main").is_ok())
        .collect();
    assert!((2..20).contains(&kept.len()), "{kept:?}");
    assert!(kept.iter().copied().eq(&names[names.len() - kept.len()..]));
    assert!(buyer.ids_for("added", "main").is_ok());
}

#[test]
fn forgetting_one_meaning_of_a_name_does_not_make_the_other_certain() {
    let buyer = legacy_buyer(&Formats::new().memory_limit(64 << 10));
    buyer.discover(&[
        offer("guides", "main", "box"),
        offer("maps", "main", "tile"),
    ]);
    for index in 0..50 {
        buyer.discover(&[offer(&format!("product-{index}"), "other", "other")]);
        buyer.ids_for("maps", "main").unwrap();
    }
    assert!(buyer.ids_for("guides", "main").is_err());
    let format = json!({"format_kind": "image", "format_option_ref": reference("main")});
    assert!(buyer.send("sync_creatives", &sync(format)).is_err());
}

#[test]
fn the_latest_discovery_wins_and_a_withdrawn_option_keeps_its_route() {
    let buyer = legacy_buyer(&Formats::new());
    buyer.discover(&[offer("guides", "main", "box")]);
    buyer.discover(&[offer("guides", "main", "tile")]);
    buyer.discover(&[offer("guides", "side", "strip")]);
    assert_eq!(buyer.ids_for("guides", "main"), Ok(json!([own("tile")])));
    assert_eq!(buyer.ids_for("guides", "side"), Ok(json!([own("strip")])));
}

#[test]
fn one_sellers_routes_are_not_anothers() {
    let formats = Formats::new();
    let here = Buyer::knowing(V3_0, &formats);
    let options = here.discover(&[product(
        "guides",
        json!({"format_ids": [standard("video_30s")]}),
    )]);
    let elsewhere = Buyer {
        release: V3_0,
        options: CallOptions::new().formats(&formats, "rivers"),
    };
    let name = &options[0]["format_option_id"];
    assert!(here.ids_for("guides", name.clone()).is_ok());
    assert!(elsewhere.ids_for("guides", name.clone()).is_err());
}
