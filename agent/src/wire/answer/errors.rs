//! Finds what a reply says of a failure: an AdCP error, or only words.

use adcp_runtime::__private::ValueRef;

use crate::protocol::error::AdcpError;
use crate::protocol::text::printable;

/// The AdCP error of a JSON-RPC error. In A2A 1.0 the `data` may be a list of typed details.
pub(crate) fn rpc_error(reply: ValueRef) -> Option<AdcpError> {
    let is_struct = |detail: &ValueRef| {
        let name = detail
            .text(&["@type"])
            .and_then(|url| url.rsplit('/').next());
        name == Some("google.protobuf.Struct")
    };
    let structs = reply.items(&["error", "data"]).filter(is_struct);
    (reply.at(&["error", "data"]).into_iter())
        .chain(structs.filter_map(|detail| detail.get("value")))
        .find_map(stated_error)
}

/// Any `adcp_error` comes before any `errors[0]`.
pub(super) fn find_error<'a>(
    mut payloads: impl Iterator<Item = ValueRef<'a>> + Clone,
) -> Option<AdcpError> {
    (payloads.clone().find_map(stated_error)).or_else(|| payloads.find_map(AdcpError::in_message))
}

/// The first thing that a frame or a payload says in words, bounded and escaped.
pub(super) fn words_in(reply: ValueRef) -> Option<String> {
    const PARTS: [&[&str]; 3] = [&["content"], &["status", "message", "parts"], &["parts"]];
    const MEMBERS: [&[&str]; 9] = [
        &["error", "message"],
        &["error"],
        &["adcp_error", "message"],
        &["message"],
        &["reason"],
        &["detail"],
        &["structuredContent", "error", "message"],
        &["structuredContent", "error"],
        &["structuredContent", "message"],
    ];
    let artifacts = reply.items(&["artifacts"]);
    let parts = (PARTS.into_iter().flat_map(|path| reply.items(path)))
        .chain(artifacts.flat_map(|artifact| artifact.items(&["parts"])));
    let errors = reply.items(&["errors"]);
    (parts.filter_map(|part| part.text(&["text"])))
        .chain(MEMBERS.into_iter().filter_map(|path| reply.text(path)))
        .chain(errors.filter_map(|error| error.text(&[]).or(error.text(&["message"]))))
        .map(str::trim)
        .find(|words| !words.is_empty())
        .map(printable)
}

fn stated_error(payload: ValueRef) -> Option<AdcpError> {
    AdcpError::from_value(payload.get("adcp_error")?)
}
