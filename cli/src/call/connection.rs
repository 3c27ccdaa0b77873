//! How the seller is reached, and what to change when it cannot be.

use std::time::Duration;

use adcp_agent::{AdcpError, Client, ClientBuilder, Transport};
use tokio::time::timeout;

use super::COURTESY;
use super::token::Token;
use crate::arguments::{Call, TransportName};
use crate::failure::Failure;

/// The client's messages name its own settings, which are flags here.
const SETTINGS: [(&str, &str); 4] = [
    ("trust_origin", "--trust-origin"),
    ("allow_plain_http", "--allow-plain-http"),
    ("as a header", "in ADCP_TOKEN or --token-file"),
    ("headers would", "the token would"),
];

pub struct Seller<'a> {
    arguments: &'a Call,
    token: Option<Token>,
}

impl<'a> Seller<'a> {
    /// Checks the URL and the settings, and connects to nothing.
    pub fn new(arguments: &'a Call, token: Option<Token>) -> Result<Self, Failure> {
        let seller = Self { arguments, token };
        build(seller.builder(arguments.transport))?;
        Ok(seller)
    }

    pub fn builder(&self, transport: TransportName) -> ClientBuilder {
        let arguments = self.arguments;
        let transport = match transport {
            TransportName::Mcp => Transport::Mcp,
            TransportName::A2a => Transport::A2a,
        };
        let mut builder = Client::builder(transport, &arguments.url)
            .timeout(Duration::from_secs(arguments.timeout))
            .account_keys(arguments.account_keys);
        if let Some(token) = &self.token {
            builder = builder.bearer(token.reveal());
        }
        if let Some(release) = arguments.ceiling {
            builder = builder.ceiling(release);
        }
        if let Some(release) = arguments.server_version {
            builder = builder.server_version(release);
        }
        if arguments.allow_plain_http {
            builder = builder.allow_plain_http();
        }
        (arguments.trust_origin.iter())
            .fold(builder, |builder, origin| builder.trust_origin(origin))
    }

    /// The remedy for an error that came before any tool answered.
    pub async fn remedy(&self, error: &AdcpError) -> Option<String> {
        let is_redirect = (error.detail("http_status").and_then(adcp::Json::as_u64))
            .is_some_and(|status| (300..400).contains(&status));
        let remedy = match error.code() {
            "AUTH_MISSING" | "AUTH_REQUIRED" | "AUTH_INVALID" | "PERMISSION_DENIED"
                if self.token.is_none() =>
            {
                "give a bearer token, in ADCP_TOKEN or with --token-file"
            }
            _ if is_redirect => {
                "give the redirect's target as the URL, or name its origin with --trust-origin"
            }
            "CONFIGURATION_ERROR"
            | "INVALID_REQUEST"
            | "INTERNAL_ERROR"
            | "UNSUPPORTED_FEATURE" => {
                return self.other_transport(error).await.map(String::from);
            }
            _ => return None,
        };
        Some(remedy.to_owned())
    }

    /// Asks the same URL for its tools, in the transport that was not chosen.
    async fn other_transport(&self, error: &AdcpError) -> Option<&'static str> {
        let chosen = self.arguments.transport;
        if error
            .detail("store")
            .or(error.detail("account_store"))
            .is_some()
            || self.speaks(chosen).await
        {
            return None;
        }
        Some(match chosen {
            TransportName::Mcp if self.speaks(TransportName::A2a).await => {
                "this URL leads to an A2A agent; add --transport a2a, or give the MCP endpoint, which usually ends in /mcp"
            }
            TransportName::A2a if self.speaks(TransportName::Mcp).await => {
                "this URL is an MCP endpoint; use --transport mcp"
            }
            _ => {
                "this URL lists no AdCP tool over MCP or A2A; an MCP endpoint usually ends in /mcp, and --transport a2a takes the address that has the agent card"
            }
        })
    }

    async fn speaks(&self, transport: TransportName) -> bool {
        let Ok(client) = self.builder(transport).build() else {
            return false;
        };
        let has_tools = client.tools().await.is_ok();
        timeout(COURTESY, client.close()).await.ok();
        has_tools
    }
}

pub fn build(builder: ClientBuilder) -> Result<Client, Failure> {
    builder.build().map_err(|error| {
        let reword = |text: String, (setting, flag): (&str, &str)| text.replace(setting, flag);
        Failure::Input(SETTINGS.into_iter().fold(error.to_string(), reword))
    })
}
