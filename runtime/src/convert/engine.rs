//! Takes a message through a chain of hops, then holds it to the policy and the target's schema.

use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;

use super::Conversion;
use super::ledger::{Ledger, Stakes};
use super::options::Options;
use crate::error::{Error, ErrorKind};
use crate::json::{Document, TooLarge, ValueId};
use crate::release::{Leg, Release};
use crate::report::Report;
use crate::rules::{self, StoredOverlays};
use crate::subject::{Direction, Topic};
use crate::tables::{NodeId, Root, Tables};

const MAX_SOURCE_PROBLEMS: usize = 100;

/// The state of one conversion.
pub(crate) struct Engine<'a> {
    pub tables: &'static Tables,
    pub document: Document<'a>,
    pub options: &'a Options<'a>,
    pub request: Option<Document<'a>>,
    pub stored_overlay: Option<Rc<StoredOverlays<'a>>>,
    pub(super) ledger: Ledger,
    /// The release of the caller's input.
    pub origin: Release,
    pub leg: Leg,
    /// What is being converted: the caller's subject, or a task result inside it.
    pub topic: Topic,
    pub is_embedded: bool,
    /// For each reduced account key, the part that was taken from it.
    pub claimed_accounts: HashMap<String, String>,
    /// The last object whose `product_id` a format rule looked for, with what it found.
    pub last_product_id: Cell<Option<(ValueId, Option<ValueId>)>>,
}

pub(crate) type Flow<T = ()> = Result<T, Box<Stop>>;

/// Why a value cannot be converted.
pub(crate) struct Stop {
    severity: Severity,
    value: ValueId,
    missing_member: Option<&'static str>,
    reason: String,
}

#[derive(PartialEq, Eq)]
enum Severity {
    /// A response may go without the nearest optional member or item.
    Refused,
    Failed(ErrorKind),
}

impl Stop {
    /// The value has no form in the target. That fails a request; a response may omit it.
    pub fn refused<T>(value: ValueId, reason: impl Into<String>) -> Flow<T> {
        Err(Self::new(Severity::Refused, value, None, reason.into()))
    }

    /// The whole conversion fails.
    pub fn failed<T>(value: ValueId, reason: impl Into<String>) -> Flow<T> {
        Err(Self::new(
            Severity::Failed(ErrorKind::Unrepresentable),
            value,
            None,
            reason.into(),
        ))
    }

    /// The whole conversion fails for want of a member.
    pub fn missing<T>(object: ValueId, member: &'static str, reason: impl Into<String>) -> Flow<T> {
        Err(Self::new(
            Severity::Failed(ErrorKind::Unrepresentable),
            object,
            Some(member),
            reason.into(),
        ))
    }

    pub fn invalid_input<T>(value: ValueId, reason: impl Into<String>) -> Flow<T> {
        Err(Self::new(
            Severity::Failed(ErrorKind::InvalidInput),
            value,
            None,
            reason.into(),
        ))
    }

    pub(super) fn refused_without(
        object: ValueId,
        member: Option<&'static str>,
        reason: String,
    ) -> Box<Self> {
        Self::new(Severity::Refused, object, member, reason)
    }

    /// Rules out omitting anything around the value.
    pub fn into_failure(mut self: Box<Self>) -> Box<Self> {
        if self.allows_omission() {
            self.severity = Severity::Failed(ErrorKind::Unrepresentable);
        }
        self
    }

    pub(super) fn allows_omission(&self) -> bool {
        self.severity == Severity::Refused
    }

    pub(super) fn is_about_input(&self) -> bool {
        self.severity == Severity::Failed(ErrorKind::InvalidInput)
    }

    /// Of two stops in one value, the one that counts. Omitting the value takes a failure with it.
    pub(super) fn or_earlier(self: Box<Self>, earlier: Option<Box<Self>>) -> Box<Self> {
        earlier
            .filter(|earlier| earlier.allows_omission() || !self.allows_omission())
            .unwrap_or(self)
    }

    #[cold]
    fn new(
        severity: Severity,
        value: ValueId,
        missing_member: Option<&'static str>,
        reason: String,
    ) -> Box<Self> {
        Box::new(Self {
            severity,
            value,
            missing_member,
            reason,
        })
    }

    fn into_error(self, document: &Document) -> Error {
        let pointer = match self.missing_member {
            Some(member) => document.member_pointer(self.value, member),
            None => document.pointer(self.value),
        };
        let kind = if let Severity::Failed(kind) = self.severity {
            kind
        } else {
            ErrorKind::Unrepresentable
        };
        Error::new(kind, pointer, self.reason)
    }
}

impl From<TooLarge> for Box<Stop> {
    fn from(_: TooLarge) -> Self {
        let reason = "converting the message would add more than the limit of 256 MiB to it or to its report";
        Stop::new(
            Severity::Failed(ErrorKind::InvalidInput),
            ValueId::ROOT,
            None,
            reason.to_owned(),
        )
    }
}

impl<'a> Engine<'a> {
    pub(super) fn run(
        conversion: &'a Conversion<'a>,
        parse: impl FnOnce(&'static Tables) -> Result<Document<'a>, Error>,
    ) -> Result<(Document<'a>, Report), Error> {
        let &Conversion {
            subject,
            source,
            target,
            ref options,
        } = conversion;
        let tables = source.tables;
        let legs = source.legs_to(target)?;
        let topic = conversion.resolve()?;

        let document = parse(tables)?;
        let parse_option = |json: Option<&'a [u8]>, option| {
            json.map(|json| {
                Document::parse_object(tables, json).map_err(|error| error.in_option(option))
            })
            .transpose()
        };
        let topic = topic.refined(subject, source, &document);
        let source_problems =
            document.problems(ValueId::ROOT, topic.node(source)?, MAX_SOURCE_PROBLEMS);

        let mut engine = Self {
            tables,
            document,
            options,
            request: parse_option(options.request, "the request")?,
            stored_overlay: parse_option(options.stored_overlay, "the stored overlay")?
                .map(StoredOverlays::new)
                .map(Rc::new),
            ledger: Ledger::new(Stakes::of(topic, legs.clone())),
            origin: source,
            leg: Leg { source, target },
            topic,
            is_embedded: false,
            claimed_accounts: HashMap::new(),
            last_product_id: Cell::new(None),
        };
        if let Err(error) = engine.travel(legs, source_problems.is_empty()) {
            return Err(error.with_losses(engine.ledger.losses));
        }
        let Ledger {
            losses, rewrites, ..
        } = engine.ledger;
        let (subject, versions) = (tables.text(topic.name()), [source.name(), target.name()]);
        Ok((
            engine.document,
            Report {
                subject,
                versions,
                losses,
                rewrites,
                source_problems,
            },
        ))
    }

    fn travel(&mut self, legs: impl Iterator<Item = Leg>, is_valid: bool) -> Result<(), Error> {
        for leg in legs {
            self.leg = leg;
            self.convert_topic(ValueId::ROOT, is_valid)
                .map_err(|stop| stop.into_error(&self.document))?;
            self.confirm_drops();
        }
        self.ledger.enforce(self.options)?;
        if is_valid {
            let node = self.topic.node(self.leg.target)?;
            self.check_target(ValueId::ROOT, node)
                .map_err(|stop| stop.into_error(&self.document))?;
        }
        Ok(())
    }

    /// Takes `value`, which is a whole `self.topic`, across the current hop.
    pub(crate) fn convert_topic(&mut self, value: ValueId, is_valid: bool) -> Flow {
        let (leg, topic) = (self.leg, self.topic);
        let (root, next_topic) = topic
            .across(leg)
            .or_else(|error| Stop::failed(value, error.reason()))?;
        // E5: without a schema on both sides, a variant travels as an arm of the main response.
        if is_valid
            && topic
                .own_path(leg.source)
                .is_some_and(|path| path != root.source)
            && let Some(main) = leg.source.schema(root.source)
            && !self.document.is_valid(value, main)
        {
            let reason = format!("{} has no such async response for this tool", leg.target);
            return Stop::missing(value, "status", reason);
        }
        if topic.direction().is_some() {
            rules::stamp_version(self, value)?;
        }
        if let Some(pair) = root.pair {
            self.project(value, self.tables.pair(pair), true, is_valid)?;
        }
        self.topic = next_topic;
        Ok(())
    }

    /// P6: a refusal that no drop caused fails the conversion.
    pub(crate) fn check_target(&self, value: ValueId, node: NodeId) -> Flow {
        if !self.options.require_valid_target || self.document.is_valid(value, node) {
            return Ok(());
        }
        let stop = match self.document.faults(value, node, 1).first() {
            Some(fault) => self.refusal(fault, ""),
            None => Stop::refused_without(value, None, format!("{} refuses it", self.leg.target)),
        };
        Err(stop.into_failure())
    }

    pub(crate) fn is_request(&self) -> bool {
        self.topic.direction() == Some(Direction::Request)
    }
}

impl Topic {
    /// Where this topic's conversion starts on a hop, and what the topic is on the other side.
    pub(crate) fn across(self, leg: Leg) -> Result<(&'static Root, Self), Error> {
        let found = match self {
            Self::Document(path) => leg
                .roots(path)
                .next()
                .map(|root| (root, Self::Document(root.target))),
            Self::Message(..) => [self, self.main()].into_iter().find_map(|topic| {
                let (source, target) = (topic.own_path(leg.source)?, topic.own_path(leg.target)?);
                leg.roots(source)
                    .find(|root| root.target == target)
                    .map(|root| (root, self))
            }),
        };
        found.ok_or_else(|| self.absent_from(leg.target))
    }
}
