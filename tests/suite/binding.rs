//! What `diff --binding` lists, held to real conversions: each refusal of a request and each changed
//! meaning is listed, and what is listed happens.

use std::collections::{BTreeMap, HashMap};

use adcp::{
    Conversion, Direction, Loss, LossClass, LossReason, OnLoss, RELEASES, Release, Subject, V3_0,
    V3_1, V3_2,
};
use adcp_runtime::__private::{BindingChange, Consequence, binding_changes};
use fastrand::Rng;
use serde_json::Value;

use crate::properties::{kinds, some_payloads};
use crate::reviewed;
use crate::support::draw::{UNKNOWN, draw_towards, remove_everywhere};
use crate::support::oracle::Kind;
use crate::support::{parent, steps};

/// Their pointer is that of an object, and their refusal may point anywhere inside it.
const RULES_OF_WHOLE_VALUES: [&str; 3] = ["invalid-in-target", "invalid-after-loss", "new-arm"];

/// Something that a conversion did.
#[derive(Debug)]
struct Event {
    pointer: String,
    consequence: Consequence,
    words: String,
}

fn events(kind: Kind, source: Release, target: Release, job: &Value) -> Vec<Event> {
    let request = job.get("request").map(Value::to_string);
    let run = |policy| {
        let conversion = Conversion::new(kind.subject(), source, target).on_loss(policy);
        let conversion = match &request {
            Some(request) => conversion.request(request),
            None => conversion,
        };
        conversion.run(job["payload"].to_string())
    };
    let event = |pointer: &str, consequence, words: String| Event {
        pointer: pointer.to_owned(),
        consequence,
        words,
    };
    let of_loss = |loss: &Loss| {
        let consequence = match (loss.class, loss.reason) {
            (LossClass::Binding, _) => Consequence::Refused,
            (LossClass::Identity, _) | (_, LossReason::MeaningChanged) => Consequence::Reported,
            _ if is_request(kind) => return None,
            _ => Consequence::Omitted,
        };
        Some(event(&loss.pointer, consequence, loss.to_string()))
    };
    match run(OnLoss::Safe) {
        Ok(converted) => {
            let rewrites = converted.report.rewrites().iter();
            let rewrites =
                rewrites.map(|it| event(&it.pointer, Consequence::Rewritten, it.rule.to_owned()));
            // A binding loss that stands would have been refused.
            let losses = converted.report.losses().iter().filter_map(of_loss);
            (losses.filter(|it| it.consequence != Consequence::Refused))
                .chain(rewrites)
                .collect()
        }
        Err(error) => {
            let mut events = vec![event(
                error.pointer(),
                Consequence::Refused,
                error.to_string(),
            )];
            // One refusal hides the others, but a single hop lists them all as losses.
            if error
                .losses()
                .iter()
                .all(|it| (it.source_version, it.target_version) == (source.name(), target.name()))
            {
                events.extend(error.losses().iter().filter_map(of_loss));
            }
            events
        }
    }
}

fn is_request(kind: Kind) -> bool {
    matches!(kind, Kind::Message(_, Direction::Request))
}

/// How many steps `pointer` goes on past the place that `pattern` names, if it passes that place.
fn depth_below(pattern: &str, pointer: &str) -> Option<usize> {
    let (pattern, pointer) = (steps(pattern), steps(pointer));
    let agrees = (pattern.iter().zip(&pointer)).all(|(step, key)| step == "*" || step == key);
    pointer.len().checked_sub(pattern.len()).filter(|_| agrees)
}

/// On the way to 3.0, the only asset of a list takes the list's place, and is converted there.
fn without_asset_list(pointer: &str) -> String {
    let mut steps: Vec<_> = pointer.split('/').collect();
    let list = steps
        .windows(3)
        .position(|it| it[0] == "assets" && it[2] == "0");
    if let Some(start) = list {
        steps.remove(start + 2);
    }
    steps.join("/")
}

fn explains(change: &BindingChange, event: &Event) -> bool {
    let is_general =
        change.rule.starts_with("new-") && !RULES_OF_WHOLE_VALUES.contains(&&*change.rule);
    let is_here = match depth_below(&change.pointer, &event.pointer) {
        _ if depth_below(&change.pointer, &without_asset_list(&event.pointer)) == Some(0) => true,
        Some(0) => true,
        Some(_) => !is_general && !event.words.contains("_unavailable"),
        // The list or the object that a loss leaves invalid.
        None => {
            event.words.contains("once what it cannot express")
                && depth_below(parent(&change.pointer), &event.pointer) == Some(0)
        }
    };
    // A rule is listed by the worst that it does.
    let is_milder = !is_general && change.consequence == Consequence::Refused;
    is_here && (change.consequence == event.consequence || is_milder)
}

/// A response may fail or lose a value for its shape alone, which is not listed.
fn must_be_listed(kind: Kind, event: &Event) -> bool {
    match event.consequence {
        Consequence::Refused => {
            is_request(kind) || event.words.contains("would read this differently")
        }
        Consequence::Reported => !event.pointer.contains("/result/") || is_request(kind),
        _ => false,
    }
}

fn job(mut payload: Value) -> Value {
    remove_everywhere(&mut payload, UNKNOWN);
    serde_json::json!({"payload": payload})
}

fn assert_listed(
    kind: Kind,
    [source, target]: [Release; 2],
    listed: &[BindingChange],
    job: &Value,
) -> usize {
    let mut events = events(kind, source, target, job);
    events.retain(|event| must_be_listed(kind, event));
    for event in &events {
        let is_listed = listed.iter().any(|change| explains(change, event));
        assert!(
            is_listed,
            "{source} -> {target} {kind:?} {}\n{job}",
            event.words
        );
    }
    events.len()
}

#[test]
fn every_refusal_of_a_drawn_request_and_every_changed_meaning_is_listed() {
    let mut count = 0;
    for source in RELEASES.iter() {
        for (kind, rng) in &mut kinds(source) {
            let jobs: Vec<_> = some_payloads(source, *kind, 2, rng)
                .into_iter()
                .map(job)
                .collect();
            for target in RELEASES.iter().filter(|target| *target != source) {
                let Ok(listed) = binding_changes(kind.subject(), source, target) else {
                    continue;
                };
                let check = |job| assert_listed(*kind, [source, target], &listed, job);
                count += jobs.iter().map(check).sum::<usize>();
            }
        }
    }
    println!("{count} refusals and changed meanings");
    assert!(count > 200, "{count}");
}

#[test]
fn every_reviewed_refusal_of_a_request_and_changed_meaning_is_listed() {
    let (mut lists, mut count) = (HashMap::new(), 0);
    for example in reviewed::examples() {
        let reviewed::Example {
            kind,
            source,
            target,
            json,
        } = example;
        let listed = (lists.entry(format!("{kind:?} {source} {target}")))
            .or_insert_with(|| binding_changes(kind.subject(), source, target).unwrap());
        count += assert_listed(kind, [source, target], listed, json);
    }
    assert!(count > 100, "{count}");
}

/// Each change to the requests of `tools`, once, with whether some conversion was seen to meet it.
fn witnessed(
    source: Release,
    target: Release,
    tools: &[&'static str],
    attempts: usize,
) -> BTreeMap<String, bool> {
    let (mut seen, mut rng) = (BTreeMap::new(), Rng::with_seed(7));
    let examples = reviewed::examples();
    for tool in tools {
        let kind = Kind::Message(tool, Direction::Request);
        let Ok(listed) = binding_changes(kind.subject(), source, target) else {
            continue;
        };
        let examples = examples
            .iter()
            .filter(|it| it.source == source && it.kind.subject() == kind.subject());
        let examples: Vec<_> = examples
            .flat_map(|it| events(kind, source, target, it.json))
            .collect();
        for change in &listed {
            let BindingChange {
                schema,
                pointer_in_schema,
                consequence,
                rule,
                reason,
                ..
            } = change;
            let is_seen = seen
                .entry(format!(
                    "{source} -> {target} [{rule}] {schema}#{pointer_in_schema} {consequence}: {reason}"
                ))
                .or_insert(false);
            let meets = |events: &[Event]| {
                (events.iter()).any(|it| it.consequence == *consequence && explains(change, it))
            };
            *is_seen = *is_seen || meets(&examples);
            let goal = if reason.ends_with("requires it") {
                parent(&change.pointer)
            } else {
                &change.pointer
            };
            for _ in 0..attempts {
                if *is_seen {
                    break;
                }
                if let Some(job) =
                    draw_towards(source, kind.path(source).unwrap(), goal, &mut rng).map(job)
                {
                    assert_listed(kind, [source, target], &listed, &job);
                    *is_seen = meets(&events(kind, source, target, &job));
                }
            }
        }
    }
    seen
}

/// Some changes need rare values, and some hide behind another that refuses first.
fn assert_mostly_met(seen: &BTreeMap<String, bool>, percent: usize) {
    let unseen: Vec<_> = seen
        .iter()
        .filter(|it| !it.1)
        .map(|it| it.0.as_str())
        .collect();
    let met = seen.len() - unseen.len();
    println!(
        "met {met} of {}, and not these:\n{}",
        seen.len(),
        unseen.join("\n")
    );
    assert!(met > 0 && met * 100 >= seen.len() * percent);
}

#[test]
fn what_is_listed_for_a_buy_happens() {
    assert_mostly_met(&witnessed(V3_2, V3_1, &["create_media_buy"], 12), 75);
}

#[test]
#[ignore = "takes a minute"]
fn what_is_listed_for_any_request_happens() {
    let mut seen = BTreeMap::new();
    for source in RELEASES.iter() {
        // Its request holds most responses, which are slow to draw.
        let mut tools: Vec<_> = source.tools().map(|tool| tool.name()).collect();
        tools.retain(|tool| *tool != "comply_test_controller");
        for target in RELEASES.iter().filter(|target| *target != source) {
            seen.extend(witnessed(source, target, &tools, 40));
        }
    }
    assert_mostly_met(&seen, 85);
}

fn lines(subject: Subject, source: Release, target: Release, pointer: &str) -> Vec<String> {
    let changes = binding_changes(subject, source, target)
        .unwrap()
        .into_iter();
    (changes.filter(|change| change.pointer == pointer))
        .map(|it| {
            format!(
                "{}#{} {} {}",
                it.schema, it.pointer_in_schema, it.consequence, it.rule
            )
        })
        .collect()
}

#[test]
fn a_change_is_placed_in_the_schema_that_declares_it() {
    let buy = |pointer| lines(Subject::request("create_media_buy"), V3_2, V3_1, pointer);
    for pointer in ["/brand/countries", "/account/brand/countries"] {
        assert_eq!(
            buy(pointer),
            ["core/brand-ref.json#/countries reported new-member"]
        );
    }
    assert_eq!(
        buy("/packages/*/bidding"),
        ["media-buy/package-request.json#/bidding refused package-bid"]
    );
    // The patch makes it nullable, and the type itself is as it was.
    assert_eq!(
        buy("/packages/*/targeting_overlay/frequency_cap"),
        ["core/targeting-input.json#/frequency_cap refused new-null"]
    );
}

#[test]
fn a_label_binds_an_update_and_not_a_new_buy() {
    let name = |tool| lines(Subject::request(tool), V3_2, V3_1, "/name").len();
    assert_eq!((name("create_media_buy"), name("update_media_buy")), (0, 1));
}

#[test]
fn a_chain_leaves_out_what_its_first_release_cannot_say() {
    let (filter, subject) = (
        "/filters/audio_distribution_types",
        Subject::request("get_products"),
    );
    assert_eq!(
        lines(subject, V3_1, V3_2, filter),
        ["core/product-filters.json#/audio_distribution_types reported mixed-bundle-filter"]
    );
    assert_eq!(lines(subject, V3_0, V3_2, filter), [""; 0]);
    assert_eq!(binding_changes(subject, V3_1, V3_1), Ok(Vec::new()));
}
