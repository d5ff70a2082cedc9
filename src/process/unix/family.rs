//! Finds a child's descendants. Some leave its process group, as `timeout` and shells with job control do.

use rustix::process::Pid;

pub struct Member {
    pub pid: Pid,
    pub group: Pid,
    parent: Option<Pid>,
    session: Pid,
}

/// The running processes that are in `leader`'s session or among `known`, or that descend from one that is. `None`
/// where the system has no `/proc` to tell by.
pub fn living(leader: Pid, known: &[Pid]) -> Option<Vec<Member>> {
    let is_root = |process: &Member| process.session == leader || known.contains(&process.pid);
    let (mut family, mut others): (Vec<_>, Vec<_>) = pids()?.filter_map(read).partition(is_root);
    let mut checked = 0;
    while let Some(pid) = family.get(checked).map(|member| member.pid) {
        family.extend(others.extract_if(.., |other| other.parent == Some(pid)));
        checked += 1;
    }
    Some(family)
}

pub fn has_session(leader: Pid) -> bool {
    // SAFETY: it takes no pointer. rustix's own form cannot give the 0 of a kernel thread.
    pids().into_iter().flatten().any(|pid| unsafe { libc::getsid(pid) } == leader.as_raw_pid())
}

fn pids() -> Option<impl Iterator<Item = i32>> {
    Some(std::fs::read_dir("/proc").ok()?.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok()))
}

fn read(pid: i32) -> Option<Member> {
    let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The program's name comes before these fields, and may hold anything.
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    fields.next().filter(|state| !matches!(*state, "Z" | "X"))?;
    let mut next = || fields.next()?.parse().ok().filter(|&id| id > 0).and_then(Pid::from_raw);
    Some(Member { pid: Pid::from_raw(pid)?, parent: next(), group: next()?, session: next()? })
}
