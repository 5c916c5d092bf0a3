//! Further headers for a model's server, such as a workspace id or a gateway's key.

use anyhow::{Context, ensure};
use reqwest::RequestBuilder;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

/// These say where a request goes and how its body is to be read.
const RESERVED: [&str; 5] = [
    "connection",
    "content-length",
    "content-type",
    "host",
    "transfer-encoding",
];
/// A shorter part of a value, such as `Bearer`, is no secret by itself.
const MIN_SECRET_PART: usize = 8;

#[derive(Clone, Default)]
pub struct ExtraHeaders(HeaderMap);

impl ExtraHeaders {
    /// Reads one `Name: value` from each line. An error quotes nothing of the line, because a
    /// mistyped one may have its secret anywhere.
    pub fn parse(lines: &str) -> anyhow::Result<Self> {
        let mut headers = HeaderMap::new();
        for (number, line) in (1..).zip(lines.lines()) {
            if line.trim().is_empty() {
                continue;
            }
            let (name, value) = header(line).with_context(|| format!("line {number}"))?;
            headers.try_append(name, value)?;
        }
        Ok(Self(headers))
    }

    /// Each replaces a header of the same name that the request has already.
    pub(super) fn add_to(&self, request: RequestBuilder) -> RequestBuilder {
        request.headers(self.0.clone())
    }

    /// What no message may show: each value, and the long words of it that a server may quote alone.
    pub(super) fn secrets(&self) -> impl Iterator<Item = &str> {
        let values = self.0.values().filter_map(|value| value.to_str().ok());
        values.flat_map(|value| {
            let parts = value.split([' ', ',', ';', '=', '"']);
            parts
                .filter(|part| part.len() >= MIN_SECRET_PART)
                .chain([value])
        })
    }
}

fn header(line: &str) -> anyhow::Result<(HeaderName, HeaderValue)> {
    let (name, value) = line
        .split_once(':')
        .and_then(|(name, value)| Some((name.trim().parse::<HeaderName>().ok()?, value.trim())))
        .context("write each header as `Name: value`, on a line of its own")?;
    ensure!(
        !RESERVED.contains(&name.as_str()),
        "the header {name} is set by bugsleuth; leave it out"
    );
    let mut value = HeaderValue::from_str(value)
        .ok()
        .filter(|value| !value.is_empty() && value.to_str().is_ok())
        .context("the value is empty or is not printable ASCII; paste it again")?;
    value.set_sensitive(true);
    Ok((name, value))
}
