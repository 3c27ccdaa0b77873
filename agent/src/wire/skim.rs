//! Finds a payload in a frame, in one pass that builds nothing of the payload.

use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

/// A value of a frame. Only those along one path are opened.
pub(crate) enum Skimmed<'a> {
    /// It is off the path.
    Text(&'a RawValue),
    Object(Members<'a>),
    List(Vec<Self>),
    Null,
    /// It is on the path, which cannot lead through it.
    Other,
}

/// An object's members, in order. Of two with one name, the last counts.
#[derive(Default)]
pub(crate) struct Members<'a>(Vec<(String, Skimmed<'a>)>);

/// Opens a frame and each value along `path`, in which `*` is every item of a list.
pub(crate) fn skim<'a>(frame: &'a [u8], path: &[&str]) -> serde_json::Result<Skimmed<'a>> {
    let attempt = |is_wary| Opener { path, is_wary }.open(frame);
    attempt(false).or_else(|_| attempt(true))
}

impl<'a> Skimmed<'a> {
    pub fn members(&self) -> Option<&Members<'a>> {
        match self {
            Self::Object(members) => Some(members),
            _ => None,
        }
    }

    pub fn into_members(self) -> Option<Members<'a>> {
        match self {
            Self::Object(members) => Some(members),
            _ => None,
        }
    }

    pub fn text(&self) -> Option<&'a RawValue> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }
}

impl<'a> Members<'a> {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Skimmed<'a>)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    pub fn get(&self, name: &str) -> Option<&Skimmed<'a>> {
        let member = self.0.iter().rfind(|(own, _)| own == name);
        member.map(|(_, value)| value)
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn has_only(&self, names: &[&str]) -> bool {
        self.iter().all(|(name, _)| names.contains(&name))
    }

    pub fn take(&mut self, name: &str) -> Option<Skimmed<'a>> {
        let named = self.0.extract_if(.., |(own, _)| own == name);
        named.last().map(|(_, value)| value)
    }

    /// The JSON of a member that is off the path, unless it is `null`.
    pub fn given(&self, name: &str) -> Option<&'a str> {
        Some(self.get(name)?.text()?.get()).filter(|json| *json != "null")
    }

    /// A member that is off the path as `T`, or nothing if it has another shape.
    pub fn read<T: Deserialize<'a>>(&self, name: &str) -> Option<T> {
        serde_json::from_str(self.get(name)?.text()?.get()).ok()
    }
}

/// Opens one value.
#[derive(Clone, Copy)]
struct Opener<'p> {
    /// The rest of the path.
    path: &'p [&'p str],
    /// Some JSON can be skipped and not opened, such as `1e999`. A wary opener finds each value's
    /// end first, so that such a value does not fail the whole frame.
    is_wary: bool,
}

impl Opener<'_> {
    fn open(self, json: &[u8]) -> serde_json::Result<Skimmed<'_>> {
        let mut deserializer = serde_json::Deserializer::from_slice(json);
        let skimmed = deserializer.deserialize_any(self)?;
        deserializer.end().map(|()| skimmed)
    }

    fn inside(self, step: &str) -> Option<Self> {
        let (first, path) = self.path.split_first()?;
        (*first == step).then_some(Self { path, ..self })
    }
}

impl<'a> DeserializeSeed<'a> for Opener<'_> {
    type Value = Skimmed<'a>;

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        if !self.is_wary {
            return deserializer.deserialize_any(self);
        }
        let json = <&RawValue>::deserialize(deserializer)?.get();
        Ok(self.open(json.as_bytes()).unwrap_or(Skimmed::Other))
    }
}

impl<'a> Visitor<'a> for Opener<'_> {
    type Value = Skimmed<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON value")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some(name) = object.next_key::<String>()? {
            let value = match self.inside(&name) {
                Some(opener) => object.next_value_seed(opener)?,
                None => Skimmed::Text(object.next_value()?),
            };
            members.push((name, value));
        }
        Ok(Skimmed::Object(Members(members)))
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let Some(opener) = self.inside("*") else {
            while list.next_element::<&RawValue>()?.is_some() {}
            return Ok(Skimmed::Other);
        };
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(opener)? {
            items.push(item);
        }
        Ok(Skimmed::List(items))
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Skimmed::Null)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self::Value, E> {
        Ok(Skimmed::Other)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self::Value, E> {
        Ok(Skimmed::Other)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self::Value, E> {
        Ok(Skimmed::Other)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self::Value, E> {
        Ok(Skimmed::Other)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self::Value, E> {
        Ok(Skimmed::Other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_that_cannot_be_opened_spoils_only_itself() {
        let frame = br#"{"parts": [1e999, {"\ud83d": 1}, {"data": 1.50, "data": [ 2 ]}]}"#;
        let frame = skim(frame, &["parts", "*"])
            .unwrap()
            .into_members()
            .unwrap();
        let Some(Skimmed::List(parts)) = frame.get("parts") else {
            panic!("the parts were not opened");
        };
        let data = parts.iter().map(|part| part.members()?.given("data"));
        assert_eq!(Vec::from_iter(data), [None, None, Some("[ 2 ]")]);
        assert!(skim(br#"{"parts": [1,]}"#, &["parts", "*"]).is_err());
    }
}
