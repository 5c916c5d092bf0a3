//! A function's name as a runtime prints it, reduced to the names that stand in the source.

use crate::index::symbols::{Symbol, SymbolKind};

pub(super) struct FunctionName<'a> {
    /// Outermost first. For a constructor they end with its type.
    pub segments: Vec<&'a str>,
    pub is_constructor: bool,
}

impl<'a> FunctionName<'a> {
    pub fn parse(printed: &'a str) -> Self {
        // Ruby's `block in total` and Swift's `closure #1 in Cart.total`.
        let text = printed.rsplit(" in ").next().unwrap_or(printed);
        let is_constructor = text.starts_with("new ")
            || [".<init>", ".<clinit>", "..ctor", "..cctor"]
                .iter()
                .any(|end| text.ends_with(end));
        let mut segments = objective_c(text)
            .or_else(|| dotnet_closure(text))
            .unwrap_or_else(|| words(text));
        segments.retain(|segment| !is_generated(segment));
        if let [.., _, last] = segments.as_mut_slice()
            && !text.contains("::")
            && let Some(property) = last.strip_prefix("get_").or(last.strip_prefix("set_"))
            && property.starts_with(char::is_uppercase)
        {
            *last = property;
        }
        Self {
            segments,
            is_constructor,
        }
    }

    pub fn last(&self) -> Option<&'a str> {
        self.segments.last().copied()
    }

    /// Greater for a symbol that this name more likely means. A name before the last counts too,
    /// because a closure is named after the function that holds it.
    pub fn fit(&self, symbol: &Symbol) -> Option<(usize, usize)> {
        let mut names: Vec<_> = symbol
            .name
            .split(['.', ':'])
            .filter(|name| !name.is_empty())
            .collect();
        let is_function = symbol.kind == SymbolKind::Function;
        let repeats_owner = matches!(names[..], [.., owner, name] if owner == name);
        if is_function && self.is_constructor {
            if !repeats_owner && !matches!(names.last(), Some(&("constructor" | "init"))) {
                // JavaScript's `new` also calls plain functions.
                return (names.last().copied() == self.last()).then_some((0, 0));
            }
            names.pop();
        } else if repeats_owner && !matches!(self.segments[..], [.., owner, name] if owner == name)
        {
            return None;
        }
        let short = names.last()?;
        let position = self.segments.iter().rposition(|segment| segment == short)?;
        let is_last = position + 1 == self.segments.len();
        let shared = names.iter().filter(|name| self.segments.contains(name));
        (is_last || !self.is_constructor).then(|| (shared.count(), position))
    }
}

/// `-[Cart(Tax) totalWith:rate:]`
fn objective_c(text: &str) -> Option<Vec<&str>> {
    let (_, call) = text.split_once("-[").or_else(|| text.split_once("+["))?;
    let (class, selector) = call.split_once(' ')?;
    Some(vec![
        class.split('(').next()?,
        selector.split([':', ']']).next()?,
    ])
}

/// `Cart.<Load>d__3.MoveNext` and `Cart.<>c.<Load>b__0` are both parts of `Cart.Load`.
fn dotnet_closure(text: &str) -> Option<Vec<&str>> {
    let end = [">d__", ">b__", ">g__"]
        .iter()
        .filter_map(|mark| text.find(mark))
        .min()?;
    let mut segments = words(&text[..text.find('<')?]);
    segments.push(text[..end].rsplit(['<', '.']).next()?);
    Some(segments)
}

/// The identifiers of the qualified name, without a return type or generic arguments.
fn words(text: &str) -> Vec<&str> {
    // Go puts an import path first, and Firefox marks a closure as `total/<`.
    let text = text.trim_end_matches(['/', '<']);
    let text = text.rsplit_once('/').map_or(text, |(_, name)| name);
    // Rust's `<shop::Cart as Display>::fmt` and `shop::<impl Display for Cart>::fmt`.
    if let Some((_, rest)) = text.split_once("<impl ")
        && let Some((implemented, method)) = rest.rsplit_once(">::")
    {
        let owner = implemented.rsplit(" for ").next().unwrap_or(implemented);
        let module = &text[..text.len() - rest.len()];
        let owner = Vec::from_iter(plain_words(owner).pop());
        return [plain_words(module), owner, plain_words(method)].concat();
    }
    if let Some((owner, rest)) = text
        .strip_prefix('<')
        .and_then(|text| text.split_once(" as "))
    {
        let method = rest.rsplit_once(">::").map_or("", |(_, method)| method);
        return [plain_words(owner), plain_words(method)].concat();
    }
    plain_words(text)
}

fn plain_words(text: &str) -> Vec<&str> {
    let text = text.strip_suffix("::operator").unwrap_or(text);
    let text = text
        .rsplit("(anonymous namespace)::")
        .next()
        .unwrap_or(text);
    let mut words = Vec::new();
    let mut depth = 0_usize;
    for piece in text.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_') {
        let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric() && c != '_');
        if depth == 0 && !word.is_empty() {
            words.push(word);
        }
        match &piece[word.len()..] {
            "<" | "[" | "{" => depth += 1,
            ">" | "]" | "}" => depth = depth.saturating_sub(1),
            " " if depth == 0 => words.clear(),
            _ => {}
        }
    }
    words
}

fn is_generated(segment: &str) -> bool {
    let is_numbered = |prefix| {
        segment
            .strip_prefix(prefix)
            .is_some_and(|number: &str| number.starts_with(|c: char| c.is_ascii_digit()))
    };
    let is_rust_hash = segment.len() == 17
        && segment.starts_with('h')
        && segment[1..].bytes().all(|byte| byte.is_ascii_hexdigit());
    matches!(
        segment,
        "" | "lambda"
            | "anonfun"
            | "ctor"
            | "cctor"
            | "prototype"
            | "suspendImpl"
            | "getter"
            | "setter"
    ) || ["", "func", "gowrap", "ExternalSyntheticLambda"]
        .into_iter()
        .any(is_numbered)
        || is_rust_hash
}
