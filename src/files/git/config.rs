//! Reads git's configuration. `gix-config` parses each file, and the includes are followed here, so that every file
//! that was looked for is known to the cache.

use std::path::{Path, PathBuf};

use gix_config::Boolean;
use gix_config::parse::{EventRef, Events};
use gix_config::value::normalize;
use gix_glob::wildmatch::Mode;

use super::Locations;
use super::cache::Sources;
use crate::error::{Code, Error, Result};
use crate::limits::MIB;

const MAX_FILE_BYTES: usize = 4 * MIB;
/// Includes may form a loop.
const MAX_FILES: usize = 100;

struct Setting {
    /// In lower case, as is `name`.
    section: String,
    subsection: Option<String>,
    name: String,
    value: String,
}

#[derive(Default)]
pub struct Config {
    /// The weakest first.
    settings: Vec<Setting>,
    /// Why a file was left out.
    pub problem: Option<Error>,
}

impl Config {
    pub fn text(&self, section: &str, name: &str) -> Option<&str> {
        let is_wanted = |setting: &&Setting| {
            setting.section == section && setting.subsection.is_none() && setting.name == name
        };
        Some(&self.settings.iter().rfind(is_wanted)?.value)
    }

    pub fn flag(&self, section: &str, name: &str) -> bool {
        self.text(section, name).is_some_and(is_true)
    }

    fn remote_urls(&self) -> Vec<String> {
        let is_url = |setting: &&Setting| setting.section == "remote" && setting.name == "url";
        let urls = self.settings.iter().filter(is_url);
        urls.map(|setting| setting.value.clone()).collect()
    }
}

pub fn is_true(value: &str) -> bool {
    Boolean::try_from(value).is_ok_and(Boolean::is_true)
}

/// The configuration of the repository in `git_dir`. Its worktrees share `common_dir`.
pub fn load(
    git_dir: &Path,
    common_dir: &Path,
    locations: &Locations,
    sources: &mut Sources,
) -> Result<Config> {
    let mut reader = Reader {
        git_dir,
        locations,
        sources,
        remote_urls: Vec::new(),
        asked_for_remotes: false,
        file_count: 0,
        config: Config::default(),
    };
    let config = reader.read_all(common_dir)?;
    if !reader.asked_for_remotes {
        return Ok(config);
    }
    // An include may depend on a remote that only a later file names.
    reader.remote_urls = config.remote_urls();
    reader.read_all(common_dir)
}

struct Reader<'a, 's> {
    git_dir: &'a Path,
    locations: &'a Locations,
    sources: &'a mut Sources<'s>,
    remote_urls: Vec<String>,
    asked_for_remotes: bool,
    file_count: usize,
    config: Config,
}

impl Reader<'_, '_> {
    fn read_all(&mut self, common_dir: &Path) -> Result<Config> {
        self.file_count = 0;
        for path in &self.locations.config_files {
            self.read(path)?;
        }
        self.read(&common_dir.join("config"))?;
        if self.config.flag("extensions", "worktreeconfig") {
            self.read(&self.git_dir.join("config.worktree"))?;
        }
        Ok(std::mem::take(&mut self.config))
    }

    /// A file that is closed to this user or makes no sense is noted and left out. Only a failure of the system is an
    /// error.
    fn read(&mut self, path: &Path) -> Result<()> {
        let settings = match self.settings_in(path) {
            Ok(settings) => settings,
            Err(error) if error.code == Code::Io => return Err(error),
            Err(error) => {
                let problem = error.within("What git's configuration would bring in or leave out");
                self.config.problem.get_or_insert(problem);
                return Ok(());
            }
        };
        for setting in settings {
            match self.included_by(&setting, path)? {
                Some(included) => self.read(&included)?,
                None => self.config.settings.push(setting),
            }
        }
        Ok(())
    }

    fn settings_in(&mut self, path: &Path) -> Result<Vec<Setting>> {
        let shown = self.sources.show(path);
        self.file_count += 1;
        if self.file_count > MAX_FILES {
            let problem = format!("{shown} is past the limit of {MAX_FILES} included files.");
            return Err(Code::TooLarge.error(problem));
        }
        let Some(bytes) = self.sources.read(path, MAX_FILE_BYTES)? else {
            return Ok(Vec::new());
        };
        parse(&bytes).ok_or_else(|| Code::InvalidArgument.error(format!("{shown} is not valid.")))
    }

    /// The file that `setting` includes, if it is an include whose condition holds. It is a line of the file `from`.
    fn included_by(&mut self, setting: &Setting, from: &Path) -> Result<Option<PathBuf>> {
        if setting.name != "path" {
            return Ok(None);
        }
        let folder = from.parent().unwrap_or(from);
        let applies = match (setting.section.as_str(), &setting.subsection) {
            ("include", None) => true,
            ("includeif", Some(condition)) => self.holds(condition, folder)?,
            _ => false,
        };
        if !applies {
            return Ok(None);
        }
        Ok(self.locations.resolve(&setting.value, folder))
    }

    /// `folder` is that of the file which has the condition.
    fn holds(&mut self, condition: &str, folder: &Path) -> Result<bool> {
        if let Some(pattern) = condition.strip_prefix("hasconfig:remote.*.url:") {
            self.asked_for_remotes = true;
            let fits = |url: &String| matches(pattern, url, Mode::empty());
            return Ok(self.remote_urls.iter().any(fits));
        }
        match condition.split_once(':') {
            Some(("gitdir", pattern)) => Ok(self.is_git_dir(pattern, folder, Mode::empty())),
            Some(("gitdir/i", pattern)) => Ok(self.is_git_dir(pattern, folder, Mode::IGNORE_CASE)),
            Some(("onbranch", pattern)) => self.is_on_branch(pattern),
            _ => Ok(false),
        }
    }

    fn is_git_dir(&self, pattern: &str, folder: &Path, mode: Mode) -> bool {
        let with_slashes = |path: &Path| super::show(Path::new(""), path);
        let pattern = with_subfolders(pattern);
        let pattern = if pattern.starts_with("~/") || pattern.starts_with("./") {
            let (start, rest) = pattern.split_at(2);
            let Some(start) = self.locations.resolve(start, folder) else {
                return false;
            };
            // The repository's path has no link in it, so the pattern's must have none.
            let start = dunce::canonicalize(&start).unwrap_or(start);
            with_slashes(&start.join(rest))
        } else if Path::new(&pattern).has_root() {
            pattern
        } else {
            format!("**/{pattern}")
        };
        matches(&pattern, &with_slashes(self.git_dir), mode)
    }

    fn is_on_branch(&mut self, pattern: &str) -> Result<bool> {
        let head = self.sources.read_line(&self.git_dir.join("HEAD"))?;
        let branch = head
            .as_deref()
            .and_then(|head| head.strip_prefix("ref: refs/heads/"));
        Ok(branch.is_some_and(|branch| matches(&with_subfolders(pattern), branch, Mode::empty())))
    }
}

/// In a condition, a final `/` stands for all that is below.
fn with_subfolders(pattern: &str) -> String {
    let rest = if pattern.ends_with('/') { "**" } else { "" };
    [pattern, rest].concat()
}

fn matches(pattern: &str, text: &str, mode: Mode) -> bool {
    gix_glob::wildmatch(
        pattern.into(),
        text.into(),
        mode | Mode::NO_MATCH_SLASH_LITERAL,
    )
}

/// The settings of one file, in order. `None` if it is not a configuration file.
fn parse(bytes: &[u8]) -> Option<Vec<Setting>> {
    let events = Events::from_bytes(bytes, None).ok()?;
    let mut settings = Vec::new();
    let mut section = String::new();
    let mut subsection = None;
    let mut name = String::new();
    let mut has_separator = false;
    let mut value = Vec::new();
    for event in events.iter() {
        match event {
            EventRef::SectionHeader {
                name,
                subsection_name,
                ..
            } => {
                section = name.to_string().to_lowercase();
                subsection = subsection_name.map(ToString::to_string);
            }
            EventRef::SectionValueName(given) => {
                name = given.to_string().to_lowercase();
                has_separator = false;
                value.clear();
            }
            EventRef::KeyValueSeparator => has_separator = true,
            EventRef::ValueNotDone(part) => value.extend_from_slice(part),
            EventRef::Value(part) | EventRef::ValueDone(part) => {
                value.extend_from_slice(part);
                // A name by itself is a flag that is on.
                let value = if has_separator {
                    normalize(&value).to_string()
                } else {
                    "true".into()
                };
                settings.push(Setting {
                    section: section.clone(),
                    subsection: subsection.clone(),
                    name: name.clone(),
                    value,
                });
            }
            _ => {}
        }
    }
    Some(settings)
}
