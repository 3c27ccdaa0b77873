//! The result of a call that succeeded at the seller, and whose reply cannot be read.

use adcp::{Recovery, Tool};

use super::{Metadata, TaskResult};
use crate::protocol::error::AdcpError;
use crate::protocol::negotiation::APPLICATION;
use crate::protocol::payload::visit_texts;

/// Any further ones are still in the reply.
const MAX_IDENTIFIERS: usize = 100_000;

impl<T> TaskResult<T> {
    /// The error is terminal, since correcting and resending could buy twice. `metadata` holds the
    /// reply.
    pub(super) fn unread(tool: &str, mut error: AdcpError, mut metadata: Metadata) -> Self {
        if APPLICATION.tool(tool).is_some_and(Tool::is_mutating) {
            error = say_that_the_seller_acted(error);
            if let Some(reply) = &metadata.wire_response {
                visit_texts(reply, "", &mut |pointer, text| {
                    if pointer.ends_with("_id") && metadata.identifiers.len() < MAX_IDENTIFIERS {
                        (metadata.identifiers).insert(pointer.to_owned(), text.to_owned());
                    }
                });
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
    cause.edited(|members| drop(members.insert("message", message)))
        .with_detail("seller_acted", true)
        .with_suggestion(
            "Do not send the request again. Look up what it did by the ids in metadata.identifiers.",
        )
}
