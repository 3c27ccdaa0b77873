//! The seller's live tool list, and what to use in place of a tool that it lacks.

use std::collections::BTreeSet;
use std::sync::Arc;

use adcp::{Application, Tool};

use super::Client;
use super::connection::{Connection, Link};
use crate::buyer::{Outcome, UNSUPPORTED};
use crate::protocol::delivery::Delivery;
use crate::protocol::error::AdcpError;
use crate::protocol::tools::GET_CAPABILITIES;
use crate::protocol::tree::list;

/// The codes that sellers give for a tool that they lack.
pub(super) const REFUSALS: [&str; 3] = [UNSUPPORTED, "NOT_SUPPORTED", "VERSION_UNSUPPORTED"];

impl<A: Application> Client<A> {
    /// The names of the seller's tools, sorted: from `tools/list`, or the agent card's skills.
    ///
    /// Calls do not need the list, which can be megabytes. Once it has been fetched, and until it
    /// expires, a call to a tool that it lacks is not sent.
    ///
    /// # Errors
    ///
    /// The seller did not give the list, or it has no AdCP tool.
    pub async fn tools(&self) -> Result<Vec<String>, AdcpError> {
        let live = self.connection.live_tools().await?;
        Ok(live.iter().cloned().collect())
    }
}

impl Connection {
    /// Whether a list that has been fetched already has this tool.
    pub fn is_listed(&self, name: &str) -> bool {
        self.tools.peek().is_some_and(|live| live.contains(name))
            || matches!(&self.link, Link::A2a(link) if link.has_skill(name))
    }

    pub fn check_listed(&self, tool: Tool) -> Result<(), AdcpError> {
        let name = tool.name();
        match self.tools.peek() {
            Some(live) if !live.contains(name) && name != GET_CAPABILITIES => {
                let message = format!("the seller does not list `{name}`");
                Err(AdcpError::new(UNSUPPORTED, message).with_detail("tool", name))
            }
            _ => Ok(()),
        }
    }

    /// If the call failed for want of its tool, adds the live tools that the manifest names for it.
    pub async fn name_alternatives(&self, outcome: &mut Outcome) {
        let (tool, result) = (outcome.tool, &mut *outcome.result);
        let (Some(error), Some(version)) = (
            &mut result.adcp_error,
            result.metadata.conversion.wire_version,
        ) else {
            return;
        };
        let is_in_release = version.release().tool(tool.name()).is_some();
        let may_be_lacking = match &outcome.answer {
            // Sellers refuse an unknown tool in many ways, some with no structured error.
            Some(answer) => {
                answer.is_failure()
                    && answer
                        .error()
                        .is_none_or(|error| REFUSALS.contains(&error.code()))
            }
            None => {
                result.metadata.delivery == Delivery::NotSent
                    && error.code() == UNSUPPORTED
                    && error.detail("tool").is_some()
            }
        };
        let has_alternatives =
            tool.legacy_fallback().is_some() || tool.superseded_by().next().is_some();
        if !may_be_lacking || !has_alternatives {
            return;
        }
        let Ok(live) = self.live_tools().await else {
            return;
        };
        if is_in_release && live.contains(tool.name()) {
            return;
        }
        let fallback = tool.legacy_fallback().filter(|name| live.contains(*name));
        let successors: Vec<_> = tool
            .superseded_by()
            .filter(|name| live.contains(*name))
            .collect();
        let names: Vec<_> = fallback
            .iter()
            .chain(&successors)
            .map(|name| format!("`{name}`"))
            .collect();
        if names.is_empty() {
            return;
        }
        let mut named = error
            .clone()
            .with_suggestion(format!("The seller offers {}.", names.join(" and ")));
        if let Some(name) = fallback {
            named = named.with_detail("legacy_fallback", name);
        }
        if !successors.is_empty() {
            named = named.with_detail("superseded_by", list(successors));
        }
        *error = named;
    }

    pub async fn live_tools(&self) -> Result<Arc<BTreeSet<String>>, AdcpError> {
        let fetch = async {
            let names = match &self.link {
                Link::Mcp(link) => {
                    self.prepare_signer().await?;
                    link.tools(self.timeout).await?
                }
                Link::A2a(link) => link.tools(self.timeout).await?,
            };
            // Believing a list that is empty, or in other words, would stop every later call.
            if !names
                .iter()
                .any(|name| self.application.tool(name).is_some())
            {
                let message = "the seller lists no AdCP tool";
                return Err(AdcpError::new("INTERNAL_ERROR", message));
            }
            Ok(names)
        };
        self.tools.get(fetch).await
    }
}
