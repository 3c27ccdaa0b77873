//! The agent card, in a form that both A2A 1.0 and 0.3 clients read.

use std::collections::BTreeMap;
use std::sync::Arc;

use adcp::Json;
use axum::extract::{OriginalUri, State};
use http::header::HOST;
use http::uri::Authority;
use http::{HeaderMap, StatusCode, Uri};
use serde_json::{Value, json};

use crate::protocol::tools::GET_CAPABILITIES;
use crate::protocol::tree::Object;
use crate::seller::Seller;
use crate::wire::a2a::PROFILE;
use crate::wire::rpc::{Frame, Refusal, json_response, write};

pub(super) struct Card {
    name: String,
    skills: Vec<Value>,
    url: Option<String>,
    /// The application's members, which go over ours.
    overrides: Object,
}

impl Card {
    pub fn new(seller: &Seller, url: Option<String>, overrides: Object) -> Self {
        let mut tools: BTreeMap<_, _> = (seller.tools())
            .map(|(tool, description)| (tool.name(), description.to_owned()))
            .collect();
        // The profile requires this skill, and it is served under any scope.
        if let Some(discovery) = seller.manifest_entry(GET_CAPABILITIES) {
            tools
                .entry(GET_CAPABILITIES)
                .or_insert_with(|| discovery.description());
        }
        let skills = tools.into_iter().map(|(name, description)| {
            json!({"id": name, "name": name, "description": description, "tags": ["adcp"]})
        });
        Self {
            name: seller.name().to_owned(),
            skills: skills.collect(),
            url,
            overrides,
        }
    }

    fn members(&self, url: &str) -> Json {
        let interface =
            |version| json!({"url": url, "protocolBinding": "JSONRPC", "protocolVersion": version});
        let mut card = Json::from(json!({
            "name": self.name,
            "description": "An Ad Context Protocol agent",
            "version": env!("CARGO_PKG_VERSION"),
            "supportedInterfaces": [interface("1.0"), interface("0.3")],
            "url": url,
            "protocolVersion": "0.3",
            "preferredTransport": "JSONRPC",
            "capabilities": {
                "streaming": false,
                "pushNotifications": false,
                "extensions": [{"uri": PROFILE, "description": "AdCP calls as data parts", "required": false}],
            },
            "defaultInputModes": ["application/json"],
            "defaultOutputModes": ["application/json"],
            "skills": self.skills,
        }));
        if let Json::Object(members) = &mut card {
            members.extend(self.overrides.clone());
        }
        card
    }
}

pub(super) async fn serve(
    State(card): State<Arc<Card>>,
    OriginalUri(uri): OriginalUri,
    headers: HeaderMap,
) -> Result<Frame, Refusal> {
    let url = (card.url.clone().or_else(|| own_url(&uri, &headers))).ok_or_else(|| {
        Refusal::invalid(StatusCode::BAD_REQUEST, "the Host header must name a host")
    })?;
    Ok(json_response(StatusCode::OK, write(&card.members(&url))))
}

/// The endpoint is wherever the router is mounted. A nested router's root has no trailing slash.
fn own_url(uri: &Uri, headers: &HeaderMap) -> Option<String> {
    let host = match uri.authority() {
        Some(host) => host.clone(),
        None => Authority::try_from(headers.get(HOST)?.as_bytes()).ok()?,
    };
    let (mount, _) = uri.path().rsplit_once("/.well-known/")?;
    Some(format!(
        "http://{host}{}",
        if mount.is_empty() { "/" } else { mount }
    ))
}
