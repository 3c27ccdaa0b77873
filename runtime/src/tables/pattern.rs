use std::sync::OnceLock;

pub type PatternId = u16;

/// Backtracking can take 40 bytes of memory for each byte of text, so a longer one never matches.
const MAX_BACKTRACKED_BYTES: usize = 1 << 20;

/// An ECMA-262 pattern. It matches anywhere in a text unless it is anchored.
pub struct Pattern {
    pub(crate) source: &'static str,
    matcher: Matcher,
}

enum Matcher {
    /// Each cell holds the offset of the next row. Row 0 rejects, row 1 matches, row 2 is the
    /// start, and column 0 is the end of the text.
    Automaton {
        columns: &'static [u8; 256],
        width: usize,
        rows: &'static [u16],
    },
    /// For lookahead, which no automaton expresses.
    Backtracking(OnceLock<Option<Box<regress::Regex>>>),
}

impl Pattern {
    pub const fn automaton(
        source: &'static str,
        columns: &'static [u8; 256],
        width: usize,
        rows: &'static [u16],
    ) -> Self {
        Self {
            source,
            matcher: Matcher::Automaton {
                columns,
                width,
                rows,
            },
        }
    }

    pub const fn backtracking(source: &'static str) -> Self {
        Self {
            source,
            matcher: Matcher::Backtracking(OnceLock::new()),
        }
    }

    pub(crate) fn is_match(&self, text: &str) -> bool {
        match &self.matcher {
            Matcher::Automaton {
                columns,
                width,
                rows,
            } => {
                let mut row = 2 * width;
                for byte in text.bytes() {
                    row = usize::from(rows[row + usize::from(columns[usize::from(byte)])]);
                    if row <= *width {
                        break;
                    }
                }
                usize::from(rows[row]) == *width
            }
            Matcher::Backtracking(_) if text.len() > MAX_BACKTRACKED_BYTES => false,
            Matcher::Backtracking(regex) => {
                // The generator compiled it in the same way, so this cannot fail.
                let compile = || {
                    regress::Regex::with_flags(self.source, "u")
                        .or_else(|_| regress::Regex::new(self.source))
                };
                let regex = regex.get_or_init(|| compile().ok().map(Box::new));
                regex
                    .as_ref()
                    .is_some_and(|regex| regex.find(text).is_some())
            }
        }
    }
}
