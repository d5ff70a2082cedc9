//! Collects the glyph names that a simple font gives to its codes, such as `eacute` or `uni20AC`, and
//! works out the text that each name stands for.

use std::collections::HashMap;

use memchr::memmem;

use super::standard;
use crate::documents::pdf::file::File;
use crate::documents::pdf::lexer::{Lexer, Token};
use crate::documents::pdf::object::Object;

/// The longest name that PDF allows.
pub const MAX_NAME_BYTES: usize = 127;
const MAX_DIFFERENCES: usize = 1024;
const MAX_LIGATURE_COMPONENTS: usize = 4;

/// The glyph name for each code that has one.
#[derive(Default)]
pub struct GlyphNames(HashMap<u8, String>);

impl GlyphNames {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A Type 1 program lists its encoding before its encrypted part, as `dup 65 /A put`.
    pub fn add_from_type1_program(&mut self, program: &[u8]) {
        let clear_length = memmem::find(program, b"eexec").unwrap_or(program.len());
        let clear_text = &program[..clear_length];
        let Some(start) = memmem::find(clear_text, b"/Encoding") else {
            return;
        };
        let mut lexer = Lexer::new(clear_text, start);
        while let Some(token) = lexer.token() {
            match token {
                Token::Word(b"def") => break,
                Token::Word(b"dup") => {
                    let code = lexer.unsigned();
                    let name = lexer.value();
                    if let (Some(code), Some(name)) = (code, name) {
                        self.insert(code, name.name());
                    }
                }
                _ => {}
            }
        }
    }

    /// In a `Differences` array, a number is a code, and the names after it count up from there.
    pub fn add_differences(&mut self, file: &File, differences: &Object) {
        let mut code = 0_usize;
        for item in differences.items().iter().take(MAX_DIFFERENCES) {
            let item = file.resolve(item);
            if let Some(number) = item.unsigned() {
                code = number;
            } else {
                self.insert(code, item.name());
                code = code.saturating_add(1);
            }
        }
    }

    fn insert(&mut self, code: usize, name: &[u8]) {
        if let Ok(code) = u8::try_from(code)
            && name.len() <= MAX_NAME_BYTES
        {
            let ascii = name.iter().filter(|byte| byte.is_ascii());
            let name = ascii.map(|&byte| char::from(byte)).collect();
            self.0.insert(code, name);
        }
    }

    /// Returns the text for each code whose name settles it. The text is empty where the name shows
    /// that the code's usual meaning does not apply, but gives no other.
    pub fn texts(&self) -> Vec<(u8, String)> {
        let all_components: Vec<_> = self.0.values().flat_map(|name| components(name)).collect();
        let standard_texts = standard::texts_of_names(&all_components);
        let known: HashMap<_, _> = all_components.into_iter().zip(standard_texts).collect();

        let mut texts = Vec::new();
        for (&code, name) in &self.0 {
            if let Some(text) = text_of_name(name, &known) {
                texts.push((code, text));
            } else if is_glyph_index(name, code) {
                texts.push((code, String::new()));
            }
        }
        texts
    }
}

/// A name may have a suffix, as in `a.sc`, and may join several names, as in `f_i`.
fn components(name: &str) -> impl Iterator<Item = &str> {
    let base = name.split('.').next().unwrap_or_default();
    base.split('_').take(MAX_LIGATURE_COMPONENTS)
}

fn text_of_name(name: &str, known: &HashMap<&str, Option<String>>) -> Option<String> {
    let mut text = String::new();
    for component in components(name) {
        match known.get(component)? {
            Some(standard) => text.push_str(standard),
            None => text.push_str(&parse_unicode_name(component)?),
        }
    }
    Some(text)
}

/// A subset font may number its glyphs, as in `g17`. That says nothing about their text, unless the
/// number is the code itself, in decimal or in hexadecimal.
fn is_glyph_index(name: &str, code: u8) -> bool {
    let decimal = name.trim_start_matches(char::is_alphabetic);
    let hexadecimal = name.get(1..).unwrap_or_default();
    let is_code = decimal.parse() == Ok(code) || u8::from_str_radix(hexadecimal, 16) == Ok(code);
    !is_code && decimal.parse::<u32>().is_ok()
}

/// Reads `uni` with one or more groups of four digits, or `u` with four to six digits.
fn parse_unicode_name(name: &str) -> Option<String> {
    if let Some(digits) = name.strip_prefix("uni")
        && !digits.is_empty()
    {
        let mut text = String::new();
        for start in (0..digits.len()).step_by(4) {
            text.push(parse_code_point(digits.get(start..start + 4)?)?);
        }
        return Some(text);
    }
    let digits = name.strip_prefix('u')?;
    if !(4..=6).contains(&digits.len()) {
        return None;
    }
    parse_code_point(digits).map(String::from)
}

fn parse_code_point(digits: &str) -> Option<char> {
    let code_point = u32::from_str_radix(digits, 16).ok()?;
    char::from_u32(code_point)
}
