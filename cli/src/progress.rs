//! A running count of a batch's jobs, for a person who is watching.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use crate::output;

const REDRAW_INTERVAL: Duration = Duration::from_millis(100);

/// It writes nothing unless standard error is a terminal, and leaves the final count there.
pub struct Progress {
    is_watched: bool,
    /// Outcomes go to a terminal too, so the count must make way for them.
    shares_screen: bool,
    jobs: usize,
    refused: usize,
    drawn_at: Option<Instant>,
    drawn_width: usize,
}

impl Progress {
    pub fn new() -> Self {
        let is_watched = io::stderr().is_terminal();
        let shares_screen = is_watched && io::stdout().is_terminal();
        Self {
            is_watched,
            shares_screen,
            jobs: 0,
            refused: 0,
            drawn_at: None,
            drawn_width: 0,
        }
    }

    pub fn make_way(&mut self) {
        if self.shares_screen {
            self.erase();
        }
    }

    pub fn add(&mut self, jobs: usize, refused: usize) {
        self.jobs += jobs;
        self.refused += refused;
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
        format!(
            "{}, {} refused",
            output::count(self.jobs, "job"),
            self.refused
        )
    }

    /// With spaces, since not every Windows console knows escape sequences.
    fn erase(&mut self) {
        let width = std::mem::take(&mut self.drawn_width);
        if width > 0 {
            write(&format!("\r{:width$}\r", ""));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_watched {
            self.erase();
            output::note(self.count());
        }
    }
}

fn write(text: &str) {
    // A terminal that has gone away is no reason to stop converting.
    let _ = io::stderr().write_all(text.as_bytes());
}
