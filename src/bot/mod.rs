//! The GitHub App: a delivery becomes a stored job, and a worker turns the job into one comment.

mod command;
mod comment;
pub mod intake;
mod job;
mod retry;
mod trigger;
mod warm;
mod webhook;
mod worker;

use std::num::NonZeroU8;
use std::sync::Arc;

use secrecy::SecretString;
use tokio::net::TcpListener;
use tokio::sync::Notify;
use tokio::task::JoinSet;

pub use self::warm::Warmer;
use crate::data_dir::DataDir;
use crate::github::App;
use crate::investigate::Investigator;
use crate::store::{Step, Store};

pub struct Bot {
    pub app: App,
    pub webhook_secret: SecretString,
    pub store: Store,
    pub data: DataDir,
    pub investigator: Investigator,
    /// Wakes idle workers.
    pub queue_changed: Notify,
    pub warmer: Warmer,
}

impl Bot {
    /// Serves until `stop`. Jobs under way are then abandoned, and resume at the next start.
    pub async fn serve(
        self,
        listener: TcpListener,
        workers: NonZeroU8,
        stop: impl Future<Output = ()> + Send + 'static,
    ) -> std::io::Result<()> {
        let bot = Arc::new(self);
        let mut tasks = JoinSet::new();
        tasks.spawn(warm::work(bot.clone()));
        for _ in 0..workers.get() {
            tasks.spawn(worker::work(bot.clone(), Step::Authorize));
            tasks.spawn(worker::work(bot.clone(), Step::Diagnose));
        }
        axum::serve(listener, webhook::router(bot))
            .with_graceful_shutdown(stop)
            .await
    }
}
