use super::*;
use crate::repo::snapshot::Snapshot;
use crate::util::testing;

fn parse(file: &str) -> Result<RepoConfig, ConfigError> {
    ConfigFile::parse(".github/bugsleuth.yml", Some(file.as_bytes())).map(|file| file.config)
}

#[test]
fn a_file_as_people_save_it_reads_as_the_clean_one() {
    let clean = parse("skip_labels: [wontfix]\nuse_model: false\ncommand_role: write\n").unwrap();
    let saved = "\u{feff}---\r\n# ours\r\nskip_labels:\r\n- 'wontfix'\r\nuse_model: no\r\ncommand_role: Write";
    assert_eq!(parse(saved).unwrap(), clean);
    for empty in ["", "# nothing yet\n", "---\n", "skip_labels:\n"] {
        assert_eq!(parse(empty).unwrap(), RepoConfig::default(), "{empty:?}");
    }
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (second_line, word) in [
        ("model: openai:big", "model"),
        ("command_role: read", "triage"),
        ("use_model: perhaps", "bool"),
        ("never_read: ['a[']", "a["),
        ("skip_labels: {a: b}", "list"),
        ("command_only: false", "duplicate"),
        (&format!("language: {}", "x".repeat(41)), "40"),
        ("notes: a: b", "mapping"),
        ("never_read: [*.sql]", "quotes"),
    ] {
        let error = parse(&format!("command_only: true\n{second_line}\n")).unwrap_err();
        assert!(error.line == 2 && error.cause.contains(word), "{error}");
    }
}

#[test]
fn hidden_paths_may_be_written_in_any_usual_way() {
    let folder = testing::folder(&[("a/b/c.py", "x"), ("d.py", "x")]);
    for pattern in ["a", "a/", "/a/**", "./a/b", r"a\b", "c.py", "a/b/*.py"] {
        let mut snapshot = Snapshot::from_folder(folder.path()).unwrap();
        parse(&format!("never_read: '{pattern}'"))
            .unwrap()
            .policy()
            .hide_in(&mut snapshot);
        assert_eq!(
            (snapshot.files().len(), snapshot.path(0)),
            (1, "d.py"),
            "{pattern}"
        );
    }
}

#[test]
fn a_mangled_file_is_read_or_has_a_mistake_on_one_of_its_lines() {
    testing::for_mangled(
        500,
        "never_read: [a/*, b]\nnotes: |\n  text\nuse_model: true\n",
        |file| {
            assert!(
                parse(file).err().is_none_or(|error| error.line <= 9),
                "{file:?}"
            );
        },
    );
}

#[test]
fn the_published_schema_is_current() {
    let schema = serde_json::to_value(schemars::schema_for!(RepoConfig)).unwrap();
    let published: serde_json::Value =
        serde_json::from_str(include_str!("../../docs/bugsleuth.schema.json")).unwrap();
    assert!(
        schema == published,
        "docs/bugsleuth.schema.json should be:\n{schema:#}"
    );
}

#[test]
fn by_default_a_label_counts_when_its_last_word_is_bug() {
    for label in [
        "bug",
        "Bug",
        "type: bug",
        "kind/bug",
        "C-bug",
        "🐛 bug",
        "bug 🐛",
        "[Type] Bug",
        "type:bug",
        "confirmed_bug",
    ] {
        assert!(is_bug_label(label), "{label}");
    }
    for label in [
        "not a bug",
        "not-a-bug",
        "Resolution: Not a Bug",
        "non-bug",
        "no bug",
        "isn't a bug",
        "debug",
        "bugfix",
        "bug bounty",
        "🐛",
        "",
    ] {
        assert!(!is_bug_label(label), "{label}");
    }
}

#[test]
fn a_configured_list_is_exact_and_needs_no_quotes() {
    let starts = |file: &str, label: &str| parse(file).unwrap().is_triggered_by(&[label.into()]);
    for file in [
        "trigger_labels: [type: bug]",
        "trigger_labels:\n- type: bug",
        "trigger_labels: [crash, type: bug]",
        "trigger_labels: 'type: bug'",
    ] {
        assert!(starts(file, "Type: Bug") && !starts(file, "bug"), "{file}");
    }
    assert!(!starts("trigger_labels: [bug]", "kind/bug"));
    assert!(!starts("trigger_labels: []", "bug") && !starts("trigger_labels:", "bug"));
    assert!(
        parse("trigger_labels: type: bug")
            .unwrap_err()
            .cause
            .contains("in quotes")
    );
}

#[test]
fn code_names_up_to_five_repositories() {
    assert_eq!(parse("code: a/b").unwrap().code(), ["a/b"]);
    for (list, word) in [
        ("[a/1, a/2, a/3, a/4, a/5, a/6]", "five"),
        ("[engine]", "OWNER/REPO"),
        ("[a/../b]", "OWNER/REPO"),
    ] {
        assert!(
            parse(&format!("code: {list}"))
                .unwrap_err()
                .cause
                .contains(word),
            "{list}"
        );
    }
}

#[test]
fn a_repository_overrides_its_owners_defaults_but_cannot_loosen_them() {
    let file = |text: &str| ConfigFile::parse("f", Some(text.as_bytes())).unwrap();
    let defaults = "never_read: [keys/]\nuse_model: false\nlanguage: German\nreview: true\ncode: [a/b]\nread_by: [a/c]";
    let config = file("never_read: ['!keys/a.py', '!keys/', b.py]\nuse_model: true\nreview: false")
        .over(file(defaults).config);
    let policy = config.policy();
    assert_eq!(
        (policy.use_model, policy.language.as_deref(), config.review),
        (false, Some("German"), false)
    );
    assert!(config.code().is_empty() && !config.lets_read("a/c"));

    let folder = testing::folder(&[("keys/a.py", "x"), ("b.py", "x"), ("c.py", "x")]);
    let mut snapshot = Snapshot::from_folder(folder.path()).unwrap();
    policy.hide_in(&mut snapshot);
    assert_eq!((snapshot.files().len(), snapshot.path(0)), (1, "c.py"));
}
