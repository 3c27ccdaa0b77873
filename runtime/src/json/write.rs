//! From a tape to compact JSON, or to a `Value`.

use std::ops::Range;

use serde_json::Value;

use super::tokens::plain_length;
use super::{Cursor, Document, Kind, Tally, Text, ValueId};

impl Document<'_> {
    pub fn to_json(&self, value: ValueId) -> String {
        let whole = self.source.len() + self.owned.len() + self.owned.len() / 3;
        let mut json = String::with_capacity(64 + if value == ValueId::ROOT { whole } else { 0 });
        self.append_json(value, &mut json);
        json
    }

    pub fn append_json(&self, value: ValueId, json: &mut String) {
        let start = json.len();
        let mut writer = Writer {
            document: self,
            source: &self.source,
            json,
            run: 0..0,
        };
        writer.value(self.cursor(value));
        writer.flush();
        Tally::add_write(json.len() - start);
    }

    /// Numbers become as exact as this build of `serde_json` allows. One that it cannot hold at
    /// all is the error.
    pub fn to_value(&self, value: ValueId) -> Result<Value, ValueId> {
        Ok(match self.kind(value) {
            Kind::Null => Value::Null,
            Kind::Boolean => Value::Bool(self.is_true(value)),
            Kind::Integer | Kind::Fraction => {
                Value::Number(self.text(value).parse().map_err(|_| value)?)
            }
            Kind::String => Value::from(self.text(value)),
            Kind::Array => self
                .children(value)
                .map(|item| self.to_value(item))
                .collect::<Result<_, _>>()?,
            Kind::Object => {
                let members = self
                    .children(value)
                    .map(|member| Ok((self.key(member).to_owned(), self.to_value(member)?)));
                Value::Object(members.collect::<Result<_, _>>()?)
            }
        })
    }
}

/// Wherever the output is the same as a stretch of the source, it is copied in one piece.
struct Writer<'a> {
    document: &'a Document<'a>,
    source: &'a str,
    json: &'a mut String,
    /// The stretch that is due to be copied next.
    run: Range<usize>,
}

impl Writer<'_> {
    #[inline(always)]
    fn value(&mut self, value: Cursor) {
        match value.kind() {
            Kind::Array | Kind::Object => self.container(value),
            Kind::String => self.text(value.slot.body, 1),
            _ => self.text(value.slot.body, 0),
        }
    }

    fn container(&mut self, container: Cursor) {
        let is_object = container.kind() == Kind::Object;
        self.mark(if is_object { b'{' } else { b'[' });
        let mut is_first = true;
        for child in self.document.contents(container) {
            if !std::mem::take(&mut is_first) {
                self.mark(b',');
            }
            if is_object {
                self.text(child.slot.key, 1);
                self.mark(b':');
            } else {
                self.document.read_ahead(child.id);
            }
            self.value(child);
        }
        self.mark(if is_object { b'}' } else { b']' });
    }

    #[inline(always)]
    fn mark(&mut self, mark: u8) {
        if self.source.as_bytes().get(self.run.end) == Some(&mark) {
            self.run.end += 1;
        } else {
            self.flush();
            self.json.push(char::from(mark));
        }
    }

    /// A string was borrowed because it needs no escapes, so its `quotes` can come with it.
    #[inline(always)]
    fn text(&mut self, text: Text, quotes: usize) {
        let start = text.start as usize;
        if start >= self.source.len() {
            return self.owned_text(text, quotes);
        }
        if start - quotes != self.run.end {
            self.flush();
            self.run.start = start - quotes;
        }
        self.run.end = start + text.len as usize + quotes;
    }

    #[inline(never)]
    fn owned_text(&mut self, text: Text, quotes: usize) {
        self.flush();
        match self.document.resolve(text) {
            text if quotes == 0 => self.json.push_str(text),
            text => push_string(self.json, text),
        }
    }

    fn flush(&mut self) {
        self.json.push_str(&self.source[self.run.clone()]);
        self.run.start = self.run.end;
    }
}

/// Adds a text as a JSON string.
#[inline]
pub(crate) fn push_string(json: &mut String, text: &str) {
    if plain_length(text.as_bytes()) < text.len() {
        json.push_str(&serde_json::to_string(text).unwrap_or_default());
    } else {
        json.reserve(text.len() + 2);
        json.push('"');
        json.push_str(text);
        json.push('"');
    }
}
