//! What of a request or an answer may be kept.

use adcp::Json;

use super::job::Job;
use super::redemption::REQUEST;
use super::request::take;
use crate::protocol::digest::canonical_digest;
use crate::protocol::error::AdcpError;
use crate::protocol::tree::Object;

/// Members that are credentials or hold some. A webhook's URL may too.
const SECRETS: [&str; 7] = [
    "artifact_webhook",
    "auth_token",
    "authentication",
    "bank",
    "governance_context",
    "push_notification_config",
    "reporting_webhook",
];

/// What may differ in a repeat, as a seller judges one.
const INCIDENTAL: [&str; 3] = [
    "/context",
    "/governance_context",
    "/push_notification_config/authentication/credentials",
];

/// Tells a repeat of a request from another request.
pub(super) fn hash(job: &Job) -> Result<String, AdcpError> {
    let mut request = Json::from(job.request.clone());
    for pointer in INCIDENTAL {
        take(&mut request, pointer);
        take(&mut request, &format!("{REQUEST}{pointer}"));
    }
    canonical_digest(&Json::Array(vec![job.name().into(), request]))
}

/// The request, as its record keeps it. A creative is no term, and its URLs may hold credentials.
pub(super) fn terms(job: &Job) -> Object {
    let mut terms = job.request.clone();
    terms.remove("continuation_token");
    if let Some(Json::Object(create)) = terms.get_mut(&REQUEST[1..]) {
        create.remove("context");
        let packages = create.get_mut("packages").and_then(Json::as_array_mut);
        for package in packages.into_iter().flatten() {
            take(package, "/creatives");
        }
    }
    strip(&mut terms);
    terms
}

/// Takes out the credentials at every depth, and the root's `context`, which each repeat has its own of.
pub(super) fn strip(message: &mut Object) {
    fn within(value: &mut Json) {
        match value {
            Json::Array(items) => items.iter_mut().for_each(within),
            Json::Object(members) => of_members(members),
            _ => {}
        }
    }
    fn of_members(members: &mut Object) {
        for name in SECRETS {
            members.remove(name);
        }
        members.iter_mut().for_each(|(_, value)| within(value));
    }
    message.remove("context");
    of_members(message);
}
