//! The face for programs: typed results, and errors that reject.

mod workspace;

pub use workspace::Workspace;
