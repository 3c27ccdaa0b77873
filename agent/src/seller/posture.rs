//! What a seller declares about signing, which follows from its settings.

use adcp::Json;
use adcp_runtime::__private::{Payload, ValueId, ValueRef};

use crate::protocol::error::ConfigError;
use crate::protocol::negotiation::Served;
use crate::protocol::tree::Object;
use crate::signing::Target;
use crate::verifier::RequestSigning;

/// The capabilities that need an `identity`, which are also the names in its `key_origins`.
const PURPOSES: [&str; 2] = ["request_signing", "webhook_signing"];

#[derive(Clone, Default)]
pub(super) struct Posture {
    pub identity: Option<Publication>,
    pub requests: Option<RequestSigning>,
    /// What `requests` comes to, once the tools are known.
    capability: Option<Object>,
}

/// Where peers find a seller's keys.
#[derive(Clone)]
pub(super) struct Publication {
    pub brand_json_url: String,
    pub key_origin: String,
}

impl Posture {
    pub fn settled<'a>(
        mut self,
        served: &Served,
        tools: impl Iterator<Item = &'a str>,
        detours: &[(&str, &str)],
    ) -> Result<Self, ConfigError> {
        if let Some(identity) = &mut self.identity {
            let https = |url| {
                (Target::new(url).filter(|url| url.scheme == "https")).ok_or_else(|| {
                    ConfigError::new("identity", "both URLs must start with https://")
                })
            };
            (identity.brand_json_url, identity.key_origin) = (
                https(&identity.brand_json_url)?.uri(),
                https(&identity.key_origin)?.origin(),
            );
        }
        if let Some(requests) = self.requests.take() {
            if self.identity.is_none() {
                let cause =
                    "set `identity` too, since the protocol wants it of a seller that verifies";
                return Err(ConfigError::new("request_signing", cause));
            }
            let requests = requests.settled(served, detours)?;
            self.capability = Some(requests.capability(Vec::from_iter(tools)));
            self.requests = Some(requests);
        }
        Ok(self)
    }

    /// Writes over what a handler said, so that nothing is declared that is not enforced.
    pub fn declare(&self, response: &mut Payload) -> Result<(), adcp::Error> {
        if let Some(capability) = &self.capability {
            response.set(ValueId::ROOT, "request_signing", capability)?;
        }
        let Some(identity) = &self.identity else {
            return Ok(());
        };
        let is_supported = |purpose: &&str| {
            let flag = response.root().at(&[purpose, "supported"]);
            flag.is_some_and(|flag| flag.read().is_ok_and(|flag: Json| flag == Json::Bool(true)))
        };
        let purposes = Vec::from_iter(PURPOSES.into_iter().filter(is_supported));
        let own = object(response, ValueId::ROOT, "identity")?;
        response.set(
            own,
            "brand_json_url",
            &Json::from(identity.brand_json_url.as_str()),
        )?;
        for purpose in purposes {
            let origins = object(response, own, "key_origins")?;
            response.set(origins, purpose, &Json::from(identity.key_origin.as_str()))?;
        }
        Ok(())
    }
}

/// The object that is a member of `outer`, which is made if there is none.
fn object(response: &mut Payload, outer: ValueId, name: &str) -> Result<ValueId, adcp::Error> {
    match response.value(outer).object(&[name]).map(ValueRef::id) {
        Some(found) => Ok(found),
        None => response.set(outer, name, &Object::new()),
    }
}
