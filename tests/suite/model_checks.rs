//! Holds a valid payload's typed form to its untyped one.

use std::hash::{DefaultHasher, Hash, Hasher};

use adcp::{
    Conversion, Direction, DowngradeFrom, Error, Json, Message, Model, OnLoss, Release, Report,
    UpgradeFrom,
};
use adcp_runtime::__private::model::{Codec, View, equal};
use jsonschema::ValidationError;
use serde_json::Value;

use crate::properties::backwards;
use crate::support::draw::UNKNOWN;
use crate::support::oracle::{self, Kind};

type Boxed = Box<dyn Codec>;

struct Typed {
    message: (Release, &'static str, Direction),
    parse: fn(&str) -> Result<Boxed, Error>,
    cast: fn(&Json) -> Result<Boxed, Error>,
    /// Parses, and gives the model's hash and its cast to `Json`.
    digest: fn(&str) -> Result<(u64, Json), Error>,
}

struct TypedConversion {
    message: (Release, &'static str, Direction),
    target: Release,
    run: fn(&str) -> Result<(Boxed, Report), Error>,
}

include!(concat!(env!("OUT_DIR"), "/messages.rs"));

// The releases are arguments, because a thousand uses of `Message::RELEASE` take a minute to compile.
const fn typed<T: Message + Eq + Hash>(release: Release) -> Typed {
    Typed {
        message: (release, T::TOOL, T::DIRECTION),
        parse: |json| Ok(Box::new(T::from_json(json)?)),
        cast: |json| Ok(Box::new(json.cast::<T>()?)),
        digest: |json| {
            let (model, mut hasher) = (T::from_json(json)?, DefaultHasher::new());
            model.hash(&mut hasher);
            Ok((hasher.finish(), model.cast()?))
        },
    }
}

const fn up<S: Message, T: UpgradeFrom<S>>(source: Release, target: Release) -> TypedConversion {
    TypedConversion {
        message: (source, S::TOOL, S::DIRECTION),
        target,
        run: |json| {
            adcp::upgrade_with::<T, S>(&S::from_json(json)?, dropping)
                .map(|done| (Box::new(done.value) as Boxed, done.report))
        },
    }
}

const fn down<S: Message, T: DowngradeFrom<S>>(
    source: Release,
    target: Release,
) -> TypedConversion {
    TypedConversion {
        message: (source, S::TOOL, S::DIRECTION),
        target,
        run: |json| {
            adcp::downgrade_with::<T, S>(&S::from_json(json)?, dropping)
                .map(|done| (Box::new(done.value) as Boxed, done.report))
        },
    }
}

fn dropping(conversion: Conversion) -> Conversion {
    conversion.on_loss(OnLoss::Drop)
}

/// What the oracle must say of each arm that a model chose.
#[derive(Clone, Copy, PartialEq)]
pub enum Arms {
    Valid,
    /// A random payload can hold two arms' members, with only a condition or an inner constraint to rule it
    /// out. Models carry no constraints.
    Fitting,
}

/// It round-trips, on the right arms, and hashes, casts and converts as its JSON says.
pub fn check(release: Release, kind: Kind, payload: &Value, arms: Arms) {
    let Kind::Message(tool, direction) = kind else {
        return;
    };
    let (json, context) = (payload.to_string(), || {
        format!("{release} {kind:?}\n{payload}")
    });
    let find = |direction| {
        TYPES
            .iter()
            .find(|typed| typed.message == (release, tool, direction))
    };
    let typed = find(direction).or(find(Direction::Response)).unwrap();
    // A payload that is valid only as the async variant that its status names has that type.
    let typed = if is_valid_as(release, kind, payload) {
        typed
    } else {
        find(payload["status"].as_str().unwrap().parse().unwrap()).unwrap()
    };

    let model = (typed.parse)(&json).unwrap_or_else(|error| panic!("{error}\n{}", context()));
    assert_eq!(to_value(&*model), *payload, "{}", context());
    check_arms(release, model.view(), payload, arms);
    check_hash(typed, &*model, payload);
    check_casts(typed, &json);

    for conversion in CONVERSIONS
        .iter()
        .filter(|conversion| conversion.message == typed.message)
    {
        let subject = adcp::Subject::message(tool, typed.message.2);
        match (
            dropping(Conversion::new(subject, release, conversion.target)).run_value(payload),
            (conversion.run)(&json),
        ) {
            (Ok(untyped), Ok((value, report))) => {
                assert_eq!(to_value(&*value), untyped.value, "{}", context());
                assert_eq!(lines(&report), lines(&untyped.report), "{}", context());
            }
            // With several faults, the order of members decides which is met first.
            (Err(untyped), Err(typed)) => assert_eq!(typed.kind(), untyped.kind(), "{}", context()),
            (untyped, typed) => panic!(
                "to {}: typed {:?}, untyped {untyped:?}\n{}",
                conversion.target,
                typed.err(),
                context()
            ),
        }
    }
}

/// Another order of members and another spelling of numbers give an equal model, which hashes alike.
fn check_hash(typed: &Typed, model: &dyn Codec, payload: &Value) {
    let hash = |json: &str| (typed.digest)(json).map(|(hash, _)| hash);
    let original = hash(&payload.to_string()).unwrap();
    let respelt = backwards(payload, |scalar| match scalar.as_i64() {
        Some(whole) => format!("{whole}.0"),
        None => scalar.to_string(),
    });
    assert!(
        equal(model, &*(typed.parse)(&respelt).unwrap()),
        "{respelt}"
    );
    assert_eq!(hash(&respelt), Ok(original), "{respelt}");

    // A constant hash would pass that.
    let mut other = payload.clone();
    other["one more member"] = Value::Null;
    assert_ne!(hash(&other.to_string()), Ok(original), "{other}");
}

/// A cast gives what parsing gives, value or error, for the payload's own type and for a stranger.
fn check_casts(typed: &Typed, json: &str) {
    let (hash, open) = (typed.digest)(json).unwrap();
    assert_eq!(Json::from_json(json).as_ref(), Ok(&open), "{json}");
    let written = open.to_json().unwrap();
    for target in [typed, &TYPES[hash as usize % TYPES.len()]] {
        let [cast, parsed] = [(target.cast)(&open), (target.parse)(&written)];
        match (cast, parsed) {
            (Ok(cast), Ok(parsed)) => assert!(equal(&*cast, &*parsed), "{written}"),
            (cast, parsed) => assert_eq!(cast.err(), parsed.err(), "{written}"),
        }
    }
}

/// Reads a payload as a tool's response, and writes it back.
pub fn through_response(release: Release, tool: &str, payload: &Value) -> Result<Value, Error> {
    let message = (release, tool, Direction::Response);
    let typed = TYPES.iter().find(|typed| typed.message == message).unwrap();
    Ok(to_value(&*(typed.parse)(&payload.to_string())?))
}

fn is_valid_as(release: Release, kind: Kind, payload: &Value) -> bool {
    oracle::validator(release, kind.path(release).unwrap()).is_valid(payload)
}

fn to_value(model: &dyn Codec) -> Value {
    adcp_runtime::__private::model::serialize(model, serde_json::value::Serializer).unwrap()
}

fn lines(report: &Report) -> Vec<String> {
    let rewrites = report
        .rewrites()
        .iter()
        .map(|rewrite| format!("{} {}", rewrite.pointer, rewrite.rule));
    let mut lines: Vec<_> = report
        .losses()
        .iter()
        .map(ToString::to_string)
        .chain(rewrites)
        .collect();
    lines.sort();
    lines
}

/// A round trip cannot show a wrong arm, because `extra` absorbs its members.
fn check_arms(release: Release, model: View, value: &Value, arms: Arms) {
    match model {
        View::Arm(arm, inner) => {
            let path = arm
                .schema
                .replace('^', "%5E")
                .replace('[', "%5B")
                .replace(']', "%5D");
            if value.is_object() {
                let validator = oracle::validator(release, &path);
                let fault = validator
                    .iter_errors(value)
                    .find(|error| arms == Arms::Valid || is_on_the_surface(error));
                if let Some(fault) = fault {
                    panic!(
                        "{release}: read as {path}, but at `{}`: {fault}\n{value}",
                        fault.instance_path()
                    );
                }
                // Inside a fault that is tolerated, no arm need be right.
                if !validator.is_valid(value) {
                    return;
                }
            }
            check_arms(release, inner.view(), value, arms);
        }
        View::Wrapped(_, inner) => check_arms(release, inner.view(), value, arms),
        View::List(list) => list
            .items()
            .enumerate()
            .for_each(|(index, item)| check_arms(release, item, &value[index], arms)),
        View::Object(object) => (object.members().0.into_iter())
            .for_each(|(key, member)| check_arms(release, member, &value[key], arms)),
        _ => {}
    }
}

/// An unconditional fault in which members the object has, or in the type or constant of one.
fn is_on_the_surface(error: &ValidationError) -> bool {
    use jsonschema::error::ValidationErrorKind::{
        AdditionalProperties, AnyOf, Constant, OneOfNotValid, Type,
    };
    let keywords = error.schema_path().as_str();
    match error.instance_path().as_str().matches('/').count() {
        _ if keywords.contains("/then/") || keywords.contains("/else/") => false,
        0 => match error.kind() {
            AnyOf { context } | OneOfNotValid { context } => context
                .iter()
                .all(|faults| faults.iter().any(is_on_the_surface)),
            // A model reads a member that no arm knows as one from a later patch.
            AdditionalProperties { unexpected } => unexpected.iter().any(|name| name != UNKNOWN),
            _ => true,
        },
        1 => matches!(error.kind(), Constant { .. } | Type { .. }),
        _ => false,
    }
}
