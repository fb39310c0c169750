//! A new, empty database of either kind, and the macro that runs one test on both.

use counterfoil_store::Location;
use tempfile::TempDir;

pub struct Database {
    pub location: Location,
    /// Holds the SQLite file, under the name that the binary gives it.
    #[allow(dead_code, reason = "one suite needs it only to stay alive")]
    pub folder: TempDir,
}

/// Turns each `async fn name(database: Database)` into `name::sqlite` and `name::postgres`.
macro_rules! on_both {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            use crate::databases::Database;

            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn sqlite() {
                super::$name(Database::sqlite()).await;
            }

            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            #[ignore = "needs PostgreSQL, which scripts/test starts"]
            async fn postgres() {
                super::$name(Database::postgres().await).await;
            }
        }
    )*};
}
pub(crate) use on_both;

impl Database {
    pub fn sqlite() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { location: Location::Sqlite(folder.path().join("counterfoil.db")), folder }
    }

    pub async fn postgres() -> Self {
        let server = std::env::var("COUNTERFOIL_TEST_POSTGRES").expect("run scripts/test");
        let name = format!("test_{:x}", rand::random::<u64>());
        on_postgres(&server, &format!("CREATE DATABASE {name}")).await;
        let url = format!("{}/{name}", server.rsplit_once('/').unwrap().0);
        Self { location: Location::Postgres(url), folder: tempfile::tempdir().unwrap() }
    }

    /// Runs SQL behind the product's back.
    pub async fn sql(&self, script: &str) {
        match &self.location {
            Location::Sqlite(path) => {
                rusqlite::Connection::open(path).unwrap().execute_batch(script).unwrap()
            }
            Location::Postgres(url) => on_postgres(url, script).await,
        }
    }
}

async fn on_postgres(url: &str, script: &str) {
    let (client, connection) = tokio_postgres::connect(url, tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(connection);
    client.batch_execute(script).await.unwrap();
}
