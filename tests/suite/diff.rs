//! The field diffs, as a program reads them.

use adcp::{RELEASES, Release, Subject, V3_0, V3_1, V3_2};

/// The changes at one pointer.
fn changes(subject: Subject, source: Release, target: Release, pointer: &str) -> Vec<String> {
    let changes = source
        .diff(subject, target)
        .unwrap()
        .into_iter()
        .filter(|change| change.pointer == pointer);
    let lines = changes.map(|change| {
        let class = change
            .class
            .map(|class| format!(" [{class}]"))
            .unwrap_or_default();
        format!(
            "{} {} {}{class}",
            change.target_version, change.kind, change.detail
        )
        .trim_end()
        .to_owned()
    });
    lines.collect()
}

#[test]
fn a_diff_looks_through_references_arms_arrays_and_maps() {
    let buy = |pointer| changes(Subject::request("create_media_buy"), V3_0, V3_2, pointer);
    assert_eq!(buy("/paused"), ["3.1 member_added boolean [binding]"]);
    assert_eq!(
        buy("/account/brand/countries"),
        ["3.2 member_added array [identity]"]
    );
    assert_eq!(
        buy("/packages/*/creatives/*/assets/*/focal_point"),
        ["3.2 member_added array [advisory]"]
    );
    assert_eq!(buy("/packages/*/budget"), ["3.2 became_optional"]);
    assert_eq!(buy("/idempotency_key"), [""; 0]);
    assert_eq!(
        buy("/packages")
            .iter()
            .filter(|line| line.contains("removed"))
            .count(),
        0
    );
}

#[test]
fn a_diff_reads_in_the_direction_asked_for() {
    let created = Subject::response("create_media_buy");
    assert_eq!(
        changes(created, V3_0, V3_1, "/confirmed_at"),
        [
            "3.1 became_required",
            "3.1 type_changed string -> string | null"
        ]
    );
    assert_eq!(
        changes(created, V3_1, V3_0, "/confirmed_at"),
        [
            "3.0 became_optional",
            "3.0 type_changed string | null -> string"
        ]
    );
    let product = Subject::schema("core/product.json");
    assert_eq!(
        changes(product, V3_2, V3_1, "/pricing_options/*"),
        [r#"3.1 arm_removed pricing_model = "revenue_share""#]
    );
    assert!(
        changes(
            product,
            V3_0,
            V3_1,
            "/reporting_capabilities/available_metrics/*"
        )
        .contains(&r#"3.1 values_removed "video_completions""#.to_owned())
    );
}

#[test]
fn a_change_of_meaning_shows_as_its_rule() {
    assert!(
        changes(
            Subject::request("update_media_buy"),
            V3_1,
            V3_2,
            "/packages/*"
        )
        .contains(&"3.2 rule C1".to_owned())
    );
}

#[test]
fn a_release_does_not_differ_from_itself() {
    for release in RELEASES.iter() {
        assert_eq!(
            release.diff(Subject::response("get_products"), release),
            Ok(Vec::new())
        );
    }
}
