//! Matches one name against one segment of a glob: `*`, `?`, classes and backslash escapes.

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
        ranges: Vec<(char, char)>,
    },
}

impl Segment {
    pub fn new(text: &str) -> Result<Self> {
        let (mut tokens, mut rest) = (Vec::new(), text);
        while let Some(c) = take(&mut rest) {
            let is_group = rest.starts_with('(') && rest.contains(')') && "?*+@!".contains(c);
            if is_group
                || (c == '('
                    && rest
                        .split_once(')')
                        .is_some_and(|(inside, _)| inside.contains('|')))
                || (c == '|' && text.contains('*'))
            {
                return Err(Code::InvalidArgument.error(format!(
                    "{} uses glob syntax that is not supported. Use *, **, ?, [abc] and {{a,b}}; write \\( for a parenthesis and \\| for a bar.",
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
        let plain: Vec<char> = tokens
            .iter()
            .rev()
            .map_while(|token| {
                if let Token::Char(c) = token {
                    Some(*c)
                } else {
                    None
                }
            })
            .collect();
        let suffix: String = plain.into_iter().rev().collect();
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

    /// `names` are run together.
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
        let mut retry = None;
        loop {
            let mut after = name;
            match (tokens.split_first(), take(&mut after)) {
                (None, None) | (Some((Token::Many, [])), _) => return true,
                (Some((Token::Many, rest)), _) => (tokens, retry) = (rest, Some((rest, name))),
                (Some((token, rest)), Some(c)) if token.accepts(c) => {
                    (tokens, name) = (rest, after)
                }
                _ => {
                    let Some((rest, from)) = &mut retry else {
                        return false;
                    };
                    if take(from).is_none() {
                        return false;
                    }
                    (tokens, name) = (*rest, *from);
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
                ranges.iter().any(|&(low, high)| (low..=high).contains(&c)) != *negated
            }
        }
    }
}

fn take(text: &mut &str) -> Option<char> {
    let mut chars = text.chars();
    let c = chars.next();
    *text = chars.as_str();
    c
}

/// Reads a class whose `[` has been taken. If it never closes, nothing more is taken.
fn class(text: &mut &str) -> Option<Token> {
    let mut rest = text.strip_prefix(['!', '^']).unwrap_or(text);
    let (negated, mut ranges) = (rest.len() < text.len(), Vec::new());
    let member =
        |rest: &mut &str| take(rest).and_then(|c| if c == '\\' { take(rest) } else { Some(c) });
    while ranges.is_empty() || !rest.starts_with(']') {
        let named = rest
            .strip_prefix("[:")
            .and_then(|inside| inside.split_once(":]"));
        if let Some((test, after)) =
            named.and_then(|(name, after)| Some((posix_class(name)?, after)))
        {
            ranges.extend(('\0'..='\x7F').filter(test).map(|c| (c, c)));
            rest = after;
            continue;
        }
        let low = member(&mut rest)?;
        let is_range = rest.starts_with('-') && !rest.starts_with("-]");
        ranges.push((
            low,
            if is_range {
                take(&mut rest).and(member(&mut rest))?
            } else {
                low
            },
        ));
    }
    *text = &rest[1..];
    Some(Token::Class { negated, ranges })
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
