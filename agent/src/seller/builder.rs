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
use super::capabilities::{self, Declaration, Edit, promised_tools};
use super::controller::{self, Install};
use super::facade::{Facades, Installed};
use super::formats::SellerFormats;
use super::ledger::Ledger;
use super::posture::{Posture, Publication};
use super::{Context, Handler, Seller, SellerState, State};
use crate::convert::validation::Validation;
use crate::formats::{Formats, declared_dialect};
use crate::protocol::error::{AdcpError, ConfigError, Side};
use crate::protocol::negotiation::{Claim, Served, assert_is_request_of, releases_of};
use crate::protocol::text::printable;
use crate::protocol::tools::{GET_CAPABILITIES, GET_TASK_STATUS, LIST_TASKS, TEST_CONTROLLER};
use crate::verifier::RequestSigning;

/// The settings and handlers of a [`Seller`]. `A` names the release and the types that the handlers
/// are written against, and `S` the [state](Self::with_state) that they share.
#[must_use]
pub struct SellerBuilder<A: Application = App3_2, S = ()> {
    state: S,
    name: String,
    releases: Vec<Release>,
    default_release: Option<Release>,
    declaration: Declaration,
    edits: Vec<Edit<A::Capabilities>>,
    handlers: Vec<(&'static str, Handler)>,
    facades: Option<Box<dyn Facades>>,
    controller: Option<Install>,
    ledger: Option<Ledger>,
    descriptions: BTreeMap<String, String>,
    scope: Scope,
    posture: Posture,
    formats: Formats,
    request_validation: Validation,
    response_validation: Validation,
    feed_version: Option<String>,
}

impl<A: Application> SellerBuilder<A> {
    pub(super) fn new(name: String) -> Self {
        Self {
            state: (),
            name,
            releases: releases_of(A::RELEASE).collect(),
            default_release: None,
            declaration: Declaration::default(),
            edits: Vec::new(),
            handlers: Vec::new(),
            facades: None,
            controller: None,
            ledger: None,
            descriptions: BTreeMap::new(),
            scope: Scope::new(),
            posture: Posture::default(),
            formats: Formats::new(),
            request_validation: Validation::default(),
            response_validation: Validation::default(),
            feed_version: None,
        }
    }
}

impl<A: Application, S> SellerBuilder<A, S> {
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
        self.handlers.push((A::TOOL, Arc::new(handler)));
        self
    }

    /// Gives the state of the handlers that [`Self::handle_with_state`] adds from here on. Each call
    /// gets a clone, so put what they change behind an `Arc`.
    ///
    /// Earlier handlers keep their state, and `with_state(())` gives a plain `SellerBuilder` again.
    pub fn with_state<T: Clone + Send + Sync + 'static>(self, state: T) -> SellerBuilder<A, T> {
        SellerBuilder {
            state,
            name: self.name,
            releases: self.releases,
            default_release: self.default_release,
            declaration: self.declaration,
            edits: self.edits,
            handlers: self.handlers,
            facades: self.facades,
            controller: self.controller,
            ledger: self.ledger,
            descriptions: self.descriptions,
            scope: self.scope,
            posture: self.posture,
            formats: self.formats,
            request_validation: self.request_validation,
            response_validation: self.response_validation,
            feed_version: self.feed_version,
        }
    }

    /// As [`Self::handle`], for a handler that first takes what [`Self::with_state`] was given.
    pub fn handle_with_state<R, F>(
        self,
        handler: impl Fn(State<S>, R, Context) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: Speaks<R>,
        R: Model,
        S: Clone + Send + Sync + 'static,
        F: Future<Output = Result<A::Response, AdcpError>> + Send + 'static,
    {
        let state = self.state.clone();
        self.handle(move |request: R, context| handler(State(state.clone()), request, context))
    }

    pub(crate) fn with_facades(mut self, facades: Box<dyn Facades>) -> Self {
        self.facades = Some(facades);
        self
    }

    /// Runs a handler once for each idempotency key and replays its answer, and keeps the tasks that
    /// handlers start. The capabilities then declare the ledger's replay window.
    ///
    /// `get_task_status` and `list_tasks` are answered from the ledger, unless they have handlers.
    /// They work whatever the [scope](Self::scope), which only decides whether they are listed.
    ///
    /// If several sellers are built with one ledger, its tasks advance with the formats and the
    /// facades of the first.
    pub fn ledger(mut self, ledger: Ledger) -> Self {
        self.ledger = Some(ledger);
        self
    }

    pub(crate) fn with_controller(mut self, install: Install) -> Self {
        self.controller = Some(install);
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

    /// Serves a request that has neither `adcp_version` nor `adcp_major_version` in this release,
    /// which must be a served one. Without it, that is 3.0 over MCP and the newest over A2A.
    /// Discovery is answered in the newest either way.
    pub fn default_release(mut self, release: Release) -> Self {
        self.default_release = Some(release);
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
    /// a week. The replaying is theirs to do, in the transaction that makes the change. A
    /// [ledger](Self::ledger) does it for them, and declares its own window in place of this one.
    pub fn idempotency(mut self, replay_window: Duration) -> Self {
        self.declaration.replay_window = Some(replay_window);
        self
    }

    /// Declares where peers find this agent's keys: its operator's brand.json, and the origin of
    /// the `jwks_uri` that is listed there. Both are HTTPS. A seller that signs or verifies needs it.
    pub fn identity(mut self, brand_json_url: &str, key_origin: &str) -> Self {
        self.posture.identity = Some(Publication {
            brand_json_url: brand_json_url.to_owned(),
            key_origin: key_origin.to_owned(),
        });
        self
    }

    /// Has `Server` verify signed requests by these rules, and declares them. It needs
    /// [`Self::identity`].
    pub fn request_signing(mut self, rules: RequestSigning) -> Self {
        self.posture.requests = Some(rules);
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
    /// a served release cannot carry them, or facades have no handler to call.
    pub fn build(mut self) -> Result<Seller, ConfigError> {
        let mut served = Served::new(A::RELEASE, &self.releases)
            .ok_or_else(|| ConfigError::new("releases", "serve at least one"))?;
        if let Some(release) = self.default_release {
            served = (served.with_default(release))
                .ok_or_else(|| ConfigError::new("default_release", "name a served release"))?;
        }
        let has_controller = self.install_controller()?;
        let mut capabilities =
            take(&mut self.declaration).into_response(&served, take(&mut self.edits))?;
        capabilities::promise_replays(&served, self.ledger.as_ref(), &mut capabilities)
            .map_err(|error| ConfigError::new("ledger", error))?;
        let polls = self.polls();
        if !self.is_handled(GET_CAPABILITIES) {
            let response = capabilities.clone();
            let handler = move |_: ValueRef, _| ready(Ok(response.clone())).boxed();
            self.handlers.push((GET_CAPABILITIES, Arc::new(handler)));
        }
        let answered = self.answered_tools();
        let mut offered = self.offered_tools(&answered, capabilities.root())?;
        let controller = A::RELEASE.tool(TEST_CONTROLLER).filter(|_| has_controller);
        offered.extend(controller.map(|tool| (tool.name(), tool)));
        let facades = self.install_facades(&mut offered)?;
        let detours = facades.as_ref().map(Installed::detours).unwrap_or_default();
        let posture =
            take(&mut self.posture).settled(&served, offered.keys().copied(), &detours)?;
        (posture.declare(&mut capabilities))
            .map_err(|error| ConfigError::new("identity", error))?;
        capabilities::check(&served, facades.as_ref(), capabilities.clone())?;
        if let Some(name) =
            (self.descriptions.keys()).find(|name| !answered.contains(&name.as_str()))
        {
            let cause = format!("`{}` has no handler", printable(name));
            return Err(ConfigError::new("describe", cause));
        }
        let listed = offered.values().map(|tool| {
            let description = self.descriptions.remove(tool.name());
            (*tool, description.unwrap_or_else(|| tool.description()))
        });
        if let Some(webhooks) = self.ledger.as_ref().and_then(Ledger::webhooks) {
            webhooks.check_published(capabilities.root())?;
        }
        let state = SellerState {
            listed: listed.collect(),
            handlers: (self.handlers.into_iter())
                .filter(|(tool, _)| offered.contains_key(tool) || *tool == GET_CAPABILITIES)
                .collect(),
            facades,
            has_controller,
            ledger: self.ledger,
            polls,
            posture,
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
        };
        if let Some(ledger) = &state.ledger {
            ledger.bind(&state)?;
        }
        Ok(Seller(Arc::new(state)))
    }

    /// The tools that the ledger answers.
    fn polls(&self) -> Vec<&'static str> {
        let is_served = |tool: &&str| self.ledger.is_some() && !self.is_handled(tool);
        Vec::from_iter([GET_TASK_STATUS, LIST_TASKS].into_iter().filter(is_served))
    }

    /// Gives whether there is one.
    fn install_controller(&mut self) -> Result<bool, ConfigError> {
        let Some(install) = self.controller.take() else {
            return Ok(false);
        };
        let controller = install(self.ledger.is_some(), &self.answered_tools());
        self.declaration.scenarios =
            Vec::from_iter(controller.scenarios().into_iter().map(String::from));
        if self.declaration.scenarios.is_empty() {
            let cause = "give it a scenario, or the seller a ledger";
            return Err(ConfigError::new("test_controller", cause));
        }
        (self.handlers).push((TEST_CONTROLLER, controller::handler(controller, A::RELEASE)));
        Ok(true)
    }

    fn is_handled(&self, name: &str) -> bool {
        self.handlers.iter().any(|(tool, _)| *tool == name)
    }

    /// The tool of each handler, and those that only a facade or the ledger answers.
    fn answered_tools(&self) -> Vec<&'static str> {
        let is_handled = |name: &str| self.is_handled(name);
        let facades = (self.facades.iter()).flat_map(|facades| facades.tools(&is_handled));
        let handled = self.handlers.iter().map(|(tool, _)| *tool);
        let polls = (self.polls().into_iter()).filter(|tool| A::RELEASE.tool(tool).is_some());
        (handled
            .chain(facades.filter(|tool| !is_handled(tool)))
            .chain(polls))
        .collect()
    }

    /// A facade calls only handlers that are offered, and is not offered itself without them.
    fn install_facades(
        &mut self,
        offered: &mut BTreeMap<&'static str, Tool>,
    ) -> Result<Option<Installed>, ConfigError> {
        let Some(facades) = self.facades.take() else {
            return Ok(None);
        };
        let can_run = |name: &str| self.is_handled(name) && offered.contains_key(name);
        let (mut tools, capabilities) = (facades.tools(&can_run), facades.capabilities(&can_run));
        if capabilities.is_empty() {
            let cause = "handle and offer one of 3.2's buying tools, such as `list_products`";
            return Err(ConfigError::new("facades", cause));
        }
        tools.retain(|tool| offered.contains_key(tool));
        let polls = self.polls();
        offered.retain(|tool, _| {
            self.is_handled(tool) || tools.contains(tool) || polls.contains(tool)
        });
        Ok(Some(Installed {
            facades: facades.into(),
            tools,
            capabilities,
        }))
    }

    fn offered_tools(
        &self,
        answered: &[&'static str],
        capabilities: ValueRef,
    ) -> Result<BTreeMap<&'static str, Tool>, ConfigError> {
        let select = |setting, scope: &Scope| {
            (A::RELEASE.select_tools(answered.iter().copied(), scope))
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

impl<A: Application, S> fmt::Debug for SellerBuilder<A, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SellerBuilder")
            .field("name", &self.name)
            .field("releases", &self.releases)
            .field("scope", &self.scope)
            .finish_non_exhaustive()
    }
}
