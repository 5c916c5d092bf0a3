//! Reads a name as a stack trace or a signature spells it.

use std::sync::LazyLock;

use regex::Regex;

use super::names;

/// Each pattern is replaced in turn, before type arguments and parameters are taken off.
const REWRITES: [(&str, &str); 11] = [
    // Rust's `<Cart as Priced>::total`.
    (r"^<[&\s]*(?:mut |dyn )?([\w:]+).*>::(\w)", "$1.$2"),
    // Go's `(*Cart).Total` and `func (c *Cart) Total`.
    (r"(^|[.\s])\(\*?([\w./]+)(?:\[.*?\])?\)\.", "$1$2."),
    (r"^func\s*\((?:\w+\s+)?\*?(\w+)(?:\[.*?\])?\)\s*", "$1."),
    // What .NET and the JVM make of `async` methods and lambdas.
    (r"[.+]<(\w+)>[a-z]__[\w|]+(?:\.MoveNext)?", ".$1"),
    (r"lambda\$(\w+)\$\d+", "$1"),
    // A constructor is looked up by its type.
    (r"\.(?:<(?:cl)?init>|\.c?ctor)", ""),
    // Closures, hashes and scopes that have no name in the source.
    (
        r"\(anonymous namespace\)::|::\{\{?closure[^}]*\}\}?|::h[0-9a-f]{16}\b",
        "",
    ),
    (r"\.<(?:locals|lambda|anonymous(?: closure)?)>", ""),
    (r"\.func\d+(?:\.\d+)*\b", ""),
    // .NET counts type parameters, and Ruby counts blocks.
    (r"(\w)`\d+|\(\d+ levels\)", "$1"),
    (r"->(\w)", ".$1"),
];

/// The name as an outline has it, such as `Cart.total`. Gives nothing if the text holds no name.
pub fn outline_name(spelled: &str) -> Option<String> {
    static PATTERNS: LazyLock<[Regex; REWRITES.len()]> =
        LazyLock::new(|| REWRITES.map(|(pattern, _)| regex(pattern)));
    let mut text = spelled.trim().trim_matches(['`', '\'', '"']).to_owned();
    for (pattern, (_, replacement)) in PATTERNS.iter().zip(REWRITES) {
        text = pattern.replace_all(&text, replacement).into_owned();
    }
    let (path, operator) = split_operator(&text);
    let path = before_parameters(path);
    // A return type, keywords or a package's folders may come first.
    let path = path.trim_end_matches([' ', '{', ';', '*', '&']);
    let path = path.rsplit([' ', '\t', '\n', '*', '&', '/']).next()?;
    let segments = path.split(['.', ':', '#', '\\']);
    let segments: Vec<_> = segments.filter(|segment| !segment.is_empty()).collect();
    // The two are read apart, or the signs of `Coin.<=>` would pass for type arguments.
    let path = segments.join(".");
    let parts = [Some(path.as_str()), operator].map(|part| names::definition(None, part));
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    (!parts.is_empty()).then(|| parts.join("."))
}

/// Splits off a name whose signs would otherwise be taken for brackets: C++'s `operator()` and
/// `operator bool`, or Ruby's `<=>`.
fn split_operator(text: &str) -> (&str, Option<&str>) {
    static OPERATOR: LazyLock<Regex> = LazyLock::new(|| {
        regex(concat!(
            r"^(?:[^(]*?(?:::|[.#])|[^(]*?\b)(operator(?:\s*(?:\(\)|[-+*/%^&|~!=<>,\[\]]+)|\s+\w[\w ]*))",
            r"|(?:^|[.#])([-+*/%^&|~!=<>\[\]]+)(?:$|\(.*\)$)",
        ))
    });
    let found = OPERATOR.captures(text);
    match found.and_then(|found| found.get(1).or(found.get(2))) {
        // Only a path that runs up to the operator qualifies it; anything else is its return type.
        Some(name) if text[..name.start()].ends_with([':', '.', '#']) => {
            (&text[..name.start()], Some(name.as_str()))
        }
        Some(name) => ("", Some(name.as_str())),
        None => (text, None),
    }
}

/// The text up to its parameters, without what stands in angle or square brackets.
fn before_parameters(text: &str) -> String {
    let mut depth = 0_usize;
    let mut outside = String::new();
    for c in text.chars() {
        match c {
            '<' | '[' => depth += 1,
            '>' | ']' => depth = depth.saturating_sub(1),
            _ if depth > 0 => {}
            '(' => break,
            _ => outside.push(c),
        }
    }
    outside
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a constant")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_from_traces_and_signatures() {
        for (spelled, name) in [
            ("(*Server).Serve", "Server.Serve"),
            (
                "net/http.(*Server[...]).Serve.func1(0xc0)",
                "http.Server.Serve",
            ),
            (
                "func (s *Server) Serve(l net.Listener) error",
                "Server.Serve",
            ),
            ("operator()", "operator()"),
            ("int Foo<T>::operator()(int) const", "Foo.operator()"),
            ("bool operator <(A a, A b)", "operator<"),
            ("Foo::operator->()", "Foo.operator->"),
            ("Foo::operator[](size_t)", "Foo.operator[]"),
            ("Foo::operator bool() const", "Foo.operator bool"),
            ("Foo.operator", "Foo.operator"),
            ("apply(Op operator, int a)", "apply"),
            ("std::map<int, F(int)> *Foo::bar(int) const", "Foo.bar"),
            ("(anonymous namespace)::Foo::~Foo()", "Foo.~Foo"),
            ("block (2 levels) in Foo#valid?", "Foo.valid?"),
            ("Foo#<=>", "Foo.<=>"),
            ("Foo#[]", "Foo.[]"),
            ("Foo<T>.bar", "Foo.bar"),
            ("<a::Foo<T> as b::Show>::bar::{{closure}}", "a.Foo.bar"),
            ("Foo::<T>::bar::h0123456789abcdef", "Foo.bar"),
            ("at a.Foo.lambda$bar$0(Foo.java:3)", "a.Foo.bar"),
            ("Foo.<init>", "Foo"),
            ("Foo`1.<Bar>d__3.MoveNext()", "Foo.Bar"),
            ("App\\Foo->bar()", "App.Foo.bar"),
            ("async Foo.prototype.bar [as baz] (a.js:1:2)", "Foo.bar"),
            ("outer.<locals>.inner", "outer.inner"),
            ("class Foo:", "Foo"),
            ("$", "$"),
        ] {
            assert_eq!(outline_name(spelled).as_deref(), Some(name), "{spelled}");
        }
    }

    proptest::proptest! {
        #[test]
        fn no_part_of_a_name_is_empty(spelled in r#"(operator|a|é|::|->|[ .#*()<>\[\]'"`\\/]){0,10}"#) {
            let name = outline_name(&spelled);
            assert!(name.is_none_or(|name| name.split('.').all(|part| !part.is_empty())));
        }
    }
}
