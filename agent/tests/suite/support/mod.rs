//! Servers, messages and readers that the tests share.

pub mod processes;
pub mod scripted;
pub mod wire;

use std::future::pending;

use adcp::v3_2::{
    CreateMediaBuyRequest, GetProductsRequest, ListAccountsRequest, ListAccountsResponse,
    TaskStatus,
};
use adcp::{Json, Map, Model};
use adcp_agent::{
    AdcpError, CallOptions, Client, ClientBuilder, Context, Invocation, Listener, Seller,
    SellerBuilder, Server, TaskData, TaskResult, Transport,
};
use axum::Router;
use serde_json::{Value, json};

use crate::shop::{Settings, Shop};

pub const TRANSPORTS: [Transport; 2] = [Transport::Mcp, Transport::A2a];

/// Serves a router until the test ends, and gives its origin.
pub async fn serve_router(router: Router) -> String {
    let listener = Listener::loopback(0).await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(listener.serve(router, pending()));
    origin
}

pub async fn serve(seller: SellerBuilder) -> String {
    serve_router(server(seller).into_router()).await
}

pub fn server(seller: SellerBuilder) -> Server {
    Server::new(seller.build().unwrap())
}

pub fn builder(transport: Transport, origin: &str) -> ClientBuilder {
    let path = if transport == Transport::Mcp {
        "/mcp"
    } else {
        ""
    };
    Client::builder(transport, &format!("{origin}{path}"))
}

pub fn client(transport: Transport, origin: &str) -> Client {
    builder(transport, origin).build().unwrap()
}

/// The example seller.
pub fn shop() -> SellerBuilder {
    open_shop(Settings::default())
        .seller()
        .unwrap()
        .with_state(())
}

pub fn open_shop(settings: Settings) -> Shop {
    Shop::open(settings).unwrap()
}

/// A seller with no tool but discovery.
pub fn bare_seller() -> SellerBuilder {
    Seller::builder("Test").protocol("signals")
}

/// A seller whose `list_accounts` tells what its handler saw, in `ext`.
pub fn observant_seller() -> SellerBuilder {
    bare_seller().handle(async |request: ListAccountsRequest, context: Context| {
        let seen = json!({
            "claim": request.adcp_version,
            "release": context.release().name(),
            "resolved": context.resolved_version().map(|version| version.name()),
            "caller": context.identity().map(|identity| identity.id()),
            "conversation": context.a2a_context_id(),
        });
        Ok(no_accounts().with_ext(model::<Map<Json>>(seen)))
    })
}

pub fn no_accounts() -> ListAccountsResponse {
    ListAccountsResponse::new([], TaskStatus::Completed)
}

pub fn brief() -> GetProductsRequest {
    Model::from_json(include_str!("../../../examples/requests/get_products.json")).unwrap()
}

pub fn buy() -> CreateMediaBuyRequest {
    Model::from_json(include_str!(
        "../../../examples/requests/create_media_buy.json"
    ))
    .unwrap()
}

/// A buy's confirmation in 3.1 and 3.2.
pub fn confirmation() -> Value {
    json!({
        "status": "completed", "media_buy_status": "active", "media_buy_id": "buy-1",
        "confirmed_at": "2030-01-01T00:00:00Z", "revision": 1, "packages": [],
    })
}

pub fn model<T: Model>(value: Value) -> T {
    T::from_json(value.to_string()).unwrap()
}

pub fn value(model: &impl Model) -> Value {
    serde_json::from_str(&model.to_json().unwrap()).unwrap()
}

pub fn with(mut base: Value, members: Value) -> Value {
    base.as_object_mut()
        .unwrap()
        .extend(members.as_object().unwrap().clone());
    base
}

/// One call with no transport, and the payload of its reply.
pub async fn dispatch(seller: &Seller, transport: Transport, tool: &str, request: Value) -> Value {
    let reply = seller
        .dispatch(Invocation::new(transport, tool, request.to_string()))
        .await;
    serde_json::from_str(&reply.json).unwrap()
}

pub async fn list_accounts(client: &Client) -> TaskResult<Map<Json>> {
    client
        .call_json("list_accounts", "{}", CallOptions::new())
        .await
}

#[track_caller]
pub fn error<T: std::fmt::Debug>(result: &TaskResult<T>) -> &AdcpError {
    result
        .adcp_error
        .as_ref()
        .unwrap_or_else(|| panic!("it did not fail: {result:?}"))
}

#[track_caller]
pub fn details<T: std::fmt::Debug>(result: &TaskResult<T>) -> Value {
    value(error(result).members())["details"].take()
}

/// A result that has been saved and read back, by way of a store that would round its numbers.
pub fn reloaded<T: TaskData>(result: &TaskResult<T>) -> TaskResult<T> {
    serde_json::from_value(serde_json::to_value(result).unwrap()).unwrap()
}

pub fn wire_version<T>(result: &TaskResult<T>) -> Option<&'static str> {
    result
        .metadata
        .conversion
        .wire_version
        .map(|version| version.name())
}

pub fn lost<T>(result: &TaskResult<T>) -> Vec<&str> {
    (result.metadata.conversion.losses.iter())
        .map(|loss| loss.pointer.as_str())
        .collect()
}
