use super::{Complaints, Likeness, Subject};
use crate::index::terms::Analyzer;

fn subject(text: &str) -> Subject {
    Subject::of(text, &mut Analyzer::default())
}

fn having(known: &[(&str, i64)]) -> Complaints {
    let mut complaints = Complaints::default();
    for (text, group) in known {
        complaints.learn(&subject(text), *group);
    }
    complaints
}

/// Takes the shortest first, as an inbox does. The groups are numbered in the order of the texts.
fn groups(texts: &[&str]) -> Vec<usize> {
    let mut subjects: Vec<_> = (0..).zip(texts.iter().map(|text| subject(text))).collect();
    subjects.sort_by_key(|(_, subject)| subject.words().len());
    let mut complaints = Complaints::default();
    let mut groups = vec![0; texts.len()];
    for (at, subject) in subjects {
        let group = match complaints.nearest(&subject) {
            Likeness::Same(group) => group,
            _ => at,
        };
        complaints.learn(&subject, group);
        groups[at as usize] = group;
    }
    let mut numbers = indexmap::IndexSet::new();
    let number = |group| numbers.insert_full(group).0;
    groups.into_iter().map(number).collect()
}

#[test]
fn the_subject_is_neither_praise_nor_chatter() {
    for (text, expected) in [
        ("I love the filters, but the export fails", "export"),
        ("The export fails, but I love the filters", "export"),
        ("I'd love a dark mode, but thanks", "dark mode"),
        ("It won't let me sign in, terrible", "login"),
        ("It crashes upon opening since yesterday", "launch"),
        ("My notes won't open", "notes open"),
        ("It won't update since the update", "update"),
        ("It force closes every three seconds, ridiculous", ""),
        ("I can't open most files", "open files"),
        ("Keeps freezing", "freeze"),
        ("Garbage", "garbage"),
        ("Please fix it!", ""),
        ("", ""),
    ] {
        let subject = subject(text);
        let words: Vec<_> = subject.words().iter().map(|(_, word)| &**word).collect();
        assert_eq!(words.join(" "), expected, "{text}");
    }
}

#[test]
fn complaints_group_by_what_they_say() {
    let texts = [
        "Can't log in since the update",
        "Login fails with my password",
        "It won't let me sign in, terrible",
        "login is broken, please fix",
        "Crashes when I upload a photo",
        "Uploading pictures fails every time",
        "cannot upload photos from my gallery",
        "Drains my battery overnight",
        "Huge battery drain",
        "No sound on bluetooth",
    ];
    assert_eq!(groups(&texts), [0, 0, 0, 0, 1, 1, 1, 2, 2, 3]);
}

#[test]
fn a_word_in_common_is_not_enough() {
    for pair in [
        [
            "Photo upload fails",
            "Deleting one photo deletes my whole album",
        ],
        ["Photo is broken", "Printing a photo fails"],
        ["Can't open photos", "Can't add photos"],
        ["The app won't open", "My notes won't open"],
        ["Crashes on launch", "Crashes when launching the camera"],
        ["Login with Google fails", "Login with Facebook fails"],
        [
            "Add an option for dark mode",
            "Add an option for offline mode",
        ],
    ] {
        assert_eq!(groups(&pair), [0, 1], "{pair:?}");
    }
}

#[test]
fn an_everyday_inbox_has_few_groups_and_no_mixed_one() {
    let problems: [&[&str]; 6] = [
        &[
            "Can't log in since the update",
            "Login fails with my password",
            "It won't let me sign in, terrible",
            "I am unable to log into my account",
            "Signing in just gives an error. Please fix!",
            "Great app, but login is broken",
        ],
        &[
            "Photo upload fails",
            "Crashes when I upload a photo",
            "Uploading pictures fails every time",
            "cannot upload photos from my gallery",
            "My photos won't upload anymore. Very disappointing.",
            "Images get stuck while uploading",
        ],
        &[
            "Drains my battery overnight",
            "Huge battery drain",
            "This app eats my battery",
            "Battery usage is insane since the last version",
            "Kills the battery in two hours",
        ],
        &[
            "Notifications don't arrive",
            "I no longer get any notifications",
            "Push notifications stopped working",
            "Not receiving alerts on my Pixel",
            "No notifications for new messages",
        ],
        &[
            "Crashes on startup",
            "The app won't open",
            "Closes immediately after launch",
            "It crashes as soon as I open it",
            "Doesn't even start on my phone",
            "Can't open the app since yesterday",
        ],
        &[
            "Deleting one photo deletes my whole album",
            "I deleted a picture and the entire album was deleted",
            "Whole album gone after deleting a single photo",
            "If you delete one image it deletes the album too",
            "Removing a photo wipes the album",
        ],
    ];
    let groups = groups(&problems.concat());
    let problem_of_each = (0..)
        .zip(problems)
        .flat_map(|(at, texts)| vec![at; texts.len()]);
    let mut found: Vec<_> = groups.iter().zip(problem_of_each).collect();
    found.sort_unstable();
    found.dedup();
    assert!(found.is_sorted_by(|a, b| a.0 < b.0), "{groups:?}");
    assert!(found.len() <= 8, "{groups:?}");
}

#[test]
fn words_that_no_list_has_group_too() {
    let texts = ["qzxv blorp", "wumf trelk", "qzxv blorp", "qzxv trelk"]
        .map(|words| format!("The {words} does not work and it is broken, please fix this bug"));
    assert_eq!(groups(&texts.each_ref().map(String::as_str)), [0, 1, 0, 2]);
}

#[test]
fn a_group_does_not_drift() {
    let complaints = having(&[("photo upload", 1), ("photo upload wifi", 1)]);
    let nearest = complaints.nearest(&subject("upload wifi"));
    assert_eq!(nearest, Likeness::Doubtful(1));
}

#[test]
fn what_was_merged_by_hand_attracts_its_like() {
    let complaints = having(&[("photo upload", 1), ("camera backup", 1)]);
    let nearest = complaints.nearest(&subject("camera backup on wifi"));
    assert_eq!(nearest, Likeness::Same(1));
}

#[test]
fn after_a_split_the_likest_and_then_the_latest_wins() {
    let mut complaints = having(&[("photo upload", 1), ("photo upload on wifi", 2)]);
    let at_home = subject("photo upload on wifi at home");
    assert_eq!(complaints.nearest(&at_home), Likeness::Same(2));
    let plain = subject("Uploading pictures fails");
    assert_eq!(complaints.nearest(&plain), Likeness::Same(1));
    complaints.learn(&plain, 3);
    assert_eq!(complaints.nearest(&plain), Likeness::Same(3));
}

#[test]
fn near_misses_are_doubtful() {
    let complaints = having(&[("Photo upload fails", 1), ("It crashes", 2)]);
    for (text, likeness) in [
        ("Video upload fails", Likeness::Doubtful(1)),
        ("Shopster crashes", Likeness::Doubtful(2)),
        ("No sound on bluetooth", Likeness::Unlike),
        ("It crashes", Likeness::Unlike),
    ] {
        assert_eq!(complaints.nearest(&subject(text)), likeness, "{text}");
    }
}

#[test]
fn an_old_group_is_found_behind_many_with_its_words() {
    let mut complaints = having(&[("photo upload", 0)]);
    for group in 1..100 {
        let text = format!("photo upload a{group} b{group} c{group}");
        complaints.learn(&subject(&text), group);
    }
    let nearest = complaints.nearest(&subject("photo upload from the gallery"));
    assert_eq!(nearest, Likeness::Same(0));
}
