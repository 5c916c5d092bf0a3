use git2::{IndexAddOption, Oid, Repository, Signature, Time};
use tempfile::TempDir;

use super::*;
use crate::diagnosis::Policy;
use crate::index::Codebase;
use crate::repo::snapshot::Snapshot;
use crate::util::progress::Progress;

const PLAIN: &str =
    "def total(items, rate):\n    amount = sum(items)\n    return round(amount * rate, 2)\n";
const GUARDED: &str = "def total(items, rate):\n    amount = sum(items)\n    if amount < 0:\n        raise Refund(amount, 'negative')\n    return round(amount * rate, 2)\n";
const REFORMATTED: &str = "def total(\n\titems,\n\trate,\n):\n\tamount = sum(items)\n\tif amount<0:\n\t\traise Refund(\n\t\t\tamount,\n\t\t\t\"negative\",\n\t\t)\n\treturn round(amount*rate, 2)\n";

struct Project {
    folder: TempDir,
    cache: TempDir,
    repository: Repository,
    clock: std::cell::Cell<i64>,
}

impl Project {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let repository = Repository::init(folder.path()).unwrap();
        Self {
            folder,
            cache: TempDir::new().unwrap(),
            repository,
            clock: 0.into(),
        }
    }

    /// An empty text deletes its file.
    fn commit(&self, message: &str, files: &[(&str, &str)]) -> Oid {
        let head = self.repository.refname_to_id("HEAD").ok();
        self.commit_on(&Vec::from_iter(head), message, files)
    }

    fn commit_on(&self, parents: &[Oid], message: &str, files: &[(&str, &str)]) -> Oid {
        for (path, text) in files {
            let path = self.folder.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            match text.is_empty() {
                true => std::fs::remove_file(path).unwrap(),
                false => std::fs::write(path, text).unwrap(),
            }
        }
        let repository = &self.repository;
        let mut index = repository.index().unwrap();
        index.add_all(["*"], IndexAddOption::FORCE, None).unwrap();
        let tree = repository.find_tree(index.write_tree().unwrap()).unwrap();
        self.clock.update(|time| time + 1);
        let author =
            Signature::new("test", "test@example.com", &Time::new(self.clock.get(), 0)).unwrap();
        let parents: Vec<_> = parents
            .iter()
            .map(|&id| repository.find_commit(id).unwrap())
            .collect();
        let id = repository
            .commit(
                None,
                &author,
                &author,
                message,
                &tree,
                &Vec::from_iter(&parents),
            )
            .unwrap();
        repository.set_head_detached(id).unwrap();
        id
    }

    fn open(&self, never_read: &[&str]) -> Codebase {
        let mut snapshot = Snapshot::from_commit(self.folder.path(), "HEAD").unwrap();
        let never_read = never_read.iter().map(|&pattern| pattern.into()).collect();
        Policy {
            never_read,
            ..Policy::default()
        }
        .hide_in(&mut snapshot);
        Codebase::open(snapshot, self.cache.path(), &Progress::hidden()).unwrap()
    }

    /// The subject of the commit that last changed the line with these words.
    fn blame(&self, path: &str, words: &str) -> String {
        let codebase = self.open(&[]);
        let file = codebase.snapshot().find(path).unwrap();
        let text = codebase.snapshot().read(file).unwrap();
        let line = text.lines().position(|line| line.contains(words)).unwrap() as u32 + 1;
        last_change(&codebase, file, (line, line))
            .unwrap()
            .named
            .subject
    }

    fn undone(&self, path: &str, new: &str) -> Vec<(Oid, Undoing)> {
        let codebase = self.open(&[]);
        let file = codebase.snapshot().find(path).unwrap();
        let (old, mut whole) = (
            codebase.snapshot().read(file).unwrap(),
            WholeChange::default(),
        );
        whole.add(&old, new);
        undone_by(&codebase, file, &old, new, &whole)
    }
}

#[test]
fn blame_looks_through_reformatting_renames_moves_and_ignored_commits() {
    let project = Project::new();
    project.commit(
        "Start",
        &[("a.py", PLAIN), ("other.py", "def other():\n    pass\n")],
    );
    project.commit("Guard", &[("a.py", GUARDED)]);
    project.commit("Format", &[("a.py", REFORMATTED)]);
    project.commit("Rename", &[("a.py", ""), ("lib/b.py", REFORMATTED)]);
    assert_eq!(project.blame("lib/b.py", "negative"), "Guard");
    assert_eq!(project.blame("lib/b.py", "sum(items)"), "Start");

    let joined = format!("def other():\n    pass\n{REFORMATTED}");
    project.commit(
        "Move",
        &[("lib/b.py", "moved = True\n"), ("other.py", &joined)],
    );
    assert_eq!(project.blame("other.py", "raise Refund"), "Guard");

    let renaming = project.commit("Reword", &[("other.py", &joined.replace("amount", "net"))]);
    assert_eq!(project.blame("other.py", "if net"), "Reword");
    project.commit(
        "Ignore",
        &[(
            ".git-blame-ignore-revs",
            &format!("# Names\r\n{renaming}\r\n"),
        )],
    );
    assert_eq!(project.blame("other.py", "if net"), "Guard");
}

#[test]
fn a_merged_commit_is_blamed_and_knows_its_pull_request() {
    let project = Project::new();
    let start = project.commit("Start", &[("a.py", PLAIN)]);
    let guard = project.commit("Guard", &[("a.py", GUARDED)]);
    let main = project.commit_on(
        &[start],
        "Add a name",
        &[("a.py", &format!("name = 1\n{PLAIN}"))],
    );
    let merge = project.commit_on(
        &[main, guard],
        "Merge pull request #4 from who/guard\n\nRefunds",
        &[("a.py", &format!("name = 1\n{GUARDED}"))],
    );
    assert_eq!(
        ["negative", "name"].map(|words| project.blame("a.py", words)),
        ["Guard", "Add a name"]
    );
    let codebase = project.open(&[]);
    assert_eq!(
        [guard, main].map(|id| Landed::new(&codebase, id).unwrap().pull_request),
        [Some(4), None]
    );
    assert_eq!(
        [guard, merge, main].map(|id| has_touched(&codebase, id, 0, (4, 5))),
        [true, true, false]
    );
}

#[test]
fn a_change_undoes_a_commit_only_by_putting_back_what_was_there() {
    let project = Project::new();
    project.commit("Start", &[("a.py", PLAIN)]);
    let guard = project.commit("Guard", &[("a.py", GUARDED)]);
    project.commit("Format", &[("a.py", REFORMATTED)]);
    assert_eq!(project.undone("a.py", PLAIN), [(guard, Undoing::Reverses)]);
    assert_eq!(
        project.undone("a.py", &REFORMATTED.replace("<0", "<=0")),
        [(guard, Undoing::Rewrites)]
    );
    assert_eq!(
        project.undone(
            "a.py",
            &REFORMATTED.replace("\tif", "\t# Why\n\tlog(amount)\n\tif")
        ),
        []
    );

    let moved = format!(
        "{PLAIN}\n\ndef check(amount):\n    if amount < 0:\n        raise Refund(amount, 'negative')\n"
    );
    assert!(
        !project
            .undone("a.py", &moved)
            .contains(&(guard, Undoing::Reverses))
    );

    let (old, new) = ("round(amount*rate, 2)", "exact(amount*rate)");
    let exact = project.commit("Be exact", &[("a.py", &REFORMATTED.replace(old, new))]);
    assert_eq!(
        project.undone("a.py", REFORMATTED),
        [(exact, Undoing::Reverses)]
    );

    let removal = project.commit("Allow refunds", &[("a.py", PLAIN)]);
    assert!(
        project
            .undone("a.py", GUARDED)
            .contains(&(removal, Undoing::Reverses))
    );
}

#[test]
fn what_is_hidden_today_is_hidden_under_every_name_that_it_has_had() {
    let project = Project::new();
    let formula = "def price():\n    first = MARGIN\n    second = first * 2\n    return second\n";
    let key = format!("token = 'ghp_{}'\n", "a1B2".repeat(9));
    let commits = [
        project.commit(
            "Start",
            &[
                ("open.py", &key),
                ("old.py", formula),
                ("vault/gone.py", "GONE = 1\n"),
                (".env", "DOTENV=1\n"),
            ],
        ),
        project.commit(
            "Rename",
            &[
                ("old.py", ""),
                ("middle.py", formula),
                ("open.py", "shown = 1\n"),
            ],
        ),
        project.commit(
            "Hide",
            &[
                ("middle.py", "stub = 1\n"),
                ("vault/price.py", formula),
                ("vault/gone.py", ""),
                (".env", ""),
            ],
        ),
    ];
    let only_hidden = project.commit(
        "Raise it",
        &[("vault/price.py", &formula.replace('2', "3"))],
    );
    let later = project.commit("Later", &[("open.py", "LATER = 1\n")]);
    project.repository.set_head_detached(only_hidden).unwrap();

    let read = |codebase: &Codebase, id: Oid| {
        Some(
            Diffs::default()
                .show(codebase, &id.to_string()[..7], &[])?
                .1,
        )
    };
    let codebase = project.open(&["vault/"]);
    let all: String = commits
        .iter()
        .map(|&id| read(&codebase, id).unwrap())
        .collect();
    assert!(all.contains("+shown = 1"), "{all}");
    for hidden in ["MARGIN", "GONE", "DOTENV", "vault", "a1B2"] {
        assert!(!all.contains(hidden), "{hidden} in {all}");
    }
    assert_eq!(
        [only_hidden, later].map(|id| read(&codebase, id)),
        [None, None]
    );
    assert!(
        read(&project.open(&[]), commits[0])
            .unwrap()
            .contains("MARGIN")
    );
}

#[test]
fn a_release_on_a_branch_of_its_own_has_what_was_backported() {
    let project = Project::new();
    let start = project.commit("Start", &[("a.py", PLAIN)]);
    let guard = project.commit("Guard", &[("a.py", GUARDED)]);
    let without = project.commit_on(&[start], "1.0.1", &[("a.py", PLAIN), ("v", "1")]);
    let with = project.commit("1.0.2", &[("a.py", GUARDED)]);
    project.repository.set_head_detached(guard).unwrap();
    let codebase = project.open(&[]);
    let has_it = |release| {
        Shipped::at(codebase.ancestors().unwrap(), release)
            .unwrap()
            .has(guard)
    };
    assert_eq!(
        [start, without, with, guard].map(has_it),
        [false, false, true, true]
    );
}

/// The figures in `docs/history.md`. Each rewording is ranked against all the reports of its repository.
#[test]
#[ignore = "reads the reports in the file that BUGSLEUTH_TEST_CASES names"]
fn count_duplicates() {
    let cases =
        crate::eval::case::read(std::env::var("BUGSLEUTH_TEST_CASES").unwrap().as_ref()).unwrap();
    let texts: Vec<_> = (0..)
        .zip(
            cases
                .iter()
                .map(|case| Words::of_report(&case.report().unwrap())),
        )
        .collect();
    let beside = |place: usize| {
        texts
            .iter()
            .filter(|(other, _)| cases[*other as usize].repo == cases[place].repo)
            .cloned()
            .collect::<Vec<_>>()
    };
    let (mut shown, mut shown_of_all, mut named, mut misnamed, mut count) = (0, 0, 0, 0, 0);
    for line in include_str!("../../benches/duplicate_reports.jsonl").lines() {
        let pair: serde_json::Value = serde_json::from_str(line).unwrap();
        let [title, body] = ["title", "body"].map(|field| pair[field].as_str().unwrap());
        let words =
            Words::of_report(&crate::report::Report::new(title, body, Vec::new(), None).unwrap());
        let place = cases.iter().position(|case| pair["of"] == case.id).unwrap();
        let is_shown =
            |ranked: &[(u64, f32)]| u32::from(ranked.iter().take(3).any(|it| it.0 == place as u64));
        let ranked = nearest(&words, &beside(place));
        shown += is_shown(&ranked);
        shown_of_all += is_shown(&nearest(&words, &texts));
        *(if ranked[0].0 == place as u64 {
            &mut named
        } else {
            &mut misnamed
        }) += u32::from(ranked[0].1 >= CLOSE);
        count += 1;
    }
    println!(
        "Of {count}: {shown} shown, {shown_of_all} among all repositories' reports; {named} named as close, {misnamed} wrongly"
    );
    let mut close = 0;
    for (place, words) in &texts {
        let mut others = beside(*place as usize);
        others.retain(|(other, _)| other != place);
        if let Some((other, likeness)) = nearest(words, &others).first().filter(|it| it.1 >= CLOSE)
        {
            println!(
                "{likeness:.2} {} | {}",
                cases[*place as usize].title, cases[*other as usize].title
            );
            close += 1;
        }
    }
    println!(
        "{close} of {} reports have another that is close",
        texts.len()
    );
    assert!(shown * 5 >= count * 4);
}
