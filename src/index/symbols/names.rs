//! Turns captured text into the names of definitions and imports.

/// What JavaScript calls a module's export that has no name of its own.
pub const UNNAMED: &str = "default";

pub(super) const MAX_NAME_BYTES: usize = 200;

/// `None` when nothing in the text names the definition, as in `module.exports = () => {}`.
pub(super) fn definition(owner: Option<&str>, name: Option<&str>) -> Option<String> {
    let name = name.map(|name| &name[..name.floor_char_boundary(MAX_NAME_BYTES)]);
    let name = name.map(dotted);
    let name = name.as_deref();
    let segments: Vec<&str> = owner
        .and_then(bare_type)
        .into_iter()
        .chain(name.into_iter().flat_map(path_segments))
        .collect();
    (!segments.is_empty()).then(|| segments.join("."))
}

/// `Cart.total` for `Cart<T>::total`, and `Cart.operator<` for `Cart::operator <`.
fn dotted(name: &str) -> String {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let operator = name.match_indices("operator").find(|&(start, word)| {
        !name[..start].ends_with(is_in_word) && !name[start + word.len()..].starts_with(is_in_word)
    });
    let (path, operator) = name.split_at(operator.map_or(name.len(), |(start, _)| start));
    let path = without_type_arguments(path).replace("::", ".");
    let path = path.trim_start_matches(':');
    match operator.strip_prefix("operator").map(str::trim) {
        // A conversion, which comes with its parameters.
        Some(target) if target.starts_with(is_in_word) => {
            format!("{path}operator {}", bare_type(target).unwrap_or_default())
        }
        Some(sign) => format!("{path}operator{sign}"),
        None => path.to_owned(),
    }
}

/// Leaves alone a name that is itself a sign, such as Ruby's `<=>`.
fn without_type_arguments(name: &str) -> String {
    if !name.starts_with(|c: char| c.is_alphabetic() || c == '_') {
        return name.to_owned();
    }
    let mut depth = 0;
    let is_outside = |c: &char| {
        depth += i32::from(*c == '<');
        let is_outside = depth <= 0;
        depth -= i32::from(*c == '>');
        is_outside
    };
    name.chars().filter(is_outside).collect()
}

/// `Cart` for `&'a mut shop::Cart<T>`, `*Cart[T]` and `Cart?`.
fn bare_type(text: &str) -> Option<&str> {
    let text = text[..text.floor_char_boundary(MAX_NAME_BYTES)].trim_start_matches(['&', '[']);
    let before_arguments = text
        .trim_start_matches('(')
        .split(['<', '[', '(', '+', ';'])
        .next()?;
    before_arguments
        .rsplit(|c: char| !c.is_alphanumeric() && c != '_' && c != '$')
        .find(|word| !word.is_empty())
}

/// The parts of an assignment's target that a person would call it by: `Cart` and `total` for
/// `Cart.prototype.total`.
fn path_segments(name: &str) -> impl Iterator<Item = &str> {
    let name = ["module.exports", "exports.", "this."]
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix))
        .unwrap_or(name);
    name.split(['.', '\r', '\n'])
        .map(|segment| match segment.trim() {
            indexer if indexer.contains("[]") => indexer,
            segment => segment.trim_matches(['"', '\'', '`', '[', ']']),
        })
        .filter(|segment| !segment.is_empty() && *segment != "prototype")
}

/// One path for each thing that an import names, so `a::{b, c as d}` gives `a::b` and `a::c`.
pub(super) fn imports(module: &str, member: Option<&str>) -> Vec<String> {
    if let Some(member) = member {
        let separator = if module.ends_with('.') { "" } else { "." };
        return imports(&format!("{module}{separator}{member}"), None);
    }
    let mut paths = if module.starts_with(['"', '\'', '`']) {
        vec![module.trim_matches(['"', '\'', '`']).to_owned()]
    } else {
        let keywords = ["import ", "use ", "function ", "const "].iter();
        let paths = keywords.fold(module, |rest, word| rest.strip_prefix(word).unwrap_or(rest));
        expand_braces(paths.trim_end_matches(';'))
    };
    paths.retain(|path| (1..=MAX_NAME_BYTES).contains(&path.len()));
    paths
}

fn expand_braces(text: &str) -> Vec<String> {
    let code: Vec<&str> = text
        .lines()
        .filter_map(|line| line.split("//").next())
        .collect();
    let mut paths = Vec::new();
    let mut prefix = String::new();
    let mut outer_lengths = Vec::new();
    for piece in code.join(" ").split_inclusive(['{', '}', ',']) {
        let mut words = piece.trim_end_matches(['{', '}', ',']).split_whitespace();
        let word = words
            .next()
            .and_then(|word| word.split("=>").next())
            .unwrap_or_default();
        if piece.ends_with('{') {
            outer_lengths.push(prefix.len());
            prefix.push_str(word);
        } else if !word.is_empty() && prefix.len() <= MAX_NAME_BYTES {
            let path = format!("{prefix}{word}");
            let wildcards = ["::*", "::self", ".*", "._", ".given"].iter();
            let path = wildcards.fold(path.as_str(), |path, end| path.trim_end_matches(end));
            paths.push(path.to_owned());
        }
        if piece.ends_with('}') {
            prefix.truncate(outer_lengths.pop().unwrap_or(0));
        }
    }
    paths
}
