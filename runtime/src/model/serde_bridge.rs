//! serde's traits, for every model at once.

use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

use super::view::{REPEATED, View};
use super::{Codec, Integer, Json, Map, Nullable, Number, read};
use crate::MAX_DEPTH;
use crate::json::{Document, ValueId};
use crate::tables::Tables;

/// With `arbitrary_precision`, `serde_json` hands over a number as a map with this one key.
const NUMBER_TOKEN: &str = "$serde_json::private::Number";

pub fn serialize<S: Serializer>(model: &dyn Codec, serializer: S) -> Result<S::Ok, S::Error> {
    let view = model.view();
    Nested { view, depth: 1 }.serialize(serializer)
}

/// The input is written out as JSON and read from there, so a format must describe itself.
pub fn deserialize<'de, T: Codec, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    let mut json = Vec::new();
    Transcriber {
        json: &mut json,
        depth: 1,
    }
    .deserialize(deserializer)?;
    Document::parse_value(Tables::EMPTY, &json)
        .and_then(|document| read(&document, ValueId::ROOT))
        .map_err(de::Error::custom)
}

struct Nested<'a> {
    view: View<'a>,
    depth: usize,
}

impl Serialize for Nested<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let Some(reason) = self.view.fault(self.depth) {
            return Err(ser::Error::custom(reason));
        }
        let nested = |view| Nested {
            view,
            depth: self.depth + 1,
        };
        match self.view {
            View::Absent | View::Null => serializer.serialize_unit(),
            View::Flag(flag) => serializer.serialize_bool(flag),
            View::Text(text) => serializer.serialize_str(text),
            View::Number(number) => match number.as_small() {
                Some(small) => serializer.serialize_i64(small),
                // It is exact with `arbitrary_precision`, and the nearest machine number without.
                None => match number.text().parse::<serde_json::Number>() {
                    Ok(number) => number.serialize(serializer),
                    Err(_) => Err(ser::Error::custom(
                        "a number is too large for serde; `to_json` can write it",
                    )),
                },
            },
            // Some formats need the length first.
            View::List(list) => serializer.collect_seq(Vec::from_iter(list.items().map(nested))),
            View::Object(object) => {
                let (members, outline) = object.members();
                if outline.repeated(&members).is_some() {
                    return Err(ser::Error::custom(REPEATED));
                }
                serializer.collect_map(members.into_iter().map(|(key, value)| (key, nested(value))))
            }
            View::Arm(_, inner) | View::Wrapped(_, inner) => {
                let view = inner.view();
                Nested { view, ..*self }.serialize(serializer)
            }
        }
    }
}

/// Writes whatever a deserializer holds as JSON.
struct Transcriber<'a> {
    json: &'a mut Vec<u8>,
    depth: usize,
}

impl Transcriber<'_> {
    fn write<E: de::Error>(&mut self, value: impl Serialize) -> Result<(), E> {
        serde_json::to_writer(&mut *self.json, &value).map_err(E::custom)
    }

    fn nested(&mut self) -> Transcriber<'_> {
        Transcriber {
            json: self.json,
            depth: self.depth + 1,
        }
    }

    fn open<E: de::Error>(&mut self, bracket: u8) -> Result<(), E> {
        self.json.push(bracket);
        if self.depth > MAX_DEPTH {
            Err(E::custom("nesting is over the limit of 128 levels"))
        } else {
            Ok(())
        }
    }

    /// Every item is followed by a comma, so the last one's has to go.
    fn close(&mut self, bracket: u8) {
        self.json.pop_if(|last| *last == b',');
        self.json.push(bracket);
    }
}

impl<'de> DeserializeSeed<'de> for Transcriber<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! visit_scalars {
    ($($visit:ident: $scalar:ty),*) => {$(
        fn $visit<E: de::Error>(mut self, value: $scalar) -> Result<(), E> {
            self.write(value)
        }
    )*};
}

impl<'de> Visitor<'de> for Transcriber<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_i128: i128, visit_u128: u128, visit_str: &str);

    fn visit_f64<E: de::Error>(mut self, value: f64) -> Result<(), E> {
        if value.is_finite() {
            self.write(value)
        } else {
            Err(E::custom("a number is not finite"))
        }
    }

    fn visit_unit<E: de::Error>(mut self) -> Result<(), E> {
        self.write(())
    }

    fn visit_none<E: de::Error>(self) -> Result<(), E> {
        self.visit_unit()
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        self.deserialize(deserializer)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        self.open(b'[')?;
        while items.next_element_seed(self.nested())?.is_some() {
            self.json.push(b',');
        }
        self.close(b']');
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<(), A::Error> {
        let mut next = members.next_key::<String>()?;
        if next.as_deref() == Some(NUMBER_TOKEN) && has_arbitrary_precision() {
            let number: Number = members
                .next_value::<String>()?
                .parse()
                .map_err(de::Error::custom)?;
            self.json.extend(number.text().bytes());
            return Ok(());
        }
        self.open(b'{')?;
        while let Some(key) = next {
            self.write(key)?;
            self.json.push(b':');
            members.next_value_seed(self.nested())?;
            self.json.push(b',');
            next = members.next_key()?;
        }
        self.close(b'}');
        Ok(())
    }
}

/// Any crate in the user's build can switch it on, so only trying it tells.
fn has_arbitrary_precision() -> bool {
    "1e999".parse::<serde_json::Number>().is_ok()
}

macro_rules! bridge {
    ($($model:ty $(where $parameter:ident)?),*) => {$(
        impl$(<$parameter: Codec>)? Serialize for $model {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serialize(self, serializer)
            }
        }

        impl<'de $(, $parameter: Codec)?> Deserialize<'de> for $model {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserialize(deserializer)
            }
        }
    )*};
}

bridge!(Json, Number, Integer, Map<T> where T, Nullable<T> where T);
