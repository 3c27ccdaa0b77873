//! What `validate` says, and where it points.

use adcp::{Release, Subject, V3_1, V3_2};
use serde_json::{Value, json};

use crate::support::samples::*;

#[track_caller]
fn check(release: Release, subject: Subject, payload: Value, expected: &[&str]) {
    let problems = release.validate(subject, payload.to_string()).unwrap();
    let mut problems: Vec<_> = problems.iter().map(ToString::to_string).collect();
    problems.sort();
    assert_eq!(problems, expected);
}

#[track_caller]
fn check_buy(payload: Value, expected: &[&str]) {
    check(
        V3_2,
        Subject::request("create_media_buy"),
        payload,
        expected,
    );
}

#[test]
fn every_problem_is_listed_with_its_pointer() {
    check_buy(buy(json!({})), &[]);
    check_buy(
        without(
            buy(
                json!({"end_time": "2027-02-30T00:00:00Z", "packages": [package(json!({"budget": -1, "paused": "no"}))]}),
            ),
            "brand",
        ),
        &[
            "/brand: is required",
            "/end_time: must be a date and time with an offset, such as 2027-01-31T09:00:00Z",
            "/packages/0/budget: must be at least 0",
            "/packages/0/paused: must be a boolean",
        ],
    );
}

#[test]
fn a_tag_picks_the_arm_to_blame() {
    let priced = |option, expected| {
        check(
            V3_2,
            Subject::schema("core/product.json"),
            product(json!({"pricing_options": [option]})),
            expected,
        )
    };
    priced(
        with(revenue_share(), json!({"commission_rate": "4%"})),
        &["/pricing_options/0/commission_rate: must be a number"],
    );
    priced(
        without(cpm(), "pricing_model"),
        &["/pricing_options/0/pricing_model: is required"],
    );
    priced(
        with(cpm(), json!({"pricing_model": "CPM"})),
        &[
            r#"/pricing_options/0/pricing_model: must be one of "cpa", "cpc", "cpcv", "cpm", "cpp", "cpv", "flat_rate", "revenue_share", "time", "vcpm""#,
        ],
    );
}

#[test]
fn without_a_tag_the_members_pick_the_arm() {
    check_buy(
        buy(json!({"account": {"brand": {"domain": "boots.test"}}})),
        &["/account/operator: is required"],
    );
    check_buy(
        buy(json!({"account": {"account_id": "acct-7", "nickname": "x"}})),
        &["/account/nickname: is not a member that this object allows"],
    );
    let created = Subject::response("create_media_buy");
    check(
        V3_2,
        created,
        bought(json!({"status": "completed", "revision": 0})),
        &["/revision: must be at least 1"],
    );
    check(
        V3_2,
        created,
        json!({"status": "failed", "errors": [{"code": "X"}]}),
        &["/errors/0/message: is required"],
    );
    check(
        V3_2,
        created,
        bought(json!({"status": "completed", "errors": errors()})),
        &["/errors: is not allowed here"],
    );
}

#[test]
fn blame_goes_through_nested_unions() {
    let assets =
        json!({"slides": [{"asset_type": "vast", "delivery_type": "inline", "content": 7}]});
    check(
        V3_2,
        Subject::schema("core/creative-asset.json"),
        creative(json!({"assets": assets})),
        &["/assets/slides/0/content: must be a string"],
    );
}

#[test]
fn arms_that_would_do_equally_well_are_all_named() {
    check(
        V3_1,
        Subject::schema("core/product.json"),
        without(product(json!({})), "format_ids"),
        &["/format_ids: is required, or `format_options` instead"],
    );
    check_buy(
        buy(json!({"start_time": "soon"})),
        &[
            r#"/start_time: must be a date and time with an offset, such as 2027-01-31T09:00:00Z, or must be "asap""#,
        ],
    );
    check_buy(
        buy_of(json!({"targeting_overlay": {"geo_countries": "NO"}})),
        &["/packages/0/targeting_overlay/geo_countries: must be an array or null"],
    );
}

#[test]
fn members_that_exclude_each_other_are_named() {
    check_buy(
        buy_of(json!({"bid_price": 1, "bidding": {"max_bid": 2}})),
        &["/packages/0/bidding: is not allowed beside `bid_price`"],
    );
}

#[test]
fn formats_are_asserted_so_asap_matches_one_arm() {
    check_buy(buy(json!({"start_time": "asap"})), &[]);
}

#[test]
fn a_uri_template_may_hold_any_letter_outside_its_expressions() {
    let is_valid = |url: &str| {
        let asset = json!({"asset_type": "url", "url": url}).to_string();
        adcp::V3_0
            .validate(Subject::schema("core/assets/url-asset.json"), asset)
            .unwrap()
            .is_empty()
    };
    assert!(
        is_valid("https://blåbær.test/{id}")
            && !is_valid("https://berries.test/{blåbær}")
            && !is_valid("https://a.test/\u{ffff}")
    );
}

#[test]
fn patterns_are_ecma_262() {
    let version = |text: &str| {
        V3_1.validate(
            Subject::request("list_accounts"),
            json!({"adcp_version": text}).to_string(),
        )
        .unwrap()
        .is_empty()
    };
    assert!(version("3.1") && !version("3.1\n") && !version("٣.١"));
}

#[test]
fn numbers_are_judged_by_their_exact_value() {
    let is_valid = |number: &str| {
        V3_1.validate(
            Subject::request("list_accounts"),
            format!(r#"{{"adcp_major_version": {number}}}"#),
        )
        .unwrap()
        .is_empty()
    };
    assert!(["3", "3.0", "0.99e2"].into_iter().all(is_valid));
    assert!(
        ![
            "3.0000000000000000001",
            "1e2",
            "0",
            "1e999999999999999999999"
        ]
        .into_iter()
        .any(is_valid)
    );
}

#[test]
fn a_response_is_checked_as_the_variant_that_its_status_names() {
    check(
        V3_2,
        Subject::response("get_products"),
        json!({"status": "working", "percentage": 140}),
        &["/percentage: must be at most 100"],
    );
}

#[test]
fn a_pattern_with_lookahead_matches_no_text_over_its_limit() {
    let is_valid = |bytes: usize| {
        let window = json!({"completion_max": format!("P{}D", "1".repeat(bytes - 2))});
        let problems = V3_2.validate(Subject::schema("core/sla-window.json"), window.to_string());
        problems.unwrap().is_empty()
    };
    assert!(is_valid(1 << 20) && !is_valid((1 << 20) + 1));
}

#[test]
fn a_repeated_item_is_found_however_it_is_spelt_and_however_long_the_list() {
    let repeats = |ratios: &str| {
        let json = format!(r#"{{"format_kind":"image","params":{{"pixel_ratios":[{ratios}]}}}}"#);
        let problems = V3_2.validate(
            Subject::schema("core/product-format-declaration.json"),
            json,
        );
        problems
            .unwrap()
            .iter()
            .filter(|problem| problem.keyword == "uniqueItems")
            .count()
    };
    let long: String = (1..100).map(|ratio| format!("{ratio},")).collect();
    assert_eq!(
        [repeats("1,10,1.5,15"), repeats(&format!("{long}100"))],
        [0, 0]
    );
    assert_eq!(
        [repeats("15,2,1.50e1"), repeats(&format!("{long}99.0"))],
        [1, 1]
    );
}
