//! What a conversion did.

use std::collections::BTreeSet;
use std::fmt;

use tracing::Level;

use crate::json::push_string;
use crate::printable::{Pointer, Printable};
use crate::validate::Problem;

const MAX_SUMMARY_POINTERS: usize = 10;

/// A converted message, and the account of what changed in it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Converted<T> {
    /// The message in the target release.
    pub value: T,
    /// Everything that was lost or rewritten on the way.
    pub report: Report,
}

/// The output is the input, minus these losses, plus these rewrites and the version envelope.
///
/// A report holds pointers and reasons, and never a value from the payload.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    pub(crate) subject: &'static str,
    pub(crate) versions: [&'static str; 2],
    pub(crate) losses: Vec<Loss>,
    pub(crate) rewrites: Vec<Rewrite>,
    pub(crate) source_problems: Vec<Problem>,
    pub(crate) warnings: Vec<Problem>,
}

serialize_fields!(Report { losses, rewrites, source_problems unless Vec::is_empty });

/// Something that the input said and the output does not.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Loss {
    /// The RFC 6901 pointer into the caller's input.
    pub pointer: String,
    /// The release that the losing hop started from.
    pub source_version: &'static str,
    /// The release that the losing hop led to.
    pub target_version: &'static str,
    /// Why it was lost.
    pub reason: LossReason,
    /// What the loss puts at stake. In a response, only a change of meaning can be binding.
    pub class: LossClass,
}

serialize_fields!(Loss {
    pointer,
    source_version,
    target_version,
    reason
});

impl Loss {
    #[doc(hidden)]
    pub fn __new(
        pointer: String,
        versions: [&'static str; 2],
        reason: LossReason,
        class: LossClass,
    ) -> Self {
        new_loss(pointer, versions, reason, class)
    }

    #[doc(hidden)]
    pub fn __log(&self, subject: &str, level: Level) {
        log_loss(self, subject, level);
    }
}

/// For `adcp-agent`, whose account keys and format routes lose things outside a conversion.
pub fn new_loss(
    pointer: String,
    [source_version, target_version]: [&'static str; 2],
    reason: LossReason,
    class: LossClass,
) -> Loss {
    Loss {
        pointer,
        source_version,
        target_version,
        reason,
        class,
    }
}

/// What a tolerant conversion read past.
pub fn tolerated(report: &Report) -> &[Problem] {
    &report.warnings
}

/// Logs a loss. `adcp-agent` logs its own in the same way.
#[inline]
pub fn log_loss(loss: &Loss, subject: &str, level: Level) {
    // `tracing` fixes the level of each call site at compile time.
    macro_rules! log_at {
        ($level:expr) => {
            tracing::event!(
                target: "adcp::conversion",
                $level,
                subject,
                pointer = %Printable(&loss.pointer),
                source_version = loss.source_version,
                target_version = loss.target_version,
                reason = loss.reason.as_str(),
                "AdCP conversion lost a value"
            )
        };
    }
    match level {
        Level::ERROR => log_at!(Level::ERROR),
        Level::WARN => log_at!(Level::WARN),
        Level::INFO => log_at!(Level::INFO),
        Level::DEBUG => log_at!(Level::DEBUG),
        _ => log_at!(Level::TRACE),
    }
}

/// Something that a rule moved, renamed or derived, without changing what the message means.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rewrite {
    /// The RFC 6901 pointer into the caller's input. For an added member it names that member.
    pub pointer: String,
    /// The rule's code if it has one, such as `S1` for `lifecycle-status`, and otherwise its name,
    /// such as `vast-version`. The manual lists both.
    pub rule: &'static str,
}

serialize_fields!(Rewrite { pointer, rule });

wire_enum! {
    /// Why something was lost.
    pub enum LossReason {
        /// The target does not declare the member.
        FieldUnavailable = "field_unavailable",
        /// The target does not list the value.
        EnumUnavailable = "enum_unavailable",
        /// The target does not allow null here.
        NullUnavailable = "null_unavailable",
        /// A structured capability became a boolean.
        CoarsenedToBoolean = "coarsened_to_boolean",
        /// What was left of a member or an item had no valid form, so it was omitted whole.
        UnrepresentableInTarget = "unrepresentable_in_target",
        /// The target has no name for this postal system.
        PostalSystemUnavailable = "postal_system_unavailable",
        /// The value is still there, but the target reads it differently.
        MeaningChanged = "meaning_changed",
        /// Part of an account key was withheld, because the account was opened without it.
        AccountIdentityMigrationPending = "account_identity_migration_pending",
    }
}

wire_enum! {
    /// What losing part of a request puts at stake.
    pub enum LossClass {
        /// Without it, the receiver would spend, target, bill, permit or change something
        /// differently, or answer another question.
        Binding = "binding",
        /// It is part of an account key.
        Identity = "identity",
        /// It is a label or a hint.
        Advisory = "advisory",
    }
}

impl Report {
    /// Every loss, hop by hop. Losses inside an omitted value stay, because they say why it went.
    pub fn losses(&self) -> &[Loss] {
        &self.losses
    }

    /// Every rewrite, hop by hop.
    pub fn rewrites(&self) -> &[Rewrite] {
        &self.rewrites
    }

    /// Where the input was invalid in its own release, up to 100 places. When there are any, the
    /// output was not checked, and is likely to be invalid too.
    pub fn source_problems(&self) -> &[Problem] {
        &self.source_problems
    }

    /// One line that sums up the losses, or `None` when there are none.
    ///
    /// It writes `*` for array indexes, and lists at most ten distinct pointers.
    pub fn summary(&self) -> Option<String> {
        if self.losses.is_empty() {
            return None;
        }
        let distinct: BTreeSet<_> = self
            .losses
            .iter()
            .map(|loss| without_indexes(&loss.pointer))
            .collect();
        let listed: Vec<_> = distinct
            .iter()
            .take(MAX_SUMMARY_POINTERS)
            .map(|pointer| Printable(pointer).to_string())
            .collect();
        let more = match distinct.len() - listed.len() {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        let (subject, [source, target]) = (Printable(self.subject), self.versions);
        Some(format!(
            "AdCP conversion of {subject} {source} -> {target} dropped {} field(s): {}{more}",
            self.losses.len(),
            listed.join(", ")
        ))
    }
}

/// Adds what a report serialises as, without the braces. Serde would scan every key and name for
/// escapes, which costs as much as the conversion where losses are many.
#[doc(hidden)]
pub fn push_report_members(json: &mut String, report: &Report) {
    let open_entry = |json: &mut String, index: usize, pointer: &str| {
        json.push_str(if index == 0 {
            r#"{"pointer":"#
        } else {
            r#",{"pointer":"#
        });
        push_string(json, pointer);
    };
    json.push_str(r#""losses":["#);
    for (index, loss) in report.losses.iter().enumerate() {
        open_entry(json, index, &loss.pointer);
        json.push_str(r#","source_version":""#);
        json.push_str(loss.source_version);
        json.push_str(r#"","target_version":""#);
        json.push_str(loss.target_version);
        json.push_str(r#"","reason":""#);
        json.push_str(loss.reason.as_str());
        json.push_str(r#""}"#);
    }
    json.push_str(r#"],"rewrites":["#);
    for (index, rewrite) in report.rewrites.iter().enumerate() {
        open_entry(json, index, &rewrite.pointer);
        json.push_str(r#","rule":""#);
        json.push_str(rewrite.rule);
        json.push_str(r#""}"#);
    }
    json.push(']');
    if !report.source_problems.is_empty() {
        json.push_str(r#","source_problems":"#);
        // Text alone cannot fail to serialise.
        json.push_str(&serde_json::to_string(&report.source_problems).unwrap_or_default());
    }
}

fn without_indexes(pointer: &str) -> String {
    let is_index =
        |segment: &str| !segment.is_empty() && segment.bytes().all(|byte| byte.is_ascii_digit());
    pointer
        .split('/')
        .map(|segment| if is_index(segment) { "*" } else { segment })
        .collect::<Vec<_>>()
        .join("/")
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: {} ({} -> {})",
            Pointer(&self.pointer),
            self.reason,
            self.source_version,
            self.target_version
        )
    }
}
