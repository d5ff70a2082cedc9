//! This is the faster of the two engines, and is tried first. One lazy DFA runs forwards to the end of the first match,
//! and another runs back to its start.

use std::ops::Range;

use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::NFA;
use regex_automata::{Anchored, Input, MatchKind};

use super::Search;

/// A DFA cannot tell a Unicode word boundary beside a character outside ASCII.
pub struct CannotDecide;

pub struct Dfas {
    forward: DFA,
    reverse: DFA,
}

pub struct Caches {
    forward: Cache,
    reverse: Cache,
}

impl Dfas {
    pub fn new(forward: NFA, reverse: NFA) -> Option<Self> {
        let config = DFA::config()
            .unicode_word_boundary(true)
            .skip_cache_capacity_check(true);
        let build = |config, nfa| DFA::builder().configure(config).build_from_nfa(nfa).ok();
        Some(Self {
            forward: build(config.clone().specialize_start_states(true), forward)?,
            reverse: build(config.match_kind(MatchKind::All), reverse)?,
        })
    }

    pub fn new_caches(&self) -> Caches {
        Caches {
            forward: self.forward.create_cache(),
            reverse: self.reverse.create_cache(),
        }
    }

    pub fn find(
        &self,
        search: &Search,
        caches: &mut Caches,
    ) -> Result<Option<Range<usize>>, CannotDecide> {
        let Some(end) = find_end(&self.forward, &mut caches.forward, search)? else {
            return Ok(None);
        };
        let start = find_start(&self.reverse, &mut caches.reverse, search, end)?;
        Ok(start.map(|start| start..end))
    }
}

/// A DFA enters a match state one byte late, having seen what follows the match.
fn find_end(dfa: &DFA, cache: &mut Cache, search: &Search) -> Result<Option<usize>, CannotDecide> {
    let Search { text, span, .. } = search;
    let start_at = |cache: &mut Cache, at: usize| {
        dfa.start_state_forward(cache, &Input::new(text).range(at..span.end))
            .map_err(|_| CannotDecide)
    };
    let mut at = span.start;
    let mut state = start_at(cache, at)?;
    let mut end = None;
    let mut next_check = at;
    while at < span.end {
        if at >= next_check {
            if !(search.go_on)() {
                return Ok(None);
            }
            next_check = at.saturating_add(search.interval);
        }
        if state.is_start() && end.is_none() {
            let Some(start) = search.next_start(at) else {
                return Ok(None);
            };
            if start > at {
                at = start;
                state = start_at(cache, at)?;
            }
        }
        state = dfa
            .next_state(cache, state, text[at])
            .map_err(|_| CannotDecide)?;
        if state.is_match() {
            end = Some(at);
        } else if state.is_dead() {
            return Ok(end);
        } else if state.is_quit() {
            return Err(CannotDecide);
        }
        at += 1;
    }
    let is_match = matches_before(dfa, cache, state, text.get(span.end))?;
    Ok(if is_match { Some(span.end) } else { end })
}

fn find_start(
    dfa: &DFA,
    cache: &mut Cache,
    search: &Search,
    end: usize,
) -> Result<Option<usize>, CannotDecide> {
    let Search { text, span, .. } = search;
    let input = Input::new(text)
        .range(span.start..end)
        .anchored(Anchored::Yes);
    let mut state = dfa
        .start_state_reverse(cache, &input)
        .map_err(|_| CannotDecide)?;
    let mut start = None;
    for at in (span.start..end).rev() {
        if (end - at).is_multiple_of(search.interval) && !(search.go_on)() {
            return Ok(None);
        }
        state = dfa
            .next_state(cache, state, text[at])
            .map_err(|_| CannotDecide)?;
        if state.is_match() {
            start = Some(at + 1);
        } else if state.is_dead() {
            return Ok(start);
        } else if state.is_quit() {
            return Err(CannotDecide);
        }
    }
    let is_match = matches_before(dfa, cache, state, text[..span.start].last())?;
    Ok(if is_match { Some(span.start) } else { start })
}

/// Whether a match ends at the edge of the span. `beyond` is the byte past that edge, if the text has one.
fn matches_before(
    dfa: &DFA,
    cache: &mut Cache,
    state: regex_automata::hybrid::LazyStateID,
    beyond: Option<&u8>,
) -> Result<bool, CannotDecide> {
    let last = match beyond {
        Some(&byte) => dfa.next_state(cache, state, byte),
        None => dfa.next_eoi_state(cache, state),
    };
    match last {
        Ok(last) if !last.is_quit() => Ok(last.is_match()),
        _ => Err(CannotDecide),
    }
}
