//! Expands `{a,b}`, nested or not, and ranges such as `{1..3}`. Braces that hold neither are plain text.

use crate::error::{Code, Result};

const MAX_FORMS: usize = 1024;

/// A pair of braces that stands for several choices.
struct Group {
    open: usize,
    close: usize,
    choices: Vec<String>,
}

pub fn expand(pattern: &str) -> Result<Vec<String>> {
    let mut todo = vec![pattern.to_owned()];
    let mut forms = Vec::new();
    while let Some(form) = todo.pop() {
        match first_group(&form) {
            None => forms.push(form),
            Some(group) => {
                let before = &form[..group.open];
                let after = &form[group.close + 1..];
                for choice in group.choices.iter().rev() {
                    todo.push([before, choice, after].concat());
                }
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

/// The outermost group that starts first.
fn first_group(pattern: &str) -> Option<Group> {
    // For each brace that is still open, its offset and then those of its commas.
    let mut unclosed: Vec<Vec<usize>> = Vec::new();
    let mut first: Option<Group> = None;
    let mut bytes = pattern.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => {
                bytes.next();
            }
            b'{' => unclosed.push(vec![at]),
            b',' => {
                if let Some(delimiters) = unclosed.last_mut() {
                    delimiters.push(at);
                }
            }
            b'}' => {
                let Some(mut delimiters) = unclosed.pop() else {
                    continue;
                };
                delimiters.push(at);
                let open = delimiters[0];
                if first.as_ref().is_none_or(|first| open < first.open)
                    && let Some(choices) = choices_between(pattern, &delimiters)
                {
                    first = Some(Group {
                        open,
                        close: at,
                        choices,
                    });
                }
            }
            _ => {}
        }
    }
    first
}

/// `delimiters` are the offsets of a pair of braces and of the commas between them. `None` if that is plain text.
fn choices_between(pattern: &str, delimiters: &[usize]) -> Option<Vec<String>> {
    let parts: Vec<String> = delimiters
        .windows(2)
        .map(|pair| pattern[pair[0] + 1..pair[1]].to_owned())
        .collect();
    match &parts[..] {
        [only] => range(only),
        _ => Some(parts),
    }
}

fn range(text: &str) -> Option<Vec<String>> {
    let (from, to) = text.split_once("..")?;
    if let Ok(a) = from.parse::<u32>()
        && let Ok(b) = to.parse::<u32>()
    {
        let width = if from.starts_with('0') { from.len() } else { 0 };
        let numbers = (a.min(b)..=a.max(b)).take(MAX_FORMS + 1);
        return Some(numbers.map(|number| format!("{number:0width$}")).collect());
    }
    let letter = |text: &str| text.parse::<char>().ok().filter(char::is_ascii_alphabetic);
    let a = letter(from)?;
    let b = letter(to)?;
    let letters = (a.min(b)..=a.max(b)).filter(char::is_ascii_alphabetic);
    Some(letters.map(String::from).collect())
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
