//! This engine takes over when the DFAs cannot decide. It is a Pike VM, which follows every way through the NFA at
//! once, a byte at a time, and so can run any pattern.

use std::ops::Range;

use regex_automata::nfa::thompson::{NFA, State};
use regex_automata::util::primitives::StateID;

use super::Search;

/// One way through the NFA. A list of these is in order of preference, so the first to match wins.
#[derive(Clone, Copy)]
struct Thread {
    state: StateID,
    start: usize,
}

pub fn find(nfa: &NFA, search: &Search) -> Option<Range<usize>> {
    let Search { text, span, .. } = search;
    let mut closure = Closure {
        nfa,
        text,
        reached_at: vec![None; nfa.states().len()],
        stack: Vec::new(),
    };
    let mut threads = Vec::new();
    let mut next_threads = Vec::new();
    let mut found = None;
    let mut at = span.start;
    let mut next_check = at;
    while at <= span.end {
        if at >= next_check {
            if !(search.go_on)() {
                return None;
            }
            next_check = at.saturating_add(search.interval);
        }
        if threads.is_empty() {
            if found.is_some() {
                break;
            }
            at = search.next_start(at)?;
        }
        if found.is_none() {
            let thread = Thread {
                state: nfa.start_anchored(),
                start: at,
            };
            closure.add(thread, at, &mut threads);
        }
        for Thread { state, start } in threads.drain(..) {
            let state = nfa.state(state);
            if matches!(state, State::Match { .. }) {
                found = Some(start..at);
                break;
            }
            if at < span.end
                && let Some(state) = follow(state, text[at])
            {
                closure.add(Thread { state, start }, at + 1, &mut next_threads);
            }
        }
        std::mem::swap(&mut threads, &mut next_threads);
        at += 1;
    }
    found
}

fn follow(state: &State, byte: u8) -> Option<StateID> {
    match state {
        State::ByteRange { trans } => trans.matches_byte(byte).then_some(trans.next),
        State::Sparse(transitions) => transitions.matches_byte(byte),
        State::Dense(transitions) => transitions.matches_byte(byte),
        _ => None,
    }
}

/// Follows the transitions that take no input.
struct Closure<'a> {
    nfa: &'a NFA,
    text: &'a [u8],
    /// For each state, the last offset at which a thread reached it. A later thread there can do no better.
    reached_at: Vec<Option<usize>>,
    stack: Vec<StateID>,
}

impl Closure<'_> {
    fn add(&mut self, thread: Thread, at: usize, threads: &mut Vec<Thread>) {
        self.stack.push(thread.state);
        while let Some(state) = self.stack.pop() {
            if self.reached_at[state] == Some(at) {
                continue;
            }
            self.reached_at[state] = Some(at);
            match self.nfa.state(state) {
                State::Look { look, next } => {
                    if self.nfa.look_matcher().matches(*look, self.text, at) {
                        self.stack.push(*next);
                    }
                }
                State::Union { alternates } => self.stack.extend(alternates.iter().rev()),
                State::BinaryUnion { alt1, alt2 } => self.stack.extend([alt2, alt1]),
                State::Capture { next, .. } => self.stack.push(*next),
                State::Fail => {}
                State::ByteRange { .. }
                | State::Sparse(_)
                | State::Dense(_)
                | State::Match { .. } => {
                    threads.push(Thread {
                        state,
                        start: thread.start,
                    });
                }
            }
        }
    }
}
