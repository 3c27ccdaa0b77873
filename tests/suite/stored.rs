//! Releases, reports and losses that are kept, and read again.

use std::collections::BTreeSet;

use adcp::{
    Conversion, Loss, LossClass, OnLoss, RELEASES, Release, Report, Subject, V3_0, V3_1, V3_2,
};
use serde_json::{Value, from_value, json, to_value};

use crate::properties::{kinds, payloads};
use crate::support::mutate::mutate;
use crate::support::samples::{bought, with};

fn report() -> Report {
    let response = json!({"status": "completed", "media_buy_status": "active", "name": "Summer", "revision": "4"});
    let conversion = Conversion::new(Subject::response("create_media_buy"), V3_2, V3_0);
    conversion.run_value(&bought(response)).unwrap().report
}

/// Stored reports outlive the program, so this must always be read.
fn format_1() -> Value {
    json!({
        "format": 1, "subject": "create_media_buy", "source_version": "3.2", "target_version": "3.0",
        "losses": [{
            "format": 1, "pointer": "/name", "source_version": "3.2", "target_version": "3.1",
            "reason": "field_unavailable", "class": "advisory",
        }],
        "rewrites": [{"pointer": "/media_buy_status", "rule": "S1"}, {"pointer": "/status", "rule": "S1"}],
        "source_problems": [{"pointer": "/revision", "keyword": "type", "message": "must be an integer"}],
        "warnings": [],
    })
}

fn refusal(members: Value) -> String {
    let read = from_value::<Report>(with(format_1(), members));
    read.unwrap_err().to_string()
}

#[test]
fn a_release_is_kept_as_its_name_and_comes_back_with_its_tables() {
    assert_eq!(to_value(V3_1).unwrap(), "3.1");
    for name in ["3.1", "3.1.27"] {
        let release: Release = from_value(json!(name)).unwrap();
        let conversion = Conversion::new(Subject::request("list_accounts"), V3_2, release);
        assert_eq!((release, conversion.check_supported()), (V3_1, Ok(())));
    }
    let refusal = from_value::<Release>(json!("9.9")).unwrap_err().to_string();
    assert!(
        refusal.contains("the releases are 3.0, 3.1, 3.2"),
        "{refusal}"
    );
}

#[test]
fn format_1_is_written_and_read() {
    let report = report();
    assert_eq!(to_value(report.whole()).unwrap(), format_1());
    let written = report.serialize_whole(serde_json::value::Serializer);
    assert_eq!(written.unwrap(), format_1());
    assert_eq!(from_value::<Report>(format_1()).unwrap(), report);

    let (loss, stored) = (&report.losses()[0], &format_1()["losses"][0]);
    assert_eq!(&to_value(loss.whole()).unwrap(), stored);
    assert_eq!(&from_value::<Loss>(stored.clone()).unwrap(), loss);
}

#[test]
fn the_plain_form_comes_back_with_its_losses_taken_as_binding() {
    let plain = to_value(report()).unwrap();
    let read: Report = from_value(plain.clone()).unwrap();
    assert_eq!(to_value(&read).unwrap(), plain);
    assert_eq!(read.losses()[0].class, LossClass::Binding);
    assert_eq!(
        read.summary().unwrap(),
        "AdCP conversion of a message 3.2 -> 3.1 dropped 1 field(s): /name"
    );
    assert_eq!(
        from_value::<Report>(to_value(read.whole()).unwrap()).unwrap(),
        read
    );
}

#[test]
fn what_is_not_a_stored_report_is_refused() {
    assert!(refusal(json!({"format": 2})).contains("format 2"));
    assert!(refusal(json!({"losses": [{}]})).contains("missing field `pointer`"));
    assert!(refusal(json!({"rewrites": 7})).contains("invalid type"));
    for subject in ["two\nlines".to_owned(), "a".repeat(129)] {
        assert!(refusal(json!({"subject": subject})).contains("is not the name of"));
    }
    let loss = with(format_1()["losses"][0].clone(), json!({"reason": "a\nb"}));
    assert!(refusal(json!({"losses": [loss]})).contains(r"unknown variant `a\nb`"));
    let twice = serde_json::from_str::<Report>(r#"{"losses": [], "losses": [], "rewrites": []}"#);
    assert!(twice.unwrap_err().to_string().contains("duplicate"));
}

#[test]
fn unknown_names_are_kept_up_to_a_limit_that_never_stops_our_own_reports() {
    let read = |count| {
        let subject = json!({"subject": format!("tool_{count}")});
        from_value::<Report>(with(format_1(), subject))
    };
    assert_eq!((0..2000).filter(|count| read(*count).is_ok()).count(), 1024);
    assert!(read(0).unwrap().summary().unwrap().contains("tool_0 "));
    assert!(read(1999).unwrap_err().to_string().contains("too many"));

    let (mut rules, mut keywords) = (BTreeSet::new(), BTreeSet::new());
    for (kind, rng) in &mut kinds(V3_1) {
        let payload = payloads(V3_1, *kind, rng).swap_remove(0);
        for payload in [mutate(&payload, rng), payload] {
            let converted = RELEASES.iter().filter_map(|target| {
                let conversion = Conversion::new(kind.subject(), V3_1, target);
                conversion.on_loss(OnLoss::Drop).run_value(&payload).ok()
            });
            for report in converted.map(|converted| converted.report) {
                let stored = serde_json::to_string(&report.whole()).unwrap();
                assert_eq!(serde_json::from_str::<Report>(&stored).unwrap(), report);
                rules.extend(report.rewrites().iter().map(|it| it.rule));
                keywords.extend(report.source_problems().iter().map(|it| it.keyword));
            }
        }
    }
    assert!(
        rules.len() > 3 && keywords.len() > 3,
        "{rules:?} {keywords:?}"
    );
}
