//! The response of `control_media_buy`, from that of `update_media_buy`.

use adcp::{LossReason, Release};

use super::answer::{Translated, is_valid};
use crate::fallback::rows::CONTROL_MEDIA_BUY;
use crate::protocol::tree::{Lookup, Object, list, member_pointer};

pub(super) const KEPT: &str =
    "context ext implementation_date media_buy_id media_buy_status replayed revision";
pub(super) const USED: &str = "affected_packages available_actions warnings";

pub(super) fn translate(application: Release, old: &Object) -> Translated {
    let Translated {
        mut response,
        mut lost,
    } = Translated::carry(old, KEPT, USED);
    response.insert("status", "completed");
    if old.contains_key("affected_packages") {
        let packages = old.items(&["affected_packages"]).iter();
        let ids = packages.filter_map(|package| package.text(&["package_id"]));
        response.insert("affected_package_ids", list(ids));
    }
    // A part of either list would pass for all of it.
    for name in ["available_actions", "warnings"] {
        let Some(entries) = old.get(name) else {
            continue;
        };
        response.insert(name, entries.clone());
        if !is_valid(application, CONTROL_MEDIA_BUY, &response) {
            response.remove(name);
            if !old.items(&[name]).is_empty() {
                lost.push((
                    member_pointer("", name),
                    LossReason::UnrepresentableInTarget,
                ));
            }
        }
    }
    Translated { response, lost }
}
