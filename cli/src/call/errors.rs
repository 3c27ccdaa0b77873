//! Words a call's error, with the flag or the edit that would mend it.

use adcp::Json;
use adcp_agent::{AdcpError, Delivery, idempotency_key};
use adcp_runtime::__private::Printable;

use super::{Outcome, Session, items};

pub async fn explain(session: &Session<'_>, error: &AdcpError, result: &Outcome) {
    let screen = &session.screen;
    screen.note(format_args!("error: {error}"));
    let issues = issues(error);
    if issues.len() > 1 {
        let lines = issues.iter().map(|issue| {
            let message = Printable(text(issue, "message"));
            match text(issue, "pointer") {
                "" => message.to_string(),
                pointer => format!("{}: {message}", Printable(pointer)),
            }
        });
        screen.notes("problem", lines);
    } else if let Some(field) = error.field().filter(|it| !error.message().contains(it)) {
        screen.note(format_args!("at: {}", Printable(field)));
    }
    // The message has the first.
    let fields = items(error.detail("unsupported_fields")).iter().skip(1);
    screen.notes(
        "cannot be sent",
        fields.map(|field| Printable(text(field, "path"))),
    );
    if let Some(delay) = error.retry_after() {
        screen.note(format_args!(
            "the seller asks for a pause of {} s",
            delay.as_secs()
        ));
    }
    // Where the outcome is unknown, the advice on repeating takes the place of the client's.
    let suggestion = error
        .suggestion()
        .filter(|_| result.metadata.delivery != Delivery::Unknown);
    screen.notes("suggestion", suggestion.map(Printable));
    screen.notes("hint", hint(session, error, result).await);
}

async fn hint(session: &Session<'_>, error: &AdcpError, result: &Outcome) -> Option<String> {
    let metadata = &result.metadata;
    let is_unsent = metadata.delivery == Delivery::NotSent;
    let lacks_key = metadata.idempotency_key.is_none()
        && (issues(error).iter()).any(|issue| text(issue, "pointer") == "/idempotency_key");
    let unaccepted = items(error.detail("unaccepted_losses")).iter();
    let unaccepted: Vec<_> = unaccepted.filter_map(Json::as_str).collect();
    // Such a refusal is of the request, and says nothing of the URL.
    let names_a_part = error.field().is_some()
        || ["tool", "requested_tool"]
            .iter()
            .any(|name| error.detail(name).is_some());
    let offered = items(error.detail("supported_versions")).iter();
    let offered: Vec<_> = offered.filter_map(Json::as_str).collect();
    // A run that needed no discovery has not tried the URL, and a dry one must not begin to.
    let arguments = session.arguments;
    let is_offline = arguments.server_version.is_some()
        && !arguments.fallback
        && arguments.resume.is_none()
        && session.departure.request().is_none();
    match error.code() {
        "IDEMPOTENCY_CONFLICT" => Some(
            "an earlier request has this idempotency_key; send that one unchanged to get its answer, or use a new key to act again".to_owned(),
        ),
        // A key that the command made up would differ in a repeat, which would then act again.
        _ if is_unsent && lacks_key => Some(format!(
            r#"add "idempotency_key": "{}" to the request, and keep it for any repeat"#,
            idempotency_key()
        )),
        _ if error.detail("legacy_fallback").is_some() => Some("--fallback uses the older tool".to_owned()),
        _ if is_unsent && !unaccepted.is_empty() && arguments.fallback => {
            Some(format!("to consent, add --accept {}", unaccepted.join(",")))
        }
        _ if is_unsent && !offered.is_empty() => Some(format!(
            "the seller's releases are {}; the ceiling is the request's adcp_version, or else --ceiling",
            Printable(&offered.join(" "))
        )),
        _ if names_a_part || is_offline => None,
        code if is_unsent || code.starts_with("AUTH_") => {
            let remedy = Box::pin(session.seller.remedy(error));
            session.signals.during(remedy).await.ok().flatten()
        }
        _ => None,
    }
}

fn issues(error: &AdcpError) -> &[Json] {
    items(error.members().get("issues").or(error.detail("issues")))
}

fn text<'a>(item: &'a Json, name: &str) -> &'a str {
    item.get(name).and_then(Json::as_str).unwrap_or_default()
}
