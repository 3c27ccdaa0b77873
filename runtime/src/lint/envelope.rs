//! The members that any message may carry, whatever its own schema declares.

use crate::release::Release;
use crate::subject::Direction;
use crate::tables::NodeId;

const PROTOCOL_ENVELOPE: &str = "core/protocol-envelope.json";
const VERSION_MEMBERS: [&str; 2] = ["adcp_major_version", "adcp_version"];

pub(super) struct Envelope {
    /// Of every release, since peers of an older one send them too.
    members: Vec<&'static str>,
}

impl Envelope {
    pub fn new(release: Release) -> Self {
        let nodes = release.siblings().iter().filter_map(Self::node);
        let members = nodes.flat_map(|node| release.tables.declared_members(node));
        // The envelope's schema calls the message's own members `payload`.
        let members = members.filter(|name| *name != "payload");
        Self {
            members: members.chain(VERSION_MEMBERS).collect(),
        }
    }

    /// The schema that says what its members hold.
    pub fn node(release: Release) -> Option<NodeId> {
        release.schema(release.tables.name(PROTOCOL_ENVELOPE))
    }

    pub fn members(&self, direction: Direction) -> impl Iterator<Item = &'static str> + '_ {
        let is_request = direction == Direction::Request;
        // A request is no task. By `status` its sender means a filter or a change, which is ignored.
        let members = self.members.iter().copied();
        (members.filter(move |name| !(is_request && *name == "status")))
            .chain(is_request.then_some("idempotency_key"))
    }
}
