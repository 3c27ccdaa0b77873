//! A fault of `sync_accounts` that 3.1's schema lets through, and 3.2's does not.

use adcp::v3_2::NotificationConfigEventType as EventType;
use adcp::{Json, Subject, V3_1};
use adcp_runtime::__private::{Payload, ValueRef};

use crate::protocol::error::{AdcpError, Side};
use crate::protocol::exchange::Exchange;
use crate::protocol::tools::SYNC_ACCOUNTS;
use crate::protocol::tree::{Object, list};

/// Refuses a subscription of an account to a buy's events, which 3.1 forbids in words alone, so
/// that the buyer is not told to try another version.
///
/// Such an entry cannot reach the handler. If there is no other, the answer is their failed rows.
pub(super) fn refusal(
    exchange: &Exchange,
    request: &mut Payload,
) -> Result<Option<Payload>, AdcpError> {
    if exchange.tool != SYNC_ACCOUNTS || exchange.peer != V3_1 || exchange.application <= V3_1 {
        return Ok(None);
    }
    let problems = request.validate(exchange.peer, Subject::request(SYNC_ACCOUNTS));
    let entries = request.root().items(&["accounts"]);
    let first = entries
        .clone()
        .enumerate()
        .find_map(|(index, entry)| Some((index, fault(entry)?)));
    let Some((index, place)) = first.filter(|_| problems.is_ok_and(|all| all.is_empty())) else {
        return Ok(None);
    };
    let Some(rows) = entries.map(failed_row).collect::<Option<Vec<_>>>() else {
        return Err(error(format!("/accounts/{index}{place}")));
    };
    (Payload::of(
        exchange.releases(),
        &Object::from([("accounts", list(rows))]),
    )
    .map(Some))
    .map_err(|error| AdcpError::unreadable(SYNC_ACCOUNTS, Side::Response, &error))
}

/// The pointer, within an entry, to its first such event type.
fn fault(entry: ValueRef) -> Option<String> {
    let is_stray = |name: ValueRef| {
        matches!(
            name.text(&[]).map(EventType::from),
            Some(EventType::Other(_))
        )
    };
    (entry.items(&["notification_configs"]).enumerate()).find_map(|(index, config)| {
        let position = config.items(&["event_types"]).position(is_stray)?;
        Some(format!(
            "/notification_configs/{index}/event_types/{position}"
        ))
    })
}

/// A 3.1 row needs the natural key.
fn failed_row(entry: ValueRef) -> Option<Object> {
    let key = entry.get("account").unwrap_or(entry);
    let mut row = Object::from([("action", "failed"), ("status", "rejected")]);
    for name in ["brand", "operator"] {
        row.insert(name, key.get(name)?.read::<Json>().ok()?);
    }
    row.extend(key.is_true(&["sandbox"]).then_some(("sandbox", true)));
    row.insert("errors", list([error(fault(entry)?)]));
    Some(row)
}

fn error(field: String) -> AdcpError {
    let message = "an account cannot subscribe to the events of a media buy";
    AdcpError::new("INVALID_REQUEST", message).with_field(field)
}
