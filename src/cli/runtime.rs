//! Running a command that waits on the network.

pub fn block_on(command: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(command);
    // A fetch or an index that is still under way must not hold up the exit.
    runtime.shutdown_background();
    result
}
