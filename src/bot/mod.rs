//! The GitHub App: a delivery becomes a stored job, and a worker turns the job into one comment.

mod access;
mod admin;
mod admit;
mod budget;
mod command;
mod comment;
mod config;
mod diagnose;
mod failure;
mod identity;
pub mod intake;
mod janitor;
mod metrics;
mod once;
mod post;
mod redeliver;
mod routes;
mod rules;
mod run;
mod score;
mod speech;
mod survey;
mod trigger;
mod unlabelled;
pub mod vulnerability;
mod warm;
mod webhook;
mod worker;

use std::sync::Arc;

use tokio::net::TcpListener;
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

pub use self::comment::Answer;
pub use self::config::Config;
pub use self::identity::Identity;
use self::metrics::Metrics;
pub use self::routes::Secrets;
pub use self::rules::Rules;
use self::warm::Warmer;
use crate::github::App;
use crate::investigate::Investigator;
use crate::store::{Inbox, Step, Store};
use crate::util::data_dir::DataDir;

pub struct Bot {
    identity: Identity,
    store: Store,
    data: DataDir,
    investigator: Investigator,
    rules: Rules,
    inbox: Inbox,
    metrics: Metrics,
    warmer: Warmer,
    /// Wakes idle workers.
    queue_changed: Notify,
    /// Wakes the janitor.
    disk_changed: Notify,
    /// Once cancelled, no job is started.
    stopping: CancellationToken,
    /// Once cancelled, the jobs under way go back to the queue.
    out_of_time: CancellationToken,
}

impl Bot {
    pub fn new(
        identity: Identity,
        store: Store,
        data: DataDir,
        investigator: Investigator,
        rules: Rules,
    ) -> Arc<Self> {
        Arc::new(Self {
            inbox: Inbox::open(store.clone(), rules.max_queue),
            identity,
            store,
            data,
            investigator,
            rules,
            metrics: Metrics::new(),
            warmer: Warmer::default(),
            queue_changed: Notify::new(),
            disk_changed: Notify::new(),
            stopping: CancellationToken::new(),
            out_of_time: CancellationToken::new(),
        })
    }

    /// Serves until `stop` returns, and then until the jobs under way are done, the time for that
    /// is up, or `stop` returns again. Deliveries are stored to the last.
    pub async fn serve(
        self: Arc<Self>,
        app: App,
        listener: TcpListener,
        secrets: Secrets,
        mut stop: impl AsyncFnMut(),
    ) {
        let mut workers = JoinSet::new();
        let mut chores = JoinSet::new();
        for _ in 0..self.rules.workers.get() {
            workers.spawn(worker::work(self.clone(), Step::Authorize));
            workers.spawn(worker::work(self.clone(), Step::Diagnose));
        }
        chores.spawn(warm::work(self.clone(), app.clone()));
        chores.spawn(janitor::work(self.clone(), app.clone()));
        chores.spawn(redeliver::work(self.clone(), app.clone()));
        chores.spawn(score::keep_counting(self.clone()));
        chores.spawn(post::recheck(self.clone()));
        let closing = CancellationToken::new();
        let server = axum::serve(listener, routes::router(self.clone(), secrets));
        let server = tokio::spawn(
            server
                .with_graceful_shutdown(closing.clone().cancelled_owned())
                .into_future(),
        );

        stop().await;
        tracing::info!("stopping once the jobs under way are done");
        self.stopping.cancel();
        let mut drained = std::pin::pin!(workers.join_all());
        let is_drained = tokio::select! {
            _ = &mut drained => true,
            () = tokio::time::sleep(self.rules.drain) => false,
            () = stop() => false,
        };
        self.out_of_time.cancel();
        closing.cancel();
        let last_words = async {
            if !is_drained {
                drained.await;
            }
            server.await
        };
        tokio::time::timeout(worker::POLL * 5, last_words)
            .await
            .ok();
    }
}
