//! Ties the models to the tables. The orphan rule keeps these traits out of the runtime.

use std::collections::BTreeSet;

use crate::graph::Release;
use crate::graph::messages::{self, direction_name, type_name};
use crate::tree::Direction;

const CAPABILITIES: &str = "get_adcp_capabilities";
const WEBHOOK_FILE: &str = "mcp-webhook-payload.json";
const TRAITS: &str = include_str!("typed.rs.in");

/// `is_gated` puts each release's impls behind a Cargo feature with its module's name.
pub(crate) fn emit(
    releases: &[Release],
    tools: Option<&BTreeSet<String>>,
    is_gated: bool,
) -> String {
    let gate = |releases: &[&Release]| {
        let features: Vec<_> = releases
            .iter()
            .map(|release| format!("feature = {:?}", release.version.module()))
            .collect();
        if is_gated {
            format!("#[cfg(all({}))]\n", features.join(", "))
        } else {
            String::new()
        }
    };
    let mut source = TRAITS.to_owned();
    for (index, newer) in releases.iter().enumerate() {
        let (module, constant) = (
            newer.version.module(),
            format!("V{}", newer.version.identifier()),
        );
        source += &application(newer, tools, &gate(&[newer]));
        for message in messages::of(newer, tools) {
            let (name, tool, direction) = (message.type_name(), message.tool, message.direction);
            let (gate_one, response) = (gate(&[newer]), type_name(tool, Direction::Response));
            source += &format!(
                "{gate_one}impl __adcp_sealed::Sealed for {module}::{name} {{ fn __release() -> ::adcp_runtime::Release {{ {constant} }} }}\n\
                 {gate_one}impl Message for {module}::{name} {{ type Response = {module}::{response}; const TOOL: &'static str = {tool:?}; \
                 const DIRECTION: ::adcp_runtime::Direction = ::adcp_runtime::Direction::{}; \
                 const RELEASE: ::adcp_runtime::Release = {constant}; }}\n",
                direction_name(direction)
            );

            // Every release on the way must have the tool, but only the two ends need the message.
            let mut above = newer;
            for older in releases[..index].iter().rev() {
                let Some(row) = older
                    .manifest
                    .tools
                    .get(tool)
                    .filter(|_| above.version.follows(&older.version))
                else {
                    break;
                };
                if row.schema(direction).is_some() {
                    let (gate_both, older_module) = (gate(&[older, newer]), older.version.module());
                    source += &format!(
                        "{gate_both}impl UpgradeFrom<{older_module}::{name}> for {module}::{name} {{}}\n\
                         {gate_both}impl DowngradeFrom<{module}::{name}> for {older_module}::{name} {{}}\n"
                    );
                }
                above = older;
            }
        }
    }
    source
}

/// The marker of an application that is written against `release`. It is local to the generated
/// file, so the orphan rule lets it speak every `Message` there.
fn application(release: &Release, tools: Option<&BTreeSet<String>>, gate: &str) -> String {
    let (module, identifier) = (release.version.module(), release.version.identifier());
    let type_or_map = |is_generated: bool, name: &str| match is_generated {
        true => format!("{module}::{name}"),
        false => "::adcp_runtime::Map<::adcp_runtime::Json>".to_owned(),
    };
    let has_capabilities = (messages::of(release, tools).iter())
        .any(|message| (message.tool, message.direction) == (CAPABILITIES, Direction::Response));
    let capabilities = type_name(CAPABILITIES, Direction::Response);
    // A second file of that name would take the type's name from the first.
    let webhooks = (release.documents.keys()).filter(|path| path.ends_with(WEBHOOK_FILE));
    let has_webhook = tools.is_none() && webhooks.eq([&format!("core/{WEBHOOK_FILE}")]);
    format!(
        "/// Marks an application that is written against the types of release {name}.\n\
         {gate}#[allow(dead_code, non_camel_case_types)]\n#[derive(Clone, Copy, Debug)]\npub enum App{identifier} {{}}\n\
         {gate}impl ::adcp_runtime::__private::Generated for App{identifier} {{}}\n\
         {gate}impl ::adcp_runtime::Application for App{identifier} {{ type Capabilities = {}; type Webhook = {}; \
         const RELEASE: ::adcp_runtime::Release = V{identifier}; }}\n\
         {gate}impl<M: Message> ::adcp_runtime::Speaks<M> for App{identifier} {{ type Response = M::Response; \
         const TOOL: &'static str = M::TOOL; const DIRECTION: ::adcp_runtime::Direction = M::DIRECTION; \
         const MESSAGE_RELEASE: ::adcp_runtime::Release = M::RELEASE; }}\n",
        type_or_map(has_capabilities, &capabilities),
        type_or_map(has_webhook, "McpWebhookPayload"),
        name = release.version.release(),
    )
}
