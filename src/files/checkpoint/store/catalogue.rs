//! The store's SQLite file. One that is newer or damaged is refused before anything is written.

use std::path::Path;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension};

use super::{InStore, NAME, begin, open_private, packs};
use crate::error::{Code, Error, IfFound, Result};
use crate::files::Hash;

pub const FILE_NAME: &str = "catalogue.sqlite";
const VERSION: i64 = 1;
/// `tcun` in ASCII.
const APPLICATION_ID: i64 = 0x7463_756E;
/// No transaction takes nearly this long.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

const SCHEMA: &str = "
    CREATE TABLE packs (id INTEGER PRIMARY KEY AUTOINCREMENT, length INTEGER NOT NULL);
    CREATE TABLE frames (
        id INTEGER PRIMARY KEY AUTOINCREMENT, pack INTEGER NOT NULL, offset INTEGER NOT NULL, length INTEGER NOT NULL,
        content_length INTEGER NOT NULL
    );
    CREATE TABLE blobs (
        hash BLOB PRIMARY KEY, frame INTEGER NOT NULL, offset INTEGER NOT NULL, length INTEGER NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE conversations (
        id INTEGER PRIMARY KEY AUTOINCREMENT, root TEXT NOT NULL, name TEXT NOT NULL, revision INTEGER NOT NULL,
        tree BLOB, busy_since INTEGER, used_at INTEGER NOT NULL, UNIQUE (root, name)
    );
    CREATE TABLE events (
        number INTEGER PRIMARY KEY AUTOINCREMENT, conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
        checkpoint TEXT, body BLOB NOT NULL
    );
    CREATE INDEX events_of_conversation ON events (conversation, number);
    CREATE TABLE intents (
        number INTEGER PRIMARY KEY, conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
        body BLOB NOT NULL
    );
    CREATE TABLE reads (
        conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE, path BLOB NOT NULL, body BLOB NOT NULL,
        PRIMARY KEY (conversation, path)
    ) WITHOUT ROWID;";

/// Where a frame is.
pub struct FramePlace {
    pub id: i64,
    pub pack: i64,
    pub offset: u64,
    pub length: u64,
    /// Once it is decompressed.
    pub content_length: u64,
}

/// Where a blob is.
pub struct Location {
    pub frame: FramePlace,
    pub blob_offset: u64,
    pub blob_length: u64,
}

pub fn open(folder: &Path, is_lasting: bool) -> Result<Connection> {
    let path = folder.join(FILE_NAME);
    create_if_missing(&path)?;
    let log = folder.join(format!("{FILE_NAME}-wal")).symlink_metadata();
    let has_log = log.if_found().in_store()?.is_some();
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE
        | OpenFlags::SQLITE_OPEN_NO_MUTEX
        | OpenFlags::SQLITE_OPEN_NOFOLLOW;
    crate::memory::sqlite::install();
    let mut connection = Connection::open_with_flags(&path, flags).map_err(failed)?;
    connection.busy_timeout(BUSY_TIMEOUT).map_err(failed)?;
    // Closing would otherwise fold the write-ahead log into a file that we are refusing.
    keep_log_on_close(&connection, has_log)?;

    if is_empty(&connection)? {
        create(&mut connection, folder)?;
    }
    check(&connection)?;
    let synchronous = if is_lasting { "NORMAL" } else { "OFF" };
    let settings = format!("PRAGMA synchronous = {synchronous}; PRAGMA foreign_keys = ON;");
    connection.execute_batch(&settings).map_err(failed)?;
    use_write_ahead_log(&connection)?;
    keep_log_on_close(&connection, false)?;
    Ok(connection)
}

/// SQLite would make it readable by all. Closing a descriptor drops the process's locks on the file, so no connection of
/// ours may be opened between the check and the close.
fn create_if_missing(path: &Path) -> Result<()> {
    static CREATING: Mutex<()> = Mutex::new(());
    let _creating = CREATING.lock();
    if path.symlink_metadata().if_found().in_store()?.is_none() {
        open_private(path)?;
    }
    Ok(())
}

fn keep_log_on_close(connection: &Connection, keeps: bool) -> Result<()> {
    let set = connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, keeps);
    set.map(drop).map_err(failed)
}

fn is_empty(connection: &Connection) -> Result<bool> {
    let sql = "SELECT user_version = 0 AND NOT EXISTS (SELECT 1 FROM sqlite_schema) FROM pragma_user_version";
    connection
        .query_row(sql, [], |row| row.get(0))
        .map_err(failed)
}

fn create(connection: &mut Connection, folder: &Path) -> Result<()> {
    // Another process may have made the store meanwhile, and written a pack already.
    if !packs::on_disk(folder)?.is_empty() && is_empty(connection)? {
        return Err(damaged("its catalogue is empty"));
    }
    // This has an effect only before the first table is made.
    let vacuum = connection.execute_batch("PRAGMA auto_vacuum = INCREMENTAL");
    vacuum.map_err(failed)?;
    let transaction = begin(connection)?;
    if is_empty(&transaction)? {
        let marks =
            format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION};");
        transaction.execute_batch(SCHEMA).map_err(failed)?;
        transaction.execute_batch(&marks).map_err(failed)?;
    }
    transaction.commit().map_err(failed)
}

fn check(connection: &Connection) -> Result<()> {
    let sql = "SELECT application_id, user_version FROM pragma_application_id, pragma_user_version";
    let read = connection.query_row(sql, [], |row| Ok((row.get(0)?, row.get(1)?)));
    let (application, version): (i64, i64) = read.map_err(failed)?;
    if application != APPLICATION_ID {
        return Err(damaged("its catalogue is a database of another kind"));
    }
    if version != VERSION {
        return Err(Code::Unsupported.error(format!(
            "The undo store in stateDir has format version {version}, which is newer than this toolcrib reads, and was \
             left as it is. Upgrade toolcrib."
        )));
    }
    let checked = connection.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0));
    if checked.map_err(failed)? != "ok" {
        return Err(damaged("its catalogue fails SQLite's check"));
    }
    Ok(())
}

/// SQLite's own waiting does not cover this switch.
fn use_write_ahead_log(connection: &Connection) -> Result<()> {
    let deadline = Instant::now() + BUSY_TIMEOUT;
    loop {
        match connection.execute_batch("PRAGMA journal_mode = WAL") {
            Err(error) if is_busy(&error) && Instant::now() < deadline => {
                std::thread::sleep(Duration::from_micros(fastrand::u64(100..2000)));
            }
            result => return result.map_err(failed),
        }
    }
}

pub fn locate(connection: &Connection, hash: Hash) -> Result<Option<Location>> {
    let sql = "SELECT f.id, f.pack, f.offset, f.length, f.content_length, b.offset, b.length
               FROM blobs b JOIN frames f ON f.id = b.frame WHERE b.hash = ?";
    let mut statement = connection.prepare_cached(sql).map_err(failed)?;
    let found = statement.query_row([hash.to_be_bytes()], location_of);
    found.optional().map_err(failed)
}

/// Reads the seven columns that [`locate`] selects.
pub fn location_of(row: &rusqlite::Row) -> rusqlite::Result<Location> {
    let size = |column| row.get(column).map(|size: i64| size as u64);
    Ok(Location {
        frame: FramePlace {
            id: row.get(0)?,
            pack: row.get(1)?,
            offset: size(2)?,
            length: size(3)?,
            content_length: size(4)?,
        },
        blob_offset: size(5)?,
        blob_length: size(6)?,
    })
}

pub fn packed_bytes(connection: &Connection) -> Result<u64> {
    let sql = "SELECT coalesce(sum(length), 0) FROM packs";
    let mut statement = connection.prepare_cached(sql).map_err(failed)?;
    let bytes: i64 = statement.query_row([], |row| row.get(0)).map_err(failed)?;
    Ok(bytes as u64)
}

pub fn own_bytes(connection: &Connection) -> Result<u64> {
    let sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    let bytes: Vec<i64> = rows(connection, sql, [], |row| row.get(0))?;
    Ok(bytes.into_iter().sum::<i64>() as u64)
}

/// Runs a statement that gives no rows.
pub fn execute(connection: &Connection, sql: &str, values: impl rusqlite::Params) -> Result<usize> {
    let mut statement = connection.prepare_cached(sql).map_err(failed)?;
    statement.execute(values).map_err(failed)
}

pub fn rows<T>(
    connection: &Connection,
    sql: &str,
    values: impl rusqlite::Params,
    read: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
) -> Result<Vec<T>> {
    let mut statement = connection.prepare_cached(sql).map_err(failed)?;
    let rows = statement.query_map(values, read).map_err(failed)?;
    rows.collect::<rusqlite::Result<_>>().map_err(failed)
}

fn is_busy(error: &rusqlite::Error) -> bool {
    matches!(
        error.sqlite_error_code(),
        Some(ErrorCode::DatabaseBusy | ErrorCode::FileLockingProtocolFailed)
    )
}

pub fn failed(error: rusqlite::Error) -> Error {
    match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
            damaged("its catalogue cannot be read")
        }
        _ => Code::Io.error(format!("{NAME} failed: {error}.")),
    }
}

pub fn damaged(how: &str) -> Error {
    Code::Io.error(format!(
        "{NAME} is damaged ({how}), and was left as it is. Put back a copy of it, or delete it to start afresh."
    ))
}
