//! A new tool's request in the making, with what could not go into it.

use adcp::{Json, Release};
use adcp_runtime::__private::declared_members;

use super::members::{Fate, Members};
use super::shape::Shape;
use crate::fallback::rows::GET_PRODUCTS;
use crate::protocol::error::{AdcpError, enclosing};
use crate::protocol::idempotency::idempotency_key;
use crate::protocol::tree::{Lookup, Object, list, member_pointer};
use crate::store::digest;

/// The most faults that one refusal lists.
pub(super) const MAX_FAULTS: usize = 100;

pub(super) struct Draft {
    pub request: Object,
    pub shape: Shape,
    /// What the handler's context is to hold.
    pub brief: Option<String>,
    /// Pointers into the old request, as are the faults.
    pub losses: Vec<String>,
    faults: Vec<String>,
    application: Release,
}

impl Draft {
    pub fn new(application: Release, tool: &'static str) -> Self {
        Self {
            request: Object::new(),
            shape: Shape::new(tool),
            brief: None,
            losses: Vec::new(),
            faults: Vec::new(),
            application,
        }
    }

    /// Whether the old request buys nothing, and changes no buy.
    pub fn is_discovery(&self) -> bool {
        self.shape.old_tool() == GET_PRODUCTS
    }

    /// Gives the members of the object at `at` that keep their names, and notes the lost and the
    /// refused ones.
    pub fn sort(&mut self, old: &Object, at: &str, members: &Members) -> Object {
        let (mut kept, mut declared) = (Object::new(), None);
        for (name, value) in old {
            let fate = members.fate(name).unwrap_or_else(|| {
                // What no schema declares may narrow a purchase or a filter. Elsewhere a seller is
                // free to ignore it.
                let declared = declared
                    .get_or_insert_with(|| declared_members(self.application, members.schema));
                let is_idle = self.is_discovery() && at.is_empty() && !declared.contains(&name);
                if is_idle { Fate::Lost } else { Fate::Refused }
            });
            match fate {
                Fate::Kept => drop(kept.insert(name, value.clone())),
                Fate::Mapped => {}
                Fate::Lost => self.lose(child(at, name)),
                Fate::Refused => self.refuse(child(at, name)),
            }
        }
        kept
    }

    /// As [`Self::sort`], for a value that lax validation may have let be anything.
    pub fn sort_value(&mut self, old: &Json, at: &str, members: &Members) -> Object {
        let Some(old) = old.as_object() else {
            self.refuse(at);
            return Object::new();
        };
        self.sort(old, at, members)
    }

    pub fn copy(&mut self, old: &Object, name: &str) {
        (self.request).extend(old.get(name).map(|value| (name, value.clone())));
    }

    /// Each tool has its own keys, so the handler's must not meet one that a buyer gave the new tool.
    pub fn derive_key(&mut self, old: &Object) {
        let derived = |key| digest(&[self.shape.old_tool(), key]);
        let key = (old.text(&["idempotency_key"])).map_or_else(idempotency_key, derived);
        self.request.insert("idempotency_key", key);
    }

    pub fn lose(&mut self, pointer: impl Into<String>) {
        self.losses.push(pointer.into());
    }

    pub fn refuse(&mut self, pointer: impl Into<String>) {
        let pointer = pointer.into();
        if self.faults.len() < MAX_FAULTS && !self.faults.contains(&pointer) {
            self.faults.push(pointer);
        }
    }

    /// Refuses what a place in the new request came from. The buyer never sent a member that is
    /// missing there, so the nearest value around it is at fault.
    pub fn refuse_source(&mut self, pointer: &str) {
        let mut steps = pointer.split('/').skip(1);
        let first = steps.next();
        let Some((name, value)) = first.and_then(|name| Some((name, self.request.get(name)?)))
        else {
            return self.refuse("");
        };
        let mut within = String::new();
        for step in steps {
            let deeper = format!("{within}/{step}");
            if value.pointer(&deeper).is_none() {
                break;
            }
            within = deeper;
        }
        let place = self.shape.old_place(&format!("/{name}{within}"));
        self.refuse(place.unwrap_or_default());
    }

    /// Refuses those of `names` that the old request has.
    pub fn refuse_any(&mut self, old: &Object, names: &[&str]) {
        for name in names.iter().filter(|name| old.contains_key(name)) {
            self.refuse(child("", name));
        }
    }

    /// Fails if anything has been refused.
    pub fn check(&self) -> Result<(), AdcpError> {
        let Some(first) = self.faults.first() else {
            return Ok(());
        };
        let (old, new) = (self.shape.old_tool(), &self.shape.tool);
        let what = if first.is_empty() {
            "this request"
        } else {
            first
        };
        let message = format!("this seller serves `{old}` by `{new}`, and cannot pass on {what}");
        let faults = (self.faults.iter())
            .map(|path| Object::from([("path", &**path), ("reason", "NO_LOSSLESS_MAPPING")]));
        let error = AdcpError::new("UNSUPPORTED_FEATURE", message)
            .with_detail("tool", old)
            .with_detail("pointer", &**first)
            .with_detail("unsupported_fields", list(faults));
        Err(if first.is_empty() {
            error
        } else {
            error.with_field(first)
        })
    }
}

/// The pointer to a member, or to its object if a peer has made the name too long.
pub(super) fn child(at: &str, name: &str) -> String {
    enclosing(&member_pointer(at, name)).to_owned()
}

/// Gives the members of a handler's object that keep their names, and adds the rest of those that
/// no code maps to `losses`.
pub(super) fn keep(new: &Object, at: &str, members: &Members, losses: &mut Vec<String>) -> Object {
    let mut kept = Object::new();
    for (name, value) in new {
        match members.fate(name) {
            Some(Fate::Kept) => drop(kept.insert(name, value.clone())),
            Some(Fate::Mapped) => {}
            _ => losses.push(child(at, name)),
        }
    }
    kept
}
