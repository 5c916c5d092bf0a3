//! The `mapping.txt` of R8 and ProGuard.
//!
//! The `proguard` crate parses it. Its `ProguardMapper` is not used, because it guesses file names
//! and picks one of several possible methods, which would change fingerprints and merge groups.

use anyhow::{Result, ensure};
use foldhash::HashMap;
use proguard::{LineMapping, ProguardRecord};
use serde_json::Value;

use crate::report::trace::JvmFrame;

#[derive(Debug, Default)]
pub struct R8Mapping {
    /// By obfuscated name.
    classes: HashMap<String, MappedClass>,
    /// By the class's original name.
    files: HashMap<String, String>,
}

#[derive(Debug, Default)]
struct MappedClass {
    name: String,
    /// By obfuscated name.
    methods: HashMap<String, Vec<MappedMethod>>,
}

/// Neighbours with the same `lines` are one inlined stack, innermost first.
#[derive(Debug)]
struct MappedMethod {
    /// The name has its class before it if the method was moved or inlined from another.
    name: String,
    /// The first and last line that a trace can show for it.
    lines: Option<(u32, u32)>,
    /// The lines of the source that those stand for.
    original_lines: Option<(u32, u32)>,
}

impl R8Mapping {
    pub(super) fn is_empty(&self) -> bool {
        self.classes.is_empty()
    }

    pub fn parse(text: &str) -> Result<Self> {
        let mut mapping = Self::default();
        let mut class: Option<&mut MappedClass> = None;
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            // The crate knows a member by its indentation, which a pasted mapping may have lost.
            let is_class = line.ends_with(':');
            let indented = format!("{}{line}", if is_class { "" } else { " " });
            match ProguardRecord::try_parse(indented.as_bytes()) {
                Ok(ProguardRecord::Class {
                    original,
                    obfuscated,
                }) => {
                    let named = mapping.classes.entry(obfuscated.to_owned()).or_default();
                    named.name = original.to_owned();
                    class = Some(named);
                }
                Ok(ProguardRecord::Method {
                    original,
                    obfuscated,
                    original_class,
                    line_mapping,
                    ..
                }) => {
                    let Some(class) = &mut class else { continue };
                    let methods = class.methods.entry(obfuscated.to_owned()).or_default();
                    methods.push(MappedMethod::new(original_class, original, line_mapping));
                }
                _ if line.is_empty() || line.starts_with('#') => {
                    if let Some((class, file)) = class.as_ref().zip(source_file(line)) {
                        mapping.files.insert(class.name.clone(), file);
                    }
                }
                // A class with an odd name is skipped, and its members with it.
                _ if is_class && line.contains(" -> ") => class = None,
                _ => ensure!(
                    line.contains(" -> "),
                    "line {number} is not part of an R8 or ProGuard mapping: it has no ` -> `"
                ),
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
        let holds_line = |stack: &&[MappedMethod]| {
            stack[0]
                .lines
                .zip(frame.line)
                .is_some_and(|((from, to), line)| (from..=to).contains(&line))
        };
        if let Some(stack) = stacks().find(holds_line) {
            let restore =
                |method: &MappedMethod| original(&method.name, method.line(frame.line), true);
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

/// The crate does not export the type of R8's comments, so their JSON is read here.
fn source_file(line: &str) -> Option<String> {
    let json = line
        .strip_prefix('#')
        .filter(|json| json.contains("sourceFile"))?;
    let comment: Value = serde_json::from_str(json).ok()?;
    Some(comment["fileName"].as_str()?.to_owned())
}

impl MappedMethod {
    fn new(class: Option<&str>, name: &str, lines: Option<LineMapping>) -> Self {
        let range = |from: Option<usize>, to: Option<usize>| {
            Some((from?.try_into().ok()?, to.or(from)?.try_into().ok()?))
        };
        Self {
            name: class.map_or_else(|| name.to_owned(), |class| format!("{class}.{name}")),
            lines: lines.and_then(|lines| range(lines.startline, lines.endline)),
            original_lines: lines
                .and_then(|lines| range(lines.original_startline, lines.original_endline)),
        }
    }

    /// The line of the source for the one that a trace has printed.
    fn line(&self, printed: Option<u32>) -> Option<u32> {
        let Some((from, to)) = self.original_lines else {
            return printed;
        };
        let offset = printed?.checked_sub(self.lines?.0)?;
        Some(from.saturating_add(offset).min(to))
    }
}
