//! `KV`: the store for programs. A value arrives as JSON text and is kept as it is, so it comes back exactly.

use serde_json::Value;
use serde_json::value::RawValue;

use crate::args::{self, Arg, arguments};
use crate::error::{At, Code, Result};
use crate::face::{Face, Lane, Request, no_such_method};
use crate::files::{Intent, Root};
use crate::job::Reply;
use crate::kv::{DEFAULT_NAMESPACE, DEFAULT_PATH, Store};
use crate::limits::Limits;
use crate::tools::kv_set::TTL;
use crate::tools::{kv_delete, kv_incr, kv_list};

pub struct Kv(Store);

arguments! {
    struct Options {
        path: Option<String> = Arg::PAYLOAD,
        name: Option<String> = Arg::PAYLOAD,
        namespace: Option<String> = Arg::PAYLOAD,
    }
}

arguments! {
    struct GetArgs {
        key: String = Arg::PAYLOAD,
        default: Option<String> = Arg::PAYLOAD,
    }
}

arguments! {
    struct SetArgs {
        key: String = Arg::PAYLOAD,
        value: String = Arg::PAYLOAD,
        ttl: Option<String> = TTL,
    }
}

impl Kv {
    pub fn new(options: Value) -> Result<Self> {
        let Options {
            path,
            name,
            namespace,
        } = args::exactly(options, "KV")?;
        let path =
            std::path::absolute(path.as_deref().unwrap_or(DEFAULT_PATH)).at("The store's path")?;
        let locate = move || Root::ambient().resolve(&path.to_string_lossy(), Intent::Change);
        Ok(Self(Store::new(
            Box::new(locate),
            namespace
                .or(name)
                .unwrap_or_else(|| DEFAULT_NAMESPACE.into()),
            &Limits::default(),
        )))
    }
}

impl Face for Kv {
    fn lane(&self, _method: &str) -> Lane {
        Lane::Ordered
    }

    fn call(&self, request: &Request) -> Result<Reply> {
        let (store, cancel) = (&self.0, request.cancel());
        let json = |text| {
            RawValue::from_string(text).map_err(|error| {
                Code::InvalidArgument.error(format!("The value is not JSON: {error}."))
            })
        };
        match request.method {
            "get" => {
                let GetArgs { key, default } = request.arguments()?;
                Reply::of(
                    store
                        .get(&key, cancel)?
                        .map(Ok)
                        .or_else(|| default.map(json))
                        .transpose()?,
                )
            }
            "set" => {
                let SetArgs { key, value, ttl } = request.arguments()?;
                Reply::of(store.set(&key, &json(value)?, ttl.as_deref(), cancel)?)
            }
            "delete" => {
                Reply::of(store.delete(&request.arguments::<kv_delete::Args>()?.key, cancel)?)
            }
            "list" => {
                let kv_list::Args { prefix, limit } = request.arguments()?;
                Reply::of(store.list(&prefix.unwrap_or_default(), limit, cancel)?.0)
            }
            "incr" => {
                let kv_incr::Args { key, by, ttl } = request.arguments()?;
                Reply::of(store.incr(&key, by.unwrap_or(1.0), ttl.as_deref(), cancel)?)
            }
            "close" => {
                store.close();
                Reply::of(())
            }
            other => Err(no_such_method(other)),
        }
    }
}
