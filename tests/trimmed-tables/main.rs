//! Trimmed tables beside the `adcp` crate's whole ones: they give the same, or they refuse.

mod trimmed {
    include!(concat!(env!("OUT_DIR"), "/adcp.rs"));
}

use adcp::{
    Conversion, Direction, Error, ErrorKind, OnLoss, RELEASES, Release, Subject, V3_1, V3_2,
};
use adcp_runtime::__private::AgentOptions;
use adcp_suite::draw::draw;
use adcp_suite::mutate::mutate;
use adcp_suite::samples::{task, webhook};
use fastrand::Rng;
use serde::de::DeserializeSeed;
use serde_json::{Value, json};

/// Those that `build.rs` chooses, and those that every agent needs.
const KEPT: [&str; 5] = [
    "create_media_buy",
    "get_media_buy_delivery",
    "sync_accounts",
    "get_adcp_capabilities",
    "get_task_status",
];
const WEBHOOK: Subject = Subject::schema("core/mcp-webhook-payload.json");
const POLL: Subject = Subject::response("get_task_status");

fn twin(release: Release) -> Release {
    trimmed::RELEASES.get(release.name()).unwrap()
}

/// Valid payloads, and a mutant of each. `ADCP_DRAWS` sets how many, for a longer search.
fn payloads(release: Release, path: &str, usual: usize, rng: &mut Rng) -> Vec<Value> {
    let wanted = std::env::var("ADCP_DRAWS").map_or(usual, |count| count.parse().unwrap());
    let drawn = (0..wanted * 20).filter_map(|_| draw(release, path, rng));
    let drawn: Vec<_> = drawn.take(wanted).collect();
    assert!(!drawn.is_empty(), "nothing was drawn for {release} {path}");
    let pairs = drawn.into_iter().map(|it| [mutate(&it, rng), it]);
    pairs.flatten().collect()
}

fn names_the_setting(error: &Error) -> bool {
    error.kind() == ErrorKind::Unsupported && error.reason().contains("`Config::trim_tables`")
}

fn assert_same(subject: Subject, source: Release, payload: &Value) {
    let json = payload.to_string();
    assert_eq!(
        twin(source).validate(subject, &json),
        source.validate(subject, &json),
        "{source} {subject:?} {json}"
    );
    assert_eq!(
        twin(source).lint(subject, &json),
        source.lint(subject, &json),
        "{source} {subject:?} {json}"
    );
    for target in RELEASES.iter() {
        for policy in [OnLoss::Safe, OnLoss::Drop] {
            let run = |source, target| {
                let conversion = Conversion::new(subject, source, target).on_loss(policy);
                match policy {
                    OnLoss::Safe => conversion.run(&json),
                    _ => conversion.tolerant(true).run(&json),
                }
            };
            assert_eq!(
                run(twin(source), twin(target)),
                run(source, target),
                "{source} -> {target} {subject:?} {json}"
            );
        }
    }
}

/// For a result that breaks its own schema. Whole tables may word its problems by another tool's.
fn assert_same_but_for_wording(subject: Subject, source: Release, payload: &Value) {
    let run = |source, target| {
        let outcome = Conversion::new(subject, source, target).run_value(payload);
        let outcome = outcome.map(|it| {
            let (losses, rewrites) = (it.report.losses().to_vec(), it.report.rewrites().to_vec());
            (
                it.value,
                losses,
                rewrites,
                it.report.source_problems().is_empty(),
            )
        });
        outcome.map_err(|error| (error.kind(), error.pointer().to_owned()))
    };
    for target in RELEASES.iter() {
        assert_eq!(
            run(twin(source), twin(target)),
            run(source, target),
            "{source} -> {target} {payload}"
        );
    }
}

#[test]
fn the_kept_tools_convert_as_on_whole_tables() {
    let rng = &mut Rng::with_seed(1);
    for release in RELEASES.iter() {
        // A drawn task is of any tool, so tasks have a test of their own.
        for tool in KEPT[..4].iter().filter_map(|name| release.tool(name)) {
            for direction in tool.directions() {
                let subject = Subject::message(tool.name(), direction);
                for payload in payloads(release, tool.schema_path(direction).unwrap(), 6, rng) {
                    assert_same(subject, release, &payload);
                }
                for target in RELEASES.iter() {
                    let changes = twin(release).diff(subject, twin(target));
                    assert_eq!(changes, release.diff(subject, target));
                }
            }
        }
    }
}

#[test]
fn their_results_convert_as_on_whole_tables_in_a_task_and_a_webhook() {
    let rng = &mut Rng::with_seed(2);
    for release in RELEASES.iter() {
        let path = |tool| release.tool(tool)?.schema_path(Direction::Response);
        let report = "media-buy/media-buy-delivery-webhook-result.json";
        for (task_type, path) in [
            ("create_media_buy", path("create_media_buy")),
            ("sync_accounts", path("sync_accounts")),
            (
                "media_buy_delivery",
                release.schema_paths().find(|it| *it == report),
            ),
        ] {
            let Some(path) = path else { continue };
            for result in payloads(release, path, 4, rng) {
                let problems = release.validate(Subject::schema(path), result.to_string());
                let check = match problems {
                    Ok(problems) if problems.is_empty() => assert_same,
                    _ => assert_same_but_for_wording,
                };
                let pushed = webhook(json!({"task_type": task_type, "result": result}));
                check(WEBHOOK, release, &pushed);
                check(POLL, release, &task(task_type, result));
            }
        }
        for error in payloads(release, "core/error.json", 4, rng) {
            let failed = json!({"status": "failed", "result": {"adcp_error": error}});
            assert_same_but_for_wording(WEBHOOK, release, &webhook(failed));
        }
    }
}

#[test]
fn every_kept_document_has_the_differences_of_whole_tables() {
    for release in RELEASES.iter() {
        for subject in twin(release).schema_paths().map(Subject::schema) {
            for target in RELEASES.iter() {
                match twin(release).diff(subject, twin(target)) {
                    Err(error) if names_the_setting(&error) => {}
                    changes => assert_eq!(changes, release.diff(subject, target), "{subject:?}"),
                }
            }
        }
    }
}

#[test]
fn the_formats_that_a_rule_finds_by_their_kind_are_kept() {
    let subject = Subject::schema("core/creative-operation-format-declaration.json");
    let rng = &mut Rng::with_seed(3);
    let kinds = V3_2.schema_paths().filter_map(|path| {
        let kind = path.strip_prefix("formats/canonical/")?;
        Some((path, kind.strip_suffix(".json")?))
    });
    let mut losses = 0;
    for (path, kind) in kinds {
        for params in payloads(V3_2, path, 2, rng) {
            let declaration = json!({"format_kind": kind, "params": params});
            assert_same(subject, V3_2, &declaration);
            let capabilities =
                json!({"creative": {"supported_formats": [{"format": declaration}]}});
            let capabilities_of = Subject::response("get_adcp_capabilities");
            assert_same(capabilities_of, V3_2, &capabilities);
            let converted = Conversion::new(capabilities_of, V3_2, V3_1).run_value(&capabilities);
            let found = converted.iter().flat_map(|it| it.report.losses());
            losses += found.filter(|it| it.pointer.contains("/params/")).count();
        }
    }
    assert!(losses > 0);
}

#[test]
fn a_message_of_any_other_tool_is_refused() {
    for release in trimmed::RELEASES.iter() {
        for tool in release.tools().filter(|tool| !KEPT.contains(&tool.name())) {
            for direction in tool.directions() {
                let subject = Subject::message(tool.name(), direction);
                let refusals = [
                    release.validate(subject, "{}").unwrap_err(),
                    release.lint(subject, "{}").unwrap_err(),
                    release.diff(subject, release).unwrap_err(),
                    (Conversion::new(subject, release, release).run("{}")).unwrap_err(),
                ];
                assert!(refusals.iter().all(names_the_setting), "{refusals:?}");
            }
            assert_eq!(tool.input_schema()["not"], json!({}));
        }
        let refusal = release.validate(Subject::schema("adagents.json"), "{}");
        assert!(names_the_setting(&refusal.unwrap_err()));
    }
}

#[test]
fn a_result_of_any_other_tool_is_refused() {
    let (older, newer) = (trimmed::V3_1, trimmed::V3_2);
    let result = json!({"signals": []});
    let pushed = webhook(json!({"task_type": "get_signals", "result": result}));
    for (subject, payload) in [(POLL, task("get_signals", result)), (WEBHOOK, pushed)] {
        for conversion in [
            Conversion::new(subject, older, newer),
            Conversion::new(subject, newer, older).on_loss(OnLoss::Drop),
            Conversion::new(subject, newer, newer).tolerant(false),
        ] {
            let refusal = conversion.run_value(&payload).unwrap_err();
            assert!(names_the_setting(&refusal), "{refusal}");
            assert_eq!(refusal.pointer(), "/result");
        }
        let refusal = newer.lint(subject, payload.to_string()).unwrap_err();
        assert!(names_the_setting(&refusal) && refusal.pointer() == "/result");
    }
    // Whole tables pass these as they are too.
    assert_same(POLL, V3_2, &task("no_such_tool", json!({"a": 1})));
    assert_same(WEBHOOK, V3_2, &webhook(json!({"task_type": "get_signals"})));
}

#[test]
fn a_stored_release_is_the_shipped_one_unless_a_seed_says_otherwise() {
    let joins = |release, other| {
        let conversion = Conversion::new(Subject::request("sync_accounts"), release, other);
        conversion.check_supported().is_ok()
    };
    let stored = serde_json::to_value(trimmed::V3_1).unwrap();
    let plain: Release = serde_json::from_value(stored.clone()).unwrap();
    assert!(joins(plain, V3_2) && !joins(plain, trimmed::V3_2));
    let seeded = trimmed::RELEASES.deserialize(stored).unwrap();
    assert!(joins(seeded, trimmed::V3_2) && !joins(seeded, V3_2));
}
