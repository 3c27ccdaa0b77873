//! Runs a batch's jobs, and spells their outcomes.

use adcp::{RELEASES, Report};
use adcp_runtime::__private::push_report_members;

use crate::capture::{is_frame, versions};
use crate::convert::{self, Policy};
use crate::input::{TOO_LONG, causes};
use crate::job::{Job, Refusal};
use crate::lines::{self, Block, MAX_LINE_BYTES};
use crate::names::Named;

const A_CAPTURE: &str = "this is a capture, and no job; convert it without --batch";

/// The answer to one block of lines.
#[derive(Default)]
pub struct Outcomes {
    pub json: String,
    pub jobs: usize,
    pub refused: usize,
}

enum Rejection {
    BadLine(String),
    Refused(adcp::Error),
}

impl From<String> for Rejection {
    fn from(reason: String) -> Self {
        Self::BadLine(reason)
    }
}

impl From<adcp::Error> for Rejection {
    fn from(error: adcp::Error) -> Self {
        Self::Refused(error)
    }
}

impl Outcomes {
    /// Takes the place of the last answer, and reuses its memory.
    pub fn answer(&mut self, policy: Policy, block: &Block<impl AsRef<[u8]>>) {
        self.json.clear();
        (self.jobs, self.refused) = (0, 0);
        for (number, line) in block.lines() {
            self.answer_line(policy, number, line);
        }
    }

    /// A blank line is no job, and gets no outcome.
    fn answer_line(&mut self, policy: Policy, number: u64, line: &[u8]) {
        let is_too_long = line.len() > MAX_LINE_BYTES;
        let line = lines::trimmed(line);
        if line.is_empty() && !is_too_long {
            return;
        }
        let mut job = Job::default();
        let read = job.read(line);

        let json = &mut self.json;
        json.push('{');
        if let Some(id) = job.id.0.and_then(|id| str::from_utf8(id).ok()) {
            json.push_str("\"id\":");
            // JSON allows a carriage return between tokens, but some readers end a line at it.
            json.extend(id.split('\r'));
            json.push(',');
        }
        let outcome_start = json.len();
        json.push_str("\"payload\":");
        let outcome = match read {
            _ if is_too_long => Err(TOO_LONG.to_owned().into()),
            Ok(()) if job.payload.0.is_none() && str::from_utf8(line).is_ok_and(is_frame) => {
                Err(A_CAPTURE.to_owned().into())
            }
            Ok(()) => execute(policy, &mut job, json),
            Err(reason) => Err(causes::of_job(line).map_or(reason, str::to_owned).into()),
        };
        match outcome {
            Ok((report, warning)) => {
                json.push(',');
                push_report_members(json, &report);
                if let Some(warning) = warning {
                    json.push_str(r#","warnings":"#);
                    json.push_str(&serde_json::json!([warning]).to_string());
                }
            }
            Err(rejection) => {
                json.truncate(outcome_start);
                push_rejection(json, &job, &rejection, number);
                self.refused += 1;
            }
        }
        json.push_str("}\n");
        self.jobs += 1;
    }
}

/// Adds the converted payload to `json`, and gives its report with any warning.
fn execute(
    policy: Policy,
    job: &mut Job,
    json: &mut String,
) -> Result<(Report, Option<String>), Rejection> {
    let named = match (job.schema.text("schema")?, job.tool.json()) {
        (Some(_), Some(_)) => return Err("the job has both `tool` and `schema`".to_owned().into()),
        (Some(path), None) => Named::schema(&path),
        (None, _) => {
            let tool = job.tool.required_text("tool")?;
            let direction = job.direction.required_text("direction")?.parse();
            Named::message(
                &tool,
                direction.map_err(|error: adcp::Error| error.to_string())?,
            )
        }
    };
    let (from, to) = (job.from.required_text("from")?, job.to.required_text("to")?);
    let payload = job
        .payload
        .0
        .ok_or_else(|| "the job has no `payload`".to_owned())?;
    let operation_id = job.operation_id.text("operation_id")?;
    job.payload.check_is_bare("payload")?;
    job.request.check_is_bare("request")?;
    job.stored_overlay.check_is_bare("stored_overlay")?;

    let source = RELEASES.get(&from)?;
    let warning = versions::mismatch_in_text(payload, source, "`from`");
    let conversion = policy.conversion(named.subject(), source, RELEASES.get(&to)?);
    let conversion = convert::with_context(
        conversion,
        job.request.json(),
        job.stored_overlay.json(),
        operation_id.as_deref(),
    );
    if let Some(parsed) = job.parsed_payload.take() {
        return Ok((parsed.convert(&conversion, json)?, warning));
    }
    let converted = conversion.run(payload)?;
    json.push_str(&converted.value);
    Ok((converted.report, warning))
}

fn push_rejection(json: &mut String, job: &Job, rejection: &Rejection, number: u64) {
    let reason;
    let mut refusal = match rejection {
        Rejection::Refused(error) => Refusal::from(error),
        Rejection::BadLine(cause) => {
            reason = format!("line {number}: {cause}");
            Refusal::of_bad_input(&reason)
        }
    };
    refusal.source_version = refusal
        .source_version
        .or_else(|| job.from.text("from").ok()?);
    refusal.target_version = refusal.target_version.or_else(|| job.to.text("to").ok()?);
    json.push_str("\"error\":");
    // Text alone cannot fail to serialise.
    json.push_str(&serde_json::to_string(&refusal).unwrap_or_default());
}
