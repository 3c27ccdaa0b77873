//! Numbers as money, and open values. They are tested here, where the runtime's features are on.

use adcp_runtime::{Integer, Json, Model, Number};
use rust_decimal::Decimal;
use serde_json::json;

fn number(text: &str) -> Number {
    text.parse().unwrap()
}

#[test]
fn a_decimal_has_the_number_s_exact_value_and_its_places() {
    let cases = [
        ("7.50", "7.50"),
        ("-0.001", "-0.001"),
        ("1e3", "1000"),
        ("1.5E-7", "0.00000015"),
        ("0e999", "0"),
        ("1e-28", "0.0000000000000000000000000001"),
        (
            "79228162514264337593543950335.000",
            "79228162514264337593543950335",
        ),
        (
            "1.000000000000000000000000000000000",
            "1.0000000000000000000000000000",
        ),
    ];
    for (text, expected) in cases {
        let decimal = Decimal::try_from(&number(text)).unwrap();
        assert_eq!(decimal.to_string(), expected);
        assert_eq!(Number::from(decimal).to_string(), expected);
        assert_eq!(Number::from(decimal), number(text));
    }
    assert_eq!(Decimal::try_from(&Integer::from(3)), Ok(Decimal::from(3)));
}

#[test]
fn a_number_that_a_decimal_would_round_is_refused() {
    let texts = [
        "1e-29",
        "79228162514264337593543950336",
        "9.9999999999999999999999999999",
        "1e99999999999999999999",
    ];
    for number in texts.map(number).into_iter().chain([f64::NAN.into()]) {
        assert!(Decimal::try_from(&number).is_err(), "{number}");
    }
}

#[test]
fn a_precision_rounds_the_decimal_digits() {
    let cases = [
        ("7", "7.00"),
        ("2.675", "2.68"),
        ("-0.125", "-0.13"),
        ("0.005", "0.01"),
        ("0.0009", "0.00"),
        ("-0.004", "0.00"),
        ("999.995", "1000.00"),
        ("1.5e3", "1500.00"),
        ("9007199254740993.004", "9007199254740993.00"),
        ("1e-999999999", "0.00"),
        ("1e999999999", "1e999999999"),
    ];
    for (text, expected) in cases {
        assert_eq!(format!("{:.2}", number(text)), expected);
    }
    let half = number("9.50");
    assert_eq!(
        format!("{half} {half:.0} {half:>+7.1} {half:06.1}"),
        "9.50 10    +9.5 0009.5"
    );
    assert_eq!(format!("{:.2}", Number::from(f64::INFINITY)), "inf");
}

#[test]
fn json_is_read_as_serde_json_reads_it() {
    let value = json!({"a/b": [true, -2, 1.5, null, "s"], "~1": {"": 7}, "0": []});
    let json = Json::from(value.clone());
    let pointers = [
        "",
        "/",
        "a",
        "/0",
        "/~01",
        "/~01/",
        "/a~1b",
        "/a~1b/0",
        "/a~1b/1",
        "/a~1b/2",
        "/a~1b/3",
        "/a~1b/4",
        "/a~1b/5",
        "/a~1b/01",
        "/a~1b/+1",
        "/a~1b/-",
        "/a~1b/0/0",
    ];
    macro_rules! facts {
        ($root:expr, $pointer:expr) => {
            $root.pointer($pointer).map(|it| {
                (
                    (it.as_bool(), it.as_i64(), it.as_u64(), it.as_f64()),
                    (
                        it.as_array().map(Vec::len),
                        it.as_object().map(|map| map.len()),
                    ),
                    [
                        it.is_null(),
                        it.is_boolean(),
                        it.is_number(),
                        it.is_string(),
                    ],
                    [
                        it.is_array(),
                        it.is_object(),
                        it[0].is_null(),
                        it["0"].is_null(),
                    ],
                )
            })
        };
    }
    for pointer in pointers {
        assert_eq!(facts!(json, pointer), facts!(value, pointer), "{pointer}");
    }
}

#[test]
fn json_is_edited_in_place() {
    let mut json = Json::from_json(r#"{"a":[{"b":1}],"c":[]}"#).unwrap();
    *json.pointer_mut("/a/0/b").unwrap() = 2.into();
    let list = json.get_mut("c").and_then(Json::as_array_mut);
    list.unwrap().push(Json::Null);
    assert_eq!(json.to_json().unwrap(), r#"{"a":[{"b":2}],"c":[null]}"#);
}
