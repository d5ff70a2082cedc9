//! Opens a store's file. A file that is not ours to use is refused before anything is written to it.

use std::time::{Duration, Instant};

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, ErrorCode, OpenFlags};
use serde_json::value::RawValue;

use crate::cancel::Cancel;
use crate::error::{At, Code, Error, IfFound, Result};
use crate::files::{Identity, Kind, Place, ReservedDatabase};
use crate::runtime;

const VERSION: i64 = 0;
const COLUMNS: &str = "expires_at,key,ns,updated_at,value";
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS kv (
        ns TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, expires_at INTEGER, updated_at INTEGER NOT NULL,
        PRIMARY KEY (ns, key)
    );
    CREATE INDEX IF NOT EXISTS kv_expiry ON kv (expires_at) WHERE expires_at IS NOT NULL;";

/// A larger file is not checked whole on opening; damage in it is reported when it is met.
const CHECKED_BYTES: u64 = 16 * 1024 * 1024;
/// How long a call waits for other processes to let go of the file.
const TIMEOUT: Duration = Duration::from_secs(30);

pub struct Database {
    connection: Connection,
    path: String,
    place: Place,
    /// Of the file that was opened.
    identity: Option<Identity>,
    log: Log,
    /// After the connection, so that it is released last.
    _reservation: ReservedDatabase,
}

impl Database {
    pub async fn open(place: &Place, cancel: &Cancel) -> Result<Self> {
        let path = place.shown().to_owned();
        if place.kind().is_some_and(|kind| kind != Kind::File) {
            return Err(Code::NotAFile.error(format!(
                "{path} is not a file. Give the store a file's path."
            )));
        }
        let reservation = ReservedDatabase::new(place);
        if let Some(folder) = place.real().parent() {
            std::fs::create_dir_all(folder).at(&path)?;
        }
        // In this order, since another process may be making the store just now.
        let leftover = Log::of(place)?;
        if place.stat()?.is_none() {
            leftover.remove()?;
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE
            | OpenFlags::SQLITE_OPEN_CREATE
            | OpenFlags::SQLITE_OPEN_NO_MUTEX
            | OpenFlags::SQLITE_OPEN_NOFOLLOW;
        crate::memory::sqlite::install();
        let connection = Connection::open_with_flags(place.real(), flags)
            .map_err(|error| word(&error, &path))?;
        let stat = place.stat()?;
        let identity = stat.map(|stat| stat.identity);
        let mut database = Self {
            connection,
            path,
            place: place.clone(),
            identity,
            log: Log::default(),
            _reservation: reservation,
        };

        let is_small = stat.is_none_or(|stat| stat.size <= CHECKED_BYTES);
        let header = database
            .run(cancel, |connection| read_header(connection, is_small))
            .await?;
        header.check(&database.path)?;
        database.run(cancel, prepare_for_use).await?;
        database.log = Log::of(place)?;
        Ok(database)
    }

    /// Runs `work`, again and again while another process has the file locked. SQLite's own waiting holds the thread,
    /// cannot be cancelled, and does not cover the switch to WAL.
    pub async fn run<T>(
        &mut self,
        cancel: &Cancel,
        mut work: impl FnMut(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let start = Instant::now();
        loop {
            match work(&mut self.connection) {
                Err(error) if is_busy(&error) && start.elapsed() < TIMEOUT => {}
                result => return result.map_err(|error| word(&error, &self.path)),
            }
            runtime::pause_before_retry(cancel).await?;
        }
    }

    /// A value that is not JSON means that the file is damaged.
    pub fn stored_json(&self, value: String) -> Result<Box<RawValue>> {
        RawValue::from_string(value).map_err(|_| damaged(&self.path))
    }

    /// Whether its file has been deleted, renamed or replaced, as by `git clean`. SQLite would go on writing to it.
    pub fn has_moved(&self) -> Result<bool> {
        Ok(identity(&self.place)? != self.identity)
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // There is nobody to tell of a failure here. A log that stays is removed when the store is next made.
        if matches!(self.has_moved(), Ok(true)) && matches!(self.log.remove(), Ok(true)) {
            // If the file was only renamed, its last writes should go with it.
            let _ = self
                .connection
                .execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
        }
    }
}

/// What tells a store from any other file.
struct Header {
    version: i64,
    /// Of the `kv` table, in order. `None` for an empty database, and empty for one that has only other tables.
    columns: Option<String>,
    integrity: String,
}

fn read_header(connection: &Connection, checks_integrity: bool) -> rusqlite::Result<Header> {
    connection.busy_timeout(Duration::ZERO)?;
    // Closing would otherwise fold the write-ahead log into a file that we are refusing.
    connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    let integrity = if checks_integrity {
        "(SELECT * FROM pragma_quick_check(1))"
    } else {
        "'ok'"
    };
    let columns =
        "(SELECT coalesce(group_concat(name, ',' ORDER BY name), (SELECT '' FROM sqlite_schema))
                    FROM pragma_table_info('kv'))";
    let sql = format!("SELECT user_version, {columns}, {integrity} FROM pragma_user_version");
    connection.query_row(&sql, [], |row| {
        Ok(Header {
            version: row.get(0)?,
            columns: row.get(1)?,
            integrity: row.get(2)?,
        })
    })
}

impl Header {
    fn check(self, path: &str) -> Result<()> {
        let version = self.version;
        if version != VERSION {
            return Err(Code::Unsupported.error(format!(
                "{path} has format version {version}, which is newer than this toolcrib reads. Upgrade toolcrib."
            )));
        }
        if self.columns.is_some_and(|columns| columns != COLUMNS) {
            return Err(Code::Unsupported.error(format!(
                "{path} is a database of another kind. Use another file."
            )));
        }
        if self.integrity != "ok" {
            return Err(damaged(path));
        }
        Ok(())
    }
}

fn prepare_for_use(connection: &mut Connection) -> rusqlite::Result<()> {
    connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")?;
    connection.execute_batch(SCHEMA)?;
    connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
    Ok(())
}

/// The write-ahead log and its index. SQLite finds them by name, so when their database has gone they would be played
/// into the next file to take its place.
#[derive(Default)]
struct Log(Vec<(Place, Identity)>);

impl Log {
    fn of(database: &Place) -> Result<Self> {
        let mut files = Vec::new();
        for place in ["-wal", "-shm"].map(|suffix| database.beside(suffix)) {
            if let Some(identity) = identity(&place)? {
                files.push((place, identity));
            }
        }
        Ok(Self(files))
    }

    /// Spares a newer log of the same name. True if there was anything to remove.
    fn remove(&self) -> Result<bool> {
        let mut has_removed = false;
        for (place, known) in &self.0 {
            if identity(place)? == Some(*known) {
                has_removed |= std::fs::remove_file(place.real())
                    .if_found()
                    .at(place.shown())?
                    .is_some();
            }
        }
        Ok(has_removed)
    }
}

fn identity(place: &Place) -> Result<Option<Identity>> {
    Ok(place.stat()?.map(|stat| stat.identity))
}

fn is_busy(error: &rusqlite::Error) -> bool {
    matches!(
        error.sqlite_error_code(),
        Some(ErrorCode::DatabaseBusy | ErrorCode::FileLockingProtocolFailed)
    )
}

fn word(error: &rusqlite::Error, path: &str) -> Error {
    match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => damaged(path),
        _ if is_busy(error) => Code::Io.error(format!(
            "Another process has kept {path} locked for {} s. Try again later.",
            TIMEOUT.as_secs()
        )),
        _ => Code::Io.error(format!("The store {path} failed: {error}.")),
    }
}

fn damaged(path: &str) -> Error {
    Code::Io
        .error(format!("{path} is damaged or is not a store, and was left as it is. Restore it, or use another file."))
}
