//! The models of the real schemas, and faults that users of other generators have met.

use std::collections::BTreeSet;

use adcp::{Direction, Integer, Json, Map, Model, Nullable, Number, RELEASES, v3_0, v3_1, v3_2};
use serde_json::{Value, json};

use crate::model_checks::through_response;
use crate::properties::kinds;
use crate::support::draw::draw;
use crate::support::oracle::Kind;
use crate::support::samples::*;

#[track_caller]
fn round_trip<T: Model>(json: Value) -> T {
    let model = T::from_json(json.to_string()).unwrap();
    assert_eq!(
        serde_json::from_str::<Value>(&model.to_json().unwrap()).unwrap(),
        json
    );
    assert_eq!(serde_json::to_value(&model).unwrap(), json);
    assert_eq!(serde_json::from_value::<T>(json).unwrap(), model);
    model
}

#[track_caller]
fn refusal<T: Model>(json: Value) -> String {
    let error = T::from_json(json.to_string()).unwrap_err().to_string();
    assert_eq!(
        serde_json::from_value::<T>(json).unwrap_err().to_string(),
        error
    );
    error
}

#[test]
fn an_unknown_code_value_or_member_survives() {
    round_trip::<v3_0::Error>(json!({"code": "FUTURE_CODE", "message": "m"}));
    assert_eq!(
        round_trip::<v3_1::Pacing>(json!("lunar")),
        v3_1::Pacing::Other("lunar".to_owned())
    );
    assert_eq!("even".parse(), Ok(v3_1::Pacing::Even));
    let brand: v3_2::BrandRef = round_trip(json!({"domain": "boots.test", "vendor": 3}));
    assert_eq!(brand.extra.get("vendor"), Some(&Json::from(3)));
}

#[test]
fn absent_null_a_value_and_an_empty_list_stay_distinct() {
    let countries = |json| round_trip::<v3_2::TargetingInput>(json).geo_countries;
    assert_eq!(countries(json!({})), None);
    assert_eq!(
        countries(json!({"geo_countries": null})),
        Some(Nullable::Null)
    );
    assert_eq!(
        countries(json!({"geo_countries": []})),
        Some(Nullable::Value(vec![]))
    );
    assert_eq!(
        countries(json!({"geo_countries": ["US"]})),
        Some(Nullable::Value(vec!["US".to_owned()]))
    );
}

#[test]
fn an_optional_constant_is_no_default() {
    assert_eq!(
        round_trip::<v3_1::UpdateMediaBuyRequest>(update(json!({}))).canceled,
        None
    );
    assert_eq!(
        v3_1::PackageUpdate::new("pk-1").to_json().unwrap(),
        r#"{"package_id":"pk-1"}"#
    );
}

#[test]
fn an_arm_whose_members_include_anothers_keeps_them_all() {
    let bound: v3_2::A2uiBoundValue = round_trip(json!({"literalString": "a", "path": "/p"}));
    assert_eq!(
        bound,
        v3_2::A2uiBoundValueLiteralStringPath::new("a", "/p").into()
    );
}

#[test]
fn a_parse_error_points_inside_unions() {
    let priced = |option| {
        refusal::<v3_2::GetProductsResponse>(catalogue(json!([product(
            json!({"pricing_options": [cpm(), option]})
        )])))
    };
    assert_eq!(
        priced(with(cpm(), json!({"fixed_price": "private"}))),
        "/products/0/pricing_options/1/fixed_price: must be a number"
    );
    assert_eq!(
        priced(without(revenue_share(), "commission_rate")),
        "/products/0/pricing_options/1/commission_rate: is required"
    );
    assert!(
        priced(with(cpm(), json!({"pricing_model": 7})))
            .starts_with(r#"/products/0/pricing_options/1/pricing_model: must be one of "cpa", "#)
    );
    assert_eq!(
        priced(json!(7)),
        "/products/0/pricing_options/1: must be an object"
    );
    assert_eq!(
        refusal::<v3_2::AccountRef>(json!({"brand": {"domain": "boots.test"}})),
        "/operator: is required"
    );
}

#[test]
fn a_response_holds_the_async_variants_that_its_schema_leaves_out() {
    let queued = json!({"status": "submitted", "task_id": "task-3"});
    assert!(matches!(
        round_trip(queued.clone()),
        v3_0::UpdateMediaBuyResponse::Submitted(_)
    ));
    assert_eq!(
        round_trip::<v3_0::GetProductsResponse>(queued).products,
        None
    );
    assert!(matches!(
        round_trip(json!({"status": "working", "percentage": 5})),
        v3_2::CreateMediaBuyResponse::Working(_)
    ));
}

#[test]
fn a_response_holds_an_async_variant_with_anything_in_its_open_members() {
    let mut checked = 0;
    for release in RELEASES.iter() {
        for (kind, rng) in &mut kinds(release) {
            let Kind::Message(tool, direction) = *kind else {
                continue;
            };
            if matches!(direction, Direction::Request | Direction::Response) {
                continue;
            }
            let response = Kind::Message(tool, Direction::Response);
            let mut drawn = |kind: Kind| draw(release, kind.path(release).unwrap(), rng);
            let variant = (0..20).find_map(|_| drawn(*kind)).unwrap();
            let variant = with(
                variant,
                json!({"status": direction.as_str(), "task_id": "t"}),
            );
            let others: Vec<_> = (0..10).filter_map(|_| drawn(response)).collect();
            let members = others
                .iter()
                .flat_map(|other| other.as_object().unwrap().keys())
                .filter(|member| *member != "task_id");
            for member in members.collect::<BTreeSet<_>>() {
                let payload = with(variant.clone(), json!({member: [[]]}));
                let problems = release.validate(response.subject(), payload.to_string());
                if problems.unwrap().is_empty() {
                    let typed = through_response(release, tool, &payload);
                    let typed = typed.unwrap_or_else(|error| panic!("{release} {kind:?} {error}"));
                    assert_eq!(typed, payload);
                    checked += 1;
                }
            }
        }
    }
    assert!(checked > 100, "{checked}");
}

#[test]
fn numbers_keep_their_text() {
    let json = r#"{"product_id":"p","pricing_option_id":"o","adcp_major_version":3.0,"bid_price":0.1000000000000000055,"budget":1000,"ext":{"z":1E+400,"a":-0}}"#;
    let package = v3_2::PackageRequest::from_json(json).unwrap();
    assert_eq!(package.to_json().unwrap(), json);
    assert_eq!(package.adcp_major_version.unwrap().to_i64(), Some(3));
    assert_eq!(
        "18446744073709551615".parse::<Integer>().unwrap().to_u64(),
        Some(u64::MAX)
    );
    assert_eq!("1e30".parse::<Integer>().unwrap().to_i64(), None);
    assert!("2.5".parse::<Integer>().is_err());
    let nearest_float: Number = "0.1000000000000000055".parse().unwrap();
    assert!(nearest_float.cmp(&Number::from(0.1)).is_gt());
}

#[test]
fn what_json_cannot_say_is_an_error_not_a_null() {
    let update = v3_2::PackageUpdate::new("pk-1").with_budget(f64::NAN);
    assert_eq!(
        update.to_json().unwrap_err().to_string(),
        "/budget: the number is not finite"
    );
    assert!(serde_json::to_string(&update).is_err());

    let mut twice = v3_2::PackageUpdate::new("pk-1");
    twice.extra.insert("package_id", "pk-2");
    assert_eq!(twice.to_json().unwrap_err().pointer(), "/package_id");

    let deep = (0..200).fold(Json::Null, |inner, _| Json::Array(vec![inner]));
    assert!(deep.to_json().unwrap_err().reason().contains("128 levels"));
}

#[test]
fn equality_ignores_the_order_of_keys_and_debug_shows_what_is_present() {
    let brand = |extra: [(&str, i32); 2]| {
        let mut brand = v3_2::BrandRef::new("boots.test");
        brand.extra = Map::from(extra);
        brand
    };
    assert_eq!(brand([("a", 1), ("b", 2)]), brand([("b", 2), ("a", 1)]));
    assert_ne!(brand([("a", 1), ("b", 2)]), brand([("a", 1), ("b", 3)]));
    let option = v3_2::PricingOption::from(v3_2::CpmOption::new("o", "EUR").with_fixed_price(7.5));
    assert_eq!(
        format!("{option:?}"),
        r#"Cpm(CpmOption { pricing_model: "cpm", pricing_option_id: "o", currency: "EUR", fixed_price: 7.5 })"#
    );
}

#[test]
fn documents_beside_the_tools_have_types() {
    let pointer = json!({"authoritative_location": "https://trails.test/adagents.json"});
    assert!(matches!(
        round_trip(pointer.clone()),
        v3_2::AdagentsJson::AuthoritativeLocation(_)
    ));
    assert!(matches!(
        round_trip(pointer),
        v3_0::BrandJson::AuthoritativeLocation(_)
    ));
    round_trip::<v3_2::McpWebhookPayload>(webhook(
        json!({"result": bought(json!({"status": "completed"}))}),
    ));
    round_trip::<v3_1::OfferPrice>(json!({"amount": 2, "model": "cpm"}));
    round_trip::<v3_1::BudgetTooLowDetails>(json!({"minimum_budget": 50}));
}

#[test]
fn a_buy_with_warnings_is_neither_a_success_nor_a_failure() {
    let result = |json| round_trip::<v3_2::CreateMediaBuyResponse>(json).into_result();
    let completed = bought(json!({"status": "completed"}));
    assert_eq!(result(completed.clone()).unwrap().media_buy_id, "buy-12");
    let warned = result(with(completed, json!({"errors": errors()}))).unwrap_err();
    assert!(warned.is_partial());
    assert_eq!(warned.response().media_buy_id(), Some("buy-12"));

    let failed = result(json!({"status": "failed", "errors": errors()})).unwrap_err();
    assert_eq!(failed.to_string(), "the task failed: BUDGET_TOO_LOW");
    let pending = result(json!({"status": "submitted", "task_id": "task-1"})).unwrap_err();
    assert_eq!(pending.task_id(), Some("task-1"));
}

#[test]
fn the_cheapest_price_is_found_without_a_match() {
    let cheap = json!({"pricing_option_id": "cheap", "fixed_price": 7});
    let options = [cpm(), revenue_share(), with(cpm(), cheap)];
    let products = json!([product(json!({"pricing_options": options}))]);
    let response = round_trip::<v3_2::GetProductsResponse>(catalogue(products));
    let response = response.into_result().unwrap();
    let cheapest = (response.products().iter())
        .flat_map(|product| &product.pricing_options)
        .filter(|option| option.is_cpm() && option.currency() == "EUR")
        .filter_map(|option| Some((option.fixed_price()?, option.pricing_option_id())))
        .min();
    assert_eq!(cheapest, Some((&Number::from(7), "cheap")));
}

#[test]
fn a_reference_is_cast_to_its_twin() {
    let brand = v3_2::BrandRef::new("boots.test").with_countries_from(["NO"]);
    let key = v3_2::BrandKey::new("boots.test").with_countries_from(["NO"]);
    assert_eq!(brand.cast(), Ok(key));
    let account = round_trip::<v3_2::AccountRef>(json!({"account_id": "acct-7"}));
    let canonical: v3_2::CanonicalAccountRef = account.cast().unwrap();
    assert_eq!(canonical.account_id(), Some("acct-7"));
}
