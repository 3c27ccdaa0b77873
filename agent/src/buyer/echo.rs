//! Finds the release that a reply is in, which need not be that of its request.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use adcp::{ChangeKind, Conversion, Model, Subject, V3_0, V3_1};

use super::Outgoing;
use crate::convert::tolerance::Tolerance;
use crate::protocol::negotiation::WireVersion;
use crate::protocol::payload::{ENVELOPE, Lookup, Object, VERSION};
use crate::protocol::warning::Warning;
use crate::wire::answer::Answer;

impl Outgoing {
    /// The version to read a payload in, and the payload as that version's schemas expect it.
    pub(super) fn recognise<'a>(
        &self,
        answer: &Answer,
        payload: &'a Object,
        warnings: &mut Vec<Warning>,
    ) -> (WireVersion, Cow<'a, Object>) {
        let stated = payload.text(&[VERSION]);
        let echo = stated.or(answer.task_version.as_deref());
        let known = (echo.and_then(WireVersion::from_peer))
            .filter(|echo| echo.release().tool(self.tool()).is_some());
        let version = match known {
            Some(echo) if echo.release() != self.version.release() => echo,
            None if echo.is_none() && self.may_be_answered_in_3_1() => {
                match sign_of_3_1(self.tool(), answer, payload) {
                    Some(pointer) => {
                        let message = "3.0 lacks this member, so the reply is read as 3.1";
                        warnings.push(Warning::new(pointer, message));
                        V3_1.into()
                    }
                    None => self.version,
                }
            }
            _ => self.version,
        };
        let mut payload = answer.with_status(payload, version.release());
        if let (Some(stated), Some(known)) = (stated, known)
            && stated != known.name()
        {
            let message = format!("a version has no patch, so this is read as {known}");
            warnings.push(Warning::new(format!("/{VERSION}"), message));
            payload.to_mut().insert(VERSION, known.name());
        }
        (version, payload)
    }

    /// A 3.0 request names only its major, which a seller may serve in its newest release.
    fn may_be_answered_in_3_1(&self) -> bool {
        self.version.release() == V3_0 && !self.call.options.seller_lacks_3_1
    }
}

/// The pointer to a root member that 3.0 lacks, if the payload has one and can be read as 3.1.
fn sign_of_3_1(tool: &str, answer: &Answer, payload: &Object) -> Option<String> {
    let name = (members_added_in_3_1(tool).iter()).find(|name| payload.get(name).is_some())?;
    let json = answer.with_status(payload, V3_1).to_json().ok()?;
    let check = Conversion::new(Subject::response(tool), V3_1, V3_1);
    let checked = Tolerance::Novelties.apply_to(check).run(json).ok()?;
    // A `status` that 3.1 lacks is the tool's own, as in 3.0.
    let mut warnings = checked.report.__warnings().iter();
    (checked.report.source_problems().is_empty() && warnings.all(|it| it.pointer != "/status"))
        .then(|| format!("/{name}"))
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
