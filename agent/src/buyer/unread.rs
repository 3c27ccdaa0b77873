//! The result of a call that succeeded at the seller, and whose reply cannot be read.

use std::collections::BTreeMap;

use adcp::{Recovery, Tool};
use adcp_runtime::__private::Payload;

use super::{Metadata, TaskResult};
use crate::protocol::error::AdcpError;
use crate::protocol::text::short_pointer;
use crate::wire::answer::Answer;

/// Any further ones are still in the reply.
const MAX_IDENTIFIERS: usize = 100_000;

impl<T> TaskResult<T> {
    /// The error is terminal, since correcting and resending could buy twice.
    pub(crate) fn unread(
        tool: Tool,
        answer: &mut Answer,
        mut error: AdcpError,
        mut metadata: Metadata,
    ) -> Self {
        if tool.is_mutating() {
            error = say_that_the_seller_acted(error);
            metadata.identifiers = answer.take_wire().map(identifiers).unwrap_or_default();
        }
        Self::failed_locally(error.with_recovery(Recovery::Terminal), metadata)
    }
}

fn identifiers(reply: Payload) -> BTreeMap<String, String> {
    let mut found = BTreeMap::new();
    reply.root().visit_texts(&mut |value, text| {
        if found.len() < MAX_IDENTIFIERS && value.key().is_some_and(|key| key.ends_with("_id")) {
            found.extend(short_pointer(value).map(|pointer| (pointer, text.to_owned())));
        }
    });
    found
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
