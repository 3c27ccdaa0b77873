//! Tools and schemas, as people type them.

use adcp::{Direction, Subject};

use crate::arguments::SubjectArguments;

/// A subject that owns its tidied name.
#[derive(Clone)]
pub struct Named {
    pub name: String,
    pub direction: Option<Direction>,
}

impl Named {
    /// Takes `get-products` and `GET_PRODUCTS` too.
    pub fn message(tool: &str, direction: Direction) -> Self {
        Self {
            name: tool_name(tool),
            direction: Some(direction),
        }
    }

    /// Takes a path without `.json` too, and a `$schema` URL or a path in a checkout.
    pub fn schema(path: &str) -> Self {
        let in_release = path
            .rsplit_once("schemas/")
            .and_then(|(_, versioned)| versioned.split_once('/'));
        let path = in_release
            .map_or(path, |(_, path)| path)
            .trim_start_matches('/');
        Self {
            name: format!("{}.json", path.strip_suffix(".json").unwrap_or(path)),
            direction: None,
        }
    }

    /// What the flags name, if they are enough for a bare payload.
    pub fn of_flags(arguments: &SubjectArguments) -> Option<Self> {
        match arguments.tool.as_deref().zip(arguments.direction) {
            Some((tool, direction)) => Some(Self::message(tool, direction)),
            None => arguments.schema.as_deref().map(Self::schema),
        }
    }

    /// A message of a tool that is not known.
    pub fn unknown(direction: Direction) -> Self {
        Self::message("", direction)
    }

    pub fn subject(&self) -> Subject<'_> {
        match self.direction {
            Some(direction) => Subject::message(&self.name, direction),
            None => Subject::schema(&self.name),
        }
    }
}

impl std::fmt::Display for Named {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.direction {
            Some(direction) if self.name.is_empty() => write!(f, "{direction}"),
            Some(direction) => write!(f, "{} {direction}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

pub fn tool_name(typed: &str) -> String {
    typed.trim().replace('-', "_").to_ascii_lowercase()
}
