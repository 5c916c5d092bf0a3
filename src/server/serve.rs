//! Starts the workers, the background tasks and the routes, and stops them in order.

use std::num::NonZeroU8;
use std::sync::Arc;
use std::time::Duration;

use secrecy::SecretString;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::redeliver::Redelivery;
use super::tasks::janitor::Janitor;
use super::tasks::{inbox, warm};
use super::webhook::Receiver;
use super::{admin, connections, routes};
use crate::bot::Workers;
use crate::bot::jobs::{self, JobContext};
use crate::forge::Webhook;
use crate::publish::{Chat, Notifier};
use crate::store::{Intake, Step};

/// How long stopping may take once the time for the jobs is up.
const LAST_WAIT: Duration = Duration::from_secs(5);

/// `docs/operations.md` explains each.
pub struct ServerSettings {
    pub workers: NonZeroU8,
    pub max_queue: u64,
    pub max_disk_bytes: u64,
    pub keep_runs: Duration,
    pub redeliver_every: Duration,
    pub drain: Duration,
    /// The time between looks at the issues that people have filed or linked on the inbox's page.
    pub poll_every: Duration,
    /// Turns the operator's pages on.
    pub admin_token: Option<SecretString>,
}

pub struct Server {
    pub context: Arc<JobContext>,
    pub webhook: Arc<dyn Webhook>,
    pub settings: ServerSettings,
    pub chat: Option<Chat>,
}

impl Server {
    /// Serves until `stop` returns, and then until the jobs under way are done, the time for that
    /// is up, or `stop` returns again. Deliveries are stored to the last.
    pub async fn serve(self, listener: TcpListener, mut stop: impl AsyncFnMut()) {
        let workers = Workers {
            context: self.context.clone(),
            queue_changed: Arc::default(),
            stopping: CancellationToken::new(),
            out_of_time: CancellationToken::new(),
        };
        let mut working = JoinSet::new();
        for _ in 0..self.settings.workers.get() {
            working.spawn(workers.clone().work(Step::Admit));
            working.spawn(workers.clone().work(Step::Diagnose));
        }
        working.spawn(workers.clone().work(Step::Score));
        let (to_warm, waiting) = warm::queue();
        let receiver = self.receiver(&workers, to_warm);
        let _tasks = self.start_tasks(waiting, receiver.clone());
        inbox::start(
            self.context.clone(),
            self.settings.poll_every,
            workers.stopping.clone(),
        );
        let closing = CancellationToken::new();
        let router = self.router(&workers, receiver);
        let server = tokio::spawn(connections::serve(listener, router, closing.clone()));

        stop().await;
        tracing::info!("stopping once the jobs under way are done");
        workers.stopping.cancel();
        let mut drained = std::pin::pin!(working.join_all());
        let is_drained = tokio::select! {
            _ = &mut drained => true,
            () = tokio::time::sleep(self.settings.drain) => false,
            () = stop() => false,
        };
        workers.out_of_time.cancel();
        closing.cancel();
        let stopped = async {
            if !is_drained {
                drained.await;
            }
            server.await
        };
        tokio::time::timeout(LAST_WAIT, stopped).await.ok();
    }

    /// They end when the set is dropped.
    fn start_tasks(&self, to_warm: warm::Waiting, receiver: Arc<Receiver>) -> JoinSet<()> {
        let context = &self.context;
        let janitor = Janitor {
            store: context.store.clone(),
            data: context.data.clone(),
            host: context.forge.site().host().into(),
            keep_runs: self.settings.keep_runs,
            max_disk_bytes: self.settings.max_disk_bytes,
            metrics: context.metrics.clone(),
        };
        let queue_changed = receiver.queue_changed.clone();
        let redelivery = Redelivery {
            receiver,
            store: context.store.clone(),
            write_interval: context.settings.pace.write_interval,
        };
        let notifier = Notifier {
            chat: self.chat.clone(),
            store: context.store.clone(),
            site: context.forge.site().clone(),
            first_wait: context.settings.retry_wait,
            interval: context.settings.pace.write_interval,
        };
        let mut tasks = JoinSet::new();
        tasks.spawn(notifier.work());
        tasks.spawn(jobs::group::keep_queueing(context.clone(), queue_changed));
        tasks.spawn(janitor.work(context.disk_changed.clone(), context.settings.lease));
        tasks.spawn(redelivery.work(self.settings.redeliver_every));
        tasks.spawn(warm::work(context.clone(), to_warm));
        tasks.spawn(jobs::score::keep_counting_thumbs(context.clone()));
        tasks.spawn(jobs::looks::keep_looking(context.clone()));
        tasks.spawn(jobs::looks::keep_checking_repositories(context.clone()));
        tasks
    }

    fn receiver(&self, workers: &Workers, to_warm: warm::Sender) -> Arc<Receiver> {
        let context = &self.context;
        Arc::new(Receiver {
            webhook: self.webhook.clone(),
            intake: Intake::open(context.store.clone(), self.settings.max_queue),
            store: context.store.clone(),
            settings: context.settings.clone(),
            metrics: context.metrics.clone(),
            to_warm,
            heard_from: Default::default(),
            queue_changed: workers.queue_changed.clone(),
            disk_changed: context.disk_changed.clone(),
        })
    }

    fn router(&self, workers: &Workers, receiver: Arc<Receiver>) -> axum::Router {
        let context = &self.context;
        let pages = self
            .settings
            .admin_token
            .clone()
            .map(|token| admin::router(token, context.clone(), workers.queue_changed.clone()));
        routes::router(receiver, workers.stopping.clone())
            .merge(pages.unwrap_or_else(admin::turned_off))
    }
}
