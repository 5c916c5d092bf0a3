//! What a runner's output says. Any command serves by its exit code; pytest, unittest, Jest, Vitest,
//! Node's runner, Go, Cargo and Gradle also name the tests that fail.

use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use crate::report::{Report, trace};
use crate::util::{secrets, text};

const MAX_LINES: usize = 12;
const MAX_LINE_CHARS: usize = 240;

fn any_of(patterns: &[&str]) -> Regex {
    Regex::new(&format!("(?m){}", patterns.join("|"))).unwrap()
}

static FAILED_TEST: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"^FAILED (\S+::[^\s\[]+(?:\[.*?\])?)(?: - .*)?$",
        r"^(?:FAIL|ERROR): (\w+ \([\w.]+\).*)$",
        r"^  ● (.+)$",
        r"^ ?FAIL +(.+ > .+)$",
        r"^ *not ok \d+ - ([^#\n]+)$",
        r"^ *✖ (.+) \([\d.]+ms\)$",
        r"^ *--- FAIL: (\S+)",
        r"^test (.+) \.\.\. FAILED$|^---- (.+) stdout ----$",
        r"^(\w.* > .+) FAILED$",
    ])
});
/// What stands where a test's name would, for a file that did not load or for its log.
static NO_TEST: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"_FailedTest|^Console$|^Test suite failed to run|^\S+\.[cm]?[jt]sx?$|^\w+ (Warning|Error):?$",
    ])
});
static NOT_LOADED: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"^ERROR \S+\.py|^ERROR: (file or directory )?not found|Failed to import test module",
        r"Test suite failed to run|Failed Suites|\[(build|setup) failed\]",
        r"could not compile|^error: no matching package|[Cc]ompilation (failed|error)",
    ])
});
/// For a runner that names no test, and for a test that uses what is not there.
static MISSING: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"\b(Syntax|Indentation|Import|ModuleNotFound|Name|Reference|Load)Error\b",
        r"No module named|Cannot find (module|package)|cannot find symbol|error TS\d+|: error: |^error: ",
    ])
});
static NONE_RAN: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"no tests ran|^Ran 0 tests|^OK \(skipped=|^\W*\d+ (skipped|deselected) in |No tests? (files )?found",
        r"^error: no test target|no tests to run|\[no test files\]|^running 0 tests|^Tests: +\d+ skipped, \d+ total",
    ])
});
static SOME_RAN: LazyLock<Regex> =
    LazyLock::new(|| any_of(&[r"^running [1-9]|^ok\s+\S+\s+\S+$|^Ran ([2-9]|[1-9]\d+) tests"]));
static EXHAUSTED: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"\bMemoryError|[Oo]ut of memory|Cannot allocate memory|No space left on device|BlockingIOError: \[Errno 11\]",
    ])
});
/// A failure's own words, from the most telling.
static FAILURE: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let patterns = [
        r"^E {3,}(\S.*)",
        r"^ *(Expected\b.*:\s+.*\n *Received\b.*:\s+.*)",
        r"panicked at .*\n(.+(?:\n +left: .*\n +right: .*)?)",
        r"^(panic: .*)|^ +(\S+_test\.go:\d+: .*)",
        r"^\s*([\w.$]*(?:Error|Exception|Failure)\b(?:[: ].*)?)$",
        r"^ +(expect\(.+)",
    ];
    patterns.iter().map(|&pattern| any_of(&[pattern])).collect()
});

/// For a runner that is none of those.
static COMPLAINT: LazyLock<Regex> =
    LazyLock::new(|| any_of(&[r"(?i)^(.*\b(?:error|assert\w*|expected|fail\w*)\b.*)$"]));

/// One run that came to its end, or hung.
#[derive(Default)]
pub struct Output {
    pub code: i32,
    /// With its secrets withheld.
    pub text: String,
    pub failed: BTreeSet<String>,
    pub hangs: bool,
}

/// The errors that a report shows, by their names or else their messages.
#[derive(Default)]
pub struct Symptom(Vec<String>);

impl Symptom {
    /// Comments and attached logs have many errors that are not the one reported.
    pub fn of(report: &Report) -> Self {
        let traces = trace::find(&report.body);
        let errors = traces
            .iter()
            .chain(&report.traces)
            .flat_map(|trace| &trace.errors);
        let words = errors.flat_map(|error| {
            let name = error
                .kind
                .rsplit(['.', ':', ' '])
                .next()
                .unwrap_or_default();
            [name, &error.message].map(str::to_owned)
        });
        Self(words.filter(|word| word.len() > 3).collect())
    }

    pub fn words(&self) -> &[String] {
        &self.0
    }

    fn is_in(&self, text: &str) -> bool {
        self.0.iter().any(|word| text.contains(word))
    }

    pub fn is_shown_by(&self, output: &Output) -> bool {
        self.0.is_empty() || output.hangs || self.is_in(&output.text)
    }
}

impl Output {
    pub fn new(code: i32, output: &str) -> Self {
        let text = secrets::withhold(text::plain(output));
        let names = (FAILED_TEST.captures_iter(&text))
            .filter_map(|found| found.iter().skip(1).flatten().next())
            .map(|name| name.as_str().trim())
            .filter(|name| code != 0 && !NO_TEST.is_match(name));
        let failed = names.map(short).collect();
        Self {
            code,
            text,
            failed,
            hangs: false,
        }
    }

    pub fn hanging(time: Duration) -> Self {
        let text = format!("no end within {:.0} s", time.as_secs_f32());
        Self {
            code: -1,
            text,
            hangs: true,
            ..Self::default()
        }
    }

    pub fn none_ran(&self) -> bool {
        NONE_RAN.is_match(&self.text) && !SOME_RAN.is_match(&self.text) && self.failed.is_empty()
    }

    pub fn has_passed(&self) -> bool {
        self.code == 0 && !self.none_ran()
    }

    /// Whether some tests could not be loaded or compiled, or there were none.
    pub fn is_unloaded(&self, symptom: &Symptom) -> bool {
        let lacks_something =
            || self.failed.is_empty() && self.lacks_a_name(&Self::default(), symptom);
        self.none_ran()
            || (self.code != 0 && (NOT_LOADED.is_match(&self.text) || lacks_something()))
    }

    /// Whether it fails for want of a name or a module, and the report is not about that.
    pub fn lacks_a_name(&self, earlier: &Self, symptom: &Symptom) -> bool {
        let line = self.failure(earlier, symptom).unwrap_or_default();
        MISSING.is_match(&line) && !symptom.is_in(&line)
    }

    /// Whether it ran out of what the sandbox bounds, which says nothing of the code.
    pub fn is_exhausted(&self, symptom: &Symptom) -> bool {
        let mut found = EXHAUSTED.find_iter(&self.text);
        self.code != 0 && found.any(|words| !symptom.is_in(words.as_str()))
    }

    /// Python prints the errors that led up to the one which ended the test.
    fn was_handled(&self, line: &str) -> bool {
        ["During handling of", "The above exception was"]
            .iter()
            .any(|words| self.text.contains(&format!("{line}\n\n{words}")))
    }

    fn patterns(&self) -> Vec<&'static Regex> {
        match FAILURE.iter().any(|pattern| pattern.is_match(&self.text)) {
            true => FAILURE.iter().collect(),
            false => vec![&COMPLAINT],
        }
    }

    /// The best line to quote, of those that `earlier` does not have if there are any.
    pub fn failure(&self, earlier: &Self, symptom: &Symptom) -> Option<String> {
        let found = self
            .patterns()
            .into_iter()
            .flat_map(|pattern| pattern.captures_iter(&self.text));
        let lines = found.filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str()));
        let best = (lines.take(1_000)).min_by_key(|line| {
            (
                earlier.text.contains(line),
                self.was_handled(line),
                !symptom.is_in(line),
            )
        });
        best.or(self.text.lines().rfind(|line| !line.trim().is_empty()))
            .map(short)
    }

    pub fn failing_lines(&self) -> Vec<String> {
        if self.code == 0 {
            return Vec::new();
        }
        let lines = || self.text.lines().filter(|line| !line.trim().is_empty());
        let mut telling = BTreeSet::new();
        for pattern in self.patterns().into_iter().chain([&*FAILED_TEST]) {
            let found = pattern.find_iter(&self.text).take(MAX_LINES);
            telling.extend(found.flat_map(|found| found.as_str().lines().map(str::trim)));
        }
        let mut kept: Vec<_> = lines()
            .filter(|line| telling.is_empty() || telling.contains(line.trim()))
            .collect();
        kept.dedup();
        let last = kept.split_off(kept.len().saturating_sub(MAX_LINES));
        last.into_iter().map(short).collect()
    }
}

fn short(line: &str) -> String {
    text::clip(&text::one_line(line), MAX_LINE_CHARS).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runner_gives_the_failing_test_and_the_failures_own_line() {
        for (output, name, line) in [
            (
                "    assert total == 180\nE   assert 190 == 180\nFAILED t/a.py::test_off[a b] - assert 190 == 180\n",
                "t/a.py::test_off[a b]",
                "assert 190 == 180",
            ),
            (
                "FAIL: test_off (t.A.test_off)\nKeyError: 1\n\nDuring handling of the above\n    self.assertEqual(a, 180)\nAssertionError: 190 != 180\nFAILED (failures=1)\n",
                "test_off (t.A.test_off)",
                "AssertionError: 190 != 180",
            ),
            (
                "  ● Console\n  ● cart › off\n\n    Expected: 180\n    Received: 190\n",
                "cart › off",
                "Expected: 180 Received: 190",
            ),
            (
                "FAIL a.test.js (6.2s)\n  ● off\n\n    expect(received).toBe(expected)\n\n    Expected value to be:\n      180\n    Received:\n      190\n",
                "off",
                "Expected value to be: 180 Received: 190",
            ),
            (
                " FAIL  a.test.ts > cart > off\nAssertionError: expected 190 to be 180\n",
                "a.test.ts > cart > off",
                "AssertionError: expected 190 to be 180",
            ),
            (
                "--- FAIL: TestOff (0.00s)\n    a_test.go:9: got 190\nFAIL\n",
                "TestOff",
                "a_test.go:9: got 190",
            ),
            (
                "running 1 test\ntest off ... FAILED\nthread 'off' panicked at a.rs:1:1:\nassertion failed\n  left: 190\n right: 180\nerror: test failed\n",
                "off",
                "assertion failed left: 190 right: 180",
            ),
            (
                "CartTest > off() FAILED\n    org.opentest4j.AssertionFailedError at CartTest.java:9\n> Task :test FAILED\n",
                "CartTest > off()",
                "org.opentest4j.AssertionFailedError at CartTest.java:9",
            ),
        ] {
            let (output, none) = (Output::new(1, output), Symptom::default());
            assert_eq!(Vec::from_iter(&output.failed), [name]);
            assert_eq!(output.failure(&Output::default(), &none).unwrap(), line);
            assert!(!output.is_unloaded(&none), "{name}");
        }
    }

    #[test]
    fn a_test_that_did_not_load_or_run_has_neither_failed_nor_passed() {
        for (code, output) in [
            (2, "E   ImportError: no\nERROR t/a.py\n1 error in 0.1s\n"),
            (5, "no tests ran in 0.01s\n"),
            (0, "1 skipped in 0.01s\n"),
            (
                1,
                "ERROR: a (unittest.loader._FailedTest.a)\nImportError: Failed to import test module: a\n",
            ),
            (1, "  ● Test suite failed to run\n"),
            (
                1,
                "# SyntaxError: Unexpected token\nnot ok 1 - /work/a.test.js\nSyntaxError: Unexpected token\n",
            ),
            (1, "FAIL\tshop [build failed]\n"),
            (0, "ok  \tshop\t0.01s [no tests to run]\n"),
            (101, "error: could not compile `shop`\n"),
            (1, "a.c:3:1: error: expected ';'\n"),
        ] {
            let read = Output::new(code, output);
            let is_unloaded = read.is_unloaded(&Symptom::default());
            assert!(
                is_unloaded && !read.has_passed() && read.failed.is_empty(),
                "{output}"
            );
        }
        assert!(Output::new(0, "running 0 tests\nrunning 2 tests\n").has_passed());
    }
}
