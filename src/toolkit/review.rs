//! The host's methods for checkpoints.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::args::{Arg, Type, arguments};
use crate::error::Result;
use crate::face::{Reply, Request};
use crate::files::mirror::Progress;
use crate::tools::Context;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

arguments! {
    struct CreateArgs {
        label: Option<String> = Arg::ANY_TEXT,
    }
}

arguments! {
    struct CheckpointArgs {
        checkpoint: String = Arg::WORD,
    }
}

arguments! {
    struct ChangesArgs {
        checkpoint: String = Arg::WORD,
        paths: Option<Vec<String>> = Arg::of(Type::Strings),
    }
}

arguments! {
    struct OriginalArgs {
        checkpoint: String = Arg::WORD,
        path: String = Arg::PATH,
    }
}

arguments! {
    struct RestoreArgs {
        checkpoint: String = Arg::WORD,
        paths: Option<Vec<String>> = Arg::of(Type::Strings),
        force: Option<bool> = Arg::FLAG,
    }
}

pub async fn checkpoint(context: &Context, request: &Request) -> Result<Reply> {
    let CreateArgs { label } = request.arguments()?;
    let last_report = Mutex::new(None::<Instant>);
    let on_progress = |progress: Progress| {
        let mut last_report = last_report.lock();
        let is_due = last_report.is_none_or(|last| last.elapsed() >= PROGRESS_INTERVAL);
        if is_due || progress.files == progress.total_files {
            *last_report = Some(Instant::now());
            request.host.progress(progress);
        }
    };
    Reply::of(
        context
            .checkpoints
            .create(label, &on_progress, &request.cancel)
            .await?,
    )
}

pub async fn changes(context: &Context, request: &Request) -> Result<Reply> {
    let ChangesArgs { checkpoint, paths } = request.arguments()?;
    let listed = context
        .checkpoints
        .changes(&checkpoint, paths.as_deref(), &request.cancel);
    let (changes, memory) = listed.await?;
    Reply::holding(changes, memory)
}

pub async fn original(context: &Context, request: &Request) -> Result<Reply> {
    let OriginalArgs { checkpoint, path } = request.arguments()?;
    Reply::of(
        context
            .checkpoints
            .original(&checkpoint, &path, &request.cancel)
            .await?,
    )
}

pub async fn restore(context: &Context, request: &Request) -> Result<Reply> {
    let args: RestoreArgs = request.arguments()?;
    let paths = args.paths.as_deref();
    let force = args.force == Some(true);
    Reply::of(
        context
            .checkpoints
            .restore(&args.checkpoint, paths, force, &request.cancel)
            .await?,
    )
}

pub async fn drop_checkpoint(context: &Context, request: &Request) -> Result<Reply> {
    let CheckpointArgs { checkpoint } = request.arguments()?;
    context
        .checkpoints
        .remove(&checkpoint, &request.cancel)
        .await?;
    Reply::of(())
}
