//! The statements on the store's one table. A key that has expired counts as missing in all of them.

use rusqlite::{Connection, OptionalExtension, Result, params};

use super::time;
use crate::limits::MIB;

pub const MAX_LIST_BYTES: usize = 64 * MIB;

pub struct Row {
    pub value: String,
    pub expires_at: Option<i64>,
}

pub fn select(connection: &Connection, namespace: &str, key: &str) -> Result<Option<Row>> {
    let sql = "SELECT value, expires_at FROM kv
               WHERE ns = ? AND key = ? AND (expires_at IS NULL OR expires_at > ?)";
    let mut statement = connection.prepare_cached(sql)?;
    let found = statement.query_row(params![namespace, key, time::now()], |row| {
        Ok(Row {
            value: row.get(0)?,
            expires_at: row.get(1)?,
        })
    });
    found.optional()
}

pub fn upsert(
    connection: &Connection,
    namespace: &str,
    key: &str,
    value: &str,
    expires_at: Option<i64>,
) -> Result<()> {
    let sql = "INSERT INTO kv (ns, key, value, expires_at, updated_at) VALUES (?1, ?2, ?3, ?4, ?5)
               ON CONFLICT (ns, key) DO UPDATE SET value = ?3, expires_at = ?4, updated_at = ?5";
    let mut statement = connection.prepare_cached(sql)?;
    statement.execute(params![namespace, key, value, expires_at, time::now()])?;
    Ok(())
}

/// True if the key was set.
pub fn delete(connection: &Connection, namespace: &str, key: &str) -> Result<bool> {
    let sql = "DELETE FROM kv WHERE ns = ? AND key = ? AND (expires_at IS NULL OR expires_at > ?)";
    let mut statement = connection.prepare_cached(sql)?;
    let rows = statement.execute(params![namespace, key, time::now()])?;
    Ok(rows > 0)
}

/// Gives the number removed, from any namespace.
pub fn delete_expired(connection: &Connection, limit: usize) -> Result<usize> {
    let sql = "DELETE FROM kv WHERE rowid IN (SELECT rowid FROM kv WHERE expires_at <= ? LIMIT ?)";
    connection.execute(sql, params![time::now(), limit as i64])
}

/// Keys and values in order, with one past `limit` if there are more. `None` if the values are too large together.
pub fn list(
    connection: &Connection,
    namespace: &str,
    prefix: &str,
    limit: usize,
) -> Result<Option<Vec<(String, String)>>> {
    // A range, unlike LIKE, is exact and uses the index. No UTF-8 text holds the byte FF.
    let sql = "SELECT key, value FROM kv
               WHERE ns = ? AND key >= ? AND key < CAST(? AS TEXT) AND (expires_at IS NULL OR expires_at > ?)
               ORDER BY key";
    let end = [prefix.as_bytes(), b"\xFF"].concat();
    let mut statement = connection.prepare_cached(sql)?;
    let found = statement.query_map(params![namespace, prefix, end, time::now()], |row| {
        row.try_into()
    })?;

    let mut rows = Vec::new();
    let mut bytes = 0;
    for row in found.take(limit + 1) {
        let (key, value): (String, String) = row?;
        bytes += value.len();
        rows.push((key, value));
        if bytes > MAX_LIST_BYTES && rows.len() <= limit {
            return Ok(None);
        }
    }
    Ok(Some(rows))
}
