//! The binding, and the only code that names napi. It converts and schedules, and decides nothing.
//!
//! Everything crosses as text. Converting a JavaScript value here would let a sparse array abort the host and a
//! `__proto__` key become a prototype.

mod lanes;

use std::sync::{Arc, Once};

use lanes::Queue;
use napi::Env;
use napi::bindgen_prelude::Object;
use napi_derive::napi;

use crate::args;
use crate::error::{Error, Result, contain};
use crate::face::{Context, Face, Request, no_such_method};
use crate::job::{Job, Message};

fn open(kind: &str, options: &str, host: &str) -> Result<Arc<dyn Face>> {
    let (options, host) = (args::parse(options)?, args::parse(host)?);
    Ok(match kind {
        "CoreTools" => Arc::new(crate::skill::CoreTools::new(options)?),
        "Toolkit" => Arc::new(crate::toolkit::Toolkit::new(options, host)?),
        "Documents" => Arc::new(crate::api::Documents::new(options)?),
        "Workspace" => Arc::new(crate::api::Workspace::new(options)?),
        "KV" => Arc::new(crate::api::Kv::new(options)?),
        "Code" => Arc::new(crate::api::CodeRunner::new(options, host)?),
        "System" => Arc::new(crate::api::System(host)),
        other => return Err(no_such_method(other)),
    })
}

/// Thrown with the JSON of a failed call as its message.
fn throw(error: Error) -> napi::Error {
    napi::Error::from_reason(Message::from(Err(error)).json)
}

#[napi]
pub struct NativeFace {
    face: Arc<dyn Face>,
    queue: Queue,
}

#[napi]
impl NativeFace {
    #[napi(constructor, catch_unwind)]
    pub fn new(kind: String, options: String, host: String) -> napi::Result<Self> {
        // A panic is reported as an error; the default hook would also print it on the host's stderr.
        static QUIET: Once = Once::new();
        QUIET.call_once(|| std::panic::set_hook(Box::new(|_| {})));
        Self::made_by(|| open(&kind, &options, &host))
    }

    #[napi(catch_unwind)]
    pub fn child(&self, options: String) -> napi::Result<Self> {
        Self::made_by(|| self.face.child(args::parse(&options)?))
    }

    fn made_by(make: impl FnOnce() -> Result<Arc<dyn Face>>) -> napi::Result<Self> {
        contain(make)
            .map(|face| Self {
                face,
                queue: Queue::default(),
            })
            .map_err(throw)
    }

    /// Answers at once, with the JSON of a message.
    #[napi(catch_unwind)]
    pub fn query(&self, method: String, input: String) -> String {
        Message::from(contain(|| self.face.query(&method, args::parse(&input)?))).json
    }

    #[napi(catch_unwind)]
    pub fn needs_environment(&self, method: String) -> bool {
        self.face.needs_environment(&method)
    }

    #[napi(catch_unwind)]
    pub fn start(&self, method: String, input: String, context: String) -> NativeJob {
        let face = self.face.clone();
        let lane = face.lane(&method);
        let job = Arc::new(Job::new(lane.abandon()));
        let shared = job.clone();
        let work = move || {
            let job = &*shared;
            job.run(|| {
                contain(|| {
                    let context: Context = args::parse(&context)?;
                    if context.aborted {
                        job.cancel.cancel();
                    }
                    face.call(&Request {
                        method: &method,
                        input: &input,
                        context,
                        job,
                    })
                })
            });
        };
        if let Err(error) = lanes::spawn(lane, &self.queue, Box::new(work)) {
            job.cancel.cancel();
            job.finish(Err(error));
        }
        NativeJob { job }
    }
}

#[napi]
pub struct NativeJob {
    job: Arc<Job>,
}

#[napi]
impl NativeJob {
    /// The next message: its JSON, then its body if it has one.
    #[napi(
        catch_unwind,
        ts_return_type = "Promise<[json: string, body?: string]>"
    )]
    pub fn next<'env>(&self, env: &'env Env) -> napi::Result<Object<'env>> {
        let (deferred, promise) = env.create_deferred()?;
        self.job.receive(Box::new(move |Message { json, body }| {
            let parts: Vec<String> = std::iter::once(json).chain(body).collect();
            deferred.resolve(Box::new(move |_| Ok(parts))
                as Box<dyn FnOnce(Env) -> napi::Result<Vec<String>> + Send>);
        }));
        Ok(promise)
    }

    #[napi(catch_unwind)]
    pub fn cancel(&self) {
        self.job.abort();
    }

    /// For a call that has not ended soon after `cancel`.
    #[napi(catch_unwind)]
    pub fn abandon(&self) {
        self.job.abandon();
    }

    #[napi(catch_unwind)]
    pub fn answer(&self, json: String) {
        self.job.answer(json);
    }
}

/// JavaScript holds a job until it ends, so a running one is dropped only when its worker thread is torn down.
impl Drop for NativeJob {
    fn drop(&mut self) {
        self.job.abort();
    }
}
