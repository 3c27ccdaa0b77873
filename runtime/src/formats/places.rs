//! Where each tool's messages name creative formats.

use crate::json::ValueId;
use crate::payload::{Payload, ValueRef};

/// The patterns that lead to each kind of object, in one message.
#[derive(Clone, Copy)]
pub(super) struct Places {
    pub packages: &'static [&'static str],
    pub creatives: &'static [&'static str],
    /// The message lists products, or asks for a list and so has `filters` and `fields`.
    pub is_listing: bool,
}

const NOWHERE: Places = Places {
    packages: &[],
    creatives: &[],
    is_listing: false,
};

/// Whether a tool's messages can name a format.
pub fn names_formats(tool: &str) -> bool {
    of(tool).is_some() || tasks(tool).is_some()
}

/// It is `None` for a tool that names no formats.
fn of(tool: &str) -> Option<[Places; 2]> {
    let packages = |packages| Places {
        packages,
        ..NOWHERE
    };
    let creatives = |creatives| Places {
        creatives,
        ..NOWHERE
    };
    let listing = Places {
        is_listing: true,
        ..NOWHERE
    };
    Some(match tool {
        "get_products" => [listing, listing],
        "create_media_buy" => [
            Places {
                creatives: &["/packages/*/creatives/*"],
                ..packages(&["/packages/*"])
            },
            packages(&["/packages/*"]),
        ],
        "update_media_buy" => [
            Places {
                creatives: &["/packages/*/creatives/*", "/new_packages/*/creatives/*"],
                ..packages(&["/new_packages/*"])
            },
            packages(&["/affected_packages/*"]),
        ],
        "get_media_buys" => [NOWHERE, packages(&["/media_buys/*/packages/*"])],
        "sync_creatives" => [creatives(&["/creatives/*"]), NOWHERE],
        "list_creatives" => [listing, creatives(&["/creatives/*"])],
        "get_creative_delivery" => [
            NOWHERE,
            creatives(&["/creatives/*", "/creatives/*/variants/*/manifest"]),
        ],
        // Only 3.2 breaks delivery down by format, so there is no legacy form to translate.
        "get_media_buy_delivery" => [NOWHERE, NOWHERE],
        _ => return None,
    })
}

pub(super) fn in_request(tool: &str) -> Places {
    of(tool).map_or(NOWHERE, |[request, _]| request)
}

pub(super) fn in_response(tool: &str) -> Places {
    of(tool).map_or(NOWHERE, |[_, response]| response)
}

/// The patterns that lead to tasks, each of which may hold the `result` of its `task_type`.
pub(super) fn tasks(tool: &str) -> Option<&'static str> {
    match tool {
        "get_task_status" => Some(""),
        "list_tasks" => Some("/tasks/*"),
        _ => None,
    }
}

/// An object of a message, or a member or an item of one. Its pointer is written only on demand.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub object: ValueId,
    member: Option<&'static str>,
    index: Option<usize>,
    /// The `product_id` of the object, or of the nearest one around it that has any.
    product_id: Option<ValueId>,
    /// Likewise its `creative_id`.
    creative_id: Option<ValueId>,
}

impl Place {
    pub fn root(message: &Payload) -> Self {
        Self::of(message.root(), None)
    }

    /// The place of each object that a pattern leads to from this one.
    pub fn within(self, message: &Payload, pattern: &str) -> Vec<Self> {
        // Ids are handed down a level at a time, as a search upwards from each would be quadratic.
        let mut places = vec![self];
        for level in pattern.split_inclusive("/*") {
            let inner = |outer: &Self| {
                let (outer, objects) = (*outer, message.value(outer.object).objects_at(level));
                (objects.into_iter()).map(move |id| Self::of(message.value(id), Some(outer)))
            };
            places = places.iter().flat_map(inner).collect();
        }
        places
    }

    /// `name` must need no escaping.
    pub fn member(mut self, name: &'static str) -> Self {
        self.member = Some(name);
        self
    }

    /// An item of the member.
    pub fn item(mut self, index: usize) -> Self {
        self.index = Some(index);
        self
    }

    pub fn pointer(self, message: &Payload) -> String {
        let mut pointer = message.value(self.object).pointer();
        pointer.extend(self.member.map(|name| format!("/{name}")));
        pointer.extend(self.index.map(|index| format!("/{index}")));
        pointer
    }

    pub fn product_id(self, message: &Payload) -> Option<&str> {
        message.value(self.product_id?).text(&[])
    }

    pub fn creative_id(self, message: &Payload) -> Option<&str> {
        message.value(self.creative_id?).text(&[])
    }

    fn of(object: ValueRef, outer: Option<Self>) -> Self {
        Self {
            object: object.id(),
            member: None,
            index: None,
            product_id: id(object, "product_id").or_else(|| outer?.product_id),
            creative_id: id(object, "creative_id").or_else(|| outer?.creative_id),
        }
    }
}

/// A longer id is treated as absent, because it would be hashed for everything below its object.
const MAX_ID_BYTES: usize = 1024;

fn id(object: ValueRef, name: &str) -> Option<ValueId> {
    let id = object.get(name)?;
    (id.text(&[])?.len() <= MAX_ID_BYTES).then(|| id.id())
}
