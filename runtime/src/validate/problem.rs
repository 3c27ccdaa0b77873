//! Puts faults into words. Every word comes from a schema, and none from the payload.

use std::collections::HashSet;
use std::fmt;

use super::{Cause, Fault};
use crate::json::{Document, Kind, ValueId};
use crate::printable::Pointer;
use crate::tables::{Bound, Check, Name, NodeId, Tables};

/// A list in a message stops here, and says how much it leaves out.
const MAX_LISTED: usize = 20;

/// A list of problems stops once its pointers come to this.
pub(crate) const MAX_POINTER_BYTES: usize = 16 << 20;

/// One way in which a payload breaks its schema.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Problem {
    /// The RFC 6901 pointer to the value at fault, or to the member that is missing.
    pub pointer: String,
    /// The JSON Schema keyword that fails, such as `required`.
    pub keyword: &'static str,
    /// What the schema asks for. It never holds a value from the payload.
    pub message: String,
}

serialize_fields!(Problem {
    pointer,
    keyword,
    message
});

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", Pointer(&self.pointer), self.message)
    }
}

impl Document<'_> {
    /// Up to `limit` distinct problems, and at least one when `node` refuses `value`.
    pub(crate) fn problems(&self, value: ValueId, node: NodeId, limit: usize) -> Vec<Problem> {
        if self.is_valid(value, node) {
            return Vec::new();
        }
        self.problems_of(&self.faults(value, node, limit))
    }

    /// The distinct problems among `faults`. Of a value of the wrong type, nothing else is said.
    pub(crate) fn problems_of(&self, faults: &[Fault]) -> Vec<Problem> {
        let is_of_type = |fault: &Fault| matches!(fault.cause, Cause::Type(1..));
        let mistyped = faults.iter().filter(|fault| is_of_type(fault));
        let mistyped: HashSet<_> = mistyped.map(|fault| fault.value).collect();
        let (mut problems, mut seen, mut pointer_bytes) = (Vec::new(), HashSet::new(), 0);
        for fault in faults {
            if mistyped.contains(&fault.value) && !is_of_type(fault) {
                continue;
            }
            let problem = self.problem(fault);
            // Every pointer under one long key repeats it.
            pointer_bytes += problem.pointer.len();
            if seen.insert(problem.clone()) {
                problems.push(problem);
            }
            if pointer_bytes > MAX_POINTER_BYTES {
                break;
            }
        }
        problems
    }

    pub(crate) fn problem(&self, fault: &Fault) -> Problem {
        let pointer = match fault.cause {
            Cause::Missing(name) => self.member_pointer(fault.value, self.tables.text(name)),
            _ => self.pointer(fault.value),
        };
        let (keyword, demand) = self.describe(fault);
        let message = self.fault_message(fault);
        Problem {
            pointer,
            // The constants of several arms make a list.
            keyword: if keyword == "const" && !message.starts_with(&demand) {
                "enum"
            } else {
                keyword
            },
            message,
        }
    }

    pub(super) fn describe(&self, fault: &Fault) -> (&'static str, String) {
        let tables = self.tables;
        match fault.cause {
            Cause::Type(0) => ("not", "is not allowed here".to_owned()),
            Cause::Type(types) => ("type", format!("must be {}", type_names(types))),
            Cause::Missing(_) => ("required", "is required".to_owned()),
            Cause::Repeated => ("uniqueItems", "repeats an earlier item".to_owned()),
            Cause::Undeclared => (
                "additionalProperties",
                "is not a member that this object allows".to_owned(),
            ),
            Cause::Ambiguous => (
                "oneOf",
                "matches several forms, and must match exactly one".to_owned(),
            ),
            Cause::Key(node) => {
                let key = Document::of_string(tables, self.key(fault.value));
                let problem = key.problems(ValueId::ROOT, node, 1).pop();
                (
                    "propertyNames",
                    format!(
                        "has a key that {}",
                        problem.map(|problem| problem.message).unwrap_or_default()
                    ),
                )
            }
            Cause::Forbidden(node) => (
                "not",
                tables.describe_forbidden(node, self.key_name(fault.value)),
            ),
            Cause::Tag(_) => ("enum", must_be_one_of(tables.listed_values(fault.cause))),
            Cause::Check(check) => tables.describe_check(check),
        }
    }
}

impl Tables {
    /// The values that a tag or an enum allows, as JSON.
    pub(super) fn listed_values(&self, cause: Cause) -> Vec<String> {
        let quoted = |name: Name| format!("{:?}", self.text(name));
        match cause {
            Cause::Tag(union) => {
                let rows = union.arms_by_tag.of(self.keyed_nodes).iter();
                rows.map(|row| quoted(row.0)).collect()
            }
            Cause::Check(Check::Values(texts, literals)) => {
                let texts = texts.of(self.numbers).iter().map(|name| quoted(*name));
                let literals = literals.of(self.numbers).iter();
                texts
                    .chain(literals.map(|name| self.text(*name).to_owned()))
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    fn describe_forbidden(&self, node: NodeId, member: Name) -> String {
        let checks = self.node(node).1;
        let required = checks.iter().flat_map(|check| match check {
            Check::Required(names) => names.of(self.numbers),
            _ => &[],
        });
        let others: Vec<_> = required
            .filter(|name| **name != member)
            .map(|name| format!("`{}`", self.text(*name)))
            .collect();
        let with_value = if checks.len() > 1 {
            " with this value"
        } else {
            ""
        };
        if others.is_empty() {
            format!("is not allowed here{with_value}")
        } else {
            format!("is not allowed{with_value} beside {}", others.join(" and "))
        }
    }

    pub(crate) fn describe_check(&self, check: &'static Check) -> (&'static str, String) {
        let count = |bound: &str, count: u32, unit: &str| {
            format!(
                "must have {bound} {count} {unit}{}",
                if count == 1 { "" } else { "s" }
            )
        };
        match *check {
            Check::Values(..) => {
                let values = self.listed_values(Cause::Check(check));
                (
                    if values.len() == 1 { "const" } else { "enum" },
                    must_be_one_of(values),
                )
            }
            Check::Bound(bound, limit) => {
                let (keyword, words) = match bound {
                    Bound::Minimum => ("minimum", "at least"),
                    Bound::Maximum => ("maximum", "at most"),
                    Bound::ExclusiveMinimum => ("exclusiveMinimum", "above"),
                    Bound::ExclusiveMaximum => ("exclusiveMaximum", "below"),
                };
                (keyword, format!("must be {words} {}", self.text(limit)))
            }
            Check::MultipleOf(divisor) => (
                "multipleOf",
                format!("must be a multiple of {}", self.text(divisor)),
            ),
            Check::MinLength(limit) => ("minLength", count("at least", limit, "character")),
            Check::MaxLength(limit) => ("maxLength", count("at most", limit, "character")),
            Check::MinItems(limit) => ("minItems", count("at least", limit, "item")),
            Check::MaxItems(limit) => ("maxItems", count("at most", limit, "item")),
            Check::MinProperties(limit) => ("minProperties", count("at least", limit, "member")),
            Check::MaxProperties(limit) => ("maxProperties", count("at most", limit, "member")),
            Check::Matches(pattern) => (
                "pattern",
                format!("must match {}", self.pattern(pattern).source),
            ),
            Check::Format(format) => ("format", format!("must be {}", format.description())),
            Check::Contains(node) => match &self.declared_members(node)[..] {
                [] => (
                    "contains",
                    "lacks an item that the schema calls for".to_owned(),
                ),
                members => (
                    "contains",
                    format!(
                        "lacks an item with the `{}` that the schema calls for",
                        members.join("` and `")
                    ),
                ),
            },
            _ => ("not", "takes a form that is not allowed here".to_owned()),
        }
    }
}

pub(crate) fn must_be_one_of(mut values: Vec<String>) -> String {
    values.sort_unstable();
    values.dedup();
    match &values[..] {
        [] => "is not allowed here".to_owned(),
        [only] => format!("must be {only}"),
        _ if values.len() <= MAX_LISTED => format!("must be one of {}", values.join(", ")),
        _ => format!(
            "must be one of {} and {} more",
            values[..MAX_LISTED].join(", "),
            values.len() - MAX_LISTED
        ),
    }
}

pub(crate) fn type_names(types: u8) -> String {
    let names = [
        (Kind::Object, "an object"),
        (Kind::Array, "an array"),
        (Kind::String, "a string"),
        (
            Kind::Integer,
            if Kind::Fraction.is_in(types) {
                "a number"
            } else {
                "an integer"
            },
        ),
        (Kind::Boolean, "a boolean"),
        (Kind::Null, "null"),
    ];
    let allowed: Vec<_> = names
        .iter()
        .filter(|(kind, _)| kind.is_in(types))
        .map(|(_, name)| *name)
        .collect();
    allowed.join(" or ")
}
