//! One HTTP exchange with a URL that a peer chose.

use std::error::Error;
use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use http::{HeaderMap, StatusCode};
use reqwest::Response;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

use super::destination::{Reach, Refused};
use super::fault::root_cause;
use super::tls::Tls;
use crate::protocol::error::ConfigError;

/// For resolving, connecting, sending and reading together.
pub(crate) const TIME_LIMIT: Duration = Duration::from_secs(10);

/// Shorter than servers commonly keep an idle connection.
const POOL_IDLE_TIMEOUT: Duration = Duration::from_secs(4);

/// A client that dials only within its reach, uses no proxy and follows no redirect. Clones share
/// their connections.
#[derive(Clone)]
pub(crate) struct Guarded {
    client: reqwest::Client,
    reach: Reach,
}

/// A response of any status, a redirect too.
pub(crate) struct Answered {
    pub status: StatusCode,
    pub body: Vec<u8>,
}

/// Why there is no response. It is for the operator: a peer could map the network by it.
#[derive(Debug)]
pub(crate) enum Unanswered {
    Refused(Refused),
    TooLarge,
    TimedOut,
    Network(String),
}

impl Guarded {
    pub fn new(reach: Reach, tls: &Tls) -> Result<Self, ConfigError> {
        let uses_roots = reach == Reach::Public || !tls.roots.is_empty();
        let client = reqwest::Client::builder()
            .tls_backend_preconfigured(tls.config(uses_roots)?)
            .user_agent(concat!("adcp-agent/", env!("CARGO_PKG_VERSION")))
            .dns_resolver(CheckedNames(reach))
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .timeout(TIME_LIMIT)
            .pool_idle_timeout(POOL_IDLE_TIMEOUT)
            .build()
            .map_err(|error| ConfigError::new("client", error.without_url()))?;
        Ok(Self { client, reach })
    }

    /// The client itself, for several exchanges that all stay at the origin of `url`.
    pub fn client_for(&self, url: &str) -> Result<reqwest::Client, Refused> {
        self.reach.dial(url).map(|_| self.client.clone())
    }

    /// Fetches a document of at most `max_bytes`.
    pub async fn get(&self, url: &str, max_bytes: usize) -> Result<Answered, Unanswered> {
        let request = self.client.get(self.reach.dial(url)?);
        read(
            request.header("accept", "application/json").send().await?,
            max_bytes,
        )
        .await
    }

    /// Posts `body` for the answer's status and headers, which no fault in its body can undo.
    pub async fn notify(
        &self,
        url: &str,
        headers: HeaderMap,
        body: Vec<u8>,
    ) -> Result<(StatusCode, HeaderMap), Unanswered> {
        let request = self.client.post(self.reach.dial(url)?);
        let response = request.headers(headers).body(body).send().await?;
        Ok((response.status(), response.headers().clone()))
    }
}

async fn read(mut response: Response, max_bytes: usize) -> Result<Answered, Unanswered> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if chunk.len() > max_bytes - body.len() {
            return Err(Unanswered::TooLarge);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Answered {
        status: response.status(),
        body,
    })
}

/// The connection is made to the addresses that this gives, so a name cannot change after its check.
struct CheckedNames(Reach);

impl Resolve for CheckedNames {
    fn resolve(&self, name: Name) -> Resolving {
        let reach = self.0;
        Box::pin(async move {
            let addresses: Vec<SocketAddr> = match (reach, name.as_str()) {
                (Reach::Public, name) => tokio::net::lookup_host((name, 0)).await?.collect(),
                (Reach::Loopback, "localhost") => {
                    let own: [IpAddr; 2] = [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
                    own.map(|address| SocketAddr::new(address, 0)).into()
                }
                (Reach::Loopback, _) => return Err(Refused::NotLoopback.into()),
            };
            if !addresses.iter().all(|address| reach.allows(address.ip())) {
                return Err(Refused::NotPublic.into());
            }
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

impl From<Refused> for Unanswered {
    fn from(refused: Refused) -> Self {
        Self::Refused(refused)
    }
}

impl From<reqwest::Error> for Unanswered {
    fn from(error: reqwest::Error) -> Self {
        let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
        match causes.find_map(|cause| cause.downcast_ref::<Refused>()) {
            Some(refused) => Self::Refused(*refused),
            None if error.is_timeout() => Self::TimedOut,
            None => Self::Network(root_cause(&error.without_url())),
        }
    }
}

impl fmt::Display for Unanswered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(refused) => refused.fmt(f),
            Self::TooLarge => f.write_str("the answer is over the limit"),
            Self::TimedOut => write!(f, "no answer came within {TIME_LIMIT:?}"),
            Self::Network(cause) => write!(f, "the connection failed: {cause}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_name_is_judged_by_its_addresses() {
        let resolve = |reach| CheckedNames(reach).resolve("localhost".parse().unwrap());
        let refusal = resolve(Reach::Public).await.err().unwrap();
        assert_eq!(refusal.downcast_ref(), Some(&Refused::NotPublic));
        let first = resolve(Reach::Loopback).await.unwrap().next().unwrap();
        assert_eq!(first.ip(), Ipv4Addr::LOCALHOST);
    }
}
