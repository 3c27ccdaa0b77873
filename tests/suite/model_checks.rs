//! Holds a valid payload's typed form to its untyped one.

use adcp::{
    Conversion, Direction, DowngradeFrom, Error, Message, OnLoss, Release, Report, UpgradeFrom,
};
use adcp_runtime::__private::model::{Codec, View};
use jsonschema::ValidationError;
use serde_json::Value;

use crate::support::draw::UNKNOWN;
use crate::support::oracle::{self, Kind};

type Boxed = Box<dyn Codec>;

struct Typed {
    message: (Release, &'static str, Direction),
    parse: fn(&str) -> Result<Boxed, Error>,
}

struct TypedConversion {
    message: (Release, &'static str, Direction),
    target: Release,
    run: fn(&str) -> Result<(Boxed, Report), Error>,
}

include!(concat!(env!("OUT_DIR"), "/messages.rs"));

// The releases are arguments, because a thousand uses of `Message::RELEASE` take a minute to compile.
const fn typed<T: Message>(release: Release) -> Typed {
    Typed {
        message: (release, T::TOOL, T::DIRECTION),
        parse: |json| Ok(Box::new(T::from_json(json)?)),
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

/// It round-trips, on the right arms, and converts as it does untyped.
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
