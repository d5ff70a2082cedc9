//! The host's methods for checkpoints.

use crate::args::{Arg, Type, arguments};
use crate::error::Result;
use crate::face::{Reply, Request};
use crate::tools::Context;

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
    Reply::of(context.checkpoints.create(&request.cancel).await?)
}

pub async fn changes(context: &Context, request: &Request) -> Result<Reply> {
    let ChangesArgs { checkpoint, paths } = request.arguments()?;
    let (changes, memory) = context
        .checkpoints
        .changes(
            &context.root,
            &checkpoint,
            paths.as_deref(),
            &request.cancel,
        )
        .await?;
    Reply::holding(changes, memory)
}

pub async fn original(context: &Context, request: &Request) -> Result<Reply> {
    let OriginalArgs { checkpoint, path } = request.arguments()?;
    let text = context
        .checkpoints
        .original(&context.root, &checkpoint, &path, &request.cancel)
        .await?;
    Reply::of(text)
}

pub async fn restore(context: &Context, request: &Request) -> Result<Reply> {
    let args: RestoreArgs = request.arguments()?;
    let paths = args.paths.as_deref();
    let force = args.force == Some(true);
    let restored = context
        .checkpoints
        .restore(
            &context.root,
            &args.checkpoint,
            paths,
            force,
            &request.cancel,
        )
        .await?;
    Reply::of(restored)
}

pub async fn drop_checkpoint(context: &Context, request: &Request) -> Result<Reply> {
    let CheckpointArgs { checkpoint } = request.arguments()?;
    context
        .checkpoints
        .remove(&checkpoint, &request.cancel)
        .await?;
    Reply::of(())
}
