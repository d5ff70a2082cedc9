//! Expands `{a,b}`, nested or not, and ranges such as `{1..3}`. Braces that hold neither are plain text.

use crate::error::{Code, Result};

const MAX_FORMS: usize = 1024;

pub fn expand(pattern: &str) -> Result<Vec<String>> {
    let (mut todo, mut forms) = (vec![pattern.to_owned()], Vec::new());
    while let Some(form) = todo.pop() {
        match first_group(&form) {
            None => forms.push(form),
            Some((open, close, choices)) => {
                todo.extend(
                    choices
                        .iter()
                        .rev()
                        .map(|choice| [&form[..open], choice, &form[close + 1..]].concat()),
                );
            }
        }
        if todo.len() + forms.len() > MAX_FORMS {
            return Err(Code::InvalidArgument.error(format!(
                "The braces make more than {MAX_FORMS} patterns. Use * instead."
            )));
        }
    }
    Ok(forms)
}

/// The outermost group that starts first: where it opens and closes, and its choices.
fn first_group(pattern: &str) -> Option<(usize, usize, Vec<String>)> {
    let mut open: Vec<Vec<usize>> = Vec::new();
    let mut best: Option<(usize, usize, Vec<String>)> = None;
    let mut bytes = pattern.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'{' => open.push(vec![at]),
            b',' => open.last_mut().into_iter().for_each(|marks| marks.push(at)),
            b'}' => {
                let Some(mut marks) = open
                    .pop()
                    .filter(|marks| best.as_ref().is_none_or(|best| marks[0] < best.0))
                else {
                    continue;
                };
                marks.push(at);
                let parts: Vec<String> = marks
                    .windows(2)
                    .map(|pair| pattern[pair[0] + 1..pair[1]].to_owned())
                    .collect();
                let choices = if let [only] = &parts[..] {
                    range(only)
                } else {
                    Some(parts)
                };
                best = choices.map(|choices| (marks[0], at, choices)).or(best);
            }
            _ => {}
        }
    }
    best
}

fn range(text: &str) -> Option<Vec<String>> {
    let (from, to) = text.split_once("..")?;
    if let (Ok(a), Ok(b)) = (from.parse::<u32>(), to.parse::<u32>()) {
        let width = if from.starts_with('0') { from.len() } else { 0 };
        return Some(
            (a.min(b)..=a.max(b))
                .take(MAX_FORMS + 1)
                .map(|number| format!("{number:0width$}"))
                .collect(),
        );
    }
    let letter = |text: &str| text.parse::<char>().ok().filter(char::is_ascii_alphabetic);
    let (a, b) = (letter(from)?, letter(to)?);
    Some(
        (a.min(b)..=a.max(b))
            .filter(char::is_ascii_alphabetic)
            .map(String::from)
            .collect(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expands_lists_and_ranges_and_nothing_else() {
        assert_eq!(
            expand("{a,b{c,}}/{1..2}").unwrap(),
            ["a/1", "a/2", "bc/1", "bc/2", "b/1", "b/2"]
        );
        assert_eq!(
            expand("{{name}}/\\{a,b}/{c").unwrap(),
            ["{{name}}/\\{a,b}/{c"]
        );
        assert!(expand(&"{a,b}".repeat(30)).is_err());
    }
}
