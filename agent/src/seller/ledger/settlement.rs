//! What became of a request whose outcome was lost, and the stored form of any outcome.

use adcp::{Conversion, Json, Model, Recovery, Release, Subject, V3_2};
use adcp_runtime::__private::{Payload, siblings};
use serde_json::value::RawValue;
use tracing::Level;

use crate::convert::part::Part;
use crate::convert::validation::Validation;
use crate::idempotency::Answer;
use crate::protocol::error::{AdcpError, Side};
use crate::protocol::exact::Exact;
use crate::protocol::exchange::Role;

/// The one error that says that a request took effect.
pub(super) const PURGED: &str = "COMMITTED_RESOURCE_PURGED";

/// What became of an uncertain [`Claim`](crate::Claim).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Settlement {
    /// The handler made its change, and this is the response that it would have returned.
    Done(Json),
    /// The handler changed nothing, and never will. The retry runs it again.
    NotDone,
    /// The handler made its change, but what it made has since been deleted. Retries get
    /// `COMMITTED_RESOURCE_PURGED`.
    Purged,
    /// There is no telling yet, so the claim stays.
    Unknown,
}

impl Settlement {
    /// [`Self::Done`], from a response's type.
    ///
    /// # Errors
    ///
    /// The response cannot be written as JSON.
    pub fn done(response: &impl Model) -> Result<Self, AdcpError> {
        response.cast().map(Self::Done).map_err(unwritable)
    }

    /// It is `None` if the request is not known to have taken effect.
    pub(super) fn answer(&self) -> Result<Option<Answer>, AdcpError> {
        match self {
            Self::Done(response) => {
                Answer::of_json(None, response.to_json().map_err(unwritable)?).map(Some)
            }
            Self::Purged => {
                let message = "the request was carried out, but what it made has been deleted";
                Ok(Some(Answer::Error(Exact(AdcpError::new(PURGED, message)))))
            }
            Self::NotDone | Self::Unknown => Ok(None),
        }
    }

    /// Refuses an answer that every retry would fail on. An operator's process may have no seller
    /// to name the `application`'s release.
    pub(super) fn check(&self, application: Option<Release>, tool: &str) -> Result<(), AdcpError> {
        let Self::Done(response) = self else {
            return Ok(());
        };
        let releases = siblings(application.unwrap_or(V3_2));
        let response = Payload::of(releases, response).map_err(unwritable)?;
        let check = |release, tool| {
            let part = Part::response(tool, Validation::Strict);
            let mut completed = response.clone();
            super::status::complete_result(release, tool, &mut completed, false)
                .map_err(unwritable)?;
            part.validate(release, &mut completed)
        };
        let is_candidate = |release: &Release| application.is_none_or(|own| own == *release);
        let fits = releases.iter().filter(is_candidate).any(|release| {
            let behind = release
                .tool(tool)
                .into_iter()
                .flat_map(|it| it.superseded_by());
            behind.into_iter().any(|new| check(release, new).is_ok())
                || check(release, tool).is_ok()
        });
        if fits {
            return Ok(());
        }
        check(application.unwrap_or(V3_2), tool)
    }
}

impl Answer {
    pub(super) fn of_json(release: Option<Release>, json: String) -> Result<Self, AdcpError> {
        let unwritable = |_| AdcpError::new("INTERNAL_ERROR", "the answer cannot be stored");
        Ok(Self::Response {
            release: release.map(|release| release.name().to_owned()),
            json: RawValue::from_string(json).map_err(unwritable)?,
        })
    }

    /// What the handler of `tool` gave. The outer error is ours, and the inner one is the handler's.
    pub(super) fn restore(
        &self,
        application: Release,
        tool: &str,
    ) -> Result<Result<Payload, AdcpError>, AdcpError> {
        match self {
            Self::Response { release, json } => {
                let response = Payload::parse(siblings(application), json.get())
                    .map_err(|error| AdcpError::unreadable(tool, Side::Response, &error))?;
                let release = release.as_deref().unwrap_or(application.name());
                restate(response, Subject::response(tool), release, application).map(Ok)
            }
            Self::Error(error) => Ok(Err(error.0.clone())),
        }
    }
}

/// Converts what was stored by an application that has since moved to another release.
pub(super) fn restate(
    stored: Payload,
    subject: Subject,
    release: &str,
    application: Release,
) -> Result<Payload, AdcpError> {
    if release == application.name() {
        return Ok(stored);
    }
    let converted = siblings(application).get(release).and_then(|release| {
        stored.convert(&Conversion::new(subject, release, application).loss_log_level(Level::DEBUG))
    });
    let mut restated = (converted.map_err(|error| {
        let error = AdcpError::unconvertible(Role::Seller.unsupported(), &error);
        error.with_recovery(Recovery::Terminal)
    })?)
    .value;
    restated.settle();
    Ok(restated)
}

fn unwritable(error: adcp::Error) -> AdcpError {
    AdcpError::unreadable("settled", Side::Response, &error)
}
