//! Learns what a seller supports.

use std::sync::Arc;

use adcp::{Application, Model, Release, V3_0};
use adcp_runtime::__private::siblings;

use super::Client;
use super::connection::{Connection, Request};
use crate::buyer::{Call, CallOptions};
use crate::convert::validation::Validation;
use crate::protocol::error::AdcpError;
use crate::protocol::negotiation::WireVersion;
use crate::protocol::tools::GET_CAPABILITIES;
use crate::protocol::tree::{Lookup, Object};
use crate::wire::answer::Answer;

pub(super) struct Discovery {
    /// As the seller sent them, in its newest release. Negotiation needs only their versions, so
    /// a flaw elsewhere in them stops no call.
    pub capabilities: Object,
    pub versions: Vec<WireVersion>,
}

impl<A: Application> Client<A> {
    /// The seller's capabilities, in the application's release. They are fetched if they are not
    /// known, or have expired.
    ///
    /// # Errors
    ///
    /// The seller did not give them, shares no release with us, or gave what our release cannot hold.
    pub async fn capabilities(&self) -> Result<A::Capabilities, AdcpError> {
        let connection = &self.connection;
        connection.discovery().await?.typed(connection.application)
    }

    /// Fetches the capabilities anew and forgets the tool list. Only later calls are affected.
    ///
    /// # Errors
    ///
    /// As for [`Self::capabilities`].
    pub async fn refresh_capabilities(&self) -> Result<A::Capabilities, AdcpError> {
        let connection = &self.connection;
        let discovery = connection.discovery.refresh(connection.discover()).await?;
        connection.tools.forget(|_| true);
        discovery.typed(connection.application)
    }
}

impl Connection {
    pub async fn offered_versions(&self) -> Result<Vec<WireVersion>, AdcpError> {
        match self.server_version {
            Some(version) => Ok(vec![version]),
            None => Ok(self.discovery().await?.versions.clone()),
        }
    }

    /// A seller that lists only its major is taken for 3.0, and may yet have a later release.
    pub fn is_known_to_lack_3_1(&self) -> bool {
        let is_oldest = |version: &WireVersion| version.release() == V3_0;
        match &self.server_version {
            Some(version) => is_oldest(version),
            None => self.discovery.peek().is_some_and(|found| {
                let listed = found.capabilities.items(&["adcp", "supported_versions"]);
                !listed.is_empty() && found.versions.iter().all(is_oldest)
            }),
        }
    }

    pub async fn discovery(&self) -> Result<Arc<Discovery>, AdcpError> {
        self.discovery.get(self.discover()).await
    }

    /// The request names no version, because a 3.0 answer has no room for the list of versions.
    async fn discover(&self) -> Result<Discovery, AdcpError> {
        let request = Request {
            tool: GET_CAPABILITIES,
            arguments: "{}",
            is_mutating: false,
            release: None,
            timeout: self.timeout,
            options: None,
        };
        let answer = (self.link.call(request).await?).holding("adcp", GET_CAPABILITIES)?;
        let capabilities = answer.data().cloned().unwrap_or_default();
        let versions = WireVersion::advertised_among(siblings(self.application), &capabilities);
        if let Some(signer) = &self.signer {
            let offered = versions.iter().map(|version| version.release());
            let shared = offered.filter(|release| *release <= self.ceiling.min(self.application));
            let declared = self.server_version.map(WireVersion::release);
            signer.learn(
                &capabilities,
                declared.or(shared.max()).unwrap_or(self.ceiling),
            );
        }
        Ok(Discovery {
            versions,
            capabilities,
        })
    }
}

impl Discovery {
    fn typed<T: Model>(&self, application: Release) -> Result<T, AdcpError> {
        let options = CallOptions::new().response_validation(Validation::Warn);
        let call = Call::of_json(application, GET_CAPABILITIES, b"{}", options)?;
        let result = match call.prepare(call.negotiate(&self.versions)?) {
            Ok(outgoing) => outgoing.finish_as(Answer::success(self.capabilities.clone())),
            Err(refused) => refused.with_data(None),
        };
        result.into_data()
    }
}
