//! Arguments. One declaration gives the struct that a handler reads, the JSON Schema that a model is shown, and the
//! rules by which what it sends is read. A custom tool brings a JSON Schema instead, which `custom` treats alike.

mod coerce;
mod custom;
mod declare;
mod json;
mod read;
mod schema;

pub use custom::CustomSchema;
pub use declare::{Arg, Arguments, Switch, Type, UNBOUNDED};
pub(crate) use declare::{arguments, options};
pub use json::parse;
pub use read::{Reading, exactly, read, typed};
pub use schema::{Dialect, schema};
