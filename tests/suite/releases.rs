//! The rule `known-release`, and finding releases, tools and schemas by name.

use adcp::{Conversion, Direction, ErrorKind, RELEASES, Subject, V3_0, V3_1, V3_2};

#[test]
fn known_release_reads_a_patch_or_an_alias_as_its_release() {
    for (name, release) in [
        ("3.0", V3_0),
        ("3.1.27", V3_1),
        ("3.1.2", V3_1),
        ("3.2-rc.7", V3_2),
        ("3.2.0-rc.7", V3_2),
    ] {
        assert_eq!(RELEASES.get(name), Ok(release));
    }
    assert!(V3_0 < V3_1 && V3_1 < V3_2);
}

#[test]
fn known_release_infers_nothing_else() {
    for name in [
        "3",
        "3.",
        "3.1.",
        "3.1.x",
        "3.2-rc.6",
        "3.2.0-beta.1",
        "2.5",
        "4.0",
        "03.1",
        "",
        "é",
    ] {
        let error = RELEASES.get(name).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Unsupported && error.is_unknown_name(),
            "{name}"
        );
    }
}

#[test]
fn known_release_needs_a_tool_in_every_release_on_the_way() {
    let examples = [
        ("get_task_status", V3_2, V3_0),
        ("creative_approval", V3_0, V3_2),
        ("buy_products", V3_1, V3_2),
    ];
    for (tool, source, target) in examples {
        let error = Conversion::new(Subject::request(tool), source, target)
            .run("{}")
            .unwrap_err();
        assert!(
            error.kind() == ErrorKind::Unsupported && !error.is_unknown_name(),
            "{error}"
        );
    }
}

#[test]
fn a_misspelt_name_suggests_the_right_one() {
    let reason = |subject| {
        Conversion::new(subject, V3_2, V3_1)
            .check_supported()
            .unwrap_err()
            .to_string()
    };
    assert_eq!(
        reason(Subject::request("create_mediabuy")),
        "there is no tool `create_mediabuy`; did you mean `create_media_buy`?"
    );
    assert_eq!(
        reason(Subject::request("zebra\x1b[2J")),
        r"there is no tool `zebra\u{1b}[2J`"
    );
    assert!(reason(Subject::schema("product.json")).ends_with("did you mean `core/product.json`?"));
}

#[test]
fn the_manifests_are_in_the_tables() {
    assert_eq!(
        [V3_0, V3_1, V3_2].map(|release| release.tools().len()),
        [57, 64, 78]
    );
    let tool = V3_1.tool("get_signals").unwrap();
    assert_eq!((tool.protocol(), tool.is_mutating()), ("signals", false));
    assert_eq!(
        tool.directions().collect::<Vec<_>>(),
        [
            Direction::Request,
            Direction::Response,
            Direction::Submitted,
            Direction::Working
        ]
    );
}

#[test]
fn a_conversion_can_be_shared_between_threads() {
    let conversion = Conversion::new(Subject::request("list_accounts"), V3_2, V3_0);
    let converted =
        std::thread::scope(|scope| scope.spawn(|| conversion.run("{}")).join().unwrap());
    assert_eq!(converted.unwrap().value, r#"{"adcp_major_version":3}"#);
}
