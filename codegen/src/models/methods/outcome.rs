//! `into_result`, for each tool's response. The schema sorts the arms here, and the runtime then
//! looks at the value, whose `status` and `errors` may say otherwise.

use serde_json::Value;

use super::Writer;
use super::catalogue::Catalogue;
use crate::graph::messages::direction_name;
use crate::models::model::{Arm, ArmTest, DeclIndex, Kind, Origin};
use crate::models::render::unknown_arm;
use crate::shape::Alternative;
use crate::tree::Direction;

const ERROR_SCHEMA: &str = "core/error.json#";
const ERROR_MEMBERS: [&str; 3] = ["errors", "adcp_error", "error"];

const DOC: &str = "\
The response of a task that has completed without errors. It may still hold a verdict to act on,
or rows that failed.

# Errors

The task failed or is pending, the response has errors beside its data, or its outcome is unknown.";

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Success,
    Failed,
    Pending,
}

pub(super) fn write(catalogue: &Catalogue, index: DeclIndex, writer: &mut Writer) {
    let suffix = direction_name(Direction::Response);
    if !matches!(&catalogue.decls[index].origin, Origin::Message(name) if name.ends_with(&suffix)) {
        return;
    }
    let arms = catalogue.arms(index).iter().zip(catalogue.slots(index));
    let (mut cases, mut successes) = (Vec::new(), Vec::new());
    for (arm, slot) in arms {
        let form = match form(arm) {
            Form::Failed => "rt::Form::Failed".to_owned(),
            Form::Pending => "rt::Form::Pending".to_owned(),
            Form::Success => {
                successes.push(slot);
                success(catalogue, catalogue.find(&slot.ty))
            }
        };
        cases.push(format!("Self::{}(_) => {form}", slot.name));
    }
    let unknown = unknown_arm(catalogue.arms(index));
    cases.extend(unknown.map(|label| format!("Self::{label}(_) => rt::Form::Unknown")));

    let form = match cases.is_empty() {
        true => success(catalogue, Some(index)),
        false => format!("match self {{ {} }}", cases.join(", ")),
    };
    let checked = "rt::succeeded(self, form)";
    let (output, result) = match successes[..] {
        [only] => (
            only.ty.unboxed().to_string(),
            format!(
                "match {checked}? {{ Self::{}(arm) => Ok({}arm), other => Err(rt::unknown_outcome(other)) }}",
                only.name,
                only.ty.inside("Box").map_or("", |_| "*"),
            ),
        ),
        _ => ("Self".to_owned(), checked.to_owned()),
    };
    let body = format!("let form = {form}; {result}");
    let error = error_type(catalogue);
    let signature = format!("(self) -> Result<{output}, rt::Unsuccessful<Self, {error}>>");
    writer.function(DOC, "into_result", &signature, &body);
}

/// An arm that is a union succeeds only if all of its own arms do.
fn form(arm: &Arm) -> Form {
    let has = |form| arm.tests.iter().any(|test| form_of_test(test) == form);
    if arm.is_unlisted || has(Form::Pending) {
        Form::Pending
    } else if has(Form::Failed) {
        Form::Failed
    } else {
        Form::Success
    }
}

fn form_of_test(test: &ArmTest) -> Form {
    let tags = (test.tags.iter()).filter(|(name, _)| test.required.contains(name));
    let mut forms = tags.map(|(name, values)| match &values[..] {
        [Value::String(text)] if text.starts_with("pending") => Form::Pending,
        [Value::String(text)] => form_of_status(text),
        [Value::Bool(false)] if name == "success" => Form::Failed,
        _ => Form::Success,
    });
    let requires_error = (test.required.iter()).any(|name| ERROR_MEMBERS.contains(&&**name));
    match forms.find(|form| *form != Form::Success) {
        Some(form) => form,
        None if requires_error => Form::Failed,
        None => Form::Success,
    }
}

fn form_of_status(status: &str) -> Form {
    match status {
        "submitted" | "working" | "input-required" | "auth-required" => Form::Pending,
        "failed" | "rejected" => Form::Failed,
        _ => Form::Success,
    }
}

fn success(catalogue: &Catalogue, index: Option<DeclIndex>) -> String {
    let (mut own_statuses, mut data) = (Vec::new(), Vec::new());
    if let Some(index) = index
        && let Kind::Struct(structure) = &catalogue.decls[index].kind
    {
        let listed =
            (catalogue.field(index, "status")).and_then(|(_, slot)| catalogue.listed(&slot.ty));
        let constant = (structure.constants.iter()).find(|(key, _)| key == "status");
        own_statuses.extend(listed.into_iter().flatten().map(String::as_str));
        own_statuses.extend(constant.and_then(|(_, value)| value.as_str()));
        // Only a task's own list has a pending state. In any other, `canceled` may be what was asked for.
        if (own_statuses.iter()).any(|status| form_of_status(status) == Form::Pending) {
            own_statuses.clear();
        }
        own_statuses.retain(|status| form_of_status(status) == Form::Success);

        if !structure.async_statuses.is_empty() {
            let schema = catalogue.decls[index].schema;
            data.extend(Alternative::non_null(catalogue.graph, &[schema]).required());
            data.retain(|key| {
                let field = catalogue.field(index, key);
                field.is_some_and(|(_, slot)| slot.is_optional && slot.ty.name != "Nullable")
            });
        }
    }
    format!("rt::Form::Success {{ own_statuses: &{own_statuses:?}, data: &{data:?} }}")
}

/// It is the same for every response, even one that declares no errors.
fn error_type<'a>(catalogue: &Catalogue<'a>) -> &'a str {
    let mut decls = catalogue.decls.iter();
    let error = decls.find(|decl| {
        matches!(decl.kind, Kind::Struct(_))
            && *catalogue.graph[decl.schema].pointer == *ERROR_SCHEMA
    });
    error.map_or("Json", |decl| &decl.name)
}
