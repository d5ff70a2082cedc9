//! `KV`: the store for programs. A value arrives as JSON text and is kept as it is, so it comes back exactly.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::args::{self, Arg, arguments, options};
use crate::error::{At, Code, Result};
use crate::face::{Face, Needs, Nothing, Reply, Request};
use crate::files::{Intent, Root};
use crate::kv::{DEFAULT_NAMESPACE, DEFAULT_PATH, Store};
use crate::limits::Limits;
use crate::operations::store::{DeleteArgs, IncrArgs, ListArgs, TTL};

pub struct Kv(Store);

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum KvMethod {
    Get,
    Set,
    Delete,
    List,
    Incr,
    Close,
}

options! {
    #[schemars(rename = "KVOptions")]
    pub struct KvOptions {
        #[schemars(skip)]
        path: Option<String> = Arg::PAYLOAD,
        name: Option<String> = Arg::PAYLOAD,
        /// Stores on one file share keys only within a namespace. Default: `name`, else `'default'`.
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
        let options: KvOptions = args::exactly(options, "KV")?;
        let path = options.path.as_deref().unwrap_or(DEFAULT_PATH);
        let path = std::path::absolute(path).at("The store's path")?;
        let locate = move || Root::ambient().resolve(&path.to_string_lossy(), Intent::Change);
        let namespace = options.namespace.or(options.name);
        let namespace = namespace.unwrap_or_else(|| DEFAULT_NAMESPACE.into());
        let store = Store::new(Box::new(locate), namespace, &Limits::default());
        Ok(Self(store))
    }
}

impl Face for Kv {
    type Method = KvMethod;
    type Query = Nothing;

    fn needs(&self, _method: &KvMethod) -> Needs {
        Needs {
            order: true,
            ..Needs::default()
        }
    }

    async fn call(self: Arc<Self>, method: KvMethod, request: Arc<Request>) -> Result<Reply> {
        let store = &self.0;
        let cancel = &request.cancel;
        match method {
            KvMethod::Get => {
                let GetArgs { key, default } = request.arguments()?;
                match store.get(&key, cancel).await? {
                    Some(value) => Reply::of(value),
                    None => Reply::of(default.map(json).transpose()?),
                }
            }
            KvMethod::Set => {
                let SetArgs { key, value, ttl } = request.arguments()?;
                Reply::of(
                    store
                        .set(key, &json(value)?, ttl.as_deref(), cancel)
                        .await?,
                )
            }
            KvMethod::Delete => {
                let DeleteArgs { key } = request.arguments()?;
                Reply::of(store.delete(key, cancel).await?)
            }
            KvMethod::List => {
                let ListArgs { prefix, limit } = request.arguments()?;
                let page = store
                    .list(&prefix.unwrap_or_default(), limit, cancel)
                    .await?;
                Reply::of(page.items)
            }
            KvMethod::Incr => {
                let IncrArgs { key, by, ttl } = request.arguments()?;
                let by = by.unwrap_or(1.0);
                Reply::of(store.incr(&key, by, ttl.as_deref(), cancel).await?)
            }
            KvMethod::Close => {
                store.close().await;
                Reply::of(())
            }
        }
    }
}

fn json(text: String) -> Result<Box<RawValue>> {
    RawValue::from_string(text)
        .map_err(|error| Code::InvalidArgument.error(format!("The value is not JSON: {error}.")))
}
