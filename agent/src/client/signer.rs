//! Signs the requests that a seller lists.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use adcp::{Json, Release};

use super::cache::lock;
use crate::net::fault::MISCONFIGURED;
use crate::net::http::Seal;
use crate::protocol::error::AdcpError;
use crate::protocol::negotiation::Transport;
use crate::protocol::tree::{Lookup, Object};
use crate::signing::{DigestCoverage, Message, Profile, SigningKey};
use crate::verifier::Operation;

pub(super) struct RequestSigner {
    key: SigningKey,
    transport: Transport,
    /// The profile in which everything is signed, whatever the seller lists.
    always: Option<Profile>,
    /// From the latest discovery, if the seller verifies.
    listed: Mutex<Option<Arc<Listed>>>,
}

struct Listed {
    tools: HashSet<String>,
    methods: HashSet<String>,
    coverage: DigestCoverage,
    /// For the frames that carry no call, and so have no release of their own.
    release: Release,
}

impl RequestSigner {
    pub fn new(key: SigningKey, transport: Transport, always: Option<Profile>) -> Self {
        Self {
            key,
            transport,
            always,
            listed: Mutex::default(),
        }
    }

    pub fn needs_discovery(&self) -> bool {
        self.always.is_none()
    }

    pub fn learn(&self, capabilities: &Object, release: Release) {
        let declared = capabilities.object(&["request_signing"]);
        let listed = declared
            .filter(|declared| declared.is_true(&["supported"]))
            .map(|declared| {
                let names = |prefix: &str| {
                    let lists = ["supported_for", "warn_for", "required_for"].into_iter();
                    let names =
                        lists.flat_map(|list| declared.items(&[&format!("{prefix}{list}")]));
                    names.filter_map(Json::as_str).map(str::to_owned).collect()
                };
                let is_declared = |it: &DigestCoverage| {
                    declared.text(&["covers_content_digest"]) == Some(it.name())
                };
                let coverage = [DigestCoverage::Required, DigestCoverage::Forbidden]
                    .into_iter()
                    .find(is_declared);
                Arc::new(Listed {
                    tools: names(""),
                    methods: names("protocol_methods_"),
                    coverage: coverage.unwrap_or(DigestCoverage::Either),
                    release,
                })
            });
        *lock(&self.listed) = listed;
    }

    /// Nothing, if the message goes unsigned.
    fn profile(&self, message: Message, release: Option<Release>) -> Option<Profile> {
        if self.always.is_some() {
            return self.always;
        }
        let listed = lock(&self.listed).clone()?;
        let is_wanted = |operation: &Operation| {
            operation.registers_secret
                || operation.is_among(
                    |tool| listed.tools.contains(tool),
                    |method| listed.methods.contains(method),
                )
        };
        let operations = Operation::all_in(self.transport, message).unwrap_or_default();
        let profile = Profile::of_requests(release.unwrap_or(listed.release), listed.coverage);
        operations.iter().any(is_wanted).then_some(profile)
    }
}

impl Seal for RequestSigner {
    fn seal(
        &self,
        request: &mut reqwest::Request,
        release: Option<Release>,
    ) -> Result<(), AdcpError> {
        let body = request
            .body()
            .and_then(reqwest::Body::as_bytes)
            .unwrap_or_default();
        let message = Message::new(
            request.method(),
            request.url().as_str(),
            request.headers(),
            body,
        );
        if let Some(profile) = self.profile(message, release) {
            let headers = self
                .key
                .sign(profile, message, SystemTime::now())
                .map_err(|error| {
                    AdcpError::new(
                        MISCONFIGURED,
                        format!("the request cannot be signed: {error}"),
                    )
                })?;
            request.headers_mut().extend(headers);
        }
        Ok(())
    }
}
