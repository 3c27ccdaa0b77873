//! Where a higher layer adds the test controller.

use std::future::ready;
use std::sync::Arc;

use adcp::Release;
use adcp_runtime::__private::{Payload, ValueRef, siblings};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::{Context, Handler};
use crate::protocol::error::{AdcpError, Side};
use crate::protocol::tools::TEST_CONTROLLER;
use crate::protocol::tree::Object;

pub(crate) trait Controller: Send + Sync {
    /// What the capabilities declare.
    fn scenarios(&self) -> Vec<&str>;

    /// `request` is as the buyer sent it, because an invalid one is refused in the tool's own way.
    /// The response is in the application's release.
    fn answer(self: Arc<Self>, request: Object, context: Context) -> BoxFuture<'static, Object>;
}

/// Makes the controller, given whether its seller has a ledger, and the tools that it answers.
pub(crate) type Install = Box<dyn FnOnce(bool, &[&str]) -> Arc<dyn Controller> + Send>;

pub(super) fn handler(controller: Arc<dyn Controller>, application: Release) -> Handler {
    let unreadable = |side, error| AdcpError::unreadable(TEST_CONTROLLER, side, &error);
    Arc::new(move |request: ValueRef, context| match request.read() {
        Ok(request) => (controller.clone().answer(request, context))
            .map(move |response| {
                Payload::of(siblings(application), &response)
                    .map_err(|error| unreadable(Side::Response, error))
            })
            .boxed(),
        Err(error) => ready(Err(unreadable(Side::Request, error))).boxed(),
    })
}
