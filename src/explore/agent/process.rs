//! Runs a command under the supervisor, and keeps a bounded part of what it prints.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;
use tokio::time::timeout;

use super::workspace::Workspace;

/// Only the end of the output is kept: the answer comes last, after an echo of every tool result.
const KEPT_STDOUT_BYTES: usize = 4 << 20;
const KEPT_STDERR_BYTES: usize = 64 << 10;
/// How long the supervisor has to end the agent's processes, and their pipes have to close.
const GRACE: Duration = Duration::from_secs(5);

pub struct ProcessOutput {
    /// `None` where the command was stopped.
    pub status: Option<ExitStatus>,
    pub stdout: String,
    pub stderr: String,
}

/// `stop`, or dropping the future, ends the command and all that it started.
pub async fn run(
    bugsleuth: &Path,
    workspace: &Workspace,
    command: Vec<OsString>,
    environment: Vec<(String, String)>,
    stop: impl Future<Output = ()>,
) -> io::Result<ProcessOutput> {
    let mut supervisor = Command::new(bugsleuth)
        .arg("supervise")
        .arg(workspace.root())
        .arg("--")
        .args(command)
        .env_clear()
        .env("HOME", workspace.home())
        .env("TMPDIR", workspace.temporary())
        .envs(environment)
        .current_dir(workspace.work())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        // In a group of its own the supervisor does not get Ctrl-C, so it survives to tidy up.
        .process_group(0)
        .spawn()?;
    // Closing this pipe is what tells the supervisor to end the agent.
    let stdin_pipe = supervisor.stdin.take();
    let stdout_pipe = supervisor.stdout.take();
    let stderr_pipe = supervisor.stderr.take();
    let mut stdout = Vec::new();
    let mut stderr = Vec::new();
    let status = {
        let mut finished = std::pin::pin!(async {
            let (status, (), ()) = tokio::join!(
                supervisor.wait(),
                keep_end(stdout_pipe, &mut stdout, KEPT_STDOUT_BYTES),
                keep_end(stderr_pipe, &mut stderr, KEPT_STDERR_BYTES),
            );
            status
        });
        tokio::select! {
            status = &mut finished => Some(status?),
            () = stop => {
                drop(stdin_pipe);
                timeout(GRACE, finished).await.ok();
                None
            }
        }
    };
    Ok(ProcessOutput {
        status,
        stdout: String::from_utf8_lossy(&stdout).into(),
        stderr: String::from_utf8_lossy(&stderr).into(),
    })
}

/// Reads to the end, keeping between `limit` and twice as many of the last bytes.
async fn keep_end(pipe: Option<impl AsyncRead + Unpin>, kept: &mut Vec<u8>, limit: usize) {
    let Some(mut pipe) = pipe else { return };
    let mut buffer = vec![0; 16 << 10];
    while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
        kept.extend(&buffer[..length]);
        if kept.len() > 2 * limit {
            kept.drain(..kept.len() - limit);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_flood_of_output_keeps_only_its_end() {
        let flood = tokio::io::repeat(b'.').take(1 << 20).chain(&b"end"[..]);
        let mut kept = Vec::new();
        keep_end(Some(flood), &mut kept, 100).await;
        assert!(kept.len() <= 200 && kept.ends_with(b"..end"));
    }
}
