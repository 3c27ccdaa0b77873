//! The handlers of the example `facade_seller`.

#[allow(clippy::duplicate_mod)]
#[path = "../../../examples/facade_seller/replays.rs"]
mod replays;
#[path = "../../../examples/facade_seller/shop.rs"]
mod shop;
#[path = "../../../examples/facade_seller/terms.rs"]
mod terms;

use adcp::V3_2;

use self::shop::Shop;
use super::*;

const CREATE: &str = "create_media_buy";

async fn visit() -> Visit {
    let desk = Desk::default();
    let seller = (desk.bare_seller())
        .with_state(Shop::open(true).unwrap())
        .handle_with_state(Shop::list_products)
        .handle_with_state(Shop::request_proposals)
        .handle_with_state(Shop::refine_proposals)
        .handle_with_state(Shop::accept_proposal)
        .handle_with_state(Shop::buy_products)
        .handle_with_state(Shop::control_media_buy)
        .handle_with_state(Shop::get_media_buys);
    Visit::at(V3_2, Transport::Mcp, &desk, seller.build().unwrap()).await
}

fn purchase(members: Value) -> Value {
    with(
        create(json!({"product_id": "route-pages", "pricing_option_id": "cpm-usd"})),
        members,
    )
}

#[tokio::test]
async fn its_feed_has_pages_and_versions() {
    let visit = visit().await;
    let list = async |members| visit.ok("get_products", wholesale(members)).await;
    let first = list(json!({"pagination": {"max_results": 1}})).await;
    assert_eq!(
        each(&first["products"], "product_id"),
        json!(["route-pages"])
    );
    let last = list(json!({"pagination": {"cursor": first["pagination"]["cursor"]}})).await;
    assert_eq!(
        each(&last["products"], "product_id"),
        json!(["gear-reviews"])
    );
    assert_eq!(last["pagination"], json!({"has_more": false}));
    let beyond = wholesale(json!({"pagination": {"cursor": "9"}}));
    assert_eq!(
        visit.fails("get_products", beyond).await,
        ["INVALID_REQUEST", "pagination.cursor"]
    );

    let probe = json!({"if_wholesale_feed_version": first["wholesale_feed_version"]});
    assert_eq!(list(probe.clone()).await["unchanged"], true);
    visit.ok(CREATE, purchase(json!({}))).await;
    assert_eq!(
        list(probe).await["products"][0]["pricing_options"][0]["fixed_price"],
        7.75
    );
}

#[tokio::test]
async fn it_keeps_a_limit_or_refuses_it() {
    let visit = visit().await;
    let total = |amount, currency| {
        purchase(json!({"total_budget": {"amount": amount, "currency": currency}}))
    };
    for request in [total(99, "USD"), total(100, "EUR")] {
        assert_eq!(
            visit.fails(CREATE, request).await,
            ["INVALID_REQUEST", "total_budget"]
        );
    }
    let capped = purchase(json!({"daily_budget_cap": 5}));
    assert_eq!(
        visit.fails(CREATE, capped).await,
        ["UNSUPPORTED_FEATURE", "daily_budget_cap"]
    );
    let bought = visit.ok(CREATE, total(100, "USD")).await;
    assert_eq!(bought["total_budget"].as_f64(), Some(100.0));
}

#[tokio::test]
async fn it_sells_a_draft_once() {
    let visit = visit().await;
    let draft = visit.ok("get_products", brief(json!({}))).await["proposals"][0].take();
    for _ in 0..2 {
        visit.ok("get_products", finalize("plan-1")).await;
    }
    let order = |id: &str| {
        let flight = &draft["allocations"][0];
        with(
            accept(id),
            json!({
                "idempotency_key": format!("{KEY}{id}"), "total_budget": {"amount": 5000, "currency": "USD"},
                "start_time": flight["start_time"], "end_time": flight["end_time"],
            }),
        )
    };
    visit.ok(CREATE, order("plan-1")).await;
    assert_eq!(
        visit.fails("get_products", finalize("plan-1")).await[0],
        "INVALID_STATE"
    );
    for id in ["plan-2", "plan-3"] {
        assert_eq!(visit.fails(CREATE, order(id)).await[0], "INVALID_STATE");
    }
}
