//! Lists of pages, slides or sheets, as callers write them and as messages name them.

use std::ops::RangeInclusive;

use crate::error::{Code, Result};
use crate::text::{counted, quote};

/// `3`, `3-5`, `7-` or `1,4-6`, counting from 1.
pub struct Selection(Vec<RangeInclusive<usize>>);

const MAX_RANGES: usize = 1000;

impl Selection {
    pub fn parse(text: &str) -> Result<Self> {
        let number = |text: &str| {
            text.trim()
                .parse::<usize>()
                .ok()
                .filter(|&number| number > 0)
        };
        let range = |part: &str| {
            let (first, last) = part.split_once(['-', '–']).unwrap_or((part, part));
            let range = number(first)?..=if last.trim().is_empty() {
                usize::MAX
            } else {
                number(last)?
            };
            (!range.is_empty()).then_some(range)
        };
        let ranges: Option<Vec<_>> = text.split(',').map(range).collect();
        ranges
            .filter(|ranges| ranges.len() <= MAX_RANGES)
            .map(Self)
            .ok_or_else(|| {
                let forms = r#""3", "3-5", "7-" or "1,4-6", counting from 1"#;
                Code::InvalidArgument.error(format!(
                    "pages must look like {forms}, not {}.",
                    quote(text)
                ))
            })
    }

    /// The numbers chosen out of `count`, in order. A range may end past the last, but not start there.
    pub(super) fn among(selection: Option<&Self>, count: usize, noun: &str) -> Result<Vec<usize>> {
        let Some(Self(ranges)) = selection else {
            return Ok((1..=count).collect());
        };
        if let Some(first) = ranges
            .iter()
            .map(|range| *range.start())
            .find(|&first| first > count)
        {
            let problem = format!(
                "there is no {noun} {first}; it has {}.",
                counted(count, noun)
            );
            return Err(Code::InvalidArgument.error(problem));
        }
        Ok((1..=count)
            .filter(|number| ranges.iter().any(|range| range.contains(number)))
            .collect())
    }
}

/// `page 2`, `pages 1-3, 7`. The numbers are in order.
pub fn named(numbers: &[usize], noun: &str) -> String {
    const MAX_RUNS: usize = 30;
    let mut runs = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    let list = runs.by_ref().take(MAX_RUNS).collect::<Vec<_>>().join(", ");
    let (plural, more) = (
        if numbers.len() == 1 { "" } else { "s" },
        if runs.next().is_some() {
            " and more"
        } else {
            ""
        },
    );
    format!("{noun}{plural} {list}{more}")
}
