//! The boundary with JavaScript. It converts and schedules, and decides nothing.
//!
//! Values cross as JSON text, with long strings and bytes beside it. Converting a JavaScript value here would let a
//! sparse array abort the host, and a `__proto__` key become a prototype.
//!
//! `binding` is the only file that names napi. It hands each call to a face's `endpoint`, which starts it as a `job`.
//! The job puts [`message`]s in a `mailbox`, and JavaScript takes them one at a time. A result is turned into messages
//! by `encode` and `split`. `schemas` describes all of these types, so that their TypeScript can be generated.

#[cfg(not(test))]
mod binding;
mod encode;
mod endpoint;
mod job;
mod mailbox;
mod message;
mod schemas;
mod split;
