//! The PostgreSQL store. `tests/with-postgres.sh` starts the server that the ignored tests need.

use std::env;
use std::sync::Arc;
use std::time::Duration;

use adcp_agent::accounts::{AccountStore, PostgresStore, StoreErrorKind, Swap, check_store};
use futures_util::future::try_join_all;
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;
use tokio_postgres::{Client, NoTls};
use url::Url;

use super::stores::{FIRST_FORMAT, assert_holds_first_format};

/// An empty schema, and a connection that works in it.
pub struct Database {
    pub url: String,
    pub admin: Client,
}

impl Database {
    pub async fn new(schema: &str) -> Self {
        Self::at("ADCP_POSTGRES_URL", schema).await
    }

    async fn at(variable: &str, schema: &str) -> Self {
        let server = env::var(variable).expect("run this through tests/with-postgres.sh");
        let url = format!("{server}?options=-c%20search_path%3D{schema}&application_name={schema}");
        let (admin, connection) = tokio_postgres::connect(&url, NoTls).await.unwrap();
        tokio::spawn(connection);
        let create = format!("DROP SCHEMA IF EXISTS {schema} CASCADE; CREATE SCHEMA {schema}");
        admin.batch_execute(&create).await.unwrap();
        Self { url, admin }
    }

    pub async fn store(&self) -> PostgresStore {
        PostgresStore::connect(&self.url).await.unwrap()
    }

    /// Makes a role that has the administrator's password, and gives its URL.
    pub async fn role(&self, name: &str, attributes: &str) -> String {
        let mut url = Url::parse(&self.url).unwrap();
        let password = url.password().unwrap();
        let create = format!(
            "DROP ROLE IF EXISTS {name}; CREATE ROLE {name} LOGIN {attributes} PASSWORD '{password}'"
        );
        self.admin.batch_execute(&create).await.unwrap();
        url.set_username(name).unwrap();
        url.into()
    }

    /// Counts over the store's connections.
    pub async fn count(&self, expression: &str) -> i64 {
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

/// Every later release must open this as it stands.
pub async fn make_first_version(database: &Database) {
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
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn tables_of_the_first_version_open_whole() {
    let database = Database::new("first_version").await;
    make_first_version(&database).await;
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
async fn a_silent_connection_is_replaced() {
    let database = Database::new("silent").await;
    let mut url = Url::parse(&format!("{}&sslmode=disable", database.url)).unwrap();
    let server = ("127.0.0.1", url.port().unwrap());
    let relay = TcpListener::bind("127.0.0.1:0").await.unwrap();
    url.set_port(Some(relay.local_addr().unwrap().port()))
        .unwrap();
    // Like a firewall that forgets its connections, the relay closes nothing.
    let forget = Arc::new(Notify::new());
    let forgotten = Arc::clone(&forget);
    tokio::spawn(async move {
        while let Ok((mut near, _)) = relay.accept().await {
            let mut far = TcpStream::connect(server).await.unwrap();
            let forgotten = Arc::clone(&forgotten);
            tokio::spawn(async move {
                tokio::select! {
                    biased;
                    () = forgotten.notified() => std::future::pending().await,
                    _ = copy_bidirectional(&mut near, &mut far) => {}
                }
            });
        }
    });
    let store = PostgresStore::connect(url.as_str()).await.unwrap();
    try_join_all((0..4).map(|_| store.list("partition")))
        .await
        .unwrap();
    assert_eq!(database.count("true").await, 4);

    forget.notify_waiters();
    assert!(store.swap("partition", &creation()).await.unwrap());
    assert_eq!(database.count("true").await, 5);
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn tables_that_cannot_be_written_are_refused() {
    let database = Database::new("unwritable").await;
    database.store().await;
    let assert_refused = async |url: &str, cause: &str| {
        let error = PostgresStore::connect(url).await.unwrap_err();
        assert_eq!(error.kind(), StoreErrorKind::Unavailable, "{error}");
        assert!(error.to_string().contains(cause), "{error}");
    };
    let read_only = "options=-c%20default_transaction_read_only%3Don%20";
    assert_refused(&database.url.replace("options=", read_only), "read-only").await;

    let url = database.role("clerk", "").await + "&sslmode=disable";
    let grant = "GRANT USAGE ON SCHEMA unwritable TO clerk;
                 GRANT SELECT ON adcp_accounts_version TO clerk;
                 GRANT SELECT, INSERT, UPDATE, DELETE ON adcp_accounts TO clerk";
    for privilege in ["INSERT", "UPDATE", "DELETE"] {
        let edit = format!("{grant}; REVOKE {privilege} ON adcp_accounts FROM clerk");
        database.admin.batch_execute(&edit).await.unwrap();
        assert_refused(&url, "permission denied").await;
    }
    database.admin.batch_execute(grant).await.unwrap();
    let store = PostgresStore::connect(&url).await.unwrap();
    assert!(store.swap("partition", &creation()).await.unwrap());
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn a_v1_certificate_serves_where_nothing_is_verified() {
    let database = Database::at("ADCP_POSTGRES_V1_URL", "old_certificate").await;
    let admin = &database.admin;
    let mut stores = Vec::new();
    for version in ["TLSv1.3", "TLSv1.2"] {
        let limit = format!("ALTER SYSTEM SET ssl_max_protocol_version = '{version}'");
        admin.batch_execute(&limit).await.unwrap();
        admin
            .batch_execute("SELECT pg_reload_conf()")
            .await
            .unwrap();
        // The server reloads before it tells its sessions to.
        let show = "SHOW ssl_max_protocol_version";
        while admin.query_one(show, &[]).await.unwrap().get::<_, &str>(0) != version {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        let url = format!("{}&sslmode=prefer&channel_binding=require", database.url);
        stores.push(PostgresStore::connect(&url).await.unwrap());
        assert_eq!(database.count(&format!("version = '{version}'")).await, 1);
    }
    let error = PostgresStore::connect(&format!("{}&sslmode=require", database.url))
        .await
        .unwrap_err();
    assert!(error.to_string().contains("certificate"), "{error}");
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn allow_uses_tls_only_where_it_must() {
    let database = Database::new("allowing").await;
    let connect =
        async |url: &str, modes: &str| PostgresStore::connect(&format!("{url}&{modes}")).await;
    let _plain = connect(&database.url, "sslmode=allow").await.unwrap();
    assert_eq!(database.count("NOT ssl").await, 1);

    // The server rejects this role without TLS.
    let tls_only = database.role("tls_only", "SUPERUSER").await;
    let store = connect(&tls_only, "sslmode=allow").await.unwrap();
    assert!(store.swap("partition", &creation()).await.unwrap());
    assert_eq!(database.count("ssl").await, 1);

    let root = env::var("ADCP_POSTGRES_ROOT").unwrap();
    let rooted = format!("sslmode=allow&sslrootcert={root}");
    let _verified = connect(&database.url, &rooted).await.unwrap();
    assert_eq!(database.count("ssl").await, 2);

    let error = connect(&database.url, "sslmode=allow&sslmode=require")
        .await
        .unwrap_err();
    assert!(error.to_string().contains("certificate"), "{error}");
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
