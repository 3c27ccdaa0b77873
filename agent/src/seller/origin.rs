//! The call that started a task, and the task's webhooks in that call's terms.

use adcp::{Converted, Model};
use adcp_runtime::__private::{Payload, siblings};
use serde::{Deserialize, Serialize};

use super::facade::Backend;
use super::{Seller, SellerState};
use crate::protocol::error::{AdcpError, Side};
use crate::protocol::exchange::{Exchange, Role};
use crate::protocol::negotiation::WireVersion;
use crate::protocol::tools::GET_TASK_STATUS;
use crate::protocol::tree::Object;
use crate::webhook;

/// Who started a task, in which release and by which tool. Take it from
/// [`Context::task_origin`](crate::Context::task_origin), and keep it with the task for
/// [`Seller::encode_webhook`].
///
/// It serializes, so that it can outlive the process, and holds no credential.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskOrigin {
    pub(super) release: String,
    pub(super) caller: Option<String>,
    pub(super) shape: Option<String>,
}

impl Seller {
    /// Writes a task's webhook as its buyer expects it. `payload` is the application's
    /// `McpWebhookPayload`, about the tool whose handler started the task.
    ///
    /// If the buyer came through a [facade](crate::SellerBuilder::facades), the `task_type` and the
    /// `result` become those of the old tool. No handler runs, so give a result's products in full.
    /// Either way, creative formats are named as the buyer knows them, and the rest is as
    /// [`webhook::encode`] in the buyer's release.
    ///
    /// # Errors
    ///
    /// As for [`webhook::encode`], or `SERVICE_UNAVAILABLE` if the facades' store is.
    pub async fn encode_webhook(
        &self,
        payload: &impl Model,
        origin: &TaskOrigin,
    ) -> Result<Converted<String>, AdcpError> {
        let task = payload.cast().map_err(unreadable)?;
        self.0.write_webhook(task, origin).await
    }
}

impl SellerState {
    pub(super) async fn write_webhook(
        &self,
        mut task: Object,
        origin: &TaskOrigin,
    ) -> Result<Converted<String>, AdcpError> {
        let application = self.served.application();
        let unknown =
            |what| AdcpError::new("CONFIGURATION_ERROR", format!("this seller lacks {what}"));
        let version = WireVersion::among(siblings(application).iter(), &origin.release)
            .ok_or_else(|| unknown("the release that the task was started in"))?;

        // A webhook holds its result as a poll does.
        let mut exchange = Exchange::new(Role::Seller, GET_TASK_STATUS, application, version);
        let caller = origin.caller.as_deref();
        if let Some(shape) = &origin.shape {
            let installed = (self.facades.as_ref())
                .ok_or_else(|| unknown("the facade that started the task"))?;
            let backend = Backend {
                seller: self,
                exchange: &mut exchange,
                release: version.release(),
                caller,
                context: None,
            };
            task = installed.facades.reshape(backend, shape, task).await?;
        }
        let mut task = Payload::of(exchange.releases(), &task).map_err(unreadable)?;
        if let Some(mut formats) = self.formats.begin(&mut exchange, caller, &mut task) {
            formats.after_handler(&exchange, &mut task)?;
        }
        let task: adcp::Json = task.root().read().map_err(unreadable)?;
        webhook::encode_in(application, &task, version.release())
    }
}

pub(super) fn unreadable(error: adcp::Error) -> AdcpError {
    AdcpError::unreadable("webhook", Side::Request, &error)
}
