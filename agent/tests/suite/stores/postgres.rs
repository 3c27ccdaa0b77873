//! Rows in PostgreSQL. `tests/with-postgres.sh` starts the server that these tests need.

use adcp_agent::store::{Change, PostgresStore, Row, Store, StoreErrorKind, verify_store};
use futures_util::future::{join_all, try_join_all};
use tokio::task::yield_now;

use super::{EDITS, assert_holds_first_rows, assert_refused, creation, first_format, key};
use crate::accounts::postgres::{Database, make_first_version};
use crate::accounts::stores::assert_holds_first_format;

async fn execute(database: &Database, statements: &str) {
    database.admin.batch_execute(statements).await.unwrap();
}

async fn is_true(database: &Database, expression: &str) -> bool {
    let query = format!("SELECT {expression}");
    database.admin.query_one(&query, &[]).await.unwrap().get(0)
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn passes_the_check_when_many_create_the_tables_at_once() {
    let database = Database::new("rows_check").await;
    // The store must not depend on the server's default.
    let strict = "options=-c%20default_transaction_isolation%3Dserializable%20";
    let url = database.url.replace("options=", strict) + "&sslmode=disable";
    let stores = try_join_all((0..8).map(|_| PostgresStore::connect(&url)))
        .await
        .unwrap();
    try_join_all(stores.iter().map(|store| store.due("table", 0, 1)))
        .await
        .unwrap();
    verify_store(&stores[0], &stores[7]).await.unwrap();
    assert!(is_true(&database, "count(*) = 0 FROM adcp_rows").await);
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn a_role_that_cannot_create_tables_keeps_its_accounts() {
    let database = Database::new("rows_roles").await;
    make_first_version(&database).await;
    let url = database.role("keeper", "").await + "&sslmode=disable";
    let grant = "GRANT USAGE ON SCHEMA rows_roles TO keeper;
                 GRANT SELECT ON adcp_accounts_version TO keeper;
                 GRANT SELECT, INSERT, UPDATE, DELETE ON adcp_accounts TO keeper";
    execute(&database, grant).await;
    let store = PostgresStore::connect(&url).await.unwrap();
    assert_refused(&store, StoreErrorKind::Unavailable, "no CREATE").await;

    let owner = database.store().await;
    assert!(is_true(&database, "to_regclass('adcp_rows') IS NULL").await);
    owner.fetch(&[]).await.unwrap();
    let grant = "GRANT SELECT ON adcp_rows_version TO keeper;
                 GRANT SELECT, INSERT, UPDATE, DELETE ON adcp_rows TO keeper";
    execute(&database, grant).await;
    assert!(store.commit(&creation("one")).await.unwrap());
    assert_eq!(store.purge(1, 9).await.unwrap(), 1);
    // A release that knows only accounts goes by this.
    assert!(is_true(&database, "version = 1 FROM adcp_accounts_version").await);
    assert_holds_first_format(store).await;
}

/// Every later release must pass this as it stands.
#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn tables_of_the_first_version_open_whole() {
    let database = Database::new("rows_first_version").await;
    let tables = r#"
        CREATE TABLE adcp_rows_version (version integer NOT NULL);
        INSERT INTO adcp_rows_version VALUES (1);
        CREATE TABLE adcp_rows (
            table_name text COLLATE "C" NOT NULL, partition text COLLATE "C" NOT NULL,
            name text COLLATE "C" NOT NULL, value text NOT NULL, expires_at bigint, due_at bigint,
            PRIMARY KEY (table_name, partition, name)
        );
        CREATE INDEX adcp_rows_expiry ON adcp_rows (expires_at) WHERE expires_at IS NOT NULL;
        CREATE INDEX adcp_rows_due ON adcp_rows (table_name, due_at) WHERE due_at IS NOT NULL"#;
    execute(&database, tables).await;
    for columns in first_format() {
        let insert =
            "INSERT INTO adcp_rows VALUES ($1, $2, $3, $4, $5::text::bigint, $6::text::bigint)";
        database
            .admin
            .execute_raw(insert, &columns[..6])
            .await
            .unwrap();
    }
    assert_holds_first_rows(&database.store().await).await;
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn newer_and_damaged_tables_are_refused_and_spare_the_accounts() {
    for (edit, kind) in EDITS {
        let database = Database::new("rows_refused").await;
        make_first_version(&database).await;
        let url = format!("{}&sslmode=disable", database.url);
        let in_use = PostgresStore::connect(&url).await.unwrap();
        assert!(in_use.commit(&creation("one")).await.unwrap());
        execute(&database, edit).await;
        assert_refused(&in_use, kind, edit).await;
        assert_refused(&PostgresStore::connect(&url).await.unwrap(), kind, edit).await;
        if is_true(&database, "to_regclass('adcp_rows') IS NOT NULL").await {
            let is_whole =
                "string_agg(adcp_rows::text, '') = '(table,partition,one,1,1,)' FROM adcp_rows";
            assert!(is_true(&database, is_whole).await, "{edit}");
        }
        assert_holds_first_format(in_use).await;
    }
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn a_commit_that_is_dropped_or_fails_leaves_no_transaction_open() {
    let database = Database::new("rows_dropped").await;
    let store = database.store().await;
    let [one] = creation("one");
    let unwritable = Change::new(key("two"), None, Some(Row::new("\0")));
    let error = store.commit(&[one, unwritable]).await.unwrap_err();
    assert_eq!(error.kind(), StoreErrorKind::Unavailable, "{error}");
    assert_eq!(store.page(&key(""), 9).await.unwrap(), []);

    execute(&database, "BEGIN; LOCK TABLE adcp_rows").await;
    let changes = creation("one");
    let is_waiting =
        "count(*) > 0 FROM pg_locks WHERE relation = 'adcp_rows'::regclass AND NOT granted";
    tokio::select! {
        outcome = store.commit(&changes) => panic!("it did not wait: {outcome:?}"),
        () = async { while !is_true(&database, is_waiting).await { yield_now().await } } => {}
    }
    execute(&database, "COMMIT").await;
    assert!(!database.store().await.commit(&changes).await.unwrap());
    assert_eq!(store.page(&key(""), 9).await.unwrap().len(), 1);
    assert_eq!(database.count("state LIKE 'idle in transaction%'").await, 0);
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn a_purge_passes_over_a_row_that_is_being_written() {
    let database = Database::new("rows_purge").await;
    let store = database.store().await;
    assert!(
        store
            .commit(&["one", "two"].map(creation).concat())
            .await
            .unwrap()
    );
    execute(
        &database,
        "BEGIN; UPDATE adcp_rows SET expires_at = 2 WHERE name = 'one'",
    )
    .await;
    assert_eq!(store.purge(1, 9).await.unwrap(), 1);
    execute(&database, "COMMIT").await;
    let renewed = Some(Row::new("1").with_expires_at(2));
    assert_eq!(
        store.fetch(&[key("one"), key("two")]).await.unwrap(),
        [renewed, None]
    );
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn the_pool_grows_to_the_size_that_it_is_given() {
    let database = Database::new("rows_pool").await;
    for (asked, opened) in [(0, 1), (7, 7), (usize::MAX, 9)] {
        let url = format!(
            "{}&sslmode=disable&application_name=pool{opened}",
            database.url
        );
        let store = PostgresStore::connect(&url).await.unwrap();
        let store = store.max_connections(asked);
        try_join_all((0..9).map(|_| store.due("table", 0, 1)))
            .await
            .unwrap();
        let count = format!(
            "count(*) = {opened} FROM pg_stat_activity WHERE application_name = 'pool{opened}'"
        );
        assert!(is_true(&database, &count).await, "{asked}");
    }
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn operations_that_wait_share_a_statement_and_keep_their_own_answers() {
    let database = Database::new("rows_groups").await;
    let store = database.store().await;
    let put = |name: &str, expected: Option<&str>, value: &str| {
        [Change::new(
            key(name),
            expected.map(str::to_owned),
            Some(Row::new(value)),
        )]
    };
    for name in ["old", "stale"] {
        assert!(store.commit(&put(name, None, "1")).await.unwrap());
    }
    // The first two take the turns, and the rest wait for them.
    let cases = [
        (put("first", None, "2"), Some(true)),
        (put("second", None, "2"), Some(true)),
        (put("new", None, "2"), Some(true)),
        (put("old", Some("1"), "2"), Some(true)),
        (put("stale", Some("0"), "2"), Some(false)),
        (put("absent", Some("1"), "2"), Some(false)),
        (put("unwritable", None, "\0"), None),
    ];
    let verdicts = join_all(cases.iter().map(|(change, _)| store.commit(change))).await;
    assert_eq!(
        Vec::from_iter(verdicts.into_iter().map(Result::ok)),
        cases.map(|(_, verdict)| verdict)
    );
    let together = "count(DISTINCT xmin::text) = 1 FROM adcp_rows WHERE name IN ('new', 'old')";
    assert!(is_true(&database, together).await);

    let raced = Vec::from_iter((0..9).map(|value| put("raced", None, &value.to_string())));
    let verdicts = try_join_all(raced.iter().map(|change| store.commit(change))).await;
    assert_eq!(verdicts.unwrap().iter().filter(|it| **it).count(), 1);

    let asked: [&[&str]; 5] = [&["old"], &[], &["stale", "absent"], &[], &["new", "stale"]];
    let asked = asked.map(|names| Vec::from_iter(names.iter().map(|name| key(name))));
    let found = try_join_all(asked.iter().map(|keys| store.fetch(keys))).await;
    let values = |rows: Vec<Option<Row>>| {
        String::from_iter(
            rows.into_iter()
                .map(|row| row.map_or("-".into(), |it| it.value)),
        )
    };
    assert_eq!(
        Vec::from_iter(found.unwrap().into_iter().map(values)),
        ["2", "", "1-", "", "21"]
    );
}
