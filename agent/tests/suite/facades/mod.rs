//! Old buyers at a seller that has only 3.2's handlers.

mod briefs_only;
mod buying;
mod desk;
mod example;
mod ledger;
mod listing;
mod outbox;
mod proposals;
mod records;
mod refinements;
mod retries;
mod setup;
mod tasks;
mod updates;

use adcp::{RELEASES, Release, Subject, V3_0};
use adcp_agent::{AdcpError, Identity, Seller, SellerBuilder, Server, Transport};
use serde_json::{Value, json};

use self::desk::Desk;
use crate::support::wire::call_as;
use crate::support::{TRANSPORTS, serve_router, with};

const KEY: &str = "0123456789abcdef";
const START: &str = "2035-06-01T00:00:00Z";
const END: &str = "2035-07-01T00:00:00Z";

/// A buyer that sends its JSON as it is, and the desk that it buys from.
#[derive(Clone)]
struct Visit {
    release: Release,
    transport: Transport,
    caller: &'static str,
    desk: Desk,
    seller: Seller,
    origin: String,
}

/// Runs a test for each release on each transport, with a new seller each time.
async fn everywhere(test: impl AsyncFn(Visit)) {
    everywhere_with(Desk::seller, test).await;
}

async fn everywhere_with(seller: impl Fn(&Desk) -> SellerBuilder, test: impl AsyncFn(Visit)) {
    for release in RELEASES.iter() {
        for transport in TRANSPORTS {
            println!("{release} over {transport:?}");
            let desk = Desk::default();
            test(Visit::new(release, transport, &desk, seller(&desk)).await).await;
        }
    }
}

impl Visit {
    async fn new(
        release: Release,
        transport: Transport,
        desk: &Desk,
        seller: SellerBuilder,
    ) -> Self {
        Self::at(release, transport, desk, seller.build().unwrap()).await
    }

    async fn at(release: Release, transport: Transport, desk: &Desk, seller: Seller) -> Self {
        let server = Server::new(seller.clone()).authenticate_headers(|request| async move {
            let caller = request.headers().get("x-caller");
            Ok::<_, AdcpError>(caller.map(|name| Identity::new(name.to_str().unwrap())))
        });
        Self {
            release,
            transport,
            caller: "ann",
            desk: desk.clone(),
            seller,
            origin: serve_router(server.into_router()).await,
        }
    }

    /// The same buyer, at another process that has only the store in common.
    async fn at_replica(&self) -> Self {
        Self::new(self.release, self.transport, &self.desk, self.desk.seller()).await
    }

    fn as_stranger(&self) -> Self {
        Self {
            caller: "bob",
            ..self.clone()
        }
    }

    async fn call(&self, tool: &str, request: Value) -> Value {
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

    /// The response, which must be a success that is valid in the buyer's release.
    async fn ok(&self, tool: &str, request: Value) -> Value {
        let response = self.call(tool, request).await;
        assert_eq!(response.get("adcp_error"), None);
        if self.release.tool(tool).is_some() && response["status"] != "submitted" {
            let problems = (self.release).validate(Subject::response(tool), response.to_string());
            assert_eq!(problems.unwrap(), [], "{response}");
        }
        response
    }

    /// The code and the field of the error.
    async fn fails(&self, tool: &str, request: Value) -> [String; 2] {
        let response = self.call(tool, request).await;
        let error = response
            .get("adcp_error")
            .unwrap_or_else(|| panic!("it did not fail: {response}"));
        ["code", "field"].map(|name| error[name].as_str().unwrap_or_default().to_owned())
    }

    /// Asserts that the request is refused at `field`, and that no handler has changed anything.
    async fn refuses(&self, tool: &str, request: Value, field: &str) {
        let before = self.desk.mutations();
        assert_eq!(
            self.fails(tool, request).await,
            ["UNSUPPORTED_FEATURE", field]
        );
        assert_eq!(self.desk.mutations(), before);
    }

    /// Where the buyer's release has the state of a buy.
    fn buy_status<'a>(&self, response: &'a Value) -> &'a Value {
        &response[if self.release == V3_0 {
            "status"
        } else {
            "media_buy_status"
        }]
    }
}

fn brand() -> Value {
    json!({"domain": "boots.example"})
}

fn account() -> Value {
    json!({"brand": brand(), "operator": "agency.example"})
}

fn legacy_id(name: &str) -> Value {
    json!({"agent_url": "https://formats.example/", "id": name})
}

fn wholesale(members: Value) -> Value {
    with(json!({"buying_mode": "wholesale"}), members)
}

fn brief(members: Value) -> Value {
    let request =
        json!({"buying_mode": "brief", "brief": "Hikers", "account": account(), "brand": brand()});
    with(request, members)
}

fn refine(entries: Value) -> Value {
    json!({"buying_mode": "refine", "refine": entries})
}

fn finalize(id: &str) -> Value {
    refine(json!([{"scope": "proposal", "proposal_id": id, "action": "finalize"}]))
}

fn order() -> Value {
    json!({
        "idempotency_key": KEY, "account": account(), "brand": brand(),
        "start_time": START, "end_time": END,
    })
}

/// A buy of one package, which has these members too.
fn create(members: Value) -> Value {
    let package = json!({"product_id": "p1", "pricing_option_id": "fixed", "budget": 100});
    with(order(), json!({"packages": [with(package, members)]}))
}

fn accept(id: &str) -> Value {
    with(
        order(),
        json!({"proposal_id": id, "total_budget": {"amount": 400, "currency": "USD"}}),
    )
}

fn update(members: Value) -> Value {
    with(
        json!({"idempotency_key": KEY, "account": account(), "media_buy_id": "buy-1"}),
        members,
    )
}

/// One member of each item of a list.
fn each(list: &Value, member: &str) -> Value {
    list.as_array()
        .into_iter()
        .flatten()
        .map(|item| item[member].clone())
        .collect()
}
