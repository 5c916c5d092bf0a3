//! The words that suggest a vulnerability.

use std::sync::LazyLock;

use regex::Regex;

const SIGNS: &str = r"(?xi-u)
    (?: Address | Memory | HWAddress | Thread ) Sanitizer: | \bKASAN: | Invalid\ (?: read | write )\ of\ size
  | \b (?:
      vulnerab(?: le | ilit\w+ ) | exploit(?: able | ed )? | attackers? | CVE-\d{4}-\d+ | CWE-\d+ | GHSA(?: -\w{4} ){3}
    | security\ (?: issue | bug | flaw | hole | risk | problem | impact | implication | concern )s?
    | use.after.(?: free | scope | return ) | double.free | (?: buffer | heap ).(?: over | under ).?(?: flow | run | read )s?
    | (?: heap | memory )\ corruption | out.of.bounds\ (?: read | write ) | stack\ smashing
    | (?: sql | command | code | shell | header | template | html | script ).injection | xss | csrf\ (?: bypass | attack ) | ssrf | xxe | rce | redos
    | cross.site\ scripting | (?: remote | arbitrary )\ code | (?: path | directory ).traversal | zip.slip | open\ redirect
    | prototype\ pollution | denial.of.service | privilege\ escalation | sandbox\ escape
    | (?: auth | authentication | authori[sz]ation ).bypass
    | bypass\w*\ (?: the\ )?(?: auth | authentication | authori[sz]ation | login | permission\ checks? )
  ) \b";

pub(super) fn sign_in(text: &str) -> Option<String> {
    static SIGN: LazyLock<regex::bytes::Regex> = LazyLock::new(|| SIGNS.parse().expect("tested"));
    // Templates have reporters declare that it is none, and package managers count them.
    static ROUTINE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?i)(\b(not|isn't|no|report)( an?| any)?|(^|\s)\d+( \w+ severity)?)( security)? (vulnerabilit\w+|issues?|bugs?)\b";
        pattern.parse().expect("tested")
    });
    text.lines()
        .filter(|line| SIGN.is_match(line.as_bytes()))
        .find_map(|line| {
            let rest = ROUTINE.replace_all(line, " ");
            Some(String::from_utf8_lossy(SIGN.find(rest.as_bytes())?.as_bytes()).into())
        })
}
