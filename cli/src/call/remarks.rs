//! Says what a result holds beside its data: losses, warnings, a replay, and the tool that answered.

use std::collections::HashSet;

use adcp::{Json, Loss, LossReason};
use adcp_agent::Outgoing;
use adcp_runtime::__private::Printable;

use super::screen::Screen;
use super::{Outcome, Session};

/// What was lost or odd, beyond what was said before the request left.
pub fn note_reply(session: &Session, result: &Outcome) {
    let (screen, metadata) = (&session.screen, &result.metadata);
    let (report, request) = (&metadata.conversion, session.departure.request());
    if let Some((sent, read)) = metadata.sent_version.zip(report.wire_version)
        && sent != read
    {
        screen.note(format_args!("the seller answered in {read}"));
    }
    fn name(loss: &Loss) -> (&str, &str, LossReason) {
        (&loss.pointer, loss.source_version, loss.reason)
    }
    let said = request
        .map(Outgoing::report)
        .into_iter()
        .flat_map(|it| &it.losses);
    let said: HashSet<_> = said.map(name).collect();
    screen.notes(
        "loss",
        (report.losses.iter()).filter(|loss| !said.contains(&name(loss))),
    );
    note_fallback(screen, result);

    let warnings = metadata
        .warnings
        .iter()
        .map(|warning| match warning.pointer.as_str() {
            "" => Printable(&warning.message).to_string(),
            pointer => format!("{}: {}", Printable(pointer), Printable(&warning.message)),
        });
    let migrations = report.account_identity_migration_pending.iter().map(|it| {
        let (pointer, release) = (Printable(&it.pointer), &it.provisioned_wire_version);
        format!(
            "{pointer}: the key is still sent as it was when the account was opened, in {release}"
        )
    });
    let unrecorded = (metadata.unrecorded_accounts.iter()).map(|pointer| {
        format!(
            "{}: no row answers this account, so it is not recorded",
            Printable(pointer)
        )
    });
    let unwritten = (metadata.account_store_error.iter())
        .map(|error| format!("the answer stands, but it was not recorded: {error}"));
    screen.notes(
        "warning",
        unwritten
            .chain(migrations)
            .chain(unrecorded)
            .chain(warnings),
    );

    let continuation =
        (metadata.fallback.as_ref()).and_then(|it| it.purchase_continuation.as_ref());
    if continuation.is_some() && session.arguments.operations.is_none() {
        screen.note("warning: the purchase continuation ends with this run; to redeem one, add --operations sqlite:PATH");
    }
}

pub fn note_fallback(screen: &Screen, result: &Outcome) {
    if let Some(report) = &result.metadata.fallback {
        let view = if report.is_view {
            ", whose response the data is"
        } else {
            ""
        };
        screen.note(format_args!("the call goes through {}{view}", report.tool));
        screen.notes("accepted loss", &report.losses);
    }
}

/// Only the first answer says so, and no poll after it.
pub fn note_replay(screen: &Screen, result: &Outcome) {
    if is_replayed(result) {
        screen.note("warning: this is the answer to an earlier request with this idempotency_key, and nothing new was done");
    }
}

pub fn is_replayed(result: &Outcome) -> bool {
    result.data.as_ref().and_then(|data| data.get("replayed")) == Some(&Json::Bool(true))
}
