//! Ends running commands when the host dies. No hook of ours runs on `kill -9`, but the system closes our end of a
//! pipe, and a small shell that is reading the other end then kills every group that it was told of.

use std::io::{self, PipeWriter, Write};
use std::os::fd::AsFd;

use parking_lot::Mutex;
use rustix::process::{Pid, WaitOptions, waitpid};

use super::{DEFAULT_PATH, spawn};
use crate::process::{Environment, Launch};

/// A line is `+ id` or `- id`. `pkill -s` reaches members of their sessions that left the group, and `kin` holds the
/// descendants that left the session too.
const SCRIPT: &str = "# toolcrib watchdog
groups=' '
while read -r sign id; do
  if [ $sign = + ]; then groups=\"$groups$id \"; else groups=\"${groups%% $id *} ${groups#* $id }\"; fi
done
[ \"$groups\" != ' ' ] || exit 0
below() { for child in $(pgrep -P $1); do echo $child; below $child; done; }
kin=$(for id in $groups; do below $id; done)
end() { for id in $groups $kin; do kill -s $1 -- -$id; done; for id in $groups $kin; do pkill -$1 -s $id; done; }
end TERM; sleep 1; end KILL";

static STATE: Mutex<State> = Mutex::new(State { shell: None, groups: Vec::new() });

struct State {
    shell: Option<(Pid, PipeWriter)>,
    groups: Vec<Pid>,
}

/// Starts the watchdog ahead of a child, so that the child is unwatched only for the length of one write.
pub fn ready() {
    let mut state = STATE.lock();
    if state.shell.is_none() {
        state.restart();
    }
}

pub fn watch(group: Pid) {
    let mut state = STATE.lock();
    state.groups.push(group);
    state.report('+', group);
}

pub fn forget(group: Pid) {
    let mut state = STATE.lock();
    if let Some(index) = state.groups.iter().position(|&watched| watched == group) {
        state.groups.swap_remove(index);
        state.report('-', group);
    }
}

impl State {
    fn report(&mut self, sign: char, group: Pid) {
        if let Some((pid, _)) = self.shell.take_if(|(_, pipe)| tell(pipe, sign, group).is_err()) {
            // Someone killed it.
            let _ = waitpid(Some(pid), WaitOptions::empty());
            self.restart();
        }
    }

    fn restart(&mut self) {
        self.shell = start().ok();
        if let Some((_, pipe)) = &mut self.shell {
            let _ = self.groups.iter().try_for_each(|&group| tell(pipe, '+', group));
        }
    }
}

/// In one write, so that the host's death cannot leave half an id.
fn tell(pipe: &mut PipeWriter, sign: char, group: Pid) -> io::Result<()> {
    pipe.write_all(format!("{sign} {}\n", group.as_raw_pid()).as_bytes())
}

fn start() -> io::Result<(Pid, PipeWriter)> {
    let (reader, writer) = io::pipe()?;
    let env = Environment::from([("PATH".into(), DEFAULT_PATH.into())]);
    let launch = Launch::new("/bin/sh", &["-c", SCRIPT], "/".as_ref(), &env);
    Ok((spawn::spawn(&launch, [Some(reader.as_fd()), None, None])?, writer))
}
