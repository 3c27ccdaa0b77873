//! The bearer token: where it comes from, and how it is kept out of the output.

use std::env::{self, VarError};
use std::path::Path;

use crate::failure::Failure;
use crate::{input, output};

const VARIABLE: &str = "ADCP_TOKEN";

/// What people copy along with a token, from a shell, an `.env` file or a request's headers.
const LEADS: [&str; 4] = ["export ", "ADCP_TOKEN=", "Authorization:", "Bearer "];

/// Anything shorter turns up in ordinary text, so it is taken for the token only after `Bearer`.
const MIN_DISTINCT_BYTES: usize = 8;

/// Visible ASCII, and not empty.
#[derive(Clone)]
pub struct Token(String);

impl Token {
    pub fn find(file: Option<&Path>) -> Result<Option<Self>, Failure> {
        let (source, text) = match (file, env::var(VARIABLE)) {
            (Some(file), _) => ("--token-file", read(file)?),
            (None, Err(VarError::NotPresent)) => return Ok(None),
            (None, Err(VarError::NotUnicode(_))) => {
                return Err(Failure::Input(format!("{VARIABLE}: it is not text")));
            }
            (None, Ok(text)) if text.trim().is_empty() => {
                output::note(format_args!(
                    "warning: {VARIABLE} is empty, so no token is sent"
                ));
                return Ok(None);
            }
            (None, Ok(text)) => (VARIABLE, text),
        };
        let token = Self::parse(&text).map_err(|cause| format!("{source}: {cause}"));
        token.map(Some).map_err(Failure::Input)
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }

    /// The length of the token, if `text` starts with it or with what an excerpt has left of it.
    /// `before` is the text up to there.
    pub fn length_at(&self, before: &str, text: &str) -> Option<usize> {
        let pairs = text.bytes().zip(self.0.bytes());
        let length = pairs.take_while(|(found, own)| found == own).count();
        let is_whole = length == self.0.len();
        let is_token = match length >= MIN_DISTINCT_BYTES {
            true => is_whole || text[length..].starts_with("..."),
            false => is_whole && before.ends_with("Bearer "),
        };
        is_token.then_some(length)
    }

    fn parse(text: &str) -> Result<Self, &'static str> {
        // `$(cat file)` keeps a byte-order mark.
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
        let mut lines = lines.filter(|line| !line.is_empty() && !line.starts_with("# "));
        let line = lines.next().unwrap_or_default();
        if lines.next().is_some() {
            return Err("it has several lines; keep only the token, on one");
        }
        let token = LEADS.iter().fold(unquoted(line), |text, lead| {
            match text.split_at_checked(lead.len()) {
                Some((head, rest)) if head.eq_ignore_ascii_case(lead) => unquoted(rest.trim()),
                _ => text,
            }
        });
        let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"\"\\".contains(&byte);
        match token {
            "" => Err("it holds no token"),
            _ if token.starts_with('{') => {
                Err("it is JSON; keep only the token, such as the value of `access_token`")
            }
            _ if token.bytes().all(is_plain) => Ok(Self(token.to_owned())),
            _ => Err(
                "a token has no space, quote, backslash or character outside ASCII; keep only the token",
            ),
        }
    }
}

/// A failure does not name the file, since its name may be the token, given by mistake.
fn read(file: &Path) -> Result<String, Failure> {
    input::read(file).map_err(|failure| {
        let message = failure.into_message();
        let cause = message.strip_prefix(&output::file_name(file));
        Failure::Input(format!(
            "--token-file{}",
            cause.unwrap_or(": it cannot be read")
        ))
    })
}

fn unquoted(text: &str) -> &str {
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}
