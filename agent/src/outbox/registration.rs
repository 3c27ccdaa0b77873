//! Where a buyer wants its webhooks, and how they are to prove their sender.

use std::fmt;

use adcp::{Release, V3_1, V3_2};
use adcp_runtime::__private::ValueRef;
use serde::{Deserialize, Serialize};

use super::Webhooks;
use crate::net::destination::Reach;
use crate::protocol::error::{AdcpError, ConfigError};
use crate::signing::{LegacyScheme, Target};

const FOR_TASKS: &str = "push_notification_config";
const FOR_REPORTS: &str = "reporting_webhook";

/// A request's `push_notification_config` or `reporting_webhook`. It holds credentials.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Registration {
    pub url: String,
    pub operation_id: Option<String>,
    pub token: Option<String>,
    /// A legacy scheme, which takes the place of the seller's signature.
    pub authentication: Option<Authentication>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Authentication {
    pub scheme: String,
    pub credentials: String,
}

impl Registration {
    /// The `push_notification_config` of a request from a buyer of `release`.
    pub fn for_task(
        request: ValueRef,
        release: Release,
        settings: &Webhooks,
    ) -> Result<Option<Self>, AdcpError> {
        let Some(registration) = Self::read(request, FOR_TASKS, settings.reach)? else {
            return Ok(None);
        };
        if release >= V3_2 && registration.operation_id.is_none() {
            let cause = "a webhook needs an operation_id";
            return Err(refusal(FOR_TASKS, "operation_id", cause));
        }
        if registration.authentication.is_none() && settings.key.is_none() {
            let message = "this seller has no key to sign webhooks with";
            return Err(AdcpError::new("UNSUPPORTED_FEATURE", message)
                .with_field(format!("/{FOR_TASKS}/authentication"))
                .with_suggestion("Give `authentication`, or poll for the result."));
        }
        Ok(Some(registration))
    }

    /// As [`Self::for_task`], for a request that another release or replica may have accepted.
    pub fn for_earlier_task(request: ValueRef, reach: Reach) -> Option<Self> {
        Self::read(request, FOR_TASKS, reach).ok().flatten()
    }

    /// The `reporting_webhook` of a request.
    pub fn for_reports(request: ValueRef, reach: Reach) -> Result<Option<Self>, AdcpError> {
        let registration = Self::read(request, FOR_REPORTS, reach)?;
        if (registration.as_ref()).is_some_and(|it| it.authentication.is_none()) {
            return Err(refusal(FOR_REPORTS, "authentication", "it is required"));
        }
        Ok(registration)
    }

    /// What a task's webhooks carry as their `operation_id`. From 3.1 they must have one.
    pub fn operation_id<'a>(&'a self, task_id: &'a str, release: Release) -> Option<&'a str> {
        (self.operation_id.as_deref()).or((release >= V3_1).then_some(task_id))
    }

    /// Validation may be off, so nothing here relies on the schema.
    fn read(request: ValueRef, member: &str, reach: Reach) -> Result<Option<Self>, AdcpError> {
        let Some(config) = request.object(&[member]) else {
            return Ok(None);
        };
        let url = (reach.admit(config.text(&["url"]).unwrap_or_default()))
            .map_err(|refused| refusal(member, "url", refused))?;
        if Target::new(url.as_str()).is_none() {
            return Err(refusal(member, "url", "the URL has no canonical form"));
        }
        let authentication = (config.object(&["authentication"]))
            .map(|it| Authentication::read(it, member))
            .transpose()?;
        Ok(Some(Self {
            // A signature must cover the URL as it is sent, which is in this form.
            url: url.into(),
            operation_id: config.text(&["operation_id"]).map(str::to_owned),
            token: config.text(&["token"]).map(str::to_owned),
            authentication,
        }))
    }
}

impl Authentication {
    pub fn legacy_scheme(&self) -> Result<LegacyScheme, ConfigError> {
        LegacyScheme::new(&self.scheme, &self.credentials)
    }

    fn read(authentication: ValueRef, member: &str) -> Result<Self, AdcpError> {
        let first = authentication.items(&["schemes"]).next();
        let owned = |text: Option<&str>| text.unwrap_or_default().to_owned();
        let read = Self {
            scheme: owned(first.and_then(|scheme| scheme.text(&[]))),
            credentials: owned(authentication.text(&["credentials"])),
        };
        (read.legacy_scheme()).map_err(|cause| refusal(member, "authentication", cause))?;
        Ok(read)
    }
}

fn refusal(member: &str, place: &str, cause: impl fmt::Display) -> AdcpError {
    let pointer = format!("/{member}/{place}");
    AdcpError::new("INVALID_REQUEST", format!("{pointer}: {cause}")).with_field(pointer)
}

/// It leaves out the URL, the token and the credentials, which may all be secrets.
impl fmt::Debug for Registration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registration")
            .field("operation_id", &self.operation_id)
            .finish_non_exhaustive()
    }
}
