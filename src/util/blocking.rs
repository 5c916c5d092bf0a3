//! Keeps reading, indexing and parsing off the async threads.

/// Runs `work` on a blocking thread. A panic in it continues in the caller.
pub async fn run<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| error.try_into_panic())
    {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // Cancelled: the runtime is shutting down and is about to drop the caller.
        Err(Err(_)) => std::future::pending().await,
    }
}
