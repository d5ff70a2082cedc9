//! The names that grep's `type` takes: ripgrep's, and any extension that one of those covers.

use ignore::types::TypesBuilder;

use crate::error::{Code, Result};
use crate::text::{did_you_mean, quote};

/// What a model calls a language, where ripgrep calls it something else.
const SYNONYMS: &[(&str, &str)] = &[
    ("bash", "sh"),
    ("c#", "csharp"),
    ("c++", "cpp"),
    ("golang", "go"),
    ("javascript", "js"),
    ("shell", "sh"),
    ("text", "txt"),
];

/// The globs for the names of the files of a type.
pub fn globs_of_type(given: &str) -> Result<Vec<String>> {
    let lowered = given.trim_start_matches(['*', '.']).to_lowercase();
    let name = match SYNONYMS.iter().find(|(synonym, _)| *synonym == lowered) {
        Some((_, name)) => name,
        None => lowered.as_str(),
    };
    let types = TypesBuilder::new().add_defaults().definitions();
    if let Some(known) = types.iter().find(|known| known.name() == name) {
        return Ok(known.globs().to_vec());
    }
    let by_extension = format!("*.{name}");
    if types
        .iter()
        .any(|known| known.globs().contains(&by_extension))
    {
        return Ok(vec![by_extension]);
    }
    let hint = did_you_mean(name, types.iter().map(|known| known.name()));
    Err(Code::InvalidArgument.error(format!(
        "Unknown type {}.{hint} Give one such as ts, py or rust, or use glob instead.",
        quote(given)
    )))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::glob::Glob;

    #[test]
    fn every_type_and_synonym_compiles() {
        let types = TypesBuilder::new().add_defaults().definitions();
        let names = types.iter().map(|known| known.name());
        for name in names.chain(SYNONYMS.iter().map(|(synonym, _)| *synonym)) {
            assert!(
                Glob::any_of(&globs_of_type(name).unwrap()).is_ok(),
                "{name}"
            );
        }
    }
}
