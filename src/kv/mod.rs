//! The key-value store: one namespace of one SQLite file, opened on first use. `docs/store.md` gives the format.

mod database;
mod table;
mod time;

use database::Database;
use rusqlite::{Connection, TransactionBehavior};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;
use table::{MAX_LIST_BYTES, Row};
use tokio::sync::{MappedMutexGuard, Mutex, MutexGuard};

use crate::cancel::Cancel;
use crate::error::{Code, Result};
use crate::files::Place;
use crate::limits::{Limits, MIB};
use crate::text::{human_size, quote};

pub const DEFAULT_PATH: &str = ".halo/kv.sqlite";
pub const DEFAULT_NAMESPACE: &str = "default";

const MAX_KEY_BYTES: usize = 4096;
/// JavaScript holds whole numbers exactly only below this.
const MAX_EXACT_NUMBER: f64 = (1u64 << 53) as f64;
const SWEEP_ROWS: usize = 500;
const SWEEP_EVERY_MS: i64 = 60_000;

type Locate = Box<dyn Fn() -> Result<Place> + Send + Sync>;

pub struct Store {
    locate: Locate,
    namespace: String,
    limits: Limits,
    open: Mutex<Option<OpenDatabase>>,
}

struct OpenDatabase {
    database: Database,
    /// When expired keys are next removed.
    sweep_at: i64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Read,
    Write,
}

#[derive(Serialize, JsonSchema)]
pub struct SetResult {
    pub key: String,
    #[schemars(extend("const" = true))]
    set: bool,
    /// ISO 8601.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct DeleteKeyResult {
    pub key: String,
    pub deleted: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct KeyValue {
    pub key: String,
    pub value: Box<RawValue>,
}

pub struct KeyPage {
    pub items: Vec<KeyValue>,
    pub has_more: bool,
}

/// A number, kept as JavaScript writes it.
#[derive(Serialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline, description = "")]
pub struct Sum(#[schemars(with = "f64")] pub Box<RawValue>);

impl Store {
    pub fn new(locate: Locate, namespace: String, limits: &Limits) -> Self {
        Self {
            locate,
            namespace,
            limits: limits.clone(),
            open: Mutex::default(),
        }
    }

    pub async fn close(&self) {
        *self.open.lock().await = None;
    }

    pub async fn get(&self, key: &str, cancel: &Cancel) -> Result<Option<Box<RawValue>>> {
        check_key(key)?;
        let mut database = self.database(Purpose::Read, cancel).await?;
        let select = |connection: &mut Connection| table::select(connection, &self.namespace, key);
        match database.run(cancel, select).await? {
            Some(row) => Ok(Some(database.stored_json(row.value)?)),
            None => Ok(None),
        }
    }

    pub async fn set(
        &self,
        key: String,
        value: &RawValue,
        ttl: Option<&str>,
        cancel: &Cancel,
    ) -> Result<SetResult> {
        check_key(&key)?;
        if value.get().len() > self.limits.kv_value_bytes {
            let limit = human_size(self.limits.kv_value_bytes as u64);
            return Err(Code::TooLarge.error(format!(
                "The value is over the limit of {limit}. Store less under one key."
            )));
        }
        let lifetime = ttl.map(time::lifetime).transpose()?;
        let expires_at = lifetime.map(|lifetime| time::now() + lifetime);
        let upsert = |connection: &mut Connection| {
            table::upsert(connection, &self.namespace, &key, value.get(), expires_at)
        };
        let mut database = self.database(Purpose::Write, cancel).await?;
        database.run(cancel, upsert).await?;
        Ok(SetResult {
            key,
            set: true,
            expires_at: expires_at.map(time::iso_8601),
        })
    }

    pub async fn delete(&self, key: String, cancel: &Cancel) -> Result<DeleteKeyResult> {
        check_key(&key)?;
        let delete = |connection: &mut Connection| table::delete(connection, &self.namespace, &key);
        let mut database = self.database(Purpose::Write, cancel).await?;
        let deleted = database.run(cancel, delete).await?;
        Ok(DeleteKeyResult { key, deleted })
    }

    pub async fn list(
        &self,
        prefix: &str,
        limit: Option<usize>,
        cancel: &Cancel,
    ) -> Result<KeyPage> {
        let limit = limit
            .unwrap_or(self.limits.kv_list_default_keys)
            .min(self.limits.kv_list_keys);
        let select =
            |connection: &mut Connection| table::list(connection, &self.namespace, prefix, limit);
        let mut database = self.database(Purpose::Read, cancel).await?;
        let Some(rows) = database.run(cancel, select).await? else {
            let megabytes = MAX_LIST_BYTES / MIB;
            return Err(Code::TooLarge.error(format!(
                "The values add up to over {megabytes} MB. Lower limit."
            )));
        };
        let has_more = rows.len() > limit;
        let mut items = Vec::new();
        for (key, value) in rows.into_iter().take(limit) {
            let value = database.stored_json(value)?;
            items.push(KeyValue { key, value });
        }
        Ok(KeyPage { items, has_more })
    }

    /// `ttl` applies only to a key that this creates.
    pub async fn incr(
        &self,
        key: &str,
        by: f64,
        ttl: Option<&str>,
        cancel: &Cancel,
    ) -> Result<Sum> {
        check_key(key)?;
        let lifetime = ttl.map(time::lifetime).transpose()?;
        // The outer result is SQLite's, and the inner one is the sum's.
        let add = |connection: &mut Connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let old = table::select(&transaction, &self.namespace, key)?.unwrap_or_else(|| Row {
                value: "0".into(),
                expires_at: lifetime.map(|lifetime| time::now() + lifetime),
            });
            let sum = sum(key, &old.value, by);
            if let Ok(Sum(sum)) = &sum {
                table::upsert(
                    &transaction,
                    &self.namespace,
                    key,
                    sum.get(),
                    old.expires_at,
                )?;
            }
            transaction.commit()?;
            Ok(sum)
        };
        let mut database = self.database(Purpose::Write, cancel).await?;
        database.run(cancel, add).await?
    }

    /// Opens the file if need be. A call that writes also removes some expired keys, when that is due.
    async fn database(
        &self,
        purpose: Purpose,
        cancel: &Cancel,
    ) -> Result<MappedMutexGuard<'_, Database>> {
        cancel.check()?;
        let mut slot = cancel.race(self.open.lock()).await?;
        if let Some(open) = &*slot
            && open.database.has_moved()?
        {
            *slot = None;
        }
        let open = match slot.take() {
            Some(open) => open,
            None => OpenDatabase {
                database: Database::open(&(self.locate)()?, cancel).await?,
                sweep_at: 0,
            },
        };
        let mut open = MutexGuard::map(slot, |slot| slot.insert(open));
        if purpose == Purpose::Write {
            open.sweep_if_due(cancel).await?;
        }
        Ok(MappedMutexGuard::map(open, |open| &mut open.database))
    }
}

impl OpenDatabase {
    async fn sweep_if_due(&mut self, cancel: &Cancel) -> Result<()> {
        let now = time::now();
        if now < self.sweep_at {
            return Ok(());
        }
        let sweep = |connection: &mut Connection| table::delete_expired(connection, SWEEP_ROWS);
        let removed = self.database.run(cancel, sweep).await?;
        if removed < SWEEP_ROWS {
            self.sweep_at = now + SWEEP_EVERY_MS;
        }
        Ok(())
    }
}

fn check_key(key: &str) -> Result<()> {
    if key.len() > MAX_KEY_BYTES {
        return Err(Code::TooLarge.error(format!("A key may have at most {MAX_KEY_BYTES} bytes.")));
    }
    Ok(())
}

fn sum(key: &str, old: &str, by: f64) -> Result<Sum> {
    let refuse = |why: &str| {
        Code::InvalidArgument.error(format!(
            "The value of {} {why}. Set it first, or use another key.",
            quote(key)
        ))
    };
    let old: f64 = serde_json::from_str(old).map_err(|_| refuse("is not a number"))?;
    let sum = old + by;
    match RawValue::from_string(sum.to_string()) {
        Ok(json) if sum.abs() < MAX_EXACT_NUMBER => Ok(Sum(json)),
        _ => Err(refuse("would be too large to count exactly")),
    }
}
