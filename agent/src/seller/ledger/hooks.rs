//! The webhooks that a call registers, and the events that a task's changes cause.

use adcp::{Model, Release, Subject};
use adcp_runtime::__private::{Payload, ValueId, ValueRef, siblings};
use serde::{Deserialize, Serialize};

use super::Ledger;
use crate::outbox::{Body, DeadWebhook, Event, Graveyard, Kind, Registration, Reporting, Webhooks};
use crate::protocol::error::AdcpError;
use crate::protocol::idempotency::idempotency_key;
use crate::protocol::negotiation::WireVersion;
use crate::protocol::tree::{Lookup, Object};
use crate::seller::TaskOrigin;
use crate::seller::call::OpenCall;
use crate::seller::origin::unreadable;
use crate::seller::response::without_refused;
use crate::store::{Change, Records, StoreError};
use crate::tasks::{TaskRecord, TaskResultRecord, timestamp};

/// What a request registers, in the form in which a [`TaskRecord`] keeps it.
#[derive(Default)]
pub(super) struct Registered {
    pub webhook: Option<serde_json::Value>,
    pub reporting: Option<serde_json::Value>,
    /// Why no handler may run for it.
    pub refusal: Option<AdcpError>,
}

/// How a payload of the application's becomes the body that its buyer gets.
#[derive(Serialize, Deserialize)]
pub(super) struct Recipe {
    pub origin: TaskOrigin,
    /// Whether the payload has an `operation_id` only because the application's release needs one.
    pub is_operation_lent: bool,
}

impl Ledger {
    /// Up to `limit` webhooks that were given up on, in the order of their ids. For the next ones,
    /// give the last of these as `after`. Each is kept for 30 days.
    ///
    /// # Errors
    ///
    /// The store failed.
    pub async fn dead_webhooks(
        &self,
        after: Option<&DeadWebhook>,
        limit: usize,
    ) -> Result<Vec<DeadWebhook>, AdcpError> {
        let after = after.map_or("", |dead| &dead.id);
        Ok(Graveyard(self.records()).list(after, limit).await?)
    }

    /// Makes a dead webhook due again, with the same bytes and a new horizon. An unconvertible one
    /// is converted anew. It is `false` if no dead webhook has this id.
    ///
    /// A buyer need not remember a webhook beyond the horizon, so it may act on this one twice.
    ///
    /// # Errors
    ///
    /// It still cannot be converted, or the store failed.
    pub async fn retry_webhook(&self, id: &str) -> Result<bool, AdcpError> {
        let graveyard = Graveyard(self.records());
        let Some((grave, mut event)) = graveyard.find(id).await? else {
            return Ok(false);
        };
        if let Body::Unconverted { payload, origin } = &event.body {
            let payload = Object::from_json(payload).map_err(unreadable)?;
            let recipe = serde_json::from_str(origin).map_err(damaged)?;
            event.body = Body::Ready(self.write_body(&payload, &recipe).await?);
        }
        Ok(graveyard.revive(&grave, event).await?)
    }

    /// Forgets a dead webhook. It is `false` if none has this id.
    ///
    /// # Errors
    ///
    /// The store failed.
    pub async fn drop_webhook(&self, id: &str) -> Result<bool, AdcpError> {
        match Graveyard(self.records()).find(id).await? {
            Some((grave, _)) => Ok(self.records().commit(&[grave.remove()]).await?),
            None => Ok(false),
        }
    }

    pub(crate) fn webhooks(&self) -> Option<&Webhooks> {
        self.0.webhooks.as_ref()
    }

    /// What a valid, upgraded request registers. A refusal depends on the release and the replica,
    /// so it must neither fail a replay nor cost a recovered answer its webhooks.
    pub(super) fn registered(&self, call: &OpenCall, request: ValueRef) -> Registered {
        let Some(settings) = self.webhooks() else {
            return Registered::default();
        };
        let version = call.resolution.version;
        let (webhook, refusal) = match Registration::for_task(request, version.release(), settings)
        {
            Ok(webhook) => (webhook, None),
            Err(error) => (
                Registration::for_earlier_task(request, settings.reach),
                Some(error),
            ),
        };
        let (reporting, refusal) = match Registration::for_reports(request, settings.reach) {
            Ok(reporting) => (reporting, refusal),
            Err(error) => (None, refusal.or(Some(error))),
        };
        let reporting = reporting.map(|registration| Reporting {
            registration,
            release: version.name().to_owned(),
            context: (call.echo.members()).and_then(|context| context.to_json().ok()),
            sequence: 0,
            last_report: None,
        });
        Registered {
            webhook: webhook.and_then(|it| serde_json::to_value(it).ok()),
            reporting: reporting.and_then(|it| serde_json::to_value(it).ok()),
            refusal,
        }
    }

    /// What is committed together with each change of a task's status after its first answer.
    /// `task` has the new status, and `result` its data in the terms of [`TaskRecord::handler`].
    pub(super) async fn announce(
        &self,
        task: &TaskRecord,
        result: Option<&TaskResultRecord>,
    ) -> Result<Vec<Change>, AdcpError> {
        let (mut changes, result) = (Vec::new(), result.map(|result| &result.json.0));
        if let Some(webhook) = &task.webhook {
            let to = Registration::deserialize(webhook).map_err(damaged)?;
            changes.push(
                self.task_event(task, result, &to)
                    .await?
                    .enqueue(self.records())?,
            );
        }
        if let Some(buy) = result.and_then(|result| result.text(&["media_buy_id"]))
            && task.status == "completed"
        {
            let (reporting, caller) = (task.reporting.as_ref(), task.caller.as_deref());
            changes.extend(self.subscribe(reporting, caller, buy).await?);
        }
        Ok(changes)
    }

    async fn task_event(
        &self,
        task: &TaskRecord,
        result: Option<&Object>,
        to: &Registration,
    ) -> Result<Event, AdcpError> {
        let application = self.seller()?.served.application();
        let version = WireVersion::among(siblings(application).iter(), &task.release);
        let release = version.map_or(application, WireVersion::release);
        let operation_id = to.operation_id(&task.id, release);
        let mut payload = Object::from([
            ("operation_id", operation_id.unwrap_or(&task.id)),
            ("task_id", &task.id),
            ("task_type", &task.handler),
            ("protocol", &task.protocol),
            ("status", &task.status),
            ("timestamp", &timestamp(task.updated_at)),
        ]);
        let failure = task.error.as_ref().map(|error| error.0.message());
        payload.extend((task.message.as_deref().or(failure)).map(|text| ("message", text)));
        payload.extend((task.context.clone()).map(|context| ("context", context.0)));
        if let Some(result) = result {
            payload.insert(
                "result",
                echoing(application, task, result).map_err(unreadable)?,
            );
        }
        let recipe = Recipe {
            origin: TaskOrigin {
                release: task.release.clone(),
                caller: task.caller.clone(),
                shape: task.shape.clone(),
            },
            is_operation_lent: operation_id.is_none(),
        };
        let kind = if task.is_open() {
            Kind::Open
        } else {
            Kind::Final
        };
        let mut event = self.event(&task.id, kind, to, payload, &recipe).await?;
        event.sequence = task.sequence;
        Ok(event)
    }

    /// Gives a payload its key and its token, and makes an event of it. One that the buyer's release
    /// cannot carry must not hold back the change that it tells of.
    pub(super) async fn event(
        &self,
        subject: &str,
        kind: Kind,
        to: &Registration,
        mut payload: Object,
        recipe: &Recipe,
    ) -> Result<Event, AdcpError> {
        let id = idempotency_key();
        payload.insert("idempotency_key", id.as_str());
        payload.extend(to.token.as_deref().map(|token| ("token", token)));
        let (body, failure) = match self.write_body(&payload, recipe).await {
            Ok(body) => (Body::Ready(body), None),
            Err(error) if error.code() == "SERVICE_UNAVAILABLE" => return Err(error),
            Err(error) => {
                tracing::error!(target: "adcp::webhooks", "the webhook {id} cannot be written: {error}");
                let body = Body::Unconverted {
                    payload: payload.to_json().map_err(unreadable)?,
                    origin: serde_json::to_string(recipe).map_err(damaged)?,
                };
                (body, Some(error.to_string()))
            }
        };
        Ok(Event {
            caller: recipe.origin.caller.clone(),
            failure,
            ..Event::new(id, subject, kind, to, body)
        })
    }

    async fn write_body(&self, payload: &Object, recipe: &Recipe) -> Result<String, AdcpError> {
        let seller = self.seller()?;
        let body = (seller
            .write_webhook(payload.clone(), &recipe.origin)
            .await?)
            .value;
        if !recipe.is_operation_lent {
            return Ok(body);
        }
        let releases = siblings(seller.served.application());
        let mut body = Payload::parse(releases, body.into_bytes()).map_err(unreadable)?;
        body.remove_member(ValueId::ROOT, "operation_id");
        Ok(body.to_json())
    }

    pub(crate) fn records(&self) -> &Records {
        &self.0.claims.records
    }
}

/// A final result with the `context` that it would have had as the call's own answer, unless it
/// has one. The test controller must deliver a result as it was given, and a poll does.
fn echoing(
    application: Release,
    task: &TaskRecord,
    result: &Object,
) -> Result<Object, adcp::Error> {
    let is_wanting = !task.is_open() && !result.contains_key("context");
    let Some(context) = task.context.as_ref().filter(|_| is_wanting) else {
        return Ok(result.clone());
    };
    let mut result = Payload::of(siblings(application), result)?;
    result.set(ValueId::ROOT, "context", &context.0)?;
    let subject = Subject::response(&task.handler);
    (without_refused(application, subject, result, &["context"]).root()).read()
}

/// The parser's own complaint may quote a credential.
pub(super) fn damaged(_: serde_json::Error) -> StoreError {
    StoreError::damaged("the record of a webhook cannot be read")
}
