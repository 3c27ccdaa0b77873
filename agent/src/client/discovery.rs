//! Learns what a seller supports.

use std::sync::Arc;

use adcp::V3_0;
use adcp::v3_2::GetAdcpCapabilitiesResponse;

use super::{Client, Request};
use crate::buyer::{Call, CallOptions};
use crate::convert::validation::Validation;
use crate::protocol::error::AdcpError;
use crate::protocol::negotiation::WireVersion;
use crate::protocol::payload::{GET_CAPABILITIES, Lookup, Object};
use crate::wire::answer::Answer;

pub(super) struct Discovery {
    /// As the seller sent them, in its newest release. Negotiation needs only their versions, so
    /// a flaw elsewhere in them stops no call.
    pub capabilities: Object,
    pub versions: Vec<WireVersion>,
}

impl Client {
    /// The seller's capabilities in 3.2. They are fetched if they are not known, or have expired.
    ///
    /// # Errors
    ///
    /// The seller did not give them, shares no release with us, or gave what 3.2 cannot hold.
    pub async fn capabilities(&self) -> Result<GetAdcpCapabilitiesResponse, AdcpError> {
        self.discovery().await?.typed()
    }

    /// Fetches the capabilities anew and forgets the tool list. Only later calls are affected.
    ///
    /// # Errors
    ///
    /// As for [`Self::capabilities`].
    pub async fn refresh_capabilities(&self) -> Result<GetAdcpCapabilitiesResponse, AdcpError> {
        let discovery = self.0.discovery.refresh(self.discover()).await?;
        self.0.tools.forget(|_| true);
        discovery.typed()
    }

    pub(super) async fn offered_versions(&self) -> Result<Vec<WireVersion>, AdcpError> {
        match self.0.server_version {
            Some(version) => Ok(vec![version]),
            None => Ok(self.discovery().await?.versions.clone()),
        }
    }

    /// A seller that lists only its major is taken for 3.0, and may yet have a later release.
    pub(super) fn is_known_to_lack_3_1(&self) -> bool {
        let is_oldest = |version: &WireVersion| version.release() == V3_0;
        match &self.0.server_version {
            Some(version) => is_oldest(version),
            None => self.0.discovery.peek().is_some_and(|found| {
                let listed = found.capabilities.items(&["adcp", "supported_versions"]);
                !listed.is_empty() && found.versions.iter().all(is_oldest)
            }),
        }
    }

    pub(super) async fn discovery(&self) -> Result<Arc<Discovery>, AdcpError> {
        self.0.discovery.get(self.discover()).await
    }

    /// The request names no version, because a 3.0 answer has no room for the list of versions.
    async fn discover(&self) -> Result<Discovery, AdcpError> {
        let request = Request {
            tool: GET_CAPABILITIES,
            arguments: "{}",
            is_mutating: false,
            timeout: self.0.timeout,
            options: None,
        };
        let capabilities = self
            .exchange(request)
            .await?
            .into_payload("adcp", GET_CAPABILITIES)?;
        Ok(Discovery {
            versions: WireVersion::advertised(&capabilities),
            capabilities,
        })
    }
}

impl Discovery {
    fn typed(&self) -> Result<GetAdcpCapabilitiesResponse, AdcpError> {
        let options = CallOptions::new().response_validation(Validation::Warn);
        let call = Call::new(GET_CAPABILITIES, "{}", options)?;
        let result = match call.prepare(call.negotiate(&self.versions)?) {
            Ok(outgoing) => outgoing.finish_as(Answer::success(self.capabilities.clone())),
            Err(refused) => refused.typed(GET_CAPABILITIES, None),
        };
        result.into_data()
    }
}
