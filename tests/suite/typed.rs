//! Typed upgrades and downgrades.

use adcp::{Converted, Direction, ErrorKind, Message, OnLoss, V3_1, v3_0, v3_1, v3_2};
use serde_json::json;

use crate::support::samples::*;

#[test]
fn a_message_knows_its_tool_release_direction_and_response() {
    fn describe<M: Message>() -> (&'static str, adcp::Release, Direction) {
        (M::TOOL, M::RELEASE, M::DIRECTION)
    }
    assert_eq!(
        describe::<v3_1::GetSignalsWorking>(),
        ("get_signals", V3_1, Direction::Working)
    );
    assert_eq!(
        describe::<<v3_1::GetSignalsRequest as Message>::Response>(),
        ("get_signals", V3_1, Direction::Response)
    );
    // These two tools share one response schema.
    assert_ne!(
        describe::<v3_2::BuyProductsResponse>(),
        describe::<v3_2::AcceptProposalResponse>()
    );
}

#[test]
fn validate_finds_what_a_type_cannot_rule_out() {
    let request = v3_2::GetProductsRequest::new("wholesale");
    assert_eq!(request.validate(), Ok(Vec::new()));
    assert_eq!(
        request.with_idempotency_key("short").validate().unwrap()[0].pointer,
        "/idempotency_key"
    );
}

#[test]
fn options_reach_a_typed_conversion() {
    let capped = v3_2::CreateMediaBuyRequest::from_json(buy(json!({})).to_string())
        .unwrap()
        .with_daily_budget_cap(90);
    assert_eq!(
        adcp::downgrade::<v3_0::CreateMediaBuyRequest, _>(&capped)
            .unwrap_err()
            .pointer(),
        "/daily_budget_cap"
    );
    let dropped: Converted<v3_0::CreateMediaBuyRequest> =
        adcp::downgrade_with(&capped, |c| c.on_loss(OnLoss::Drop)).unwrap();
    assert_eq!(dropped.report.losses()[0].pointer, "/daily_budget_cap");

    let request = v3_2::GetProductsRequest::new("wholesale")
        .to_json()
        .unwrap();
    let answer = v3_0::GetProductsResponse::new().with_products([]);
    let upgraded: Converted<v3_2::GetProductsResponse> =
        adcp::upgrade_with(&answer, |c| c.request(&request)).unwrap();
    assert_eq!(upgraded.value.cache_scope.unwrap().as_str(), "public");
}

#[test]
fn a_clear_that_the_older_release_lacks_is_refused() {
    let overlay = v3_2::TargetingInput::new().with_geo_countries(adcp::Nullable::Null);
    let package = v3_2::PackageUpdate::new("pk-1").with_targeting_overlay(overlay);
    let update =
        v3_2::UpdateMediaBuyRequest::new(KEY, v3_2::AccountRefAccountId::new("acct-7"), "buy-12")
            .with_packages([package]);
    let error = adcp::downgrade::<v3_1::UpdateMediaBuyRequest, _>(&update).unwrap_err();
    assert_eq!(
        error.pointer(),
        "/packages/0/targeting_overlay/geo_countries"
    );
}

#[test]
fn numbers_stay_exact_through_a_typed_conversion() {
    let json = buy_of(json!({"budget": 0.5}))
        .to_string()
        .replace("0.5", "9007199254740993.10");
    let older: Converted<v3_0::CreateMediaBuyRequest> =
        adcp::downgrade(&v3_2::CreateMediaBuyRequest::from_json(json).unwrap()).unwrap();
    assert_eq!(
        older.value.packages.unwrap()[0].budget.to_string(),
        "9007199254740993.10"
    );
}

#[test]
fn an_invalid_message_that_the_target_type_cannot_hold_is_refused() {
    let unfunded = without(package(json!({})), "budget");
    let invalid =
        v3_2::CreateMediaBuyRequest::from_json(buy(json!({"packages": [unfunded]})).to_string())
            .unwrap();
    let error = adcp::downgrade::<v3_1::CreateMediaBuyRequest, _>(&invalid).unwrap_err();
    assert_eq!(
        (error.kind(), error.pointer()),
        (ErrorKind::Unrepresentable, "/packages/0/budget")
    );
}

#[test]
fn the_deepest_message_is_read_written_and_converted_on_a_small_stack() {
    let deepest = || {
        let levels = adcp::MAX_DEPTH - 1;
        let ext = format!("{}1{}", r#"{"a":"#.repeat(levels), "}".repeat(levels));
        let json = format!(r#"{{"ext":{ext}}}"#);
        let request = v3_2::ListAccountsRequest::from_json(&json).unwrap();
        assert_eq!(request.clone().to_json().unwrap(), json);
        assert_eq!(serde_json::to_string(&request).unwrap(), json);
        let older: Converted<v3_1::ListAccountsRequest> = adcp::downgrade(&request).unwrap();
        assert_eq!(
            adcp::upgrade(&older.value).map(|newer| newer.value),
            Ok(request)
        );
    };
    let thread = std::thread::Builder::new().stack_size(2 << 20);
    thread.spawn(deepest).unwrap().join().unwrap();
}

#[test]
fn an_async_status_leaves_the_members_of_a_finished_response_open() {
    let parse = |status| {
        v3_0::GetProductsResponse::from_json(
            json!({"status": status, "products": [{}]}).to_string(),
        )
    };
    let working = parse("working").unwrap();
    assert!(working.products.is_none() && working.extra.get("products").is_some());
    assert!(
        parse("completed")
            .unwrap_err()
            .pointer()
            .starts_with("/products/0/")
    );
}
