//! One seller and one store, and the means to stop a purchase between them.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use adcp::Release;
use adcp_agent::{Transport, idempotency_key};
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};
use tokio::runtime::Runtime;
use tokio_postgres::NoTls;

use super::ENTRY;
use super::buyer::MEMORY;
use super::seller::{Buy, Habits, Market};
use crate::support::processes::{Backend, Buyer};
use crate::support::{TRANSPORTS, with};

/// Every credential of a purchase begins with it.
const SECRET: &str = "secret-of-the-buyer";
const LIST_ID: &str = "list-of-the-buyer";

/// It makes each store's name and each purchase's brand its own.
static SERIAL: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    BuyProducts,
    Redemption,
}

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub way: Way,
    pub release: Release,
    pub transport: Transport,
    pub habits: Habits,
}

#[derive(Clone)]
pub struct Purchase {
    /// The brand, by which the seller's books are searched.
    domain: String,
    pub tool: &'static str,
    pub request: Value,
}

/// A purchase that was killed and retried.
#[derive(Debug)]
pub struct Ending {
    /// The last of them is where it was killed.
    pub steps: Vec<String>,
    /// What the retry gave.
    pub result: Value,
    pub buys: Vec<Buy>,
}

impl Ending {
    pub fn passed(&self, step: &str) -> usize {
        self.steps.iter().filter(|it| *it == step).count()
    }
}

pub struct Stage {
    runtime: Runtime,
    case: Case,
    market: Arc<Market>,
    origin: String,
    store: String,
    folder: TempDir,
}

impl Stage {
    /// With no backend, its buyers keep nothing.
    pub fn new(backend: Option<Backend>, case: Case) -> Self {
        let (runtime, folder) = (Runtime::new().unwrap(), tempdir().unwrap());
        let (market, origin) = runtime.block_on(Market::open(case.habits));
        let name = format!("fallback_kills_{}", SERIAL.fetch_add(1, Ordering::Relaxed));
        let store = backend.map(|it| runtime.block_on(it.address(&folder, &name)));
        let store = store.unwrap_or(MEMORY.into());
        let stage = Self {
            runtime,
            case,
            market,
            origin,
            store,
            folder,
        };
        stage.serve(&[case.release]);
        stage
    }

    pub fn serve(&self, releases: &[Release]) {
        let _context = self.runtime.enter();
        self.market.serve(releases);
    }

    pub fn buyer(&self) -> Buyer {
        let transport = TRANSPORTS.iter().position(|it| *it == self.case.transport);
        Buyer::start(ENTRY, &json!([self.store, self.origin, transport]))
    }

    /// A purchase for a new account, whose key an older seller cannot take whole. For a redemption,
    /// the buyer lists the products first.
    pub fn purchase(&self, buyer: &mut Buyer) -> Purchase {
        let domain = format!("b{}.example", SERIAL.fetch_add(1, Ordering::Relaxed));
        let brand = json!({"domain": domain});
        let account = json!({"brand": brand, "operator": "agency.example", "currency": "USD"});
        let webhook = |name| {
            let credentials = format!("{SECRET}-for-webhooks-of-{name}");
            let authentication = json!({"schemes": ["Bearer"], "credentials": credentials});
            json!({"url": "https://agency.example/hooks", "authentication": authentication})
        };
        let list = json!({
            "agent_url": "https://lists.example/", "list_id": LIST_ID,
            "auth_token": format!("{SECRET}-for-lists"),
        });
        let items = json!([{
            "product_id": "route-pages", "pricing_option_id": "cpm-usd", "budget": 2500,
            "targeting_overlay": {"property_list": list},
        }]);
        let terms = json!({
            "idempotency_key": idempotency_key(), "account": account,
            "start_time": "asap", "end_time": "2035-07-01T00:00:00Z",
            "push_notification_config": webhook("tasks"),
            "reporting_webhook": with(webhook("reports"), json!({"reporting_frequency": "daily"})),
        });
        if self.case.way == Way::BuyProducts {
            let request = with(terms, json!({"feed_version": "f1", "purchases": items}));
            return Purchase {
                domain,
                tool: "buy_products",
                request,
            };
        }
        let listed = buyer.call("list_products", &json!({"account": account}));
        let continuation = &listed["metadata"]["fallback"]["purchase_continuation"];
        assert!(continuation.is_object(), "{listed}");
        let request = json!({
            "idempotency_key": idempotency_key(), "account": account,
            "continuation_token": continuation["continuation_token"],
            "accepted_losses": continuation["losses"], "selected_product_ids": ["route-pages"],
            "legacy_create_request": with(terms, json!({"brand": brand, "packages": items})),
        });
        Purchase {
            domain,
            tool: "redeem",
            request,
        }
    }

    /// The steps of a call that nothing stops.
    pub fn steps_of(&self, buyer: &mut Buyer, purchase: &Purchase) -> Vec<String> {
        self.market.gate.reset(None);
        let result = buyer.call(purchase.tool, &purchase.request);
        assert_eq!(result["status"], "completed", "{:?}: {result}", self.case);
        self.market.gate.reset(None)
    }

    /// Starts a call, which must take these steps, and holds it at the last of them.
    pub fn hold(&self, buyer: &mut Buyer, purchase: &Purchase, steps: &[String]) {
        self.market.gate.reset(Some(steps.len() - 1));
        buyer.ask(purchase.tool, &purchase.request);
        let taken = self.runtime.block_on(self.market.gate.until_held());
        assert_eq!(taken, steps, "{:?}", self.case);
    }

    pub fn catch_up(&self) {
        self.runtime.block_on(self.market.catch_up());
    }

    pub fn buys_of(&self, purchase: &Purchase) -> Vec<Buy> {
        self.market.buys_for(&purchase.domain)
    }

    /// Holds one purchase at each step, and kills their process.
    pub fn kill(&self, mut buyer: Buyer, purchases: &[Purchase], steps: &[String]) {
        assert_eq!(purchases.len(), steps.len());
        for (index, purchase) in purchases.iter().enumerate() {
            self.hold(&mut buyer, purchase, &steps[..=index]);
        }
        assert_eq!(buyer.kill(), [] as [Value; 0], "a held call has ended");
        println!("killed at {} steps: {:?}", steps.len(), self.case);
    }

    /// Repeats what [`Self::kill`] cut short, in a new process. A request that had arrived and had
    /// not been acted on is acted on last of all.
    pub fn retry(&self, purchases: &[Purchase], steps: &[String]) -> Vec<Ending> {
        self.assert_keeps_no_credential();
        let mut buyer = self.buyer();
        let call = |purchase: &Purchase| buyer.call(purchase.tool, &purchase.request);
        let results: Vec<_> = purchases.iter().map(call).collect();
        self.assert_keeps_no_credential();
        self.catch_up();
        let ending = |(index, result)| {
            let buys = self.buys_of(&purchases[index]);
            for buy in &buys {
                let sent = buy.request.to_string();
                assert_eq!(sent.matches(SECRET).count(), 3, "{sent}");
            }
            Ending {
                steps: steps[..=index].to_vec(),
                result,
                buys,
            }
        };
        results.into_iter().enumerate().map(ending).collect()
    }

    fn assert_keeps_no_credential(&self) {
        if self.store == MEMORY {
            return;
        }
        let kept = match self.store.starts_with("postgres://") {
            true => self.runtime.block_on(tables(&self.store)),
            // The write-ahead log has earlier values of the rows, too.
            false => (fs::read_dir(&self.folder).unwrap())
                .map(|file| fs::read(file.unwrap().path()).unwrap())
                .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
                .collect(),
        };
        assert!(kept.contains(LIST_ID), "the terms are not where we look");
        assert!(!kept.contains(SECRET), "{:?}", self.case);
    }
}

async fn tables(url: &str) -> String {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
    tokio::spawn(connection);
    let query = "SELECT schema_to_xml(current_schema(), true, false, '')::text";
    client.query_one(query, &[]).await.unwrap().get(0)
}
