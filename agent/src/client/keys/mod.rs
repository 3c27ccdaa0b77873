//! Fetches signers' public keys.

mod brand;
mod cache;

use std::fmt;

use tokio::time::timeout;

use self::cache::Cached;
use super::Client;
use crate::net::destination::Reach;
use crate::net::guarded::{Guarded, TIME_LIMIT, Unanswered};
use crate::net::tls::Tls;
use crate::protocol::error::ConfigError;
use crate::protocol::negotiation::Transport;
use crate::protocol::tree::Object;
use crate::signing::{Jwks, SignatureErrorKind as Kind, Target};
use crate::verifier::Keys;

const MAX_DOCUMENT_BYTES: usize = 256 << 10;

/// Makes [`Keys`] that are fetched when a signature first needs them, and kept for 30 minutes.
///
/// It connects only to public addresses over HTTPS, and through no proxy. Clones share connections.
#[derive(Clone)]
pub struct KeyFetcher {
    http: Guarded,
    reach: Reach,
}

#[derive(Clone)]
enum Source {
    Jwks(String),
    Agent(Transport, String),
}

/// A signer's keys, and whether its `key_origins` let them be used for each purpose.
#[derive(Clone)]
struct Published {
    keys: Jwks,
    for_requests: Result<(), Kind>,
    for_webhooks: Result<(), Kind>,
}

impl KeyFetcher {
    /// A fetcher that trusts the system's root certificates.
    ///
    /// # Errors
    ///
    /// They cannot be loaded.
    pub fn new() -> Result<Self, ConfigError> {
        Self::within(Reach::Public)
    }

    /// For tests: a fetcher that connects to this machine alone, over HTTP too.
    ///
    /// # Errors
    ///
    /// The HTTP client cannot be made.
    pub fn loopback() -> Result<Self, ConfigError> {
        Self::within(Reach::Loopback)
    }

    /// The keys in the JWKS at this URL.
    ///
    /// # Errors
    ///
    /// The URL is not one that may be fetched.
    pub fn jwks_uri(&self, url: &str) -> Result<Keys, ConfigError> {
        self.keys("jwks_uri", url, Source::Jwks(url.to_owned()))
    }

    /// The keys of the agent at this URL, found through its capabilities and its brand.json.
    ///
    /// # Errors
    ///
    /// The URL is not one that may be fetched.
    pub fn agent(&self, transport: Transport, url: &str) -> Result<Keys, ConfigError> {
        self.keys("agent", url, Source::Agent(transport, url.to_owned()))
    }

    fn within(reach: Reach) -> Result<Self, ConfigError> {
        let http = Guarded::new(reach, &Tls::default())?;
        Ok(Self { http, reach })
    }

    fn keys(&self, setting: &str, url: &str, source: Source) -> Result<Keys, ConfigError> {
        (self.reach.dial(url)).map_err(|refused| ConfigError::new(setting, refused))?;
        Ok(Keys::fetched(Cached::new(self.clone(), source)))
    }

    async fn fetch(&self, source: &Source, now: i64) -> Result<Published, Kind> {
        let (transport, url) = match source {
            Source::Agent(transport, url) => (*transport, url),
            Source::Jwks(url) => {
                return Ok(Published {
                    keys: self.jwks(url).await?,
                    for_requests: Ok(()),
                    for_webhooks: Ok(()),
                });
            }
        };
        let agent = Target::new(url).ok_or(Kind::AgentNotInBrandJson)?;
        let capabilities = self.capabilities(transport, url).await?;
        let brand_url = (brand::url_in(&capabilities))
            .filter(|url| url.scheme == "https" || self.reach == Reach::Loopback)
            .ok_or(Kind::BrandJsonUrlMissing)?;
        let document = self
            .get(&brand_url.uri())
            .await
            .map_err(|cause| match cause {
                Some(Unanswered::TooLarge) => Kind::BrandJsonMalformed,
                Some(Unanswered::Refused(_)) => Kind::BrandJsonUrlMissing,
                _ => Kind::BrandJsonUnreachable,
            })?;
        let jwks_uri = brand::jwks_uri(&document, &brand_url, &agent, now)?;
        let [for_requests, for_webhooks] = brand::check_key_origins(&capabilities, &jwks_uri);
        Ok(Published {
            keys: self.jwks(&jwks_uri.uri()).await?,
            for_requests,
            for_webhooks,
        })
    }

    async fn capabilities(&self, transport: Transport, url: &str) -> Result<Object, Kind> {
        let unreachable = |cause: &dyn fmt::Display| {
            tracing::warn!(target: "adcp::signing", "a signer's capabilities were not fetched: {cause}");
            Kind::CapabilitiesUnreachable
        };
        let http = self
            .http
            .client_for(url)
            .map_err(|cause| unreachable(&cause))?;
        let builder = Client::builder(transport, url).max_response_bytes(MAX_DOCUMENT_BYTES);
        let client = builder
            .through(http)
            .build()
            .map_err(|cause| unreachable(&cause))?;
        let found = timeout(TIME_LIMIT, client.connection.discovery()).await;
        // The signature does not wait for the session to end.
        tokio::spawn(async move { client.close().await });
        let found = found.map_err(|cause| unreachable(&cause))?;
        Ok(found
            .map_err(|error| unreachable(&error.code()))?
            .capabilities
            .clone())
    }

    async fn jwks(&self, url: &str) -> Result<Jwks, Kind> {
        let document = self.get(url).await.map_err(|cause| match cause {
            Some(Unanswered::Refused(_)) => Kind::JwksUntrusted,
            _ => Kind::JwksUnavailable,
        })?;
        Jwks::from_json(document).map_err(|error| {
            tracing::warn!(target: "adcp::signing", "a signer's keys cannot be read: {error}");
            Kind::JwksUnavailable
        })
    }

    /// The error is empty if there was an answer, of another status than success.
    async fn get(&self, url: &str) -> Result<Vec<u8>, Option<Unanswered>> {
        let (error, cause) = match self.http.get(url, MAX_DOCUMENT_BYTES).await {
            Ok(answered) if answered.status.is_success() => return Ok(answered.body),
            Ok(answered) => (None, format!("HTTP {}", answered.status)),
            Err(error) => {
                let cause = error.to_string();
                (Some(error), cause)
            }
        };
        let origin = Target::new(url).map(|url| url.origin());
        tracing::warn!(target: "adcp::signing", origin, "a signer's document was not fetched: {cause}");
        Err(error)
    }
}

impl fmt::Debug for KeyFetcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeyFetcher")
            .field("reach", &self.reach)
            .finish_non_exhaustive()
    }
}
