//! Errors as buyers must get them: with a path for `field`, and small enough to be kept.

use adcp::{Json, Model};
use adcp_runtime::__private::{Payload, ValueId, ValueRef};

use super::envelope::lacks_data;
use super::error::{AdcpError, enclosing};
use super::tree::{Lookup, Object};

/// Buyers must discard an error whose compact JSON is longer.
const MAX_BYTES: usize = 4096;

/// What is left of each text in an error that is too long, in bytes of JSON.
const TEXT_BYTES: usize = 768;

/// What tells a buyer whether to send the request again, in the error or in its `details`.
const VITAL: [&str; 4] = [
    "recovery",
    "retry_after",
    "handler_completed",
    "outcome_unknown",
];

impl AdcpError {
    /// The form in which a seller sends this error.
    pub(crate) fn into_wire(self) -> Self {
        self.edited(prepare)
    }
}

/// Prepares the errors in a response or a task, whose `result` may hold more.
pub(crate) fn prepare_within(message: &mut Payload) -> Result<(), adcp::Error> {
    prepare_own(message, ValueId::ROOT)?;
    let result = message.root().object(&["result"]).map(ValueRef::id);
    result.map_or(Ok(()), |result| prepare_own(message, result))
}

fn prepare_own(payload: &mut Payload, owner: ValueId) -> Result<(), adcp::Error> {
    let message = payload.value(owner);
    let has_failed = message.text(&["status"]) == Some("failed") || lacks_data(message);
    let (mut limited, mut unlimited) = (Vec::new(), Vec::new());
    for (name, value) in message.members() {
        match name {
            "adcp_error" | "error" if value.is_object() => {
                let mut error = value.read()?;
                prepare(&mut error);
                limited.push((name.to_owned(), Json::Object(error)));
            }
            "errors" if has_failed => {
                let mut errors = value.read()?;
                objects(&mut errors).for_each(prepare);
                limited.push((name.to_owned(), errors));
            }
            // Warnings beside a success, and the errors of its rows, have no limit.
            "errors" => unlimited.extend(value.items(&[])),
            _ => unlimited.extend(value.items(&[]).flat_map(|row| row.items(&["errors"]))),
        }
    }
    let fields = unlimited.into_iter().filter_map(|error| {
        let first_issue = || error.items(&["issues"]).next()?.text(&["pointer"]);
        let place = error.text(&["field"]).or_else(first_issue)?;
        Some((error.id(), as_path(place)?))
    });
    for (error, path) in Vec::from_iter(fields) {
        payload.set_text(error, "field", &path)?;
    }
    for (name, value) in limited {
        payload.set(owner, &name, &value)?;
    }
    Ok(())
}

fn objects(list: &mut Json) -> impl Iterator<Item = &mut Object> {
    let items = match list {
        Json::Array(items) => items.as_mut_slice(),
        _ => &mut [],
    };
    items.iter_mut().filter_map(|item| match item {
        Json::Object(members) => Some(members),
        _ => None,
    })
}

fn prepare(error: &mut Object) {
    translate_field(error);
    for step in [drop_last_issues, shorten_texts, drop_largest_members] {
        if size(error) <= MAX_BYTES {
            break;
        }
        step(error);
    }
}

fn translate_field(error: &mut Object) {
    let first_issue = || error.items(&["issues"]).first()?.text(&["pointer"]);
    let place = error.text(&["field"]).or_else(first_issue);
    if let Some(path) = place.and_then(as_path) {
        error.insert("field", path);
    }
}

/// The path for a place that is given as a pointer.
fn as_path(place: &str) -> Option<String> {
    (place.is_empty() || place.starts_with('/')).then(|| path_of(enclosing(place)))
}

/// `/packages/0/budget` becomes `packages[0].budget`. A name that would be misread is quoted.
fn path_of(pointer: &str) -> String {
    let mut path = String::new();
    for step in pointer.split('/').skip(1) {
        let name = step.replace("~1", "/").replace("~0", "~");
        path += &if name.is_empty() || name.contains(['.', '[', ']']) {
            format!("[{}]", serde_json::Value::from(name))
        } else if name.bytes().all(|byte| byte.is_ascii_digit()) {
            format!("[{name}]")
        } else if path.is_empty() {
            name
        } else {
            format!(".{name}")
        };
    }
    path
}

/// The pointer for a place that is given either way. It does not undo the quoting of a name.
pub(crate) fn pointer_of(place: &str) -> String {
    if place.starts_with('/') {
        return place.to_owned();
    }
    let steps = place.split(['.', '[', ']']).filter(|step| !step.is_empty());
    steps.flat_map(|step| ["/", step]).collect()
}

/// The list and its mirror lose the same issues. The first stays, since `field` names it.
fn drop_last_issues(error: &mut Object) {
    let mut excess = size(error).saturating_sub(MAX_BYTES);
    let mut lists = issue_lists(error);
    let longest = lists.iter().map(|list| list.len()).max().unwrap_or(0);
    for kept in (1..longest).rev() {
        if excess == 0 {
            break;
        }
        for list in lists.iter_mut().filter(|list| list.len() > kept) {
            let saved = list.pop().map_or(0, |issue| size(&issue) + ",".len());
            excess = excess.saturating_sub(saved);
        }
    }
}

fn issue_lists(error: &mut Object) -> Vec<&mut Vec<Json>> {
    let lists = error.iter_mut().filter_map(|member| match member {
        ("issues", list) => Some(list),
        ("details", Json::Object(details)) => details.get_mut("issues"),
        _ => None,
    });
    let lists = lists.filter_map(|list| match list {
        Json::Array(issues) => Some(issues),
        _ => None,
    });
    lists.collect()
}

/// Only prose is cut. Half of an id or of a list of values would mislead.
fn shorten_texts(error: &mut Object) {
    for name in ["code", "message", "suggestion"] {
        shorten(error.get_mut(name));
    }
    for issue in issue_lists(error).into_iter().flatten() {
        if let Json::Object(issue) = issue {
            shorten(issue.get_mut("message"));
        }
    }
}

fn shorten(text: Option<&mut Json>) {
    let Some(Json::String(text)) = text else {
        return;
    };
    let mut bytes = 0;
    let cut = text.char_indices().find(|(_, character)| {
        bytes += match character {
            '"' | '\\' => 2,
            '\0'..='\u{1f}' => r"\u0000".len(),
            _ => character.len_utf8(),
        };
        bytes > TEXT_BYTES
    });
    if let Some((end, _)) = cut {
        text.replace_range(end.., "...");
    }
}

/// Refills the error while there is room: with what is vital, then its other members, then its
/// details, and in each group with the smallest first.
fn drop_largest_members(error: &mut Object) {
    let details = match error.remove("details") {
        Some(Json::Object(details)) => details,
        _ => Object::new(),
    };
    let own = std::mem::take(error).into_iter().map(|own| (false, own));
    let inner = details.into_iter().map(|detail| (true, detail));
    let mut members: Vec<_> = (own.chain(inner))
        .map(|(is_detail, (name, value))| {
            let is_required = !is_detail && matches!(&*name, "code" | "message");
            let is_optional = !is_required && !VITAL.contains(&&*name);
            let bytes = size(&name) + size(&value) + ":,".len();
            ((!is_required, is_optional, is_detail, bytes), name, value)
        })
        .collect();
    members.sort_by_key(|(rank, ..)| *rank);

    let mut details = Object::new();
    let mut room = MAX_BYTES - r#"{"details":{}}"#.len();
    for ((.., is_detail, bytes), name, value) in members {
        if let Some(left) = room.checked_sub(bytes) {
            room = left;
            let home = if is_detail { &mut details } else { &mut *error };
            home.insert(name, value);
        }
    }
    if !details.is_empty() {
        error.insert("details", details);
    }
}

/// What cannot be written, such as a number that is not finite, counts as too long.
fn size(value: &impl Model) -> usize {
    value.to_json().map_or(MAX_BYTES + 1, |json| json.len())
}
