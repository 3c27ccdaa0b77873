//! Assembles a seller, and refuses one that cannot work.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::future::ready;
use std::mem::take;
use std::sync::Arc;
use std::time::Duration;

use adcp::{App3_2, Application, Model, Release, Scope, Speaks, Tool};
use adcp_runtime::__private::{Payload, ValueRef, siblings};
use futures_util::FutureExt;

use super::call::after_handler;
use super::capabilities::{Declaration, Edit, promised_tools};
use super::formats::SellerFormats;
use super::{Context, Handler, Seller, SellerState};
use crate::convert::validation::Validation;
use crate::formats::{Formats, declared_dialect};
use crate::protocol::error::{AdcpError, ConfigError, Side};
use crate::protocol::negotiation::{Claim, Served, assert_is_request_of, releases_of};
use crate::protocol::text::printable;
use crate::protocol::tools::GET_CAPABILITIES;

/// The settings and handlers of a [`Seller`]. `A` names the release and the types that the handlers
/// are written against.
#[must_use]
pub struct SellerBuilder<A: Application = App3_2> {
    name: String,
    releases: Vec<Release>,
    declaration: Declaration,
    edits: Vec<Edit<A::Capabilities>>,
    handlers: Vec<(&'static str, Handler)>,
    descriptions: BTreeMap<String, String>,
    scope: Scope,
    formats: Formats,
    request_validation: Validation,
    response_validation: Validation,
    feed_version: Option<String>,
}

impl<A: Application> SellerBuilder<A> {
    pub(super) fn new(name: String) -> Self {
        Self {
            name,
            releases: releases_of(A::RELEASE).collect(),
            declaration: Declaration::default(),
            edits: Vec::new(),
            handlers: Vec::new(),
            descriptions: BTreeMap::new(),
            scope: Scope::new(),
            formats: Formats::new(),
            request_validation: Validation::default(),
            response_validation: Validation::default(),
            feed_version: None,
        }
    }

    /// Adds the handler of the tool whose request it takes. A response, or a request of another
    /// release than `A`'s, does not compile.
    ///
    /// `get_adcp_capabilities` is answered from the declarations, unless it gets a handler too.
    /// The handler of `get_task_status` also answers to `tasks_get` and `tasks/get`, unlisted.
    pub fn handle<R, F>(mut self, handler: impl Fn(R, Context) -> F + Send + Sync + 'static) -> Self
    where
        A: Speaks<R>,
        R: Model,
        F: Future<Output = Result<A::Response, AdcpError>> + Send + 'static,
    {
        const { assert_is_request_of::<A, R>() };
        let untyped = |response: A::Response| {
            Payload::of(siblings(A::RELEASE), &response).map_err(|error| {
                let error = AdcpError::unreadable(A::TOOL, Side::Response, &error);
                after_handler(A::RELEASE, A::TOOL, error)
            })
        };
        let handler = move |request: ValueRef, context| match request.read() {
            Ok(request) => (handler(request, context))
                .map(move |response| response.and_then(untyped))
                .boxed(),
            Err(error) => ready(Err(AdcpError::unreadable(A::TOOL, Side::Request, &error))).boxed(),
        };
        self.handlers.push((A::TOOL, Box::new(handler)));
        self
    }

    /// Replaces a tool's description in tool lists and on the agent card. It is put on one line.
    pub fn describe(mut self, tool: &str, description: &str) -> Self {
        let words: Vec<_> = description.split_whitespace().collect();
        self.descriptions.insert(tool.to_owned(), words.join(" "));
        self
    }

    /// Serves only these releases. The default is the application's and every older one. A
    /// later one cannot be served, and is left out.
    pub fn releases(mut self, releases: impl IntoIterator<Item = Release>) -> Self {
        self.releases = releases.into_iter().collect();
        self
    }

    /// Declares a supported protocol, such as `media_buy`. There must be at least one.
    ///
    /// To declare `media_buy`, a seller that serves 3.0 must also set `account` in its
    /// [capabilities](Self::capabilities).
    pub fn protocol(mut self, name: &str) -> Self {
        self.declaration.protocols.push(name.replace('-', "_"));
        self
    }

    /// Declares a specialism, such as `sales-guaranteed`.
    pub fn specialism(mut self, name: &str) -> Self {
        self.declaration.specialisms.push(name.to_owned());
        self
    }

    /// Declares that the handlers replay a repeated idempotency key for this long, from an hour to
    /// a week. The replaying is theirs to do, in the transaction that makes the change.
    pub fn idempotency(mut self, replay_window: Duration) -> Self {
        self.declaration.replay_window = Some(replay_window);
        self
    }

    /// Declares any other capability, by editing the response that the declarations above make.
    pub fn capabilities(
        mut self,
        edit: impl FnOnce(A::Capabilities) -> A::Capabilities + Send + 'static,
    ) -> Self {
        self.edits.push(Box::new(edit));
        self
    }

    /// Offers only the handled tools that are in `scope`, and those that the capabilities promise.
    /// The others are neither listed nor run, except that discovery always works.
    pub fn scope(mut self, scope: Scope) -> Self {
        self.scope = scope;
        self
    }

    /// Gives what the seller knows about creative formats, beyond what its responses say.
    pub fn formats(mut self, formats: Formats) -> Self {
        self.formats = formats;
        self
    }

    /// Sets what a request that is invalid in the buyer's release does.
    pub fn request_validation(mut self, mode: Validation) -> Self {
        self.request_validation = mode;
        self
    }

    /// Sets what a response that is invalid in the buyer's release does.
    pub fn response_validation(mut self, mode: Validation) -> Self {
        self.response_validation = mode;
        self
    }

    /// Names the version that the feed behind `get_reporting_status` was frozen in. Its data is
    /// signed and never converted, so a feed from before `3.2-rc.6` is refused to every buyer, with
    /// `details.mounted_version`.
    pub fn reporting_feed_version(mut self, version: &str) -> Self {
        self.feed_version = Some(version.to_owned());
        self
    }

    /// Checks the settings, and makes the seller.
    ///
    /// # Errors
    ///
    /// A tool has two handlers, a name is unknown, the capabilities promise a tool with no handler,
    /// or a served release cannot carry them.
    pub fn build(mut self) -> Result<Seller, ConfigError> {
        let served = Served::new(A::RELEASE, &self.releases)
            .ok_or_else(|| ConfigError::new("releases", "serve at least one"))?;
        let capabilities =
            take(&mut self.declaration).into_response(&served, take(&mut self.edits))?;
        if !self
            .handlers
            .iter()
            .any(|(tool, _)| *tool == GET_CAPABILITIES)
        {
            let response = capabilities.clone();
            let handler = move |_: ValueRef, _| ready(Ok(response.clone())).boxed();
            self.handlers.push((GET_CAPABILITIES, Box::new(handler)));
        }
        let offered = self.offered_tools(capabilities.root())?;
        let is_handled = |name: &String| self.handlers.iter().any(|(tool, _)| tool == name);
        if let Some(name) = self.descriptions.keys().find(|name| !is_handled(name)) {
            let cause = format!("`{}` has no handler", printable(name));
            return Err(ConfigError::new("describe", cause));
        }
        let listed = offered.values().map(|tool| {
            let description = self.descriptions.remove(tool.name());
            (*tool, description.unwrap_or_else(|| tool.description()))
        });
        Ok(Seller(Arc::new(SellerState {
            listed: listed.collect(),
            handlers: (self.handlers.into_iter())
                .filter(|(tool, _)| offered.contains_key(tool) || *tool == GET_CAPABILITIES)
                .collect(),
            name: self.name,
            served,
            formats: SellerFormats {
                formats: self.formats,
                declared: declared_dialect(&capabilities.root().read().unwrap_or_default()),
            },
            request_validation: self.request_validation,
            response_validation: self.response_validation,
            unreadable_feed: self
                .feed_version
                .map(unreadable_feed)
                .transpose()?
                .flatten(),
        })))
    }

    fn offered_tools(
        &self,
        capabilities: ValueRef,
    ) -> Result<BTreeMap<&'static str, Tool>, ConfigError> {
        let select = |setting, scope: &Scope| {
            let handled = self.handlers.iter().map(|(tool, _)| *tool);
            (A::RELEASE.select_tools(handled, scope))
                .map_err(|error| ConfigError::new(setting, error))
        };
        select("handle", &Scope::new())?;
        let mut tools = select("scope", &self.scope)?;
        for promised in BTreeSet::from_iter(promised_tools(capabilities)) {
            tools.extend(select("capabilities", &Scope::new().tool(promised))?);
        }
        Ok(tools.into_iter().map(|tool| (tool.name(), tool)).collect())
    }
}

/// Keeps the version of a feed that predates the present form of its signed data.
fn unreadable_feed(version: String) -> Result<Option<String>, ConfigError> {
    const FIRST: ((u64, u64), u64) = ((3, 2), 6);
    let claim = Claim::parse(&version).ok_or_else(|| {
        ConfigError::new(
            "reporting_feed_version",
            "give a wire version, such as `3.2-rc.7`",
        )
    })?;
    let candidate = match claim.prerelease {
        Some(label) => (label
            .strip_prefix("rc.")
            .and_then(|number| number.parse().ok()))
        .unwrap_or(0),
        None => u64::MAX,
    };
    Ok(((claim.number, candidate) < FIRST).then_some(version))
}

impl<A: Application> fmt::Debug for SellerBuilder<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SellerBuilder")
            .field("name", &self.name)
            .field("releases", &self.releases)
            .field("scope", &self.scope)
            .finish_non_exhaustive()
    }
}
