//! What every conversion of a valid payload must satisfy, checked without the engine's help.

use std::collections::{HashMap, HashSet};

use adcp::{Converted, Direction, Error, ErrorKind, LossReason, Release};
use serde_json::Value;

use super::draw::SECRET;
use super::mutate::places;
use super::oracle::Kind;
use super::{child, parent};

/// The only texts that a rule may write without finding them in its input, beside postal aliases.
const DERIVED: &[&str] = &[
    "completed",
    "failed",
    "submitted",
    "working",
    "input-required",
    "account",
    "public",
    "seller_inline",
    "targetable",
    "strict",
    "catalog",
    "agent",
    "auth-required",
    "rejected",
    "canceled",
    "unknown",
    "terminal",
    "correctable",
    "url",
    "tracker_pixel",
    "cost_per",
    "per_ad_spend",
    "requires_approval",
    "products",
    "tmp",
    "trusted-match",
    "click_through_rate",
    "completion_rate",
    "viewability",
    "brand_lift",
    "cost_efficiency",
    "quartile_data",
    "format_ids",
    "legacy",
    "update_budget",
    "update_dates",
    "update_packages",
    "sync_creatives",
];

/// The first promise that the outcome breaks.
pub fn check(
    kind: Kind,
    input: &Value,
    target: Release,
    outcome: &Result<Converted<Value>, Error>,
) -> Result<(), String> {
    let ensure = |holds: bool, promise: &str| {
        if holds {
            Ok(())
        } else {
            Err(promise.to_owned())
        }
    };
    let Converted {
        value: output,
        report,
        ..
    } = match outcome {
        Ok(converted) => converted,
        Err(error) => {
            ensure(
                error.kind() != ErrorKind::InvalidInput,
                "a valid payload was called invalid input",
            )?;
            ensure(
                !format!("{error:?}").contains(SECRET),
                "the error holds a value",
            )?;
            return ensure(
                input.pointer(parent(error.pointer())).is_some(),
                "the error points outside the input",
            );
        }
    };
    if let Some(refusal) = kind.refusal(target, output) {
        return Err(format!("the output is invalid: {refusal}"));
    }
    ensure(
        report.source_problems().is_empty(),
        "a valid payload was reported as invalid",
    )?;
    ensure(
        !format!("{report:?}").contains(SECRET),
        "the report holds a value",
    )?;
    for loss in report.losses() {
        ensure(
            input.pointer(&loss.pointer).is_some(),
            "a loss points outside the input",
        )?;
        let is_omission = loss.reason == LossReason::UnrepresentableInTarget;
        ensure(
            !(is_omission && matches!(kind, Kind::Message(_, Direction::Request))),
            "a request was repaired by omission",
        )?;
    }
    for rewrite in report.rewrites() {
        ensure(
            input.pointer(parent(&rewrite.pointer)).is_some(),
            "a rewrite points outside the input",
        )?;
    }
    let comparison = Comparison {
        losses: report
            .losses()
            .iter()
            .map(|loss| (loss.pointer.as_str(), loss.reason))
            .collect(),
        rewrites: report
            .rewrites()
            .iter()
            .map(|rewrite| rewrite.pointer.as_str())
            .collect(),
        known: places(input).into_iter().map(|(_, value)| value).collect(),
    };
    comparison.compare(input, output, "")
}

struct Comparison<'a> {
    losses: HashMap<&'a str, LossReason>,
    rewrites: HashSet<&'a str>,
    known: HashSet<&'a Value>,
}

impl Comparison<'_> {
    fn is_gone(&self, pointer: &str) -> bool {
        self.losses.get(pointer).is_some_and(|reason| {
            !matches!(
                reason,
                LossReason::MeaningChanged | LossReason::CoarsenedToBoolean
            )
        })
    }

    fn compare(&self, input: &Value, output: &Value, pointer: &str) -> Result<(), String> {
        match (input, output) {
            (_, Value::Bool(_))
                if self.losses.get(pointer) == Some(&LossReason::CoarsenedToBoolean) =>
            {
                Ok(())
            }
            // An item that is respelt as one that the list has goes.
            (Value::Array(before), _)
                if (0..before.len())
                    .any(|index| self.rewrites.contains(&*format!("{pointer}/{index}"))) =>
            {
                self.is_not_invented(output, pointer)
            }
            (Value::Array(before), Value::Array(after)) => {
                let items = before
                    .iter()
                    .enumerate()
                    .map(|(index, item)| (format!("{pointer}/{index}"), item));
                let kept: Vec<_> = items
                    .filter(|(pointer, _)| !self.is_gone(pointer))
                    .collect();
                if kept.len() != after.len() {
                    return Err(format!("the length of {pointer} changed silently"));
                }
                kept.iter()
                    .zip(after)
                    .try_for_each(|((pointer, before), after)| self.compare(before, after, pointer))
            }
            (Value::Object(before), Value::Object(after)) => {
                let has_moved_member = before
                    .keys()
                    .any(|key| self.rewrites.contains(&*child(pointer, key)));
                let is_message = pointer.is_empty() || pointer.ends_with("/result");
                before
                    .keys()
                    .chain(after.keys().filter(|key| !before.contains_key(*key)))
                    .try_for_each(|key| {
                        let member = child(pointer, key);
                        let is_rewritten = self.rewrites.contains(&*member);
                        match (before.get(key), after.get(key)) {
                            _ if is_message
                                && matches!(
                                    key.as_str(),
                                    "adcp_version" | "adcp_major_version"
                                ) =>
                            {
                                Ok(())
                            }
                            (_, None) if is_rewritten || self.is_gone(&member) => Ok(()),
                            (_, Some(new)) if is_rewritten => self.is_not_invented(new, &member),
                            (None, Some(new)) if has_moved_member => {
                                self.is_not_invented(new, &member)
                            }
                            (Some(old), Some(new)) if !self.is_gone(&member) => {
                                self.compare(old, new, &member)
                            }
                            _ => Err(format!("{member} does not match the report")),
                        }
                    })
            }
            _ if input == output => Ok(()),
            _ => Err(format!("{pointer} changed silently")),
        }
    }

    fn is_not_invented(&self, value: &Value, pointer: &str) -> Result<(), String> {
        let is_invented = |value: &Value| match value {
            Value::String(text) => {
                let system = text.get(2..).and_then(|rest| rest.strip_prefix('_'));
                let is_alias =
                    system.is_some_and(|system| self.known.contains(&Value::from(system)));
                let paths = [
                    &format!("payload.{text}"),
                    text.trim_start_matches("payload."),
                ];
                let is_rerooted = pointer.ends_with("/field")
                    && (paths.iter()).any(|path| self.known.contains(&Value::from(*path)));
                !(self.known.contains(value)
                    || DERIVED.contains(&text.as_str())
                    || is_alias
                    || is_rerooted)
            }
            Value::Number(number) if pointer.ends_with("/retry_after") => {
                let mut delays = self.known.iter().filter_map(|known| known.as_f64());
                !delays.any(|delay| Some(delay.ceil()) == number.as_f64())
            }
            Value::Number(_) => !self.known.contains(value),
            _ => false,
        };
        match places(value)
            .into_iter()
            .find(|(_, value)| is_invented(value))
        {
            Some((inside, _)) => Err(format!("{pointer}{inside} was invented")),
            None => Ok(()),
        }
    }
}
