//! The translation of one call's formats, which the buyer and the seller each drive.

use adcp::{Json, LossClass, LossReason, Release};
use adcp_runtime::__private::Payload;
use adcp_runtime::__private::formats::{Era, Translator, names_formats};
use tracing::Level;

use super::peer::PeerRoutes;
use super::{Dialect, Formats};
use crate::protocol::exchange::Exchange;
use crate::protocol::tree::{Lookup, Object};

#[derive(Clone)]
pub(crate) struct Translation(pub Translator<PeerRoutes>);

impl Translation {
    /// It is `None` for a tool that names no formats, and for an application older than 3.2, which
    /// works with legacy ids itself. `routes` gives the memory, and the peer's name in it.
    pub fn new(
        exchange: &Exchange,
        routes: impl FnOnce() -> (Formats, String),
        declared: Option<Dialect>,
        request: &Payload,
    ) -> Option<Self> {
        if !Self::covers(exchange.tool) || Era::of(exchange.application) != Era::Canonical {
            return None;
        }
        let (formats, peer) = routes();
        let routes = PeerRoutes::new(formats, peer);
        let translator = Translator::new(routes, exchange.peer, declared, exchange.tool, request);
        Some(Self(translator))
    }

    /// Whether a tool's messages can name a format.
    pub fn covers(tool: &str) -> bool {
        names_formats(tool)
    }

    /// Reports what was taken out of a message. None of it binds anyone.
    pub fn lose(
        exchange: &mut Exchange,
        hop: [Release; 2],
        pointers: Vec<String>,
        reason: LossReason,
        level: Level,
    ) {
        let Exchange { tool, report, .. } = exchange;
        for pointer in pointers {
            report.lose(tool, hop, pointer, reason, LossClass::Advisory, level);
        }
    }
}

/// What a seller's capabilities say, in `media_buy.features.canonical_creatives`.
pub(crate) fn declared_dialect(capabilities: &Object) -> Option<Dialect> {
    match capabilities.at(&["media_buy", "features", "canonical_creatives"])? {
        Json::Bool(true) => Some(Dialect::Canonical),
        Json::Bool(false) => Some(Dialect::Legacy),
        _ => None,
    }
}
