//! Cuts a large JSON text into pieces, so that the host parses each in an event-loop turn of its own.
//!
//! Every piece is valid JSON: a run of the members of one array or object. Its last member may be unfinished, closed
//! with brackets that the text does not have there, and the next piece then goes on inside that member. So
//! `{"a":[1,2],"b":3}` may become `{"a":[1]}`, then `[2]` at the path `a`, then `{"b":3}` at the top.

use std::ops::Range;

use serde_json::value::RawValue;

use super::message::Step;
use crate::memory::end_of_string;

/// About how much JSON the host parses in one turn.
pub const PIECE_BYTES: usize = 64 * 1024;
/// Each piece carries its path, so a value below this depth stays whole.
const MAX_CUT_DEPTH: usize = 32;

pub struct Piece {
    pub path: Vec<Step>,
    pub json: String,
}

/// An array or object that the scan is inside.
struct Container {
    is_object: bool,
    /// Of the current member.
    index: usize,
    key: Option<Range<usize>>,
}

impl Container {
    fn brackets(&self) -> [char; 2] {
        if self.is_object {
            ['{', '}']
        } else {
            ['[', ']']
        }
    }
}

pub struct Pieces<'a> {
    json: &'a str,
    piece_bytes: usize,
    offset: usize,
    open: Vec<Container>,
}

impl<'a> Pieces<'a> {
    /// `json` must be valid.
    pub fn new(json: &'a str, piece_bytes: usize) -> Self {
        Self {
            json,
            piece_bytes,
            offset: 0,
            open: Vec::new(),
        }
    }

    /// Passes one byte or one string. True if that was a comma between members.
    fn advance(&mut self) -> bool {
        let start = self.offset;
        let byte = self.json.as_bytes()[start];
        self.offset += 1;
        match byte {
            b'[' | b'{' => self.open.push(Container {
                is_object: byte == b'{',
                index: 0,
                key: None,
            }),
            b']' | b'}' => drop(self.open.pop()),
            b'"' => {
                self.offset = end_of_string(self.json.as_bytes(), self.offset);
                if let Some(container) = self.open.last_mut() {
                    container.key.get_or_insert(start..self.offset);
                }
            }
            b',' => {
                if let Some(container) = self.open.last_mut() {
                    container.index += 1;
                    container.key = None;
                }
            }
            _ => {}
        }
        byte == b','
    }

    /// Passes the brackets that close after a piece, up to the next member. False at the end of the text.
    fn skip_to_member(&mut self) -> bool {
        while self.offset < self.json.len() {
            if self.advance() {
                return true;
            }
        }
        false
    }

    /// The way down to the innermost open container.
    fn path(&self) -> Vec<Step> {
        let outer = &self.open[..self.open.len().saturating_sub(1)];
        outer.iter().map(|container| self.step(container)).collect()
    }

    fn step(&self, container: &Container) -> Step {
        if container.is_object
            && let Some(key) = container.key.clone()
            && let Ok(quoted) = RawValue::from_string(self.json[key].into())
        {
            return Step::QuotedKey(quoted);
        }
        Step::Index(container.index)
    }
}

impl Iterator for Pieces<'_> {
    type Item = Piece;

    fn next(&mut self) -> Option<Piece> {
        if self.offset > 0 && !self.skip_to_member() {
            return None;
        }
        let start = self.offset;
        let depth = self.open.len();
        let path = self.path();
        let mut json = String::new();
        if let Some(container) = self.open.last() {
            json.push(container.brackets()[0]);
        }

        while self.offset < self.json.len() && self.open.len() >= depth {
            let is_at_comma = self.json.as_bytes()[self.offset] == b',';
            let is_full = self.offset - start >= self.piece_bytes;
            if is_at_comma && is_full && self.open.len() <= MAX_CUT_DEPTH {
                break;
            }
            self.advance();
        }

        json.push_str(&self.json[start..self.offset]);
        let unfinished = self.open.iter().skip(depth.saturating_sub(1));
        for container in unfinished.rev() {
            json.push(container.brackets()[1]);
        }
        Some(Piece { path, json })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn join(pieces: Pieces) -> Value {
        let mut whole: Option<Value> = None;
        for Piece { path, json } in pieces {
            let part: Value = serde_json::from_str(&json).unwrap();
            let Some(mut target) = whole.as_mut() else {
                whole = Some(part);
                continue;
            };
            for step in path {
                target = match json!(step) {
                    Value::String(key) => &mut target[key],
                    index => &mut target[index.as_u64().unwrap() as usize],
                };
            }
            match (target, part) {
                (Value::Array(items), Value::Array(more)) => items.extend(more),
                (Value::Object(entries), Value::Object(more)) => entries.extend(more),
                other => panic!("{other:?} do not fit"),
            }
        }
        whole.unwrap()
    }

    #[test]
    fn the_pieces_join_to_the_same_value_wherever_they_are_cut() {
        let texts = [
            r#" { "a" : [ 1 , [ "x,]\"" , { } , [ ] , { "k\n" : [ 2 , 3 ] } ] , 4 ] , "b" : "c" , "é" : { "d" : 5 , "e" : 6 } } "#,
            r#"{"a":[1,2,3],"a":7,"b":1,"b":{"c":[1,2],"d":0}}"#,
            r#"[[[1,2],[3,4]],[[5,6]]]"#,
            r#""only, a string""#,
        ];
        for text in texts {
            let expected: Value = serde_json::from_str(text).unwrap();
            for size in 1..=text.len() {
                assert_eq!(join(Pieces::new(text, size)), expected, "{text} by {size}");
            }
        }
    }

    #[test]
    fn no_piece_of_a_long_list_is_much_over_the_size() {
        let text = json!({ "rows": vec![json!({ "a": "b" }); 1000] }).to_string();
        assert!(Pieces::new(&text, 100).all(|piece| piece.json.len() < 120));
    }
}
