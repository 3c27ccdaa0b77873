//! The PostgreSQL store. `tests/with-postgres.sh` starts the server that the ignored tests need.

use std::env;

use adcp_agent::accounts::{AccountStore, PostgresStore, StoreErrorKind, Swap, check_store};
use futures_util::future::try_join_all;
use tokio::net::TcpListener;
use tokio_postgres::{Client, NoTls};

use super::stores::{FIRST_FORMAT, assert_holds_first_format};

/// An empty schema, and a connection that works in it.
pub struct Database {
    pub url: String,
    admin: Client,
}

impl Database {
    pub async fn new(schema: &str) -> Self {
        let server =
            env::var("ADCP_POSTGRES_URL").expect("run this through tests/with-postgres.sh");
        let url = format!("{server}?options=-c%20search_path%3D{schema}&application_name={schema}");
        let (admin, connection) = tokio_postgres::connect(&url, NoTls).await.unwrap();
        tokio::spawn(connection);
        let create = format!("DROP SCHEMA IF EXISTS {schema} CASCADE; CREATE SCHEMA {schema}");
        admin.batch_execute(&create).await.unwrap();
        Self { url, admin }
    }

    async fn store(&self) -> PostgresStore {
        PostgresStore::connect(&self.url).await.unwrap()
    }

    /// Counts over the store's connections.
    async fn count(&self, expression: &str) -> i64 {
        let query = format!(
            "SELECT count(*) FILTER (WHERE {expression}) FROM pg_stat_activity JOIN pg_stat_ssl USING (pid)
             WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid()"
        );
        self.admin.query_one(&query, &[]).await.unwrap().get(0)
    }
}

fn creation() -> [Swap; 1] {
    [Swap::new("name", None, Some("1".into()))]
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn passes_the_suite_when_many_create_the_tables_at_once() {
    let database = Database::new("suite").await;
    // The store must not depend on the server's default.
    let strict = "options=-c%20default_transaction_isolation%3Dserializable%20";
    let url = database.url.replace("options=", strict);
    let stores = try_join_all((0..8).map(|_| PostgresStore::connect(&url)))
        .await
        .unwrap();
    check_store(&stores[0], &stores[7]).await.unwrap();
}

/// Every later release must pass this as it stands.
#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn tables_of_the_first_version_open_whole() {
    let database = Database::new("first_version").await;
    let tables = r#"
        CREATE TABLE adcp_accounts_version (version integer NOT NULL);
        INSERT INTO adcp_accounts_version VALUES (1);
        CREATE TABLE adcp_accounts (
            partition text COLLATE "C" NOT NULL, name text COLLATE "C" NOT NULL, value text NOT NULL,
            PRIMARY KEY (partition, name)
        )"#;
    database.admin.batch_execute(tables).await.unwrap();
    for line in FIRST_FORMAT.lines() {
        let columns: Vec<_> = line.split('\t').collect();
        let insert = "INSERT INTO adcp_accounts VALUES ($1, $2, $3)";
        database
            .admin
            .execute(insert, &[&columns[0], &columns[1], &columns[2]])
            .await
            .unwrap();
    }
    assert_holds_first_format(database.store().await).await;
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn newer_and_damaged_tables_are_refused_and_left_alone() {
    use StoreErrorKind::{Damaged, NewerFormat};
    for (edit, kind) in [
        ("UPDATE adcp_accounts_version SET version = 2", NewerFormat),
        ("UPDATE adcp_accounts_version SET version = 0", Damaged),
        ("DELETE FROM adcp_accounts_version", Damaged),
        ("INSERT INTO adcp_accounts_version VALUES (1)", Damaged),
        ("DROP TABLE adcp_accounts_version", Damaged),
        ("DROP TABLE adcp_accounts", Damaged),
        ("ALTER TABLE adcp_accounts DROP COLUMN value", Damaged),
    ] {
        let database = Database::new("refused").await;
        let open = database.store().await;
        database.admin.batch_execute(edit).await.unwrap();
        // A second refusal shows that the first repaired nothing.
        for _ in 0..2 {
            let error = PostgresStore::connect(&database.url).await.unwrap_err();
            assert_eq!(error.kind(), kind, "{edit}: {error}");
            assert!(
                error.to_string().contains("postgres://127.0.0.1:"),
                "{error}"
            );
        }
        assert_eq!(
            open.list("partition").await.unwrap_err().kind(),
            kind,
            "{edit}"
        );
        assert_eq!(
            open.swap("partition", &creation())
                .await
                .unwrap_err()
                .kind(),
            kind,
            "{edit}"
        );
    }
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn a_dropped_connection_is_replaced() {
    let database = Database::new("dropped").await;
    let store = database.store().await;
    assert_eq!(database.count("pg_terminate_backend(pid, 5000)").await, 1);
    assert!(store.swap("partition", &creation()).await.unwrap());
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn tls_is_verified_when_it_is_asked_for() {
    let database = Database::new("tls").await;
    let (url, root) = (&database.url, env::var("ADCP_POSTGRES_ROOT").unwrap());
    let _verified =
        PostgresStore::connect(&format!("{url}&sslmode=verify-full&sslrootcert={root}"))
            .await
            .unwrap();
    assert_eq!(database.count("ssl").await, 1);

    for mode in ["require", "verify-ca", "verify-full"] {
        let error = PostgresStore::connect(&format!("{url}&sslmode={mode}"))
            .await
            .unwrap_err();
        assert!(error.to_string().contains("certificate"), "{error}");
    }
    let _preferred = database.store().await;
    assert_eq!(database.count("ssl AND state = 'idle'").await, 2);
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn a_wrong_password_is_reported_and_not_repeated() {
    let database = Database::new("password").await;
    let error = PostgresStore::connect(&database.url.replace("buyer:", "buyer:hunter2"))
        .await
        .unwrap_err();
    assert!(
        error.to_string().contains("password authentication failed"),
        "{error}"
    );
    assert!(!format!("{error} {error:?}").contains("hunter2"));
}

#[tokio::test]
async fn errors_never_hold_the_password() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    for url in [
        format!("postgres://buyer:hunter2@{address}/adcp"),
        format!("postgres://buyer@{address}/adcp?password=hunter2"),
        format!("postgres://buyer:hunter2@{address}/adcp?hunter2=1"),
        format!("postgres://buyer:hunter2@{address}/adcp?sslrootcert=/no/such/file"),
        format!("postgres://buyer:p@hunter2@{address}/adcp"),
        format!("mysql://buyer:hunter2@{address}/adcp"),
    ] {
        let error = PostgresStore::connect(&url).await.unwrap_err();
        assert_eq!(error.kind(), StoreErrorKind::Unavailable, "{error}");
        assert!(
            !format!("{error} {error:?}").contains("hunter2"),
            "{error:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_silent_server_is_given_up_on() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!(
        "postgres://buyer@{}/adcp?sslmode=disable",
        listener.local_addr().unwrap()
    );
    let error = PostgresStore::connect(&url).await.unwrap_err();
    assert!(
        error.to_string().contains("did not answer within 10s"),
        "{error}"
    );
}
