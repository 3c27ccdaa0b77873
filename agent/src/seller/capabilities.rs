//! What a seller says about itself.

use std::time::Duration;

use adcp::v3_2::GetAdcpCapabilitiesResponse;
use adcp::{Conversion, Json, Model, Subject};
use tracing::level_filters::LevelFilter;

use crate::protocol::error::ConfigError;
use crate::protocol::negotiation::{APPLICATION, Served};
use crate::protocol::payload::{GET_CAPABILITIES, Lookup, Object, list, recast};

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

type Edit = Box<dyn FnOnce(GetAdcpCapabilitiesResponse) -> GetAdcpCapabilitiesResponse + Send>;

#[derive(Default)]
pub(super) struct Declaration {
    pub protocols: Vec<String>,
    pub specialisms: Vec<String>,
    pub replay_window: Option<Duration>,
    pub edits: Vec<Edit>,
}

impl Declaration {
    /// The 3.2 response, once it is known to have a valid form in every served release.
    pub fn into_response(self, served: &Served) -> Result<Object, ConfigError> {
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
        advertise(served, &mut response);

        let invalid = |error| ConfigError::new("capabilities", error);
        let typed = recast(&response).map_err(invalid)?;
        let typed = (self.edits.into_iter()).fold(typed, |typed, edit| edit(typed));
        let mut response = recast(&typed).map_err(invalid)?;
        advertise(served, &mut response);
        check(served, &response.to_json().map_err(invalid)?)?;
        Ok(response)
    }
}

fn check(served: &Served, json: &str) -> Result<(), ConfigError> {
    for release in served.releases() {
        let conversion =
            Conversion::new(Subject::response(GET_CAPABILITIES), APPLICATION, *release);
        let converted =
            (conversion.loss_log_level(LevelFilter::OFF).run(json)).map_err(|error| {
                ConfigError::new(&format!("capabilities for {release} buyers"), error)
            })?;
        if let Some(problem) = converted.report.source_problems().first() {
            return Err(ConfigError::new("capabilities", problem));
        }
    }
    Ok(())
}

/// Writes the served releases, so that capabilities and errors always list the same ones.
pub(super) fn advertise(served: &Served, response: &mut Object) {
    if let Some(Json::Object(adcp)) = response.get_mut("adcp") {
        adcp.insert("major_versions", list([u64::from(APPLICATION.major())]));
        adcp.insert("supported_versions", served.names());
    }
}

pub(super) fn promised_tools(response: &Object) -> impl Iterator<Item = &str> {
    let names = TOOL_LISTS.into_iter().flat_map(|path| response.items(path));
    names.filter_map(Json::as_str)
}
