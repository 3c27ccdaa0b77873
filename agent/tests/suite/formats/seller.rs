//! A 3.2 seller with buyers that know formats by their legacy ids.

use std::sync::{Arc, Mutex};

use adcp::{Message, V3_0, V3_1, v3_2};
use adcp_agent::{AdcpError, Context, Identity, Invocation, Seller, SellerBuilder, Transport};
use futures_util::FutureExt;

use super::*;

/// A seller whose handlers take a response from a slot, and leave their request in its place.
/// A string there is the code of an error.
#[derive(Clone)]
pub struct Shop {
    seller: Seller,
    slot: Arc<Mutex<Value>>,
    release: Release,
    caller: &'static str,
}

pub struct Exchange {
    /// It is null if no handler ran.
    pub handled: Value,
    pub reply: Value,
    pub lost: Vec<String>,
}

fn swapping<R: Message>(builder: SellerBuilder, slot: &Arc<Mutex<Value>>) -> SellerBuilder {
    let slot = Arc::clone(slot);
    builder.handle(move |request: R, _: Context| {
        let response = std::mem::replace(&mut *slot.lock().unwrap(), json!(request));
        async move {
            match response.as_str() {
                Some(code) => Err(AdcpError::new(code, "the handler refuses")),
                None => Ok(Model::from_json(response.to_string()).unwrap()),
            }
        }
    })
}

impl Shop {
    pub fn new(release: Release, configure: impl FnOnce(SellerBuilder) -> SellerBuilder) -> Self {
        let slot = Arc::default();
        let handlers = [
            swapping::<v3_2::GetProductsRequest>,
            swapping::<v3_2::CreateMediaBuyRequest>,
            swapping::<v3_2::UpdateMediaBuyRequest>,
            swapping::<v3_2::GetMediaBuysRequest>,
            swapping::<v3_2::SyncCreativesRequest>,
            swapping::<v3_2::ListCreativesRequest>,
            swapping::<v3_2::GetCreativeDeliveryRequest>,
            swapping::<v3_2::GetTaskStatusRequest>,
        ];
        let builder = configure(Seller::builder("Trails").protocol("creative"));
        let builder = handlers
            .iter()
            .fold(builder, |builder, add| add(builder, &slot));
        Self {
            seller: builder.build().unwrap(),
            slot,
            release,
            caller: "boots",
        }
    }

    /// A shop whose buyer has discovered [`guides`].
    fn visited(release: Release) -> Self {
        let shop = Self::new(release, |builder| builder);
        shop.list(&[guides()]);
        shop
    }

    pub fn call(&self, tool: &str, request: &Value, response: &Value) -> Exchange {
        *self.slot.lock().unwrap() = response.clone();
        let request = with(
            request.clone(),
            json!({"adcp_version": self.release.name()}),
        );
        let invocation = Invocation::new(Transport::Mcp, tool, request.to_string())
            .identity(Identity::new(self.caller));
        let reply = self.seller.dispatch(invocation).now_or_never().unwrap();
        let mut handled = self.slot.lock().unwrap().take();
        if handled == *response {
            handled = Value::Null;
        } else {
            assert_valid(V3_2, Subject::request(tool), &handled);
            let is_generated = |message: &Value| message.to_string().contains("migrated_");
            assert!(
                is_generated(&request) || !is_generated(&handled),
                "{handled}"
            );
        }
        Exchange {
            handled,
            lost: reply
                .report
                .losses
                .iter()
                .map(|loss| loss.pointer.clone())
                .collect(),
            reply: serde_json::from_str(&reply.json).unwrap(),
        }
    }

    fn list(&self, offered: &[Value]) -> Value {
        self.call("get_products", &brief(), &products(offered))
            .reply
    }

    /// Buys by ids, at a handler that answers with `echo`.
    fn buy(&self, ids: &[Value], echo: Value) -> Exchange {
        let response = with(bought("guides", echo), json!({"status": "completed"}));
        self.call(
            "create_media_buy",
            &buy("guides", json!({"format_ids": ids})),
            &response,
        )
    }
}

fn guides() -> Value {
    let options = [
        image("mrec", [300, 250], &[own("box")]),
        json!({"format_option_id": "any-size", "format_kind": "image", "params": {}, "v1_format_ref": [own("wide"), own("tall")]}),
    ];
    product("guides", json!({"format_options": options}))
}

fn declaring(is_canonical: bool) -> impl FnOnce(SellerBuilder) -> SellerBuilder {
    let media_buy = json!({"features": {"canonical_creatives": is_canonical}});
    let media_buy = Some(Model::from_json(media_buy.to_string()).unwrap());
    |builder| {
        builder.capabilities(|mut capabilities| {
            capabilities.media_buy = media_buy;
            capabilities
        })
    }
}

#[test]
fn the_handler_sees_its_own_options_and_the_buyer_its_ids() {
    let (references, ids) = (
        json!({"format_option_refs": [reference("mrec")]}),
        json!([own("box")]),
    );
    let (canonical, legacy) = (
        json!({"format_kind": "image", "format_option_ref": reference("mrec")}),
        json!({"format_id": own("box")}),
    );
    for release in [V3_0, V3_1] {
        let shop = Shop::new(release, declaring(false));
        let listed = shop.list(&[guides()]);
        assert_eq!(
            listed["products"][0]["format_ids"],
            json!(["box", "wide", "tall"].map(own))
        );

        let checklist = json!({"formats_to_provide": [image("mrec", [300, 250], &[])]});
        let Exchange { handled, reply, .. } =
            shop.buy(&[own("box")], with(references.clone(), checklist));
        assert_eq!(
            handled["packages"][0],
            package("guides", references.clone())
        );
        assert_eq!(reply["packages"][0]["format_ids"], ids, "{reply}");
        assert_eq!(reply["packages"][0]["format_ids_to_provide"], ids);

        let added = package(
            "guides",
            json!({"format_ids": ids, "creatives": [creative(legacy.clone())]}),
        );
        let update = mutation(json!({"media_buy_id": "buy-1", "new_packages": [added]}));
        let affected = &bought("guides", references.clone())["packages"];
        let updated = json!({"status": "completed", "media_buy_id": "buy-1", "revision": 2, "affected_packages": affected});
        let Exchange { handled, reply, .. } = shop.call("update_media_buy", &update, &updated);
        assert_eq!(
            handled["new_packages"][0]["format_option_refs"],
            references["format_option_refs"]
        );
        assert_eq!(
            handled["new_packages"][0]["creatives"][0],
            creative(canonical.clone())
        );
        assert_eq!(reply["affected_packages"][0]["format_ids"], ids, "{reply}");

        let pending = bought(
            "guides",
            json!({"formats_pending": [image("mrec", [300, 250], &[])]}),
        );
        let state = json!({"status": "pending_creatives", "currency": "EUR", "total_budget": 500});
        let buys = json!({"status": "completed", "media_buys": [with(pending, state)]});
        let reply = shop.call("get_media_buys", &json!({}), &buys).reply;
        assert_eq!(
            reply["media_buys"][0]["packages"][0]["format_ids_pending"], ids,
            "{reply}"
        );

        let handled = shop
            .call("sync_creatives", &sync(legacy.clone()), &synced("created"))
            .handled;
        assert_eq!(handled["creatives"][0], creative(canonical.clone()));
        let reply = shop
            .call("list_creatives", &json!({}), &library(canonical.clone()))
            .reply;
        assert_eq!(reply["creatives"][0]["format_id"], own("box"), "{reply}");
        let request = json!({"creative_ids": ["c1"]});
        let reply = shop
            .call(
                "get_creative_delivery",
                &request,
                &delivery(canonical.clone()),
            )
            .reply;
        assert_eq!(reply["creatives"][0]["format_id"], own("box"), "{reply}");
    }
}

#[test]
fn a_plain_3_1_request_is_served_at_once_in_the_declared_dialect() {
    let has_ids = |shop: Shop| {
        shop.list(&[guides()])["products"][0]
            .get("format_ids")
            .is_some()
    };
    assert!(!has_ids(Shop::new(V3_1, declaring(true))));
    assert!(has_ids(Shop::new(V3_1, declaring(false))));
    assert!(has_ids(Shop::new(V3_1, |builder| builder)));
    assert!(!has_ids(Shop::new(V3_2, declaring(false))));
}

#[test]
fn ids_stay_when_they_choose_among_an_options_sizes() {
    let shop = Shop::visited(V3_0);
    let references = json!({"format_option_refs": [reference("any-size")]});
    let handled = shop.buy(&[own("wide")], json!({})).handled;
    assert_eq!(
        handled["packages"][0],
        package(
            "guides",
            with(references.clone(), json!({"format_ids": [own("wide")]}))
        )
    );
    let handled = shop.buy(&[own("tall"), own("wide")], json!({})).handled;
    assert_eq!(handled["packages"][0], package("guides", references));
}

#[test]
fn a_creative_is_listed_under_the_id_that_it_came_with() {
    let shop = Shop::visited(V3_0);
    let stored = json!({"format_kind": "image", "format_option_ref": reference("any-size")});
    let listed = || {
        shop.call("list_creatives", &json!({}), &library(stored.clone()))
            .reply
    };
    // The option has two ids, and nothing says yet which is this creative's.
    assert_eq!(listed()["adcp_error"]["code"], "INTERNAL_ERROR");

    shop.call(
        "sync_creatives",
        &sync(json!({"format_id": own("tall")})),
        &synced("created"),
    );
    let other = sync(json!({"format_id": own("wide")}));
    shop.call("sync_creatives", &other, &synced("failed"));
    shop.call(
        "sync_creatives",
        &with(other, json!({"dry_run": true})),
        &synced("updated"),
    );
    assert_eq!(listed()["creatives"][0]["format_id"], own("tall"));
}

#[test]
fn an_id_that_no_product_explains_becomes_a_direct_selector_and_comes_back() {
    let shop = Shop::new(V3_0, |builder| builder);
    let selector = json!({"format_kind": "image", "params": {"width": 728, "height": 90}});
    let Exchange { handled, reply, .. } = shop.buy(&[standard("display_728x90")], selector.clone());
    assert_eq!(handled["packages"][0], package("guides", selector));
    assert_eq!(
        reply["packages"][0]["format_ids"],
        json!([standard("display_728x90")])
    );
}

#[test]
fn an_unmappable_id_rejects_the_request() {
    let Exchange { handled, reply, .. } =
        Shop::visited(V3_0).buy(&[own("box"), own("secret-name")], json!({}));
    assert_eq!(handled, Value::Null);
    let error = &reply["adcp_error"];
    assert_eq!(
        json!([error["code"], error["recovery"], error["field"]]),
        json!([
            "INVALID_REQUEST",
            "correctable",
            "packages[0].format_ids[1]"
        ])
    );
    assert!(!reply.to_string().contains("secret-name"));
}

#[test]
fn one_buyers_discovery_is_not_anothers_but_added_products_are_everyones() {
    let stranger = Shop {
        caller: "socks",
        ..Shop::visited(V3_0)
    };
    assert_eq!(
        stranger.buy(&[own("box")], json!({})).reply["adcp_error"]["code"],
        "INVALID_REQUEST"
    );

    let formats = Formats::new();
    formats.add_products(&models(&[guides()])).unwrap();
    let restarted = Shop::new(V3_0, |builder| builder.formats(formats));
    let handled = restarted.buy(&[own("box")], json!({})).handled;
    assert_eq!(
        handled["packages"][0]["format_option_refs"],
        json!([reference("mrec")])
    );
}

#[test]
fn a_product_with_no_route_is_left_out_and_a_catalogue_of_them_is_an_error() {
    let unrouted = product(
        "maps",
        json!({"format_options": [image("tile", [300, 250], &[])]}),
    );
    let shop = Shop::new(V3_0, |builder| builder);
    let reply = shop.list(&[unrouted.clone(), guides()]);
    assert_eq!(reply["products"].as_array().unwrap().len(), 1);
    assert_eq!(
        reply["errors"][0]["code"],
        "FORMAT_DECLARATION_V1_AMBIGUOUS"
    );
    assert_eq!(reply["errors"][0]["details"]["product_id"], "maps");

    let error = &shop.list(&[unrouted])["adcp_error"];
    assert_eq!(
        json!([error["code"], error["recovery"]]),
        json!(["INTERNAL_ERROR", "terminal"])
    );
    assert_eq!(error["details"]["handler_completed"], true);
}

#[test]
fn a_product_is_listed_with_the_ids_that_it_has_now_as_they_are_spelt_now() {
    let shop = Shop::new(V3_0, |builder| builder);
    let sized = |width: Value| with(own("box"), json!({"width": width, "height": 250}));
    for ids in [
        vec![own("box")],
        vec![own("box")],
        vec![own("box"), own("tile")],
        vec![own("tile"), own("box")],
        vec![own("tile")],
        vec![sized(json!(300))],
        vec![sized(json!(300.0))],
    ] {
        let options = json!({"format_options": [image("mrec", [300, 250], &ids)]});
        let reply = shop.list(&[product("guides", options)]);
        assert_eq!(reply["products"][0]["format_ids"], json!(ids));
    }
}

#[test]
fn an_option_that_changes_under_the_same_id_is_remembered_anew() {
    let shop = Shop::new(V3_0, |builder| builder);
    for name in ["mrec", "mrec", "rectangle"] {
        let options = json!({"format_options": [image(name, [300, 250], &[own("box")])]});
        shop.list(&[product("guides", options)]);
        let handled = shop.buy(&[own("box")], json!({})).handled;
        let references = &handled["packages"][0]["format_option_refs"];
        assert_eq!(*references, json!([reference(name)]));
    }
}

#[test]
fn the_resolvers_ids_lead_back_to_the_option() {
    let formats = Formats::new().resolver(|query| models(&[own(query.format_option_id.unwrap())]));
    let shop = Shop::new(V3_0, |builder| builder.formats(formats));
    let withheld = with(
        image("new", [1, 1], &[]),
        json!({"canonical_formats_only": true}),
    );
    let offered = product(
        "guides",
        json!({"format_options": [image("tile", [300, 250], &[]), withheld]}),
    );
    assert_eq!(
        shop.list(&[offered])["products"][0]["format_ids"],
        json!([own("tile")])
    );
    let handled = shop.buy(&[own("tile")], json!({})).handled;
    assert_eq!(
        handled["packages"][0]["format_option_refs"],
        json!([reference("tile")])
    );
}

#[test]
fn a_buy_that_was_made_is_not_failed_for_want_of_an_echo() {
    let reply = Shop::visited(V3_0)
        .buy(
            &[own("box")],
            json!({"format_option_refs": [reference("unheard-of")]}),
        )
        .reply;
    assert_eq!(
        reply["packages"][0],
        json!({"package_id": "p1", "product_id": "guides"}),
        "{reply}"
    );
}

#[test]
fn a_handler_that_publishes_ids_gets_them_as_they_are() {
    let shop = Shop::new(V3_0, |builder| builder);
    let ids = [own("box"), standard("display_728x90")];
    shop.list(&[product("guides", json!({"format_ids": ids}))]);
    assert_eq!(
        shop.buy(&ids, json!({})).handled["packages"][0],
        package("guides", json!({"format_ids": ids}))
    );
}

#[test]
fn a_filter_gains_kinds_and_keeps_its_ids() {
    let ids = json!([own("box"), standard("video_30s")]);
    let request = with(
        brief(),
        json!({"filters": {"format_ids": ids}, "fields": ["format_ids"]}),
    );
    let handled = Shop::visited(V3_0)
        .call("get_products", &request, &products(&[]))
        .handled;
    assert_eq!(
        handled["filters"],
        json!({"format_ids": ids, "format_kinds": ["image", "video_hosted"]})
    );
    assert_eq!(handled["fields"], json!(["format_ids", "format_options"]));
}

#[test]
fn a_polled_result_is_translated() {
    let result = with(
        bought("guides", json!({"format_option_refs": [reference("mrec")]})),
        json!({"status": "completed"}),
    );
    let task = json!({
        "task_id": "t1", "task_type": "create_media_buy", "protocol": "media-buy", "status": "completed",
        "created_at": "2030-01-01T00:00:00Z", "updated_at": "2030-01-01T00:00:00Z", "result": result,
    });
    let reply = Shop::visited(V3_0)
        .call("get_task_status", &json!({"task_id": "t1"}), &task)
        .reply;
    assert_eq!(
        reply["result"]["packages"][0]["format_ids"],
        json!([own("box")]),
        "{reply}"
    );
}
