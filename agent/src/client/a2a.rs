//! A2A 1.0 and 0.3, over JSON-RPC.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use adcp_runtime::__private::ValueRef;
use http::{HeaderMap, HeaderValue, StatusCode};
use reqwest::Url;
use serde_json::json;
use uuid::Uuid;

use super::cache::{Cache, lock};
use super::connection::Request;
use super::rpc::Received;
use crate::net::fault::{Fault, MISCONFIGURED};
use crate::net::http::Http;
use crate::protocol::error::{AdcpError, Issue};
use crate::wire::a2a::{A2aVersion, PROFILE, VERSION_HEADER};
use crate::wire::answer::Answer;
use crate::wire::outbound::Rpc;

const CARD_PATHS: [&str; 2] = [".well-known/agent-card.json", ".well-known/agent.json"];

pub(super) struct Link {
    pub http: Http,
    card: Cache<Card>,
    context_id: Mutex<Option<String>>,
}

struct Card {
    endpoint: Url,
    a2a_version: A2aVersion,
    /// The interface's `tenant` as a member of `params`, with its comma, or nothing.
    tenant: String,
    has_profile: bool,
    skills: BTreeSet<String>,
}

impl Link {
    pub fn new(http: Http, ttl: Duration) -> Self {
        Self {
            http,
            card: Cache::new(ttl),
            context_id: Mutex::new(None),
        }
    }

    pub async fn call(&self, request: Request<'_>) -> Result<Answer, Fault> {
        let card = self.card(request.timeout).await.map_err(Fault::unsent)?;
        let chosen = (request.options).and_then(|options| options.a2a_context_id.as_deref());
        let remembered = (request.options)
            .filter(|_| chosen.is_none())
            .and_then(|_| lock(&self.context_id).clone());
        let context_id = chosen.or(remembered.as_deref());
        let rpc = card.message(request, context_id);
        let mut received = self.post(&card, rpc, request.timeout).await?;
        // A2A has no code for a context that has expired, so any error may mean that.
        if received.is_rpc_error() {
            lock(&self.context_id).take_if(|kept| Some(kept.as_str()) == context_id);
            if remembered.is_some() && !request.is_mutating && !received.asks_to_wait() {
                let rpc = card.message(request, None);
                received = self.post(&card, rpc, request.timeout).await?;
            }
        }

        let reply = received.into_response()?;
        let result = reply.at(&["result"]).filter(|_| card.has_profile);
        let breaches = result.map(breaches).unwrap_or_default();
        let mut answer = Answer::of_a2a(reply);
        answer.breaches = breaches;
        if request.options.is_some() && answer.a2a_context_id.is_some() {
            lock(&self.context_id).clone_from(&answer.a2a_context_id);
        }
        Ok(answer)
    }

    /// Asks after a task that A2A itself holds as pending.
    pub async fn task(&self, id: &str, timeout: Duration) -> Result<Answer, AdcpError> {
        let card = self.card(timeout).await?;
        let method = match card.a2a_version {
            A2aVersion::V1_0 => "GetTask",
            A2aVersion::V0_3 => "tasks/get",
        };
        let rpc = card.request(method, &format!(r#""id":{}"#, json!(id)));
        let received = self.post(&card, rpc, timeout).await?;
        Ok(Answer::of_a2a(received.into_response()?))
    }

    /// Whether the card has this skill, if it has been fetched.
    pub fn has_skill(&self, name: &str) -> bool {
        (self.card.peek()).is_some_and(|card| card.skills.contains(name))
    }

    pub async fn tools(&self, timeout: Duration) -> Result<BTreeSet<String>, AdcpError> {
        Ok(self
            .card
            .refresh(self.fetch_card(timeout))
            .await?
            .skills
            .clone())
    }

    async fn post(&self, card: &Card, rpc: Rpc, timeout: Duration) -> Result<Received, Fault> {
        let mut headers = HeaderMap::new();
        if card.a2a_version == A2aVersion::V1_0 {
            headers.insert(VERSION_HEADER, HeaderValue::from_static("1.0"));
        }
        if card.has_profile {
            headers.insert(
                card.a2a_version.extensions_header(),
                HeaderValue::from_static(PROFILE),
            );
        }
        self.http.post(&card.endpoint, headers, rpc, timeout).await
    }

    async fn card(&self, timeout: Duration) -> Result<Arc<Card>, AdcpError> {
        self.card.get(self.fetch_card(timeout)).await
    }

    /// Looks under the seller's URL, and then at the root of its origin.
    async fn fetch_card(&self, timeout: Duration) -> Result<Card, AdcpError> {
        let base = self.http.url.path().trim_end_matches('/');
        let bases = [base].into_iter().chain((!base.is_empty()).then_some(""));
        let paths: Vec<_> = bases
            .flat_map(|base| CARD_PATHS.map(|path| format!("{base}/{path}")))
            .collect();
        let mut refusals = Vec::new();
        for path in paths {
            let mut url = self.http.url.clone();
            url.set_path(&path);
            let received = self
                .http
                .exchange(self.http.client.get(url), timeout)
                .await?;
            match received.status {
                StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED => {}
                // A gateway may answer so for every path that it does not know.
                StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => refusals.push(received),
                status if !status.is_success() => return Err(received.into_fault().into()),
                _ => {
                    // A web site may answer every path with its front page.
                    if let Some(card) = received.body.message().filter(|body| body.is_object()) {
                        return self.read_card(card);
                    }
                }
            }
        }
        // A 401 goes before a 403, since it says what to mend.
        if let Some(refusal) = refusals.into_iter().min_by_key(|refusal| refusal.status) {
            return Err(refusal.into_fault().into());
        }
        Err(AdcpError::new(
            MISCONFIGURED,
            "the seller has no agent card; check the URL and the transport",
        ))
    }

    fn read_card(&self, card: ValueRef) -> Result<Card, AdcpError> {
        let (a2a_version, url, tenant) = interface(card).ok_or_else(|| {
            AdcpError::new(
                MISCONFIGURED,
                "the agent card offers neither A2A 1.0 nor 0.3 over JSON-RPC",
            )
        })?;
        // Cards often name the address behind a proxy, while the given one works.
        let named = self
            .http
            .url
            .join(url)
            .ok()
            .filter(|url| self.http.trusts(url));
        let endpoint = named.unwrap_or_else(|| {
            tracing::warn!(target: "adcp::client", "the agent card names an origin that is not trusted, so calls go to the given URL");
            self.http.url.clone()
        });
        let mut extensions = card.items(&["capabilities", "extensions"]);
        let skills = card
            .items(&["skills"])
            .filter_map(|skill| skill.text(&["id"]));
        Ok(Card {
            endpoint,
            a2a_version,
            // Protobuf writes an absent tenant as an empty one.
            tenant: member("tenant", tenant.filter(|tenant| !tenant.is_empty())),
            has_profile: extensions.any(|extension| extension.text(&["uri"]) == Some(PROFILE)),
            skills: skills.map(str::to_owned).collect(),
        })
    }
}

impl Card {
    fn message(&self, request: Request<'_>, context_id: Option<&str>) -> Rpc {
        let (a2a_version, tool, arguments) = (self.a2a_version, request.tool, request.arguments);
        let task_id = (request.options).and_then(|options| options.a2a_task_id.as_deref());
        let ids = member("contextId", context_id) + &member("taskId", task_id);
        let key = if self.has_profile {
            "input"
        } else {
            "parameters"
        };
        let part = format!(
            r#"{{{}"data":{{"skill":"{tool}","{key}":{arguments}}}}}"#,
            a2a_version.kind("data")
        );
        let (kind, id, role) = (
            a2a_version.kind("message"),
            Uuid::new_v4(),
            a2a_version.role("user"),
        );
        let message = format!(
            r#""message":{{{kind}{ids}"messageId":"{id}","role":"{role}","parts":[{part}]}}"#
        );
        let rpc = match a2a_version {
            A2aVersion::V1_0 => self.request("SendMessage", &message),
            A2aVersion::V0_3 => self.request(
                "message/send",
                &format!(r#"{message},"configuration":{{"blocking":true}}"#),
            ),
        };
        rpc.in_release(request.release)
    }

    fn request(&self, method: &str, members: &str) -> Rpc {
        Rpc::request(method, &format!("{{{}{members}}}", self.tenant))
    }
}

/// The text of an optional member, with its comma.
fn member(name: &str, value: Option<&str>) -> String {
    (value.map(|value| format!(r#""{name}":{},"#, json!(value)))).unwrap_or_default()
}

/// The newest JSON-RPC interface, with its URL and tenant. A 0.3 card has its own at the top, or
/// among the additional ones.
fn interface(card: ValueRef<'_>) -> Option<(A2aVersion, &str, Option<&str>)> {
    let is_rpc =
        |binding: Option<&str>| binding.is_none_or(|name| name.eq_ignore_ascii_case("JSONRPC"));
    let listed = (card.items(&["supportedInterfaces"]))
        .filter(|interface| is_rpc(interface.text(&["protocolBinding"])))
        .filter_map(|interface| {
            Some((
                A2aVersion::from_version(interface.text(&["protocolVersion"])?)?,
                interface.text(&["url"])?,
                interface.text(&["tenant"]),
            ))
        });
    let older = || {
        let own = Some(card).filter(|card| is_rpc(card.text(&["preferredTransport"])));
        let mut additional = card.items(&["additionalInterfaces"]);
        let interface =
            own.or_else(|| additional.find(|interface| is_rpc(interface.text(&["transport"]))))?;
        Some((A2aVersion::V0_3, interface.text(&["url"])?, None))
    };
    listed
        .min_by_key(|(a2a_version, ..)| std::cmp::Reverse(*a2a_version))
        .or_else(older)
}

/// How a result breaks the rules that the profile adds to A2A 1.0.
fn breaches(result: ValueRef) -> Vec<Issue> {
    let task = result.get("task").unwrap_or(result);
    let state = task.text(&["status", "state"]).unwrap_or_default();
    let mut artifacts = task.items(&["artifacts"]);
    let mut parts = artifacts
        .clone()
        .flat_map(|artifact| artifact.items(&["parts"]));
    let is_queued = parts.any(|part| part.text(&["data", "status"]) == Some("submitted"));
    let rules = [
        (
            result.get("task").is_none() && state.starts_with("TASK_STATE_"),
            "invalid_send_message_response",
            "the A2A result must hold its task under `task`",
        ),
        (
            is_queued && state == "TASK_STATE_SUBMITTED",
            "submitted_handler_return_not_a2a_completed",
            "a submitted AdCP task must travel in a completed A2A task",
        ),
        (
            artifacts.any(|artifact| artifact.at(&["metadata", "adcp_task_id"]).is_some()),
            "adcp_task_id_metadata_duplication",
            "an artifact's metadata must not repeat the AdCP task's id",
        ),
    ];
    let broken = rules.into_iter().filter(|(is_broken, ..)| *is_broken);
    broken
        .map(|(_, keyword, message)| Issue::new("", keyword, message))
        .collect()
}
