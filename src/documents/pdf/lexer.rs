//! PDF syntax, for the file's objects and for page contents alike. It reads one value at a time, passes over what it does
//! not understand, and bounds both the depth and the size of a value.

use super::object::Object;

const MAX_DEPTH: usize = 64;
const MAX_ITEMS: usize = 1_000_000;

pub enum Token<'a> {
    Value(Object),
    /// An operator, a keyword or a stray bracket.
    Word(&'a [u8]),
}

pub struct Lexer<'a> {
    bytes: &'a [u8],
    pub at: usize,
    /// How many values the last token was made of.
    pub items: usize,
    /// It met a value past its limits, and went no further.
    pub gave_up: bool,
}

pub fn is_space(byte: u8) -> bool {
    matches!(byte, 0 | b'\t' | b'\n' | 0x0C | b'\r' | b' ')
}

fn is_regular(byte: u8) -> bool {
    !is_space(byte)
        && !matches!(
            byte,
            b'(' | b')' | b'<' | b'>' | b'[' | b']' | b'{' | b'}' | b'/' | b'%'
        )
}

pub fn from_hex(digits: &[u8]) -> Vec<u8> {
    let digits: Vec<u8> = digits
        .iter()
        .filter_map(|&byte| Some(char::from(byte).to_digit(16)? as u8))
        .collect();
    digits
        .chunks(2)
        .map(|pair| pair[0] << 4 | pair.get(1).unwrap_or(&0))
        .collect()
}

impl<'a> Lexer<'a> {
    pub fn new(bytes: &'a [u8], at: usize) -> Self {
        Self {
            bytes,
            at: at.min(bytes.len()),
            items: 0,
            gave_up: false,
        }
    }

    pub fn token(&mut self) -> Option<Token<'a>> {
        self.items = 0;
        self.read(0)
    }

    pub fn value(&mut self) -> Option<Object> {
        if let Token::Value(value) = self.token()? {
            Some(value)
        } else {
            None
        }
    }

    pub fn index(&mut self) -> Option<usize> {
        self.value()?.index()
    }

    /// Takes `word` if it comes next.
    pub fn eat(&mut self, word: &[u8]) -> bool {
        self.skip_spaces();
        let is_next = self.rest().starts_with(word);
        self.at += if is_next { word.len() } else { 0 };
        is_next
    }

    /// Passes the data of an inline image, which has no length: it ends at an `EI` that stands alone before plain text.
    pub fn skip_image(&mut self) {
        let rest = self.rest();
        let is_end = |&at: &usize| {
            let mut after = rest[at + 2..].iter().take(10);
            let is_plain = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
            after.next().is_none_or(u8::is_ascii_whitespace) && after.all(is_plain)
        };
        self.at += memchr::memmem::find_iter(rest, b"EI")
            .find(is_end)
            .map_or(rest.len(), |at| at + 2);
    }

    fn rest(&self) -> &'a [u8] {
        &self.bytes[self.at..]
    }

    fn take_while(&mut self, test: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = self.rest();
        let length = rest.iter().take_while(|&&byte| test(byte)).count();
        self.at += length;
        &rest[..length]
    }

    fn byte(&mut self) -> Option<u8> {
        self.rest().first().copied().inspect(|_| self.at += 1)
    }

    fn skip_spaces(&mut self) {
        self.take_while(is_space);
        while self.rest().starts_with(b"%") {
            self.take_while(|byte| !matches!(byte, b'\r' | b'\n'));
            self.take_while(is_space);
        }
    }

    fn read(&mut self, depth: usize) -> Option<Token<'a>> {
        self.items += 1;
        self.gave_up |= depth > MAX_DEPTH || self.items > MAX_ITEMS;
        if self.gave_up {
            return None;
        }
        self.skip_spaces();
        let (start, first) = (self.at, self.byte()?);
        let is_doubled = matches!(first, b'<' | b'>') && self.rest().first() == Some(&first);
        self.at += usize::from(is_doubled);
        Some(Token::Value(match first {
            b'/' => Object::Name(unescape_name(self.take_while(is_regular))),
            b'(' => Object::String(self.string()?.into()),
            b'[' => Object::Array(self.list(depth)?.into()),
            b'<' if is_doubled => dictionary(self.list(depth)?),
            b'<' => {
                let digits = self.take_while(|byte| byte != b'>');
                self.byte()?;
                Object::String(from_hex(digits).into())
            }
            b'0'..=b'9' | b'+' | b'-' | b'.' => Object::Number(self.number(start)),
            _ => {
                self.take_while(|byte| is_regular(first) && is_regular(byte));
                match &self.bytes[start..self.at] {
                    b"true" => Object::Bool(true),
                    b"false" => Object::Bool(false),
                    b"null" => Object::Null,
                    word => return Some(Token::Word(word)),
                }
            }
        }))
    }

    fn number(&mut self, start: usize) -> f64 {
        self.take_while(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-'));
        let text = &self.bytes[start..self.at];
        let (mut digits, mut scale) = (0.0, None);
        for &byte in text
            .iter()
            .skip_while(|byte| matches!(byte, b'+' | b'-'))
            .take(40)
        {
            match byte {
                b'0'..=b'9' => {
                    (digits, scale) = (
                        digits * 10.0 + f64::from(byte - b'0'),
                        scale.map(|scale| scale * 10.0),
                    )
                }
                b'.' if scale.is_none() => scale = Some(1.0),
                _ => break,
            }
        }
        digits / scale.unwrap_or(1.0) * if text.starts_with(b"-") { -1.0 } else { 1.0 }
    }

    fn list(&mut self, depth: usize) -> Option<Vec<Object>> {
        let mut items = Vec::new();
        loop {
            match self.read(depth + 1)? {
                Token::Value(value) => items.push(value),
                Token::Word(b"]" | b">>" | b"endobj") => return Some(items),
                Token::Word(b"R") => {
                    if let [.., Object::Number(id), Object::Number(_)] = items[..] {
                        items.truncate(items.len() - 2);
                        items.push(Object::Reference(id as u32));
                    }
                }
                Token::Word(_) => {}
            }
        }
    }

    fn string(&mut self) -> Option<Vec<u8>> {
        let (mut bytes, mut depth) = (Vec::new(), 0_usize);
        loop {
            match self.byte()? {
                b'\\' => bytes.extend(self.escape()),
                b')' if depth == 0 => return Some(bytes),
                byte => {
                    depth = depth + usize::from(byte == b'(') - usize::from(byte == b')');
                    bytes.push(byte);
                }
            }
        }
    }

    fn escape(&mut self) -> Option<u8> {
        let octal = self
            .rest()
            .iter()
            .take(3)
            .take_while(|byte| matches!(byte, b'0'..=b'7'));
        let (length, code) = octal.fold((0, 0_u8), |(length, code), digit| {
            (length + 1, code << 3 | (digit - b'0'))
        });
        self.at += length;
        if length > 0 {
            return Some(code);
        }
        match self.byte()? {
            b'n' => Some(b'\n'),
            b'r' => Some(b'\r'),
            b't' => Some(b'\t'),
            b'b' => Some(8),
            b'f' => Some(0x0C),
            end @ (b'\r' | b'\n') => {
                self.at += usize::from(end == b'\r' && self.rest().starts_with(b"\n"));
                None
            }
            other => Some(other),
        }
    }
}

fn unescape_name(name: &[u8]) -> super::object::Bytes {
    let mut parts = name.split(|&byte| byte == b'#');
    let mut plain = parts.next().unwrap_or_default().to_vec();
    for part in parts {
        let (code, rest) = part.split_at(part.len().min(2));
        plain.extend(from_hex(code).iter().chain(rest));
    }
    plain.into()
}

fn dictionary(items: Vec<Object>) -> Object {
    let (mut items, mut entries) = (items.into_iter(), Vec::new());
    while let Some(key) = items.next() {
        if let Object::Name(key) = key {
            entries.push((key, items.next().unwrap_or_default()));
        }
    }
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    Object::Dictionary(entries.into())
}
