//! A 3.2 buyer at sellers that know formats by their legacy ids.

use std::sync::{Arc, Mutex};

use adcp::{FormatOwner, OnLoss, V3_0, V3_1};
use adcp_agent::formats::Dialect;

use super::*;

fn legacy_product() -> Value {
    let ids = [standard("display_300x250_image"), standard("video_30s")];
    product("guides", json!({"format_ids": ids}))
}

fn report(result: &Value) -> &Value {
    &result["metadata"]["adcp_version_conversion"]
}

#[test]
fn a_seller_that_published_only_ids_is_only_ever_sent_ids() {
    for release in [V3_0, V3_1, V3_2] {
        let buyer = Buyer::at(release);
        let options = buyer.discover(&[legacy_product()]);
        let name = "migrated_a592136d597307b65a772e3afcf51339";
        let id = standard("display_300x250_image");
        assert_eq!(
            options[0],
            image(name, [300, 250], std::slice::from_ref(&id))
        );
        assert_eq!(options[1]["format_kind"], "video_hosted");

        let canonical = json!({"format_kind": "image", "format_option_ref": reference(name)});
        let selectors = json!({"format_option_refs": [reference(name)], "creatives": [creative(canonical.clone())]});
        let legacy = json!({"format_ids": [id], "creatives": [creative(json!({"format_id": id}))]});
        let wire = buyer
            .send("create_media_buy", &buy("guides", selectors.clone()))
            .unwrap();
        assert_eq!(
            wire["packages"][0],
            package("guides", legacy.clone()),
            "{release}"
        );

        let update = mutation(json!({
            "media_buy_id": "buy-1", "new_packages": [package("guides", selectors)],
            "packages": [{"package_id": "p1", "creatives": [creative(canonical.clone())]}],
        }));
        match buyer.send("update_media_buy", &update) {
            // Only from 3.1 does an update replace a package's creatives.
            Err(error) => assert_eq!(
                (release, &error["field"]),
                (V3_0, &json!("/packages/0/creatives"))
            ),
            Ok(wire) => {
                assert_eq!(wire["new_packages"][0], package("guides", legacy.clone()));
                assert_eq!(wire["packages"][0]["creatives"], legacy["creatives"]);
            }
        }

        let wire = buyer.send("sync_creatives", &sync(canonical)).unwrap();
        assert_eq!(wire["creatives"], legacy["creatives"]);
    }
}

#[test]
fn responses_name_the_options_that_discovery_gave() {
    let buyer = Buyer::at(V3_0);
    let option = buyer.discover(&[legacy_product()])[1].clone();
    let (id, named) = (
        standard("video_30s"),
        reference(option["format_option_id"].clone()),
    );

    let echo = bought(
        "guides",
        json!({"format_ids": [id], "format_ids_to_provide": [id]}),
    );
    let result = buyer.call("create_media_buy", &buy("guides", json!({})), &echo);
    assert_eq!(
        result["data"]["packages"][0]["format_option_refs"],
        json!([named])
    );
    assert_eq!(
        result["data"]["packages"][0]["formats_to_provide"],
        json!([option])
    );
    assert_eq!(report(&result)["creative_dialect"], "legacy");

    let update = mutation(json!({"media_buy_id": "buy-1"}));
    let updated =
        json!({"media_buy_id": "buy-1", "revision": 2, "affected_packages": echo["packages"]});
    let result = buyer.call("update_media_buy", &update, &updated);
    assert_eq!(
        result["data"]["affected_packages"][0]["format_option_refs"],
        json!([named])
    );

    let state = json!({"status": "active", "currency": "EUR", "total_budget": 500});
    let buys =
        json!({"media_buys": [with(bought("guides", json!({"format_ids_pending": [id]})), state)]});
    let result = buyer.call("get_media_buys", &json!({}), &buys);
    assert_eq!(
        result["data"]["media_buys"][0]["packages"][0]["formats_pending"],
        json!([option])
    );

    for (tool, request, response) in [
        (
            "list_creatives",
            json!({}),
            library(json!({"format_id": id})),
        ),
        (
            "get_creative_delivery",
            json!({"creative_ids": ["c1"]}),
            delivery(json!({"format_id": id})),
        ),
    ] {
        let result = buyer.call(tool, &request, &response);
        let creative = &result["data"]["creatives"][0];
        assert_eq!(creative["format_kind"], "video_hosted", "{tool}");
        assert_eq!(creative["format_option_ref"], named, "{tool}");
    }
}

#[test]
fn a_polled_result_is_translated_and_remembered() {
    let buyer = Buyer::at(V3_1);
    let task = json!({
        "task_id": "t1", "task_type": "get_products", "protocol": "media-buy", "status": "completed",
        "created_at": "2030-01-01T00:00:00Z", "updated_at": "2030-01-01T00:00:00Z",
        "result": products(&[legacy_product()]),
    });
    let result = buyer.call("get_task_status", &json!({"task_id": "t1"}), &task);
    let name = &result["data"]["result"]["products"][0]["format_options"][1]["format_option_id"];
    assert_eq!(
        buyer.ids_for("guides", name.clone()),
        Ok(json!([standard("video_30s")]))
    );
}

#[test]
fn a_listed_creative_can_be_synced_back_without_discovery() {
    let (buyer, legacy) = (Buyer::at(V3_0), json!({"format_id": standard("audio_15s")}));
    let result = buyer.call("list_creatives", &json!({}), &library(legacy.clone()));
    let listed = &result["data"]["creatives"][0];
    let format = json!({"format_kind": listed["format_kind"], "format_option_ref": listed["format_option_ref"]});
    assert_eq!(
        buyer.send("sync_creatives", &sync(format)).unwrap()["creatives"][0],
        creative(legacy)
    );
}

#[test]
fn a_creative_with_no_canonical_form_keeps_its_id() {
    let result = Buyer::at(V3_0).call(
        "list_creatives",
        &json!({}),
        &library(json!({"format_id": own("skin")})),
    );
    assert_eq!(result["data"]["creatives"][0]["format_id"], own("skin"));
    assert_eq!(result["data"]["creatives"][0].get("format_kind"), None);
}

#[test]
fn a_product_with_no_mappable_format_is_left_out_and_reported() {
    let offered = [
        product("skins", json!({"format_ids": [own("skin")]})),
        product(
            "guides",
            json!({"format_ids": [standard("display_728x90"), own("skin")]}),
        ),
    ];
    let result = Buyer::at(V3_0).call("get_products", &brief(), &json!({"products": offered}));
    let [kept] = &result["data"]["products"].as_array().unwrap()[..] else {
        panic!("{result}");
    };
    assert_eq!(kept["product_id"], "guides");
    assert_eq!(kept["format_options"].as_array().unwrap().len(), 1);

    let errors = result["data"]["errors"].as_array().unwrap();
    let summary: Vec<_> = errors
        .iter()
        .map(|error| json!([error["code"], error["field"]]))
        .collect();
    assert_eq!(
        json!(summary),
        json!([
            ["FORMAT_PROJECTION_FAILED", "products[0].format_ids[0]"],
            ["CANONICAL_PRODUCT_FORMATS_UNAVAILABLE", "products[0]"],
            ["FORMAT_PROJECTION_FAILED", "products[1].format_ids[1]"],
        ])
    );
    assert_eq!(
        errors[0]["details"],
        json!({
            "product_id": "skins", "format_id": own("skin"), "resolution_failure": "no_registry_match",
        })
    );
    let loss = json!({
        "pointer": "/products/0", "source_version": "3.0", "target_version": "3.2", "reason": "unrepresentable_in_target",
    });
    assert!(
        report(&result)["losses"]
            .as_array()
            .unwrap()
            .contains(&loss),
        "{result}"
    );
}

#[test]
fn a_placement_gets_the_options_of_its_ids() {
    let placement =
        json!({"placement_id": "top", "name": "Top", "format_ids": [standard("video_30s")]});
    let offered = with(legacy_product(), json!({"placements": [placement]}));
    let result = Buyer::at(V3_0).call("get_products", &brief(), &products(&[offered]));
    let product = &result["data"]["products"][0];
    assert_eq!(
        product["placements"][0]["format_options"],
        json!([product["format_options"][1]])
    );
}

#[test]
fn the_dialect_follows_the_release_then_the_flag_then_the_request() {
    use Dialect::{Canonical, Legacy};
    let by_kind = json!({"format_kind": "image"});
    let by_id = json!({"format_ids": [own("mrec")]});
    for (release, flag, formats, dialect) in [
        (V3_0, Some(Canonical), &by_id, json!("legacy")),
        (V3_2, Some(Legacy), &by_id, json!("canonical")),
        (V3_1, Some(Canonical), &by_id, json!("canonical")),
        (V3_1, Some(Legacy), &json!({}), json!("legacy")),
        (
            V3_1,
            None,
            &with(by_kind.clone(), by_id.clone()),
            json!("canonical"),
        ),
        (V3_1, None, &by_id, json!("legacy")),
        (V3_1, None, &json!({}), Value::Null),
    ] {
        let mut buyer = Buyer::at(release);
        if let Some(flag) = flag {
            buyer.options = buyer.options.creative_dialect(flag);
        }
        let response = with(bought("guides", json!({})), json!({"status": "completed"}));
        let result = buyer.call(
            "create_media_buy",
            &buy("guides", formats.clone()),
            &response,
        );
        assert_eq!(
            report(&result)["creative_dialect"],
            dialect,
            "{release} {flag:?} {formats}"
        );
    }
}

#[test]
fn a_published_option_goes_by_its_ids_only_to_a_legacy_seller() {
    let offered = [product(
        "guides",
        json!({"format_options": [image("mrec", [300, 250], &[own("box")])]}),
    )];
    let mut buyer = Buyer::at(V3_1);
    buyer.discover(&offered);
    assert_eq!(buyer.ids_for("guides", "mrec"), Ok(Value::Null));
    buyer.options = buyer.options.creative_dialect(Dialect::Legacy);
    assert_eq!(buyer.ids_for("guides", "mrec"), Ok(json!([own("box")])));
}

#[test]
fn a_direct_selector_takes_the_ids_of_the_options_that_meet_it() {
    let buyer = Buyer::at(V3_0);
    let ids = ["display_300x250", "display_728x90", "video_30s"].map(standard);
    buyer.discover(&[product("guides", json!({"format_ids": ids}))]);
    let sent = |selector| {
        let wire = buyer.send("create_media_buy", &buy("guides", selector));
        wire.map(|wire| wire["packages"][0]["format_ids"].clone())
            .map_err(|error| error["field"].clone())
    };
    let sized = |width, height| json!({"format_kind": "image", "params": {"width": width, "height": height}});
    assert_eq!(sent(json!({"format_kind": "image"})), Ok(json!(ids[..2])));
    assert_eq!(sent(sized(728, 90)), Ok(json!([ids[1]])));
    assert_eq!(sent(sized(320, 50)), Err(json!("/packages/0/format_kind")));
}

#[test]
fn an_unknown_option_is_refused_under_every_policy() {
    let mut buyer = Buyer::at(V3_0);
    let known = buyer.discover(&[legacy_product()])[0]["format_option_id"].clone();
    buyer.options = buyer.options.on_loss(OnLoss::Drop);
    let request = buy(
        "guides",
        json!({"format_option_refs": [reference(known), reference("secret-name")]}),
    );
    let error = buyer.send("create_media_buy", &request).unwrap_err();
    assert_eq!(error["code"], "UNSUPPORTED_FEATURE");
    assert_eq!(
        error["details"]["pointer"],
        "/packages/0/format_option_refs/1"
    );
    assert_eq!(error["details"]["target_version"], "3.0");
    assert!(!error.to_string().contains("secret-name"));

    // A new process must not send a 3.1 seller the option that an earlier one generated.
    let error = Buyer::at(V3_1).ids_for("guides", "migrated_a592136d597307b65a772e3afcf51339");
    assert_eq!(error.unwrap_err()["code"], "UNSUPPORTED_FEATURE");
}

#[test]
fn the_resolver_is_asked_about_unknown_references_and_nothing_else() {
    let asked = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&asked);
    let formats = Formats::new().resolver(move |query| {
        let product_id = query.product_id.map(str::to_owned);
        log.lock()
            .unwrap()
            .push((query.owner, query.pointer.to_owned(), product_id));
        match query.format_option_id {
            Some("one") => models(&[own("box")]),
            Some("two") => models(&[own("box"), own("wide")]),
            _ => Vec::new(),
        }
    });
    let buyer = Buyer::knowing(V3_0, &formats);
    let known = buyer.discover(&[legacy_product()])[0]["format_option_id"].clone();
    buyer.ids_for("guides", known).unwrap();
    assert_eq!(
        buyer.ids_for("guides", "two"),
        Ok(json!([own("box"), own("wide")]))
    );
    let expected = (
        FormatOwner::Package,
        "/packages/0/format_option_refs/0".to_owned(),
        Some("guides".to_owned()),
    );
    assert_eq!(*asked.lock().unwrap(), [expected]);

    let send = |name| {
        buyer.send(
            "sync_creatives",
            &sync(json!({"format_kind": "image", "format_option_ref": reference(name)})),
        )
    };
    assert_eq!(
        send("one").unwrap()["creatives"][0]["format_id"],
        own("box")
    );
    for name in ["two", "none"] {
        assert_eq!(
            send(name).unwrap_err()["field"],
            "/creatives/0/format_option_ref"
        );
    }
}

#[test]
fn a_name_that_products_use_differently_is_never_guessed() {
    let mut buyer = Buyer::at(V3_1);
    buyer.options = buyer.options.creative_dialect(Dialect::Legacy);
    let offer = |id, main| {
        let options = [
            image("main", [300, 250], &[own(main)]),
            image("wide", [728, 90], &[own("wide")]),
        ];
        product(id, json!({"format_options": options}))
    };
    buyer.discover(&[offer("guides", "box"), offer("maps", "tile")]);
    assert_eq!(buyer.ids_for("guides", "main"), Ok(json!([own("box")])));
    assert_eq!(buyer.ids_for("maps", "main"), Ok(json!([own("tile")])));
    assert!(buyer.ids_for("undiscovered", "wide").is_err());

    let send = |name| {
        buyer.send(
            "sync_creatives",
            &sync(json!({"format_kind": "image", "format_option_ref": reference(name)})),
        )
    };
    assert_eq!(
        send("wide").unwrap()["creatives"][0]["format_id"],
        own("wide")
    );
    assert!(send("main").is_err());
}

#[test]
fn selectors_beside_ids_are_an_advisory_loss() {
    let mut buyer = Buyer::at(V3_0);
    let request = buy(
        "guides",
        json!({"format_ids": [own("box")], "format_option_refs": [reference("mrec")]}),
    );
    let result = buyer.call("create_media_buy", &request, &bought("guides", json!({})));
    assert_eq!(
        report(&result)["losses"][0]["pointer"],
        "/packages/0/format_option_refs"
    );
    buyer.options = buyer.options.on_loss(OnLoss::Refuse);
    assert_eq!(
        buyer.send("create_media_buy", &request).unwrap_err()["field"],
        "/packages/0/format_option_refs"
    );
}

#[test]
fn translation_does_not_hide_an_invalid_request() {
    let buyer = Buyer::at(V3_0);
    let known = buyer.discover(&[legacy_product()])[0]["format_option_id"].clone();
    for name in [known, json!("unknown"), json!(7)] {
        let request = buy(
            "guides",
            json!({"format_option_refs": [{"scope": "planet", "format_option_id": name}]}),
        );
        assert_eq!(
            buyer.send("create_media_buy", &request).unwrap_err()["code"],
            "VALIDATION_ERROR"
        );
    }
}

#[test]
fn filters_and_fields_are_respelt() {
    let buyer = Buyer::at(V3_0);
    let known = buyer.discover(&[legacy_product()])[1]["format_option_id"].clone();
    let narrowed = json!({"filters": {"format_option_refs": [reference(known)]}, "fields": ["name", "format_options"]});
    let wire = buyer
        .send("get_products", &with(brief(), narrowed))
        .unwrap();
    assert_eq!(
        wire["filters"],
        json!({"format_ids": [standard("video_30s")]})
    );
    assert_eq!(wire["fields"], json!(["name", "format_ids"]));

    // No list of ids stands for a whole kind, so that filter is lost, and the report says so.
    let request = with(brief(), json!({"filters": {"format_kinds": ["image"]}}));
    let result = buyer.call("get_products", &request, &products(&[]));
    assert_eq!(
        report(&result)["losses"][0]["pointer"],
        "/filters/format_kinds"
    );
}

#[test]
fn known_products_spare_a_new_process_its_discovery() {
    let earlier = Buyer::at(V3_1).call("get_products", &brief(), &products(&[legacy_product()]));
    let kept = earlier["data"]["products"][0].clone();
    let name = &kept["format_options"][1]["format_option_id"];
    // The product as the client gave it, and as the seller did.
    for product in [kept.clone(), legacy_product()] {
        let formats = Formats::new();
        formats.add_products(&models(&[product])).unwrap();
        let sent = Buyer::knowing(V3_1, &formats).ids_for("guides", name.clone());
        assert_eq!(sent, Ok(json!([standard("video_30s")])));
    }
}
