//! Ends running commands when the host dies. No hook of ours runs on `kill -9`, but the system closes our end of a
//! pipe, and a small shell that is reading the other end then kills every group that it was told of.

use std::io::{self, PipeWriter, Write};
use std::os::fd::AsFd;

use parking_lot::Mutex;
use rustix::process::{Pid, WaitOptions, waitpid};

use super::{DEFAULT_PATH, spawn};
use crate::error::IfFound;
use crate::process::{Environment, Launch};

/// A line is `+ id` or `- id`, where an id is a group's, or `p` and the number of a pipe. `pkill -s` reaches members of
/// a session that left the group, and `below` finds the descendants that left the session too.
const SCRIPT: &str = r#"# toolcrib watchdog
ids=' '
while read -r sign id; do
  if [ $sign = + ]; then ids="$ids$id "; else ids="${ids%% $id *} ${ids#* $id }"; fi
done
[ "$ids" != ' ' ] || exit 0
holders() { ls -l /proc/[0-9]*/fd/[12] | sed -n "s|.* /proc/\([0-9]*\)/fd/. -> pipe:\[$1\]\$|\1|p"; }
below() { echo $1; for child in $(pgrep -P $1); do below $child; done; }
expand() { case $1 in p*) holders ${1#p};; *) below $1;; esac; }
all=$(for id in $ids; do expand $id; done)
end() { for id in $all; do kill -s $1 -- -$id; done; for id in $all; do pkill -$1 -s $id; done; }
end TERM; sleep 1; end KILL"#;

static STATE: Mutex<State> = Mutex::new(State {
    shell: None,
    ids: Vec::new(),
});

struct State {
    shell: Option<(Pid, PipeWriter)>,
    ids: Vec<String>,
}

/// Watches the group that `spawn` starts. A child runs before its id is known here, on a busy machine for a good while,
/// so until then it is known by its `output` pipe, where the system has a `/proc` to find that in.
pub fn watch(output: &PipeWriter, spawn: impl FnOnce() -> io::Result<Pid>) -> io::Result<Pid> {
    let pipe = format!("p{}", rustix::fs::fstat(output)?.st_ino);
    let watched = STATE.lock().change(Some(&pipe), None);
    // A command that nothing would end is not started.
    let spawned = watched.and_then(|()| spawn());
    let group = spawned
        .as_ref()
        .ok()
        .map(|group| group.as_raw_pid().to_string());
    // The id is kept even if this fails, and the next change tells a new watchdog of it.
    let _ = STATE.lock().change(group.as_deref(), Some(&pipe));
    spawned
}

pub fn forget(group: Pid) {
    // As above.
    let _ = STATE
        .lock()
        .change(None, Some(&group.as_raw_pid().to_string()));
}

impl State {
    fn change(&mut self, added: Option<&str>, removed: Option<&str>) -> io::Result<()> {
        self.ids.extend(added.map(String::from));
        let removed = self
            .ids
            .iter()
            .position(|id| Some(id.as_str()) == removed)
            .map(|at| self.ids.swap_remove(at));
        let lines = added
            .map(|id| line('+', id))
            .into_iter()
            .chain(removed.map(|id| line('-', &id)));
        // In one write, so that the host's death cannot leave half an id.
        let lines: String = lines.collect();
        if let Some((pid, _)) = self
            .shell
            .take_if(|(_, pipe)| pipe.write_all(lines.as_bytes()).is_err())
        {
            // Someone killed it. If the host has reaped it already, there is nothing to wait for.
            let _ = waitpid(Some(pid), WaitOptions::empty());
        }
        if self.shell.is_some() || self.ids.is_empty() {
            return Ok(());
        }
        // A system with no `/bin/sh` goes without.
        self.shell = start().if_found()?;
        let Some((_, pipe)) = &mut self.shell else {
            return Ok(());
        };
        self.ids
            .iter()
            .try_for_each(|id| pipe.write_all(line('+', id).as_bytes()))
    }
}

fn line(sign: char, id: &str) -> String {
    format!("{sign} {id}\n")
}

fn start() -> io::Result<(Pid, PipeWriter)> {
    let (reader, writer) = io::pipe()?;
    let env = Environment::from([("PATH".into(), DEFAULT_PATH.into())]);
    let launch = Launch::new("/bin/sh", &["-c", SCRIPT], "/".as_ref());
    Ok((
        spawn::spawn(&launch, &env, [Some(reader.as_fd()), None, None])?,
        writer,
    ))
}
