//! Creating and upgrading the schema.

use crate::sql::{Column, Connection};
use crate::{Result, StoreError};

const MIGRATIONS: &[&str] = &[include_str!("../migrations/0001.sql")];

/// Runs inside an exclusive transaction, so that processes may start together.
pub fn migrate(connection: &mut dyn Connection) -> Result<()> {
    connection
        .script("CREATE TABLE IF NOT EXISTS migrations (version BIGINT NOT NULL PRIMARY KEY)")?;
    let applied =
        connection.scalar::<i64>("SELECT MAX(version) FROM migrations", &[])?.unwrap_or(0);
    if applied > MIGRATIONS.len() as i64 {
        return Err(StoreError::Newer(applied));
    }
    for (version, script) in (1_i64..).zip(MIGRATIONS).filter(|(version, _)| *version > applied) {
        connection.script(script)?;
        connection.exec("INSERT INTO migrations VALUES ($1)", &[version.value()])?;
    }
    Ok(())
}
