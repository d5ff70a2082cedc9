//! Finds where each hunk of a file goes. A place is the offset of a hunk's first line.
//!
//! A hunk is placed only if the patch leaves one place for it. Of the places where its old lines are, these narrow the
//! choice: its line numbers, the end-of-file mark, the hunk before it, its anchors, and the empty lines at its edges.
//! If several are left, the hunk is refused.

use std::cell::OnceCell;

use super::anchor::{Anchor, find_anchors, lines_like};
use super::block::{block_end, enclosing_end, head_of, opens_block};
use super::hunk::{Edges, Hunk, Line};
use super::numbers::{numbered_place, numbers_hold};
use crate::edit::Source;
use crate::edit::find::{Haystack, Tolerance, lines_back, skip_lines};
use crate::edit::miss::{self, Sought};
use crate::error::{Code, Error, Result};
use crate::text::line_number_at;

/// More empty lines than this at a hunk's edge tell no more about its place.
const MAX_EDGE_LINES: usize = 4;

pub enum Placement {
    At(usize),
    /// The hunk only adds lines, and does not show where.
    Appended,
    /// The hunk is context only, and changes nothing.
    Nowhere,
}

/// Where the hunk before ended.
#[derive(Clone, Copy, Default)]
struct Cursor {
    change_end: usize,
    context_end: usize,
}

/// What one hunk looks for.
struct Target<'h> {
    hunk: &'h Hunk<'h>,
    old: Vec<&'h str>,
    edges: Edges,
    /// Each place that its last anchor may mean.
    anchors: Vec<Anchor>,
}

pub struct Locator<'a> {
    source: Source<'a>,
    text: &'a str,
    /// Ignores trailing white space.
    loose: Haystack<'a>,
    exact: OnceCell<Haystack<'a>>,
    trusts_numbers: bool,
    /// The patch sets its hunks apart with an empty line, which then says nothing of their places.
    has_gaps: bool,
    cursor: Cursor,
    /// From the hunk before, if that was context only.
    context: Vec<Anchor>,
}

impl<'a> Locator<'a> {
    pub fn new(source: Source<'a>, text: &'a str, hunks: &[Hunk]) -> Result<Self> {
        Ok(Self {
            source,
            text,
            loose: Haystack::new(text, Tolerance::TrailingSpace),
            exact: OnceCell::new(),
            trusts_numbers: numbers_hold(text, hunks, source.cancel)?,
            has_gaps: has_gaps(hunks),
            cursor: Cursor::default(),
            context: Vec::new(),
        })
    }

    /// Hunks must be given in the order of the patch.
    pub fn place(&mut self, hunk: &Hunk) -> Result<Placement> {
        self.source.cancel.check()?;
        let context = std::mem::take(&mut self.context);
        let target = Target {
            hunk,
            old: self.old_lines(hunk),
            edges: Edges {
                after: hunk.edges.after.saturating_sub(usize::from(self.has_gaps)),
                ..hunk.edges
            },
            anchors: find_anchors(self.source, self.text, context, &hunk.anchors)?,
        };
        if hunk.is_context_only() {
            self.context = self.context_anchors(&target)?;
            return Ok(Placement::Nowhere);
        }
        let placement = if let Some(start) = self.by_number(hunk) {
            Placement::At(start)
        } else if target.old.is_empty() {
            self.place_addition(&target)?
        } else {
            Placement::At(self.only(&target, self.places(&target)?)?)
        };
        if let Placement::At(start) = placement {
            let changed_lines = hunk.old_lines().len() - hunk.trailing_context();
            self.cursor = Cursor {
                change_end: skip_lines(self.text, start, changed_lines),
                context_end: skip_lines(self.text, start, target.old.len()),
            };
        }
        Ok(placement)
    }

    fn exact(&self) -> &Haystack<'a> {
        self.exact
            .get_or_init(|| Haystack::new(self.text, Tolerance::Ending))
    }

    fn old_lines<'h>(&self, hunk: &Hunk<'h>) -> Vec<&'h str> {
        let mut old = hunk.old_lines();
        // Models take a file's final newline for one more, empty, line.
        if hunk.lines.last() == Some(&Line::Keep(""))
            && old.len() > 1
            && self.loose.find_lines(&old.join("\n")).next().is_none()
        {
            old.pop();
        }
        old
    }

    fn by_number(&self, hunk: &Hunk) -> Option<usize> {
        if !self.trusts_numbers || hunk.at_end {
            return None;
        }
        numbered_place(self.text, hunk)
    }

    fn only(&self, target: &Target, places: Vec<usize>) -> Result<usize> {
        match places[..] {
            [only] => Ok(only),
            [] => Err(self.not_found(target)),
            _ => Err(miss::ambiguous(
                self.source,
                self.text,
                places.into_iter(),
                Sought::Hunk,
            )),
        }
    }

    /// For a hunk that has no old lines, apart from any empty ones at its edges.
    fn place_addition(&self, target: &Target) -> Result<Placement> {
        let hunk = target.hunk;
        if hunk.at_end || self.text.is_empty() {
            return Ok(Placement::At(self.text.len()));
        }
        if hunk.edges.before > 0 {
            let places = self.places(target)?;
            if !places.is_empty() {
                return self.only(target, places).map(Placement::At);
            }
        }
        if !target.anchors.is_empty() {
            let mut ends: Vec<usize> = target.anchors.iter().map(|anchor| anchor.end).collect();
            ends.dedup();
            let mut places = at_or_after(&ends, self.cursor.change_end + 1);
            if places.is_empty() {
                places = &ends;
            }
            return self.only(target, places.to_vec()).map(Placement::At);
        }
        let problem = if hunk.numbers.is_some() {
            "the patch's line numbers do not fit the file"
        } else if self.may_precede_empty_line(target) {
            "they could go before an empty line or at the end"
        } else {
            return Ok(Placement::Appended);
        };
        Err(Code::AmbiguousMatch.error(format!(
            "It only adds lines, and {problem}. Give an unchanged line next to them that is not empty."
        )))
    }

    /// Whether empty lines after an addition could be its context. They would then have to show one place, or the top
    /// of the file, where a diff has no context before a change.
    fn may_precede_empty_line(&self, target: &Target) -> bool {
        let edges = target.edges;
        if edges.after == 0 {
            return false;
        }
        let places = matches(&self.loose, self.text, &[], edges);
        places.len() == 1 || places.first() == Some(&0)
    }

    fn places(&self, target: &Target) -> Result<Vec<usize>> {
        let places = self.places_after(target, Some(self.cursor))?;
        if !places.is_empty() {
            return Ok(places);
        }
        // Hunks may be out of order.
        self.places_after(target, None)
    }

    /// Takes the empty lines at the hunk's edges for context if the file has them there. The last one after the hunk is
    /// the likeliest to be only a gap.
    fn places_after(&self, target: &Target, cursor: Option<Cursor>) -> Result<Vec<usize>> {
        let without_edges = self.narrow(target, Edges::default(), cursor)?;
        let edges = target.edges;
        if edges == Edges::default() {
            return Ok(without_edges);
        }
        let mut places = self.narrow(target, edges, cursor)?;
        if places.is_empty() && edges.after > 0 {
            let after = edges.after - 1;
            places = self.narrow(target, Edges { after, ..edges }, cursor)?;
        }
        // Edges may choose among the places that the hunk has without them. If they point elsewhere, either may be meant.
        let is_among = |place| without_edges.binary_search(place).is_ok();
        if places.is_empty() || !places.iter().all(is_among) {
            places = union(places, &without_edges);
        }
        Ok(places)
    }

    /// The places that are left for the old lines with these `edges` around them.
    fn narrow(&self, target: &Target, edges: Edges, cursor: Option<Cursor>) -> Result<Vec<usize>> {
        let all = matches(&self.loose, self.text, &target.old, edges);
        if target.hunk.at_end {
            let line_count = target.old.len() + edges.after;
            let ends_file =
                |&start: &usize| skip_lines(self.text, start, line_count) == self.text.len();
            return Ok(all.last().copied().filter(ends_file).into_iter().collect());
        }
        let mut places = at_or_after(&all, self.floor(target, cursor)).to_vec();
        if !target.anchors.is_empty() {
            // In an anchor's block the lines are meant, even if others match more exactly.
            let inside = self.in_blocks(target, &places, cursor)?;
            if !inside.is_empty() {
                return Ok(inside);
            }
            let first_anchor = anchors_in_force(&target.anchors, cursor)[0];
            let earliest = self.earliest(target, first_anchor, cursor);
            places.retain(|&place| place >= earliest);
            // A hunk that is out of order is as likely as one that is outside its anchor's block.
            let out_of_order = self.in_blocks(target, &all, None)?;
            if !places.is_empty() && !out_of_order.is_empty() {
                return Ok(union(places, &out_of_order));
            }
        }
        Ok(self.prefer_exact(target, places))
    }

    fn prefer_exact(&self, target: &Target, places: Vec<usize>) -> Vec<usize> {
        if places.len() < 2 {
            return places;
        }
        let mut exact = matches(self.exact(), self.text, &target.old, Edges::default());
        exact.retain(|place| places.binary_search(place).is_ok());
        if exact.is_empty() { places } else { exact }
    }

    /// The earliest place that follows the hunk before. The two may share lines of context.
    fn floor(&self, target: &Target, cursor: Option<Cursor>) -> usize {
        let cursor = cursor.unwrap_or_default();
        let shared = target.hunk.leading_context();
        lines_back(self.text, cursor.context_end, shared).max(cursor.change_end)
    }

    /// The earliest place that follows `anchor`. The hunk may repeat the anchor among its own lines.
    fn earliest(&self, target: &Target, anchor: Anchor, cursor: Option<Cursor>) -> usize {
        let repeated = if anchor.is_context && cursor.is_some() {
            target.hunk.leading_context()
        } else {
            target.old.len()
        };
        lines_back(self.text, anchor.end, repeated)
    }

    /// Those of `places` that are in the block of an anchor. One that opens no block stands for the line after it, or
    /// failing that for the rest of the block that it is in.
    fn in_blocks(
        &self,
        target: &Target,
        places: &[usize],
        cursor: Option<Cursor>,
    ) -> Result<Vec<usize>> {
        let mut inside = Vec::new();
        let mut rest = places;
        let mut searched_to = 0;
        for &anchor in anchors_in_force(&target.anchors, cursor) {
            self.source.cancel.check()?;
            if anchor.end < searched_to {
                continue;
            }
            if rest.first().is_some_and(|&first| first < anchor.end) {
                rest = at_or_after(rest, self.earliest(target, anchor, cursor));
            }
            let Some(&first) = rest.first() else {
                break;
            };
            searched_to = block_end(self.text, anchor.head).max(anchor.end);
            if first > searched_to && !opens_block(self.text, anchor.head) {
                searched_to = enclosing_end(self.text, anchor.head);
            }
            let (found, later) = rest.split_at(rest.partition_point(|&place| place <= searched_to));
            inside.extend(found);
            rest = later;
        }
        Ok(inside)
    }

    /// The places of a hunk of context only. There may be several, if the next hunk fits after only one.
    fn context_anchors(&self, target: &Target) -> Result<Vec<Anchor>> {
        let places = match self.by_number(target.hunk) {
            Some(start) => vec![start],
            None => self.places_after(target, None)?,
        };
        let mut anchors = Vec::new();
        for start in places {
            self.source.cancel.check()?;
            let end = skip_lines(self.text, start, target.old.len());
            anchors.push(Anchor {
                start,
                end,
                head: head_of(self.text, start, end),
                is_context: true,
            });
        }
        if anchors.is_empty()
            && let [line] = target.old[..]
            && !line.trim().is_empty()
            && target.anchors.is_empty()
        {
            anchors = lines_like(self.text, line.trim());
        }
        if anchors.is_empty() {
            return Err(self.not_found(target));
        }
        Ok(anchors)
    }

    fn not_found(&self, target: &Target) -> Error {
        let old = target.old.join("\n");
        let Some(found) = self.loose.find_lines(&old).next() else {
            let new = target.hunk.new_lines().join("\n");
            return miss::no_match(self.source, self.text, &old, &new, Sought::Hunk);
        };
        let problem = if target.hunk.at_end {
            "not at the end of the file. Remove \"*** End of File\"."
        } else if target.hunk.anchors.is_empty() {
            "not after the hunk of context before it. Remove that hunk."
        } else {
            "not after its @@ line. Put a line from above them after @@, or nothing."
        };
        Code::NoMatch.error(format!(
            "Its lines are in {} at line {}, but {problem}",
            self.source.path,
            line_number_at(self.text, found)
        ))
    }
}

/// Whoever keeps the space of one empty line of context has not dropped that of another. And context is unlikely to be
/// empty after one hunk and the next and every other.
fn has_gaps(hunks: &[Hunk]) -> bool {
    let before_last = &hunks[..hunks.len().saturating_sub(1)];
    let all_end_empty =
        before_last.len() > 1 && before_last.iter().all(|hunk| hunk.edges.after > 0);
    all_end_empty || hunks.iter().any(|hunk| hunk.has_lone_space)
}

/// The hunk before may have been under the same anchor, so the last one before the cursor counts too.
fn anchors_in_force(anchors: &[Anchor], cursor: Option<Cursor>) -> &[Anchor] {
    let cursor = cursor.unwrap_or_default();
    let passed = anchors.partition_point(|anchor| anchor.start < cursor.change_end);
    &anchors[passed.saturating_sub(1)..]
}

/// Where `old` starts, wherever it occurs with `edges` around it.
fn matches(haystack: &Haystack, text: &str, old: &[&str], edges: Edges) -> Vec<usize> {
    let before = edges.before.min(MAX_EDGE_LINES);
    let mut lines = vec![""; before];
    lines.extend(old);
    lines.extend(std::iter::repeat_n("", edges.after.min(MAX_EDGE_LINES)));
    if lines.is_empty() {
        return Vec::new();
    }
    let starts = haystack.find_lines(&lines.join("\n"));
    starts
        .map(|start| skip_lines(text, start, before))
        .collect()
}

/// The part of `offsets`, which are in order, from `start` on.
fn at_or_after(offsets: &[usize], start: usize) -> &[usize] {
    &offsets[offsets.partition_point(|&offset| offset < start)..]
}

fn union(mut places: Vec<usize>, more: &[usize]) -> Vec<usize> {
    places.extend(more);
    places.sort_unstable();
    places.dedup();
    places
}
