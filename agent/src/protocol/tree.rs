//! JSON as a tree, for the few values that a public signature holds so, such as errors.

use adcp::{Json, Map};

pub(crate) type Object = Map<Json>;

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

/// The RFC 6901 pointer to a member of the value at `outer`.
pub(crate) fn member_pointer(outer: &str, key: &str) -> String {
    format!("{outer}/{}", key.replace('~', "~0").replace('/', "~1"))
}

pub(crate) fn list<T: Into<Json>>(items: impl IntoIterator<Item = T>) -> Json {
    Json::Array(items.into_iter().map(Into::into).collect())
}
