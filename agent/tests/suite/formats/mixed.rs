//! Peers that name a format in both dialects at once.

use adcp::{V3_0, V3_1};

use super::seller::Shop;
use super::*;

/// What the official SDKs call `display_300x250_image`.
const GENERATED: &str = "migrated_a592136d597307b65a772e3afcf51339";

fn shop(release: Release, option: &str) -> Shop {
    let options = [image(
        option,
        [300, 250],
        &[standard("display_300x250_image")],
    )];
    let formats = Formats::new();
    let product = product("guides", json!({"format_options": options}));
    formats.add_products(&models(&[product])).unwrap();
    Shop::new(release, |builder| builder.formats(formats))
}

#[test]
fn an_option_that_the_buyer_generated_becomes_the_one_that_was_published() {
    let (shop, refusal) = (shop(V3_1, "mrec"), json!("CONFLICT"));
    let selector = |name| json!({"format_option_refs": [reference(name)]});
    let exchange = shop.call(
        "create_media_buy",
        &buy("guides", selector(GENERATED)),
        &refusal,
    );
    assert_eq!(
        exchange.handled["packages"][0],
        package("guides", selector("mrec"))
    );

    let format = |name| json!({"format_kind": "image", "format_option_ref": reference(name)});
    let exchange = shop.call("sync_creatives", &sync(format(GENERATED)), &refusal);
    assert_eq!(exchange.handled["creatives"][0], creative(format("mrec")));
}

#[test]
fn a_generated_name_stays_if_it_is_the_sellers_own_or_not_the_products() {
    let selector = json!({"format_option_refs": [reference(GENERATED)]});
    for (option, product_id) in [(GENERATED, "guides"), ("mrec", "maps")] {
        let request = buy(product_id, selector.clone());
        let exchange = shop(V3_1, option).call("create_media_buy", &request, &json!("CONFLICT"));
        assert_eq!(exchange.handled["packages"], request["packages"]);
    }
}

#[test]
fn a_kind_beside_an_id_in_3_0_gives_way_on_both_sides() {
    let mixed = json!({"format_id": standard("display_300x250_image"), "format_kind": "html5"});
    let exchange =
        shop(V3_0, "mrec").call("sync_creatives", &sync(mixed.clone()), &synced("created"));
    let format = json!({"format_kind": "image", "format_option_ref": reference("mrec")});
    assert_eq!(exchange.handled["creatives"][0], creative(format));
    assert_eq!(exchange.lost, ["/creatives/0/format_kind"]);

    let mixed = with(mixed, json!({"format_id": standard("display_300x250")}));
    let result = Buyer::at(V3_0).call("list_creatives", &json!({}), &library(mixed));
    assert_eq!(result["data"]["creatives"][0]["format_kind"], "image");
    let losses = &result["metadata"]["adcp_version_conversion"]["losses"];
    assert_eq!(losses[0]["pointer"], "/creatives/0/format_kind");
}
