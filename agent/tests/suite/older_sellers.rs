//! Sellers that are written against an older release.

use adcp::v3_1::{
    BillingParty, GetAdcpCapabilitiesResponseAccount as Account, GetProductsRequest,
    GetProductsResponse, Product, TaskStatus,
};
use adcp::{App3_1, Application, Direction, Json, Map, Model, Release, Speaks, V3_0, V3_1, V3_2};
use adcp_agent::Transport::{A2a, Mcp};
use adcp_agent::{Context, Seller, SellerBuilder};
use adcp_runtime::__private::Generated;
use serde_json::{Value, json};

use crate::support::*;

/// Its `get_products` tells in `ext` what the handler saw.
fn seller() -> SellerBuilder<App3_1> {
    Seller::builder_for::<App3_1>("Test")
        .protocol("media_buy")
        .capabilities(|all| all.with_account(Account::new([BillingParty::Operator])))
        .handle(async |request: GetProductsRequest, context: Context| {
            // Only 3.2 has weekly reports.
            let products = include_str!("../../examples/seller/products.json");
            let products: Vec<Product> =
                Model::from_json(products.replace("weekly", "monthly")).unwrap();
            let seen = json!({"claim": request.adcp_version, "release": context.release().name()});
            Ok(GetProductsResponse::new(TaskStatus::Completed)
                .with_products(products)
                .with_ext(model::<Map<Json>>(seen)))
        })
}

async fn get_products(seller: &Seller, envelope: Value) -> Value {
    dispatch(seller, Mcp, "get_products", with(value(&brief()), envelope)).await
}

#[tokio::test]
async fn it_serves_its_own_release_and_the_older_one() {
    let seller = seller().build().unwrap();
    let own = get_products(&seller, json!({"adcp_version": "3.1"})).await;
    assert_eq!(
        own["ext"],
        json!({"claim": "3.1", "release": "3.1"}),
        "{own}"
    );
    assert_eq!(own["adcp_version"], "3.1");

    let older = get_products(&seller, json!({"adcp_version": "3.0"})).await;
    assert_eq!(
        older["ext"],
        json!({"claim": "3.1", "release": "3.0"}),
        "{older}"
    );
    assert_eq!(older.get("adcp_version"), None);
    assert_eq!(
        older["products"][0]["format_ids"][0]["id"],
        "display_300x250_image"
    );

    for (release, reply) in [(V3_1, own), (V3_0, older)] {
        let subject = adcp::Subject::response("get_products");
        assert_eq!(release.validate(subject, reply.to_string()), Ok(vec![]));
    }
}

#[tokio::test]
async fn it_knows_nothing_of_a_later_release() {
    let seller = seller().releases([V3_0, V3_1, V3_2]).build().unwrap();
    let capabilities = dispatch(&seller, A2a, "get_adcp_capabilities", json!({})).await;
    assert_eq!(
        capabilities["adcp"]["supported_versions"],
        json!(["3.0", "3.1"])
    );
    assert_eq!(capabilities["adcp_version"], "3.1");

    let later = get_products(&seller, json!({"adcp_version": "3.2"})).await;
    assert_eq!(
        later["ext"],
        json!({"claim": "3.1", "release": "3.1"}),
        "{later}"
    );
    assert_eq!(later["adcp_version"], "3.1");

    let refused = get_products(&seller, json!({"adcp_version": "3.2-rc.7"})).await;
    let error = &refused["adcp_error"];
    assert_eq!(error["code"], "VERSION_UNSUPPORTED");
    assert_eq!(
        error["details"]["supported_versions"],
        json!(["3.0", "3.1"])
    );

    let mut tools = seller.tools().map(|(tool, _)| tool);
    let listed = tools.find(|tool| tool.name() == "get_products").unwrap();
    let schema = |release: Release| release.tool("get_products").unwrap().input_schema();
    assert_eq!(listed.input_schema(), schema(V3_1));
    assert_ne!(listed.input_schema(), schema(V3_2));

    let only_later = self::seller().releases([V3_2]).build().unwrap_err();
    assert_eq!(only_later.to_string(), "releases: serve at least one");
}

#[tokio::test]
async fn a_buyer_on_3_2_settles_for_3_1() {
    let router = adcp_agent::Server::new(seller().build().unwrap()).into_router();
    let origin = serve_router(router).await;
    for transport in TRANSPORTS {
        let result = client(transport, &origin).call(&brief()).await;
        assert_eq!(wire_version(&result), Some("3.1"));
        assert_eq!(result.into_data().unwrap().products.unwrap().len(), 2);
    }
}

/// Stands for `App3_0`, whose types these tests do not build.
pub enum Untyped3_0 {}

impl Generated for Untyped3_0 {}

impl Application for Untyped3_0 {
    type Capabilities = Map<Json>;
    type Webhook = Map<Json>;
    const RELEASE: Release = V3_0;
}

impl Speaks<Map<Json>> for Untyped3_0 {
    type Response = Map<Json>;
    const TOOL: &str = "get_products";
    const DIRECTION: Direction = Direction::Request;
    const MESSAGE_RELEASE: Release = V3_0;
}

#[tokio::test]
async fn a_seller_on_3_0_adds_no_later_member() {
    let seller = Seller::builder_for::<Untyped3_0>("Test")
        .protocol("signals")
        .handle(async |request: Map<Json>, _| {
            assert_eq!(request.get("adcp_version"), None);
            Ok(model(json!({"products": []})))
        })
        .build()
        .unwrap();
    for envelope in [json!({}), json!({"adcp_version": "3.2"})] {
        let reply = get_products(&seller, envelope).await;
        assert_eq!(reply, json!({"products": [], "status": "completed"}));
    }
}
