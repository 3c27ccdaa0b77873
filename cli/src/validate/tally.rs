//! Counts the messages of a run by tool and by problem.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use adcp_runtime::__private::Printable;
use serde_json::{Value, json};

use super::check::{Outcome, Verdict};
use crate::capture::Finding;
use crate::failure::Failure;
use crate::output::count;

/// A peer chooses the keys in pointers, so there can be any number of distinct problems.
const MAX_PROBLEMS: usize = 1000;

#[derive(Default)]
pub struct Tally {
    pub checked: usize,
    pub invalid: usize,
    /// How many messages the lint found something in, if it runs.
    with_findings: Option<usize>,
    unchecked: usize,
    skipped: usize,
    /// By tool or schema.
    subjects: BTreeMap<String, Subject>,
    distinct_problems: usize,
}

#[derive(Default)]
struct Subject {
    checked: usize,
    invalid: usize,
    /// How many messages have each.
    problems: BTreeMap<Problem, usize>,
    /// Those that found no room in `problems`.
    other_problems: usize,
}

/// The direction, and the finding without the indexes in its pointer.
type Problem = (&'static str, Finding);

impl Tally {
    pub fn new(lints: bool) -> Self {
        Self {
            with_findings: lints.then_some(0),
            ..Self::default()
        }
    }

    pub fn add(&mut self, outcome: &Result<Outcome, String>) {
        match outcome {
            Ok(Outcome::Checked(verdict)) => self.add_verdict(verdict),
            Ok(Outcome::Skipped { .. }) => self.skipped += 1,
            Err(_) => self.unchecked += 1,
        }
    }

    fn add_verdict(&mut self, verdict: &Verdict) {
        let subject = self.subjects.entry(verdict.named.name.clone()).or_default();
        let is_invalid = usize::from(!verdict.findings.is_empty());
        (self.checked, self.invalid) = (self.checked + 1, self.invalid + is_invalid);
        (subject.checked, subject.invalid) = (subject.checked + 1, subject.invalid + is_invalid);

        let direction = verdict.direction().unwrap_or_default();
        if let Some(count) = &mut self.with_findings {
            *count += usize::from(!verdict.lint_findings().is_empty());
        }
        let found = verdict.lint_findings().iter();
        let problems = (verdict
            .findings
            .iter()
            .map(|it| (&it.pointer, it.keyword, &it.message)))
        .chain(found.map(|it| (&it.pointer, it.kind.as_str(), &it.message)));
        let problems = problems.map(|(pointer, keyword, message)| {
            let (pointer, message) = (without_indexes(pointer), message.clone());
            (
                direction,
                Finding {
                    pointer,
                    keyword,
                    message,
                },
            )
        });
        for problem in BTreeSet::from_iter(problems) {
            match subject.problems.get_mut(&problem) {
                Some(count) => *count += 1,
                None if self.distinct_problems == MAX_PROBLEMS => subject.other_problems += 1,
                None => {
                    subject.problems.insert(problem, 1);
                    self.distinct_problems += 1;
                }
            }
        }
    }

    pub fn write(&self, out: &mut impl Write, unanswered: u64) -> io::Result<()> {
        let mut totals = format!(
            "{} checked, {} invalid",
            count(self.checked, "message"),
            self.invalid
        );
        if let Some(count) = self.with_findings {
            totals += &format!(", {count} with lint findings");
        }
        let others = [
            (self.unchecked as u64, "could not be checked"),
            (self.skipped as u64, "with no AdCP message"),
            (unanswered, "without a reply"),
        ];
        for (number, words) in others.into_iter().filter(|(number, _)| *number > 0) {
            totals += &format!(", {number} {words}");
        }
        writeln!(out, "\n{totals}")?;
        for (name, subject) in &self.subjects {
            let name = if name.is_empty() { "(no tool)" } else { name };
            writeln!(
                out,
                "  {name}: {} checked, {} invalid",
                subject.checked, subject.invalid
            )?;
            for ((direction, finding), count) in subject.commonest_first() {
                let gap = if direction.is_empty() { "" } else { " " };
                writeln!(out, "  {count:>7}  {direction}{gap}{finding}")?;
            }
            if subject.other_problems > 0 {
                writeln!(out, "  {:>7}  other problems", subject.other_problems)?;
            }
        }
        Ok(())
    }

    pub fn to_json(&self, unanswered: u64) -> Value {
        let subjects = self.subjects.iter().map(|(name, subject)| {
            let problems = subject
                .commonest_first()
                .map(|((direction, finding), count)| {
                    let mut problem = json!(finding);
                    problem["direction"] = json!((!direction.is_empty()).then_some(direction));
                    problem["count"] = json!(count);
                    problem
                });
            json!({
                "name": (!name.is_empty()).then_some(name),
                "checked": subject.checked,
                "invalid": subject.invalid,
                "problems": Value::from_iter(problems),
                "other_problems": subject.other_problems,
            })
        });
        let mut json = json!({"summary": {
            "checked": self.checked,
            "invalid": self.invalid,
            "unchecked": self.unchecked,
            "skipped": self.skipped,
            "unanswered": unanswered,
            "tools": Value::from_iter(subjects),
        }});
        if let Some(count) = self.with_findings {
            json["summary"]["with_findings"] = json!(count);
        }
        json
    }

    pub fn verdict(&self) -> Result<(), Failure> {
        match (self.unchecked, self.invalid) {
            (0, 0) if self.checked == 0 => {
                Err(Failure::Input("the input holds no AdCP message".to_owned()))
            }
            (0, 0) => match self.with_findings {
                None | Some(0) => Ok(()),
                Some(found) => Err(Failure::Refused(format!(
                    "the lint found something in {}",
                    count(found, "message")
                ))),
            },
            (0, invalid) => Err(Failure::Refused(format!("{} not valid", are(invalid)))),
            (unchecked, _) => Err(Failure::Input(format!("{} not checked", are(unchecked)))),
        }
    }
}

impl Subject {
    fn commonest_first(&self) -> impl Iterator<Item = (&Problem, &usize)> {
        let mut problems = Vec::from_iter(&self.problems);
        problems.sort_by_key(|(_, count)| Reverse(**count));
        problems.into_iter()
    }
}

fn are(messages: usize) -> String {
    format!(
        "{} {}",
        count(messages, "message"),
        if messages == 1 { "is" } else { "are" }
    )
}

/// It is cut short too, since one key can be as long as a message.
fn without_indexes(pointer: &str) -> String {
    let pointer = Printable(pointer).to_string();
    let is_index = |step: &str| !step.is_empty() && step.bytes().all(|byte| byte.is_ascii_digit());
    Vec::from_iter(
        pointer
            .split('/')
            .map(|step| if is_index(step) { "*" } else { step }),
    )
    .join("/")
}
