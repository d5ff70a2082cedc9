//! Reads a permission mode as `chmod` does, without setuid and setgid.

use crate::error::{Code, Result};
use crate::text::quote;

/// The mode that `spec` gives a file whose mode is `current`.
pub fn apply(spec: &str, current: u32) -> Result<u32> {
    let octal = octal(spec);
    let sets_id = match octal {
        Some(mode) => mode & 0o6000 != 0,
        None => spec.contains('s') && spec.contains(['+', '=']),
    };
    if sets_id {
        return Err(Code::InvalidArgument
            .error("Setuid and setgid cannot be set. Use a mode such as \"755\"."));
    }
    if let Some(mode) = octal {
        return Ok(mode);
    }
    spec.split(',').try_fold(current, symbolic).ok_or_else(|| {
        Code::InvalidArgument.error(format!(
            "{} is not a mode. Use octal such as \"755\", or \"+x\", \"u+w\", \"go-r\".",
            quote(spec)
        ))
    })
}

fn octal(spec: &str) -> Option<u32> {
    let digits = spec.strip_prefix("0o").unwrap_or(spec);
    // `from_str_radix` would take a leading plus sign.
    if !(3..=5).contains(&digits.len()) || spec.contains('+') {
        return None;
    }
    let mode = u32::from_str_radix(digits, 8).ok()?;
    (mode <= 0o7777).then_some(mode)
}

/// All the bits that `table` gives for `letters`, or `None` if it lacks one of them.
fn bits_of(letters: &str, table: &[(char, u32)]) -> Option<u32> {
    let mut all = 0;
    for letter in letters.chars() {
        let (_, bits) = table.iter().find(|(known, _)| *known == letter)?;
        all |= bits;
    }
    Some(all)
}

/// Applies one clause, such as `go-r`, to `mode`.
fn symbolic(mode: u32, clause: &str) -> Option<u32> {
    let (who, rest) = clause.split_at(clause.find(['+', '-', '='])?);
    let (operator, what) = rest.split_at(1);
    let who = bits_of(
        who,
        &[('u', 0o700), ('g', 0o070), ('o', 0o007), ('a', 0o777)],
    )?;
    let what = bits_of(what, &[('r', 0o444), ('w', 0o222), ('x', 0o111)])?;
    if what == 0 && operator != "=" {
        return None;
    }
    let affected = if who == 0 { 0o777 } else { who };
    // With nobody named, only the owner gains the right to write, as under the usual umask.
    let granted = if who == 0 { what & 0o755 } else { what & who };
    Some(match operator {
        "+" => mode | granted,
        "-" => mode & !(what & affected),
        _ => mode & !affected | granted,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn octal_and_symbolic_modes() {
        for (spec, mode) in [
            ("755", 0o755),
            ("0600", 0o600),
            ("+x", 0o755),
            ("-w", 0o444),
            ("go-r,u+x", 0o700),
            ("o=", 0o640),
        ] {
            assert_eq!(apply(spec, 0o644).unwrap(), mode, "{spec}");
        }
        for spec in [
            "4755", "2755", "u+s", "7", "999", "+755", "rwx", "+", "", "u+x,",
        ] {
            assert_eq!(
                apply(spec, 0o644).unwrap_err().code,
                Code::InvalidArgument,
                "{spec}"
            );
        }
    }
}
