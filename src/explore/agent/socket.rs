//! The two ends of the socket by which an agent reaches the tools. The snapshot, the funnel and the
//! call log stay in bugsleuth's own process, so the agent needs no access to any of them.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::Path;

use anyhow::Context;
use tokio::net::UnixListener;
use tokio::task::JoinSet;

use crate::explore::mcp::{FunnelTools, Server};

/// Some agents connect once to list the tools and again to call them.
const MAX_CONNECTIONS: usize = 16;

/// Serves until it is dropped.
pub async fn host(listener: UnixListener, server: Server<FunnelTools>) -> io::Error {
    let mut clients = JoinSet::new();
    loop {
        let (input, output) = match listener.accept().await {
            Ok((stream, _)) => stream.into_split(),
            Err(error) => return error,
        };
        while clients.try_join_next().is_some() {}
        if clients.len() < MAX_CONNECTIONS {
            clients.spawn(server.clone().talk(input, output));
        }
    }
}

/// Joins standard input and output to the socket, until the host has no more to say.
pub fn bridge(socket: &Path) -> anyhow::Result<()> {
    let from_host = UnixStream::connect(socket)
        .with_context(|| format!("cannot connect to {}", socket.display()))?;
    let to_host = from_host.try_clone()?;
    std::thread::spawn(move || {
        forward(io::stdin(), &to_host).ok();
        to_host.shutdown(Shutdown::Write)
    });
    Ok(forward(from_host, io::stdout())?)
}

/// Unlike `io::copy`, this holds nothing back: each side waits for the other's whole message.
fn forward(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
    let mut buffer = [0; 8192];
    loop {
        let length = from.read(&mut buffer)?;
        if length == 0 {
            return Ok(());
        }
        to.write_all(&buffer[..length])?;
        to.flush()?;
    }
}
