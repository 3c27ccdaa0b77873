//! Processes that race over one store. Each is this test binary, run again.

use std::env;
use std::process::{Command, Stdio};

use adcp_agent::store::{Change, Key, PostgresStore, Row, SqliteStore, Store};
use tempfile::tempdir;

use crate::accounts::postgres::Database;

/// The test that becomes a racer when `JOB` names a store.
const ENTRY: &str = "stores::processes::racing_processes_lose_no_commit_on_sqlite";
const JOB: &str = "ADCP_TEST_RACER";
const RACERS: usize = 4;
const STEPS: usize = 20;

#[tokio::test]
async fn racing_processes_lose_no_commit_on_sqlite() {
    match env::var(JOB) {
        Ok(url) if url.starts_with("postgres:") => {
            count(PostgresStore::connect(&url).await.unwrap()).await
        }
        Ok(path) => count(SqliteStore::open(path).await.unwrap()).await,
        Err(_) => {
            let folder = tempdir().unwrap();
            let path = folder.path().join("adcp.db");
            race(
                path.to_str().unwrap(),
                SqliteStore::open(&path).await.unwrap(),
            )
            .await;
        }
    }
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn racing_processes_lose_no_commit_on_postgres() {
    let database = Database::new("rows_race").await;
    race(&database.url, database.store().await).await;
}

fn counters() -> [Key; 2] {
    [
        Key::new("left", "p", "count"),
        Key::new("right", "q", "count"),
    ]
}

async fn race(address: &str, store: impl Store) {
    let start = |_| {
        let mut racer = Command::new(env::current_exe().unwrap());
        racer.args(["--exact", ENTRY]).env(JOB, address);
        racer.stdout(Stdio::piped()).spawn().unwrap()
    };
    for racer in (0..RACERS).map(start).collect::<Vec<_>>() {
        let output = racer.wait_with_output().unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stdout)
        );
    }
    let total = Some(Row::new((RACERS * STEPS).to_string()));
    assert_eq!(
        store.fetch(&counters()).await.unwrap(),
        [total.clone(), total]
    );
}

/// Adds one to both counters, `STEPS` times.
async fn count(store: impl Store) {
    let (mut keys, mut steps) = (counters(), 0);
    while steps < STEPS {
        keys.reverse();
        let rows = store.fetch(&keys).await.unwrap();
        assert_eq!(rows[0], rows[1]);
        let seen = rows[0].as_ref().map(|row| row.value.clone());
        let next = seen
            .as_ref()
            .map_or(0, |count| count.parse::<usize>().unwrap())
            + 1;
        let step = |key| Change::new(key, seen.clone(), Some(Row::new(next.to_string())));
        steps += usize::from(store.commit(&keys.clone().map(step)).await.unwrap());
    }
}
