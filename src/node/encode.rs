//! Writes a result as JSON, and takes its long strings and its bytes out as attachments.
//!
//! A tool's text is often its data's content plus a note. That content crosses once, and V8 shares it between the two.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{CharEscape, CompactFormatter, Formatter};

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
    let mut json = Vec::with_capacity(256);
    let mut extractor = Extractor::default();
    let mut serializer = serde_json::Serializer::with_formatter(&mut json, &mut extractor);
    let not_json = |problem: String| Code::Io.error(format!("The result is not JSON: {problem}."));
    value
        .serialize(&mut serializer)
        .map_err(|error| not_json(error.to_string()))?;
    Ok(Encoded {
        json: String::from_utf8(json).map_err(|error| not_json(error.to_string()))?,
        attachments: extractor.attachments,
        bodies: extractor.bodies,
    })
}

/// Follows serde_json through the value. It collects each string, and writes it only once its length is known.
#[derive(Default)]
struct Extractor {
    path: Vec<Step>,
    is_in_key: bool,
    string: String,
    needs_escapes: bool,
    attachments: Vec<Attachment>,
    bodies: Vec<Part>,
}

impl Extractor {
    fn attach(&mut self, body: usize) {
        let path = self.path.clone();
        self.attachments.push(Attachment { path, body });
    }

    /// Leaves in `self.string` the end of it that is still to be written.
    fn extract_string(&mut self) {
        for (index, body) in self.bodies.iter().enumerate() {
            if let Part::Text(text) = body
                && let Some(rest) = self.string.strip_prefix(text)
            {
                self.string = rest.to_owned();
                return self.attach(index);
            }
        }
        if self.bodies.len() < MAX_TEXT_BODIES {
            self.attach(self.bodies.len());
            self.bodies
                .push(Part::Text(std::mem::take(&mut self.string)));
        }
    }
}

impl Formatter for &mut Extractor {
    fn begin_array<W: Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        self.path.push(Step::Index(0));
        CompactFormatter.begin_array(writer)
    }

    fn end_array_value<W: Write + ?Sized>(&mut self, _writer: &mut W) -> io::Result<()> {
        if let Some(Step::Index(index)) = self.path.last_mut() {
            *index += 1;
        }
        Ok(())
    }

    fn end_array<W: Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        self.path.pop();
        CompactFormatter.end_array(writer)
    }

    fn begin_object<W: Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        self.path.push(Step::Key(String::new()));
        CompactFormatter.begin_object(writer)
    }

    fn begin_object_key<W: Write + ?Sized>(
        &mut self,
        writer: &mut W,
        first: bool,
    ) -> io::Result<()> {
        self.is_in_key = true;
        CompactFormatter.begin_object_key(writer, first)
    }

    fn end_object_key<W: Write + ?Sized>(&mut self, _writer: &mut W) -> io::Result<()> {
        self.is_in_key = false;
        if let Some(Step::Key(key)) = self.path.last_mut() {
            key.clone_from(&self.string);
        }
        Ok(())
    }

    fn end_object<W: Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        self.path.pop();
        CompactFormatter.end_object(writer)
    }

    fn begin_string<W: Write + ?Sized>(&mut self, _writer: &mut W) -> io::Result<()> {
        self.string.clear();
        self.needs_escapes = false;
        Ok(())
    }

    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        _writer: &mut W,
        fragment: &str,
    ) -> io::Result<()> {
        self.string.push_str(fragment);
        Ok(())
    }

    fn write_char_escape<W: Write + ?Sized>(
        &mut self,
        _writer: &mut W,
        escape: CharEscape,
    ) -> io::Result<()> {
        self.needs_escapes = true;
        self.string.push(match escape {
            CharEscape::Quote => '"',
            CharEscape::ReverseSolidus => '\\',
            CharEscape::Solidus => '/',
            CharEscape::Backspace => '\x08',
            CharEscape::FormFeed => '\x0C',
            CharEscape::LineFeed => '\n',
            CharEscape::CarriageReturn => '\r',
            CharEscape::Tab => '\t',
            CharEscape::AsciiControl(byte) => byte.into(),
        });
        Ok(())
    }

    fn end_string<W: Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        if !self.is_in_key && self.string.len() >= LONG_STRING_BYTES {
            self.extract_string();
        }
        if self.needs_escapes {
            return Ok(serde_json::to_writer(writer, &self.string)?);
        }
        writer.write_all(b"\"")?;
        writer.write_all(self.string.as_bytes())?;
        writer.write_all(b"\"")
    }

    fn write_byte_array<W: Write + ?Sized>(
        &mut self,
        writer: &mut W,
        bytes: &[u8],
    ) -> io::Result<()> {
        self.attach(self.bodies.len());
        self.bodies.push(Part::Bytes(bytes.to_vec()));
        writer.write_all(b"null")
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
