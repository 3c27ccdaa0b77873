//! Finds the objects at a known place in a message.

use std::convert::Infallible;

use adcp::Json;

use super::payload::{Lookup, Object};

/// Where an object is.
#[derive(Clone, Default)]
pub(crate) struct Place {
    pub pointer: String,
    /// The `product_id` of the object, or of the nearest one around it that has any.
    pub product_id: Option<String>,
    /// Likewise its `creative_id`.
    pub creative_id: Option<String>,
}

impl Place {
    /// The place of a member or an item, whose name needs no escaping.
    pub fn child(&self, name: impl std::fmt::Display) -> Self {
        Self {
            pointer: format!("{}/{name}", self.pointer),
            ..self.clone()
        }
    }

    /// Visits each object that `pattern` leads to from `object`, which is at this place. A pattern
    /// is a JSON Pointer with `*` for every item of an array. What has another shape is passed
    /// over, since validation reports it.
    pub fn try_visit<E>(
        &self,
        object: &mut Object,
        pattern: &str,
        mut visitor: impl FnMut(&Self, &mut Object) -> Result<(), E>,
    ) -> Result<(), E> {
        let steps: Vec<_> = pattern.split('/').skip(1).collect();
        self.clone().enter(object, &steps, &mut visitor)
    }

    pub fn visit(
        &self,
        object: &mut Object,
        pattern: &str,
        mut visitor: impl FnMut(&Self, &mut Object),
    ) {
        let Ok(()) = self.try_visit::<Infallible>(object, pattern, |place, object| {
            visitor(place, object);
            Ok(())
        });
    }

    fn enter<E>(
        mut self,
        object: &mut Object,
        steps: &[&str],
        visitor: &mut impl FnMut(&Self, &mut Object) -> Result<(), E>,
    ) -> Result<(), E> {
        self.product_id = id(object, "product_id").or(self.product_id);
        self.creative_id = id(object, "creative_id").or(self.creative_id);
        let [name, rest @ ..] = steps else {
            return visitor(&self, object);
        };
        match (object.get_mut(name), rest) {
            (Some(Json::Array(items)), ["*", rest @ ..]) => {
                let list = self.child(name);
                (items.iter_mut().enumerate()).try_for_each(|(index, item)| match item {
                    Json::Object(item) => list.child(index).enter(item, rest, visitor),
                    _ => Ok(()),
                })
            }
            (Some(Json::Object(member)), _) if rest.first() != Some(&"*") => {
                self.child(name).enter(member, rest, visitor)
            }
            _ => Ok(()),
        }
    }
}

/// A longer id is treated as absent, because it would be copied for everything below its object.
const MAX_ID_BYTES: usize = 1024;

fn id(object: &Object, name: &str) -> Option<String> {
    let id = object.text(&[name]).filter(|id| id.len() <= MAX_ID_BYTES);
    id.map(str::to_owned)
}
