//! The test controller.

mod refusals;
mod tasks;

use adcp::v3_2::GetProductsRequest;
use adcp::{RELEASES, Release, Scope, V3_0, V3_1};
use adcp_agent::Transport::Mcp;
use adcp_agent::compliance::{Outcome, TestController};
use adcp_agent::store::MemoryStore;
use adcp_agent::{AdcpError, Identity, Invocation, Ledger, Seller, SellerBuilder};
use serde_json::{Value, json};

use crate::support::*;

const TOOL: &str = "comply_test_controller";

pub async fn call_as(
    seller: &Seller,
    caller: Option<Identity>,
    tool: &str,
    request: Value,
) -> Value {
    let invocation = Invocation::new(Mcp, tool, request.to_string()).identity(caller);
    serde_json::from_str(&seller.dispatch(invocation).await.json).unwrap()
}

pub fn scenario(release: Release, name: &str, params: Value) -> Value {
    json!({"adcp_version": release.name(), "account": {"sandbox": true}, "scenario": name, "params": params})
}

pub async fn control(seller: &Seller, release: Release, name: &str, params: Value) -> Value {
    dispatch(seller, Mcp, TOOL, scenario(release, name, params)).await
}

fn controller_of(names: &[&str]) -> TestController {
    (names.iter()).fold(TestController::new(), |controller, name| {
        controller.scenario(name, async |_, _| Ok(Outcome::seeded()))
    })
}

fn with_ledger(seller: SellerBuilder) -> SellerBuilder {
    let ledger = Ledger::builder(MemoryStore::new()).anonymous_callers_as_one();
    (seller.ledger(ledger.build().unwrap())).handle(async |_: GetProductsRequest, _| {
        Err(AdcpError::new("PRODUCT_UNAVAILABLE", "None."))
    })
}

async fn declared(seller: &Seller, release: Release) -> Value {
    let request = json!({"adcp_version": release.name()});
    let mut capabilities = dispatch(seller, Mcp, "get_adcp_capabilities", request).await;
    assert!(
        capabilities["supported_protocols"].is_array(),
        "{capabilities}"
    );
    capabilities["compliance_testing"].take()
}

#[tokio::test]
async fn without_it_the_tool_and_the_capability_are_absent() {
    let seller = shop().build().unwrap();
    assert!(seller.tools().all(|(tool, _)| tool.name() != TOOL));
    for release in RELEASES.iter() {
        assert_eq!(declared(&seller, release).await, Value::Null);
        let reply = control(&seller, release, "list_scenarios", json!({})).await;
        assert_eq!(reply["adcp_error"]["code"], "UNSUPPORTED_FEATURE");
    }
}

#[tokio::test]
async fn each_release_is_told_the_scenarios_that_it_can_name() {
    let own = controller_of(&["seed_account", "seed_product", "simulate_delivery"]);
    // The order of the builder's calls does not matter.
    let seller = with_ledger(bare_seller().test_controller(own))
        .build()
        .unwrap();
    let all = json!([
        "seed_account",
        "seed_product",
        "simulate_delivery",
        "force_get_products_arm",
        "force_task_completion",
    ]);
    for release in RELEASES.iter() {
        let listed = control(&seller, release, "list_scenarios", json!({})).await;
        let expected = match release == V3_0 {
            true => (
                json!(["simulate_delivery"]),
                json!(["seed_product", "simulate_delivery", "force_task_completion"]),
            ),
            false => (all.clone(), all.clone()),
        };
        let found = (
            declared(&seller, release).await["scenarios"].take(),
            listed["scenarios"].clone(),
        );
        assert_eq!(found, expected, "{release}: {listed}");
    }
}

#[tokio::test]
async fn a_release_that_can_name_none_is_told_of_none() {
    let seller = bare_seller()
        .test_controller(controller_of(&["seed_product"]))
        .build()
        .unwrap();
    assert_eq!(declared(&seller, V3_0).await, Value::Null);
    assert_eq!(
        declared(&seller, V3_1).await,
        json!({"scenarios": ["seed_product"]})
    );
}

#[tokio::test]
async fn discovery_that_names_no_release_is_told_what_the_oldest_can_read() {
    for (oldest, expected) in [
        (V3_0, json!(["simulate_delivery"])),
        (V3_1, json!(["seed_product", "simulate_delivery"])),
    ] {
        let seller = bare_seller().releases(RELEASES.iter().filter(|release| *release >= oldest));
        let seller = seller
            .test_controller(controller_of(&["seed_product", "simulate_delivery"]))
            .build()
            .unwrap();
        let reply = dispatch(&seller, Mcp, "get_adcp_capabilities", json!({})).await;
        assert_eq!(reply["compliance_testing"]["scenarios"], expected);
    }
}

#[test]
fn a_controller_needs_a_scenario_and_is_offered_in_any_scope() {
    let error = bare_seller()
        .test_controller(TestController::new())
        .build()
        .unwrap_err();
    assert!(error.to_string().contains("test_controller"), "{error}");
    let seller = with_ledger(bare_seller()).scope(Scope::new().tool("get_products"));
    let seller = seller
        .test_controller(TestController::new())
        .build()
        .unwrap();
    assert!(seller.tools().any(|(tool, _)| tool.name() == TOOL));
}

#[tokio::test]
async fn outcomes_reach_every_release_over_both_transports_with_their_context() {
    let own = TestController::new()
        .scenario("force_account_status", async |params, _| {
            Ok(Outcome::transition("active", &params.status.unwrap()))
        })
        .scenario("simulate_delivery", async |params, _| {
            let values = model(json!({"clicks": params.clicks}));
            Ok(Outcome::simulated(values).with_cumulative(model(json!({"clicks": 9}))))
        });
    let seller = bare_seller().test_controller(own).build().unwrap();
    for (release, transport) in RELEASES
        .iter()
        .flat_map(|release| TRANSPORTS.map(|it| (release, it)))
    {
        let call = async |name, params| {
            let request = with(
                scenario(release, name, params),
                json!({"context": {"n": 1}}),
            );
            let reply = dispatch(&seller, transport, TOOL, request).await;
            assert_eq!(
                (&reply["success"], &reply["context"]),
                (&json!(true), &json!({"n": 1})),
                "{reply}"
            );
            reply
        };
        let forced = call(
            "force_account_status",
            json!({"account_id": "a", "status": "closed"}),
        )
        .await;
        assert_eq!(
            [&forced["previous_state"], &forced["current_state"]],
            ["active", "closed"]
        );
        let simulated = call(
            "simulate_delivery",
            json!({"media_buy_id": "b", "clicks": 4}),
        )
        .await;
        assert_eq!(
            [
                &simulated["simulated"]["clicks"],
                &simulated["cumulative"]["clicks"]
            ],
            [4, 9]
        );
    }
}
