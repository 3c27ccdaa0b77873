//! Seeded payloads for every message of every tool, held to the promises by an independent oracle.
//!
//! `ADCP_DRAWS` sets how many are drawn for each message, for a longer search.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use adcp::{
    Conversion, Direction, ErrorKind, Loss, LossClass, OnLoss, RELEASES, Release, V3_0, V3_1, V3_2,
};
use fastrand::Rng;
use serde_json::Value;

use crate::support::draw::draw;
use crate::support::mutate::mutate;
use crate::support::oracle::Kind;
use crate::support::promises;

const MUTANTS: usize = 4;

const DOCUMENTS: [&str; 10] = [
    "adagents.json",
    "brand.json",
    "core/account.json",
    "core/creative-manifest.json",
    "core/mcp-webhook-payload.json",
    "core/media-buy.json",
    "core/product.json",
    "core/targeting.json",
    "core/tasks-get-response.json",
    "core/tasks-list-response.json",
];

#[test]
fn payloads_of_3_0_keep_the_promises() {
    check_release(V3_0);
}

#[test]
fn payloads_of_3_1_keep_the_promises() {
    check_release(V3_1);
}

#[test]
fn payloads_of_3_2_keep_the_promises() {
    check_release(V3_2);
}

fn check_release(source: Release) {
    let (mut attempted, mut converted) = (0, 0);
    for (kind, rng) in &mut kinds(source) {
        for payload in payloads(source, *kind, rng) {
            check_verdict(source, *kind, &payload);
            check_models(source, *kind, &payload);
            for target in RELEASES
                .iter()
                .filter(|target| *target != source && kind.path(*target).is_some())
            {
                attempted += 1;
                converted += usize::from(check_conversion(source, target, *kind, &payload));
            }
            for _ in 0..MUTANTS {
                check_mutant(source, *kind, &mutate(&payload, rng));
            }
        }
    }
    // Refusing everything would keep every promise.
    assert!(
        converted * 4 > attempted * 3,
        "only {converted} of {attempted} conversions succeeded"
    );
}

/// Every message and some documents, each with a generator seeded by its name.
pub fn kinds(release: Release) -> Vec<(Kind<'static>, Rng)> {
    let messages = release.tools().flat_map(|tool| {
        tool.directions()
            .map(move |direction| Kind::Message(tool.name(), direction))
    });
    let seeded = messages.chain(DOCUMENTS.map(Kind::Document)).map(|kind| {
        let mut hasher = DefaultHasher::new();
        format!("{release} {kind:?}").hash(&mut hasher);
        (kind, Rng::with_seed(hasher.finish()))
    });
    seeded.collect()
}

pub fn payloads(release: Release, kind: Kind, rng: &mut Rng) -> Vec<Value> {
    some_payloads(release, kind, 6, rng)
}

pub fn some_payloads(release: Release, kind: Kind, usual: usize, rng: &mut Rng) -> Vec<Value> {
    let wanted = std::env::var("ADCP_DRAWS").map_or(usual, |count| count.parse().unwrap());
    let path = kind.path(release).unwrap();
    let drawn: Vec<_> = (0..wanted * 20)
        .filter_map(|_| draw(release, path, rng))
        .take(wanted)
        .collect();
    assert!(
        !drawn.is_empty(),
        "nothing valid was drawn for {release} {kind:?}"
    );
    drawn
}

#[cfg_attr(not(feature = "models"), expect(unused_variables))]
fn check_models(release: Release, kind: Kind, payload: &Value) {
    #[cfg(feature = "models")]
    crate::model_checks::check(release, kind, payload, crate::model_checks::Arms::Fitting);
}

/// Says whether the payload converts.
fn check_conversion(source: Release, target: Release, kind: Kind, payload: &Value) -> bool {
    let run = |policy| {
        Conversion::new(kind.subject(), source, target)
            .on_loss(policy)
            .run_value(payload)
    };
    let context = || format!("{kind:?} {source} -> {target}\n{payload}");
    let dropped = run(OnLoss::Drop);
    if let Err(broken) = promises::check(kind, payload, target, &dropped) {
        panic!("{broken}\n{}\n{dropped:?}", context());
    }

    for policy in [OnLoss::Drop, OnLoss::Safe] {
        let conversion = Conversion::new(kind.subject(), source, target);
        check_member_order(conversion.on_loss(policy), payload);
    }

    // A stricter policy forbids some losses, and omits or keeps what `drop` would leave false.
    let (safe, strictest) = (run(OnLoss::Safe), run(OnLoss::Refuse));
    if let Err(broken) = promises::check(kind, payload, target, &safe) {
        panic!("{broken}\n{}\n{safe:?}", context());
    }
    if let Ok(converted) = &safe {
        let losses = converted.report.losses();
        let is_outlived = |binding: &Loss| {
            let mut outer = losses
                .iter()
                .filter(|loss| loss.class != LossClass::Binding);
            outer.any(|loss| binding.pointer.starts_with(&format!("{}/", loss.pointer)))
        };
        let mut binding = losses
            .iter()
            .filter(|loss| loss.class == LossClass::Binding);
        assert!(binding.all(is_outlived), "{}", context());
    }
    if let (Kind::Message(_, Direction::Request), Ok(converted)) = (kind, &dropped) {
        let mut losses = converted.report.losses().iter();
        let is_bound = losses.any(|loss| loss.class == LossClass::Binding);
        assert!(is_bound || safe.is_ok(), "{}", context());
    }
    let lossless = (safe.as_ref().ok()).filter(|it| it.report.losses().is_empty());
    assert_eq!(strictest.ok().as_ref(), lossless, "{}", context());
    dropped.is_ok()
}

/// The order of an object's members decides neither the result nor what is reported.
fn check_member_order(conversion: Conversion, payload: &Value) {
    let outcome = |json: String| {
        let converted = conversion.run(json).ok()?;
        let losses = converted.report.losses().iter().map(ToString::to_string);
        let rewrites = converted
            .report
            .rewrites()
            .iter()
            .map(|rewrite| rewrite.pointer.clone());
        let value: Value = serde_json::from_str(&converted.value).unwrap();
        Some((value, losses.chain(rewrites).collect::<BTreeSet<_>>()))
    };
    assert_eq!(
        outcome(payload.to_string()),
        outcome(backwards(payload, Value::to_string)),
        "{conversion:?}\n{payload}"
    );
}

/// The JSON with each object's members in reverse, and each scalar as `spell` writes it.
pub fn backwards(value: &Value, spell: fn(&Value) -> String) -> String {
    match value {
        Value::Array(items) => format!(
            "[{}]",
            items
                .iter()
                .map(|item| backwards(item, spell))
                .collect::<Vec<_>>()
                .join(",")
        ),
        Value::Object(members) => {
            let members = members.iter().rev().map(|(key, member)| {
                format!("{}:{}", Value::from(&**key), backwards(member, spell))
            });
            format!("{{{}}}", members.collect::<Vec<_>>().join(","))
        }
        scalar => spell(scalar),
    }
}

/// Says whether the payload is valid.
pub fn check_verdict(release: Release, kind: Kind, payload: &Value) -> bool {
    let problems = release
        .validate(kind.subject(), payload.to_string())
        .unwrap();
    let refusal = kind.refusal(release, payload);
    assert_eq!(
        problems.is_empty(),
        refusal.is_none(),
        "{release} {kind:?}\nours: {problems:?}\noracle: {refusal:?}\n{payload}"
    );
    for problem in &problems {
        assert!(
            payload
                .pointer(crate::support::parent(&problem.pointer))
                .is_some(),
            "{problem} points outside {payload}"
        );
        assert!(
            !problem.message.contains(crate::support::draw::SECRET),
            "{problem} holds a value"
        );
    }
    problems.is_empty()
}

pub fn check_mutant(source: Release, kind: Kind, mutant: &Value) {
    let is_valid = check_verdict(source, kind, mutant);
    if is_valid {
        check_models(source, kind, mutant);
    }
    for target in RELEASES
        .iter()
        .filter(|target| *target != source && kind.path(*target).is_some())
    {
        if is_valid {
            check_conversion(source, target, kind, mutant);
            continue;
        }
        match Conversion::new(kind.subject(), source, target).run_value(mutant) {
            Ok(converted) => assert!(!converted.report.source_problems().is_empty(), "{mutant}"),
            Err(error) => assert!(
                !error.source_problems().is_empty()
                    && (error.kind() == ErrorKind::Unrepresentable
                        || error.pointer().ends_with("_version")),
                "{error}\n{mutant}"
            ),
        }
    }
}
