//! The part of a release's manifest that the tables use.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::profiles::Profiles;

#[derive(Clone, Deserialize)]
pub(crate) struct Manifest {
    pub adcp_version: String,
    pub tools: BTreeMap<String, Tool>,
    #[serde(default)]
    pub task_result_resolution: TaskResults,
    #[serde(default)]
    pub error_codes: BTreeMap<String, ErrorCode>,
    /// From the profiles' own manifests.
    #[serde(skip)]
    pub profiles: Profiles,
}

#[derive(Clone, Deserialize)]
pub(crate) struct ErrorCode {
    pub recovery: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
pub(crate) struct Fallback {
    pub tool: Option<String>,
}

#[derive(Clone, Deserialize)]
pub(crate) struct Tool {
    pub protocol: String,
    pub mutating: bool,
    request_schema: String,
    response_schema: String,
    #[serde(default)]
    async_response_schemas: Vec<String>,
    #[serde(default)]
    pub legacy_fallback: Fallback,
    #[serde(default)]
    pub superseded_by: Vec<String>,
    /// Exact versions. Only docs tell of them, so a value of another type is no error.
    #[cfg(feature = "models")]
    #[serde(default)]
    pub added_in: serde_json::Value,
    #[cfg(feature = "models")]
    #[serde(default)]
    pub deprecated_in: serde_json::Value,
}

#[derive(Clone, Default, Deserialize)]
pub(crate) struct TaskResults {
    /// Task types whose result is not the response of the tool with that name.
    #[serde(default)]
    pub terminal_schema_overrides: BTreeMap<String, String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Request,
    Response,
    /// An async variant, by its task status.
    Async(&'static str),
}

impl Direction {
    /// In the order of a tool's schemas in the runtime's tables.
    pub const ALL: [Self; 5] = [
        Self::Request,
        Self::Response,
        Self::Async("submitted"),
        Self::Async("working"),
        Self::Async("input-required"),
    ];
}

impl Manifest {
    pub fn schema_paths(&self) -> impl Iterator<Item = &str> {
        let messages = self.tools.values().flat_map(|tool| {
            Direction::ALL
                .into_iter()
                .filter_map(|direction| tool.schema(direction))
        });
        let overrides = self
            .task_result_resolution
            .terminal_schema_overrides
            .values();
        messages.chain(overrides.map(String::as_str))
    }
}

impl Tool {
    pub fn schema(&self, direction: Direction) -> Option<&str> {
        match direction {
            Direction::Request => Some(&self.request_schema),
            Direction::Response => Some(&self.response_schema),
            Direction::Async(status) => {
                let suffix = format!("-{status}.json");
                let mut paths = self.async_response_schemas.iter();
                paths
                    .find(|path| path.ends_with(&suffix))
                    .map(String::as_str)
            }
        }
    }
}
