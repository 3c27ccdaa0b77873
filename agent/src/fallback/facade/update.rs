//! `update_media_buy`, by `control_media_buy`.

use adcp::Json;

use super::account;
use super::call::Call;
use super::create::bid_and_catalogs;
use super::members::{PACKAGE_UPDATE, UPDATE};
use super::pins::Pinned;
use crate::fallback::rows::CONTROL_MEDIA_BUY;
use crate::protocol::error::AdcpError;
use crate::protocol::tree::{Lookup, Object, list};

const GET_MEDIA_BUYS: &str = "get_media_buys";

pub(super) async fn update_media_buy(
    call: &mut Call<'_>,
    old: &Object,
) -> Result<Object, AdcpError> {
    let mut draft = call.draft(CONTROL_MEDIA_BUY);
    draft.request = draft.sort(old, "", &UPDATE);
    let scope = account::scope(&mut draft, old);
    draft.copy(&scope, "account");
    draft.derive_key(old);
    drop_idle(&mut draft.request, "", &mut draft.losses);
    let mut controls = Vec::new();
    for (index, package) in old.items(&["packages"]).iter().enumerate() {
        let at = format!("/packages/{index}");
        let mut control = draft.sort_value(package, &at, &PACKAGE_UPDATE);
        bid_and_catalogs(&mut draft, package, &mut control, [&at, &at]);
        drop_idle(&mut control, &at, &mut draft.losses);
        controls.push(control);
    }
    if !controls.is_empty() {
        draft.request.insert("packages", list(controls));
    }
    if old.contains_key("revision") {
        return call.act(draft).await;
    }

    if !call.backend.can_run(GET_MEDIA_BUYS) {
        draft.refuse("/revision");
    }
    draft.check()?;
    draft.shape.moved("/revision", None);
    let mut pinned = Pinned::new(&draft, old)?;
    let found = match pinned.recall(call).await? {
        Some(found) => found,
        None => {
            let found = look_up_revision(call, &draft.request).await?;
            pinned.keep(call, found).await?
        }
    };
    draft.request.extend(found);
    pinned.act(call, draft).await
}

/// Takes out of a buy's or a package's control what changes nothing, and only the old tool allows.
fn drop_idle(control: &mut Object, at: &str, losses: &mut Vec<String>) {
    if control.text(&["cancellation_reason"]) == Some("") {
        control.remove("cancellation_reason");
    }
    if control.is_true(&["canceled"]) && control.remove("paused").is_some() {
        losses.push(format!("{at}/paused"));
    }
}

async fn look_up_revision(call: &mut Call<'_>, control: &Object) -> Result<Object, AdcpError> {
    let id = control.get("media_buy_id");
    let mut query = call.draft(GET_MEDIA_BUYS);
    query.copy(control, "account");
    query.request.insert("media_buy_ids", list(id.cloned()));
    (query.shape).moved("/media_buy_ids", Some("/media_buy_id".to_owned()));
    let response = call.read(&mut query).await?;

    let mut buys = response.items(&["media_buys"]).iter();
    let buy = buys.find(|buy| buy.get("media_buy_id") == id);
    if let Some(revision) = buy.and_then(|buy| buy.get("revision")) {
        return Ok(Object::from([("revision", Json::clone(revision))]));
    }
    // The response may say why the buy is missing, and the cause may pass.
    let stated = response
        .items(&["errors"])
        .first()
        .and_then(AdcpError::from_json);
    Err(stated.map_or_else(
        || {
            AdcpError::new("MEDIA_BUY_NOT_FOUND", "no media buy has this id")
                .with_field("/media_buy_id")
        },
        |error| query.shape.old_error(error),
    ))
}
