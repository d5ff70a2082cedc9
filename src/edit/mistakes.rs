//! Recognises changes that are probably mistakes. They are made all the same, since each can be meant, and a warning
//! that is often wrong is soon ignored. So every check asks for two signs, and looks only at what the change adds.

use std::collections::HashSet;
use std::sync::LazyLock;

use memchr::{memchr_iter, memmem};
use regex::Regex;

use super::find::next_line;
use super::miss::split_line_number;
use super::splice::{common_prefix, common_suffix};
use crate::text::{count_lines, counted, line_number_at, line_start, quote};

/// Of a larger change, only the start is looked at.
const MAX_COMPARED_LINES: usize = 100_000;
const MAX_PLACEHOLDER_BYTES: usize = 120;
const MAX_PLACEHOLDER_WORDS: usize = 8;
/// With an ellipsis alone, at least this many lines must be gone, and twice as many as were added.
const MIN_LINES_FOR_ELLIPSIS: usize = 10;
/// Files in which a number and a tab is how a line should start.
const TABLE_EXTENSIONS: &[&str] = &["tsv", "tab", "csv", "dat"];

/// A line that is only a comment, a remark in brackets, or one that starts with an ellipsis. `[...rest]` is code.
static REMARK: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"^(//|#|/\*|\{\s*/\*|<!--|--|;|%|'\s|[(\[]?(\.\.\.(\s|$)|…)|[(\[][\w ]+(\.\.\.)?[)\]]$)")
});
/// Words that say that text was left out, when an ellipsis goes with them.
static HINT: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"\b(rest of|remainder|remaining|existing|unchanged|same as|as before|omitted|previous|original",
        r"|other|truncated|snip)\b"
    ))
});
/// Words that say so by themselves, if they are all of a remark.
static PHRASE: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"^(keep )?(the |all )?(",
        r"(rest of|remainder of|remaining|existing|previous|original|other|everything else)( [a-z]+){0,4} \(?",
        r"(unchanged|omitted|as is|as before|(remains?|stays?|is|are) the same)",
        r"|(rest|remainder) of (the |your )?(file|code|class|function|implementation)( goes)?( here)?",
        r"|(existing|unchanged) code( goes)?( here)?",
        r"|([a-z]+ ){0,4}(omitted|truncated) for brevity",
        r")$"
    ))
});

#[expect(clippy::unwrap_used, reason = "the patterns are constants")]
fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).unwrap()
}

/// One file's text before and after a change.
pub struct Rewrite<'a> {
    pub path: &'a str,
    /// Empty for a new file.
    pub old: &'a str,
    pub new: &'a str,
    /// The caller gave all of the new text. Otherwise it was edited, which keeps line endings.
    pub is_whole: bool,
}

/// The lines that a change adds and removes, apart from those that it only moves or indents.
struct Difference<'a> {
    /// Each with its number.
    added: Vec<(usize, &'a str)>,
    lost: usize,
}

impl Rewrite<'_> {
    pub fn warnings(&self) -> Vec<String> {
        let difference = self.difference();
        let warnings = [
            self.placeholder(&difference),
            self.line_numbers(&difference),
            self.line_endings(),
        ];
        warnings.into_iter().flatten().collect()
    }

    fn difference(&self) -> Difference<'_> {
        let start = line_start(self.new, common_prefix(self.old, self.new));
        let suffix = common_suffix(&self.old[start..], &self.new[start..]);
        let unchanged = self.new.len() - next_line(self.new, self.new.len() - suffix);
        let old_lines = self.old[start..self.old.len() - unchanged].lines();
        let new_lines = self.new[start..self.new.len() - unchanged].lines();
        let old_lines = old_lines.take(MAX_COMPARED_LINES).map(str::trim);
        let new_lines = new_lines.take(MAX_COMPARED_LINES);

        let in_old: HashSet<&str> = old_lines.clone().collect();
        let in_new: HashSet<&str> = new_lines.clone().map(str::trim).collect();
        let is_missing =
            |line: &str, lines: &HashSet<&str>| !line.is_empty() && !lines.contains(line);
        let numbered = (line_number_at(self.new, start)..).zip(new_lines);
        Difference {
            added: numbered
                .filter(|(_, line)| is_missing(line.trim(), &in_old))
                .collect(),
            lost: old_lines.filter(|line| is_missing(line, &in_new)).count(),
        }
    }

    fn placeholder(&self, difference: &Difference) -> Option<String> {
        let Difference { added, lost } = difference;
        // A comment that replaces one line is far more often a reworded comment.
        if *lost < 2 {
            return None;
        }
        let has_shrunk = *lost >= MIN_LINES_FOR_ELLIPSIS.max(2 * added.len());
        let (number, line) = added
            .iter()
            .find(|(_, line)| is_placeholder(line.trim(), has_shrunk))?;
        Some(format!(
            "Line {number} of {} looks like a placeholder: {}. It was written as it is, and the file went from {} \
             to {}. If it stands for old text, put that text back.",
            self.path,
            quote(line.trim()),
            counted(count_lines(self.old), "line"),
            count_lines(self.new)
        ))
    }

    fn line_numbers(&self, difference: &Difference) -> Option<String> {
        let run = longest_numbered_run(&difference.added);
        let &(first, first_line) = run.first()?;
        let has_own_number = listed(first_line).is_some_and(|(number, _)| number == first);
        let is_convincing = run.len() > 1 || (has_own_number && !self.old.is_empty());
        let is_most_of_change = 2 * run.len() > difference.added.len();
        if !is_convincing || !is_most_of_change || self.is_table(run) {
            return None;
        }
        Some(format!(
            "From line {first}, {} seems to have the line numbers of a read, as in {}. They were written into the \
             file. If they are not meant, remove them.",
            self.path,
            quote(first_line)
        ))
    }

    /// Whether the numbers in `run` are a first column.
    fn is_table(&self, run: &[(usize, &str)]) -> bool {
        let mut rests = run.iter().filter_map(|(_, line)| Some(listed(line)?.1));
        let old_lines = || self.old.lines().take(MAX_COMPARED_LINES);
        // A table that is read with numbers and written back has its old lines after them.
        let in_old: HashSet<&str> = old_lines().collect();
        let repeated = rests.clone().filter(|rest| in_old.contains(rest)).count();
        if 2 * repeated > run.len() {
            return false;
        }
        let extension = self.path.rsplit('.').next().unwrap_or_default();
        TABLE_EXTENSIONS.contains(&extension.to_ascii_lowercase().as_str())
            || old_lines().any(|line| line.contains('\t') && listed(line).is_some())
            || rests.all(|rest| rest.is_empty() || rest.trim_start().contains('\t'))
    }

    fn line_endings(&self) -> Option<String> {
        let was_crlf = self.is_whole && is_mostly_crlf(self.old) == Some(true);
        (was_crlf && is_mostly_crlf(self.new) == Some(false)).then(|| {
            format!(
                "{} had CRLF line endings and now has LF. If that is not meant, write it again with CRLF.",
                self.path
            )
        })
    }
}

/// An ellipsis with no telling words beside it counts only if the text `has_shrunk`.
fn is_placeholder(line: &str, has_shrunk: bool) -> bool {
    // The examples in doc comments leave things out on purpose.
    let is_doc_comment = line.starts_with("///") || line.starts_with("//!");
    if line.len() > MAX_PLACEHOLDER_BYTES || is_doc_comment || !REMARK.is_match(line) {
        return false;
    }
    let line = line.to_lowercase().replace('…', "...");
    let remark = line.trim_matches(|c: char| c != '.' && !c.is_alphanumeric());
    let words = remark.trim_matches(|c: char| !c.is_alphanumeric());
    if PHRASE.is_match(words) {
        return true;
    }
    if !remark.starts_with("...") && !remark.ends_with("...") {
        return false;
    }
    if words.is_empty() {
        // Three dots alone are code in Python and YAML.
        return has_shrunk && line != "...";
    }
    words.split_whitespace().count() <= MAX_PLACEHOLDER_WORDS && HINT.is_match(words)
}

/// A line as `read_file` or `cat -n` lists it.
fn listed(line: &str) -> Option<(usize, &str)> {
    split_line_number(line, &['\t', '→'])
}

/// The most of `lines` in a row that start with numbers which count up by one.
fn longest_numbered_run<'l, 'a>(lines: &'l [(usize, &'a str)]) -> &'l [(usize, &'a str)] {
    let number = |line: &(usize, &str)| listed(line.1).map(|(number, _)| number);
    let counts_up = |a: &(usize, &str), b: &(usize, &str)| match (number(a), number(b)) {
        (Some(a), Some(b)) => b.checked_sub(a) == Some(1),
        _ => false,
    };
    let runs = lines.chunk_by(counts_up);
    let numbered = runs.filter(|run| number(&run[0]).is_some());
    numbered.max_by_key(|run| run.len()).unwrap_or_default()
}

/// `None` for text with no line break.
pub fn is_mostly_crlf(text: &str) -> Option<bool> {
    let breaks = memchr_iter(b'\n', text.as_bytes()).count();
    let crlf = memmem::find_iter(text.as_bytes(), b"\r\n").count();
    (breaks > 0).then_some(2 * crlf > breaks)
}
