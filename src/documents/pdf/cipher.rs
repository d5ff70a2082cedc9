//! Decrypts the strings and streams of an encrypted PDF. The algorithms are those of `lopdf`, which
//! `pdf-extract` re-exports. The `encryption` module derives the key.

use lopdf::encryption::decrypt_object;
use lopdf::{EncryptionState, StringFormat};
use pdf_extract as lopdf;

use super::object::{Object, ObjectId};
use crate::documents::damaged;
use crate::error::Result;

pub struct Cipher(EncryptionState);

impl Cipher {
    pub fn new(state: EncryptionState) -> Self {
        Self(state)
    }

    pub fn decrypt_stream(&self, id: ObjectId, data: Vec<u8>) -> Result<Vec<u8>> {
        let mut object = lopdf::Stream::new(lopdf::Dictionary::new(), data).into();
        decrypt_object(&self.0, id, &mut object).map_err(damaged)?;
        match object {
            lopdf::Object::Stream(stream) => Ok(stream.content),
            _ => Ok(Vec::new()),
        }
    }

    /// Decrypts every string within `object`. The lexer limits nesting, which bounds the recursion.
    pub fn decrypt_strings(&self, id: ObjectId, object: &Object) -> Object {
        match object {
            Object::String(bytes) => self.decrypt_string(id, bytes),
            Object::Array(items) => {
                let items = items.iter().map(|item| self.decrypt_strings(id, item));
                Object::Array(items.collect())
            }
            Object::Dictionary(entries) => {
                let entries = entries
                    .iter()
                    .map(|(key, value)| (key.clone(), self.decrypt_strings(id, value)));
                Object::Dictionary(entries.collect())
            }
            other => other.clone(),
        }
    }

    /// A string that cannot be decrypted reads as empty.
    fn decrypt_string(&self, id: ObjectId, bytes: &[u8]) -> Object {
        let mut string = lopdf::Object::String(bytes.to_vec(), StringFormat::Literal);
        let plaintext = match decrypt_object(&self.0, id, &mut string) {
            Ok(()) => string.as_str().unwrap_or_default(),
            Err(_) => &[],
        };
        Object::String(plaintext.into())
    }
}
