//! Writes a result as JSON, and takes its long strings and its bytes out as attachments.
//!
//! A tool's text is often its data's content plus a note. That content crosses once, and V8 shares it between the two.

mod serializer;

use std::cell::RefCell;

use serde::Serialize;

use super::message::{Attachment, Part, Step};
use crate::error::{Code, Result};

const LONG_STRING_BYTES: usize = 2048;
/// Attachments all arrive in one turn of the event loop. Further strings stay in the JSON, which can come in pieces.
const MAX_TEXT_BODIES: usize = 4;

pub struct Encoded {
    pub json: String,
    pub attachments: Vec<Attachment>,
    pub bodies: Vec<Part>,
}

pub fn encode(value: &(impl Serialize + ?Sized)) -> Result<Encoded> {
    let extractor = RefCell::new(Extractor::default());
    let json = serde_json::to_string(&serializer::Extracted::new(value, &extractor))
        .map_err(|error| Code::Io.error(format!("The result is not JSON: {error}.")))?;
    let extractor = extractor.into_inner();
    Ok(Encoded {
        json,
        attachments: extractor.attachments,
        bodies: extractor.bodies,
    })
}

/// Keeps what has been taken out of a value, and where.
#[derive(Default)]
struct Extractor {
    /// Leads to the part of the value that is being written.
    path: Vec<Step>,
    attachments: Vec<Attachment>,
    bodies: Vec<Part>,
}

impl Extractor {
    /// Gives the end of `string` that is still to be written.
    fn take_string<'a>(&mut self, string: &'a str) -> &'a str {
        if string.len() < LONG_STRING_BYTES {
            return string;
        }
        for (index, body) in self.bodies.iter().enumerate() {
            if let Part::Text(text) = body
                && let Some(rest) = string.strip_prefix(text)
            {
                self.attach(index);
                return rest;
            }
        }
        if self.bodies.len() >= MAX_TEXT_BODIES {
            return string;
        }
        self.attach(self.bodies.len());
        self.bodies.push(Part::Text(string.to_owned()));
        ""
    }

    fn take_bytes(&mut self, bytes: &[u8]) {
        self.attach(self.bodies.len());
        self.bodies.push(Part::Bytes(bytes.to_vec()));
    }

    fn attach(&mut self, body: usize) {
        let path = self.path.clone();
        self.attachments.push(Attachment { path, body });
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn short_values_are_written_as_serde_json_writes_them() {
        let value =
            json!({ "a\n": ["\"\\/\u{8}\u{C}\n\r\t\u{1}é", 1.5, null, {}, []], "b": "plain" });
        let encoded = encode(&value).unwrap();
        assert_eq!(encoded.json, value.to_string());
        assert!(encoded.bodies.is_empty());
    }

    #[test]
    fn a_long_string_crosses_once_for_all_that_start_with_it() {
        let long = "line\n".repeat(1000);
        let value = json!({ "data": [0, { "content": long }], "text": format!("{long}\n[note]") });
        let encoded = encode(&value).unwrap();
        assert_eq!(
            encoded.json,
            r#"{"data":[0,{"content":""}],"text":"\n[note]"}"#
        );
        assert_eq!(encoded.bodies, [Part::Text(long)]);
        assert_eq!(
            json!(encoded.attachments),
            json!([{ "path": ["data", 1, "content"], "body": 0 }, { "path": ["text"], "body": 0 }])
        );
    }

    #[test]
    fn an_attachment_is_found_inside_any_kind_of_value() {
        #[derive(Serialize)]
        enum Variant<'a> {
            Newtype(&'a str),
            Tuple(u8, &'a str),
            Struct { field: Option<&'a str> },
        }
        let long = "x".repeat(LONG_STRING_BYTES);
        let value = (
            Variant::Newtype(&long),
            Variant::Tuple(1, &long),
            Variant::Struct { field: Some(&long) },
            std::collections::BTreeMap::from([(7, &long)]),
        );
        let encoded = encode(&value).unwrap();
        assert_eq!(
            encoded.json,
            r#"[{"Newtype":""},{"Tuple":[1,""]},{"Struct":{"field":""}},{"7":""}]"#
        );
        let paths: Vec<_> = encoded
            .attachments
            .iter()
            .map(|found| &found.path)
            .collect();
        assert_eq!(
            json!(paths),
            json!([
                [0, "Newtype"],
                [1, "Tuple", 1],
                [2, "Struct", "field"],
                [3, "7"]
            ])
        );
    }

    #[test]
    fn long_keys_and_raw_json_stay_in_the_json() {
        let long = json!({ "k".repeat(LONG_STRING_BYTES): 1 });
        let raw = serde_json::value::to_raw_value(&long).unwrap();
        let encoded = encode(&(&long, raw)).unwrap();
        assert_eq!(encoded.json, format!("[{long},{long}]"));
        assert!(encoded.bodies.is_empty());
    }

    #[test]
    fn bytes_cross_as_they_are() {
        let encoded = encode(&[serde_bytes::Bytes::new(b"\xFF\0")]).unwrap();
        assert_eq!(encoded.json, "[null]");
        assert_eq!(encoded.bodies, [Part::Bytes(b"\xFF\0".to_vec())]);
        assert_eq!(
            json!(encoded.attachments),
            json!([{ "path": [0], "body": 0 }])
        );
    }
}
