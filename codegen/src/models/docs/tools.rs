//! The docs of a tool: on its messages, and on the page that opens a release's module.

use super::Facts;
use super::history::release_name;
use super::markdown::{code, series};
use super::notes::Subject;
use crate::graph::messages;
use crate::models::model::Origin;
use crate::tree::Direction;

impl Facts<'_> {
    /// Inner doc comments that list the tools whose messages have types, the buying path first.
    pub fn of_module(&self) -> String {
        let has_type = |tool: &&String| {
            let request = messages::type_name(tool, Direction::Request);
            let mut types = self.types.iter();
            types.any(|decl| matches!(&decl.origin, Origin::Message(name) if *name == request))
        };
        let (tools, path) = (
            &self.release.manifest.tools,
            &self.sources.notes.buying_path,
        );
        let buying = path.iter().filter(|tool| tools.contains_key(*tool));
        let buying: Vec<_> = buying.filter(has_type).collect();
        let others = tools.keys().filter(|tool| !path.contains(tool));
        let others: Vec<_> = others.filter(has_type).collect();

        let heading = if buying.is_empty() {
            "Tools"
        } else {
            "Other tools"
        };
        let mut lines = String::new();
        for (heading, tools) in [("Tools for buying", buying), (heading, others)] {
            if !tools.is_empty() {
                lines += &format!("//!\n//! # {heading}\n//!\n");
            }
            lines.extend(tools.into_iter().map(|tool| {
                let [request, response] = [Direction::Request, Direction::Response]
                    .map(|direction| messages::type_name(tool, direction));
                let facts = self.of_tool(tool);
                format!(
                    "//! - {} ([`{request}`], [`{response}`]). {facts}\n",
                    code(tool)
                )
            }));
        }
        lines
    }

    /// The summary of the message's type with this name.
    pub(super) fn of_message(&self, name: &str) -> String {
        let mut all = messages::of(self.release, None).into_iter();
        let Some(message) = all.find(|message| message.type_name() == name) else {
            return "A tool's message.".to_owned();
        };
        let tool = code(message.tool);
        match message.direction {
            Direction::Request => format!("The request of {tool}. {}", self.of_tool(message.tool)),
            Direction::Response => format!("The response of {tool}."),
            Direction::Async(status) => {
                format!("What {tool} answers while its task is `{status}`.")
            }
        }
    }

    fn of_tool(&self, name: &str) -> String {
        let tool = &self.release.manifest.tools[name];
        let subject = Subject::of_tool(self.graph, self.release, name);
        let note = subject.and_then(|subject| self.sources.notes.on(&subject));
        let effect = if tool.mutating {
            "It changes state."
        } else {
            "It only reads."
        };
        let mut facts = vec![note.unwrap_or(effect).to_owned()];

        let [added, deprecated] = [&tool.added_in, &tool.deprecated_in]
            .map(|version| release_name(&version.as_str().map(str::to_owned)));
        facts.extend(added.map(|release| format!("Added in {release}.")));
        facts.extend(deprecated.map(|release| format!("**Deprecated** since {release}.")));
        if !tool.superseded_by.is_empty() {
            let successors = tool.superseded_by.iter().map(|tool| code(tool));
            facts.push(format!("Replaced by {}.", series(successors, "and")));
        }
        facts.join(" ")
    }
}
