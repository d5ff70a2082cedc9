//! Where the user's and the system's git configuration are, which the environment decides.

use std::path::{Path, PathBuf};

#[derive(PartialEq, Eq)]
pub struct Locations {
    home: Option<PathBuf>,
    /// The weakest first.
    pub(super) config_files: Vec<PathBuf>,
    /// What `core.excludesFile` is when it is not set.
    pub(super) default_excludes: Option<PathBuf>,
}

impl Locations {
    /// `variable` gives an environment variable, unless that is missing or empty.
    pub fn new<'a>(variable: impl Fn(&str) -> Option<&'a str>) -> Self {
        let path_in = |name: &str| variable(name).map(PathBuf::from);
        let mut home = path_in("HOME");
        if cfg!(windows) && home.is_none() {
            home = path_in("USERPROFILE");
        }
        let in_home = |name: &str| home.as_ref().map(|home| home.join(name));
        let config_home = path_in("XDG_CONFIG_HOME").or_else(|| in_home(".config"));
        let in_config_home = |name: &str| config_home.as_ref().map(|folder| folder.join(name));

        let mut config_files = Vec::new();
        if !variable("GIT_CONFIG_NOSYSTEM").is_some_and(super::config::is_true) {
            let usual = cfg!(unix).then(|| "/etc/gitconfig".into());
            config_files.extend(path_in("GIT_CONFIG_SYSTEM").or(usual));
        }
        match path_in("GIT_CONFIG_GLOBAL") {
            Some(global) => config_files.push(global),
            None => {
                config_files.extend(in_config_home("git/config"));
                config_files.extend(in_home(".gitconfig"));
            }
        }
        Self {
            default_excludes: in_config_home("git/ignore"),
            config_files,
            home,
        }
    }

    /// A path as the configuration gives it: absolute, from `~/`, or relative to `base`.
    pub(super) fn resolve(&self, given: &str, base: &Path) -> Option<PathBuf> {
        match given.strip_prefix("~/") {
            Some(rest) => self.home.as_ref().map(|home| home.join(rest)),
            None => Some(base.join(given)),
        }
    }
}
