//! The steps of a buyer's call to a new buying tool: find its record, choose its route, map it, send it
//! once, map the answer, and record that.

mod answer;
mod control;
mod job;
mod line;
mod losses;
mod members;
mod operation;
mod products;
mod redemption;
mod refusal;
mod request;
mod route;
mod secrets;
mod settlement;
mod walk;

use adcp::{Release, Tool};

pub(crate) use self::answer::conclude;
use self::job::{Job, Kind};
pub(crate) use self::line::{Declared, Line};
use self::operation::Entry;
pub use self::operation::Operation;
use self::route::Route;
use super::FallbackOptions;
use crate::buyer::{Call, CallOptions, Metadata, Outcome, Outgoing, TaskData, TaskResult};
use crate::continuations::log::OperationRecord;
use crate::convert::part::Part;
use crate::protocol::error::AdcpError;
use crate::protocol::tree::Object;
use crate::store::Change;

/// Each lost race means that another caller has changed the same record.
const MAX_RACES: usize = 200;

/// The outcome of one try, or `None` if it lost a race and sent nothing.
type Try = Result<Option<Outcome>, Outcome>;

/// The manifest gives `decline_proposals` no older tool, and it is refused like the others.
pub(crate) fn is_new_tool(tool: Tool) -> bool {
    tool.legacy_fallback().is_some() || tool.name() == "decline_proposals"
}

pub(crate) async fn call(line: &dyn Line, call: Call, options: &FallbackOptions) -> Outcome {
    let part = Part::request(call.tool.name(), call.options.request_validation);
    let request = (call.validate_as_written(part))
        .and_then(|()| (call.request.root().read()).map_err(|error| part.unreadable(&error)));
    match request {
        Ok(request) => Box::pin(run(line, &Job::new(Kind::Tool(options), request, call))).await,
        Err(error) => call.refuse(error, Default::default()),
    }
}

pub(crate) async fn redeem<T: TaskData>(
    line: &dyn Line,
    application: Release,
    input: Result<Object, adcp::Error>,
    options: CallOptions,
) -> TaskResult<T> {
    match redemption::job(application, input, options) {
        Ok(job) => Box::pin(run(line, &job)).await.typed(),
        Err(error) => TaskResult::failed_locally(error, Metadata::default()),
    }
}

async fn run(line: &dyn Line, job: &Job<'_>) -> Outcome {
    for _ in 0..MAX_RACES {
        let tried = match Entry::open(line.log(), job).await {
            Ok(entry) => match entry.as_ref().and_then(|it| Some((it, it.record()?))) {
                Some((entry, record)) => resume(line, job, entry, record).await,
                None => begin(line, job, entry.as_ref()).await,
            },
            Err(error) => Err(job.refuse(error)),
        };
        if let Ok(Some(outcome)) | Err(outcome) = tried {
            return outcome;
        }
    }
    let message = "too many callers are using this idempotency key at once";
    job.refuse(AdcpError::new("SERVICE_UNAVAILABLE", message))
}

/// An operation that has no record.
async fn begin(line: &dyn Line, job: &Job<'_>, entry: Option<&Entry>) -> Try {
    let (route, claim) = match job.kind {
        Kind::Tool(_) => (Route::choose(line, job).await?, None),
        Kind::Redemption => {
            let (route, claim) = redemption::claim(line, job, entry).await?;
            (route, Some(claim))
        }
    };
    let outgoing = job.prepare(line, &route, job.unaccepted(&route)).await?;
    let changes = match entry {
        Some(entry) => entry.first(line.log(), job, &route, &outgoing).await,
        None => Ok(Vec::new()),
    };
    let changes = changes.map(|changes| changes.into_iter().chain(claim).collect());
    send(line, job, entry, &route, outgoing, changes).await
}

/// An operation that was sent before. It keeps its tool and its release, whatever the seller has now.
async fn resume(line: &dyn Line, job: &Job<'_>, entry: &Entry, record: &OperationRecord) -> Try {
    let stored = operation::stored_answer(record).map_err(|error| job.refuse(error.into()))?;
    let gives_input = stored
        .as_ref()
        .is_some_and(|it| job.gives_input_to(entry, record, it));
    if !gives_input && record.hash != entry.id.hash {
        return Err(job.refuse(AdcpError::key_conflict().with_field("/idempotency_key")));
    }
    let route = Route::recorded(job, record).map_err(|error| job.refuse(error))?;
    if let Some(stored) = stored.filter(|_| !gives_input)
        && (!operation::has_no_task(&stored)
            || operation::check_resend(line, record).await.is_err())
    {
        return Ok(Some(
            operation::replay(line, job, entry, &route, stored).await,
        ));
    }
    let resent = async {
        if !gives_input {
            (operation::check_resend(line, record).await).map_err(|error| job.refuse(error))?;
        }
        let outgoing = job.prepare(line, &route, Vec::new()).await?;
        let changes = entry.again(line.log(), job, record);
        send(line, job, Some(entry), &route, outgoing, changes).await
    };
    resent.await.map_err(|mut refused| {
        operation::doubt(record, &mut refused.result);
        refused
    })
}

/// Nothing is sent until the changes that record it have been committed.
async fn send(
    line: &dyn Line,
    job: &Job<'_>,
    entry: Option<&Entry>,
    route: &Route,
    outgoing: Outgoing,
    changes: Result<Vec<Change>, AdcpError>,
) -> Try {
    let is_recorded = match changes {
        Ok(changes) if changes.is_empty() => Ok(true),
        Ok(changes) => line.log().commit(&changes).await.map_err(AdcpError::from),
        Err(error) => Err(error),
    };
    if is_recorded != Ok(true) {
        let mut unsent = Metadata::default();
        (line
            .registry()
            .record_fate(&outgoing, None, None, &mut unsent))
        .await;
        return is_recorded.map(|_| None).map_err(|error| job.refuse(error));
    }
    let outcome = line.transmit(&outgoing).await;
    let progress = job.progress(route, entry);
    Ok(Some(
        Box::pin(conclude(line, &progress, &outgoing, outcome)).await,
    ))
}
