//! A toolkit's options, and the equipment that they make. `index.d.ts` says what each option means.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde_json::{Map, Value};

use crate::args::{Arg, Type, arguments};
use crate::error::{At, Code, Result};
use crate::face::Host;
use crate::files::{Checkpoints, GuardMode, Intent, Policy, ReadGuard, Root};
use crate::kv::{self, Store};
use crate::limits::Limits;
use crate::process::background::Processes;
use crate::process::snippet::{Language, Named, Runtimes};
use crate::process::{Runner, Sandbox, Settings, Shell, sandbox_supported};
use crate::text::quote;
use crate::tools::{EditStyle, Equipment, Network, Skills, lease};

arguments! {
    pub struct Options {
        root: Option<String> = Arg::PAYLOAD,
        write: Option<bool> = Arg::FLAG,
        exec: Option<bool> = Arg::FLAG,
        network: Option<NetworkOptions> = Arg::of(Type::Switch(NetworkOptions::DECLARED)),
        kv: Option<StoreOptions> = Arg::of(Type::Switch(StoreOptions::DECLARED)),
        deny: Option<Vec<String>> = Arg::of(Type::Strings),
        read_guard: Option<GuardMode> = Arg::choice(&["strict", "changed", "off"]),
        edit_style: Option<EditStyle> = Arg::choice(&["replace", "patch"]),
        index: Option<Value> = Arg::JSON,
        shell: Option<String> = Arg::WORD,
        env: Option<BTreeMap<String, Option<String>>> = Arg::of(Type::Object),
        inherit_env: Option<bool> = Arg::FLAG,
        safe_commands: Option<bool> = Arg::FLAG,
        runtimes: Option<HashMap<Language, Named>> = Arg::of(Type::Object),
        sandbox: Option<SandboxOptions> = Arg::of(Type::Switch(SandboxOptions::DECLARED)),
        skills: Option<Vec<String>> = Arg::of(Type::Strings),
        lazy_tools: Option<bool> = Arg::FLAG,
        limits: Option<Map<String, Value>> = Arg::of(Type::Object),
    }
}

arguments! {
    pub struct NetworkOptions {
        allow_private: Option<bool> = Arg::FLAG,
    }
}

arguments! {
    pub struct StoreOptions {
        path: Option<String> = Arg::PAYLOAD,
        namespace: Option<String> = Arg::PAYLOAD,
    }
}

arguments! {
    pub struct SandboxOptions {
        network: Option<bool> = Arg::FLAG,
        writable: Option<Vec<String>> = Arg::of(Type::Strings),
    }
}

impl Options {
    pub fn equipment(self, host: &Host) -> Result<Equipment> {
        let limits = self
            .limits
            .as_ref()
            .map_or_else(|| Ok(Limits::default()), Limits::with)?;
        let deny = self.deny.as_deref().unwrap_or_default();
        let root = Arc::new(Root::new(
            self.root.as_deref().unwrap_or("."),
            Policy {
                protect_git: true,
                ..Policy::default()
            },
            deny,
        )?);
        Ok(Equipment {
            runner: Runner::new(self.settings(&root, host)?),
            index: Arc::new(lease(&root, self.index)?),
            processes: Processes::default(),
            checkpoints: Arc::new(Checkpoints::new(&limits)),
            store: self
                .kv
                .map(|options| Arc::new(options.store(&root, &limits))),
            skills: Arc::new(Skills::find(
                self.skills.as_deref().unwrap_or_default(),
                deny,
            )?),
            runtimes: Arc::new(Runtimes::new(
                self.runtimes.unwrap_or_default(),
                host.node.clone(),
            )),
            guard: ReadGuard::new(self.read_guard.unwrap_or_default()),
            edit_style: self.edit_style.unwrap_or_default(),
            network: self.network.map_or(Network::Off, |network| {
                if network.allow_private == Some(true) {
                    Network::AllowPrivate
                } else {
                    Network::Public
                }
            }),
            root,
            limits,
        })
    }

    fn settings(&self, root: &Root, host: &Host) -> Result<Settings> {
        let env = self.env.clone().unwrap_or_default();
        let is_invalid = |name: &str, value: &Option<String>| {
            name.is_empty()
                || name.contains(['=', '\0'])
                || value.iter().any(|value| value.contains('\0'))
        };
        if let Some((name, _)) = env.iter().find(|(name, value)| is_invalid(name, value)) {
            return Err(Code::InvalidArgument.error(format!(
                "env cannot hold the variable {}. Remove it.",
                quote(name)
            )));
        }
        let named = |name: &String| {
            Shell::find(name, &host.env).ok_or_else(|| {
                Code::NotFound.error(format!(
                    "The shell {} was not found. Give its full path.",
                    quote(name)
                ))
            })
        };
        Ok(Settings {
            shell: self
                .shell
                .as_ref()
                .map_or_else(|| Ok(Shell::detect(&host.env)), named)?,
            env,
            inherit_env: self.inherit_env != Some(false),
            safe_commands: self.safe_commands != Some(false),
            sandbox: self
                .sandbox
                .as_ref()
                .map(|options| options.sandbox(root))
                .transpose()?,
        })
    }
}

impl StoreOptions {
    fn store(self, root: &Root, limits: &Limits) -> Store {
        let folder = root.path().to_string_lossy().into_owned();
        let locate = move || match &self.path {
            Some(path) => Root::ambient().resolve(
                &std::path::Path::new(&folder).join(path).to_string_lossy(),
                Intent::Change,
            ),
            // A link in the project must not send the default store outside it. The deny rules are for the model.
            None => Root::new(&folder, Policy::default(), &[])?
                .resolve(kv::DEFAULT_PATH, Intent::Change),
        };
        Store::new(
            Box::new(locate),
            self.namespace
                .unwrap_or_else(|| kv::DEFAULT_NAMESPACE.into()),
            limits,
        )
    }
}

impl SandboxOptions {
    fn sandbox(&self, root: &Root) -> Result<Sandbox> {
        if !sandbox_supported() {
            return Err(Code::Unsupported
                .error("The sandbox needs Linux 6.7 or later with Landlock. Check sandboxSupported() first."));
        }
        let resolve = |path: &String| {
            dunce::canonicalize(root.path().join(path)).at(&format!("sandbox.writable: {path}"))
        };
        Ok(Sandbox {
            writable: self
                .writable
                .iter()
                .flatten()
                .map(resolve)
                .collect::<Result<_>>()?,
            network: self.network == Some(true),
        })
    }
}
