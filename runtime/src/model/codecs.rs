//! The codecs of the types that models are built from.
//!
//! The generic ones are compiled once for each of a thousand types. So they use `match` rather than
//! combinators, each of which would be compiled as often, and leave their loops to the reader.

use super::reader::{Entries, Items, Outcome, Reader};
use super::view::{List, Members, Object, Outline, View};
use super::{Codec, Integer, Json, Map, Nullable, Number};
use crate::json::Kind;

impl Codec for bool {
    #[inline]
    fn blank() -> Self {
        false
    }

    fn read(&mut self, reader: Reader<'_>) -> Outcome {
        *self = reader.scalar(Kind::Boolean as u8)? == "true";
        Ok(())
    }

    fn view(&self) -> View<'_> {
        View::Flag(*self)
    }
}

impl Codec for String {
    #[inline]
    fn blank() -> Self {
        Self::new()
    }

    fn read(&mut self, reader: Reader<'_>) -> Outcome {
        reader.listed(self)
    }

    fn view(&self) -> View<'_> {
        View::Text(self)
    }
}

impl Codec for Number {
    #[inline]
    fn blank() -> Self {
        Self::ZERO
    }

    fn read(&mut self, reader: Reader<'_>) -> Outcome {
        *self = Self::of_json(reader.scalar(Kind::Integer as u8 | Kind::Fraction as u8)?);
        Ok(())
    }

    fn view(&self) -> View<'_> {
        View::Number(self)
    }
}

impl Codec for Integer {
    #[inline]
    fn blank() -> Self {
        Self(Number::ZERO)
    }

    fn read(&mut self, reader: Reader<'_>) -> Outcome {
        self.0 = Number::of_json(reader.scalar(Kind::Integer as u8)?);
        Ok(())
    }

    fn view(&self) -> View<'_> {
        View::Number(&self.0)
    }
}

impl Codec for Json {
    #[inline]
    fn blank() -> Self {
        Self::Null
    }

    fn read(&mut self, reader: Reader<'_>) -> Outcome {
        fn read<T: Codec>(json: &mut Json, variant: fn(T) -> Json, reader: Reader) -> Outcome {
            let mut value = T::blank();
            value.read(reader).map(|()| *json = variant(value))
        }
        match reader.kind() {
            Kind::Null => Ok(()),
            Kind::Boolean => read(self, Self::Bool, reader),
            Kind::Integer | Kind::Fraction => read(self, Self::Number, reader),
            Kind::String => read(self, Self::String, reader),
            Kind::Array => read(self, Self::Array, reader),
            Kind::Object => read(self, Self::Object, reader),
        }
    }

    fn view(&self) -> View<'_> {
        match self {
            Self::Null => View::Null,
            Self::Bool(value) => View::Wrapped(&"Bool", value),
            Self::Number(value) => View::Wrapped(&"Number", value),
            Self::String(value) => View::Wrapped(&"String", value),
            Self::Array(value) => View::Wrapped(&"Array", value),
            Self::Object(value) => View::Wrapped(&"Object", value),
        }
    }
}

impl<T: Codec> Codec for Vec<T> {
    fn blank() -> Self {
        const { Self::new() }
    }

    fn read(&mut self, reader: Reader<'_>) -> Outcome {
        reader.list(self)
    }

    fn view(&self) -> View<'_> {
        View::List(self)
    }
}

impl<T: Codec> Items for Vec<T> {
    fn reserve_items(&mut self, count: usize) {
        *self = Self::with_capacity(count);
    }

    fn push_blank(&mut self) -> &mut dyn Codec {
        self.push_mut(T::blank())
    }
}

impl<T: Codec> List for Vec<T> {
    fn item(&self, index: usize) -> Option<View<'_>> {
        let items = self.as_slice();
        if index < items.len() {
            Some(items[index].view())
        } else {
            None
        }
    }
}

impl<T: Codec> Codec for Map<T> {
    fn blank() -> Self {
        Self::new()
    }

    fn read(&mut self, reader: Reader<'_>) -> Outcome {
        reader.map(self)
    }

    fn view(&self) -> View<'_> {
        View::Object(self)
    }
}

impl<T: Codec> Entries for Map<T> {
    fn read_entry(&mut self, member: Reader<'_>) -> Outcome {
        let mut value = T::blank();
        value.read(member)?;
        self.insert(member.document.key(member.value), value);
        Ok(())
    }
}

impl<T: Codec> Object for Map<T> {
    fn push_members<'a>(&'a self, members: &mut Members<'a>) -> Outline {
        let mut index = 0;
        while let Some((key, value)) = self.entry_at(index) {
            members.push((key, value.view()));
            index += 1;
        }
        Outline::default()
    }
}

impl<T: Codec> Codec for Nullable<T> {
    fn blank() -> Self {
        Self::Null
    }

    fn read(&mut self, reader: Reader<'_>) -> Outcome {
        if reader.kind() != Kind::Null {
            *self = Self::Value(T::blank());
        }
        match self {
            Self::Null => Ok(()),
            Self::Value(value) => value.read(reader),
        }
    }

    fn view(&self) -> View<'_> {
        match self {
            Self::Null => View::Null,
            Self::Value(value) => View::Wrapped(&"Value", value),
        }
    }
}

/// A member that may be absent. A null is not absent, and a value that does not fit leaves it so.
impl<T: Codec> Codec for Option<T> {
    fn blank() -> Self {
        None
    }

    fn read(&mut self, reader: Reader<'_>) -> Outcome {
        *self = Some(T::blank());
        if let Some(value) = self
            && let Err(error) = value.read(reader)
        {
            *self = None;
            return Err(error);
        }
        Ok(())
    }

    fn view(&self) -> View<'_> {
        match self {
            Some(value) => value.view(),
            None => View::Absent,
        }
    }
}

impl<T: Codec> Codec for Box<T> {
    fn blank() -> Self {
        Self::new(T::blank())
    }

    fn read(&mut self, reader: Reader<'_>) -> Outcome {
        (**self).read(reader)
    }

    fn view(&self) -> View<'_> {
        (**self).view()
    }
}
