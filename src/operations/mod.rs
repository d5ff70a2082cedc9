//! What the faces have in common: the arguments, options and results that several of them share, and the steps of an
//! operation that is more than one call to its owner.

pub mod code;
pub mod extract;
pub mod files;
pub mod schema;
pub mod search;
pub mod store;
pub mod wait;
