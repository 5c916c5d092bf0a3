//! The pattern for a regression test: the imports of the file that tests the suspects, one short test,
//! and a place for another.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use regex::Regex;

use super::shown::Shown;
use super::tools::Page;
use crate::index::Codebase;
use crate::index::terms::{identifiers, parts};
use crate::locate::Suspects;
use crate::repo::snapshot::Lines;
use crate::report::{Report, vocabulary};
use crate::util::{text, tokens};

const FUNCTIONS: usize = 3;
const OTHER_FILES: usize = 2;
/// A longer test is shown only if there is no other, and then only its start.
const MAX_LINES: usize = 22;
const WINDOW_LINES: u32 = 12;
const MAX_FILE_LINES: usize = 10_000;
const BODY_CHARS: usize = 2_000;
const HEAD_LINES: usize = 200;

/// Tests are known by their look, since many are closures or macros, which no outline has.
static START: LazyLock<Regex> = LazyLock::new(|| {
    let starts = [
        r"(?:@|#\[(?:\w+::)?|\[)\w*(?:[Tt]est|Fact|Theory)\b",
        r"(?:\w+ )*(?:def|fn|func|fun|function|void) (?:\([^)]*\) )?[Tt]est",
        r#"(?:it|test|specify|scenario|testWidgets)(?:\.\w+)?[ (]['"`]"#,
        r"(?:TEST\w*|SECTION)\(",
        r"yield .*\[$",
    ];
    Regex::new(&format!(r"^\s*(?:{})", starts.join("|"))).unwrap()
});

pub struct NearestTest {
    pub path: String,
    pub text: String,
    pub shown: Shown,
}

pub fn nearest_test(
    codebase: &Codebase,
    report: &Report,
    suspects: &Suspects,
    budget: usize,
) -> Option<NearestTest> {
    let snapshot = codebase.snapshot();
    let mut near = suspects.tests.iter().copied().filter(|_| !suspects.vague);
    let file = near.next()?;
    let others = Vec::from_iter(near.take(OTHER_FILES));
    let (path, text) = (snapshot.path(file), snapshot.read(file).ok()?);
    let lines = Vec::from_iter(text.lines());
    let tests = tests_in(&lines);
    let (first, last) = example(&lines, &tests, &subject(report, suspects), budget * 3 / 5)?;

    let mut page = Page::new(budget);
    page.line(&format!("{path} ({} lines)", lines.len()))
        .then_some(())?;
    let body = lines[first as usize - 1..last as usize].join("\n");
    let holder = holder(&lines, first as usize - 1);
    let room = budget.saturating_sub(tokens::estimate(&body) + 3 * (last - first) as usize + 80);
    let (imports, left_out) = imports(&lines[..HEAD_LINES.min(first as usize - 1)], &body, room);
    for number in imports.into_iter().chain(holder).collect::<BTreeSet<_>>() {
        page.code_line(path, number, lines[number as usize - 1]);
    }
    page.line(if left_out > 0 {
        "[More imports, and other code, are left out.]"
    } else {
        "[…]"
    });
    page.code(path, &text, first, last);
    if tests.iter().any(|test| test.0 == first) {
        page.note(&format!("[A new test can go just above line {first}.]"));
    }
    if !others.is_empty() {
        page.note(&format!(
            "[Also near: {}]",
            Vec::from_iter(others.iter().map(|&other| snapshot.path(other))).join(", ")
        ));
    }
    let (text, shown) = page.finish();
    Some(NearestTest {
        path: path.into(),
        text,
        shown,
    })
}

/// The weight of each word that the example should have.
fn subject(report: &Report, suspects: &Suspects) -> HashMap<String, f32> {
    let mut weights = HashMap::<_, f32>::default();
    let functions = suspects
        .sections
        .iter()
        .filter_map(|section| section.name.as_deref()?.rsplit('.').next());
    let named = (1_u8..)
        .zip(functions.take(FUNCTIONS))
        .map(|(rank, name)| (name, 3.0 / f32::from(rank)));
    for (text, weight) in [
        (&*text::clip(&report.body, BODY_CHARS), 1.0),
        (&report.title, 2.0),
    ]
    .into_iter()
    .chain(named)
    {
        words_of(text)
            .into_iter()
            .for_each(|word| *weights.entry(word).or_default() += weight);
    }
    weights
}

/// The position of the text that has most of the subject's words. One that all of them have counts for little.
fn likest(texts: &[String], subject: &HashMap<String, f32>) -> Option<usize> {
    let words = Vec::from_iter(texts.iter().map(|text| words_of(text)));
    let mut holders = HashMap::<_, f32>::default();
    words
        .iter()
        .flatten()
        .for_each(|word| *holders.entry(word).or_default() += 1.0);
    let likeness = |own: &BTreeSet<String>| {
        let shared = own.iter().filter_map(|word| {
            Some(subject.get(word)? * (1.0 + texts.len() as f32 / holders[word]).ln())
        });
        shared.sum::<f32>() / (10.0 + own.len() as f32).sqrt()
    };
    let scored = words.iter().map(likeness).enumerate();
    scored
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .map(|(position, _)| position)
}

fn words_of(text: &str) -> BTreeSet<String> {
    let all = identifiers(text).flat_map(|(_, word)| parts(word).chain([word]));
    all.filter(|word| word.len() > 2 && vocabulary::weight(word) == 1.0)
        .map(str::to_lowercase)
        .collect()
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn is_annotation(line: &str) -> bool {
    let line = line.trim();
    line.starts_with('@')
        || line.starts_with("#[")
        || (line.starts_with('[') && line.ends_with(']'))
}

fn tests_in(lines: &[&str]) -> Vec<Lines> {
    let mut tests: Vec<Lines> = Vec::new();
    let mut named_until = 0;
    for at in (0..lines.len()).filter(|&at| START.is_match(lines[at])) {
        if at < named_until {
            continue;
        }
        let first = (0..at)
            .rev()
            .take_while(|&above| is_annotation(lines[above]))
            .last()
            .unwrap_or(at);
        let name = (at..lines.len())
            .find(|&line| !is_annotation(lines[line]) && indent(lines[line]) <= indent(lines[at]))
            .unwrap_or(at);
        let mut last = name;
        for (number, line) in lines
            .iter()
            .enumerate()
            .skip(name + 1)
            .filter(|(_, line)| !line.trim().is_empty())
            .take(10 * MAX_LINES)
        {
            let is_bracket =
                line.trim_start().starts_with(['{', '}', ')', ']']) || line.trim() == "end";
            if indent(line) <= indent(lines[name]) && !is_bracket {
                break;
            }
            last = number;
            if indent(line) <= indent(lines[name]) && !line.trim_end().ends_with(['{', ':', '(']) {
                break;
            }
        }
        // What looks like a test inside a data provider's case is that case's input.
        let is_a_case = lines[at].trim_start().starts_with("yield");
        named_until = if is_a_case { last } else { name } + 1;
        tests.push((first as u32 + 1, last as u32 + 1));
    }
    tests
}

/// The short test that is most about the subject. In a file with none, the start of a long one, or the lines that are.
fn example(
    lines: &[&str],
    tests: &[Lines],
    subject: &HashMap<String, f32>,
    budget: usize,
) -> Option<Lines> {
    let code = |&(first, last): &Lines| lines[first as usize - 1..last as usize].join("\n");
    let is_short = |test: &Lines| {
        (1..MAX_LINES).contains(&((test.1 - test.0) as usize))
            && tokens::estimate(&code(test)) <= budget
    };
    let best = |all: &[Lines]| Some(all[likest(&Vec::from_iter(all.iter().map(code)), subject)?]);
    let end = lines.len().min(MAX_FILE_LINES) as u32;
    let window = |first: u32| (first, (first + WINDOW_LINES - 1).min(lines.len() as u32));
    best(&Vec::from_iter(tests.iter().copied().filter(is_short)))
        .or_else(|| best(tests).map(|(first, _)| window(first)))
        .or_else(|| {
            best(&Vec::from_iter(
                (1..=end).step_by(WINDOW_LINES as usize / 2).map(window),
            ))
        })
}

/// The number of the line that opens the class or suite around this one.
fn holder(lines: &[&str], at: usize) -> Option<u32> {
    let opens = |line: &str| {
        line.trim_start().starts_with(char::is_alphabetic) && indent(line) < indent(lines[at])
    };
    (0..at)
        .rfind(|&above| opens(lines[above]))
        .map(|above| above as u32 + 1)
}

/// The numbers of the lines that import something and fit into `budget`, and how many statements do not.
/// Those with a name that `test` uses come first.
fn imports(head: &[&str], test: &str, mut budget: usize) -> (Vec<u32>, usize) {
    let mut statements: Vec<Vec<usize>> = Vec::new();
    let mut open = 0_usize;
    for (at, line) in head.iter().enumerate() {
        let starts = ["import ", "from ", "use ", "using ", "#include", "require"]
            .iter()
            .any(|word| line.trim_start().starts_with(word));
        match statements.last_mut() {
            Some(statement) if open > 0 => statement.push(at),
            _ if starts || line.contains("require(") => statements.push(vec![at]),
            _ => continue,
        }
        open = (open + line.matches(['(', '{']).count())
            .saturating_sub(line.matches([')', '}']).count());
    }
    let used = HashSet::from_iter(identifiers(test).map(|(_, word)| word));
    statements.sort_by_key(|statement| {
        !statement
            .iter()
            .any(|&at| identifiers(head[at]).any(|(_, word)| used.contains(word)))
    });
    let count = statements.len();
    statements.retain(|statement| {
        let size: usize = statement
            .iter()
            .map(|&at| tokens::estimate(head[at]) + 3)
            .sum();
        budget
            .checked_sub(size)
            .inspect(|left| budget = *left)
            .is_some()
    });
    (
        statements
            .iter()
            .flatten()
            .map(|&at| at as u32 + 1)
            .collect(),
        count - statements.len(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::locate::locate;
    use crate::util::testing;

    #[test]
    fn it_is_the_functions_own_test_with_its_imports() {
        let suite = |name: &str, call: &str| {
            format!(
                "var express = require('../')\n  , request = require('supertest');\n\ndescribe('{name}', function(){{\n  \
                it('should start', function(){{\n    express();\n  }})\n\n  it('should work', function(){{\n    {call};\n  }})\n}})\n"
            )
        };
        let codebase = testing::codebase(&[
            (
                "lib/response.js",
                "res.location = function location(url) {\n  return this.set('Location', encodeUrl(url));\n};\nres.send = function send(body) {\n  return body;\n};\n",
            ),
            (
                "test/app.response.js",
                &suite("app", "app.response.shout('location')"),
            ),
            ("test/res.location.js", &suite("res", "res.location('/a')")),
            ("test/res.send.js", &suite("res", "res.send('a')")),
        ]);
        let report = Report::parse("`res.location` encodes a backslash in the url").unwrap();
        let test = nearest_test(&codebase, &report, &locate(&codebase, &report), 400).unwrap();
        assert_eq!(
            Vec::from_iter(test.shown.ranges()),
            [(1, 2), (4, 4), (9, 11)].map(|lines| ("test/res.location.js", lines)),
            "{}",
            test.text
        );
        assert!(test.text.contains("just above line 9"));
    }

    #[test]
    fn a_test_is_found_whole_in_any_style() {
        for test in [
            "    @mark.slow\n    def test_a(\n        self,\n    ):\n        assert a\n\n        assert b",
            "#[tokio::test]\nasync fn adds() {\n    a();\n}",
            "    [Fact]\n    public void Adds()\n    {\n        A();\n    }",
            "func TestAdd(t *testing.T) {\n\ta()\n}",
            "  it 'adds' do\n    a\n  end",
            "    @Test\n    fun `it adds`() {\n        a()\n    }",
            "  yield 'adds' => [\n    <<<'PHP'\n    public function testFoo() {}\n    PHP,\n  ];",
            "TEST_CASE(\"adds\")\n{\n    a();\n}",
        ] {
            let text = format!("head\n\n{test}\n\nrest\n");
            assert_eq!(
                tests_in(&Vec::from_iter(text.lines())),
                [(3, 2 + test.lines().count() as u32)],
                "{test}"
            );
        }
    }
}
