//! `Workspace`: the file and search operations under one root, with no read guard.

use serde::Serialize;
use serde_json::{Value, json};

use crate::args::{self, Arg, Type, arguments};
use crate::edit::Edit;
use crate::error::{Cause, Code, Error, Result};
use crate::face::{Face, Lane, Request, no_such_method};
use crate::files::plan::Planner;
use crate::files::read::{self, Body, Position};
use crate::files::walk::Skip;
use crate::files::{Intent, Plan, Policy, Root, Trackers, commit};
use crate::job::Reply;
use crate::limits::{Limits, MIB};
use crate::search::{self, GlobQuery, GrepQuery, Lease, Scope, Syntax};
use crate::text::Charset;
use crate::tools::edit_file::{ALL, NEW, OLD};
use crate::tools::{lease, move_path, set_permissions};

pub struct Workspace {
    root: Root,
    index: Lease,
    write: bool,
    limits: Limits,
}

arguments! {
    struct Options {
        root: Option<String> = Arg::PAYLOAD,
        write: Option<bool> = Arg::FLAG,
        deny: Option<Vec<String>> = Arg::of(Type::Strings),
        index: Option<Value> = Arg::JSON,
    }
}

arguments! {
    struct ReadArgs {
        path: String = Arg::PATH,
        offset: Option<usize> = Arg::POSITIVE,
        limit: Option<usize> = Arg::POSITIVE,
        column: Option<usize> = Arg::POSITIVE,
        max_bytes: Option<usize> = Arg::POSITIVE,
        encoding: Option<Charset> = Arg::WORD,
    }
}

arguments! {
    struct WriteArgs {
        path: String = Arg::PATH,
        content: String = Arg::ANY_TEXT,
        encoding: Option<Charset> = Arg::WORD,
    }
}

arguments! {
    struct EditArgs {
        path: String = Arg::PATH,
        old: String = OLD,
        new: String = NEW,
        all: Option<bool> = ALL,
        encoding: Option<Charset> = Arg::WORD,
    }
}

arguments! {
    struct ListArgs {
        path: Option<String> = Arg::PATH,
        depth: Option<usize> = Arg::POSITIVE,
    }
}

arguments! {
    struct GlobArgs {
        pattern: String = Arg::PAYLOAD,
    }
}

arguments! {
    struct SearchArgs {
        pattern: String = Arg::PAYLOAD,
        path: Option<String> = Arg::PATH,
        regex: Option<bool> = Arg::FLAG,
        ignore_case: Option<bool> = Arg::FLAG,
        glob: Option<String> = Arg::WORD,
        encoding: Option<Charset> = Arg::WORD,
    }
}

arguments! {
    struct DeleteArgs {
        path: String = Arg::PATH,
        recursive: Option<bool> = Arg::FLAG,
    }
}

arguments! {
    struct MkdirArgs {
        path: String = Arg::PATH,
    }
}

impl Workspace {
    pub fn new(options: Value) -> Result<Self> {
        let options: Options = args::exactly(options, "Workspace")?;
        let policy = Policy {
            relative_only: true,
            ..Policy::default()
        };
        let root = Root::new(
            options.root.as_deref().unwrap_or("."),
            policy,
            &options.deny.unwrap_or_default(),
        )?;
        Ok(Self {
            index: lease(&root, options.index)?,
            root,
            write: options.write == Some(true),
            limits: Limits {
                read_bytes: MIB,
                glob_matches: 1000,
                ..Limits::default()
            },
        })
    }

    fn run(&self, request: &Request) -> Result<Reply> {
        let scope = Scope {
            root: &self.root,
            index: Some(&self.index),
            skip: Skip {
                folders: &["node_modules", ".git"],
                ignored: false,
            },
            cancel: request.cancel(),
        };
        match request.method {
            "read" => self.read(request),
            "list" => {
                let ListArgs { path, depth } = request.arguments()?;
                let folder = self
                    .root
                    .resolve(path.as_deref().unwrap_or("."), Intent::Read)?;
                let found = search::list(
                    scope,
                    &folder,
                    depth.unwrap_or(1),
                    self.limits.list_entries,
                    false,
                )?;
                Reply::of(found.report(("path", folder.shown()), "entries"))
            }
            "glob" => {
                let GlobArgs { pattern } = &request.arguments()?;
                let query = GlobQuery {
                    pattern,
                    path: ".",
                    newest_first: false,
                    limit: self.limits.glob_matches,
                };
                Reply::of(search::glob(scope, &query)?.report(("pattern", pattern), "matches"))
            }
            "search" => self.search(scope, &request.arguments()?),
            "write" => self.change(request, |planner, args: WriteArgs| {
                planner
                    .with_encoding(args.encoding)
                    .write(&args.path, &args.content)
            }),
            "edit" => self.change(
                request,
                |planner,
                 EditArgs {
                     path,
                     old,
                     new,
                     all,
                     encoding,
                 }| {
                    planner.with_encoding(encoding).edit(
                        &path,
                        &[Edit {
                            old,
                            new,
                            all: all == Some(true),
                        }],
                    )
                },
            ),
            "delete" => self.change(request, |planner, DeleteArgs { path, recursive }| {
                planner.delete(&path, recursive == Some(true))
            }),
            "mkdir" => self.change(request, |planner, MkdirArgs { path }| {
                planner.make_folder(&path)
            }),
            "move" => self.change(request, |planner, move_path::Args { from, to }| {
                planner.rename(&from, &to)
            }),
            "setPermissions" => self
                .change(request, |planner, set_permissions::Args { path, mode }| {
                    planner.set_mode(&path, &mode)
                }),
            "warm" => Reply::of(self.index.warm(request.cancel())?),
            "close" => {
                self.index.release();
                Reply::of(())
            }
            other => Err(no_such_method(other)),
        }
    }

    fn read(&self, request: &Request) -> Result<Reply> {
        let args: ReadArgs = request.arguments()?;
        let place = self.root.resolve(&args.path, Intent::Read)?;
        let wanted = read::Request {
            from: Position {
                line: args.offset.unwrap_or(1),
                column: args.column.unwrap_or(1),
            },
            max_lines: args.limit.unwrap_or(usize::MAX),
            max_bytes: args
                .max_bytes
                .unwrap_or(usize::MAX)
                .min(self.limits.read_bytes),
            image_bytes: 0,
            wants_hash: false,
            encoding: args.encoding,
        };
        let page = match read::page(&place, &wanted, request.cancel())?.0 {
            Body::Text(page) => page,
            Body::Binary(error) => return Err(error),
            Body::Image { .. } => {
                return Err(
                    Code::BinaryFile.error(format!("{} is an image, not text.", place.shown()))
                );
            }
        };
        let mut result = json!({ "path": place.shown(), "content": "", "lines": page.lines });
        page.mark_encoding(&mut result);
        if page.overflowed {
            page.mark_rest(&mut result);
        }
        Ok(Reply::of(result)?.with_body(page.content, &["content"]))
    }

    fn search(&self, scope: Scope, args: &SearchArgs) -> Result<Reply> {
        let literal = args.regex != Some(true);
        let query = GrepQuery {
            pattern: &args.pattern,
            syntax: Syntax {
                literal,
                ignore_case: args.ignore_case == Some(true),
                multiline: literal && args.pattern.contains('\n'),
            },
            path: args.path.as_deref().unwrap_or("."),
            glob: args.glob.as_deref(),
            by_file: false,
            context: 0,
            line_chars: self.limits.grep_line_chars,
            offset: 0,
            limit: self.limits.grep_matches,
            encoding: args.encoding,
        };
        Reply::of(search::grep(scope, &query)?.report(("pattern", &args.pattern), "matches"))
    }

    fn change<A: args::Arguments, T: Serialize>(
        &self,
        request: &Request,
        plan: impl FnOnce(Planner, A) -> Result<(Plan, T)>,
    ) -> Result<Reply> {
        if !self.write {
            return Err(Code::NotAllowed.error(
                "This Workspace is read-only. Create it with { write: true } to change files.",
            ));
        }
        let cancel = request.cancel();
        let (plan, result) = plan(
            Planner {
                root: &self.root,
                guard: None,
                encoding: None,
                limits: &self.limits,
                cancel,
            },
            request.arguments()?,
        )?;
        commit(&self.root, plan, Trackers::default(), cancel)?;
        Reply::of(result)
    }
}

impl Face for Workspace {
    fn lane(&self, method: &str) -> Lane {
        match method {
            "glob" | "search" => Lane::Compute,
            "warm" => Lane::Waiting,
            _ => Lane::Files,
        }
    }

    fn call(&self, request: &Request) -> Result<Reply> {
        request.cancel().check()?;
        self.run(request).map_err(advise)
    }
}

fn advise(error: Error) -> Error {
    let advice = match error.cause {
        Cause::Missing(_) => "Check the path, which is relative to the root.",
        Cause::Folder => "Name a file in it; list() shows them.",
        Cause::NamesFolder => "Add a file name, or use mkdir().",
        Cause::BadRegex => "Leave regex out to search for this exact text.",
        Cause::Repeated => "Or set all: true to change every one.",
        _ => return error,
    };
    error.and(advice)
}
