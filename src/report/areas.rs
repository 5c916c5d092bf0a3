//! The parts of a project that an issue's labels and form fields name, as in `pkg: parser`.

use std::sync::LazyLock;

use regex::Regex;

use super::Report;

const AREA: &str = r"(?:pkg|package|component|module|area|crate|workspace|plugin|scope|subsystem|library|app|service|topic)s?";
const MAX_AREAS: usize = 8;

impl Report {
    /// In lower case, with hyphens between words.
    pub fn areas(&self) -> Vec<String> {
        // A form's field becomes a heading and its answer. By hand, people write both on one line.
        static FIELD: LazyLock<Regex> = LazyLock::new(|| {
            let heading = format!(r"^#{{2,4}} [^\n]{{0,40}}\b{AREA}\b[^\n]{{0,40}}\n+");
            let line = format!(r"^[-* ]*(?:affected )?{AREA}\**:\** *");
            Regex::new(&format!(r"(?im)(?:{heading}|{line})([^\n#]{{1,80}})$")).unwrap()
        });
        static OTHER_KIND: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?i)^\W*(status|state|priority|prio|severity|type|kind|needs|effort|size|resolution|[sptce])\b").unwrap()
        });
        let labels = self
            .labels
            .iter()
            .filter(|label| !OTHER_KIND.is_match(label));
        let from_labels = labels.map(|label| label.strip_prefix("A-").unwrap_or(label));
        let from_fields = FIELD
            .captures_iter(&self.body)
            .filter_map(|found| found.get(1))
            .flat_map(|answer| answer.as_str().split(','));
        from_labels
            .chain(from_fields)
            .map(last_name)
            .filter(|name| name.len() > 1)
            .take(MAX_AREAS)
            .collect()
    }
}

/// `parser` of `pkg: parser`, `area/parser` or `@scope/parser`.
fn last_name(text: &str) -> String {
    let last = text
        .rsplit([':', '/'])
        .next()
        .unwrap_or_default()
        .to_lowercase();
    last.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_and_fields_name_areas() {
        let report = Report {
            labels: ["pkg: parser", "area/Type Checker", "A-lints", "priority: core", "S-waiting"].map(Into::into).into(),
            body: "### Which package is affected?\n\n@shop/cart, billing_api\n\n### Version\n\n1.2\n\n**Component:** Login".into(),
            ..Report::default()
        };
        assert_eq!(
            report.areas(),
            [
                "parser",
                "type-checker",
                "lints",
                "cart",
                "billing-api",
                "login"
            ]
        );
    }
}
