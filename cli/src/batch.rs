//! `adcp-rs convert --batch`: one job a line in, one outcome a line out.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use adcp::{Converted, MAX_MESSAGE_BYTES, RELEASES};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::arguments::Convert;
use crate::failure::Failure;
use crate::job::{Job, Refusal};
use crate::names::Named;
use crate::{convert, input};

/// The largest message, with room for the rest of its job.
const MAX_LINE_BYTES: usize = MAX_MESSAGE_BYTES + (1 << 20);
const BUFFER_BYTES: usize = 256 << 10;

pub fn run(arguments: &Convert) -> Result<(), Failure> {
    let text = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(input::open(&arguments.file)?);
    let mut lines = BufReader::with_capacity(BUFFER_BYTES, text);
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, io::stdout().lock());
    let mut line = Vec::new();
    for number in 1.. {
        // The caller may be waiting for the last answer before it sends more.
        if !lines.buffer().contains(&b'\n') {
            out.flush().map_err(Failure::of_output)?;
        }
        read_line(&mut lines, &mut line)
            .map_err(|error| Failure::in_file(&arguments.file, error))?;
        if line.is_empty() {
            break;
        }
        answer(arguments, &line, number, &mut out).map_err(Failure::of_output)?;
    }
    Ok(())
}

/// Keeps no more than the limit, and one byte to show that it was passed.
fn read_line(lines: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<()> {
    line.clear();
    lines
        .by_ref()
        .take(MAX_LINE_BYTES as u64 + 1)
        .read_until(b'\n', line)?;
    if line.len() > MAX_LINE_BYTES && !line.ends_with(b"\n") {
        lines.skip_until(b'\n')?;
    }
    Ok(())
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

/// A blank line is no job, and gets no outcome.
fn answer(arguments: &Convert, line: &[u8], number: u64, out: &mut impl Write) -> io::Result<()> {
    let is_too_long = line.len() > MAX_LINE_BYTES;
    // Files that were joined each bring their own mark.
    let line = line
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(line)
        .trim_ascii_end();
    if line.is_empty() && !is_too_long {
        return Ok(());
    }
    let mut job = Job::default();
    let outcome = match job.read(line) {
        _ if is_too_long => Err("the message is over the limit of 64 MiB".to_owned().into()),
        Ok(()) => execute(arguments, &job),
        Err(reason) => Err(reason.into()),
    };

    out.write_all(b"{")?;
    if let Some(id) = job.id.0.and_then(|id| str::from_utf8(id).ok()) {
        // JSON allows a carriage return between tokens, but some readers end a line at it.
        write!(out, "\"id\":{},", id.replace('\r', ""))?;
    }
    match outcome {
        Ok(Converted { value, report, .. }) => {
            // The report's members continue the same object.
            write!(out, "\"payload\":{value},")?;
            out.write_all(&serde_json::to_vec(&report)?[1..])?;
        }
        Err(rejection) => write_rejection(&job, &rejection, number, out)?,
    }
    out.write_all(b"\n")
}

fn execute(arguments: &Convert, job: &Job) -> Result<Converted<String>, Rejection> {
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

    let conversion = convert::conversion(
        arguments,
        named.subject(),
        RELEASES.get(&from)?,
        RELEASES.get(&to)?,
    );
    Ok(convert::with_context(
        conversion,
        job.request.json(),
        job.stored_overlay.json(),
        operation_id.as_deref(),
    )
    .run(payload)?)
}

fn write_rejection(
    job: &Job,
    rejection: &Rejection,
    number: u64,
    out: &mut impl Write,
) -> io::Result<()> {
    let reason;
    let mut refusal = match rejection {
        Rejection::Refused(error) => Refusal::from(error),
        Rejection::BadLine(cause) => {
            reason = format!("line {number}: {cause}");
            Refusal::of_bad_line(&reason)
        }
    };
    refusal.source_version = refusal
        .source_version
        .or_else(|| job.from.text("from").ok()?);
    refusal.target_version = refusal.target_version.or_else(|| job.to.text("to").ok()?);
    out.write_all(b"\"error\":")?;
    serde_json::to_writer(&mut *out, &refusal)?;
    out.write_all(b"}")
}
