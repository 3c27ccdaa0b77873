//! Buyers in processes of their own, and the durable stores that they share.
//!
//! A buyer process is this test binary, run again. It makes a call for each line that it reads.

use std::env;
use std::fmt::Display;
use std::io::{self, BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::accounts::postgres::Database;

const JOB: &str = "ADCP_TEST_BUYER";
/// It tells a buyer's lines from the test harness's.
const MARK: &str = "buyer: ";

#[derive(Clone, Copy)]
pub enum Backend {
    Sqlite,
    Postgres,
}

impl Backend {
    /// The address of a store that does not exist yet.
    pub async fn address(self, folder: &TempDir, name: &str) -> String {
        match self {
            Self::Sqlite => folder.path().join(name).display().to_string(),
            Self::Postgres => Database::new(name).await.url + "&sslmode=disable",
        }
    }
}

/// What this process was started with, if it is a buyer.
pub fn job() -> Option<String> {
    env::var(JOB).ok()
}

/// Each tool and request that this buyer is asked for.
pub fn calls() -> impl Iterator<Item = (String, String)> {
    io::stdin().lines().map(|line| {
        let line = line.unwrap();
        let (tool, request) = line.split_once(' ').unwrap();
        (tool.to_owned(), request.to_owned())
    })
}

/// Gives a line of JSON to the test that started this buyer.
pub fn say(json: impl Display) {
    println!("{MARK}{json}");
}

pub struct Buyer {
    process: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Drop for Buyer {
    fn drop(&mut self) {
        let _ended = self.process.kill().and_then(|()| self.process.wait());
    }
}

impl Buyer {
    /// Runs the test `entry`, which must become a buyer when it has a [`job`].
    pub fn start(entry: &str, job: &Value) -> Self {
        let mut process = Command::new(env::current_exe().unwrap())
            .args([entry, "--exact", "--nocapture"])
            .env(JOB, job.to_string())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let lines = BufReader::new(process.stdout.take().unwrap()).lines();
        Self { process, lines }
    }

    pub fn ready(mut self) -> Self {
        assert_eq!(self.hear(), "open");
        self
    }

    pub fn ask(&mut self, tool: &str, request: &Value) {
        let line = format!("{tool} {request}\n");
        (self
            .process
            .stdin
            .as_mut()
            .unwrap()
            .write_all(line.as_bytes()))
        .unwrap();
    }

    pub fn hear(&mut self) -> Value {
        self.next_line().expect("the buyer has ended")
    }

    pub fn call(&mut self, tool: &str, request: &Value) -> Value {
        self.ask(tool, request);
        self.hear()
    }

    /// Waiting closes its input, which ends it.
    pub fn exit(mut self) {
        assert!(self.process.wait().unwrap().success());
    }

    /// Gives what the buyer had yet to be heard saying.
    pub fn kill(mut self) -> Vec<Value> {
        assert_eq!(
            self.process.try_wait().unwrap(),
            None,
            "the buyer had failed"
        );
        self.process.kill().unwrap();
        self.process.wait().unwrap();
        std::iter::from_fn(|| self.next_line()).collect()
    }

    /// A line that a kill cut short reports nothing.
    fn next_line(&mut self) -> Option<Value> {
        let mut lines = self.lines.by_ref().map(Result::unwrap);
        lines.find_map(|line| serde_json::from_str(line.split_once(MARK)?.1).ok())
    }
}
