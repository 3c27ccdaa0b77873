//! Serves the old buying tools from a seller's handlers of the new ones.
//!
//! A facade makes a [`Draft`](draft::Draft) of the new request, refuses what it cannot carry, makes
//! at most one call that changes anything, and gives the answer the old tool's
//! [`Shape`](shape::Shape).

mod account;
mod call;
mod commitment;
mod create;
mod criteria;
mod discovery;
mod draft;
mod listing;
mod members;
mod offers;
mod pages;
mod pins;
mod product;
mod proposal;
mod records;
mod refine;
mod shape;
mod tasks;
mod update;

use adcp::Application;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use self::call::Call;
use super::rows::{
    ACCEPT_PROPOSAL, BUY_PRODUCTS, CONTROL_MEDIA_BUY, CREATE_MEDIA_BUY, GET_PRODUCTS,
    LIST_PRODUCTS, REFINE_PROPOSALS, REQUEST_PROPOSALS, UPDATE_MEDIA_BUY,
};
use crate::protocol::error::AdcpError;
use crate::protocol::tools::{GET_TASK_STATUS, LIST_TASKS};
use crate::protocol::tree::{Object, list};
use crate::seller::SellerBuilder;
use crate::seller::facade::{Backend, Facades, IsHandled};
use crate::store::{Records, Store};

const LIFECYCLE_TOOLS: [&str; 7] = [
    LIST_PRODUCTS,
    REQUEST_PROPOSALS,
    REFINE_PROPOSALS,
    "decline_proposals",
    BUY_PRODUCTS,
    ACCEPT_PROPOSAL,
    CONTROL_MEDIA_BUY,
];

impl<A: Application, S> SellerBuilder<A, S> {
    /// Also serves `get_products`, `create_media_buy` and `update_media_buy`, to buyers of every
    /// served release, from the handlers of the tools that replace them in 3.2. A handler for an
    /// old tool wins over its facade.
    ///
    /// What the new tool cannot carry is refused with `UNSUPPORTED_FEATURE`, before any handler
    /// changes anything. The capabilities' `lifecycle_tools` and `buying_modes` default to what is
    /// handled.
    ///
    /// All replicas must share `store`. It keeps the proposals that buyers were shown, their tasks,
    /// and what makes a retry reach the handler as the same request.
    pub fn facades(self, store: impl Store) -> Self {
        self.with_facades(Box::new(OldTools(Records::new(store))))
    }
}

struct OldTools(Records);

impl Facades for OldTools {
    fn tools(&self, is_handled: IsHandled) -> Vec<&'static str> {
        let can_buy = is_handled(BUY_PRODUCTS) && is_handled(LIST_PRODUCTS);
        let old = [
            (GET_PRODUCTS, !buying_modes(is_handled).is_empty()),
            (CREATE_MEDIA_BUY, can_buy || is_handled(ACCEPT_PROPOSAL)),
            (UPDATE_MEDIA_BUY, is_handled(CONTROL_MEDIA_BUY)),
        ];
        let served = old
            .into_iter()
            .filter(|(tool, can)| *can && !is_handled(tool));
        let polls = [GET_TASK_STATUS, LIST_TASKS].into_iter();
        (served.map(|(tool, _)| tool))
            .chain(polls.filter(|tool| is_handled(tool)))
            .collect()
    }

    fn successors(&self, tool: &str) -> &'static [&'static str] {
        match tool {
            GET_PRODUCTS => &[LIST_PRODUCTS, REQUEST_PROPOSALS, REFINE_PROPOSALS],
            CREATE_MEDIA_BUY => &[LIST_PRODUCTS, BUY_PRODUCTS, ACCEPT_PROPOSAL],
            UPDATE_MEDIA_BUY => &[CONTROL_MEDIA_BUY],
            _ => &[],
        }
    }

    fn capabilities(&self, is_handled: IsHandled) -> Object {
        let tools = Vec::from_iter(LIFECYCLE_TOOLS.into_iter().filter(|tool| is_handled(tool)));
        // Only the seller knows the modes of a handler of its own.
        let modes = Some(buying_modes(is_handled)).filter(|_| !is_handled(GET_PRODUCTS));
        [
            ("lifecycle_tools", tools),
            ("buying_modes", modes.unwrap_or_default()),
        ]
        .into_iter()
        .filter(|(_, names)| !names.is_empty())
        .map(|(member, names)| (member, list(names)))
        .collect()
    }

    fn answer<'a>(
        &'a self,
        backend: Backend<'a>,
        request: Object,
    ) -> BoxFuture<'a, Result<Object, AdcpError>> {
        async move {
            let call = &mut Call::new(backend, &self.0);
            match call.backend.tool() {
                GET_PRODUCTS => discovery::get_products(call, &request).await,
                CREATE_MEDIA_BUY => create::create_media_buy(call, &request).await,
                UPDATE_MEDIA_BUY => update::update_media_buy(call, &request).await,
                LIST_TASKS => tasks::list_tasks(call, request).await,
                _ => tasks::get_task_status(call, &request).await,
            }
        }
        .boxed()
    }

    fn reshape<'a>(
        &'a self,
        backend: Backend<'a>,
        shape: &'a str,
        task: Object,
    ) -> BoxFuture<'a, Result<Object, AdcpError>> {
        async move { tasks::webhook(&mut Call::new(backend, &self.0), shape, task).await }.boxed()
    }
}

fn buying_modes(is_handled: IsHandled) -> Vec<&'static str> {
    let can_list = is_handled(LIST_PRODUCTS);
    let modes = [
        ("brief", can_list || is_handled(REQUEST_PROPOSALS)),
        ("wholesale", can_list),
        ("refine", is_handled(REFINE_PROPOSALS)),
    ];
    Vec::from_iter((modes.into_iter()).filter_map(|(mode, can)| can.then_some(mode)))
}
