//! An independent draft-07 validator: the `jsonschema` crate, on the committed schemas.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, LazyLock, Mutex};

use adcp::{Direction, Release};
use jsonschema::{Retrieve, Uri, Validator};
use serde_json::{Value, json};

use super::schemas::Schema;

/// A tool's message, or a document by its path.
#[derive(Clone, Copy, Debug)]
pub enum Kind<'a> {
    Message(&'a str, Direction),
    Document(&'a str),
}

impl<'a> Kind<'a> {
    pub fn subject(self) -> adcp::Subject<'a> {
        match self {
            Self::Message(tool, direction) => adcp::Subject::message(tool, direction),
            Self::Document(path) => adcp::Subject::schema(path),
        }
    }

    /// An async variant with no schema is an arm of the main response.
    pub fn path(self, release: Release) -> Option<&'a str> {
        match self {
            Self::Message(tool, direction) => {
                let tool = release.tool(tool)?;
                tool.schema_path(direction)
                    .or(tool.schema_path(Direction::Response))
            }
            // Trusted match moved after 3.0.
            Self::Document(path) => {
                let [older, newer] = ["tmp/", "trusted-match/"];
                let paths = [path.replace(older, newer), path.replace(newer, older)];
                (release.schema_paths()).find(|known| paths.iter().any(|path| path == known))
            }
        }
    }

    /// Why the release refuses the payload. A response may be the variant that its status names.
    pub fn refusal(self, release: Release, payload: &Value) -> Option<String> {
        let refusal = |path| {
            validator(release, path)
                .validate(payload)
                .err()
                .map(|error| format!("{}: {error}", error.instance_path()))
        };
        if let (Self::Message(tool, direction), Some(Ok(variant))) =
            (self, payload["status"].as_str().map(str::parse))
            && direction != Direction::Request
            && !matches!(variant, Direction::Request | Direction::Response)
            && let Some(path) = release
                .tool(tool)
                .and_then(|tool| tool.schema_path(variant))
        {
            refusal(path)?;
        }
        refusal(
            self.path(release)
                .unwrap_or_else(|| panic!("{release} lacks {self:?}")),
        )
    }
}

pub fn validator(release: Release, path: &str) -> Arc<Validator> {
    type Compiled = HashMap<(Release, String), Arc<Validator>>;
    static COMPILED: LazyLock<Mutex<Compiled>> = LazyLock::new(Mutex::default);

    let key = (release, path.to_owned());
    if let Some(validator) = COMPILED.lock().unwrap().get(&key) {
        return validator.clone();
    }
    let options = jsonschema::draft7::options()
        .should_validate_formats(true)
        .with_retriever(Files(release));
    let validator = Arc::new(
        options
            .build(&json!({"$ref": base(release) + path}))
            .unwrap(),
    );
    COMPILED.lock().unwrap().insert(key, validator.clone());
    validator
}

/// The pointer to each member of a valid payload that a schema which applies to it names.
pub fn declared_members(release: Release, path: &str, payload: &Value) -> BTreeSet<String> {
    let (evaluation, mut members) = (validator(release, path).evaluate(payload), BTreeSet::new());
    let mut units = vec![evaluation.root()];
    while let Some(unit) = units.pop() {
        let (keywords, pointer) = (
            unit.evaluation_path().as_str(),
            unit.instance_location().as_str(),
        );
        let (holder, last) = keywords.rsplit_once('/').unwrap_or_default();
        if !unit.valid()
            || ["/not/", "/if/", "/contains/"]
                .iter()
                .any(|test| keywords.contains(test))
        {
            continue;
        }
        if holder.ends_with("/properties") && pointer.rsplit('/').next() == Some(last) {
            members.insert(pointer.to_owned());
        }
        units.extend(unit.children());
    }
    members
}

fn base(release: Release) -> String {
    format!(
        "https://adcontextprotocol.org/schemas/{}/",
        release.schema_version()
    )
}

/// Answers every URL from the committed files, never from the network.
struct Files(Release);

impl Retrieve for Files {
    fn retrieve(
        &self,
        uri: &Uri<String>,
    ) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
        let path = uri
            .as_str()
            .strip_prefix(&base(self.0))
            .ok_or("outside the release")?;
        let mut schema = Schema::load(self.0, path).json.clone();
        schema["$id"] = uri.as_str().into();
        Ok(schema)
    }
}
