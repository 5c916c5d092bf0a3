use serde_json::json;

use super::pattern::pattern;
use super::*;
use crate::report::trace;
use crate::triage::item::{Crash, Item};

macro_rules! fixtures {
    ($($name:literal),*) => {
        &[$(($name, include_bytes!(concat!("../../../fixtures/triage/", $name)))),*]
    };
}

const FIXTURES: &[(&str, &[u8])] = fixtures!(
    "play.csv",
    "play.json",
    "connect.json",
    "feed.json",
    "feed.xml",
    "reviews.csv",
    "issues.jsonl",
    "logcat.txt",
    "obfuscated.txt",
    "shop.ips",
    "shop.crash",
    "sentry.json",
    "traces.txt",
    "two-anrs.txt",
    "anr-dump.txt",
    "crashlytics.txt",
    "react-native.txt",
    "zendesk.json"
);
const MAPPING: &str = include_str!("../../../fixtures/triage/mapping.txt");
const MORNING: &str = "2024-03-31T10:00:00Z";

fn sample(name: &str) -> &'static [u8] {
    FIXTURES.iter().find(|(own, _)| *own == name).unwrap().1
}

fn items(name: &str) -> Vec<Item> {
    let batch = file(name, sample(name), &Options::default()).unwrap();
    assert!(batch.problems.is_empty(), "{:?}", batch.problems);
    batch.items
}

fn batch(text: &str) -> Batch {
    file("f", text.as_bytes(), &Options::default()).unwrap()
}

#[test]
fn a_log_copied_from_a_terminal_or_a_page_reads_the_same() {
    for name in [
        "logcat.txt",
        "crashlytics.txt",
        "anr-dump.txt",
        "react-native.txt",
        "shop.crash",
        "traces.txt",
    ] {
        let clean = str::from_utf8(sample(name)).unwrap();
        for copy in [
            clean.replace(' ', "\u{a0}"),
            clean.replace('\n', "\r"),
            clean.replace('\n', "\u{1b}[0m\n\u{1b}[38;5;196m"),
        ] {
            assert_eq!(batch(&copy).items, batch(clean).items, "{name}");
        }
    }
}

fn crashes(items: Vec<Item>) -> Vec<Crash> {
    items.into_iter().filter_map(|item| item.crash).collect()
}

fn functions(crash: &Crash) -> Vec<&str> {
    crash
        .frames
        .iter()
        .filter_map(|frame| frame.function.as_deref())
        .collect()
}

#[test]
fn every_store_gives_the_same_review() {
    for (name, _) in &FIXTURES[..6] {
        let item = &items(name)[0];
        assert_eq!(
            (&item.id, &*item.title, &*item.text),
            (&json!("r1"), "Cart", "Crashes & closes"),
            "{name}"
        );
        assert_eq!(
            (item.rating, item.date),
            (Some(1), MORNING.parse().ok()),
            "{name}"
        );
    }
    let bare = &items("play.csv")[1];
    assert_eq!(
        (&bare.id, bare.has_own_id, &*bare.text),
        (&json!("play.csv:2"), false, "")
    );
}

#[test]
fn an_empty_page_is_empty_and_an_error_is_no_page() {
    for page in [json!({}), json!({"data": []})] {
        assert!(reviews("store", &page).unwrap().items.is_empty());
    }
    assert!(reviews("store", &json!({"error": {"code": 403}})).is_err());
}

#[test]
fn a_feed_is_read_however_it_was_saved() {
    let feed = str::from_utf8(sample("feed.xml")).unwrap();
    let saved = format!("\u{feff}{feed}")
        .replace('\n', "\r\n")
        .replace("&amp;", "<![CDATA[&]]>");
    let utf16: Vec<_> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [saved.as_bytes(), &utf16] {
        let batch = file("feed.xml", bytes, &Options::default()).unwrap();
        assert_eq!(batch.items, items("feed.xml"));
    }
}

#[test]
fn a_damaged_entry_is_reported_and_the_rest_of_the_feed_is_read() {
    let feed = str::from_utf8(sample("feed.xml")).unwrap();
    let damaged = feed.replace("</title>", "</titel>");
    let long = feed.replace("Cart", &"a".repeat(100_000));
    let read = batch(&format!("{damaged}{feed}{long}<entry><id>r"));
    assert_eq!(read.items, items("feed.xml"));
    assert_eq!(
        read.problems,
        [
            "f, row 1: the entry is not valid XML: expected 'title' tag, not 'titel'",
            "f, row 3: the entry is too long to be a review",
            "f, row 4: the entry is cut off"
        ]
    );
}

#[test]
fn ids_keep_their_type() {
    let items = items("issues.jsonl");
    assert_eq!(
        (&items[0].id, &items[1].id, items[1].source),
        (&json!(7), &json!("8"), Source::Issues)
    );
}

#[test]
fn an_untidy_table_reads_like_a_clean_one() {
    let clean = batch("text,rating\nSlow,2\nFine,4\n");
    let untidy = batch("sep=;\r\nFeedback;\r\n\r\n TEXT ;Rating\r\nSlow;2\r\n;\r\nFine;4,0");
    assert_eq!((untidy.items, untidy.problems), (clean.items, vec![]));
}

#[test]
fn bad_rows_are_reported_and_the_rest_goes_on() {
    let table =
        batch("id,text\r\n1,\"open\r\n2,fine\r\n\r\n3,a,b\r\n4,\"two\r\nlines\"\r\n5,\"end");
    assert_eq!(
        table.items.iter().map(|item| &item.id).collect::<Vec<_>>(),
        ["2", "4"]
    );
    let places: Vec<_> = table.problems.iter().map(|problem| &problem[..8]).collect();
    assert_eq!(places, ["f, row 2", "f, row 5", "f, row 7"]);
    let lines = batch("{\"text\": \"a\"}\n{\"text\": \n{\"text\": \"b\"}\n");
    assert_eq!(
        (lines.items.len(), &lines.problems[0][..8]),
        (2, "f, row 2")
    );
}

#[test]
fn an_unreadable_file_names_the_cause() {
    for (text, cause) in [
        ("a,b\n1,2\n", "no text column"),
        ("[{\"a\": 1}]", "no text field"),
        ("hello", "no known format"),
        ("", "empty"),
    ] {
        let error = file("f", text.as_bytes(), &Options::default()).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn dates_are_read_in_any_spelling_and_never_guessed() {
    let spellings = "2024-03-31 10:00|1711879200|1711879200000|2024/03/31 12:00 +02:00|31.03.2024 10:00|Mar 31, 2024 10:00|3/31/2024 10:00 AM|Sun, 31 Mar 2024 10:00:00 GMT";
    for date in spellings.split('|') {
        assert_eq!(
            batch(&format!("text;date\na;{date}")).items[0].date,
            MORNING.parse().ok(),
            "{date}"
        );
    }
    let settled = batch("text,date\na,01/02/2024\nb,13/02/2024");
    assert_eq!(settled.items[0].date, "2024-02-01T00:00Z".parse().ok());
    let open = batch("text,date\na,01/02/2024\nb,03/02/2024");
    assert_eq!((open.items[0].date, open.problems.len()), (None, 1));
}

#[test]
fn logcat_gives_each_crash_in_every_layout() {
    let items = items("logcat.txt");
    assert_eq!(items[0].version.as_deref(), Some("2.1.0"));
    let expected = crashes(items);
    let exceptions: Vec<_> = expected.iter().map(|crash| &crash.exception).collect();
    assert_eq!(
        exceptions,
        ["java.lang.IllegalStateException", "SIGSEGV", "ANR"]
    );
    assert_eq!(
        functions(&expected[0]),
        [
            "com.example.shop.Cart.total",
            "com.example.shop.Checkout.pay$lambda"
        ]
    );
    assert_eq!(functions(&expected[1]), ["shop::Image::decode"]);
    let text = crate::util::text::decode(sample("logcat.txt"));
    let prefix = pattern!(r"(?m)^(\S+ \S+) +(\d+) +(\d+) (\w) (\w+) *: ");
    for layout in [
        "$4/$5( $2): ",
        "$1 $4/$5( $2): ",
        "2024-$1 $2-$3/? $4/$5: ",
        "2024-$1  $2-$3  $5  com.example.shop  $4  ",
    ] {
        assert_eq!(
            crashes(batch(&prefix.replace_all(&text, layout)).items),
            expected,
            "{layout}"
        );
    }
}

#[test]
fn a_mapping_restores_names_lines_and_inlined_frames() {
    let hidden = &crashes(items("obfuscated.txt"))[0];
    assert_eq!(
        (hidden.is_obscured, functions(hidden)),
        (true, vec!["a.b.c.a"])
    );
    let mapping = Mappings::parse("mapping", MAPPING).unwrap();
    let options = Options {
        source: None,
        mapping: Some(&mapping),
    };
    let crash = &crashes(file("f", sample("obfuscated.txt"), &options).unwrap().items)[0];
    assert!(!crash.is_obscured);
    assert!(crash.trace.starts_with(
        "com.example.shop.EmptyCartException: empty cart\n\tat com.example.shop.Cart.total(Cart.kt:41)\n\
         \tat com.example.shop.Checkout.pay(Checkout.kt:12)\n"
    ));
}

#[test]
fn a_mapping_is_read_however_it_was_saved_and_a_bad_one_names_the_cause() {
    let retraced = |mapping: &str| {
        let mapping = Mappings::parse("mapping", mapping).unwrap();
        let options = Options {
            source: None,
            mapping: Some(&mapping),
        };
        file("f", sample("obfuscated.txt"), &options).unwrap().items
    };
    for saved in [
        MAPPING.replace('\n', " \r\n\r\n"),
        MAPPING.replace("    ", ""),
        format!("# {{not JSON\n{MAPPING}odd name -> z:\n    2:2:void other():9 -> a"),
    ] {
        assert_eq!(retraced(&saved), retraced(MAPPING), "{saved}");
    }
    for (text, cause) in [("a.B -> a:\n\nhello", "line 3"), ("# R8", "no class")] {
        let error = Mappings::parse("mapping", text).err().unwrap();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn one_crash_has_the_same_frames_in_every_format() {
    let [ips, text, sentry, logcat, plain] = [
        "shop.ips",
        "shop.crash",
        "sentry.json",
        "logcat.txt",
        "traces.txt",
    ]
    .map(items);
    assert_eq!(
        ips,
        text.iter()
            .map(|item| Item {
                crash: ips[0].crash.clone(),
                ..item.clone()
            })
            .collect::<Vec<_>>()
    );
    let [ips, text, sentry, logcat, plain] = [ips, text, sentry, logcat, plain].map(crashes);
    assert_eq!(functions(&ips[0]), ["closure in Cart.total", "Shop+0x2000"]);
    assert!(ips[0].is_obscured);
    for (one, other) in [
        (&ips[0], &text[0]),
        (&sentry[0], &logcat[0]),
        (&sentry[1], &plain[0]),
    ] {
        assert_eq!(
            (&one.exception, &one.frames),
            (&other.exception, &other.frames)
        );
    }
    assert_eq!(functions(&plain[1]), ["Cart.total"]);
}

/// Crashes from an old state have only the text, and must be located like new ones.
#[test]
fn a_parsed_trace_has_the_frames_of_its_text_and_nothing_else_of_the_log() {
    // No old state has the frames from inside a wrapper.
    for crash in FIXTURES
        .iter()
        .filter(|(name, _)| *name != "react-native.txt")
        .flat_map(|(name, _)| crashes(items(name)))
    {
        assert!(!format!("{crash:?}").contains("SECRET"), "{crash:?}");
        let parsed = crash.parsed.unwrap();
        let from_text = trace::find(&crash.trace).pop().unwrap_or_default();
        assert_eq!(
            (parsed.frames, parsed.obscured),
            (from_text.frames, from_text.obscured),
            "{}",
            crash.trace
        );
        assert_eq!(parsed.errors[0].kind, crash.exception);
    }
}

#[test]
fn mangled_input_never_panics() {
    let mapping = Mappings::parse("mapping", MAPPING).unwrap();
    let read = |bytes: &[u8], mapping: Option<&Mappings>| {
        drop(file(
            "f",
            bytes,
            &Options {
                source: None,
                mapping,
            },
        ))
    };
    for (_, bytes) in FIXTURES {
        let sample = crate::util::text::decode(bytes);
        crate::util::testing::for_mangled(40, &sample, |text| {
            read(text.as_bytes(), Some(&mapping))
        });
    }
    crate::util::testing::for_mangled(40, MAPPING, |text| {
        read(
            sample("obfuscated.txt"),
            Mappings::parse("mapping", text).ok().as_ref(),
        )
    });
}
