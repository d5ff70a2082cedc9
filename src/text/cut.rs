//! Counting lines, and shortening text for display without splitting a character.

use std::borrow::Cow;

use memchr::{memchr_iter, memrchr};

/// `1\n2\n` and `1\n2` both have two lines.
pub fn count_lines(text: &str) -> usize {
    line_number_at(text, text.len()) - usize::from(text.is_empty() || text.ends_with('\n'))
}

/// The line, counted from 1, that holds the byte at `offset`.
pub fn line_number_at(text: &str, offset: usize) -> usize {
    memchr_iter(b'\n', &text.as_bytes()[..offset]).count() + 1
}

/// Where the line that holds the byte at `offset` begins.
pub fn line_start(text: &str, offset: usize) -> usize {
    memrchr(b'\n', &text.as_bytes()[..offset]).map_or(0, |newline| newline + 1)
}

/// At most `most` characters of `line`, around the byte at `focus`, with `…` for each part left out.
pub fn clip_around(line: &str, focus: usize, most: usize) -> Cow<'_, str> {
    if line.len() <= most || line.chars().nth(most).is_none() {
        return Cow::Borrowed(line);
    }
    let back = |from: usize, chars: usize| {
        line[..from]
            .char_indices()
            .rev()
            .take(chars)
            .last()
            .map_or(from, |c| c.0)
    };
    let start = back(line.floor_char_boundary(focus), most / 3).min(back(line.len(), most - 1));
    let lead = if start > 0 { "…" } else { "" };
    let room = most - usize::from(start > 0);
    let rest = &line[start..];
    Cow::Owned(match rest.chars().nth(room) {
        None => format!("{lead}{rest}"),
        Some(_) => format!(
            "{lead}{}…",
            rest.chars()
                .take(room.saturating_sub(1))
                .collect::<String>()
        ),
    })
}

/// A caller's own text, quoted for an error message and short enough for one.
pub fn quote(text: &str) -> String {
    serde_json::Value::from(clip_around(text, 0, 120)).to_string()
}

/// `1 file`, `2 files`, `3 matches`.
pub fn counted(count: usize, noun: &str) -> String {
    let plural = if noun.ends_with("ch") || noun.ends_with("ss") {
        "es"
    } else {
        "s"
    };
    format!("{count} {noun}{}", if count == 1 { "" } else { plural })
}

pub fn human_size(bytes: u64) -> String {
    let (unit, size) = match bytes {
        ..1024 => return counted(bytes as usize, "byte"),
        1024..0x10_0000 => ("KB", 1024.0),
        0x10_0000..0x4000_0000 => ("MB", 1024.0 * 1024.0),
        _ => ("GB", 1024.0 * 1024.0 * 1024.0),
    };
    format!("{} {unit}", (bytes as f64 / size * 10.0).round() / 10.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clipped_line_keeps_its_focus_and_its_budget() {
        let line = format!("{}X{}", "é".repeat(40), "語".repeat(40));
        assert_eq!(clip_around(&line, 80, 9), "…éééX語語語…");
        assert_eq!(clip_around(&line, 0, 4), "ééé…");
        assert_eq!(clip_around(&line, line.len() - 3, 4), "…語語語");
        assert_eq!(clip_around("éé", 0, 2), "éé");
    }
}
