//! Shows what a seller supports.

use adcp::{Json, Map, Model, V3_2};
use adcp_agent::{AdcpError, Client, WireVersion};
use adcp_runtime::__private::Printable;

use super::ending::Status;
use super::{Session, items};
use crate::capture::GET_CAPABILITIES;
use crate::failure::Failure;

pub async fn run(session: &Session<'_>) -> Result<Status, Failure> {
    let surveyed = session.signals.during(Box::pin(survey(session))).await;
    surveyed.unwrap_or_else(|signal| Ok(Status::Stopped(signal)))
}

async fn survey(session: &Session<'_>) -> Result<Status, Failure> {
    let (screen, arguments) = (&session.screen, session.arguments);
    let capabilities = match capabilities(&session.client).await {
        Ok(capabilities) => capabilities,
        Err(error) => {
            screen.note(format_args!("error: {error}"));
            screen.notes("hint", session.seller.remedy(&error).await);
            return Ok(Status::Failed);
        }
    };
    let tools = session.client.tools().await;
    screen.notes("warning: its tools are not known", tools.as_ref().err());
    let tools = tools.ok();

    let shared = capabilities
        .as_object()
        .map(WireVersion::advertised)
        .unwrap_or_default();
    let offered = arguments
        .server_version
        .map_or_else(|| shared.clone(), |it| vec![it.into()]);
    let ceiling = format!(
        r#"{{"adcp_version":"{}"}}"#,
        arguments.ceiling.unwrap_or(V3_2)
    );
    let call = adcp_agent::Call::new(GET_CAPABILITIES, ceiling, Default::default());
    let chosen = call
        .and_then(|call| call.negotiate(&offered))
        .ok()
        .map(WireVersion::name);
    let shared: Vec<_> = shared.iter().map(|version| version.name()).collect();

    if arguments.json || arguments.pretty {
        let survey = Map::<Json>::from([
            (
                "releases",
                Json::Array(shared.into_iter().map(Json::from).collect()),
            ),
            ("negotiated", chosen.map_or(Json::Null, Json::from)),
            (
                "tools",
                tools.map_or(Json::Null, |it| {
                    Json::Array(it.into_iter().map(Json::from).collect())
                }),
            ),
            ("capabilities", capabilities),
        ]);
        return screen.print_json(&survey.to_json()?).map(|()| Status::Done);
    }
    let names = |pointer| {
        let names = items(capabilities.pointer(pointer))
            .iter()
            .filter_map(Json::as_str);
        Vec::from_iter(names.map(|name| Printable(name).to_string())).join(" ")
    };
    let replays = match replay_seconds(&capabilities) {
        Some(seconds) => format!("a repeated key is replayed for {seconds} s"),
        None => "not promised, so a repeated request may act twice".to_owned(),
    };
    let facts = [
        ("Releases", shared.join(" ")),
        (
            "Negotiated",
            chosen.unwrap_or("none at or below the ceiling").to_owned(),
        ),
        ("Protocols", names("/supported_protocols")),
        ("Specialisms", names("/specialisms")),
        ("Idempotency", replays),
    ];
    let facts = facts.into_iter().filter(|(_, fact)| !fact.is_empty());
    let tools = tools.iter().flatten().enumerate().map(|(index, name)| {
        let kind = match V3_2.tool(name) {
            Some(tool) if tool.is_mutating() => " (mutating)",
            Some(_) => "",
            None => " (not in AdCP 3.2)",
        };
        (
            if index == 0 { "Tools" } else { "" },
            format!("{}{kind}", Printable(name)),
        )
    });
    let lines = facts
        .chain(tools)
        .map(|(label, fact)| format!("{label:13}{fact}"));
    screen
        .print_lines(&Vec::from_iter(lines))
        .map(|()| Status::Done)
}

/// In 3.2, whatever the seller's release.
pub async fn capabilities(client: &Client) -> Result<Json, AdcpError> {
    let typed = Box::pin(client.capabilities()).await?;
    (typed.cast()).map_err(|error| AdcpError::new("INTERNAL_ERROR", error.to_string()))
}

/// How long the seller promises to replay a repeated key.
pub fn replay_seconds(capabilities: &Json) -> Option<u64> {
    let declared = capabilities.pointer("/adcp/idempotency")?;
    declared
        .get("supported")?
        .as_bool()
        .filter(|is_supported| *is_supported)?;
    declared
        .get("replay_ttl_seconds")?
        .as_u64()
        .filter(|seconds| *seconds > 0)
}
