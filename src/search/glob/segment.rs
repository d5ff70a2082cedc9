//! Matches one name against one segment of a glob: `*`, `?`, classes and backslash escapes.

use std::ops::RangeInclusive;

use memchr::memmem::Finder;

use crate::error::{Code, Result};
use crate::text::quote;

pub struct Segment {
    /// As written. A name equal to this matches, so `[sku]` finds the folder of that name.
    text: String,
    tokens: Vec<Token>,
    /// The plain text that every match ends with, which rules most names out at once.
    suffix: String,
    /// Finds the suffix, unless a name could match without holding those bytes.
    finder: Option<Box<Finder<'static>>>,
}

enum Token {
    Char(char),
    One,
    Many,
    Class {
        negated: bool,
        ranges: Vec<RangeInclusive<char>>,
    },
}

/// Where matching resumes after a mismatch: the tokens that follow a star, and the text that it has not taken.
struct Retry<'t, 'n> {
    tokens: &'t [Token],
    name: &'n str,
}

impl Segment {
    pub fn new(text: &str) -> Result<Self> {
        let mut tokens = Vec::new();
        let mut rest = text;
        while let Some(c) = take(&mut rest) {
            if starts_extended_glob(c, rest, text) {
                return Err(Code::InvalidArgument.error(format!(
                    "{} uses glob syntax that is not supported. Use *, **, ?, [abc] and {{a,b}}; write \\( for a \
                     parenthesis and \\| for a bar.",
                    quote(text)
                )));
            }
            tokens.push(match c {
                '*' => Token::Many,
                '?' => Token::One,
                '[' => class(&mut rest).unwrap_or(Token::Char('[')),
                '\\' => Token::Char(take(&mut rest).unwrap_or('\\')),
                c => Token::Char(c),
            });
        }
        let suffix = literal_suffix(&tokens);
        let is_in_every_match =
            text.ends_with(&suffix) && !suffix.contains(char::REPLACEMENT_CHARACTER);
        let finder = is_in_every_match.then(|| Box::new(Finder::new(&suffix).into_owned()));
        Ok(Self {
            text: text.to_owned(),
            tokens,
            suffix,
            finder,
        })
    }

    /// Whether it spells out one name.
    pub fn is_literal(&self) -> bool {
        self.tokens
            .iter()
            .all(|token| matches!(token, Token::Char(_)))
    }

    /// False only if no name in a folder can match. `names` holds them all, end to end.
    pub fn may_match_one_of(&self, names: &[u8]) -> bool {
        self.finder
            .as_ref()
            .is_none_or(|finder| finder.find(names).is_some())
    }

    pub fn ends_in_star(&self) -> bool {
        matches!(self.tokens.last(), Some(Token::Many))
    }

    #[inline]
    pub fn matches(&self, name: &str) -> bool {
        // Most names differ in their last byte, which is quicker to see than a call to compare them.
        let ends_alike = self
            .suffix
            .bytes()
            .rev()
            .zip(name.bytes().rev())
            .all(|(wanted, found)| wanted == found);
        (ends_alike && self.matches_tokens(name))
            || (name.bytes().next() == self.text.bytes().next() && name == self.text)
    }

    fn matches_tokens(&self, mut name: &str) -> bool {
        let mut tokens = &self.tokens[..];
        // Only the latest star ever needs to take more, which keeps this from going exponential.
        let mut retry: Option<Retry> = None;
        loop {
            let mut after = name;
            match (tokens.split_first(), take(&mut after)) {
                (None, None) | (Some((Token::Many, [])), _) => return true,
                (Some((Token::Many, rest)), _) => {
                    tokens = rest;
                    retry = Some(Retry { tokens, name });
                }
                (Some((token, rest)), Some(c)) if token.accepts(c) => {
                    tokens = rest;
                    name = after;
                }
                _ => {
                    let Some(retry) = &mut retry else {
                        return false;
                    };
                    // The star takes one more character.
                    if take(&mut retry.name).is_none() {
                        return false;
                    }
                    tokens = retry.tokens;
                    name = retry.name;
                }
            }
        }
    }
}

impl Token {
    fn accepts(&self, c: char) -> bool {
        match self {
            Self::Char(wanted) => c == *wanted,
            Self::One | Self::Many => true,
            Self::Class { negated, ranges } => {
                ranges.iter().any(|range| range.contains(&c)) != *negated
            }
        }
    }
}

/// Whether `c`, followed by `rest`, starts a form such as `@(a|b)`, `(a|b)` or `*.a|*.b` in `segment`.
fn starts_extended_glob(c: char, rest: &str, segment: &str) -> bool {
    match c {
        '?' | '*' | '+' | '@' | '!' => rest.starts_with('(') && rest.contains(')'),
        '(' => rest
            .split_once(')')
            .is_some_and(|(inside, _)| inside.contains('|')),
        '|' => segment.contains('*'),
        _ => false,
    }
}

/// The characters after the last wildcard.
fn literal_suffix(tokens: &[Token]) -> String {
    let mut suffix = String::new();
    for token in tokens {
        match token {
            Token::Char(c) => suffix.push(*c),
            _ => suffix.clear(),
        }
    }
    suffix
}

/// Removes the first character of `text`, and gives it.
fn take(text: &mut &str) -> Option<char> {
    let mut chars = text.chars();
    let c = chars.next();
    *text = chars.as_str();
    c
}

/// Reads a class whose `[` has been taken. If it never closes, nothing more is taken.
fn class(text: &mut &str) -> Option<Token> {
    let negated = text.starts_with(['!', '^']);
    let mut rest = if negated { &text[1..] } else { *text };
    let mut ranges = Vec::new();
    // A `]` that comes first is a member.
    while ranges.is_empty() || !rest.starts_with(']') {
        if let Some(inside) = rest.strip_prefix("[:")
            && let Some((name, after)) = inside.split_once(":]")
            && let Some(is_member) = posix_class(name)
        {
            ranges.extend(('\0'..='\x7F').filter(is_member).map(|c| c..=c));
            rest = after;
            continue;
        }
        let low = take_member(&mut rest)?;
        let mut high = low;
        if rest.starts_with('-') && !rest.starts_with("-]") {
            rest = &rest[1..];
            high = take_member(&mut rest)?;
        }
        ranges.push(low..=high);
    }
    *text = &rest[1..];
    Some(Token::Class { negated, ranges })
}

/// Takes one character of a class, which may be escaped.
fn take_member(text: &mut &str) -> Option<char> {
    match take(text)? {
        '\\' => take(text),
        c => Some(c),
    }
}

fn posix_class(name: &str) -> Option<fn(&char) -> bool> {
    Some(match name {
        "alnum" => char::is_ascii_alphanumeric,
        "alpha" => char::is_ascii_alphabetic,
        "ascii" => char::is_ascii,
        "blank" => |c| matches!(c, ' ' | '\t'),
        "cntrl" => char::is_ascii_control,
        "digit" => char::is_ascii_digit,
        "graph" => char::is_ascii_graphic,
        "lower" => char::is_ascii_lowercase,
        "print" => |c| !c.is_ascii_control(),
        "punct" => char::is_ascii_punctuation,
        "space" => char::is_ascii_whitespace,
        "upper" => char::is_ascii_uppercase,
        "word" => |c| c.is_ascii_alphanumeric() || *c == '_',
        "xdigit" => char::is_ascii_hexdigit,
        _ => return None,
    })
}
