//! From a tape to compact JSON, or to a `Value`.

use serde_json::Value;

use super::{Document, Kind, Text, ValueId};

impl Document<'_> {
    pub fn to_json(&self) -> String {
        let mut json = String::with_capacity(self.source.len() + 64);
        self.write(ValueId::ROOT, &mut json);
        json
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

    fn write(&self, value: ValueId, json: &mut String) {
        let slot = self.slot(value);
        match slot.kind {
            Kind::String => self.write_string(slot.body, json),
            Kind::Array | Kind::Object => {
                let is_object = slot.kind == Kind::Object;
                json.push(if is_object { '{' } else { '[' });
                for (index, child) in self.children(value).enumerate() {
                    if index > 0 {
                        json.push(',');
                    }
                    if is_object {
                        self.write_string(self.slot(child).key, json);
                        json.push(':');
                    }
                    self.write(child, json);
                }
                json.push(if is_object { '}' } else { ']' });
            }
            _ => json.push_str(self.resolve(slot.body)),
        }
    }

    #[inline]
    fn write_string(&self, text: Text, json: &mut String) {
        let start = text.start as usize;
        if start < self.source.len() {
            // It was borrowed because it needs no escapes, so its quotes can come with it.
            json.push_str(&self.source[start - 1..start + text.len as usize + 1]);
        } else {
            json.push_str(&serde_json::to_string(self.resolve(text)).unwrap_or_default());
        }
    }
}
