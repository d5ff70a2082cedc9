//! Words the error of a write, an edit or a patch so that it fits the budget along with the advice that follows it.
//!
//! If something else has changed a file, the error shows that change. A change that is shown whole renews the read, so
//! it must be certain that nothing cuts the message afterwards.

use super::advice::{MAX_ADVICE_CHARS, after_shown_change};
use super::changed::shown_lines;
use super::{Budget, Call};
use crate::edit::mistakes::is_mostly_crlf;
use crate::edit::{is_cut, unified_diff};
use crate::error::{Cause, Error, Result, UnlessRefused};
use crate::files::{Intent, OutsideChange, Place};
use crate::syntax::is_notebook;
use crate::text::{Charset, Hint, count_lines, decode};

/// With more diff than this, a new read is no dearer.
const MAX_CHANGES_BYTES: usize = 64 * 1024;
/// A diff this short costs less than another call, however small the file is.
const CHEAP_DIFF_BYTES: usize = 1024;
/// About what a read adds to a line by numbering it.
const LINE_NUMBER_BYTES: usize = 4;
/// The runaway guard may add its warning to any error.
const RUNAWAY_CHARS: usize = 170;
const EXCERPT_IS_CUT: &str = "[No room for all of these lines. Read them in the file.]";

pub fn word(call: &Call, encoding: Option<Charset>, mut error: Error) -> Error {
    let room = call.budget.less(MAX_ADVICE_CHARS);
    error.message = shorten(&error.message, room);
    let Cause::Unseen(paths) = error.cause.clone() else {
        return error;
    };
    show_changes(call, encoding, error, paths).unwrap_or_else(|failure| failure)
}

/// Drops the file's lines from a message first, since the advice comes after them.
fn shorten(message: &str, room: Budget) -> String {
    if room.fits(message) {
        return message.to_owned();
    }
    let is_file_line = |line: &&str| {
        line.split_once('\t')
            .is_some_and(|(number, _)| number.parse::<usize>().is_ok())
    };
    let lines: Vec<&str> = message.split('\n').collect();
    let Some(start) = lines.iter().position(is_file_line) else {
        return without_middle(message, room);
    };
    let count = lines[start..]
        .iter()
        .copied()
        .take_while(is_file_line)
        .count();
    let (above, rest) = lines.split_at(start);
    let (excerpt, below) = rest.split_at(count);
    let keeping = |kept: usize| {
        let parts = [above, &excerpt[..kept], &[EXCERPT_IS_CUT], below];
        parts.concat().join("\n")
    };
    let kept = room.largest(0, count - 1, keeping);
    without_middle(&keeping(kept), room)
}

/// Keeps the start of a message, which says what is wrong, and its last sentence.
fn without_middle(message: &str, room: Budget) -> String {
    if room.fits(message) {
        return message.to_owned();
    }
    let last_sentence = message.rfind(". ").map(|end| &message[end + 1..]);
    let tail = last_sentence.filter(|tail| tail.len() < room.chars / 2);
    let tail = tail.unwrap_or_default();
    let mut head = message[..message.len() - tail.len()].to_owned();
    room.less(tail.len()).clip(&mut head);
    head + tail
}

/// How a file has changed since it was read.
struct Shown {
    place: Place,
    /// `None` if another call has shown it, and so has renewed the read.
    change: Option<OutsideChange>,
    /// A diff, or a sentence.
    text: String,
}

fn show_changes(
    call: &Call,
    encoding: Option<Charset>,
    mut error: Error,
    paths: Vec<String>,
) -> Result<Error> {
    let mut unseen = paths.clone();
    let mut changes = String::new();
    let mut shown_whole = Vec::new();
    let mut too_long = None;
    for path in &paths {
        call.cancel().check()?;
        let Some(shown) = change_of(call, encoding, path)? else {
            continue;
        };
        let others: Vec<String> = unseen
            .iter()
            .filter(|&other| other != path)
            .cloned()
            .collect();
        let advice = after_shown_change(&others);
        let message = format!("{}\n{changes}{}{advice}", error.message, shown.text);
        let fits = call.budget.less(RUNAWAY_CHARS).fits(&message)
            && changes.len() + shown.text.len() <= MAX_CHANGES_BYTES;
        if fits {
            changes.push_str(&shown.text);
            shown_whole.push(shown);
            unseen = others;
        } else {
            too_long.get_or_insert(shown.text);
        }
    }
    // A failure above takes the place of the whole message, so no read is renewed until here.
    let guard = &call.context().guard;
    for shown in shown_whole {
        if let Some(change) = &shown.change {
            guard.saw_change(&shown.place, change, call.request.context.turn);
        }
    }
    if let Some(changes) = changes.strip_suffix('\n') {
        error.message = format!("{}\n{changes}", error.message);
        return Ok(error.because(Cause::ChangeShown { unseen }));
    }
    if let Some(diff) = too_long {
        error.message = above_start_of(&error.message, &diff, call.budget);
    }
    Ok(error)
}

/// `None` if the change is not known, may not be shown, or costs more than a new read.
fn change_of(call: &Call, encoding: Option<Charset>, path: &str) -> Result<Option<Shown>> {
    let context = call.context();
    // Only what a read would show now may be shown, and it does not show a notebook's JSON.
    if context.has_code_tools && is_notebook(path) {
        return Ok(None);
    }
    let Some(place) = context.root.resolve(path, Intent::Read).unless_refused()? else {
        return Ok(None);
    };
    let Some(change) = context.guard.outside_change(&place)? else {
        return shown_earlier(call, path, place);
    };
    let hint = Hint::given(encoding);
    let (Some(known), Some(current)) = (decode(&change.known, hint), decode(&change.current, hint))
    else {
        return Ok(None);
    };
    let mut read_bytes = current.text.len();
    if context.numbers_lines {
        read_bytes += LINE_NUMBER_BYTES * count_lines(&current.text);
    }
    let max_bytes = read_bytes.max(CHEAP_DIFF_BYTES);
    let mut text = describe(path, &known.text, &current.text, max_bytes);
    if is_cut(&text) {
        return Ok(None);
    }
    if !change.was_read_whole {
        text.push_str(&format!(
            "Only part of {path} has been read: enough to edit it, but not to replace it.\n"
        ));
    }
    Ok(Some(Shown {
        place,
        change: Some(change),
        text,
    }))
}

/// `None` unless another call of this turn has shown the change.
fn shown_earlier(call: &Call, path: &str, place: Place) -> Result<Option<Shown>> {
    let guard = &call.context().guard;
    if !guard.has_shown(&place, call.request.context.turn)? {
        return Ok(None);
    }
    Ok(Some(Shown {
        place,
        change: None,
        text: format!("An earlier result shows how {path} changed.\n"),
    }))
}

/// A diff would show a change of line endings as every line replaced by itself, so that is said in words.
fn describe(path: &str, known: &str, current: &str, max_bytes: usize) -> String {
    if known == current {
        return format!("Only the encoding of {path} changed.\n");
    }
    let plain_known = known.replace("\r\n", "\n");
    let plain_current = current.replace("\r\n", "\n");
    let was_crlf = is_mostly_crlf(known) == Some(true);
    let is_crlf = is_mostly_crlf(current) == Some(true);
    let mut text = String::new();
    if was_crlf != is_crlf {
        let ending = if is_crlf { "CRLF" } else { "LF" };
        text = format!("The line endings of {path} changed to {ending}.\n");
    } else if plain_known == plain_current {
        text = format!("Some line endings of {path} changed.\n");
    }
    if plain_known != plain_current {
        let (old, new) = (Some(plain_known.as_str()), Some(plain_current.as_str()));
        text.push_str(&unified_diff(path, old, new, max_bytes));
    }
    text
}

/// The file has to be read again anyway, so only the start of the diff is worth its cost.
fn above_start_of(message: &str, diff: &str, budget: Budget) -> String {
    let room = budget.less(MAX_ADVICE_CHARS);
    let lines = shown_lines(diff);
    let showing = |count: usize| {
        let shown = lines[..count].concat();
        format!("{message}\n{shown}[The diff is cut here.]")
    };
    match room.largest(0, lines.len().saturating_sub(1), showing) {
        0 => message.to_owned(),
        count => showing(count),
    }
}
