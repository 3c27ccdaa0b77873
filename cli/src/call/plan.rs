//! What a run is to do, from its arguments and files.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use adcp::{Conversion, Direction, FindingKind, Json, Map, Model, Subject, Tool, V3_2};
use adcp_agent::fallback::FallbackOptions;
use adcp_agent::{CallOptions, Client};

use super::Outcome;
use super::handle::OpenTask;
use crate::arguments::Call;
use crate::failure::Failure;
use crate::input::{self, causes, overlap};
use crate::names::tool_name;
use crate::{capture, output};

const MAX_TYPOS: usize = 10;

pub struct Plan {
    pub work: Work,
    products: Option<(PathBuf, Vec<Json>)>,
}

pub enum Work {
    Survey,
    Send(Box<Request>),
    Poll(OpenTask),
}

#[derive(Clone, Copy)]
pub enum Target {
    Tool(Tool),
    /// A purchase with a continuation, which is no tool.
    Redeem,
}

pub struct Request {
    pub target: Target,
    pub json: String,
    pub options: CallOptions,
    pub proposal: Option<Json>,
}

/// Finds what is wrong with the arguments alone, before anyone waits on standard input.
pub fn check(arguments: &Call) -> Result<Option<Target>, Failure> {
    let words = [
        arguments.tool.as_deref(),
        arguments.file.as_deref().and_then(Path::to_str),
    ];
    // Neither is quoted, since a URL may hold a password.
    if words.into_iter().flatten().any(|word| word.contains("://")) {
        return Err(usage(
            "the order is URL, TOOL, FILE, and only the first is a URL",
        ));
    }
    if files(arguments).any(|file| file.to_string_lossy().contains("://")) {
        return Err(usage("a flag that takes a file was given a URL"));
    }
    // It is not quoted, since a request may hold a credential.
    if files(arguments)
        .any(|file| file.to_string_lossy().trim_start().starts_with('{') && !file.exists())
    {
        return Err(usage(
            "JSON was given in place of a file's name; save it in a file, or pipe it in and give -",
        ));
    }
    // The request would be a new one, beside the task that the first began.
    if arguments.resume.is_some() && arguments.tool.is_some() {
        return Err(usage(
            "--resume polls a task and sends no request; leave out TOOL and FILE",
        ));
    }
    overlap::check(&Vec::from_iter(files(arguments).map(Path::new)))?;
    let Some(name) = arguments.tool.as_deref().map(tool_name) else {
        return Ok(None);
    };
    if name == "redeem" {
        return match arguments.operations {
            Some(_) => Ok(Some(Target::Redeem)),
            None => Err(usage(
                "redeem needs the --operations store of the run that gave the continuation",
            )),
        };
    }
    Conversion::new(Subject::message(&name, Direction::Request), V3_2, V3_2).check_supported()?;
    let tool = V3_2
        .tool(&name)
        .ok_or_else(|| usage("3.2 has no such tool"))?;
    Ok(Some(Target::Tool(tool)))
}

impl Plan {
    pub fn read(arguments: &Call, target: Option<Target>) -> Result<Self, Failure> {
        let products = arguments.products.as_deref().map(products).transpose()?;
        let work = match (target, &arguments.resume) {
            (Some(target), _) => Work::Send(Box::new(Request::read(arguments, target)?)),
            (None, Some(file)) => Work::Poll(OpenTask::read(file, &object(file)?.1.into())?),
            (None, None) => Work::Survey,
        };
        Ok(Self { work, products })
    }

    pub fn add_products(&self, client: &Client) -> Result<(), Failure> {
        let Some((file, products)) = &self.products else {
            return Ok(());
        };
        (client.formats().add_products(products)).map_err(|error| Failure::in_file(file, error))
    }
}

impl Target {
    pub fn is_mutating(self) -> bool {
        match self {
            Self::Tool(tool) => tool.is_mutating(),
            Self::Redeem => true,
        }
    }
}

impl Request {
    fn read(arguments: &Call, target: Target) -> Result<Self, Failure> {
        let mut options = CallOptions::new().on_loss(arguments.on_loss);
        if let Some(file) = &arguments.stored_overlay {
            options = options.stored_overlay(object(file)?.0);
        }
        if let Some(version) = arguments.wire_version {
            options = options.wire_version(version);
        }
        let proposal = arguments.proposal.as_deref().map(object).transpose()?;
        let json = request(arguments)?;
        if let Target::Tool(tool) = target {
            warn_of_typos(tool, &json);
        }
        Ok(Self {
            target,
            json,
            options,
            proposal: proposal.map(|(_, members)| members.into()),
        })
    }

    pub async fn send(&self, client: &Client, arguments: &Call) -> Outcome {
        let (json, options) = (&self.json, self.options.clone());
        match self.target {
            Target::Redeem => client.redeem_json(json, options).await,
            Target::Tool(tool) if arguments.fallback => {
                let mut options = FallbackOptions::from(options).accept(arguments.accept.clone());
                if let Some(proposal) = &self.proposal {
                    options = options.proposal(proposal);
                }
                client
                    .call_json_or_fall_back(tool.name(), json, options)
                    .await
            }
            Target::Tool(tool) => client.call_json(tool.name(), json, options).await,
        }
    }
}

fn files(arguments: &Call) -> impl Iterator<Item = &PathBuf> {
    [
        &arguments.file,
        &arguments.token_file,
        &arguments.resume,
        &arguments.products,
        &arguments.proposal,
        &arguments.stored_overlay,
    ]
    .into_iter()
    .flatten()
}

/// With no file it is what is piped in, and an empty request if nothing is.
fn request(arguments: &Call) -> Result<String, Failure> {
    let is_taken = files(arguments).any(|file| input::is_standard(file));
    let file = arguments.file.as_deref().unwrap_or(Path::new("-"));
    let is_typed = input::is_standard(file) && io::stdin().is_terminal();
    let text = match arguments.file {
        None if is_typed || is_taken => String::new(),
        _ => {
            if is_typed {
                output::note("note: reading the request from the terminal, up to the end of input");
            }
            input::read(file)?
        }
    };
    if arguments.file.is_none() && text.trim().is_empty() {
        output::note("note: no FILE is given and nothing is piped in, so the request is {}");
        return Ok("{}".to_owned());
    }
    members(file, &text)?;
    // The schemas are open, so a seller could take an envelope for a request with no filters.
    if capture::is_frame(&text) {
        let cause = "this is a capture, with its envelope; give only the request in it, such as MCP's /params/arguments";
        return Err(Failure::in_file(file, cause));
    }
    Ok(text)
}

/// A seller ignores a member that it does not know, so a misspelt cap would buy without one.
fn warn_of_typos(tool: Tool, request: &str) {
    let findings = V3_2.lint(Subject::request(tool.name()), request);
    let findings = findings.unwrap_or_default().into_iter();
    let ignored = findings.filter(|finding| finding.kind != FindingKind::Deprecated);
    for finding in ignored.take(MAX_TYPOS) {
        output::note(format_args!("warning: {finding}"));
    }
}

/// Only the older tool's form of a product has its legacy format ids.
fn products(file: &Path) -> Result<(PathBuf, Vec<Json>), Failure> {
    let result = Json::from(object(file)?.1);
    let older = result.pointer("/metadata/fallback/response/products");
    match (older.or(result.pointer("/data/products"))).and_then(Json::as_array) {
        Some(products) => Ok((file.to_owned(), products.clone())),
        None => Err(Failure::in_file(
            file,
            "it has no /data/products; give what `call` printed for get_products or list_products",
        )),
    }
}

fn object(file: &Path) -> Result<(String, Map<Json>), Failure> {
    let text = input::read(file)?;
    let members = members(file, &text)?;
    Ok((text, members))
}

fn members(file: &Path, text: &str) -> Result<Map<Json>, Failure> {
    Map::from_json(text).map_err(|error| Failure::in_file(file, causes::of_message(text, &error)))
}

fn usage(message: &str) -> Failure {
    Failure::Input(message.to_owned())
}
