//! Frames of minified JavaScript, and the source maps that lead back from them.

use std::borrow::Cow;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use sourcemap::{DecodedMap, SourceMap};

use super::crash::CrashFrame;
use super::pattern::pattern;
use crate::index::symbols::{self, Language, Outline, SymbolKind};
use crate::util::text::file_name;

/// A frame as an engine prints it. Lines and columns count from 1.
pub(super) struct ScriptFrame<'a> {
    pub function: &'a str,
    /// React Native leaves it out, since an app has one bundle.
    pub script: &'a str,
    pub line: u32,
    pub column: u32,
}

#[derive(Default)]
pub(super) struct SourceMaps(Vec<ScriptMap>);

struct ScriptMap {
    /// The names that its script may have.
    scripts: Vec<String>,
    map: DecodedMap,
    /// By source. Each is parsed when a frame first leads there.
    outlines: Vec<OnceLock<Outline>>,
}

pub(super) struct Original {
    pub path: String,
    pub function: String,
    pub line: u32,
}

impl<'a> ScriptFrame<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        if !line
            .trim_end_matches([')', ' ', '\r'])
            .ends_with(|c: char| c.is_ascii_digit())
        {
            return None;
        }
        let layouts = [
            pattern!(
                r"^\s*at (?:async )?(?:([^()]*?) \()?(?:address at )?([^\s()]+):([0-9]+):([0-9]+)\)?\s*$"
            ),
            pattern!(r"^\s*([^\s@]*)@(?:(\S+):)?([0-9]+):([0-9]+)\s*$"),
        ];
        let found = layouts.iter().find_map(|layout| layout.captures(line))?;
        let part = |index| found.get(index).map_or("", |part| part.as_str());
        Some(Self {
            function: part(1),
            script: part(2),
            line: part(3).parse().ok()?,
            column: part(4).parse().ok()?,
        })
    }

    pub fn to_crash_frame(&self, maps: Option<&SourceMaps>) -> CrashFrame {
        if let Some(original) = maps.and_then(|maps| maps.resolve(self)) {
            return CrashFrame::source(&original.path, &original.function, Some(original.line));
        }
        let mut frame = CrashFrame::source(
            self.script,
            self.function,
            Some(self.line).filter(|_| !self.script.is_empty()),
        );
        frame.is_obscured |= self.function.len() <= 2;
        frame
    }
}

impl SourceMaps {
    pub fn add(&mut self, name: &str, text: &str) -> Result<()> {
        let map =
            match sourcemap::decode_slice(text.as_bytes()).context("it is no valid source map")? {
                DecodedMap::Index(index) => {
                    DecodedMap::Regular(index.flatten().context("it is no valid source map")?)
                }
                map => map,
            };
        let plain = plain_map(&map)
            .filter(|plain| plain.get_token_count() > 0)
            .context("it is JSON, but no source map")?;
        let names = [name.trim_end_matches(".map")]
            .into_iter()
            .chain(plain.get_file());
        self.0.push(ScriptMap {
            scripts: names.map(|name| file_name(name).into()).collect(),
            outlines: plain.sources().map(|_| OnceLock::new()).collect(),
            map,
        });
        Ok(())
    }

    pub fn resolve(&self, frame: &ScriptFrame) -> Option<Original> {
        let script = file_name(frame.script.split(['?', '#']).next()?);
        let is_the_bundle = self.0.len() == 1 && (script.is_empty() || script.ends_with("bundle"));
        let found = self
            .0
            .iter()
            .find(|map| is_the_bundle || map.scripts.iter().any(|own| own == script))?;
        found.resolve(frame)
    }

    /// The same lines, with each frame that a map knows in its original form.
    pub fn restore<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.0.is_empty() {
            return text.into();
        }
        let restored = text.lines().map(|line| {
            match ScriptFrame::parse(line).and_then(|frame| self.resolve(&frame)) {
                Some(Original {
                    path,
                    function,
                    line,
                }) if function.is_empty() => format!("    at {path}:{line}:1\n"),
                Some(Original {
                    path,
                    function,
                    line,
                }) => format!("    at {function} ({path}:{line}:1)\n"),
                None => format!("{line}\n"),
            }
        });
        restored.collect()
    }
}

fn plain_map(map: &DecodedMap) -> Option<&SourceMap> {
    match map {
        DecodedMap::Regular(map) => Some(map),
        DecodedMap::Hermes(map) => Some(map),
        DecodedMap::Index(_) => None,
    }
}

impl ScriptMap {
    fn resolve(&self, frame: &ScriptFrame) -> Option<Original> {
        // Hermes prints an offset into its bytecode, which counts from 0.
        let is_hermes = matches!(self.map, DecodedMap::Hermes(_));
        let line = frame.line.checked_sub(1)?;
        let column = frame.column.saturating_sub(u32::from(!is_hermes));
        let token = self
            .map
            .lookup_token(line, column)
            .filter(|token| token.get_dst_line() == line)?;
        let source = token.get_source()?;
        let source_line = token.get_src_line().checked_add(1)?;
        // A map names what stands at a position, and not the function around it.
        let enclosing = || {
            let outline = self
                .outlines
                .get(token.get_src_id() as usize)?
                .get_or_init(|| {
                    let text = plain_map(&self.map)
                        .and_then(|map| map.get_source_contents(token.get_src_id()));
                    Language::from_path(source)
                        .zip(text)
                        .map(|(language, text)| symbols::extract(language, text))
                        .unwrap_or_default()
                });
            let around = outline.symbols.iter().filter(|symbol| {
                symbol.kind == SymbolKind::Function
                    && (symbol.start_line..=symbol.end_line).contains(&source_line)
            });
            Some(&*around.max_by_key(|symbol| symbol.start_line)?.name)
        };
        let function = self
            .map
            .get_original_function_name(line, column, None, None)
            .or_else(enclosing);
        let unminified = Some(frame.function)
            .filter(|name| name.rsplit('.').next().is_some_and(|last| last.len() > 3));
        Some(Original {
            path: pattern!(r"^(?:[a-z]+://[^/]*/)?(?:\.\.?/)*")
                .replace(source, "")
                .into(),
            function: function.or(unminified).unwrap_or_default().into(),
            line: source_line,
        })
    }
}
