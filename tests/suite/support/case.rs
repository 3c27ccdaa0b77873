//! Runs one example through a conversion. The oracle must accept the example, and every outcome is
//! held to the promises, so a test states only what is particular to it.

use adcp::{Conversion, Converted, Direction, Error, ErrorKind, OnLoss, Release, Report};
use serde_json::Value;

use super::oracle::Kind;
use super::promises;

type Setting = Box<dyn Fn(Conversion<'static>) -> Conversion<'static>>;

#[must_use]
pub struct Case {
    kind: Kind<'static>,
    source: Release,
    payload: Value,
    is_valid: bool,
    /// Whether the options bring values of their own, which the promises would take for invented.
    has_outside_values: bool,
    settings: Vec<Setting>,
}

#[must_use]
pub struct Outcome(Result<Converted<Value>, Error>);

pub fn request(tool: &'static str, source: Release, payload: Value) -> Case {
    message(tool, Direction::Request, source, payload)
}

pub fn response(tool: &'static str, source: Release, payload: Value) -> Case {
    message(tool, Direction::Response, source, payload)
}

pub fn message(tool: &'static str, direction: Direction, source: Release, payload: Value) -> Case {
    of(Kind::Message(tool, direction), source, payload)
}

pub fn document(path: &'static str, source: Release, payload: Value) -> Case {
    of(Kind::Document(path), source, payload)
}

pub fn of(kind: Kind<'static>, source: Release, payload: Value) -> Case {
    Case {
        kind,
        source,
        payload,
        is_valid: true,
        has_outside_values: false,
        settings: Vec::new(),
    }
}

impl Case {
    pub fn invalid(self) -> Self {
        Self {
            is_valid: false,
            ..self
        }
    }

    pub fn with(
        mut self,
        setting: impl Fn(Conversion<'static>) -> Conversion<'static> + 'static,
    ) -> Self {
        self.settings.push(Box::new(setting));
        self
    }

    pub fn given(
        self,
        setting: impl Fn(Conversion<'static>) -> Conversion<'static> + 'static,
    ) -> Self {
        Self {
            has_outside_values: true,
            ..self.with(setting)
        }
    }

    pub fn dropping(self) -> Self {
        self.with(|conversion| conversion.on_loss(OnLoss::Drop))
    }

    #[track_caller]
    pub fn to(&self, target: Release) -> Outcome {
        let refusal = self.kind.refusal(self.source, &self.payload);
        assert_eq!(
            refusal.is_none(),
            self.is_valid,
            "the example's validity is not as stated: {refusal:?}"
        );
        let conversion = Conversion::new(self.kind.subject(), self.source, target);
        let outcome = self
            .settings
            .iter()
            .fold(conversion, |conversion, setting| setting(conversion))
            .run_value(&self.payload);
        match &outcome {
            Ok(converted) if !self.is_valid => {
                assert!(!converted.report.source_problems().is_empty())
            }
            Ok(converted) if self.has_outside_values => {
                assert_eq!(self.kind.refusal(target, &converted.value), None)
            }
            _ if self.is_valid && !self.has_outside_values => {
                promises::check(self.kind, &self.payload, target, &outcome).unwrap()
            }
            _ => {}
        }
        Outcome(outcome)
    }
}

impl Outcome {
    #[track_caller]
    pub fn converted(&self) -> &Converted<Value> {
        self.0.as_ref().unwrap()
    }

    #[track_caller]
    pub fn report(&self) -> &Report {
        &self.converted().report
    }

    #[track_caller]
    pub fn error(&self) -> &Error {
        self.0.as_ref().unwrap_err()
    }

    #[track_caller]
    pub fn has(&self, pointer: &str, expected: Value) -> &Self {
        assert_eq!(
            self.converted().value.pointer(pointer),
            Some(&expected),
            "at {pointer}"
        );
        self
    }

    #[track_caller]
    pub fn lacks(&self, pointer: &str) -> &Self {
        assert_eq!(
            self.converted().value.pointer(pointer),
            None,
            "at {pointer}"
        );
        self
    }

    /// Every loss, as its pointer and its reason, in any order.
    #[track_caller]
    pub fn loses(&self, expected: &[&str]) -> &Self {
        assert_same(
            self.report()
                .losses()
                .iter()
                .map(|loss| format!("{} {}", loss.pointer, loss.reason)),
            expected,
        );
        self
    }

    /// Every rewrite, as its pointer and its rule, in any order.
    #[track_caller]
    pub fn rewrites(&self, expected: &[&str]) -> &Self {
        assert_same(
            self.report()
                .rewrites()
                .iter()
                .map(|rewrite| format!("{} {}", rewrite.pointer, rewrite.rule)),
            expected,
        );
        self
    }

    #[track_caller]
    pub fn is_refused_at(&self, pointer: &str) {
        assert_eq!(
            (self.error().kind(), self.error().pointer()),
            (ErrorKind::Unrepresentable, pointer),
            "{}",
            self.error()
        );
    }
}

#[track_caller]
fn assert_same(actual: impl Iterator<Item = String>, expected: &[&str]) {
    let (mut actual, mut expected) = (actual.collect::<Vec<_>>(), expected.to_vec());
    actual.sort();
    expected.sort_unstable();
    assert_eq!(actual, expected);
}
