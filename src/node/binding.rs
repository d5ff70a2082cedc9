//! The classes that the addon exports.

use std::sync::{Arc, Once};

use napi::bindgen_prelude::{Buffer, Object};
use napi::{Either, Env};
use napi_derive::napi;

use super::encode::encode;
use super::endpoint::{Endpoint, endpoint};
use super::job::{Job, failure, success};
use super::message::{Message, Part};
use super::schemas;
use crate::api::{CodeRunner, Documents, Kv, System, Workspace};
use crate::args;
use crate::error::{Result, contain};
use crate::skill::CoreTools;
use crate::toolkit::Toolkit;

type Parts = Vec<Either<String, Buffer>>;
type Resolver = Box<dyn FnOnce(Env) -> napi::Result<Parts> + Send>;

#[napi(string_enum)]
pub enum FaceKind {
    CoreTools,
    Toolkit,
    Documents,
    Workspace,
    #[napi(value = "KV")]
    Kv,
    Code,
    System,
}

fn open(kind: FaceKind, options: &str, host: &str) -> Result<Box<dyn Endpoint>> {
    let options = args::parse(options)?;
    let host = args::parse(host)?;
    Ok(match kind {
        FaceKind::CoreTools => endpoint(CoreTools::new(options)?),
        FaceKind::Toolkit => endpoint(Toolkit::new(options, host)?),
        FaceKind::Documents => endpoint(Documents::new(options)?),
        FaceKind::Workspace => endpoint(Workspace::new(options, &host)?),
        FaceKind::Kv => endpoint(Kv::new(options)?),
        FaceKind::Code => endpoint(CodeRunner::new(options, host)?),
        FaceKind::System => endpoint(System(host)),
    })
}

/// An error is thrown with its JSON as the message.
fn or_throw<T>(work: impl FnOnce() -> Result<T>) -> napi::Result<T> {
    contain(work).map_err(|error| napi::Error::from_reason(serde_json::json!(error).to_string()))
}

fn parts_of(message: Message) -> Parts {
    let convert = |part| match part {
        Part::Text(text) => Either::A(text),
        Part::Bytes(bytes) => Either::B(bytes.into()),
    };
    message.into_iter().map(convert).collect()
}

/// The JSON Schemas that the TypeScript declarations are generated from.
#[napi(catch_unwind)]
pub fn type_schemas() -> String {
    schemas::all().to_string()
}

#[napi]
pub struct NativeFace {
    endpoint: Box<dyn Endpoint>,
}

#[napi]
impl NativeFace {
    #[napi(constructor, catch_unwind)]
    pub fn new(kind: FaceKind, options: String, host: String) -> napi::Result<Self> {
        // A panic is reported as an error; the default hook would also print it on the host's stderr.
        static QUIET: Once = Once::new();
        QUIET.call_once(|| std::panic::set_hook(Box::new(|_| {})));
        let endpoint = or_throw(|| open(kind, &options, &host))?;
        Ok(Self { endpoint })
    }

    #[napi(catch_unwind)]
    pub fn child(&self, options: String) -> napi::Result<Self> {
        let endpoint = or_throw(|| self.endpoint.child(&options))?;
        Ok(Self { endpoint })
    }

    /// Answers at once, with a message.
    #[napi(
        catch_unwind,
        ts_return_type = "[header: string, ...bodies: (string | Buffer)[]]"
    )]
    pub fn query(&self, query: String, input: String) -> Parts {
        let encoded = contain(|| encode(&self.endpoint.query(&query, &input)?.value));
        parts_of(encoded.map_or_else(failure, success))
    }

    #[napi(catch_unwind)]
    pub fn needs_environment(&self, method: String) -> napi::Result<bool> {
        or_throw(|| self.endpoint.needs_environment(&method))
    }

    #[napi(catch_unwind)]
    pub fn start(&self, method: String, input: String, context: String) -> napi::Result<NativeJob> {
        let job = or_throw(|| self.endpoint.start(&method, input, &context))?;
        Ok(NativeJob { job })
    }
}

#[napi]
pub struct NativeJob {
    job: Arc<Job>,
}

#[napi]
impl NativeJob {
    /// The next message.
    #[napi(
        catch_unwind,
        ts_return_type = "Promise<[header: string, ...bodies: (string | Buffer)[]]>"
    )]
    pub fn next<'env>(&self, env: &'env Env) -> napi::Result<Object<'env>> {
        let (deferred, promise) = env.create_deferred::<Parts, Resolver>()?;
        self.job.mailbox.receive(Box::new(move |message| {
            deferred.resolve(Box::new(move |_| Ok(parts_of(message))));
        }));
        Ok(promise)
    }

    #[napi(catch_unwind)]
    pub fn cancel(&self) {
        self.job.mailbox.cancel.cancel();
    }

    /// For a call that has not ended soon after `cancel`.
    #[napi(catch_unwind)]
    pub fn abandon(&self) {
        self.job.abandon();
    }

    #[napi(catch_unwind)]
    pub fn answer(&self, json: String) {
        self.job.mailbox.answer(json);
    }
}

/// JavaScript holds a job until it ends, so a running one is dropped only when its worker thread is torn down.
impl Drop for NativeJob {
    fn drop(&mut self) {
        self.cancel();
    }
}
