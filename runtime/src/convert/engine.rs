//! Takes a message through a chain of hops, then holds it to the policy and the target's schema.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use super::ledger::{Ledger, Postponed};
use super::options::{Options, Request};
use super::qualifiers::Memo;
use super::tolerance::Tolerance;
use super::{Conversion, Flow, Stakes, Stop, variants};
use crate::error::Error;
use crate::json::{Document, Kind, ValueId};
use crate::release::{Leg, Release};
use crate::report::Report;
use crate::rules::{self, StoredOverlays};
use crate::subject::{Direction, Topic};
use crate::tables::{NodeId, Root, Step, Tables};
use crate::validate::{Fault, MAX_FAULTS, Problem};

const MAX_SOURCE_PROBLEMS: usize = 100;

/// Its `adcp_version` is the one that was refused, and not its own.
const REFUSED_VERSION: &str = "error-details/version-unsupported.json";

/// The state of one conversion.
pub(crate) struct Engine<'a> {
    pub tables: &'static Tables,
    pub document: Document<'a>,
    pub options: &'a Options<'a>,
    pub request: Option<Cow<'a, Document<'a>>>,
    /// The request has a `payload`, as a governance check of an action does.
    pub request_has_payload: bool,
    pub stored_overlay: Option<Rc<StoredOverlays<'a>>>,
    pub(super) ledger: Ledger,
    /// The release of the caller's input.
    pub origin: Release,
    pub leg: Leg,
    /// What is being converted: the caller's subject, or a task result inside it.
    pub topic: Topic,
    pub is_embedded: bool,
    /// The status that a result gets if it has none: `completed`, unless its task says otherwise.
    pub task_state: &'static str,
    /// Members that this hop keeps, though its target does not declare them.
    pub(super) kept: BTreeSet<ValueId>,
    /// While a hop is still to come: the failures that stand unless it drops their values.
    pub(super) postponed: Option<Vec<Stop>>,
    /// Why a task's result did not cross this hop. It stands unless the result is dropped.
    unconverted_result: Option<Stop>,
    /// The task results that the caller's input had, each with its problems there.
    results: BTreeMap<ValueId, Vec<Problem>>,
    tolerance: Option<Tolerance>,
    pub(super) memo: Option<Box<Memo>>,
    /// For each reduced account key, the part that was taken from it.
    pub claimed_accounts: HashMap<String, String>,
    /// The last object whose `product_id` a format rule looked for, with what it found.
    pub last_product_id: Cell<Option<(ValueId, Option<ValueId>)>>,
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

        let mut document = parse(tables)?;
        document.prepare(tables, source.index < target.index);
        let parse_option = |json: Option<&'a [u8]>, option| {
            json.map(|json| {
                Document::parse_object(tables, json).map_err(|error| error.in_option(option))
            })
            .transpose()
        };
        let topic = topic.refined(subject, source, &document);
        let node = topic.node(source)?;

        let request = match options.request {
            None => None,
            Some(Request::Json(json)) => parse_option(Some(json), "the request")?.map(Cow::Owned),
            Some(Request::Parsed(request)) => Some(request.prepared(tables)),
        };
        let mut engine = Self {
            tables,
            document,
            options,
            request_has_payload: (request.as_ref())
                .is_some_and(|request| request.member(ValueId::ROOT, "payload").is_some()),
            request,
            stored_overlay: parse_option(options.stored_overlay, "the stored overlay")?
                .map(StoredOverlays::new)
                .map(Rc::new),
            ledger: Ledger::new(Stakes::of(topic, legs.clone())),
            origin: source,
            leg: Leg { source, target },
            topic,
            is_embedded: false,
            task_state: rules::COMPLETED,
            kept: BTreeSet::new(),
            postponed: None,
            unconverted_result: None,
            results: BTreeMap::new(),
            tolerance: (options.is_tolerant).then(|| Tolerance::new(options.omits_items)),
            memo: None,
            claimed_accounts: HashMap::new(),
            last_product_id: Cell::new(None),
        };
        if options.is_tolerant {
            rules::known_result(&engine, ValueId::ROOT)
                .map_err(|stop| stop.into_error(&engine.document))?;
            if let Some((result, node)) = rules::result_schema(&engine, ValueId::ROOT) {
                engine.faults(result, node, 0);
            }
        }
        let faults = engine.faults(ValueId::ROOT, node, MAX_SOURCE_PROBLEMS);
        let source_problems = engine.document.problems_of(&faults);
        if let Err(error) = engine.travel(legs, source_problems.is_empty()) {
            let mut problems = source_problems;
            if problems.is_empty() {
                problems.extend(engine.results.into_values().flatten());
            }
            return Err(error.with_findings(engine.ledger.losses, problems));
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
                warnings: engine.tolerance.unwrap_or_default().warnings,
            },
        ))
    }

    fn travel(&mut self, legs: impl Iterator<Item = Leg>, is_valid: bool) -> Result<(), Error> {
        if self.tables.text(self.topic.name()) != REFUSED_VERSION {
            rules::check_version(self, ValueId::ROOT)
                .map_err(|stop| stop.into_error(&self.document))?;
        }
        let (destination, mut failures) = (self.leg.target, Vec::new());
        for leg in legs {
            self.leg = leg;
            self.postponed = (leg.target != destination).then(Vec::new);
            let outcome = match self.options.task_status {
                None => self.convert_topic(ValueId::ROOT, is_valid),
                status => {
                    rules::convert_as_result(self, ValueId::ROOT, rules::unfinished_state(status))
                }
            };
            let postponed = self.postponed.take().into_iter().flatten();
            let postponed = postponed.chain(self.unconverted_result.take());
            failures.extend(postponed.map(|stop| Postponed {
                is_refusal: stop.allows_omission(),
                error: stop.into_error(&self.document),
            }));
            if let Err(stop) = outcome {
                let earlier = self.ledger.first_standing(failures);
                return Err(earlier.unwrap_or_else(|| stop.into_error(&self.document)));
            }
            self.confirm_drops();
            self.kept.clear();
            self.memo = None;
        }
        if let Some(failure) = self.ledger.first_standing(failures) {
            return Err(failure);
        }
        self.ledger.forget_outlived_misreadings();
        self.ledger.enforce(self.options)?;
        if is_valid && self.options.task_status.is_none() {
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
        // `async-variant`: one without a schema on both sides travels as an arm of the main
        // response.
        if is_valid
            && topic
                .own_path(leg.source)
                .is_some_and(|path| path != root.source)
            && let Some(main) = leg.source.schema(root.source)
            && !self.accepts(value, main)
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

    /// Takes an object across the current hop as the document at `path`, if both releases have one.
    pub(crate) fn convert_as(&mut self, value: ValueId, path: &str) -> Flow {
        let topic = Topic::Document(self.tables.name(path));
        let root = topic.across(self.leg).ok();
        match root.and_then(|(root, _)| root.pair) {
            Some(pair) if self.document.kind(value) == Kind::Object => {
                self.project(value, self.tables.pair(pair), true, false)
            }
            _ => Ok(()),
        }
    }

    /// The rules that this hop has for `value`, which is a whole `self.topic`.
    pub(crate) fn root_steps(&self, value: ValueId) -> &'static [Step] {
        let pair = self
            .topic
            .across(self.leg)
            .ok()
            .and_then(|(root, _)| root.pair);
        pair.and_then(|pair| variants::choose(&self.document, value, self.tables.pair(pair)))
            .map_or(&[], |variant| variant.steps.of(self.tables.steps))
    }

    /// Whether a task's result, which is a whole `self.topic`, was valid when it was first met.
    pub(crate) fn admit_result(&mut self, result: ValueId) -> bool {
        let Ok(node) = self.topic.node(self.leg.source) else {
            return false;
        };
        if let Some(problems) = self.results.get(&result) {
            return problems.is_empty();
        }
        let faults = self.faults(result, node, MAX_SOURCE_PROBLEMS);
        (self.results).insert(result, self.document.problems_of(&faults));
        faults.is_empty()
    }

    /// Up to `limit` faults that this conversion cannot read past. A tolerant one removes some.
    fn faults(&mut self, value: ValueId, node: NodeId, limit: usize) -> Vec<Fault> {
        if self.document.is_valid(value, node) {
            return Vec::new();
        }
        let Some(tolerance) = &mut self.tolerance else {
            return self.document.faults(value, node, limit);
        };
        let mut faults = tolerance.apply(&mut self.document, value, node);
        faults.truncate(limit);
        faults
    }

    fn accepts(&self, value: ValueId, node: NodeId) -> bool {
        let document = &self.document;
        let faults = || document.faults(value, node, MAX_FAULTS);
        document.is_valid(value, node)
            || (self.tolerance.is_some() && faults().iter().all(|it| document.is_novelty(it)))
    }

    /// Goes on past a task's result that does not convert, in case it is dropped.
    pub(crate) fn postpone(&mut self, stop: Box<Stop>) -> Flow {
        if stop.is_about_input() || self.unconverted_result.is_some() {
            return Err(stop);
        }
        self.unconverted_result = Some(*stop);
        Ok(())
    }

    pub(crate) fn is_last_hop(&self) -> bool {
        self.postponed.is_none()
    }

    /// Spares a member that the projection would drop.
    pub(crate) fn keep(&mut self, member: ValueId) {
        self.kept.insert(member);
    }

    /// `invalid-in-target`: a refusal that no drop caused fails the conversion.
    pub(crate) fn check_target(&mut self, value: ValueId, node: NodeId) -> Flow {
        if !self.options.require_valid_target || self.document.is_valid(value, node) {
            return Ok(());
        }
        let stop = match self.faults(value, node, 1).first() {
            Some(fault) => self.refusal(fault, ""),
            None if self.tolerance.is_some() => return Ok(()),
            None => Stop::refused_without(value, None, format!("{} refuses it", self.leg.target)),
        };
        Err(stop.into_failure())
    }

    pub(crate) fn is_request(&self) -> bool {
        self.topic.direction() == Some(Direction::Request)
    }
}

impl Topic {
    /// What the topic is after every hop from `source` to `target`. A document may have moved.
    pub(crate) fn carried(self, source: Release, target: Release) -> Result<Self, Error> {
        let mut legs = source.legs_to(target)?;
        legs.try_fold(self, |topic, leg| topic.across(leg).map(|(_, next)| next))
    }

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
