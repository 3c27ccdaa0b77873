//! The result of a call that succeeded at the seller, and whose reply cannot be read.

use std::collections::BTreeMap;

use adcp::{Json, Recovery, Tool};

use super::{Metadata, TaskResult};
use crate::error::AdcpError;
use crate::negotiation::APPLICATION;

/// A longer pointer is passed over, because it would be copied for every id below it.
const MAX_POINTER_BYTES: usize = 256;

impl<T> TaskResult<T> {
    /// The error is terminal, since correcting and resending could buy twice. `metadata` holds the
    /// reply.
    pub(super) fn unread(tool: &str, mut error: AdcpError, mut metadata: Metadata) -> Self {
        if APPLICATION.tool(tool).is_some_and(Tool::is_mutating) {
            error = say_that_the_seller_acted(error);
            if let Some(reply) = &metadata.wire_response {
                find_identifiers(reply, "", &mut metadata.identifiers);
            }
        }
        Self::failed_locally(error.with_recovery(Recovery::Terminal), metadata)
    }
}

fn say_that_the_seller_acted(cause: AdcpError) -> AdcpError {
    let message = format!(
        "the seller acted, but its reply cannot be read: {}",
        cause.message()
    );
    reworded(cause, message)
        .with_detail("seller_acted", true)
        .with_suggestion(
            "Do not send the request again. Look up what it did by the ids in metadata.identifiers.",
        )
}

/// The same error with another message.
fn reworded(error: AdcpError, message: String) -> AdcpError {
    let mut members = error.members().clone();
    members.insert("message", message);
    AdcpError::from_json(&members.into()).unwrap_or(error)
}

fn find_identifiers(value: &Json, pointer: &str, found: &mut BTreeMap<String, String>) {
    let mut visit = |key: &str, child: &Json| {
        let pointer = format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
        match child.as_str() {
            _ if pointer.len() > MAX_POINTER_BYTES => {}
            Some(id) if key.ends_with("_id") => {
                found.insert(pointer, id.to_owned());
            }
            _ => find_identifiers(child, &pointer, found),
        }
    };
    match value {
        Json::Object(members) => members.iter().for_each(|(key, child)| visit(key, child)),
        Json::Array(items) => {
            (items.iter().enumerate()).for_each(|(index, item)| visit(&index.to_string(), item));
        }
        _ => {}
    }
}
