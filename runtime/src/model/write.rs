//! From a model to JSON text.

use super::Codec;
use super::view::{Members, View, under};
use crate::error::Error;
use crate::json::{Tally, push_string};

pub(super) fn to_json(model: &dyn Codec) -> Result<String, Error> {
    let mut json = String::with_capacity(256);
    write(model.view(), 1, &mut Members::new(), &mut json)?;
    Tally::add_write(json.len());
    Ok(json)
}

fn write<'a>(
    view: View<'a>,
    depth: usize,
    members: &mut Members<'a>,
    json: &mut String,
) -> Result<(), Error> {
    view.check(depth)?;
    match view {
        View::Absent | View::Null => json.push_str("null"),
        View::Flag(flag) => json.push_str(if flag { "true" } else { "false" }),
        View::Number(number) => json.push_str(number.text_in(&mut itoa::Buffer::new())),
        View::Text(text) => push_string(json, text),
        View::Arm(_, value) | View::Wrapped(_, value) => {
            return write(value.view(), depth, members, json);
        }
        View::List(list) => {
            json.push('[');
            for (index, item) in list.items().enumerate() {
                json.extend((index > 0).then_some(','));
                write(item, depth + 1, members, json)
                    .map_err(|error| under(&index.to_string(), &error))?;
            }
            json.push(']');
        }
        View::Object(object) => {
            let start = members.len();
            object.push_members(members).check(&members[start..])?;
            json.push('{');
            for index in start..members.len() {
                let (key, value) = members[index];
                json.extend((index > start).then_some(','));
                push_string(json, key);
                json.push(':');
                write(value, depth + 1, members, json).map_err(|error| under(key, &error))?;
            }
            json.push('}');
            members.truncate(start);
        }
    }
    Ok(())
}
