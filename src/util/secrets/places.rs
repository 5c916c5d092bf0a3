//! Places that take a password though no name says so. What stands there need not look random.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::look;
use super::named::WITHHELD;
use super::pattern::pattern;

/// How far a place may lie from the sign that announces it, which keeps the time linear.
const REACH: usize = 200;

/// As in `scheme://user:…@host`, `user:…@tcp(host)` and Oracle's `user/…@host`.
pub fn in_addresses(text: &[u8]) -> Vec<Range<usize>> {
    // A password may hold an at sign, so it reaches to the last one before the host.
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?x) :// [\w.%@+-]* : ( [^\s/'"`]{4,} ) @ [\w\[$\{]
            | \w : ( [^\s:'"`]{4,} ) @ (?: tcp | unix ) \(
            | :(?: thin | oci ): \w+ / ( [^\s'"`]{4,} ) @"#,
        )
    });
    let mut found = Vec::new();
    let mut done = 0;
    for sign in memchr::memchr_iter(b'@', text) {
        if sign < done {
            continue;
        }
        let is_inside = |byte: &&u8| !byte.is_ascii_whitespace();
        let start = sign - text[done..sign].iter().rev().take_while(is_inside).count();
        done = sign + text[sign..].iter().take_while(is_inside).count();
        if !text[start..sign].contains(&b':') {
            continue;
        }
        let passwords = ADDRESS
            .captures_iter(&text[start..done])
            .filter_map(|address| address.iter().skip(1).flatten().next());
        found.extend(
            passwords
                .filter(|password| !is_computed(password.as_bytes()))
                .map(|password| start + password.start()..start + password.end()),
        );
    }
    found
}

/// Programs, and what comes just before the password in their arguments. A flag that is spelled
/// out, such as `--password`, is a name like any other.
const FLAGS: [(&str, &str); 13] = [
    ("mysql|mariadb|7z [aex]|unrar", r"\s-p"),
    ("sshpass|mongo|login", r"\s-p ?"),
    ("sqlcmd|mosquitto_|ipmitool|unzip", r"\s-P ?"),
    ("redis-cli|valkey-cli", r"\s-a "),
    ("ldap", r"\s-w ?"),
    (
        "curl",
        r#"\s(?:-[a-zA-Z]*[uU] ?|--(?:proxy-)?user[ =])["']?[^\s:]+:"#,
    ),
    ("smbclient", r#"\s-U ?["']?[^\s%]+%"#),
    ("sqlplus", r"\s\w+/"),
    ("net use", r"\s/user:\S+ "),
    ("openssl", r"\spass:"),
    ("requirepass|masterauth", " "),
    ("IDENTIFIED", " BY "),
    ("identified", r" by \B"),
];

/// As in `mysql -p…` and `curl -u user:…`.
pub fn after_flags(text: &[u8]) -> Vec<Range<usize>> {
    static PROGRAM: LazyLock<Regex> =
        LazyLock::new(|| pattern(&FLAGS.map(|(programs, _)| programs).join("|")));
    static ARGUMENTS: LazyLock<Regex> = LazyLock::new(|| {
        let commands =
            FLAGS.map(|(programs, flag)| format!(r"(?:{programs})(?:[^\n|;&]|\\\r?\n)*?{flag}"));
        pattern(&format!(
            r#"^(?:{})(?:'([^'\n]+)'|"([^"\n]+)"|([^\s'"`;\\-][^\s'"`;\\]*))"#,
            commands.join("|")
        ))
    });
    let mut found: Vec<Range<usize>> = Vec::new();
    for program in PROGRAM.find_iter(text) {
        let start = program.start();
        let is_inside = text[..start].last().is_some_and(u8::is_ascii_alphanumeric);
        if is_inside || found.last().is_some_and(|last| start < last.end) {
            continue;
        }
        let arguments = ARGUMENTS.captures(&text[start..text.len().min(start + 2 * REACH)]);
        let password = arguments.and_then(|arguments| arguments.iter().skip(1).flatten().next());
        found.extend(
            password
                .filter(|password| is_password(password.as_bytes()))
                .map(|password| start + password.start()..start + password.end()),
        );
    }
    found
}

/// As in `login("user", "…")`. Which argument it is varies, so it must look like a password.
pub fn in_calls(text: &[u8]) -> Vec<Range<usize>> {
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?:ogin|[aA]uth|uthenticat(?:e|ion)|redentials?|onnect(?:ion)?|PDO|auth=)\(")
    });
    static LATER_ARGUMENT: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#", *["']([^\s"']{8,})["']"#));
    static PASSWORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[A-Za-z][\w!@#$%^&*?-]+$"));
    let mut found: Vec<Range<usize>> = Vec::new();
    let mut done = 0;
    for call in CALL.find_iter(text) {
        let start = call.end().max(done);
        let rest = &text[start..text.len().min(start + REACH)];
        let arguments = &rest[..memchr::memchr2(b')', b'\n', rest).unwrap_or(rest.len())];
        done = start + arguments.len();
        for argument in LATER_ARGUMENT
            .captures_iter(arguments)
            .filter_map(|argument| argument.get(1))
        {
            let value = argument.as_bytes();
            let is_chosen = PASSWORD.is_match(value) && look::is_chosen(value);
            if (is_chosen || (value.len() >= 12 && look::is_random(value)))
                && is_password(value)
                && !look::is_reference(value)
            {
                found.push(start + argument.start()..start + argument.end());
            }
        }
    }
    found
}

/// A word with a number, as people choose them, on a line about signing in. It must be set off as a
/// value, since prose and code have such words too: `Windows11`, `float64`.
pub fn near_signing_in(text: &[u8]) -> Vec<Range<usize>> {
    // Without their first letters, the words need no slower search that ignores case.
    static TOPIC: LazyLock<Regex> =
        LazyLock::new(|| pattern("assw|ASSW|ogin|ccount|redent|Secure|WiFi|sudo"));
    static CHOSEN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"(?:["']|\w:| / )([A-Za-z][A-Za-z_-]{3,}(\d{2,4})[!@#$%*?]?)(?:["'\s]|$)"#)
    });
    let mut found = Vec::new();
    let mut done = 0;
    while let Some(topic) = TOPIC.find_at(text, done) {
        let start = memchr::memrchr(b'\n', &text[done..topic.start()]).map_or(done, |at| done + at);
        done =
            memchr::memchr(b'\n', &text[topic.end()..]).map_or(text.len(), |at| topic.end() + at);
        for word in CHOSEN.captures_iter(&text[start..done]) {
            let is_width = matches!(&word[2], b"16" | b"32" | b"64" | b"128" | b"256" | b"512");
            let is_near = |value: &Range<usize>| value.start.abs_diff(topic.start()) <= REACH;
            let value = word
                .get(1)
                .map(|value| start + value.start()..start + value.end());
            found.extend(value.filter(|value| !is_width && is_near(value)));
        }
    }
    found
}

fn is_password(value: &[u8]) -> bool {
    value.len() >= 4 && !is_computed(value) && !look::is_placeholder(value)
}

/// A variable, a slot of a template or our own note, so that the password itself is elsewhere.
fn is_computed(value: &[u8]) -> bool {
    static COMPUTED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?:\$[A-Z_0-9]+$|\$[a-z_]+$|[$#%]?\{|[$%]\(|<|%\w+%$|[*.]+$)"));
    COMPUTED.is_match(value) || value.starts_with(&WITHHELD.as_bytes()[..7])
}
