//! Reads a payload. A lookup takes an absent or mistyped value for nothing.

use crate::error::Error;
use crate::json::{Decimal, Document, Kind, ValueId};
use crate::model::{self, Codec};

/// One value of a [`Payload`](super::Payload).
#[derive(Clone, Copy)]
pub struct ValueRef<'a> {
    pub(crate) document: &'a Document<'a>,
    pub(crate) id: ValueId,
}

impl<'a> ValueRef<'a> {
    /// What the payload's edits know it by.
    pub fn id(self) -> ValueId {
        self.id
    }

    /// An object's member. The search takes time in proportion to the number of members.
    pub fn get(self, key: &str) -> Option<Self> {
        Some(self.other(self.document.member(self.id, key)?))
    }

    /// The value that a list of keys leads to.
    pub fn at(self, path: &[&str]) -> Option<Self> {
        path.iter().try_fold(self, |value, key| value.get(key))
    }

    /// The string at `path`. An empty path is this value, here and below.
    pub fn text(self, path: &[&str]) -> Option<&'a str> {
        self.document.as_str(self.at(path)?.id)
    }

    /// The object at `path`.
    pub fn object(self, path: &[&str]) -> Option<Self> {
        self.at(path).filter(|value| value.is_object())
    }

    /// The items of the array at `path`.
    pub fn items(self, path: &[&str]) -> impl Iterator<Item = Self> + Clone + use<'a> {
        let array = self.at(path).filter(|value| value.is_array());
        array.into_iter().flat_map(Self::children)
    }

    /// Whether `true` is at `path`.
    pub fn is_true(self, path: &[&str]) -> bool {
        (self.at(path)).is_some_and(|value| self.document.is_true(value.id))
    }

    /// The number at `path`, if it is whole and fits. A2A peers send `3.0` for 3.
    pub fn whole_number(self, path: &[&str]) -> Option<u64> {
        let number = self.at(path).filter(|it| it.kind() == Kind::Integer)?;
        let whole = Decimal::new(self.document.text(number.id)).to_i128()?;
        whole.try_into().ok()
    }

    /// An object's members, in order.
    pub fn members(self) -> impl Iterator<Item = (&'a str, Self)> + Clone {
        let members = self.object(&[]).into_iter().flat_map(Self::children);
        members.map(move |member| (self.document.key(member.id), member))
    }

    /// Whether it is an object.
    pub fn is_object(self) -> bool {
        self.kind() == Kind::Object
    }

    /// Whether it is an array.
    pub fn is_array(self) -> bool {
        self.kind() == Kind::Array
    }

    /// Whether it is a number.
    pub fn is_number(self) -> bool {
        self.kind().is_number()
    }

    /// Whether it is `null`.
    pub fn is_null(self) -> bool {
        self.kind() == Kind::Null
    }

    /// The values around this one, from its parent to the message.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        let parent = |value: &Self| {
            (value.id != ValueId::ROOT).then(|| value.other(value.document.parent(value.id)))
        };
        std::iter::successors(parent(&self), parent)
    }

    /// Each object that `pattern` leads to: a JSON Pointer with `*` for every item of an array.
    /// What has another shape is passed over, since validation reports it.
    pub fn objects_at(self, pattern: &str) -> Vec<ValueId> {
        let mut found = vec![self];
        for step in pattern.split('/').skip(1) {
            let values = found.into_iter();
            found = match step {
                "*" => values.flat_map(|value| value.items(&[])).collect(),
                key => values.filter_map(|value| value.get(key)).collect(),
            };
        }
        let objects = found.into_iter().filter(|value| value.is_object());
        objects.map(Self::id).collect()
    }

    /// Visits each string at or below this value, in order.
    pub fn visit_texts(self, visit: &mut impl FnMut(Self, &'a str)) {
        match self.text(&[]) {
            Some(text) => visit(self, text),
            None => self.children().for_each(|child| child.visit_texts(visit)),
        }
    }

    /// Its key, if it is a member.
    pub fn key(self) -> Option<&'a str> {
        let parent = self.ancestors().next()?;
        parent.is_object().then(|| self.document.key(self.id))
    }

    /// The RFC 6901 pointer to where it stood when the payload was last settled. That may be as long
    /// as the message, so do not ask it of every value.
    pub fn pointer(self) -> String {
        self.document.pointer(self.id)
    }

    /// Reads it as a model, straight from the tape.
    pub fn read<T: Codec>(self) -> Result<T, Error> {
        model::read(self.document, self.id)
    }

    /// Writes compact JSON.
    pub fn to_json(self) -> String {
        self.document.to_json(self.id)
    }

    /// Adds its compact JSON to a text, such as a frame.
    pub fn append_json(self, json: &mut String) {
        self.document.append_json(self.id, json);
    }

    fn children(self) -> impl Iterator<Item = Self> + Clone {
        let children = self.document.children(self.id);
        children.map(move |child| self.other(child))
    }

    fn kind(self) -> Kind {
        self.document.kind(self.id)
    }

    fn other(self, id: ValueId) -> Self {
        Self { id, ..self }
    }
}
