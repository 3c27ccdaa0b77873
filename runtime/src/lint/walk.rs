//! Visits each member of a payload once, beside the schemas that apply to its object.

use std::cell::OnceCell;
use std::collections::HashMap;

use super::envelope::Envelope;
use super::finding::{Finding, Remark};
use super::place::{Origin, Place};
use crate::error::{Error, ErrorKind};
use crate::json::{Document, Kind, ValueId};
use crate::release::Release;
use crate::subject::Topic;
use crate::tables::{Annotation, NO_NAME, NodeId, Tables};
use crate::validate::{MAX_FAULTS, MAX_POINTER_BYTES, Outline, Outliner};
use crate::{rules, spelling};

/// These hold whatever their sender likes, and any object may have them.
const BAGS: [&str; 2] = ["context", "ext"];

/// A search compares a name with all that its object declares, so a payload gets only so many. The
/// same name in the same kind of object is searched for once.
const MAX_SEARCHES: usize = 200;

/// Shorter keys of a map, such as countries, differ by one letter all the time.
const MIN_MISSPELT_KEY: usize = 5;

pub(crate) fn findings(
    document: &Document,
    release: Release,
    topic: Topic,
) -> Result<Vec<Finding>, Error> {
    let mut walk = Walk {
        tables: release.tables,
        document,
        release,
        outliner: &Outliner::new(document),
        envelope: Envelope::new(release),
        is_in_result: false,
        searches: HashMap::new(),
        findings: Vec::new(),
        pointer_bytes: 0,
    };
    walk.visit(ValueId::ROOT, Origin::Root(topic, release))?;
    Ok(walk.findings)
}

struct Walk<'a> {
    tables: &'static Tables,
    document: &'a Document<'a>,
    release: Release,
    outliner: &'a Outliner<'a>,
    envelope: Envelope,
    is_in_result: bool,
    searches: HashMap<(&'a str, Vec<NodeId>), Option<&'static str>>,
    findings: Vec<Finding>,
    pointer_bytes: usize,
}

/// What holds for every member of one object.
struct Object<'p> {
    place: &'p Place<'p>,
    outline: &'p Outline,
    annotations: Vec<Annotation>,
    is_free: bool,
    is_map: bool,
    /// The declared members that it lacks.
    missing: OnceCell<Vec<&'static str>>,
}

impl<'a> Walk<'a> {
    fn visit(&mut self, value: ValueId, origin: Origin) -> Result<(), Error> {
        let document = self.document;
        if document.first_child(value).is_none() || self.is_full() {
            return Ok(());
        }
        let place = Place::new(value, origin, self.release);
        let outline = place.outline(self.outliner, self.release);
        if outline.is_empty() {
            return Ok(());
        }
        if document.kind(value) == Kind::Array {
            let mut items = document.children(value);
            return items.try_for_each(|item| self.visit(item, Origin::Child(&place)));
        }
        let annotations = outline.nodes().flat_map(|it| self.release.annotations(it));
        let annotations: Vec<_> = annotations.collect();
        let object = Object {
            place: &place,
            outline,
            is_free: !outline.lists_members(self.tables) || annotations.contains(&Annotation::Open),
            is_map: outline.has_entries(self.tables),
            annotations,
            missing: OnceCell::new(),
        };
        let mut members = document.children(value);
        members.try_for_each(|member| self.member(&object, member))
    }

    fn member(&mut self, object: &Object, member: ValueId) -> Result<(), Error> {
        if self.is_full() {
            return Ok(());
        }
        let (key, topic) = (self.document.key(member), object.place.topic());
        let is_envelope = (topic.and_then(Topic::direction))
            .is_some_and(|direction| self.envelope.members(direction).any(|name| name == key));
        let is_declared = self.outliner.allows(object.outline, member);
        if is_envelope && !is_declared {
            return self.visit(member, Origin::Envelope(object.place));
        }
        let remark = match key {
            _ if is_envelope => None,
            _ if is_declared => self.deprecation(object, member),
            _ if BAGS.contains(&key) => None,
            "$schema" if topic.is_some() => None,
            _ if object.is_free || object.is_map => self.misspelt_key(object, key),
            _ => Some(self.undeclared(object, member)),
        };
        if let Some(remark) = remark {
            let finding = remark.at(self.document.pointer(member), self.release);
            self.pointer_bytes += finding.pointer.len();
            self.findings.push(finding);
        }
        if key == "result" && object.annotations.contains(&Annotation::HoldsResult) {
            return self.result(object.place.value);
        }
        self.visit(member, Origin::Child(object.place))
    }

    /// A vendor's result is opaque, and so is one that is inside another.
    fn result(&mut self, task: ValueId) -> Result<(), Error> {
        let (document, release) = (self.document, self.release);
        let found = rules::task_result(document, release, task).filter(|_| !self.is_in_result);
        let Some((result, topic)) = found else {
            return Ok(());
        };
        if topic.is_left_out(release) {
            let reason = topic.absent_from(release).reason().to_owned();
            let pointer = document.pointer(result);
            return Err(Error::new(ErrorKind::Unsupported, pointer, reason));
        }
        let Ok(node) = topic.node(release) else {
            return Ok(());
        };
        // Without a schema for its state, a task that has not completed may hold anything.
        let is_unfinished = rules::unfinished_state(document.member_str(task, "status")).is_some();
        let has_own_schema = topic != topic.main() && topic.own_path(release).is_some();
        if is_unfinished && !has_own_schema && !document.fits_an_arm(result, node) {
            return Ok(());
        }
        self.is_in_result = true;
        let outcome = self.visit(result, Origin::Root(topic, release));
        self.is_in_result = false;
        outcome
    }

    /// Beside its replacement, a deprecated member is only there for older readers.
    fn deprecation(&self, object: &Object, member: ValueId) -> Option<Remark> {
        let (document, name) = (self.document, self.document.key_name(member));
        let replacement = object.annotations.iter().find_map(|it| match *it {
            Annotation::Deprecated(deprecated, by) if deprecated == name => Some(by),
            _ => None,
        })?;
        let replacement = (replacement != NO_NAME).then(|| self.tables.text(replacement));
        let is_replaced = replacement.is_some_and(|path| {
            let path: Vec<_> = path.split('.').collect();
            has_path(document, object.place.value, &path)
        });
        (!is_replaced).then_some(Remark::Deprecated(replacement))
    }

    /// Where any key is welcome, only one that is a slip away from a missing member is suspect.
    fn misspelt_key(&self, object: &Object, key: &str) -> Option<Remark> {
        let (tables, document) = (self.tables, self.document);
        if key.len() < MIN_MISSPELT_KEY {
            return None;
        }
        let missing = object.missing.get_or_init(|| {
            let names = object
                .outline
                .nodes()
                .flat_map(|it| tables.member_names(it));
            let names = names.filter(|it| document.named_member(object.place.value, *it).is_none());
            // `level_3` is no slip for `level_2`.
            let is_numbered = |name: &str| name.ends_with(|last: char| last.is_ascii_digit());
            (names
                .map(|name| tables.text(name))
                .filter(|name| !is_numbered(name)))
            .collect()
        });
        let meant = *missing.iter().find(|name| spelling::is_slip(key, name))?;
        Some(Remark::Undeclared(Some(meant)))
    }

    fn undeclared(&mut self, object: &Object, member: ValueId) -> Remark {
        let (tables, name) = (self.tables, self.document.key_name(member));
        // No schema of any release has a text without a name.
        if name != NO_NAME {
            let mut forms = object.outline.forms(tables).into_iter();
            let is_of_another_form = forms.any(|form| tables.mentions(form, name));
            let is_in = |release: &Release| {
                let outline = object.place.outline(self.outliner, *release);
                // A release that fits no arm may take the object for just that other form.
                !(is_of_another_form && outline.is_guessed)
                    && outline.nodes().any(|node| tables.mentions(node, name))
            };
            let releases = self.release.siblings().iter().filter(is_in);
            let releases: Vec<_> = releases.map(Release::name).collect();
            if !releases.is_empty() {
                return Remark::OtherReleases(releases);
            }
            if is_of_another_form {
                return Remark::OtherForm;
            }
        }
        let (document, key) = (self.document, self.document.key(member));
        // A name that is only alike was not meant if the object has that member too.
        let meant = self.nearest_name(object, key).filter(|meant| {
            spelling::is_slip(key, meant) || document.member(object.place.value, meant).is_none()
        });
        Remark::Undeclared(meant)
    }

    fn nearest_name(&mut self, object: &Object, key: &'a str) -> Option<&'static str> {
        let tables = self.tables;
        // Long keys that start alike would share one search, and each then scan the object.
        if spelling::start(key) != key {
            return None;
        }
        let search = (key, object.outline.nodes().collect());
        if let Some(found) = self.searches.get(&search) {
            return *found;
        }
        if self.searches.len() >= MAX_SEARCHES {
            return None;
        }
        let names = |nodes: Vec<NodeId>| {
            let names = nodes.into_iter().flat_map(|it| tables.member_names(it));
            names.map(|name| tables.text(name))
        };
        // A slip may have made the object pass for another form, so those count too.
        let direction = object.place.topic().and_then(Topic::direction);
        let envelope = direction
            .into_iter()
            .flat_map(|it| self.envelope.members(it));
        let further = names(object.outline.forms(tables)).chain(envelope);
        let slips = further.filter(|name| spelling::is_slip(key, name));
        let found = spelling::closest(key, slips.chain(names(search.1.clone())));
        self.searches.insert(search, found);
        found
    }

    fn is_full(&self) -> bool {
        self.findings.len() >= MAX_FAULTS || self.pointer_bytes > MAX_POINTER_BYTES
    }
}

/// A list on the way has the rest of the path if each of its items does.
fn has_path(document: &Document, value: ValueId, path: &[&str]) -> bool {
    match (path, document.kind(value)) {
        ([], _) => true,
        (_, Kind::Array) => (document.children(value)).all(|item| has_path(document, item, path)),
        ([step, rest @ ..], _) => {
            (document.member(value, step)).is_some_and(|member| has_path(document, member, rest))
        }
    }
}
