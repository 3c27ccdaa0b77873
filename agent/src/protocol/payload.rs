//! Reads and edits messages without changing a number's digits or the order of keys.

use adcp::{Json, Map, Model};

pub(crate) type Object = Map<Json>;

pub(crate) const VERSION: &str = "adcp_version";
pub(crate) const MAJOR_VERSION: &str = "adcp_major_version";

pub(crate) const GET_CAPABILITIES: &str = "get_adcp_capabilities";
pub(crate) const GET_TASK_STATUS: &str = "get_task_status";
pub(crate) const SYNC_ACCOUNTS: &str = "sync_accounts";

/// From 3.1 every response declares these. In 3.0 they stand beside it.
pub(crate) const ENVELOPE: [&str; 13] = [
    "adcp_error",
    "context",
    "context_id",
    "governance_context",
    "message",
    "payload",
    "push_notification_config",
    "replayed",
    "status",
    "task_id",
    "timestamp",
    VERSION,
    MAJOR_VERSION,
];

/// Whether a response has nothing but its envelope and errors, if any.
pub(crate) fn lacks_data(response: &Object) -> bool {
    (response.iter()).all(|(name, _)| ENVELOPE.contains(&name) || ["errors", "ext"].contains(&name))
}

/// Lookups that read an absent or mistyped member as nothing.
pub(crate) trait Lookup {
    fn member(&self, key: &str) -> Option<&Json>;

    fn at(&self, path: &[&str]) -> Option<&Json> {
        let (first, rest) = path.split_first()?;
        (rest.iter()).try_fold(self.member(first)?, |value, key| value.get(key))
    }

    fn text(&self, path: &[&str]) -> Option<&str> {
        self.at(path)?.as_str()
    }

    fn object(&self, path: &[&str]) -> Option<&Object> {
        match self.at(path)? {
            Json::Object(members) => Some(members),
            _ => None,
        }
    }

    fn items(&self, path: &[&str]) -> &[Json] {
        match self.at(path) {
            Some(Json::Array(items)) => items,
            _ => &[],
        }
    }

    fn is_true(&self, path: &[&str]) -> bool {
        self.at(path) == Some(&Json::Bool(true))
    }
}

impl Lookup for Json {
    fn member(&self, key: &str) -> Option<&Json> {
        self.get(key)
    }
}

impl Lookup for Object {
    fn member(&self, key: &str) -> Option<&Json> {
        self.get(key)
    }
}

/// A2A peers send every number as a double, so `3.0` is whole too.
pub(crate) fn whole_number(value: &Json) -> Option<u64> {
    match value {
        Json::Number(number) => number.to_u64(),
        _ => None,
    }
}

pub(crate) fn list<T: Into<Json>>(items: impl IntoIterator<Item = T>) -> Json {
    Json::Array(items.into_iter().map(Into::into).collect())
}

/// Reads a value as another model.
pub(crate) fn recast<T: Model>(value: &impl Model) -> Result<T, adcp::Error> {
    T::from_json(value.to_json()?)
}

/// One bounded line, with control and direction characters escaped.
pub(crate) fn printable(text: &str) -> String {
    adcp::__Printable(text).to_string()
}

/// Visits each string at or below `value`, with its pointer.
pub(crate) fn visit_texts(value: &Json, pointer: &str, visit: &mut impl FnMut(&str, &str)) {
    /// A longer pointer is passed over, because it would be copied for every string below it.
    const MAX_POINTER_BYTES: usize = 256;
    let mut enter = |key: &str, child: &Json| {
        let pointer = format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
        if pointer.len() <= MAX_POINTER_BYTES {
            visit_texts(child, &pointer, visit);
        }
    };
    match value {
        Json::Object(members) => members.iter().for_each(|(key, child)| enter(key, child)),
        Json::Array(items) => {
            (items.iter().enumerate()).for_each(|(index, item)| enter(&index.to_string(), item));
        }
        Json::String(text) => visit(pointer, text),
        _ => {}
    }
}
