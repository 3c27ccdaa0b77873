//! What a seller says about itself.

use std::time::Duration;

use adcp::{Conversion, Json, Model, Subject};
use adcp_runtime::__private::{Payload, ValueId, ValueRef, siblings};
use tracing::level_filters::LevelFilter;

use super::controller::CAPABILITY;
use super::facade::Installed;
use super::ledger::Ledger;
use crate::protocol::error::ConfigError;
use crate::protocol::negotiation::Served;
use crate::protocol::tools::GET_CAPABILITIES;
use crate::protocol::tree::{Object, list};

/// The lists in which capabilities promise tools.
const TOOL_LISTS: [&[&str]; 3] = [
    &["media_buy", "lifecycle_tools"],
    &["media_buy", "relationship_notifications", "repair_tasks"],
    &[
        "media_buy",
        "relationship_notifications",
        "projection_tasks",
    ],
];

pub(super) type Edit<C> = Box<dyn FnOnce(C) -> C + Send>;

#[derive(Default)]
pub(super) struct Declaration {
    pub protocols: Vec<String>,
    pub specialisms: Vec<String>,
    pub scenarios: Vec<String>,
    pub replay_window: Option<Duration>,
}

impl Declaration {
    /// The response, edited as the application's type `C`.
    pub fn into_response<C: Model>(
        self,
        served: &Served,
        edits: Vec<Edit<C>>,
    ) -> Result<Payload, ConfigError> {
        let declared = advertised(served, &self.into_members()?)?;
        let typed = declared.root().read().map_err(invalid)?;
        let typed: C = edits.into_iter().fold(typed, |typed, edit| edit(typed));
        advertised(served, &typed)
    }

    fn into_members(self) -> Result<Object, ConfigError> {
        if self.protocols.is_empty() {
            return Err(ConfigError::new(
                "protocol",
                "declare at least one, such as `media_buy`",
            ));
        }
        let mut idempotency = Object::from([("supported", self.replay_window.is_some())]);
        idempotency
            .extend((self.replay_window).map(|window| ("replay_ttl_seconds", window.as_secs())));
        let mut response = Object::from([
            ("status", Json::from("completed")),
            ("adcp", Object::from([("idempotency", idempotency)]).into()),
            ("supported_protocols", list(self.protocols)),
        ]);
        if !self.specialisms.is_empty() {
            response.insert("specialisms", list(self.specialisms));
        }
        if !self.scenarios.is_empty() {
            response.insert(
                CAPABILITY,
                Object::from([("scenarios", list(self.scenarios))]),
            );
        }
        Ok(response)
    }
}

fn advertised(served: &Served, response: &impl Model) -> Result<Payload, ConfigError> {
    let mut response = Payload::of(siblings(served.application()), response).map_err(invalid)?;
    advertise(served, &mut response).map_err(invalid)?;
    Ok(response)
}

fn invalid(error: adcp::Error) -> ConfigError {
    ConfigError::new("capabilities", error)
}

/// Refuses a response that has no valid form in some served release.
pub(super) fn check(
    served: &Served,
    facades: Option<&Installed>,
    mut response: Payload,
) -> Result<(), ConfigError> {
    add_defaults(facades, &mut response).map_err(invalid)?;
    for release in served.releases() {
        let subject = Subject::response(GET_CAPABILITIES);
        let conversion = Conversion::new(subject, served.application(), *release)
            .loss_log_level(LevelFilter::OFF);
        let converted = response.clone().convert(&conversion).map_err(|error| {
            ConfigError::new(&format!("capabilities for {release} buyers"), error)
        })?;
        if let Some(problem) = converted.report.source_problems().first() {
            return Err(ConfigError::new("capabilities", problem));
        }
    }
    Ok(())
}

/// Writes the served releases, so that capabilities and errors always list the same ones.
pub(super) fn advertise(served: &Served, response: &mut Payload) -> Result<(), adcp::Error> {
    if let Some(adcp) = response.root().object(&["adcp"]).map(ValueRef::id) {
        let major = u64::from(served.application().major());
        response.set(adcp, "major_versions", &list([major]))?;
        response.set(adcp, "supported_versions", &served.names())?;
    }
    Ok(())
}

/// Declares what a ledger does, in place of whatever else was said of it.
pub(super) fn promise_replays(
    served: &Served,
    ledger: Option<&Ledger>,
    response: &mut Payload,
) -> Result<(), adcp::Error> {
    let (Some(ledger), Some(adcp)) = (ledger, response.root().object(&["adcp"])) else {
        return Ok(());
    };
    let own = adcp
        .object(&["idempotency"])
        .map(ValueRef::read)
        .transpose()?;
    let (adcp, mut idempotency): (_, Object) = (adcp.id(), own.unwrap_or_default());
    idempotency.insert("supported", true);
    idempotency.extend(ledger.promises(served.application()));
    response.set(adcp, "idempotency", &idempotency)?;
    if let Some(webhooks) = ledger.webhooks() {
        let declared = webhooks.capability(served.application());
        response.set(ValueId::ROOT, "webhook_signing", &declared)?;
    }
    Ok(())
}

/// Declares what facades serve, wherever the seller has not spoken for itself.
pub(super) fn add_defaults(
    facades: Option<&Installed>,
    response: &mut Payload,
) -> Result<(), adcp::Error> {
    for (name, value) in facades.iter().flat_map(|facades| &facades.capabilities) {
        let media_buy = match response.root().object(&["media_buy"]) {
            Some(own) if own.get(name).is_some() => continue,
            Some(own) => own.id(),
            None => response.set(ValueId::ROOT, "media_buy", &Object::new())?,
        };
        response.set(media_buy, name, value)?;
    }
    Ok(())
}

pub(super) fn promised_tools(response: ValueRef<'_>) -> impl Iterator<Item = &str> {
    let names = (TOOL_LISTS.into_iter()).flat_map(move |path| response.items(path));
    names.filter_map(|name| name.text(&[]))
}
