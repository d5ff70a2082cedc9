//! What to add to each program's arguments, and where.

use super::Word;
use crate::files::walk::HEAVY_FOLDERS;

/// Text to insert into the command line, by offset.
pub type Insertions = Vec<(usize, String)>;

pub fn exclusions(words: &[Word], is_piped_into: bool) -> Insertions {
    let [program, arguments @ ..] = words else {
        return Vec::new();
    };
    match program.text.as_str() {
        "grep" | "egrep" | "fgrep" if is_recursive(arguments) => {
            vec![(program.end, each(|name| format!(" --exclude-dir={name}")))]
        }
        // The slash spares a file of the same name.
        "rg" if !is_piped_into => vec![(program.end, each(|name| format!(" '--glob=!{name}/'")))],
        "find" => find(words).unwrap_or_default(),
        _ => Vec::new(),
    }
}

fn each(option: impl Fn(&str) -> String) -> String {
    HEAVY_FOLDERS.iter().map(|name| option(name)).collect()
}

fn is_recursive(arguments: &[Word]) -> bool {
    let mut words = arguments.iter().map(|word| word.text.as_str());
    while let Some(word) = words.next().filter(|&word| word != "--") {
        match word.strip_prefix('-') {
            Some("-recursive" | "-dereference-recursive" | "-directories=recurse") => return true,
            Some("-regexp" | "-file" | "-include" | "-exclude") => drop(words.next()),
            Some(letters) if !letters.starts_with('-') => {
                // The first letter that takes a value takes the rest of the word, or else the next word.
                let (flags, valued) = letters.split_at(
                    letters
                        .find(['e', 'f', 'm', 'd', 'D', 'A', 'B', 'C'])
                        .unwrap_or(letters.len()),
                );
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
fn find(words: &[Word]) -> Option<Insertions> {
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
    let text = |at: usize| words.get(at).map(|word| word.text.as_str());
    if words
        .iter()
        .any(|word| UNSAFE.contains(&word.text.as_str()))
    {
        return None;
    }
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
            _ => break,
        };
    }
    let mut prunes = each(|name| format!(" -not \\( -path '*/{name}' -type d -prune \\)"));
    // Above -mindepth nothing is tested, so a heavy folder there is entered and must be pruned from inside.
    if words
        .windows(2)
        .any(|pair| pair[0].text == "-mindepth" && !matches!(pair[1].text.as_str(), "0" | "1"))
    {
        prunes += &each(|name| format!(" -not \\( -path '*/{name}/*' -prune \\)"));
    }
    let (start, end) = (words.get(at - 1)?.end, words.last()?.end);
    Some(if at == words.len() {
        vec![(start, prunes)]
    } else {
        vec![(start, prunes + " \\("), (end, " \\)".into())]
    })
}
