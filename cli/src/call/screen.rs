//! Writes what a seller had a hand in: without the token, and with nothing that steers a terminal.

use std::fmt::{self, Display, Write};

use adcp_runtime::__private::Printable;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use super::token::Token;
use crate::failure::Failure;
use crate::output;

const HIDDEN: &str = "[token]";
const MAX_LINES: usize = 10;

#[derive(Clone)]
pub struct Screen {
    token: Option<Token>,
    is_pretty: bool,
}

impl Screen {
    pub fn new(token: Option<Token>, is_pretty: bool) -> Self {
        Self { token, is_pretty }
    }

    /// Shows the client's warnings that no result holds.
    pub fn show_logs(&self) {
        let targets = ["adcp::client", "adcp::store"].map(|target| (target, Level::WARN));
        let logs = tracing_subscriber::registry().with(self.clone());
        tracing::subscriber::set_global_default(logs.with(Targets::new().with_targets(targets)))
            .ok();
    }

    /// Writes one line to standard error.
    pub fn note(&self, line: impl Display) {
        output::note(self.line(&line.to_string()));
    }

    /// Writes the first few of a list that may be long.
    pub fn notes(&self, label: &str, lines: impl IntoIterator<Item = impl Display>) {
        let mut lines = lines.into_iter();
        for line in lines.by_ref().take(MAX_LINES) {
            self.note(format_args!("{label}: {line}"));
        }
        match lines.count() {
            0 => {}
            more => self.note(format_args!("{label}: and {more} more")),
        }
    }

    pub fn print_lines(&self, lines: &[String]) -> Result<(), Failure> {
        output::print(|out| {
            (lines.iter()).try_for_each(|line| writeln!(out, "{}", self.line(line)))
        })
    }

    /// Writes compact JSON to standard output. Escapes leave its meaning as it is.
    pub fn print_json(&self, json: &str) -> Result<(), Failure> {
        let mut safe = String::with_capacity(json.len());
        let (mut is_in_string, mut is_changed, mut at) = (false, false, 0);
        while let Some(character) = json[at..].chars().next() {
            if is_in_string && let Some(length) = self.token_at(json, at) {
                safe += HIDDEN;
                (at, is_changed) = (at + length, true);
                continue;
            }
            let length = match character {
                '\\' if json[at..].starts_with("\\u") => 6,
                '\\' => 2,
                _ => character.len_utf8(),
            };
            is_in_string ^= character == '"';
            match steers(character) {
                true => safe += &format!("\\u{:04x}", u32::from(character)),
                false => safe += &json[at..at + length],
            }
            at += length;
        }
        if is_changed {
            self.note(format_args!(
                "warning: the output held the token, and has {HIDDEN} in its place"
            ));
        }
        output::print(|out| {
            match self.is_pretty {
                true => output::write_indented(out, &safe)?,
                false => out.write_all(safe.as_bytes())?,
            }
            writeln!(out)
        })
    }

    fn line(&self, text: &str) -> String {
        let (mut safe, mut at) = (String::with_capacity(text.len()), 0);
        while let Some(character) = text[at..].chars().next() {
            let hidden = self.token_at(text, at);
            match hidden {
                Some(_) => safe += HIDDEN,
                None if steers(character) => safe.extend(character.escape_default()),
                None => safe.push(character),
            }
            at += hidden.unwrap_or(character.len_utf8());
        }
        safe
    }

    fn token_at(&self, text: &str, at: usize) -> Option<usize> {
        self.token.as_ref()?.length_at(&text[..at], &text[at..])
    }
}

impl<S: Subscriber> Layer<S> for Screen {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut message = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            if field.name() == "message" {
                write!(message, "{value:?}").ok();
            }
        });
        self.note(format_args!("warning: {}", Printable(&message)));
    }
}

/// Controls, and the characters that break a line or reorder it.
fn steers(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
