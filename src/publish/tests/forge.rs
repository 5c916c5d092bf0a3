//! A forge in memory with one issue. Its writes can fail, and it keeps each comment's versions.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use async_trait::async_trait;
use http::StatusCode;
use jiff::Timestamp;
use url::Url;

use super::steps::{Fault, Step, Switch};
use crate::forge::*;
use crate::publish::Tracker;
use crate::repo::remote::Remote;
use crate::repo::web::WebPages;

pub const OWN: &str = "acme/shop";
pub const OTHER: &str = "acme/core";
pub const SECRET: &str = "internal/keys.py";
pub const ISSUE: u64 = 1;
/// The Action gives up at the fourth failure in a row.
const MAX_FAULTS: usize = 3;

pub struct World {
    pub audience: Audience,
    pub other_readers: Circle,
    switches: BTreeSet<Switch>,
    /// Oldest first. All are the bot's.
    pub comments: Vec<Written>,
    last_id: u64,
    pub faults: VecDeque<Fault>,
    on_their_way: Vec<(Fault, Write)>,
    /// Each request that has left the bot, whatever became of it. A deletion has no text.
    pub sent: Vec<String>,
}

pub struct Written {
    id: u64,
    pub versions: Vec<String>,
}

enum Write {
    Create(String),
    Edit(u64, String),
    Delete(u64),
}

pub fn is_first(text: &str) -> bool {
    text.starts_with("<!-- bugsleuth -->")
}

impl Written {
    pub fn text(&self) -> &str {
        self.versions.last().unwrap()
    }
}

impl World {
    pub fn is(&self, switch: Switch) -> bool {
        self.switches.contains(&switch)
    }

    /// The steps that people take on the forge.
    pub fn take(&mut self, step: Step) {
        match step {
            Step::Audience(issues, code) => self.audience = Audience { issues, code },
            Step::Other(readers) => self.other_readers = readers,
            Step::Toggle(switch) => self.switches = &self.switches ^ &[switch].into(),
            Step::DeleteFirst => self.comments.retain(|ours| !is_first(ours.text())),
            Step::DeleteReply => self.comments.retain(|ours| is_first(ours.text())),
            Step::Edit => {
                for ours in &mut self.comments {
                    let saved = ours.text().replace("\r", "").replace('\n', "\r\n");
                    ours.versions.push(saved + "\r\n\r\nSeen by Ann.");
                }
            }
            Step::Fail(fault) if self.faults.len() < MAX_FAULTS => self.faults.push_back(fault),
            Step::Land => self.land(|_| true),
            _ => {}
        }
    }

    fn land(&mut self, is_due: impl Fn(Fault) -> bool) {
        let due = self
            .on_their_way
            .extract_if(.., |(fault, _)| is_due(*fault));
        for (_, write) in Vec::from_iter(due) {
            self.apply(write).ok();
        }
    }

    fn apply(&mut self, write: Write) -> Result<(), ForgeError> {
        let find = |id| {
            let position = self.comments.iter().position(|ours| ours.id == id);
            position.ok_or(rejected(StatusCode::NOT_FOUND))
        };
        match write {
            Write::Create(_) if self.is(Switch::Locked) => {
                return Err(rejected(StatusCode::FORBIDDEN));
            }
            Write::Create(text) => {
                self.last_id += 1;
                let (id, versions) = (self.last_id, vec![text]);
                self.comments.push(Written { id, versions });
            }
            Write::Edit(id, text) => {
                let position = find(id)?;
                self.comments[position].versions.push(text);
            }
            Write::Delete(id) => {
                let position = find(id)?;
                self.comments.remove(position);
            }
        }
        Ok(())
    }

    fn send(&mut self, text: &str, write: Write) -> Result<(), ForgeError> {
        self.sent.push(text.into());
        self.land(|fault| fault == Fault::Slow);
        match self.faults.pop_front() {
            None | Some(Fault::Spared) => return self.apply(write),
            Some(Fault::Refused) => {
                let wait = std::time::Duration::ZERO;
                return Err(ForgeError::of_kind(ForgeErrorKind::RateLimited(wait)));
            }
            Some(Fault::Lost) => {}
            Some(Fault::Unanswered) => drop(self.apply(write)),
            Some(late) => self.on_their_way.push((late, write)),
        }
        Err(ForgeError::of_kind(ForgeErrorKind::NoAnswer))
    }

    fn configuration(&self) -> String {
        let settings = [
            (Switch::NeverRead, "never_read: [internal/]\n"),
            (Switch::NoChanges, "show_changes: false\n"),
            (Switch::Review, "review: true\n"),
            (Switch::Broken, "no_such_key: 1\n"),
        ];
        let set = settings.iter().filter(|(switch, _)| self.is(*switch));
        let lines: String = set.map(|(_, line)| *line).collect();
        format!("code: [{OWN}, {OTHER}]\n{lines}")
    }
}

fn rejected(status: StatusCode) -> ForgeError {
    ForgeError::of_kind(ForgeErrorKind::Rejected(status))
}

pub fn web(name: &str) -> WebPages {
    WebPages::on_github(format!("https://forge.invalid/{name}").parse().unwrap())
}

fn user(login: &str) -> User {
    User {
        login: login.into(),
        is_bot: false,
    }
}

/// The forge, and one of its repositories.
#[derive(Clone)]
pub struct Fake {
    world: Arc<Mutex<World>>,
    info: Arc<RepositoryInfo>,
}

impl Fake {
    pub fn new() -> Self {
        let world = World {
            audience: Audience {
                issues: Circle::Everyone,
                code: Circle::Everyone,
            },
            other_readers: Circle::Developers,
            switches: BTreeSet::new(),
            comments: Vec::new(),
            last_id: 0,
            faults: VecDeque::new(),
            on_their_way: Vec::new(),
            sent: Vec::new(),
        };
        Self::named(Arc::new(world.into()), 1, OWN)
    }

    fn named(world: Arc<Mutex<World>>, id: u64, name: &str) -> Self {
        let info = Arc::new(RepositoryInfo {
            reference: RepositoryRef {
                id,
                name: name.into(),
                grant: Grant::OWN,
            },
            web: web(name),
            is_archived: false,
            bytes: 0,
        });
        Self { world, info }
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }

    pub fn reference(&self) -> RepositoryRef {
        self.info.reference.clone()
    }

    pub fn tracker(&self) -> Tracker {
        Tracker::new(Arc::new(self.clone()), Arc::new(self.clone()))
    }

    fn is_other(&self) -> bool {
        self.info.reference.name == OTHER
    }
}

#[async_trait]
#[rustfmt::skip]
impl Forge for Fake {
    async fn open(&self, _: &RepositoryRef) -> Result<Arc<dyn Repository>, ForgeError> {
        Ok(Arc::new(self.clone()))
    }

    // Publishing has no business with the rest.
    fn name(&self) -> &'static str { unreachable!() }
    fn site(&self) -> &Site { unreachable!() }
    async fn find(&self, _: &str) -> Result<Arc<dyn Repository>, ForgeError> { unreachable!() }
    async fn installed(&self, _: usize) -> Result<Vec<RepositoryRef>, ForgeError> { unreachable!() }
}

#[async_trait]
#[rustfmt::skip]
impl Repository for Fake {
    fn info(&self) -> &RepositoryInfo {
        &self.info
    }

    async fn audience(&self) -> Result<Audience, ForgeError> {
        let world = self.world();
        let (issues, code) = (world.other_readers, world.other_readers);
        Ok(if self.is_other() { Audience { issues, code } } else { world.audience })
    }

    async fn other(&self, name: &str) -> Result<Option<Arc<dyn Repository>>, ForgeError> {
        Ok((name == OTHER).then(|| Arc::new(Self::named(self.world.clone(), 2, OTHER)) as _))
    }

    fn config_folders(&self) -> &'static [&'static str] {
        &[".github"]
    }

    async fn file(&self, _: &str) -> Result<FileContent, ForgeError> {
        Ok(FileContent::Bytes(match self.is_other() {
            true => format!("read_by: [{OWN}]").into(),
            false => self.world().configuration().into(),
        }))
    }

    async fn own_login(&self) -> Result<String, ForgeError> {
        Ok("bot".into())
    }

    async fn issue(&self, number: u64) -> Result<Issue, ForgeError> {
        let world = self.world();
        Ok(Issue {
            number,
            title: "The price doubles".into(),
            body: String::new(),
            files: Vec::new(),
            author: user("reporter"),
            created_at: None,
            changed_at: None,
            closed_at: None,
            labels: Vec::from_iter(world.is(Switch::SecurityLabel).then(|| "security".into())),
            type_name: None,
            state: if world.is(Switch::Closed) { IssueState::Closed } else { IssueState::Open },
            is_locked: world.is(Switch::Locked),
            is_assigned: false,
            is_pull_request: false,
            has_moved: false,
        })
    }

    async fn comments(&self, _: u64) -> Result<Vec<Comment>, ForgeError> {
        let comment = |ours: &Written| Comment {
            created_at: None,
            changed_at: None,
            id: ours.id,
            author: user("bot"),
            text: ours.text().into(),
            files: Vec::new(),
        };
        Ok(self.world().comments.iter().map(comment).collect())
    }

    async fn create_comment(&self, _: u64, body: &str) -> Result<(), ForgeError> {
        self.world().send(body, Write::Create(body.into()))
    }

    async fn edit_comment(&self, comment: u64, body: &str) -> Result<(), ForgeError> {
        self.world().send(body, Write::Edit(comment, body.into()))
    }

    async fn delete_comment(&self, comment: u64) -> Result<(), ForgeError> {
        self.world().send("", Write::Delete(comment))
    }

    async fn react(&self, _: u64, _: Reaction) -> Result<(), ForgeError> {
        Ok(())
    }

    // Publishing has no business with the rest.
    fn site(&self) -> &Site { unreachable!() }
    fn attachments(&self, _: &str) -> Vec<Attachment> { unreachable!() }
    async fn remote(&self) -> Result<Remote, ForgeError> { unreachable!() }
    async fn labels(&self) -> Result<Vec<String>, ForgeError> { unreachable!() }
    async fn has_commit(&self, _: &str) -> Result<bool, ForgeError> { unreachable!() }
    async fn permission(&self, _: &str) -> Result<Option<Permission>, ForgeError> { unreachable!() }
    async fn issues(&self, _: IssueFilter<'_>, _: u32) -> Result<Vec<Issue>, ForgeError> { unreachable!() }
    async fn create_issue(&self, _: &str, _: &str, _: &[&str]) -> Result<Issue, ForgeError> { unreachable!() }
    async fn edit_issue(&self, _: u64, _: &str) -> Result<(), ForgeError> { unreachable!() }
    async fn close_issue(&self, _: u64, _: &str) -> Result<(), ForgeError> { unreachable!() }
    async fn add_label(&self, _: u64, _: &str) -> Result<(), ForgeError> { unreachable!() }
    async fn pulls(&self) -> Result<Box<dyn Pulls + '_>, ForgeError> { unreachable!() }
    async fn remove_label(&self, _: u64, _: &str) -> Result<(), ForgeError> { unreachable!() }
    async fn own_labels_on(&self, _: u64) -> Result<Vec<String>, ForgeError> { unreachable!() }
    async fn failed_logs(&self, _: &CiRun) -> Result<Vec<JobLog>, Unread> { unreachable!() }
    async fn was_ever_labelled(&self, _: u64) -> Result<bool, ForgeError> { unreachable!() }
    async fn closing(&self, _: u64) -> Result<Closing, ForgeError> { unreachable!() }
    async fn was_edited_after(&self, _: u64, _: Timestamp) -> Option<bool> { unreachable!() }
    async fn thumbs(&self, _: u64, _: u64) -> Result<(u32, u32), ForgeError> { unreachable!() }
    async fn download(&self, _: u64, _: &Url) -> Result<Vec<u8>, Unread> { unreachable!() }
}
