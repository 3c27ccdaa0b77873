//! The codecs of the types that models are built from.

use super::reader::{Constant, Misread, Reader};
use super::view::View;
use super::{Codec, Integer, Json, Map, Nullable, Number};
use crate::json::Kind;

impl Codec for bool {
    fn read(reader: Reader<'_>) -> Result<Self, Misread> {
        Ok(reader.scalar(Kind::Boolean as u8)? == "true")
    }

    fn view(&self) -> View<'_> {
        View::Flag(*self)
    }
}

impl Codec for String {
    fn read(reader: Reader<'_>) -> Result<Self, Misread> {
        reader.listed()
    }

    fn view(&self) -> View<'_> {
        View::Text(self)
    }
}

impl Codec for Number {
    fn read(reader: Reader<'_>) -> Result<Self, Misread> {
        reader
            .scalar(Kind::Integer as u8 | Kind::Fraction as u8)
            .map(Self::of_json)
    }

    fn view(&self) -> View<'_> {
        View::Number(self)
    }
}

impl Codec for Integer {
    fn read(reader: Reader<'_>) -> Result<Self, Misread> {
        reader
            .scalar(Kind::Integer as u8)
            .map(Number::of_json)
            .map(Self)
    }

    fn view(&self) -> View<'_> {
        View::Number(&self.0)
    }
}

impl Codec for Constant {
    fn read(reader: Reader<'_>) -> Result<Self, Misread> {
        Err(reader.error("is a constant, which its object reads".to_owned()))
    }

    fn view(&self) -> View<'_> {
        match *self {
            Self::Text(text) => View::Text(text),
            Self::Flag(flag) => View::Flag(flag),
        }
    }
}

impl Codec for Json {
    fn read(reader: Reader<'_>) -> Result<Self, Misread> {
        match reader.kind() {
            Kind::Null => Ok(Self::Null),
            Kind::Boolean => Codec::read(reader).map(Self::Bool),
            Kind::Integer | Kind::Fraction => Codec::read(reader).map(Self::Number),
            Kind::String => Codec::read(reader).map(Self::String),
            Kind::Array => Codec::read(reader).map(Self::Array),
            Kind::Object => Codec::read(reader).map(Self::Object),
        }
    }

    fn view(&self) -> View<'_> {
        match self {
            Self::Null => View::Null,
            Self::Bool(value) => value.view(),
            Self::Number(value) => value.view(),
            Self::String(value) => value.view(),
            Self::Array(value) => value.view(),
            Self::Object(value) => value.view(),
        }
    }
}

impl<T: Codec> Codec for Vec<T> {
    fn read(reader: Reader<'_>) -> Result<Self, Misread> {
        // Plain loops, because these are compiled once for each of a thousand item types.
        let items = reader.children(Kind::Array)?;
        let mut list = Self::with_capacity(reader.document.children(reader.value).take(4).count());
        for item in items {
            list.push(T::read(item)?);
        }
        Ok(list)
    }

    fn view(&self) -> View<'_> {
        let mut items = Vec::<&dyn Codec>::with_capacity(self.len());
        for item in self {
            items.push(item);
        }
        View::List(items)
    }
}

impl<T: Codec> Codec for Map<T> {
    fn read(reader: Reader<'_>) -> Result<Self, Misread> {
        reader.children(Kind::Object)?.map(Reader::entry).collect()
    }

    fn view(&self) -> View<'_> {
        let members = self
            .iter()
            .map(|(key, value)| (key, value as &dyn Codec))
            .collect();
        View::Object {
            name: "",
            members,
            undeclared: 0,
        }
    }
}

impl<T: Codec> Codec for Nullable<T> {
    fn read(reader: Reader<'_>) -> Result<Self, Misread> {
        if reader.kind() == Kind::Null {
            Ok(Self::Null)
        } else {
            T::read(reader).map(Self::Value)
        }
    }

    fn view(&self) -> View<'_> {
        self.value().map_or(View::Null, T::view)
    }
}

/// A member that may be absent. A null is not absent.
impl<T: Codec> Codec for Option<T> {
    fn read(reader: Reader<'_>) -> Result<Self, Misread> {
        Ok(Some(T::read(reader)?))
    }

    fn view(&self) -> View<'_> {
        match self {
            Some(value) => value.view(),
            None => View::Null,
        }
    }

    fn as_option(&self) -> Option<Option<&dyn Codec>> {
        match self {
            Some(value) => Some(Some(value)),
            None => Some(None),
        }
    }
}

impl<T: Codec> Codec for Box<T> {
    fn read(reader: Reader<'_>) -> Result<Self, Misread> {
        T::read(reader).map(Self::new)
    }

    fn view(&self) -> View<'_> {
        (**self).view()
    }
}
