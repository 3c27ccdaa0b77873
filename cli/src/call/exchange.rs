//! Sends a request, rehearses one, or polls a task.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use adcp_agent::{AdcpError, Delivery, Outgoing};

use super::ending::{self, Ending, Status};
use super::handle::OpenTask;
use super::plan::Request;
use super::screen::Screen;
use super::signals::Signal;
use super::{Outcome, Session, errors, remarks};
use crate::failure::Failure;

/// The first request that the client was about to send. Until there is one, the seller has not acted.
#[derive(Clone, Default)]
pub struct Departure(Arc<OnceLock<Outgoing>>);

impl Departure {
    /// The client's last check. What it says stands even if the process is killed a moment later.
    pub fn watch(
        &self,
        screen: Screen,
        is_dry_run: bool,
    ) -> impl Fn(&Outgoing) -> Result<(), AdcpError> + use<> {
        let first = self.0.clone();
        move |outgoing| {
            if first.set(outgoing.clone()).is_ok() {
                let verb = if is_dry_run { "would send" } else { "sending" };
                screen.note(format_args!(
                    "{verb} {} in {}",
                    outgoing.tool(),
                    outgoing.version()
                ));
                for loss in &outgoing.report().losses {
                    screen.note(format_args!("loss: {loss}"));
                }
            }
            match is_dry_run {
                true => Err(AdcpError::new("INVALID_STATE", "this is a dry run")),
                false => Ok(()),
            }
        }
    }

    pub fn request(&self) -> Option<&Outgoing> {
        self.0.get()
    }
}

pub async fn send(session: &Session<'_>, request: Request) -> Result<Status, Failure> {
    let is_mutating = request.target.is_mutating();
    let (result, signal) = match (call(session, request).await, session.departure.request()) {
        (Ok(result), _) => {
            remarks::note_replay(&session.screen, &result);
            wait(session, result).await
        }
        (Err(signal), Some(outgoing)) => {
            let error = AdcpError::new(
                "SERVICE_UNAVAILABLE",
                "interrupted before the seller answered",
            );
            (outgoing.fail(error, Delivery::Unknown), Some(signal))
        }
        (Err(signal), None) => return Ok(ending::unsent(session, signal)),
    };
    Ending {
        session,
        result,
        is_mutating,
        signal,
    }
    .tell()
    .await
}

/// Goes through the call with a client that sends no request and writes no record.
pub async fn rehearse(session: &Session<'_>, request: Request) -> Result<Status, Failure> {
    let screen = &session.screen;
    let result = match call(session, request).await {
        Ok(result) => result,
        Err(signal) => return Ok(ending::unsent(session, signal)),
    };
    match (session.departure.request(), &result.adcp_error) {
        (Some(outgoing), _) => {
            if result.metadata.delivery == Delivery::Unknown {
                screen.note("warning: --operations has an earlier attempt with this key, which may have acted");
            }
            remarks::note_fallback(screen, &result);
            screen.print_json(outgoing.json())?;
        }
        (None, Some(error)) => {
            errors::explain(session, error, &result).await;
            screen.note("this request would not be sent");
            return Ok(Status::Failed);
        }
        (None, None) => {
            screen.note("nothing would be sent, since --operations has the answer for this key")
        }
    }
    Ok(Status::Done)
}

pub async fn poll(session: &Session<'_>, task: &OpenTask) -> Result<Status, Failure> {
    let (handle, pending) = (&task.handle, task.take_up(&session.client)?);
    let tool = adcp::V3_2.tool(handle.tool());
    (session.screen).note(format_args!(
        "polling {} in {}",
        handle.tool(),
        handle.version()
    ));
    let polled = session.signals.during(session.client.poll(pending.clone()));
    let (result, signal) = match polled.await {
        Ok(result) => wait(session, result).await,
        Err(signal) => (pending, Some(signal)),
    };
    let is_mutating = tool.is_none_or(|tool| tool.is_mutating());
    Ending {
        session,
        result,
        is_mutating,
        signal,
    }
    .tell()
    .await
}

async fn call(session: &Session<'_>, request: Request) -> Result<Outcome, Signal> {
    let sent = Box::pin(request.send(&session.client, session.arguments));
    session.signals.during(sent).await
}

/// A signal ends the wait with the task as it was first seen, which is enough to take it up again.
async fn wait(session: &Session<'_>, result: Outcome) -> (Outcome, Option<Signal>) {
    let seconds = session.arguments.wait.unwrap_or(0);
    if seconds == 0 || !result.is_pending() {
        return (result, None);
    }
    if !ending::has_id(&result) {
        (session.screen)
            .note("warning: --wait does nothing, since this call began no task that can be polled");
    } else if ending::is_under_way(&result) && !result.metadata.completes_by_webhook {
        let task = ending::task_name(&result);
        (session.screen).note(format_args!(
            "{task} is {}; waiting up to {seconds} s",
            result.status
        ));
    }
    let waited = session
        .client
        .wait(result.clone(), Duration::from_secs(seconds));
    match session.signals.during(Box::pin(waited)).await {
        Ok(result) => (result, None),
        Err(signal) => (result, Some(signal)),
    }
}
