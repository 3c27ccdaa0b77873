//! 3.2's buying tools at a seller that has only the older ones.

use std::fs;

use adcp::{Json, V3_0, V3_1, V3_2};
use adcp_agent::terms_digest;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::sellers::{Shop, submitted, task};
use super::{BUY, edited};
use crate::shell::{Shell, run};

const PRODUCTS: &str = include_str!("../../../../agent/examples/seller/products.json");
const CONSENT: &str = "--accept feed_version_not_atomic,pricing_version_not_atomic";

fn purchase() -> String {
    edited(BUY, |buy| {
        let buy = buy.as_object_mut().unwrap();
        let purchases = buy.remove("packages").unwrap();
        buy.remove("brand");
        buy.extend([
            ("purchases".into(), purchases),
            ("feed_version".into(), "1".into()),
        ]);
    })
}

fn stock(shop: &Shop) {
    let products: Value = serde_json::from_str(PRODUCTS).unwrap();
    shop.answers(
        "get_products",
        json!({"status": "completed", "cache_scope": "public", "products": products}),
    );
}

#[test]
fn each_refusal_names_the_flag_that_lifts_it() {
    let shop = Shop::of(&[V3_1]);
    let buy = format!("{} buy_products", shop.call());
    run(&buy, purchase()).ends(1, &["hint: --fallback"]);
    run(&format!("{buy} --fallback"), purchase()).ends(1, &[CONSENT]);
    assert!(shop.take("create_media_buy").is_empty());
    let bought = run(&format!("{buy} --fallback {CONSENT}"), purchase());
    let result = bought.ends(
        0,
        &[
            "sending create_media_buy in 3.1",
            "accepted loss: feed_version_not_atomic",
        ],
    );
    assert_eq!(result["data"]["media_buy_id"], "buy-1");

    // The repeat that is advised after an unknown outcome.
    let first = shop.take("create_media_buy");
    run(
        &format!("{buy} --fallback {CONSENT} --wire-version 3.1"),
        purchase(),
    )
    .json();
    assert_eq!(shop.take("create_media_buy"), first);
}

#[test]
fn a_recorded_purchase_is_rehearsed_sent_once_and_polled_by_its_repeat() {
    let (shop, folder) = (Shop::of(&[V3_1]), TempDir::new().unwrap());
    let file = folder.path().join("operations.db");
    let buy = format!(
        "{} buy_products --fallback {CONSENT} --operations sqlite:{}",
        shop.call(),
        file.display()
    );
    let dry = format!("{buy} --dry-run");
    let other = edited(&purchase(), |buy| {
        buy["idempotency_key"] = "another-key-0123456789".into()
    });
    run(&buy, other).json();
    shop.take("create_media_buy");

    let before = fs::read(&file).unwrap();
    let shown = run(&dry, purchase()).ends(0, &["would send create_media_buy in 3.1"]);
    assert!(fs::read(&file).unwrap() == before);
    shop.answers("create_media_buy", submitted());
    run(&buy, purchase()).ends(0, &["it polls, since --operations has the task"]);
    run(&buy, purchase()).ends(0, &["was last seen as submitted"]);
    run(&dry, purchase()).fails(0, "nothing would be sent");
    shop.answers("get_task_status", task("completed"));
    let result = run(&format!("{buy} --wait 300"), purchase()).json();
    assert_eq!(result["data"]["media_buy_id"], "buy-1");
    assert_eq!(shop.take("create_media_buy"), [shown]);
}

#[test]
fn a_continuation_is_redeemed_from_the_store() {
    let (shop, shell) = (Shop::of(&[V3_0]), Shell::new());
    stock(&shop);
    let (call, create) = (shop.call(), serde_json::from_str::<Value>(BUY).unwrap());
    let listing = json!({"account": create["account"]}).to_string();
    let list = format!("{call} list_products --fallback");
    shell
        .run(&list, &listing)
        .ends(0, &["to redeem one, add --operations"]);
    let listed = shell
        .run(&format!("{list} --operations sqlite:log.db"), &listing)
        .json();
    let continuation = &listed["metadata"]["fallback"]["purchase_continuation"];
    let input = json!({
        "idempotency_key": create["idempotency_key"], "continuation_token": continuation["continuation_token"],
        "account": create["account"], "selected_product_ids": ["route-pages"],
        "accepted_losses": continuation["losses"], "legacy_create_request": create,
    });
    let redeem = format!("{call} redeem --operations sqlite:log.db");
    let shown = shell
        .run(&format!("{redeem} --dry-run"), input.to_string())
        .json();
    assert_eq!(
        shell.run(&redeem, input.to_string()).json()["data"]["media_buy_id"],
        "buy-1"
    );
    assert_eq!(shop.take("create_media_buy"), [shown]);
}

#[test]
fn listed_products_let_a_request_name_their_format_options() {
    let shop = Shop::of(&[V3_0]);
    stock(&shop);
    let listed = run(
        &format!("{} get_products", shop.call()),
        r#"{"buying_mode": "wholesale"}"#,
    );
    let option = &listed.json()["data"]["products"][0]["format_options"][0]["format_option_id"];
    let request = edited(BUY, |buy| {
        buy["packages"][0]["format_option_refs"] =
            json!([{"scope": "product", "format_option_id": option}])
    });
    let (shell, dry) = (
        Shell::new().file("listed.json", listed.out),
        format!("{} create_media_buy --dry-run", shop.call()),
    );
    shell
        .run(&dry, &request)
        .fails(1, "/packages/0/format_option_refs");
    let shown = shell
        .run(&format!("{dry} --products listed.json"), &request)
        .json();
    assert_eq!(
        shown["packages"][0]["format_ids"][0]["id"],
        "display_300x250_image"
    );
}

#[test]
fn a_proposal_gives_the_older_tool_its_terms() {
    let (shop, buy) = (
        Shop::of(&[V3_2]),
        serde_json::from_str::<Value>(BUY).unwrap(),
    );
    let price = json!({"pricing_option_id": "cpm", "pricing_model": "cpm", "currency": "EUR", "fixed_price": 7});
    let terms = json!({
        "brand": buy["brand"], "start_time": "2031-06-01T00:00:00Z", "end_time": "2031-07-01T00:00:00Z",
        "total_budget": {"amount": 900, "currency": "EUR"},
        "purchases": [{"product_id": "river", "pricing_option_id": "cpm", "pricing": price}],
    });
    let digest = terms_digest(&Json::from(terms.clone())).unwrap();
    let proposal = json!({
        "proposal_id": "plan", "proposal_kind": "new_media_buy", "proposal_status": "committed",
        "name": "Plan", "terms_digest": digest, "commercial_terms": terms,
    });
    let request = json!({
        "idempotency_key": buy["idempotency_key"], "account": buy["account"],
        "proposal_id": "plan", "proposal_terms_digest": digest,
    });
    let accept = format!(
        "{} accept_proposal --fallback --proposal plan.json",
        shop.call()
    );
    Shell::new()
        .file("plan.json", proposal.to_string())
        .run(&accept, request.to_string())
        .json();
    assert_eq!(
        shop.take("create_media_buy")[0]["total_budget"]["amount"],
        900
    );
}
