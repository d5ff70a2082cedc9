//! Seeded properties of the edit core. `TOOLCRIB_ROUNDS` and `TOOLCRIB_SEED` turn them into a long fuzzing run.

use fastrand::Rng;

use super::{Edit, Source, patch, replace, unified_diff};
use crate::cancel::Cancel;
use crate::error::Code;
use crate::text::{Charset, Encoding, Hint};

fn rounds(default: u64) -> impl Iterator<Item = (u64, Rng)> {
    let number =
        |name, default| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let first = number("TOOLCRIB_SEED", 0);
    (first..first + number("TOOLCRIB_ROUNDS", default)).map(|seed| (seed, Rng::with_seed(seed)))
}

fn pick(random: &mut Rng, pieces: &[&str], max_count: usize) -> String {
    (0..random.usize(..=max_count))
        .map(|_| pieces[random.usize(..pieces.len())])
        .collect()
}

fn source<'a>(bytes: &'a [u8], cancel: &'a Cancel) -> Source<'a> {
    Source {
        path: "f",
        bytes,
        encoding: Encoding::of(bytes),
        max_bytes: 1 << 20,
        cancel,
    }
}

#[test]
fn an_edit_of_arbitrary_bytes_gives_the_text_that_was_meant_or_fails() {
    const BOMS: [&[u8]; 4] = [b"", b"\xEF\xBB\xBF", b"\xFF\xFE", b"\xFE\xFF"];
    // An empty label leaves the encoding to be detected.
    const LABELS: [&str; 8] = [
        "",
        "",
        "",
        "utf-8",
        "utf-16be",
        "shift_jis",
        "gb18030",
        "big5",
    ];
    let cancel = Cancel::default();
    let mut applied = 0;
    for (seed, mut random) in rounds(20_000) {
        let mut bytes = BOMS[random.usize(..8).saturating_sub(4)].to_vec();
        bytes.extend((0..random.usize(1..40)).map(|_| {
            if random.bool() {
                random.u8(0x80..)
            } else {
                random.u8(b'0'..=b'z')
            }
        }));
        let given = Charset::from_label(LABELS[random.usize(..LABELS.len())].as_bytes());
        let source = Source {
            encoding: Encoding::detect(&bytes, Hint::given(given)),
            ..source(&bytes, &cancel)
        };
        let text = source.encoding.decode(&bytes);
        let old: String = text
            .chars()
            .skip(random.usize(..20))
            .take(random.usize(1..6))
            .collect();
        let new = pick(&mut random, &["a", "\\", "é", "表", "\u{FFFD}", "5"], 3);
        let edit = Edit {
            old,
            new,
            all: random.bool(),
        };
        if edit.old.is_empty() {
            continue;
        }
        if let Ok((edited, _)) = replace(source, std::slice::from_ref(&edit)) {
            assert_eq!(
                source.encoding.decode(&edited),
                text.replace(&edit.old, &edit.new),
                "seed {seed}"
            );
            applied += 1;
        }
    }
    assert!(applied > 0);
}

#[test]
fn arbitrary_patches_apply_or_fail_with_a_known_code() {
    const PIECES: &[&str] = &[
        "*** Begin Patch\n",
        "*** End Patch\n",
        "*** Add File: f\n",
        "*** Update File: f\n",
        "*** Delete File: f\n",
        "*** Move to: g\n",
        "*** End of File\n",
        "*** Update File:",
        "@@\n",
        "@@ a\n",
        "@@ -1 +1 @@\n",
        "@@",
        "***",
        " a\n",
        " b\n",
        "-a\n",
        "-b \n",
        "-é\n",
        "+c\n",
        "+\n",
        "-\n",
        " \n",
        "\n",
        "\r\n",
        "\r",
        "é",
        "\0",
        "<<EOF\n",
        "```\n",
        "diff --git a/f b/f\n",
        "--- a/f\n+++ b/f\n@@ -1,2 +1 @@\n",
        "--- /dev/null\n+++ \"\\303\"\n@@ -0,0 +1 @@\n",
        "\\ No newline at end of file\n",
        " *** Update File: f\n",
    ];
    let cancel = Cancel::default();
    for (seed, mut random) in rounds(50_000) {
        let body = if random.bool() {
            pick(&mut random, PIECES, 12)
        } else {
            pick(&mut random, &PIECES[8..23], 8)
        };
        let text = if random.u8(..8) == 0 {
            body
        } else {
            format!("*** Begin Patch\n*** Update File: f\n{body}*** End Patch")
        };
        let file = pick(
            &mut random,
            &["a\n", "b\r\n", "b \n", "é\n", "\n", "a", " ", "\r"],
            6,
        );
        let files = patch::parse(&text, &mut |_, _| Ok(seed % 2 == 0))
            .inspect_err(|error| assert_eq!(error.code, Code::InvalidArgument, "seed {seed}"));
        for file_patch in files.unwrap_or_default() {
            let patch::Action::Update { hunks, .. } = file_patch.action else {
                continue;
            };
            match patch::apply(source(file.as_bytes(), &cancel), &hunks) {
                Ok(applied) => assert!(String::from_utf8(applied.bytes).is_ok(), "seed {seed}"),
                Err((_, error)) => {
                    assert!(
                        matches!(
                            error.code,
                            Code::NoMatch | Code::AmbiguousMatch | Code::InvalidArgument
                        ),
                        "seed {seed}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_diff_applied_as_a_patch_gives_the_new_text() {
    let cancel = Cancel::default();
    for (seed, mut random) in rounds(3000) {
        let ending = if random.bool() { "\r\n" } else { "\n" };
        let old: Vec<String> = (0..random.usize(1..40))
            .map(|n| format!("line {n}\n"))
            .collect();
        let change = |(n, line): (usize, &String)| match random.u8(..12) {
            0 => String::new(),
            1 => format!("changed {n}\n"),
            2 => format!("{line}added {n}\n"),
            _ => line.clone(),
        };
        let new: String = old.iter().enumerate().map(change).collect();
        let old = old.concat();
        if old == new {
            continue;
        }
        let diff = unified_diff("f", Some(&old), Some(&new), 1 << 20);
        let text = format!(
            "*** Begin Patch\n*** Update File: f\n{}*** End Patch",
            diff.splitn(3, '\n').last().unwrap()
        );
        let patch::Action::Update { hunks, .. } = patch::parse(&text, &mut |_, _| Ok(false))
            .unwrap()
            .remove(0)
            .action
        else {
            panic!()
        };
        let patched = patch::apply(
            source(old.replace('\n', ending).as_bytes(), &cancel),
            &hunks,
        )
        .unwrap();
        assert_eq!(
            String::from_utf8(patched.bytes).unwrap(),
            new.replace('\n', ending),
            "seed {seed}"
        );
    }
}
