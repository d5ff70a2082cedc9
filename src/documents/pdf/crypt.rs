//! Encrypted PDFs. Many have an empty password and only restrict printing or editing; `lopdf` decrypts those.

use lopdf::encryption::decrypt_object;
use lopdf::{Document, EncryptionState, StringFormat};
use pdf_extract as lopdf;

use super::file::File;
use super::object::Object;
use crate::documents::{damaged, locked};
use crate::error::Result;

/// Of the encryption dictionary: its filters, each filter, and their settings.
const MAX_DEPTH: usize = 4;

pub struct Cipher(EncryptionState);

impl Cipher {
    pub fn of(file: &File) -> Result<Option<Self>> {
        let settings = file.get(&file.trailer, "Encrypt");
        if settings.is_null() {
            return Ok(None);
        }
        let mut document = Document::new();
        let settings = document.add_object(convert(file, &settings, 0)?);
        document.trailer.set("Encrypt", settings);
        document
            .trailer
            .set("ID", convert(file, file.trailer.raw("ID"), 0)?);
        let unlock = || {
            let state = document
                .authenticate_user_password("")
                .and_then(|()| EncryptionState::decode(&document, ""));
            state.map_err(|_| locked())
        };
        Ok(Some(Self(
            crate::error::contain(unlock).map_err(|_| locked())?,
        )))
    }

    pub fn decrypt_stream(&self, id: (u32, u16), data: Vec<u8>) -> Result<Vec<u8>> {
        let mut object = lopdf::Stream::new(lopdf::Dictionary::new(), data).into();
        decrypt_object(&self.0, id, &mut object).map_err(damaged)?;
        Ok(if let lopdf::Object::Stream(stream) = object {
            stream.content
        } else {
            Vec::new()
        })
    }

    /// The lexer has bounded the depth.
    pub fn decrypt_strings(&self, id: (u32, u16), object: &Object) -> Object {
        match object {
            Object::String(bytes) => {
                let mut string = lopdf::Object::String(bytes.to_vec(), StringFormat::Literal);
                let plain = decrypt_object(&self.0, id, &mut string)
                    .ok()
                    .and_then(|()| string.as_str().ok());
                Object::String(plain.unwrap_or_default().into())
            }
            Object::Array(items) => Object::Array(
                items
                    .iter()
                    .map(|item| self.decrypt_strings(id, item))
                    .collect(),
            ),
            Object::Dictionary(entries) => Object::Dictionary(
                entries
                    .iter()
                    .map(|(key, value)| (key.clone(), self.decrypt_strings(id, value)))
                    .collect(),
            ),
            other => other.clone(),
        }
    }
}

fn convert(file: &File, object: &Object, depth: usize) -> Result<lopdf::Object> {
    file.spend(size_of::<lopdf::Object>())?;
    let copy = |bytes: &[u8]| file.spend(bytes.len()).map(|()| bytes.to_vec());
    Ok(match file.resolve(object) {
        Object::Bool(flag) => flag.into(),
        Object::Number(number) => (number as i64).into(),
        Object::String(bytes) => lopdf::Object::String(copy(&bytes)?, StringFormat::Literal),
        Object::Name(name) => lopdf::Object::Name(copy(&name)?),
        Object::Array(items) if depth < MAX_DEPTH => lopdf::Object::Array(
            items
                .iter()
                .map(|item| convert(file, item, depth + 1))
                .collect::<Result<_>>()?,
        ),
        Object::Dictionary(entries) if depth < MAX_DEPTH => {
            let entries = entries
                .iter()
                .map(|(key, value)| Ok((copy(key)?, convert(file, value, depth + 1)?)));
            lopdf::Object::Dictionary(entries.collect::<Result<_>>()?)
        }
        _ => lopdf::Object::Null,
    })
}
