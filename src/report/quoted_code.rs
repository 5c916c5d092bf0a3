//! The piece of its own source that an error quotes, or the property that it could not read.

use std::sync::LazyLock;

use regex::Regex;

/// With fewer characters, an expression such as `x > 0` stands in too many places.
const MIN_EXPRESSION: usize = 7;

#[derive(Clone, Debug, PartialEq)]
pub enum QuotedCode {
    Expression(String),
    Property(String),
}

impl QuotedCode {
    pub fn on(line: &str) -> Option<Self> {
        static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| {
            let leads = [
                r"Error in (.+?\S) +: ?",
                r"(?:[Aa]ssert(?:ion)?|[Cc]heck|[Cc]ondition)(?: failed| failure)?:? [`'\x22](.+)['\x22`]",
                r"(?:[Aa]ssert(?:ion)?|[Cc]heck) fail(?:ed|ure)(?:: | ?\()(.+?)(?:\)?, (?:file|function) .*|\)?$)",
                r"\(evaluating '(.+)'\)",
                r"(?:Error|Uncaught): (\S+) is not (?:a function|iterable|a constructor)",
            ];
            Regex::new(&leads.join("|")).unwrap()
        });
        static PROPERTY: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?i)\b(?:reading|setting|property|attribute|method|field|member|index|key)(?: or key)? \(?[`'"‘“]([\w$]{3,})['"’”`]"#).unwrap()
        });
        // Compiling the patterns costs more than reading most reports.
        let lower = line.to_ascii_lowercase();
        let signs = [
            "error",
            "fail",
            "assert",
            "exception",
            "invalid",
            "undefined",
            "attempt to",
        ];
        signs
            .iter()
            .any(|sign| lower.contains(sign))
            .then_some(())?;
        let expression = EXPRESSION
            .captures(line)
            .and_then(|found| found.iter().skip(1).flatten().next());
        let expression = expression.map(|found| found.as_str().trim_end_matches(['{', ' ']));
        let is_code = |text: &&str| {
            text.len() >= MIN_EXPRESSION && text.contains(|c: char| "().=<>[!&|".contains(c))
        };
        let property = || Some(Self::Property(PROPERTY.captures(line)?[1].into()));
        expression
            .filter(is_code)
            .map(|text| Self::Expression(text.into()))
            .or_else(property)
    }

    pub fn text(&self) -> &str {
        let (Self::Expression(text) | Self::Property(text)) = self;
        text
    }

    /// An error prints an expression with its own spacing.
    pub fn is_on(&self, code: &str) -> bool {
        match self {
            Self::Expression(text) => {
                let squeezed = |text: &str| text.replace(char::is_whitespace, "");
                squeezed(code).contains(&squeezed(text))
            }
            Self::Property(name) => code.match_indices(name).any(|(at, _)| {
                let is_member = [".", "->", "['", "[\"", "[:"]
                    .iter()
                    .any(|sign| code[..at].ends_with(sign));
                is_member
                    && !code[at + name.len()..]
                        .starts_with(|c: char| c.is_alphanumeric() || c == '_')
            }),
        }
    }
}
