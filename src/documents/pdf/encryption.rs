//! Derives the key of an encrypted PDF from its encryption dictionary. Many such files have an empty
//! password and only restrict printing or editing. Those can be read, and all others are refused.

use lopdf::{Document, EncryptionState, StringFormat};
use pdf_extract as lopdf;

use super::cipher::Cipher;
use super::file::File;
use super::object::Object;
use crate::documents::locked;
use crate::error::{Result, contain};

/// An encryption dictionary holds its filters, each filter, and that filter's settings.
const MAX_DEPTH: usize = 4;

/// Returns the file's cipher, or `None` if the file is not encrypted.
pub fn cipher_of(file: &File) -> Result<Option<Cipher>> {
    let dictionary = file.get(&file.trailer, "Encrypt");
    if dictionary.is_null() {
        return Ok(None);
    }
    let dictionary = to_lopdf(file, &dictionary, 0)?;
    let file_id = to_lopdf(file, file.trailer.raw("ID"), 0)?;

    // `lopdf` reads these two from a document, so it gets one that holds nothing else.
    let mut document = Document::new();
    let reference = document.add_object(dictionary);
    document.trailer.set("Encrypt", reference);
    document.trailer.set("ID", file_id);

    let state = contain(|| unlock(&document)).map_err(|_| locked())?;
    Ok(Some(Cipher::new(state)))
}

fn unlock(document: &Document) -> Result<EncryptionState> {
    if document.authenticate_user_password("").is_err() {
        return Err(locked());
    }
    EncryptionState::decode(document, "").map_err(|_| locked())
}

/// Copies an object into `lopdf`'s types, following references.
fn to_lopdf(file: &File, object: &Object, depth: usize) -> Result<lopdf::Object> {
    file.charge_work(size_of::<lopdf::Object>())?;
    let copy = match file.resolve(object) {
        Object::Bool(flag) => flag.into(),
        Object::Number(number) => (number as i64).into(),
        Object::String(bytes) => {
            lopdf::Object::String(copy_bytes(file, &bytes)?, StringFormat::Literal)
        }
        Object::Name(name) => lopdf::Object::Name(copy_bytes(file, &name)?),
        Object::Array(items) if depth < MAX_DEPTH => {
            let mut array = Vec::new();
            for item in items.iter() {
                array.push(to_lopdf(file, item, depth + 1)?);
            }
            lopdf::Object::Array(array)
        }
        Object::Dictionary(entries) if depth < MAX_DEPTH => {
            let mut dictionary = lopdf::Dictionary::new();
            for (key, value) in entries.iter() {
                dictionary.set(copy_bytes(file, key)?, to_lopdf(file, value, depth + 1)?);
            }
            lopdf::Object::Dictionary(dictionary)
        }
        _ => lopdf::Object::Null,
    };
    Ok(copy)
}

fn copy_bytes(file: &File, bytes: &[u8]) -> Result<Vec<u8>> {
    file.charge_work(bytes.len())?;
    Ok(bytes.to_vec())
}
