//! A seller with a ledger, whose handlers and store do as a test tells them.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use adcp::v3_2::{
    BillingParty, CreateMediaBuyRequest, GetAdcpCapabilitiesResponseAccount as Account,
    GetProductsRequest, ListAccountsRequest, SiSendMessageRequest, UpdateMediaBuyRequest,
};
use adcp::{App3_2, Model, RELEASES, Release, Speaks, V3_0, V3_2};
use adcp_agent::store::{Change, Key, MemoryStore, Row, Store, StoreError};
use adcp_agent::{
    AdcpError, Context, Identity, Ledger, LedgerBuilder, Seller, SellerBuilder, Server, Transport,
};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use crate::support::wire::call_as;
use crate::support::{TRANSPORTS, buy, confirmation, model, serve_router, value, with};

pub const BUY: &str = "create_media_buy";
pub const MINUTE: Duration = Duration::from_secs(60);
pub const DAY: Duration = Duration::from_secs(24 * 3600);

type Script = Box<dyn FnOnce(Context) -> BoxFuture<'static, Result<Value, AdcpError>> + Send>;

/// A buyer, and one process of its seller.
#[derive(Clone)]
pub struct Rig {
    pub release: Release,
    pub transport: Transport,
    /// An empty name is anonymous.
    pub caller: &'static str,
    pub handlers: Handlers,
    pub store: Shaky,
    pub ledger: Ledger,
    pub origin: String,
}

/// The claim id of each run of a handler.
type Runs = Vec<Option<String>>;

#[derive(Clone, Default)]
pub struct Handlers(Arc<Mutex<(VecDeque<Script>, Runs)>>);

#[derive(Clone, Default)]
pub struct Shaky {
    pub rows: Arc<MemoryStore>,
    state: Arc<Mutex<(VecDeque<Fate>, Vec<String>)>>,
}

/// What becomes of a read or a commit.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Works,
    Fails,
    /// It is made, and reported as failed.
    Unacknowledged,
}

/// Runs a test for each release on each transport, with a new store each time.
pub async fn everywhere(test: impl AsyncFn(Rig)) {
    for release in RELEASES.iter() {
        for transport in TRANSPORTS {
            println!("{release} over {transport:?}");
            let rig = Rig::new().await;
            test(Rig {
                release,
                transport,
                ..rig
            })
            .await;
        }
    }
}

impl Rig {
    pub async fn new() -> Self {
        let (store, handlers) = (Shaky::default(), Handlers::default());
        let ledger = Ledger::new(store.clone());
        Self {
            release: V3_2,
            transport: Transport::Mcp,
            caller: "ann",
            origin: host(handlers.seller().ledger(ledger.clone()).build().unwrap()).await,
            handlers,
            store,
            ledger,
        }
    }

    /// Another process on the same store.
    pub async fn replica(&self, set: impl FnOnce(LedgerBuilder) -> LedgerBuilder) -> Self {
        let ledger = set(Ledger::builder(self.store.clone())).build().unwrap();
        self.on(ledger).await
    }

    pub async fn on(&self, ledger: Ledger) -> Self {
        let seller = self.handlers.seller().ledger(ledger.clone());
        Self {
            ledger,
            ..self.at(seller.build().unwrap()).await
        }
    }

    pub async fn at(&self, seller: Seller) -> Self {
        Self {
            origin: host(seller).await,
            ..self.clone()
        }
    }

    pub fn by(&self, caller: &'static str) -> Self {
        Self {
            caller,
            ..self.clone()
        }
    }

    pub fn speaking(&self, release: Release) -> Self {
        Self {
            release,
            ..self.clone()
        }
    }

    pub async fn call(&self, tool: &str, request: Value) -> Value {
        call_as(
            &self.origin,
            self.transport,
            self.release,
            self.caller,
            tool,
            request,
        )
        .await
    }

    pub async fn buy(&self) -> Value {
        self.call(BUY, order(json!({}))).await
    }

    pub fn in_flight(&self) -> &'static str {
        if self.release == V3_0 {
            "SERVICE_UNAVAILABLE"
        } else {
            "IDEMPOTENCY_IN_FLIGHT"
        }
    }

    pub fn runs(&self) -> usize {
        self.handlers.claim_ids().len()
    }
}

/// It takes the caller from `x-caller`, and is `ann` without that header.
async fn host(seller: Seller) -> String {
    let server = Server::new(seller).authenticate_headers(|request| async move {
        let caller = request.headers().get("x-caller");
        let caller = caller.map_or("ann", |name| name.to_str().unwrap());
        Ok::<_, AdcpError>((!caller.is_empty()).then(|| Identity::new(caller)))
    });
    serve_router(server.into_router()).await
}

impl Handlers {
    pub fn seller(&self) -> SellerBuilder {
        let seller = Seller::builder("Rig")
            .protocol("media_buy")
            .capabilities(|all| all.with_account(Account::new([BillingParty::Operator])));
        let seller = self.add::<CreateMediaBuyRequest>(seller, confirmation());
        let seller = self.add::<UpdateMediaBuyRequest>(seller, confirmation());
        let products = json!({"status": "completed", "products": [], "cache_scope": "public"});
        let seller = self.add::<GetProductsRequest>(seller, products);
        let session = json!({"status": "completed", "session_id": "s", "session_status": "active"});
        let seller = self.add::<SiSendMessageRequest>(seller, session);
        self.add::<ListAccountsRequest>(seller, json!({"status": "completed", "accounts": []}))
    }

    fn add<R: Model>(&self, seller: SellerBuilder, usual: Value) -> SellerBuilder
    where
        App3_2: Speaks<R>,
    {
        let handlers = self.clone();
        seller.handle(move |_: R, context| handlers.run(context, &usual).map(|it| it.map(model)))
    }

    /// Unless it is scripted, each run buys something else.
    pub fn run(
        &self,
        context: Context,
        usual: &Value,
    ) -> BoxFuture<'static, Result<Value, AdcpError>> {
        let (script, mut usual) = {
            let (scripts, runs) = &mut *self.0.lock().unwrap();
            runs.push(context.claim_id().map(str::to_owned));
            (scripts.pop_front(), usual.clone())
        };
        if let Some(id) = usual.get_mut("media_buy_id") {
            *id = format!("buy-{}", self.claim_ids().len()).into();
        }
        match script {
            Some(script) => script(context),
            None => async { Ok(usual) }.boxed(),
        }
    }

    pub fn next<F>(&self, script: impl FnOnce(Context) -> F + Send + 'static)
    where
        F: Future<Output = Result<Value, AdcpError>> + Send + 'static,
    {
        let script: Script = Box::new(|context| script(context).boxed());
        self.0.lock().unwrap().0.push_back(script);
    }

    pub fn next_gives(&self, outcome: Result<Value, AdcpError>) {
        self.next(|_| async { outcome });
    }

    /// That of each run.
    pub fn claim_ids(&self) -> Vec<Option<String>> {
        self.0.lock().unwrap().1.clone()
    }
}

impl Shaky {
    fn state(&self) -> MutexGuard<'_, (VecDeque<Fate>, Vec<String>)> {
        self.state.lock().unwrap()
    }

    /// Sets the fates of the next operations.
    pub fn will(&self, fates: &[Fate]) {
        self.state().0 = fates.iter().copied().collect();
    }

    /// The operations since the last time that this was asked, but for purges.
    pub fn operations(&self) -> Vec<String> {
        std::mem::take(&mut self.state().1)
    }

    /// Every row of a table that has one partition, or of `ann`'s in one that has many.
    pub async fn rows_of(&self, table: &str) -> Vec<(Key, Row)> {
        const ANN: &str = "41b66a115a68cf47ecb8c38d55776b005e1f21308ab6c2e0943d0b97ab609a19";
        let partition = if table.starts_with("task") {
            ANN
        } else {
            "all"
        };
        (self
            .rows
            .page(&Key::new(table, partition, ""), 10_000)
            .await)
            .unwrap()
    }

    /// Makes the rows as they would be after this long.
    pub async fn age(&self, span: Duration) {
        fn shift(value: &mut Value, span: i64) {
            for (name, value) in value.as_object_mut().into_iter().flatten() {
                match value.as_i64() {
                    Some(time) if name.ends_with("_until") => *value = (time - span).into(),
                    _ => shift(value, span),
                }
            }
        }
        let span = i64::try_from(span.as_millis()).unwrap();
        for table in ["claims", "tasks", "task_results"] {
            for (key, row) in self.rows_of(table).await {
                let mut record = serde_json::from_str(&row.value).unwrap();
                shift(&mut record, span);
                let aged = Row::new(record.to_string())
                    .with_expires_at(row.expires_at.map(|time| time - span))
                    .with_due_at(row.due_at.map(|time| time - span));
                let change = Change::new(key, Some(row.value), Some(aged));
                assert!(self.rows.commit(&[change]).await.unwrap());
            }
        }
    }

    async fn try_to<T>(
        &self,
        name: String,
        operation: impl Future<Output = Result<T, StoreError>>,
    ) -> Result<T, StoreError> {
        // Lets calls that were sent together overtake each other.
        tokio::task::yield_now().await;
        self.state().1.push(name);
        let fate = self.state().0.pop_front().unwrap_or(Fate::Works);
        match fate {
            Fate::Works => return operation.await,
            Fate::Unacknowledged => drop(operation.await),
            Fate::Fails => {}
        }
        Err(StoreError::unavailable("db.internal is down"))
    }
}

impl Store for Shaky {
    fn label(&self) -> String {
        "shaky".to_owned()
    }

    async fn fetch(&self, keys: &[Key]) -> Result<Vec<Option<Row>>, StoreError> {
        self.try_to("fetch".into(), self.rows.fetch(keys)).await
    }

    async fn commit(&self, changes: &[Change]) -> Result<bool, StoreError> {
        (self.try_to(
            format!("commit {}", changes.len()),
            self.rows.commit(changes),
        ))
        .await
    }

    async fn page(&self, after: &Key, limit: usize) -> Result<Vec<(Key, Row)>, StoreError> {
        self.try_to("page".into(), self.rows.page(after, limit))
            .await
    }

    async fn due(&self, table: &str, by: i64, limit: usize) -> Result<Vec<(Key, Row)>, StoreError> {
        self.rows.due(table, by, limit).await
    }

    async fn purge(&self, by: i64, limit: usize) -> Result<usize, StoreError> {
        self.rows.purge(by, limit).await
    }
}

/// The usual buy, with these members too.
pub fn order(members: Value) -> Value {
    with(value(&buy()), members)
}

pub fn keyed(number: usize) -> Value {
    json!({"idempotency_key": format!("{number:020}")})
}

pub fn search(members: Value) -> Value {
    with(json!({"buying_mode": "brief", "brief": "Hikers"}), members)
}

/// The code of a failure, or else nothing.
pub fn code(reply: &Value) -> &str {
    reply["adcp_error"]["code"].as_str().unwrap_or_default()
}

/// The buy that a reply confirms, and whether it says that it is a replay.
#[track_caller]
pub fn bought(reply: &Value) -> (&str, bool) {
    let id = reply["media_buy_id"].as_str();
    (
        id.unwrap_or_else(|| panic!("no buy in {reply}")),
        reply["replayed"] == true,
    )
}
