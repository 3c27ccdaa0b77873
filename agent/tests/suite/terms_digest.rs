//! The digest of a proposal's commercial terms.

use adcp::v3_2::{CanonicalProposal, CommercialTerms};
use adcp::{Json, Map, Model, Number};
use adcp_agent::{terms_digest, verify_terms_digest};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::digest::{SHA256, digest};

const TERMS: &str = r#"{
    "start_time": "asap", "end_time": "2035-07-01T00:00:00Z",
    "purchases": [{
        "product_id": "p1", "pricing_option_id": "o1",
        "start_time": "2035-06-01T00:00:00Z", "end_time": "2035-07-01T00:00:00Z",
        "pricing": {"pricing_option_id": "o1", "pricing_model": "cpm", "fixed_price": 10.50, "currency": "USD"}
    }],
    "brand": {"domain": "boots.example"}
}"#;
const DIGEST: &str = "sha256:Ex6m0rEaYRoNLsgXXFGHfkeXp4b3JAj-e5mRu1jcH1M";

fn digest_as<T: Model>(json: &str) -> String {
    terms_digest(&T::from_json(json).unwrap()).unwrap()
}

#[track_caller]
fn assert_hashed_as(json: &str, canonical: &str) {
    let hash = URL_SAFE_NO_PAD.encode(digest(&SHA256, canonical.as_bytes()));
    assert_eq!(digest_as::<Json>(json), format!("sha256:{hash}"), "{json}");
}

fn proposal() -> String {
    format!(
        r#"{{"proposal_id": "a", "proposal_kind": "new_media_buy", "proposal_status": "committed",
            "name": "Boots", "commercial_terms": {TERMS}, "terms_digest": "{DIGEST}"}}"#
    )
}

#[test]
fn the_order_of_keys_and_the_spelling_of_numbers_do_not_count() {
    assert_eq!(digest_as::<Json>(TERMS), DIGEST);
    assert_eq!(digest_as::<Map<Json>>(TERMS), DIGEST);
    assert_eq!(digest_as::<CommercialTerms>(TERMS), DIGEST);
}

#[test]
fn a_typed_model_is_hashed_as_it_was_received() {
    for (from, to) in [
        ("06-01T00:00:00Z", "06-01T00:00:00.000+00:00"),
        (
            r#""brand""#,
            r#""unheard_of": {"b": null, "a": [1.0]}, "brand""#,
        ),
        (r#""currency""#, r#""unheard_of": null, "currency""#),
        (r#""brand""#, r#""pacing": "even", "brand""#),
        (r#""brand""#, r#""pacing": "unheard_of", "brand""#),
        (r#""brand""#, r#""change_terms": [], "brand""#),
    ] {
        let terms = TERMS.replace(from, to);
        assert_eq!(
            digest_as::<CommercialTerms>(&terms),
            digest_as::<Json>(&terms),
            "{to}"
        );
        assert_ne!(digest_as::<CommercialTerms>(&terms), DIGEST, "{to}");
    }
}

#[test]
fn a_null_is_refused_by_a_typed_model_and_not_dropped() {
    let terms = TERMS.replace(r#""brand""#, r#""pacing": null, "brand""#);
    assert!(CommercialTerms::from_json(&terms).is_err());
    assert_ne!(digest_as::<Json>(&terms), DIGEST);
}

#[test]
fn keys_are_sorted_by_utf_16_code_units() {
    // By code point or in UTF-8, the boot would come last.
    assert_hashed_as(
        r#"{"\ufb33": 1, "\ud83e\udd7e": 2, "\u00f6": 3, "1": 4, "\r": "\u001f\/\u007f"}"#,
        "{\"\\r\":\"\\u001f/\u{7f}\",\"1\":4,\"ö\":3,\"🥾\":2,\"\u{fb33}\":1}",
    );
}

#[test]
fn numbers_are_the_nearest_doubles_as_ecmascript_prints_them() {
    for (number, canonical) in [
        ("-0", "0"),
        ("1.0E2", "100"),
        ("1e20", "100000000000000000000"),
        ("1000000000000000000000", "1e+21"),
        ("0.000001", "0.000001"),
        ("0.0000001", "1e-7"),
        ("1e-999", "0"),
        ("9007199254740993", "9007199254740992"),
        ("9007199254740993.000000000000000000001", "9007199254740994"),
        ("18446744073709551615", "18446744073709552000"),
        ("2.2250738585072011e-308", "2.225073858507201e-308"),
        ("1.7976931348623158e308", "1.7976931348623157e+308"),
    ] {
        assert_hashed_as(&format!("[{number}]"), &format!("[{canonical}]"));
    }
}

#[test]
fn a_number_that_no_double_holds_is_an_error() {
    let huge = ["1.7976931348623159e308", "-1e999"].map(|text| Json::from_json(text).unwrap());
    for number in huge
        .into_iter()
        .chain([Json::Number(Number::from(f64::NAN))])
    {
        let error = terms_digest(&Json::Array(vec![number])).unwrap_err();
        assert_eq!(error.code(), "VALIDATION_ERROR", "{error}");
    }
}

#[test]
fn a_proposal_verifies_in_any_form() {
    verify_terms_digest(&CanonicalProposal::from_json(proposal()).unwrap()).unwrap();
    verify_terms_digest(&Map::<Json>::from_json(proposal()).unwrap()).unwrap();
    verify_terms_digest(&Json::from_json(proposal()).unwrap()).unwrap();
}

#[test]
fn a_proposal_that_does_not_verify_names_the_member() {
    for (from, to, field) in [
        ("10.50", "10.51", "terms_digest"),
        ("cH1M", "cH1M=", "terms_digest"),
        ("terms_digest", "other", "terms_digest"),
        ("commercial_terms", "other", "commercial_terms"),
        ("10.50", "1e999", "commercial_terms"),
    ] {
        let proposal = Json::from_json(proposal().replace(from, to)).unwrap();
        let error = verify_terms_digest(&proposal).unwrap_err();
        assert_eq!(
            (error.code(), error.field()),
            ("VALIDATION_ERROR", Some(field)),
            "{to}"
        );
    }
}
