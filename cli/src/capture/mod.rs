//! Finds the AdCP messages in recorded traffic, and settles what each one is.

mod calls;
mod flags;
mod frame;
mod message;
mod reader;
mod shape;
mod site;
pub mod stream;
pub mod versions;
mod webhook;

use serde_json::value::RawValue;

pub use self::flags::Flags;
pub use self::message::{BARE_FAILURE, Failed, Finding, Kind, Message, Reading};
pub use self::reader::{GET_CAPABILITIES, Reader};
pub use self::shape::is_frame;
pub use self::site::{Edit, apply};
pub use self::webhook::{DELIVERY_TASK_TYPE, DELIVERY_TOOL};

/// The JSON objects in a text, which is one object or a JSON-RPC batch.
pub fn split_batch(json: &str) -> Vec<&str> {
    let is_array = json.trim_ascii_start().starts_with('[');
    let items = is_array.then(|| serde_json::from_str::<Vec<&RawValue>>(json).ok());
    let items = Vec::from_iter(items.flatten().into_iter().flatten().map(RawValue::get));
    match items.first() {
        Some(first) if is_frame(first) => items,
        _ => vec![json],
    }
}

pub const NO_EVENTS: &str = "no event of this stream holds JSON";

/// The error for an input that is only `what`.
pub fn no_message(what: &str) -> String {
    format!("this holds no AdCP message, since it is {what}")
}
