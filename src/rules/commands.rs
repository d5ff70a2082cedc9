//! A rule's pattern for one simple command, which is matched word by word.

use crate::error::{Code, Result};
use crate::process::line::Line;
use crate::text::quote;

/// These run the command that follows their own options.
const WRAPPERS: &[&str] = &[
    "command", "doas", "env", "exec", "nice", "nohup", "sudo", "time", "timeout", "xargs",
];
/// Windows finds a program with or without one of these.
const PROGRAM_ENDINGS: &[&str] = &[".bat", ".cmd", ".com", ".exe", ".ps1"];

pub struct CommandPattern {
    words: Vec<String>,
    /// Any further words may follow.
    is_open: bool,
}

impl CommandPattern {
    pub fn new(pattern: &str) -> Result<Self> {
        let pattern = pattern.trim();
        if pattern == "*" {
            return Ok(Self {
                words: Vec::new(),
                is_open: true,
            });
        }
        let start = pattern.strip_suffix(" *");
        let line = Line::parse(start.unwrap_or(pattern), true);
        let words = match &line.commands[..] {
            [command] if line.is_plain => command.words.iter().cloned().collect(),
            _ => None,
        };
        let Some(words) = words else {
            return Err(Code::InvalidArgument.error(format!(
                "{} is not the words of one command, such as git status *. A * may only be the last word.",
                quote(pattern)
            )));
        };
        Ok(Self {
            words,
            is_open: start.is_some(),
        })
    }

    /// A word that the shell has yet to expand matches only the last `*`.
    pub fn is_match(&self, words: &[Option<String>]) -> bool {
        self.is_match_from(0, words)
    }

    /// Takes the first `skipped` words as matching.
    fn is_match_from(&self, skipped: usize, words: &[Option<String>]) -> bool {
        let has_length =
            words.len() == self.words.len() || (self.is_open && words.len() > self.words.len());
        let mut pairs = self.words.iter().zip(words).skip(skipped);
        has_length && pairs.all(|(wanted, word)| word.as_ref() == Some(wanted))
    }

    /// Also sees through the spelling of a program's name, and through a wrapper such as `sudo`.
    pub fn may_be(&self, words: &[Option<String>]) -> bool {
        let program_at = |index: usize| words.get(index)?.as_deref().map(program_name);
        let is_wrapped = program_at(0).is_some_and(|name| WRAPPERS.contains(&name.as_str()));
        let start_count = if is_wrapped {
            words.len()
        } else {
            words.len().min(1)
        };
        // A pattern with a folder means that one program.
        let wanted = self.words.first().filter(|word| !word.contains('/'));
        let wanted = wanted.map(|word| program_name(word));
        (0..start_count).any(|start| {
            let is_same_program = wanted.is_some() && program_at(start) == wanted;
            self.is_match_from(usize::from(is_same_program), &words[start..])
        })
    }
}

/// In lower case, since Windows and macOS ignore case, and with no folder or ending.
fn program_name(word: &str) -> String {
    let file = word.rsplit('/').next().unwrap_or(word).to_lowercase();
    let stem = PROGRAM_ENDINGS
        .iter()
        .find_map(|ending| file.strip_suffix(ending));
    stem.unwrap_or(&file).to_owned()
}
