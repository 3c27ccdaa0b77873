//! The payload that the agent's layers hand each other behaves as its JSON text would.

use adcp::{Conversion, Json, Model, RELEASES, Subject, V3_0, V3_1, V3_2};
use adcp_runtime::__private::{Payload, ValueId};

const ACCOUNTS: &str = r#"{"status":"completed","accounts":[
    {"account_id":"a","name":"Caf\u00e9 \"A\"","status":"active"},
    {"account_id":"b","name":"B","status":"active","timezone":"Europe/Oslo","ext":{"rate":1.50}}
]}"#;

fn parsed(json: &str) -> Payload {
    Payload::parse(RELEASES, json).unwrap()
}

fn downgrade() -> Conversion<'static> {
    Conversion::new(Subject::response("list_accounts"), V3_2, V3_0)
}

/// Converts it both in place and through its text.
fn assert_converts_as_its_text(payload: Payload) {
    let expected = downgrade().run(payload.to_json()).unwrap();
    let converted = payload.convert(&downgrade()).unwrap();
    assert_eq!(converted.value.to_json(), expected.value);
    assert_eq!(converted.report, expected.report);
    assert!(!expected.report.losses().is_empty());
}

#[test]
fn it_can_cross_threads() {
    fn assert_shareable<T: Send + Sync + 'static>(_: &T) {}
    assert_shareable(&parsed("{}"));
}

#[test]
fn a_parsed_one_and_a_built_one_convert_as_their_text() {
    let built = Payload::of(RELEASES, &Json::from_json(ACCOUNTS).unwrap()).unwrap();
    assert_eq!(built.to_json(), parsed(ACCOUNTS).to_json());
    assert_converts_as_its_text(built);
    assert_converts_as_its_text(parsed(&format!("\u{feff}{ACCOUNTS}")));
}

#[test]
fn a_subtree_has_pointers_of_its_own() {
    let frame = Payload::parse_value(RELEASES, format!(r#"[7,{{"data":{ACCOUNTS}}}]"#)).unwrap();
    let [data] = frame.root().objects_at("/*/data")[..] else {
        panic!("one object stands there");
    };
    assert_eq!(frame.value(data).pointer(), "/1/data");
    assert_converts_as_its_text(frame.into_subtree(data));
}

#[test]
fn a_conversion_takes_an_edited_one_for_its_input() {
    let mut payload = parsed(ACCOUNTS);
    let accounts = payload.root().objects_at("/accounts/*");
    payload.remove(accounts[0]);
    payload.remove_member(accounts[1], "timezone").unwrap();
    // A rule's own addition would be dropped without a loss.
    payload.set_text(accounts[1], "timezone", "UTC").unwrap();
    let context = Json::from_json(r#"{"trace":[1,2]}"#).unwrap();
    payload.set(ValueId::ROOT, "context", &context).unwrap();
    assert_eq!(payload.value(accounts[1]).pointer(), "/accounts/1");
    assert_converts_as_its_text(payload);
}

#[test]
fn an_edit_undoes_a_verdict() {
    let (mut payload, subject) = (parsed(ACCOUNTS), Subject::response("list_accounts"));
    assert_eq!(payload.validate(V3_1, subject).unwrap(), []);
    let account = payload.root().objects_at("/accounts/*")[1];
    payload.set(account, "name", &true).unwrap();
    let problems = payload.validate(V3_1, subject).unwrap();
    assert_eq!(problems.len(), 1);
    assert_eq!(problems[0].pointer, "/accounts/1/name");
}

#[test]
fn only_an_object_is_a_message() {
    let list = Payload::parse_value(RELEASES, "[]").unwrap();
    let (error, expected) = (list.convert(&downgrade()), downgrade().run("[]"));
    assert_eq!(
        error.unwrap_err().to_string(),
        expected.unwrap_err().to_string()
    );
}

#[test]
fn an_edit_keeps_to_the_limit_on_nesting() {
    let nested = |depth| (0..depth).fold(Json::Null, |inner, _| Json::Array(vec![inner]));
    let mut payload = parsed("{}");
    assert!(payload.set(ValueId::ROOT, "ext", &nested(128)).is_err());
    payload.set(ValueId::ROOT, "ext", &nested(127)).unwrap();
    assert!(Json::from_json(payload.to_json()).is_ok());
}
