//! A seller with only the new handlers, which records its calls and can be told what to answer.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use adcp::v3_2::{
    AcceptProposalRequest, BillingParty, BuyProductsRequest, ControlMediaBuyRequest,
    GetAdcpCapabilitiesResponseAccount as Account, GetMediaBuysRequest, GetTaskStatusRequest,
    ListProductsRequest, ListTasksRequest, RefineProposalsRequest, RequestProposalsRequest,
};
use adcp::{App3_2, Json, Model, Speaks, Subject, V3_2};
use adcp_agent::formats::Formats;
use adcp_agent::store::{Change, Key, MemoryStore, Row, Store, StoreError};
use adcp_agent::{AdcpError, Context, Seller, SellerBuilder, terms_digest};
use serde_json::{Value, json};

use super::{END, START, brand, legacy_id};
use crate::support::{model, value, with};

const READS: [&str; 4] = [
    "list_products",
    "get_media_buys",
    "get_task_status",
    "list_tasks",
];

#[derive(Clone, Default)]
pub struct Desk {
    state: Arc<Mutex<Papers>>,
    pub store: SharedStore,
}

pub struct Papers {
    pub products: Vec<Value>,
    pub feed_version: u32,
    pub revision: u32,
    pub buys: u32,
    /// The most products on a page of the feed.
    pub page_size: usize,
    calls: Vec<(&'static str, Value, Context)>,
    scripts: HashMap<&'static str, VecDeque<Result<Value, AdcpError>>>,
    replays: HashMap<String, [Value; 2]>,
}

/// Clones share their rows, as replicas do.
#[derive(Clone, Default)]
pub struct SharedStore(Arc<(MemoryStore, AtomicBool)>);

impl Default for Papers {
    fn default() -> Self {
        Self {
            products: vec![product("p1"), product("p2")],
            feed_version: 1,
            revision: 7,
            buys: 0,
            page_size: 100,
            calls: Vec::new(),
            scripts: HashMap::new(),
            replays: HashMap::new(),
        }
    }
}

impl Desk {
    pub fn seller(&self) -> SellerBuilder {
        let seller = self.with::<RequestProposalsRequest>(self.direct_seller());
        let seller = self.with::<RefineProposalsRequest>(seller);
        let seller = self.with::<AcceptProposalRequest>(seller);
        let seller = self.with::<GetMediaBuysRequest>(seller);
        self.with::<ListTasksRequest>(self.with::<GetTaskStatusRequest>(seller))
    }

    /// One that only lists, sells and controls.
    pub fn direct_seller(&self) -> SellerBuilder {
        let seller = self.with::<ListProductsRequest>(self.bare_seller());
        self.with::<ControlMediaBuyRequest>(self.with::<BuyProductsRequest>(seller))
    }

    pub fn bare_seller(&self) -> SellerBuilder {
        let formats = Formats::new().resolver(|query| {
            let names: &[&str] = match query.format_option_id {
                Some("box") => &["box-id"],
                Some("strip") => &["strip-id", "strip-wide-id"],
                _ => &[],
            };
            names
                .iter()
                .map(|name| Json::from(legacy_id(name)))
                .collect()
        });
        Seller::builder("Desk")
            .protocol("media_buy")
            .capabilities(|all| all.with_account(Account::new([BillingParty::Operator])))
            .formats(formats)
            .facades(self.store.clone())
    }

    pub fn with<R: Model>(&self, seller: SellerBuilder) -> SellerBuilder
    where
        App3_2: Speaks<R>,
    {
        let desk = self.clone();
        seller.handle(move |request: R, context| {
            let (desk, request) = (desk.clone(), value(&request));
            async move {
                // Lets calls that were sent together overtake each other.
                tokio::task::yield_now().await;
                let tool = <App3_2 as Speaks<R>>::TOOL;
                desk.papers().answer(tool, request, context).map(model)
            }
        })
    }

    pub fn papers(&self) -> MutexGuard<'_, Papers> {
        self.state.lock().unwrap()
    }

    /// Sets the next answer of a tool.
    pub fn says(&self, tool: &'static str, response: Value) {
        (self.papers().scripts.entry(tool).or_default()).push_back(Ok(response));
    }

    pub fn fails(&self, tool: &'static str, error: AdcpError) {
        (self.papers().scripts.entry(tool).or_default()).push_back(Err(error));
    }

    pub fn requests(&self, tool: &str) -> Vec<Value> {
        let papers = self.papers();
        let calls = papers.calls.iter().filter(|(own, ..)| *own == tool);
        calls.map(|(_, request, _)| request.clone()).collect()
    }

    /// The last request of a tool, without its key.
    pub fn heard(&self, tool: &str) -> Value {
        let mut request = self.requests(tool).pop().unwrap();
        request.as_object_mut().unwrap().remove("idempotency_key");
        request
    }

    pub fn context(&self, tool: &str) -> Context {
        let papers = self.papers();
        papers
            .calls
            .iter()
            .rfind(|(own, ..)| *own == tool)
            .unwrap()
            .2
            .clone()
    }

    /// What the last call of a tool was told had been lost.
    pub fn losses(&self, tool: &str) -> Vec<String> {
        let losses = self.context(tool).report().losses.clone();
        let mut pointers = Vec::from_iter(losses.into_iter().map(|loss| loss.pointer));
        pointers.sort();
        pointers
    }

    pub fn mutations(&self) -> usize {
        (self.papers().calls.iter())
            .filter(|(tool, ..)| !READS.contains(tool))
            .count()
    }
}

impl Papers {
    fn answer(
        &mut self,
        tool: &'static str,
        request: Value,
        context: Context,
    ) -> Result<Value, AdcpError> {
        let problems = V3_2.validate(Subject::request(tool), request.to_string());
        assert_eq!(problems.unwrap(), [], "{request}");
        self.calls.push((tool, request.clone(), context));
        if let Some(answer) = self.scripts.get_mut(tool).and_then(VecDeque::pop_front) {
            return answer;
        }
        let Some(key) = request["idempotency_key"].as_str() else {
            return self.work(tool, &request);
        };
        let request = with(request.clone(), json!({"context": null}));
        match self.replays.get(key) {
            Some([first, response]) if *first == request => {
                Ok(with(response.clone(), json!({"replayed": true})))
            }
            Some(_) => Err(AdcpError::new(
                "IDEMPOTENCY_CONFLICT",
                "the handler saw another request",
            )),
            None => {
                let response = self.work(tool, &request)?;
                self.replays
                    .insert(key.to_owned(), [request, response.clone()]);
                Ok(response)
            }
        }
    }

    fn work(&mut self, tool: &str, request: &Value) -> Result<Value, AdcpError> {
        let version = format!("feed-{}", self.feed_version);
        Ok(match tool {
            "list_products" if request["if_feed_version"] == version => {
                json!({"outcome": "unchanged", "feed_version": version, "cache_scope": "public"})
            }
            "list_products" => with(self.page(request), json!({"feed_version": version})),
            "request_proposals" => proposed([proposal("d1", "draft")], &self.products),
            "refine_proposals" => {
                let results = request["refinements"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(successor);
                json!({"results": Vec::from_iter(results), "products": []})
            }
            "buy_products" if request["feed_version"] != version => {
                return Err(AdcpError::new("PRODUCT_EXPIRED", "stale").with_field("feed_version"));
            }
            "buy_products" | "accept_proposal" => {
                self.buys += 1;
                commitment(request.get("purchases").unwrap_or(&terms()["purchases"]))
            }
            "control_media_buy" if request["revision"] != self.revision => {
                return Err(AdcpError::new("CONFLICT", "stale").with_field("revision"));
            }
            "control_media_buy" => {
                self.revision += 1;
                controlled(self.revision)
            }
            "get_media_buys" => json!({"status": "completed", "media_buys": [{
                "media_buy_id": "buy-1", "status": "active", "currency": "USD", "total_budget": 1,
                "confirmed_at": START, "revision": self.revision, "packages": [],
            }]}),
            _ => panic!("{tool} has no script"),
        })
    }

    fn page(&self, request: &Value) -> Value {
        let ids = request["criteria"]["product_ids"].as_array();
        let mut products = self.products.clone();
        products.retain(|it| ids.is_none_or(|ids| ids.contains(&it["product_id"])));
        let start = request["cursor"]
            .as_str()
            .map_or(0, |it| it.parse().unwrap());
        let size = request["max_results"].as_u64().map_or(25, |it| it as usize);
        let end = products.len().min(start + size.min(self.page_size));
        let mut page = json!({
            "outcome": "listed", "products": products[start..end],
            "pricing_version": "prices-1", "cache_scope": "public",
        });
        if end < products.len() {
            page["next_cursor"] = end.to_string().into();
        }
        page
    }
}

impl SharedStore {
    pub fn refuse_writes(&self, is_refusing: bool) {
        self.0.1.store(is_refusing, Ordering::Relaxed);
    }
}

impl Store for SharedStore {
    fn label(&self) -> String {
        "inner.example".to_owned()
    }

    async fn fetch(&self, keys: &[Key]) -> Result<Vec<Option<Row>>, StoreError> {
        Store::fetch(&self.0.0, keys).await
    }

    async fn commit(&self, changes: &[Change]) -> Result<bool, StoreError> {
        if self.0.1.load(Ordering::Relaxed) {
            return Err(StoreError::unavailable("it is down"));
        }
        Store::commit(&self.0.0, changes).await
    }

    async fn page(&self, after: &Key, limit: usize) -> Result<Vec<(Key, Row)>, StoreError> {
        self.0.0.page(after, limit).await
    }

    async fn due(&self, table: &str, by: i64, limit: usize) -> Result<Vec<(Key, Row)>, StoreError> {
        self.0.0.due(table, by, limit).await
    }

    async fn purge(&self, by: i64, limit: usize) -> Result<usize, StoreError> {
        self.0.0.purge(by, limit).await
    }
}

pub fn product(id: &str) -> Value {
    let option = |id, width| json!({"format_option_id": id, "format_kind": "image", "params": {"width": width, "height": 90}});
    json!({
        "product_id": id, "name": "Pages", "description": "Some pages", "delivery_type": "guaranteed",
        "publisher_properties": [{"publisher_domain": "trails.example", "selection_type": "all"}],
        "format_options": [option("box", 120), option("strip", 728)],
        "pricing_options": [
            price(10),
            {"pricing_option_id": "auction", "pricing_model": "cpm", "currency": "USD", "floor_price": 2},
        ],
        "reporting_capabilities": {
            "available_reporting_frequencies": ["daily"], "expected_delay_minutes": 60, "timezone": "UTC",
            "supports_webhooks": false, "available_metrics": ["impressions"], "date_range_support": "date_range",
        },
    })
}

pub fn price(amount: u32) -> Value {
    json!({"pricing_option_id": "fixed", "pricing_model": "cpm", "currency": "USD", "fixed_price": amount})
}

fn resolved(purchase: Value) -> Value {
    with(
        json!({"pricing_option_id": "fixed", "pricing": price(10), "start_time": START, "end_time": END}),
        purchase,
    )
}

pub fn terms() -> Value {
    let purchases = [("p1", 100), ("p2", 300)]
        .map(|(id, budget)| resolved(json!({"product_id": id, "budget": budget})));
    json!({
        "brand": brand(), "start_time": START, "end_time": END, "purchases": purchases,
        "total_budget": {"amount": 400, "currency": "USD"},
    })
}

pub fn proposal(id: &str, status: &str) -> Value {
    proposal_of(id, status, terms())
}

pub fn proposal_of(id: &str, status: &str, terms: Value) -> Value {
    json!({
        "proposal_id": id, "proposal_kind": "new_media_buy", "proposal_status": status, "name": "Plan",
        "expires_at": START, "terms_digest": terms_digest(&Json::from(terms.clone())).unwrap(),
        "commercial_terms": terms,
    })
}

pub fn proposed(proposals: impl IntoIterator<Item = Value>, products: &[Value]) -> Value {
    json!({"outcome": "proposed", "proposals": Vec::from_iter(proposals), "products": products})
}

fn successor(refinement: &Value) -> Value {
    let source = refinement["proposal_id"].as_str().unwrap();
    let child = |mark, status| {
        with(
            proposal(&format!("{source}-{mark}"), status),
            json!({"parent_proposal_id": source}),
        )
    };
    if refinement["action"] == "finalize" {
        json!({"source_proposal_id": source, "outcome": "finalized", "proposal": child("held", "committed")})
    } else {
        json!({"source_proposal_id": source, "outcome": "revised", "proposals": [child("next", "draft")]})
    }
}

/// Its bindings are in reverse order.
pub fn commitment(purchases: &Value) -> Value {
    let purchases = Vec::from_iter(purchases.as_array().unwrap().iter().cloned().map(resolved));
    let bindings = purchases.iter().enumerate().rev().map(|(index, purchase)| {
        json!({"purchase_index": index, "product_id": purchase["product_id"], "package_id": format!("pkg-{index}")})
    });
    let accepted = proposal_of(
        "a1",
        "accepted",
        with(terms(), json!({"purchases": purchases})),
    );
    json!({
        "status": "completed", "media_buy_id": "buy-1", "media_buy_status": "active", "revision": 1,
        "confirmed_at": "2030-01-01T00:00:05Z", "available_actions": [],
        "purchase_bindings": Vec::from_iter(bindings),
        "accepted_proposal": with(accepted, json!({"media_buy_id": "buy-1", "accepted_at": "2030-01-01T00:00:00Z"})),
    })
}

pub fn controlled(revision: u32) -> Value {
    json!({
        "status": "completed", "media_buy_id": "buy-1", "media_buy_status": "paused",
        "revision": revision, "affected_package_ids": ["pkg-0"],
    })
}
