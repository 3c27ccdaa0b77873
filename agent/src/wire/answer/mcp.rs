//! The answer in the result of MCP's `tools/call`.

use adcp_runtime::__private::{ValueId, ValueRef};

use super::errors::{find_error, words_in};
use super::{Answer, has_only};
use crate::wire::incoming::Incoming;

/// The longest text item that is tried as JSON, in bytes.
const MAX_TEXT_BYTES: usize = 1 << 20;

impl Answer {
    pub(crate) fn of_mcp(reply: Incoming) -> Self {
        let Some(message) = reply.message() else {
            return Self::default();
        };
        let mut in_text = None;
        let answer = Self::of_response(message, |result| {
            if result.is_true(&["isError"]) {
                return Self::of_mcp_failure(&reply, result);
            }
            let payload = match result.object(&["structuredContent"]) {
                Some(structured) => is_data(structured).then(|| structured.id()),
                None => {
                    in_text = (text_objects(&reply, result))
                        .find(|item| item.message().is_some_and(is_data));
                    in_text.is_some().then_some(ValueId::ROOT)
                }
            };
            Self {
                payload,
                words: payload.is_none().then(|| words_in(result)).flatten(),
                frame: payload.is_none().then(|| result.id()),
                ..Self::default()
            }
        });
        answer.within(in_text.unwrap_or(reply))
    }

    fn of_mcp_failure(reply: &Incoming, result: ValueRef) -> Self {
        let in_text: Vec<_> = text_objects(reply, result).collect();
        let payloads = (result.object(&["structuredContent"]).into_iter())
            .chain(in_text.iter().filter_map(Incoming::message));
        Self {
            error: find_error(payloads),
            is_failure: true,
            words: words_in(result),
            frame: Some(result.id()),
            ..Self::default()
        }
    }
}

/// Whether a result holds an error, flagged as one or not.
pub(super) fn has_stray_error(reply: &Incoming, result: ValueRef) -> bool {
    result.at(&["structuredContent", "adcp_error"]).is_some()
        || text_objects(reply, result).any(|item| item.at(&["adcp_error"]).is_some())
}

/// An error that is not flagged as one is neither data nor to be believed.
fn is_data(payload: ValueRef) -> bool {
    !has_only(payload, "adcp_error")
}

fn text_objects<'a>(reply: &'a Incoming, result: ValueRef<'a>) -> impl Iterator<Item = Incoming> {
    (result.items(&["content"]))
        .filter_map(|item| item.text(&["text"]))
        .filter(|text| text.len() <= MAX_TEXT_BYTES)
        .map(|text| reply.inner(text))
        .filter(|item| item.message().is_some_and(ValueRef::is_object))
}
