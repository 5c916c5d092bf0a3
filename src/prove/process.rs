//! Runs one sandbox to its end, or stops it at a limit.

use std::collections::HashMap;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use super::limits::MAX_PROCESSES;
use crate::diagnosis::NotRun;
use crate::util::text;

const MAX_OUTPUT_BYTES: u64 = 8 << 20;
const WATCH_EVERY: Duration = Duration::from_millis(100);
const PAGE_BYTES: u64 = 4_096;
const STARTED: &str = "bugsleuth: started\n";

pub struct Ended {
    pub code: i32,
    pub output: String,
}

/// For `sh -c`, with the command as its arguments. It unpacks its input, and gives each file the
/// present time, so that no build takes a changed file for one that it has seen.
pub fn script(first: &str) -> String {
    format!(
        "exec 2>&1; {first} && tar -xmof - && echo '{}' && exec env \"$@\" </dev/null",
        STARTED.trim_end()
    )
}

/// `command` runs a [`script`]. With `memory`, we watch its processes ourselves. Dropping the future
/// kills it.
pub async fn run(
    mut command: Command,
    archive: &[u8],
    memory: Option<u64>,
) -> Result<Ended, NotRun> {
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.kill_on_drop(true).spawn().map_err(did_not_start)?;
    let id = child.id().unwrap_or_default();
    let (input, output, errors) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let feed = async move {
        // A sandbox that does not read it all has failed, and says why.
        input.expect("piped").write_all(archive).await.ok();
        Ok(())
    };
    let wait = async { child.wait().await.map_err(did_not_start) };
    let ended = async { tokio::try_join!(feed, read(output), read(errors), wait) };
    let ((), output, errors, status) = tokio::select! {
        ended = ended => ended?,
        () = exceeds(id, memory.unwrap_or_default()), if memory.is_some() => return Err(NotRun::Limit),
    };
    match (output.split_once(STARTED), status.code()) {
        // The kernel has killed it for its memory.
        (Some(_), None | Some(137)) => Err(NotRun::Limit),
        (Some((_, output)), Some(code)) => Ok(Ended {
            code,
            output: output.into(),
        }),
        (None, _) if output.contains("No space left") => Err(NotRun::Limit),
        (None, _) => Err(did_not_start(errors + &output)),
    }
}

/// The cause may name the operator's machines, so it goes to the log alone.
pub fn did_not_start(cause: impl ToString) -> NotRun {
    let cause = text::one_line(&cause.to_string());
    tracing::warn!("the sandbox did not start: {}", text::clip(&cause, 600));
    NotRun::Sandbox
}

async fn read(pipe: Option<impl AsyncRead + Unpin>) -> Result<String, NotRun> {
    let mut bytes = Vec::new();
    let mut pipe = pipe.expect("piped").take(MAX_OUTPUT_BYTES);
    pipe.read_to_end(&mut bytes).await.map_err(did_not_start)?;
    match pipe.limit() {
        0 => Err(NotRun::Limit),
        _ => Ok(String::from_utf8_lossy(&bytes).into()),
    }
}

/// Returns once the process and its descendants take too much. With no control group, the kernel
/// bounds only each process's own memory, and not the number of root's processes.
async fn exceeds(id: u32, memory: u64) {
    loop {
        tokio::time::sleep(WATCH_EVERY).await;
        let mut children = HashMap::<_, Vec<_>>::new();
        for process in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
            let stat = std::fs::read(process.path().join("stat")).unwrap_or_default();
            if let Some([id, parent, threads, pages]) = figures(&String::from_utf8_lossy(&stat)) {
                children
                    .entry(parent)
                    .or_default()
                    .push((id, threads, pages));
            }
        }
        let (mut pending, mut all_threads, mut all_pages) = (vec![u64::from(id)], 0, 0);
        while let Some(parent) = pending.pop() {
            for (id, threads, pages) in children.remove(&parent).unwrap_or_default() {
                pending.push(id);
                all_threads += threads;
                all_pages += pages;
            }
        }
        if all_threads >= MAX_PROCESSES || all_pages * PAGE_BYTES > memory {
            return;
        }
    }
}

/// The line is "id (name) state parent …", where the name may hold anything.
fn figures(stat: &str) -> Option<[u64; 4]> {
    let id = stat.split(' ').next()?.parse().ok()?;
    let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
    let field = |index: usize| fields.get(index)?.parse().ok();
    Some([id, field(1)?, field(17)?, field(21)?])
}
