//! Which requests a seller wants signed, and who the caller then is.

use std::collections::BTreeSet;

use adcp::{Json, V3_2};

use super::operation::{MCP_CALL, Operation};
use super::{SignedBy, Verifier};
use crate::protocol::error::ConfigError;
use crate::protocol::identity::Identity;
use crate::protocol::negotiation::Served;
use crate::protocol::text::printable;
use crate::protocol::tree::{Object, list};
use crate::signing::{
    DigestCoverage, Message, Profile, SignatureError, SignatureErrorKind as Kind, Target,
};

const SETTING: &str = "request_signing";
/// The one A2A method that a `Server` answers, in 1.0 and in 0.3.
const SERVED_SENDS: [&str; 2] = ["SendMessage", "message/send"];

/// A seller's rules on signed requests. Every signature that arrives is verified, and the lists say
/// what happens without one.
#[derive(Clone, Debug)]
#[must_use]
pub struct RequestSigning {
    verifier: Verifier,
    origin: String,
    profile: Option<Profile>,
    required: Names,
    warned: Names,
    /// Whether the capabilities can hold the names of A2A 1.0's methods, as from 3.2.
    spells_a2a_1: bool,
}

#[derive(Clone, Debug, Default)]
struct Names {
    tools: BTreeSet<String>,
    methods: BTreeSet<String>,
}

impl RequestSigning {
    /// `public_origin` is where buyers send to, such as `https://seller.example`. If a proxy takes
    /// a prefix off the path, end it with that prefix. Forwarding headers are never read.
    pub fn new(verifier: Verifier, public_origin: &str) -> Self {
        Self {
            verifier,
            origin: public_origin.to_owned(),
            profile: None,
            required: Names::default(),
            warned: Names::default(),
            spells_a2a_1: true,
        }
    }

    /// Refuses an unsigned call of these tools, unless it has another valid credential. A seller adds
    /// each old tool whose facade would run one of their handlers.
    pub fn required_for(mut self, tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.required
            .tools
            .extend(tools.into_iter().map(Into::into));
        self
    }

    /// As [`Self::required_for`], but a well-formed signature that fails is only logged, if the call
    /// has another valid credential. It is for finding out who is ready.
    pub fn warn_for(mut self, tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.warned.tools.extend(tools.into_iter().map(Into::into));
        self
    }

    /// As [`Self::required_for`], for JSON-RPC methods such as `tasks/cancel`.
    pub fn methods_required_for(
        mut self,
        methods: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.required
            .methods
            .extend(methods.into_iter().map(Into::into));
        self
    }

    /// As [`Self::warn_for`], for JSON-RPC methods.
    pub fn methods_warn_for(
        mut self,
        methods: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.warned
            .methods
            .extend(methods.into_iter().map(Into::into));
        self
    }

    /// Sets the profile of every signer that has none of its own. The default is 3.2's, or at a
    /// seller of older releases alone, the legacy one with the digest required.
    pub fn profile(mut self, profile: Profile) -> Self {
        self.profile = Some(profile);
        self
    }

    /// Decides on a request, and gives its caller. `Server` does this itself, so it is for a
    /// transport of your own. `credential` is whom any other authentication found.
    ///
    /// That caller stays the caller, so that its keys and tasks are the same signed or unsigned.
    /// Without one, the signer is the caller. Either has a [`SignedBy`] if the signature holds. The
    /// signer must be that caller if the caller is a signer too, or if the call gives a webhook's
    /// `authentication`, which an intermediary could otherwise add.
    ///
    /// # Errors
    ///
    /// The signature fails, or is missing where it is needed.
    pub async fn admit(
        &self,
        operations: &[Operation],
        message: Message<'_>,
        credential: Option<Identity>,
    ) -> Result<Option<Identity>, SignatureError> {
        let profile = self.profile.unwrap_or(Profile::Request);
        let registers_secret = operations.iter().any(|it| it.registers_secret);
        let verdict = match credential.as_ref().map(Identity::id) {
            Some(id) if registers_secret || self.verifier.knows(id) => {
                self.verifier.verify_as(id, profile, message).await
            }
            _ => self.verifier.verify(profile, message).await,
        };
        let error = match verdict {
            Ok(signer) => {
                return Ok(Some(match (credential, signer.get::<SignedBy>()) {
                    (Some(caller), Some(signed_by)) => caller.with(signed_by.clone()),
                    _ => signer,
                }));
            }
            Err(error) => error,
        };
        let is_required = operations.iter().any(|it| self.required.has(it));
        let warned = operations.iter().filter(|it| self.warned.has(it)).count();
        let may_pass = match error.kind() {
            _ if registers_secret => false,
            Kind::Required => credential.is_some() || !(is_required || warned > 0),
            Kind::HeaderMalformed | Kind::BodyMalformed => false,
            _ => credential.is_some() && !is_required && warned == operations.len().max(1),
        };
        if !may_pass {
            return Err(error);
        }
        if warned > 0 {
            let caller = credential.as_ref().map(|caller| printable(caller.id()));
            tracing::warn!(target: "adcp::signing", caller, "a request passed on another credential: {error}");
        }
        Ok(credential)
    }

    /// The URL that a buyer signed, of the path and query that arrived.
    #[cfg(feature = "server")]
    pub(crate) fn url_of(&self, path_and_query: &str) -> String {
        format!("{}{path_and_query}", self.origin)
    }

    /// Checks the settings against a seller's releases, and fills in the defaults. `detours` has each
    /// tool that a facade answers, with a tool whose handler it may run.
    pub(crate) fn settled(
        mut self,
        served: &Served,
        detours: &[(&str, &str)],
    ) -> Result<Self, ConfigError> {
        let invalid = |cause: &str| Err(ConfigError::new(SETTING, cause));
        let Some(origin) = Target::new(&self.origin).filter(|origin| origin.query.is_empty())
        else {
            return invalid("give a public origin such as https://seller.example");
        };
        self.origin = origin.uri().trim_end_matches('/').to_owned();
        let newest = served
            .releases()
            .iter()
            .copied()
            .max()
            .unwrap_or(served.application());
        let default = Profile::of_requests(newest, DigestCoverage::Required);
        let profile = *self.profile.get_or_insert(default);
        if profile == Profile::Webhook {
            return invalid("the profile must be one for requests");
        }
        if default == Profile::Request && profile.coverage() != DigestCoverage::Required {
            return invalid(
                "a seller of 3.2 must require the digest; give older buyers a `Signer::request_profile`",
            );
        }
        if !self.required.tools.is_disjoint(&self.warned.tools)
            || !self.required.methods.is_disjoint(&self.warned.methods)
        {
            return invalid("nothing can be both required and warned for");
        }
        self.spells_a2a_1 = served.application() >= V3_2;
        self.required.close(detours);
        self.warned.close(detours);
        self.warned.tools = &self.warned.tools - &self.required.tools;
        self.warned.methods = &self.warned.methods - &self.required.methods;
        let (required, warned) = (&self.required, &self.warned);
        let mut tools = required.tools.union(&warned.tools);
        if let Some(name) = tools.find(|name| served.application().tool(name).is_none()) {
            return invalid(&format!("`{}` is no AdCP tool", printable(name)));
        }
        let mut methods = required.methods.union(&warned.methods);
        if let Some(name) = methods.find(|name| !is_method(name)) {
            return invalid(&format!(
                "`{}` is no method that can be listed",
                printable(name)
            ));
        }
        Ok(self)
    }

    /// The capability `request_signing`. Every tool is listed, so that a buyer with no other
    /// credential signs its polls too, and is the same caller in them.
    pub(crate) fn capability<'a>(&'a self, tools: impl IntoIterator<Item = &'a str>) -> Object {
        let (required, warned) = (&self.required, &self.warned);
        let names = |names: &BTreeSet<String>| list(names.iter().map(String::as_str));
        let listed = required.tools.union(&warned.tools).map(String::as_str);
        let coverage = self.profile.unwrap_or(Profile::Request).coverage();
        let mut capability = Object::from([
            ("supported", Json::from(true)),
            ("covers_content_digest", coverage.name().into()),
            (
                "supported_for",
                list(BTreeSet::from_iter(listed.chain(tools))),
            ),
            ("required_for", names(&required.tools)),
            ("warn_for", names(&warned.tools)),
        ]);
        let methods = &required.methods | &warned.methods;
        if !methods.is_empty() {
            let names = |names: &BTreeSet<String>| {
                let names = names.iter().map(String::as_str);
                list(names.filter(|name| self.spells_a2a_1 || name.contains('/')))
            };
            capability.insert("protocol_methods_supported_for", names(&methods));
            capability.insert("protocol_methods_required_for", names(&required.methods));
            capability.insert("protocol_methods_warn_for", names(&warned.methods));
        }
        capability
    }
}

impl Names {
    /// Adds every other name by which a caller could get what is listed.
    fn close(&mut self, detours: &[(&str, &str)]) {
        for (old, new) in detours {
            if self.tools.contains(*new) {
                self.tools.insert((*old).to_owned());
            }
        }
        if SERVED_SENDS.iter().any(|name| self.methods.contains(*name)) {
            self.methods.extend(SERVED_SENDS.map(str::to_owned));
        }
    }

    fn has(&self, operation: &Operation) -> bool {
        operation.is_among(
            |tool| self.tools.contains(tool),
            |method| self.methods.contains(method),
        )
    }
}

/// A2A 1.0 has names such as `CancelTask`, and 0.3 and MCP have paths such as `tasks/cancel`.
fn is_method(name: &str) -> bool {
    let is_word = |word: &str| {
        word.starts_with(|first: char| first.is_ascii_alphabetic())
            && word
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    name.split('/').all(is_word)
        && name.contains('/') == name.starts_with(char::is_lowercase)
        && name != MCP_CALL
}
