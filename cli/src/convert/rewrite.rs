//! Converts each payload of the input where it stands.

use adcp::{Error, Problem, Release, Report, V3_0};
use adcp_runtime::__private::{AgentOptions, Payload, ValueId};

use super::{Policy, with_context};
use crate::capture::versions::VERSION;
use crate::capture::{
    self, DELIVERY_TOOL, Edit, Failed, GET_CAPABILITIES, Kind, Message, Reader, Reading, stream,
};
use crate::output;

const MAX_WARNINGS: usize = 10;

pub struct Rewriter<'a> {
    pub reader: Reader,
    pub policy: Policy,
    pub target: Release,
    pub stored_overlay: Option<&'a str>,
    pub operation_id: Option<&'a str>,
    pub is_pretty: bool,
    /// One for each payload that was converted.
    pub reports: Vec<Report>,
    /// Whether there was a payload or an AdCP error.
    pub has_message: bool,
    /// What the last frame without one was.
    pub passed_over: Option<String>,
}

pub enum Stop {
    Library(Error),
    /// The input is unreadable, or does not settle what it is.
    Input(String),
    /// A peer would refuse the frame.
    Refused(String),
}

impl Rewriter<'_> {
    /// The whole output, with its last line feed.
    pub fn rewrite(&mut self, text: &str) -> Result<String, Stop> {
        let rewritten = if stream::is_stream(text.as_bytes()) {
            self.stream(text)?
        } else {
            self.json(text)? + "\n"
        };
        match (self.has_message, self.passed_over.take()) {
            (true, _) => Ok(rewritten),
            (false, Some(what)) => Err(Stop::Input(what)),
            (false, None) => Err(Stop::Input(capture::NO_EVENTS.to_owned())),
        }
    }

    fn stream(&mut self, text: &str) -> Result<String, Stop> {
        stream::check_has_no_stray_json(text).map_err(Stop::Input)?;
        let (mut rewritten, mut kept_from) = (String::new(), 0);
        for event in stream::events(text) {
            let data = self.json(&event.data).map_err(|stop| match stop {
                Stop::Input(cause) => {
                    Stop::Input(format!("the event at line {}: {cause}", event.line))
                }
                other => other,
            })?;
            if data != event.data.trim_ascii() {
                rewritten.push_str(&text[kept_from..event.range.start]);
                kept_from = event.range.end;
                rewritten.push_str(&stream::with_data(&text[event.range], &data));
            }
        }
        Ok(rewritten + &text[kept_from..])
    }

    fn json(&mut self, text: &str) -> Result<String, Stop> {
        let mut edits = Vec::new();
        for json in capture::split_batch(text) {
            match self.reader.read(json).map_err(Stop::Input)? {
                Reading::Message(message) => self.convert(message, &mut edits)?,
                Reading::Failed(failed) => {
                    self.relabel(failed, &mut edits).map_err(Stop::Library)?
                }
                Reading::Refused { what, finding } => {
                    return Err(Stop::Refused(format!(
                        "a peer would refuse this {what}: {finding}"
                    )));
                }
                Reading::UnknownTool(error) => return Err(Stop::Library(error)),
                Reading::Nothing(what) => self.passed_over = Some(capture::no_message(what)),
            }
        }
        let json = capture::apply(text, edits);
        Ok(match json.trim_ascii() {
            trimmed if self.is_pretty => output::indented(trimmed),
            trimmed if trimmed.len() < json.len() => trimmed.to_owned(),
            _ => json,
        })
    }

    fn convert<'t>(&mut self, message: Message<'t>, edits: &mut Vec<Edit<'t>>) -> Result<(), Stop> {
        let (source, target, is_call) = (message.release, self.target, message.is_request());
        output::advise(message.note.as_deref(), &message.warnings);
        let mut conversion = with_context(
            self.policy
                .conversion(message.named.subject(), source, target),
            message.request.as_deref().map(str::as_bytes),
            self.stored_overlay.map(str::as_bytes),
            self.operation_id,
        );
        if message.kind == Kind::Framed {
            conversion = conversion.negotiated();
        }
        let outcome = message.payload.convert(&conversion);
        warn_of(
            source,
            match &outcome {
                Ok(converted) => converted.report.source_problems(),
                Err(error) => error.source_problems(),
            },
        );
        let converted = outcome.map_err(Stop::Library)?;

        // The payload must be what the bare one converts to. Discovery names no release on purpose.
        let is_unlabelled = target != V3_0 && converted.value.root().get(VERSION).is_none();
        let is_discovery = message.named.name == GET_CAPABILITIES;
        if message.kind == Kind::Framed && is_call && is_unlabelled && !is_discovery {
            output::note(format_args!(
                "warning: the call has no adcp_version, so a seller may read it as another release; \
                 add \"adcp_version\":\"{target}\" to its arguments before you send it"
            ));
        }
        if message.has_history && source != target {
            output::note(format_args!(
                "note: the call in the task's `history` is not converted, so `validate` may need --release {target}"
            ));
        }
        if message.kind == Kind::Webhook && source != target {
            if message.named.name == DELIVERY_TOOL && target != V3_0 {
                output::note(format_args!(
                    "warning: this is only the report, which {target} posts as the `result` of a `media_buy_delivery` webhook"
                ));
            }
            output::note(
                "note: the webhook's signature does not cover the new body, which must be signed again",
            );
        }
        edits.extend(message.sites.edits(&converted.value.to_json()));
        self.reports.push(converted.report);
        self.has_message = true;
        Ok(())
    }

    /// A seller sends an error as it is to a buyer of any release, under that release's name.
    fn relabel<'t>(&mut self, failed: Failed<'t>, edits: &mut Vec<Edit<'t>>) -> Result<(), Error> {
        output::advise(
            Some("this is an error reply, and errors are not converted"),
            &Vec::from_iter(failed.sites.warning()),
        );
        self.has_message = true;
        if !failed.is_in_rpc_error {
            edits.extend(failed.sites.edits(&labelled(failed.payload, self.target)?));
        }
        Ok(())
    }
}

fn labelled(mut payload: Payload, release: Release) -> Result<String, Error> {
    if release == V3_0 {
        payload.remove_member(ValueId::ROOT, VERSION);
    } else {
        payload.set_text(ValueId::ROOT, VERSION, release.name())?;
    }
    Ok(payload.to_json())
}

fn warn_of(source: Release, problems: &[Problem]) {
    for problem in problems.iter().take(MAX_WARNINGS) {
        output::note(format_args!(
            "warning: the input is not valid {source}: {problem}"
        ));
    }
    if problems.len() > MAX_WARNINGS {
        output::note("warning: it has more problems; `adcp-rs validate` lists them all");
    }
}
