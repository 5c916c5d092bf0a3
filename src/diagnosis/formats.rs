//! Whether a change leaves a file readable by whatever reads it.

use serde::de::IgnoredAny;

use crate::index::symbols::adds_syntax_errors;

/// False where that cannot be told, as for a template that was no valid file before.
pub fn breaks_format(path: &str, old: Option<&str>, new: &str) -> bool {
    let parses: fn(&str) -> bool = match path.rsplit('.').next().unwrap_or_default() {
        // We read a notebook as its cells, and a diff of those would not fit the file.
        "ipynb" if old.is_some() => return true,
        "json" | "ipynb" => |text| serde_json::from_str::<IgnoredAny>(text).is_ok(),
        "toml" => |text| toml::from_str::<IgnoredAny>(text).is_ok(),
        "yml" | "yaml" => |text| serde_saphyr::from_str::<IgnoredAny>(text).is_ok(),
        "xml" | "xaml" | "axaml" | "csproj" | "svg" | "resx" => {
            |text| roxmltree::Document::parse(text).is_ok()
        }
        _ => return adds_syntax_errors(path, old.unwrap_or_default(), new),
    };
    old.is_none_or(parses) && !parses(new)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_that_could_be_read_must_stay_so() {
        for (path, old, sound, broken) in [
            ("a.json", r#"{"a": 1}"#, r#"{"a": 2}"#, r#"{"a": 2,}"#),
            ("a.toml", "a = 1", "a = 2", "a = "),
            ("a.yml", "a: 1", "a: [2]", "a: [2"),
            ("a.xml", "<a/>", "<a><b/></a>", "<a><b></a>"),
        ] {
            let breaks = [(old, sound), (old, broken), (broken, broken)]
                .map(|(old, new)| breaks_format(path, Some(old), new));
            assert_eq!(breaks, [false, true, false], "{path}");
        }
    }
}
