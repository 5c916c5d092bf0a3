use super::classify;
use super::predict::MAX_CHARS;
use crate::triage::item::{Kind, Source};

#[test]
fn plain_reviews_get_their_kinds() {
    for (text, kind) in [
        ("App crashes on launch", Kind::Crash),
        ("Freezes every time I open a photo", Kind::Crash),
        ("Keeps closing", Kind::Crash),
        ("Can't log in since the update, please fix", Kind::Bug),
        ("Please add a dark mode", Kind::Feature),
        ("Where do you get these great recipes?", Kind::Question),
        ("Great app, never crashes", Kind::Other),
        (" \n", Kind::Other),
    ] {
        assert_eq!(
            classify(Source::Reviews, "", text, None).kind,
            kind,
            "{text}"
        );
    }
}

#[test]
fn plain_issues_get_their_kinds() {
    let trace = "Steps to reproduce: save a file.\n\njava.lang.IllegalStateException: closed\n\
                 \tat com.example.Store.save(Store.java:12)\n\tat com.example.Main.run(Main.java:5)";
    for (title, text, kind) in [
        ("Bug: saving fails", trace, Kind::Crash),
        (
            "Bug: wrong total",
            "<!-- Did it crash? -->It is off by one.",
            Kind::Bug,
        ),
        ("Add an option to sort", "It would be nice.", Kind::Feature),
        ("How do I build this?", "Can anyone help?", Kind::Question),
        ("", "", Kind::Other),
    ] {
        assert_eq!(
            classify(Source::Issues, title, text, None).kind,
            kind,
            "{title}"
        );
    }
}

#[test]
fn what_lies_past_the_cut_changes_nothing() {
    let text = "é ".repeat(MAX_CHARS);
    let classified = |text: &str| classify(Source::Reviews, "", text, None);
    assert_eq!(classified(&text), classified(&format!("{text} crashes")));
}

#[test]
fn the_rating_moves_the_odds_and_clear_words_win() {
    let with = |text, stars| classify(Source::Reviews, "", text, Some(stars));
    let doubtful = "Sync is slow";
    assert_eq!(
        [1, 5].map(|stars| with(doubtful, stars).kind == Kind::Bug),
        [true, false]
    );
    assert_eq!(
        with("Can't log in since the update, please fix this bug", 5).kind,
        Kind::Bug
    );
}
