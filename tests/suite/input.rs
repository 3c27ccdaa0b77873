//! Text in, text out: what survives exactly, and what is refused.

use adcp::{Conversion, Error, ErrorKind, MAX_DEPTH, MAX_MESSAGE_BYTES, Subject, V3_0, V3_1, V3_2};
use serde_json::{Value, json};

use crate::support::case::response;
use crate::support::samples::*;

fn convert(json: impl AsRef<[u8]>) -> Result<String, Error> {
    Conversion::new(Subject::request("list_accounts"), V3_2, V3_1)
        .run(json)
        .map(|converted| converted.value)
}

#[track_caller]
fn refusal(json: impl AsRef<[u8]>) -> String {
    let error = convert(json).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
    error.to_string()
}

#[test]
fn key_order_and_the_text_of_numbers_survive() {
    let json = r#"{"z":[1.10,1E+400,-0,123456789012345678901234567890],"adcp_version":"3.2","context":{"b":0.1000000000000000055,"a":{}},"":""}"#;
    assert_eq!(convert(json).unwrap(), json.replace("3.2", "3.1"));
}

#[test]
fn a_renamed_member_keeps_its_place_and_its_digits() {
    let buy = buy_of(json!({"bidding": {"bid_amount": 1.25}}))
        .to_string()
        .replace("1.25", "1.2500");
    let converted = Conversion::new(Subject::request("create_media_buy"), V3_2, V3_1)
        .run(&buy)
        .unwrap();
    assert_eq!(
        converted.value,
        buy.replace(
            r#""bidding":{"bid_amount":1.2500}"#,
            r#""bid_price":1.2500"#
        )
    );
}

#[test]
fn a_mark_white_space_and_escapes_change_nothing() {
    let saved = "\u{feff}\r\n{\r\n\t\"adcp_\\u0076ersion\" : \"3\\u002e2\",\r\n \"k\\/\": [ \"\\u00e9\\ud83d\\ude00\\n\\\"\" ]\r\n}\r\n\r\n";
    assert_eq!(
        convert(saved).unwrap(),
        r#"{"adcp_version":"3.1","k/":["é😀\n\""]}"#
    );
}

#[test]
fn bad_input_names_its_cause_and_its_place() {
    let examples: [(&[u8], &str); 12] = [
        (b"", "the message is empty"),
        (b" \r\n", "the message is empty"),
        (
            b"[{}]",
            "the message must be a JSON object, and this starts an array",
        ),
        (
            b"\"private\"",
            "the message must be a JSON object, and this is a single value",
        ),
        (
            b"{\"a\": [1,\n {\"b\": \"priv",
            "/a/1/b: the JSON is cut off at line 2, column 12",
        ),
        (
            b"{\"a\": 1,}",
            "invalid JSON: trailing comma at line 1, column 9",
        ),
        (
            b"{\"a\": NaN}",
            "/a: invalid JSON: a number that is not finite at line 1, column 7",
        ),
        (
            b"{} {}",
            "invalid JSON: trailing characters at line 1, column 4",
        ),
        (
            b"{\"a\": {\"x/y\": 1, \"x\\/y\": 2}}",
            "/a/x~1y: this key is a duplicate at line 1, column 25",
        ),
        (
            b"{\"a\": \"caf\xe9\"}",
            "the text is not valid UTF-8 at line 1, column 11",
        ),
        (
            b"{\0}\0",
            "the text looks like UTF-16 or UTF-32; encode it as UTF-8",
        ),
        (
            b"{\"a\": \"\\ud800\"}",
            "/a: invalid JSON: unexpected end of hex escape at line 1, column 14",
        ),
    ];
    for (json, expected) in examples {
        assert_eq!(refusal(json), expected);
    }
}

#[test]
fn a_duplicate_is_found_in_an_object_of_any_size() {
    for size in [2, 31, 32, 33, 34, 5000] {
        let members: String = (0..size).map(|index| format!("\"k{index}\":0,")).collect();
        assert!(convert(format!("{{{members}\"last\":0}}")).is_ok());
        assert!(
            refusal(format!("{{{members}\"k1\":0}}")).starts_with("/k1: this key is a duplicate"),
            "{size}"
        );
    }
}

#[test]
fn every_prefix_of_a_message_is_refused() {
    let json = with(
        buy(json!({})),
        json!({"ext": {"é": [true, null, -1.5e3, "\n"]}}),
    )
    .to_string();
    for length in 0..json.len() {
        refusal(&json.as_bytes()[..length]);
    }
}

#[test]
fn the_deepest_message_converts_on_a_small_stack_and_a_deeper_one_is_refused() {
    let nested = |depth: usize| format!("{}1{}", r#"{"ext":"#.repeat(depth), "}".repeat(depth));
    let deepest = move || {
        let conversion = Conversion::new(Subject::request("list_accounts"), V3_2, V3_1);
        let value = (0..MAX_DEPTH).fold(json!(1), |inner, _| json!({"ext": inner}));
        assert_eq!(conversion.run_value(&value).unwrap().value, value);
        assert_eq!(convert(nested(MAX_DEPTH)).unwrap(), nested(MAX_DEPTH));
    };
    std::thread::Builder::new()
        .stack_size(2 << 20)
        .spawn(deepest)
        .unwrap()
        .join()
        .unwrap();
    for depth in [MAX_DEPTH + 1, 1_000_000] {
        assert!(
            refusal(nested(depth))
                .ends_with("nesting is over the limit of 128 levels at line 1, column 897")
        );
    }
}

#[test]
fn everything_can_be_shared_between_threads() {
    fn share_between_threads<T: Send + Sync>(value: T) -> T {
        value
    }
    let conversion = share_between_threads(Conversion::new(
        Subject::request("list_accounts"),
        V3_2,
        V3_0,
    ));
    share_between_threads((adcp::RELEASES, V3_2.tool("list_accounts")));
    let outcomes = std::thread::scope(|scope| {
        [(); 2]
            .map(|()| scope.spawn(|| share_between_threads(conversion.run("{}"))))
            .map(|thread| thread.join().unwrap())
    });
    assert!(
        outcomes
            .iter()
            .all(|outcome| outcome.as_ref().unwrap().value == r#"{"adcp_major_version":3}"#)
    );
}

/// The engine reads ahead only in a document of many thousands of values.
#[test]
fn a_long_catalogue_converts_as_its_products_do_alone() {
    let downgrade = |products: Value| {
        let outcome = response("get_products", V3_2, catalogue(products)).to(V3_0);
        outcome.converted().value["products"].clone()
    };
    let products: Vec<_> = (0..300)
        .map(|index| {
            let option =
                json!({"format_kind": "image", "params": {}, "v1_format_ref": [format_id("wide")]});
            let grid = json!([vec![index; index], [], vec![json!({"é": "\n"}); index % 30]]);
            let members = json!({"format_options": [option], "ext": {"grid": grid}});
            without(product(members), "format_ids")
        })
        .collect();
    let alone: Value = (products.iter())
        .map(|product| downgrade(json!([product]))[0].take())
        .collect();
    assert_eq!(alone[299]["format_ids"], json!([format_id("wide")]));
    assert_eq!(downgrade(products.into()), alone);
}

#[test]
fn the_size_limit_is_exact() {
    let sized = |bytes: usize| format!(r#"{{"a":"{}"}}"#, "x".repeat(bytes - 8));
    assert_eq!(
        convert(sized(MAX_MESSAGE_BYTES)).unwrap().len(),
        MAX_MESSAGE_BYTES
    );
    assert_eq!(
        refusal(sized(MAX_MESSAGE_BYTES + 1)),
        "the message is over the limit of 64 MiB"
    );
}

#[test]
fn a_small_message_cannot_demand_a_huge_output_or_report() {
    let long = "9".repeat(1 << 20);
    let copies =
        buy(json!({"bidding": {"bid_amount": 0.5}, "packages": vec![package(json!({})); 300]}))
            .to_string()
            .replace("0.5", &format!("0.{long}"));
    let pointers = json!({"postal_area": {long: vec!["x"; 300]}}).to_string();
    let errors = [
        Conversion::new(Subject::request("create_media_buy"), V3_2, V3_1).run(copies),
        Conversion::new(
            Subject::schema("core/geo-breakdown-support.json"),
            V3_1,
            V3_0,
        )
        .run(pointers),
    ];
    for error in errors.map(|outcome| outcome.map(drop).unwrap_err()) {
        assert!(
            error.kind() == ErrorKind::InvalidInput && error.reason().contains("256 MiB"),
            "{error}"
        );
    }
}

#[test]
fn a_bad_option_is_told_apart_from_a_bad_payload() {
    let error = Conversion::new(Subject::response("get_products"), V3_0, V3_1)
        .request(r#"{"a": "#)
        .run("{}")
        .unwrap_err();
    assert_eq!(
        (error.pointer(), error.reason()),
        (
            "",
            "in the request: /a: the JSON is cut off at line 1, column 6"
        )
    );
}
