//! What signing must know of a JSON body, found without building it.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::value::RawValue;

/// Deeper than any message may be.
const MAX_DEPTH: usize = 512;

/// The members whose `authentication` chooses an older webhook scheme.
const WEBHOOK_CONFIGS: [&str; 2] = ["push_notification_config", "notification_configs"];

/// The members whose content is the sender's own.
const OPAQUE: [&str; 2] = ["context", "ext"];

enum Token<'a> {
    Open,
    Close,
    /// A member's name, and the text from its value on.
    Name(Cow<'a, str>, &'a str),
}

/// Whether it is JSON in which no object has a name twice, so that all parsers read it alike.
pub(crate) fn is_unambiguous(body: &[u8]) -> bool {
    let Ok(json) = serde_json::from_slice::<&RawValue>(body) else {
        return false;
    };
    let mut open = Vec::<HashSet<_>>::new();
    tokens(json.get()).all(|token| match token {
        Token::Open => {
            open.push(HashSet::new());
            open.len() <= MAX_DEPTH
        }
        Token::Close => open.pop().is_some(),
        Token::Name(name, _) => open.last_mut().is_some_and(|names| names.insert(name)),
    })
}

/// Whether a request registers a webhook with `authentication`. Whoever could add or alter that on
/// the way would choose the secret, so such a request must be signed.
pub(crate) fn registers_secret(arguments: &str) -> bool {
    #[derive(Clone, Copy, PartialEq)]
    enum Place {
        Plain,
        Config,
        Opaque,
    }
    // For each open object, what it is and what its current member is.
    let mut open = Vec::<(Place, Place)>::new();
    for token in tokens(arguments) {
        match (token, open.last_mut()) {
            (Token::Open, outer) => {
                let place = outer.map_or(Place::Plain, |(_, member)| *member);
                open.push((place, place));
            }
            (Token::Close, _) => _ = open.pop(),
            (Token::Name(..), None | Some((Place::Opaque, _))) => {}
            (Token::Name(name, value), Some((place, member))) => {
                if *place == Place::Config && name == "authentication" && !value.starts_with("null")
                {
                    return true;
                }
                *member = match &*name {
                    name if WEBHOOK_CONFIGS.contains(&name) => Place::Config,
                    name if OPAQUE.contains(&name) => Place::Opaque,
                    _ => Place::Plain,
                };
            }
        }
    }
    false
}

/// The objects and names in JSON. A typed reader would fail on `1e999`, which has one meaning.
fn tokens(mut rest: &str) -> impl Iterator<Item = Token<'_>> {
    std::iter::from_fn(move || {
        loop {
            let start = rest.bytes().position(|byte| b"{}\"".contains(&byte))?;
            rest = &rest[start..];
            if let Some(after) = rest.strip_prefix(['{', '}']) {
                let is_open = std::mem::replace(&mut rest, after).starts_with('{');
                return Some(if is_open { Token::Open } else { Token::Close });
            }
            let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<&RawValue>();
            let string = strings.next()?.ok()?.get();
            rest = rest.get(string.len()..)?.trim_ascii_start();
            if let Some(value) = rest.strip_prefix(':') {
                return Some(Token::Name(unquote(string), value.trim_ascii_start()));
            }
        }
    })
}

/// A name with half a surrogate pair stays as it is written.
fn unquote(string: &str) -> Cow<'_, str> {
    (serde_json::from_str(string).map(Cow::Borrowed))
        .or_else(|_| serde_json::from_str(string).map(Cow::Owned))
        .unwrap_or(Cow::Borrowed(string))
}
