//! Parses PDF syntax, both in a file's objects and in a page's content. It reads one value at a time,
//! skips what it does not understand, and limits both the depth and the size of a value.

use memchr::memmem;

use super::object::{Bytes, Object};

const MAX_DEPTH: usize = 64;
/// The limit on the values inside one array or dictionary, at all depths together.
const MAX_VALUES: usize = 1_000_000;
/// The rest of a longer number is ignored.
const MAX_DIGITS: usize = 40;

pub enum Token<'a> {
    Value(Object),
    /// An operator, a keyword or a stray bracket.
    Word(&'a [u8]),
}

pub struct Lexer<'a> {
    bytes: &'a [u8],
    pub position: usize,
    /// How many values the last token was made of.
    pub value_count: usize,
    /// Whether a value was too deep or too large. No more tokens are read after that.
    pub hit_limit: bool,
}

pub fn is_space(byte: u8) -> bool {
    matches!(byte, 0 | b'\t' | b'\n' | 0x0C | b'\r' | b' ')
}

/// Whether the byte can be part of a name or a keyword.
fn is_regular(byte: u8) -> bool {
    !is_space(byte)
        && !matches!(
            byte,
            b'(' | b')' | b'<' | b'>' | b'[' | b']' | b'{' | b'}' | b'/' | b'%'
        )
}

/// Decodes pairs of hexadecimal digits and ignores all other bytes. A lone last digit is padded with 0.
pub fn from_hex(text: &[u8]) -> Vec<u8> {
    let digits: Vec<u8> = text
        .iter()
        .filter_map(|&byte| char::from(byte).to_digit(16))
        .map(|digit| digit as u8)
        .collect();
    digits
        .chunks(2)
        .map(|pair| (pair[0] << 4) | pair.get(1).unwrap_or(&0))
        .collect()
}

impl<'a> Lexer<'a> {
    pub fn new(bytes: &'a [u8], position: usize) -> Self {
        Self {
            bytes,
            position: position.min(bytes.len()),
            value_count: 0,
            hit_limit: false,
        }
    }

    pub fn token(&mut self) -> Option<Token<'a>> {
        self.value_count = 0;
        self.read_token(0)
    }

    /// Consumes the next token, and returns it if it is a value.
    pub fn value(&mut self) -> Option<Object> {
        match self.token()? {
            Token::Value(value) => Some(value),
            Token::Word(_) => None,
        }
    }

    /// Consumes the next token, and returns it if it is a number that is not negative.
    pub fn unsigned(&mut self) -> Option<usize> {
        self.value()?.unsigned()
    }

    /// Consumes `word` if it comes next, after any spaces and comments.
    pub fn eat(&mut self, word: &[u8]) -> bool {
        self.skip_spaces();
        let is_next = self.rest().starts_with(word);
        if is_next {
            self.position += word.len();
        }
        is_next
    }

    /// Skips the data of an inline image. It states no length, and its bytes may happen to spell its
    /// closing keyword, so it is taken to end at an `EI` that has plain text after it.
    pub fn skip_inline_image(&mut self) {
        let rest = self.rest();
        for keyword in memmem::find_iter(rest, b"EI") {
            let end = keyword + "EI".len();
            if can_follow_image(&rest[end..]) {
                self.position += end;
                return;
            }
        }
        self.position += rest.len();
    }

    fn rest(&self) -> &'a [u8] {
        &self.bytes[self.position..]
    }

    fn take_while(&mut self, test: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = self.rest();
        let length = rest.iter().take_while(|&&byte| test(byte)).count();
        self.position += length;
        &rest[..length]
    }

    fn next_byte(&mut self) -> Option<u8> {
        let byte = *self.rest().first()?;
        self.position += 1;
        Some(byte)
    }

    /// Consumes `byte` if it is the very next one.
    fn eat_byte(&mut self, byte: u8) -> bool {
        let is_next = self.rest().first() == Some(&byte);
        if is_next {
            self.position += 1;
        }
        is_next
    }

    fn skip_spaces(&mut self) {
        self.take_while(is_space);
        while self.rest().starts_with(b"%") {
            self.take_while(|byte| !matches!(byte, b'\r' | b'\n'));
            self.take_while(is_space);
        }
    }

    fn read_token(&mut self, depth: usize) -> Option<Token<'a>> {
        self.value_count += 1;
        if depth > MAX_DEPTH || self.value_count > MAX_VALUES {
            self.hit_limit = true;
        }
        if self.hit_limit {
            return None;
        }
        self.skip_spaces();
        let start = self.position;
        let first = self.next_byte()?;
        let is_doubled = matches!(first, b'<' | b'>') && self.eat_byte(first);
        let value = match first {
            b'/' => Object::Name(unescape_name(self.take_while(is_regular))),
            b'(' => Object::String(self.read_literal_string()?.into()),
            b'[' => Object::Array(self.read_items(depth)?.into()),
            b'<' if is_doubled => to_dictionary(self.read_items(depth)?),
            b'<' => Object::String(self.read_hex_string()?.into()),
            b'0'..=b'9' | b'+' | b'-' | b'.' => Object::Number(self.read_number(start)),
            _ => {
                if is_regular(first) {
                    self.take_while(is_regular);
                }
                match &self.bytes[start..self.position] {
                    b"true" => Object::Bool(true),
                    b"false" => Object::Bool(false),
                    b"null" => Object::Null,
                    word => return Some(Token::Word(word)),
                }
            }
        };
        Some(Token::Value(value))
    }

    /// Reads the number that begins at `start`. Anything from a second point or an inner minus sign
    /// onwards is consumed but ignored.
    fn read_number(&mut self, start: usize) -> f64 {
        self.take_while(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-'));
        let text = &self.bytes[start..self.position];
        let unsigned = text.iter().skip_while(|byte| matches!(byte, b'+' | b'-'));

        let mut digits = 0.0;
        let mut divisor = 1.0;
        let mut is_after_point = false;
        for &byte in unsigned.take(MAX_DIGITS) {
            match byte {
                b'0'..=b'9' => {
                    digits = digits * 10.0 + f64::from(byte - b'0');
                    if is_after_point {
                        divisor *= 10.0;
                    }
                }
                b'.' if !is_after_point => is_after_point = true,
                _ => break,
            }
        }
        let magnitude = digits / divisor;
        if text.starts_with(b"-") {
            -magnitude
        } else {
            magnitude
        }
    }

    /// Reads the items of an array or a dictionary, up to its closing bracket.
    fn read_items(&mut self, depth: usize) -> Option<Vec<Object>> {
        let mut items = Vec::new();
        loop {
            match self.read_token(depth + 1)? {
                Token::Value(value) => items.push(value),
                Token::Word(b"]" | b">>" | b"endobj") => return Some(items),
                Token::Word(b"R") => {
                    if let [.., Object::Number(number), Object::Number(_)] = items[..] {
                        items.truncate(items.len() - 2);
                        items.push(Object::Reference(number as u32));
                    }
                }
                Token::Word(_) => {}
            }
        }
    }

    fn read_hex_string(&mut self) -> Option<Vec<u8>> {
        let digits = self.take_while(|byte| byte != b'>');
        let _closing_bracket = self.next_byte()?;
        Some(from_hex(digits))
    }

    /// Reads a string in parentheses, which may hold balanced parentheses of its own.
    fn read_literal_string(&mut self) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut depth = 0_usize;
        loop {
            let byte = self.next_byte()?;
            match byte {
                b'\\' => {
                    if let Some(escaped) = self.read_escape() {
                        bytes.push(escaped);
                    }
                    continue;
                }
                b')' if depth == 0 => return Some(bytes),
                b')' => depth -= 1,
                b'(' => depth += 1,
                _ => {}
            }
            bytes.push(byte);
        }
    }

    /// Reads what follows a backslash. An escaped line ending stands for nothing.
    fn read_escape(&mut self) -> Option<u8> {
        match self.next_byte()? {
            first @ b'0'..=b'7' => Some(self.read_octal(first)),
            b'n' => Some(b'\n'),
            b'r' => Some(b'\r'),
            b't' => Some(b'\t'),
            b'b' => Some(0x08),
            b'f' => Some(0x0C),
            b'\r' => {
                self.eat_byte(b'\n');
                None
            }
            b'\n' => None,
            other => Some(other),
        }
    }

    /// Reads up to two more octal digits after the first.
    fn read_octal(&mut self, first: u8) -> u8 {
        let mut code = first - b'0';
        for _ in 0..2 {
            let Some(digit @ b'0'..=b'7') = self.rest().first() else {
                break;
            };
            code = (code << 3) | (digit - b'0');
            self.position += 1;
        }
        code
    }
}

/// Whether the bytes look like more instructions: a space, and then printable text.
fn can_follow_image(bytes: &[u8]) -> bool {
    let Some((first, rest)) = bytes.split_first() else {
        return true;
    };
    let is_text = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    first.is_ascii_whitespace() && rest.iter().take(9).all(is_text)
}

/// In a name, `#` and two hexadecimal digits stand for a byte.
fn unescape_name(name: &[u8]) -> Bytes {
    let mut parts = name.split(|&byte| byte == b'#');
    let mut unescaped = parts.next().unwrap_or_default().to_vec();
    for part in parts {
        let (code, rest) = part.split_at(part.len().min(2));
        unescaped.extend(from_hex(code));
        unescaped.extend_from_slice(rest);
    }
    unescaped.into()
}

/// Pairs each name with the item after it.
fn to_dictionary(items: Vec<Object>) -> Object {
    let mut items = items.into_iter();
    let mut entries = Vec::new();
    while let Some(key) = items.next() {
        if let Object::Name(key) = key {
            let value = items.next().unwrap_or_default();
            entries.push((key, value));
        }
    }
    entries.sort_by(|(a, _), (b, _)| a.cmp(b));
    Object::Dictionary(entries.into())
}
