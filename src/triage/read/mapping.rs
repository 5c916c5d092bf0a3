//! The `mapping.txt` of R8 and ProGuard.

use anyhow::{Result, bail, ensure};
use foldhash::HashMap;
use serde_json::Value;

use crate::report::trace::JvmFrame;

#[derive(Debug, Default)]
pub struct Mapping {
    /// By obfuscated name.
    classes: HashMap<String, Class>,
    /// By the class's original name.
    files: HashMap<String, String>,
}

#[derive(Debug, Default)]
struct Class {
    name: String,
    methods: HashMap<String, Vec<Method>>,
}

/// Neighbours with the same `lines` are one inlined stack, innermost first.
#[derive(Debug)]
struct Method {
    /// With its class, where it came from another.
    name: String,
    lines: Option<(u32, u32)>,
    original: Option<(u32, u32)>,
}

impl Mapping {
    pub fn parse(text: &str) -> Result<Self> {
        let mut mapping = Self::default();
        let mut class: Option<&mut Class> = None;
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            if let Some(comment) = line.strip_prefix('#') {
                if let Some((class, file)) = class.as_ref().zip(source_file(comment)) {
                    mapping.files.insert(class.name.clone(), file);
                }
            } else if let Some((original, short)) = line.split_once(" -> ") {
                if let Some(short) = short.strip_suffix(':') {
                    let entry = mapping.classes.entry(short.to_owned()).or_default();
                    entry.name = original.to_owned();
                    class = Some(entry);
                } else if let Some((class, method)) = class.as_mut().zip(Method::parse(original)) {
                    class
                        .methods
                        .entry(short.to_owned())
                        .or_default()
                        .push(method);
                }
            } else if !line.is_empty() {
                bail!("line {number} is not part of an R8 or ProGuard mapping: it has no ` -> `");
            }
        }
        ensure!(!mapping.classes.is_empty(), "the mapping names no class");
        Ok(mapping)
    }

    pub(super) fn class(&self, name: &str) -> Option<&str> {
        Some(&self.classes.get(name)?.name)
    }

    /// The frames that `frame` stands for, innermost first, if its class is in the mapping. Each
    /// comes with whether its method's name was restored too.
    pub(super) fn retrace(&self, frame: &JvmFrame) -> Option<Vec<(JvmFrame, bool)>> {
        let class = self.classes.get(&frame.class)?;
        let original = |name: &str, line, is_restored| {
            let (owner, method) = name.rsplit_once('.').unwrap_or((&class.name, name));
            let outer = owner.split('$').next().unwrap_or(owner);
            let file = self.files.get(owner).or(self.files.get(outer));
            let file = file.or(frame.file.as_ref().filter(|_| owner == class.name));
            let restored = JvmFrame {
                class: owner.to_owned(),
                method: method.to_owned(),
                file: file.cloned(),
                line,
            };
            (restored, is_restored)
        };
        let methods = class
            .methods
            .get(&frame.method)
            .map_or(&[][..], Vec::as_slice);
        let stacks = || methods.chunk_by(|a, b| a.lines.is_some() && a.lines == b.lines);
        let holds_line = |stack: &&[Method]| {
            stack[0]
                .lines
                .zip(frame.line)
                .is_some_and(|((from, to), line)| (from..=to).contains(&line))
        };
        if let Some(stack) = stacks().find(holds_line) {
            let restore = |method: &Method| original(&method.name, method.line(frame.line), true);
            return Some(stack.iter().map(restore).collect());
        }
        // Without a line to choose by, the method is known only if it has one candidate.
        let mut names = stacks().filter_map(|stack| Some(&stack.last()?.name));
        Some(vec![match names.next() {
            Some(name) if names.all(|other| other == name) => original(
                name,
                frame.line.filter(|_| methods[0].lines.is_none()),
                true,
            ),
            _ => original(&frame.method, frame.line, false),
        }])
    }
}

fn source_file(comment: &str) -> Option<String> {
    if !comment.contains("sourceFile") {
        return None;
    }
    let comment: Value = serde_json::from_str(comment).ok()?;
    Some(comment["fileName"].as_str()?.to_owned())
}

impl Method {
    /// `1:3:int total(int):40:42`. A field has no parentheses.
    fn parse(text: &str) -> Option<Self> {
        let range = |text: &str| {
            let mut numbers = text.split(':').filter_map(|number| number.parse().ok());
            let from = numbers.next()?;
            Some((from, numbers.next().unwrap_or(from)))
        };
        let (before, rest) = text.split_once('(')?;
        let (lines, name) = before.rsplit_once(' ')?;
        Some(Self {
            name: name.to_owned(),
            lines: range(lines),
            original: range(rest.split_once(')')?.1),
        })
    }

    fn line(&self, printed: Option<u32>) -> Option<u32> {
        let Some((from, to)) = self.original else {
            return printed;
        };
        let offset = printed?.checked_sub(self.lines?.0)?;
        Some(from.saturating_add(offset).min(to))
    }
}
