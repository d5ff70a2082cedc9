//! The key-value store.

use crate::args::{Arg, Type, arguments};

pub const TTL: Arg = Arg::of(Type::TextOrNumber);

arguments! {
    pub struct DeleteArgs {
        /// The key.
        key: String = Arg::PAYLOAD,
    }
}

arguments! {
    pub struct ListArgs {
        /// Only keys that start with this.
        prefix: Option<String> = Arg::ANY_TEXT,
        /// Most keys to return. Default 100.
        limit: Option<usize> = Arg::POSITIVE,
    }
}

arguments! {
    pub struct IncrArgs {
        /// The key.
        key: String = Arg::PAYLOAD,
        /// Default 1.
        by: Option<f64> = Arg::of(Type::Number),
        /// How long to keep a new key, such as 30s, 5m, 1h or 2d.
        ttl: Option<String> = TTL,
    }
}
