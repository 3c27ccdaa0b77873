//! What a fallback needs of a client.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use adcp::Json;

use crate::accounts::AccountRegistry;
use crate::buyer::{Call, Outcome, Outgoing};
use crate::continuations::log::OperationLog;
use crate::protocol::error::AdcpError;
use crate::protocol::negotiation::WireVersion;
use crate::protocol::tree::{Lookup, Object, whole_number};

/// The connection to one seller.
pub(crate) trait Line {
    fn log(&self) -> &OperationLog;

    fn registry(&self) -> &AccountRegistry;

    async fn version_for(&self, call: &mut Call) -> Result<WireVersion, AdcpError>;

    async fn declared(&self) -> Result<Declared, AdcpError>;

    /// The live list.
    async fn tools(&self) -> Result<Arc<BTreeSet<String>>, AdcpError>;

    /// Fills in the options that the call leaves to the client.
    async fn fill_in(&self, call: &mut Call, version: WireVersion) -> Result<(), AdcpError>;

    /// Sends a request once, and reads its answer.
    async fn transmit(&self, outgoing: &Outgoing) -> Outcome;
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
