//! ECMA-262 patterns, compiled ahead of time so that matching is linear and needs no start-up.

use std::collections::HashMap;

use regex_automata::dfa::{Automaton as _, StartKind, dense};
use regex_automata::{Anchored, util::start};

/// The states that end a match early. The runtime gives them the same rows.
const REJECTED: usize = 0;
const MATCHED: usize = 1;
const MAX_BUILD_BYTES: usize = 4 << 20;

const DIGIT: &str = "0-9";
const WORD: &str = "0-9A-Za-z_";
const SPACE: &str = r"\t-\r \xA0\u1680\u2000-\u200A\u2028\u2029\u202F\u205F\u3000\uFEFF";

/// A deterministic automaton over the bytes of UTF-8 text.
pub(crate) struct Automaton {
    /// The column of each byte. Column 0 is the end of the text.
    pub columns: Vec<u8>,
    pub width: usize,
    /// Rows of next states, each given as the offset of its row. Matching starts in row 2.
    pub rows: Vec<u16>,
}

/// The reference engine, which is also the runtime's fallback.
///
/// Unicode mode makes `.` match a whole character, but refuses needless escapes such as `\-`.
pub(crate) fn compile(pattern: &str) -> Result<regress::Regex, regress::Error> {
    regress::Regex::with_flags(pattern, "u").or_else(|_| regress::Regex::new(pattern))
}

pub(crate) fn is_match(pattern: &str, text: &str) -> bool {
    compile(pattern).is_ok_and(|regex| regex.find(text).is_some())
}

/// The runtime's `Pattern` for a source, as a Rust expression.
pub(crate) fn expression(source: &str) -> String {
    match automaton(source) {
        Some(automaton) => format!(
            "Pattern::automaton({source:?},b\"{}\",{},&{:?})",
            automaton.columns.escape_ascii(),
            automaton.width,
            automaton.rows
        ),
        None => format!("Pattern::backtracking({source:?})"),
    }
}

/// `None` when the pattern needs backtracking, as lookahead does, or too many states.
pub(crate) fn automaton(pattern: &str) -> Option<Automaton> {
    let config = dense::Config::new()
        .start_kind(StartKind::Unanchored)
        .accelerate(false)
        .dfa_size_limit(Some(MAX_BUILD_BYTES))
        .determinize_size_limit(Some(MAX_BUILD_BYTES));
    let limit = regex_automata::nfa::thompson::Config::new().nfa_size_limit(Some(MAX_BUILD_BYTES));
    let dfa = dense::Builder::new()
        .configure(config)
        .thompson(limit)
        .build(&translate(pattern)?)
        .ok()?;
    let start = dfa
        .start_state(&start::Config::new().anchored(Anchored::No))
        .ok()?;
    let samples: Vec<u8> = dfa
        .byte_classes()
        .representatives(..)
        .filter_map(|unit| unit.as_u8())
        .collect();

    // One column for the end of the text, then one for each class of bytes.
    let mut columns = vec![vec![REJECTED, MATCHED]; 1 + samples.len()];
    let mut states = vec![start];
    let mut rows = HashMap::from([(start, 2)]);
    while let Some(&state) = states.get(columns[0].len() - 2) {
        columns[0].push(if dfa.is_match_state(dfa.next_eoi_state(state)) {
            MATCHED
        } else {
            REJECTED
        });
        for (column, &byte) in columns[1..].iter_mut().zip(&samples) {
            column.push(match dfa.next_state(state, byte) {
                next if dfa.is_match_state(next) => MATCHED,
                next if dfa.is_dead_state(next) => REJECTED,
                next => *rows.entry(next).or_insert_with(|| {
                    states.push(next);
                    states.len() + 1
                }),
            });
        }
    }
    pack(&columns, |byte| {
        1 + usize::from(dfa.byte_classes().get(byte))
    })
}

/// Lays the table out in rows, with equal columns merged.
fn pack(columns: &[Vec<usize>], column_of: impl Fn(u8) -> usize) -> Option<Automaton> {
    let mut distinct = vec![&columns[0]];
    let mut merged = Vec::new();
    for column in columns {
        let index = distinct
            .iter()
            .position(|known| *known == column)
            .unwrap_or(distinct.len());
        if index == distinct.len() {
            distinct.push(column);
        }
        merged.push(u8::try_from(index).ok()?);
    }
    let width = distinct.len();
    let cells =
        (0..columns[0].len()).flat_map(|row| distinct.iter().map(move |column| column[row]));
    Some(Automaton {
        columns: (0..=u8::MAX).map(|byte| merged[column_of(byte)]).collect(),
        width,
        rows: cells
            .map(|next| u16::try_from(next * width).ok())
            .collect::<Option<_>>()?,
    })
}

/// Respells a pattern in Rust's syntax, or gives up on anything that the two read differently.
fn translate(pattern: &str) -> Option<String> {
    let mut rust = String::new();
    let mut is_in_class = false;
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        let rest = characters.as_str();
        match character {
            '\\' => rust.push_str(&escape(characters.next()?, characters.as_str())?),
            '[' | '&' | '~' if is_in_class => rust.extend(['\\', character]),
            '-' if is_in_class && rest.starts_with('-') => return None,
            ']' if is_in_class => {
                is_in_class = false;
                rust.push(']');
            }
            '[' if rest.starts_with(']') || rest.starts_with("^]") => return None,
            '[' => {
                is_in_class = true;
                rust.push('[');
            }
            '(' if !is_in_class && rest.starts_with('?') && !rest.starts_with("?:") => return None,
            '.' if !is_in_class => rust.push_str(r"[^\n\r\u2028\u2029]"),
            _ => rust.push(character),
        }
    }
    Some(rust)
}

fn escape(character: char, rest: &str) -> Option<String> {
    Some(match character {
        'd' => format!("[{DIGIT}]"),
        'D' => format!("[^{DIGIT}]"),
        'w' => format!("[{WORD}]"),
        'W' => format!("[^{WORD}]"),
        's' => format!("[{SPACE}]"),
        'S' => format!("[^{SPACE}]"),
        'x' | 'u' if rest.starts_with('{') => return None,
        'f' | 'n' | 'r' | 't' | 'v' | 'x' | 'u' => format!("\\{character}"),
        _ if character.is_ascii_punctuation() => format!("\\x{:02X}", u32::from(character)),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(automaton: &Automaton, text: &str) -> bool {
        let columns = text
            .bytes()
            .map(|byte| automaton.columns[usize::from(byte)])
            .chain([0]);
        let step = |row: usize, column: u8| usize::from(automaton.rows[row + usize::from(column)]);
        columns.fold(2 * automaton.width, step) == MATCHED * automaton.width
    }

    #[test]
    fn an_automaton_agrees_with_an_ecma_262_engine() {
        let patterns = [
            r"^\d+$",
            r"\S",
            r"^\w\W$",
            r"^.$",
            r"^[^\s\u0000-\u001F]+$",
            r"^[!$&-;=@-~]+$",
            r"a|b$",
            r"^(|/.*)$",
            r"^[a&&b]{2,3}$",
            r"^\/\.\<",
            "",
            r"^[[a]$",
            r"^[\d.-]+$",
        ];
        let alphabet = [
            "", "a", "b", "7", "٧", "é", "😀", "\n", "\r", " ", "\u{feff}", "\u{85}", "&", "/",
            "[", ".<", "-",
        ];
        for pattern in patterns {
            let automaton =
                automaton(pattern).unwrap_or_else(|| panic!("no automaton for {pattern}"));
            let reference = compile(pattern).unwrap();
            for text in alphabet
                .iter()
                .flat_map(|a| alphabet.iter().map(move |b| format!("{a}{b}")))
            {
                assert_eq!(
                    run(&automaton, &text),
                    reference.find(&text).is_some(),
                    "{pattern} on {text:?}"
                );
            }
        }
    }

    #[test]
    fn what_an_automaton_cannot_express_is_left_to_backtracking() {
        for pattern in [
            "^P(?!$)",
            r"(a)\1",
            r"\bx",
            "[^]",
            r"\p{L}",
            "^[ab]*a[ab]{30}$",
        ] {
            assert!(automaton(pattern).is_none(), "{pattern}");
        }
    }
}
