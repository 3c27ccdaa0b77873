//! The test controller, by which the protocol's compliance runner puts a sandbox into given states.
//!
//! A seller without [`SellerBuilder::test_controller`] has neither the tool nor its capability.
//!
//! ```
//! use adcp_agent::compliance::{Outcome, Refusal, TestController};
//! use adcp_agent::store::MemoryStore;
//! use adcp_agent::{Ledger, Seller};
//!
//! let controller = TestController::new().scenario("force_account_status", async |params, _| {
//!     match (params.account_id.as_deref(), params.status) {
//!         (Some("boots"), Some(status)) => Ok(Outcome::transition("active", &status)),
//!         _ => Err(Refusal::not_found("No account has this id.")),
//!     }
//! });
//! let seller = Seller::builder("Trails")
//!     .protocol("signals")
//!     .ledger(Ledger::new(MemoryStore::new()))
//!     .test_controller(controller)
//!     .build()?;
//! assert!(seller.tools().any(|(tool, _)| tool.name() == "comply_test_controller"));
//! # Ok::<(), adcp_agent::ConfigError>(())
//! ```

mod call;
mod outcome;
mod tasks;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use adcp::App3_2;
use adcp::v3_2::ComplyTestControllerRequestParams as Params;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use self::call::Installed;
pub use self::outcome::{Outcome, Refusal};
use crate::accounts::AccountKey;
use crate::protocol::error::AdcpError;
use crate::seller::{Context, SellerBuilder};

type Scenario =
    Box<dyn Fn(Params, Context) -> BoxFuture<'static, Result<Outcome, Refusal>> + Send + Sync>;
type IsSandbox = Box<
    dyn Fn(Option<AccountKey>, Context) -> BoxFuture<'static, Result<bool, AdcpError>>
        + Send
        + Sync,
>;

/// The scenarios of `comply_test_controller` that are the application's to run.
///
/// The library adds `list_scenarios`, and with a [`Ledger`](crate::Ledger) those that force a task.
#[derive(Default)]
#[must_use]
pub struct TestController {
    scenarios: BTreeMap<String, Scenario>,
    is_sandbox: Option<IsSandbox>,
}

impl TestController {
    /// A controller with only the library's scenarios, for every caller.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a scenario, such as `seed_product`, or replaces one. It runs only for a sandbox, and
    /// only if the request is valid, so `params` has what the schema requires for that name.
    pub fn scenario<F>(
        mut self,
        name: &str,
        run: impl Fn(Params, Context) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Outcome, Refusal>> + Send + 'static,
    {
        let run = move |params, context| run(params, context).boxed();
        self.scenarios.insert(name.to_owned(), Box::new(run));
        self
    }

    /// Gives the hook that says whether a caller, and the account that it names, are a sandbox.
    /// Others are refused with `FORBIDDEN`.
    ///
    /// A request's own `sandbox: true` proves nothing, so a seller that also has live callers needs
    /// this.
    pub fn sandbox<F>(
        mut self,
        hook: impl Fn(Option<AccountKey>, Context) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<bool, AdcpError>> + Send + 'static,
    {
        self.is_sandbox = Some(Box::new(move |account, context| {
            hook(account, context).boxed()
        }));
        self
    }
}

impl<S> SellerBuilder<App3_2, S> {
    /// Serves `comply_test_controller`, whatever the [scope](Self::scope), and declares its scenarios
    /// in `compliance_testing`. Leave this out in production.
    pub fn test_controller(self, controller: TestController) -> Self {
        self.with_controller(Box::new(|has_ledger, answered| {
            Arc::new(Installed::new(controller, has_ledger, answered))
        }))
    }
}

impl fmt::Debug for TestController {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TestController")
            .field("scenarios", &self.scenarios.keys())
            .finish_non_exhaustive()
    }
}
