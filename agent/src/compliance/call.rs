//! The steps of a call to the controller.

use std::sync::Arc;

use adcp::v3_2::ComplyTestControllerRequestParams as Params;
use adcp::{Json, Model, Release, Subject, V3_0, V3_2};
use adcp_runtime::__private::Payload;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::tasks::{self, Forcing};
use super::{Outcome, Refusal, TestController};
use crate::accounts::AccountKey;
use crate::convert::inbound;
use crate::convert::part::Part;
use crate::convert::tolerance::Tolerance;
use crate::convert::validation::Validation;
use crate::protocol::exchange::{Exchange, Role};
use crate::protocol::tools::TEST_CONTROLLER;
use crate::protocol::tree::{Lookup, Object, list};
use crate::seller::Context;
use crate::seller::controller::Controller;

const LIST: &str = "list_scenarios";

/// A controller, with the scenarios that the rest of its seller allows the library to run.
pub(super) struct Installed {
    own: TestController,
    forcings: Vec<Forcing>,
}

impl Controller for Installed {
    fn scenarios(&self) -> Vec<&str> {
        let forcings = self.forcings.iter().map(|forcing| forcing.name());
        let own = self.own.scenarios.keys().map(String::as_str);
        Vec::from_iter(own.chain(forcings).filter(|name| *name != LIST))
    }

    fn answer(self: Arc<Self>, request: Object, context: Context) -> BoxFuture<'static, Object> {
        let answer = async move {
            let outcome = self.run(request, context).await;
            let mut response = Object::from([("success", outcome.is_ok())]);
            response.extend(outcome.map_or_else(|refusal| refusal.0, |outcome| outcome.0));
            response
        };
        answer.boxed()
    }
}

impl Installed {
    pub fn new(own: TestController, has_ledger: bool, answered: &[&str]) -> Self {
        let mut forcings = if has_ledger {
            tasks::forcings(answered)
        } else {
            Vec::new()
        };
        forcings.retain(|forcing| !own.scenarios.contains_key(forcing.name()));
        Self { own, forcings }
    }

    async fn run(&self, mut request: Object, context: Context) -> Result<Outcome, Refusal> {
        let account = self.admit(&request, &context).await?;
        let name = request.text(&["scenario"]).map(str::to_owned);
        let name = name.ok_or_else(|| Refusal::invalid_params("name a `scenario`"))?;
        if name == LIST {
            let mut names = self.scenarios();
            names.retain(|name| is_listable(context.release(), name));
            return Ok(Outcome(Object::from([("scenarios", list(names))])));
        }
        let forcing = self.forcings.iter().find(|forcing| forcing.name() == name);
        match (self.own.scenarios.get(&name), forcing) {
            (Some(scenario), _) => scenario(params(request, &context)?, context).await,
            (_, Some(Forcing::Arm { tool, .. })) => {
                tasks::force_arm(tool, params(request, &context)?, account, &context).await
            }
            // Its result converts as the response of the task's tool, which the request does not name.
            (_, Some(Forcing::Completion)) => {
                let params = request.remove("params").unwrap_or(Json::Null);
                tasks::force_completion(&params, account, &context).await
            }
            _ => Err(Refusal::unsupported("this seller has no such scenario")),
        }
    }

    /// Comes first, so that a live caller learns nothing. 3.0 does not declare `account`.
    async fn admit(
        &self,
        request: &Object,
        context: &Context,
    ) -> Result<Option<AccountKey>, Refusal> {
        let account = request.get("account");
        let is_claimed = account.map_or(context.release() == V3_0, |account| {
            account.is_true(&["sandbox"])
        });
        let key = account.and_then(AccountKey::of);
        let is_sandbox = match &self.own.is_sandbox {
            Some(hook) if is_claimed => hook(key.clone(), context.clone()).await?,
            _ => is_claimed,
        };
        match is_sandbox {
            true => Ok(key),
            false => Err(Refusal::forbidden(
                "the test controller serves only sandbox accounts",
            )),
        }
    }
}

/// Every release's parameters are a subset of 3.2's, whose schema has more scenarios to check.
fn params(mut request: Object, context: &Context) -> Result<Params, Refusal> {
    request.insert("account", Object::from([("sandbox", true)]));
    let part = Part::request(TEST_CONTROLLER, Validation::Strict);
    let request = upgraded(part, &request, V3_2, context)?;
    let params = request.get("params").map_or(Ok(Params::new()), Model::cast);
    params.map_err(|error| Refusal::invalid_params(error.to_string()))
}

/// Validates what was written in the release `from`, and takes it to the application's.
pub(super) fn upgraded(
    part: Part,
    value: &Object,
    from: Release,
    context: &Context,
) -> Result<Object, Refusal> {
    let mut exchange = Exchange::new(Role::Seller, TEST_CONTROLLER, V3_2, context.wire_version());
    exchange.peer = from;
    let unreadable = |error| part.unreadable(&error);
    let mut convert = || {
        let payload = Payload::of(exchange.releases(), value).map_err(unreadable)?;
        let payload = inbound(&mut exchange, part, payload, Tolerance::None, |plain| plain)?;
        payload.root().read().map_err(unreadable)
    };
    convert().map_err(|error| Refusal::invalid_params(error.message()))
}

/// 3.0 has a closed list of names.
fn is_listable(release: Release, name: &str) -> bool {
    let listing = Object::from([("success", Json::from(true)), ("scenarios", list([name]))]);
    release != V3_0
        || Payload::of(adcp::RELEASES, &listing)
            .and_then(|mut listing| listing.validate(release, Subject::response(TEST_CONTROLLER)))
            .is_ok_and(|problems| problems.is_empty())
}
