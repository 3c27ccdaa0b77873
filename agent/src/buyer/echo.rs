//! Finds the release that a reply is in, which need not be that of its request.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use adcp::{ChangeKind, Conversion, Subject, V3_0, V3_1};
use adcp_runtime::__private::{Payload, ValueId, tolerated};

use super::Outgoing;
use crate::convert::tolerance::Tolerance;
use crate::protocol::envelope::{ENVELOPE, VERSION};
use crate::protocol::exchange::Exchange;
use crate::protocol::negotiation::{WireVersion, sibling};
use crate::protocol::warning::Warning;
use crate::wire::answer::Answer;

impl Outgoing {
    /// Turns the exchange to the version that a payload is in, and makes the payload what that
    /// version's schemas expect.
    pub(super) fn recognise(
        &self,
        exchange: &mut Exchange,
        answer: &Answer,
        payload: &mut Payload,
    ) -> Result<(), adcp::Error> {
        let stated = payload.root().text(&[VERSION]);
        let echo = stated.or(answer.task_version.as_deref());
        let known = (echo.and_then(|echo| WireVersion::from_peer(exchange.releases(), echo)))
            .filter(|echo| echo.release().tool(self.tool()).is_some());
        let respelt = known.filter(|known| stated.is_some_and(|stated| stated != known.name()));
        let other = match known {
            Some(echo) if echo.release() != exchange.peer => Some(echo),
            None if echo.is_none() && self.may_be_answered_in_3_1() => {
                recognise_3_1(exchange, answer, payload)
            }
            _ => None,
        };
        if let Some(version) = other {
            (exchange.peer, exchange.report.wire_version) = (version.release(), Some(version));
        }

        answer.lend_status(payload, exchange.peer)?;
        if let Some(known) = respelt {
            let message = format!("a version has no patch, so this is read as {known}");
            (exchange.warnings).push(Warning::new(format!("/{VERSION}"), message));
            payload.set_text(ValueId::ROOT, VERSION, known.name())?;
        }
        Ok(())
    }

    /// A 3.0 request names only its major, which a seller may serve in its newest release.
    fn may_be_answered_in_3_1(&self) -> bool {
        self.version.release() == V3_0 && !self.call.options.seller_lacks_3_1
    }
}

/// Warns and gives 3.1, if the payload has a root member that 3.0 lacks and can be read as 3.1.
pub(crate) fn recognise_3_1(
    exchange: &mut Exchange,
    answer: &Answer,
    payload: &Payload,
) -> Option<WireVersion> {
    let (tool, release) = (exchange.tool, sibling(exchange.application, V3_1)?);
    let mut added = members_added_in_3_1(tool).iter();
    let name = added.find(|name| payload.root().get(name).is_some())?;
    let mut trial = payload.clone();
    answer.lend_status(&mut trial, release).ok()?;
    let check = Conversion::new(Subject::response(tool), release, release);
    let report = (trial.convert(&Tolerance::Novelties.apply_to(check)).ok()?).report;
    // A `status` that 3.1 lacks is the tool's own, as in 3.0.
    let has_own_status = tolerated(&report).iter().any(|it| it.pointer == "/status");
    if has_own_status || !report.source_problems().is_empty() {
        return None;
    }
    let message = "3.0 lacks this member, so the reply is read as 3.1";
    (exchange.warnings).push(Warning::new(format!("/{name}"), message));
    Some(release.into())
}

/// Each tool's are found on first use, since that walks its whole response.
fn members_added_in_3_1(tool: &str) -> &'static [String] {
    static ADDED: LazyLock<HashMap<&str, OnceLock<Vec<String>>>> = LazyLock::new(|| {
        let tools = V3_0.tools();
        tools.map(|tool| (tool.name(), OnceLock::new())).collect()
    });
    let find = || {
        let changes = V3_0.diff(Subject::response(tool), V3_1).unwrap_or_default();
        (changes.iter())
            .filter(|change| change.kind == ChangeKind::MemberAdded)
            .filter_map(|change| change.pointer.strip_prefix('/'))
            .filter(|name| !name.contains('/') && !ENVELOPE.contains(name))
            .map(str::to_owned)
            .collect()
    };
    match ADDED.get(tool) {
        Some(names) => names.get_or_init(find),
        None => &[],
    }
}
