//! These run on SQLite, or on PostgreSQL where `BUGSLEUTH_TEST_POSTGRES` names a server.

mod scores;

use std::time::Duration;

use sqlx::{AnyConnection, AssertSqlSafe, Connection};
use tempfile::TempDir;
use tokio::task::JoinSet;

use super::*;
use crate::diagnosis::{CapScope, Outcome, Record};
use crate::forge::{Grant, RepositoryRef};
use crate::investigate::{Cost, Ledger};
use crate::trigger::{Cause, Command, CommandForm, Trigger};

const LONG: Duration = Duration::from_hours(1);

struct Fixture {
    store: Store,
    intake: Intake,
    _folder: TempDir,
}

async fn new_address(folder: &TempDir) -> Address {
    let Ok(server) = std::env::var("BUGSLEUTH_TEST_POSTGRES") else {
        return Address::Sqlite(folder.path().join("a ?#%20é.db"));
    };
    sqlx::any::install_default_drivers();
    let name = format!("test_{}", fastrand::u64(..));
    let mut connection = AnyConnection::connect(&server).await.unwrap();
    let create = sqlx::raw_sql(AssertSqlSafe(format!("CREATE DATABASE {name}")));
    create.execute(&mut connection).await.unwrap();
    let mut url = url::Url::parse(&server).unwrap();
    url.set_path(&name);
    Address::Postgres(url.as_str().into())
}

impl Fixture {
    async fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&new_address(&folder).await).await.unwrap();
        Self {
            intake: Intake::open(store.clone(), 1_000),
            store,
            _folder: folder,
        }
    }

    async fn admit(&self, trigger: Trigger) {
        assert_eq!(self.intake.put(trigger).await, Receipt::Stored);
        while let Some(job) = self.store.claim(Step::Admit, LONG).await.unwrap() {
            self.end(
                &job,
                JobResult::Admitted {
                    by_maintainer: true,
                },
            )
            .await;
        }
    }

    async fn next(&self) -> Option<Job> {
        self.store.claim(Step::Diagnose, LONG).await.unwrap()
    }

    async fn end(&self, job: &Job, result: JobResult) {
        self.store.end_attempt(job, &result).await.unwrap();
    }

    async fn states(&self) -> Vec<State> {
        self.store
            .list(None, None)
            .await
            .unwrap()
            .iter()
            .map(|job| job.state)
            .collect()
    }
}

fn label(repository: u64, issue: u64) -> Trigger {
    Trigger {
        delivery: None,
        repository: RepositoryRef {
            id: 5_000_000_000 + repository,
            name: "acme/shop".into(),
            grant: Grant(repository),
        },
        issue,
        cause: Cause::Labeled,
        labels: vec!["bug".into()],
        sender: None,
        login_to_check: None,
        comment: None,
        command: None,
        by_reporter: false,
        labelled_at: None,
    }
}

fn command(comment_id: u64) -> Trigger {
    Trigger {
        cause: Cause::Command,
        comment: Some(comment_id),
        command: Some(Command {
            form: CommandForm::Diagnose,
            text: "a zero \0 byte".into(),
        }),
        ..label(1, 1)
    }
}

#[tokio::test]
async fn a_repeated_delivery_is_one_job_and_opened_with_labeled_one_run() {
    let fixture = Fixture::new().await;
    let delivery = |id: &str, cause| Trigger {
        delivery: Some(id.into()),
        cause,
        ..label(1, 1)
    };
    fixture.admit(delivery("a", Cause::Opened)).await;
    fixture
        .end(&fixture.next().await.unwrap(), JobResult::Done)
        .await;
    for trigger in [
        delivery("a", Cause::Opened),
        delivery("b", Cause::Labeled),
        delivery("c", Cause::Labeled),
    ] {
        tokio::time::sleep(Duration::from_millis(2)).await;
        fixture.admit(trigger).await;
    }
    assert_eq!(
        fixture.states().await,
        [State::Done, State::Merged, State::Waiting]
    );
}

#[tokio::test]
async fn an_issue_has_one_job_running_and_one_waiting() {
    let fixture = Fixture::new().await;
    fixture.admit(label(1, 1)).await;
    let first = fixture.next().await.unwrap();
    for trigger in [command(1), command(2), label(1, 1), command(3)] {
        fixture.admit(trigger).await;
    }
    let depth = fixture.store.depth().await.unwrap();
    assert_eq!((depth.running, depth.waiting), (1, 1));
    assert!(fixture.next().await.is_none());
    fixture.end(&first, JobResult::Done).await;
    let mut commands = fixture
        .store
        .comments_answered_by(&fixture.next().await.unwrap())
        .await
        .unwrap();
    commands.sort_unstable();
    assert_eq!(commands, [1, 2, 3]);
}

#[tokio::test]
async fn a_lapsed_lease_passes_on_with_the_checkpoint_and_fences_its_holder_out() {
    let fixture = Fixture::new().await;
    let store = &fixture.store;
    fixture.admit(label(1, 1)).await;
    let stale = store
        .claim(Step::Diagnose, Duration::ZERO)
        .await
        .unwrap()
        .unwrap();
    store.save_exploration(stale.lease, "{}").await.unwrap();
    let job = fixture.next().await.unwrap();
    assert_eq!((job.attempts, job.exploration.as_deref()), (2, Some("{}")));

    for refused in [
        store.renew(stale.lease, LONG).await,
        store.save_record(stale.lease, &diagnosed(), None).await,
        store
            .save_status(stale.lease, (&stale.trigger).into(), "{}", false)
            .await,
        store.end_attempt(&stale, &JobResult::Done).await,
    ] {
        assert!(matches!(refused, Err(LeaseError::Lost)));
    }
    assert!(fixture.next().await.is_none());
    fixture.end(&job, JobResult::Done).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_workers_claim_each_job_once() {
    let fixture = Fixture::new().await;
    for issue in 0..20 {
        fixture.admit(label(issue % 3, issue)).await;
    }
    let claim = |store: Store| async move { store.claim(Step::Diagnose, LONG).await.unwrap() };
    let claims: JoinSet<_> = (0..30).map(|_| claim(fixture.store.clone())).collect();
    let mut issues: Vec<_> = claims
        .join_all()
        .await
        .iter()
        .flatten()
        .map(|job| job.trigger.issue)
        .collect();
    issues.sort_unstable();
    assert_eq!(issues, Vec::from_iter(0..20));
}

#[tokio::test]
async fn repositories_take_turns_and_a_paused_one_sits_out() {
    let fixture = Fixture::new().await;
    for (issue, repository) in (0..).zip([1, 1, 1, 1, 2, 2, 3, 4]) {
        fixture.admit(label(repository, issue)).await;
    }
    fixture.store.pause(Grant(4), LONG).await.unwrap();
    let mut served = Vec::new();
    while let Some(job) = fixture.next().await {
        served.push(job.trigger.repository.grant.0);
    }
    assert_eq!(served, [1, 2, 3, 1, 2, 1, 1]);
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_reservations_never_pass_a_cap_and_settling_frees_the_rest() {
    let store = Fixture::new().await;
    let cap = |runs, usd| Cap { runs, usd };
    let caps = Caps {
        overall: cap(100, 7.0),
        repository: cap(100, 5.0),
        reporter: cap(1, 5.0),
    };
    let ledger = |repository_id, reporter: Option<&str>| DailyCaps {
        store: store.store.clone(),
        caps,
        account: Account {
            job: 1,
            repository_id,
            reporter: reporter.map(Into::into),
            is_background: false,
        },
    };
    let book = |repository_id, reporter| {
        let ledger = ledger(repository_id, reporter);
        async move { ledger.book(1, 1.0).await.unwrap() }
    };
    let racing: JoinSet<_> = (0..16).map(|_| book(1, None)).collect();
    let mut granted: Vec<_> = racing.join_all().await.into_iter().flatten().collect();
    assert_eq!(granted.len(), 5);
    assert_eq!(book(1, None).await.err(), Some(CapScope::Repository));
    assert!(book(2, Some("name")).await.is_ok());
    assert_eq!(book(3, Some("NAME")).await.err(), Some(CapScope::Reporter));
    assert!(book(2, None).await.is_ok());
    assert_eq!(book(2, None).await.err(), Some(CapScope::Overall));
    ledger(1, None)
        .settle(granted.remove(0), 1, Cost::Known(0.0))
        .await
        .unwrap();
    assert!(book(1, None).await.is_ok());
}

#[tokio::test]
async fn one_writer_has_the_comments_and_its_intent_comes_due_until_it_is_looked_at() {
    let fixture = Fixture::new().await;
    let store = &fixture.store;
    fixture.admit(label(1, 1)).await;
    let issue = (&label(1, 1)).into();
    let lock = async |writer, time| store.lock_comments(issue, writer, time).await.unwrap();
    let intend = async |writer| {
        store
            .intend_to_write(issue, writer, Duration::ZERO, &[], None)
            .await
            .unwrap()
    };
    assert!(lock(1, Duration::ZERO).await && lock(2, LONG).await && !lock(1, LONG).await);
    assert!(!intend(1).await && intend(2).await);

    let claim = async || store.claim_looks(Duration::ZERO).await.unwrap();
    assert_eq!(claim().await.unwrap().issues, [1]);
    store.looked(&claim().await.unwrap(), 1).await.unwrap();
    assert!(claim().await.is_none());
    let repository = label(1, 1).repository.id;
    for (digest, is_looked_at) in [("private", false), ("private", false), ("public", true)] {
        store.observe(repository, digest, false).await.unwrap();
        assert_eq!(claim().await.is_some(), is_looked_at);
    }
}

#[tokio::test]
async fn a_failed_job_is_retried_unless_a_later_one_has_answered() {
    let fixture = Fixture::new().await;
    let fail = async || {
        let job = fixture.next().await.unwrap();
        fixture
            .end(
                &job,
                JobResult::Failed {
                    error: "down\0".into(),
                },
            )
            .await;
        job
    };
    fixture.admit(label(1, 1)).await;
    let id = fail().await.lease.job;
    fixture.store.retry(id).await.unwrap();
    assert_eq!(fail().await.attempts, 1);
    fixture.admit(command(1)).await;
    assert!(fixture.store.retry(id).await.is_err());
    let failed = fixture
        .store
        .list(Some(State::Failed), Some(5))
        .await
        .unwrap();
    assert_eq!(failed[0].error.as_deref(), Some("down"));
}

#[tokio::test]
async fn removing_and_expiring_touch_nothing_else() {
    let fixture = Fixture::new().await;
    let store = &fixture.store;
    for repository in 1..=3 {
        fixture.admit(label(repository, 1)).await;
    }
    fixture
        .end(&fixture.next().await.unwrap(), JobResult::Done)
        .await;
    store.remove(Grant(2), None).await.unwrap();
    store
        .remove(Grant(2), Some(&[label(3, 1).repository.id]))
        .await
        .unwrap();
    assert_eq!(store.removed().await.unwrap(), [label(2, 1).repository.id]);
    store.expire(LONG).await.unwrap();
    assert_eq!(fixture.states().await, [State::Done, State::Waiting]);
    tokio::time::sleep(Duration::from_millis(2)).await;
    store.expire(Duration::ZERO).await.unwrap();
    assert_eq!(fixture.states().await, [State::Waiting]);
}

#[tokio::test]
async fn replicas_share_the_pace_of_writes_and_their_chores() {
    let fixture = Fixture::new().await;
    let book = async |installation| {
        fixture
            .store
            .book_write(Grant(installation), LONG)
            .await
            .unwrap()
    };
    assert!(book(1).await.is_zero() && book(2).await.is_zero() && book(1).await > LONG / 2);
    let turn = async || fixture.store.take_turn("chore", LONG).await.unwrap();
    assert!(turn().await && !turn().await);
}

#[tokio::test]
#[ignore = "needs BUGSLEUTH_TEST_POSTGRES"]
async fn on_postgres_replicas_may_start_together() {
    let folder = tempfile::tempdir().unwrap();
    let address = new_address(&folder).await;
    assert!(
        matches!(address, Address::Postgres(_)),
        "set BUGSLEUTH_TEST_POSTGRES"
    );
    let open = || Store::open_to_serve(&address);
    tokio::try_join!(open(), open(), open(), open()).unwrap();
}

fn diagnosed() -> Record {
    Record {
        outcome: Outcome::Diagnosed(crate::diagnosis::tests::check(&[]).unwrap()),
        ..Record::default()
    }
}

#[tokio::test]
async fn a_held_result_never_expires_and_is_cited_by_no_other_issue_until_it_is_posted() {
    let fixture = Fixture::new().await;
    let store = &fixture.store;
    fixture.admit(label(1, 1)).await;
    let job = fixture.next().await.unwrap();
    store
        .save_record(job.lease, &diagnosed(), None)
        .await
        .unwrap();
    fixture.end(&job, JobResult::Held).await;
    tokio::time::sleep(Duration::from_millis(2)).await;
    store.expire(Duration::ZERO).await.unwrap();
    let citing = async || store.citing(&label(1, 2), "cart.py").await.unwrap();
    assert!(citing().await.is_empty());

    let posted = Decision {
        kind: DecisionKind::Posted,
        reason: "asked".into(),
    };
    store.decide(job.lease.job, &posted, "done").await.unwrap();
    let (issue, record) = citing().await.remove(0);
    assert_eq!((issue, record.to_json()), (1, diagnosed().to_json()));
}

#[tokio::test]
async fn a_title_is_found_in_any_letter_case() {
    let fixture = Fixture::new().await;
    fixture.admit(label(1, 1)).await;
    let job = fixture.next().await.unwrap();
    fixture
        .store
        .save_title(job.lease, "Überweisung: ОШИБКА at 100%")
        .await
        .unwrap();
    for (words, count) in [
        ("überweisung", 1),
        ("u\u{308}BERWEISUNG ошибка", 1),
        ("100%", 1),
        ("1%0", 0),
        ("uber", 0),
    ] {
        let filter = JobFilter {
            words: Some(words),
            ..JobFilter::default()
        };
        assert_eq!(
            fixture.store.search(&filter, None).await.unwrap().len(),
            count,
            "{words}"
        );
    }
}

#[tokio::test]
async fn a_question_is_taken_by_one_job() {
    let fixture = Fixture::new().await;
    let store = &fixture.store;
    fixture.admit(label(1, 1)).await;
    let first = fixture.next().await.unwrap();
    let mut second = first.clone();
    second.lease.job += 1;
    let issue = (&first.trigger).into();
    store.lock_comments(issue, 1, LONG).await.unwrap();
    store.save_spoken(issue, true, Some(0)).await.unwrap();
    for (job, is_taken) in [(&first, true), (&first, true), (&second, false)] {
        assert_eq!(store.take_question(job).await.unwrap(), is_taken);
        store.save_spoken(issue, true, Some(0)).await.unwrap();
    }
}
