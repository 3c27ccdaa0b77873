//! What opting in changes about a seller's tools and capabilities.

use adcp::v3_2::{
    ControlMediaBuyRequest, GetAdcpCapabilitiesRequest, GetProductsRequest, ListProductsRequest,
};
use adcp::{App3_1, Scope, V3_1, V3_2};
use adcp_agent::Invocation;
use adcp_agent::store::MemoryStore;

use super::*;
use crate::support::wire::send;
use crate::support::wire::{post, rpc};
use crate::support::{bare_seller, dispatch, model, value};

const OLD_TOOLS: [&str; 3] = ["create_media_buy", "get_products", "update_media_buy"];

fn old_tools(seller: SellerBuilder) -> Vec<&'static str> {
    let seller = seller.build().unwrap();
    let tools = seller.tools().map(|(tool, _)| tool.name());
    tools.filter(|tool| OLD_TOOLS.contains(tool)).collect()
}

async fn media_buy(seller: SellerBuilder) -> Value {
    let seller = seller.build().unwrap();
    dispatch(&seller, Transport::Mcp, "get_adcp_capabilities", json!({})).await["media_buy"].take()
}

#[tokio::test]
async fn the_old_tools_are_listed_and_declared() {
    everywhere(async |visit| {
        let names = if visit.transport == Transport::Mcp {
            let accept = ["accept: application/json, text/event-stream"];
            let list = post(
                &visit.origin,
                "/mcp",
                &accept,
                &rpc("tools/list", json!({})),
            )
            .await;
            each(&list.json["result"]["tools"], "name")
        } else {
            let card = send(&visit.origin, "GET /.well-known/agent-card.json", &[], "").await;
            each(&card.json["skills"], "id")
        };
        for tool in OLD_TOOLS.into_iter().chain(["buy_products"]) {
            assert!(names.as_array().unwrap().contains(&json!(tool)), "{tool}");
        }
        let declared = visit.ok("get_adcp_capabilities", json!({})).await["media_buy"].take();
        if visit.release >= V3_1 {
            assert_eq!(
                declared["buying_modes"],
                json!(["brief", "wholesale", "refine"])
            );
        }
        if visit.release == V3_2 {
            let tools = [
                "list_products",
                "request_proposals",
                "refine_proposals",
                "buy_products",
                "accept_proposal",
                "control_media_buy",
            ];
            assert_eq!(declared["lifecycle_tools"], json!(tools));
        }
    })
    .await;
}

#[tokio::test]
async fn only_what_is_handled_and_in_scope_is_served() {
    let desk = Desk::default();
    let listing = || desk.with::<ListProductsRequest>(desk.bare_seller());
    assert_eq!(old_tools(listing()), ["get_products"]);
    let expected =
        json!({"lifecycle_tools": ["list_products"], "buying_modes": ["brief", "wholesale"]});
    assert_eq!(media_buy(listing()).await, expected);
    assert_eq!(
        old_tools(desk.with::<ControlMediaBuyRequest>(desk.bare_seller())),
        ["update_media_buy"]
    );

    let scoped = |tools: &[&str]| {
        desk.seller().scope(
            tools
                .iter()
                .fold(Scope::new(), |scope, tool| scope.tool(tool)),
        )
    };
    assert_eq!(old_tools(scoped(&["list_products"])), [""; 0]);
    let tools = ["list_products", "get_products", "create_media_buy"];
    assert_eq!(old_tools(scoped(&tools)), ["get_products"]);
    let visit = Visit::new(V3_2, Transport::Mcp, &desk, scoped(&tools)).await;
    visit.ok("get_products", brief(json!({}))).await;
    assert_eq!(
        visit.fails("create_media_buy", create(json!({}))).await[0],
        "UNSUPPORTED_FEATURE"
    );
    assert_eq!(desk.mutations(), 0);
}

#[tokio::test]
async fn the_sellers_own_handler_and_declarations_win() {
    let own = |desk: &Desk| {
        desk.seller()
            .handle(async |_: GetProductsRequest, _| Err(AdcpError::new("RATE_LIMITED", "own")))
    };
    everywhere_with(own, async |visit| {
        assert_eq!(
            visit.fails("get_products", wholesale(json!({}))).await[0],
            "RATE_LIMITED"
        );
        visit.ok("create_media_buy", create(json!({}))).await;
    })
    .await;
    let desk = Desk::default();
    assert_eq!(media_buy(own(&desk)).await.get("buying_modes"), None);

    // Declaring how it refines needs `lifecycle_tools`, which the default supplies.
    let members =
        json!({"buying_modes": ["brief"], "proposal_refinement": {"supported_dimensions": []}});
    let edit = move |all| model(with(value(&all), json!({"media_buy": members})));
    let declared = media_buy(desk.seller().capabilities(edit)).await;
    assert_eq!(declared["buying_modes"], json!(["brief"]));
    assert_eq!(declared["lifecycle_tools"][2], "refine_proposals");

    let answered = desk
        .direct_seller()
        .handle(async |_: GetAdcpCapabilitiesRequest, _| {
            let adcp = json!({"major_versions": [3], "idempotency": {"supported": false}});
            Ok(model(
                json!({"status": "completed", "adcp": adcp, "supported_protocols": ["signals"]}),
            ))
        });
    assert_eq!(
        media_buy(answered).await["buying_modes"],
        json!(["brief", "wholesale"])
    );
}

#[tokio::test]
async fn a_seller_that_does_not_opt_in_is_unchanged() {
    let seller = || Desk::default().with::<ListProductsRequest>(bare_seller());
    assert_eq!(old_tools(seller()), [""; 0]);
    assert_eq!(media_buy(seller()).await, Value::Null);
}

#[test]
fn facades_need_a_new_handler() {
    let error = bare_seller()
        .facades(MemoryStore::new())
        .build()
        .unwrap_err();
    assert!(error.to_string().starts_with("facades: "), "{error}");
    let older = Seller::builder_for::<App3_1>("Old").protocol("signals");
    assert_eq!(
        older.facades(MemoryStore::new()).build().unwrap_err(),
        error
    );
}

#[test]
fn a_facade_can_be_described() {
    let seller = Desk::default()
        .seller()
        .describe("get_products", "Old")
        .build()
        .unwrap();
    assert!((seller.tools()).any(|(tool, text)| (tool.name(), text) == ("get_products", "Old")));
}

#[tokio::test]
async fn a_reply_reports_the_losses_of_both_messages() {
    let seller = Desk::default().seller().build().unwrap();
    let package = json!({"package_id": "pkg-0", "paused": true, "ext": {}});
    let request = update(json!({"adcp_version": "3.2", "packages": [package]}));
    let reply = seller
        .dispatch(Invocation::new(
            Transport::Mcp,
            "update_media_buy",
            request.to_string(),
        ))
        .await;
    let lost = Vec::from_iter(reply.report.losses.iter().map(|loss| &*loss.pointer));
    assert_eq!(lost, ["/packages/0/ext", "/affected_package_ids"]);
}

#[tokio::test]
async fn no_malformed_request_panics_or_reaches_a_handler_invalid() {
    let desk = Desk::default();
    let seller = (desk
        .seller()
        .request_validation(adcp_agent::Validation::Off))
    .build()
    .unwrap();
    let package = json!({"bid_price": 12, "format_ids": [legacy_id("box-id")], "catalogs": [{"catalog_id": "c", "type": "product"}]});
    let search = json!({
        "filters": {"format_ids": [legacy_id("box-id")]}, "pagination": {"max_results": 1},
        "time_budget": {"interval": 1, "unit": "days"},
    });
    let mut count = 0;
    for (tool, request) in [
        ("get_products", wholesale(search.clone())),
        ("get_products", brief(search)),
        ("get_products", finalize("d1")),
        ("create_media_buy", create(package)),
        ("create_media_buy", accept("d1")),
        (
            "update_media_buy",
            update(json!({"packages": [{"package_id": "pkg-0", "bid_price": 1}]})),
        ),
    ] {
        for pointer in pointers(&request, "") {
            for odd in [
                json!(null),
                json!([[]]),
                json!({}),
                json!(""),
                json!(0),
                json!(u64::MAX),
                json!(-1e308),
            ] {
                count += 1;
                let key =
                    json!({"adcp_version": "3.2", "idempotency_key": format!("{KEY}{count}")});
                let mut request = with(request.clone(), key);
                *request.pointer_mut(&pointer).unwrap() = odd;
                let reply = dispatch(&seller, Transport::Mcp, tool, request.clone()).await;
                assert_ne!(reply["adcp_error"]["code"], "INTERNAL_ERROR", "{request}");
            }
        }
    }
}

fn pointers(value: &Value, at: &str) -> Vec<String> {
    let members = value
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, it)| (name.clone(), it));
    let items = value.as_array().into_iter().flatten().enumerate();
    let children = members.chain(items.map(|(index, it)| (index.to_string(), it)));
    Vec::from_iter(children.flat_map(|(step, child)| {
        let at = format!("{at}/{step}");
        pointers(child, &at).into_iter().chain([at])
    }))
}
