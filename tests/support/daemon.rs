//! A real server from the system's packages, on loopback for one test.

use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use super::server::eventually;

/// Killed when dropped.
pub struct Daemon {
    child: Child,
    pub port: u16,
}

impl Daemon {
    /// Writes the settings, with a free port in place of `PORT`, and waits until that is open.
    pub fn start(command: &mut Command, file: &Path, settings: &str) -> Self {
        let free = TcpListener::bind("127.0.0.1:0").unwrap().local_addr();
        let port = free.unwrap().port();
        std::fs::write(file, settings.replace("PORT", &port.to_string())).unwrap();
        let child = command.arg(file).stdout(Stdio::null()).spawn().unwrap();
        let daemon = Self { child, port };
        eventually(|| TcpStream::connect(("127.0.0.1", port)).ok());
        daemon
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}
