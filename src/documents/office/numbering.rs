//! Word's list numbers. The file stores only each paragraph's list and level, so the numbers are counted here.

use std::collections::HashMap;

use super::xml::{Event, Part};
use crate::documents::numeral::numeral;
use crate::documents::{Budget, damaged};
use crate::error::Result;

pub const LEVELS: usize = 9;
const MAX_DEFINITIONS: usize = 500_000;
const MAX_PATTERN_CHARS: usize = 100;
/// Styles can be based on each other in a ring.
const MAX_ANCESTORS: usize = 20;

/// What a paragraph or a style says of its list.
#[derive(Default)]
pub struct Membership {
    pub list: Option<i64>,
    pub level: Option<i64>,
    /// The style that fills in what is not said.
    pub style: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Owner {
    /// An abstract numbering, which lists share along with its counts.
    Scheme(i64),
    List(i64),
}

#[derive(Default)]
struct Level {
    start: i64,
    format: String,
    pattern: String,
    style: Option<String>,
    /// Shows the levels above it in digits.
    is_legal: bool,
    /// Only this many levels from the top restart it.
    restarted_by: Option<i64>,
}

#[derive(Default)]
pub struct Numbering {
    styles: HashMap<String, Membership>,
    schemes: HashMap<i64, i64>,
    /// Schemes whose levels are those of a list style.
    links: HashMap<i64, String>,
    levels: HashMap<(Owner, usize), Level>,
    /// By list and level, until its first use.
    restarts: HashMap<(i64, usize), i64>,
    counts: HashMap<i64, [Option<i64>; LEVELS]>,
}

impl Numbering {
    pub fn new(numbering: &Part, styles: Option<&Part>, budget: &Budget) -> Result<Self> {
        let mut this = Self::default();
        this.read_lists(numbering, budget)?;
        styles.map_or(Ok(()), |styles| this.read_styles(styles, budget))?;
        Ok(this)
    }

    fn check_size(&self) -> Result<()> {
        let size = self.styles.len()
            + self.schemes.len()
            + self.links.len()
            + self.levels.len()
            + self.restarts.len();
        if size > MAX_DEFINITIONS {
            Err(damaged("it defines too many lists"))
        } else {
            Ok(())
        }
    }

    fn read_lists(&mut self, part: &Part, budget: &Budget) -> Result<()> {
        let (mut owner, mut index) = (Owner::Scheme(-1), 0);
        part.walk(budget, |event| {
            let Event::Open(name, tag) = event else {
                return Ok(());
            };
            let (text, number) = (
                || tag.get("val").unwrap_or_default(),
                || tag.number("val").unwrap_or(0),
            );
            match (name, owner) {
                ("abstractNum", _) => {
                    owner = Owner::Scheme(tag.number("abstractNumId").unwrap_or(-1))
                }
                ("num", _) => owner = Owner::List(tag.number("numId").unwrap_or(-1)),
                ("abstractNumId", Owner::List(list)) => drop(self.schemes.insert(list, number())),
                ("numStyleLink", Owner::Scheme(scheme)) => drop(self.links.insert(scheme, text())),
                ("startOverride", Owner::List(list)) => {
                    drop(self.restarts.insert((list, index), number()))
                }
                ("lvlOverride", _) => index = tag.number("ilvl").unwrap_or(0) as usize,
                ("lvl", _) => {
                    index = tag.number("ilvl").unwrap_or(0) as usize;
                    self.levels.insert((owner, index), Level::default());
                }
                ("start" | "numFmt" | "lvlText" | "pStyle" | "isLgl" | "lvlRestart", _) => {
                    let Some(level) = self.levels.get_mut(&(owner, index)) else {
                        return Ok(());
                    };
                    match name {
                        "start" => level.start = number(),
                        "numFmt" => level.format = text(),
                        "lvlText" => {
                            level.pattern = text().chars().take(MAX_PATTERN_CHARS).collect()
                        }
                        "pStyle" => level.style = Some(text()),
                        "isLgl" => level.is_legal = !matches!(text().as_str(), "0" | "false"),
                        _ => level.restarted_by = Some(number()),
                    }
                }
                _ => {}
            }
            self.check_size()
        })
    }

    fn read_styles(&mut self, part: &Part, budget: &Budget) -> Result<()> {
        let (mut id, mut style) = (None, Membership::default());
        part.walk(budget, |event| {
            match event {
                Event::Open("style", tag) => id = tag.get("styleId"),
                Event::Open("basedOn", tag) => style.style = tag.get("val"),
                Event::Open("numId", tag) => style.list = tag.number("val"),
                Event::Open("ilvl", tag) => style.level = tag.number("val"),
                Event::Close("style") => self
                    .styles
                    .extend(id.take().zip(Some(std::mem::take(&mut style)))),
                _ => {}
            }
            self.check_size()
        })
    }

    /// Counts a paragraph, and gives its level and its label if it is in a list.
    pub fn next(&mut self, paragraph: &Membership) -> Option<(usize, String)> {
        let lineage = || {
            std::iter::successors(Some(paragraph), |child| {
                self.styles.get(child.style.as_ref()?)
            })
            .take(MAX_ANCESTORS)
        };
        let list = lineage().find_map(|member| member.list)?;
        let own = *self.schemes.get(&list)?;
        let linked = || {
            self.schemes
                .get(&self.styles.get(self.links.get(&own)?)?.list?)
                .copied()
        };
        let scheme = linked().unwrap_or(own);
        let level = |index| {
            self.levels
                .get(&(Owner::List(list), index))
                .or(self.levels.get(&(Owner::Scheme(scheme), index)))
        };
        let is_styles = |&index: &usize| {
            level(index)
                .is_some_and(|level| level.style.is_some() && level.style == paragraph.style)
        };
        let stated = lineage()
            .find_map(|member| member.level)
            .map(|index| index.clamp(0, LEVELS as i64 - 1) as usize);
        let index = stated.or_else(|| (0..LEVELS).find(is_styles)).unwrap_or(0);
        let this = level(index)?;

        let counts = self.counts.entry(scheme).or_default();
        let following = counts[index].map_or(this.start, |count| count.saturating_add(1));
        counts[index] = Some(self.restarts.remove(&(list, index)).unwrap_or(following));
        for (other, count) in counts.iter_mut().enumerate() {
            if other < index {
                count.get_or_insert(level(other).map_or(1, |level| level.start));
            } else if other > index
                && level(other)
                    .and_then(|level| level.restarted_by)
                    .is_none_or(|by| by > index as i64)
            {
                *count = None;
            }
        }
        if this.format == "bullet" {
            return Some((index, "-".into()));
        }
        let mut label = this.pattern.clone();
        for (above, count) in counts.iter().enumerate().take(index + 1) {
            let format = level(above)
                .filter(|_| !this.is_legal)
                .map_or("", |level| &level.format);
            label = label.replace(
                &format!("%{}", above + 1),
                &numeral(count.unwrap_or(0), format),
            );
        }
        Some((index, label))
    }
}
