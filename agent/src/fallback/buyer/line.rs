//! What a fallback needs of a client.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use adcp::Json;
use futures_util::future::BoxFuture;

use crate::accounts::AccountRegistry;
use crate::buyer::{Call, Outcome, Outgoing};
use crate::continuations::log::OperationLog;
use crate::protocol::error::AdcpError;
use crate::protocol::negotiation::WireVersion;
use crate::protocol::tree::{Lookup, Object, whole_number};

/// The connection to one seller. Its futures are boxed, since a fallback awaits them at many places
/// and each is large.
pub(crate) trait Line: Sync {
    fn log(&self) -> &OperationLog;

    fn registry(&self) -> &AccountRegistry;

    fn version_for<'a>(
        &'a self,
        call: &'a mut Call,
    ) -> BoxFuture<'a, Result<WireVersion, AdcpError>>;

    fn declared(&self) -> BoxFuture<'_, Result<Declared, AdcpError>>;

    /// The live list.
    fn tools(&self) -> BoxFuture<'_, Result<Arc<BTreeSet<String>>, AdcpError>>;

    /// Fills in the options that the call leaves to the client.
    fn fill_in<'a>(
        &'a self,
        call: &'a mut Call,
        version: WireVersion,
    ) -> BoxFuture<'a, Result<(), AdcpError>>;

    /// Sends a request once, and reads its answer.
    fn transmit<'a>(&'a self, outgoing: &'a Outgoing) -> BoxFuture<'a, Outcome>;
}

/// What a seller's capabilities say about buying.
#[derive(Default)]
pub(crate) struct Declared {
    pub lifecycle_tools: Vec<String>,
    /// It lists its buying modes, and `wholesale` is not among them.
    pub lacks_wholesale: bool,
    /// How long it promises to replay a repeated key.
    pub replay_window: Option<Duration>,
}

impl Declared {
    pub fn by(capabilities: &Object) -> Self {
        let tools = capabilities.items(&["media_buy", "lifecycle_tools"]);
        let modes = (capabilities.at(&["media_buy", "buying_modes"])).and_then(Json::as_array);
        let replay_seconds = (capabilities.object(&["adcp", "idempotency"]))
            .filter(|idempotency| idempotency.is_true(&["supported"]))
            .and_then(|idempotency| whole_number(idempotency.get("replay_ttl_seconds")?));
        Self {
            lifecycle_tools: (tools.iter().filter_map(Json::as_str).map(String::from)).collect(),
            lacks_wholesale: modes.is_some_and(|modes| !modes.contains(&"wholesale".into())),
            replay_window: replay_seconds.filter(|it| *it > 0).map(Duration::from_secs),
        }
    }
}
