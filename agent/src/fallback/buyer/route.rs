//! Chooses the tool and the release that an operation is sent in.

use std::time::Duration;

use adcp::{Recovery, Release, Tool};

use super::Line;
use super::job::Job;
use super::refusal::Refusal;
use crate::buyer::Outcome;
use crate::continuations::log::OperationRecord;
use crate::continuations::report::FallbackLoss;
use crate::fallback::rows::{ACCEPT_PROPOSAL, BUY_PRODUCTS, LIST_PRODUCTS};
use crate::formats::Dialect;
use crate::protocol::error::AdcpError;
use crate::protocol::negotiation::{WireVersion, releases_of};

pub(super) struct Route {
    /// The tool on the wire.
    pub tool: Tool,
    pub version: WireVersion,
    pub losses: Vec<FallbackLoss>,
    pub replay_window: Option<Duration>,
    /// How the first attempt named formats.
    pub dialect: Option<Dialect>,
}

impl Route {
    /// A new tool that the seller advertises wins. Otherwise the manifest's older one must be live.
    pub async fn choose(line: &dyn Line, job: &Job<'_>) -> Result<Self, Outcome> {
        let (mut call, refuse) = (job.call.clone(), |error| job.refuse(error));
        let version = line.version_for(&mut call).await.map_err(refuse)?;
        let declared = line.declared().await.map_err(refuse)?;
        let (name, has_new_tools) = (call.tool.name(), !predates_new_tools(version.release()));
        let mut route = Self {
            tool: call.tool,
            version,
            losses: Vec::new(),
            replay_window: declared.replay_window,
            dialect: None,
        };
        if has_new_tools && declared.lifecycle_tools.iter().any(|tool| tool == name) {
            return Ok(route);
        }
        let live = line.tools().await.map_err(refuse)?;
        if has_new_tools && live.contains(name) {
            return Ok(route);
        }

        let older = call.tool.legacy_fallback();
        let why = match older.map(|older| (live.contains(older), call.application.tool(older))) {
            None => "no older tool does the same",
            Some((false, _)) => "it lists no older tool that does the same",
            Some((true, None)) => "the application's tables leave out the older tool",
            Some(_) if name == LIST_PRODUCTS && declared.lacks_wholesale => {
                "its `buying_modes` have no `wholesale`"
            }
            Some((true, Some(tool))) => {
                let is_replayed = declared.replay_window.is_some();
                (route.tool, route.losses) = (tool, losses_of(name, is_replayed));
                return Ok(route);
            }
        };
        Err(Refusal::hopeless(why)
            .into_outcome(line, job, version)
            .await)
    }

    pub fn recorded(job: &Job, record: &OperationRecord) -> Result<Self, AdcpError> {
        let application = job.call.application;
        let (tool, version) = (application.tool(&record.sent_tool))
            .zip(version_named(application, &record.version))
            .ok_or_else(unknown_to_application)?;
        let dialect = |is_canonical| match is_canonical {
            true => Dialect::Canonical,
            false => Dialect::Legacy,
        };
        Ok(Self {
            tool,
            version,
            losses: record.losses.clone(),
            replay_window: record.replay_window,
            dialect: record.has_canonical_formats.map(dialect),
        })
    }
}

/// What `tool` gives up in its older form.
pub(super) fn losses_of(tool: &str, is_replayed: bool) -> Vec<FallbackLoss> {
    let mut losses = match tool {
        BUY_PRODUCTS => vec![
            FallbackLoss::FeedVersionNotAtomic,
            FallbackLoss::PricingVersionNotAtomic,
        ],
        ACCEPT_PROPOSAL => Vec::new(),
        _ => return Vec::new(),
    };
    losses.extend((!is_replayed).then_some(FallbackLoss::MutationIdempotencyNotGuaranteed));
    losses
}

/// It goes by the name, since an application's tables may leave tools out.
pub(super) fn predates_new_tools(release: Release) -> bool {
    ["3.0", "3.1"].contains(&release.name())
}

pub(super) fn version_named(application: Release, name: &str) -> Option<WireVersion> {
    WireVersion::among(releases_of(application), name)
}

pub(super) fn unknown_to_application() -> AdcpError {
    let message = "the record names a tool or a release that this application lacks";
    AdcpError::new("CONFIGURATION_ERROR", message).with_recovery(Recovery::Terminal)
}
