//! From a model to the engine's tape, with no JSON text between them.

use super::Codec;
use super::view::{List, Members, Object, View, under};
use crate::error::Error;
use crate::json::{Decimal, Document, Key, Kind, ValueId};
use crate::tables::Tables;

/// `depth` counts the model itself, and the containers that it is to stand in.
pub(crate) fn to_tape(
    tables: &'static Tables,
    model: &dyn Codec,
    depth: usize,
) -> Result<Document<'static>, Error> {
    let mut filler = Filler {
        document: Document::unfilled(tables),
        members: Members::with_capacity(24),
    };
    filler.value(ValueId::ROOT, model.view(), depth)?;
    Ok(filler.document)
}

struct Filler<'a> {
    document: Document<'static>,
    /// The members of every object that is open.
    members: Members<'a>,
}

impl<'a> Filler<'a> {
    /// Most values are strings, which need no call.
    #[inline(always)]
    fn value(&mut self, value: ValueId, view: View<'a>, depth: usize) -> Result<(), Error> {
        match view {
            View::Text(text) => self.document.fill_value(value, Kind::String, text),
            _ => self.any_value(value, view, depth),
        }
    }

    fn any_value(&mut self, value: ValueId, view: View<'a>, depth: usize) -> Result<(), Error> {
        view.check(depth)?;
        let mut digits = itoa::Buffer::new();
        let (kind, text) = match view {
            View::Absent | View::Null => (Kind::Null, "null"),
            View::Flag(true) => (Kind::Boolean, "true"),
            View::Flag(false) => (Kind::Boolean, "false"),
            View::Number(number) => {
                let text = number.text_in(&mut digits);
                match number.as_small().is_some() || Decimal::is_whole(text) {
                    true => (Kind::Integer, text),
                    false => (Kind::Fraction, text),
                }
            }
            View::Text(text) => (Kind::String, text),
            View::Arm(_, inner) | View::Wrapped(_, inner) => {
                return self.any_value(value, inner.view(), depth);
            }
            View::List(list) => return self.list(value, list, depth),
            View::Object(object) => return self.object(value, object, depth),
        };
        self.document.fill_value(value, kind, text)
    }

    #[inline(never)]
    fn list(&mut self, value: ValueId, list: &'a dyn List, depth: usize) -> Result<(), Error> {
        self.document.fill_value(value, Kind::Array, "")?;
        let mut previous = None;
        for (index, item) in (0..).zip(list.items()) {
            let child = self.document.add_child(value, previous, Key::Item(index));
            self.value(child, item, depth + 1)
                .map_err(|error| under(&index.to_string(), &error))?;
            previous = Some(child);
        }
        Ok(())
    }

    #[inline(never)]
    fn object(
        &mut self,
        value: ValueId,
        object: &'a dyn Object,
        depth: usize,
    ) -> Result<(), Error> {
        let start = self.members.len();
        let outline = object.push_members(&mut self.members);
        outline.check(&self.members[start..])?;
        self.document.fill_value(value, Kind::Object, "")?;
        let mut previous = None;
        for index in start..self.members.len() {
            let (key, member) = self.members[index];
            let child = self.document.add_child(value, previous, Key::Member(key));
            self.value(child, member, depth + 1)
                .map_err(|error| under(key, &error))?;
            previous = Some(child);
        }
        self.members.truncate(start);
        Ok(())
    }
}
