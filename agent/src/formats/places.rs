//! Where each tool's messages name creative formats.

/// The patterns that lead to each kind of object, in one message.
#[derive(Clone, Copy)]
pub(crate) struct Places {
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

pub(super) const PACKAGE_SELECTORS: [&str; 3] = ["format_option_refs", "format_kind", "params"];
pub(super) const CREATIVE_SELECTORS: [&str; 2] = ["format_kind", "format_option_ref"];
pub(super) const CANONICAL_FILTERS: [&str; 2] = ["format_option_refs", "format_kinds"];

/// A package's lists of declarations, each beside its legacy form.
pub(super) const CHECKLISTS: [(&str, &str); 2] = [
    ("formats_to_provide", "format_ids_to_provide"),
    ("formats_pending", "format_ids_pending"),
];

/// The canonical names in a request's `fields`, each beside its legacy form.
pub(super) const FIELDS: [(&str, &str); 3] = [
    ("format_options", "format_ids"),
    ("format_kind", "format_id"),
    ("format_option_ref", "format_id"),
];

/// It is `None` for a tool that names no formats.
pub(super) fn of(tool: &str) -> Option<[Places; 2]> {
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

pub(crate) fn in_request(tool: &str) -> Places {
    of(tool).map_or(NOWHERE, |[request, _]| request)
}

pub(crate) fn in_response(tool: &str) -> Places {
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
