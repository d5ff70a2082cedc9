//! How the store writes values: in postcard, with paths as bytes.
//!
//! Postcard has no field names. So the order of the fields and variants of every stored type is part of the format, and
//! changing one takes a new version of it.

use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use xxhash_rust::xxh3::xxh3_64;

use super::catalogue::damaged;
use crate::error::{Code, Result};
use crate::files::Root;

pub fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_stdvec(value)
        .map_err(|error| Code::Io.error(format!("A record could not be written: {error}.")))
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(|_| damaged("a record cannot be read"))
}

/// For a value in the catalogue, where SQLite would not notice a flipped bit.
pub fn encode_checked(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = encode(value)?;
    bytes.extend(xxh3_64(&bytes).to_le_bytes());
    Ok(bytes)
}

pub fn decode_checked<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    match bytes.split_last_chunk() {
        Some((body, sum)) if xxh3_64(body) == u64::from_le_bytes(*sum) => decode(body),
        _ => Err(damaged("a record is not what was stored")),
    }
}

/// A path as it is stored: relative to the root, or absolute in an extra root.
pub fn stored_path(root: &Root, real: &Path) -> PathBuf {
    real.strip_prefix(root.path()).unwrap_or(real).to_owned()
}

/// The reverse. Whether the path may be changed is for whoever uses it to ask.
pub fn real_path(root: &Root, stored: &Path) -> Result<PathBuf> {
    let is_forbidden = |part: Component| match part {
        Component::ParentDir => true,
        Component::Normal(name) => name.as_encoded_bytes().contains(&0),
        _ => false,
    };
    if stored.components().any(is_forbidden) {
        return Err(damaged("a path leads out of the root"));
    }
    Ok(root.path().join(stored).components().collect())
}

/// One name in a folder.
pub fn checked_name(bytes: Vec<u8>) -> Result<OsString> {
    let name = from_bytes(bytes);
    if Path::new(&name).file_name() != Some(&name) {
        return Err(damaged("a listing has a name that no file can have"));
    }
    Ok(name)
}

pub fn to_bytes(name: &OsStr) -> Vec<u8> {
    name.as_encoded_bytes().to_vec()
}

#[cfg(unix)]
pub fn from_bytes(bytes: Vec<u8>) -> OsString {
    std::os::unix::ffi::OsStringExt::from_vec(bytes)
}

#[cfg(windows)]
pub fn from_bytes(bytes: Vec<u8>) -> OsString {
    String::from_utf8_lossy(&bytes).into_owned().into()
}

/// For `#[serde(with)]`. serde's own way refuses a path that is not UTF-8.
pub mod path {
    use super::{Deserialize, Deserializer, Path, PathBuf, Serializer, from_bytes};

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(path.as_os_str().as_encoded_bytes())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        let bytes = serde_bytes::ByteBuf::deserialize(deserializer)?;
        Ok(from_bytes(bytes.into_vec()).into())
    }
}

/// A path where `#[serde(with)]` cannot be put, as in a list.
#[derive(Clone, Serialize, Deserialize)]
pub struct AnyPath(#[serde(with = "path")] pub PathBuf);
