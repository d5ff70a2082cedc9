//! Knows the options that keep `grep`, `rg` and `find` out of a folder, and where in each one's arguments they go.

use super::Word;

/// Text to insert into the command line.
pub struct Insertion {
    pub at: usize,
    pub text: String,
}

impl Insertion {
    fn after(word: &Word, text: String) -> Self {
        Self { at: word.end, text }
    }
}

pub fn exclusions(words: &[Word], is_piped_into: bool, heavy: &[&str]) -> Vec<Insertion> {
    let [program, arguments @ ..] = words else {
        return Vec::new();
    };
    match program.text.as_str() {
        "grep" | "egrep" | "fgrep" if is_recursive(arguments) => {
            let options = for_each(heavy, |name| format!(" --exclude-dir={}", quoted(name)));
            vec![Insertion::after(program, options)]
        }
        "rg" if !is_piped_into => {
            // The slash spares a file of the same name.
            let options = for_each(heavy, |name| format!(" '--glob=!{name}/'"));
            vec![Insertion::after(program, options)]
        }
        "find" => find(words, heavy).unwrap_or_default(),
        _ => Vec::new(),
    }
}

/// `option` is given each name as it must be written between single quotes.
fn for_each(heavy: &[&str], option: impl Fn(&str) -> String) -> String {
    let escaped = heavy.iter().map(|name| name.replace('\'', r"'\''"));
    escaped.map(|name| option(&name)).collect()
}

/// Puts single quotes around a name, unless the shell would take it as it is.
fn quoted(name: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    if name.chars().all(is_plain) {
        return name.to_owned();
    }
    format!("'{name}'")
}

fn is_recursive(arguments: &[Word]) -> bool {
    let mut words = arguments.iter().map(|word| word.text.as_str());
    while let Some(word) = words.next() {
        if word == "--" {
            break;
        }
        match word.strip_prefix('-') {
            Some("-recursive" | "-dereference-recursive" | "-directories=recurse") => return true,
            Some("-regexp" | "-file" | "-include" | "-exclude") => {
                words.next();
            }
            Some(letters) if !letters.starts_with('-') => {
                // The first letter that takes a value takes the rest of the word, or else the next word.
                let first_valued = letters.find(['e', 'f', 'm', 'd', 'D', 'A', 'B', 'C']);
                let (flags, valued) = letters.split_at(first_valued.unwrap_or(letters.len()));
                let value = if valued.len() == 1 {
                    words.next()
                } else {
                    valued.get(1..)
                };
                if flags.contains(['r', 'R'])
                    || (valued.starts_with('d') && value == Some("recurse"))
                {
                    return true;
                }
            }
            _ => {}
        }
    }
    false
}

/// `find PATHS OPTIONS EXPRESSION` becomes `find PATHS OPTIONS PRUNES \( EXPRESSION \)`. Without the parentheses, an
/// `-o` in the expression would escape the pruning.
fn find(words: &[Word], heavy: &[&str]) -> Option<Vec<Insertion>> {
    // Pruning does nothing when a folder is visited after its content.
    const UNSAFE: &[&str] = &[
        "-delete",
        "-depth",
        "-d",
        "-files0-from",
        "-f",
        "-D",
        "--",
        "-help",
        "--help",
        "-version",
        "--version",
    ];
    if words
        .iter()
        .any(|word| UNSAFE.contains(&word.text.as_str()))
    {
        return None;
    }
    let mut prunes = for_each(heavy, |name| {
        format!(" -not \\( -path '*/{name}' -type d -prune \\)")
    });
    // Above -mindepth nothing is tested, so a heavy folder there is entered and must be pruned from inside.
    let skips_levels =
        |pair: &[Word]| pair[0].text == "-mindepth" && !matches!(pair[1].text.as_str(), "0" | "1");
    if words.windows(2).any(skips_levels) {
        prunes += &for_each(heavy, |name| {
            format!(" -not \\( -path '*/{name}/*' -prune \\)")
        });
    }
    let start = expression_start(words);
    let before_expression = words.get(start - 1)?;
    if start == words.len() {
        return Some(vec![Insertion::after(before_expression, prunes)]);
    }
    Some(vec![
        Insertion::after(before_expression, prunes + " \\("),
        Insertion::after(words.last()?, " \\)".into()),
    ])
}

/// The index of the first word of `find`'s expression, which follows its flags, its paths and its global options.
fn expression_start(words: &[Word]) -> usize {
    let text = |at: usize| words.get(at).map(|word| word.text.as_str());
    let mut at = 1;
    while matches!(
        text(at),
        Some("-H" | "-L" | "-P" | "-E" | "-X" | "-s" | "-x" | "-O1" | "-O2" | "-O3")
    ) {
        at += 1;
    }
    while text(at).is_some_and(|word| !word.starts_with('-') && !matches!(word, "(" | "!")) {
        at += 1;
    }
    loop {
        at += match text(at) {
            Some("-maxdepth" | "-mindepth" | "-regextype") => 2,
            Some(
                "-xdev" | "-mount" | "-follow" | "-noleaf" | "-daystart" | "-ignore_readdir_race",
            ) => 1,
            _ => return at,
        };
    }
}
