//! The face for programs: typed results, and errors that reject.

mod code;
mod kv;
mod system;
mod workspace;

pub use code::CodeRunner;
pub use kv::Kv;
pub use system::System;
pub use workspace::Workspace;
