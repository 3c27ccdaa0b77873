//! The flat arrays that the tables are made of. Each row is a Rust expression.

use std::collections::HashMap;
use std::fmt;

const LINE_WIDTH: usize = 100;

/// Rows that equal lists share.
#[derive(Default)]
pub(super) struct Rows {
    pub rows: Vec<String>,
    spans: HashMap<Vec<String>, Span>,
}

/// It prints as the runtime's `Span`.
#[derive(Clone, Copy)]
pub(super) struct Span {
    start: usize,
    len: usize,
}

impl Rows {
    pub fn span(&mut self, rows: impl IntoIterator<Item = impl ToString>) -> Span {
        let rows: Vec<String> = rows.into_iter().map(|row| row.to_string()).collect();
        *self.spans.entry(rows).or_insert_with_key(|rows| {
            let start = self.rows.len();
            self.rows.extend_from_slice(rows);
            Span {
                start,
                len: rows.len(),
            }
        })
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Span({},{})", self.start, self.len)
    }
}

/// Distinct texts, numbered in order of first use.
#[derive(Default)]
pub(super) struct Numbered {
    pub texts: Vec<String>,
    numbers: HashMap<String, usize>,
}

impl Numbered {
    pub fn number(&mut self, text: &str) -> usize {
        if let Some(number) = self.numbers.get(text) {
            return *number;
        }
        self.numbers.insert(text.to_owned(), self.texts.len());
        self.reserve(text)
    }

    /// Adds a text that is never shared, so that it can be replaced later.
    pub fn reserve(&mut self, text: &str) -> usize {
        self.texts.push(text.to_owned());
        self.texts.len() - 1
    }
}

/// Each row and a comma, with as many short ones on a line as fit.
pub(super) fn lines(rows: impl Iterator<Item = String>) -> String {
    let mut lines = Vec::<String>::new();
    for row in rows {
        match lines.last_mut() {
            Some(line) if line.len() + row.len() < LINE_WIDTH => *line += &(row + ","),
            _ => lines.push(row + ","),
        }
    }
    lines.into_iter().map(|line| line + "\n").collect()
}
