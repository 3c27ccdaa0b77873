//! A running count of a batch's jobs or a log's messages, for a person who is watching.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use crate::output;

const REDRAW_INTERVAL: Duration = Duration::from_millis(100);

/// It writes nothing unless standard error is a terminal, and leaves the final count there.
pub struct Progress {
    is_watched: bool,
    /// Outcomes go to a terminal too, so the count must make way for them.
    shares_screen: bool,
    leaves_count: bool,
    /// What is counted, and what those that fail are called.
    words: [&'static str; 2],
    done: usize,
    failed: usize,
    drawn_at: Option<Instant>,
    drawn_width: usize,
}

impl Progress {
    pub fn new(noun: &'static str, failure: &'static str) -> Self {
        let is_watched = io::stderr().is_terminal();
        let shares_screen = is_watched && io::stdout().is_terminal();
        Self {
            is_watched,
            shares_screen,
            leaves_count: true,
            words: [noun, failure],
            done: 0,
            failed: 0,
            drawn_at: None,
            drawn_width: 0,
        }
    }

    pub fn make_way(&mut self) {
        if self.shares_screen {
            self.erase();
        }
    }

    pub fn add(&mut self, done: usize, failed: usize) {
        self.done += done;
        self.failed += failed;
        if self.is_watched
            && self
                .drawn_at
                .is_none_or(|time| time.elapsed() >= REDRAW_INTERVAL)
        {
            let count = self.count();
            write(&format!("\r{count}"));
            (self.drawn_at, self.drawn_width) = (Some(Instant::now()), count.len());
        }
    }

    fn count(&self) -> String {
        let [noun, failure] = self.words;
        format!(
            "{}, {} {failure}",
            output::count(self.done, noun),
            self.failed
        )
    }

    /// For a run that prints its own.
    pub fn without_final_count(mut self) -> Self {
        self.leaves_count = false;
        self
    }

    /// With spaces, since not every Windows console knows escape sequences.
    pub fn erase(&mut self) {
        let width = std::mem::take(&mut self.drawn_width);
        if width > 0 {
            write(&format!("\r{:width$}\r", ""));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.erase();
        if self.is_watched && self.leaves_count {
            output::note(self.count());
        }
    }
}

fn write(text: &str) {
    // A terminal that has gone away is no reason to stop converting.
    let _ = io::stderr().write_all(text.as_bytes());
}
