//! The key-value store: one namespace of one SQLite file, opened on first use. `docs/store.md` gives the format.

mod database;
mod time;

use database::Database;
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use serde::Serialize;
use serde_json::value::RawValue;

use crate::cancel::Cancel;
use crate::error::{Code, Result};
use crate::files::Place;
use crate::limits::{Limits, MIB};
use crate::text::{human_size, quote};

pub const DEFAULT_PATH: &str = ".halo/kv.sqlite";
pub const DEFAULT_NAMESPACE: &str = "default";

const KEY_BYTES: usize = 4096;
const LIST_BYTES: usize = 64 * MIB;
const SWEEP_ROWS: usize = 500;
const SWEEP_EVERY_MS: i64 = 60_000;

type Locate = Box<dyn Fn() -> Result<Place> + Send + Sync>;

pub struct Store {
    locate: Locate,
    namespace: String,
    limits: Limits,
    /// The connection, and when expired keys are next removed.
    open: Mutex<Option<(Database, i64)>>,
}

#[derive(Serialize)]
pub struct Stored<'a> {
    key: &'a str,
    set: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<String>,
}

#[derive(Serialize)]
pub struct Removed<'a> {
    key: &'a str,
    pub deleted: bool,
}

#[derive(Serialize)]
pub struct Item {
    pub key: String,
    pub value: Box<RawValue>,
}

impl Store {
    pub fn new(locate: Locate, namespace: String, limits: &Limits) -> Self {
        Self {
            locate,
            namespace,
            limits: limits.clone(),
            open: Mutex::default(),
        }
    }

    pub fn close(&self) {
        self.open.lock().take();
    }

    pub fn get(&self, key: &str, cancel: &Cancel) -> Result<Option<Box<RawValue>>> {
        check_key(key)?;
        self.with(false, cancel, |database| {
            let row = database.run(cancel, |connection| self.select(connection, key))?;
            row.map(|(value, _)| RawValue::from_string(value).map_err(|_| database.damaged()))
                .transpose()
        })
    }

    pub fn set<'k>(
        &self,
        key: &'k str,
        value: &RawValue,
        ttl: Option<&str>,
        cancel: &Cancel,
    ) -> Result<Stored<'k>> {
        check_key(key)?;
        if value.get().len() > self.limits.kv_value_bytes {
            let limit = human_size(self.limits.kv_value_bytes as u64);
            return Err(Code::TooLarge.error(format!(
                "The value is over the limit of {limit}. Store less under one key."
            )));
        }
        let expiry = ttl
            .map(time::lifetime)
            .transpose()?
            .map(|lifetime| time::now() + lifetime);
        self.with(true, cancel, |database| {
            database.run(cancel, |connection| {
                self.upsert(connection, key, value.get(), expiry)
            })
        })?;
        Ok(Stored {
            key,
            set: true,
            expires_at: expiry.map(time::iso_8601),
        })
    }

    pub fn delete<'k>(&self, key: &'k str, cancel: &Cancel) -> Result<Removed<'k>> {
        check_key(key)?;
        let sql =
            "DELETE FROM kv WHERE ns = ? AND key = ? AND (expires_at IS NULL OR expires_at > ?)";
        let delete = |connection: &mut Connection| {
            connection
                .prepare_cached(sql)?
                .execute(params![self.namespace, key, time::now()])
        };
        self.with(true, cancel, |database| database.run(cancel, delete))
            .map(|rows| Removed {
                key,
                deleted: rows > 0,
            })
    }

    /// Also tells whether there are more.
    pub fn list(
        &self,
        prefix: &str,
        limit: Option<usize>,
        cancel: &Cancel,
    ) -> Result<(Vec<Item>, bool)> {
        let most = limit
            .unwrap_or(self.limits.kv_list_default_keys)
            .min(self.limits.kv_list_keys);
        // A range, unlike LIKE, is exact and uses the index. No UTF-8 text holds the byte FF.
        let sql = "SELECT key, value FROM kv WHERE ns = ? AND key >= ? AND key < CAST(? AS TEXT) AND (expires_at IS NULL OR expires_at > ?) ORDER BY key";
        let end = [prefix.as_bytes(), b"\xFF"].concat();
        let select = |connection: &mut Connection| {
            let (mut statement, mut rows, mut bytes) =
                (connection.prepare_cached(sql)?, Vec::new(), 0);
            for row in statement
                .query_map(params![self.namespace, prefix, end, time::now()], |row| {
                    row.try_into()
                })?
                .take(most + 1)
            {
                let (key, value): (String, String) = row?;
                bytes += value.len();
                rows.push((key, value));
                if bytes > LIST_BYTES && rows.len() <= most {
                    return Ok(None);
                }
            }
            Ok(Some(rows))
        };
        self.with(false, cancel, |database| {
            let too_large = || {
                Code::TooLarge.error(format!(
                    "The values add up to over {} MB. Lower limit.",
                    LIST_BYTES / MIB
                ))
            };
            let rows = database.run(cancel, select)?.ok_or_else(too_large)?;
            let more = rows.len() > most;
            let item = |(key, value)| {
                Ok(Item {
                    key,
                    value: RawValue::from_string(value).map_err(|_| database.damaged())?,
                })
            };
            Ok((
                rows.into_iter()
                    .take(most)
                    .map(item)
                    .collect::<Result<_>>()?,
                more,
            ))
        })
    }

    /// `ttl` applies only to a key that this creates.
    pub fn incr(
        &self,
        key: &str,
        by: f64,
        ttl: Option<&str>,
        cancel: &Cancel,
    ) -> Result<Box<RawValue>> {
        check_key(key)?;
        let lifetime = ttl.map(time::lifetime).transpose()?;
        let add = |connection: &mut Connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let (old, expiry) = self
                .select(&transaction, key)?
                .unwrap_or_else(|| ("0".into(), lifetime.map(|lifetime| time::now() + lifetime)));
            let sum = sum(key, &old, by);
            if let Ok(sum) = &sum {
                self.upsert(&transaction, key, sum.get(), expiry)?;
            }
            transaction.commit().map(|()| sum)
        };
        self.with(true, cancel, |database| database.run(cancel, add))?
    }

    fn select(
        &self,
        connection: &Connection,
        key: &str,
    ) -> rusqlite::Result<Option<(String, Option<i64>)>> {
        let sql = "SELECT value, expires_at FROM kv WHERE ns = ? AND key = ? AND (expires_at IS NULL OR expires_at > ?)";
        connection
            .prepare_cached(sql)?
            .query_row(params![self.namespace, key, time::now()], |row| {
                row.try_into()
            })
            .optional()
    }

    fn upsert(
        &self,
        connection: &Connection,
        key: &str,
        value: &str,
        expiry: Option<i64>,
    ) -> rusqlite::Result<usize> {
        let sql = "INSERT INTO kv (ns, key, value, expires_at, updated_at) VALUES (?1, ?2, ?3, ?4, ?5)
                   ON CONFLICT (ns, key) DO UPDATE SET value = ?3, expires_at = ?4, updated_at = ?5";
        connection.prepare_cached(sql)?.execute(params![
            self.namespace,
            key,
            value,
            expiry,
            time::now()
        ])
    }

    /// A call that writes also removes some expired keys, when that is due.
    fn with<T>(
        &self,
        writes: bool,
        cancel: &Cancel,
        work: impl FnOnce(&mut Database) -> Result<T>,
    ) -> Result<T> {
        cancel.check()?;
        let mut open = self.open.lock();
        if let Some((database, _)) = &*open
            && database.has_moved()?
        {
            *open = None;
        }
        let (database, sweep_at) = match &mut *open {
            Some(open) => open,
            closed => closed.insert((Database::open(&(self.locate)()?, cancel)?, 0)),
        };
        let now = time::now();
        if writes && now >= *sweep_at {
            let sql = "DELETE FROM kv WHERE rowid IN (SELECT rowid FROM kv WHERE expires_at <= ? LIMIT ?)";
            let swept = database.run(cancel, |connection| {
                connection.execute(sql, params![now, SWEEP_ROWS as i64])
            })?;
            *sweep_at = if swept < SWEEP_ROWS {
                now + SWEEP_EVERY_MS
            } else {
                now
            };
        }
        work(database)
    }
}

fn check_key(key: &str) -> Result<()> {
    if key.len() > KEY_BYTES {
        Err(Code::TooLarge.error(format!("A key may have at most {KEY_BYTES} bytes.")))
    } else {
        Ok(())
    }
}

fn sum(key: &str, old: &str, by: f64) -> Result<Box<RawValue>> {
    let refuse = |why: &str| {
        Code::InvalidArgument.error(format!(
            "The value of {} {why}. Set it first, or use another key.",
            quote(key)
        ))
    };
    let sum = serde_json::from_str::<f64>(old).map_err(|_| refuse("is not a number"))? + by;
    let exact = Some(sum.to_string()).filter(|_| sum.abs() < (1u64 << 53) as f64);
    exact
        .and_then(|sum| RawValue::from_string(sum).ok())
        .ok_or_else(|| refuse("would be too large to count exactly"))
}
