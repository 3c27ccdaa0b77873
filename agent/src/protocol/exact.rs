//! Keeps the numbers of a value that is part of a larger JSON text.

use adcp::{Json, Model};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::value::RawValue;

use super::error::AdcpError;

/// It goes through `serde_json` as its own text, where serde would round its numbers.
#[derive(Clone)]
pub(crate) struct Exact<T>(pub T);

impl<T: Model> Serialize for Exact<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let json = self.0.to_json().map_err(ser::Error::custom)?;
        let json = RawValue::from_string(json).map_err(ser::Error::custom)?;
        json.serialize(serializer)
    }
}

impl<'de, T: Model> Deserialize<'de> for Exact<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Box::<RawValue>::deserialize(deserializer)?;
        (T::from_json(json.get()).map(Self)).map_err(de::Error::custom)
    }
}

impl Serialize for Exact<AdcpError> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Exact(self.0.members().clone()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Exact<AdcpError> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Exact::<Json>(error) = Deserialize::deserialize(deserializer)?;
        AdcpError::from_stored(&error).map(Self)
    }
}
