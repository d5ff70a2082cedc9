//! The faces for programs: typed results, and errors that reject.

pub mod code;
pub mod documents;
pub mod kv;
pub mod system;
pub mod workspace;

pub use code::CodeRunner;
pub use documents::Documents;
pub use kv::Kv;
pub use system::System;
pub use workspace::Workspace;
