//! Assembles a client, and refuses one that cannot work or would leak its credentials.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use adcp::{AccountKeys, App3_2, Application, MAX_MESSAGE_BYTES, Release};
use adcp_runtime::__private::siblings;
use http::{HeaderMap, HeaderName, HeaderValue};
use reqwest::Url;

use super::cache::Cache;
use super::connection::{BeforeSend, Connection, Link};
use super::pins::Pins;
use super::signer::RequestSigner;
use super::{Client, a2a, mcp};
use crate::accounts::{AccountRegistry, MemoryStore};
use crate::buyer::Outgoing;
use crate::fallback::OperationLog;
use crate::formats::Formats;
use crate::net::destination::is_loopback;
use crate::net::http::Http;
use crate::net::tls::Tls;
use crate::protocol::error::{AdcpError, ConfigError};
use crate::protocol::negotiation::{Transport, WireVersion};
use crate::signing::{Profile, SigningKey};

/// Servers drop idle connections, uvicorn after five seconds. A request that crosses such a close
/// has an unknown fate and is never resent, so we let go first.
const POOL_IDLE_TIMEOUT: Duration = Duration::from_secs(4);

/// The settings of a [`Client`].
#[must_use]
pub struct ClientBuilder<A = App3_2> {
    application: PhantomData<fn() -> A>,
    transport: Transport,
    url: String,
    headers: Vec<(String, String)>,
    trusted_origins: Vec<String>,
    allows_plain_http: bool,
    tls: Tls,
    /// Stands in for the one that the settings would make.
    http_client: Option<reqwest::Client>,
    signing: Option<(SigningKey, Option<Profile>)>,
    ceiling: Release,
    server_version: Option<WireVersion>,
    discovery_ttl: Duration,
    timeout: Duration,
    connect_timeout: Duration,
    poll_interval: Duration,
    max_response_bytes: usize,
    accounts: Option<AccountRegistry>,
    account_keys: AccountKeys,
    operations: Option<OperationLog>,
    formats: Formats,
    before_send: Option<BeforeSend>,
}

impl<A: Application> ClientBuilder<A> {
    pub(super) fn new(transport: Transport, url: &str) -> Self {
        Self {
            application: PhantomData,
            transport,
            url: url.to_owned(),
            headers: Vec::new(),
            trusted_origins: Vec::new(),
            allows_plain_http: false,
            tls: Tls::default(),
            http_client: None,
            signing: None,
            ceiling: A::RELEASE,
            server_version: None,
            discovery_ttl: Duration::from_secs(3600),
            timeout: Duration::from_secs(60),
            connect_timeout: Duration::from_secs(10),
            poll_interval: Duration::from_secs(1),
            max_response_bytes: MAX_MESSAGE_BYTES,
            accounts: None,
            account_keys: AccountKeys::default(),
            operations: None,
            formats: Formats::new(),
            before_send: None,
        }
    }

    /// Sends `Authorization: Bearer` with this token.
    pub fn bearer(self, token: &str) -> Self {
        self.header("authorization", &format!("Bearer {token}"))
    }

    /// Sends this header with every request. Its value is treated as a credential.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Signs what the seller lists in `request_signing`, and any call that registers a webhook's
    /// secret, in the profile of the call's release. A seller that does not verify gets no signature.
    pub fn sign_with(mut self, key: SigningKey) -> Self {
        self.signing = Some((key, None));
        self
    }

    /// Signs every request in this profile, whatever the seller lists. It is for a seller that
    /// refuses even discovery without a signature, or reads another profile than the release's.
    pub fn sign_all_with(mut self, key: SigningKey, profile: Profile) -> Self {
        self.signing = Some((key, Some(profile)));
        self
    }

    pub(super) fn through(mut self, client: reqwest::Client) -> Self {
        self.http_client = Some(client);
        self
    }

    /// Lets a redirect or the agent card lead to this origin, credentials included. By default
    /// nothing is sent to any origin but the seller's URL's.
    pub fn trust_origin(mut self, origin: &str) -> Self {
        self.trusted_origins.push(origin.to_owned());
        self
    }

    /// Lets headers travel over plain HTTP to another machine, as inside a service mesh.
    pub fn allow_plain_http(mut self) -> Self {
        self.allows_plain_http = true;
        self
    }

    /// Trusts the certificates in this PEM text, beside the system's.
    pub fn root_certificates(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.tls.roots.push(pem.into());
        self
    }

    /// Presents a client certificate. The PEM text holds its chain and its private key.
    pub fn client_certificate(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.tls.identity = Some(pem.into());
        self
    }

    /// Negotiates no release above this one, unless a request's own `adcp_version` says otherwise.
    /// None above the application's is ever negotiated.
    pub fn ceiling(mut self, release: Release) -> Self {
        self.ceiling = release;
        self
    }

    /// Declares the seller's only version, so that calls need no discovery.
    pub fn server_version(mut self, version: impl Into<WireVersion>) -> Self {
        self.server_version = Some(version.into());
        self
    }

    /// Sets how long the seller's capabilities, tool list and agent card are kept. The default is
    /// an hour.
    pub fn discovery_ttl(mut self, ttl: Duration) -> Self {
        self.discovery_ttl = ttl;
        self
    }

    /// Limits each request, from connecting to the end of its reply, however often an event stream
    /// is resumed. The default is 60 seconds.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeout = limit;
        self
    }

    /// Limits connecting. The default is 10 seconds.
    pub fn connect_timeout(mut self, limit: Duration) -> Self {
        self.connect_timeout = limit;
        self
    }

    /// Sets the first pause of [`Client::wait`]. The default is a second. Later pauses double, up
    /// to 30 times this.
    pub fn poll_interval(mut self, pause: Duration) -> Self {
        self.poll_interval = pause.max(Duration::from_millis(1));
        self
    }

    /// Limits a reply's body. The default is the most, [`MAX_MESSAGE_BYTES`].
    pub fn max_response_bytes(mut self, limit: usize) -> Self {
        self.max_response_bytes = limit.min(MAX_MESSAGE_BYTES);
        self
    }

    /// Keeps the buyer's accounts at this seller in `registry`. By default they are kept in memory,
    /// so a new process does not know which keys were reduced.
    pub fn accounts(mut self, registry: AccountRegistry) -> Self {
        self.accounts = Some(registry);
        self
    }

    /// Sets the policy on account keys, for every call that has none of its own. The default is
    /// [`AccountKeys::Share`].
    pub fn account_keys(mut self, policy: AccountKeys) -> Self {
        self.account_keys = policy;
        self
    }

    /// Records in `log` the calls that [may fall back](Client::call_or_fall_back). By default they are
    /// kept in memory, so a new process does not know what an earlier one sent.
    pub fn operations(mut self, log: OperationLog) -> Self {
        self.operations = Some(log);
        self
    }

    /// Gives what the buyer knows about creative formats, beyond what discovery shows.
    pub fn formats(mut self, formats: Formats) -> Self {
        self.formats = formats;
        self
    }

    /// Shows `check` each request as it is about to be sent: converted, and in the older tool if the
    /// call falls back. An error fails the call unsent, and takes back what the call has claimed in
    /// the stores. Discovery and polls are not shown.
    pub fn before_send(
        mut self,
        check: impl Fn(&Outgoing) -> Result<(), AdcpError> + Send + Sync + 'static,
    ) -> Self {
        self.before_send = Some(Box::new(check));
        self
    }

    /// Checks the settings, and makes the client. It sends nothing yet.
    ///
    /// # Errors
    ///
    /// A URL, header or certificate is malformed, or credentials would travel unencrypted.
    pub fn build(self) -> Result<Client<A>, ConfigError> {
        if matches!(self.signing, Some((_, Some(Profile::Webhook)))) {
            return Err(ConfigError::new(
                "sign_all_with",
                "the profile must be one for requests",
            ));
        }
        let signer = (self.signing.clone())
            .map(|(key, always)| Arc::new(RequestSigner::new(key, self.transport, always)));
        let http = self.http(signer.clone())?;
        let link = match self.transport {
            Transport::Mcp => Link::Mcp(mcp::Link::new(http)),
            Transport::A2a => Link::A2a(a2a::Link::new(http, self.discovery_ttl)),
        };
        let connection = Connection {
            link,
            application: A::RELEASE,
            ceiling: self.ceiling,
            server_version: self.server_version,
            timeout: self.timeout,
            poll_interval: self.poll_interval,
            discovery: Cache::new(self.discovery_ttl),
            tools: Cache::new(self.discovery_ttl),
            pins: Pins::default(),
            signer,
            poll_tool: Default::default(),
            accounts: (self.accounts)
                .unwrap_or_else(|| AccountRegistry::new(MemoryStore::new(), "", &self.url)),
            account_keys: self.account_keys,
            operations: (self.operations)
                .unwrap_or_else(|| OperationLog::new(MemoryStore::new(), "", &self.url)),
            formats: (self.formats, self.url),
            before_send: self.before_send,
        };
        Ok(Client {
            connection: Arc::new(connection),
            application: PhantomData,
        })
    }

    fn http(&self, signer: Option<Arc<RequestSigner>>) -> Result<Http, ConfigError> {
        let url = self.parse_url("url", &self.url)?;
        let mut origins = vec![url.clone()];
        for origin in &self.trusted_origins {
            origins.push(self.parse_url("trust_origin", origin)?);
        }
        Ok(Http {
            client: (self.http_client.clone()).map_or_else(|| self.own_client(&origins), Ok)?,
            url,
            origins,
            has_credentials: !self.headers.is_empty(),
            max_response_bytes: self.max_response_bytes,
            releases: siblings(A::RELEASE),
            seal: signer.map(|signer| signer as _),
        })
    }

    fn own_client(&self, origins: &[Url]) -> Result<reqwest::Client, ConfigError> {
        let uses_tls = origins.iter().any(|origin| origin.scheme() == "https");
        let mut client = reqwest::Client::builder()
            .tls_backend_preconfigured(self.tls.config(uses_tls)?)
            .user_agent(concat!("adcp-agent/", env!("CARGO_PKG_VERSION")))
            .default_headers(self.header_map()?)
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .connect_timeout(self.connect_timeout)
            .pool_idle_timeout(POOL_IDLE_TIMEOUT);
        // A proxy from the environment would see the credentials, and has its own loopback anyway.
        if origins.iter().any(is_loopback) {
            client = client.no_proxy();
        }
        (client.build()).map_err(|error| ConfigError::new("client", error.without_url()))
    }

    fn parse_url(&self, setting: &str, text: &str) -> Result<Url, ConfigError> {
        let url = Url::parse(text).map_err(|error| {
            ConfigError::new(
                setting,
                format!("{error}; give one such as https://seller.example/mcp"),
            )
        })?;
        let is_exposed = !self.headers.is_empty() && !self.allows_plain_http && !is_loopback(&url);
        let cause = match url.scheme() {
            _ if !url.username().is_empty() || url.password().is_some() => {
                "give credentials as a header, not in the URL"
            }
            "http" if is_exposed => {
                "headers would travel unencrypted; use https, or allow_plain_http"
            }
            "http" | "https" => return Ok(url),
            _ => "it must start with https:// or http://",
        };
        Err(ConfigError::new(setting, cause))
    }

    /// A malformed name is not repeated, since it may be a whole header with its value.
    fn header_map(&self) -> Result<HeaderMap, ConfigError> {
        let mut headers = HeaderMap::new();
        for (name, value) in &self.headers {
            let name = HeaderName::try_from(name).map_err(|_| {
                ConfigError::new(
                    "header",
                    "a name is empty, or has a character that HTTP forbids",
                )
            })?;
            let mut value = HeaderValue::try_from(value).map_err(|_| {
                ConfigError::new(
                    "header",
                    format!("the value of `{name}` has a line break or a control character"),
                )
            })?;
            value.set_sensitive(true);
            headers
                .try_insert(name, value)
                .map_err(|error| ConfigError::new("header", error))?;
        }
        Ok(headers)
    }
}

/// It leaves out the URL, the headers and the key, which may hold credentials.
impl<A> fmt::Debug for ClientBuilder<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientBuilder")
            .field("transport", &self.transport)
            .field("timeout", &self.timeout)
            .finish_non_exhaustive()
    }
}
