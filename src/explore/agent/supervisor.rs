//! A small process between bugsleuth and an agent, which leaves nothing of the agent behind.
//!
//! Its standard input is a pipe from bugsleuth. That closes however bugsleuth lets go: at a
//! timeout, when a job is cancelled, on Ctrl-C, even on SIGKILL. So no signal handler is needed.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::Command;
use std::sync::mpsc;

use anyhow::{Context, ensure};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::workspace::{PREFIX, PROMPT_FILE};

/// Runs `command`, ends every process that it started, removes `folder`, and returns the
/// command's exit code.
pub fn supervise(folder: &Path, command: &[OsString]) -> anyhow::Result<i32> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    ensure!(name.starts_with(PREFIX), "this is no agent's folder");
    let (program, arguments) = command.split_first().context("no command")?;
    orphans::adopt()?;
    let mut child = Command::new(program)
        .args(arguments)
        .stdin(File::open(folder.join(PROMPT_FILE))?)
        .process_group(0)
        .spawn()
        .with_context(|| format!("cannot start {}", program.display()))?;
    let leader = Pid::from_child(&child);

    let (exited, ended) = mpsc::channel();
    let released = exited.clone();
    std::thread::spawn(move || {
        // Not reaped yet, so that its id cannot pass to a stranger before the kill below.
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        waitid(WaitId::Pid(leader), options).ok();
        exited.send(())
    });
    std::thread::spawn(move || {
        io::copy(&mut io::stdin(), &mut io::sink()).ok();
        released.send(())
    });
    ended.recv()?;

    kill_process_group(leader, Signal::KILL).ok();
    child.kill().ok();
    let status = child.wait()?;
    orphans::end();
    std::fs::remove_dir_all(folder).ok();
    Ok(status
        .code()
        .unwrap_or_else(|| 128 + status.signal().unwrap_or(0)))
}

/// Agents start helpers in process groups of their own. Linux hands them to us as their parents end.
#[cfg(target_os = "linux")]
mod orphans {
    use rustix::process::{
        Pid, Signal, WaitOptions, getpid, kill_process, set_child_subreaper, waitpid,
    };

    pub fn adopt() -> std::io::Result<()> {
        Ok(set_child_subreaper(Some(getpid()))?)
    }

    pub fn end() {
        loop {
            let mut killed = children();
            killed.retain(|&child| kill_process(child, Signal::KILL).is_ok());
            if killed.is_empty() {
                return;
            }
            for child in killed {
                waitpid(Some(child), WaitOptions::empty()).ok();
            }
        }
    }

    fn children() -> Vec<Pid> {
        let us = std::process::id().to_string();
        let child = |entry: std::fs::DirEntry| {
            let id = entry.file_name().to_str()?.parse().ok()?;
            let stat = std::fs::read(entry.path().join("stat")).ok()?;
            // "id (name) state parent …", where the name may hold anything.
            let stat = String::from_utf8_lossy(&stat);
            let parent = stat.rsplit_once(") ")?.1.split(' ').nth(1)?;
            Pid::from_raw(id).filter(|_| parent == us)
        };
        let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        processes.filter_map(child).collect()
    }
}

#[cfg(not(target_os = "linux"))]
mod orphans {
    pub fn adopt() -> std::io::Result<()> {
        Ok(())
    }

    pub fn end() {}
}
