//! A successful call is parsed once and written once on each side.
//!
//! The runtime counts the passes of each thread. So the side under test has the test's thread to
//! itself, and its peer is either on another thread or does not use the runtime.

use std::future::{pending, ready};
use std::sync::mpsc;
use std::thread;

use adcp::v3_2::{
    BillingParty, CreateMediaBuyRequest, CreateMediaBuyResponse,
    GetAdcpCapabilitiesResponseAccount as Account, GetProductsRequest, GetProductsResponse,
    Product, TaskStatus,
};
use adcp::{Model, Release, V3_0, V3_1, V3_2};
use adcp_agent::formats::Formats;
use adcp_agent::{Context, Seller, SellerBuilder, Transport};
use adcp_runtime::__private::Tally;
use serde_json::{Value, json};

use crate::support::wire::{A2A_1_0, message, post, tool_call};
use crate::support::*;

const RELEASES: [Release; 3] = [V3_0, V3_1, V3_2];

/// The result, with the parses and the writes that it took.
pub async fn tallied<T>(work: impl Future<Output = T>) -> (T, [u64; 2]) {
    let before = Tally::of_this_thread();
    let result = work.await;
    let after = Tally::of_this_thread();
    let parses = after.parses.count - before.parses.count;
    (result, [parses, after.writes.count - before.writes.count])
}

/// Awaits a call, and fails unless this thread parsed once and wrote once meanwhile.
async fn in_one_pass<T>(call: impl Future<Output = T>) -> Result<T, String> {
    match tallied(call).await {
        (outcome, [1, 1]) => Ok(outcome),
        (_, [parses, writes]) => Err(format!("parses: {parses}, writes: {writes}")),
    }
}

/// Its handlers touch no JSON text. `meddle` runs in that of `get_products`.
fn seller(meddle: fn(&GetProductsRequest, &Context)) -> SellerBuilder {
    let products: Vec<Product> =
        Model::from_json(include_str!("../../examples/seller/products.json")).unwrap();
    let formats = Formats::new();
    formats.add_products(&products).unwrap();
    let catalogue = GetProductsResponse::new(TaskStatus::Completed).with_products(products);
    let confirmation: CreateMediaBuyResponse = model(confirmation());
    Seller::builder("Test")
        .protocol("media_buy")
        .capabilities(|all| all.with_account(Account::new([BillingParty::Operator])))
        .formats(formats)
        .handle(move |request: GetProductsRequest, context| {
            meddle(&request, &context);
            ready(Ok(catalogue.clone()))
        })
        .handle(move |request: CreateMediaBuyRequest, _| {
            let package = &request.packages.unwrap()[0];
            assert!(package.format_option_refs.is_some());
            ready(Ok(confirmation.clone()))
        })
}

fn honest_seller() -> SellerBuilder {
    seller(|_, _| {})
}

/// A buy that names its format as a buyer of `release` does.
fn buy_in(release: Release) -> Value {
    let mut buy = value(&buy());
    let package = &mut buy["packages"][0];
    if release == V3_0 {
        package["format_ids"] = json!([
            {"agent_url": "https://creative.adcontextprotocol.org/", "id": "display_300x250_image"},
        ]);
    } else {
        package["format_option_refs"] = json!([{"scope": "product", "format_option_id": "mrec"}]);
    }
    buy
}

/// The payload that a call by hand is answered with.
async fn ask(transport: Transport, origin: &str, tool: &str, request: &Value) -> Value {
    if transport == Transport::Mcp {
        let mut reply = post(origin, "/mcp", &[], &tool_call(tool, request.clone())).await;
        return reply.json["result"]["structuredContent"].take();
    }
    let parts = json!([{"data": {"skill": tool, "parameters": request}}]);
    let mut reply = post(origin, "/", &[A2A_1_0], &message("SendMessage", parts)).await;
    reply.json["result"]["task"]["artifacts"][0]["parts"][0]["data"].take()
}

#[tokio::test]
async fn a_seller_parses_once_and_writes_once() {
    let origin = serve(honest_seller()).await;
    for (transport, release) in TRANSPORTS
        .into_iter()
        .flat_map(|it| RELEASES.map(|r| (it, r)))
    {
        let envelope = json!({"adcp_version": release.name(), "context": {"trace": [1, 2]}});
        let counted = async |tool, request| {
            let request = with(request, envelope.clone());
            // The first call of a process also reads the format registry.
            ask(transport, &origin, tool, &request).await;
            let reply = in_one_pass(ask(transport, &origin, tool, &request)).await;
            reply.unwrap_or_else(|count| panic!("{tool} in {release} over {transport:?}: {count}"))
        };

        let offer = counted("get_products", value(&brief())).await;
        let formats = if release == V3_0 {
            "format_ids"
        } else {
            "format_options"
        };
        assert!(offer["products"][0][formats].is_array(), "{offer}");
        assert_eq!(offer["context"], envelope["context"]);

        let bought = counted("create_media_buy", buy_in(release)).await;
        assert_eq!(bought["media_buy_id"], "buy-1", "{bought}");
    }
}

#[tokio::test]
async fn a_call_that_rmcp_frames_adds_no_pass() {
    let origin = serve(honest_seller()).await;
    let mut call = tool_call("get_products", value(&brief()));
    call["params"]["_meta"] = json!({"progressToken": 1});
    post(&origin, "/mcp", &[], &call).await;
    let reply = in_one_pass(post(&origin, "/mcp", &[], &call)).await;
    assert_eq!(reply.unwrap().json["result"]["isError"], false);
}

#[tokio::test]
async fn a_second_parse_or_write_is_caught() {
    let parsing = seller(|_, context| {
        GetProductsRequest::from_json(context.wire_request()).unwrap();
    });
    let writing = seller(|request, _| drop(request.to_json()));
    let request = value(&brief());
    for (seller, count) in [
        (parsing, "parses: 2, writes: 1"),
        (writing, "parses: 1, writes: 2"),
    ] {
        let origin = serve(seller).await;
        let call = || ask(Transport::Mcp, &origin, "get_products", &request);
        call().await;
        assert_eq!(in_one_pass(call()).await, Err(count.to_owned()));
    }
}

/// Serves on a thread of its own until the process ends, and gives the origin.
fn serve_elsewhere(seller: SellerBuilder) -> String {
    let (sender, origin) = mpsc::channel();
    thread::spawn(move || {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_all().build().unwrap().block_on(async {
            sender.send(serve(seller).await).unwrap();
            pending::<()>().await;
        });
    });
    origin.recv().unwrap()
}

#[tokio::test]
async fn a_buyer_writes_once_and_parses_once() {
    let brief = brief();
    for release in RELEASES {
        let origin = serve_elsewhere(honest_seller().releases([release]));
        for transport in TRANSPORTS {
            let case = format!("{release} over {transport:?}");
            let client = client(transport, &origin);
            // The first call also connects, and discovers the seller's releases.
            client.call(&brief).await.into_data().unwrap();

            // 3.0 has no option ids. Each is derived from a digest, for which the few members of
            // its format id are written too.
            let derived_ids = if release == V3_0 { 2 } else { 0 };
            let (offer, passes) = tallied(client.call(&brief)).await;
            assert_eq!(passes, [1, 1 + derived_ids], "{case}");
            assert_eq!(wire_version(&offer), Some(release.name()));
            let product = value(&offer.into_data().unwrap())["products"][0].take();

            let mut buy = buy_in(V3_2);
            buy["packages"][0]["format_option_refs"][0]["format_option_id"] =
                product["format_options"][0]["format_option_id"].clone();
            let buy: CreateMediaBuyRequest = model(buy);
            let bought = in_one_pass(client.call(&buy)).await.expect(&case);
            assert_eq!(value(&bought.into_data().unwrap())["media_buy_id"], "buy-1");
        }
    }
}
