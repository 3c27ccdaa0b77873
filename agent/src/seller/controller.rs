//! Where a higher layer adds the test controller.

use std::future::ready;
use std::sync::Arc;

use adcp::{Conversion, Release, Subject};
use adcp_runtime::__private::{Payload, ValueId, ValueRef, siblings};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tracing::level_filters::LevelFilter;

use super::{Context, Handler};
use crate::protocol::error::{AdcpError, Side};
use crate::protocol::negotiation::Served;
use crate::protocol::tools::{GET_CAPABILITIES, TEST_CONTROLLER};
use crate::protocol::tree::Object;

pub(super) const CAPABILITY: &str = "compliance_testing";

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

/// Discovery that names no release is answered in the newest, but may come from a 3.0 buyer, who
/// would refuse all of it for one scenario that its schema does not list.
pub(super) fn declare_for_oldest(
    served: &Served,
    response: &mut Payload,
) -> Result<(), adcp::Error> {
    let Some(&oldest) = served.releases().first() else {
        return Ok(());
    };
    let subject = Subject::response(GET_CAPABILITIES);
    let conversion =
        Conversion::new(subject, served.application(), oldest).loss_log_level(LevelFilter::OFF);
    match response
        .clone()
        .convert(&conversion)?
        .value
        .root()
        .get(CAPABILITY)
    {
        Some(declared) => response
            .set_copy(ValueId::ROOT, CAPABILITY, declared)
            .map(drop),
        None => {
            response.remove_member(ValueId::ROOT, CAPABILITY);
            Ok(())
        }
    }
}
