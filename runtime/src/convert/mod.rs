//! The one conversion engine, and the builder that reaches it.

mod engine;
mod ledger;
mod options;
mod project;
mod qualifiers;
mod repair;
mod stakes;
mod stop;
mod tolerance;
mod variants;

use std::fmt;

use serde_json::Value;
use tracing::level_filters::LevelFilter;

pub(crate) use self::engine::Engine;
pub use self::options::{AccountKeys, FormatOwner, FormatQuery, OnLoss};
use self::options::{Options, Request};
pub(crate) use self::stakes::Stakes;
pub(crate) use self::stop::{Flow, Stop};
use crate::error::{Error, ErrorKind};
use crate::json::{Document, ValueId};
use crate::model::{self, Model};
use crate::release::Release;
use crate::report::{Converted, Report, log_loss};
use crate::subject::{Subject, Topic};
use crate::tables::Tables;

/// A conversion of one kind of message between two releases, with its options.
///
/// For a payload that is valid in its own release, the result is valid in the target or the call
/// fails. Nothing is invented, and nothing changes without a line in the [`Report`]. What a reader of
/// the target understands from it is true of the input, or the report says where not. A payload that
/// is invalid is converted as far as it goes, and the report says where it was invalid.
///
/// A conversion can be run any number of times, from any thread.
#[derive(Clone)]
#[must_use]
pub struct Conversion<'a> {
    subject: Subject<'a>,
    source: Release,
    target: Release,
    options: Options<'a>,
}

impl<'a> Conversion<'a> {
    /// Converts `subject` from the release `source` to the release `target`. When they are the
    /// same, the payload is only validated.
    pub fn new(subject: Subject<'a>, source: Release, target: Release) -> Self {
        Self {
            subject,
            source,
            target,
            options: Options::default(),
        }
    }

    /// Sets which losses fail the conversion. The default is [`OnLoss::Safe`].
    pub fn on_loss(mut self, policy: OnLoss) -> Self {
        self.options.on_loss = policy;
        self
    }

    /// Sets whether a request's account keys may be reduced. The default is [`AccountKeys::Share`].
    pub fn account_keys(mut self, policy: AccountKeys) -> Self {
        self.options.account_keys = policy;
        self
    }

    /// Gives the request that a response answers, as JSON. A 3.0 catalogue is marked as public only
    /// when its request is known to have named no account, and some governance answers need it too.
    pub fn request(mut self, json: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        self.options.request = Some(Request::Json(json.as_ref()));
        self
    }

    /// Gives the targeting that the seller has stored, as JSON, so that a 3.2 `targeting_overlay`
    /// patch can become the whole overlay that older releases expect.
    ///
    /// It is an object with each package's overlay under its `package_id`. For a request that
    /// patches one package, it may instead be that overlay itself, unless the overlay is empty.
    pub fn stored_overlay(mut self, json: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        self.options.stored_overlay = Some(json.as_ref());
        self
    }

    /// Gives the `operation_id` for a 3.0 task webhook that has none. Later releases require it.
    pub fn operation_id(mut self, id: &'a str) -> Self {
        self.options.operation_id = Some(id);
        self
    }

    /// Gives a function that names the 3.0 format ids of a canonical format, for when the message
    /// itself does not. It returns `{"agent_url", "id"}` objects, or none when it knows no route.
    pub fn format_resolver(
        mut self,
        resolver: &'a (dyn Fn(&FormatQuery) -> Vec<Value> + Sync),
    ) -> Self {
        self.options.format_resolver = Some(resolver);
        self
    }

    /// Sets whether the result is checked against the target release, as it is by default.
    ///
    /// Turn it off only to reconstruct evidence, never for a message that will be sent.
    pub fn require_valid_target(mut self, is_required: bool) -> Self {
        self.options.require_valid_target = is_required;
        self
    }

    /// Sets the level at which each loss is logged, under the `tracing` target `adcp::conversion`.
    /// The default is `WARN`; `LevelFilter::OFF` logs nothing.
    pub fn loss_log_level(mut self, level: impl Into<LevelFilter>) -> Self {
        self.options.loss_log_level = level.into();
        self
    }

    /// Checks, without a payload, that hops join the two releases and that each has the subject.
    ///
    /// # Errors
    ///
    /// The [`Unsupported`](ErrorKind::Unsupported) error that every run would give.
    pub fn check_supported(&self) -> Result<(), Error> {
        self.resolve()
            .map(drop)
            .map_err(|error| self.refusal(error))
    }

    /// Converts UTF-8 JSON to compact JSON. Members keep their order, and numbers their digits.
    ///
    /// # Errors
    ///
    /// See [`ErrorKind`].
    pub fn run(&self, json: impl AsRef<[u8]>) -> Result<Converted<String>, Error> {
        let (document, report) = self.convert_json(json.as_ref())?;
        Ok(Converted {
            value: document.to_json(ValueId::ROOT),
            report,
        })
    }

    /// As [`Self::run`], for a payload that is already parsed.
    ///
    /// # Errors
    ///
    /// See [`ErrorKind`].
    pub fn run_value(&self, payload: &Value) -> Result<Converted<Value>, Error> {
        let json = serde_json::to_vec(payload).map_err(|error| {
            self.refusal(Error::invalid_input(String::new(), error.to_string()))
        })?;
        let (document, report) = self.convert_json(&json)?;
        let value = document.to_value(ValueId::ROOT).map_err(|number| {
            self.refusal(Error::invalid_input(
                document.pointer(number),
                "the number does not fit in a `serde_json::Value`",
            ))
        })?;
        Ok(Converted { value, report })
    }

    /// Reads the target's model straight from the engine's document.
    pub(crate) fn run_model<T: Model>(&self, message: &impl Model) -> Result<Converted<T>, Error> {
        let (document, report) = self.convert(|tables| model::to_tape(tables, message, 1))?;
        match model::read(&document, ValueId::ROOT) {
            Ok(value) => Ok(Converted { value, report }),
            // Only an invalid source, or a check that was turned off, gets this far.
            Err(error) => {
                let reason = format!(
                    "the {} type cannot hold this: it {}",
                    self.target,
                    error.reason()
                );
                let error = Error::new(
                    ErrorKind::Unrepresentable,
                    error.pointer().to_owned(),
                    reason,
                );
                Err(self.refusal(error.with_findings(report.losses, report.source_problems)))
            }
        }
    }

    pub(crate) fn with_parsed_request(mut self, request: &'a Document<'a>) -> Self {
        self.options.request = Some(Request::Parsed(request));
        self
    }

    fn convert_json<'j>(&'j self, json: &'j [u8]) -> Result<(Document<'j>, Report), Error> {
        self.convert(|tables| Document::parse_object(tables, json))
    }

    /// A subject that cannot be converted is refused before anything is parsed.
    pub(crate) fn convert<'j>(
        &'j self,
        parse: impl FnOnce(&'static Tables) -> Result<Document<'j>, Error>,
    ) -> Result<(Document<'j>, Report), Error> {
        let (document, report) = Engine::run(self, parse).map_err(|error| self.refusal(error))?;
        if let Some(level) = self.options.loss_log_level.into_level() {
            for loss in report.losses() {
                log_loss(loss, report.subject, level);
            }
        }
        Ok((document, report))
    }

    fn resolve(&self) -> Result<Topic, Error> {
        let mut legs = self.source.legs_to(self.target)?;
        let topic = self.subject.resolve(self.source)?;
        legs.try_fold(topic, |topic, leg| {
            topic.across(leg).map(|(_, topic)| topic)
        })?;
        Ok(topic)
    }

    fn refusal(&self, error: Error) -> Error {
        error.between(self.source.name(), self.target.name())
    }
}

/// The options that only `adcp-agent` sets.
pub trait AgentOptions<'a> {
    /// For a polled result that goes to a release without polling. The payload converts as it would
    /// inside a task with this status.
    fn for_result_of(self, task_status: &'a str) -> Self;

    /// A peer that has acted, and echoes a prerelease or a later minor, is read in the release that
    /// was agreed with it.
    fn negotiated(self) -> Self;

    /// What a later release could allow, and a null for an absent member, become warnings. With
    /// `omits_items`, any other fault in a list costs only its item.
    fn tolerant(self, omits_items: bool) -> Self;
}

impl<'a> AgentOptions<'a> for Conversion<'a> {
    fn for_result_of(mut self, task_status: &'a str) -> Self {
        self.options.task_status = Some(task_status);
        self
    }

    fn negotiated(mut self) -> Self {
        self.options.is_negotiated = true;
        self
    }

    fn tolerant(mut self, omits_items: bool) -> Self {
        (self.options.is_tolerant, self.options.omits_items) = (true, omits_items);
        self
    }
}

/// It leaves out the request and the stored overlay, which are payloads.
impl fmt::Debug for Conversion<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Conversion")
            .field("subject", &self.subject)
            .field("source", &self.source)
            .field("target", &self.target)
            .field("on_loss", &self.options.on_loss)
            .field("account_keys", &self.options.account_keys)
            .finish_non_exhaustive()
    }
}
