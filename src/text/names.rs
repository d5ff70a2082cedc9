//! Names that are nearly the same: for accepting other spellings, and for "did you mean".

use unicode_normalization::UnicodeNormalization;

/// One form for `ignore_case`, `ignoreCase` and `ignore-case`.
pub fn fold_name(name: &str) -> String {
    name.chars()
        .filter(|c| !matches!(c, '_' | '-'))
        .map(|c| c.to_ascii_lowercase())
        .collect()
}

/// One form for file names that look the same. macOS decomposes accents, and puts U+202F in a screenshot's name.
pub fn fold_spelling(name: &str) -> String {
    name.nfc()
        .map(|c| {
            if matches!(c, '\u{202F}' | '\u{A0}') {
                ' '
            } else {
                c
            }
        })
        .collect()
}

/// The candidate that `name` is most likely a typo for.
pub fn closest<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    if name.len() > 255 {
        return None;
    }
    let name = fold_name(&fold_spelling(name));
    let mut best = None;
    let mut best_distance = usize::MAX;
    for candidate in candidates {
        let folded = fold_name(&fold_spelling(candidate));
        let distance = strsim::osa_distance(&name, &folded);
        if distance < best_distance && is_close(&name, &folded, distance) {
            best = Some(candidate);
            best_distance = distance;
        }
    }
    best
}

/// Both names are folded, and `distance` is the edit distance between them.
fn is_close(name: &str, candidate: &str, distance: usize) -> bool {
    let max_distance = (stem(name).chars().count() / 3).clamp(usize::from(name.len() > 3), 3);
    let has_same_stem = !stem(name).is_empty() && stem(name) == stem(candidate);
    let one_extends_other = name.len().min(candidate.len()) >= 4
        && (candidate.starts_with(name) || name.starts_with(candidate));
    distance <= max_distance || has_same_stem || one_extends_other
}

fn stem(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// A sentence to append to an error, with its leading space, or nothing.
pub fn did_you_mean<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> String {
    closest(name, candidates)
        .map(|found| format!(" Did you mean {found}?"))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_only_what_is_close() {
        let names = ["read_file", "write_file", "index.ts", "README.md"];
        let suggest = |name| closest(name, names.into_iter());
        assert_eq!(suggest("raed_file"), Some("read_file"));
        assert_eq!(suggest("Write"), Some("write_file"));
        assert_eq!(suggest("index.jsx"), Some("index.ts"));
        assert_eq!(suggest("readme.md"), Some("README.md"));
        assert_eq!(suggest("launch_rocket"), None);
    }
}
