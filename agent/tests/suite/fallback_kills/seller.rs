//! A seller that changes its releases and keeps its books, behind the gate.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use adcp::v3_2::{
    BuyProductsRequest, CreateMediaBuyRequest, GetProductsRequest, GetTaskStatusRequest,
};
use adcp::{Json, Release, V3_2};
use adcp_agent::{Context, Seller, terms_digest};
use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use serde_json::{Value, json};
use tokio::sync::RwLock;

use super::gate::Gate;
use crate::support::scripted::Heard;
use crate::support::{confirmation, model, serve_router, server, value, with};

const NOW: &str = "2030-01-01T00:00:00Z";
const POLLS: [&str; 3] = ["get_task_status", "tasks_get", "tasks/get"];

#[derive(Clone, Copy, Debug)]
pub struct Habits {
    /// Whether it promises to replay a repeated key, and does.
    pub replays: bool,
    /// Whether `create_media_buy` gives a task, which ends at its second poll.
    pub submits: bool,
}

#[derive(Clone, Debug)]
pub struct Buy {
    pub id: String,
    pub tool: &'static str,
    /// As it was on the wire.
    pub request: Value,
}

pub struct Market {
    pub gate: Gate,
    habits: Habits,
    router: Mutex<Router>,
    buys: Mutex<Vec<Buy>>,
    polls: Mutex<HashMap<String, usize>>,
    /// Each request holds it until it has been dealt with.
    busy: Arc<RwLock<()>>,
}

impl Market {
    /// Gives its origin too. It has no tools until it is told what to [serve](Self::serve).
    pub async fn open(habits: Habits) -> (Arc<Self>, String) {
        let market = Arc::new(Self {
            gate: Gate::default(),
            habits,
            router: Mutex::default(),
            buys: Mutex::default(),
            polls: Mutex::default(),
            busy: Arc::default(),
        });
        let router = Router::new().fallback(receive).with_state(market.clone());
        (market, serve_router(router).await)
    }

    /// With 3.2 comes `buy_products`.
    pub fn serve(self: &Arc<Self>, releases: &[Release]) {
        let mut seller = (Seller::builder("Test").protocol("media_buy"))
            .releases(releases.iter().copied())
            .capabilities(|it| {
                it.with_account(model::<Account>(json!({"supported_billing": ["operator"]})))
            })
            .with_state(self.clone())
            .handle(async |_: GetProductsRequest, _| Ok(model(products())))
            .handle_with_state(async |market: Shared, _: CreateMediaBuyRequest, context| {
                let id = market.book("create_media_buy", &context);
                Ok(model(match market.habits.submits {
                    true => json!({"status": "submitted", "task_id": id}),
                    false => confirmed(&id),
                }))
            })
            .handle_with_state(async |market: Shared, poll: GetTaskStatusRequest, _| {
                Ok(model(market.task(&poll.task_id)))
            });
        if releases.contains(&V3_2) {
            seller = seller.handle_with_state(
                async |market: Shared, request: BuyProductsRequest, context| {
                    let id = market.book("buy_products", &context);
                    Ok(model(commitment(&id, &value(&request))))
                },
            );
        }
        if self.habits.replays {
            seller = seller.idempotency(Duration::from_secs(24 * 3600));
        }
        *self.router.lock().unwrap() = server(seller.with_state(())).into_router();
    }

    /// Lets the held requests go on, and waits until it has dealt with them.
    pub async fn catch_up(&self) {
        self.gate.release();
        drop(self.busy.write().await);
    }

    pub fn buys_for(&self, domain: &str) -> Vec<Buy> {
        let buys = self.buys.lock().unwrap();
        let is_its = |buy: &&Buy| buy.request["account"]["brand"]["domain"] == domain;
        buys.iter().filter(is_its).cloned().collect()
    }

    /// It replays only the same request to the same tool, so a retry that changes its tool, its
    /// release or anything else buys again.
    fn book(&self, tool: &'static str, context: &Context) -> String {
        let request: Value = serde_json::from_slice(context.wire_request()).unwrap();
        let mut buys = self.buys.lock().unwrap();
        let earlier = (buys.iter()).find(|buy| buy.tool == tool && buy.request == request);
        if let Some(buy) = earlier.filter(|_| self.habits.replays) {
            return buy.id.clone();
        }
        let id = format!("buy-{}", buys.len());
        buys.push(Buy {
            id: id.clone(),
            tool,
            request,
        });
        id
    }

    fn task(&self, id: &str) -> Value {
        let task = json!({
            "task_id": id, "task_type": "create_media_buy", "protocol": "media-buy",
            "status": "working", "created_at": NOW, "updated_at": NOW,
        });
        let mut polls = self.polls.lock().unwrap();
        match polls
            .entry(id.to_owned())
            .and_modify(|count| *count += 1)
            .or_insert(1)
        {
            1 => task,
            _ => with(
                task,
                json!({"status": "completed", "result": confirmed(id)}),
            ),
        }
    }

    async fn answer(&self, request: Request) -> Response {
        let (parts, body) = request.into_parts();
        let body = to_bytes(body, usize::MAX).await.unwrap();
        if parts.uri.path() == "/step" {
            self.gate
                .pass(String::from_utf8(body.into()).unwrap())
                .await;
            return ().into_response();
        }
        let heard = Heard {
            verb: parts.method.clone(),
            path: parts.uri.path().to_owned(),
            headers: parts.headers.clone(),
            body: serde_json::from_slice(&body).unwrap_or_default(),
        };
        let (name, acts) = match heard.tool() {
            "" => ("agent card", false),
            "create_media_buy" | "buy_products" => ("buy", true),
            tool if POLLS.contains(&tool) => ("poll", true),
            tool => (tool, false),
        };
        // A request that is held across an upgrade is served by the version that took it.
        let service = TowerToHyperService::new(self.router.lock().unwrap().clone());
        self.gate.pass(format!("before {name}")).await;
        let response = service.call(Request::from_parts(parts, Body::from(body)));
        let (parts, body) = response.await.unwrap().into_parts();
        let body = to_bytes(body, usize::MAX).await.unwrap();
        if acts {
            self.gate.pass(format!("after {name}")).await;
        }
        Response::from_parts(parts, body.into())
    }
}

type Account = adcp::v3_2::GetAdcpCapabilitiesResponseAccount;
type Shared = adcp_agent::State<Arc<Market>>;

/// The work has a task of its own, so that it outlives the buyer's connection.
async fn receive(State(market): State<Arc<Market>>, request: Request) -> Response {
    let busy = market.busy.clone().read_owned().await;
    let work = async move {
        let _busy = busy;
        market.answer(request).await
    };
    tokio::spawn(work).await.unwrap()
}

/// They have no feed version, so a listing of them gives a continuation in 3.1 too.
fn products() -> Value {
    let products: Value =
        serde_json::from_str(include_str!("../../../examples/seller/products.json")).unwrap();
    json!({"status": "completed", "cache_scope": "public", "products": [products[0]]})
}

fn confirmed(id: &str) -> Value {
    with(confirmation(), json!({"media_buy_id": id}))
}

fn commitment(id: &str, request: &Value) -> Value {
    let (product, end) = (&request["purchases"][0]["product_id"], &request["end_time"]);
    let price = products()["products"][0]["pricing_options"][0].take();
    let terms = json!({
        "brand": request["account"]["brand"], "start_time": NOW, "end_time": end,
        "purchases": [{
            "product_id": product, "pricing_option_id": price["pricing_option_id"],
            "pricing": price, "start_time": NOW, "end_time": end,
        }],
    });
    json!({
        "status": "completed", "media_buy_id": id, "revision": 1, "available_actions": [],
        "purchase_bindings": [{"purchase_index": 0, "product_id": product, "package_id": "k1"}],
        "accepted_proposal": {
            "proposal_id": id, "proposal_kind": "new_media_buy", "proposal_status": "accepted",
            "name": "Direct purchase", "media_buy_id": id, "accepted_at": NOW,
            "terms_digest": terms_digest(&model::<Json>(terms.clone())).unwrap(),
            "commercial_terms": terms,
        },
    })
}
