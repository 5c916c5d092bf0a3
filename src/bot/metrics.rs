//! What Prometheus scrapes. Anyone may read it, so it names no repository and no person.

use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use prometheus_client::encoding::text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

use crate::model::meter::Spent;
use crate::store::{self, QueueDepth};

type By<M> = Family<[(&'static str, &'static str); 1], M>;

pub struct Metrics {
    registry: Registry,
    deliveries: By<Counter>,
    attempts: By<Counter>,
    outcomes: By<Counter>,
    tokens: By<Counter>,
    cost: Counter<f64, AtomicU64>,
    steps: By<Histogram>,
    queue: By<Gauge>,
    oldest: Gauge,
    database_up: Gauge,
    pub disk: Gauge,
}

impl Metrics {
    pub fn new() -> Self {
        fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
            let metric = M::default();
            registry.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("bugsleuth");
        let steps = By::<Histogram>::new_with_constructor(|| {
            Histogram::new(exponential_buckets(0.05, 3.0, 10))
        });
        registry.register("step_seconds", "Time of each step of a job", steps.clone());
        let all = &mut registry;
        Self {
            deliveries: add(all, "deliveries", "Webhook deliveries by our answer"),
            attempts: add(all, "attempts", "Attempts at a job by how they ended"),
            outcomes: add(all, "outcomes", "Runs by what they found"),
            tokens: add(all, "tokens", "Tokens to and from models"),
            cost: add(all, "cost_usd", "Spend on models with a known price"),
            queue: add(all, "queue_jobs", "Unfinished jobs of all replicas"),
            oldest: add(
                all,
                "queue_oldest_seconds",
                "Age of the oldest unfinished job",
            ),
            database_up: add(all, "database_up", "0 where the queue's figures are stale"),
            disk: add(all, "disk_bytes", "Size of the mirrors and caches"),
            steps,
            registry,
        }
    }

    pub fn count_delivery(&self, answer: &'static str) {
        self.deliveries.get_or_create(&[("answer", answer)]).inc();
    }

    pub fn count_attempt(&self, ending: &'static str) {
        self.attempts.get_or_create(&[("ending", ending)]).inc();
    }

    pub fn count_outcome(&self, outcome: &'static str) {
        self.outcomes.get_or_create(&[("outcome", outcome)]).inc();
    }

    pub fn count_spend(&self, spent: Spent) {
        for (kind, tokens) in [
            ("input", spent.input_tokens),
            ("output", spent.output_tokens),
        ] {
            self.tokens.get_or_create(&[("kind", kind)]).inc_by(tokens);
        }
        self.cost.inc_by(spent.usd.max(0.0));
    }

    pub async fn time<T>(&self, step: &'static str, work: impl Future<Output = T>) -> T {
        let start = Instant::now();
        let result = work.await;
        self.record_step(step, start.elapsed());
        result
    }

    pub fn record_step(&self, step: &'static str, time: Duration) {
        self.steps
            .get_or_create(&[("step", step)])
            .observe(time.as_secs_f64());
    }

    pub fn encode(&self, depth: Option<QueueDepth>) -> String {
        self.database_up.set(depth.is_some().into());
        if let Some(depth) = depth {
            self.queue
                .get_or_create(&[("state", "waiting")])
                .set(depth.waiting);
            self.queue
                .get_or_create(&[("state", "running")])
                .set(depth.running);
            self.oldest
                .set(depth.oldest.map_or(0, |at| (store::now() - at) / 1000));
        }
        let mut page = String::new();
        text::encode(&mut page, &self.registry).expect("a string takes any text");
        page
    }
}
