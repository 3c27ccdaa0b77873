//! The formats of the protocol's reference creative agent, which deployed sellers name.

use std::sync::LazyLock;

use adcp::Model;
use adcp_runtime::__private::formats::LegacyId;

use super::declaration::declare;
use crate::protocol::tree::{Lookup, Object};

pub(super) const OWNER: &str = "https://creative.adcontextprotocol.org/";

/// The kind and the parameters that each id's definition states. NOTICE names the source.
static FORMATS: LazyLock<Object> =
    LazyLock::new(|| Object::from_json(include_str!("reference.json")).unwrap_or_default());

pub(super) fn by_name(id: &LegacyId) -> Option<Object> {
    let format = FORMATS.get(id.name()).filter(|_| id.owner() == OWNER)?;
    let params = format.object(&["params"]).cloned().unwrap_or_default();
    declare(format.text(&["kind"])?, params, id)
}
