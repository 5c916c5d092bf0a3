//! Running a command that waits on the network, and hearing that it should stop.

pub fn block_on(command: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(command);
    // What is still under way ends with the process. To drop the runtime would wait for a fetch or
    // an index, and to shut it down would panic the threads that wait on its timers.
    std::mem::forget(runtime);
    result
}

/// A container's first process ignores any signal that it does not handle.
#[cfg(unix)]
pub fn stop_signal() -> std::io::Result<impl AsyncFnMut()> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move || {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
pub fn stop_signal() -> std::io::Result<impl AsyncFnMut()> {
    Ok(async || drop(tokio::signal::ctrl_c().await))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    #[test]
    fn a_thread_that_still_waits_when_the_command_ends_does_not_panic() {
        let mut waiting = None;
        super::block_on(async {
            let runtime = tokio::runtime::Handle::current();
            let wait = async { tokio::time::sleep(Duration::from_millis(200)).await };
            waiting = Some(std::thread::spawn(move || runtime.block_on(wait)));
            Ok(())
        })
        .unwrap();
        assert!(waiting.unwrap().join().is_ok());
    }
}
