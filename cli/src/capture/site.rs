//! Where a payload stands in the text of its frame, so that only those bytes are rewritten.

use std::borrow::Cow;
use std::ops::Range;

use adcp_agent::capture::values_at;
use serde_json::Value;

#[derive(Clone)]
pub struct Site<'a> {
    /// From the root of the frame.
    pub pointer: String,
    /// A slice of the frame.
    raw: &'a str,
    form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Plain,
    /// Inside a string.
    Quoted,
    /// A call's arguments are `null`.
    Null,
    /// A call has no arguments. They would be this member, after `raw`.
    Absent(&'static str),
}

/// New text for a slice of a frame.
pub struct Edit<'a> {
    old: &'a str,
    new: String,
}

impl<'a> Site<'a> {
    pub fn whole(json: &'a str) -> Self {
        Self {
            pointer: String::new(),
            raw: json,
            form: Form::Plain,
        }
    }

    /// The objects at `path` under `base`. At a member named `text`, they are inside strings.
    pub fn all_at(
        frame: &'a str,
        base: &[&str],
        path: &[&str],
    ) -> impl Iterator<Item = Self> + use<'a> {
        let form = if path.ends_with(&["text"]) {
            Form::Quoted
        } else {
            Form::Plain
        };
        let values = values_at(frame, &[base, path].concat()).into_iter();
        (values.map(move |(pointer, raw)| Self { pointer, raw, form }))
            .filter(|site| site.json().trim_ascii_start().starts_with('{'))
    }

    /// The first of `members` that a call has, where `name` is its tool's member at `owner`.
    pub fn of_arguments(
        frame: &'a str,
        owner: &[&str],
        name: &str,
        members: &[&'static str],
    ) -> Option<Self> {
        let find = |member| values_at(frame, &[owner, &[member]].concat());
        let (pointer, name) = find(name).into_iter().next()?;
        let (owner, _) = pointer.rsplit_once('/')?;
        let pointer = |member| format!("{owner}/{member}");
        let present = members
            .iter()
            .filter_map(|member| (find(member).into_iter()).find(|(at, _)| *at == pointer(member)));
        Some(match present.min_by_key(|(_, raw)| *raw == "null") {
            Some((pointer, raw @ "null")) => Self {
                pointer,
                raw,
                form: Form::Null,
            },
            Some((pointer, raw)) => Self {
                pointer,
                raw,
                form: Form::Plain,
            },
            None => {
                let member = members.first()?;
                Self {
                    pointer: pointer(member),
                    raw: name,
                    form: Form::Absent(member),
                }
            }
        })
    }

    pub fn json(&self) -> Cow<'a, str> {
        match self.form {
            Form::Plain => self.raw.into(),
            Form::Quoted => serde_json::from_str::<String>(self.raw)
                .unwrap_or_default()
                .into(),
            Form::Null | Form::Absent(_) => "{}".into(),
        }
    }

    pub fn is_quoted(&self) -> bool {
        self.form == Form::Quoted
    }

    /// Makes `json` the payload.
    pub fn edit(&self, json: &str) -> Edit<'a> {
        let new = match self.form {
            Form::Null | Form::Absent(_) if json == "{}" => self.raw.to_owned(),
            Form::Plain | Form::Null => json.to_owned(),
            Form::Quoted => Value::from(json).to_string(),
            Form::Absent(member) => format!(r#"{},"{member}":{json}"#, self.raw),
        };
        Edit { old: self.raw, new }
    }
}

/// Says whether a site holds `json`, however it is spaced and ordered.
pub fn holds(json: &str) -> impl Fn(&Site) -> bool {
    let tree = std::cell::LazyCell::new(move || serde_json::from_str::<Value>(json).ok());
    move |site| {
        let other = site.json();
        other == json || (tree.is_some() && serde_json::from_str(&other).ok() == *tree)
    }
}

/// `text` after edits to separate slices of it.
pub fn apply(text: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|edit| edit.old.as_ptr());
    let (mut edited, mut kept_from) = (String::with_capacity(text.len()), 0);
    for edit in edits {
        let Range { start, end } = range_in(text, edit.old);
        edited.push_str(&text[kept_from..start]);
        edited.push_str(&edit.new);
        kept_from = end;
    }
    edited + &text[kept_from..]
}

fn range_in(text: &str, slice: &str) -> Range<usize> {
    let start = slice.as_ptr().addr() - text.as_ptr().addr();
    start..start + slice.len()
}
