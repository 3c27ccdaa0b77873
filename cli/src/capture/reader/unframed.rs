//! What has no frame around it: a bare payload, or the body of a webhook.

use adcp::{Direction, RELEASES, Release, V3_0};
use adcp_runtime::__private::{Payload, Printable, ValueRef};

use super::{Reader, message};
use crate::capture::calls::Name;
use crate::capture::frame::Sites;
use crate::capture::message::{Kind, Message, Reading};
use crate::capture::shape::{Shape, is_frame};
use crate::capture::site::Site;
use crate::capture::versions;
use crate::capture::webhook::{DELIVERY_TASK_TYPE, DELIVERY_TOOL, TASK_SCHEMA, Webhook};
use crate::names::Named;

const UNNAMED: &str = "this is no MCP or A2A capture, and no webhook; \
                       name a bare payload with --tool and --direction, or with --schema";

impl Reader {
    pub(super) fn unframed<'a>(
        &mut self,
        json: &'a str,
        payload: Payload,
    ) -> Result<Reading<'a>, String> {
        let (root, flags) = (payload.root(), &self.flags);
        if root.members().count() == 1
            && root.at(&["log", "entries"]).is_some_and(ValueRef::is_array)
        {
            return Err("this is an HTTP archive; make a log of it with \
                        jq -r '.log.entries[] | .request.postData.text, .response.content.text | values'".to_owned());
        }
        if let Some(cause) = flags.schema.is_none().then(|| wrapping(root)).flatten() {
            return Err(cause);
        }
        let webhook = match (&flags.schema, flags.tool.zip(flags.direction)) {
            (Some(_), _) | (_, Some(("get_task_status", _))) => None,
            (_, Some(_)) => Webhook::is_beyond_doubt(root).then_some(Webhook::Task),
            (_, None) => Webhook::of(root),
        };
        let sites = Sites::only(Site::whole(json));
        Ok(Reading::Message(match webhook {
            Some(webhook) => self.webhook(&webhook, payload, sites)?,
            None => self.bare(payload, sites)?,
        }))
    }

    fn bare<'a>(&self, payload: Payload, sites: Sites<'a>) -> Result<Message<'a>, String> {
        let (root, flags, flag) = (payload.root(), &self.flags, self.flags.release_flag);
        let mut asked = self.given_for(None)?;
        if let Some(tool) = asked.tool.filter(|_| flags.schema.is_none()) {
            flags.agree_on_tool(tool)?;
        }
        let direction = flags.direction.or(asked.tool.map(|_| Direction::Response));
        asked.tool = asked.tool.or(flags.tool);
        let named = match (&flags.schema, asked.tool, direction) {
            (Some(schema), ..) => schema.clone(),
            (_, Some(tool), Some(direction)) => Named::message(tool, direction),
            (_, Some(_), None) => {
                return Err("this is a bare payload, so --tool needs --direction".to_owned());
            }
            (_, None, _) => return Err(UNNAMED.to_owned()),
        };
        let (release, note) = match flags.release.or(versions::stated(root)) {
            Some(release) => (release, None),
            None if asked.release.is_some() => self.release_of_reply(&asked, &payload)?,
            None => {
                return Err(format!(
                    "the payload does not name its release; give it with {flag}"
                ));
            }
        };
        let warnings = Vec::from_iter(versions::mismatch(root, release, flag));
        let message = message(Kind::Bare, named, release, payload, sites);
        Ok(Message {
            note,
            warnings,
            request: asked.arguments,
            ..message
        })
    }

    fn webhook<'a>(
        &mut self,
        webhook: &Webhook,
        payload: Payload,
        sites: Sites<'a>,
    ) -> Result<Message<'a>, String> {
        let (root, flag) = (payload.root(), self.flags.release_flag);
        if let Some(direction) = self.flags.direction {
            return Err(format!(
                "the capture is a webhook, but --direction says {direction}; leave --direction out"
            ));
        }
        let result = root.get("result").unwrap_or(root);
        let row = result.items(&["media_buy_deliveries"]).next();
        let names = [
            row.and_then(|row| row.text(&["media_buy_id"]))
                .map(Name::Buy),
            root.text(&["task_id"]).map(Name::Task),
            root.text(&["operation_id"]).map(Name::Operation),
        ];
        let asked = match names
            .into_iter()
            .flatten()
            .find_map(|name| self.calls.named(name))
        {
            Some(asked) => asked,
            None => self.given_for(None)?,
        };
        self.calls.name_buy(result, &asked);
        let (named, tool) = match webhook {
            Webhook::Task => (Named::schema(TASK_SCHEMA), root.text(&["task_type"])),
            Webhook::BareReport => (
                Named::message(DELIVERY_TOOL, Direction::Response),
                Some(DELIVERY_TOOL),
            ),
            Webhook::Notification(path) => (Named::schema(path), Some("no tool")),
        };
        let tool = tool.map(|tool| {
            if tool == DELIVERY_TASK_TYPE {
                DELIVERY_TOOL
            } else {
                tool
            }
        });
        if let Some(tool) = tool {
            self.flags.agree_on_tool(&Printable(tool).to_string())?;
        }

        let implied = match webhook {
            Webhook::Task => None,
            Webhook::BareReport => Some(V3_0),
            Webhook::Notification(path) => only_release_with(path),
        };
        let settled = self
            .flags
            .release(versions::stated(root))?
            .or(asked.release);
        let release = settled.or(implied).ok_or_else(|| {
            format!("a webhook is in the release of the call that asked for it; give that call with --request, or the release with {flag}")
        })?;
        let note = (settled.is_none() && matches!(webhook, Webhook::BareReport)).then(|| {
            format!(
                "only 3.0 posts a delivery report with no envelope; {flag} names another release"
            )
        });
        // A report answers no request, though one asked for it.
        let request = asked
            .arguments
            .filter(|_| asked.tool.is_none() || asked.tool == tool);
        Ok(Message {
            note,
            request,
            ..message(Kind::Webhook, named, release, payload, sites)
        })
    }
}

fn only_release_with(path: &str) -> Option<Release> {
    let mut releases = RELEASES
        .iter()
        .filter(|release| release.schema_paths().any(|own| own == path));
    releases.next().filter(|_| releases.next().is_none())
}

/// A logger's record around a frame would pass for a payload, since the schemas are open.
fn wrapping(root: ValueRef) -> Option<String> {
    let mut members = (root.members()).filter(|(name, _)| !matches!(*name, "context" | "ext"));
    members.find_map(|(name, value)| {
        let is_quoted = |text: &str| text.contains("\"jsonrpc\"") && is_frame(text);
        let filter = match value.text(&[]) {
            Some(text) => is_quoted(text).then_some("-r"),
            None => value.get("jsonrpc").and(Shape::of(value)).map(|_| "-c"),
        }?;
        Some(format!(
            "the frame is inside the member `{}`; take it out first, as `jq {filter} .NAME` does",
            Printable(name)
        ))
    })
}
