//! The face for programs: typed results, and errors that reject.

mod code;
mod documents;
mod kv;
mod system;
mod workspace;

pub use code::CodeRunner;
pub use documents::Documents;
pub use kv::Kv;
pub use system::System;
pub use workspace::Workspace;
