//! A test in bubblewrap, with the tools and the dependencies of this machine.

use std::path::{Path, PathBuf};

use tokio::process::Command;

use super::installed::{self, Installed};
use super::limits::{MAX_PROCESSES, ProofLimits};
use super::process;
use crate::util::sandbox::Sandbox;

/// In a namespace of its own, a test could mount as much memory as it likes. And root's test could
/// change the kernel's settings below `/proc`, even with no capability.
const ISOLATION: &str = "--unshare-all --unshare-user --disable-userns --die-with-parent \
    --new-session --cap-drop ALL --proc /proc --remount-ro /proc --dev /dev";

pub fn command(
    program: &Path,
    hidden: &[PathBuf],
    installed: &Installed,
    limits: ProofLimits,
    words: &[String],
) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(installed::variables());
    command.args(ISOLATION.split(' '));
    let size = limits.folder().to_string();
    let empty = |command: &mut Command, folder: &Path| {
        command.args(["--size", &size, "--tmpfs"]).arg(folder);
    };
    let home = dirs::home_dir().filter(|home| home.parent().is_some());
    for folder in ["/dev/shm".into(), "/tmp".into()].into_iter().chain(home) {
        empty(&mut command, &folder);
    }
    let system = Sandbox {
        bubblewrap: program.into(),
        readable: installed.tools.clone(),
        hidden: hidden.into(),
    };
    command.args(system.mount_words());
    empty(&mut command, &installed.top);
    for path in &installed.dependencies {
        command.arg("--ro-bind").args([path, path]);
    }
    for path in &installed.hidden {
        match path.is_dir() {
            true => command.args(["--size", "4096", "--tmpfs"]),
            false => command.args(["--ro-bind", "/dev/null"]),
        }
        .arg(path);
    }
    command.arg("--dir").arg(&installed.start);
    command.args(["--remount-ro", "/dev", "--remount-ro", "/", "--chdir"]);
    // Shells differ in the flag for processes.
    let bounds = format!(
        "ulimit -c 0 && ulimit -d {} && {{ ulimit -u {MAX_PROCESSES} || ulimit -p {MAX_PROCESSES}; }} 2>/dev/null",
        limits.memory >> 10
    );
    command.arg(&installed.start);
    command.args(["--", "/bin/sh", "-c", &process::script(&bounds), "sh"]);
    command.args(words);
    command
}
